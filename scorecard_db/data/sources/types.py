"""Which type of value a column holds, and the SQL that reads it."""

from dataclasses import dataclass
from typing import Any, Literal

from scorecard_db.bins import Bins, Spellings, ValueType
from scorecard_db.engines import Column
from scorecard_db.expressions import Expression
from scorecard_db.sql import Dialect, macro
from scorecard_db.sql.rules import codes_lost_in_32_bits
from scorecard_db.sql.values import read_for_bins, read_value

Declared = Literal["numeric", "categorical"]


@dataclass(frozen=True)
class TypedColumn:
    """A column of a source, as a variable reads it."""

    name: str
    value_type: ValueType
    stored_as_text: bool
    sql: str
    """Over the alias t: what `read_value` would give."""
    strays_missing: bool = False
    """It was declared numeric, and its cells that are no numbers count as missing."""
    untidy: Spellings = ()
    is_tidied: bool = False
    """It is text from a file, so a category that the spec names has to be tidied as its cells are."""
    unit: str | None = None
    """What stands beside the numbers in its text cells, as `Bins.unit` records it."""
    order: tuple[str, ...] | None = None
    """Its categories in their declared order, if it is an ordered categorical or an enum."""
    description: str | None = None
    """Its label in a SAS, SPSS or Stata file."""
    missing_codes: tuple[float, ...] = ()
    """The special missing values of such a file, which `sql` gives as these numbers."""
    cells: str | None = None
    """The SQL that `sql` reads, for text and for a column of a numeric type."""
    expression: Expression | None = None
    """What derives it, if it is not a column of the source."""

    def sql_for(self, bins: Bins, dialect: Dialect) -> str:
        """Over the alias t: the value that the rules of these bins test."""
        if self.value_type == "text" or (self.cells and codes_lost_in_32_bits(bins)):
            return read_for_bins(self.cells or self.sql, bins, dialect)
        return self.sql


def typed_by_engine(column: Column, sql: str, dialect: Dialect) -> TypedColumn | str:
    """Type a column that is not text. A str is the reason why it cannot be a variable."""
    if column.kind == "other":
        return f"its type {column.native} is not a number, text, boolean or date"
    if column.kind == "boolean":
        return TypedColumn(column.name, "boolean", False, cell_sql("either", dialect, sql, "true", "false"))
    value_type: ValueType = "date" if column.kind in ("date", "timestamp") else "number"
    return TypedColumn(column.name, value_type, False, read_value(sql, value_type, dialect), cells=sql)


def cell_sql(name: str, dialect: Dialect, *arguments: Any) -> str:
    """One of the expressions in source/cells.sql."""
    return macro("source/cells.sql", name, dialect)(*arguments)

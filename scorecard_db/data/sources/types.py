"""Which type of value a column holds, and the SQL that reads it."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

from scorecard_db.bins import Spellings, ValueType
from scorecard_db.data.sources import spellings
from scorecard_db.data.sources.census import Census
from scorecard_db.data.sources.spellings import DATES, NUMBERS, OPEN_COMMA, OPEN_POINT, PLAIN_NUMBERS, WITH_UNIT, Mark
from scorecard_db.engines import Column
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.spec.reading import ReadOptions
from scorecard_db.sql import Dialect, macro
from scorecard_db.sql.values import MISSING_MARKERS, read_value

Declared = Literal["numeric", "categorical"]

FEW_VALUES = 20
"""With no more distinct numbers than this, a column such as 0, 1, 2, 3+ is a set of categories."""
FEW_CODES = 100
"""A table that stores no more whole numbers than this as text means them as categories."""
_DATE_FORMATS = {
    "iso_date": ["%Y-%m-%d"],
    "ymd": ["%Y-%m-%d"],
    "dmy": ["%d-%m-%Y"],
    "mdy": ["%m-%d-%Y"],
    "named_month": ["%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y", "%b-%Y", "%B-%Y", "%d%b%Y"],
}


@dataclass(frozen=True)
class TypedColumn:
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


class UnreadableDates(ScorecardError):
    """It stops only the work that needs the column, since dates are not variables by default."""


@dataclass(frozen=True)
class TextCells:
    """A text column whose cells have been counted by their spelling."""

    column: Column
    sql: str
    census: Census
    dialect: Dialect
    read: ReadOptions
    file_mark: Mark | None
    """The decimal mark that the source's other numbers prove."""
    in_file: bool

    def infer(self, declared: Declared | None) -> TypedColumn | str:
        name, found = self.column.name, self.census.spellings
        if declared != "numeric" and found in ({"yes_no"}, {"true_false"}):
            return TypedColumn(name, "boolean", False, read_value(self.sql, "boolean", self.dialect))
        if declared != "categorical" and self.census.of(DATES).rows > self.census.of(found - DATES).rows:
            try:
                return TypedColumn(name, "date", True, read_value(self.as_date(), "date", self.dialect))
            except UnreadableDates as reason:
                return str(reason)
        if declared == "numeric" or self._holds_numbers(declared):
            sql = self.as_number(forgiving=declared == "numeric")
            if not self.in_file and found - PLAIN_NUMBERS:
                example = self.census.of(found - PLAIN_NUMBERS).example
                message = (
                    f"{name!r} is text such as {example!r}. A table that the card's SQL reads must hold numbers there."
                )
                warnings.warn(message, ScorecardWarning, stacklevel=2)
            return TypedColumn(name, "number", True, sql, strays_missing=bool(found - NUMBERS))
        untidy = tuple((cell, spellings.tidied(cell)) for cell in sorted(self.census.untidy))
        return TypedColumn(
            name, "text", False, read_value(self.as_text(), "text", self.dialect), untidy=untidy, is_tidied=self.in_file
        )

    def as_text(self) -> str:
        return self._macro("tidy", self.sql) if self.census.untidy else self.sql

    def as_number(self, *, forgiving: bool) -> str:
        """`forgiving` counts a cell that is no number as missing."""
        found, mark = self.census.spellings, self._mark()
        readable = spellings.numbers_under(mark)
        if strays := found - readable:
            tally = self.census.of(strays)
            problem = f"{self.column.name!r} holds numbers, but {tally.rows:,} of its cells do not: {tally.example!r}"
            if not found & readable or (forgiving and strays & NUMBERS):
                raise ScorecardError(
                    f"{self.column.name!r} must hold numbers with the decimal mark {mark!r}, "
                    f"but has {tally.example!r}. Correct the column, or its type in the spec."
                )
            if not forgiving:
                raise ScorecardError(
                    f"{problem}. Correct or empty them. In the spec of a fit, the variable's "
                    'type = "numeric" counts them as missing, and type = "categorical" makes every value a category.'
                )
            warnings.warn(f"{problem}. They count as missing.", ScorecardWarning, stacklevel=2)
        elif found <= PLAIN_NUMBERS and (mark == "." or "point_or_grouped" not in found):
            return read_value(self.sql, "number", self.dialect, stored_as_text=True)
        ornaments = ("," if mark == "." else ".") + (spellings.GROUP_SPACES if found - {"comma", "whole"} else "")
        ornaments += spellings.UNITS if found & WITH_UNIT else ""
        return self._macro("number", self.sql, spellings.any_of(readable & found), ornaments, mark)

    def as_date(self) -> str:
        name, found = self.column.name, self.census.spellings
        if strays := found - DATES:
            raise UnreadableDates(
                f"{name!r} holds dates, but {self.census.of(strays).example!r} is not one. Write them as 2024-01-31."
            )
        if example := self.census.of(["short_year"]).example:
            raise UnreadableDates(f"{name!r} has dates such as {example!r}, with no century. Write them as 2024-01-31.")
        if found <= {"iso_date"}:
            return self._macro("iso_date", self.sql, MISSING_MARKERS)
        example = self.census.of(found - {"iso_date"}).example
        if self.dialect.name != "duckdb":
            raise UnreadableDates(f"{name!r} holds dates as text, such as {example!r}. Cast it to DATE in a view.")
        orders = found & {"dmy", "mdy"} | ({self.read.date_order} if self.read.date_order else set())
        if len(orders) > 1 and found & {"dmy", "mdy"}:
            clashing = " and ".join(repr(self.census.of([order]).example) for order in sorted(found & orders))
            raise UnreadableDates(
                f"{name!r} has the dates {clashing}, which do not fit one order of day and month. "
                "Check read.date_order (--date-order), or write them as 2024-01-31."
            )
        if "dmy_or_mdy" in found and not orders:
            raise UnreadableDates(
                f"{name!r} has dates such as {example!r}, where either part could be the month. "
                'Set read.date_order (--date-order) to "dmy" or "mdy".'
            )
        formats = [form for spelling in sorted(found | orders) for form in _DATE_FORMATS.get(spelling, ())]
        return self._macro("other_date", self.sql, MISSING_MARKERS, formats)

    def _holds_numbers(self, declared: Declared | None) -> bool:
        census, found = self.census, self.census.spellings
        numeric = NUMBERS if census.of(NUMBERS).distinct > FEW_VALUES else NUMBERS - WITH_UNIT
        numbers, strays = census.of(numeric), census.of(found - numeric)
        if not numbers.rows:
            return False
        if "code" in found and found & numeric <= {"code", "whole"}:
            # Postcodes have one width. Among amounts of any width, a rare 0500 is only 500.
            rare = numbers.rows > 100 * census.of(["code"]).rows
            if len(census.widths) == 1 or not rare:
                return False
        if not strays.rows:
            meant_as_text = not self.in_file and census.tallies.keys() == {"whole"} and numbers.distinct <= FEW_CODES
            return not meant_as_text
        mostly = numbers.distinct > max(FEW_VALUES, 10 * strays.distinct) or numbers.rows > 100 * strays.rows
        return mostly and declared != "categorical"

    def _mark(self) -> Mark:
        if self.read.decimal:
            return self.read.decimal
        if proven := spellings.proven_marks(self.census.spellings):
            return max(proven, key=lambda mark: self.census.of(spellings.numbers_under(mark)).rows)
        if self.file_mark:
            return self.file_mark
        # Semicolons separate the cells where a comma marks decimals, and there 1.234 is likely to be in the thousands.
        if example := self.census.of(OPEN_COMMA | OPEN_POINT if self.read.delimiter == ";" else OPEN_COMMA).example:
            raise ScorecardError(
                f"{self.column.name!r} has numbers such as {example!r}, whose mark could separate decimals "
                'or thousands. Set read.decimal (--decimal) to "," or ".".'
            )
        return "."

    def _macro(self, name: str, *arguments: Any) -> str:
        return macro("source/cells.sql", name, self.dialect)(*arguments)


def typed_by_engine(column: Column, sql: str, dialect: Dialect) -> TypedColumn | str:
    """For a column that is not text. A str is the reason why it cannot be a variable."""
    if column.kind == "other":
        return f"its type {column.native} is not a number, text, boolean or date"
    if column.kind == "boolean":
        return TypedColumn(column.name, "boolean", False, either(sql, "'true'", "'false'", dialect))
    value_type: ValueType = "date" if column.kind in ("date", "timestamp") else "number"
    return TypedColumn(column.name, value_type, False, read_value(sql, value_type, dialect))


def either(boolean_sql: str, if_true: str, if_false: str, dialect: Dialect) -> str:
    return macro("source/cells.sql", "either", dialect)(boolean_sql, if_true, if_false)

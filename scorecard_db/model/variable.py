"""`Variable`: a value that is read or derived from a row's columns, and its bins."""

from typing import Self

from pydantic import model_validator

from scorecard_db.bins import Bins
from scorecard_db.expressions import Expression, Operand
from scorecard_db.records import Record


class Variable(Record):
    """By default, its value is the column that has its name."""

    name: str
    column: str | None = None
    """The column that holds its value, if that has another name."""
    expression: Expression | None = None
    """What derives its value from columns."""
    binning: Bins

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.expression and (self.column or self.expression.value_type != self.binning.value_type):
            raise ValueError(f"the expression of {self.name!r} does not suit its bins, or stands beside a column")
        return self

    @property
    def operands(self) -> tuple[Operand, ...]:
        """The columns that it reads."""
        if self.expression:
            return self.expression.operands
        return (Operand(name=self.column or self.name, binning=self.binning),)

"""`Variable`: a value that is read or derived from a row's columns, and its bins."""

from typing import Self

from pydantic import model_validator

from scorecard_db.bins import Bins
from scorecard_db.expressions import Expression, Operand
from scorecard_db.records import Record

NO_BAND = -1


class Variable(Record):
    """A named value and its bins. By default, the value is the column of that name."""

    name: str
    column: str | None = None
    """The column that holds its value, if that has another name."""
    expression: Expression | None = None
    """What derives its value from columns."""
    cross: "tuple[Axis, Axis] | None" = None
    """The two variables whose bands make its cells. Its value is a row's cell, counted along the second first."""
    binning: Bins

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.expression and (self.column or self.expression.value_type != self.binning.value_type):
            raise ValueError(f"the expression of {self.name!r} does not suit its bins, or stands beside a column")
        cells = self.cross[0].size * self.cross[1].size if self.cross else 0
        if cells != len(self.binning.cells) or (self.cross and (self.column or self.expression)):
            raise ValueError(f"the cells of {self.name!r} do not match the bands of its two variables")
        return self

    @property
    def operands(self) -> tuple[Operand, ...]:
        """The columns that it reads."""
        if self.cross:
            return (*self.cross[0].operands, *self.cross[1].operands)
        if self.expression:
            return self.expression.operands
        return (Operand(name=self.column or self.name, binning=self.binning),)


class Axis(Variable):
    """One of the two variables of a crossed characteristic. Each of its ordinary bins is a band."""

    bands: tuple[int, ...]
    """The band of each bin, in the order of `binning.ids`. A row in NO_BAND has no cell, and counts as missing."""
    reason: str
    """The wording of its half of the shortfall. It is empty if it is never to be given."""
    carried: bool = False
    """Whether the table holds this variable's own effect too. Otherwise the weights average zero in each band."""

    @model_validator(mode="after")
    def _check_bands(self) -> Self:
        ordinary = tuple(range(self.binning.ordinary_count))
        is_whole = len(self.bands) == len(self.binning.ids) and self.bands[: len(ordinary)] == ordinary
        if self.cross or not is_whole or {NO_BAND, *self.bands} != set(range(NO_BAND, self.size)):
            raise ValueError(f"the bands of {self.name!r} must be numbered from 0 up, with none left out")
        return self

    @property
    def size(self) -> int:
        return len({*self.bands} - {NO_BAND})

    def label(self, band: int) -> str:
        """The label of a band, such as `age: [25, 35) or missing`."""
        listed = [
            self.binning.label(bin_id) for bin_id, own in zip(self.binning.ids, self.bands, strict=True) if own == band
        ]
        return f"{self.name}: {' or '.join(listed)}"


Variable.model_rebuild()
Axis.model_rebuild()

"""The bands of one variable in a crossed characteristic."""

from datetime import date
from typing import Annotated, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from scorecard_db.limits import MAX_CELLS, MAX_SPECIAL_CODES
from scorecard_db.records import Record

Cell = StrictBool | StrictInt | float | str
PooledCodes = Annotated[tuple[Cell, ...], Field(min_length=1, max_length=MAX_SPECIAL_CODES)]
"""Special codes that share one bin."""
Band = Annotated[StrictInt, Field(ge=-1, lt=MAX_CELLS)]


class Bands(Record):
    """Each range or group is a band, from 0 up. Band -1 is none: such rows are in the characteristic's missing bin."""

    cuts: tuple[float | date, ...] | None = Field(None, max_length=MAX_CELLS)
    groups: tuple[tuple[Cell, ...], ...] | None = Field(None, max_length=MAX_CELLS)
    missing: Band = -1
    other: Band = -1
    special: tuple[Cell | PooledCodes, ...] | None = Field(None, max_length=MAX_SPECIAL_CODES)
    """Left out, the variable's own codes, which are then in no band."""
    special_bands: tuple[Band, ...] = ()
    carried: bool | None = None
    """Whether the table holds the variable's own effect too. Left out, it does if the variable is no candidate."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.cuts is None) == (self.groups is None):
            raise ValueError("give cuts for a number, or groups for categories")
        if self.special_bands and len(self.special_bands) != len(self.special or ()):
            raise ValueError("special_bands needs one entry for each entry of special")
        return self

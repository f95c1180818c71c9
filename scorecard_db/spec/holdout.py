"""The `[holdout]` table: rows kept out of the fit, to measure it."""

from datetime import date
from typing import Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from scorecard_db.limits import MAX_CATEGORIES, MAX_COLUMNS
from scorecard_db.records import Record


class Holdout(Record):
    """Which rows are kept out of the fit.

    `column` sets rows aside first, and `share` then takes its part of the rest.
    """

    share: float | None = Field(None, gt=0, lt=1)
    folds: int | None = Field(None, ge=2, le=20)
    """Cross-validate on the training rows, with binning and selection repeated in each fold."""
    key: str | None = None
    """Rows with one value of this column, such as a customer's loans, fall on the same side, and in one fold."""
    seed: int = Field(0, ge=0)
    shuffled_by: tuple[str, ...] | None = Field(None, max_length=MAX_COLUMNS)
    """Without a key, the columns whose values order the rows. A fit pins them, so that a new one moves no row."""
    column: str | None = None
    """With neither `start` nor `values`, a flag: true or 1 is held out."""
    start: float | date | None = None
    """Rows whose `column` is at or past this are out of time."""
    values: tuple[StrictBool | StrictInt | float | str, ...] | None = Field(
        None, min_length=1, max_length=MAX_CATEGORIES
    )

    @property
    def shuffles(self) -> bool:
        return (self.share is not None or self.folds is not None) and self.key is None

    @property
    def sets_rows_aside(self) -> bool:
        return self.share is not None or self.column is not None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.sets_rows_aside and self.folds is None:
            raise ValueError("give a share of the rows to hold out, a column that marks them, or folds")
        if self.share is None and self.folds is None and self.key is not None:
            raise ValueError("key needs a share or folds")
        if self.column is None and (self.start is not None or self.values is not None):
            raise ValueError("start and values need a column")
        if self.start is not None and self.values is not None:
            raise ValueError("give start or values, not both")
        return self

"""From a score to its probability of bad and its grade."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from scorecard_db.limits import MAX_GRADES
from scorecard_db.records import Record
from scorecard_db.spec import Scale

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_LOG_ODDS = 700
"""Past it, EXP overflows, which several engines treat as an error."""


class Calibration(Record):
    """What `calibrate` did, and on which rows. Calibrated log-odds = shift + slope x the scale's log-odds."""

    method: Literal["central tendency", "level and slope"]
    shift: float = Field(ge=-1e6, le=1e6)
    slope: float = Field(1, ge=1e-6, le=1e6)
    floor: float = Field(0, ge=0, lt=1)
    """No probability is lower."""
    source: str
    rows: int
    mean_before: float
    """The mean probability of those rows, by the scale alone."""
    mean_after: float

    def __str__(self) -> str:
        line = f"shifted by {self.shift:+.4f}" if self.slope == 1 else f"x {self.slope:.4f} {self.shift:+.4f}"
        floor = f", with a floor of {100 * self.floor:g}%" if self.floor else ""
        return (
            f"Calibrated by {self.method} on {self.rows:,} rows of {self.source}: log-odds {line}{floor}. "
            f"Their mean probability went from {self.mean_before:.2%} to {self.mean_after:.2%}."
        )


class Grade(Record):
    name: str = Field(min_length=1)
    upper: float = Field(gt=0, le=1)
    """The highest probability of bad in the grade, inclusive."""


class MasterScale(Record):
    """Rating grades, from the safest to the riskiest."""

    grades: tuple[Grade, ...] = Field(min_length=1, max_length=MAX_GRADES)
    source: str | None = None
    """The rows that the bounds were found from, if they were not given."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(safer.upper >= riskier.upper for safer, riskier in pairwise(self.grades)):
            raise ValueError("the upper bounds must rise from each grade to the next")
        if self.grades[-1].upper != 1:
            raise ValueError("the last grade's upper bound must be 1, so that every row has a grade")
        if len(set(self.names)) < len(self.grades):
            raise ValueError("two grades have the same name")
        return self

    @property
    def names(self) -> list[str]:
        return [grade.name for grade in self.grades]


class FittedRecord(Record):
    """The base of every saved model. Calibration and grades are added to a frozen model, and change no score."""

    calibration: Calibration | None = None
    master_scale: MasterScale | None = None


@dataclass(frozen=True)
class ProbabilityCurve:
    """The probability of bad at each score: log-odds = (score - offset) / factor, and never under the floor."""

    offset: float
    factor: float
    floor: float = 0

    @classmethod
    def of(cls, scale: Scale, shift: float = 0, slope: float = 1, floor: float = 0) -> Self:
        """The curve whose log-odds are shift + slope x those of the scale."""
        factor = scale.factor / slope
        return cls(scale.offset - shift * factor, factor, floor)

    @classmethod
    def after(cls, scale: Scale, calibration: Calibration | None) -> Self:
        return cls.of(scale, calibration.shift, calibration.slope, calibration.floor) if calibration else cls.of(scale)

    def at(self, scores: "NDArray[np.float64]") -> "NDArray[np.float64]":
        import numpy as np

        odds_of_good: NDArray[np.float64] = np.exp(
            ((self.offset - scores) / self.factor).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)
        )
        return (1 / (1 + odds_of_good)).clip(min=self.floor)

    def score_at(self, probability: float) -> float:
        return self.offset + self.factor * math.log(probability / (1 - probability))

    def worst_score(self, probability: float, *, whole: bool) -> float:
        """The riskiest score whose probability is at most this, or an infinite one if the floor allows none."""
        riskier = math.copysign(1, self.factor)
        if not self.floor <= probability < 1:
            return riskier * (math.inf if probability >= 1 else -math.inf)
        # Rounded, so that a score exactly on the bound is inside it, whatever the last bit of a logarithm.
        exact = round(self.score_at(probability), 9)
        return riskier * math.floor(riskier * exact) if whole else exact

"""Log-odds to points, and back."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from scorecard_db.records import Record

Score = Annotated[float, Field(ge=-1e6, le=1e6)]


class Scale(Record):
    """score = offset + factor x (log-odds of bad)."""

    points: Score = 600
    odds: float = Field(50, gt=0)
    """Good to bad where a higher score is safer, bad to good where it is riskier."""
    pdo: float = Field(20, ge=1e-3, le=1e6)
    round: bool = True
    higher: Literal["safer", "riskier"] = "safer"
    population_bad_rate: float | None = Field(None, gt=0, lt=1)
    """Corrects the base points where the training rows oversample the bads."""
    range: tuple[Score, Score] | None = None
    """The lowest and highest possible scores. The fit then finds the `points` and `pdo` that give them."""
    base: Literal["separate", "spread"] = "separate"
    """Whether the base points stand apart, or are shared out among the variables so that no bin is negative."""

    @model_validator(mode="before")
    @classmethod
    def _from_pai(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "scaledValue" not in given:
            return given
        if not {"odds", "pdo"} <= given.keys() or "points" in given:
            raise ValueError("PAI's form of the scale takes scaledValue, odds and pdo: all three or none")
        return {"higher": "riskier"} | {"points" if key == "scaledValue" else key: given[key] for key in given}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.range and self.range[1] - self.range[0] < 1:
            raise ValueError("range is the lowest score and then the highest, such as [300, 850]")
        if self.range and self.round and not all(score.is_integer() for score in self.range):
            raise ValueError("whole points need a range of whole numbers. Otherwise set round = false")
        return self

    @property
    def factor(self) -> float:
        return (-1 if self.higher == "safer" else 1) * self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        return self.points - abs(self.factor) * math.log(self.odds)

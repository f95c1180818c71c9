"""The rules of a stepwise search, and the test that each criterion makes of a term."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from scipy.special import chdtrc, fdtrc

from scorecard_db.losses import Loss

ROUNDING = 1e-14
"""A mean loss this small is noise, which depends on the order of the rows and must not break a tie."""


class Test(NamedTuple):
    statistic: float
    p_value: float | None

    @property
    def strength(self) -> tuple[float, float]:
        """Orders tests, also where p-values have underflowed. Copies of a variable tie, whatever the rounding."""
        return -float(f"{self.p_value or 0:.9g}"), float(f"{self.statistic:.9g}")

    def passes(self, threshold: float) -> bool:
        return self.statistic >= threshold if self.p_value is None else self.p_value <= threshold


@dataclass(frozen=True)
class Rules:
    criterion: Literal["marginal", "score", "f"]
    direction: Literal["both", "forward", "backward"]
    entry: float
    stay: float
    max_steps: float
    max_terms: float
    loss: Loss
    rows: float
    """The effective number."""

    def test(self, change: float, degrees: int, loss_with: float, size_with: int) -> Test:
        """Test a term, from the change in mean loss that it makes and the loss and size of the model that has it."""
        if self.criterion == "marginal":
            change *= abs(change) > ROUNDING
            return Test(self.loss.reported_unit * change, None)
        change = max(change, 0.0)
        if self.criterion == "score":
            return Test(2 * self.rows * change, float(chdtrc(degrees, 2 * self.rows * change)))
        freedom = self.rows - size_with
        if freedom <= 0 or change < 1e-20:
            return Test(0.0, 1.0)
        statistic = change / degrees / (max(loss_with, 100 * ROUNDING) / freedom)
        return Test(statistic, float(fdtrc(degrees, freedom, statistic)))

"""The record of which variables left a fit, in which order, and why."""

from dataclasses import dataclass, field

from scorecard_db.binning.drafting import Findings
from scorecard_db.losses import Loss
from scorecard_db.model.card import Step


@dataclass
class SelectionLog:
    findings: Findings
    loss: Loss
    steps: list[Step] = field(default_factory=list)

    def remove(self, name: str, reason: str, contribution: float | None = None) -> None:
        """`contribution` is the fall in mean loss that the variable gave, beside those that were still in."""
        figure = None if contribution is None else max(contribution, 0.0) * self.loss.reported_unit
        self.findings.dropped[name] = reason
        self.steps.append(Step(step=len(self.steps) + 1, action="remove", variable=name, statistic=figure))

"""The record of which variables left a fit or came back, in which order, and why."""

from dataclasses import dataclass, field
from typing import Literal

from scorecard_db.binning.drafting import Findings
from scorecard_db.losses import Loss
from scorecard_db.model.card import Step


@dataclass
class SelectionLog:
    """Records the steps of the selection.

    A `contribution` is the fall in mean loss that a variable gives, beside those that are in at that step.
    """

    findings: Findings
    loss: Loss
    steps: list[Step] = field(default_factory=list)

    def remove(self, name: str, reason: str, contribution: float | None = None) -> None:
        self.findings.dropped[name] = reason
        self._add("remove", name, contribution, reason)

    def enter(self, name: str, contribution: float) -> None:
        """Record that a removed variable came back."""
        del self.findings.dropped[name]
        self._add("enter", name, contribution, "it adds what the others lost in coarse classing")

    def keep(self, name: str, figure: float | None) -> None:
        """Record that a variable is on the final card, with the contribution that the card shows."""
        self.steps.append(Step(step=len(self.steps) + 1, action="keep", variable=name, statistic=figure))

    def _add(self, action: Literal["enter", "remove"], name: str, contribution: float | None, reason: str) -> None:
        figure = None if contribution is None else max(contribution, 0.0) * self.loss.reported_unit
        self.steps.append(Step(step=len(self.steps) + 1, action=action, variable=name, statistic=figure, reason=reason))

"""The `[checks]` and `[documentation]` tables: the limits that a model is held to, and text for its report."""

from typing import Annotated

from pydantic import AfterValidator, Field

from scorecard_db.records import Record


def _rising(limits: tuple[float, float]) -> tuple[float, float]:
    if not 0 < limits[0] <= limits[1]:
        raise ValueError("give the limit for review and then the limit for failure, both above 0 and in rising order")
    return limits


ReviewAndFail = Annotated[tuple[float, float], AfterValidator(_rising)]


class Checks(Record):
    """The limits of the report's verdict and of monitoring. The defaults are common conventions."""

    ranking_drop: ReviewAndFail = (0.10, 0.20)
    """The fall of the Gini from its training figure, as a share of that."""
    miscalibration: ReviewAndFail = (0.10, 0.25)
    """The difference between the observed and the predicted bad rate, as a share of the predicted."""
    psi: ReviewAndFail = (0.10, 0.25)
    missing_rise: float = Field(0.05, gt=0, le=1)
    """The rise in a variable's share of missing values, or of unseen categories."""
    min_bads: float = Field(50, ge=0)
    min_impact_ratio: float = Field(0.8, ge=0, le=1)
    significance: float = Field(0.01, ge=1e-12, le=0.5)
    """The most that a check may risk of a false alarm, over all the variables and periods that it tests."""


class Documentation(Record):
    """Text for the report. It changes no figure."""

    bad_definition: str | None = None
    exclusions: tuple[str, ...] = ()
    """Which applicants were left out of the table, and why."""
    overrides: dict[str, str] = Field(default_factory=dict)
    """By variable or topic: why the developer overrode the data, as with a cut, a shape or a constraint."""

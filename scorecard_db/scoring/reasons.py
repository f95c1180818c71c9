"""Reason codes as integer ranks, which every engine orders alike.

A reason's rank is (whole steps of shortfall) x (number of reasons) + place, where the place settles ties. So no two
ranks are equal, a rank is negative unless the row falls short, and the remainder of a rank tells its reason.
"""

import math
from dataclasses import dataclass

from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_REASONS
from scorecard_db.model.base import Model

MAX_STEPS = 2.0**49
"""Times the most reasons that a card can have, it fits in 64 bits."""
_STEPS_A_TYPICAL_DIFFERENCE = 2.0**30


@dataclass(frozen=True)
class Reason:
    wording: str
    characteristics: tuple[int, ...]
    """The positions of those that share this wording."""
    baseline: float
    """The sum of their baselines."""
    place: int
    """Of two reasons with as many steps, the one with the higher place comes first."""


@dataclass(frozen=True)
class Ranking:
    """shortfall = sign x (baseline - points)."""

    reasons: tuple[Reason, ...]
    sign: int
    steps_a_point: float | None
    """None for whole points, where a step is a point and the baseline's fraction goes into the place."""

    def rank_at_no_points(self, reason: Reason) -> int:
        """For whole points. Each point that the row gains on the baseline takes len(reasons) off it."""
        return (math.ceil(self.sign * reason.baseline) - 1) * len(self.reasons) + reason.place


def check_count(reasons: int) -> None:
    if not isinstance(reasons, int) or not 0 <= reasons <= MAX_REASONS:
        raise ScorecardError(f"reasons is {reasons!r}. Give a whole number from 0 to {MAX_REASONS}.")


def ranking_of(model: Model) -> Ranking:
    grouped: dict[str, list[int]] = {}
    for position, characteristic in enumerate(model.characteristics):
        grouped.setdefault(characteristic.reason, []).append(position)
    sign = 1 if model.higher_is_safer else -1
    baselines = {
        wording: math.fsum(model.characteristics[position].baseline for position in positions)
        for wording, positions in grouped.items()
    }

    def fraction(wording: str) -> float:
        return round(sign * baselines[wording] - math.ceil(sign * baselines[wording]), 9) if model.whole_points else 0

    if model.whole_points:
        # A mean that is whole on paper is a few bits off in floating point, which must not count as a shortfall.
        baselines = {wording: round(baseline, 9) for wording, baseline in baselines.items()}
    # The sort is stable, so among equals the first on the card gets the highest place.
    first_to_last = sorted(grouped, key=fraction, reverse=True)
    places = {wording: place for place, wording in enumerate(reversed(first_to_last))}
    reasons = tuple(
        Reason(wording, tuple(positions), baselines[wording], places[wording]) for wording, positions in grouped.items()
    )
    return Ranking(reasons, sign, None if model.whole_points else _STEPS_A_TYPICAL_DIFFERENCE / model.typical_points)

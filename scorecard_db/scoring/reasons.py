"""Reason codes as integer ranks, which every engine orders alike.

A reason's rank is (whole steps of shortfall) x (number of reasons) + place, where the place settles ties. So no two
ranks are equal, a rank is negative unless the row falls short, and the remainder of a rank tells its reason.
"""

import math
from dataclasses import dataclass

from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_REASONS
from scorecard_db.model.base import Model, Shortfall

MAX_STEPS = 2.0**49
"""Times the most reasons that a card can have, it fits in 64 bits."""
_STEPS_A_TYPICAL_DIFFERENCE = 2.0**30


@dataclass(frozen=True)
class Reason:
    wording: str
    code: str | None
    parts: tuple[Shortfall, ...]
    baseline: float
    """The sum of its parts' baselines."""
    place: int
    """Of two reasons with as many steps, the one with the higher place comes first."""


@dataclass(frozen=True)
class Ranking:
    """How a model's reasons are ranked. A shortfall is sign x (baseline - points)."""

    reasons: tuple[Reason, ...]
    baselines: tuple[float, ...]
    """Of each characteristic."""
    sign: int
    steps_a_point: float | None
    """None where a step is a whole point, and the fraction of a reason's baseline goes into its place."""

    @property
    def by_bin(self) -> list[int]:
        """The characteristics whose bin decides which reason they count towards."""
        return sorted({part.characteristic for each in self.reasons for part in each.parts if part.bins is not None})

    def rank_at_no_points(self, reason: Reason) -> int:
        """A reason's rank where its points are 0, on a card with whole points.

        Each point that the row gains on the baseline takes len(reasons) off the rank.
        """
        return (math.ceil(self.sign * reason.baseline) - 1) * len(self.reasons) + reason.place


def check_count(reasons: int) -> None:
    if not isinstance(reasons, int) or not 0 <= reasons <= MAX_REASONS:
        raise ScorecardError(f"reasons is {reasons!r}. Give a whole number from 0 to {MAX_REASONS}.")


def ranking_of(model: Model) -> Ranking:
    grouped: dict[str, list[Shortfall]] = {}
    for shortfall in model.shortfalls:
        grouped.setdefault(shortfall.wording, []).append(shortfall)
    sign = 1 if model.higher_is_safer else -1
    # A mean that is whole on paper is a few bits off in floating point, which must not count as a shortfall.
    baselines = [round(each.baseline, 9) if model.whole_points else each.baseline for each in model.characteristics]
    totals = {
        wording: round(math.fsum(model.characteristics[part.characteristic].baseline for part in parts), 9)
        for wording, parts in grouped.items()
    }
    plain = all(part.bins is None and part.share == 1 for parts in grouped.values() for part in parts)
    in_whole_points = model.whole_points and plain

    def fraction(wording: str) -> float:
        return round(sign * totals[wording] - math.ceil(sign * totals[wording]), 9) if in_whole_points else 0

    # The sort is stable, so among equals the first on the card gets the highest place.
    first_to_last = sorted(grouped, key=fraction, reverse=True)
    places = {wording: place for place, wording in enumerate(reversed(first_to_last))}
    reasons = tuple(
        Reason(wording, model.reason_codes.get(wording), tuple(parts), totals[wording], places[wording])
        for wording, parts in grouped.items()
    )
    steps_a_point = None if in_whole_points else _STEPS_A_TYPICAL_DIFFERENCE / model.typical_points
    return Ranking(reasons, tuple(baselines), sign, steps_a_point)

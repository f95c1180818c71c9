"""Scales that are known only after the fit: a fixed range of scores, and base points spread over the variables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import Characteristic
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.rounding import round_points
from scorecard_db.spec import Scale
from scorecard_db.training.builder import base_points, with_points


class ScaledCard(NamedTuple):
    variables: list[Characteristic]
    base_points: float
    scale: Scale
    """Its points, odds and pdo are true of these scores."""


def on_scale(variables: Sequence[Characteristic], intercept: float, scale: Scale, whole: bool) -> ScaledCard:
    """A card's final points, from variables that have their points at the scale's `pdo`."""
    if scale.range:
        card = _in_range(variables, intercept, scale, *scale.range, whole)
    else:
        card = ScaledCard(list(variables), base_points(variables, intercept, scale, whole), scale)
    return _with_base_spread(card, whole) if scale.base == "spread" and variables else card


def _in_range(
    variables: Sequence[Characteristic], intercept: float, scale: Scale, lowest: float, highest: float, whole: bool
) -> ScaledCard:
    weights = [np.array([bin.weight for bin in each.bins]) for each in variables]
    if not (span := sum(map(np.ptp, weights))):
        raise ScorecardError("scale.range needs a variable, and this card has none: every row gets one score.")
    stretch = (highest - lowest) / span / abs(scale.factor)
    exact = [scale.factor * stretch * each for each in weights]
    points = _whole_with_span(exact, highest - lowest) if whole else exact
    scaled = [with_points(*parts) for parts in zip(variables, weights, points, strict=True)]
    stretched = scale.model_copy(update={"pdo": scale.pdo * stretch})
    base = lowest - sum(float(each.min()) for each in points)
    moved = base - base_points(scaled, intercept, stretched, whole)
    return ScaledCard(scaled, base, stretched.model_copy(update={"points": scale.points + moved}))


def _whole_with_span(exact: Sequence[Floats], span: float) -> list[Floats]:
    """Whole points whose ranges add up to `span`, as the exact ones do.

    Each variable's range is rounded down or up, the largest remainders up, and its bins keep their order and ties.
    """
    ranges = np.array([np.ptp(each) for each in exact])
    whole = np.floor(ranges)
    whole[np.argsort(whole - ranges, kind="stable")[: round(span - whole.sum())]] += 1
    return [
        round_points((each - each.min()) * (wanted / own if own else 0)) + round(each.min())
        for each, own, wanted in zip(exact, ranges, whole, strict=True)
    ]


def _with_base_spread(card: ScaledCard, whole: bool) -> ScaledCard:
    """The same scores with no base points. Each variable's lowest bin gets an equal share of the lowest score."""
    points = [np.array([bin.points for bin in each.bins]) for each in card.variables]
    if (lowest := card.base_points + sum(float(each.min()) for each in points)) < 0:
        raise ScorecardError(
            f'base = "spread" leaves no bin negative, and the lowest score on this scale is {lowest:g}. '
            f"Raise scale.points by {-lowest:g} or more."
        )
    running = np.linspace(0, lowest, len(points) + 1)
    shares = np.diff(np.round(running) if whole else running)
    spread = [
        with_points(each, np.array([bin.weight for bin in each.bins]), own - own.min() + share)
        for each, own, share in zip(card.variables, points, shares, strict=True)
    ]
    return ScaledCard(spread, 0.0, card.scale)

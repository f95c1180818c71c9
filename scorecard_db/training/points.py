"""A variable's fitted coefficients as weights and points."""

from typing import NamedTuple

import numpy as np

from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.rounding import round_points
from scorecard_db.spec import Spec
from scorecard_db.training.encoding import Encoded


class Scaled(NamedTuple):
    """A variable's weights and points, by bin. Under `raw`, the slope is on the standardised value."""

    weights: Floats
    points: Floats
    slope: float
    """In weight."""
    moved: float
    """Weight that went to the intercept after the fit."""


def has_whole_points(spec: Spec) -> bool:
    return spec.scale.round and spec.model.loss.has_classes and spec.model.encoding != "raw"


def points_per_weight(spec: Spec) -> float:
    return spec.scale.factor if spec.model.loss.has_classes else 1.0


def scale_to_points(encoded: Encoded, x: Floats, spec: Spec) -> Scaled:
    variable = encoded.variable
    effects = encoded.weights @ x * variable.rows.spread
    weights, slope, moved = effects[:-1], float(effects[-1]), 0.0
    if variable.options.frozen is None:
        weights, moved = _with_policy(encoded, weights, spec)
    if spec.model.encoding == "raw" and not variable.options.center:
        level = float(encoded.reported.in_intercept @ x) * variable.rows.spread
        weights, moved = weights - level, moved + level
    points = points_per_weight(spec) * weights
    if has_whole_points(spec):
        points = round_points(points, encoded.rules, spec.scale.factor)
    return Scaled(weights + 0.0, points + 0.0, slope, moved)


def _with_policy(encoded: Encoded, weights: Floats, spec: Spec) -> tuple[Floats, float]:
    """Sets the worst and capped bins that the fit did not hold. Also gives what centring moved to the intercept."""
    variable, asked, moved = encoded.variable, np.array(encoded.variable.asked, dtype=str), 0.0
    worst = asked == "worst"
    highest = weights[variable.is_fitted & ~worst].max(initial=0.0)
    if spec.model.worst == "in_fit":
        worst &= ~variable.is_fitted | (weights < highest)
    if worst.any():
        moving = variable.is_fitted | worst
        if variable.options.center and all(abs(rule.coefficients @ moving) < 1e-12 for rule in encoded.rules):
            moved = float(variable.share[worst] @ (highest - weights[worst]) / variable.share[moving].sum())
            weights, highest = weights - moved * moving, highest - moved
        weights = np.where(worst, max(highest, weights[~worst].max()), weights)
    weights = np.where(asked == "cap", np.maximum(weights, 0), weights)
    return np.where(variable.is_unseen, weights[~variable.is_unseen].max(), weights), moved

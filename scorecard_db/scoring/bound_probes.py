"""Probe rows whose scores lie just inside and just outside each grade, so that a misplaced bound shows."""

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from scorecard_db.model.base import Model

_ROUNDS = 25
_TRIALS = 100
"""For each side of a bound, in each round."""


def beside_grade_bounds(model: Model, tried: Sequence[pa.Array]) -> list[list[int]]:
    """For each input, positions in its `tried` values. Each place in the lists is one row.

    A seeded search changes two values at a time, and keeps the row that comes nearest to each side of each bound.
    """
    bounds = np.array([bound for bound in model.grade_bounds.values() if math.isfinite(bound)]).repeat(2)
    if not len(bounds) or not tried:
        return [[] for _ in tried]
    inside = (np.arange(len(bounds)) % 2 == 0)[:, None]
    riskier, sizes = -1 if model.higher_is_safer else 1, np.array([len(values) for values in tried])
    random = np.random.default_rng(0)
    best = np.zeros((len(bounds), 1, len(tried)), dtype=np.intp)
    for _ in range(_ROUNDS):
        shape = (len(bounds), _TRIALS, len(tried))
        trials = np.where(random.random(shape) < 2 / len(tried), random.integers(sizes, size=shape), best)
        trials[:, :1] = best
        points = model.points([values.take(trials[..., at].ravel()) for at, values in enumerate(tried)])
        beyond = riskier * (model.base_points + points.sum(axis=0).reshape(shape[:2]) - bounds[:, None])
        # A row on the wrong side counts as further off than any on the right one.
        distance = np.abs(beyond) + np.where((beyond <= 0) == inside, 0, 1e9)
        best = np.take_along_axis(trials, distance.argmin(axis=1)[:, None, None], axis=1)
    return list(best[:, 0].T.tolist())

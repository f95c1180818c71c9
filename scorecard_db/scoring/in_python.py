"""The scoring query's results, computed in Python: for the UDF, for a few rows, and as `verify`'s second opinion."""

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np
import pyarrow as pa

from scorecard_db.model.base import Model, add_up
from scorecard_db.numerics.arrays import Floats
from scorecard_db.scoring.reasons import MAX_STEPS, ranking_of


def score_arrays(
    model: Model, values: Sequence[pa.Array], rows: int, *, points: bool = False, reasons: int = 0
) -> list[pa.Array]:
    """In the order of `Model.outputs`. Values are doubles or strings, as `read_value` gives them."""
    itemised = model.points(values)
    score = _sum([np.full(rows, model.base_points), *itemised])
    columns = [pa.array(score.astype(_kind(model))), pa.array(model.curve.at(score) if model.curve else score)]
    if model.grade_bounds:
        columns.append(pa.array(list(model.grade_bounds), pa.string()).take(model.grade_positions(score)))
    columns += map(pa.array, itemised.astype(_kind(model)) if points else ())
    return [*columns, *(_reasons(model, itemised, rows, reasons) if reasons else ())]


def scores(model: Model, values: Sequence[pa.Array]) -> pa.Array:
    """The score alone."""
    return pa.array(_sum([np.full(len(values[0]), model.base_points), *model.points(values)]).astype(_kind(model)))


def _kind(model: Model) -> type[np.int32 | np.float64]:
    return np.int32 if model.whole_points else np.float64


def _reasons(model: Model, itemised: Floats, rows: int, count: int) -> list[pa.Array]:
    ranking = ranking_of(model)
    size = len(ranking.reasons)
    ranks = np.full((max(size, count), rows), -1, dtype=np.int64)
    for rank, reason in zip(ranks, ranking.reasons, strict=False):
        points = _sum([itemised[position] for position in reason.characteristics])
        if ranking.steps_a_point is None:
            rank[:] = ranking.rank_at_no_points(reason) - ranking.sign * size * points.astype(np.int64)
        else:
            steps = (reason.baseline - points) * (ranking.sign * ranking.steps_a_point)
            rank[:] = (
                np.where(steps >= 1, np.floor(steps.clip(max=MAX_STEPS)), -1).astype(np.int64) * size + reason.place
            )
    by_place = sorted(ranking.reasons, key=lambda reason: reason.place)
    wordings = pa.array([reason.wording for reason in by_place], pa.string())
    ranks.sort(axis=0)
    return [wordings.take(pa.array(best % max(size, 1), mask=best < 0)) for best in ranks[::-1][:count]]


def _sum(addends: Sequence[Floats]) -> Floats:
    return add_up(addends, lambda some: reduce(operator.add, some))

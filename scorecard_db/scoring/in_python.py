"""The scoring query's results, computed in Python: for the UDF, for a few rows, and as `verify`'s second opinion."""

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np
import pyarrow as pa

from scorecard_db.model.base import Model, Shortfall, add_up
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
    return [*columns, *(_reasons(model, values, itemised, rows, reasons) if reasons else ())]


def scores(model: Model, values: Sequence[pa.Array]) -> pa.Array:
    """The score alone."""
    return pa.array(_sum([np.full(len(values[0]), model.base_points), *model.points(values)]).astype(_kind(model)))


def _kind(model: Model) -> type[np.int32 | np.float64]:
    return np.int32 if model.whole_points else np.float64


def _reasons(model: Model, values: Sequence[pa.Array], itemised: Floats, rows: int, count: int) -> list[pa.Array]:
    ranking = ranking_of(model)
    size = len(ranking.reasons)
    ranks = np.full((max(size, count), rows), -1, dtype=np.int64)
    bin_ids = model.bin_id_arrays(values) if ranking.by_bin else []

    def below_baseline(part: Shortfall) -> Floats:
        whole = part.share * (ranking.baselines[part.characteristic] - itemised[part.characteristic])
        return whole if part.bins is None else np.where(np.isin(bin_ids[part.characteristic], part.bins), whole, 0)

    for rank, reason in zip(ranks, ranking.reasons, strict=False):
        if ranking.steps_a_point is None:
            points = _sum([itemised[part.characteristic] for part in reason.parts])
            rank[:] = ranking.rank_at_no_points(reason) - ranking.sign * size * points.astype(np.int64)
        else:
            steps = _sum(list(map(below_baseline, reason.parts))) * (ranking.sign * ranking.steps_a_point)
            rank[:] = (
                np.where(steps >= 1, np.floor(steps.clip(max=MAX_STEPS)), -1).astype(np.int64) * size + reason.place
            )
    by_place = sorted(ranking.reasons, key=lambda reason: reason.place)
    texts: list[list[str | None]] = [[reason.wording for reason in by_place]]
    texts += [[reason.code for reason in by_place]] if model.reason_codes else []
    ranks.sort(axis=0)
    places = [pa.array(best % max(size, 1), mask=best < 0) for best in ranks[::-1][:count]]
    return [pa.array(text, pa.string()).take(place) for text in texts for place in places]


def _sum(addends: Sequence[Floats]) -> Floats:
    return add_up(addends, lambda some: reduce(operator.add, some))

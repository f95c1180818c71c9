"""The scoring query's results, computed in Python: for frames, the UDF, one applicant, and `verify`'s probes."""

import operator
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scorecard_db.model.base import Model, add_up
from scorecard_db.numerics.arrays import Floats
from scorecard_db.scoring.reasons import MAX_STEPS, ranking_of

ROWS_AT_ONCE = 16_384
"""So that a slice's numbers stay in the processor's cache."""

_Addend = TypeVar("_Addend", float, Floats)
_MOST_THREADS = 4
"""More would only wait for Python's lock."""


class Result(NamedTuple):
    """One output column. A text column is held as positions in its `labels`, with -1 for NULL."""

    cells: NDArray[Any]
    labels: Sequence[str | None] | None = None


class Finisher:
    """From the characteristics' points to the results: the score, its probability, the grade and the reasons.

    It works on all the reasons at once, so that one row takes as few steps as many rows do.
    """

    def __init__(self, model: Model, *, points: bool, reasons: int) -> None:
        self.model, self.points, self.reasons = model, points, reasons
        self.kind = np.int32 if model.whole_points else np.float64
        self.ranking = ranking_of(model)
        self.needs_bin_ids = bool(model.segments or (reasons and self.ranking.by_bin))

    def results(self, score: Floats, itemised: Floats, bin_ids: Any) -> list[Result]:
        """Turn scores into the output columns.

        In the order of `Model.outputs`. `itemised` and `bin_ids`, if needed, are [characteristic, row].
        """
        model = self.model
        found = [Result(score.astype(self.kind)), Result(model.curve.at(score) if model.curve else score)]
        if model.grade_bounds:
            found.append(Result(model.grade_positions(score), list(model.grade_bounds)))
        if model.segments:
            found.append(Result(np.atleast_1d(bin_ids[0]), model.segments))
        if self.points:
            by_variable = (add([itemised[at] for at in positions]) for positions in model.variables.values())
            found += [Result(points.astype(self.kind)) for points in by_variable]
        if self.reasons:
            places = self._places(itemised, bin_ids)
            found += [Result(place, labels) for labels in self._reason_labels for place in places]
        return found

    def _places(self, itemised: Floats, bin_ids: Any) -> NDArray[np.int64]:
        """The place of each row's first reason, of its second, and so on, or -1. See `reasons` for the ranks."""
        ranking, size = self.ranking, len(self.ranking.reasons)
        found = np.full((self.reasons, itemised.shape[1]), -1)
        if not size:
            return found
        characteristics, shares, baselines, starts = self._parts
        if ranking.steps_a_point is None:
            points = add(list(shares * itemised[characteristics]))
            ranks = starts - ranking.sign * size * points.astype(np.int64)
        else:
            shortfalls = shares * (baselines - itemised[characteristics])
            for at, characteristic, bins in self._parts_by_bin:
                shortfalls[at] *= (bin_ids[characteristic] == bins).any(axis=0)
            steps = add(list(shortfalls)) * (ranking.sign * ranking.steps_a_point)
            ranks = np.where(steps >= 1, np.floor(np.minimum(steps, MAX_STEPS)), -1).astype(np.int64) * size + starts
        best = np.sort(np.ascontiguousarray(ranks.T))[:, : -self.reasons - 1 : -1].T
        found[: len(best)] = np.where(best < 0, -1, best % size)
        return found

    @cached_property
    def _parts(self) -> tuple[NDArray[np.intp], Floats, Floats, NDArray[np.int64]]:
        """The reasons' parts as [nth part, reason], with a share of 0 where there is none, and each rank's constant."""
        ranking = self.ranking
        shape = max(len(reason.parts) for reason in ranking.reasons), len(ranking.reasons)
        characteristics, shares = np.zeros(shape, dtype=np.intp), np.zeros((*shape, 1))
        for column, reason in enumerate(ranking.reasons):
            for nth, part in enumerate(reason.parts):
                characteristics[nth, column], shares[nth, column] = part.characteristic, part.share
        whole = ranking.steps_a_point is None
        starts = np.array([[ranking.rank_at_no_points(each) if whole else each.place] for each in ranking.reasons])
        return characteristics, shares, np.array(ranking.baselines)[characteristics, None], starts

    @cached_property
    def _parts_by_bin(self) -> list[tuple[tuple[int, int], int, NDArray[np.int64]]]:
        """The parts that count only in some bins: where each is in `_parts`, its characteristic, and those bins."""
        return [
            ((nth, column), part.characteristic, np.array(part.bins)[:, None])
            for column, reason in enumerate(self.ranking.reasons)
            for nth, part in enumerate(reason.parts)
            if part.bins is not None
        ]

    @cached_property
    def _reason_labels(self) -> list[list[str | None]]:
        by_place = sorted(self.ranking.reasons, key=lambda reason: reason.place)
        codes = [[reason.code for reason in by_place]] if self.model.reason_codes else []
        return [[reason.wording for reason in by_place], *codes]


def score_arrays(
    model: Model, values: Sequence[pa.Array], rows: int, *, points: bool = False, reasons: int = 0
) -> list[pa.Array]:
    """Score rows in Python, and give an array for each of `Model.outputs`.

    The values are doubles or strings, as `read_value` gives them.
    """
    finisher = Finisher(model, points=points, reasons=reasons)

    def of_slice(start: int) -> list[Result]:
        some, size = [column.slice(start, ROWS_AT_ONCE) for column in values], min(ROWS_AT_ONCE, rows - start)
        itemised = model.points(some).reshape(len(model.characteristics), size)
        bin_ids = model.bin_id_arrays(some) if finisher.needs_bin_ids else None
        return finisher.results(_total(model, itemised), itemised, bin_ids)

    slices = [of_slice(0)]
    if rows > ROWS_AT_ONCE:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
            slices += threads.map(of_slice, range(ROWS_AT_ONCE, rows, ROWS_AT_ONCE))
    return [_joined(pieces) for pieces in zip(*slices, strict=True)]


def scores(model: Model, values: Sequence[pa.Array]) -> pa.Array:
    """The score alone, for the UDF's small batches."""
    # numpy copies rows that are shorter than its buffer, which doubles the time. Leaving the block restores the size.
    with np.errstate():
        np.setbufsize(1_024)
        score = _total(model, model.points(values))
    return pa.array(score.astype(np.int32) if model.whole_points else score)


def add(addends: Sequence[_Addend]) -> _Addend:
    """The sum, in the order that the SQL adds in."""
    return add_up(addends, lambda some: reduce(operator.add, some))


def _total(model: Model, itemised: Floats) -> Floats:
    if model.whole_points:  # Whole numbers add up alike in any order.
        return itemised.sum(axis=0) + model.base_points  # type: ignore[no-any-return]
    return add([np.full(itemised.shape[1], model.base_points), *itemised])


def _joined(pieces: Sequence[Result]) -> pa.Array:
    cells, labels = np.concatenate([piece.cells for piece in pieces]), pieces[0].labels
    return pa.array(cells) if labels is None else pa.array(labels, pa.string()).take(pa.array(cells, mask=cells < 0))

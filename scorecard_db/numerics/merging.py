"""The exact best way to merge ordered fine bins, by dynamic programming on their counts.

Every matrix here has a cell [i, j] for the run of fine bins i..j. Layer k holds the best value of k + 1 merged bins
that cover fine bins 0..j and end with that run. A run may follow only runs with a lower (or higher) rate; with those
sorted by rate once, that is a running maximum, so a layer costs n x n and not n x n x n.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from scorecard_db.losses import Loss
from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.spec.options import Shape

Direction = Literal["up", "down", "any"]

PSEUDO_COUNT = 0.5
TIE = 1e-10
"""Rates and values this close, relative to their size, are equal: engines differ in the last bits of a sum."""
LEGS: dict[Shape, tuple[Direction, ...]] = {
    "none": ("any",),
    "increasing": ("up",),
    "decreasing": ("down",),
    "peak": ("up", "down"),
    "valley": ("down", "up"),
}


class Merged(NamedTuple):
    starts: Indices
    """The first fine bin of each merged bin."""
    shape: Shape
    """The shape taken, never "auto" or "monotone"."""


def weight_of_evidence(bad: Floats, good: Floats, totals: tuple[float, float], rows_per_weight: float = 1.0) -> Floats:
    """ln(share of bads / share of goods), and 0 for an empty bin.

    A bin with no goods or no bads gets a pseudo-count: half a row of that class, but no more than it would hold at
    the population's odds. So purity counts for little in a small bin, and never gives a WOE of the wrong sign.
    """
    odds = totals[0] / totals[1]
    pseudo_counts = PSEUDO_COUNT / rows_per_weight
    some_bad = np.where(bad > 0, bad, np.minimum(pseudo_counts, good * odds))
    some_good = np.where(good > 0, good, np.minimum(pseudo_counts, bad / odds))
    return np.log(np.divide(some_bad, some_good * odds, out=np.ones_like(some_bad), where=some_good > 0))


def merge_bins(
    count: Floats,
    total: Floats,
    *,
    loss: Loss,
    shape: Shape,
    max_bins: int,
    min_count: float,
    rows_per_weight: float = 1.0,
    variance: float = 1.0,
    totals: tuple[float, float] | None = None,
    size: Floats | None = None,
) -> Merged:
    """Maximise IV (logistic) or the between-bin sum of squares (linear).

    `count` and `total` are each fine bin's weighted count and weighted sum of the target. `rows_per_weight` is the rows
    that one unit of count is worth, `variance` that of a continuous target, and `totals` the bads and goods of all
    rows, missing and special included. `size` is what `min_count` is measured on, where that is not `count`.
    Steps are strict, and a peak or valley may lie at either end. Among equal optima the fewest bins win, then the
    earliest cuts from the right.
    """
    count, total = np.asarray(count, dtype=float), np.asarray(total, dtype=float)
    size = count if size is None else np.asarray(size, dtype=float)
    whole = Merged(np.zeros(1, dtype=np.intp), shape if shape in LEGS else "increasing")
    if len(count) < 2 or count.sum() <= 0:
        return whole
    if loss.has_classes:
        good = np.where(count - total > TIE * count, count - total, 0)
        if not (total.any() and good.any()):
            return whole
        runs = _logistic_runs(total, good, totals or (total.sum(), good.sum()), rows_per_weight)
    else:
        runs = _linear_runs(count, total)
    runs.value[(runs.count <= 0) | (run_sums(size) < min_count * (1 - TIE))] = -np.inf
    if not np.isfinite(runs.value[0, -1]):
        return whole
    search = _Search(runs, min(max_bins, len(count)))
    if shape == "monotone":
        shape = search.better("increasing", "decreasing")
    if shape != "auto":
        return Merged(search.starts(shape), shape)

    monotone, turning = search.better("increasing", "decreasing"), search.better("peak", "valley")
    plain = Merged(search.starts(monotone), monotone)
    if search.better(monotone, turning) == monotone:
        return plain
    turned = Merged(search.starts(turning), turning)
    gain = _explained(count, total, turned.starts, loss) - _explained(count, total, plain.starts, loss)
    dispersion = 1.0 if loss.has_classes else variance
    places = min(float(np.count_nonzero(count)), size.sum() / min_count if min_count > 0 else math.inf)
    return turned if gain * rows_per_weight > _cost_of_a_turn(places) * dispersion else plain


def _cost_of_a_turn(places: float) -> float:
    """A gain in deviance that a flat curve, the hardest monotone case, passes in about 1% of simulated samples.

    It grows with the number of places where a turn could be put.
    """
    return 2.0 + 1.5 * math.log(places) + 0.45 * math.log(places) ** 2


def _explained(count: Floats, total: Floats, starts: Indices, loss: Loss) -> float:
    """The fall in deviance that the merged bins give, up to a constant."""
    counts, sums = np.add.reduceat(count, starts), np.add.reduceat(total, starts)
    if not loss.has_classes:
        return float(counts @ (sums / counts - total.sum() / count.sum()) ** 2)
    classes = np.stack([sums, counts - sums])
    return 2 * float(np.sum(classes * np.log(np.where(classes > 0, classes / counts, 1))))


@dataclass(frozen=True)
class _Runs:
    count: Floats
    rate: Floats
    value: Floats
    rate_tie: float
    value_tie: float


def run_sums(values: Floats) -> Floats:
    # Differences of one cumulative sum would lose a small bin that follows a huge one.
    return np.cumsum(np.triu(np.broadcast_to(values, (len(values), len(values)))), axis=1)


def _mean(total: Floats, count: Floats) -> Floats:
    return np.divide(total, count, out=np.zeros_like(total), where=count > 0)


def _logistic_runs(bad: Floats, good: Floats, totals: tuple[float, float], rows_per_weight: float) -> _Runs:
    bads, goods = run_sums(bad), run_sums(good)
    value = (bads / totals[0] - goods / totals[1]) * weight_of_evidence(bads, goods, totals, rows_per_weight)
    rate = _mean(bads, bads + goods)
    return _Runs(bads + goods, rate, value, TIE * rate[0, -1], TIE * (value.max() + 1e-3))


def _linear_runs(count: Floats, total: Floats) -> _Runs:
    mean = total.sum() / count.sum()
    counts = run_sums(count)
    rate = _mean(run_sums(total - mean * count), counts)
    value = counts * rate**2
    # Centring leaves noise in proportion to the mean that it took away.
    rate_tie = TIE * (np.abs(rate).max() + 1e-3 * abs(mean))
    return _Runs(counts, rate, value, rate_tie, rate_tie * math.sqrt(value.max() * count.sum()))


class _Search:
    def __init__(self, runs: _Runs, max_bins: int) -> None:
        self.runs = runs
        self.max_bins = max_bins
        self.size = len(runs.value)
        self._layers: dict[tuple[Direction, ...], Floats] = {}

    def better(self, first: Shape, second: Shape) -> Shape:
        best_first, best_second = (self.layers(LEGS[shape])[:, :, -1].max() for shape in (first, second))
        return second if best_second > best_first + self.runs.value_tie else first

    def layers(self, legs: tuple[Direction, ...]) -> Floats:
        """[k, i, j]: the best value of k + 1 bins whose steps follow the legs in turn. Any leg may be empty."""
        if legs not in self._layers:
            if len(legs) > 1:
                layers = self.layers(legs[:-1]).copy()
            else:
                layers = np.full((self.max_bins, self.size, self.size), -np.inf)
                layers[0, 0] = self.runs.value[0]
            for k in range(1, self.max_bins):
                extended = self.runs.value[1:] + self._best_before(layers[k - 1], legs[-1])
                np.maximum(layers[k, 1:], extended, out=layers[k, 1:])
            self._layers[legs] = layers
        return self._layers[legs]

    def starts(self, shape: Shape) -> Indices:
        legs, runs = LEGS[shape], self.runs
        endings = self.layers(legs)[:, :, -1]
        k, start = divmod(int(np.argmax(endings >= endings.max() - runs.value_tie)), self.size)
        starts, end = [start], self.size - 1
        while k > 0:
            needed = self.layers(legs)[k, start, end] - runs.value_tie
            if len(legs) > 1 and self.layers(legs[:-1])[k, start, end] >= needed:
                legs = legs[:-1]
                continue
            reached = self.layers(legs)[k - 1, :, start - 1] + runs.value[start, end] >= needed
            if legs[-1] != "any":
                sign = 1 if legs[-1] == "up" else -1
                reached &= sign * runs.rate[:, start - 1] < sign * runs.rate[start, end] - runs.rate_tie
            k, start, end = k - 1, int(np.argmax(reached)), start - 1
            starts.append(start)
        return np.array(starts[::-1], dtype=np.intp)

    def _best_before(self, layer: Floats, direction: Direction) -> Floats:
        """[i - 1, j]: the best cell of the layer that the run i..j may follow."""
        if direction == "any":
            return np.asarray(layer.max(axis=0)[:-1, None])
        cells, allowed = self._ranking[direction]
        running = np.full((self.size - 1, self.size + 1), -np.inf)
        np.maximum.accumulate(layer.take(cells), axis=1, out=running[:, 1:])
        return running.take(allowed)

    @cached_property
    def _ranking(self) -> dict[Direction, tuple[Indices, Indices]]:
        """Flat indices: the runs that end before each i, by rate; and how many of those each run i..j may follow."""
        ends = np.arange(self.size - 1)[:, None]
        ranking: dict[Direction, tuple[Indices, Indices]] = {}
        directions: tuple[tuple[Direction, Floats], ...] = (("up", self.runs.rate), ("down", -self.runs.rate))
        for direction, rate in directions:
            cells = np.argsort(rate.T[:-1], axis=1) * self.size + ends
            pairs = zip(rate.take(cells), rate[1:] - self.runs.rate_tie, strict=True)
            allowed = np.array([before.searchsorted(after) for before, after in pairs])
            ranking[direction] = cells, allowed + ends * (self.size + 1)
        return ranking

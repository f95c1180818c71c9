"""Cuts that a person would write, placed in the gaps between the cells of a column's grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from scorecard_db.numerics.arrays import Flags, Floats, Indices

Closed = Literal["left", "right"]

FREQUENT_SHARE = 0.005
FRINGE = 3e-4
SHARE_DIGITS = 10
SHARE_NOISE = 1e-9
"""Engines differ in the last bits of a sum of weights, and that must not move a cut."""


@dataclass(frozen=True)
class Cells:
    """Disjoint runs of a column's values, ascending."""

    lowest: Floats
    highest: Floats
    rows: Floats
    count: Floats
    total: Floats

    def take(self, which: Indices | Flags) -> "Cells":
        return Cells(*(field[which] for field in self._fields))

    def without(self, codes: Sequence[float | str]) -> "Cells":
        """Less the cells of these special codes."""
        return self.take(~np.isin(self.lowest, codes)) if len(codes) else self

    def joined(self, other: "Cells") -> "Cells":
        both = Cells(*map(np.concatenate, zip(self._fields, other._fields, strict=True)))
        return both.take(np.argsort(both.lowest))

    @property
    def _fields(self) -> tuple[Floats, ...]:
        return self.lowest, self.highest, self.rows, self.count, self.total

    @property
    def finite(self) -> "Cells":
        is_finite = np.isfinite(self.lowest) & np.isfinite(self.highest)
        return self if is_finite.all() else self.take(is_finite)

    @cached_property
    def span(self) -> Floats:
        """0 for a cell that reaches infinity."""
        with np.errstate(invalid="ignore", over="ignore"):
            return np.nan_to_num(self.highest - self.lowest, posinf=0)

    @cached_property
    def whole(self) -> bool:
        return bool(np.all(self.lowest == np.floor(self.lowest)) and np.all(self.highest == np.floor(self.highest)))

    def sums(self, cuts: Floats, closed: Closed) -> tuple[Floats, Floats]:
        """The count and total of each range. They are exact for cuts that lie in gaps."""
        bin_id = cuts.searchsorted(self.highest, "right") if closed == "left" else cuts.searchsorted(self.lowest)
        count, total = (np.bincount(bin_id, sums, len(cuts) + 1).astype(float) for sums in (self.count, self.total))
        return count, total


def fine_cuts(cells: Cells, bins: int, closed: Closed, tail_count: float) -> Floats:
    """About `bins` ranges of equal count, for merging. A frequent value is a range of its own.

    Risk often changes fastest at the ends, so there are also cuts that leave once and twice `tail_count` there.
    """
    gaps = _Gaps(cells, closed)
    if len(gaps.cuts) < bins:
        return gaps.cuts
    share = np.round(cells.count / cells.count.sum(), SHARE_DIGITS)
    step = 1 / bins
    for _ in range(8):
        step = float(np.minimum(share, step).sum()) / bins
    frequent = share >= step - SHARE_NOISE
    chosen = np.flatnonzero((frequent[:-1] | frequent[1:])[gaps.after])
    capped = np.cumsum(np.minimum(share, step))[gaps.after]
    spread = gaps.roundest_near(capped, step * np.arange(1.0, bins), 0.4 * step)
    tails = [tail * tail_count / cells.count.sum() for tail in (1, 2)]
    at_ends = [
        gaps.roundest_near(gaps.share_below, np.array([1.2 * tail, 1 - 1.2 * tail]), 0.2 * tail)
        for tail in tails
        if 0 < tail < 0.75 * step
    ]
    return gaps.cuts.take(np.unique(np.concatenate([chosen, spread, *at_ends])))


def quantile_cuts(cells: Cells, bins: int, closed: Closed) -> Floats:
    gaps = _Gaps(cells, closed)
    if len(gaps.cuts) < bins:
        return gaps.cuts
    return gaps.cuts[np.unique(gaps.roundest_near(gaps.share_below, np.arange(1, bins) / bins, 0.03 / bins))]


def width_cuts(cells: Cells, bins: int, closed: Closed) -> Floats:
    cells = cells.finite
    if not len(cells.count):
        return np.zeros(0)
    lowest, highest = cells.lowest[0], cells.highest[-1]
    width = highest / bins - lowest / bins
    if width <= 0:
        return np.zeros(0)
    digits = 1 - math.floor(math.log10(width))
    exact = (lowest + width * np.arange(1, bins)).tolist()
    if cells.whole and digits > 0:
        exact = (np.ceil if closed == "left" else np.floor)(np.round(exact, 9)).tolist()
    cuts: Floats = np.unique([round(cut, digits) for cut in exact]) + 0.0
    inside = (cuts > lowest) & (cuts <= highest) if closed == "left" else (cuts >= lowest) & (cuts < highest)
    return cuts.compress(inside)


class _Gaps:
    """The places between cells, each with the roundest cut that fits there."""

    def __init__(self, cells: Cells, closed: Closed) -> None:
        share = cells.count / cells.count.sum()
        frequent = (cells.lowest == cells.highest) & (share >= FREQUENT_SHARE - SHARE_NOISE)
        below, above = cells.highest[:-1], cells.lowest[1:]
        # Infinity has no round edge, so it is cut off just past the finite values.
        finite_below, finite_above = (
            np.clip(np.nan_to_num(end, posinf=0, neginf=0), -1e300, 1e300) for end in (below, above)
        )
        below = np.where(below == -np.inf, finite_above - np.maximum(np.abs(finite_above) / 2, 1), below)
        above = np.where(above == np.inf, finite_below + np.maximum(np.abs(finite_below) / 2, 1), above)
        self.after = np.flatnonzero(below < above)
        self.share_below = np.cumsum(share)[self.after]
        below, above = below[self.after], above[self.after]
        # Among very many rows, a few lie a hair outside a cell's round edge. That edge is still the place to cut.
        fringe = FRINGE * cells.span
        # 0.7 stored in 32 bits is under 0.7, so cuts keep clear of a frequent value that is no short binary fraction.
        inexact = frequent & (np.modf(cells.lowest)[0] * 64 % 1 != 0)
        clearance = np.where(inexact, 1e-6 * np.abs(cells.lowest), 0)
        room = above / 4 - below / 4
        below = below + np.minimum(clearance[self.after], room)
        above = above - np.minimum(clearance[self.after + 1], room)
        if closed == "left":
            self.cuts, self.unit = _roundest(below, above + fringe[self.after + 1])
        else:
            mirrored, self.unit = _roundest(-above, fringe[self.after] - below)
            self.cuts = 0.0 - mirrored

    def roundest_near(self, positions: Floats, targets: Floats, reach: float) -> Indices:
        """For each target, the gap with the roundest cut within reach of it, or else the nearest."""
        # A target's candidates are those within reach, and one more on either side.
        starts = np.maximum(positions.searchsorted(targets - reach - 2 * SHARE_NOISE) - 1, 0)
        sizes = np.minimum(positions.searchsorted(targets + reach + 2 * SHARE_NOISE) + 1, len(positions)) - starts
        target, firsts = np.repeat(np.arange(len(targets)), sizes), np.cumsum(sizes) - sizes
        gap = np.arange(len(target)) + (starts - firsts)[target]
        distance = np.round(np.abs(positions[gap] - targets[target]), SHARE_DIGITS)
        cost = np.where(distance <= reach + SHARE_NOISE, distance - 1e4 - 10 * self.unit[gap], distance)
        best = np.flatnonzero(cost == np.minimum.reduceat(cost, firsts)[target])
        return np.asarray(gap[best[best.searchsorted(firsts)]])


def _roundest(below: Floats, above: Floats) -> tuple[Floats, Floats]:
    """The shortest decimal in each (below, above], and the logarithm of the unit that it is a multiple of."""
    spans_zero = (below < 0) & (above >= 0)
    cuts, unit = np.where(spans_zero, 0.0, above), np.where(spans_zero, 400.0, -400.0)
    decade = np.floor(np.log10(np.maximum(np.abs(below), np.abs(above))))
    left = np.flatnonzero(~spans_zero & (np.abs(decade) < 280))
    for attempt in range(32):
        if not len(left):
            break
        exponent, multiple = decade[left] - (attempt + 1) // 2, 5 if attempt % 2 else 1
        # Dividing by an exact power of ten gives the double that the printed decimal reads back as.
        up, down = 10.0 ** np.maximum(exponent, 0), 10.0 ** np.maximum(-exponent, 0)
        steps = np.floor(below[left] * down / up / multiple)
        steps += steps * multiple * up / down <= below[left]
        steps += steps * multiple * up / down <= below[left]
        cut = steps * multiple * up / down
        fits = (below[left] < cut) & (cut <= above[left])
        cuts[left[fits]], unit[left[fits]] = cut[fits], exponent[fits] + (multiple == 5) / 2
        left = left[~fits]
    return cuts, unit

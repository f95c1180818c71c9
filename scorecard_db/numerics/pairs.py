"""Interactions between two variables, found from two-way sums of a fit's residuals.

The method is FAST (Lou, Caruana, Gehrke and Hooker, 2013). Here a table is worth only what it explains beyond the
effect of each variable alone, and it has to pay for the number of tables that were tried.
"""

import math
from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.special import gammaincc, gammaln

from scorecard_db.numerics.arrays import Flags, Floats, Indices

MOST_BANDS = 4
"""Of one variable. The other has two, which makes at most eight cells."""
LEAST_INFORMATION = 4.0
"""In a cell: about its expected number of the rarer class. With less, a chi-square is not to be trusted."""
_TINY = 1e-12


class Levels(NamedTuple):
    """One variable's levels in a two-way table. The ordinary ones come first, then missing values and codes."""

    ordinary: int
    ordered: bool


class Table(NamedTuple):
    bands: tuple[Indices, Indices]
    """For each of the two variables, the band of each level."""
    gain: float
    """The fall in deviance."""
    degrees: int
    tried: float
    """The logarithm of the number of tables like it that the search could have chosen."""

    @property
    def surprise(self) -> float:
        """Minus the logarithm of a bound on the chance that noise gives some table as good."""
        half, shape = max(self.gain, 0) / 2, self.degrees / 2
        chance = float(gammaincc(shape, half))
        tail = math.log(chance) if chance > 1e-300 else (shape - 1) * math.log(half) - half - float(gammaln(shape))
        return -tail - self.tried


def quadrant_gains(sides: Flags, owners: Indices, residuals: Floats, information: Floats) -> Floats:
    """[variable, variable]: the best chi-square of interaction in a table of four cells.

    `sides` is [split, row], and `owners` gives each split's variable, in rising order. A split and a split of another
    variable make a table. `residuals` and `information` are each row's, in effective rows.
    """
    marks = sides.astype(np.float32)
    quadrants = []
    for values in (residuals, information):
        both = ((marks * values.astype(np.float32)) @ marks.T).astype(float)
        first, second = both.diagonal()[:, None] - both, both.diagonal() - both
        quadrants.append(np.stack([both, values.sum() - both - first - second, first, second]))
    sums, sizes = quadrants[0], np.maximum(quadrants[1], _TINY)
    contrast = np.tensordot([1, 1, -1, -1], sums / sizes, 1)
    gains = np.where(sizes.min(axis=0) >= LEAST_INFORMATION / 2, contrast**2 / (1 / sizes).sum(axis=0), 0)
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    return np.triu(np.maximum.reduceat(np.maximum.reduceat(gains, starts), starts, axis=1), 1)


def best_table(sums: Floats, levels: tuple[Levels, Levels], least_count: float, alone: bool = False) -> Table | None:
    """The bands whose table is least likely to be noise, or None if none has `least_count` in every cell.

    `sums` is [residual, information or count; level of the first variable; level of the second]. If the table stands
    `alone`, what each variable explains by itself counts too.
    """
    if not alone:
        sums = np.stack([_beyond_single_effects(sums[0], sums[1] + _TINY), *sums[1:]])
    found = list(_tables(sums, *levels, least_count, alone))
    found += [
        each._replace(bands=each.bands[::-1])
        for each in _tables(sums.swapaxes(1, 2), *levels[::-1], least_count, alone)
    ]
    return max(found, key=lambda table: round(table.surprise, 6), default=None)


def interaction_basis(count: Floats, carried: tuple[bool, bool]) -> Floats:
    """[cell, coefficient], orthonormal: the weights that average zero in each row and each column of a table.

    `count` is [row, column]. The effect of a variable that the table carries is left free, and only the mean is zero.
    """
    rows, columns = np.indices(count.shape).reshape(2, -1)
    held = [np.ones(count.size, dtype=bool)]
    held += [] if carried[0] else [rows == at for at in range(count.shape[0])]
    held += [] if carried[1] else [columns == at for at in range(count.shape[1])]
    return np.asarray(null_space(np.array(held) * (count.ravel() / count.sum() + 1e-9), rcond=1e-13))


def _beyond_single_effects(residual: Floats, information: Floats) -> Floats:
    """What is left of a table's residuals once each row and each column has a weight of its own."""
    marks = np.hstack(
        [np.eye(size)[at] for size, at in zip(residual.shape, np.indices(residual.shape).reshape(2, -1), strict=True)]
    )
    root = np.sqrt(information.ravel())
    weights = np.linalg.lstsq(marks * root[:, None], residual.ravel() / root, rcond=1e-9)[0]
    return np.asarray(residual - information * (marks @ weights).reshape(residual.shape))


def _tables(sums: Floats, halved: Levels, banded: Levels, least_count: float, alone: bool) -> Iterator[Table]:
    """The best table of each size in which the first variable has two bands."""
    splits, tried = _splits(sums, halved)
    if not len(splits):
        return
    upper = np.einsum("sa,mab->msb", splits.astype(float), sums)
    lower = sums.sum(axis=1)[:, None] - upper
    # Within a level of the second variable, the two halves differ by `pull / weight`, with the precision `weight`.
    both = np.maximum(upper[1] + lower[1], _TINY)
    weight, pull = upper[1] * lower[1] / both, (upper[0] * lower[1] - lower[0] * upper[1]) / both
    by_level = np.stack([pull, weight, *lower, *upper])  # [measure, split, level]

    def value(measures: Floats) -> Floats:
        parts = ((2, 3), (5, 6)) if alone else ((0, 1),)
        return np.asarray(sum(measures[top] ** 2 / np.maximum(measures[below], _TINY) for top, below in parts))

    whole = sums[0].sum() ** 2 / sums[1].sum() if alone else value(by_level.sum(axis=2))[:, None]
    size, runs = sums.shape[2], banded.ordinary if banded.ordered else sums.shape[2]
    effect = (upper[0] + lower[0]) / both if alone else pull / np.maximum(weight, _TINY)
    order = np.tile(np.arange(size), (len(splits), 1)) if banded.ordered else np.argsort(effect.round(9), kind="stable")
    by_level = np.take_along_axis(by_level, order[None], axis=2)
    for bands in range(2, min(MOST_BANDS, size) + 1):
        of_run = _runs(runs, bands, may_spare=runs < size)
        if not len(of_run):
            continue
        measures = np.einsum("msl,plk->mspk", by_level[..., :runs], np.eye(bands)[of_run], optimize=True)
        chosen = [np.broadcast_to(of_run.T[:, None], (runs, *measures.shape[1:3]))]
        for level in range(runs, size):
            extra = by_level[:, :, level, None, None]
            joins = np.round(value(measures + extra) - value(measures), 9).argmax(axis=-1)
            measures = measures + extra * np.eye(bands)[joins]
            chosen.append(joins[None])
        is_filled = (measures[[4, 7]] >= least_count) & (measures[[3, 6]] >= LEAST_INFORMATION)
        gains = np.where(is_filled.all(axis=(0, 3)), value(measures).sum(axis=-1) - whole, -np.inf)
        split, banding = np.unravel_index(np.round(gains, 7).argmax(), gains.shape)
        if np.isfinite(gains[split, banding]):
            band_of = np.empty(size, dtype=np.intp)
            band_of[order[split]] = np.concatenate([each[:, split, banding] for each in chosen])
            ways = (
                math.log(len(of_run)) + (size - runs) * math.log(bands) if banded.ordered else _groupings(size, bands)
            )
            degrees = 2 * bands - 1 if alone else bands - 1
            yield Table((splits[split].astype(np.intp), band_of), float(gains[split, banding]), degrees, tried + ways)


def _splits(sums: Floats, levels: Levels) -> tuple[Flags, float]:
    """[split, level]: whether a level is in the upper half. Also the logarithm of the number of possible splits."""
    size = sums.shape[1]
    if levels.ordered:
        cuts, extras = range(1, levels.ordinary + 1), product((False, True), repeat=size - levels.ordinary)
        splits = [[*(np.arange(levels.ordinary) >= cut), *sides] for sides, cut in product(extras, cuts)]
        found = np.array([each for each in splits if any(each)], dtype=bool).reshape(-1, size)
        return found, math.log(len(found) or 1)
    # Categories are ranked by their part in the strongest pattern of the residuals.
    residual, information = sums[0], sums[1] + _TINY
    pattern = np.linalg.svd(residual / np.sqrt(information + 1))[0][:, 0] / np.sqrt(information.sum(axis=1))
    rank = np.argsort(np.argsort(np.round(pattern * np.sign(pattern[0] or 1), 9), kind="stable"))
    return np.vstack([rank >= np.arange(1, size)[:, None], np.eye(size, dtype=bool)]), _groupings(size, 2)


def _runs(levels: int, bands: int, may_spare: bool) -> Indices:
    """[way, level]: each way to cut levels into runs. One band may be spared for missing values and codes alone."""
    numbers = range(bands - 1 - may_spare, bands)
    ways = [cuts for number in numbers for cuts in combinations(range(1, levels), number)]
    return np.array([np.searchsorted(cuts, np.arange(levels), "right") for cuts in ways], dtype=np.intp)


def _groupings(levels: int, bands: int) -> float:
    """The logarithm of the number of ways to put categories in groups: Stirling's number of the second kind."""
    ways = sum((-1) ** at * math.comb(bands, at) * (bands - at) ** levels for at in range(bands))
    return math.log(max(ways, 1)) - float(gammaln(bands + 1)) if levels > 1 else 0.0

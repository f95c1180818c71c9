"""Columns that hold one quantity in different units, such as months and days. Only one of them should enter a card."""

from collections.abc import Sequence

import numpy as np

from scorecard_db.batches import batched
from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.candidates import Candidate
from scorecard_db.binning.left_off import TO_USE_IT
from scorecard_db.data.sample import Sample
from scorecard_db.data.sums import first_row
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.sql import render

SCREENED_PATTERNS = 4_000
LEAST_RANK_CORRELATION = 0.8
UNEXPLAINED = 0.001
"""The share of its variance that a copy may have of its own."""
MOST_ROUNDING = 0.03
"""The further share that rounding may leave, as from days to whole years."""
TAIL = 0.02
"""Each tail is clamped, since a few outliers alone can make two ratios correlate."""
PAIRS_A_STATEMENT = 200


def copies(variables: Sequence[BinnedVariable], patterns: Patterns) -> dict[str, str]:
    """Each variable that copies another, with the reason to leave it off. The one with finer values stays.

    The working set screens all the pairs, and only if some look alike does a pass over the rows confirm them.
    """
    numeric = [each for each in variables if each.candidate.cells and each.bins.ordinary_count > 1]
    if all(each.candidate.is_asked_for for each in numeric):
        return {}
    numeric.sort(key=lambda each: (not each.candidate.is_asked_for, -_fineness(each.candidate)))
    pairs = [(kept, copy) for kept, copy in _alike(numeric, patterns) if not copy.is_asked_for]
    found: dict[str, str] = {}
    for some in batched(pairs, PAIRS_A_STATEMENT):
        for (kept, copy), is_copy in zip(some, _confirmed(some, numeric[0].rows), strict=True):
            if is_copy and kept.name not in found and copy.name not in found:
                found[copy.name] = f"it is a copy of {kept.name!r}, perhaps in other units; {TO_USE_IT}"
    return found


def _fineness(candidate: Candidate) -> int:
    """Its distinct values up to a hundred. Past that the grid says more of the units than of the column."""
    assert candidate.cells
    return min(len(candidate.cells.count), 100)


def _alike(variables: Sequence[BinnedVariable], patterns: Patterns) -> list[tuple[Candidate, Candidate]]:
    """Pairs whose ranks correlate about as well as their bins allow."""
    ranks, coarseness, step = [], [], len(patterns) // SCREENED_PATTERNS + 1
    for variable in variables:
        count = variable.count[variable.ordinary]
        share, by_bin = count / (count.sum() or 1), np.zeros(len(variable.count))
        by_bin[variable.ordinary] = np.cumsum(share) - share / 2 - 0.5
        by_code = np.append(by_bin[variable.position_of_code], 0)
        ranks.append(patterns.margins(Effects(0.0, {variable.column: by_code}))[::step])
        coarseness.append(float(np.sum(share**3)))
    weighted = np.array(ranks) * np.sqrt(patterns.share[::step])
    weighted /= np.maximum(np.linalg.norm(weighted, axis=1, keepdims=True), 1e-300)
    least = np.maximum(0.99 - np.add.outer(coarseness, coarseness), LEAST_RANK_CORRELATION)
    alike = np.argwhere(np.triu(np.abs(weighted @ weighted.T) >= least, 1))
    return [(variables[first].candidate, variables[second].candidate) for first, second in alike]


def _confirmed(pairs: Sequence[tuple[Candidate, Candidate]], rows: Sample) -> list[bool]:
    """Whether each pair is missing in the same rows, and lies on a line in the others."""
    involved = {each.name: each for pair in pairs for each in pair}
    places, ranges = {name: place for place, name in enumerate(involved)}, {n: _range(c) for n, c in involved.items()}
    sql = render(
        "train/copies.sql",
        rows.source.engine.dialect,
        relation=rows.source.relation,
        columns=[(each.column.sql, each.codes, *ranges[name]) for name, each in involved.items()],
        pairs=[(places[kept.name], places[copy.name]) for kept, copy in pairs],
    )
    verdicts = []
    sums: Floats = first_row(rows.source.engine.fetch(sql)).reshape(len(pairs), -1)
    for (kept, copy), (either, both, x, y, xx, yy, xy) in zip(pairs, sums.tolist(), strict=True):
        variances = (xx - x * x, yy - y * y)
        if not (both >= 0.98 * either and min(variances) > 0):
            verdicts.append(False)
            continue
        spans = [ranges[each.name][1] - ranges[each.name][0] for each in (kept, copy)]
        coarser = int(spans[1] < spans[0])
        cells = (kept, copy)[coarser].cells
        is_rounded = cells is not None and cells.whole and max(spans) > 2 * min(spans) > 0.5
        # Rounding to whole numbers adds a variance of 1/12.
        rounding = min(1.5 / 12 / (variances[coarser] * spans[coarser] ** 2), MOST_ROUNDING) if is_rounded else 0
        verdicts.append(1 - (xy - x * y) ** 2 / (variances[0] * variances[1]) <= UNEXPLAINED + rounding)
    return verdicts


def _range(candidate: Candidate) -> tuple[float, float]:
    low, high = candidate.quantiles(TAIL, 1 - TAIL)
    if low == high:
        low, high = candidate.quantiles(0, 1)
    return low, max(high, np.nextafter(low, np.inf).item())

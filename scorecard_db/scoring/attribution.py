"""Which characteristic is behind a wrong score, where only the total is deployed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scorecard_db.numerics.arrays import Floats

_DECIMALS = 6
_MANY_MORE = 3


def likely_causes(errors: Floats, wrong: Floats, right: Floats, possible: Sequence[Floats]) -> NDArray[np.bool_]:
    """For each characteristic and wrong row, whether it is a likeliest cause of the row's error.

    `errors` is each wrong row's score less the card's. `wrong` and `right` are the card's points for the wrong rows
    and for rows that are right, as [characteristic, row]. `possible` has the points of each characteristic's bins.

    A characteristic explains an error if the row got the points of another of its bins, or if most rows of the bin
    have that same error and none is right. Either can be a coincidence, so the explanation that the most rows share
    wins, and it must cover half of the rows with that error or half of all the wrong rows. A characteristic is
    cleared if others, which win many more rows, explain all of its rows too.
    """
    errors, support = errors.round(_DECIMALS), np.zeros(wrong.shape)
    same_error = _group_sizes(errors)
    explained = np.zeros(wrong.shape, dtype=bool)
    for its_support, explains, own, others, bins in zip(support, explained, wrong, right, possible, strict=True):
        alike = _group_sizes(own, errors)
        moved = np.isin((own + errors).round(_DECIMALS - 1), bins.round(_DECIMALS - 1))
        explains[:] = moved | (~np.isin(own, others) & (2 * alike > _group_sizes(own)))
        convincing = explains & ((2 * alike >= same_error) | (explains.mean() >= 0.5))
        # In a bin of a row or two, it says little that none is right.
        rows = np.where(moved | (alike > 2), alike, 0.25)
        its_support[convincing] = rows[convincing] + explains.mean() / 2
    wins: NDArray[np.bool_] = (support > 0) & (support == support.max(axis=0, initial=0))
    counts = wins.sum(axis=1)
    for rows, count in zip(wins, counts, strict=True):
        stronger = explained & rows & (counts > _MANY_MORE * count)[:, None]
        if count and stronger.any(axis=0)[rows].all():
            rows[:] = False
            wins |= stronger
    return wins


def _group_sizes(*columns: Floats) -> NDArray[np.intp]:
    """For each row, how many have the same values in all these columns."""
    _, group, sizes = np.unique(np.column_stack(columns), axis=0, return_inverse=True, return_counts=True)
    return sizes[group.ravel()]

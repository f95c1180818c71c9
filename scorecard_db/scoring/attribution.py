"""Which characteristic is behind a wrong score, where only the total is deployed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scorecard_db.numerics.arrays import Floats

_DECIMALS = 6
_MANY_MORE = 5


def likely_causes(errors: Floats, wrong: Floats, right: Floats, possible: Sequence[Floats]) -> NDArray[np.bool_]:
    """For each characteristic and wrong row, whether it is a likeliest cause of the row's error.

    `errors` is each wrong row's score less the card's. `wrong` and `right` are the card's points for the wrong rows
    and for rows that are right, as [characteristic, row]. `possible` has the points of each characteristic's bins.

    A characteristic explains an error if the row got the points of another of its bins, or if most rows of the bin
    have that same error and none is right. Either can be a coincidence, so the explanation that the most rows share
    wins, and it must cover half of the rows with that error or half of all the wrong rows. A characteristic is
    cleared if the one that wins the most rows also explains all of its rows, and wins many more.
    """
    errors, support = errors.round(_DECIMALS), np.zeros(wrong.shape)
    same_error = _group_sizes(errors)
    for its_support, own, others, bins in zip(support, wrong, right, possible, strict=True):
        alike = _group_sizes(own, errors)
        moved = np.isin((own + errors).round(_DECIMALS - 1), bins.round(_DECIMALS - 1))
        explains = moved | (~np.isin(own, others) & (2 * alike > _group_sizes(own)))
        convincing = explains & ((2 * alike >= same_error) | (explains.mean() >= 0.5))
        # In a bin of a row or two, it says little that none is right.
        rows = np.where(moved | (alike > 2), alike, 0.25)
        its_support[convincing] = rows[convincing] + explains.mean() / 2
    wins: NDArray[np.bool_] = (support > 0) & (support == support.max(axis=0, initial=0))
    if len(wins):
        main = wins.sum(axis=1).argmax()
        for rows in wins:
            if _MANY_MORE * rows.sum() < wins[main].sum() and support[main, rows].all():
                wins[main] |= rows
                rows[:] = False
    return wins


def _group_sizes(*columns: Floats) -> NDArray[np.intp]:
    """For each row, how many have the same values in all these columns."""
    _, group, sizes = np.unique(np.column_stack(columns), axis=0, return_inverse=True, return_counts=True)
    return sizes[group.ravel()]

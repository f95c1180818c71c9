"""Counts by bin, and the figures that follow from them: shares, bad rates, WOE, IV and PSI."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from scorecard_db.model.card import Characteristic
from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.numerics.merging import TIE, weight_of_evidence
from scorecard_db.numerics.metrics import psi_terms, ratio


@dataclass(frozen=True, eq=False)
class BinCounts:
    """One characteristic's rows, counted by bin. It needs no connection.

    The last axis of each array is the bin, in the order of the card's table. A first axis, if there is one, is a group
    of rows such as a month, and each figure is then computed within the group.
    """

    rows: Floats
    count: Floats
    """The sum of the rows' weights."""
    bad: Floats
    """The weighted sum of the target, and zero for rows that were counted without one."""

    @classmethod
    def of(cls, characteristic: Characteristic) -> Self:
        """The training counts that a card records."""
        return cls(*np.array([(bin.rows, bin.count, bin.bad) for bin in characteristic.bins], dtype=float).T)

    def __getitem__(self, index: int | slice | Indices | None) -> Self:
        """Part of the first axis: one group, or without groups some of the bins."""
        return type(self)(self.rows[index], self.count[index], self.bad[index])

    @property
    def good(self) -> Floats:
        """The weight of the goods. What rounding leaves in a bin of only bads counts as none."""
        good = self.count - self.bad
        return np.where(good > TIE * self.count, good, 0.0)

    @property
    def share(self) -> Floats:
        return ratio(self.count, _total(self.count))

    @property
    def rate(self) -> Floats:
        """The bad rate, or the mean of a continuous target. It is NaN in an empty bin."""
        return ratio(self.bad, self.count)

    def summed(self) -> Self:
        """All the groups as one."""
        return type(self)(self.rows.sum(axis=0), self.count.sum(axis=0), self.bad.sum(axis=0))

    def merged(self, positions: ArrayLike, size: int | None = None) -> Self:
        """Add the bins up into `size` new bins. `positions` gives the new bin of each old one."""
        into = np.asarray(positions)
        membership = np.eye(size or into.max() + 1)[into]
        return type(self)(self.rows @ membership, self.count @ membership, self.bad @ membership)

    def pooled(self, pool: ArrayLike | None) -> Self:
        """The same bins, each with the counts of its whole pool. `pool` gives the bin that each joins, or itself."""
        if pool is None:
            return self
        joined = np.asarray(pool)
        sums = self.merged(joined, len(joined))
        return type(self)(sums.rows[..., joined], sums.count[..., joined], sums.bad[..., joined])

    def woe(self, *, pool: ArrayLike | None = None, rows_per_weight: float = 1.0, continuous: bool = False) -> Floats:
        """Each bin's weight of evidence: ln(share of bads / share of goods), and 0 in an empty bin.

        A bin has the WOE of its `pool`. `rows_per_weight` sizes the pseudo-counts of a bin with one class, and rows
        of one class have NaN throughout. For a `continuous` target it is the bin's mean less the overall mean.
        """
        if self.count.ndim > 1:
            groups = (self[group] for group in range(len(self.count)))
            return np.array([g.woe(pool=pool, rows_per_weight=rows_per_weight, continuous=continuous) for g in groups])
        pooled = self.pooled(pool)
        if continuous:
            return np.where(pooled.count > 0, pooled.rate - ratio(self.bad.sum(), self.count.sum()), 0.0)
        totals = float(self.bad.sum()), float(self.good.sum())
        if min(totals) <= 0:
            return np.full(len(self.count), np.nan)
        return weight_of_evidence(pooled.bad, pooled.good, totals, rows_per_weight)

    def iv(self, *, pool: ArrayLike | None = None, rows_per_weight: float = 1.0, continuous: bool = False) -> Floats:
        """Each bin's term of the information value, or for a `continuous` target of the variance between the bins."""
        woe = self.woe(pool=pool, rows_per_weight=rows_per_weight, continuous=continuous)
        if continuous:
            return self.share * woe**2
        return (ratio(self.bad, _total(self.bad)) - ratio(self.good, _total(self.good))) * woe

    def psi(self, expected: ArrayLike) -> Floats:
        """Each bin's term of the population stability index, against the `expected` counts or shares."""
        return psi_terms(expected, self.count)


def _total(sums: Floats) -> Floats:
    return np.asarray(sums.sum(axis=-1, keepdims=True))

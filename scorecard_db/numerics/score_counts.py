"""`ScoreCounts`: rows counted by score. Gini, KS, log loss and deciles come from this record and from nowhere else."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from decimal import ROUND_FLOOR, Decimal
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.numerics.metrics import Discrimination, discrimination, effective_rows, ratio

DECILES = 10
MAX_LEVELS = 1_000
"""The most levels that come back from the database, or go into a card's file."""
LEAST_PROBABILITY = float(np.finfo(float).eps)
"""In the log loss, no outcome counts as less likely than this."""


@dataclass(frozen=True)
class ScoreCounts:
    """Each array has an entry a level, in rising order of score. A level is one score, or a run of neighbours.

    From `rows` on, each is a sum over the level's rows, and from `count` on a weighted one.
    """

    higher_is_safer: bool
    low: Floats
    high: Floats
    rows: Floats
    count: Floats
    bad: Floats
    """Of the target, which is 0 for rows without labels."""
    squares: Floats
    """Of the weight itself for sampling weights, and of 1 for weights that are numbers of rows."""
    bad_squares: Floats
    """The same, times the target."""
    score: Floats
    predicted: Floats
    squared_error: Floats
    log_loss: Floats
    goods_below: Floats
    """Of the target times the goods that score lower, ties counting half. It keeps the AUC exact in a run of scores."""
    profit: Floats

    @classmethod
    def of(
        cls,
        scores: ArrayLike,
        count: ArrayLike,
        bad: ArrayLike,
        probability: ArrayLike | None = None,
        *,
        higher_is_safer: bool,
        binary: bool = True,
    ) -> Self:
        """From arrays with an entry a row, or an entry a score, in any order. `bad` is the weight times the target.

        The log loss needs each entry's `probability`. The Brier score also needs a `binary` target.
        """
        levels, level = np.unique(np.asarray(scores, dtype=float), return_inverse=True)
        weights, bads = np.asarray(count, dtype=float), np.asarray(bad, dtype=float)
        chance = np.asarray(math.nan if probability is None else probability, dtype=float)
        log_bad, log_good = (np.log(np.maximum(each, LEAST_PROBABILITY)) for each in (chance, 1 - chance))

        def summed(values: Floats) -> Floats:
            return np.bincount(level, values, len(levels)).astype(float)

        counts, total = summed(weights), summed(bads)
        good = np.maximum(counts - total, 0)
        return cls(
            higher_is_safer,
            low=levels,
            high=levels,
            rows=counts,
            count=counts,
            bad=total,
            squares=counts,
            bad_squares=total,
            score=counts * levels,
            predicted=summed(weights * chance),
            squared_error=summed(weights * chance**2 + bads * (1 - 2 * chance)) * (1 if binary else math.nan),
            log_loss=-summed(bads * log_bad + (weights - bads) * log_good),
            goods_below=total * (good.cumsum() - good / 2),
            profit=np.zeros(len(levels)),
        )

    @property
    def good(self) -> Floats:
        return np.maximum(self.count - self.bad, 0)

    @property
    def safest_first(self) -> slice:
        """Puts any of the arrays in rising order of risk."""
        return slice(None, None, -1 if self.higher_is_safer else 1)

    @property
    def effective_rows(self) -> Floats:
        """For each level, the unweighted rows that would measure its bad rate as precisely."""
        return effective_rows(self.bad, self.good, self.bad_squares, self.squares - self.bad_squares)

    def discrimination(self) -> Discrimination:
        """The exact AUC, Gini and KS, with their intervals."""
        bad, good, order = self.bad, self.good, self.safest_first
        rising = float(ratio(self.goods_below.sum(), bad.sum() * good.sum()))
        squares = self.bad_squares[order], np.maximum(self.squares - self.bad_squares, 0)[order]
        return discrimination(bad[order], good[order], squares, 1 - rising if self.higher_is_safer else rising)

    def losses(self) -> dict[str, float]:
        """The mean log loss and the Brier score."""
        total = self.count.sum()
        return {"log_loss": float(self.log_loss.sum() / total), "brier": float(self.squared_error.sum() / total)}

    def figures(self) -> dict[str, float]:
        """The figures that a model's file records. One that has no value, such as one class's Gini, is left out."""
        ranking = self.discrimination()
        found = {"auc": ranking.auc, "gini": ranking.gini, "ks": ranking.ks} | self.losses()
        return {name: value for name, value in found.items() if math.isfinite(value)}

    def grouped(self, positions: Indices, size: int) -> Self:
        """The levels pooled into `size` groups, given each level's group. A group may be empty."""
        low, high = np.full((2, size), np.nan)
        np.fmin.at(low, positions, self.low)
        np.fmax.at(high, positions, self.high)
        sums = {name: np.bincount(positions, getattr(self, name), size).astype(float) for name in SUMS}
        return replace(self, low=low, high=high, **sums)  # type: ignore[arg-type]

    def total(self) -> Self:
        """All the levels as one."""
        return self.grouped(np.zeros(len(self.count), dtype=np.intp), 1)

    def banded(self, cuts: Sequence[float]) -> Self:
        """A level a band. Bands are closed on the left, and no cut may fall inside a run of scores."""
        return self.grouped(np.searchsorted(cuts, self.low, side="right"), len(cuts) + 1)

    def bands(self, number: int = DECILES) -> tuple[list[float], list[float]]:
        """The cuts that give so many bands of about equal weight, and each band's weight. Tied scores share a band."""
        below = np.round(self.count.cumsum() / self.count.sum(), 10)[:-1]
        ends = sorted({int(np.abs(below - part / number).argmin()) for part in range(1, number) if len(below)})
        cuts = [_shortest(float(self.high[end]), float(self.low[end + 1])) for end in ends]
        return cuts, self.banded(cuts).count.tolist()

    def levels(self) -> tuple[tuple[float, float, float], ...]:
        """Each level's mean score, count and bads, for a model's file. Past MAX_LEVELS, neighbours are pooled."""
        kept = self
        if len(self.count) > MAX_LEVELS:
            share_below = (self.count.cumsum() - self.count / 2) / self.count.sum()
            kept = self.grouped((MAX_LEVELS * share_below).astype(np.intp).clip(max=MAX_LEVELS - 1), MAX_LEVELS)
        scores = np.where(kept.low == kept.high, kept.low, ratio(kept.score, kept.count))
        return tuple(map(tuple, np.column_stack([scores, kept.count, kept.bad])[kept.count > 0].tolist()))


SUMS = [field.name for field in fields(ScoreCounts)][3:]


def _shortest(above: float, up_to: float) -> float:
    """The number with the fewest digits in (above, up_to], but no coarser than a whole number."""
    for digits in range(16):
        if (cut := float(Decimal(repr(up_to)).scaleb(digits).to_integral_value(ROUND_FLOOR).scaleb(-digits))) > above:
            return cut
    return up_to

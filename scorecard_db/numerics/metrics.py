"""Statistics on weighted counts: ranking, rates and shifts, with their intervals and tests."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from scorecard_db.numerics.arrays import Floats

Interval = tuple[float, float]

Z_95 = 1.959963984540054
EMPTY_SHARE = 1e-4
"""Stands in for the share of an empty bin, where the PSI would otherwise be infinite."""
SMALL_CLASS = 100
"""With fewer bads or goods, DeLong's interval covers too seldom."""


@dataclass(frozen=True)
class Discrimination:
    """How well a score separates bads from goods. Each figure is NaN unless both occur. Intervals are at 95%."""

    auc: float = math.nan
    ks: float = math.nan
    auc_error: float = math.nan
    """DeLong's standard error."""
    auc_interval: Interval = (math.nan, math.nan)
    ks_interval: Interval = (math.nan, math.nan)

    @property
    def gini(self) -> float:
        return 2 * self.auc - 1

    @property
    def gini_interval(self) -> Interval:
        return 2 * self.auc_interval[0] - 1, 2 * self.auc_interval[1] - 1

    def figures(self) -> dict[str, float]:
        """Each estimate by name, followed by the ends of its interval."""
        found: dict[str, float] = {}
        for name in ("auc", "gini", "ks"):
            low, high = getattr(self, f"{name}_interval")
            found |= {name: getattr(self, name), f"{name}_low": low, f"{name}_high": high}
        return found


def discrimination(
    bad: ArrayLike, good: ArrayLike, squares: tuple[Floats, Floats] | None = None, auc: float | None = None
) -> Discrimination:
    """The AUC, Gini and KS, from the weighted bads and goods at each score, in rising order of risk.

    `squares` are the sums of the bads' and the goods' squared sampling weights. Without them a weight is a number of
    rows. `auc` is the exact AUC, where an entry pools scores that are not tied.
    """
    bads, goods = np.asarray(bad, dtype=float), np.asarray(good, dtype=float)
    if not (bads.sum() > 0 and goods.sum() > 0):
        return Discrimination()
    shares = np.stack([bads / bads.sum(), goods / goods.sum()])
    so_far = shares.cumsum(axis=1)
    # A bad's placement is the share of the goods that are safer, and a good's the share of the bads that are riskier.
    placements = np.stack([so_far[1] - shares[1] / 2, 1 - so_far[0] + shares[0] / 2])
    auc = float(shares[0] @ placements[0]) if auc is None else auc
    ks = float(np.abs(so_far[1] - so_far[0]).max())
    variances = np.stack(squares or (bads, goods)) / np.array([[bads.sum()], [goods.sum()]]) ** 2
    sizes = 1 / variances.sum(axis=1)
    if sizes.min() < 1.5:
        return Discrimination(auc, ks, math.nan, (0.0, 1.0), (0.0, 1.0))
    error = math.sqrt((variances * (placements - auc) ** 2).sum(axis=1) @ (sizes / (sizes - 1)))
    low, high = auc - Z_95 * error, auc + Z_95 * error
    if sizes.min() < SMALL_CLASS:
        least, most = auc_score_interval(auc, sizes)
        low, high = min(low, least), max(high, most)
    return Discrimination(auc, ks, error, (max(low, 0.0), min(high, 1.0)), _ks_interval(so_far, variances))


def auc_score_interval(auc: float, sizes: Floats) -> Interval:
    """The AUCs that a score test does not reject, with Hanley and McNeil's variance as Newcombe (2006) modified it.

    `sizes` are the numbers of bads and goods.
    """
    true = np.linspace(0, 1, 2001)
    spread = 1 + (sizes.mean() - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    held = np.append(true[(auc - true) ** 2 <= Z_95**2 * true * (1 - true) * spread / sizes.prod()], auc)
    return float(held.min()), float(held.max())


def _ks_interval(so_far: Floats, variances: Floats) -> Interval:
    """The interval of two proportions at the best cut-off, lowered to allow for the search for that cut-off.

    The largest of many noisy gaps overstates the true one. Across the cut-offs that chance could have made the best,
    the noise is a random walk, and a random walk's expected maximum is 0.8 of its standard deviation.
    """
    gaps, sizes = np.abs(so_far[1] - so_far[0]), 1 / variances.sum(axis=1)
    best = int(gaps.argmax())
    sizes = sizes[:, None]
    shares = (so_far * sizes + 1) / (sizes + 2)  # Agresti and Caffo's, which never have a variance of 0.
    margins = Z_95 * np.sqrt((shares * (1 - shares) / (sizes + 2)).sum(axis=0))
    first, last = np.flatnonzero(gaps + margins >= gaps[best])[[0, -1]]
    excess = 0.8 * math.sqrt(variances[:, first + 1 : last + 1].sum())
    return max(float(gaps[best] - margins[best]) - excess, 0.0), min(float((gaps + margins).max()), 1.0)


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """NaN where the denominator is zero, as for the bad rate of an empty bin."""
    below = np.asarray(denominator, dtype=float)
    ratios: Floats = np.asarray(numerator, dtype=float) / np.where(below == 0, np.nan, below)
    return ratios


def psi_terms(expected: ArrayLike, actual: ArrayLike) -> Floats:
    """Each bin's (actual - expected) x ln(actual / expected), on shares. The PSI is their sum.

    `actual` holds counts, and may have a row a period. An empty bin's share counts as EMPTY_SHARE in the
    logarithm, or as the other side's share if that is smaller, so that no term is negative.
    """
    before, after = (ratio(counts, np.sum(counts, axis=-1, keepdims=True)) for counts in (expected, actual))
    larger = np.maximum(before, after)
    floor = np.where(larger > 0, np.minimum(larger, EMPTY_SHARE), EMPTY_SHARE)
    terms: Floats = (after - before) * np.log(np.where(after > 0, after, floor) / np.where(before > 0, before, floor))
    return terms


def effective_rows(bad: Floats, good: Floats, bad_squares: Floats, good_squares: Floats) -> Floats:
    """The unweighted rows that would measure a rate as precisely as these weighted ones do.

    The squares are each class's sum of squared sampling weights, or of its frequency weights. Kish's figure, which is
    the answer for one class, would be far too small where only the goods were sampled.
    """
    rate = ratio(bad, bad + good)
    by_class = ratio(bad * good, bad_squares * (1 - rate) ** 2 + good_squares * rate**2)
    return np.where(by_class > 0, by_class, ratio((bad + good) ** 2, bad_squares + good_squares))


def jeffreys(bad: Floats, count: Floats, predicted: Floats) -> tuple[Floats, Floats, Floats]:
    """The 95% interval of each bad rate, and the p-value against "the true rate is at most the predicted one".

    Both come from the posterior Beta(bad + 1/2, good + 1/2). A small p-value says that risk is understated.
    """
    from scipy.special import betainc, betaincinv

    a, b = bad + 0.5, count - bad + 0.5
    low = np.where(bad > 0, betaincinv(a, b, 0.025), 0.0)
    high = np.where(bad < count, betaincinv(a, b, 0.975), 1.0)
    return low, high, np.asarray(betainc(a, b, predicted), dtype=float)


def shift_statistic(expected: Floats, actual: Floats, expected_rows: float, rows: Floats) -> Floats:
    """The G statistic of each row of `actual` counts against the `expected`. It is chi-square if nothing has changed.

    The PSI itself is no test: one bin that a small sample leaves empty makes it large. The sizes are effective rows.
    Williams's correction holds the level in small samples, and one row is taken off, so that a stray row shows nothing.
    """
    before, after = (ratio(counts, np.sum(counts, axis=-1, keepdims=True)) for counts in (expected, actual))
    before = np.where(before > 0, before, np.minimum(after, EMPTY_SHARE))
    divergence = (after * np.log(np.where(after > 0, ratio(after, before), 1))).sum(axis=-1)
    correction = 1 + rows / expected_rows + (max(int(np.count_nonzero(expected)), 2) + 1) / (6 * rows)
    return np.asarray(np.maximum(2 * (rows - 1), 0) * np.maximum(divergence, 0) / correction)


def shift_limit(freedom: int, level: float) -> tuple[float, float]:
    """(a, b) such that chance takes any of P periods' statistics past a + b ln P with a probability of about `level`.

    This is Bonferroni's limit, in a form that a warehouse can compute from its own number of periods.
    """
    from scipy.special import chdtri

    one, thirty = chdtri(freedom, [level, level / 30]).tolist()
    return one, (thirty - one) / math.log(30)

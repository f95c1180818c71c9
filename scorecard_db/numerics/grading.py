"""Finding rating grades: the runs of neighbouring scores that best separate the bads from the goods."""

import math

import numpy as np
from scipy.special import xlogy

from scorecard_db.numerics.arrays import Floats, Indices

MOST_CANDIDATES = 100
"""A grade ends at one of this many quantiles of the score."""
SMALLEST_SHARE = 0.01
DISTINCT = 1.645
"""The z by which a grade's bad rate must exceed the one before: a one-sided test at 5%."""


def largest_share(grades: int) -> float:
    """The usual limit on one grade is 30% of the rows. Fewer than five grades need more room."""
    return max(0.3, 1.5 / grades)


def best_grades(count: Floats, bad: Floats, grades: int) -> Indices | None:
    """The first score of each grade, or None where the rows do not support that many.

    `count` and `bad` are effective rows by score, safest first. Dynamic programming finds the most likely grades
    among those whose bad rates rise distinctly, and of which none is crowded or under 1% of the rows.
    """
    before = (np.cumsum(count) - count) / count.sum()
    starts = np.unique(np.floor(before * MOST_CANDIDATES + 1e-9), return_index=True)[1]
    # [i, j] is the grade from candidate i up to, but not including, candidate j.
    rows, bads = (_between(np.add.reduceat(values, starts)) for values in (count, bad))
    share = rows / count.sum()
    # One score cannot be divided, however many rows have it.
    crowded = share > max(largest_share(grades), count.max() / count.sum()) + 1e-9
    allowed = (share >= SMALLEST_SHARE - 1e-9) & ~crowded
    rows = np.where(allowed, rows, 1)
    rate = (bads / rows).clip(0, 1)
    likelihood = np.where(allowed, rows * (xlogy(rate, rate) + xlogy(1 - rate, 1 - rate)), -np.inf)

    # [h, i, j]: whether the grade from i to j may follow the one from h to i.
    pooled = ((bads[:, :, None] + bads) / (rows[:, :, None] + rows)).clip(0, 1)
    error = np.sqrt(pooled * (1 - pooled) * (1 / rows[:, :, None] + 1 / rows))
    follows = rate - rate[:, :, None] > DISTINCT * error

    best, previous = np.where(np.arange(len(rows))[:, None] == 0, likelihood, -np.inf), []
    for _ in range(grades - 1):
        reachable = np.where(follows, best[:, :, None], -np.inf)
        previous.append(reachable.argmax(axis=0))
        best = reachable.max(axis=0) + likelihood
    if not np.isfinite(best[:, -1].max()):
        return None
    ends = [len(starts), int(best[:, -1].argmax())]
    for choice in reversed(previous):
        ends.append(int(choice[ends[-1], ends[-2]]))
    return starts[ends[:0:-1]]


def _between(values: Floats) -> Floats:
    running = np.append(0, np.cumsum(values))
    differences: Floats = running - running[:, None]
    return differences


def round_number_between(low: float, high: float) -> float:
    """The number with the fewest digits that lies strictly between two positive ones."""
    middle = (low + high) / 2
    for digits in range(17):
        if low < (rounded := round(middle, digits - math.floor(math.log10(middle)))) < high:
            return rounded
    return low

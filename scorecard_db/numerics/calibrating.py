"""Calibration: moving a frozen model's log-odds so that its probabilities are right on average."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit

from scorecard_db.numerics.arrays import Floats

_MOST_STEPS = 100
_CONVERGED = 1e-10


def shift_to_mean(log_odds: Floats, count: Floats, rate: float, floor: float = 0) -> float:
    """The shift of the log-odds after which the weighted mean probability, with its floor, is `rate`."""

    def excess(shift: float) -> float:
        return float(np.average(np.maximum(expit(log_odds + shift), floor), weights=count)) - rate

    # At the first bound every probability is under the rate, and at the second over it.
    wanted = math.log(rate / (1 - rate))
    return float(brentq(excess, wanted - log_odds.max() - 1, wanted - log_odds.min() + 1, xtol=1e-14))


def level_and_slope(log_odds: Floats, count: Floats, bad: Floats, of_bads: float) -> tuple[float, float] | None:
    """The logistic regression of the outcome on the log-odds, or None where it has no finite solution.

    That is so where the goods and the bads do not overlap, which includes rows of one class or of one score.
    `of_bads` is the sum of the bad rows' own log-odds, which keeps the result precise where entries pool scores.
    """
    bads, goods = log_odds[bad > 0], log_odds[count - bad > 0]
    if not len(bads) or not len(goods) or bads.min() >= goods.max() or goods.min() >= bads.max():
        return None
    design = np.column_stack([np.ones_like(log_odds), log_odds])

    observed = np.array([bad.sum(), of_bads])

    def likelihood(line: Floats) -> float:
        return float(observed @ line + count @ log_expit(-design @ line))

    line = np.array([math.log(bad.sum() / (count - bad).sum()), 0.0])
    for _ in range(_MOST_STEPS):
        predicted = expit(design @ line)
        hessian = design.T @ (design * (count * predicted * (1 - predicted))[:, None])
        step = np.linalg.solve(hessian, observed - design.T @ (count * predicted))
        while np.abs(step).max() > _CONVERGED and likelihood(line + step) < likelihood(line):
            step /= 2
        line = line + step
        if np.abs(step).max() <= _CONVERGED:
            return float(line[0]), float(line[1])
    return None

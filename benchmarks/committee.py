"""What a model committee would query on a card, counted from its printed table alone."""

from itertools import combinations

import numpy as np
import pandas as pd

SMALL_STEP = 2
THIN_SHARE = 0.03
CLEAR = 2.0
"""In standard errors."""


def objections(table: pd.DataFrame, numeric: set[str]) -> dict[str, float]:
    """`table` has a row a bin: variable, bin_id, count, bad and points, where more points are safer.

    Every bin that holds rows is counted, whether ordinary or not. The bins of `numeric` variables are in order.
    """
    filled = table[table["count"] > 0]
    variables = dict(list(filled.groupby("variable", sort=False)))
    return {
        "Variables": len(variables),
        "Bins": len(filled),
        "Against own risk": sum(runs_against_own_risk(bins) for bins in variables.values()),
        "Small steps": sum(_small_steps(bins, name in numeric) for name, bins in variables.items()),
        "Thin bins": sum(int((bins["count"] < THIN_SHARE * bins["count"].sum()).sum()) for bins in variables.values()),
    }


def runs_against_own_risk(bins: pd.DataFrame) -> bool:
    """Whether the points rise with the bad rate overall, or a clearly riskier bin has more points than another."""
    count, bad, points = (bins[name].to_numpy(float) for name in ("count", "bad", "points"))
    rate, ordinary = bad / count, bins["bin_id"].to_numpy() >= 0
    if ordinary.sum() > 1 and np.cov(points[ordinary], rate[ordinary], aweights=count[ordinary])[0, 1] > 1e-9:
        return True
    for a, b in combinations(range(len(count)), 2):
        pooled = (bad[a] + bad[b]) / (count[a] + count[b])
        error = np.sqrt(pooled * (1 - pooled) * (1 / count[a] + 1 / count[b]))
        if (rate[a] - rate[b]) * np.sign(points[a] - points[b]) > CLEAR * error:
            return True
    return False


def _small_steps(bins: pd.DataFrame, in_order: bool) -> int:
    points = bins.loc[bins["bin_id"] >= 0, "points"].to_numpy(float)
    return int((np.abs(np.diff(points if in_order else np.sort(points))) <= SMALL_STEP).sum())

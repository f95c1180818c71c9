"""Tables by score band and by cut-off."""

import math
from collections.abc import Sequence
from numbers import Integral

import numpy as np
import pandas as pd

from scorecard_db.bins import Bins
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_BINS
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.metrics import Z_95, jeffreys, ratio
from scorecard_db.validation.score_counts import Cells, PartSums, ScoreLevels


def check_bands(bands: int | Sequence[float] | None) -> None:
    if bands is None or (isinstance(bands, Integral) and 1 <= int(bands) <= MAX_BINS):
        return
    listed = isinstance(bands, Sequence | np.ndarray) and len(bands) < MAX_BINS
    if not (listed and np.asarray(bands).dtype.kind in "iuf" and np.isfinite(bands).all()):
        raise ScorecardError(
            f"bands is {bands!r:.60}. Give a number of bands from 1 to {MAX_BINS}, or the scores at which bands start."
        )


def bands_of(bands: int | Sequence[float], cells: Cells) -> Bins:
    """Bands at the given cuts, or so many of about equal weight. Tied scores share a band."""
    if not isinstance(bands, Integral | int):
        return Bins(value_type="number", cuts=tuple(sorted(set(map(float, bands)))))
    rising = np.argsort(cells.low)
    below = (np.cumsum(cells.w[rising]) - cells.w[rising]) / cells.w.sum()
    starts = {int(np.abs(below - part / int(bands)).argmin()) for part in range(1, int(bands))} - {0}
    low, high = cells.low[rising], cells.high[rising]
    return Bins(value_type="number", cuts=tuple(_short(high[start - 1], low[start]) for start in sorted(starts)))


def gains_table(levels: ScoreLevels, bands: Bins, sums: PartSums) -> pd.DataFrame:
    """Riskiest band first. The cumulative columns cover this band and those above it in the table."""
    table = _by_band(levels, bands, rows=sums.n.astype(int), count=sums.w, share=sums.w / sums.w.sum(), bad=sums.wy)
    rate = ratio(table["bad"], table["count"])
    reached = {"cumulative_share": table["share"].cumsum()}
    captured = ratio(table["bad"].cumsum(), sums.wy.sum())
    lift = ratio(rate, sums.wy.sum() / sums.w.sum())
    if levels.scale is None:
        return table.drop(columns="bad").assign(mean=rate, **reached, cumulative_total=captured, lift=lift)
    good = table["count"] - table["bad"]
    lost = ratio(good.cumsum(), good.sum())
    captures = {"cumulative_bad": captured, "cumulative_good": lost, "ks": np.abs(captured - lost)}
    return table.assign(good=good, bad_rate=rate, **reached, **captures, lift=lift)


def calibration_table(levels: ScoreLevels, bands: Bins, sums: PartSums) -> pd.DataFrame:
    columns = {"rows": sums.n.astype(int), "count": sums.w, "mean_score": ratio(sums.score, sums.w)}
    return _by_band(levels, bands, **columns, **calibration(levels, sums))


def calibration(levels: ScoreLevels, sums: PartSums) -> dict[str, Floats]:
    """Observed against predicted, with a 95% interval. A small p-value says that the prediction is too low."""
    predicted, observed = ratio(sums.predicted, sums.w), ratio(sums.wy, sums.w)
    evidence = np.where(sums.w > 0, sums.w * levels.evidence(sums), np.nan)
    if levels.scale:
        low, high, p_value = (
            np.where(sums.w > 0, each, np.nan) for each in jeffreys(observed * evidence, evidence, predicted)
        )
    else:
        from scipy.special import ndtr

        variance = np.maximum(ratio(sums.squared_error, sums.w) - (observed - predicted) ** 2, 0)
        error = np.sqrt(ratio(variance, np.maximum(evidence - 1, 0)))
        low, high, p_value = observed - Z_95 * error, observed + Z_95 * error, ndtr(ratio(predicted - observed, error))
    return {
        "predicted": predicted,
        "observed": observed,
        "observed_low": low,
        "observed_high": high,
        "p_value": p_value,
    }


def cutoff_table(levels: ScoreLevels, cells: Cells) -> pd.DataFrame:
    """A row approves the scores at its cut-off and on the safe side of it. The strictest is first."""
    approved, bad = np.cumsum(cells.w), np.cumsum(cells.wy)
    rate = "bad_rate" if levels.scale else "mean"
    columns = {
        "cutoff": cells.low if levels.higher_is_safer else cells.high,
        "approved": approved,
        "approval_rate": approved / approved[-1],
        rate: bad / approved,
        f"declined_{rate}": ratio(bad[-1] - bad, approved[-1] - approved),
    }
    if levels.scale:
        good = approved - bad
        columns |= {"bad_approved": ratio(bad, bad[-1]), "good_approved": ratio(good, good[-1])}
    return pd.DataFrame(columns)


def nearest_cutoffs(cutoffs: pd.DataFrame, approval_rates: Sequence[float]) -> pd.DataFrame:
    """The rows of a cut-off table that come nearest to these approval rates, each once."""
    distances = np.abs(cutoffs["approval_rate"].to_numpy() - np.array(approval_rates)[:, None])
    return cutoffs.iloc[np.unique(distances.argmin(axis=1))].reset_index(drop=True)


def _by_band(levels: ScoreLevels, bands: Bins, **columns: object) -> pd.DataFrame:
    table = pd.DataFrame({"band": [bands.label(band) for band in range(bands.ordinary_count)], **columns})
    return table if levels.higher_is_safer else table[::-1].reset_index(drop=True)


def _short(above: float, up_to: float) -> float:
    """The number with the fewest digits in (above, up_to], but no coarser than a whole number."""
    for digits in range(16):
        if above < (cut := math.floor(up_to * 10**digits) / 10**digits) <= up_to:
            return float(cut)
    return float(up_to)

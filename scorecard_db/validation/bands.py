"""Tables by score band and by cut-off, from counts by score."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np
import pandas as pd

from scorecard_db.bins import Bins
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_BINS
from scorecard_db.losses import Loss
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.metrics import jeffreys, ratio
from scorecard_db.numerics.score_counts import ScoreCounts


def checked_bands(bands: int | Sequence[float] | None) -> int | list[float] | None:
    """A number of bands, or their cuts in rising order."""
    if bands is None or (isinstance(bands, Integral) and 1 <= int(bands) <= MAX_BINS):
        return None if bands is None else int(bands)
    remedy = f"Give a number of bands from 1 to {MAX_BINS}, or the scores at which bands start."
    return checked_cuts(bands, f"bands is {bands!r:.60}. {remedy}")


def checked_cuts(given: object, refusal: str) -> list[float]:
    cuts = list(given) if isinstance(given, Sequence | np.ndarray) and len(given) < MAX_BINS else [None]
    if not all(isinstance(cut, Real) and math.isfinite(cut) for cut in cuts):
        raise ScorecardError(refusal)
    return sorted(set(np.array(cuts, dtype=float).tolist()))


def gains_table(counts: ScoreCounts, cuts: Sequence[float], loss: Loss) -> pd.DataFrame:
    """A row a band, riskiest first. The cumulative columns cover this band and those above it in the table."""
    bands = counts.banded(cuts)
    table = _by_band(bands, cuts, share=bands.count / bands.count.sum(), bad=bands.bad)
    rate = ratio(table["bad"], table["count"])
    reached = {"cumulative_share": table["share"].cumsum()}
    captured = ratio(table["bad"].cumsum(), bands.bad.sum())
    lift = ratio(rate, bands.bad.sum() / bands.count.sum())
    if not loss.has_classes:
        return table.drop(columns="bad").assign(mean=rate, **reached, cumulative_total=captured, lift=lift)
    good = table["count"] - table["bad"]
    lost = ratio(good.cumsum(), good.sum())
    captures = {"cumulative_bad": captured, "cumulative_good": lost, "ks": np.abs(captured - lost)}
    return table.assign(good=good, bad_rate=rate, **reached, **captures, lift=lift)


def calibration_table(counts: ScoreCounts, cuts: Sequence[float], loss: Loss) -> pd.DataFrame:
    """A row a band, riskiest first, with its predicted and observed outcome."""
    bands = counts.banded(cuts)
    return _by_band(bands, cuts, mean_score=ratio(bands.score, bands.count), **calibration(bands, loss))


def calibration(counts: ScoreCounts, loss: Loss) -> dict[str, Floats]:
    """Each level's observed and predicted outcome, a 95% interval, and a p-value, small if risk is understated."""
    predicted, observed = ratio(counts.predicted, counts.count), ratio(counts.bad, counts.count)
    if loss.has_classes:
        size = counts.effective_rows
        low, high, p_value = jeffreys(observed * size, size, predicted)
    else:
        from scipy.special import stdtr, stdtrit

        freedom = ratio(counts.count**2, counts.squares) - 1
        freedom[freedom < 0.5] = np.nan
        variance = np.maximum(ratio(counts.squared_error, counts.count) - (observed - predicted) ** 2, 0)
        error = np.sqrt(variance / freedom)
        low, high = (observed + stdtrit(freedom, tail) * error for tail in (0.025, 0.975))
        p_value = stdtr(freedom, ratio(predicted - observed, error))
    low, high = (np.where(counts.count > 0, end, np.nan) for end in (low, high))
    return {
        "predicted": predicted,
        "observed": observed,
        "observed_low": low,
        "observed_high": high,
        "p_value": p_value,
    }


def cutoff_table(counts: ScoreCounts, loss: Loss, *, profit: bool = False) -> pd.DataFrame:
    """A row a cut-off, strictest first. It approves the scores at the cut-off and on the safe side of it."""
    order = counts.safest_first
    approved, bad = counts.count[order].cumsum(), counts.bad[order].cumsum()
    columns = {
        "cutoff": (counts.low if counts.higher_is_safer else counts.high)[order],
        "approved": approved,
        "approval_rate": approved / approved[-1],
        loss.outcome: bad / approved,
        f"declined_{loss.outcome}": ratio(bad[-1] - bad, approved[-1] - approved),
    }
    if loss.has_classes:
        good = approved - bad
        columns |= {"bad_approved": ratio(bad, bad[-1]), "good_approved": ratio(good, good[-1])}
    if profit:
        earned = counts.profit[order].cumsum()
        columns |= {"profit": earned, "profit_per_applicant": earned / approved[-1]}
    return pd.DataFrame(columns)


def nearest_cutoffs(cutoffs: pd.DataFrame, approval_rates: Sequence[float]) -> pd.DataFrame:
    """The rows of a cut-off table that come nearest to these approval rates, each once."""
    distances = np.abs(cutoffs["approval_rate"].to_numpy() - np.array(approval_rates)[:, None])
    return cutoffs.iloc[np.unique(distances.argmin(axis=1))].reset_index(drop=True)


def band_labels(cuts: Sequence[float]) -> list[str]:
    return list(map(Bins(value_type="number", cuts=tuple(cuts)).label, range(len(cuts) + 1)))


def _by_band(bands: ScoreCounts, cuts: Sequence[float], **columns: Floats) -> pd.DataFrame:
    table = pd.DataFrame({"band": band_labels(cuts), "rows": bands.rows.astype(int), "count": bands.count, **columns})
    return table if bands.higher_is_safer else table[::-1].reset_index(drop=True)

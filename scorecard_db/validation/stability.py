"""How far new rows have moved from those that a card was trained on."""

from typing import Any

import numpy as np
import pandas as pd

from scorecard_db.bins import MISSING, OTHER
from scorecard_db.data.groups import Groups, segments_of
from scorecard_db.errors import ScorecardError
from scorecard_db.model.baseline import PSI_SHIFTED, PSI_WATCH, SHIFTED, STABLE, WATCH, Baseline, baselines
from scorecard_db.model.card import CardRecord
from scorecard_db.numerics.metrics import psi_terms, ratio
from scorecard_db.progress import announce
from scorecard_db.spec.options import Period
from scorecard_db.spec.reading import Reading
from scorecard_db.validation.card_counts import BinCounts, CardCounts, count_bins
from scorecard_db.validation.scored_rows import opened, usable_weight


def stability(
    model: CardRecord,
    source: object,
    *,
    con: object = None,
    read: Reading = None,
    by: str | None = None,
    period: Period | None = None,
    weight: str | None = None,
    bins: bool = False,
) -> pd.DataFrame:
    """The fit's weight column is used if the rows have it."""
    with opened(source, con, model, read=read) as rows:
        announce("counting", 0.1)
        w = usable_weight(rows, model.target, weight)
        segments = segments_of(rows, by, period)
        counts = count_bins(rows, model, segments, w)
    if not counts.score.count.sum():
        raise ScorecardError(f"{rows.description} has no rows{' with weight' if w else ''} to compare. Check the feed.")
    table = (bin_table if bins else psi_table)(model, counts, segments)
    return table if by else table.drop(columns="period")


def psi_table(model: CardRecord, counts: CardCounts, segments: Groups) -> pd.DataFrame:
    """A row a period and variable, the score first. The variables' shifts add up to the score's."""
    expected = baselines(model)
    means = np.column_stack([model.base_points + counts.mean_points.sum(axis=1), counts.mean_points])
    shifts = means - [each.mean_points for each in expected]
    # Rounding alone moves the mean of the same rows, and a share of that would be noise.
    shifts[np.abs(shifts) < 1e-9 * np.abs(means[:, :1]).clip(min=1e-3)] = 0
    tables = []
    for index, (baseline, found) in enumerate(zip(expected, [counts.score, *counts.variables], strict=True)):
        psi = psi_terms(baseline.counts, found.count).sum(axis=1)
        columns = {
            "period": segments.labels,
            "variable": baseline.name,
            "psi": psi,
            "status": np.select([psi >= PSI_SHIFTED, psi >= PSI_WATCH], [SHIFTED, WATCH], STABLE),
            "p_value": _p_value(model, baseline, found, psi),
            "rows": found.rows.sum(axis=1).astype(int),
            "mean_points": means[:, index],
            "shift": shifts[:, index],
            "shift_share": ratio(shifts[:, index], shifts[:, 0]),
            "missing": _rows_in(MISSING, baseline, found),
            "unseen": _rows_in(OTHER, baseline, found),
            "empty_bins": _empty(baseline, found).sum(axis=1),
        }
        tables.append(pd.DataFrame(columns)[found.count.sum(axis=1) > 0])
    return _period_by_period(tables)


def bin_table(model: CardRecord, counts: CardCounts, segments: Groups) -> pd.DataFrame:
    """A row a period, variable and bin, where `psi` is the bin's term of the sum."""
    tables = []
    for baseline, found in zip(baselines(model), [counts.score, *counts.variables], strict=True):
        periods, bins = np.indices(found.count.shape).reshape(2, -1)
        totals = found.count.sum(axis=1)[periods]
        columns = {
            "period": np.array(segments.labels)[periods],
            "variable": baseline.name,
            "bin_id": np.array(baseline.ids)[bins],
            "bin": [baseline.binning.label(baseline.ids[position]) for position in bins],
            "rows": found.rows.ravel().astype(int),
            "count": found.count.ravel(),
            "share": ratio(found.count.ravel(), totals),
            "training_share": np.array(baseline.shares)[bins],
            "psi": psi_terms(baseline.counts, found.count).ravel(),
            "empty": _empty(baseline, found).ravel(),
        }
        tables.append(pd.DataFrame(columns, index=periods)[totals > 0])
    return _period_by_period(tables)


def _period_by_period(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def _empty(baseline: Baseline, found: BinCounts) -> Any:
    """Bins that have rows on one side only, whose terms depend on the share that stands in for none."""
    return (found.count > 0) != (np.array(baseline.counts) > 0)


def _rows_in(bin_id: int, baseline: Baseline, found: BinCounts) -> Any:
    rows = found.rows[:, baseline.ids.index(bin_id)] if bin_id in baseline.ids else np.zeros(len(found.rows))
    return pd.Series(rows if MISSING in baseline.ids else rows * np.nan).astype("Int64")


def _p_value(model: CardRecord, baseline: Baseline, found: BinCounts, psi: Any) -> Any:
    """Between two samples of one population, PSI / (1/n + 1/m) is about chi-square on bins - 1 degrees of freedom."""
    from scipy.special import chdtrc

    size = (found.rows if model.spec.model.weights == "sampling" else found.count).sum(axis=1)
    freedom = ((found.count > 0) | (np.array(baseline.counts) > 0)).sum(axis=1) - 1
    return chdtrc(freedom.clip(min=1), psi / (ratio(1, size) + 1 / model.population.effective_rows))

"""How far new rows have moved from those that a model was trained on."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from scorecard_db.binning.counts import BinCounts
from scorecard_db.bins import MISSING, OTHER
from scorecard_db.data.groups import NO_VALUE, Groups
from scorecard_db.data.sample import Sample
from scorecard_db.errors import ScorecardError
from scorecard_db.model.base import Model
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.metrics import ratio, shift_limit, shift_statistic
from scorecard_db.progress import announce
from scorecard_db.spec.options import Period
from scorecard_db.spec.reading import Reading
from scorecard_db.validation.bin_counts import ModelCounts, count_bins
from scorecard_db.validation.scored_rows import opened
from scorecard_db.validation.training_bins import SHIFTED, STABLE, WATCH, TrainingBins, population_of, training_bins


def stability(
    model: Model,
    source: object,
    *,
    con: object = None,
    read: Reading = None,
    by: str | None = None,
    period: Period | None = None,
    weight: str | None = None,
    bins: bool = False,
    latest: bool = False,
) -> pd.DataFrame:
    """The table of `Scorer.stability`."""
    population_of(model)
    if latest and not by:
        raise ScorecardError("latest= (--latest) needs periods. Name their column with by= (--by).")
    with opened(source, con, model, read=read, also=[by, weight], only_counts=True) as rows:
        announce("counting", 0.1)
        sample = Sample.unlabelled(rows, model.record.target, weight)
        groups = sample.groups(by, period)
        counts = count_bins(model, sample, groups)
    shown = counts.count > 0
    if latest and shown.any():
        shown &= np.array(groups.labels) == _latest(groups, str(by))
    if not shown.any():
        weighted = " with weight" if sample.target.weight else ""
        raise ScorecardError(f"{rows.description} has no rows{weighted} to compare. Check the feed.")
    table = (bin_table if bins else psi_table)(model, counts, groups, shown)
    return table if by else table.drop(columns="period")


def psi_table(model: Model, counts: ModelCounts, groups: Groups, shown: NDArray[np.bool_]) -> pd.DataFrame:
    """A row for each group that is `shown` and each of `training_bins`. The variables' shifts add up to the score's."""
    from scipy.special import chdtrc

    expected, (watch, shifted) = training_bins(model), model.record.spec.checks.psi
    statistics, significant = _tests(model, expected, counts, shown)
    means = np.full(statistics.shape, np.nan)
    means[:, 0] = model.base_points + counts.mean_points.sum(axis=1)
    means[:, 1 : 1 + len(model.binned)] = counts.mean_points
    shifts = means - np.array([each.mean_points for each in expected], dtype=float)
    # Rounding alone moves the mean of the same rows, and a share of that would be noise.
    shifts[np.abs(shifts) < 1e-9 * np.abs(means[:, :1]).clip(min=1e-3)] = 0
    tables = []
    for index, (training, found) in enumerate(zip(expected, counts.bins, strict=True)):
        psi = found.psi(training.counts).sum(axis=1)
        columns = {
            "period": groups.labels,
            "variable": training.name,
            "psi": psi,
            "status": np.select(
                [~significant[:, index], psi >= shifted, psi >= watch], [STABLE, SHIFTED, WATCH], STABLE
            ),
            "p_value": chdtrc(training.freedom, statistics[:, index]),
            "significant": significant[:, index],
            "rows": found.rows.sum(axis=1).astype(int),
            "mean_points": means[:, index],
            "shift": shifts[:, index],
            "shift_share": ratio(shifts[:, index], shifts[:, 0]),
            "missing": _rows_in(MISSING, training, found),
            "unseen": _rows_in(OTHER, training, found),
            "empty_bins": _empty(training, found).sum(axis=1),
        }
        tables.append(pd.DataFrame(columns)[shown & (found.count.sum(axis=1) > 0)])
    return _period_by_period(tables)


def bin_table(model: Model, counts: ModelCounts, groups: Groups, shown: NDArray[np.bool_]) -> pd.DataFrame:
    """A row for each bin of each row of `psi_table`, where `psi` is the bin's term of the sum."""
    tables, expected = [], training_bins(model)
    for training, found, significant in zip(
        expected, counts.bins, _tests(model, expected, counts, shown)[1].T, strict=True
    ):
        periods, bins = np.indices(found.count.shape).reshape(2, -1)
        columns = {
            "period": np.array(groups.labels)[periods],
            "variable": training.name,
            "bin_id": np.array(training.ids)[bins],
            "bin": [training.labels[position] for position in bins],
            "rows": found.rows.ravel().astype(int),
            "count": found.count.ravel(),
            "share": found.share.ravel(),
            "training_share": np.array(training.shares)[bins],
            "psi": found.psi(training.counts).ravel(),
            "empty": _empty(training, found).ravel(),
            "significant": significant[periods],
        }
        tables.append(pd.DataFrame(columns, index=periods)[(shown & (found.count.sum(axis=1) > 0))[periods]])
    return _period_by_period(tables)


def _tests(
    model: Model, expected: list[TrainingBins], counts: ModelCounts, shown: NDArray[np.bool_]
) -> tuple[Floats, NDArray[np.bool_]]:
    """[group, variable]: the statistic of each shift, and whether it is beyond chance in a table of this size."""
    level, statistics, limits = model.record.spec.checks.significance / len(expected), [], []
    for training, found, squares in zip(expected, counts.bins, counts.squares.T, strict=True):
        rows = ratio(found.count.sum(axis=1) ** 2, squares)
        statistics.append(shift_statistic(training.counts, found.count, training.effective_rows, rows))
        least, per_log_period = shift_limit(training.freedom, level)
        limits.append(least + per_log_period * np.log(shown.sum()))
    return np.column_stack(statistics), np.column_stack(statistics) > limits


def _latest(groups: Groups, by: str) -> str:
    if groups.latest is None and groups.labels != (NO_VALUE,):
        listed = ", ".join(f"{label!r:.30}" for label in groups.labels[:6]) + ", ..." * (len(groups.labels) > 6)
        raise ScorecardError(
            f"cannot tell which value of {by!r} is the latest: {listed}. "
            "Give dates, or write every period with its year, such as 2025-01, Jan 2025 or Q1 2025."
        )
    return groups.latest or NO_VALUE


def _period_by_period(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)


def _empty(training: TrainingBins, found: BinCounts) -> NDArray[np.bool_]:
    """Bins that have rows on one side only, whose terms depend on the share that stands in for none."""
    return np.asarray((found.count > 0) != (training.counts > 0))


def _rows_in(bin_id: int, training: TrainingBins, found: BinCounts) -> "pd.Series[int]":
    rows = found.rows[:, training.ids.index(bin_id)] if bin_id in training.ids else np.zeros(len(found.rows))
    return pd.Series(rows if training.is_characteristic else rows * np.nan).astype("Int64")

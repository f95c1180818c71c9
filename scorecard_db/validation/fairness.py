"""How a model treats groups of applicants: who is approved, how well it predicts, and which variables differ."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from scorecard_db.bins import MISSING, Bins
from scorecard_db.data.groups import NO_VALUE, Groups
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.errors import ScorecardError
from scorecard_db.model.base import Model
from scorecard_db.model.card import Target
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.metrics import Z_95, effective_rows, jeffreys, ratio
from scorecard_db.roles import Roles
from scorecard_db.spec.reading import Reading
from scorecard_db.sql import bin_case
from scorecard_db.validation.bands import calibration, checked_cuts
from scorecard_db.validation.bin_counts import sum_points
from scorecard_db.validation.score_levels import ScoreLevels
from scorecard_db.validation.scored_rows import expression, labelled, opened, require_score, target_of

REFERENCE_ROWS = 30
"""A smaller group is the reference only if all are that small: a handful of rows would set the standard by chance."""
MOST_VALUES = 25
"""A number with more distinct values, such as an age, is divided at its quartiles."""


@dataclass(frozen=True)
class Fairness:
    """The groups of one column, each compared with the most approved of them."""

    groups: pd.DataFrame
    variables: pd.DataFrame
    """A row a group and variable: the difference of mean points. The largest parts of the score's are the proxies."""


def fairness(
    model: Model,
    source: object,
    roles: Roles,
    *,
    by: str,
    cutoff: float,
    cuts: Sequence[float] | None = None,
    con: object = None,
    read: Reading = None,
) -> Fairness:
    """The tables of `Scorer.fairness`. `roles` has the target and weight, where they differ from the model's own."""
    require_score(cutoff)
    if not isinstance(by, str):
        raise ScorecardError(f"by= is {by!r:.60}. Name one column of groups.")
    with opened(source, con, model, read=read, also=[by, roles.target, roles.weight]) as rows:
        if roles.target:
            rows.find(roles.target)
        return compare_groups(model, rows, target_of(model, rows, roles), by, cutoff, cuts, roles.weight)


def compare_groups(
    model: Model,
    rows: Source,
    target: Target | None,
    by: str,
    cutoff: float,
    cuts: Sequence[float] | None = None,
    weight: str | None = None,
) -> Fairness:
    """Approval counts every row, since the declined seldom have labels. Gini and calibration count the labelled."""
    everyone = Sample.unlabelled(rows, target, weight)
    groups = _groups(model, everyone, by, cuts)
    levels = replace(ScoreLevels.gather(model, everyone, groups), by_group=True)
    dialect = rows.engine.dialect
    product, approves = expression("product", dialect), expression("approves", dialect)
    measures = ["t.n", "t.w", "t.squares", product(["t.w", "t.score"]), product(["t.w", "t.score", "t.score"])]
    by_side = levels.sums(measures, approves("t.score", float(cutoff), model.higher_is_safer), 2)
    if not (present := [group for group, sums in by_side.items() if sums[1].sum() > 0]):
        raise ScorecardError(f"{rows.description} has no rows to compare. Give the applicants' rows.")
    # Each is [group, declined or approved].
    size, count, squares, scores, score_squares = np.stack([by_side[group] for group in present], axis=1)

    rate, precision = count[:, 1] / count.sum(axis=1), effective_rows(*count.T, *squares.T)
    low, high, _ = jeffreys(rate * precision, precision, rate)
    kish = count.sum(axis=1) ** 2 / squares.sum(axis=1)
    eligible = kish >= REFERENCE_ROWS if (kish >= REFERENCE_ROWS).any() else kish > 0
    reference = int(np.where(eligible, rate, -1).argmax())
    is_reference = np.arange(len(present)) == reference
    table = pd.DataFrame(
        {"group": [groups.labels[group] for group in present], "rows": size.sum(axis=1).astype(int)}
        | {"count": count.sum(axis=1), "reference": is_reference}
        | {"approval_rate": rate, "approval_rate_low": low, "approval_rate_high": high}
        | _impact(rate, precision, reference)
        | _mean_scores(count.sum(axis=1), scores.sum(axis=1), score_squares.sum(axis=1), kish, reference)
    )
    means = sum_points(model, everyone, groups)[present] / count.sum(axis=1)[:, None]
    variables = _split_by_variable(model, table["group"].tolist(), means, reference)
    leading = variables[variables["share"] > 0].drop_duplicates("group").set_index("group")
    table = table.assign(
        proxy=table["group"].map(leading["variable"]), proxy_share=table["group"].map(leading["share"])
    )
    if sample := labelled(rows, target):
        table = table.join(_performance(model, sample, groups).reindex(present).reset_index(drop=True))
    return Fairness(table, variables)


def _groups(model: Model, sample: Sample, by: str, cuts: Sequence[float] | None) -> Groups:
    """The column's values, or ranges of a number: at `cuts`, at its `protect_from`, or at its quartiles."""
    source, name = sample.given, sample.given.find(by).name
    column = source.infer([name])[name]
    if isinstance(column, str) or column.value_type not in ("number", "date"):
        if cuts is not None:
            raise ScorecardError(f"cuts= (--cut) divides a number, and {name!r} does not hold numbers. Leave it out.")
        return sample.groups(by)
    if cuts is None and (protected := model.record.spec.options_for(name).protect_from) is not None:
        cuts = [protected]
    if cuts is None:
        values = ScoreLevels.of_column(sample, column.sql).counts().get(0)
        if values is None or len(values.count) <= MOST_VALUES:
            return sample.groups(by)
        cuts = values.bands(4)[0]
    cuts = checked_cuts(cuts, f"cuts= is {cuts!r:.60}. List the numbers at which groups start, such as [25, 62].")
    bins = Bins(value_type=column.value_type, cuts=tuple(cuts))
    labels = (*map(bins.label, range(bins.ordinary_count)), NO_VALUE)
    positions = {each: str(bins.ordinary_count if each == MISSING else each) for each in bins.ids}
    return Groups(labels, bin_case(bins, column.sql, positions, source.engine.dialect, typed=True))


def _impact(rate: Floats, size: Floats, reference: int) -> dict[str, Floats]:
    """The interval is Katz's for the log of a ratio, with half a row added so that it exists at rates of 0 and 1."""
    approved = rate * size + 0.5
    log_rate, variance = np.log(approved / (size + 0.5)), 1 / approved - 1 / (size + 1)
    centre, margin = log_rate - log_rate[reference], Z_95 * np.sqrt(variance + variance[reference])
    margin[reference] = np.nan
    impact = ratio(rate, rate[reference])
    low, high = np.minimum(np.exp(centre - margin), impact), np.maximum(np.exp(centre + margin), impact)
    return {"impact_ratio": impact, "impact_ratio_low": low, "impact_ratio_high": high}


def _mean_scores(count: Floats, scores: Floats, squares: Floats, size: Floats, reference: int) -> dict[str, Floats]:
    """The standardised difference is that of the mean scores, over the standard deviation of all the scores."""
    from scipy.special import stdtrit

    mean, overall = scores / count, scores.sum() / count.sum()
    variance = squares.sum() / count.sum() - overall**2
    spread = math.sqrt(variance) if variance > 1e-12 * overall**2 else math.nan
    freedom = np.where(size > 1.5, size - 1, np.nan)
    errors = np.maximum(squares / count - mean**2, 0) / freedom
    margin = stdtrit(np.minimum(freedom, freedom[reference]), 0.975) * np.sqrt(errors + errors[reference]) / spread
    margin[reference] = np.nan
    difference, name = (mean - mean[reference]) / spread, "standardised_difference"
    return {
        "mean_score": mean,
        name: difference,
        f"{name}_low": difference - margin,
        f"{name}_high": difference + margin,
    }


def _split_by_variable(model: Model, groups: list[str], means: Floats, reference: int) -> pd.DataFrame:
    """Split each group's difference from the reference group among the variables.

    Within each group, the variables that explain most of its difference come first.
    """
    # In a segmented model, one variable may be on several cards.
    summed = {name: means[:, list(positions)].sum(axis=1) for name, positions in model.variables.items()}
    points = pd.DataFrame(summed, index=range(len(groups))).T
    tables = []
    for at, group in enumerate(groups):
        difference = points[at] - points[reference]
        columns = {"group": group, "variable": points.index, "mean_points": points[at], "difference": difference}
        table = pd.DataFrame(columns | {"share": ratio(difference, difference.sum())})
        tables.append(table.sort_values("share", ascending=False, kind="stable"))
    return pd.concat(tables, ignore_index=True)


def _performance(model: Model, sample: Sample, groups: Groups) -> pd.DataFrame:
    """By a group's position: how well the model ranks and predicts its labelled rows."""
    levels = replace(ScoreLevels.gather(model, sample, groups), by_group=True)
    counts, ranking, rows = levels.counts(), model.loss.ranking, {}
    for group, figures in levels.figures(counts).items():
        total = counts[group].total()
        rows[group] = {"labelled": total.rows[0]}
        rows[group] |= {
            name: figures[name] for name in (ranking, f"{ranking}_low", f"{ranking}_high") if name in figures
        }
        rows[group] |= {name: values[0] for name, values in calibration(total, model.loss).items()}
    return pd.DataFrame.from_dict(rows, orient="index").astype({"labelled": "Int64"})

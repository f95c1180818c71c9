"""The checks behind the verdict. Each judges one sample by the spec's limits, and allows for chance."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from scorecard_db.bins import MISSING, OTHER
from scorecard_db.numerics.metrics import Z_95, Interval, auc_score_interval, jeffreys
from scorecard_db.report.review import Review, ReviewedSample
from scorecard_db.validation.evaluation import Evaluation
from scorecard_db.validation.risk_order import RiskOrder
from scorecard_db.validation.training_bins import SCORE, SHIFTED, STABLE

Status = Literal["fail", "review", "pass"]

WEAKENED = 0.5
"""A variable that keeps less than this share of its risk order calls for review."""
_MOST_NAMED = 5


@dataclass(frozen=True)
class Result:
    status: Status
    value: str
    message: str = ""
    """Why it did not pass."""


Test = Callable[[Review, ReviewedSample], Result | None]


def tests_of(review: Review) -> Iterator[tuple[str, str, Test]]:
    """Each check's name, its rule as the report states it, and the test itself."""
    limits = review.limits
    ranking = "Gini" if review.model.loss.has_classes else "Rank correlation"
    drop, off = (list(map(percent, pair)) for pair in (limits.ranking_drop, limits.miscalibration))
    psi = [f"{each:.2f}" if each == round(each, 2) else f"{each:g}" for each in limits.psi]
    part = "grade" if review.model.grade_bounds else "band"
    yield "Ranking", f"{ranking}. Review if it is {drop[0]} below training, fail at {drop[1]}.", _ranking
    yield (
        "Calibration",
        f"Observed over predicted. Review if {off[0]} off, or {off[1]} over in one {part}. Fail if {off[1]} over.",
        _calibration,
    )
    yield (
        "Risk order",
        "Variables whose bins rank risk as in training. Review if weakened, fail if reversed.",
        _risk_order,
    )
    yield "Score stability", f"PSI. Review at {psi[0]}, fail at {psi[1]}.", _score_stability
    yield "Variable stability", "The largest PSI of a variable, on the same limits.", _variable_stability
    rise = f"{100 * limits.missing_rise:g} percentage points (pp)"
    yield "Missing and unseen", f"The largest rise in their share. Review at {rise}.", _missing_and_unseen
    yield (
        "Fairness",
        f"The lowest impact ratio of a protected group. Review below {limits.min_impact_ratio:g}.",
        _fairness,
    )
    yield "Sample size", f"Bads, or goods if fewer. Review below {limits.min_bads:g}.", _size


def prediction(review: Review, found: Evaluation) -> str:
    outcome, form = ("a bad rate", ".2%") if review.model.loss.has_classes else ("a mean", ",.5g")
    return f"The {review.noun} predicts {outcome} of {found.predicted:{form}}, and {found.observed:{form}} is observed."


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"


def listed(entries: list[str]) -> str:
    more = len(entries) - _MOST_NAMED
    return ", ".join(entries[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def changes_of_order(review: Review, orders: Mapping[str, Mapping[str, RiskOrder]]) -> tuple[list[str], ...]:
    """The variables that have reversed, those that have weakened, and the other variables' bins that changed sides.

    `orders` is by a phrase such as " in 2024-Q3", and then by variable.
    """
    tested = [(where, name, order) for where, by_name in orders.items() for name, order in by_name.items()]
    bins = sum(int(np.isfinite(order.sides).sum()) for *_, order in tested)
    limit, bin_limit = (ndtri(review.limits.significance / max(tests, 1)) for tests in (len(tested), bins))
    binnings = {each.name: each.binning for each in review.model.binned}
    turned, weakened, crossed = [], [], []
    for where, name, order in sorted(tested, key=lambda entry: entry[2].kept / entry[2].error):
        if order.kept / order.error < limit:
            turned.append(f"{name}{where}")
        elif (order.kept - WEAKENED) / order.error < limit:
            weakened.append(f"{name}{where}")
        else:
            ids = np.array(binnings[name].ids)[order.sides < bin_limit].tolist()
            crossed += [f"\u201c{binnings[name].label(each)}\u201d of {name}{where}" for each in ids]
    return turned, weakened, crossed


def order_message(turned: list[str], weakened: list[str], crossed: list[str]) -> str:
    sentences = [
        f"The order of risk has reversed for {listed(turned)}." * bool(turned),
        f"Less than half of the difference in risk between the bins is left for {listed(weakened)}." * bool(weakened),
        f"Risk has moved to the other side of the average in {listed(crossed)}." * bool(crossed),
    ]
    return " ".join(filter(None, sentences))


def understated(review: Review, table: pd.DataFrame) -> "pd.Series[bool]":
    """The rows of a calibration table whose outcome is over the limit for failure, and beyond chance."""
    excess = table["observed"] - table["predicted"] >= review.limits.miscalibration[1] * table["predicted"].abs()
    return excess & (table["p_value"] < review.limits.significance / len(table))


def level_set_elsewhere(review: Review, sample: ReviewedSample) -> str | None:
    """Why the model is not meant to predict the level of the fit's own table, if so. No other rows are excused."""
    record = review.model.record
    if not sample.of_the_fit:
        return None
    if record.calibration:
        return f"It is calibrated to a mean of {record.calibration.mean_after:.2%} on {record.calibration.source}."
    if rate := record.spec.scale.population_bad_rate:
        return f"It is set to a population that is {rate:.2%} bad, which the fit's table is not."
    return "It also counts the rejects, and these rows do not." if review.counts_more_than_its_table else None


def _ranking(review: Review, sample: ReviewedSample) -> Result | None:
    key, name = review.model.loss.ranking, "The Gini" if review.model.loss.has_classes else "The correlation"
    value = sample.figures.get(key, math.nan)
    trained = review.training.figures.get(key, math.nan) if review.training else math.nan
    if math.isnan(value):
        message = f"{name} cannot be measured, since every row has the same outcome or the same score."
        return Result("review", "none", message) if sample.evaluation and not sample.in_sample else None
    shown, (low, high), (worse, far_worse) = (
        f"{value:.3f}",
        _ranking_interval(review, sample),
        review.limits.ranking_drop,
    )
    if low <= 0:
        message = f"{name} is {shown}, which does not show that the {review.noun} ranks better than chance."
        # A sample so small that its interval also holds the training figure shows nothing either way.
        return Result("review" if not sample.in_sample and high >= trained else "fail", shown, message)
    if sample.in_sample or not value < trained * (1 - worse):
        return Result("pass", shown)
    message = f"{name} falls from {trained:.3f} in training to {shown}."
    if high >= trained:
        return Result("review", shown, f"{message} Its interval, {low:.3f} to {high:.3f}, leaves room for chance.")
    return Result("fail" if value < trained * (1 - far_worse) else "review", shown, message)


def _ranking_interval(review: Review, sample: ReviewedSample) -> Interval:
    """The Gini's own interval. A recorded Gini, and a rank correlation, get one from the sample's size."""
    value, population = sample.figures[review.model.loss.ranking], review.model.record.population
    if not review.model.loss.has_classes:
        size = sample.evaluation.effective_rows if sample.evaluation else sample.rows
        margin = Z_95 * math.sqrt((1 + value**2 / 2) / max(size - 3, 1e-6))  # Bonett and Wright's, on Fisher's z.
        centre = math.atanh(min(max(value, -0.999999), 0.999999))
        return math.tanh(centre - margin), math.tanh(centre + margin)
    if sample.evaluation:
        return sample.evaluation.gini_interval
    if population is None:
        return value, value
    rate, size = population.bad / population.count, sample.rows * population.effective_rows / population.rows
    low, high = auc_score_interval((1 + value) / 2, np.maximum(size * np.array([rate, 1 - rate]), 1))
    return 2 * low - 1, 2 * high - 1


def _calibration(review: Review, sample: ReviewedSample) -> Result | None:
    if (found := sample.evaluation) is None or found.predicted <= 0:
        return None
    (off, far_over), excuse = review.limits.miscalibration, level_set_elsewhere(review, sample)
    over, shown = found.observed / found.predicted - 1, f"{found.observed / found.predicted:.2f}"
    if abs(over) >= off and min(found.p_value, 1 - found.p_value) < review.limits.significance / 2:
        if excuse and not _worse_than_training(review, found):
            return Result("review", shown, f"{prediction(review, found)} {excuse}")
        return Result("fail" if over >= far_over else "review", shown, prediction(review, found))
    if found.grades is not None and len(worse := found.grades["grade"][understated(review, found.grades)]):
        return Result("review", shown, f"The bad rate is well above the probability in grade {listed(list(worse))}.")
    if len(worse := found.calibration["band"][understated(review, found.calibration)]):
        return Result("review", shown, f"The outcome is well above the prediction for scores in {listed(list(worse))}.")
    return Result("pass", shown + ", within chance" * (abs(over) >= off))


def _worse_than_training(review: Review, found: Evaluation) -> bool:
    """Whether held-out rows fail even when their odds are allowed to exceed the prediction as the training rows' do."""
    if not (trained := review.training and review.training.evaluation):
        return False
    expected = expit(logit(found.predicted) + logit(trained.observed) - logit(trained.predicted))
    return bool(found.observed_interval[0] > expected * (1 + review.limits.miscalibration[1]))


def _risk_order(review: Review, sample: ReviewedSample) -> Result | None:
    if sample.in_sample or not (orders := review.risk_order(sample)):
        return None
    turned, weakened, crossed = changes_of_order(review, {"": orders})
    status: Status = "fail" if turned else "review" if weakened or crossed else "pass"
    shown = f"{len(orders) - len(turned) - len(weakened)} of {len(orders)}"
    return Result(status, shown, order_message(turned, weakened, crossed))


def is_comparable(review: Review, sample: ReviewedSample) -> bool:
    """Whether the sample should look like the training population. Accepted rows alone do not, if that has rejects."""
    return not sample.in_sample and not (sample.of_the_fit and review.counts_more_than_its_table)


def _score_stability(review: Review, sample: ReviewedSample) -> Result | None:
    if (table := sample.stability) is None or not is_comparable(review, sample):
        return None
    score, variables = table.iloc[0], variables_of(table)
    message = f"The score's PSI is {score['psi']:.3f}, and its mean has moved by {score['shift']:+,.4g} points"
    if len(variables) and score["shift"]:
        message += f", most through {variables.nlargest(1, 'shift_share')['variable'].item()}"
    if len(grades := table[table["mean_points"].isna()]):
        message += f". The PSI of the grades is {grades['psi'].item():.3f}"
    return _by_psi(review, table.drop(variables.index), f"{message}.")


def _variable_stability(review: Review, sample: ReviewedSample) -> Result | None:
    if (
        sample.stability is None
        or not is_comparable(review, sample)
        or not len(table := variables_of(sample.stability))
    ):
        return None
    moved = table[table["status"] != STABLE].sort_values("psi", ascending=False)
    named = listed([f"{row.variable} ({row.psi:.2f})" for row in moved.itertuples()])
    return _by_psi(review, table, f"The PSI is {review.limits.psi[0]:g} or more for {named}.")


def variables_of(stability: pd.DataFrame) -> pd.DataFrame:
    """A stability table without its rows for the score and the grades."""
    return stability[(stability["variable"] != SCORE) & stability["mean_points"].notna()]


def _by_psi(review: Review, table: pd.DataFrame, message: str) -> Result:
    if len(moved := table[table["status"] != STABLE]):
        return Result("fail" if (moved["status"] == SHIFTED).any() else "review", f"{moved['psi'].max():.3f}", message)
    largest = table["psi"].max()
    return Result("pass", f"{largest:.3f}" + ", within chance" * bool(largest >= review.limits.psi[0]))


def _missing_and_unseen(review: Review, sample: ReviewedSample) -> Result | None:
    if not (sample.bins and is_comparable(review, sample)):
        return None
    rises, risen, level = [0.0], {}, review.limits.significance / len(sample.bins)
    for variable, counts in zip(review.model.binned, sample.bins, strict=True):
        total, rows = sum(bin.count for bin in variable.bins), counts.rows.sum()
        for place, bin in enumerate(variable.bins):
            if rows and (kind := {MISSING: "missing", OTHER: "unseen"}.get(bin.id)):
                rises.append(rise := counts.share[place] - bin.count / total)
                chance = jeffreys(counts.share[place] * rows, rows, np.array(max(bin.count / total, 1e-4)))[2]
                if rise >= review.limits.missing_rise and chance < level:
                    risen[f"{variable.name} {kind} ({100 * rise:+.0f} percentage points)"] = rise
    shown, named = f"{100 * max(rises):.1f} pp", listed(sorted(risen, key=risen.__getitem__, reverse=True))
    if risen:
        return Result("review", shown, f"A larger share of the rows has {named}.")
    return Result("pass", shown + ", within chance" * bool(max(rises) >= review.limits.missing_rise))


def _fairness(review: Review, sample: ReviewedSample) -> Result | None:
    if not (columns := [each for each in review.protected if each.sample == sample.name]):
        return None
    table = pd.concat([each.fairness.groups.assign(column=each.name) for each in columns]).sort_values("impact_ratio")
    if math.isnan(lowest := table["impact_ratio"].min()):
        return Result("review", "none", "The cut-off approves nobody, so no groups can be compared.")
    low = table[(table["impact_ratio"] < review.limits.min_impact_ratio) & (table["impact_ratio_high"] < 1)]
    if not len(low):
        return Result("pass", f"{lowest:.2f}" + ", within chance" * bool(lowest < review.limits.min_impact_ratio))
    named = [
        f"{row.impact_ratio:.2f} for {row.column} \u201c{row.group}\u201d"
        + (f" (most through {row.proxy})" if isinstance(row.proxy, str) else "")
        for row in low.itertuples()
    ]
    message = f"At a cut-off of {columns[0].cutoff:.6g}, the impact ratio is {listed(named)}."
    return Result("review", f"{low['impact_ratio'].min():.2f}", message)


def _size(review: Review, sample: ReviewedSample) -> Result | None:
    if (found := sample.evaluation) is None or not review.model.loss.has_classes:
        return None
    fewer = found.effective_rows * min(found.observed, 1 - found.observed)
    if round(fewer) >= review.limits.min_bads:
        return Result("pass", f"{fewer:,.0f}")
    side = "bads" if found.observed < 0.5 else "goods"
    return Result("review", f"{fewer:,.0f}", f"With {fewer:,.0f} {side}, every figure is uncertain.")

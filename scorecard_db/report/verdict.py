"""The report's verdict: conventional tests, each with its threshold stated."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from scorecard_db.bins import MISSING, OTHER
from scorecard_db.report.display import notice_lines
from scorecard_db.report.review import PSI_SHIFTED, PSI_WATCH, SUPPLIED, Review, ReviewedSample
from scorecard_db.validation.evaluation import Evaluation
from scorecard_db.validation.training_bins import STABLE

Status = Literal["fail", "review", "pass"]

SIGNIFICANCE = 0.01
RANKING_LOSS = (0.10, 0.20)
"""The fall from the training figure, as a share of it, that calls for review and that fails."""
MISCALIBRATION = (0.10, 0.25)
GAP_RISE = 0.05
FEW_OF_A_CLASS = 50
_NAMED = 5


@dataclass(frozen=True)
class Result:
    status: Status
    value: str
    message: str = ""
    """Why it did not pass."""


@dataclass(frozen=True)
class Check:
    name: str
    rule: str
    results: dict[str, Result]
    """By sample."""


@dataclass(frozen=True)
class Finding:
    status: Status
    topic: str
    message: str


@dataclass(frozen=True)
class Verdict:
    status: Status
    headline: str
    summary: str
    findings: list[Finding]
    checks: list[Check]


def verdict_of(review: Review) -> Verdict:
    ranking = "Gini" if review.card.loss == "logistic" else "Rank correlation"
    tests: list[tuple[str, str, Callable[[Review, ReviewedSample], Result | None]]] = [
        (
            "Ranking",
            f"{ranking}. Review if it is {RANKING_LOSS[0]:.0%} below training, fail at {RANKING_LOSS[1]:.0%}.",
            _ranking,
        ),
        (
            "Calibration",
            f"Observed over predicted. Review if {MISCALIBRATION[0]:.0%} off, fail if {MISCALIBRATION[1]:.0%} over."
            " Review if one band is far over.",
            _calibration,
        ),
        ("Score stability", f"PSI. Review at {PSI_WATCH:.2f}, fail at {PSI_SHIFTED:.2f}.", _score_stability),
        ("Variable stability", "The largest PSI of a variable, on the same limits.", _variable_stability),
        (
            "Missing and unseen",
            f"The largest rise in their share. Review at {100 * GAP_RISE:.0f} percentage points (pp).",
            _gaps,
        ),
        ("Sample size", f"Bads, or goods if fewer. Review below {FEW_OF_A_CLASS}.", _size),
    ]
    checks = [
        Check(name, rule, results)
        for name, rule, test in tests
        if (results := {sample.name: result for sample in review.samples if (result := test(review, sample))})
    ]
    findings = [
        Finding(result.status, f"{check.name}, {sample}", result.message)
        for check in checks
        for sample, result in check.results.items()
        if result.status != "pass"
    ]
    findings = sorted([*_other_findings(review), *findings], key=lambda finding: finding.status != "fail")
    failed = sum(finding.status == "fail" for finding in findings)
    to_review = f"{len(findings) - failed} {'item needs' if len(findings) - failed == 1 else 'items need'} review"
    if failed:
        headline = f"The card fails {failed} check{'s' * (failed > 1)}" + f", and {to_review}" * (
            len(findings) > failed
        )
    elif not _held_out(review):
        headline = "The card is not validated on held-out rows"
    elif findings:
        headline = f"No check fails, but {to_review}"
    elif any(sample.evaluation and not sample.in_sample for sample in review.samples):
        headline = "The card passes every check"
    else:
        headline = "The card passes the checks that need no labelled rows"
    return Verdict(findings[0].status if findings else "pass", headline, _summary(review), findings, checks)


def _summary(review: Review) -> str:
    """The latest labelled sample, in a sentence or two."""
    key, name = ("gini", "the Gini") if review.card.loss == "logistic" else ("r2", "R²")
    if not (measured := [each for each in review.samples if not math.isnan(each.figures.get(key, math.nan))]):
        return ""
    sample, value = measured[-1], measured[-1].figures[key]
    text = f"On the {sample.rows:,} rows of the sample \u201c{sample.name}\u201d, {name} is {value:.3f}"
    if not sample.in_sample and key in review.samples[0].figures:
        text += f", against {review.samples[0].figures[key]:.3f} in training"
    return f"{text}. {_prediction(review, sample.evaluation)}" if sample.evaluation else f"{text}."


def _prediction(review: Review, found: Evaluation) -> str:
    outcome, form = ("a bad rate", ".2%") if review.card.loss == "logistic" else ("a mean", ",.5g")
    return f"The card predicts {outcome} of {found.predicted:{form}}, and {found.observed:{form}} is observed."


def _held_out(review: Review) -> bool:
    return any(sample.figures and not sample.in_sample for sample in review.samples)


def _other_findings(review: Review) -> Iterator[Finding]:
    if not _held_out(review):
        message = "Figures from the rows that a card was fitted on flatter it. Fit with a hold-out, or add a sample."
        yield Finding("review", "Samples", message)
    for sample in review.samples:
        if sample.name == SUPPLIED:
            message = f"The rows of {sample.origin} are not those of the fit, but may overlap with them."
            yield Finding("review", "Samples", message)
        if sample.evaluation and not sample.in_sample and (left_out := sample.evaluation.left_out) > 0.05 * sample.rows:
            yield Finding("review", f"Labels, {sample.name}", f"{left_out:,} rows have no usable label or weight.")
        if (table := sample.stability_by_period) is not None and not sample.in_sample:
            moved = table[(table["status"] != STABLE) & (table["p_value"] < SIGNIFICANCE / len(table))]
            # A variable that divides the rows cannot but differ between the parts.
            moved = moved[moved["variable"] != review.by]
            if len(moved := moved.sort_values("psi", ascending=False)):
                listed = _listed(moved["variable"] + " in " + moved["period"], moved["psi"])
                message = f"The PSI is {PSI_WATCH:.2f} or more for {listed}."
                yield Finding("review", f"Stability by {review.by}, {sample.name}", message)
    for line in notice_lines(review.card):
        yield Finding("review", "From the fit", line)


def _ranking(review: Review, sample: ReviewedSample) -> Result | None:
    key, name = ("gini", "The Gini") if review.card.loss == "logistic" else ("rank_correlation", "The correlation")
    value, trained = sample.figures.get(key, math.nan), review.samples[0].figures.get(key, math.nan)
    if math.isnan(value):
        message = f"{name} cannot be measured, since every row has the same outcome or the same score."
        return Result("review", "none", message) if sample.figures and not sample.in_sample else None
    shown, low, high = f"{value:.3f}", sample.figures.get(f"{key}_low", value), sample.figures.get(f"{key}_high", value)
    if low <= 0:
        message = f"{name} is {shown}, which does not show that the card ranks better than chance."
        # A sample so small that its interval also holds the training figure shows nothing either way.
        return Result("review" if not sample.in_sample and high >= trained else "fail", shown, message)
    if sample.in_sample or not value < trained * (1 - RANKING_LOSS[0]):
        return Result("pass", shown)
    message = f"{name} falls from {trained:.3f} in training to {shown}."
    if high >= trained:
        return Result("review", shown, f"{message} Its interval, {low:.3f} to {high:.3f}, leaves room for chance.")
    return Result("fail" if value < trained * (1 - RANKING_LOSS[1]) else "review", shown, message)


def _calibration(review: Review, sample: ReviewedSample) -> Result | None:
    if (found := sample.evaluation) is None or found.predicted <= 0:
        return None
    over, shown = found.observed / found.predicted - 1, f"{found.observed / found.predicted:.2f}"
    if abs(over) >= MISCALIBRATION[0] and min(found.p_value, 1 - found.p_value) < SIGNIFICANCE:
        message = _prediction(review, found)
        if rate := review.card.scale.population_bad_rate:
            return Result("review", shown, f"{message} It is set to a population that is {rate:.2%} bad.")
        return Result("fail" if over >= MISCALIBRATION[1] else "review", shown, message)
    bands = found.calibration
    excess = bands["observed"] - bands["predicted"] >= MISCALIBRATION[1] * bands["predicted"].abs()
    if len(worse := bands[excess & (bands["p_value"] < SIGNIFICANCE / len(bands))]):
        message = f"The outcome is well above the prediction for scores in {', '.join(worse['band'])}."
        return Result("review", shown, message)
    return Result("pass", shown)


def _score_stability(_: Review, sample: ReviewedSample) -> Result | None:
    if sample.stability is None or sample.in_sample:
        return None
    score, variables = sample.stability.iloc[0], sample.stability.iloc[1:]
    message = f"The score's PSI is {score['psi']:.3f}, and its mean has moved by {score['shift']:+,.4g} points"
    if len(variables) and score["shift"]:
        message += f", most through {variables.nlargest(1, 'shift_share')['variable'].item()}"
    return _by_psi(sample.stability.iloc[:1], f"{message}.")


def _variable_stability(_: Review, sample: ReviewedSample) -> Result | None:
    if sample.stability is None or sample.in_sample or len(sample.stability) < 2:
        return None
    variables = sample.stability.iloc[1:].sort_values("psi", ascending=False)
    moved = variables[variables["status"] != STABLE]
    return _by_psi(variables, f"The PSI is {PSI_WATCH:.2f} or more for {_listed(moved['variable'], moved['psi'])}.")


def _by_psi(table: pd.DataFrame, message: str) -> Result:
    shown = f"{table['psi'].max():.3f}"
    if table["psi"].max() < PSI_WATCH:
        return Result("pass", shown)
    if not (certain := table["psi"][_beyond_chance(table)].max()) >= PSI_WATCH:
        return Result("review", shown, f"{message} In a sample so small, that can be chance.")
    return Result("fail" if certain >= PSI_SHIFTED else "review", shown, message)


def _gaps(review: Review, sample: ReviewedSample) -> Result | None:
    if sample.counts is None or sample.in_sample or not review.card.variables:
        return None
    rises = {
        f"{variable.name} {kind}": review.bins[variable.name][sample.name]["share"][place]
        - bin.count / review.card.population.count
        for variable in review.card.variables
        for place, bin in enumerate(variable.bins)
        if (kind := {MISSING: "missing", OTHER: "unseen"}.get(bin.id))
    }
    shown = f"{100 * max(*rises.values(), 0):.1f} pp"
    if len(risen := pd.Series(rises).sort_values(ascending=False).loc[lambda rise: rise >= GAP_RISE]):
        listed = _listed(risen.index.to_series(), 100 * risen, "{:+.0f} percentage points")
        return Result("review", shown, f"A larger share of the rows has {listed}.")
    return Result("pass", shown)


def _size(review: Review, sample: ReviewedSample) -> Result | None:
    if (found := sample.evaluation) is None or review.card.loss == "linear":
        return None
    size = found.rows if review.card.spec.model.weights == "sampling" else found.count
    fewer = size * min(found.observed, 1 - found.observed)
    message = f"With {fewer:,.0f} {'bads' if found.observed < 0.5 else 'goods'}, every figure is uncertain."
    return Result("review", f"{fewer:,.0f}", message) if fewer < FEW_OF_A_CLASS else Result("pass", f"{fewer:,.0f}")


def _beyond_chance(table: pd.DataFrame) -> "pd.Series[bool]":
    return table["p_value"] < SIGNIFICANCE


def _listed(names: "pd.Series[str]", values: "pd.Series[float]", form: str = "{:.2f}") -> str:
    entries = [f"{name} ({form.format(value)})" for name, value in zip(names, values, strict=True)]
    return ", ".join(entries[:_NAMED]) + (f" and {len(entries) - _NAMED:,} more" if entries[_NAMED:] else "")

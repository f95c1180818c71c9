"""The report's verdict: the result of each check on each sample, and the findings that a committee must read."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from scorecard_db.report import checks
from scorecard_db.report.checks import Result, Status
from scorecard_db.report.display import notice_lines
from scorecard_db.report.review import SUPPLIED, Review, ReviewedSample
from scorecard_db.validation.training_bins import STABLE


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
    made = [
        Check(name, rule, results)
        for name, rule, test in checks.tests_of(review)
        if (results := {sample.name: result for sample in review.samples if (result := test(review, sample))})
    ]
    findings = [
        Finding(result.status, f"{check.name}, {sample}", result.message)
        for check in made
        for sample, result in check.results.items()
        if result.status != "pass"
    ]
    findings = sorted([*findings, *_other_findings(review)], key=lambda finding: finding.status != "fail")
    return Verdict(
        findings[0].status if findings else "pass", _headline(review, findings), _summary(review), findings, made
    )


def _headline(review: Review, findings: list[Finding]) -> str:
    failed = sum(finding.status == "fail" for finding in findings)
    others = len(findings) - failed
    to_review = f"{others} {'item needs' if others == 1 else 'items need'} review"
    if failed:
        return f"The {review.noun} fails {failed} check{'s' * (failed > 1)}" + f", and {to_review}" * bool(others)
    if not _held_out(review):
        return f"The {review.noun} is not validated on held-out rows"
    if findings:
        return f"No check fails, but {to_review}"
    if any(sample.evaluation and not sample.in_sample for sample in review.samples):
        return f"The {review.noun} passes every check"
    return f"The {review.noun} passes the checks that need no labelled rows"


def _summary(review: Review) -> str:
    """The last labelled sample, in a sentence or two."""
    key, name = review.model.loss.fit_figure, "the Gini" if review.model.loss.has_classes else "R²"
    if not (measured := [each for each in review.samples if not math.isnan(each.figures.get(key, math.nan))]):
        return ""
    sample, training = measured[-1], review.training
    text = f"On the {sample.rows:,} rows of the sample \u201c{sample.name}\u201d, {name} is {sample.figures[key]:.3f}"
    if not sample.in_sample and training and key in training.figures:
        text += f", against {training.figures[key]:.3f} in training"
    return f"{text}. {checks.prediction(review, sample.evaluation)}" if sample.evaluation else f"{text}."


def _held_out(review: Review) -> bool:
    return any(sample.figures and not sample.in_sample for sample in review.samples)


def _other_findings(review: Review) -> Iterator[Finding]:
    if not _held_out(review):
        message = "Figures from the rows that a card was fitted on flatter it. Fit with a hold-out, or add a sample."
        yield Finding("review", "Samples", message)
    for sample in review.samples:
        if sample.name == SUPPLIED:
            message = f"The rows of {sample.origin} are not known to be those of the fit, but may overlap with them."
            yield Finding("review", "Samples", message)
        if sample.evaluation and not sample.in_sample and (left_out := sample.evaluation.left_out) > 0.05 * sample.rows:
            yield Finding("review", f"Labels, {sample.name}", f"{left_out:,} rows have no usable label or weight.")
        for topic, message in _by_group(review, sample):
            yield Finding("review", f"{topic} by {review.by}, {sample.name}", message)
    for line in notice_lines(review.model.record):
        yield Finding("review", "From the fit", line)


def _by_group(review: Review, sample: ReviewedSample) -> Iterator[tuple[str, str]]:
    """The topic and message of each fault that shows in some of a sample's periods or groups, and not in the whole."""
    if len(sample.periods) > 1:
        turned = checks.changes_of_order(review, {"": review.risk_order(sample)})[0]
        orders = {
            f" in {period}": {
                name: each for name, each in review.risk_order(sample, period).items() if name not in turned
            }
            for period in sample.periods
        }
        if message := checks.order_message(*checks.changes_of_order(review, orders)):
            yield "Risk order", message
    table, whole = sample.stability_by_period, sample.stability
    if table is not None and whole is not None and checks.is_comparable(review, sample):
        # A variable that divides the rows cannot but differ between the parts.
        excused = [review.by, *whole["variable"][whole["status"] != STABLE]]
        moved = table[(table["status"] != STABLE) & ~table["variable"].isin(excused)].sort_values(
            "psi", ascending=False
        )
        if named := [f"{row.variable} in {row.period} ({row.psi:.2f})" for row in moved.itertuples()]:
            yield "Stability", f"The PSI is {review.limits.psi[0]:g} or more for {checks.listed(named)}."
    if sample.evaluation and len(sample.evaluation.segments) > 1 and not checks.level_set_elsewhere(review, sample):
        parts = sample.evaluation.summary.iloc[1:]
        if 0 < len(worse := parts["segment"][checks.understated(review, parts)]) < len(parts):
            yield "Calibration", f"The outcome is well above the prediction for {checks.listed(list(worse))}."

"""A final fit as a card: its points, and the figures that a validator reads beside them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.counts import BinCounts
from scorecard_db.binning.held_codes import Codes
from scorecard_db.binning.screening_set import ScreeningSet
from scorecard_db.data.sample import Sample
from scorecard_db.model.card import CardRecord, Characteristic, LeftOff
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.fitting import Fitter, invert
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.numerics.removal import Removals, correlations
from scorecard_db.spec import Scale, Spec
from scorecard_db.training.builder import card_record, characteristic, with_bin_fields, with_points
from scorecard_db.training.checks import is_default_card
from scorecard_db.training.distribution import ScoreDistribution
from scorecard_db.training.encoding import Encoded
from scorecard_db.training.final_fit import FinalFit
from scorecard_db.training.inference import bin_errors, coefficients
from scorecard_db.training.left_off import left_off_figures
from scorecard_db.training.notices import notices_on, notices_on_card
from scorecard_db.training.offset import mean_offset, offset_characteristic
from scorecard_db.training.pinning import pinned
from scorecard_db.training.points import Scaled, has_whole_points, points_per_weight, scale_to_points
from scorecard_db.training.scales import on_scale
from scorecard_db.training.strategy import Strategy

BINDS = 1e-8
REFIT_WORK = 5_000_000
"""Up to this many rows x variables squared, each contribution comes from a refit."""
MOST_CORRELATED = 200
"""A card with more variables records no table of their correlations."""
Z_95 = 1.959964


class Solved(NamedTuple):
    """A fit that is yet to be scaled to points."""

    strategy: Strategy
    final: FinalFit
    candidates: list[BinnedVariable]
    """The variables that it could choose from."""
    written: dict[str, BinnedVariable]
    """Every variable in the table of codes, with the finest bins that were written for it."""
    offset: BinnedVariable | None
    screening: ScreeningSet | None
    """Of a wide table, what judged the candidates before codes were written for a few of them."""


def card_of_fit(solved: Solved, sample: Sample, codes: Codes, fitter: Fitter) -> CardRecord:
    final, spec, findings = solved.final, solved.strategy.spec, solved.strategy.findings
    scaled = [scale_to_points(each, final.coefficients(each), spec) for each in final.encoded]
    for each, own in zip(final.encoded, scaled, strict=True):
        for message in notices_on(each, own, final.coefficients(each), spec):
            findings.notice(each.variable.name, message)
    for message in notices_on_card(final, sample, fitter, spec):
        findings.notice(None, message)

    intercept, whole = _intercept(solved, scaled, sample), has_whole_points(spec)
    variables = [_scored(each, own, spec) for each, own in zip(final.encoded, scaled, strict=True)]
    base, scale = intercept, spec.scale
    if sample.loss.has_classes:
        variables, base, scale = on_scale(variables, intercept, scale, whole)
    by_code = {
        each.term.column: _points_by_code(each.variable, variable, own, spec)
        for each, variable, own in zip(final.encoded, variables, scaled, strict=True)
    }
    given = []
    if offset := solved.offset:
        given.append(offset_characteristic(offset, fitter.patterns, scale.factor))
        by_code[offset.column] = np.array([*(each.points for each in given[0].bins), scale.factor])
    scores = ScoreDistribution.of(codes, fitter.patterns, Effects(base, by_code), whole and not given)

    hessian, alike = fitter.hessian_at(final.fit), correlations(fitter.patterns, final.fit.effects)
    variables = _with_figures(variables, solved, hessian, alike, scores, sample, fitter)
    if spec.model.encoding == "dummy":
        errors = bin_errors(final, hessian, sample, is_default_card(spec))
        unit = abs(scale.factor) if sample.loss.has_classes else 1.0
        variables = list(map(_with_intervals, variables, final.encoded, (unit * each for each in errors)))
    on_card = [each.variable for each in final.encoded]
    left_off = _left_off(solved, on_card, fitter.patterns)
    solved.strategy.close_log(variables, left_off)
    card = card_record(
        sample,
        pinned(spec, on_card, sample.labelled.target.weight, offset),
        [*variables, *given],
        scores,
        intercept=intercept,
        figures=_training_figures(final, scores, sample, scale),
        provenance={"selection": ", ".join(solved.strategy.selection_rules()) or "none", "solver": fitter.method},
        coefficients=() if spec.model.encoding == "dummy" else tuple(coefficients(final, hessian, sample, spec)),
        steps=tuple(solved.strategy.log.steps),
        dropped=findings.dropped,
        left_off=left_off,
        correlations=tuple(
            tuple(row[:at]) for at, row in enumerate((alike.round(3) + 0.0).tolist()) if len(alike) <= MOST_CORRELATED
        ),
        notices=findings.notices_of_card(),
    )
    return card.model_copy(update={"scale": scale})


def _left_off(solved: Solved, on_card: Sequence[BinnedVariable], patterns: Patterns) -> dict[str, LeftOff]:
    dropped = solved.strategy.findings.dropped
    figures = left_off_figures([each for each in solved.candidates if each.name in dropped], on_card, patterns)
    if not (screening := solved.screening):
        return figures
    unwritten = [each for each in screening.variables if each.name not in solved.written and each.filled_bins > 1]
    in_sample = [replace(each, column=screening.columns[each.name]) for each in on_card]
    return left_off_figures(unwritten, in_sample, screening.patterns) | figures


def _points_by_code(variable: BinnedVariable, scored: Characteristic, scaled: Scaled, spec: Spec) -> Floats:
    """A slope's points stay on the standardised value, which is what the codes hold."""
    points = scaled.points if variable.moments else np.array([each.points for each in scored.bins])
    return np.append(points[variable.position_of_code], points_per_weight(spec) * scaled.slope)


def _with_figures(
    variables: Sequence[Characteristic],
    solved: Solved,
    hessian: Floats,
    alike: Floats,
    scores: ScoreDistribution,
    sample: Sample,
    fitter: Fitter,
) -> list[Characteristic]:
    """With each one's contribution, its variance inflation factor and the baseline of its reason code."""
    (encoded, fit), spec = solved.final, solved.strategy.spec
    work = (sample.rows if fitter.sampled else len(fitter.patterns)) * len(encoded) ** 2
    rises = Removals(fitter, fit, hessian).contributions(work <= REFIT_WORK or spec.selection.criterion == "marginal")
    inflation = invert(alike).diagonal().tolist() if encoded else []
    baselines = {} if spec.reasons.cutoff is None else scores.mean_points_near(spec.reasons.cutoff)
    return [
        variable.model_copy(
            update={
                "contribution": rises[variable.name] * sample.loss.reported_unit,
                "vif": vif,
                "baseline": baselines.get(each.term.column, variable.mean_points),
            }
        )
        for each, variable, vif in zip(encoded, variables, inflation, strict=True)
    ]


def _with_intervals(scored: Characteristic, encoded: Encoded, errors: Floats) -> Characteristic:
    """Points that a rule sets, and not the rows, have no interval."""
    variable = encoded.variable
    if variable.options.frozen is not None:
        return scored
    fixed = {rule.bins[0] for rule in encoded.rules if len(rule.bins) == 1 and rule.lower == rule.upper}
    digits = 1 if variable.rows.loss.has_classes else 6 - math.floor(math.log10(variable.rows.spread))
    intervals = [
        (round(each.points - Z_95 * error, digits), round(each.points + Z_95 * error, digits))
        if is_fitted and each.treatment != "worst" and each.id not in fixed and 0 < error < math.inf
        else None
        for each, error, is_fitted in zip(
            scored.bins, errors.tolist(), variable.is_own_pool & (variable.count > 0), strict=True
        )
    ]
    return with_bin_fields(scored, points_interval=intervals)


def counted(variable: BinnedVariable) -> Characteristic:
    """Its bins, counts, WOE and IV in the target's units, with no points yet."""
    sample, counts, ids = variable.rows, variable.counts, variable.bins.ids
    continuous = not sample.loss.has_classes
    if continuous:
        counts = BinCounts(counts.rows, counts.count, counts.bad * sample.spread + counts.count * sample.target_mean)
    plain = characteristic(
        variable.name,
        variable.bins,
        counts,
        variable.options,
        rows_per_weight=sample.rows_per_weight,
        continuous=continuous,
        pool=variable.pool,
        cross=variable.candidate.cross,
    ).model_copy(update={"expression": variable.candidate.column.expression})
    # A continuous target's IV is a share of its variance, so its figures are taken before it gets its units back.
    return with_bin_fields(
        plain.model_copy(update={"shape": variable.shape}),
        woe=(variable.woe * sample.spread).tolist(),
        iv=variable.iv.tolist(),
        treatment=[variable.treatment(at) for at in range(len(ids))],
        joined_to=[None if joined == at else ids[joined] for at, joined in enumerate(variable.pool)],
    )


def _scored(encoded: Encoded, scaled: Scaled, spec: Spec) -> Characteristic:
    variable, per_weight = encoded.variable, points_per_weight(spec)
    scored = _with_constraints(counted(variable), encoded, scaled)
    if variable.options.frozen is None:
        unseen = zip(scored.bins, variable.is_unseen, strict=True)
        scored = with_bin_fields(scored, treatment=["worst" if worst else each.treatment for each, worst in unseen])
    if not (moments := variable.moments):
        return with_points(scored, scaled.weights, scaled.points)
    # The fit's slope is on the standardised value, and the card's on the value itself.
    mean = float(variable.share @ scaled.points + per_weight * scaled.slope * moments.mean * variable.share[0])
    weights = scaled.weights.copy()
    weights[0] -= scaled.slope * moments.centre / moments.spread
    line = {"slope": per_weight * scaled.slope / moments.spread, "mean_points": mean, "baseline": mean}
    return with_points(scored, weights, per_weight * weights).model_copy(update=line)


def _with_constraints(variable: Characteristic, encoded: Encoded, scaled: Scaled) -> Characteristic:
    """Each bin lists the constraints that the user put on it, and any other that binds."""
    fitted = scaled.weights / encoded.variable.rows.spread
    binds = [
        min(rule.coefficients @ fitted - rule.lower, rule.upper - rule.coefficients @ fitted) <= BINDS
        for rule in encoded.rules
    ]
    shown = [(rule, bound) for rule, bound in zip(encoded.rules, binds, strict=True) if bound or rule.stated]
    return with_bin_fields(
        variable,
        constraint=[
            "; ".join(dict.fromkeys(rule.text for rule, _ in shown if each.id in rule.bins)) for each in variable.bins
        ],
        binds=[any(bound and each.id in rule.bins for rule, bound in shown) for each in variable.bins],
    )


def _intercept(solved: Solved, scaled: Sequence[Scaled], sample: Sample) -> float:
    intercept = float(solved.final.fit.x[0]) * sample.spread + sum(each.moved for each in scaled)
    intercept += mean_offset(solved.offset) if solved.offset else 0.0
    if not sample.loss.has_classes:
        return intercept + sample.target_mean
    if rate := solved.strategy.spec.scale.population_bad_rate:
        intercept += sample.loss.margin_of(rate) - sample.null_intercept
    return intercept


def _training_figures(final: FinalFit, scores: ScoreDistribution, sample: Sample, scale: Scale) -> dict[str, float]:
    if sample.loss.has_classes:
        return scores.figures(scale, sample.target.kind == "binary")
    unexplained = sample.loss.reported_unit * max(final.fit.loss, 0)
    return {"r2": 1 - unexplained, "rmse": sample.spread * math.sqrt(unexplained)}

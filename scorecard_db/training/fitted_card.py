"""A final fit as a card: its points, and the figures that a validator reads beside them."""

import math
from collections.abc import Sequence

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.counts import BinCounts
from scorecard_db.binning.held_codes import Codes
from scorecard_db.data.sample import Sample
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.fitting import Fitter, invert
from scorecard_db.numerics.removal import Removals, correlations
from scorecard_db.spec import Spec
from scorecard_db.training.builder import base_points, card_record, characteristic, with_bin_fields, with_points
from scorecard_db.training.distribution import ScoreDistribution
from scorecard_db.training.encoding import Encoded
from scorecard_db.training.final_fit import FinalFit
from scorecard_db.training.inference import coefficients
from scorecard_db.training.notices import notices_on, notices_on_card
from scorecard_db.training.pinning import pinned
from scorecard_db.training.points import Scaled, has_whole_points, points_per_weight, scale_to_points
from scorecard_db.training.strategy import Strategy

BINDS = 1e-8
REFIT_WORK = 5_000_000
"""Up to this many rows x variables squared, each contribution comes from a refit."""


def card_of_fit(
    final: FinalFit,
    candidates: Sequence[BinnedVariable],
    strategy: Strategy,
    sample: Sample,
    codes: Codes,
    fitter: Fitter,
) -> CardRecord:
    """`candidates` are all the variables that the fit could choose from."""
    (encoded, fit), spec, findings = final, strategy.spec, strategy.findings
    scaled = [scale_to_points(each, final.coefficients(each), spec) for each in encoded]
    variables = [_scored(each, own, spec) for each, own in zip(encoded, scaled, strict=True)]
    for each, own in zip(encoded, scaled, strict=True):
        for message in notices_on(each, own, final.coefficients(each), spec):
            findings.notice(each.variable.name, message)
    for message in notices_on_card(final, sample, fitter, spec):
        findings.notice(None, message)

    intercept = _intercept(final, scaled, sample, spec)
    whole = has_whole_points(spec)
    base = base_points(variables, intercept, spec.scale, whole) if sample.loss.has_classes else intercept
    by_code = {
        each.term.column: np.append(own.points[each.variable.position_of_code], points_per_weight(spec) * own.slope)
        for each, own in zip(encoded, scaled, strict=True)
    }
    scores = ScoreDistribution.of(codes, fitter.patterns, Effects(base, by_code), whole)

    hessian = fitter.hessian_at(fit)
    work = (sample.rows if fitter.sampled else len(fitter.patterns)) * len(encoded) ** 2
    rises = Removals(fitter, fit, hessian).contributions(work <= REFIT_WORK or spec.selection.criterion == "marginal")
    inflation = invert(correlations(fitter.patterns, fit.effects)).diagonal() if encoded else np.zeros(0)
    baselines = {} if spec.reasons.cutoff is None else scores.mean_points_near(spec.reasons.cutoff)
    for at, (each, variable) in enumerate(zip(encoded, variables, strict=True)):
        figures = {
            "contribution": rises[variable.name] * sample.loss.reported_unit,
            "vif": float(inflation[at]),
            "baseline": baselines.get(each.term.column, variable.mean_points),
        }
        variables[at] = variable.model_copy(update=figures)

    return card_record(
        sample,
        pinned(spec, [each.variable for each in encoded], sample.labelled.target.weight),
        variables,
        scores,
        intercept=intercept,
        figures=_training_figures(final, scores, sample, spec),
        provenance={"selection": ", ".join(strategy.selection_rules()) or "none", "solver": fitter.method},
        coefficients=() if spec.model.encoding == "dummy" else tuple(coefficients(final, hessian, sample, spec)),
        steps=tuple(strategy.log.steps),
        dropped=findings.dropped,
        notices=findings.notices_of_card(),
    )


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
        constraint=["; ".join(rule.text for rule, _ in shown if each.id in rule.bins) for each in variable.bins],
        binds=[any(bound and each.id in rule.bins for rule, bound in shown) for each in variable.bins],
    )


def _intercept(final: FinalFit, scaled: Sequence[Scaled], sample: Sample, spec: Spec) -> float:
    intercept = float(final.fit.x[0]) * sample.spread + sum(each.moved for each in scaled)
    if not sample.loss.has_classes:
        return intercept + sample.target_mean
    if rate := spec.scale.population_bad_rate:
        intercept += sample.loss.margin_of(rate) - sample.null_intercept
    return intercept


def _training_figures(final: FinalFit, scores: ScoreDistribution, sample: Sample, spec: Spec) -> dict[str, float]:
    if sample.loss.has_classes:
        return scores.figures(spec.scale, sample.target.kind == "binary")
    unexplained = sample.loss.reported_unit * max(final.fit.loss, 0)
    return {"r2": 1 - unexplained, "rmse": sample.spread * math.sqrt(unexplained)}

"""A settled fit as a card."""

import math
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.codes_table import CodesTable
from scorecard_db.data.sample import Sample
from scorecard_db.model.card import Bin, CardRecord, Characteristic, Performance, Population, Step
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.fitting import Fitter, invert
from scorecard_db.numerics.removal import Removals, correlations
from scorecard_db.spec import Spec
from scorecard_db.training.distribution import ScoreDistribution
from scorecard_db.training.encoding import Encoded, is_smoothed
from scorecard_db.training.final_fit import Settled
from scorecard_db.training.inference import coefficients
from scorecard_db.training.notices import notices_on
from scorecard_db.training.pinning import pinned
from scorecard_db.training.points import Priced, has_whole_points, points_per_weight, price
from scorecard_db.training.profiling import Findings

BINDS = 1e-8
REFIT_WORK = 5_000_000
"""Up to this many rows x variables squared, each contribution comes from a refit."""


def assemble(
    settled: Settled,
    steps: Sequence[Step],
    rows: Sample,
    table: CodesTable,
    fitter: Fitter,
    spec: Spec,
    findings: Findings,
) -> CardRecord:
    (encoded, fit), per_weight = settled, points_per_weight(spec)
    own = [fit.x[fit.design.slices[each.term.name]] for each in encoded]
    priced = [price(each, x, spec) for each, x in zip(encoded, own, strict=True)]
    for each, prices, x in zip(encoded, priced, own, strict=True):
        for message in notices_on(each, prices, x, spec):
            findings.notice(each.variable.name, message)
    intercept, base_points = _base(settled, priced, rows, spec)

    by_code = {
        each.term.column: np.append(prices.points[each.variable.position_of_code], per_weight * prices.slope)
        for each, prices in zip(encoded, priced, strict=True)
    }
    scores = ScoreDistribution.of(table, fitter.patterns, Effects(base_points, by_code), has_whole_points(spec))
    baselines = {} if spec.reasons.cutoff is None else scores.mean_points_near(spec.reasons.cutoff)
    curvature = fitter.curvature_at(fit)
    work = (rows.rows if fitter.sampled else len(fitter.patterns)) * len(encoded) ** 2
    by_refit = work <= REFIT_WORK or spec.selection.criterion == "marginal"
    rises = Removals(fitter, fit, curvature).contributions(by_refit)
    inflation = invert(correlations(fitter.patterns, fit.effects)).diagonal() if encoded else np.zeros(0)
    variables = []
    for each, prices, vif in zip(encoded, priced, inflation.tolist(), strict=True):
        variable = _variable(each, prices, per_weight)
        rise = rises[variable.name] * (2 if rows.loss == "linear" else 1)
        baseline = baselines.get(each.term.column, variable.mean_points)
        variables.append(variable.model_copy(update={"contribution": rise, "vif": vif, "baseline": baseline}))

    if fitter.sampled and fit.correction is None and spec.model.encoding != "dummy":
        findings.notice(None, "With this many coefficients, standard errors come from the working set's sample.")
    unexplained = 2 * max(fit.loss, 0)
    linear_figures = {"r2": 1 - unexplained, "rmse": rows.spread * math.sqrt(unexplained)}
    figures = scores.figures(spec.scale, rows.target.kind == "binary") if rows.loss == "logistic" else linear_figures
    cuts, counts = scores.bands()
    return CardRecord(
        target=rows.target,
        loss=rows.loss,
        encoding=spec.model.encoding,
        scale=spec.scale,
        intercept=intercept,
        base_points=base_points,
        variables=tuple(variables),
        population=Population(
            rows=rows.rows,
            count=rows.count,
            bad=rows.total,
            effective_rows=rows.effective_rows,
            left_out=rows.left_out,
            score_cuts=tuple(cuts),
            score_counts=tuple(counts),
        ),
        coefficients=() if spec.model.encoding == "dummy" else tuple(coefficients(settled, curvature, rows, spec)),
        steps=tuple(steps),
        dropped=findings.dropped,
        notices=tuple(dict.fromkeys(each for each in findings.notices if each.variable not in findings.dropped)),
        performance=(Performance(sample="training", rows=rows.rows, figures=figures),),
        spec=pinned(spec, [each.variable for each in encoded], rows.target.weight),
        provenance={
            "source": rows.source.description,
            "engine": rows.source.engine.describe(),
            "selection": _selection_rule(spec),
            "solver": fitter.method,
            "scorecard_db": version("scorecard_db"),
        },
    )


def counted(variable: BinnedVariable) -> Characteristic:
    """Its bins, counts, WOE and IV in the target's units, with no points yet."""
    rows, iv = variable.rows, variable.iv
    shift = rows.target_mean if variable.rows.loss == "linear" else 0.0
    bins = [
        Bin(
            id=bin_id,
            rows=round(variable.counts.rows[at]),
            count=variable.count[at],
            bad=variable.total[at] * rows.spread + variable.count[at] * shift,
            woe=variable.woe[at] * rows.spread,
            iv=iv[at],
            weight=0,
            points=0,
            treatment=variable.treatment(at),
            joined_to=int(variable.pool[at]) if variable.pool[at] != at else None,
        )
        for at, bin_id in enumerate(variable.bins.ids)
    ]
    reason = variable.options.reason or variable.name
    return Characteristic(
        name=variable.name, binning=variable.bins, bins=tuple(bins), reason=reason, shape=variable.shape
    )


def _variable(encoded: Encoded, priced: Priced, per_weight: float) -> Characteristic:
    variable, weights, points = encoded.variable, priced.weights.copy(), priced.points.copy()
    mean_points, slope = float(variable.share @ points), None
    if moments := variable.moments:
        mean_points += per_weight * priced.slope * moments.mean * float(variable.share[0])
        weights[0] -= priced.slope * moments.centre / moments.spread
        points[0], slope = per_weight * weights[0], per_weight * priced.slope / moments.spread
    fitted = priced.weights / variable.rows.spread
    binding = [
        rule
        for rule in encoded.rules
        if min(rule.coefficients @ fitted - rule.lower, rule.upper - rule.coefficients @ fitted) <= BINDS
    ]
    plain, bins = counted(variable), []
    stated = [
        rule
        for rule in encoded.rules
        if not rule.text.endswith(f"({variable.shape})") or any(rule is each for each in binding)
    ]
    for at, each in enumerate(plain.bins):
        update = {
            "weight": float(weights[at]),
            "points": float(points[at]),
            "constraint": "; ".join(rule.text for rule in stated if each.id in rule.bins),
            "binds": any(each.id in rule.bins for rule in binding),
        }
        bins.append(each.model_copy(update=update))
    return plain.model_copy(update={"bins": tuple(bins), "slope": slope, "mean_points": mean_points})


def _base(settled: Settled, priced: Sequence[Priced], rows: Sample, spec: Spec) -> tuple[float, float]:
    """The intercept and the base points, which take up the mean error of rounding."""
    intercept = float(settled.fit.x[0]) * rows.spread + sum(each.moved for each in priced)
    if rows.loss == "linear":
        return intercept + rows.target_mean, intercept + rows.target_mean
    if rate := spec.scale.population_bad_rate:
        intercept += math.log(rate / (1 - rate)) - rows.null_intercept
    base = spec.scale.offset + spec.scale.factor * intercept
    if not has_whole_points(spec):
        return intercept, base
    for each, prices in zip(settled.encoded, priced, strict=True):
        base += float(each.variable.share @ (spec.scale.factor * prices.weights - prices.points))
    return intercept, float(math.floor(base + 0.5 + 1e-6))


def _selection_rule(spec: Spec) -> str:
    """The pinned spec names the chosen variables and no longer says how they were chosen."""
    given = spec.selection.model_dump(mode="json", exclude_unset=True)
    rules = [f"{key} = {value}" for key, value in given.items()]
    if is_smoothed(spec) and spec.selection.criterion == "auto":
        rules.insert(0, "variables that add nothing are dropped")
    return ", ".join(rules) or "none"

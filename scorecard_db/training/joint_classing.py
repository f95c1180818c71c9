"""The default card's bins: fit fine bins jointly and smoothly, then fuse each curve into a few steps."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.drafting import Findings
from scorecard_db.numerics.design import Design, Effects
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.numerics.screening import screen
from scorecard_db.numerics.smoothing import Posterior, Smoothed
from scorecard_db.spec import Spec
from scorecard_db.training.checks import check_size
from scorecard_db.training.coarse_classing import Fusion, fuse
from scorecard_db.training.encoding import encode

MOST_FITTED_JOINTLY = 100
KEPT_BY_SCREENING = 80
MOST_EXTRA_SMOOTHING = 10


def class_jointly(
    variables: Sequence[BinnedVariable], fitter: Fitter, spec: Spec, findings: Findings
) -> tuple[list[BinnedVariable], Effects]:
    """The variables that are worth keeping, with their bins, shapes and smoothing; and their steps, by code."""
    posterior = Posterior(fitter, _short_list(variables, fitter, spec, findings), variables[0].rows.effective_rows)
    for name, original in posterior.learn(screened_out=len(variables) - len(posterior.variables)).items():
        copied = f": it is a near copy of {original!r}" if original else ""
        findings.dropped[name] = f"it adds nothing to the other variables{copied}"
    most = spec.selection.max_variables or math.inf
    crowded_out = posterior.shrink_to(most)
    findings.dropped |= dict.fromkeys(crowded_out, f"it adds less than the others, and max_variables is {most}")

    patterns, terms = fitter.patterns, {term.name: term for term in posterior.design.terms}
    irls_weights = patterns.sums(
        patterns.irls_weights(patterns.margins(posterior.effects)), posterior.design.columns
    ).columns

    degrees = posterior.degrees()

    def fused(variable: BinnedVariable) -> Fusion:
        information = irls_weights[variable.column][:-1] * posterior.rows / posterior.dispersion
        return fuse(variable, posterior.effects.columns[variable.column][:-1], information, degrees[variable.name])

    # The variable that steps suit least goes first, so that the others can make up for what it loses.
    kept = {each.name: each for each in variables if each.name in terms}
    for variable in sorted(kept.values(), key=lambda each: -round(fused(each).lost, 6)):
        kept[variable.name], steps, _ = fused(variable)
        with_level = np.column_stack([terms[variable.name].basis[:-1], variable.is_fitted])
        posterior.hold(terms[variable.name], np.linalg.lstsq(with_level, steps, rcond=1e-10)[0][:-1])
    effects = posterior.effects
    gradient = fitter.estimated_gradient(effects, effects.columns).effects
    return [_with_smoothing(each, posterior, gradient, spec) for each in kept.values()], effects


def _short_list(variables: Sequence[BinnedVariable], fitter: Fitter, spec: Spec, findings: Findings) -> list[Smoothed]:
    selection = spec.selection
    required = {*selection.force, *(each.name for each in spec.constraints)}
    smoothed = []
    for variable in variables:
        encoded = encode(variable.shaped("none"), spec, None, smoothly=True)
        kept = selection.criterion != "auto" or variable.name in required
        smoothed.append(Smoothed(encoded.term, encoded.smoothed, variable.smoothing, kept))
    if len(smoothed) > MOST_FITTED_JOINTLY and selection.criterion != "none":
        most = max(KEPT_BY_SCREENING, selection.max_variables or 0)
        passed = screen(fitter, [each.term for each in smoothed], required, variables[0].rows.effective_rows, most)
        passed_over = (each.name for each in variables if each.name not in passed)
        findings.dropped |= dict.fromkeys(passed_over, f"it was not among the {len(passed)} most promising candidates")
        smoothed = [each for each in smoothed if each.term.name in passed]
    check_size(sum(each.term.size for each in smoothed))
    return smoothed


def _with_smoothing(variable: BinnedVariable, posterior: Posterior, gradient: Effects, spec: Spec) -> BinnedVariable:
    """The smoothing under which a refit leaves the steps at their size.

    The cuts fell where the rows' noise favours a step, so under the fine bins' smoothing a refit would overstate them.
    """
    if variable.options.smoothing is not None:
        return variable
    smoothing = posterior.smoothing[variable.name]
    encoded = encode(variable.shaped("none"), spec, None, smoothly=True)
    x = Design([encoded.term]).nearest(posterior.effects)[1:][: encoded.smoothed]
    if variable.candidate.is_mergeable and x.any():
        pull = -posterior.rows * gradient.columns[variable.column] @ encoded.term.basis[:, : encoded.smoothed]
        # A group's prior narrows with its categories, which is too much where one of them has most of its rows.
        least = smoothing if variable.bins.has_order else smoothing / max(map(len, variable.bins.groups or [()]))
        smoothing = min(max(float(pull @ x / (x @ x)), least), MOST_EXTRA_SMOOTHING * smoothing)
    return replace(variable, smoothing=float(f"{smoothing:.3g}"))

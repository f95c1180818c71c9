"""The default card's bins: fit fine bins jointly and smoothly, then coarse-class each curve."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.shapes import asked_shape, names_bin_ids
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Design, Effects
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.numerics.screening import screen
from scorecard_db.numerics.smoothing import Posterior, Smoothed
from scorecard_db.spec import Spec
from scorecard_db.training.checks import check_size
from scorecard_db.training.coarse_classing import DIRECTED, Classed, coarse_class, split_by_own_risk
from scorecard_db.training.encoding import smooth_term
from scorecard_db.training.selection_log import SelectionLog
from scorecard_db.training.signs import follows_own_risk

MOST_FITTED_JOINTLY = 100
KEPT_BY_SCREENING = 80
MOST_EXTRA_SMOOTHING = 10
AGAINST_OWN_RISK = "beside the other variables, its points would run against its own bad rates"
NO_STEP = "beside the other variables, no step in its points is large enough to matter"


def class_jointly(
    variables: Sequence[BinnedVariable], fitter: Fitter, spec: Spec, log: SelectionLog
) -> tuple[list[BinnedVariable], Effects]:
    """The variables that are worth keeping, with their bins, shapes and smoothing; and their steps, by code."""
    rows, own_signs = variables[0].rows.effective_rows, follows_own_risk(spec)
    posterior = Posterior(fitter, _short_list(variables, fitter, spec, log), rows)
    for removal in posterior.learn(screened_out=len(variables) - len(posterior.variables)):
        reason = "it adds nothing to the other variables"
        if removal.copy_of:
            reason += f": it is a near copy of {removal.copy_of!r}"
        log.remove(removal.name, AGAINST_OWN_RISK if removal.against_own_risk else reason, removal.gain / rows)
    most = spec.selection.max_variables or math.inf
    for removal in posterior.shrink_to(most):
        log.remove(removal.name, f"it adds less than the others, and max_variables is {most}", removal.gain / rows)

    patterns, terms = fitter.patterns, {term.name: term for term in posterior.design.terms}
    by_code = patterns.sums(patterns.irls_weights(patterns.margins(posterior.effects)), posterior.design.columns)
    degrees = posterior.degrees()

    def classed(variable: BinnedVariable) -> Classed:
        information = by_code.columns[variable.column][:-1] * rows / posterior.dispersion
        curve = posterior.curve(terms[variable.name])
        return coarse_class(variable, curve, information, degrees[variable.name], own_signs)

    # The variable that steps suit least goes first, so that the others can make up for what it loses.
    kept = {each.name: each for each in variables if each.name in terms}
    for variable in sorted(kept.values(), key=lambda each: -round(classed(each).lost, 6)):
        name, curve = variable.name, posterior.curve(terms[variable.name])
        kept[name], steps, _ = classed(variable)
        with_level = np.column_stack([terms[name].basis[:-1], variable.is_fitted])
        posterior.hold(terms[name], np.linalg.lstsq(with_level, steps, rcond=1e-10)[0][:-1])
        if kept[name].filled_bins < 2 and is_required(variable, spec):
            kept[name] = split_by_own_risk(variable)
        elif kept[name].filled_bins < 2:
            del kept[name]
            is_against = own_signs and _own_residuals(variable) @ curve < 0
            log.remove(name, AGAINST_OWN_RISK if is_against else NO_STEP, 0.0)
    effects = posterior.effects
    gradient = fitter.estimated_gradient(effects, effects.columns).effects
    return [_with_smoothing(each, posterior, gradient) for each in kept.values()], effects


def is_required(variable: BinnedVariable, spec: Spec) -> bool:
    """Whether the spec keeps it on the card, or leaves that to a stepwise search."""
    is_named = variable.name in spec.selection.force or bool(variable.candidate.constraints) or names_bin_ids(variable)
    return is_named or spec.selection.criterion != "auto"


def _own_residuals(variable: BinnedVariable) -> Floats:
    """By bin: the bads that it has beyond the average."""
    return np.asarray(variable.total - variable.count * variable.rows.mean)


def _short_list(variables: Sequence[BinnedVariable], fitter: Fitter, spec: Spec, log: SelectionLog) -> list[Smoothed]:
    smoothed = []
    for variable in variables:
        term, size = smooth_term(variable)
        is_signed = follows_own_risk(spec) and asked_shape(variable.candidate) not in DIRECTED
        own = _own_residuals(variable) @ term.basis[:-1] if is_signed else None
        smoothed.append(Smoothed(term, size, variable.smoothing, is_required(variable, spec), own))
    if len(smoothed) > MOST_FITTED_JOINTLY and spec.selection.criterion != "none":
        most = max(KEPT_BY_SCREENING, spec.selection.max_variables or 0)
        required = {*spec.selection.force, *(each.name for each in spec.constraints)}
        passed = screen(fitter, [each.term for each in smoothed], required, variables[0].rows.effective_rows, most)
        for variable in variables:
            if variable.name not in passed:
                log.remove(variable.name, f"it was not among the {len(passed)} most promising candidates")
        smoothed = [each for each in smoothed if each.term.name in passed]
    check_size(sum(each.term.size for each in smoothed))
    return smoothed


def _with_smoothing(variable: BinnedVariable, posterior: Posterior, gradient: Effects) -> BinnedVariable:
    """The smoothing under which a refit leaves the steps at their size.

    The cuts fell where the rows' noise favours a step, so under the fine bins' smoothing a refit would overstate them.
    """
    if variable.options.smoothing is not None:
        return variable
    smoothing = posterior.smoothing[variable.name]
    term, size = smooth_term(variable)
    x = Design([term]).nearest(posterior.effects)[1:][:size]
    if variable.candidate.is_mergeable and x.any():
        pull = -posterior.rows * gradient.columns[variable.column] @ term.basis[:, :size]
        # A group's prior narrows with its categories, which is too much where one of them has most of its rows.
        least = smoothing if variable.bins.has_order else smoothing / max(map(len, variable.bins.groups or [()]))
        smoothing = min(max(float(pull @ x / (x @ x)), least), MOST_EXTRA_SMOOTHING * smoothing)
    return replace(variable, smoothing=float(f"{smoothing:.3g}"))

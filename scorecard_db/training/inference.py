"""How sure the fit is: coefficients and their tests for `woe` and `raw`, and standard errors of bins for `dummy`."""

import math

import numpy as np
from scipy.linalg import null_space
from scipy.special import ndtr, stdtr

from scorecard_db.data.sample import Sample
from scorecard_db.model.card import Coefficient
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.fitting import invert
from scorecard_db.spec import Spec
from scorecard_db.training.encoding import APART_SMOOTHING
from scorecard_db.training.final_fit import FinalFit
from scorecard_db.training.selection import p_value_on_bins


def bin_errors(final: FinalFit, hessian: Floats, sample: Sample, smoothed: bool) -> list[Floats]:
    """For each variable, the standard error of each bin's centred weight, with the bins taken as given.

    Smoothing pulls weights towards zero. The errors are those of a fit with hardly any, so that they cover that bias.
    """
    design, rows, hessian = final.fit.design, sample.effective_rows, hessian.copy()
    for term in design.terms if smoothed else ():
        own = design.slices[term.name]
        hessian[own, own] -= np.diag(np.maximum(term.penalty.diagonal() - APART_SMOOTHING / rows, 0))
    dispersion = 1.0 if sample.loss.has_classes else 2 * max(final.fit.loss, 0) * rows / max(rows - design.size, 1)
    covariance, errors = invert(hessian) * dispersion / rows, []
    for each in final.encoded:
        own, weights = design.slices[each.term.name], each.weights[:-1]
        centred = weights - each.variable.share @ weights
        errors.append(sample.spread * np.sqrt(np.maximum(np.sum(centred @ covariance[own, own] * centred, axis=1), 0)))
    return errors


def coefficients(final: FinalFit, hessian: Floats, rows: Sample, spec: Spec) -> list[Coefficient]:
    """A coefficient at a bound has no standard error, and the others' are given that it stays there."""
    fit, design, unit = final.fit, final.fit.design, rows.spread
    held = design.constraints.matrix[design.constraints.active(fit.x)]
    free = null_space(held) if len(held) else None
    covariance = invert(hessian) if free is None else free @ invert(free.T @ hessian @ free) @ free.T
    open_directions = np.zeros((0, design.size)) if design.tie_break is None else design.tie_break
    freedom = rows.effective_rows - design.size + len(held) + len(open_directions)
    dispersion = (
        1.0 if rows.loss.has_classes else 2 * max(fit.loss, 0) * rows.effective_rows / freedom if freedom > 0 else 0
    )

    def tested(name: str, row: Floats, shift: float = 0.0, penalised: bool = False) -> Coefficient:
        estimate, variance = float(row @ fit.x) + shift, float(row @ covariance @ row)
        # The tie-break alone sets a direction that the rows leave open, so it accounts for all the variance there.
        is_open = float(np.sum((open_directions @ covariance @ row) ** 2)) > 0.01 * variance
        at_bound = free is not None and np.linalg.norm(row @ free) < 1e-9 * np.linalg.norm(row)
        error = math.sqrt(max(variance, 0) * dispersion / rows.effective_rows)
        if is_open or at_bound or not 0 < error < math.inf:
            return Coefficient(term=name, estimate=estimate)
        if penalised:
            return Coefficient(term=name, estimate=estimate, std_error=error)
        statistic = estimate / error
        tail = ndtr(-abs(statistic)) if rows.loss.has_classes else stdtr(freedom, -abs(statistic))
        return Coefficient(term=name, estimate=estimate, std_error=error, statistic=statistic, p_value=2 * float(tail))

    intercept = np.concatenate([[1], *(each.reported.in_intercept for each in final.encoded)])
    found = [tested("intercept", unit * intercept, 0.0 if rows.loss.has_classes else rows.target_mean)]
    for each in final.encoded:
        for name, own in zip(each.reported.names, each.reported.matrix, strict=True):
            row = np.zeros(design.size)
            row[design.slices[each.term.name]] = own
            coefficient = tested(name, row, penalised=spec.model.penalty not in ("auto", 0))
            if spec.model.encoding == "woe" and coefficient.statistic is not None:
                on_bins = p_value_on_bins(each.variable, coefficient.statistic**2)
                coefficient = coefficient.model_copy(update={"p_value_bins": on_bins})
            found.append(coefficient)
    return found

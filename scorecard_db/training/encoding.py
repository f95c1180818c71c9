"""A variable as a term of the model: its encoding, centring, penalty and constraints."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.errors import ScorecardError
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.constraints import Row, bin_rows, clashing, shape_rows
from scorecard_db.numerics.design import PseudoCounts, Term
from scorecard_db.numerics.merging import PSEUDO_COUNT
from scorecard_db.numerics.pairs import interaction_basis
from scorecard_db.numerics.quadratic import LinearConstraints
from scorecard_db.numerics.smoothing import prior_basis
from scorecard_db.spec import Spec
from scorecard_db.training.signs import follows_own_risk, own_risk_rules, policy_rules

APART_SMOOTHING = 2.0
"""The precision of the prior on a missing, special or other bin, which has no neighbours to lean on."""
TIE_BREAK = 1e-10
"""Holds at zero what the rows leave open: the weight of an empty bin, and the level of an uncentred variable."""


class Reported(NamedTuple):
    """Coefficients as a regression package would print them, as linear functions of the term's."""

    names: list[str]
    matrix: Floats
    in_intercept: Floats
    """What centring moved into the intercept."""


@dataclass(frozen=True, eq=False)
class Encoded:
    variable: BinnedVariable
    term: Term
    weights: Floats
    """[bin or slope, coefficient]"""
    rules: list[Row]
    """Its constraints on bins, in the order of the term's, and in the units of `weights`."""
    reported: Reported
    smoothed: int
    """How many of the first coefficients `smoothing` applies to."""


def encode(variable: BinnedVariable, spec: Spec, strength: float | None, smoothly: bool = False) -> Encoded:
    """Its term has no coefficients if there is nothing to fit.

    `strength` is that of a ridge penalty, or if `smoothly` of the default card's prior. None is yet to be learned.
    """
    if variable.options.frozen is not None:
        return _frozen(variable, np.array(variable.options.frozen), spec)
    rows, encoding = variable.rows, spec.model.encoding
    smoothed, reported = 0, None
    if variable.candidate.is_interaction and encoding != "dummy":
        encoding, strength = "dummy", max(strength or 0, variable.smoothing or 0)
    if smoothly and strength != 0:
        weights, penalty, smoothed = _prior(variable, strength or 0)
    else:
        weights, reported = _woe_weights(variable, spec) if encoding == "woe" else _indicator_weights(variable)
        # The penalty is on the coefficients that the user sees, in the units of the target.
        seen = weights[:-1][variable.is_own_pool] if encoding == "dummy" else reported.matrix / rows.spread
        empty = weights[:-1][variable.is_own_pool & (variable.pooled[0] == 0) & (encoding != "woe")]
        penalty = (strength or 0) / rows.effective_rows * seen.T @ seen + TIE_BREAK * empty.T @ empty
    if encoding == "dummy" and not variable.options.center and not variable.provisional and weights.size:
        weights = np.column_stack([weights, np.append(variable.is_fitted, 0)])
        penalty = np.pad(penalty, (0, 1))
        penalty[-1, -1] = TIE_BREAK
    if reported is None or encoding == "dummy":
        reported = Reported([], np.zeros((0, weights.shape[1])), np.zeros(weights.shape[1]))

    rules, constraints = _constrained(variable, spec, weights, reported)
    basis = weights[np.append(variable.position_of_code, -1)]
    pseudo_counts = None if strength != 0 else _pseudo_counts(variable, weights, encoding == "woe")
    term = Term(variable.name, variable.column, basis, penalty, constraints, pseudo_counts)
    return Encoded(variable, term, weights, rules, reported, smoothed)


def smooth_term(variable: BinnedVariable) -> tuple[Term, int]:
    """A variable's term in the unconstrained joint fit of fine bins, and its number of smoothed coefficients."""
    weights, penalty, smoothed = _prior(variable, 0)
    basis = weights[np.append(variable.position_of_code, -1)]
    return Term(variable.name, variable.column, basis, penalty, LinearConstraints.none(basis.shape[1])), smoothed


def _prior(variable: BinnedVariable, strength: float) -> tuple[Floats, Floats, int]:
    weights, smoothed = _prior_weights(variable)
    precision = np.full(weights.shape[1], APART_SMOOTHING)
    precision[:smoothed] = strength
    return weights, np.diag(precision) / variable.rows.effective_rows, smoothed


def _frozen(variable: BinnedVariable, given: Floats, spec: Spec) -> Encoded:
    """The given weights, times one coefficient that is held at 1."""
    if not variable.candidate.has_own_bins or len(given) != len(variable.count) or spec.model.encoding == "raw":
        raise ScorecardError(
            f"frozen needs the cuts or groups of {variable.name!r}, and a weight for each bin of the card's table. "
            "Take frozen out of the spec to change the bins."
        )
    rules, by_bin = _rules(variable, spec), given / variable.rows.spread
    # Whole points that are set by hand can tie with a neighbour's only after rounding.
    slack = 0.5 / abs(spec.scale.factor) if spec.scale.round and spec.model.loss.has_classes else 1e-6
    if broken := [rule for rule in rules if not rule.lower - slack < rule.coefficients @ by_bin < rule.upper + slack]:
        raise ScorecardError(
            f"the frozen points of {variable.name!r} would break the rule {broken[0].text}. "
            "Unfreeze it, or lift its shape or constraint."
        )
    weights, one = np.append(by_bin, 0)[:, None], np.ones(1)
    basis, held = weights[np.append(variable.position_of_code, -1)], LinearConstraints(one[None], one, one)
    # The penalty is a constant. It keeps the Hessian regular where the weights are all 0, or copy another's.
    term = Term(variable.name, variable.column, basis, np.full((1, 1), 1e-8), held)
    return Encoded(variable, term, weights, rules, Reported([], np.zeros((0, 1)), np.zeros(1)), 0)


def _centred(variable: BinnedVariable, by_pool: Floats) -> Floats:
    """Weights by bin that average zero over the population, with 0 for bins that are not fitted and for the slope."""
    fitted, share = variable.is_fitted, variable.share * variable.is_fitted
    weights = by_pool[variable.pool]
    weights = (weights - share @ weights / (share.sum() or 1)) * fitted[:, None]
    return np.vstack([weights, np.zeros(weights.shape[1])])


def _cell_basis(variable: BinnedVariable) -> Floats:
    """What the two variables of a cross explain alone stays with them, unless the user constrains its cells."""
    assert variable.candidate.cross
    (first, second), is_free = variable.candidate.cross, bool(variable.candidate.constraints)
    count = variable.pooled[0][variable.ordinary].reshape(first.size, second.size)
    return interaction_basis(count, (first.carried or is_free, second.carried or is_free))


def _prior_weights(variable: BinnedVariable) -> tuple[Floats, int]:
    size, ordinary = len(variable.count), variable.bins.ordinary_count
    if variable.filled_bins < 2:
        return np.zeros((size + 1, 0)), 0
    curve = (
        _cell_basis(variable)
        if variable.candidate.cross
        else prior_basis(variable.pooled[0][:ordinary], ordered=variable.bins.has_order)
    )
    if variable.bins.groups and not variable.bins.ordered:
        # A group's weight is the mean of its categories', so it varies less than one of them.
        curve /= np.sqrt([len(group) for group in variable.bins.groups])
    apart = np.eye(size)[:, ordinary:][:, variable.is_own_pool[ordinary:]]
    return _centred(variable, np.hstack([np.pad(curve, ((0, size - ordinary), (0, 0))), apart])), curve.shape[1]


def _woe_weights(variable: BinnedVariable, spec: Spec) -> tuple[Floats, Reported]:
    woe, seen = variable.woe * variable.is_fitted, variable.is_fitted & (variable.pooled[0] > 0)
    asked = np.array(variable.asked, dtype=str)
    if spec.model.worst == "in_fit" and (others := seen & (asked != "worst")).any():
        woe = np.where(seen & (asked == "worst"), np.maximum(woe, woe[others].max()), woe)
    if (others := seen & ((asked != "cap") | (woe > 0))).any():
        average = np.average(woe[others], weights=variable.count[others] + 1e-300) if variable.options.center else 0
        woe = np.where(seen & (asked == "cap"), np.maximum(woe, average), woe)
    if not seen.any() or np.ptp(woe[seen]) < 1e-9:
        return np.zeros((len(woe) + 1, 0)), Reported([], np.zeros((0, 0)), np.zeros(0))
    weights = _centred(variable, woe[:, None]) if variable.options.center else np.append(woe, 0)[:, None]
    first = int(np.argmax(seen))
    return weights, Reported([variable.name], np.ones((1, 1)), weights[first] - woe[first])


def _indicator_weights(variable: BinnedVariable) -> tuple[Floats, Reported]:
    """An indicator for each bin but the largest, and under `raw` the value itself."""
    if variable.candidate.is_interaction:
        weights = _prior_weights(variable)[0]
        return weights, Reported([], np.zeros((0, weights.shape[1])), np.zeros(weights.shape[1]))
    size, moments, unit = len(variable.count), variable.moments, variable.rows.spread
    has_slope = moments is not None and moments.variance > 1e-12
    reference = (
        0
        if has_slope
        else int(np.argmax(np.round(variable.pooled[0] / variable.rows.count, 10) * variable.is_own_pool))
    )
    own = [at for at in np.flatnonzero(variable.is_own_pool).tolist() if at != reference and variable.filled_bins > 1]
    weights = _centred(variable, np.eye(size)[:, own])
    names, at_zero = [f"{variable.name}={variable.bins.label(variable.bins.ids[at])}" for at in own], weights[reference]
    if moments and has_slope:
        slope = np.append(-moments.mean * (variable.pool == 0), 1)
        weights = np.column_stack([slope, weights])
        per_unit = weights[-1] / moments.spread
        at_zero = weights[0] - moments.centre * per_unit
        return weights, Reported([variable.name, *names], unit * np.vstack([per_unit, weights[own] - at_zero]), at_zero)
    return weights, Reported(names, unit * (weights[own] - at_zero), at_zero)


def _pseudo_counts(variable: BinnedVariable, weights: Floats, shares_a_coefficient: bool) -> PseudoCounts | None:
    """Pseudo-counts for bins with no goods or no bads. They keep the fitted weight finite, as they do the WOE."""
    count, total = variable.pooled
    pure = variable.is_pure & variable.is_own_pool
    mixed = variable.is_own_pool & ~variable.is_pure & (count > 0)
    # Under `woe`, two mixed bins that differ already hold the one coefficient.
    if not pure.any() or (shares_a_coefficient and mixed.any() and np.ptp(variable.woe[mixed]) > 1e-9):
        return None
    rows, lacks_bads = variable.rows, total[pure] < count[pure] / 2
    odds = rows.classes[0] / rows.classes[1]
    pseudo_counts = np.minimum(PSEUDO_COUNT / rows.rows_per_weight, count[pure] * np.where(lacks_bads, odds, 1 / odds))
    return PseudoCounts(weights[:-1][pure], pseudo_counts / rows.count, lacks_bads.astype(float), rows.null_intercept)


def _rules(variable: BinnedVariable, spec: Spec) -> list[Row]:
    """The constraints on bins that the spec asks for. WOE has one coefficient for all its bins, and so takes none."""
    if spec.model.encoding == "woe":
        return []
    policy = policy_rules(variable, worst_in_fit=spec.model.worst == "in_fit")
    if spec.model.encoding == "raw":
        return policy
    rows, ids = variable.rows, variable.bins.ids
    woe = np.where(variable.is_own_pool & (variable.pooled[0] > 0), variable.woe, np.nan)
    per_weight = spec.scale.factor if rows.loss.has_classes else 1.0
    stated = [row for constraint in variable.constraints for row in bin_rows(constraint, ids, woe, per_weight)]
    if worst := [bin_id for row in stated for bin_id in row.bins if variable.asked[ids.index(bin_id)] == "worst"]:
        raise ScorecardError(f'bin {worst[0]} of {variable.name!r} is both constrained and "worst". Choose one.')
    unit = rows.spread
    stated = [row._replace(lower=row.lower / unit, upper=row.upper / unit) for row in stated]
    shape = shape_rows(variable.name, variable.shape, ids, variable.turn) if _is_shaped(variable, spec) else []
    return stated + shape + policy


def _is_shaped(variable: BinnedVariable, spec: Spec) -> bool:
    return variable.shape != "none" and spec.model.solver not in ("newton", "lbfgs")


def _constrained(
    variable: BinnedVariable, spec: Spec, weights: Floats, reported: Reported
) -> tuple[list[Row], LinearConstraints]:
    """The rules on its bins, and those with any bounds as constraints on its coefficients."""
    bounds = [(*each, f"coefficient from {each[0]:g} to {each[1]:g}") for each in _coefficient_bounds(variable)]
    if bounds and weights.size and variable.name not in reported.names:
        raise ScorecardError(f"{variable.name!r} enters as indicators, and has no one coefficient to bound.")
    rules, on_coefficient = _rules(variable, spec), [(row, *each) for each in bounds for row in reported.matrix[:1]]

    def written(rules: list[Row]) -> tuple[LinearConstraints, list[str]]:
        rows = [(rule.coefficients @ weights[:-1], rule.lower, rule.upper, rule.text) for rule in rules]
        rows += on_coefficient
        matrix = np.array([row[0] for row in rows]).reshape(len(rows), weights.shape[1])
        lower, upper = (np.array([row[at] for row in rows], dtype=float) for at in (1, 2))
        return LinearConstraints(matrix, lower, upper), [row[3] for row in rows]

    if variable.constraints and weights.size and (clash := clashing(written(rules)[0])) is not None:
        centring = " Note that its weights average zero (center = false lifts that), and a neutral bin's is 0."
        raise ScorecardError(
            f"the constraints on {variable.name!r} cannot all hold: {'; '.join(written(rules)[1][at] for at in clash)}."
            f"{centring * bool(rules and variable.options.center)} Remove or loosen one."
        )
    if not follows_own_risk(spec) or not weights.size or variable.candidate.is_interaction:
        return rules, written(rules)[0]
    if variable.name not in reported.names:
        signed = rules + own_risk_rules(variable, _is_shaped(variable, spec))
        # The user's own constraints win.
        rules = rules if variable.constraints and clashing(written(signed)[0]) is not None else signed
    elif not bounds:
        direction = -1 if variable.moments and variable.moments.covariance < 0 else 1
        on_coefficient.append((direction * reported.matrix[0], 0, math.inf, "own risk"))
    return rules, written(rules)[0]


def _coefficient_bounds(variable: BinnedVariable) -> list[tuple[float, float]]:
    return [constraint.coefficient for constraint in variable.constraints if constraint.coefficient]

"""Fits a design to all the rows.

Where the working set is complete, that is all. Where it is a sample, every loss and gradient still comes from a pass
over all the rows, and the sample gives only the start and the Hessian: it changes the path and not the answer.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
from scipy.linalg import lapack

from scorecard_db.errors import ScorecardError
from scorecard_db.numerics.aliasing import Alias, resolve_aliases
from scorecard_db.numerics.anchor import Anchor
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import AllRows, Design, Effects, Gradient
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.numerics.quadratic import Quadratic, cholesky, hessian_of
from scorecard_db.numerics.solvers import Method, minimize

FOR_LOSS = 1e-4
"""A tolerance at which the loss has converged to about 1e-9."""
TRUSTED_PATTERNS = 4_000
"""A larger sample is trusted with a last step that is longer in proportion."""
FOR_WEIGHTS = 1e-10
FOR_WEIGHTS_BY_PASSES = 3e-7
"""The step that passes this test is still taken, and leaves an error about a tenth of its length."""
BEFORE_EXACT_HESSIAN = 2e-3
WITH_EXACT_HESSIAN = 5e-5
ANCHOR_REACH = 4e-3
"""In log-odds. A fit that ends this near to an anchor needs no further pass."""
MOST_FOR_EXACT_HESSIAN = 300
MOST_SAMPLED_HESSIANS = 4
MOST_COUNTED_A_TERM = 10
"""A term's coefficients past this many add little to the cost, since they are summed by code."""
CERTAINTY = 10.0
"""Log-odds this far from the average may be on their way to infinity."""
PROBE = 1e-6
MOST_PROBES = 30
STATISTIC_TOLERANCE = 2e-4
LOSS_FLOOR = 1e-6
"""Steps are measured against the loss, which is 0 in a perfect fit."""


@dataclass(frozen=True)
class Fit:
    design: Design
    x: Floats
    loss: float
    """The mean over the rows, without the penalty."""
    converged: bool
    correction: Floats | None = None
    """The exact Hessian less the sample's, at a point close by."""

    @property
    def effects(self) -> Effects:
        return self.design.effects(self.x)

    def start_for(self, design: Design) -> Floats:
        """These coefficients in a design that has more terms."""
        start = np.zeros(design.size)
        start[design.positions(self.design.terms)] = self.x
        return start


@dataclass(frozen=True)
class _Objective:
    design: Design
    gradient: Callable[[Effects, Iterable[int]], Gradient]
    hessian: Callable[[Design, Floats], Floats]

    def evaluate(self, x: Floats, hessian: bool) -> Quadratic:
        found, penalty = self.gradient(self.design.effects(x), self.design.columns), self.design.penalty(x)
        return Quadratic(
            found.loss + penalty.loss + LOSS_FLOOR,
            self.design.pull(found.effects) + penalty.gradient,
            self.hessian(self.design, x) if hessian else None,
        )


class Fitter:
    def __init__(self, patterns: Patterns, all_rows: AllRows, method: Method, null_intercept: float) -> None:
        self.patterns, self.method, self.null_intercept = patterns, method, null_intercept
        self.sampled = not patterns.complete
        self._rows: AllRows = all_rows if self.sampled else patterns
        self._trust = max(1, len(patterns) / TRUSTED_PATTERNS)
        self._tilt = Effects(0.0, {})
        self._last_pass, self._last_loss = (self._tilt, self._tilt), math.nan

    @cached_property
    def null_loss(self) -> float:
        """The mean loss of the model that has only an intercept."""
        return self.patterns.mean_loss(np.full(len(self.patterns), self.null_intercept))

    def anchor(self, design: Design, x: Floats) -> Anchor:
        return Anchor(self.patterns, self._rows, design, x)

    def gradient(self, effects: Effects, columns: Iterable[int]) -> Gradient:
        """Exact. On a sampled table, this is one pass."""
        exact = self._rows.gradient(effects, columns)
        self.learn(effects, exact.effects)
        self._last_loss = exact.loss
        return exact

    def learn(self, effects: Effects, gradient: Effects) -> None:
        """Tilt the sample's loss so that its gradient at this point is the exact one."""
        if self.sampled:
            own = self.patterns.gradient(effects, gradient.columns).effects
            columns = {column: exact - own.columns[column] for column, exact in gradient.columns.items()}
            self._last_pass = effects, gradient
            self._tilt = Effects(gradient.intercept - own.intercept, columns)

    def estimated_gradient(self, effects: Effects, columns: Iterable[int]) -> Gradient:
        """Estimate the gradient from the working set, corrected by the last pass. The loss is off by a constant."""
        (loss, own), tilt = self.patterns.gradient(effects, columns), self._tilt
        for column in own.columns.keys() & tilt.columns.keys():
            own.columns[column] += tilt.columns[column]
        return Gradient(loss + self._tilt_at(effects), own._replace(intercept=own.intercept + tilt.intercept))

    def estimated_loss(self, effects: Effects) -> float:
        return self.patterns.mean_loss(self.patterns.margins(effects)) + self._tilt_at(effects)

    def hessian(self, design: Design, x: Floats) -> Floats:
        """The Hessian of the working set's loss and the penalty."""
        return self.patterns.hessian(design, design.effects(x)) + hessian_of(design.penalty(x, hessian=True))

    def exact_hessian(self, design: Design, x: Floats) -> Floats:
        """The Hessian of all the rows' loss plus the penalty. On a sampled table, this is a costly pass."""
        if not self.sampled:
            return self.hessian(design, x)
        return hessian_of(self._rows.quadratic(design, design.effects(x))) + hessian_of(design.penalty(x, hessian=True))

    def identified(self, design: Design, hessian: Floats) -> tuple[Design, list[Alias]]:
        """Remove the terms that others span. What looks collinear in a sample is checked on all the rows."""
        resolved, aliases = resolve_aliases(design, hessian)
        if aliases and self.sampled and affords_exact_hessian(design):
            return resolve_aliases(design, self.exact_hessian(design, self.origin(design)))
        return resolved, aliases

    def hessian_at(self, fit: Fit) -> Floats:
        """Exact, unless the rows were sampled and the fit took no exact Hessian."""
        return self.hessian(fit.design, fit.x) + (0 if fit.correction is None else fit.correction)

    def origin(self, design: Design) -> Floats:
        return np.append(self.null_intercept, np.zeros(design.size - 1))

    def estimate(self, design: Design, start: Floats | None = None) -> Fit:
        """A fit with no pass over the rows, to the precision of a start."""
        start = self.origin(design) if start is None else start
        found = self._solve(_Objective(design, self.estimated_gradient, self.hessian), start, "sqp", FOR_LOSS)
        return found if found.converged else Fit(design, start, found.loss, False)

    def fit_for_loss(self, design: Design, start: Floats, watched: Sequence[int] = ()) -> Fit:
        """Afterwards `estimated_gradient` is as good as exact at the fit, also for the `watched` columns."""
        if not self.sampled:
            return self._solve(_Objective(design, self.gradient, self.hessian), start, "sqp", FOR_LOSS / 100)
        objective = _Objective(design, lambda effects, own: self.gradient(effects, watched or own), self._hessians())
        found = self._solve(objective, start, "sqp", FOR_LOSS * self._trust)
        last_step = self.estimated_loss(found.effects) - self.estimated_loss(self._last_pass[0])
        return replace(found, loss=self._last_loss + last_step)

    def fit(self, design: Design, start: Floats | None = None, exact_hessian: bool = False) -> Fit:
        """Fit to convergence on all the rows, or refuse.

        Standard errors need `exact_hessian`, which also saves passes.
        """
        objective = _Objective(design, self.gradient, self._hessians())
        if self.sampled:
            found = self._fit_by_passes(objective, self.estimate(design, start).x, exact_hessian)
        else:
            found = self._solve(objective, self.origin(design) if start is None else start, self.method, FOR_WEIGHTS)
        if not found.converged or self._has_run_away(found):
            raise _not_converged(found, self.patterns)
        return found

    def _hessians(self) -> Callable[[Design, Floats], Floats]:
        """For one fit: the working set's, until the solver has asked so often that they must be misleading it.

        That happens where a sample lacks the few rows in which near copies differ.
        """
        asked = count(1)

        def hessian(design: Design, x: Floats) -> Floats:
            is_exact = next(asked) > MOST_SAMPLED_HESSIANS and affords_exact_hessian(design)
            return self.exact_hessian(design, x) if is_exact else self.hessian(design, x)

        return hessian

    def _has_run_away(self, fit: Fit) -> bool:
        """One long step can take separated rows past the last bit of a probability, where the gradient is 0 too."""
        design = fit.design
        if self.patterns.loss.is_quadratic or self.patterns.reach(fit.effects) < 3 * CERTAINTY:
            return False
        factor, scale = cholesky(self.hessian(design, self.origin(design)))
        whitening = lapack.dtrtri(factor, lower=True)[0] * scale
        held = design.constraints.matrix[design.constraints.active(fit.x)]
        left = whitening @ (self.hessian(design, fit.x) + held.T @ held) @ whitening.T
        return bool(np.linalg.eigvalsh(left)[0] < 1e-14)

    def _fit_by_passes(self, objective: _Objective, start: Floats, exact_hessian: bool) -> Fit:
        design = objective.design
        exact_hessian &= affords_exact_hessian(design)
        if not exact_hessian:
            found = near = self._solve(objective, start, self.method, FOR_WEIGHTS_BY_PASSES)
        else:
            near = self._solve(objective, start, self.method, BEFORE_EXACT_HESSIAN * self._trust)
            found = self._fit_with_exact_hessian(near)
        # Under separation the loss converges while the weights keep growing, which only a stricter test can tell.
        moving = (
            self.patterns.reach(design.effects(found.x - near.x)) > 0.5
            or self.patterns.reach(found.effects) > CERTAINTY
        )
        if found.converged and not (moving and not self.patterns.loss.is_quadratic):
            return found
        strict = self._solve(objective, found.x, "sqp", FOR_WEIGHTS)
        if exact_hessian and strict.converged and not self._is_near(strict, near):
            return replace(strict, correction=self.anchor(design, strict.x).correction)
        return replace(strict, correction=found.correction)

    def _is_near(self, fit: Fit, anchored: Fit) -> bool:
        return self.patterns.reach(fit.design.effects(fit.x - anchored.x)) <= ANCHOR_REACH * self._trust

    def _fit_with_exact_hessian(self, near: Fit) -> Fit:
        design, anchor = near.design, self.anchor(near.design, near.x)

        def hessian(design: Design, x: Floats) -> Floats:
            return self.hessian(design, x) + anchor.correction

        found = self._solve(_Objective(design, anchor.gradient, hessian), near.x, "sqp", FOR_WEIGHTS_BY_PASSES)
        if found.converged and (self.patterns.loss.is_quadratic or self._is_near(found, near)):
            self.learn(found.effects, anchor.gradient(found.effects, design.columns).effects)
        else:
            found = self._solve(_Objective(design, self.gradient, hessian), near.x, "sqp", WITH_EXACT_HESSIAN)
        return replace(found, correction=anchor.correction)

    def least_quadratic(self, design: Design, x: Floats, linear: Floats, held: Floats) -> float:
        """The least of d.H.d / 2 - linear.d, with H the exact Hessian at x, and d fixed where `held` is not 0.

        Score and Wald statistics have this form. Conjugate gradients find it from the sample's answer in a pass or
        two, where H itself would take a sum for each pair of coefficients. H d is the change in the exact gradient
        since the last pass, which must have been close to x and have covered the design's columns.
        """
        hessian, free = self.hessian(design, x), held == 0
        inverse = np.zeros_like(hessian)
        inverse[np.ix_(free, free)] = invert(hessian[np.ix_(free, free)])
        (base, gradient), penalty = self._last_pass, hessian_of(design.penalty(x, hessian=True))

        def times_hessian(direction: Floats) -> Floats:
            size = float(direction @ hessian @ direction)
            if not self.sampled or size <= 0:
                return hessian @ direction
            length = PROBE / math.sqrt(size)
            step = design.effects(length * direction)
            columns = {column: each + base.columns.get(column, 0.0) for column, each in step.columns.items()}
            moved = self._rows.gradient(Effects(base.intercept + step.intercept, columns), design.columns).effects
            return (design.pull(moved) - design.pull(gradient)) / length + penalty @ direction

        d = held + inverse @ (linear - hessian @ held)
        residual = linear - times_hessian(d)
        value, direction = -float(d @ (residual + linear)) / 2, inverse @ residual
        remaining = float(residual @ direction)
        # What remains is still corrected for, with about this relative error.
        sample_error = math.sqrt(design.size / len(self.patterns))
        for _ in range(MOST_PROBES):
            if remaining * sample_error <= 2 * STATISTIC_TOLERANCE * abs(value) + 1e-18:
                break
            moved = times_hessian(direction)
            share = remaining / max(float(direction @ moved), 1e-3 * remaining)
            value, residual, before = value - share * remaining / 2, residual - share * moved, remaining
            remaining = float(residual @ inverse @ residual)
            direction = inverse @ residual + remaining / before * direction
        return value - remaining / 2

    def _tilt_at(self, effects: Effects) -> float:
        tilted = (each @ self._tilt.columns[key] for key, each in effects.columns.items() if key in self._tilt.columns)
        return self._tilt.intercept * effects.intercept + float(sum(tilted))

    def _solve(self, objective: _Objective, start: Floats, method: Method, tolerance: float) -> Fit:
        design = objective.design
        # Separation shows as a Hessian that has collapsed, and a warm start's may have done so already.
        is_strict = not self.patterns.loss.is_quadratic and tolerance <= FOR_WEIGHTS
        is_far = is_strict and self.patterns.reach(design.effects(start)) > CERTAINTY / 2
        sound = self.hessian(design, self.origin(design)) if is_far else None
        # A user's constraints are refused under these solvers, so any that are left are the card's own.
        method = "sqp" if design.constraints and method in ("newton", "lbfgs") else method
        solution = minimize(objective, start, design.constraints or None, method, tolerance, sound)
        loss = solution.loss - LOSS_FLOOR - design.penalty(solution.x).loss
        return Fit(design, solution.x, loss, solution.converged)


def affords_exact_hessian(design: Design) -> bool:
    return sum(min(term.size, MOST_COUNTED_A_TERM) for term in design.terms) <= MOST_FOR_EXACT_HESSIAN


def invert(hessian: Floats) -> Floats:
    factor, scale = cholesky(hessian)
    lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse: Floats = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    inverse *= scale
    inverse *= scale[:, None]
    return inverse


def _not_converged(fit: Fit, patterns: Patterns) -> ScorecardError:
    effects = fit.effects.columns
    reach = {term.name: patterns.reach(Effects(0.0, {term.column: effects[term.column]})) for term in fit.design.terms}
    names = ", ".join(repr(name) for name, size in reach.items() if not size < max(reach.values()) / 3)
    if not patterns.loss.is_quadratic and max(reach.values(), default=0) > CERTAINTY:
        return ScorecardError(
            f"the fit has no finite optimum (separation): {names} can tell some rows' labels for certain. "
            "Exclude what leaks the target, declare codes such as 99999999 as special, or set a penalty."
        )
    remedy = "Check them for near copies, or set a penalty" + " or a larger working_set" * (not patterns.complete)
    return ScorecardError(f"the fit did not converge; the largest weights are on {names}. {remedy}.")

"""What the solvers share: the result, the test of convergence, and Newton's method with or without constraints."""

import math
from typing import NamedTuple

import numpy as np

from scorecard_db.numerics.arrays import Flags, Floats
from scorecard_db.numerics.quadratic import LinearConstraints, Objective, Quadratic, hessian_of, solve_qp

MAX_ITERATIONS = 200
MAX_HALVINGS = 50
ARMIJO = 1e-4
LOSS_NOISE = 1e-12
GOOD_CONTRACTION = 0.5
"""The Hessian costs about twenty gradients, so it is kept while each step is at most this share of the last."""
ROUNDING_FLOOR = 1e-7
"""A step this short that will not shrink further is the noise of an ill-conditioned sum."""
COLLAPSE = 1e10
"""A Hessian that has fallen by this factor along the step means that the optimum is at infinity: separation."""


class Solution(NamedTuple):
    x: Floats
    loss: float
    converged: bool
    iterations: int
    multipliers: Floats
    """gradient + matrix.T @ multipliers = 0."""
    active: Flags
    """The constraints that are at a bound."""


class ConvergenceTest:
    """Measures steps against the loss and Hessian at the start, so that no test depends on units."""

    def __init__(self, start: Quadratic) -> None:
        self.hessian = hessian_of(start)
        self.loss = abs(start.loss) or 1.0

    def length(self, step: Floats, hessian: Floats) -> float:
        """The Newton decrement, relative to the root of the loss."""
        return math.sqrt(max(float(step @ hessian @ step), 0) / self.loss)

    def runs_away(self, step: Floats, length: float) -> bool:
        return self.length(step, self.hessian) > max(math.sqrt(COLLAPSE) * length, 1e-5)

    def accepts(self, change: float, predicted: float) -> bool:
        return change <= ARMIJO * predicted + LOSS_NOISE * self.loss


def secant_update(hessian: Floats, step: Floats, change: Floats) -> Floats:
    """BFGS: the nearest Hessian that explains how the gradient changed over the step."""
    expected = hessian @ step
    assumed, seen = step @ expected, step @ change
    if assumed <= 0 or not 1e-3 * assumed < seen < 1e3 * assumed:
        return hessian
    correction: Floats = np.stack([change / seen, -expected / assumed], axis=1) @ np.stack([change, expected])
    return hessian + correction


def newton(
    objective: Objective,
    x: Floats,
    here: Quadratic,
    constraints: LinearConstraints | None,
    convergence: ConvergenceTest,
    tolerance: float,
) -> Solution:
    """Damped Newton steps from a feasible x. With constraints each step is a quadratic programme, which is SQP."""
    hessian, fresh = hessian_of(here), True
    last_length, converged, iterations = math.inf, False, 0
    while True:
        step, multipliers = solve_qp(hessian, here.gradient, constraints, at=x)
        length = convergence.length(step, hessian)
        slow = length > GOOD_CONTRACTION * last_length
        if iterations == MAX_ITERATIONS or (length < ROUNDING_FLOOR and convergence.runs_away(step, length)):
            break
        if length <= tolerance or (fresh and slow and last_length <= length < ROUNDING_FLOOR):
            x, converged = x + step, True
            break
        moved = None if slow and not fresh else _line_search(objective, x, here, step, convergence)
        if moved is not None:
            step, there = moved
            hessian = secant_update(hessian, step, there.gradient - here.gradient)
            x, here, fresh, last_length = x + step, there, False, length
            iterations += 1
        elif fresh:
            converged = length < ROUNDING_FLOOR
            break
        else:
            here = objective.evaluate(x, hessian=True)
            hessian, fresh = hessian_of(here), True
    active = constraints.active(x) if constraints else np.zeros(0, dtype=bool)
    return Solution(x, here.loss, converged, iterations, multipliers, active)


def _line_search(
    objective: Objective, x: Floats, here: Quadratic, step: Floats, convergence: ConvergenceTest
) -> tuple[Floats, Quadratic] | None:
    for _ in range(MAX_HALVINGS):
        there = objective.evaluate(x + step, hessian=False)
        slope = float(here.gradient @ step)
        # The loss is convex, so a slope that is still downhill proves a fall that rounding may hide in the loss.
        downhill = math.isfinite(there.loss) and there.gradient @ step <= ARMIJO * slope
        if downhill or convergence.accepts(there.loss - here.loss, slope):
            return step, there
        step = step / 2
    return None

"""scipy's L-BFGS, in coordinates where the Hessian at the start is the identity."""

import math

import numpy as np
from scipy.linalg import solve_triangular

from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.descent import ROUNDING_FLOOR, ConvergenceTest, Solution
from scorecard_db.numerics.quadratic import Objective, Quadratic, cholesky, hessian_of, solve_qp

MAX_RESTARTS = 12
MAX_ITERATIONS = 100
NEARLY_QUADRATIC = 1e-5


def lbfgs(objective: Objective, x: Floats, here: Quadratic, convergence: ConvergenceTest, tolerance: float) -> Solution:
    """Restarts with fresh Hessian until the Newton decrement, the test that every solver meets, is small."""
    iterations, last_length, converged = 0, math.inf, False
    for _ in range(MAX_RESTARTS):
        step, _ = solve_qp(hessian_of(here), here.gradient)
        length = convergence.length(step, hessian_of(here))
        if length < ROUNDING_FLOOR and convergence.runs_away(step, length):
            break
        if converged := length <= tolerance or last_length / 2 < length < ROUNDING_FLOOR:
            break
        x, taken = _run(objective, x, here, length, convergence, tolerance)
        here, iterations, last_length = objective.evaluate(x, hessian=True), iterations + taken, length
    return Solution(x, here.loss, converged, iterations, np.zeros(0), np.zeros(0, dtype=bool))


def _run(
    objective: Objective, start: Floats, here: Quadratic, length: float, convergence: ConvergenceTest, tolerance: float
) -> tuple[Floats, int]:
    from scipy.optimize import minimize

    factor, scale = cholesky(hessian_of(here))
    # scipy's first step has length 1, so that is made the length of the Newton step.
    unit = length * math.sqrt(convergence.loss)

    def step_for(z: Floats) -> Floats:
        return np.asarray(unit * scale * solve_triangular(factor, z, lower=True, trans="T"))

    def loss_and_gradient(z: Floats) -> tuple[float, Floats]:
        step = step_for(z)
        there = objective.evaluate(start + step, hessian=False)
        # Near the optimum a difference of losses is all rounding, while the trapezium rule on gradients is exact.
        change = (here.gradient + there.gradient) @ step / 2 if length < NEARLY_QUADRATIC else there.loss - here.loss
        return float(change) / unit**2, solve_triangular(factor, scale * there.gradient, lower=True) / unit

    goal = max(tolerance / length / (2 * math.sqrt(len(start))), 1e-7)
    found = minimize(
        loss_and_gradient,
        np.zeros_like(start),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": MAX_ITERATIONS, "maxcor": 20, "gtol": goal, "ftol": 1e-13},
    )
    return start + step_for(found.x), found.nit

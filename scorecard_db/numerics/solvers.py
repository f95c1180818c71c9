"""Four ways to the minimum of one convex objective."""

from typing import Literal

import numpy as np

from scorecard_db.errors import ScorecardError
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.barrier import follow_central_path
from scorecard_db.numerics.descent import ConvergenceTest, Solution, newton
from scorecard_db.numerics.lbfgs import lbfgs
from scorecard_db.numerics.quadratic import LinearConstraints, Objective, Quadratic, nearest_feasible, solve_qp

__all__ = ["LinearConstraints", "Method", "Objective", "Quadratic", "Solution", "minimize", "solve_qp"]

Method = Literal["newton", "lbfgs", "sqp", "barrier"]


def minimize(
    objective: Objective,
    start: Floats,
    constraints: LinearConstraints | None = None,
    method: Method = "sqp",
    tolerance: float = 1e-10,
    sound_hessian: Floats | None = None,
) -> Solution:
    """The minimum, from a start that need not be feasible.

    It has converged when the next Newton step, measured by the hessian, is under `tolerance` x the root of the
    starting loss. The loss is then within about tolerance squared of its minimum, so 1e-5 is enough to compare losses.
    Separation shows as a collapse of the start's hessian. Where the start may already be far along that way, give
    `sound_hessian`, from a point that is not.
    """
    if constraints and method in ("newton", "lbfgs"):
        raise ScorecardError(f'solver "{method}" takes no constraints. Use solver = "sqp".')
    x = _feasible(constraints, np.array(start, dtype=float))
    here = objective.evaluate(x, hessian=True)
    convergence = ConvergenceTest(here if sound_hessian is None else here._replace(hessian=sound_hessian))
    if method == "lbfgs":
        return lbfgs(objective, x, here, convergence, tolerance)
    interior_iterations = 0
    if method == "barrier" and constraints:
        # The path ends just inside the bounds. The active-set steps below land on them, so that ties are exact.
        x, interior_iterations = follow_central_path(objective, x, here, constraints, convergence)
        x = _feasible(constraints, x)
        here = objective.evaluate(x, hessian=True)
    solution = newton(objective, x, here, constraints, convergence, tolerance)
    return solution._replace(iterations=solution.iterations + interior_iterations)


def _feasible(constraints: LinearConstraints | None, x: Floats) -> Floats:
    nearest = nearest_feasible(constraints, x) if constraints else x
    if nearest is None:
        raise ScorecardError("the constraints cannot all hold. Remove or loosen those that clash.")
    return nearest

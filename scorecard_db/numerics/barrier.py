"""A primal-dual log-barrier interior-point method.

With the inequalities written as rows @ x + slack = limit, it follows the minimum of loss - mu x sum(ln slack) as mu
falls to zero. Slacks are variables of their own, so it needs no interior starting point, nor even an interior.
"""

import numpy as np
from scipy.linalg import null_space

from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.descent import MAX_HALVINGS, ConvergenceTest, secant_update
from scorecard_db.numerics.quadratic import LinearConstraints, Objective, Quadratic, hessian_of, solve_qp

MAX_ITERATIONS = 80
FINAL_GAP = 1e-12
"""The barrier's weight at which the path ends, relative to the loss."""
SHRINK = 0.1
TO_BOUNDARY = 0.995
REFRESH_EVERY = 10


def follow_central_path(
    objective: Objective, x: Floats, here: Quadratic, constraints: LinearConstraints, convergence: ConvergenceTest
) -> tuple[Floats, int]:
    """Run the interior-point method from an x that meets the equalities.

    Returns a point next to the optimum, and the number of iterations.
    """
    equal = constraints.lower == constraints.upper
    rows = np.vstack([constraints.matrix[~equal], -constraints.matrix[~equal]])
    limit = np.concatenate([constraints.upper[~equal], -constraints.lower[~equal]])
    rows, limit = rows[np.isfinite(limit)], limit[np.isfinite(limit)]
    free = null_space(constraints.matrix[equal]) if equal.any() else np.eye(len(x))
    if not len(limit) or not free.size:
        return x, 0

    hessian, free_rows = hessian_of(here), rows @ free
    typical = np.sqrt(convergence.loss / max(hessian.diagonal().max(), 1e-12))
    slack = np.maximum(limit - rows @ x, 0.1 * typical)
    dual = 0.01 * convergence.loss / len(limit) / slack
    for iteration in range(1, MAX_ITERATIONS + 1):
        mu = SHRINK * float(slack @ dual) / len(limit)
        if mu < SHRINK * FINAL_GAP * convergence.loss:
            return x, iteration - 1
        residual = rows @ x + slack - limit
        reduced = free.T @ hessian @ free + free_rows.T @ (free_rows * (dual / slack)[:, None])
        pull = free.T @ here.gradient + free_rows.T @ ((mu + dual * residual) / slack)
        step = free @ solve_qp(reduced, pull)[0]
        slack_step = -residual - rows @ step
        dual_step = (mu - dual * slack_step) / slack - dual

        # The merit adds to the barrier function a penalty on the residual, which a step removes in proportion.
        infeasibility = 2 * float(np.abs(dual + dual_step) @ np.abs(residual))
        slope = float(here.gradient @ step - mu * np.sum(slack_step / slack)) - infeasibility
        share = longest = min(_longest_step(slack, slack_step), _longest_step(dual, dual_step))
        for _ in range(MAX_HALVINGS):
            there = objective.evaluate(x + share * step, hessian=False)
            barrier = -mu * float(np.sum(np.log1p(share * slack_step / slack)))
            if convergence.accepts(there.loss - here.loss + barrier - share * infeasibility, share * slope):
                break
            share /= 2
        else:
            break
        x, slack, dual = x + share * step, slack + share * slack_step, dual + share * dual_step
        if share < longest / 2 or iteration % REFRESH_EVERY == 0:
            hessian = hessian_of(objective.evaluate(x, hessian=True))
        else:
            hessian = secant_update(hessian, share * step, there.gradient - here.gradient)
        here = there
    return x, iteration


def _longest_step(positive: Floats, step: Floats) -> float:
    return TO_BOUNDARY / max(TO_BOUNDARY, float(np.max(-step / positive)))

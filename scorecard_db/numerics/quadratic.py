"""One quadratic model of the loss, and its minimum under linear constraints."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import daqp
import numpy as np
from scipy.linalg import lapack

from scorecard_db.errors import ScorecardError
from scorecard_db.numerics.arrays import Flags, Floats

HOLDS = 1e-9
"""A constraint holds to this, relative to the size of its terms where that is above 1."""
RIDGES = (0.0, 1e-11, 1e-8, 1e-5, 1e-2, 10.0, 1e4)
"""Added in turn to a unit diagonal until it can be solved. A ridge shortens a step and does not move the optimum."""
SMALLEST_PIVOT = 1e-7
DAQP_SOLVED = 1


class Quadratic(NamedTuple):
    loss: float
    """A mean over the rows, penalty included."""
    gradient: Floats
    hessian: Floats | None


def hessian_of(quadratic: Quadratic) -> Floats:
    assert quadratic.hessian is not None
    return quadratic.hessian


class Objective(Protocol):
    def evaluate(self, x: Floats, hessian: bool) -> Quadratic:
        """The loss and gradient at x, and the Hessian only if asked."""


@dataclass(frozen=True)
class LinearConstraints:
    """lower <= matrix @ x <= upper. Bounds may be equal or infinite, and rows may depend on each other."""

    matrix: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def none(cls, size: int) -> "LinearConstraints":
        return cls(np.zeros((0, size)), np.zeros(0), np.zeros(0))

    def __len__(self) -> int:
        return len(self.lower)

    def take(self, rows: list[int] | Flags) -> "LinearConstraints":
        return LinearConstraints(self.matrix[rows], self.lower[rows], self.upper[rows])

    def hold(self, x: Floats) -> bool:
        return bool(np.all(self._slack(x) >= -HOLDS))

    def active(self, x: Floats) -> Flags:
        """The rows that are at a bound."""
        return self._slack(x) <= HOLDS

    def _slack(self, x: Floats) -> Floats:
        values = self.matrix @ x
        size = np.maximum(1, 1e-3 * (np.abs(self.matrix) @ np.abs(x)))
        return np.asarray(np.minimum(values - self.lower, self.upper - values) / size)


def solve_qp(
    hessian: Floats, gradient: Floats, constraints: LinearConstraints | None = None, at: Floats | None = None
) -> tuple[Floats, Floats]:
    """The step that minimises gradient.step + step.hessian.step / 2 with `at + step` inside the constraints.

    Also the multipliers, with gradient + hessian @ step + matrix.T @ multipliers = 0: positive at an upper bound,
    negative at a lower.
    """
    if not len(gradient):
        return np.zeros(0), np.zeros(len(constraints or ()))
    factor, scale = cholesky(hessian)
    step = -scale * lapack.dpotrs(factor, scale * gradient, lower=True)[0]
    at = np.zeros_like(gradient) if at is None else at
    if not constraints:
        return step, np.zeros(0)
    values = constraints.matrix @ (at + step)
    if np.all((constraints.lower <= values) & (values <= constraints.upper)):
        return step, np.zeros(len(constraints))

    # Where the loss is nearly flat, a unit diagonal would make the constraints' rows nearly parallel instead.
    scale = _unit_scale(hessian, floor=1e-8)
    scaled = hessian * scale * scale[:, None]
    for ridge in RIDGES:
        solved = _active_set(scaled + ridge * np.eye(len(at)), gradient, scale, constraints, at)
        if solved is not None:
            return solved
    raise ScorecardError("the constraints cannot all hold to 1e-9. Remove or loosen those that nearly clash.")


def nearest_feasible(constraints: LinearConstraints, x: Floats) -> Floats | None:
    """The closest point to x inside the constraints, or None if there is none."""
    if constraints.hold(x):
        return x
    if not len(x) or np.any(constraints.lower > constraints.upper):
        return None
    solved = _active_set(np.eye(len(x)), np.zeros_like(x), np.ones_like(x), constraints, x)
    return None if solved is None else x + solved[0]


def cholesky(hessian: Floats) -> tuple[Floats, Floats]:
    """The lower factor of the Hessian scaled to a unit diagonal, with a ridge if it is singular, and the scale."""
    scale = _unit_scale(hessian, floor=0)
    for ridge in RIDGES:
        scaled = hessian * scale
        scaled *= scale[:, None]
        scaled.flat[:: len(scale) + 1] += ridge
        factor, failed = lapack.dpotrf(scaled.T, lower=True, overwrite_a=True)
        if not failed and factor.diagonal().min() > SMALLEST_PIVOT:
            return factor, scale
    raise ScorecardError("the fit overflowed. Rescale very large values, or loosen constraints that force them.")


def _unit_scale(hessian: Floats, floor: float) -> Floats:
    diagonal = hessian.diagonal()
    diagonal = np.maximum(diagonal, floor * min(diagonal.max(), 1.0))
    return np.asarray(1 / np.sqrt(np.where(diagonal > 1e-200, diagonal, 1)))


def _active_set(
    scaled: Floats, gradient: Floats, scale: Floats, constraints: LinearConstraints, at: Floats
) -> tuple[Floats, Floats] | None:
    """daqp's answer, if it meets the constraints.

    Equalities go in as two-sided bounds: daqp then takes up only those that it needs, so dependent ones do no harm.
    """
    values = constraints.matrix @ at
    lower, upper = constraints.lower - values, constraints.upper - values
    rows = np.ascontiguousarray(constraints.matrix * scale)
    lengths = np.linalg.norm(rows, axis=1)
    lengths[lengths == 0] = 1
    rows /= lengths[:, None]
    size = max(1.0, np.abs(values).max(), lower.max(), -upper.min())
    for tolerance in (1e-14, 1e-12, 1e-10):
        solution, _, status, details = daqp.solve(
            scaled,
            gradient * scale / size,
            rows,
            np.minimum(upper / lengths / size, 1e30),
            np.maximum(lower / lengths / size, -1e30),
            primal_tol=tolerance,
            dual_tol=1e-15,
            progress_tol=0,
            eps_prox=0,
        )
        if status != DAQP_SOLVED:
            continue
        step, multipliers = size * scale * solution, size * details["lam"] / lengths
        if constraints.hold(at + step):
            return step, multipliers
    return None

"""The four solvers against the KKT conditions, scipy and each other."""

import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit

from scorecard_db.errors import ScorecardError
from scorecard_db.numerics.barrier import follow_central_path
from scorecard_db.numerics.descent import ConvergenceTest
from scorecard_db.numerics.solvers import LinearConstraints, Quadratic, minimize, solve_qp

METHODS = ["newton", "lbfgs", "sqp", "barrier"]


class Regression:
    def __init__(self, design, y, logistic=True):
        self.design, self.y, self.logistic = design, y, logistic
        self.hessians = self.calls = 0

    def evaluate(self, x, hessian):
        self.hessians += hessian
        self.calls += 1
        margin = self.design @ x
        if self.logistic:
            mean, losses = expit(margin), np.logaddexp(0, margin) - self.y * margin
            variance = mean * expit(-margin)
        else:
            mean, losses, variance = margin, (margin - self.y) ** 2 / 2, np.ones_like(margin)
        hessian = self.design.T * variance @ self.design / len(margin) if hessian else None
        return Quadratic(losses.mean(), self.design.T @ (mean - self.y) / len(margin), hessian)


def problem(rng, size=10, logistic=True):
    design = np.column_stack([np.ones(600), rng.random((600, size - 1)) < rng.uniform(0.1, 0.5, size - 1)])
    margin = design @ rng.normal(0, 0.6, size)
    return Regression(design, rng.random(600) < expit(margin) if logistic else rng.normal(margin), logistic)


def random_constraints(rng, size):
    """Orders, bounds and equalities around a point with ties, so they can hold. Some are repeated or dependent."""
    inside, unit = rng.integers(-2, 3, size) / 4, np.eye(size)
    rows = []
    for _ in range(rng.integers(1, 2 * size)):
        first, second = rng.choice(size, 2, replace=False)
        row = [unit[first], unit[first] - unit[second], rng.random(size)][rng.choice(3, p=[0.3, 0.6, 0.1])]
        value, room = row @ inside, rng.choice([0, 0.2])
        bounds = [(value, value), (value - room, np.inf), (-np.inf, value + room), (value - room, value + 0.1)]
        rows += [(row, *bounds[rng.choice(4, p=[0.15, 0.35, 0.35, 0.15])])] * rng.choice([1, 1, 1, 2])
    return LinearConstraints(*map(np.array, zip(*rows, strict=True)))


def assert_kkt(objective, solution, constraints, unit=1):
    values = constraints.matrix @ solution.x
    assert solution.converged
    assert np.all((values >= constraints.lower - 1e-9 * unit) & (values <= constraints.upper + 1e-9 * unit))
    gradient = objective.evaluate(solution.x, False).gradient
    assert np.abs(gradient + constraints.matrix.T @ solution.multipliers).max() < 1e-8 * unit
    for pushing, bound in ((solution.multipliers, constraints.upper), (-solution.multipliers, constraints.lower)):
        binds = pushing > 1e-10 * unit
        assert values[binds] == pytest.approx(bound[binds], abs=1e-10 * unit)
        assert solution.active[binds].all()


@pytest.mark.parametrize("logistic", [True, False])
@pytest.mark.parametrize("method", METHODS)
def test_unconstrained_equals_a_root_of_the_gradient(method, logistic):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        objective = problem(rng, logistic=logistic)
        root = optimize.root(lambda x, f=objective: f.evaluate(x, False).gradient, np.zeros(10), tol=1e-13).x
        solution = minimize(objective, rng.normal(0, seed / 2, 10), None, method)
        assert solution.converged
        assert solution.x == pytest.approx(root, abs=1e-7)
        assert solution.loss == pytest.approx(objective.evaluate(root, False).loss, abs=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_constrained_meets_kkt_and_equals_scipy(seed):
    rng = np.random.default_rng(seed)
    objective, constraints = problem(rng, logistic=seed % 4 > 0), random_constraints(rng, 10)
    sqp, barrier = (minimize(objective, rng.normal(size=10), constraints, method) for method in ("sqp", "barrier"))
    assert_kkt(objective, sqp, constraints)
    assert_kkt(objective, barrier, constraints)
    assert barrier.x == pytest.approx(sqp.x, abs=1e-7)
    # SLSQP cannot take dependent equalities, so each becomes a very narrow range.
    ranges = optimize.LinearConstraint(constraints.matrix, constraints.lower - 1e-9, constraints.upper + 1e-9)
    oracle = optimize.minimize(
        lambda x: objective.evaluate(x, False)[:2], np.zeros(10), jac=True, constraints=ranges, tol=1e-15
    )
    assert sqp.x == pytest.approx(oracle.x, abs=1e-5)


def test_the_barrier_reaches_the_optimum_from_inside_before_any_polish():
    objective = problem(np.random.default_rng(0))
    rising = LinearConstraints(np.diff(np.eye(10), axis=0)[1:], np.zeros(8), np.full(8, np.inf))
    start = objective.evaluate(np.zeros(10), True)
    x, _ = follow_central_path(objective, np.zeros(10), start, rising, ConvergenceTest(start))
    assert np.all(rising.matrix @ x > 0)
    assert x == pytest.approx(minimize(objective, np.zeros(10), rising).x, abs=1e-5)


@pytest.mark.parametrize("method", ["sqp", "barrier"])
@pytest.mark.parametrize("unit", [1e-4, 1e7])
def test_a_target_in_any_unit(method, unit):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        objective, plain = problem(rng, logistic=False), random_constraints(rng, 10)
        objective.y = objective.y * unit
        constraints = LinearConstraints(plain.matrix, plain.lower * unit, plain.upper * unit)
        assert_kkt(objective, minimize(objective, np.zeros(10), constraints, method), constraints, unit)


@pytest.mark.parametrize("method", ["sqp", "barrier"])
def test_a_copied_column_and_an_empty_bin_under_constraints(method):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        objective, constraints = problem(rng), random_constraints(rng, 10)
        objective.design[:, 3], objective.design[:, 5] = objective.design[:, 2], 0
        assert_kkt(objective, minimize(objective, np.zeros(10), constraints, method), constraints)


@pytest.mark.parametrize("method", METHODS)
def test_separation_does_not_converge(method):
    objective = problem(np.random.default_rng(0))
    objective.y = objective.y & (objective.design[:, 4] == 0)
    assert not minimize(objective, np.zeros(10), None, method).converged


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("far", [-12, -25, -45])
def test_separation_is_seen_from_a_start_that_has_already_run_away(method, far):
    objective = problem(np.random.default_rng(0))
    sound = objective.evaluate(np.zeros(10), True).hessian
    assert minimize(objective, np.eye(10)[4] * -12, None, method, sound_hessian=sound).converged
    objective.y = objective.y & (objective.design[:, 4] == 0)
    assert not minimize(objective, np.eye(10)[4] * far, None, method, sound_hessian=sound).converged


def test_hessian_is_reused():
    objective = problem(np.random.default_rng(0), size=30)
    assert minimize(objective, np.zeros(30), None, "newton").converged
    assert objective.hessians <= 2


def test_a_large_order_qp_is_isotonic_regression():
    rng = np.random.default_rng(0)
    weights, y = 10 ** rng.uniform(-6, -1, 300), rng.normal(np.linspace(0, 3, 300))
    rising = LinearConstraints(np.diff(np.eye(300), axis=0), np.zeros(299), np.full(299, np.inf))
    step, _ = solve_qp(np.diag(weights), -weights * y, rising, at=np.zeros(300))
    assert step == pytest.approx(optimize.isotonic_regression(y, weights=weights).x, abs=1e-9)


def test_refusals():
    objective = problem(np.random.default_rng(0))
    clash = LinearConstraints(np.eye(10)[[1, 1]], np.array([1, -np.inf]), np.array([np.inf, 0]))
    with pytest.raises(ScorecardError, match="sqp"):
        minimize(objective, np.zeros(10), clash, "newton")
    with pytest.raises(ScorecardError, match="cannot all hold"):
        minimize(objective, np.zeros(10), clash, "sqp")

"""The joint fit's Hessian and covariance, against dense matrices built from the rows."""

import numpy as np
import pytest

from scorecard_db.losses import LOGISTIC
from scorecard_db.numerics import information
from scorecard_db.numerics.backfitting import Backfit, Directions
from scorecard_db.numerics.design import Design, Term
from scorecard_db.numerics.information import Covariance, Information
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.numerics.quadratic import LinearConstraints
from scorecard_db.numerics.smoothing import prior_basis

ROWS, BINS = 3_000, 12


@pytest.fixture
def problem():
    """Three correlated numbers and a category, with coefficients, a prior and the dense Hessian there."""
    random = np.random.default_rng(0)
    latent = random.normal(size=ROWS) + random.normal(size=(4, ROWS))
    codes = (latent.argsort().argsort() * BINS // ROWS).astype(np.uint16)
    terms = []
    for column in range(4):
        basis = np.pad(prior_basis(np.ones(BINS), ordered=column < 3), ((0, 1), (0, 0)))
        size = basis.shape[1]
        terms.append(Term("abcd"[column], column, basis, np.zeros((size, size)), LinearConstraints.none(size)))
    design = Design(terms)
    x, prior = 0.2 * random.normal(size=design.size), np.append(0, np.full(design.size - 1, 25.0))
    matrix = np.hstack([np.ones((ROWS, 1)), *(term.basis[codes[term.column]] for term in terms)])
    chance = 1 / (1 + np.exp(-matrix @ x))
    patterns = Patterns(list(codes), [BINS] * 4, {}, np.full(ROWS, 1 / ROWS), chance, loss=LOGISTIC, complete=True)
    return patterns, design, x, prior, matrix.T * (chance * (1 - chance)) @ matrix


def information_at(patterns, design, x, prior):
    return Information(patterns, design, x, prior, ROWS * patterns.irls_weights(patterns.margins(design.effects(x))))


def dense(found, design):
    return np.array([found.times(design, unit) for unit in np.eye(design.size)])


def test_a_small_design_has_its_exact_hessian(problem):
    patterns, design, x, prior, hessian = problem
    found = information_at(patterns, design, x, prior)
    assert found.is_exact
    np.testing.assert_allclose(dense(found, design), hessian, atol=1e-8)


def test_a_large_design_is_exact_within_a_variable_and_between_the_curves(problem, monkeypatch):
    patterns, design, x, prior, hessian = problem
    monkeypatch.setattr(information, "SHARED_DIRECTIONS", 0)
    found, (first, second) = information_at(patterns, design, x, prior), (design.slices[name] for name in "ad")
    approximate = dense(found, design)
    assert not found.is_exact
    assert np.linalg.eigvalsh(approximate)[0] > -1e-8
    np.testing.assert_allclose(approximate[first, first], hessian[first, first], atol=1e-8)
    between = found.between({"a": x[first], "d": x[second]})
    assert between[0, 1] == pytest.approx(x[first] @ hessian[first, second] @ x[second])


@pytest.mark.parametrize("shared", [0, 400])
def test_the_covariance_is_the_inverse_before_and_after_a_removal(problem, monkeypatch, shared):
    patterns, design, x, prior, _ = problem
    monkeypatch.setattr(information, "SHARED_DIRECTIONS", shared)
    found = information_at(patterns, design, x, prior)
    precision, covariance, own = dense(found, design) + np.diag(prior), Covariance(found, design, prior), design.slices
    inverse = np.linalg.inv(precision)
    np.testing.assert_allclose(dense(covariance, design), inverse, atol=1e-10)
    np.testing.assert_allclose(covariance.diagonal(design), inverse.diagonal(), atol=1e-10)
    np.testing.assert_allclose(covariance.precision("b"), np.linalg.inv(inverse[own["b"], own["b"]]), atol=1e-7)

    rest = design.without(design.terms[1])
    kept = design.positions(rest.terms)
    smaller = np.linalg.inv(precision[np.ix_(kept, kept)])
    np.testing.assert_allclose(covariance.remove(design, "b", x)[kept], smaller @ (precision @ x)[kept], atol=1e-9)
    np.testing.assert_allclose(dense(covariance, rest), smaller, atol=1e-10)


def test_a_variable_is_credited_with_what_the_card_cannot_make_up_for(problem):
    patterns, design, x, prior, hessian = problem
    backfit, own = Backfit(design, information_at(patterns, design, x, prior), hessian @ x), design.slices
    for name, steps in (("a", 3), ("b", 4), ("a", 2)):
        backfit.put(name, Directions(np.eye(BINS - 1)[:, :steps], np.full(steps, 5.0)))
    others = [0, own["a"].start, own["a"].start + 1]
    explained = hessian[own["b"], others] @ np.linalg.inv(hessian[np.ix_(others, others)] + np.diag([0, 5, 5]))
    given = backfit.given_others("b")
    np.testing.assert_allclose(given.information, hessian[own["b"], own["b"]] - explained @ hessian[others, own["b"]])
    np.testing.assert_allclose(given.pull, (hessian @ x)[own["b"]] - explained @ (hessian @ x)[others])

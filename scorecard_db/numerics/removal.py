"""What a fitted model loses without one of its terms."""

from collections.abc import Collection

import numpy as np

from scorecard_db.numerics.arrays import Flags, Floats
from scorecard_db.numerics.design import Design, Effects, Term
from scorecard_db.numerics.fitting import Fit, Fitter, invert
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.numerics.quadratic import LinearConstraints, solve_qp

NEARLY_QUADRATIC = 0.002
"""Where a term moves the margins by less than this, in mean square, the quadratic model of the loss is enough."""
MANY_TERMS, PATTERNS_FOR_THE_REST = 16, 15_000
"""What that model misses is small and does not depend on the labels, so among many terms a sample measures it."""


class Removals:
    """The quadratic model of the loss at a fit."""

    def __init__(self, fitter: Fitter, fit: Fit, hessian: Floats) -> None:
        self.fitter, self.fit, self.hessian = fitter, fit, hessian
        self.covariance = invert(hessian)

    def step(self, term: Term) -> Floats:
        """The move that takes the term to zero, while the others make up for it as far as they can."""
        own = self.fit.design.slices[term.name]
        return np.asarray(-self.covariance[:, own] @ np.linalg.solve(self.covariance[own, own], self.fit.x[own]))

    def refit(self, term: Term) -> Fit:
        design = self.fit.design.without(term)
        return self.fitter.fit_for_loss(design, (self.fit.x + self.step(term))[self.fit.design.positions(design.terms)])

    def idle(self, candidates: Collection[str], least: float) -> dict[str, float]:
        """The candidates whose loss costs under `least`, with that cost. They leave one at a time, weakest first."""
        x, covariance, found = self.fit.x, self.covariance, {}
        left = {name: own for name, own in reversed(self.fit.design.slices.items()) if name in candidates}
        while left:
            rises = {name: float(x[at] @ np.linalg.solve(covariance[at, at], x[at])) / 2 for name, at in left.items()}
            weakest = min(rises, key=lambda name: float(f"{rises[name]:.4g}"))
            if rises[weakest] >= least:
                break
            found[weakest], own = rises[weakest], left.pop(weakest)
            gain = covariance[:, own] @ np.linalg.inv(covariance[own, own])
            x, covariance = x - gain @ x[own], covariance - gain @ covariance[own]
        return found

    def contributions(self, by_refit: bool) -> dict[str, float]:
        """The rise in mean loss without each term, once the others are fitted again.

        Unless `by_refit`, it is the loss after one Newton step of that refit, which is off only in the second order.
        """
        fit, design, patterns = self.fit, self.fit.design, self.fitter.patterns
        if by_refit:
            return {term.name: self.refit(term).loss - fit.loss for term in design.terms}
        gradient = design.pull(self.fitter.estimated_gradient(fit.effects, design.columns).effects)
        penalty = design.penalty(fit.x, hessian=True)
        unpenalised = self.hessian - np.asarray(penalty.hessian)
        if len(design.terms) >= MANY_TERMS:
            patterns = patterns.thinned(PATTERNS_FOR_THE_REST)
        margins = patterns.margins(fit.effects)
        here, residuals, irls_weights = (
            patterns.mean_loss(margins),
            patterns.residuals(margins),
            patterns.irls_weights(margins),
        )
        binding = design.constraints.active(fit.x)
        rises = {}
        for term in design.terms:
            step = self._bound_step(term, gradient + penalty.gradient, binding) if binding.any() else self.step(term)
            quadratic = float(step @ unpenalised @ step) / 2
            rises[term.name] = float(gradient @ step) + quadratic
            if not patterns.loss.is_quadratic and 2 * quadratic > NEARLY_QUADRATIC * irls_weights.sum():
                moved = patterns.margins(design.effects(step))
                beyond = patterns.mean_loss(margins + moved) - here - residuals @ moved - irls_weights @ moved**2 / 2
                rises[term.name] += float(beyond)
        return rises

    def _bound_step(self, term: Term, gradient: Floats, binding: Flags) -> Floats:
        design, x = self.fit.design, self.fit.x
        own, rest = design.slices[term.name], design.without(term)
        kept = design.positions(rest.terms)
        others = ~design.constraints.matrix[:, own].any(axis=1)
        pull = gradient[kept] - self.hessian[kept, own] @ x[own]
        step = -x
        bounds = design.constraints.take(others & binding)
        bounds = LinearConstraints(bounds.matrix[:, kept], bounds.lower, bounds.upper)
        step[kept] = solve_qp(self.hessian[np.ix_(kept, kept)], pull, bounds, at=x[kept])[0]
        return step


def correlations(patterns: Patterns, effects: Effects) -> Floats:
    """Between the columns' effects, over the working set. One that does not vary is correlated with none."""
    terms = [Term.single(column, entries) for column, entries in effects.columns.items()]
    gram = patterns.gram(Design(terms), patterns.share)
    covariance = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:])
    varies = covariance.diagonal() > 1e-12 * gram.diagonal()[1:] + 1e-24
    scale = np.where(varies, 1 / np.sqrt(np.where(varies, covariance.diagonal(), 1)), 0)
    correlation = covariance * scale * scale[:, None]
    np.fill_diagonal(correlation, 1)
    return np.asarray(correlation)

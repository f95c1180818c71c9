"""A sample that stands in for all the rows, once one pass has corrected its loss, gradient and Hessian at a point."""

from collections.abc import Iterable

import numpy as np

from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import AllRows, Design, Effects, Gradient
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.numerics.quadratic import Quadratic, hessian_of


class Anchor:
    """Approximates the loss on all the rows by the sample's, corrected by one exact pass at the point x.

    It serves models of one design's terms. The linear loss is exact everywhere, and the logistic close to the point.
    """

    def __init__(self, sample: Patterns, rows: AllRows, design: Design, x: Floats) -> None:
        self._sample, self._design, self._x = sample, design, x
        exact, own = rows.quadratic(design, design.effects(x)), sample.quadratic(design, design.effects(x))
        self._loss, self._gradient = exact.loss - own.loss, exact.gradient - own.gradient
        self.correction = hessian_of(exact) - hessian_of(own)
        self.irls_weights = sample.irls_weights(sample.margins(design.effects(x)))
        """The sample's, at the point. Only a change from these brings back its error."""
        self._terms = {term.column: (design.slices[term.name], np.linalg.pinv(term.basis)) for term in design.terms}

    def gradient(self, effects: Effects, columns: Iterable[int]) -> Gradient:
        """The approximate loss and gradient. The correction is only in the directions that the terms can move."""
        step = np.append(effects.intercept, np.zeros(self._design.size - 1)) - self._x
        for column, entries in effects.columns.items():
            own, to_coefficients = self._terms[column]
            step[own] += to_coefficients @ entries
        tilt = self._gradient + self.correction @ step
        loss, sampled = self._sample.gradient(effects, columns)
        for column, entries in sampled.columns.items():
            own, to_coefficients = self._terms[column]
            entries += tilt[own] @ to_coefficients
        loss += self._loss + float((self._gradient + tilt) @ step) / 2
        return Gradient(loss, sampled._replace(intercept=sampled.intercept + tilt[0]))

    def quadratic(self, design: Design, effects: Effects) -> Quadratic:
        (loss, gradient), at = self.gradient(effects, design.columns), self._design.positions(design.terms)
        hessian = self._sample.hessian(design, effects) + self.correction[np.ix_(at, at)]
        return Quadratic(loss, design.pull(gradient), hessian)

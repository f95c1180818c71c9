"""A short list from very many candidates, for a joint fit that could not take them all."""

from collections.abc import Collection, Sequence

import numpy as np

from scorecard_db.numerics.design import Design, Effects, Term
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.numerics.smoothing import FIRST_SPREAD


def screen(fitter: Fitter, terms: Sequence[Term], required: Collection[str], rows: float, most: int) -> set[str]:
    """The `most` that do best in forward selection, each entering as one column: its own smoothed curve."""
    patterns, null = fitter.patterns, Effects(fitter.null_intercept, {})
    columns = [term.column for term in terms]
    irls_weights = patterns.irls_weights(patterns.margins(null))
    gradient, by_code = fitter.estimated_gradient(null, columns).effects, patterns.sums(irls_weights, columns)
    curves, noise = [], []
    for term in terms:
        basis, column = term.basis, term.column
        information = rows * basis.T * by_code.columns[column] @ basis
        covariance = np.linalg.inv(information + np.eye(term.size) / FIRST_SPREAD**2)
        curves.append(Term.single(column, basis @ covariance @ (gradient.columns[column] @ basis)))
        noise.append(float(np.sum(covariance * information)))
    design = Design(curves)
    gram, slope = patterns.gram(design, irls_weights)[1:, 1:], design.pull(gradient)[1:]
    size, waiting = gram.diagonal().copy(), np.ones(len(terms), dtype=bool)
    kept = np.array([term.name in required for term in terms])
    for _ in range(min(max(most, int(kept.sum())), len(terms))):
        left = np.maximum(gram.diagonal(), 1e-3 * size + 1e-300)
        gain = np.where(kept, np.inf, np.round(rows * slope**2 / left - noise, 6))
        best = int(np.argmax(np.where(waiting, gain, -np.inf)))
        waiting[best], explained = False, gram[:, best] / left[best]
        slope, gram = slope - explained * slope[best], gram - np.outer(explained, gram[best])
    return {term.name for term, passed_over in zip(terms, waiting, strict=True) if not passed_over}

"""A short list from very many candidates, for a joint fit that could not take them all."""

from collections.abc import Collection, Sequence

import numpy as np

from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Effects, Term
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.numerics.removal import correlations
from scorecard_db.numerics.smoothing import FIRST_SPREAD


def screen(
    fitter: Fitter, terms: Sequence[Term], shares: Sequence[Floats], required: Collection[str], rows: float, most: int
) -> set[str]:
    """The `most` that do best in forward selection, each entering as one column: its own smoothed curve.

    `shares` are those of each term's codes in all the rows, so the working set gives only the curves' correlations.
    """
    patterns, null = fitter.patterns, Effects(fitter.null_intercept, {})
    irls_weight = float(patterns.irls_weights(patterns.margins(null)).sum())
    gradient = fitter.estimated_gradient(null, [term.column for term in terms]).effects
    curves, (scores, noise) = {}, np.zeros((2, len(terms)))
    for at, (term, share) in enumerate(zip(terms, shares, strict=True)):
        basis, pull = term.basis[:-1], rows * gradient.columns[term.column] @ term.basis
        information = rows * irls_weight * basis.T * share @ basis
        covariance = np.linalg.inv(information + np.eye(term.size) / FIRST_SPREAD**2)
        x = covariance @ pull
        curves[term.column] = term.basis @ x
        scores[at], noise[at] = pull @ x / np.sqrt(x @ information @ x + 1e-300), np.sum(covariance * information)

    alike, kept = correlations(patterns, Effects(0.0, curves)), np.array([term.name in required for term in terms])
    unexplained, waiting = np.ones(len(terms)), np.ones(len(terms), dtype=bool)
    # The rows of a Cholesky factor of the correlations, in the order of entry.
    factor = np.zeros((min(max(most, int(kept.sum())), len(terms)), len(terms)))
    for row in factor:
        left = np.maximum(unexplained, 1e-3)
        gain = np.where(kept, np.inf, np.round(scores**2 / left - noise, 6))
        best = int(np.argmax(np.where(waiting, gain, -np.inf)))
        waiting[best], row[:] = False, (alike[best] - factor[:, best] @ factor) / np.sqrt(left[best])
        scores, unexplained = scores - row * scores[best] / np.sqrt(left[best]), unexplained - row**2
    return {term.name for term, passed_over in zip(terms, waiting, strict=True) if not passed_over}

"""The Hessian of a joint fit of many variables' fine bins, and its inverse, at a cost that grows slowly with the bins.

Each variable's own block is exact. Two variables meet only along a few *shared* directions of each: its present curve,
and those that the rows settle best. What is left, such as a wiggle between neighbouring bins, is taken to be
uncorrelated with the other variables. In a small design every direction is shared, and nothing is approximate.

With z the shared coordinates of all the variables, x.H.x is the sum of x.own.x over the variables, plus z.across.z.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.numerics.design import Design, Effects
from scorecard_db.numerics.fitting import invert
from scorecard_db.numerics.patterns import Patterns

SHARED_DIRECTIONS = 400
"""Of all the variables together."""
FEWEST_SHARED = 6
"""Of one variable."""
PATTERNS_FOR_CORRELATIONS = 20_000
MANY_TERMS = 16
INTERCEPT = None

Name = str | None


def parts(design: Design) -> dict[Name, slice]:
    """Where the intercept and each term are among the coefficients."""
    return dict([(INTERCEPT, slice(0, 1)), *design.slices.items()])


class Block(NamedTuple):
    own: Floats
    loadings: Floats
    """[coefficient, shared direction]. The shared coordinates are x times this, and have an information of 1."""
    shared: slice
    """Their place among all the variables'."""


class Information:
    """At the coefficients x, where the patterns have these `irls_weights`. The prior only ranks the directions."""

    def __init__(self, patterns: Patterns, design: Design, x: Floats, prior: Floats, irls_weights: Floats) -> None:
        by_code = patterns.sums(irls_weights, design.columns)
        most = _most_shared([term.size for term in design.terms])
        directions: dict[Name, Floats] = {INTERCEPT: np.array([[by_code.intercept**-0.5]])}
        own: dict[Name, Floats] = {INTERCEPT: np.array([[by_code.intercept]])}
        for term in design.terms:
            at = design.slices[term.name]
            own[term.name] = term.basis.T * by_code.columns[term.column] @ term.basis
            directions[term.name] = _shared_directions(own[term.name], x[at], prior[at], most)
        shared = Design([replace(term, basis=term.basis @ directions[term.name]) for term in design.terms])
        self.blocks = {name: Block(own[name], own[name] @ directions[name], at) for name, at in parts(shared).items()}
        sample = patterns.thinned(PATTERNS_FOR_CORRELATIONS) if len(design.terms) >= MANY_TERMS else patterns
        self.across = _correlations_across(sample, shared, design.effects(x))
        self.is_exact = sample is patterns and all(term.size <= most for term in design.terms)

    def places(self, names: Iterable[Name]) -> Indices:
        """Of these variables' shared directions."""
        everywhere = np.arange(len(self.across))
        return np.concatenate([everywhere[self.blocks[name].shared] for name in names])

    def between(self, vectors: Mapping[Name, Floats]) -> Floats:
        """x.H.y for each pair of these vectors, each of which has the coefficients of one variable."""
        shared = np.zeros((len(vectors), len(self.across)))
        for row, (name, x) in zip(shared, vectors.items(), strict=True):
            row[self.blocks[name].shared] = x @ self.blocks[name].loadings
        own = [x @ self.blocks[name].own @ x for name, x in vectors.items()]
        return np.asarray(shared @ self.across @ shared.T + np.diag(own))

    def times(self, design: Design, x: Floats) -> Floats:
        blocks = [(self.blocks[name], x[at]) for name, at in parts(design).items()]
        shared = np.zeros(len(self.across))
        for block, own in blocks:
            shared[block.shared] = own @ block.loadings
        others = self.across @ shared
        return np.concatenate([block.own @ own + block.loadings @ others[block.shared] for block, own in blocks])


def _most_shared(sizes: list[int]) -> int:
    """The most directions that one variable may share, so that all of them together keep to the budget."""
    limits = range(max(sizes, default=0), FEWEST_SHARED, -1)
    return next((most for most in limits if np.minimum(sizes, most).sum() <= SHARED_DIRECTIONS), FEWEST_SHARED)


def _shared_directions(own: Floats, x: Floats, prior: Floats, most: int) -> Floats:
    """[coefficient, direction], each with an information of 1 and none with another."""
    # The slight tilt parts equal eigenvalues, whose vectors would otherwise depend on the last bits of the sums.
    scale = np.linspace(1, 1.001, len(prior)) / np.sqrt(prior)
    values, vectors = np.linalg.eigh(own * scale * scale[:, None])
    settled = np.flatnonzero(values > 1e-9 * values.max(initial=0))[::-1]
    directions = scale[:, None] * vectors[:, settled] / np.sqrt(values[settled])
    if len(settled) <= most:
        return np.asarray(directions)
    rest_of_curve = x @ own @ directions[:, most - 1 :]
    if (size := np.linalg.norm(rest_of_curve)) > 1e-6:
        directions[:, most - 1] = directions[:, most - 1 :] @ rest_of_curve / size
    return np.asarray(directions[:, :most])


def _correlations_across(patterns: Patterns, shared: Design, effects: Effects) -> Floats:
    """Between different variables' directions. Each one's own are made orthonormal on these very patterns."""
    gram = patterns.gram(shared, patterns.irls_weights(patterns.margins(effects)))
    least = 1e-6 * gram.diagonal()[1:].max(initial=0)
    for at in parts(shared).values():
        values, vectors = np.linalg.eigh(gram[at, at])
        is_seen = (values > least) | (at.start == 0)
        whitening = vectors[:, is_seen] / np.sqrt(values[is_seen]) @ vectors[:, is_seen].T
        gram[at] = whitening @ gram[at]
        gram[:, at] = gram[:, at] @ whitening
        gram[at, at] = 0
    return gram


class _Alone(NamedTuple):
    """One variable with its prior, as if the others were held still."""

    precision: Floats
    covariance: Floats
    loadings: Floats
    """Scaled so that the shared coordinates have a variance of 1."""
    moves: Floats
    """[coefficient, shared direction]: how its coefficients follow a move of those coordinates."""
    shared: slice


class Covariance:
    """The inverse of the information plus a diagonal prior, for the variables of a design.

    It is each variable's covariance alone, plus moves.(C - 1).moves', where C is that of the shared coordinates.
    """

    def __init__(self, information: Information, design: Design, prior: Floats) -> None:
        places = information.places(parts(design))
        precision, start = information.across[np.ix_(places, places)], 0
        self._alone: dict[Name, _Alone] = {}
        for name, at in parts(design).items():
            block = information.blocks[name]
            own = block.own + np.diag(prior[at])
            covariance = np.asarray(np.linalg.inv(own), dtype=float)
            shared = slice(start, start + block.loadings.shape[1])
            root = np.linalg.cholesky(block.loadings.T @ covariance @ block.loadings)
            loadings = np.asarray(np.linalg.solve(root, block.loadings.T).T, dtype=float)
            precision[shared] = root.T @ precision[shared]
            precision[:, shared] = precision[:, shared] @ root
            self._alone[name], start = _Alone(own, covariance, loadings, covariance @ loadings, shared), shared.stop
        self._of_shared = np.asfortranarray(invert(precision + np.eye(len(precision))))

    def times(self, design: Design, vector: Floats) -> Floats:
        pieces = [(self._alone[name], vector[at]) for name, at in parts(design).items()]
        shared = np.zeros(len(self._of_shared))
        for alone, own in pieces:
            shared[alone.shared] = own @ alone.moves
        added = self._of_shared @ shared - shared
        return np.concatenate([alone.covariance @ own + alone.moves @ added[alone.shared] for alone, own in pieces])

    def diagonal(self, design: Design) -> Floats:
        variances = []
        for name in parts(design):
            alone = self._alone[name]
            added = alone.moves @ self._of_shared[alone.shared, alone.shared] - alone.moves
            variances.append(alone.covariance.diagonal() + np.sum(added * alone.moves, axis=1))
        return np.concatenate(variances)

    def precision(self, name: str) -> Floats:
        """Of one variable's coefficients, while the others are free to move."""
        alone = self._alone[name]
        lost = alone.loadings - alone.loadings @ np.linalg.inv(self._of_shared[alone.shared, alone.shared])
        return np.asarray(alone.precision - lost @ alone.loadings.T)

    def remove(self, design: Design, name: str, x: Floats) -> Floats:
        """Holds a variable at 0 from now on, and gives the x at which the others make up for it as far as they can."""
        own, shared = design.slices[name], self._alone[name].shared
        gain = self._of_shared[:, shared] @ np.linalg.inv(self._of_shared[shared, shared])
        moved = gain @ (x[own] @ self._alone[name].loadings)
        steps = [self._alone[each].moves @ moved[self._alone[each].shared] for each in parts(design)]
        without: Floats = x - np.concatenate(steps)
        without[own] = 0
        self._of_shared = blas.dgemm(-1, gain, self._of_shared[shared].copy(), 1, self._of_shared, overwrite_c=True)
        return without

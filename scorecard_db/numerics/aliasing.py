"""Collinearity: terms that others already span, in whole or in part."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Design, Term

UNEXPLAINED = 1e-11
"""A direction is spanned by earlier terms if they leave less than this share of its variance."""
TIE_BREAK = 1e-3


class Alias(NamedTuple):
    term: Term
    partners: list[str]
    """The earlier terms that span it. With none, it is the intercept."""
    whole: bool


def resolve_aliases(design: Design, hessian: Floats) -> tuple[Design, list[Alias]]:
    """The design without terms that add nothing new. Where terms only share a part, they split its weight evenly."""
    scale = 1 / np.sqrt(np.where(hessian.diagonal() > 0, hessian.diagonal(), 1))
    scaled = hessian * scale * scale[:, None]
    factor, failed = lapack.dpotrf(scaled, lower=True)
    if not failed and factor.diagonal().min() ** 2 > UNEXPLAINED:
        return design, []

    # `spanning` turns the coefficients kept so far into independent directions, and `factor` is their Cholesky factor.
    spanning, factor = np.eye(design.size)[:, :1], np.ones((1, 1))
    kept: list[Term] = []
    aliases, open_directions = [], []
    for term in design.terms:
        own = design.slices[term.name]
        explained = solve_triangular(factor, spanning.T @ scaled[:, own], lower=True)
        left, directions = np.linalg.eigh(scaled[own, own] - explained.T @ explained)
        new = left > UNEXPLAINED
        padded = np.zeros((design.size, term.size))
        padded[own] = directions
        if not new.all():
            same = spanning @ solve_triangular(factor, explained @ directions[:, ~new], lower=True, trans="T")
            partners = [other.name for other in kept if np.abs(same[design.slices[other.name]]).max() > 1e-4]
            aliases.append(Alias(term, partners, whole=not new.any()))
            if not new.any():
                continue
            open_directions.append(padded[:, ~new] - same)
        kept.append(term)
        below = (explained @ directions[:, new]).T
        factor = np.block([[factor, np.zeros(below.T.shape)], [below, np.diag(np.sqrt(left[new]))]])
        spanning = np.hstack([spanning, padded[:, new]])
    if not open_directions:
        return Design(kept), aliases
    positions = design.positions(kept)
    directions = np.linalg.qr(np.hstack(open_directions)[positions])[0]
    directions[0] = 0
    return Design(kept, TIE_BREAK * directions.T / scale[positions]), aliases

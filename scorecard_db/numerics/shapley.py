"""Exact TreeSHAP for one leaf.

Take the features on the way to a leaf. For feature j, let o_j be 1 if a row meets all of the way's conditions on j,
and z_j the share of the training cover that does. Knowing only the features in S, the leaf is expected to add
its value x (product of o_j over S) x (product of z_j over the rest). That game is a product, so its Shapley values are

    phi_i = (o_i - z_i) x integral from 0 to 1 of the product over j != i of (z_j + (o_j - z_j) t) dt

The integrand is a polynomial, which Gauss-Legendre quadrature integrates exactly. A tree's values are the sum of its
leaves'. In this file `met` is o as [feature, case], `shares` is z, and the leaf's value is 1.
"""

from functools import cache

import numpy as np

from scorecard_db.numerics.arrays import Flags, Floats


def shapley_values(met: Flags, shares: Floats) -> Floats:
    """One leaf's Shapley values, as [feature, case].

    They add up to (1 if the leaf is reached) - (the product of the shares).
    """
    values = np.zeros(met.shape)
    for position, weight in _quadrature(len(shares)):
        product, ratios = _factors(met, shares, position)
        values += ratios * (weight * product)
    return values


def pair_sums(met: Flags, shares: Floats, amounts: Floats) -> Floats:
    """The sum over the cases of amount x the pair's interaction, as [feature, feature] above the diagonal.

    This is the Shapley-Taylor index: an effect of three or more features is shared equally among its pairs, which the
    weight 2 (1 - t) does. What the pairs leave is a sum of functions of one feature each.
    """
    sums = np.zeros((len(shares), len(shares)))
    for position, weight in _quadrature(len(shares)):
        product, ratios = _factors(met, shares, position)
        sums += 2 * (1 - position) * weight * (ratios * (product * amounts)) @ ratios.T
    return np.triu(sums, 1)


def _factors(met: Flags, shares: Floats, position: float) -> tuple[Floats, Floats]:
    """The product over all the features at t, and for each what turns its factor into o - z."""
    gaps = met - shares[:, None]
    factors = shares[:, None] + gaps * position
    # A factor is 0 only where o = z = 0, and there the whole game is 0.
    return factors.prod(axis=0), np.divide(gaps, factors, out=np.zeros(met.shape), where=factors != 0)


@cache
def _quadrature(features: int) -> list[tuple[float, float]]:
    """Positions in (0, 1) and their weights, exact up to the degree features - 1."""
    positions, weights = np.polynomial.legendre.leggauss((features + 1) // 2)
    return list(zip(((positions + 1) / 2).tolist(), (weights / 2).tolist(), strict=True))

"""The search for a table on two variables, against brute force and simulation."""

from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm

from scorecard_db.numerics.pairs import Levels, best_table, interaction_basis, quadrant_gains


def sums_of(effect, rng):
    information = rng.uniform(20, 60, effect.shape)
    return np.stack(
        [information * effect + np.sqrt(information) * rng.normal(size=effect.shape), information, information]
    )


def test_a_quadrant_gain_is_the_wald_test_of_a_product():
    rng = np.random.default_rng(0)
    sides = rng.random((2, 500)) < [[0.3], [0.6]]
    y = sides[0] + 0.5 * sides.all(axis=0) + rng.normal(size=500)
    fit = sm.OLS(y, sm.add_constant(np.vstack([sides, sides.all(axis=0)]).T.astype(float))).fit()
    found = quadrant_gains(sides, np.arange(2), y, np.ones(500))[0, 1]
    assert found == pytest.approx(fit.tvalues[-1] ** 2 * fit.scale, rel=1e-4)


def test_the_planted_table_is_found_beside_large_single_effects():
    rng = np.random.default_rng(1)
    first, second = np.array([0, 0, 1, 1, 1, 0]), np.array([0, 1, 2, 1, 0])
    effect = np.outer(first, np.take([0, 2, -2], second)) + 3 * np.arange(5)
    table = best_table(sums_of(effect, rng), (Levels(5, ordered=True), Levels(5, ordered=False)), 0)
    assert table.bands[0].tolist() == first.tolist()
    assert all(
        (table.bands[1][a] == table.bands[1][b]) == (second[a] == second[b]) for a, b in combinations(range(5), 2)
    )


@pytest.mark.parametrize("ordered", [True, False])
def test_noise_seldom_pays_for_the_search(ordered):
    rng, levels = np.random.default_rng(2), (Levels(6, ordered), Levels(7, ordered))
    surprises = [best_table(sums_of(np.zeros((7, 7)), rng), levels, 0).surprise for _ in range(100)]
    assert np.mean(np.array(surprises) > -np.log(0.05)) <= 0.08


def test_the_basis_leaves_single_effects_out_unless_they_are_carried():
    count = np.random.default_rng(3).uniform(1, 9, (2, 4))
    weighted = count * interaction_basis(count, (False, False)).T.reshape(3, 2, 4)
    assert np.allclose(weighted.sum(axis=1), 0, atol=1e-6)
    assert np.allclose(weighted.sum(axis=2), 0, atol=1e-6)
    assert [interaction_basis(count, each).shape[1] for each in [(True, False), (False, True), (True, True)]] == [
        4,
        6,
        7,
    ]

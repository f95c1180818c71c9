"""The figures on counts, against scikit-learn, SciPy and their definitions."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from scorecard_db.numerics.metrics import (
    discrimination,
    effective_rows,
    jeffreys,
    psi_terms,
    shift_limit,
    shift_statistic,
)

COUNT_PAIRS = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=1, max_size=8)


@given(COUNT_PAIRS.filter(lambda pairs: min(np.sum(pairs, axis=0)) >= 2))
def test_auc_ks_and_delong_interval_equal_those_of_the_rows(pairs):
    bad, good = np.transpose(pairs)
    bads, goods = (np.repeat(np.arange(len(pairs)), counts) for counts in (bad, good))
    found = discrimination(bad, good)

    assert found.auc == pytest.approx(roc_auc_score([1] * len(bads) + [0] * len(goods), [*bads, *goods]))
    assert found.ks == pytest.approx(stats.ks_2samp(bads, goods, method="asymp").statistic)
    wins = (bads[:, None] > goods) + 0.5 * (bads[:, None] == goods)
    error = math.sqrt(wins.mean(axis=1).var(ddof=1) / len(bads) + wins.mean(axis=0).var(ddof=1) / len(goods))
    assert found.auc_error == pytest.approx(error, abs=1e-7)


def test_one_class_has_no_auc():
    assert all(map(math.isnan, discrimination([0, 0], [3, 4]).figures().values()))


def binormal(separation, levels):
    """The chances of each score for a bad and for a good."""
    densities = stats.norm.pdf(np.linspace(-4, 4, levels), [[separation / 2], [-separation / 2]])
    return densities / densities.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("bads", [15, 50, 1_000])
@pytest.mark.parametrize(("separation", "levels"), [(0, 200), (0.3, 200), (1, 8), (1, 200), (2.5, 200)])
def test_the_intervals_cover_the_truth_even_with_few_bads_or_a_useless_score(separation, levels, bads):
    random, (bad, good) = np.random.default_rng(0), binormal(separation, levels)
    truth = discrimination(bad, good)
    draws = [discrimination(random.multinomial(bads, bad), random.multinomial(20 * bads, good)) for _ in range(300)]
    auc, ks = (np.array([getattr(each, name) for each in draws]).T for name in ("auc_interval", "ks_interval"))
    assert np.mean((auc[0] <= truth.auc) & (truth.auc <= auc[1])) >= 0.92
    assert np.mean((ks[0] <= truth.ks) & (truth.ks <= ks[1])) >= 0.92
    assert np.mean(ks[1] - ks[0]) < 2 * stats.kstwobign.ppf(0.95) * math.sqrt(1.05 / bads)  # Kolmogorov's band.


def test_with_many_bads_the_interval_is_delongs():
    found = discrimination(*np.round(binormal(1, 20) * [[500], [5_000]]))
    assert found.auc_interval == pytest.approx(found.auc + np.array([-1, 1]) * stats.norm.ppf(0.975) * found.auc_error)


def test_intervals_are_true_where_one_good_in_twenty_is_kept_and_weighted():
    random, (bad, good) = np.random.default_rng(0), binormal(1, 30)
    truth, covered = discrimination(bad, good).auc, []
    for _ in range(1_000):
        bads, goods = random.poisson(300 * bad).astype(float), random.poisson(500 * good).astype(float)
        low, high = discrimination(bads, 20 * goods, (bads, 400 * goods)).auc_interval
        size = effective_rows(bads.sum(), 20 * goods.sum(), bads.sum(), 400 * goods.sum())
        rate = bads.sum() / (bads.sum() + 20 * goods.sum())
        least, most, _ = jeffreys(rate * size, size, rate)
        covered.append([low < truth < high, least < 300 / 10_300 < most])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("rows", [1, 5, 12, 30, 48, 300, 30_000])
@pytest.mark.parametrize("shares", [[0.1] * 10, [0.6, 0.3, 0.07, 0.02, 0.01], [0.5, 0.5]], ids=len)
def test_the_test_of_a_shift_holds_its_level_at_any_size(rows, shares):
    random = np.random.default_rng(0)
    (limit, per_period), alarms = shift_limit(len(shares) - 1, 0.01), []
    for training in random.multinomial(3_000, shares, 100):
        statistics = shift_statistic(training, random.multinomial(rows, shares, (10, 24)), 3_000, np.array(rows))
        alarms.append([np.mean(statistics > limit), np.mean(statistics.max(1) > limit + per_period * math.log(24))])
    assert (np.mean(alarms, axis=0) < 0.025).all()


def test_the_statistic_of_a_large_sample_is_the_g_statistic():
    training, new = np.array([5e8, 3e8, 2e8]), np.array([5_200.0, 2_900, 1_900])
    expected = stats.power_divergence(new, training / 1e5, lambda_="log-likelihood").statistic
    assert shift_statistic(training, new, 1e9, new.sum()) == pytest.approx(expected, rel=1e-3)


@given(COUNT_PAIRS.filter(lambda pairs: min(np.sum(pairs, axis=0)) > 0))
def test_psi_terms_are_finite_and_never_negative(pairs):
    expected, actual = np.transpose(pairs)
    terms = psi_terms(expected, actual)
    assert np.isfinite(terms).all()
    assert (terms >= 0).all()
    if expected.all() and actual.all():
        assert terms.sum() == pytest.approx(stats.entropy(expected, actual) + stats.entropy(actual, expected))


def test_jeffreys_is_the_beta_posterior():
    bad, count, predicted = np.array([0.0, 7, 40]), np.array([50.0, 90, 40]), np.array([0.02, 0.03, 0.9])
    low, high, p_value = jeffreys(bad, count, predicted)
    posterior = stats.beta(bad + 0.5, count - bad + 0.5)
    assert low == pytest.approx([0, *posterior.ppf(0.025)[1:]])
    assert high == pytest.approx([*posterior.ppf(0.975)[:2], 1])
    assert p_value == pytest.approx(posterior.cdf(predicted))

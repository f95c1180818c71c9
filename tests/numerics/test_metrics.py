"""The figures on counts, against scikit-learn, SciPy and their definitions."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from scorecard_db.numerics.metrics import discrimination, jeffreys, psi_terms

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


def test_the_intervals_cover_the_truth_about_95_times_in_100():
    random, levels = np.random.default_rng(0), np.linspace(-2, 2, 15)
    bad, good = (stats.norm.pdf(levels, mean) / stats.norm.pdf(levels, mean).sum() for mean in (0.6, -0.4))
    truth = discrimination(bad, good)
    draws = [discrimination(random.multinomial(400, bad), random.multinomial(4000, good)) for _ in range(1000)]
    assert 0.93 < np.mean([each.auc_interval[0] < truth.auc < each.auc_interval[1] for each in draws]) < 0.97
    assert 0.92 < np.mean([each.ks_interval[0] < truth.ks < each.ks_interval[1] for each in draws]) < 0.99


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

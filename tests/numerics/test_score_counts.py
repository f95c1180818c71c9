"""Counts by score, against scikit-learn on the rows."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

from scorecard_db.numerics.score_counts import MAX_LEVELS, ScoreCounts

RANDOM = np.random.default_rng(0)
SCORES, WEIGHTS = RANDOM.normal(600, 40, 5_000).round(2), RANDOM.gamma(2, 1, 5_000)
CHANCE = expit((540 - SCORES) / 29)
BAD = RANDOM.random(5_000) < CHANCE


@pytest.mark.parametrize("sign", [1, -1])
def test_figures_equal_those_of_the_rows(sign):
    found = ScoreCounts.of(sign * SCORES, WEIGHTS, WEIGHTS * BAD, CHANCE, higher_is_safer=sign > 0).figures()
    false_positive, true_positive, _ = metrics.roc_curve(BAD, CHANCE, sample_weight=WEIGHTS)
    assert found["ks"] == pytest.approx((true_positive - false_positive).max())
    oracles = {"auc": metrics.roc_auc_score, "log_loss": metrics.log_loss, "brier": metrics.brier_score_loss}
    for name, oracle in oracles.items():
        assert found[name] == pytest.approx(oracle(BAD, CHANCE, sample_weight=WEIGHTS))


def test_bands_and_levels_recount_from_the_rows():
    counts = ScoreCounts.of(SCORES, WEIGHTS, WEIGHTS * BAD, higher_is_safer=True)
    cuts, weights = counts.bands()
    assert weights == pytest.approx(np.bincount(np.digitize(SCORES, cuts), WEIGHTS))
    assert weights == pytest.approx([WEIGHTS.sum() / 10] * 10, rel=0.02)
    score, count, bad = np.array(counts.levels()).T
    assert len(score) <= MAX_LEVELS
    assert (score @ count, bad.sum()) == pytest.approx((SCORES @ WEIGHTS, WEIGHTS @ BAD))

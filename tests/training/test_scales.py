"""A fixed range of scores, and base points spread over the variables."""

import numpy as np
import pytest
from scipy.special import logit

import scorecard_db as sdb
from tests.conftest import VARIABLES


def fit(book, **scale):
    return sdb.fit(book, target="bad", include=VARIABLES, spec={"scale": scale})


def extremes(card):
    points = card.table().groupby("variable")["points"]
    return [card.base_points + points.min().sum(), card.base_points + points.max().sum()]


@pytest.mark.parametrize(
    ("ends", "more"),
    [([300, 850], {}), ([300, 850], {"round": False}), ([0, 100], {"higher": "riskier", "base": "spread"})],
    ids=str,
)
def test_a_range_is_met_exactly_and_the_probabilities_stay_true(book, ends, more):
    card, exact = fit(book, range=ends, **more), fit(book, round=False)
    assert extremes(card) == pytest.approx(ends, abs=1e-9)
    moved = logit(card.score(book)["probability"]) - logit(exact.score(book)["probability"])
    a_point = np.log(2) / card.record.scale.pdo
    assert abs(moved.mean()) < a_point and np.abs(moved).max() < len(VARIABLES) * 1.5 * a_point
    np.testing.assert_allclose(sdb.fit(book, target="bad", spec=card.spec).score(book), card.score(book), atol=1e-4)


def test_spread_base_points_change_no_score_and_no_reason(book):
    card, spread = fit(book), fit(book, base="spread")
    assert spread.base_points == 0 and spread.table()["points"].min() > 0
    assert np.ptp(spread.summary()["min_points"]) <= 1
    assert spread.score(book, reasons=3).equals(card.score(book, reasons=3))


def test_trees_have_no_range(book):
    with pytest.raises(sdb.ScorecardError, match="range"):
        sdb.boost(book, target="bad", include=VARIABLES, rounds=10, spec={"scale": {"range": [300, 850]}})


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"scale": {"range": [850, 300]}}, "lowest score and then the highest"),
        ({"scale": {"range": [0.5, 300]}}, "whole numbers"),
        ({"scale": {"base": "spread", "points": 0}}, "Raise scale.points by"),
        ({"scale": {"range": [0, 100]}, "model": {"encoding": "raw"}}, "need bins"),
        (
            {"scale": {"range": [0, 100]}, "constraints": {"name": "income", "=": ["0:5"], "unit": "points"}},
            "in points",
        ),
    ],
)
def test_refusals(book, spec, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.fit(book, target="bad", include=VARIABLES, spec=spec)

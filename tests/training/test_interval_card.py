"""The table of points per interval, against the booster itself and against plain least squares."""

import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb
from tests.trees.boosters import applicants, around_thresholds, assert_as_xgboost, matrix, stumps, trained


def log_odds(model, frame):
    probability = model.score(frame).probability.to_numpy()
    return np.log(probability / (1 - probability))


@pytest.mark.parametrize("depth", [1, 3])
def test_an_additive_booster_gives_an_exact_card_even_where_no_row_falls(depth, tmp_path):
    frame, labels = applicants()
    booster = trained(frame, labels, 25, max_depth=depth, interaction_constraints=[[name] for name in frame])
    card = sdb.from_booster(booster).to_scorecard(frame.dropna().head(40))
    assert (card.exact, card.variance_kept, len(card.interactions())) == (True, 1, 0)
    assert card.dropped().variable.tolist() == ["constant"]
    card.save(tmp_path / "card.json")
    rows = around_thresholds(booster, frame)
    assert_as_xgboost(sdb.load(tmp_path / "card.json").score(rows), booster, rows)


def test_the_table_counts_the_labels_and_is_centred():
    frame, labels = applicants()
    rows = frame.assign(status=np.where(labels, "bad", "paid"), w=1 + np.arange(len(frame)) % 3)
    model = sdb.from_booster(trained(frame, labels, max_depth=1))
    card = model.to_scorecard(rows, target="status", bad="bad", weight="w")
    table = card.table().assign(mass=lambda table: table["count"] * table.points).groupby("variable")
    np.testing.assert_allclose(table[["count", "bad"]].sum(), [[rows.w.sum(), rows.w @ labels]] * len(card.variables))
    np.testing.assert_allclose(table.mass.sum(), 0, atol=1e-8)
    assert card.performance().gini[0] == pytest.approx(card.evaluate(rows).gini, abs=2e-3)
    assert card.stability(rows).psi.max() < 1e-3

    whole = model.to_scorecard(frame, round=True)
    assert whole.table().points.dtype.kind == "i"
    assert np.abs(whole.score(frame).score - model.score(frame).score).max() <= (len(whole.variables) + 1) / 2
    assert whole.table().groupby("variable").bad.sum().iloc[0] == pytest.approx(model.score(frame).probability.sum())
    assert any("no labels" in notice for notice in whole.notices)


def test_a_deeper_booster_gives_the_least_squares_card_and_names_the_pair():
    frame, _ = applicants(4000)
    risk = 0.1 + 0.1 * frame.guarantor + 0.6 * ((frame.age < 35) & (frame.home == "rent"))
    booster = trained(frame, np.random.default_rng(0).random(4000) < risk, 12, max_bin=16)
    card = sdb.from_booster(booster).to_scorecard(frame)
    margin = booster.predict(matrix(frame), output_margin=True).astype(float)
    assert not card.exact
    assert card.variance_kept == pytest.approx(1 - np.var(margin - log_odds(card, frame)) / np.var(margin), abs=1e-6)

    points = card.score(frame, points=True).filter(like="points_")
    design = pd.get_dummies(points.astype(str)).to_numpy(dtype=float)
    best = 1 - np.var(margin - design @ np.linalg.lstsq(design, margin)[0]) / np.var(margin)
    assert best - 1e-5 < card.variance_kept <= best + 1e-6 < 0.99

    pairs = card.interactions()
    assert {pairs["first"][0], pairs["second"][0]} == {"age", "home"}
    assert pairs.share.sum() == pytest.approx(1 - card.variance_kept, abs=1e-3)
    assert any("age with home" in notice for notice in card.notices)


def test_max_bins_merges_intervals_and_says_what_is_kept():
    frame, labels = applicants(2000)
    model = sdb.from_booster(trained(frame, labels, 60, max_depth=1))
    card = model.to_scorecard(frame, max_bins=2)
    assert card.table().query("bin_id >= 0").groupby("variable").size().max() == 2
    margin = log_odds(model, frame)
    assert not card.exact
    assert 0.7 < card.variance_kept == pytest.approx(1 - np.var(margin - log_odds(card, frame)) / np.var(margin))


def test_more_intervals_than_a_card_holds():
    model = sdb.from_booster(stumps([(0, threshold, 0, 0.01) for threshold in range(300)], -2))
    card = model.to_scorecard(pd.DataFrame({"f0": np.arange(300) + 0.5}))
    assert (card.exact, len(card.table())) == (False, 251)
    assert card.variance_kept > 0.999


def test_its_spec_fits_the_same_intervals_to_the_labels():
    frame, labels = applicants()
    card = sdb.from_booster(trained(frame, labels, 12, max_depth=1)).to_scorecard(frame)
    refitted = sdb.fit(frame.assign(bad=labels), target="bad", spec=card.spec)
    assert refitted.table()[["bin_id", "rows"]].equals(card.table()[["bin_id", "rows"]])


def test_the_table_shows_xgboost_s_own_thresholds():
    frame = pd.DataFrame({"years": np.arange(600) % 3, "ratio": np.arange(600) % 2 / 10})
    booster = trained(frame, (frame["years"] == 2) | (frame["ratio"] > 0), 10, max_depth=1)
    shown = set(sdb.from_booster(booster).to_scorecard(frame).table()["bin"])
    assert {"[2, inf)", "(-inf, 0.1)"} <= shown


def test_refusals():
    frame, labels = applicants()
    model = sdb.from_booster(trained(frame, labels))
    with pytest.raises(sdb.ScorecardError, match="from 2 to 250"):
        model.to_scorecard(frame, max_bins=1)
    with pytest.raises(sdb.ScorecardError, match="the same score"):
        model.to_scorecard(frame.head(1))
    with pytest.raises(sdb.ScorecardError, match="'age'"):
        model.to_scorecard(frame.drop(columns="age"))
    with pytest.raises(sdb.ScorecardError, match="no rows"):
        model.to_scorecard(frame.head(0))
    with pytest.raises(sdb.ScorecardError, match="no splits"):
        sdb.from_booster(trained(frame, labels, gamma=1e9)).to_scorecard(frame)

"""The default card is one that a model committee can sign, and a validator can follow."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import scorecard_db as sdb
from benchmarks.committee import objections

FREE = {"model": {"signs": "free"}}


def labelled(frame, margin, seed=0):
    return frame.assign(bad=np.random.default_rng(seed + 1_000).random(len(frame)) < expit(np.asarray(margin)))


def ordinary_points(card, name):
    return card.table(name).query("bin_id >= 0")["points"].to_numpy()


def suppressed(rows=6_000):
    """Alone, more debt goes with less risk. Given the income, it goes with more."""
    rng = np.random.default_rng(0)
    income = rng.normal(size=rows)
    debt = 0.8 * income + 0.6 * rng.normal(size=rows)
    return labelled(pd.DataFrame({"income": income, "debt": debt}), -2 - 1.5 * income + 0.7 * debt)


def tangled(seed, rows=3_000):
    """Correlated numbers and categories with missing values, whose effects have any sign."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, 6)) + 0.7 * rng.normal(size=(rows, 6))
    margin = -1.5 + x @ rng.normal(0, 0.5, 6) + 0.15 * x[:, 0] ** 2
    frame = pd.DataFrame(x[:, :5]).add_prefix("x").assign(kind=[f"k{each:.0f}" for each in np.abs(2 * x[:, 5] + 3)])
    frame["x1"] = frame["x1"].mask(rng.random(rows) < 0.2 * expit(x[:, 2]))
    return labelled(frame, margin, seed)


def test_a_variable_that_would_run_against_its_own_risk_is_left_off():
    frame = suppressed()
    card, free = sdb.fit(frame, target="bad"), sdb.fit(frame, target="bad", spec=FREE)
    assert (np.diff(ordinary_points(free, "debt")) < 0).all()
    assert card.variables == ["income"]
    (debt,) = card.dropped().itertuples()
    assert "against its own bad rates" in debt.reason
    assert (debt.challenger, debt.correlation) == ("income", pytest.approx(0.75, abs=0.1))
    assert debt.iv > 0.1


@pytest.mark.parametrize(
    "spec",
    [
        {"selection": {"force": ["debt"]}},
        {"selection": {"criterion": "none"}, "model": {"solver": "newton"}},
        {"selection": {"force": ["debt"]}, "variables": {"debt": {"cuts": [-1, 0, 1]}}},
        {"selection": {"force": ["debt"]}, "binning": {"method": "quantile"}},
        {"model": {"encoding": "woe", "signs": "own"}},
        {"model": {"penalty": 0, "signs": "own"}},
    ],
)
def test_a_variable_that_must_stay_is_held_to_its_own_risk(spec):
    assert (np.diff(ordinary_points(sdb.fit(suppressed(), target="bad", spec=spec), "debt")) >= 0).all()


def test_a_stated_shape_overrules_the_own_risk():
    card = sdb.fit(suppressed(), target="bad", spec={"variables": {"debt": {"shape": "increasing"}}})
    assert (np.diff(ordinary_points(card, "debt")) < 0).all()


@pytest.mark.parametrize("seed", range(5))
def test_a_committee_has_nothing_to_query_and_the_pinned_spec_agrees(seed):
    frame = tangled(seed)
    card = sdb.fit(frame, target="bad")
    found = objections(card.table(), {f"x{at}" for at in range(5)})
    assert (found["Against own risk"], found["Small steps"]) == (0, 0)
    assert sdb.fit(frame, target="bad", spec=card.spec).table().points.tolist() == card.table().points.tolist()


def test_a_turn_needs_the_variables_own_bad_rates_to_show_it():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 8_000)
    other = x + rng.normal(0, 0.7, 8_000)
    frame = labelled(pd.DataFrame({"x": x, "other": other}), -2 + 0.7 * np.abs(x) + 1.1 * other)
    shapes = [sdb.fit(frame, target="bad", spec=spec).summary().set_index("variable")["shape"] for spec in ({}, FREE)]
    assert [each["x"] for each in shapes] == ["increasing", "valley"]


@pytest.mark.parametrize("encoding", ["dummy", "woe"])
def test_monotone_takes_the_direction_of_the_rows_and_no_turn(encoding):
    x = np.random.default_rng(0).uniform(-2, 1.4, 4_000)
    frame = labelled(pd.DataFrame({"x": x}), -2.5 + 0.9 * x**2)
    for shape, found in (("auto", "valley"), ("monotone", "decreasing")):
        card = sdb.fit(frame, target="bad", spec={"model": {"encoding": encoding}, "binning": {"shape": shape}})
        assert card.summary()["shape"].tolist() == [found]


def test_a_missing_bin_stays_on_the_side_of_its_own_bad_rate():
    rng = np.random.default_rng(0)
    score = rng.normal(size=8_000)
    no_file = rng.random(8_000) < 0.4 * expit(3 * score - 2)
    months = np.where(no_file, np.nan, rng.normal(size=8_000))
    margin = -2 + 1.3 * score - 0.5 * no_file + 0.5 * np.nan_to_num(months)
    frame = labelled(pd.DataFrame({"score": score, "months": months}), margin)
    own, free = (sdb.fit(frame, target="bad", spec=spec).table("months").set_index("bin_id") for spec in ({}, FREE))
    assert own.woe[-1] > 0.3
    assert own.points[-1] <= 0 < free.points[-1]


@pytest.mark.parametrize(("rows", "columns"), [(200, 10), (500, 30), (4_000, 15)])
def test_noise_is_left_off(rows, columns):
    frames = (pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))) for seed in range(4))
    cards = [sdb.fit(labelled(each.add_prefix("x"), -2.2, at), target="bad") for at, each in enumerate(frames)]
    assert sum(len(card.variables) for card in cards) <= 2


def test_few_bads_get_a_notice_unless_the_card_is_measured_fairly():
    frame = suppressed(500)
    assert any("flatters" in each for each in sdb.fit(frame, target="bad").notices)
    assert not any("flatters" in each for each in sdb.fit(frame, target="bad", spec={"holdout": {"folds": 2}}).notices)


def test_the_log_accounts_for_every_candidate_and_correlations_are_those_of_the_points():
    frame = tangled(1)
    card = sdb.fit(frame, target="bad", spec={"scale": {"round": False}})
    last = card.steps().groupby("variable")["action"].last()
    assert last.to_dict() == {name: "keep" if name in card.variables else "remove" for name in frame.columns[:-1]}
    points = card.score(frame, points=True).iloc[:, -len(card.variables) :].to_numpy()
    assert card.correlations().to_numpy() == pytest.approx(np.corrcoef(points.T), abs=1e-3)


def test_intervals_cover_the_true_points():
    effects, covered = np.array([[-0.6, -0.1, 0.2, 0.5], [0.3, 0.1, -0.1, -0.3]]), []
    spec = {"binning": {"shape": "none"}, "variables": {name: {"cuts": [1, 2, 3]} for name in "ab"}}
    spec |= {"scale": {"round": False}, "selection": {"criterion": "none"}}
    for seed in range(20):
        bins = np.random.default_rng(seed).integers(4, size=(1_500, 2))
        true = effects[[0, 1], bins]
        frame = labelled(pd.DataFrame(bins, columns=["a", "b"]), true.sum(axis=1) - 1.5, seed)
        table = sdb.fit(frame, target="bad", spec=spec).table().query("bin_id >= 0")
        points = -20 / np.log(2) * (effects - true.mean(axis=0)[:, None]).ravel()
        covered += list((table.points_low <= points) & (points <= table.points_high))
    assert 0.92 <= np.mean(covered) < 1


@pytest.mark.parametrize("cuts", [None, [30, 45, 60, 70]])
def test_protected_ages_have_at_least_the_points_of_every_younger_bin(cuts):
    age = np.random.default_rng(0).integers(18, 85, 6_000)
    frame = labelled(pd.DataFrame({"age": age}), -2.5 + ((age - 52) / 25) ** 2)
    ages = pd.DataFrame({"age": range(18, 85)})
    for keys, holds in (({}, False), ({"protect_from": 62}, True)):
        card = sdb.fit(frame, target="bad", spec={"variables": {"age": keys | ({"cuts": cuts} if cuts else {})}})
        scores = card.score(ages)["score"]
        assert (scores[ages.age >= 62].min() >= scores[ages.age < 62].max()) == holds
    assert scores.nunique() > 1
    assert card.score(frame)["probability"].mean() == pytest.approx(frame.bad.mean(), rel=0.02)

"""Crossed characteristics, and the search for them."""

import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import scorecard_db as sdb

CROSS = {"variables": {"age_by_home": {"cross": ["age", "home"]}}}
INCLUDE = ["age", "home", "debt", "age_by_home"]


def applicants(size, seed=0, interaction=1.6):
    """Young renters and those of unknown age who rent are riskier than age and home alone say."""
    rng = np.random.default_rng(seed)
    age = np.where(rng.random(size) < 0.1, np.nan, rng.integers(18, 70, size))
    home, debt = rng.choice(["own", "rent", "Mortgage"], size), rng.random(size).round(3)
    margin = -1.5 - 0.03 * np.nan_to_num(age - 40) + 0.4 * (home == "rent") + 1.5 * (debt - 0.5)
    margin += interaction * (~(age >= 35) & (home == "rent"))
    noise = pd.DataFrame(rng.normal(size=(size, 3))).add_prefix("noise")
    return noise.assign(age=age, home=home, debt=debt, bad=(rng.random(size) < expit(margin)).astype(int))


@pytest.fixture(scope="module")
def rows():
    return applicants(6_000)


@pytest.fixture(scope="module")
def card(rows):
    return sdb.fit(rows, target="bad", include=INCLUDE, spec=CROSS | {"reasons": {"codes": {"age": "A1"}}})


def cells(card, name="age_by_home"):
    return card.table(name).query("bin_id >= 0")


def test_the_cells_are_readable_and_leave_single_effects_to_the_variables(card, rows):
    assert card.variables == ["age", "home", "debt", "age_by_home"]
    assert card.inputs == ["age", "home", "debt"]
    table = cells(card)
    young_renters = table.set_index("bin").loc["age: (-inf, 35) or missing; home: rent"]
    assert young_renters.rows == (~(rows.age >= 35) & (rows.home == "rent")).sum()
    assert young_renters.points == table.points.min()
    assert table.rows.sum() == len(rows)
    weighted = (table.rows * table.weight).to_numpy().reshape(2, 2)
    assert np.allclose([weighted.sum(axis=0), weighted.sum(axis=1)], 0, atol=1e-3)
    assert not card.notices


def test_an_unpenalised_cross_is_the_regression_with_a_product(rows):
    bands = [{"cuts": [35], "missing": 0}, {"groups": [["own", "Mortgage"], ["rent"]]}]
    variables = {
        "age": {"cuts": [35], "missing": 0},
        "home": bands[1],
        "both": {"cross": ["age", "home"], "bands": bands},
    }
    spec = {"model": {"penalty": 0}, "variables": variables, "scale": {"round": False}}
    found = sdb.fit(rows, target="bad", include=["age", "home", "both"], spec=spec)
    old, rents = rows.age >= 35, rows.home == "rent"
    oracle = sm.Logit(rows.bad, sm.add_constant(np.column_stack([old, rents, old & rents]).astype(float))).fit(disp=0)
    assert np.allclose(found.score(rows).probability, oracle.predict(), atol=1e-6)
    alone = sdb.fit(rows, target="bad", include=["both"], spec=spec)
    assert np.allclose(alone.score(rows).probability, oracle.predict(), atol=1e-6)


@pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")
def test_python_sql_and_the_saved_card_agree(card, tmp_path):
    new = applicants(60, seed=1).assign(home=["rent", "RENT ", "own", None, "boat", "mortgage"] * 10)
    expected = card.score(new, points=True, reasons=3)
    assert (expected.points_age_by_home[3::6] == cells(card).points.min()).all()
    card.save(tmp_path / "card.json")
    loaded, lite = sdb.load(tmp_path / "card.json"), sqlite3.connect(":memory:")
    new.to_sql("new", lite, index=False)
    in_sqlite = pd.read_sql(loaded.to_sql("sqlite", source="new", points=True, reasons=3), lite)
    in_duckdb = duckdb.sql(loaded.to_sql("duckdb", source="new", points=True, reasons=3)).df()
    for found in (in_sqlite, in_duckdb):
        pd.testing.assert_frame_equal(found.fillna(""), expected.fillna(""), check_dtype=False)
    assert loaded.verify()
    assert [card.score_one(row)["score"] for row in new.to_dict("records")] == expected.score.tolist()


def test_its_shortfall_is_shared_between_its_two_variables(card, rows):
    scored = card.score(rows[:300], points=True, reasons=1)
    short = {each.name: each.baseline - scored[f"points_{each.name}"] for each in card.record.variables}
    half = short.pop("age_by_home") / 2
    total = pd.DataFrame(short).assign(age=short["age"] + half, home=short["home"] + half)
    assert scored.reason_1.fillna("").tolist() == total.idxmax(axis=1).where(total.max(axis=1) > 0, "").tolist()


def test_the_pinned_spec_fits_the_same_card_and_takes_constraints(card, rows, tmp_path):
    card.save_spec(tmp_path / "card.toml")
    again = sdb.fit(rows, target="bad", spec=tmp_path / "card.toml")
    assert again.table()[["variable", "bin", "points"]].equals(card.table()[["variable", "bin", "points"]])
    fixed = sdb.fit(
        rows, target="bad", spec=CROSS | {"constraints": [{"name": "age_by_home", "=": ["0:5"], "unit": "points"}]}
    )
    assert cells(fixed).points.iloc[0] == 5


def test_it_is_monitored_and_reported_like_any_other(card, rows, tmp_path):
    drifted = card.stability(rows.assign(home=np.where(rows.age < 35, "rent", rows.home))).set_index("variable")
    assert drifted.psi["age_by_home"] > 0.25
    assert drifted.psi["age"] == pytest.approx(0, abs=1e-9)
    assert "or missing; home: rent" in card.report(tmp_path / "report.html", rows).read_text(encoding="utf-8")


@pytest.mark.parametrize("model", [{}, {"encoding": "woe"}, {"loss": "linear"}, {"working_set": 10_000}])
def test_the_search_finds_the_pair_and_no_other(rows, model):
    found = sdb.fit(rows, target="bad", spec={"model": model, "selection": {"max_pairs": 3}})
    assert [name for name in found.variables if "_by_" in name] == ["age_by_home"]
    assert sdb.fit(rows, target="bad", spec=found.spec).table().points.tolist() == pytest.approx(
        found.table().points.tolist()
    )


def test_it_looks_among_candidates_that_add_nothing_alone_and_derived_ones(tmp_path):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.random((4_000, 6)) + 1).add_prefix("x").assign(flag=rng.random(4_000) < 0.5)
    frame["bad"] = rng.random(4_000) < expit(1.6 * (frame.flag ^ (frame.x0 > frame.x1)) + 2 * frame.x2 - 5)
    spec = {"variables": {"ratio": {"expression": "x0 / x1"}}}
    plain = sdb.fit(frame, target="bad", spec=spec)
    assert plain.variables == ["x2"]
    assert "between flag and ratio" in plain.report(tmp_path / "report.html").read_text(encoding="utf-8")
    found = sdb.fit(frame, target="bad", spec=spec | {"selection": {"max_pairs": 1}})
    assert (found.variables, sorted(found.inputs)) == (["x2", "flag_by_ratio"], ["flag", "x0", "x1", "x2"])
    assert sdb.fit(frame, target="bad", spec=found.spec).score(frame).score.equals(found.score(frame).score)
    assert found.verify()


def test_rows_without_an_interaction_get_no_table():
    for seed in range(3):
        found = sdb.fit(applicants(3_000, seed, interaction=0), target="bad", spec={"selection": {"max_pairs": 5}})
        assert not [name for name in found.variables if "_by_" in name]
        assert "No pair" in found.notices[0]


def test_bin_chooses_its_cells_from_the_bad_rates(rows):
    bins = sdb.bin(rows, target="bad", include=["age_by_home"], spec=CROSS)
    table = bins.table().query("bin_id >= 0")
    assert 4 <= len(table) <= 8
    assert bins.convert(rows, to="bin").bin_age_by_home.value_counts().sort_index().tolist() == table.rows.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cross": ["age", "hme"]}, "Did you mean 'home'"),
        ({"cross": ["age", "age"]}, "two different variables"),
        ({"cross": ["age", "bad"]}, "target"),
        ({"cross": ["age", "home"], "cuts": [3]}, "takes no cuts"),
        ({"cross": ["age", "debt"], "bands": [{"cuts": [30, 40]}, {"cuts": [0.3, 0.6]}]}, "at most 8 cells"),
        ({"cross": ["age", "debt"], "bands": [{"cuts": [30], "missing": 3}, {"cuts": [0.3]}]}, "skip a number"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.fit(rows[:500], target="bad", spec={"variables": {"both": options}})

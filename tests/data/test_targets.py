"""Which rows are bad, which are left out, and fits past the working set."""

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import scorecard_db as sdb

WOE = {"model": {"encoding": "woe"}}


def loans(rows, variables=3, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, variables)) + 0.5 * rng.normal(size=(rows, 1))
    frame = pd.DataFrame(values.round(2)).add_prefix("x")
    return frame.assign(y=(rng.random(rows) < expit(values @ np.linspace(0.6, 0.1, variables) - 2)).astype(int))


@pytest.mark.parametrize(
    ("labels", "named"),
    [
        ((False, True), {}),
        (("no", "Yes "), {}),
        ((False, True), {"bad": "yes"}),
        ((1, 2), {"bad": "2"}),
        ((1.0, 2.0), {"bad": 2}),
        (("paid", "late"), {"good": "PAID"}),
        (("none", "late"), {"bad": "late"}),
    ],
)
def test_any_spelling_of_two_labels_gives_one_card(labels, named):
    frame = loans(800)
    spelled = frame.assign(y=frame.y.map(dict(enumerate(labels))))
    card, plain = sdb.fit(spelled, target="y", spec=WOE, **named), sdb.fit(frame, target="y", spec=WOE)
    assert card.table().equals(plain.table())
    assert card.evaluate(spelled).gini == pytest.approx(plain.record.performance[0].figures["gini"])


def test_a_third_label_is_refused_with_its_count_or_left_out_and_counted():
    frame = loans(800)
    frame["y"] = frame.y.map({0: "paid", 1: "late"}).mask(frame.index < 40, "open").mask(frame.index >= 790)
    with pytest.raises(sdb.ScorecardError, match=r"has 3 values: paid \(\d+\), late \(\d+\), open \(40\).*good="):
        sdb.fit(frame, target="y", bad="late")
    card = sdb.fit(frame, target="y", bad="late", good="paid", spec=WOE)
    assert card.record.population.left_out == {"no label": 10, "neither bad nor good": 40}
    assert card.table().equals(sdb.fit(frame[40:790], target="y", bad="late", spec=WOE).table())


@pytest.mark.parametrize(
    ("changes", "named", "message"),
    [
        ({"y": 0}, {}, "one value"),
        ({"y": np.nan}, {}, "no rows to train on"),
        ({}, {"bad": "late"}, "None is 'late'"),
        ({"w": -1}, {"weight": "w"}, "negative in 50 rows"),
        ({"w": np.nan}, {"weight": "w"}, "missing or infinite"),
        ({"w": 0}, {"weight": "w"}, "every weight is 0"),
        ({"y": np.arange(50)}, {}, 'loss = "linear"'),
        ({}, {"include": ["x9"]}, "no column 'x9'"),
    ],
)
def test_a_bad_target_or_weight_is_refused_and_leaves_nothing(changes, named, message):
    con = duckdb.connect()
    con.from_df(loans(50).assign(**changes)).create("loans")
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.fit("loans", con=con, target="y", **named)
    assert con.sql("SELECT table_name FROM information_schema.tables").fetchall() == [("loans",)]


def test_a_fractional_target_is_a_good_and_a_bad_row_with_those_weights():
    frame = loans(1_500).assign(y=lambda rows: expit(rows.x0 - 1).round(3))
    split = pd.concat([frame.assign(y=1, w=frame.y), frame.assign(y=0, w=1 - frame.y)])
    fractional = sdb.fit(frame, target="y").table()
    weighted = sdb.fit(split, target="y", weight="w", spec={"model": {"weights": "frequency"}}).table()
    assert fractional[["bin", "points"]].equals(weighted[["bin", "points"]])


def test_a_population_bad_rate_moves_only_the_base():
    frame = loans(2_000)
    plain, corrected = (
        sdb.fit(frame, target="y", spec={"scale": {"round": False} | more})
        for more in ({}, {"population_bad_rate": 0.02})
    )
    odds_ratio = (0.98 / 0.02) / ((1 - frame.y.mean()) / frame.y.mean())
    assert corrected.base_points - plain.base_points == pytest.approx(20 * np.log2(odds_ratio))
    assert corrected.table().points.equals(plain.table().points)


def test_the_baseline_at_a_cutoff_adds_up_to_about_the_cutoff():
    card = sdb.fit(loans(5_000), target="y", spec={"reasons": {"cutoff": 520}})
    assert card.base_points + sum(variable.baseline for variable in card.record.variables) == pytest.approx(520, abs=1)


@pytest.mark.parametrize("thin_files", [0, 0.4], ids=["varied", "one frequent pattern"])
@pytest.mark.parametrize("working_set", [20_000_000, 40_000])
def test_coefficients_and_errors_equal_statsmodels_also_past_the_working_set(working_set, thin_files):
    frame = loans(40_000, variables=8)
    frame.iloc[: int(thin_files * len(frame)), :6] = np.nan
    frame.iloc[: int(thin_files * len(frame)), 6:8] = 0.0
    frame.loc[frame.index[-30:], "x7"] = np.nan
    spec = {"model": {"encoding": "woe", "working_set": working_set}, "variables": {}}
    if thin_files:
        frame.iloc[-600:, :6] = frame.iloc[-600:, :6].mask(np.random.default_rng(1).random((600, 6)) < 0.3)
    card = sdb.fit(frame, target="y", spec=spec)
    columns = {}
    for name, options in card.spec.variables.items():
        ids = np.where(frame[name].isna(), -1, np.searchsorted(options.cuts, frame[name], side="right"))
        columns[name] = card.table(name).set_index("bin_id").woe.loc[ids].to_numpy()
    oracle = sm.Logit(frame.y, sm.add_constant(pd.DataFrame(columns))).fit(disp=0, tol=1e-12)
    assert card.coefficients().estimate.to_numpy() == pytest.approx(oracle.params.to_numpy(), abs=1e-6)
    assert card.coefficients().std_error.to_numpy() == pytest.approx(oracle.bse.to_numpy(), abs=1e-6)


@pytest.mark.parametrize(("loss", "oracle"), [("logistic", sm.Logit), ("linear", sm.OLS)])
def test_the_errors_of_indicators_are_exact_past_the_working_set(loss, oracle):
    frame, random = loans(20_000, variables=2).dropna(), np.random.default_rng(2)
    for levels in (4, 5, 20, 30):
        frame[f"c{levels}"] = [f"k{level}" for level in random.binomial(levels - 1, 0.5, len(frame)) % levels]
        frame[f"c{levels}"] = frame[f"c{levels}"].where(frame.groupby(f"c{levels}").y.transform("size") > 200, "rare")
    spec = {"model": {"encoding": "raw", "loss": loss, "working_set": 24_000}}
    found = sdb.fit(frame, target="y", spec=spec).coefficients().set_index("term")
    design = pd.get_dummies(frame, prefix_sep="=", dtype=float).assign(intercept=1.0)[found.index]
    expected = oracle(frame.y, design).fit(disp=0)
    assert len(found) > 25
    assert found.estimate.to_numpy() == pytest.approx(expected.params.to_numpy(), abs=2e-6)
    assert found.std_error.to_numpy() == pytest.approx(expected.bse.to_numpy(), rel=1e-4)


@pytest.mark.parametrize("working_set", [20_000_000, 4_000])
def test_separation_by_a_rare_value_is_refused_by_name(working_set):
    frame = loans(20_000)
    frame["recoveries"] = np.where((frame.y == 1) & (frame.index % 100 == 0), 1.0 + frame.index % 7, 0.0)
    with pytest.raises(sdb.ScorecardError, match=r"separation.*'recoveries'"):
        sdb.fit(frame, target="y", spec={"model": {"encoding": "raw", "working_set": working_set}})


def test_a_copy_is_left_out_and_shared_gaps_are_split_evenly():
    frame = loans(4_000)
    frame.loc[:400, ["x0", "x1"]] = np.nan
    card = sdb.fit(frame.assign(copy=frame.x2), target="y", spec={"model": {"penalty": 0}})
    assert card.variables == ["x0", "x1", "x2"]
    assert "a copy of 'x2'" in card.dropped().reason[0]
    assert any("partly collinear with 'x0'" in notice for notice in card.notices)
    assert card.table().points.abs().max() < 100

"""Bins: where cuts fall, what happens to missing, special and rare values, and which columns are set aside."""

import warnings

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import scorecard_db as sdb

MODELS = [{"encoding": "woe"}, {"penalty": 0}, {}]
every_model = pytest.mark.parametrize("model", MODELS, ids=["woe", "dummy", "default"])


def table_of(*blocks):
    """Each block is a value, its bads and its goods."""
    rows = [(value, label) for value, bads, goods in blocks for label in [1] * bads + [0] * goods]
    return pd.DataFrame({"x": pd.Series([row[0] for row in rows]), "bad": [row[1] for row in rows]})


def trend(values, seed=0, slope=3):
    rank = pd.Series(values).rank(pct=True).fillna(0.5)
    return pd.DataFrame({"x": values, "bad": np.random.default_rng(seed).random(len(rank)) < expit(slope * rank - 3)})


def fit(frame, model=(), weight=None, **options):
    return sdb.fit(frame, target="bad", weight=weight, spec={"model": dict(model), "variables": {"x": options}})


def by_id(card, column):
    return card.table("x").set_index("bin_id")[column]


def points_for(card, *values):
    return (card.score(pd.DataFrame({"x": list(values)}))["score"] - card.base_points).tolist()


@every_model
def test_missing_values_score_what_the_table_shows(model):
    card = fit(table_of((np.nan, 50, 50), (1.0, 30, 420), (2.0, 60, 390)), model)
    assert points_for(card, np.nan) == [by_id(card, "points")[-1]]
    assert by_id(card, "points")[-1] < -30


@every_model
def test_neutral_fitted_absent_and_worst_codes(model):
    frame = table_of((-999, 40, 60), (-1, 5, 195), (-7, 1, 99), (10, 100, 400), (20, 40, 460))
    card = fit(frame, model, special=[-999, -1, -8888, -7], special_points=["neutral", "fit", "fit", "worst"])
    points = by_id(card, "points")
    assert points[-3] == 0
    assert points[-4] > points[1] > points[0] == points[-6] == points[-5]
    assert points_for(card, -999, -1, -8888, -7) == points[[-3, -4, -5, -6]].tolist()
    assert by_id(card, "count") @ by_id(card, "weight") == pytest.approx(0, abs=1e-7)


@every_model
def test_missing_joined_to_a_bin_is_pooled_with_it(model):
    frame = table_of((1.0, 20, 280), (2.0, 40, 260), (3.0, 60, 240), (np.nan, 50, 50))
    joined, filled = fit(frame, model, cuts=[2, 3], missing=2), fit(frame.fillna(3.0), model, cuts=[2, 3])
    assert by_id(joined, "points")[[0, 1, 2, -1]].tolist() == by_id(filled, "points")[[0, 1, 2, 2]].tolist()
    assert by_id(joined, "iv").sum() == pytest.approx(by_id(filled, "iv").sum())


def test_minus_one_is_a_value_and_nan_is_missing():
    rows = "SELECT [-1, NULL, 'NaN'::DOUBLE, 5][i % 4 + 1] AS x, i % 4 = 0 OR i % 7 = 0 AS bad FROM range(400) r(i)"
    assert by_id(fit(duckdb.sql(rows)), "count").to_dict() == {0: 100, 1: 100, -1: 200}


@every_model
def test_one_value_and_gaps_make_two_bins(model):
    card = fit(table_of((9999.0, 20, 180), (np.nan, 60, 140)), model)
    assert points_for(card, 9999.0)[0] > 0 > points_for(card, np.nan)[0]


@pytest.mark.parametrize("closed", ["left", "right"])
def test_frequent_fractions_get_the_same_bins_however_they_are_stored(closed):
    rows = (
        "SELECT ((i % 10) / 10)::DECIMAL(3, 1)::{} AS x, hash(i) % 100 < 5 + 6 * (i % 10) AS bad FROM range(5000) r(i)"
    )
    tables = [duckdb.sql(rows.format(kind)) for kind in ("DOUBLE", "FLOAT", "DECIMAL(3, 1)")]
    cards = [fit(table, closed=closed) for table in tables]
    assert cards[0].spec == cards[1].spec == cards[2].spec
    for table in tables:
        recounted = cards[0].score(table, points=True)["points_x"].value_counts()
        bins = cards[0].table("x").query("count > 0")
        assert recounted[bins.points].tolist() == bins["count"].tolist()


def test_close_cuts_are_printed_in_full():
    labels = by_id(fit(trend(np.linspace(0, 0.02, 900)), cuts=[0.0101, 0.0129]), "bin")
    assert labels[1] == "[0.0101, 0.0129)"


@every_model
def test_a_small_category_with_its_own_risk_keeps_its_bin(model):
    common = [(f"c{index}", 45 + index, 445 - index) for index in range(10)]
    card = fit(table_of(*common, ("rare", 60, 40), ("once", 1, 0)), model)
    assert "rare" in by_id(card, "bin").tolist()
    assert by_id(card, "count")[-2] == 1
    assert by_id(card, "bad_rate").loc[lambda rates: rates.index >= 0].is_monotonic_increasing


@pytest.mark.parametrize("method", ["optimal", "quantile", "width"])
@pytest.mark.parametrize("closed", ["left", "right"])
def test_whole_numbers_get_whole_cuts(method, closed):
    card = fit(trend(np.arange(3_000) % 6), {"encoding": "woe"}, method=method, closed=closed, max_bins=4)
    assert all(cut.is_integer() for cut in card.spec.variables["x"].cuts)
    assert points_for(card, 1.5) == points_for(card, 1 if closed == "left" else 2)


def test_quantile_bins_are_equal_in_count_and_width_bins_in_width():
    frame = trend(np.random.default_rng(0).gamma(2, 50, 8_000))
    quantile = fit(frame, {"encoding": "woe"}, method="quantile", max_bins=5)
    assert by_id(quantile, "count").drop(-1).to_numpy() == pytest.approx(1_600, rel=0.07)
    width = fit(frame, {"encoding": "woe"}, method="width", max_bins=5).spec.variables["x"].cuts
    assert width == pytest.approx(np.linspace(frame.x.min(), frame.x.max(), 6)[1:-1], abs=5)


@pytest.mark.parametrize(("centre", "spread"), [(20_180_131, 40), (1e6, 0.01), (-3e-9, 1e-9), (0, 1e30)])
def test_cuts_are_found_at_any_magnitude(centre, spread):
    uniform = np.random.default_rng(0).uniform(-1, 1, 4_000)
    card = fit(trend(centre + spread * uniform), {"encoding": "woe"})
    assert card.table().iv.sum() == pytest.approx(fit(trend(uniform), {"encoding": "woe"}).table().iv.sum(), rel=0.05)


@every_model
def test_pure_and_empty_bins_of_the_users_are_kept_finite_and_noticed(model):
    card = fit(table_of((1, 0, 50), (5, 100, 400)), model, cuts=[2, 10])
    points = by_id(card, "points")
    assert 0 < points[0] < 150
    assert abs(points[2]) <= abs(points[1]) + 1
    assert any("only goods or only bads" in notice for notice in card.notices)
    assert any("no training row" in notice for notice in card.notices)


def test_a_shape_ties_the_points_of_a_zigzag_and_keeps_the_cuts():
    frame = table_of((1, 20, 280), (2, 70, 230), (3, 40, 260), (4, 90, 210))
    card = fit(frame, {"penalty": 0}, cuts=[2, 3, 4], shape="increasing")
    assert by_id(card, "points")[1] == by_id(card, "points")[2]
    assert by_id(card, "binds")[[0, 1, 2, 3]].tolist() == [False, True, True, False]


@pytest.mark.parametrize("seed", range(4))
def test_the_automatic_shape_makes_no_turn_of_noise(seed):
    frame = trend(np.random.default_rng(seed + 10).normal(size=3_000), seed, slope=0.4)
    shapes = ("auto", "increasing", "decreasing")
    iv = {shape: sdb.bin(frame, target="bad", spec={"binning": {"shape": shape}}).table().iv.sum() for shape in shapes}
    assert iv["auto"] == max(iv["increasing"], iv["decreasing"])


def test_fractional_weights_are_counted_exactly_beside_the_rows():
    frame = trend(np.tile([1.0, 2.0, 3.0, -9.0, np.nan], 200)).assign(w=np.random.default_rng(0).uniform(0.1, 2, 1_000))
    card = fit(frame, {"penalty": 0}, weight="w", cuts=[2], special=[-9])
    ids = np.select([frame.x.isna(), frame.x == -9, frame.x < 2], [-1, -3, 0], 1)
    assert by_id(card, "count").to_dict() == pytest.approx(frame.w.groupby(ids).sum().to_dict())
    assert by_id(card, "rows").to_dict() == frame.groupby(ids).size().to_dict()


def test_near_copies_keep_their_shapes_and_a_reversed_sign_is_reported():
    rng = np.random.default_rng(0)
    x = rng.normal(size=8_000)
    twin = x + rng.normal(0, 0.4, 8_000)
    frame = pd.DataFrame({"x": x, "twin": twin, "bad": rng.random(8_000) < expit(2 * x - twin - 2)})
    spec = {"binning": {"shape": "increasing"}}
    shaped = sdb.fit(frame, target="bad", spec=spec | {"model": {"penalty": 0}}).table().query("bin_id >= 0")
    assert (shaped.groupby("variable").points.diff().dropna() <= 0).all()
    assert "against its own WOE" in sdb.fit(frame, target="bad", spec=spec | {"model": {"encoding": "woe"}}).notices[-1]


def test_unusable_columns_are_dropped_with_reasons_and_a_leak_is_flagged():
    frame = trend(np.random.default_rng(0).normal(size=600))
    frame = frame.assign(same=1, empty=np.nan, row=np.arange(600), note=[f"call {index}" for index in range(600)])
    frame = frame.assign(day=pd.date_range("2020-01-01", periods=600), arrears=frame.bad * 90 + np.arange(600) % 3)
    card = sdb.fit(frame, target="bad", spec={"model": {"encoding": "woe"}})
    reasons = card.dropped().set_index("variable")["reason"]
    for name, word in {
        "same": "constant",
        "empty": "missing",
        "row": "identifier",
        "note": "text",
        "day": "date",
    }.items():
        assert word in reasons[name]
    assert any("arrears" in notice and "gives the target away" in notice for notice in card.notices)


def test_a_date_that_include_names_is_cut_at_dates():
    frame = trend(np.arange(2_000)).assign(x=pd.date_range("2020-01-01", periods=2_000))
    card = sdb.fit(frame, target="bad", include=["x"])
    assert by_id(card, "bin")[0].startswith("(-inf, 202")
    assert sdb.fit(frame, target="bad", spec=card.spec).table().points.equals(card.table().points)


CELLS = {
    "numbers": st.sampled_from([0.0, 5e-324, -1.0, 0.3, 7.0, 1e300, -1e-300, np.inf, -np.inf, np.nan])
    | st.floats(-9, 9),
    "whole": st.integers(-2, 3),
    "words": st.sampled_from(["a", "B", "o'k", "", None]),
    "flags": st.booleans(),
}


@st.composite
def small_tables(draw):
    rows = draw(st.integers(1, 24))
    kinds = draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=3))
    columns = {f"x{at}": draw(st.lists(CELLS[kind], min_size=rows, max_size=rows)) for at, kind in enumerate(kinds)}
    columns["bad"] = draw(st.lists(st.integers(0, 1), min_size=rows, max_size=rows))
    columns["w"] = draw(st.lists(st.sampled_from([1.0, 1.0, 0.0, 0.01, 30.0, 1e9]), min_size=rows, max_size=rows))
    return pd.DataFrame(columns)


@settings(max_examples=100)
@given(
    small_tables(),
    st.sampled_from([*MODELS, {"encoding": "raw"}, {"encoding": "raw", "penalty": 1}]),
    st.sampled_from(["logistic", "linear"]),
    st.sampled_from(["auto", "none", "marginal"]),
    st.sampled_from(["optimal", "quantile", "width"]),
    st.sampled_from([None, "w"]),
)
def test_any_small_table_gives_a_finite_card_or_a_refusal(frame, model, loss, criterion, method, weight):
    spec = {"model": model | {"loss": loss}, "selection": {"criterion": criterion}, "binning": {"method": method}}
    try:
        card = sdb.fit(frame, target="bad", weight=weight, spec=spec)
    except sdb.ScorecardError as refusal:
        assert "refused" not in str(refusal)
        return
    assert np.isfinite([card.base_points, *card.table().points]).all()
    # Rows of weight 0 took no part in training, and may have categories of their own.
    with warnings.catch_warnings(action="ignore", category=sdb.ScorecardWarning):
        assert np.isfinite(card.score(frame)["score"]).all()


def test_frequent_infinities_get_a_bin_of_their_own():
    card = fit(table_of((-np.inf, 80, 20), (0.0, 30, 470), (1.0, 60, 440), (np.inf, 90, 10)), shape="none")
    assert by_id(card, "count").drop(-1).tolist() == [100, 500, 500, 100]


def test_a_table_of_rates_and_counts_is_not_taken_for_identifiers():
    score = np.arange(300, 850)
    rates = pd.DataFrame({"x": score, "bad": expit((500 - score) / 60), "accounts": 40.0})
    assert sdb.fit(rates, target="bad", weight="accounts").variables == ["x"]


def test_a_very_wide_table_gives_the_same_bins():
    frame = trend(np.random.default_rng(0).normal(size=500)).assign(kind=np.tile(["a", "b"], 250))
    wide = pd.concat([frame, pd.DataFrame(np.zeros((500, 300))).add_prefix("zero")], axis=1)
    assert sdb.fit(wide, target="bad").table().equals(sdb.fit(frame, target="bad").table())

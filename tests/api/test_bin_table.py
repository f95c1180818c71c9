"""Binning on its own, and conversion to WOE, indicators and bin ids."""

import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot

import scorecard_db as sdb

SPEC = {
    "variables": {
        "age": {"cuts": [25, 35, 50]},
        "bureau_score": {"cuts": [600, 700], "special": [-1]},
        "income": {"cuts": [30_000, 50_000], "missing": 1},
    }
}
COLUMNS = ["age", "bureau_score", "income", "utilisation", "home", "has_guarantor"]


@pytest.fixture(scope="module")
def loans():
    return sdb.loan_book(4_000)


@pytest.fixture(scope="module")
def bins(loans):
    return sdb.bin(loans, target="bad", include=COLUMNS, spec=SPEC)


def test_counts_woe_and_iv_equal_a_crosstab(loans, bins):
    counts = pd.crosstab(pd.cut(loans["age"], [-np.inf, 25, 35, 50, np.inf], right=False), loans["bad"])
    shares = counts / counts.sum()
    woe = np.log(shares[1] / shares[0])
    age = bins.table().query("variable == 'age' and bin_id >= 0")
    assert age[["good", "bad"]].to_numpy().tolist() == counts.to_numpy().tolist()
    assert age["woe"].tolist() == pytest.approx(woe.tolist())
    summary = bins.summary().set_index("variable")
    assert summary["iv"]["age"] == pytest.approx((shares[1] - shares[0]) @ woe)
    assert summary["iv"].is_monotonic_decreasing
    assert summary["missing"]["income"] == pytest.approx(loans["income"].isna().mean())


@pytest.mark.parametrize("rows", [500, 4_000], ids=["in Python", "in SQL"])
def test_the_three_conversions_agree_with_the_table(loans, bins, rows):
    ids, woe, dummy = (bins.convert(loans[:rows], to=form) for form in ("bin", "woe", "dummy"))
    assert ids["bin_age"].tolist() == np.searchsorted([25, 35, 50], loans["age"][:rows], "right").tolist()
    for name, table in bins.table().set_index("bin_id").groupby("variable"):
        assert woe[f"woe_{name}"].tolist() == table["woe"][ids[f"bin_{name}"]].tolist()
        assert (dummy.filter(regex=f"^{name}_").sum(axis=1) == 1).all()
        if rows == len(loans):
            assert ids[f"bin_{name}"].value_counts().to_dict() == table.query("rows > 0")["rows"].to_dict()
    assert dummy["bureau_score_special1"].tolist() == (loans["bureau_score"][:rows] == -1).tolist()
    # The missing bin was joined to bin 1, and shares its indicator.
    assert "income_missing" not in dummy
    assert dummy["income_1"].tolist() == ids["bin_income"].isin([1, -1]).tolist()


@pytest.mark.parametrize("form", ["woe", "dummy", "bin"])
def test_the_printed_sql_gives_the_same_rows_on_two_engines(loans, bins, form):
    expected = bins.convert(loans, to=form, keep="id")
    with duckdb.connect() as con:
        con.register("loans", loans)
        con.execute(bins.to_sql(source="loans", to=form, keep="id", view="converted"))
        pd.testing.assert_frame_equal(con.sql("FROM converted").df(), expected)
    with sqlite3.connect(":memory:") as con:
        loans[["id", *COLUMNS]].to_sql("loans", con)
        found = pd.read_sql(bins.to_sql("sqlite", source="loans", to=form, keep="id"), con)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    for dialect in ("mysql", "spark", "trino", "snowflake", "bigquery"):
        query = sqlglot.parse_one(bins.to_sql(dialect, source="loans", to=form), dialect=dialect)
        assert len(query.selects) == expected.shape[1] - 1


def test_an_unseen_category_falls_in_the_other_bin(loans, bins):
    with pytest.warns(sdb.ScorecardWarning, match="home"):
        converted = bins.convert(loans[:3].assign(home="houseboat"), to="dummy")
    assert converted["home_other"].tolist() == [1, 1, 1]


def test_without_a_target_bins_are_quantiles_with_no_woe(loans):
    bins = sdb.bin(loans, include=["utilisation", "home"], spec={"binning": {"max_bins": 4}})
    table = bins.table()
    assert list(table) == ["variable", "bin_id", "bin", "count", "rows", "share"]
    ordinary = table.query("variable == 'utilisation' and bin_id >= 0")["rows"]
    assert (ordinary / ordinary.sum()).tolist() == pytest.approx([0.25] * 4, abs=0.03)
    with pytest.raises(sdb.ScorecardError, match="without a target"):
        bins.convert(loans)


def test_a_continuous_target_s_woe_is_the_bin_s_mean_less_the_whole_mean(loans):
    spec = {"model": {"loss": "linear"}, "variables": {"age": SPEC["variables"]["age"]}}
    table = sdb.bin(loans, target="loan_amount", include="age", spec=spec).table().query("bin_id >= 0")
    means = loans["loan_amount"].groupby(np.searchsorted([25, 35, 50], loans["age"], "right")).mean()
    assert table["mean"].tolist() == pytest.approx(means.tolist())
    assert table["woe"].tolist() == pytest.approx((means - loans["loan_amount"].mean()).tolist())


def test_saved_bins_convert_alike_and_their_spec_gives_a_fit_the_same_bins(loans, bins, tmp_path):
    bins.save(tmp_path / "bins.json")
    loaded = sdb.BinTable.load(tmp_path / "bins.json")
    assert loaded.to_sql(source="loans") == bins.to_sql(source="loans")
    for name in ("spec.toml", "spec.json"):
        loaded.save_spec(tmp_path / name)
        card = sdb.fit(loans, target="bad", spec=tmp_path / name)
        kept = bins.table().query("variable in @card.variables")
        assert card.table()[["variable", "bin"]].to_numpy().tolist() == kept[["variable", "bin"]].to_numpy().tolist()
    card.save(tmp_path / "card.json")
    of_card = sdb.BinTable.load(tmp_path / "card.json").convert(loans)
    pd.testing.assert_frame_equal(of_card, bins.convert(loans)[of_card.columns])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bad": 1}, "Name the target"),
        ({"target": "bad", "include": ["aeg"]}, "Did you mean 'age'"),
    ],
)
def test_refusals(loans, options, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.bin(loans, **options)


def test_the_commands(loans, bins, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loans.to_csv("loans.csv", index=False)
    shown = cli("bin", "loans.csv", "--target", "bad", "--exclude", "id", "--out", "bins.json")
    assert (shown.status, "woe" in shown.out, "applied has no bins" in shown.err) == (0, True, True)
    expected = sdb.BinTable.load("bins.json").convert(loans, keep="id")

    assert cli("convert", "bins.json", "loans.csv", "--keep", "id", "--out", "woe.parquet").status == 0
    pd.testing.assert_frame_equal(pd.read_parquet("woe.parquet"), expected, check_dtype=False)
    assert cli("convert", "bins.json", "loans.csv", "--to", "bin").out.count("\n") == len(loans) + 1
    assert "CREATE VIEW" in cli("convert", "bins.json", "risk.loans", "--dialect", "snowflake", "--view", "v").out

    with duckdb.connect("bank.duckdb") as con:
        con.execute("CREATE TABLE loans AS FROM 'loans.csv'")
    assert cli("convert", "bins.json", "loans", "--db", "bank.duckdb", "--keep", "id", "--out", "woe").status == 0
    with duckdb.connect("bank.duckdb") as con:
        pd.testing.assert_frame_equal(con.sql("FROM woe").df(), expected, check_dtype=False)

    assert "also an input" in cli("bin", "loans.csv", "--out", "loans.csv").err
    assert "also an input" in cli("convert", "bins.json", "loans.csv", "--out", "loans.csv").err
    assert "woe, dummy or bin" in cli("convert", "bins.json", "loans.csv", "--to", "points").err

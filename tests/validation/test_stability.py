"""`card.stability`, `monitor`, and the query that it prints."""

import json
import re
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from scipy import stats

import scorecard_db as sdb
from scorecard_db.sql import DIALECTS

SHARED_COLUMNS = ["variable", "psi", "status", "rows", "mean_points", "shift", "missing", "unseen"]


@pytest.fixture(scope="module")
def drifted(later):
    rows = later.drop(columns="bad").assign(utilisation=later["utilisation"] + 0.4 * (later["applied"] >= "2024"))
    rows.loc[:49, "purpose"] = "crypto"
    return rows


@pytest.mark.parametrize(
    "spec", [{}, {"scale": {"round": False}}, {"model": {"encoding": "raw"}}, {"model": {"loss": "linear"}}], ids=str
)
def test_the_training_rows_have_not_moved(book, spec):
    rows = book.assign(w=np.random.default_rng(0).gamma(2, 1, len(book)))
    card = sdb.fit(rows, target="bad", weight="w", include=["income", "home", "utilisation"], spec=spec)
    table = card.stability(rows.drop(columns="bad"))
    assert table["variable"].tolist() == ["score", *card.variables]
    assert table["psi"].abs().max() < 1e-12
    assert (table["shift"] == 0).all()


@pytest.mark.filterwarnings("ignore:.*unseen category")
def test_psi_and_shifts_recount_from_the_scores(card, book, drifted):
    table = card.stability(drifted).set_index("variable")
    before, after = (card.score(rows, points=True) for rows in (book, drifted))
    old, new = (np.bincount(np.digitize(each["score"], card.record.population.score_cuts)) for each in (before, after))
    assert table["psi"]["score"] == pytest.approx(stats.entropy(old, new) + stats.entropy(new, old))
    moved = (after.mean() - before.mean()).drop("probability")
    assert table["shift"].tolist() == pytest.approx(moved.tolist())
    assert table["shift_share"][1:].sum() == pytest.approx(1)
    assert table["shift_share"][1:].idxmax() == "utilisation"
    assert (table["unseen"]["purpose"], table["missing"]["income"]) == (50, drifted["income"].isna().sum())


def test_an_empty_bin_gives_a_finite_psi_and_is_flagged():
    grades = np.repeat([*"ABC"], [500, 300, 200])
    bad = np.arange(1000) % 10 < np.repeat([1, 3, 6], [500, 300, 200])
    card = sdb.fit(pd.DataFrame({"score": grades, "bad": bad}), target="bad")
    new = pd.DataFrame({"score": np.repeat([*"AB"], [60, 40])})
    row = card.stability(new).iloc[1]
    assert row["psi"] == pytest.approx(0.1 * np.log(6 / 5) + 0.1 * np.log(4 / 3) + 0.2 * np.log(0.2 / 1e-4))
    assert (row["variable"], row["status"], row["empty_bins"]) == ("score (variable)", "shifted", 1)
    assert card.stability(new, bins=True).query("empty and variable != 'score'")["bin"].tolist() == ["C"]


def test_each_period_equals_its_rows_alone(card, drifted):
    table = card.stability(drifted, by="applied", period="quarter", weight="w")
    assert table["period"].unique().tolist() == [f"{year}-Q{part}" for year in (2023, 2024) for part in (1, 2, 3, 4)]
    last = table[table["period"] == "2024-Q4"].drop(columns="period").reset_index(drop=True)
    pd.testing.assert_frame_equal(last, card.stability(drifted[drifted["applied"] >= "2024-10"], weight="w"))
    bins = card.stability(drifted, by="applied", period="quarter", weight="w", bins=True)
    assert bins.groupby(["period", "variable"], sort=False)["psi"].sum().tolist() == pytest.approx(table["psi"])


def test_p_values_are_uniform_where_nothing_has_changed(card):
    rows = sdb.loan_book(20_000, seed=2).assign(part=np.arange(20_000) % 100)
    p_values = card.stability(rows, by="part").query("variable == 'score'")["p_value"]
    assert 0.35 < p_values.mean() < 0.65
    assert (p_values < 0.01).mean() < 0.05


def test_no_rows_are_refused(card, drifted):
    with pytest.raises(sdb.ScorecardError, match="has no rows"):
        card.stability(drifted[:0], by="applied")


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
@pytest.mark.parametrize(
    "options",
    [{}, {"by": "home", "weight": "w"}, *({"by": "applied", "period": each} for each in ("month", "quarter"))],
    ids=str,
)
def test_the_printed_query_gives_the_same_table(card, drifted, dialect, options):
    query = card.stability_sql(dialect, source="drifted", **options)
    if dialect == "duckdb":
        found = duckdb.connect().sql(query).df()
    else:
        drifted.to_sql("drifted", con := sqlite3.connect(":memory:"))
        found = pd.read_sql(query, con)
        con.close()
    expected = card.stability(drifted, **options)
    pd.testing.assert_frame_equal(
        *(each[SHARED_COLUMNS].astype({"missing": float, "unseen": float}) for each in (found, expected)),
        check_dtype=False,
    )
    if "period" in options:
        assert found["period"].tolist() == expected["period"].str.replace(r"\D", "", regex=True).astype(int).tolist()


def test_the_printed_query_reads_a_table_of_other_names(card, drifted):
    query = card.stability_sql(source="training", columns={"bureau_score": "bureau"})
    found = duckdb.from_df(drifted.rename(columns={"bureau_score": "bureau"})).query("training", query).df()
    assert found["psi"].tolist() == pytest.approx(card.stability(drifted)["psi"].tolist())


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_printed_query_parses_in_every_dialect(card, dialect):
    query = card.stability_sql(dialect, source="risk.applications", by="applied", period="quarter", weight="w")
    if dialect == "oracle":
        query = re.sub(r"(?<=\d)d\b", "", query)  # sqlglot does not know the suffix of a BINARY_DOUBLE.
    parsed = sqlglot.parse_one(query, read={"sqlserver": "tsql", "maxcompute": "hive"}.get(dialect, dialect))
    assert [name.lower() for name in parsed.named_selects] == ["period", *SHARED_COLUMNS]


def test_monitors_exit_status(card, drifted, cli, tmp_path):
    card.save(saved := tmp_path / "card.json")
    drifted.to_parquet(moved := tmp_path / "moved.parquet")
    drifted[drifted["applied"] < "2024"][50:].to_parquet(calm := tmp_path / "calm.parquet")

    assert cli("monitor", saved, calm).status == 0
    assert cli("monitor", saved, calm, "--fail-at", 0.001, "--bins").status == 0
    assert cli("monitor", saved, moved, "--fail-at", 0.001, "--bins").status == 3
    shifted = cli("monitor", saved, moved, "--by", "applied", "--period", "year", "--latest", "--json")
    assert (shifted.status, {row["period"] for row in json.loads(shifted.out)}) == (3, {"2024"})
    assert "for utilisation in 2024" in shifted.err
    assert cli("monitor", saved, tmp_path / "absent.parquet").status == 1
    assert cli("monitor", saved, "loans", "--sql", "oracle").out.strip() == card.stability_sql("oracle", source="loans")


def test_small_stable_periods_and_a_stray_row_raise_no_alarm(card, later, cli, tmp_path):
    stray = later[:1].assign(applied=None, purpose="crypto", income=None, utilisation=None, bureau_score=None)
    rows = pd.concat([later[::5], stray.astype({"applied": later["applied"].dtype})]).infer_objects()
    table = card.stability(rows, by="applied")
    assert (table["psi"] > 0.25).sum() > 24
    assert set(table["status"]) == {"stable"}
    card.save(saved := tmp_path / "card.json")
    rows.to_csv(data := tmp_path / "new.csv", index=False)
    finished = cli("monitor", saved, data, "--by", "applied")
    assert (finished.status, "chance explains" in finished.err) == (0, True)


@pytest.mark.parametrize("weight", [None, "w"])
def test_python_and_the_printed_query_agree_on_what_is_chance(card, drifted, weight):
    options = {"by": "applied", "period": "month", "weight": weight}
    few = drifted[50::3]
    expected = card.stability(few, **options)
    found = duckdb.from_df(few).query("few", card.stability_sql(source="few", **options)).df()
    assert found["status"].tolist() == expected["status"].tolist()
    assert set(expected.query("psi > 0.25 and variable == 'utilisation'")["status"]) == {"stable", "shifted"}


def test_the_latest_period_is_the_last_in_time(card, later):
    def latest(*labels):
        rows = later[:90].assign(when=np.resize(np.array(labels, dtype=object), 90))
        return card.stability(rows, by="when", latest=True)["period"].unique().item()

    assert latest("Q1 2025", "Q4 2024", None) == "Q1 2025"
    assert latest("wave 9", "wave 10") == "wave 10"
    for labels in [("Dec", "Jan"), ("Q4 2024", "Q1 2025", "unknown"), ("north", "south")]:
        with pytest.raises(sdb.ScorecardError, match="cannot tell which value of 'when' is the latest"):
            latest(*labels)


def test_the_spec_sets_the_limits(book, drifted):
    card = sdb.fit(book, target="bad", include=["utilisation"], spec={"checks": {"psi": [0.01, 5]}})
    found = duckdb.from_df(drifted).query("new", card.stability_sql(source="new")).df()
    assert set(card.stability(drifted)["status"]) == set(found["status"]) == {"watch"}

"""`score_into` never replaces what its source reads, and a table that it does replace keeps its indexes."""

import io
import sqlite3
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pytest

import scorecard_db as sdb
from tests.scoring.random_cards import small_card

APPLICANTS = pd.DataFrame({"id": [1, 2, 3], "age": [22, 45, None], "home": ["rent", "own", "own"]})


@pytest.fixture
def con(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    APPLICANTS.to_parquet("a.parquet")
    APPLICANTS.to_parquet("b.parquet")
    APPLICANTS.to_csv("b.csv", index=False)
    con = duckdb.connect()
    con.from_df(APPLICANTS).create("apps")
    con.execute("CREATE VIEW filed AS FROM b.parquet; CREATE MACRO every() AS TABLE FROM read_parquet(['*.parquet'])")
    return con


LAZY_SOURCES = {
    "relation": lambda con: con.read_parquet("b.parquet").filter("id > 1"),
    "relation over a view": lambda con: con.sql("FROM filed"),
    "join": lambda con: con.sql("SELECT apps.* FROM apps JOIN 'b.parquet' USING (id)"),
    "macro with a glob": lambda con: con.sql("FROM every()"),
    "polars": lambda con: pl.scan_parquet("b.parquet").filter(pl.col("id") > 1),
    "polars, second of several": lambda con: pl.scan_parquet(["a.parquet", "b.parquet", "a.parquet"]),
    "polars glob": lambda con: pl.scan_parquet("*.parquet"),
}


@pytest.mark.parametrize("name", LAZY_SOURCES)
@pytest.mark.parametrize("with_con", [False, True])
def test_the_file_behind_a_lazy_source_is_an_input(con, name, with_con):
    before, options = Path("b.parquet").read_bytes(), {"con": con if with_con else None}
    with pytest.raises(sdb.ScorecardError, match="also an input"):
        small_card().score_into(LAZY_SOURCES[name](con), "b.parquet", **options)
    assert Path("b.parquet").read_bytes() == before
    assert small_card().score_into(LAZY_SOURCES[name](con), "b.csv", **options) >= 2


@pytest.mark.parametrize(
    "query",
    [
        "FROM apps",
        'SELECT f.* FROM filed AS f, memory.main."APPS" AS a WHERE a.id = f.id',
        "FROM filed WHERE id IN (SELECT id FROM memory.apps) AND false",
        "FROM query_table('apps')",
    ],
)
def test_the_table_behind_views_is_an_input(con, query):
    con.execute(f"CREATE VIEW inner_view AS {query}; CREATE VIEW recent AS FROM inner_view")
    for source in "recent", con.sql("FROM recent"), con.cursor().sql("FROM recent"):
        with pytest.raises(sdb.ScorecardError, match="read by it"):
            small_card().score_into(source, "main.apps", con=con, replace=True)
    with pytest.raises(sdb.ScorecardError, match="read by it"):
        small_card().score_into("recent", "inner_view", con=con, view=True, replace=True)
    assert con.table("apps").columns == list(APPLICANTS)


def test_a_name_that_the_source_only_shares_is_free(con):
    con.execute("CREATE SCHEMA risk; CREATE VIEW recent AS SELECT *, 1 AS scores FROM main.apps WHERE scores = 1")
    for name in ["scores", "risk.apps", "risk.tab"] * 2:
        assert small_card().score_into("recent", name, con=con, replace=True) == 3


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_a_replaced_table_keeps_its_index_and_survives_a_failure(engine):
    con = duckdb.connect() if engine == "duckdb" else sqlite3.connect(":memory:")
    con.execute("CREATE TABLE apps AS SELECT 1 AS id, 22 AS age, 'own' AS home")
    options = {"con": con, "keep": "id", "replace": True}
    small_card().score_into("apps", "scored", **options)
    con.execute("CREATE UNIQUE INDEX by_id ON scored (id)")
    con.execute("UPDATE apps SET age = 45")
    assert small_card().score_into("apps", "scored", **options) == 1
    con.execute("INSERT INTO apps VALUES (1, 30, 'rent')")
    with pytest.raises(sdb.ScorecardError, match=r"(?i)constraint"):
        small_card().score_into("apps", "scored", **options)
    assert con.execute("SELECT score FROM scored").fetchall() == [(527,)]
    assert con.execute("SELECT name FROM sqlite_master ORDER BY 1").fetchall() == [("apps",), ("by_id",), ("scored",)]


def test_a_view_is_made_only_after_the_checks_of_scoring(con):
    con.execute("CREATE TABLE boats AS SELECT age, 'boat' AS home FROM apps")
    with pytest.warns(sdb.ScorecardWarning, match="'home'.*unseen"):
        small_card().score_into("boats", "live", con=con, view=True)


def test_scores_go_to_a_binary_stream():
    assert small_card().score_into(APPLICANTS, stream := io.BytesIO()) == 3
    assert pd.read_csv(io.BytesIO(stream.getvalue()))["score"].tolist() == [471, 527, 505]

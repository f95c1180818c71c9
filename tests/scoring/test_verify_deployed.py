"""`verify` on a view or table that is already deployed."""

import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb
from scorecard_db.scoring.layout import Layout
from tests.scoring.random_cards import small_card

_RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {"id": range(400), "age": _RANDOM.integers(18, 70, 400), "home": _RANDOM.choice(["own", "rent"], 400)}
)
ROWS.loc[ROWS["id"] % 10 == 0, "home"] = "parents"
NAMES = {"deployed": "scored", "source": "apps", "key": "id"}


@pytest.fixture
def con():
    con = duckdb.connect()
    con.from_df(ROWS).create("apps")
    return con


def deploy(con, right="", wrong="", **options):
    sql = small_card().to_sql(source="apps", view="scored", keep="id", **options)
    assert right in sql
    con.execute(sql.replace(right, wrong))


def test_a_right_view_passes_and_nothing_is_left_behind(con):
    deploy(con, points=True, reasons=2)
    found = small_card().verify(con, **NAMES)
    assert (bool(found), found.rows, found.through_view) == (True, 400, True)
    assert repr(found).startswith("PASS: all 400 deployed rows and")
    assert con.sql("SHOW TABLES").fetchall() == [("apps",), ("scored",)]


@pytest.mark.parametrize("points", [False, True])
@pytest.mark.parametrize(
    ("right", "wrong", "affected", "variable"),
    [
        ("THEN (-20)", "THEN (-19)", "age < 25", "age"),
        ("< 40e0", "<= 40e0", "age == 40", "age"),
        ("'parents'", "'parent'", "home == 'parents'", "home"),
        ("(500 + ", "(499 + ", "id >= 0", "base points"),
    ],
)
def test_the_rows_and_the_variable_at_fault_are_named(con, right, wrong, affected, variable, points):
    deploy(con, right, wrong, points=points)
    found, ids = small_card().verify(con, **NAMES), ROWS.query(affected)["id"].tolist()
    scores = found.differences.query("column == 'score'")
    assert (bool(found), found.differing_rows) == (False, len(ids))
    assert scores["id"].tolist() == ids
    assert set(scores["variable"]) == {variable}
    assert f"id={ids[0]}: score is {scores['found'].iloc[0]}, not {scores['expected'].iloc[0]} ({variable})" in str(
        found
    )


@pytest.mark.parametrize("in_database", [True, False])
def test_a_stale_table(con, in_database, monkeypatch):
    monkeypatch.setattr(Layout, "slow_to_plan", not in_database)
    small_card().score_into("apps", "scored", con=con, keep="id", reasons=1)
    con.execute("UPDATE apps SET home = 'own' WHERE id = 10; DELETE FROM apps WHERE id = 1")
    con.execute("DELETE FROM scored WHERE id = 2; INSERT INTO scored FROM scored WHERE id = 3")
    con.execute("UPDATE scored SET score = NULL WHERE id = 4; UPDATE scored SET reason_1 = 'x' WHERE id = 5")
    first = small_card().verify(con, **NAMES).differences.drop_duplicates("id").set_index("id")
    assert first["column"].to_dict() == {1: "rows", 2: "rows", 3: "rows", 4: "score", 5: "reason_1", 10: "score"}
    assert first.loc[[1, 2, 3], ["expected", "found"]].to_numpy().tolist() == [[0, 1], [1, 0], [1, 2]]
    assert first.loc[10, "variable"] == "home"


def test_other_names_a_key_of_two_columns_and_a_key_of_another_type(con):
    deploy(con)
    con.execute(
        "CREATE TABLE other AS SELECT CAST(id AS TEXT) AS ID, home, score AS total FROM scored JOIN apps USING (id)"
    )
    con.execute("ALTER TABLE apps RENAME age TO years")
    options = {"deployed": "other", "source": "apps", "key": ["id", "home"]}
    assert small_card().verify(con, **options, columns={"age": "years", "score": "total"})
    with pytest.raises(sdb.ScorecardError, match="no column 'score'"):
        small_card().verify(con, **options, columns={"age": "years"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": "home"}, "tells the rows apart"),
        ({"key": None}, "key="),
        ({"source": None}, "source="),
        ({"source": "nobody"}, "no rows"),
        ({"key": "di"}, "no column 'di'"),
    ],
)
def test_what_proves_nothing_is_refused(con, options, message):
    small_card().score_into("apps", "scored", con=con, keep=["id", "home"])
    con.execute("CREATE TABLE nobody AS FROM apps LIMIT 0")
    with pytest.raises(sdb.ScorecardError, match=message):
        small_card().verify(con, **NAMES | options)


def test_a_file_against_a_table_and_probes_without_the_right_to_a_view(tmp_path):
    ROWS.to_csv(tmp_path / "apps.csv", index=False)
    con = sqlite3.connect(":memory:")
    small_card().score(ROWS, keep="id").to_sql("scored", con)
    assert small_card().verify(con, **NAMES | {"source": tmp_path / "apps.csv"})
    con.execute("PRAGMA query_only = ON")
    assert "not through a view" in repr(small_card().verify(con))


def test_the_command(cli, tmp_path):
    small_card().save(card := tmp_path / "card.json")
    command = [
        "verify",
        card,
        "--db",
        tmp_path / "bank.duckdb",
        "--deployed",
        "scored",
        "--source",
        "apps",
        "--key",
        "id",
    ]
    with duckdb.connect(tmp_path / "bank.duckdb") as con:
        con.from_df(ROWS).create("apps")
        deploy(con)
    assert cli(*command)[:1] == (0,)
    with duckdb.connect(tmp_path / "bank.duckdb") as con:
        deploy(con, "THEN 12", "THEN 13", replace=True)
    finished = cli(*command)
    assert (finished.status, finished.out[:4]) == (1, "FAIL")
    assert "(home)" in finished.out

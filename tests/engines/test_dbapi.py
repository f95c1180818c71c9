"""Deploying, verifying and monitoring through drivers that have no engine class: Trino's own, and pg8000."""

from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlsplit

import pandas as pd
import pg8000.dbapi
import pyarrow as pa
import pytest

import scorecard_db as sdb
from tests.engines import warehouses
from tests.scoring.random_cards import differing, expected_rows, random_case, rows_of, small_card

APPLICANTS = pa.table(
    {"id": pa.array([1, 2, 3], pa.int32()), "age": [22.0, 45.0, None], "home": ["rent", "own", "own"]}
)
pytestmark = pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")


def through_pg8000(url):
    """It does not commit by itself, and a failure aborts its transaction."""
    at = urlsplit(url)
    return closing(pg8000.dbapi.connect(at.username, at.hostname, "postgres", at.port, at.password))


@pytest.fixture(params=["trino", "pg8000"])
def bank(request):
    """`load` and `run` use another session than `driver`, where there are transactions."""
    if request.param == "trino":
        trino = request.getfixturevalue("trino")
        yield SimpleNamespace(load=trino.load, run=trino.run, driver={"con": trino.con, "dialect": "trino"})
        return
    other = warehouses.Postgres(url := request.getfixturevalue("postgres_url"))
    with closing(other.con), through_pg8000(url) as con:
        yield SimpleNamespace(load=other.load, run=other.run, driver={"con": con, "dialect": "postgres"})


def test_awkward_rows_score_as_the_oracle_does(bank):
    card, table = random_case(3, rows=60, dialect=bank.driver["dialect"])
    bank.load("dbapi_awkward", table)
    expected, options = list(expected_rows(card, table, 2)), {"keep": "id", "points": True, "reasons": 2} | bank.driver
    assert card.score_into("dbapi_awkward", "dbapi_awkward_scores", **options) == 60
    assert differing(bank.run("SELECT * FROM dbapi_awkward_scores"), expected) == []
    assert differing(rows_of(pa.table(card.score("dbapi_awkward", **options))), expected) == []


def test_deploy_replace_and_verify(bank):
    card, names = small_card(), {"source": "dbapi_apps", "key": "id"} | bank.driver
    bank.load("dbapi_apps", APPLICANTS)
    for name, view in ("dbapi_table", False), ("dbapi_view", True):
        card.score_into("dbapi_apps", name, view=view, keep="id", **bank.driver)
        with pytest.raises(sdb.ScorecardError, match="already exists"):
            card.score_into("dbapi_apps", name, view=view, **bank.driver)
        for _ in range(2):
            card.score_into(
                "dbapi_apps", name, view=view, replace=True, keep=["id", "home"], points=True, **bank.driver
            )
        assert bank.run(f"SELECT score, points_home FROM {name} ORDER BY id") == [(471, -9), (527, 12), (505, 12)]
    found = card.verify(deployed="dbapi_view", **names)
    assert (bool(found), found.rows, found.through_view) == (True, 3, True)
    bank.run("INSERT INTO dbapi_apps VALUES (4, 30, 'own')")
    assert card.verify(deployed="dbapi_table", **names).differences.to_numpy().tolist() == [[4, "rows", 1, 0, None]]
    bank.run("CREATE VIEW dbapi_recent AS SELECT * FROM dbapi_apps")
    with pytest.raises(sdb.ScorecardError, match="read by it"):
        card.score_into("dbapi_recent", "dbapi_apps", replace=True, **bank.driver)
    with pytest.raises(sdb.ScorecardError, match="cannot read 'dbapi_aps'"):
        card.score_into("dbapi_aps", "dbapi_other", **bank.driver)
    assert not bank.run("SELECT table_name FROM information_schema.tables WHERE table_name LIKE 'scorecard_db_%'")


def test_stability_is_that_of_the_same_rows_in_duckdb(bank, fitted, small_book):
    rows = small_book.head(300)[fitted.inputs].astype({"bureau_score": float, "income": float})
    rows = rows.assign(day=pd.date_range("2024-01-01", periods=300).date, w=[0.5, 1.0, 2.0] * 100)
    table = pa.Table.from_pandas(rows, preserve_index=False)
    bank.load("dbapi_book", table.set_column(table.column_names.index("home"), "home", table["home"].cast(pa.string())))
    options = {"by": "day", "period": "quarter", "weight": "w"}
    found = fitted.stability("dbapi_book", **options, **bank.driver)
    pd.testing.assert_frame_equal(found, fitted.stability(rows, **options), rtol=1e-9)


def test_reading_neither_commits_nor_aborts_the_user_s_transaction(postgres_url):
    with through_pg8000(postgres_url) as con:
        cursor, driver = con.cursor(), {"con": con, "dialect": "postgres"}
        cursor.execute("CREATE TABLE dbapi_pending AS SELECT 22 AS age, 'own' AS home")
        with pytest.raises(sdb.ScorecardError):
            small_card().score("dbapi_nothing", **driver)
        assert small_card().verify(**driver)
        assert small_card().score("dbapi_pending", **driver)["score"].tolist() == [492]
        con.rollback()
        cursor.execute("SELECT to_regclass('dbapi_pending')")
        assert cursor.fetchone() == [None]
    with pytest.raises(sdb.ScorecardError, match="lost the connection"):
        small_card().verify(**driver)


def test_a_driver_that_is_not_recognised_needs_its_dialect(postgres_url):
    with through_pg8000(postgres_url) as con, pytest.raises(sdb.ScorecardError, match="dialect="):
        small_card().verify(con)
    with pytest.raises(sdb.ScorecardError, match="needs a DB-API connection"):
        small_card().verify(dialect="trino")

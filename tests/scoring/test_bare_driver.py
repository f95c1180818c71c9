"""A DB-API driver with only what PEP 249 requires: no transactions, no types in its descriptions, and no catalog."""

import sqlite3

import pytest

import scorecard_db as sdb
from tests.scoring.random_cards import small_card


class BareCursor:
    def __init__(self, connection):
        self._connection, self._cursor = connection, connection.database.cursor()
        self.fetchall, self.fetchmany, self.close = self._cursor.fetchall, self._cursor.fetchmany, self._cursor.close

    def execute(self, sql):
        if any(words in sql for words in self._connection.refused):
            raise RuntimeError("quota exceeded")
        self.description = self._cursor.execute(sql).description


class BareConnection:
    def __init__(self):
        self.database, self.refused = sqlite3.connect(":memory:", isolation_level=None), ["sqlite_master"]
        self.database.execute("CREATE TABLE apps AS SELECT 1 AS id, 22 AS age, 'own' AS home")

    def cursor(self):
        return BareCursor(self)

    def commit(self):
        pass

    def tables(self):
        return [name for (name,) in self.database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]


@pytest.fixture
def con():
    con = BareConnection()
    small_card().score_into("apps", "scored", con=con, dialect="sqlite", keep="id")
    return con


def replace(con, source="apps", out="scored"):
    return small_card().score_into(source, out, con=con, dialect="sqlite", keep="id", replace=True)


def test_it_scores_verifies_and_monitors(con):
    assert replace(con) == 1
    assert small_card().verify(con, dialect="sqlite", deployed="scored", source="apps", key="id")
    assert small_card().stability("apps", con=con, dialect="sqlite")["rows"].tolist() == [1, 1, 1]
    assert con.tables() == ["apps", "scored"]


def test_without_a_catalog_only_an_earlier_result_is_replaced(con):
    con.database.execute("CREATE VIEW recent AS SELECT * FROM apps")
    with pytest.raises(sdb.ScorecardError, match="not an earlier result"):
        replace(con, "recent", "apps")
    assert replace(con, "recent") == 1


def test_a_failure_before_the_old_rows_go_changes_nothing(con):
    con.refused.append('DROP TABLE IF EXISTS "scored"')
    with pytest.raises(sdb.ScorecardError, match="quota exceeded"):
        replace(con)
    assert con.tables() == ["apps", "scored"]


def test_a_failure_after_the_old_rows_go_names_the_table_of_new_ones(con):
    con.refused.append('CREATE TABLE "scored"')
    with pytest.raises(sdb.ScorecardError, match="lost its old rows") as refusal:
        replace(con)
    _, staging = con.tables()
    assert staging in str(refusal.value)
    assert con.database.execute(f"SELECT score FROM {staging}").fetchall() == [(492,)]

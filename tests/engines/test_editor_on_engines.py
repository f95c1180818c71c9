"""The editor on a table that stays in PostgreSQL or in Spark, against the same edits on DuckDB."""

import pandas as pd
import psycopg
import pytest

import scorecard_db as sdb

ROWS = sdb.loan_book(2_000)[["id", "age", "bureau_score", "utilisation", "home", "bad"]].astype({"home": object})
SPEC = {
    "format": 2,
    "include": ["bureau_score", "home"],
    "variables": {
        "bureau_score": {"cuts": [600, 680], "special": [-1], "smoothing": 2},
        "home": {"groups": [["own", "mortgage"], ["rent", "with parents"]], "smoothing": 2},
    },
    "selection": {"criterion": "none"},
    "holdout": {"column": "id", "start": 1_500},
}


def edited(source, con=None):
    with sdb.fit(source, con=con, target="bad", spec=SPEC).edit(source, con=con) as editor:
        editor.split("bureau_score", at=640).regroup("home", "rent").add("utilisation")
        shown = editor._view.state(with_gains=True)["variable"]
        fine = pd.DataFrame([each["samples"][1] for each in shown["fine"]])
        return editor.card.table(), editor.card.performance(), editor.variables(), fine


def assert_same_as_on_duckdb(found):
    for there, here in zip(found, edited(ROWS), strict=True):
        pd.testing.assert_frame_equal(there, here, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("read_only", [False, True])
def test_on_postgres(postgres_url, read_only):
    with psycopg.connect(postgres_url, autocommit=True) as con:
        con.execute("DROP TABLE IF EXISTS edited_loans")
        columns = "id int, age int, bureau_score int, utilisation float8, home text, bad int"
        con.execute(f"CREATE TABLE edited_loans ({columns})")
        with con.cursor().copy("COPY edited_loans FROM STDIN") as copy:
            for row in ROWS.astype(object).itertuples(index=False):
                copy.write_row(row)
        con.execute(f"SET default_transaction_read_only = {read_only}")
        assert_same_as_on_duckdb(edited("edited_loans", con))
        assert con.execute("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'scorecard_db%'").fetchone() == (0,)


def test_on_spark(spark):
    assert_same_as_on_duckdb(edited(spark.createDataFrame(ROWS)))

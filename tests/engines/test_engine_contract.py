"""What the layers above rely on, on every engine."""

import datetime
import math
import sqlite3
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import scorecard_db as sdb
from scorecard_db.data.sums import sums_by
from scorecard_db.engines import QueryError, connect, open_engine
from scorecard_db.errors import ScorecardError

SAMPLE = pa.table({"n": [1, 2, None], "x": [0.1, 1e-300, None], "odd %s name": ["O'Brien \\ 100%", "é", None]})


@pytest.fixture(params=["duckdb", "postgres", "spark", "sqlite", "mariadb"])
def engine(request):
    if request.param == "duckdb":
        opened = open_engine()
    elif request.param == "sqlite":
        opened = open_engine(sqlite3.connect(":memory:"))
    elif request.param == "spark":
        opened = open_engine(request.getfixturevalue("spark"))
    else:
        opened = connect(request.getfixturevalue(f"{request.param}_url"))
    with opened:
        yield opened


def test_values_come_back_exactly(engine):
    uploaded = engine.upload(SAMPLE)
    select = f"SELECT * FROM {uploaded} AS t ORDER BY COALESCE(n, 9)"
    assert engine.fetch(select).to_pylist() == SAMPLE.to_pylist()
    assert [(column.name, column.kind) for column in engine.columns(uploaded)] == [
        ("n", "integer"),
        ("x", "float"),
        ("odd %s name", "text"),
    ]
    batches = list(engine.batches(select, 2))
    assert [batch.num_rows for batch in batches] == [2, 1]
    assert pa.Table.from_batches(batches).to_pylist() == SAMPLE.to_pylist()
    assert engine.fetch(f"SELECT n, x FROM {uploaded} AS t WHERE n > 5").to_pydict() == {"n": [], "x": []}


def test_scratch_objects_go_with_their_block(engine):
    with engine:
        uploaded = engine.upload(SAMPLE)
        with engine.snapshot():
            stored = engine.materialize(f"SELECT n + 1 AS m FROM {uploaded} AS t")
            assert int(engine.fetch(f"SELECT SUM(m) FROM {stored} AS t")[0][0].as_py()) == 5
        with pytest.raises(QueryError):
            engine.columns(stored)
    with pytest.raises(QueryError):
        engine.columns(uploaded)


def test_a_rejected_statement_is_shown_and_the_connection_lives(engine):
    with pytest.raises(QueryError, match="The statement: SELECT no_such_function"):
        engine.fetch("SELECT no_such_function(1)")
    assert engine.fetch("SELECT 1 AS one").to_pylist() == [{"one": 1}]


def test_a_mistyped_table_gets_a_suggestion(engine):
    engine.execute("CREATE VIEW applications_2031 AS SELECT 1 AS id")
    try:
        assert [column.name for column in engine.columns(engine.table("applications_2031"))] == ["id"]
        with pytest.raises(ScorecardError, match="Did you mean 'applications_2031'"):
            engine.table("aplications_2031")
    finally:
        engine.execute("DROP VIEW applications_2031")


def test_postgres_types_keep_their_values(postgres_url):
    select = """SELECT 12345678901234567890123::numeric AS long_id, 1.50::numeric(5, 2) AS price, 'NaN'::float8 AS gap,
        'NaN'::numeric(5, 2) AS no_price, DATE '2024-02-29' AS day, '{"a": 1}'::jsonb AS doc, ARRAY[1, 2] AS list,
        'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid AS id, true AS flag"""
    with connect(postgres_url) as engine:
        kinds = [column.kind for column in engine.columns(f"({select})")]
        (row,) = engine.fetch(select).to_pylist()
        (batch,) = engine.batches(select, 10)
    assert kinds == ["decimal", "decimal", "float", "decimal", "date", "other", "other", "text", "boolean"]
    assert math.isnan(row.pop("gap"))
    assert row == {
        "long_id": 12345678901234567890123,
        "price": Decimal("1.50"),
        "no_price": None,
        "day": datetime.date(2024, 2, 29),
        "doc": '{"a": 1}',
        "list": "{1,2}",
        "id": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "flag": True,
    }
    assert batch["long_id"].to_pylist() == ["12345678901234567890123"]


def test_sqlite_batches_share_the_widest_type():
    with open_engine(sqlite3.connect(":memory:")) as engine:
        batches = engine.batches("SELECT NULL AS a, 1 AS b UNION ALL SELECT 2, 'x' UNION ALL SELECT 2.5, 3", 1)
        assert pa.Table.from_batches(batches).to_pydict() == {"a": [None, 2.0, 2.5], "b": ["1", "x", "3"]}


def test_training_on_sqlite_is_refused():
    con = sqlite3.connect(":memory:")
    con.execute("CREATE TABLE book AS SELECT 1 AS age, 0 AS bad UNION ALL SELECT 2, 1")
    with pytest.raises(ScorecardError, match="can score a card but not train one"):
        sdb.fit("book", con=con, target="bad")


def test_a_cached_spark_frame_stays_cached(spark):
    frame = spark.range(5).cache()
    settings = dict(spark.conf.getAll)
    with open_engine(spark) as engine, engine.snapshot():
        stored = engine.materialize(f"SELECT * FROM {engine.register(frame)} AS t")
        assert engine.fetch(f"SELECT * FROM {stored} AS t").num_rows == 5
    assert frame.storageLevel.useMemory
    assert dict(spark.conf.getAll) == settings
    frame.unpersist()


@pytest.mark.parametrize("engine", ["duckdb", "postgres", "spark"], indirect=True)
@pytest.mark.parametrize("keys", [1, 20, 140])
def test_sums_by_many_keys(engine, keys):
    numbers = np.arange(-30, 30)
    relation = engine.upload(pa.table({"n": numbers}))
    found = sums_by(engine, relation, [f"n % {divisor}" for divisor in range(2, keys + 2)], ["1", "n * n"])
    for divisor, sums in enumerate(found, start=2):
        values, groups = np.unique(np.fmod(numbers, divisor), return_inverse=True)
        assert sums.keys.tolist() == values.tolist()
        assert sums.sums.tolist() == [np.bincount(groups).tolist(), np.bincount(groups, numbers**2).tolist()]


def test_sums_by_a_thousand_keys_take_little_memory():
    with connect(memory_limit="200MB", threads=2) as engine:
        found = sums_by(engine, "range(5000)", [f"(range + {shift}) % 30" for shift in range(1000)], ["1"])
    assert [sums.sums.sum() for sums in found] == [5000] * 1000

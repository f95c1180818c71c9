"""A booster's SQL on real engines, against XGBoost's own `pred_contribs`, with rows on and beside every threshold."""

import sqlite3

import pandas as pd
import pyarrow as pa
import pytest

import scorecard_db as sdb
from scorecard_db.engines import connect, open_engine
from tests.trees.boosters import applicants, around_thresholds, assert_as_xgboost, iris, trained


def check_on(engine, frame, booster):
    rows = around_thresholds(booster, frame)
    table = pa.Table.from_pandas(rows.assign(id=range(len(rows))))
    plain = [column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column for column in table]
    with engine:
        name = engine.upload(pa.table(plain, names=table.column_names))
        for points in (False, True):
            sql = sdb.from_booster(booster).to_sql(engine.dialect.name, source=name, keep="id", points=points)
            assert_as_xgboost(engine.fetch(sql).to_pandas().sort_values("id"), booster, rows)


@pytest.fixture(params=["duckdb", "postgres", "sqlite"])
def engine(request):
    if request.param == "postgres":
        return connect(request.getfixturevalue("postgres_url"))
    return open_engine(sqlite3.connect(":memory:") if request.param == "sqlite" else None)


def test_iris(engine):
    check_on(engine, *iris())


def test_gaps_flags_and_categories(engine):
    frame, labels = applicants()
    check_on(engine, frame, trained(frame, labels, max_depth=5))


@pytest.mark.parametrize(("name", "target"), [("germancredit", "creditability"), ("lending_club", "Class")])
def test_credit_data(engine, shared_data, name, target):
    frame = pd.read_csv(shared_data / f"{name}.csv")
    labels = frame.pop(target) == "bad"
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    check_on(engine, frame, trained(frame, labels, 40, eta=0.1))


def test_mariadb(mariadb_url):
    frame, labels = applicants()
    check_on(connect(mariadb_url), frame, trained(frame, labels))


def test_spark(spark):
    frame, labels = applicants()
    check_on(open_engine(spark), frame, trained(frame, labels))


def test_teaching_and_the_interval_card_on_postgres_equal_those_on_duckdb(postgres_url):
    book = sdb.loan_book(900, seed=1)[["applied", "home", "has_guarantor", "bureau_score", "bad"]]
    tables = [pa.Table.from_pandas(rows, preserve_index=False) for rows in (book[:600], book[600:])]
    options = {"target": "bad", "include": ["applied", "home", "has_guarantor", "bureau_score"]}

    def cards(engine):
        with engine:
            known, others = (
                engine.upload(table.set_column(0, "applied", table[0].cast(pa.date32()))) for table in tables
            )
            made = [
                sdb.distill(known, con=engine, unlabelled=others, network=False, alpha=2, validation=0, **options),
                sdb.infer_rejects(known, con=engine, rejects=others, method="parcelling", **options),
                sdb.boost(known, con=engine, rounds=5, **options).to_scorecard(known, con=engine),
            ]
        return [card.table()[["variable", "bin", "count", "bad", "points"]] for card in made]

    for found, expected in zip(cards(connect(postgres_url)), cards(open_engine()), strict=True):
        pd.testing.assert_frame_equal(found, expected, atol=1e-5)

"""The screening of a wide table draws the same sample, and gives the same card, on each engine."""

import numpy as np
import pandas as pd
import psycopg
import pytest

import scorecard_db as sdb
from scorecard_db.binning import screening_set
from scorecard_db.training import default_card

SPEC = {"variables": {"x0": {"special": [0.5]}}}


@pytest.fixture
def rows(monkeypatch):
    monkeypatch.setattr(default_card, "MOST_FITTED_JOINTLY", 5)
    monkeypatch.setattr(default_card, "KEPT_BY_SCREENING", 4)
    monkeypatch.setattr(screening_set, "SAMPLE_ROWS", 600)
    monkeypatch.setattr(screening_set, "COLUMNS_A_STATEMENT", 5)
    random, size = np.random.default_rng(0), 2_000
    x = random.normal(size=(size, 7)).round(1) + 0.0
    frame = pd.DataFrame(x).add_prefix("x").assign(empty=np.nan)
    frame.loc[random.random(size) < 0.1, "x1"] = np.nan
    frame["home"] = random.choice(["own", "Rent", "rent "], size)
    frame["bad"] = (random.logistic(size=size) < x[:, 0] - x[:, 1] + (frame["home"] == "own") - 1).astype(int)
    return frame


def assert_same_card(there, rows):
    here = sdb.fit(rows, target="bad", spec=SPEC)
    assert sum("most promising" in reason for reason in here.record.dropped.values()) == 4
    assert there.table()["points"].tolist() == here.table()["points"].tolist()
    assert (there.record.dropped, there.record.left_off) == (here.record.dropped, here.record.left_off)


def test_on_postgres(postgres_url, rows):
    types = {"home": "text", "bad": "int"}
    columns = ", ".join(f"{name} {types.get(name, 'float8')}" for name in rows)
    with psycopg.connect(postgres_url, autocommit=True) as con:
        con.execute(f"CREATE TEMPORARY TABLE wide ({columns})")
        with con.cursor().copy("COPY wide FROM STDIN") as copy:
            for row in rows.astype(object).where(rows.notna(), None).itertuples(index=False):
                copy.write_row(row)
        assert_same_card(sdb.fit("wide", con=con, target="bad", spec=SPEC), rows)


def test_on_spark(spark, rows):
    assert_same_card(sdb.fit(spark.createDataFrame(rows), target="bad", spec=SPEC), rows)

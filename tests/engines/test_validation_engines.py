"""Evaluation, stability and the hold-out split give DuckDB's results on the other engines."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import scorecard_db as sdb
from scorecard_db.data.sources import open_source
from scorecard_db.data.split import split
from scorecard_db.model.card import Target
from scorecard_db.report.review import ReviewOptions, review
from scorecard_db.spec.holdout import Holdout
from tests.engines import warehouses

TABLE = "validated_loans"


@pytest.fixture(scope="module")
def loans():
    rows = sdb.loan_book(1_500)[["id", "applied", "income", "utilisation", "home", "has_guarantor", "bad"]]
    table = pa.Table.from_pandas(rows.assign(w=np.random.default_rng(0).gamma(2, 1, len(rows))), preserve_index=False)
    types = [pa.int32(), pa.date32(), pa.float64(), pa.float64(), pa.string(), pa.bool_(), pa.int32(), pa.float64()]
    return table.cast(pa.schema(zip(table.column_names, types, strict=True)))


@pytest.fixture(scope="module")
def card(loans):
    spec = {"selection": {"criterion": "none"}}
    return sdb.fit(loans[:1_000], target="bad", weight="w", include=["income", "utilisation", "home"], spec=spec)


@pytest.fixture(scope="module")
def warehouse(request, loans, tmp_path_factory):
    opened = {
        "postgres": lambda: warehouses.Postgres(request.getfixturevalue("postgres_url")),
        "spark": lambda: warehouses.Spark(request.getfixturevalue("spark")),
        "mysql": lambda: warehouses.MySQL(request.getfixturevalue("mariadb_url")),
        "clickhouse": lambda: warehouses.ClickHouse(tmp_path_factory.mktemp("clickhouse")),
    }[request.param]()
    opened.load(TABLE, loans)
    yield opened
    opened.run(f"DROP TABLE {TABLE}")
    if request.param == "clickhouse":
        opened.session.close()
    elif request.param != "spark":
        opened.con.close()


def on(*engines):
    return pytest.mark.parametrize("warehouse", engines, indirect=True)


@on("postgres", "spark", "mysql", "clickhouse")
def test_the_printed_stability_query(warehouse, card, loans):
    options = {"by": "applied", "period": "quarter", "weight": "w"}
    _, variables, psi, _, rows, _, shifts, *_ = zip(
        *warehouse.run(card.stability_sql(warehouse.dialect, source=TABLE, **options)), strict=True
    )
    expected = card.stability(loans, **options)
    assert (list(variables), list(rows)) == (expected["variable"].tolist(), expected["rows"].tolist())
    assert [*psi, *shifts] == pytest.approx([*expected["psi"], *expected["shift"]])


@on("postgres", "spark")
def test_a_reports_figures(warehouse, card, loans):
    found, expected = (
        review(card.model, samples={"test": source}, options=ReviewOptions(con, by="applied", period="year")).samples[1]
        for source, con in [(TABLE, warehouse.con), (loans, None)]
    )
    for table in ("summary", "gains", "calibration", "cutoffs"):
        pd.testing.assert_frame_equal(found.evaluation.table(table), expected.evaluation.table(table))
    pd.testing.assert_frame_equal(found.stability_by_period, expected.stability_by_period)
    assert found.contributions == pytest.approx(expected.contributions)


@on("postgres", "spark")
def test_swap_sets_and_the_linear_loss(warehouse, card, loans):
    found, expected = (
        card.evaluate(rows, con=con, against=card, cutoff=560) for rows, con in [(TABLE, warehouse.con), (loans, None)]
    )
    pd.testing.assert_frame_equal(found.swaps, expected.swaps)
    spec = {"model": {"loss": "linear", "encoding": "raw"}}
    linear = sdb.fit(loans, target="utilisation", include=["income", "home"], spec=spec)
    assert linear.evaluate(TABLE, con=warehouse.con).figures == pytest.approx(linear.evaluate(loans).figures)


@on("postgres", "spark")
def test_grades_profit_and_fairness(warehouse, card, loans):
    graded = card.with_grades({"A": 0.05, "B": 0.15, "C": 1})

    def tables(rows, con):
        found = graded.evaluate(rows, con=con, gain=1, loss="w")
        groups = graded.fairness(rows, con=con, by="income", cutoff=550)
        return found.grades, found.grade_tests, found.cutoffs, groups, graded.stability(rows, con=con)

    for found, expected in zip(tables(TABLE, warehouse.con), tables(loans, None), strict=True):
        pd.testing.assert_frame_equal(found, expected)


@on("postgres")
def test_a_fit_with_a_hold_out(warehouse, loans):
    options = {"target": "bad", "include": ["income", "utilisation"], "spec": {"holdout": {"share": 0.3}}}
    found, expected = sdb.fit(TABLE, con=warehouse.con, **options), sdb.fit(loans, **options)
    assert found.compare(expected).same
    pd.testing.assert_frame_equal(found.performance(), expected.performance())
    assert list(review(expected.model, TABLE, options=ReviewOptions(warehouse.con)).evaluations) == ["training", "test"]


@on("postgres", "spark")
@pytest.mark.parametrize("key", [None, "id"])
def test_the_same_rows_are_held_out(warehouse, loans, key):
    def held_out(rows, con):
        holdout = Holdout(share=0.3, key=key, column="applied", start="2024-07-01")
        with open_source(rows, con=con) as source:
            test = split(source, holdout, Target(name="bad", kind="binary", bad=("1",), good=("0",)))["test"]
            return sorted(source.engine.fetch(f"SELECT t.id FROM {test.relation} AS t").column(0).to_pylist())

    assert held_out(TABLE, warehouse.con) == held_out(loans, None)

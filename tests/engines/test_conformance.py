"""The same rows give the same card on DuckDB, PostgreSQL and Spark."""

import functools
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

import scorecard_db as sdb
from scorecard_db.binning import value_counts as profile
from scorecard_db.engines import connect, open_engine, postgres

ROWS = 4_000
AWKWARD = 'select "x" 100%'
FEW = ["age", "income", "bureau_score", "home"]
SAMPLED = {"working_set": 8_000}
CASES = {
    "default": {"exclude": ["w", "loss"], "spec": {"variables": {"bureau_score": {"special": [-1]}}}},
    "default by passes": {"include": [*FEW, "utilisation", AWKWARD], "weight": "w", "spec": {"model": SAMPLED}},
    "derived characteristics": {
        "include": ["burden", "months", "initial", "young_renter"],
        "spec": {
            "variables": {
                "burden": {"expression": "loan_amount / GREATEST(income, 1000) + bureau_score / 1000"},
                "months": {"expression": "DATEDIFF('month', DATE '2020-01-31', applied)"},
                "initial": {"expression": "LEFT(purpose, 1)"},
                "young_renter": {"expression": "age < 30 AND home = 'Rent'"},
            },
            "selection": {"criterion": "none"},
        },
    },
    "crosses and stable bins": {
        "include": ["age", "utilisation", "home", "both"],
        "spec": {
            "variables": {"both": {"cross": ["age", AWKWARD]}},
            "selection": {"max_pairs": 1, "stable_by": "applied"},
        },
    },
    "score selection": {
        "exclude": ["w", "loss"],
        "spec": {"model": {"encoding": "woe"}, "selection": {"criterion": "score"}},
    },
    "marginal selection under constraints": {
        "include": [*FEW, "region", "applied", "term"],
        "spec": {
            "selection": {"criterion": "marginal", "entry": 1e-3, "stay": 1e-3, "force": ["age"]},
            "variables": {"age": {"cuts": [25, 35, 50]}, "term": {"type": "categorical"}},
            "binning": {"closed": "right"},
            "constraints": [{"name": "age", ">": [[0, 1, 2, 3]], "=": ["3:-0.2"]}],
        },
    },
    "F selection by passes": {
        "target": "loss",
        "include": ["age", "utilisation", "has_guarantor", "loan_amount", "home", "purpose"],
        "spec": {"model": {"encoding": "raw", "loss": "linear", **SAMPLED}, "selection": {"criterion": "f"}},
    },
}


@functools.cache
def loans():
    random = np.random.default_rng(8)
    book = sdb.loan_book(ROWS, seed=8)
    book["w"] = random.integers(1, 8, ROWS) / 4
    book["loss"] = 1_000 * book["utilisation"].fillna(0.5) + 60 * (book["home"] == "rent") + random.normal(0, 300, ROWS)
    # Categories that some collation or escape would confuse, each with its own risk.
    names = np.array(["O'Brien \\ Sons", "a", "A", "a ", "é", "${x}"])
    book[AWKWARD] = names[np.minimum(random.integers(6, size=ROWS) + book["bad"] * random.integers(3, size=ROWS), 5)]
    book["utilisation"] = book["utilisation"].astype("float32")
    book["applied"] = pd.to_datetime(book["applied"]).dt.date
    return pa.Table.from_pandas(book, preserve_index=False)


@functools.cache
def on_duckdb(case):
    return fit(loans(), None, case)


def fit(source, con, case):
    return sdb.fit(source, con=con, **{"target": "bad"} | CASES[case])


def shuffled():
    return loans().take(np.random.default_rng(0).permutation(ROWS))


@pytest.fixture(scope="module")
def on_postgres(postgres_url):
    types = {"float": "real", "double": "float8", "bool": "boolean", "date32[day]": "date"}
    with connect(postgres_url) as engine:
        columns = [
            f"{engine.dialect.identifier(field.name)} "
            + ("bigint" if pa.types.is_integer(field.type) else types.get(str(field.type), "text"))
            for field in loans().schema
        ]
        engine.execute(f"CREATE TABLE conformance ({', '.join(columns)})")
        text = io.BytesIO()
        pyarrow.csv.write_csv(shuffled(), text)
        with engine.connection.cursor().copy("COPY conformance FROM STDIN (FORMAT CSV, HEADER)") as copy:
            copy.write(text.getvalue())
        yield "conformance", engine.connection
        engine.execute("DROP TABLE conformance")


@pytest.fixture(scope="module")
def parquet_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conformance")
    for part in range(2):
        pyarrow.parquet.write_table(shuffled().slice(part * ROWS // 2, ROWS // 2), folder / f"{part}.parquet")
    return str(folder)


@pytest.fixture(scope="module")
def on_spark(spark, parquet_folder):
    return spark.read.parquet(parquet_folder), None


@pytest.fixture(params=["postgres", "spark"])
def rows(request):
    return request.getfixturevalue(f"on_{request.param}")


def assert_same_card(card, expected):
    table, expected_table = card.table(), expected.table()
    exact = ["variable", "bin_id", "bin"] + ["points"] * (expected.spec.model.encoding != "raw")
    pd.testing.assert_frame_equal(table[exact], expected_table[exact], check_exact=True)
    np.testing.assert_allclose(table["count"], expected_table["count"], rtol=1e-12)
    np.testing.assert_allclose(table["weight"], expected_table["weight"], rtol=1e-9, atol=1e-6)
    assert card.base_points == pytest.approx(expected.base_points, abs=1e-6)
    pd.testing.assert_frame_equal(card.steps(), expected.steps(), rtol=1e-5, atol=1e-9)
    assert card.record.dropped.keys() == expected.record.dropped.keys()


@pytest.mark.parametrize("case", CASES)
def test_the_same_bins_steps_and_weights(rows, case, monkeypatch):
    monkeypatch.setattr(postgres, "_LEAST_PAGES_A_SLICE", 1)
    expected = on_duckdb(case)
    assert len(expected.variables) >= 1
    assert len(expected.steps()) or "selection" not in case
    assert_same_card(fit(*rows, case), expected)


def test_the_heaviest_categories_are_the_same(rows, monkeypatch):
    monkeypatch.setattr(profile, "HEAVIEST_CATEGORIES", 3)
    options = {"target": "bad", "include": ["purpose", "region", AWKWARD]}
    assert_same_card(sdb.fit(rows[0], con=rows[1], **options), sdb.fit(loans(), **options))


def test_the_same_evaluation_stability_and_scores(rows):
    (source, con), card = rows, on_duckdb("default")
    assert card.evaluate(source, con=con).gini == pytest.approx(card.evaluate(loans()).gini, abs=1e-12)
    pd.testing.assert_frame_equal(card.stability(source, con=con), card.stability(loans()), atol=1e-12)
    options = {"keep": ["id"], "points": True, "reasons": 2}
    scored = card.score(source, con=con, **options).sort_values("id", ignore_index=True)
    pd.testing.assert_frame_equal(scored, card.score(loans(), **options), check_dtype=False, atol=1e-12)


def test_what_comes_back_does_not_grow_with_the_rows(on_postgres, monkeypatch):
    def bytes_fetched(copies):
        sizes = []
        with open_engine(on_postgres[1]) as engine:
            engine.execute(
                f"CREATE TEMPORARY VIEW copies AS SELECT t.* FROM conformance t, generate_series(1, {copies})"
            )
            fetch = engine.fetch
            monkeypatch.setattr(engine, "fetch", lambda sql: sizes.append(result := fetch(sql)) or result)
            fit("copies", engine, "default by passes")
            engine.execute("DROP VIEW copies")
        return max(result.nbytes for result in sizes)

    assert bytes_fetched(12) < 1.5 * bytes_fetched(2)


def test_executors_of_their_own_through_spark_connect(spark_cluster_url, parquet_folder, tmp_path):
    with connect(spark_cluster_url) as engine:
        engine.session.read.parquet(parquet_folder).createTempView("conformance")
        card = fit("conformance", engine, "default by passes")
        assert_same_card(card, on_duckdb("default by passes"))
        assert card.score_into("conformance", tmp_path / "scored.parquet", con=engine, keep=["id"]) == ROWS
        assert [table.name for table in engine.session.catalog.listTables()] == ["conformance"]
    scored = pd.read_parquet(tmp_path / "scored.parquet").sort_values("id")
    assert scored["score"].tolist() == card.score(loans())["score"].tolist()

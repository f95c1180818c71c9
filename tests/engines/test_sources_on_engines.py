"""PostgreSQL and Spark read text cells, and profile a table, as DuckDB does."""

import pandas as pd
import psycopg
import pyarrow as pa
import pytest

import scorecard_db as sdb
from scorecard_db.bins import Bins
from scorecard_db.data.sources import Source
from scorecard_db.engines import open_engine
from tests.validation.test_profile import awkward_book

ROWS = 1_200  # More distinct cells than Python sorts out, so that the engine's own patterns run.
CELLS = pa.table(
    {
        "n": range(ROWS),
        "plain": [f" {n}.5" if n % 9 else "NA" for n in range(ROWS)],
        "comma": [f"1.{n % 1000:03d},{n}" if n % 9 else "" for n in range(ROWS)],
        "money": [f"${n}.25" for n in range(ROWS)],
        "signed": [f"EUR ({n:,}.5)" if n % 2 else f"\u2212{n}.25 eur" for n in range(ROWS)],
        "term": [f"{n} months" for n in range(ROWS)],
        "postcode": [f"{n:05d}" for n in range(ROWS)],
        "day": [f"{1900 + n // 12}-{n % 12 + 1:02d}-28 09:30" if n % 9 else "null" for n in range(ROWS)],
        "answer": [["Yes", "no", None][n % 3] for n in range(ROWS)],
        "country": [["NA", "O'Brien \\", "na"][n % 3] for n in range(ROWS)],
    }
)
TYPES = [*["number"] * 6, "text", "date", "boolean", "text"]


def read(con):
    with open_engine(con) as engine:
        source = Source(engine, engine.upload(CELLS), "the cells")
        typed = source.infer(CELLS.column_names).values()
        assert [column.value_type for column in typed] == TYPES
        selected = ", ".join(f"{column.sql} AS v{place}" for place, column in enumerate(typed))
        values = engine.fetch(f"SELECT {selected} FROM {source.relation} AS t ORDER BY t.n")
        expected = {"N": Bins(value_type="text", groups=(("007",),)), "comma": Bins(value_type="number")}
        scoring = source.conform(expected)
        conformed = f"SELECT {scoring.ref('N')}, t.comma FROM {scoring.relation} AS t ORDER BY t.postcode"
        return values.to_pydict(), engine.fetch(conformed).to_pydict()


@pytest.fixture
def postgres(postgres_url):
    with psycopg.connect(postgres_url) as con:
        yield con


@pytest.mark.filterwarnings("ignore:.*must hold numbers there")
@pytest.mark.parametrize("engine", ["postgres", "spark"])
def test_text_cells_are_read_as_in_duckdb(request, engine):
    assert read(request.getfixturevalue(engine)) == read(None)


@pytest.mark.parametrize("engine", ["postgres", "spark"])
def test_a_profile_is_that_of_duckdb(request, engine):
    loans = awkward_book()[:1_500].astype({"age": "int64"}).assign(account=lambda rows: 2**53 + rows.index % 3)
    options = {"by": "applied", "period": "year", "spec": {"variables": {"account": {"type": "categorical"}}}}
    with open_engine(request.getfixturevalue(engine)) as opened:
        table = opened.upload(pa.Table.from_pandas(loans.assign(applied=loans["applied"].dt.date)))
        found = sdb.profile(Source(opened, table, "the loans"), "bad", **options)
    assert found["distinct"].iloc[-1] == 3
    pd.testing.assert_frame_equal(found, sdb.profile(loans, "bad", **options))


def test_a_postgres_enum_has_its_order(postgres):
    postgres.execute("CREATE TYPE pg_temp.risk AS ENUM ('low', 'medium', 'high')")
    with open_engine(postgres) as engine:
        source = Source(engine, "(SELECT CAST('high' AS pg_temp.risk) AS x, gen_random_uuid() AS id)", "the row")
        assert [column.order for column in source.infer(["x", "id"]).values()] == [("low", "medium", "high"), None]

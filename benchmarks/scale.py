"""Past memory on DuckDB, wide and many-valued tables, and training inside PostgreSQL and Spark.

Each part can be run alone, as in `python -m benchmarks scale.postgres`.
"""

import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil
import pyarrow.csv
import pyarrow.parquet

import scorecard_db as sdb
from benchmarks import data
from benchmarks.harness import Measurement, high_water_bytes, measure, print_comparison, print_table, timed
from benchmarks.peers import OPTBINNING, OURS, optbinning_card
from scorecard_db.engines import connect
from tests.engines import servers

MEMORY_LIMIT = "1GB"
NUMERIC, CATEGORICAL = data.numeric_names(), data.categorical_names()


def run(quick: bool = False) -> None:
    for part in PARTS.values():
        part(quick)


def rows(quick: bool) -> None:
    _growth((20_000, 200_000) if quick else (1_000_000, 10_000_000))


def hundred_million(quick: bool) -> None:
    """Its file takes about 10 GB, and the fit spills about 4 GB."""
    _growth((50_000, 500_000) if quick else (1_000_000, 10_000_000, 100_000_000))


def wide(quick: bool) -> None:
    """Six times the columns, from either kind of file. The wider takes 1 GB as Parquet and 2 GB as CSV."""
    count, widths = (2_000, (120, 240)) if quick else (100_000, (500, 3_000))
    files = {width: data.loans(count, numeric=width * 4 // 5, categorical=width // 5) for width in widths}
    for kind, paths in {"Parquet": files, "CSV": {width: data.as_csv(path) for width, path in files.items()}}.items():
        fits = [measure(f"{width:,} variables", fit_file, path, imports=OURS) for width, path in paths.items()]
        print_comparison(f"The default card on {count:,} rows, from {kind}", fits)


def many_categoricals(quick: bool) -> None:
    count, widths = (2_000, (3, 9)) if quick else (20_000, (9, 90))
    paths = {width: data.categories(count, width) for width in widths}
    fits = [measure(f"{width} variables", fit_file, path, imports=OURS, repeats=3) for width, path in paths.items()]
    print_comparison(f"The default card on {count:,} rows, with 60 categories a variable", fits)


def categories(quick: bool) -> None:
    count = 40_000 if quick else 2_000_000
    path = data.loans(count, distinct=count // 2)
    _print_fits(f"30 variables and a categorical of {count // 2:,} values", {count: _measure_duckdb(path)})


def postgres(quick: bool) -> None:
    count = 20_000 if quick else 1_000_000
    with servers.postgres_server() as url:
        load_postgres(url, data.loans(count))
        contenders = [
            measure("scorecard_db, default card", fit_in_postgres, url, {}, imports=[*OURS, "psycopg"]),
            measure("scorecard_db, woe", fit_in_postgres, url, {"encoding": "woe"}, imports=[*OURS, "psycopg"]),
            measure("COPY to pandas, then optbinning", fetch_and_fit_optbinning, url, imports=OPTBINNING),
        ]
    print_comparison(f"PostgreSQL, {count:,} rows x 30 variables (the memory is the client's)", contenders)


def spark(quick: bool) -> None:
    count = 20_000 if quick else 1_000_000
    path = data.loans(count)
    contenders = [
        measure("scorecard_db", fit_in_spark, path, imports=OURS),
        measure("Spark ML: QuantileDiscretizer, OneHotEncoder, LogisticRegression", fit_spark_ml, path),
    ]
    print_comparison(f"Spark, {count:,} rows x 30 variables from Parquet, each in a new session", contenders)


PARTS: dict[str, Callable[[bool], None]] = {
    part.__name__: part for part in (rows, wide, many_categoricals, categories, postgres, spark, hundred_million)
}


def fit_file(path: Path) -> dict[str, int]:
    before = psutil.Process().memory_info().rss
    with timed():
        card = sdb.fit(path, target=data.TARGET)
    return {"Added MB": round((high_water_bytes() - before) / 1e6), "Variables on the card": len(card.variables)}


def fit_in_duckdb(path: Path) -> int:
    with tempfile.TemporaryDirectory(dir=path.parent) as spill, connect(memory_limit=MEMORY_LIMIT, spill=spill) as con:
        return len(sdb.fit(path, con=con, target=data.TARGET).variables)


def fit_in_postgres(url: str, model: dict[str, str]) -> None:
    import psycopg

    with psycopg.connect(url) as con:
        sdb.fit("loans", con=con, target=data.TARGET, spec={"model": model})


def fetch_and_fit_optbinning(url: str) -> None:
    """COPY into Arrow's reader is several times quicker than pandas.read_sql."""
    import psycopg

    with psycopg.connect(url) as con, con.cursor().copy("COPY loans TO STDOUT (FORMAT CSV, HEADER)") as copy:
        text = io.BytesIO(b"".join(copy))
    frame = pyarrow.csv.read_csv(text, convert_options=pyarrow.csv.ConvertOptions(strings_can_be_null=True)).to_pandas()
    optbinning_card(frame, data.TARGET)


def fit_in_spark(path: Path) -> dict[str, int]:
    return _in_spark(path, lambda loans: sdb.fit(loans, target=data.TARGET))


def fit_spark_ml(path: Path) -> dict[str, int]:
    from pyspark.ml import Pipeline
    from pyspark.ml.classification import LogisticRegression
    from pyspark.ml.feature import OneHotEncoder, QuantileDiscretizer, StringIndexer, VectorAssembler

    def fit(loans: Any) -> None:
        binned, indexed = [f"{name}_bin" for name in NUMERIC], [f"{name}_bin" for name in CATEGORICAL]
        dummies = [f"{name}_dummies" for name in (*NUMERIC, *CATEGORICAL)]
        stages = [
            QuantileDiscretizer(numBuckets=8, inputCols=NUMERIC, outputCols=binned, handleInvalid="keep"),
            StringIndexer(inputCols=CATEGORICAL, outputCols=indexed, handleInvalid="keep"),
            OneHotEncoder(inputCols=[*binned, *indexed], outputCols=dummies, handleInvalid="keep"),
            VectorAssembler(inputCols=dummies, outputCol="features"),
            LogisticRegression(labelCol=data.TARGET),
        ]
        # The discretizer has a bucket for NaN, but none for NULL.
        Pipeline(stages=stages).fit(loans.selectExpr(data.TARGET, *CATEGORICAL, *map(_nan_for_null, NUMERIC)))

    return _in_spark(path, fit)


def load_postgres(url: str, path: Path) -> None:
    import psycopg

    file = pyarrow.parquet.ParquetFile(path)
    types = {"double": "float8", "int32": "integer", "string": "text"}
    with psycopg.connect(url, autocommit=True) as con:
        con.execute(f"CREATE TABLE loans ({', '.join(f'{f.name} {types[str(f.type)]}' for f in file.schema_arrow)})")
        with con.cursor().copy("COPY loans FROM STDIN (FORMAT CSV)") as copy:
            for batch in file.iter_batches():
                text = io.BytesIO()
                pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
                copy.write(text.getvalue())
        con.execute("VACUUM ANALYZE loans")


def _nan_for_null(name: str) -> str:
    return f"COALESCE(CAST({name} AS DOUBLE), CAST('NaN' AS DOUBLE)) AS {name}"


def _in_spark(path: Path, fit: Callable[[Any], object]) -> dict[str, int]:
    with servers.spark_session("local[*]") as session:
        loans = session.read.parquet(str(path))
        loans.count()  # Starting Spark is neither contender's cost.
        session.sparkContext.setJobGroup("fit", "the timed fit")
        with timed():
            fit(loans)
        return {"Jobs": len(session.sparkContext.statusTracker().getJobIdsForGroup("fit"))}


def _growth(counts: tuple[int, ...]) -> None:
    _print_fits("30 variables", {count: _measure_duckdb(data.loans(count)) for count in counts})


def _measure_duckdb(path: Path) -> Measurement:
    return measure("scorecard_db", fit_in_duckdb, path, imports=OURS)


def _print_fits(title: str, fits: dict[int, Measurement]) -> None:
    print_table(
        f"DuckDB with --memory-limit {MEMORY_LIMIT}: {title}",
        (
            {
                "Rows": count,
                "Seconds": fit.seconds,
                "Microseconds a row": fit.seconds / count * 1e6,
                "Peak MB": round(fit.peak_bytes / 1e6),
                "Variables on the card": fit.result,
            }
            for count, fit in fits.items()
        ),
    )

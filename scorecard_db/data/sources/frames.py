"""Tables in Python's memory, as Arrow, which DuckDB reads in place."""

from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from scorecard_db.data.sources.grids import check_names
from scorecard_db.engines import DuckDBEngine, Engine, QueryError
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import render

if TYPE_CHECKING:
    import pandas as pd


def library_of(frame: object) -> str:
    """By name, since an isinstance check would import the library."""
    modules = [kind.__module__.partition(".")[0] for kind in type(frame).__mro__]
    return next((name for name in ("pandas", "polars", "pyspark") if name in modules), "")


def relation_of(frame: Any, engine: Engine, description: str) -> str:
    library = library_of(frame)
    if library == "pyspark":
        return engine.register(frame)
    if isinstance(frame, duckdb.DuckDBPyRelation):
        return _from_duckdb(frame, engine, description)
    if library == "polars" and hasattr(frame, "collect"):
        frame = frame.collect()
    if not hasattr(frame, "__arrow_c_stream__") or (not hasattr(frame, "columns") and not hasattr(frame, "schema")):
        raise ScorecardError(
            f"a {type(frame).__name__} is not a source of rows. Pass a path or glob, a pandas, Polars or Arrow table, "
            "a DuckDB relation, or a table's name with con=."
        )
    if isinstance(frame, pa.RecordBatchReader):
        return _from_stream(frame, engine, description)
    table = _from_pandas(frame) if library == "pandas" else pa.table(frame)
    check_names(table.column_names, description)
    return engine.register(table)


def _from_duckdb(relation: duckdb.DuckDBPyRelation, engine: Engine, description: str) -> str:
    check_names(relation.columns, description)
    try:
        return engine.register(relation)
    except QueryError:
        # A relation does not tell its connection, so without con= its rows are copied across.
        if not isinstance(engine, DuckDBEngine):
            raise
    try:
        return _from_stream(relation.to_arrow_reader(), engine, description)
    except duckdb.Error as error:
        raise ScorecardError(f"cannot run {description}: {error}") from error


def _from_stream(stream: pa.RecordBatchReader, engine: Engine, description: str) -> str:
    """A stream can be read only once."""
    check_names(stream.schema.names, description)
    return engine.materialize(render("source/select.sql", engine.dialect, relation=engine.register(stream)))


def _from_pandas(frame: "pd.DataFrame") -> pa.Table:
    return pa.table([_from_series(series) for _, series in frame.items()], names=[str(name) for name in frame.columns])


def _from_series(series: "pd.Series[Any]") -> pa.Array | pa.ChunkedArray:
    try:
        cells = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        # Such as numbers with "?" among them. They are typed as any text is.
        return pa.array(series.map(str, na_action="ignore"), pa.string(), from_pandas=True)
    if cells.null_count == len(cells):
        # pandas calls a column of gaps float, whatever it should hold.
        return pa.nulls(len(cells))
    if pa.types.is_dictionary(cells.type) and not pa.types.is_floating(cells.type.value_type):
        # A category is a category, be it a code or an interval.
        return pa.array(series.cat.rename_categories(list(map(str, series.cat.categories))), from_pandas=True)
    return cells.cast(pa.float64()) if pa.types.is_float16(cells.type) else cells

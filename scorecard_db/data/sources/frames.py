"""Tables in Python's memory, as Arrow, which DuckDB reads in place."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import duckdb
import pyarrow as pa

from scorecard_db.data.sources.headers import check_names
from scorecard_db.data.sources.relation import folded
from scorecard_db.data.sources.source import Source
from scorecard_db.engines import DuckDBEngine, Engine, QueryError
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import render

if TYPE_CHECKING:
    import pandas as pd

Cells: TypeAlias = pa.Array | pa.ChunkedArray
MOST_DIGITS = 38
"""Of a DuckDB decimal."""
_NOT_CONVERTIBLE = (pa.ArrowException, OverflowError, TypeError, ValueError)
_PLAIN_TYPES = (
    *(pa.types.is_null, pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating, pa.types.is_date),
    *(pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view, pa.types.is_timestamp),
)


def library_of(frame: object) -> str:
    """ "pandas", "polars", "pyspark" or "". It goes by name, since an isinstance check would import the library."""
    modules = [kind.__module__.partition(".")[0] for kind in type(frame).__mro__]
    return next((name for name in ("pandas", "polars", "pyspark") if name in modules), "")


def open_frame(frame: Any, source: Source) -> Source:
    """Open a frame or a relation. `source` has the engine, the description and the usage, and as yet no relation."""
    library, engine = library_of(frame), source.engine
    if library == "pyspark":
        return replace(source, relation=engine.register(frame))
    if isinstance(frame, duckdb.DuckDBPyRelation):
        return replace(source, relation=_from_duckdb(frame, engine, source.description))
    if library == "polars" and hasattr(frame, "collect_schema"):
        names = frame.collect_schema().names()
        rows = frame.lazy().select(_selector(names, source)).collect()
        return _from_columns(source, names, len(rows), lambda place: _from_polars(rows[names[place]]))
    if not hasattr(frame, "__arrow_c_stream__") or (not hasattr(frame, "columns") and not hasattr(frame, "schema")):
        raise ScorecardError(
            f"a {type(frame).__name__} is not a source of rows. Pass a path or glob, a pandas, Polars or Arrow table, "
            "a DuckDB relation, or a table's name with con=."
        )
    if isinstance(frame, pa.RecordBatchReader):
        check_names(frame.schema.names, source.description)
        return replace(source, relation=_from_stream(frame, engine))
    if library == "pandas":
        columns = [series for _, series in frame.items()]
        return _from_columns(source, list(map(str, frame.columns)), len(frame), lambda at: _from_pandas(columns[at]))
    table = pa.table(frame)
    return _from_columns(source, table.column_names, table.num_rows, table.column)


def _from_columns(source: Source, names: Sequence[str], rows: int, convert: Callable[[int], Cells]) -> Source:
    """A column that is not used, or that DuckDB cannot read, is there by name only."""
    check_names(names, source.description)
    columns, unusable, orders, nothing = [], {}, {}, pa.nulls(rows)
    for place, name in enumerate(names):
        cells = nothing
        if not source.usage.reads(folded(name)):
            unusable[name] = "it was not among the columns to read"
        else:
            try:
                cells = _readable(convert(place), source.engine)
            except (*_NOT_CONVERTIBLE, QueryError) as error:
                unusable[name] = f"{str(error).splitlines()[0].rstrip('.')}. Convert it, or leave it out"
        if order := declared_order(cells):
            orders[name] = order
        columns.append(cells)
    relation = source.engine.register(pa.table(columns, names=names))
    return replace(source, relation=relation, unusable=unusable, orders=orders)


def declared_order(cells: Cells) -> tuple[str, ...]:
    """The categories of an ordered dictionary, and otherwise none."""
    if not (pa.types.is_dictionary(cells.type) and cells.type.ordered):
        return ()
    chunks = cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]
    return tuple(dict.fromkeys(str(label) for chunk in chunks for label in chunk.dictionary.drop_null().to_pylist()))


def _readable(cells: Cells, engine: Engine) -> Cells:
    """The same values in a type that DuckDB reads."""
    kind = cells.type
    if pa.types.is_float16(kind):
        return cells.cast(pa.float64())
    if any(is_type(kind) for is_type in _PLAIN_TYPES):
        return cells
    if pa.types.is_dictionary(kind):
        is_text = pa.types.is_string(kind.value_type) or pa.types.is_large_string(kind.value_type)
        return cells if is_text else _readable(_decoded(cells), engine)
    if pa.types.is_run_end_encoded(kind):
        import pyarrow.compute

        return _readable(pyarrow.compute.run_end_decode(cells), engine)
    if pa.types.is_decimal(kind) and not (pa.types.is_decimal128(kind) and 0 <= kind.scale <= kind.precision):
        fits = 0 <= kind.scale <= kind.precision <= MOST_DIGITS
        return cells.cast(pa.decimal128(MOST_DIGITS, kind.scale)) if fits else nearest_doubles(cells)
    if isinstance(engine, DuckDBEngine):
        engine.columns(engine.register(pa.table({"cells": cells[:0]})))
    return cells


def nearest_doubles(decimals: Cells) -> Cells:
    """Convert decimals to doubles by way of text. A direct cast can be off in the last bit, and so cross a cut."""
    return decimals.cast(pa.string()).cast(pa.float64())


def _decoded(dictionary: Cells) -> Cells:
    return dictionary.cast(dictionary.type.value_type)


def _from_duckdb(relation: duckdb.DuckDBPyRelation, engine: Engine, description: str) -> str:
    check_names(relation.columns, description)
    try:
        return engine.register(relation)
    except QueryError:
        # A relation does not tell its connection, so without con= its rows are copied across.
        if not isinstance(engine, DuckDBEngine):
            raise
    try:
        return _from_stream(relation.to_arrow_reader(), engine)
    except duckdb.Error as error:
        raise ScorecardError(f"cannot run {description}: {error}") from error


def _from_stream(stream: pa.RecordBatchReader, engine: Engine) -> str:
    """A stream can be read only once."""
    return engine.materialize(render("source/select.sql", engine.dialect, relation=engine.register(stream)))


def _selector(names: Sequence[str], source: Source) -> Any:
    """Polars' expression for the columns that are used, and at least one, so that the rows can be counted."""
    import polars

    return polars.nth([place for place, name in enumerate(names) if source.usage.reads(folded(name))] or [0])


def _from_polars(series: Any) -> Cells:
    import polars

    if series.dtype == polars.Object:
        return _as_text(series.to_list())
    if isinstance(series.dtype, polars.Enum):
        # Polars 1 does not tell Arrow that these categories are ordered.
        labels = pa.array(series.dtype.categories.to_list(), pa.string())
        return pa.DictionaryArray.from_arrays(series.to_physical().cast(polars.Int32).to_arrow(), labels, ordered=True)
    if series.dtype.is_integer() and str(series.dtype).endswith("128"):
        return series.cast(polars.String).to_arrow().cast(pa.decimal128(MOST_DIGITS))
    return series.to_arrow()


def _from_pandas(series: "pd.Series[Any]") -> Cells:
    import pandas as pd

    if isinstance(series.dtype, pd.SparseDtype):
        series = pd.Series(series.to_numpy())
    if isinstance(series.dtype, pd.PeriodDtype | pd.IntervalDtype):
        series = series.astype("category")
    if isinstance(series.dtype, pd.CategoricalDtype) and series.cat.categories.dtype.kind != "f":
        # A category is a category, be it a code or an interval.
        codes = pa.array(series.cat.codes.to_numpy(), mask=series.isna().to_numpy())
        labels = _as_text(series.cat.categories.tolist())
        return pa.DictionaryArray.from_arrays(codes, labels, ordered=bool(series.cat.ordered))
    try:
        cells = pa.array(series, from_pandas=True)
    except _NOT_CONVERTIBLE:
        # Such as numbers with "?" among them. They are typed as any text is.
        return _as_text(series.astype(object).where(series.notna(), None).tolist())
    if cells.null_count == len(cells):
        # pandas calls a column of missing values float, whatever it should hold.
        return pa.nulls(len(cells))
    is_coded = pa.types.is_dictionary(cells.type) and pa.types.is_integer(cells.type.value_type)
    return _decoded(cells).cast(pa.string()) if is_coded else cells


def _as_text(cells: Sequence[object]) -> pa.Array:
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())

"""Parquet files, which DuckDB reads in place."""

import glob
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from scorecard_db.data.sources.frames import MOST_DIGITS, declared_order, nearest_doubles
from scorecard_db.data.sources.source import Source
from scorecard_db.engines import QueryError
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import render

_MOST_COLUMNS_TO_SCAN = 1_000


def open_parquet(files: Source, given: Path, folder: Path) -> Source:
    """Open Parquet files.

    `files` has the engine and the paths, and as yet no relation. `given` is the user's path or glob.
    """
    import pyarrow.parquet

    # A folder such as year=2024 is a column, unless the user's own path goes through it.
    partitioned = any("=" in part and part not in given.absolute().parts for part in files.paths[0].parts[:-1])
    try:
        schemas = {path: pyarrow.parquet.read_schema(path) for path in files.paths}
        readable = [_with_exact_decimals(path, schema, folder) for path, schema in schemas.items()]
        source = over_parquet(files, readable, partitioned=partitioned)
        source.has("")  # DuckDB reads the footers too, so that a file that it rejects is refused here.
        ordered = [each.name for each in schemas[files.paths[0]] if getattr(each.type, "ordered", False)]
        with pyarrow.parquet.ParquetFile(files.paths[0]) as first:
            cells = first.read_row_group(0, ordered) if ordered and first.num_row_groups else pa.table({})
    except (QueryError, pa.ArrowException, OSError) as error:
        reason = str(error).splitlines()[0].rstrip(".")
        raise ScorecardError(f"cannot read {files.description} as Parquet. {reason}. Export it again.") from error
    orders = {name: order for name in cells.column_names if (order := declared_order(cells[name]))}
    return replace(source, unusable=_lacking(source, schemas), orders=orders)


def over_parquet(files: Source, paths: Sequence[Path], *, partitioned: bool = False) -> Source:
    patterns = [glob.escape(str(path.absolute())) for path in paths]
    relation = render("source/read_parquet.sql", files.engine.dialect, patterns=patterns, partitioned=partitioned)
    return replace(files, relation=relation, most_columns_to_scan=_MOST_COLUMNS_TO_SCAN)


def _lacking(source: Source, schemas: dict[Path, pa.Schema]) -> dict[str, str]:
    """The columns that only some of the files have, which DuckDB would read as missing in the others."""
    names = {path: set(map(str.lower, schema.names)) for path, schema in schemas.items()}
    in_any = set().union(*names.values())
    lacking = {name: path for path, own in reversed(names.items()) for name in in_any - own}
    remedy = "Match files with the same columns, or leave this one out"
    return {
        column.name: f"{str(path)!r} has no such column. {remedy}"
        for column in source.columns
        if (path := lacking.get(column.name.lower()))
    }


def _with_exact_decimals(path: Path, schema: pa.Schema, folder: Path) -> Path:
    """The file, or a copy in `folder` if it has decimals so long that DuckDB would round them carelessly."""
    import pyarrow.parquet

    long = [at for at, kind in enumerate(schema.types) if pa.types.is_decimal(kind) and kind.precision > MOST_DIGITS]
    if not long:
        return path
    for place in long:
        schema = schema.set(place, schema.field(place).with_type(pa.float64()))
    # The copy has the same folders, which may be columns.
    copy = folder.joinpath(*path.resolve().parts[1:])
    copy.parent.mkdir(parents=True, exist_ok=True)
    with pyarrow.parquet.ParquetFile(path) as file, pyarrow.parquet.ParquetWriter(copy, schema) as writer:
        for batch in file.iter_batches():
            columns = [nearest_doubles(cells) if at in long else cells for at, cells in enumerate(batch.columns)]
            writer.write_batch(pa.record_batch(columns, schema=schema))
    return copy

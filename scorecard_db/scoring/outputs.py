"""Scores that do not pass through Python's memory at once: a file, or a table or view in the source's database."""

import io
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from scorecard_db.data.sources import Source, Usage, open_source
from scorecard_db.data.sources.opening import is_file_name
from scorecard_db.engines import Engine
from scorecard_db.engines.tables import check_table, write_table, write_view
from scorecard_db.errors import ScorecardError
from scorecard_db.files import atomic_path, check_output
from scorecard_db.progress import announce
from scorecard_db.scoring.job import Job
from scorecard_db.scoring.projection import Projection
from scorecard_db.spec.reading import ReadOptions

_DELIMITERS = {".csv": ",", ".csv.gz": ",", ".tsv": "\t", ".tsv.gz": "\t"}
_PARQUET = (".parquet", ".pq")


def write_results(
    projection: Projection,
    source: object,
    out: str | os.PathLike[str] | BinaryIO,
    *,
    con: object,
    read: ReadOptions | None,
    view: bool,
    replace: bool,
) -> int | None:
    """Send the results to a file, a stream, or a table or view of `con`. Gives their number, or None for a view."""
    usage = Usage.for_scoring(projection.columns, projection.keep)
    opening = open_source(source, con=con, read=read, usage=usage)
    has_tables = con is not None and (not isinstance(con, Engine) or con.is_users_database)
    if has_tables and isinstance(out, str) and not is_file_name(out):
        if view and not (isinstance(source, str) and not is_file_name(source)):
            raise ScorecardError(
                "a view needs a table or view of the same database to read. Name one, or write a table."
            )
        with opening as rows:
            # The rows of a relation on another connection are a copy, which no longer says where they came from.
            query = [f"({source.sql_query()})"] if isinstance(source, duckdb.DuckDBPyRelation) else []
            marker = next(iter(projection.results), None)
            check_table(rows.engine, out, [rows.relation, *query], replace=replace, marker=marker)
            return _to_database(projection, rows, out, view=view, replace=replace)
    if view:
        raise ScorecardError(f"a view needs a table in a database, with con= (--db), and a name there, not {out!r}.")
    if isinstance(out, str | os.PathLike):
        return _to_file(projection, opening, Path(out))
    if isinstance(out, io.TextIOBase) or not hasattr(out, "write"):
        raise ScorecardError(f"out is a {type(out).__name__}. Give a file's or a table's name, or a binary stream.")
    with opening as rows:
        return _write(_checked(Job(projection, rows, typed=False)).batches(), out, ",")


def _to_file(projection: Projection, opening: AbstractContextManager[Source], path: Path) -> int:
    ending = next((each for each in (*_PARQUET, *_DELIMITERS) if path.name.lower().endswith(each)), None)
    if ending is None:
        raise ScorecardError(
            f"cannot tell a format from {str(path)!r}. End the name in .parquet, .csv, .tsv or .csv.gz. "
            "A table needs --db (con=)."
        )
    check_output(path)
    with opening as rows, atomic_path(path, rows.paths) as partial:
        job = _checked(Job(projection, rows, typed=ending in _PARQUET))
        with pa.output_stream(str(partial)) as stream:
            return _write(job.batches(), stream, _DELIMITERS.get(ending))


def _to_database(projection: Projection, rows: Source, name: str, *, view: bool, replace: bool) -> int | None:
    select = _checked(Job(projection, rows)).select()
    if view:
        write_view(rows.engine, name, select, replace=replace)
        return None
    announce("scoring", 0.4)
    return write_table(rows.engine, name, select)


def _checked(job: Job) -> Job:
    job.check_inputs()
    return job


def _write(batches: Iterator[pa.Table], stream: Any, delimiter: str | None) -> int:
    first, rows = next(batches), 0
    try:
        if delimiter:
            options = pyarrow.csv.WriteOptions(delimiter=delimiter)
            writer = pyarrow.csv.CSVWriter(stream, first.schema, write_options=options)
        else:
            writer = pyarrow.parquet.ParquetWriter(stream, first.schema)
        with writer:
            for batch in chain([first], batches):
                writer.write_table(batch)
                rows += batch.num_rows
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise ScorecardError(f"cannot write a kept column in this format: {error}. Leave it out.") from error
    return rows

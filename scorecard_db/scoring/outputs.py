"""Scores that do not pass through Python's memory at once: a file, or a table or view in the source's database."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from scorecard_db.data.sources import open_source
from scorecard_db.data.sources.opening import is_file_name
from scorecard_db.engines import Engine, QueryError
from scorecard_db.errors import ScorecardError
from scorecard_db.files import atomic_path, check_output
from scorecard_db.progress import announce
from scorecard_db.scoring.job import Job
from scorecard_db.scoring.projection import Projection
from scorecard_db.spec.reading import ReadOptions
from scorecard_db.sql import render

_DELIMITERS = {".csv": ",", ".csv.gz": ",", ".tsv": "\t", ".tsv.gz": "\t"}
_PARQUET = (".parquet", ".pq")


def score_to_file(projection: Projection, source: Any, con: object, read: ReadOptions | None, path: Path) -> int:
    ending = next((each for each in (*_PARQUET, *_DELIMITERS) if path.name.lower().endswith(each)), None)
    if ending is None:
        raise ScorecardError(
            f"cannot tell a format from {str(path)!r}. End the name in .parquet, .csv, .tsv or .csv.gz. "
            "For a table, give con= (--db)."
        )
    check_output(path)
    with open_source(source, con=con, read=read) as opened, atomic_path(path, opened.paths) as partial:
        job = Job(projection, opened, typed=ending in _PARQUET)
        job.warn_of_gaps()
        with pa.output_stream(str(partial)) as stream:
            return _write(job.batches(), stream, _DELIMITERS.get(ending))


def score_to_stream(
    projection: Projection, source: Any, con: object, read: ReadOptions | None, stream: BinaryIO
) -> int:
    with open_source(source, con=con, read=read) as opened:
        job = Job(projection, opened, typed=False)
        job.warn_of_gaps()
        return _write(job.batches(), stream, ",")


def score_to_table(
    projection: Projection, source: Any, con: object, read: ReadOptions | None, name: str, *, view: bool, replace: bool
) -> int | None:
    """A view has no rows of its own to count."""
    from_table = isinstance(source, str | os.PathLike) and not is_file_name(source)
    if view and not from_table:
        raise ScorecardError("a view needs a table or view of the same database to read. Name one, or write a table.")
    with open_source(source, con=con, read=read) as opened:
        engine, dialect = opened.engine, opened.engine.dialect
        check_table(engine, name, [str(source)] if from_table else [], replace)
        job = Job(projection, opened)
        select, table = job.select(), dialect.table(name)
        if view:
            if replace and not dialect.replace_view:
                _drop(engine, "VIEW", table)
            _create(engine, "VIEW", table, select, replace=replace and bool(dialect.replace_view))
            return None
        job.warn_of_gaps()
        announce("scoring", 0.4)
        write_table(engine, name, select)
        return int(engine.fetch(render("score/count.sql", dialect, relation=table))[0][0].as_py())


def check_table(engine: Engine, name: str, inputs: Sequence[str], replace: bool) -> None:
    """Refuse a name for a new table or view that would lose an input, or anything else without `replace`."""
    parts = engine.dialect.name_parts(name)
    if any(_may_be_the_same(parts, engine.dialect.name_parts(each)) for each in inputs):
        raise ScorecardError(f"{name!r} is also the source, and would be lost. Give the result another name.")
    if not replace and _exists(engine, engine.dialect.table(name)):
        raise ScorecardError(
            f"{name!r} already exists in {engine.describe()}. Use another name, or replace=True (--replace)."
        )


def write_table(engine: Engine, name: str, select: str) -> None:
    """Create or replace. Not every engine can roll back a DROP, so old rows go only once the new ones are stored."""
    dialect = engine.dialect
    table = dialect.table(name)
    if not _exists(engine, table):
        _create(engine, "TABLE", table, select)
        return
    beside = [*dialect.name_parts(name)[:-1], f"scorecard_db_new_{uuid.uuid4().hex[:12]}"]
    staging = ".".join(map(dialect.identifier, beside))
    with engine.snapshot():
        _create(engine, "TABLE", staging, select)
        try:
            _drop(engine, "TABLE", table)
        except BaseException:
            with suppress(ScorecardError):
                _drop(engine, "TABLE", staging)
            raise
        _create(engine, "TABLE", table, f"SELECT * FROM {staging}")
        _drop(engine, "TABLE", staging)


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


def _may_be_the_same(one: list[str], other: list[str]) -> bool:
    return all(a.casefold() == b.casefold() for a, b in zip(reversed(one), reversed(other), strict=False))


def _exists(engine: Engine, table: str) -> bool:
    try:
        engine.columns(table)
    except QueryError:
        return False
    return True


def _create(engine: Engine, kind: str, name: str, select: str, *, replace: bool = False) -> None:
    engine.execute(render("deploy/create.sql", engine.dialect, kind=kind, name=name, select=select, replace=replace))


def _drop(engine: Engine, kind: str, name: str) -> None:
    engine.execute(render("engine/drop.sql", engine.dialect, kind=kind, name=name))

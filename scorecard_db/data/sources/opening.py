"""From whatever the user points at to a `Source`."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scorecard_db.data.sources.delimited import COMPRESSIONS, open_delimited
from scorecard_db.data.sources.frames import library_of, relation_of
from scorecard_db.data.sources.sheets import open_sheet
from scorecard_db.data.sources.source import Source
from scorecard_db.engines import DuckDBEngine, Engine, QueryError, open_engine
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.files import as_path
from scorecard_db.progress import announce
from scorecard_db.spec.reading import ReadOptions
from scorecard_db.sql import render

_FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".tab", ".psv", *COMPRESSIONS], "CSV"),
    **dict.fromkeys([".parquet", ".pq", ".parq"], "Parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
}
_OTHER_FORMATS = {".zip", ".bz2", ".xz", ".json", ".sas7bdat", ".dta", ".sav", ".feather", ".pkl", ".duckdb", ".db"}


@contextmanager
def open_source(source: Any, *, con: object = None, read: ReadOptions | None = None) -> Iterator[Source]:
    """Scratch objects, and a connection that this opened, last as long as the block."""
    if isinstance(source, Source):
        yield source
        return
    read = read or ReadOptions()
    if con is None and library_of(source) == "pyspark":
        con = source.sparkSession
    with open_engine(con) as engine:
        if not isinstance(source, str | os.PathLike):
            description = f"the {type(source).__name__.replace('DuckDBPy', 'DuckDB ')}"
            yield Source(engine, relation_of(source, engine, description), description, read=read)
        elif con is not None and (table := _table_named(source, engine)):
            yield Source(engine, table, f"the table {source}", _files_behind(str(source), engine), read)
        else:
            with _open_files(os.fspath(source), engine, read) as opened:
                yield opened


def is_file_name(source: str | os.PathLike[str]) -> bool:
    """As opposed to the name of a table."""
    name = os.fspath(source)
    return not isinstance(source, str) or Path(name).suffix.lower() in _FORMATS or ("/" in name and '"' not in name)


def _table_named(source: str | os.PathLike[str], engine: Engine) -> str | None:
    if is_file_name(source):
        return None
    try:
        return engine.table(str(source))
    except ScorecardError:
        if not engine.is_users_database or glob.glob(str(source)):  # noqa: PTH207  (a folder, or a file with no ending)
            return None
        raise


def _files_behind(name: str, engine: Engine) -> tuple[Path, ...]:
    """For a DuckDB view, the files that any view names, since one view can read another."""
    if not isinstance(engine, DuckDBEngine):
        return ()
    views = engine.fetch(render("engine/views.sql", engine.dialect)).to_pydict()
    if not any(view.lower() in name.lower() for view in views["view_name"]):
        return ()
    quoted = (text for sql in views["sql"] for _, text in re.findall(r"(['\"])(.{1,255}?)\1", sql or ""))
    return tuple(path for text in set(quoted) if Path(text).suffix.lower() in _FORMATS for path in files_of(text))


def files_of(name: str) -> list[Path]:
    """The files that a path, a folder or a glob names, in a fixed order."""
    path = as_path(name)
    if path.is_dir():
        found = [file for file in path.rglob("*") if file.suffix.lower() in _FORMATS and file.name[0] not in "._~"]
    else:
        found = [path] if path.exists() else list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    return sorted(file for file in found if file.is_file())


@contextmanager
def _open_files(name: str, engine: Engine, read: ReadOptions) -> Iterator[Source]:
    if not isinstance(engine, DuckDBEngine):
        raise ScorecardError(f"{name!r} is a file, not a table in {engine.describe()}. Leave out con= (--db).")
    paths = _existing_files(name)
    formats = sorted({_FORMATS.get(path.suffix.lower(), "CSV") for path in paths})
    if len(formats) > 1:
        raise ScorecardError(f"{name!r} has both {formats[0]} and {formats[1]} files. Use a glob such as *.parquet.")
    announce("reading", 0)
    files = Source(engine, "", repr(name), tuple(paths), read)
    if formats == ["Parquet"]:
        engine.note_files(paths)
        yield _open_parquet(files, name)
    elif formats == ["workbook"]:
        yield open_sheet(files)
    else:
        with TemporaryDirectory(prefix="scorecard_db_") as folder:
            yield open_delimited(files, Path(folder))


def _existing_files(name: str) -> list[Path]:
    try:
        paths = files_of(name) if name else []
        neighbours = [] if paths else [str(path) for path in Path(name).parent.glob("*") if path.suffix in _FORMATS]
    except OSError as error:
        raise ScorecardError(f"cannot read {name[:200]!r}: {error.strerror}. Check the path.") from error
    if not paths:
        remedy = suggest(name, neighbours) if neighbours else "Check the path."
        table = "" if is_file_name(name) else " A table's name needs con= (--db)."
        raise ScorecardError(f"found no data file at {name!r}. {remedy}{table}")
    if unknown := [path for path in paths if path.suffix.lower() in _OTHER_FORMATS]:
        raise ScorecardError(
            f"cannot read {str(unknown[0])!r}: a data file is CSV (perhaps .gz or .zst), Parquet or a workbook. "
            "For a database, give the table's name and --db."
        )
    return paths


def _open_parquet(files: Source, name: str) -> Source:
    patterns = [glob.escape(str(path.absolute())) for path in files.paths]
    # A folder such as year=2024 is a column, unless the user's own path goes through it.
    partitioned = any(part.count("=") and part not in Path(name).absolute().parts for part in files.paths[0].parts[:-1])
    relation = render("source/read_parquet.sql", files.engine.dialect, patterns=patterns, partitioned=partitioned)
    source = replace(files, relation=relation)
    try:
        source.has("")  # Reads the footers, so that a damaged file is refused here.
    except QueryError as error:
        reason = str(error).splitlines()[0]
        raise ScorecardError(f"cannot read {files.description} as Parquet. {reason}. Export it again.") from error
    return source

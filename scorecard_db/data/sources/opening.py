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

from scorecard_db.data.sources.delimited import COMPRESSIONS, FORMATS_READ, open_delimited
from scorecard_db.data.sources.frames import library_of, open_frame
from scorecard_db.data.sources.inputs import paths_named
from scorecard_db.data.sources.parquet import open_parquet
from scorecard_db.data.sources.sheets import open_sheet
from scorecard_db.data.sources.source import Source
from scorecard_db.data.sources.statistical import READERS, open_statistical
from scorecard_db.data.sources.usage import Usage
from scorecard_db.engines import DuckDBEngine, Engine, open_engine
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.files import as_path
from scorecard_db.progress import announce
from scorecard_db.spec.reading import ReadOptions

_FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".tab", ".psv", *COMPRESSIONS], "CSV"),
    **dict.fromkeys([".parquet", ".pq", ".parq"], "Parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
    **dict.fromkeys(READERS, "SAS, SPSS or Stata"),
}
_ALSO_WORDS = {".tab", ".sav", ".por", ".ods", ".dta"}
"""Endings that may as well be a table's name after its schema's, as in risk.tab."""
_OTHER_FORMATS = re.compile(
    r"[.](zip|bz2|xz|lz4|7z|rar|tar|tgz|json|jsonl|ndjson|xml|html?|arff|feather|arrow|ipc|orc|avro|pkl|pickle|joblib"
    r"|np[yz]|h5|hdf5?|mat|rds|rda|rdata|dbf|mdb|accdb|duckdb|db|sqlite3?|numbers|pdf|docx?)([.](gz|zst))?$",
    re.IGNORECASE,
)


@contextmanager
def open_source(
    source: Any, *, con: object = None, read: ReadOptions | None = None, usage: Usage | None = None
) -> Iterator[Source]:
    """Open a path, a frame, a relation or a table's name.

    Scratch objects, and a connection that this opened, last as long as the block.
    """
    if isinstance(source, Source):
        yield source.used_as(usage) if usage else source
        return
    if con is None and library_of(source) == "pyspark":
        con = source.sparkSession
    with open_engine(con) as engine:
        unopened = Source(engine, "", "", read=read or ReadOptions(), usage=usage or Usage())
        if not isinstance(source, str | os.PathLike):
            description = f"the {type(source).__name__.replace('DuckDBPy', 'DuckDB ')}"
            yield _with_files_behind(source, open_frame(source, replace(unopened, description=description)))
        elif con is not None and (table := _table_named(source, engine)):
            yield _with_files_behind(source, replace(unopened, relation=table, description=f"the table {source}"))
        else:
            with _open_files(os.fspath(source), unopened) as opened:
                yield opened


def is_file_name(source: str | os.PathLike[str]) -> bool:
    """Whether this names a file and not a table. An ending that is also a word does so only if the file exists."""
    name = os.fspath(source)
    if not isinstance(source, str) or ("/" in name and '"' not in name):
        return True
    ending = Path(name).suffix.lower()
    return ending in _FORMATS and (ending not in _ALSO_WORDS or _exists(name))


def _table_named(source: str | os.PathLike[str], engine: Engine) -> str | None:
    if not isinstance(source, str) or (is_file_name(source) and (_exists(source) or "/" in source)):
        return None
    try:
        return engine.table(source)
    except ScorecardError:
        # It may be a folder, a file with no ending, or a file that is not there.
        if not engine.is_users_database or is_file_name(source) or _exists(source):
            return None
        raise


def _exists(name: str) -> bool:
    return os.path.exists(name) or bool(glob.glob(name))  # noqa: PTH110, PTH207  (pathlib raises on a long name)


def _with_files_behind(rows: object, opened: Source) -> Source:
    paths = opened.engine.files_read(opened.relation)
    # A text without a letter or a digit is an option, such as the decimal mark, and not the working folder.
    for name in sorted(name for name in paths_named(rows, opened) if re.search(r"\w", name) and _exists(name)):
        paths += files_of(name)
    return replace(opened, paths=tuple(paths))


def files_of(name: str) -> list[Path]:
    """The files that a path, a folder or a glob names, in a fixed order."""
    path = as_path(name)
    if path.is_dir():
        found = [file for file in path.rglob("*") if file.suffix.lower() in _FORMATS and file.name[0] not in "._~"]
    else:
        found = [path] if path.exists() else list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    return sorted(file for file in found if file.is_file())


@contextmanager
def _open_files(name: str, unopened: Source) -> Iterator[Source]:
    engine = unopened.engine
    if not isinstance(engine, DuckDBEngine):
        raise ScorecardError(f"{name!r} is a file, not a table in {engine.describe()}. Leave out con= (--db).")
    paths = _existing_files(name)
    formats = sorted({_FORMATS.get(path.suffix.lower(), "CSV") for path in paths})
    if len(formats) > 1:
        raise ScorecardError(f"{name!r} has both {formats[0]} and {formats[1]} files. Use a glob such as *.parquet.")
    announce("reading", 0)
    files = replace(unopened, description=repr(name), paths=tuple(paths))
    with TemporaryDirectory(prefix="scorecard_db_") as folder:
        if formats == ["Parquet"]:
            engine.note_files(paths)
            yield open_parquet(files, Path(name), Path(folder))
        elif formats == ["workbook"]:
            yield open_sheet(files)
        else:
            yield (open_delimited if formats == ["CSV"] else open_statistical)(files, Path(folder))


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
    if unknown := [path for path in paths if _OTHER_FORMATS.search(path.name)]:
        raise ScorecardError(
            f"{str(unknown[0])!r} is in a format that is not read here. {FORMATS_READ} "
            "For a database, give the table's name and --db."
        )
    return paths

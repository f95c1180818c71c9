"""DuckDB: a connection of our own, or the user's."""

import math
import re
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import duckdb
import pyarrow as pa

from scorecard_db.engines.base import Column, Engine, Kind
from scorecard_db.engines.failures import connection_lost, rejected, stopped
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_THREADS
from scorecard_db.sql import get_dialect

_FILE = "file:"
_SQLITE_HEADER = b"SQLite format 3\0"
_MORE_ROOM = "name a folder with more room with --spill (temp_directory on your own connection)"
_MOST_KEYS, _BYTES_A_PAIR_OF_KEYS = 128, 6_000
_SIZE = re.compile(r"\d+(\.\d+)? ?[KMGT]i?B?", re.IGNORECASE)
_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "hugeint")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys([*_INTEGERS, *(f"u{name}" for name in _INTEGERS), "bignum", "null"], "integer"),
    **dict.fromkeys(["float", "double"], "float"),
    **dict.fromkeys(["varchar", "enum", "uuid"], "text"),
    **dict.fromkeys(
        ["timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns", "timestamp with time zone"], "timestamp"
    ),
    "decimal": "decimal",
    "boolean": "boolean",
    "date": "date",
}


class DuckDBEngine(Engine):
    """Runs SQL in this process. It is also the engine that reads files and data frames."""

    in_this_process = True

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        super().__init__()
        self.connection = connection
        self.dialect = get_dialect("duckdb")
        self._description = "the DuckDB connection"

    @classmethod
    def of(cls, con: object) -> Self:
        """The engine on a user's connection, for the features that only DuckDB has."""
        if not isinstance(con, duckdb.DuckDBPyConnection):
            raise ScorecardError(
                f"con is a {type(con).__name__}, and these functions need a DuckDB connection. "
                "For another engine, make a view with to_sql."
            )
        return cls(con)

    @classmethod
    def open(
        cls,
        database: str = ":memory:",
        *,
        read_only: bool = False,
        memory_limit: str | None = None,
        threads: int | None = None,
        spill: str | Path | None = None,
    ) -> Self:
        """A connection of our own. It spills to a private folder, which goes when the engine closes."""
        if database != ":memory:" and not Path(database).is_file():
            raise ScorecardError(f"there is no DuckDB file {database!r}. Check --db.")
        if memory_limit is not None and not _SIZE.fullmatch(memory_limit):
            raise ScorecardError(f"--memory-limit is {memory_limit!r}. Write a size, such as 1GB or 500MB.")
        if threads is not None and not 1 <= threads <= MAX_THREADS:
            raise ScorecardError(f"--threads is {threads}. Give a number from 1 to {MAX_THREADS}.")
        with ExitStack() as owned:
            try:
                folder = owned.enter_context(tempfile.TemporaryDirectory(prefix="scorecard_db_", dir=spill))
            except OSError as error:
                raise ScorecardError(
                    f"cannot write in the spill folder {str(spill or tempfile.gettempdir())!r}: {error.strerror}. "
                    "Name an existing folder with --spill."
                ) from error
            settings = {"temp_directory": folder, "memory_limit": memory_limit, "threads": threads}
            config: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
            # Otherwise DuckDB goes to the network for a reader, if the file is another engine's.
            config["autoinstall_known_extensions"] = False
            try:
                connection = duckdb.connect(database, read_only=read_only and database != ":memory:", config=config)
            except duckdb.Error as error:
                if _is_sqlite_file(database):
                    raise ScorecardError(f"{database!r} is a SQLite file. Write --db sqlite:///{database}.") from error
                raise ScorecardError(f"cannot open DuckDB on {database!r}: {error}") from error
            engine = cls(owned.enter_context(connection))
            # Without the cache, each column's scan holds a copy of the file's footer, outside the memory limit.
            engine._run("own_settings")
            # In a notebook without ipywidgets the bar is already off, and DuckDB refuses to set it.
            if engine.fetch(engine._sql("draws_progress_bar"))[0][0].as_py():
                engine._run("hide_progress_bar")
            engine.is_users_database = database != ":memory:"
            engine._description = f"the DuckDB file {database}" if engine.is_users_database else "DuckDB"
            engine._owned = owned.pop_all()
        return engine

    def describe(self) -> str:
        return self._description

    def execute(self, sql: str) -> None:
        with self._running(sql):
            # Results stream, so a statement has run only once its result is drained.
            self.connection.execute(sql).fetchall()

    def fetch(self, sql: str) -> pa.Table:
        with self._running(sql):
            return self.connection.sql(sql).to_arrow_table()

    def batches(self, sql: str, rows: int) -> Iterator[pa.RecordBatch]:
        with self._running(sql), self.connection.sql(sql).to_arrow_reader(rows) as reader:
            yield from reader

    def columns(self, relation: str) -> list[Column]:
        sql = self._sql("no_rows", relation=relation)
        with self._running(sql):
            result = self.connection.sql(sql)
            return [
                Column(name, _KINDS.get(native.id, "other"), str(native))
                for name, native in zip(result.columns, result.types, strict=True)
            ]

    @cached_property
    def most_keys(self) -> int:
        """Time and memory grow with the square of the grouping sets. They get at most a quarter of the memory."""
        memory = self.fetch(self._sql("memory_a_thread"))["bytes"][0].as_py() or math.inf
        return math.ceil(min(math.sqrt(memory / 4 / _BYTES_A_PAIR_OF_KEYS), _MOST_KEYS))

    def upload(self, table: pa.Table) -> str:
        return self.register(table)

    def register(self, frame: Any) -> str:
        name = self._new_scratch(self._unregister)
        with self._running():
            self.connection.register(name, frame)
        return name

    def python_function(self, function: Callable[..., Any], types: Sequence[str], returns: str, **options: Any) -> str:
        """Make a UDF that sees NULLs, and give its name. The name is new, since all connections share their UDFs."""
        name = f"scorecard_python_{uuid.uuid4().hex[:12]}"
        options["null_handling"] = "special"
        self.connection.create_function(name, function, [*map(duckdb.dtype, types)], duckdb.dtype(returns), **options)
        return name

    def _unregister(self, name: str) -> None:
        with self._running():
            self.connection.unregister(name)

    def note_files(self, paths: Iterable[Path]) -> None:
        """A transaction does not cover files, so a snapshot checks that these stay as they are."""
        for path in paths:
            self._note_source(f"{_FILE}{path.absolute()}", repr(str(path)))

    @contextmanager
    def _isolated(self) -> Iterator[None]:
        with self._unchanged(_file_stamp, "Wait until the file is written, and run again."), self.transaction():
            yield

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._in_transaction():
            yield
            return
        with self._running():
            self.connection.begin()
        try:
            yield
        except BaseException:
            with self._running():
                self.connection.rollback()
            raise
        with self._running():
            self.connection.commit()

    def _in_transaction(self) -> bool:
        """A second BEGIN would abort the user's transaction, so ask whether two statements share one."""
        sql = self._sql("transaction_id")
        return bool(self.fetch(sql).equals(self.fetch(sql)))

    @contextmanager
    def _guarded(self, sql: str) -> Iterator[None]:
        try:
            yield
        except (duckdb.Error, OSError) as error:
            raise self._explained(error, sql) from error
        except RuntimeError as error:
            # DuckDB reports Ctrl-C with no class or cause of its own, and leaves its threads running.
            if error.args != ("Query interrupted",):
                raise
            self.connection.interrupt()
            raise KeyboardInterrupt from None

    def _explained(self, error: Exception, sql: str) -> ScorecardError:
        if isinstance(error, duckdb.ConnectionException):
            return connection_lost(self.describe(), error)
        if isinstance(error, duckdb.OutOfMemoryException):
            remedy = f"Memory or the spill disk is full: raise --memory-limit, lower --threads, or {_MORE_ROOM}."
            return stopped(self.describe(), error, remedy)
        if isinstance(error, duckdb.IOException):
            return rejected("DuckDB", f"{error}\nIf the spill disk is full, {_MORE_ROOM}.", sql)
        return rejected("DuckDB", error, sql)


def _is_sqlite_file(path: str) -> bool:
    with suppress(OSError), Path(path).open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    return False


def _file_stamp(source: str) -> object:
    if source.startswith(_FILE):
        with suppress(OSError):
            status = Path(source.removeprefix(_FILE)).stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
    return None

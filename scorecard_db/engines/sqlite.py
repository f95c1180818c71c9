"""SQLite, for scoring and for verifying a deployed card."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from scorecard_db.engines.base import Column
from scorecard_db.engines.failures import rejected
from scorecard_db.engines.row_engine import RowEngine, kind_named
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import get_dialect

_BY_WIDEST_VALUE = (pa.int64(), pa.float64(), pa.string(), pa.binary())


class SQLiteEngine(RowEngine):
    """Scores on a connection of Python's `sqlite3`."""

    placeholder = "?"
    computes_statistics = False

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__()
        self.connection = connection
        self.dialect = get_dialect("sqlite")
        self._description = "the SQLite connection"

    @classmethod
    def open(cls, path: str, *, read_only: bool = False) -> Self:
        uri = f"{Path(path).resolve().as_uri()}?mode={'ro' if read_only else 'rw'}"
        try:
            connection = sqlite3.connect(uri, uri=True, isolation_level=None)
        except sqlite3.Error as error:
            raise ScorecardError(
                f"cannot open the SQLite file {path!r}: {error}. Write sqlite:///relative.db or sqlite:////absolute.db."
            ) from error
        engine = cls(connection)
        engine._description = f"the SQLite file {path}"
        engine._owned.callback(connection.close)
        return engine

    def describe(self) -> str:
        return self._description

    def columns(self, relation: str) -> list[Column]:
        """A cursor tells no types, but a view's columns have them."""
        view = self.scratch_view(self._sql("no_rows", relation=relation))
        try:
            declared = self.fetch(self._sql("declared_types", name=view)).to_pylist()
        finally:
            self.drop(view)
        return [Column(column["name"], kind_named(column["type"]), column["type"]) for column in declared]

    def _arrow_types(self, cursor: Any) -> list[pa.DataType | None]:
        return [None] * len(cursor.description)

    def _streaming_types(self, cursor: Any, sql: str) -> Sequence[pa.DataType | None]:
        """Each value has a type of its own, so a first pass finds the widest in each column."""
        widest = self.fetch(self._sql("widest_values", select=sql, columns=len(cursor.description)))
        return [_BY_WIDEST_VALUE[column[0].as_py() or 0] for column in widest.columns]

    def _table_names(self) -> list[str]:
        return [str(name) for name in self.fetch(self._sql("schema_table_names")).column(0).to_pylist()]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A savepoint, which commits at its end unless the user has a transaction open."""
        self._run("savepoint", action="set")
        try:
            yield
        except BaseException:
            if self.connection.in_transaction:
                self._run("savepoint", action="roll back")
            raise
        finally:
            # Some failures, such as a full disk, end the whole transaction.
            if self.connection.in_transaction:
                self._run("savepoint", action="release")

    def _new_cursor(self, streaming: bool) -> AbstractContextManager[Any]:
        cursor = self.connection.cursor()
        cursor.row_factory = None
        return closing(cursor)

    @contextmanager
    def _guarded(self, sql: str) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise rejected("SQLite", error, sql) from error

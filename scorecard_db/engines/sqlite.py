"""SQLite, for scoring and for verifying a deployed card."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from scorecard_db.engines.base import Column, Kind
from scorecard_db.engines.failures import rejected
from scorecard_db.engines.row_engine import RowEngine
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import get_dialect

# A declared type is any words. The first of these that it contains decides, as in SQLite's own rules of affinity.
_KINDS: dict[str, Kind] = {
    "BOOL": "boolean",
    "INT": "integer",
    **dict.fromkeys(["REAL", "FLOA", "DOUB"], "float"),
    **dict.fromkeys(["NUM", "DEC"], "decimal"),
    "TIME": "timestamp",
    "DATE": "date",
    "BLOB": "other",
}
_BY_WIDEST_VALUE = (pa.int64(), pa.float64(), pa.string(), pa.binary())


class SQLiteEngine(RowEngine):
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
        view = self._new_scratch(lambda name: self._run("drop", kind="VIEW", name=name))
        try:
            self._run("view", name=view, select=self._sql("no_rows", relation=relation))
            declared = self.fetch(self._sql("declared_types", name=view)).to_pylist()
        finally:
            self.drop(view)
        return [Column(column["name"], _kind(column["type"]), column["type"]) for column in declared]

    def _arrow_types(self, cursor: Any) -> list[pa.DataType | None]:
        return [None] * len(cursor.description)

    def _streaming_types(self, cursor: Any, sql: str) -> Sequence[pa.DataType | None]:
        """Each value has a type of its own, so a first pass finds the widest in each column."""
        widest = self.fetch(self._sql("widest_values", select=sql, columns=len(cursor.description)))
        return [_BY_WIDEST_VALUE[column[0].as_py() or 0] for column in widest.columns]

    def _table_names(self) -> list[str]:
        return [str(name) for name in self.fetch(self._sql("schema_table_names")).column(0).to_pylist()]

    @contextmanager
    def _cursor(self, sql: str, streaming: bool = False) -> Iterator[Any]:
        try:
            with closing(self.connection.cursor()) as cursor:
                cursor.row_factory = None
                yield cursor
        except sqlite3.Error as error:
            raise rejected("SQLite", error, sql) from error


def _kind(declared: str) -> Kind:
    return next((kind for word, kind in _KINDS.items() if word in declared.upper()), "text")

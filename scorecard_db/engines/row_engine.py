"""What the engines with a DB-API driver share: rows of Python values on one side, Arrow on the other."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import pyarrow as pa

from scorecard_db.engines.base import Engine, Kind

Rows = Sequence[Sequence[Any]]

# The first of these words that a type's name contains decides, as in SQLite's own rules of affinity.
_KINDS_BY_WORD: dict[str, Kind] = {
    **dict.fromkeys(["ARRAY", "MAP", "STRUCT", "ROW(", "INTERVAL", "BLOB", "VARBINARY"], "other"),
    "ENUM": "text",
    "BOOL": "boolean",
    "INT": "integer",
    **dict.fromkeys(["REAL", "FLOA", "DOUB"], "float"),
    **dict.fromkeys(["NUM", "DEC"], "decimal"),
    "TIME": "timestamp",
    "DATE": "date",
}


class RowEngine(Engine):
    """An engine whose driver gives rows through cursors."""

    placeholder = "%s"

    @abstractmethod
    def _new_cursor(self, streaming: bool) -> AbstractContextManager[Any]:
        """A cursor that closes at the end of its block. A `streaming` one leaves its rows on the server."""

    @contextmanager
    def _cursor(self, sql: str, streaming: bool = False) -> Iterator[Any]:
        with self._running(sql), self._new_cursor(streaming) as cursor:
            yield cursor

    @abstractmethod
    def _arrow_types(self, cursor: Any) -> list[pa.DataType | None]:
        """The Arrow type of each column of a result, or None where only its values can tell."""

    def execute(self, sql: str) -> None:
        with self._cursor(sql) as cursor:
            cursor.execute(sql)

    def fetch(self, sql: str) -> pa.Table:
        with self._cursor(sql) as cursor:
            cursor.execute(sql)
            return pa.Table.from_batches([record_batch(cursor, cursor.fetchall(), self._arrow_types(cursor))])

    def batches(self, sql: str, rows: int) -> Iterator[pa.RecordBatch]:
        with self._cursor(sql, streaming=True) as cursor:
            cursor.execute(sql)
            types = self._streaming_types(cursor, sql)
            while some := cursor.fetchmany(rows):
                yield record_batch(cursor, some, types)

    def upload(self, table: pa.Table) -> str:
        name = self._new_scratch_table()
        self._run("create", name=name, columns={field.name: self._sql_type(field.type) for field in table.schema})
        insert = self._sql("insert", name=name, placeholders=[self.placeholder] * table.num_columns)
        with self._cursor(insert) as cursor:
            cursor.executemany(insert, list(zip(*(column.to_pylist() for column in table.columns), strict=True)))
        return name

    def _isolated(self) -> AbstractContextManager[object]:
        """Scoring reads its rows in one statement, which needs no transaction."""
        return nullcontext()

    def _streaming_types(self, cursor: Any, sql: str) -> Sequence[pa.DataType | None]:
        """All batches share their types. Text holds any value whose type the driver does not tell."""
        return [arrow_type or pa.string() for arrow_type in self._arrow_types(cursor)]

    def _sql_type(self, arrow_type: pa.DataType) -> str:
        if pa.types.is_integer(arrow_type):
            return "BIGINT"
        if pa.types.is_floating(arrow_type):
            return self.dialect.double_type
        if pa.types.is_boolean(arrow_type):
            return "BOOLEAN"
        return "DATE" if pa.types.is_date(arrow_type) else "TEXT"


def kind_named(type_name: str) -> Kind:
    """The kind of a type that is known only by its name. What is not recognised is read as text."""
    return next((kind for word, kind in _KINDS_BY_WORD.items() if word in type_name.upper()), "text")


def record_batch(cursor: Any, rows: Rows, types: Sequence[pa.DataType | None]) -> pa.RecordBatch:
    """A cursor's rows as Arrow. A type that is None is taken from the values."""
    columns = zip(*rows, strict=True) if rows else [()] * len(types)
    arrays = [_array(values, arrow_type) for values, arrow_type in zip(columns, types, strict=True)]
    return pa.RecordBatch.from_arrays(arrays, names=[column[0] for column in cursor.description])


def _array(values: Sequence[Any], arrow_type: pa.DataType | None) -> pa.Array:
    try:
        return pa.array(values, arrow_type)
    except (pa.ArrowException, OverflowError, TypeError):
        # Values that no one type holds: a decimal's NaN, MySQL's date 0000-00-00, SQLite's text among numbers.
        if arrow_type in (None, pa.string()):
            return pa.array([None if value is None else str(value) for value in values], pa.string())
        return pa.array([None if isinstance(value, str) else value for value in values], arrow_type, from_pandas=True)

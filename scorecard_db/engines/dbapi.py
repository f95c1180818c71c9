"""Any warehouse, through the user's own driver. It relies on PEP 249 alone, and assumes no transactions."""

import datetime
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from decimal import Decimal
from typing import Any

import pyarrow as pa

from scorecard_db.engines.base import Column, Kind
from scorecard_db.engines.failures import connection_lost, rejected
from scorecard_db.engines.row_engine import RowEngine, kind_named, record_batch
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import Dialect

_ROWS_TO_TELL_TYPES = 1_000
# The first that any value has decides. A bool is also an int, and a datetime also a date.
_KINDS_BY_CLASS: dict[type, Kind] = {
    str: "text",
    float: "float",
    Decimal: "decimal",
    bool: "boolean",
    int: "integer",
    datetime.datetime: "timestamp",
    datetime.date: "date",
    object: "other",
}


class DbApiEngine(RowEngine):
    """Scores on any DB-API connection. It passes no parameters, so the driver's `paramstyle` does not matter."""

    computes_statistics = False

    def __init__(self, connection: Any, dialect: Dialect) -> None:
        super().__init__()
        self.connection = connection
        self.dialect = dialect

    def describe(self) -> str:
        return f"the {self.dialect.name} connection"

    def execute(self, sql: str) -> None:
        with self._cursor(sql) as cursor:
            cursor.execute(sql)
            # Some drivers finish a statement only once its result is read.
            if cursor.description:
                cursor.fetchall()

    def batches(self, sql: str, rows: int) -> Iterator[pa.RecordBatch]:
        """The types are those of the first batch's values. Text holds a column whose values there tell no type."""
        with self._cursor(sql) as cursor:
            cursor.execute(sql)
            schema = None
            while some := cursor.fetchmany(rows):
                batch = record_batch(cursor, some, self._arrow_types(cursor))
                schema = schema or pa.schema(map(_roomy, batch.schema, cursor.description))
                yield batch.cast(schema)

    def columns(self, relation: str) -> list[Column]:
        """PEP 249 leaves the type codes to each driver. Where they are not names, the first rows tell the types."""
        described, _ = self._described(self._sql("no_rows", relation=relation))
        if all(isinstance(column[1], str) for column in described):
            kinds = [kind_named(column[1]) for column in described]
        else:
            _, rows = self._described(self._sql("first_rows", relation=relation, rows=_ROWS_TO_TELL_TYPES))
            kinds = [_kind_of([row[position] for row in rows]) for position in range(len(described))]
        return [
            Column(column[0], kind, column[1] if isinstance(column[1], str) else kind, (str(column[1]), *column[3:6]))
            for column, kind in zip(described, kinds, strict=True)
        ]

    def materialize(self, select: str) -> str:
        """Not every warehouse has temporary tables, so each query that reads these rows computes them again."""
        return f"(\n{select}\n)"

    def exists(self, relation: str) -> bool:
        """Whether it exists. A failed check can abort a transaction, so what was pending is committed first."""
        self._commit()
        return super().exists(relation)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run a block as one transaction.

        It commits what the connection had pending first, so that a rollback undoes only our own statements.
        """
        self._commit()
        try:
            yield
        except BaseException:
            with suppress(Exception):  # A driver without transactions need not have it.
                self.connection.rollback()
            raise
        self._commit()

    def _commit(self) -> None:
        try:
            self.connection.commit()
        except Exception as error:
            if type(error).__name__ not in ("NotSupportedError", "NotImplementedError"):
                raise self._explained(error, "") from error

    def _described(self, sql: str) -> tuple[list[Any], list[Any]]:
        with self._cursor(sql) as cursor:
            cursor.execute(sql)
            rows = list(cursor.fetchall())
            return [tuple(column) for column in cursor.description], rows

    def _table_names(self) -> list[str]:
        """Listing a warehouse's tables can take minutes, so a wrong name gets the engine's own message."""
        return []

    def _arrow_types(self, cursor: Any) -> list[pa.DataType | None]:
        return [None] * len(cursor.description)

    def _new_cursor(self, streaming: bool) -> AbstractContextManager[Any]:
        return closing(self.connection.cursor())

    @contextmanager
    def _guarded(self, sql: str) -> Iterator[None]:
        """Confine a statement's failure to that statement.

        In PostgreSQL a failure aborts the user's open transaction, unless a savepoint confines it.
        """
        may_abort = self.dialect.name == "postgres" and not getattr(self.connection, "autocommit", False)
        confined = may_abort and self._succeeds("savepoint", action="set")
        try:
            yield
        except Exception as error:  # Not every driver's exceptions share a class.
            if confined:
                self._succeeds("savepoint", action="roll back")
            raise self._explained(error, sql) from error
        finally:
            if confined:
                self._succeeds("savepoint", action="release")

    def _explained(self, error: Exception, sql: str) -> ScorecardError:
        if not self._succeeds("ping"):
            # The failure may have aborted a transaction, which is then of no more use.
            with suppress(Exception):
                self.connection.rollback()
            if not self._succeeds("ping"):
                return connection_lost(self.describe(), error)
        return rejected(self.dialect.name, error, sql)

    def _succeeds(self, template: str, **context: object) -> bool:
        sql = self._sql(template, **context)
        with suppress(Exception), self._logged(sql), self._new_cursor(streaming=False) as cursor:
            cursor.execute(sql)
            if cursor.description:
                cursor.fetchall()
            return True
        return False


def _kind_of(values: list[Any]) -> Kind:
    """A column without values counts as text, which the card's own SQL then reads."""
    classes = {type(value) for value in values if value is not None}
    found = (kind for base, kind in _KINDS_BY_CLASS.items() if any(issubclass(each, base) for each in classes))
    return next(found, "text")


def _roomy(field: pa.Field, described: Any) -> pa.Field:
    """Widen a field's type so that it also holds the values of later batches."""
    if pa.types.is_decimal(field.type):
        precision, scale = described[4:6]
        declared = precision and scale is not None and field.type.scale <= scale <= precision <= 38
        return field.with_type(pa.decimal128(38, scale) if declared else pa.string())
    return field.with_type(pa.string()) if pa.types.is_null(field.type) else field

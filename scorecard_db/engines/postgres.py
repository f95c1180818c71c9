"""PostgreSQL, through psycopg: a connection of our own, or the user's."""

import re
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import pairwise
from typing import Any, Self

import psycopg
import pyarrow as pa
from psycopg import errors
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row
from psycopg.types.string import TextLoader

from scorecard_db.engines.base import SCRATCH_PREFIX, Column, Kind
from scorecard_db.engines.failures import QueryError, connection_lost, rejected, stopped, unreachable
from scorecard_db.engines.row_engine import RowEngine
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import get_dialect

_TYPES: dict[str, tuple[Kind, pa.DataType | None]] = {
    "bool": ("boolean", pa.bool_()),
    "int2": ("integer", pa.int16()),
    "int4": ("integer", pa.int32()),
    "int8": ("integer", pa.int64()),
    "float4": ("float", pa.float32()),
    "float8": ("float", pa.float64()),
    "numeric": ("decimal", None),
    "date": ("date", pa.date32()),
    "timestamp": ("timestamp", pa.timestamp("us")),
    "timestamptz": ("timestamp", pa.timestamp("us", "UTC")),
    "bytea": ("other", pa.binary()),
}
_BY_OID = {psycopg.postgres.types[name].oid: kind_and_type for name, kind_and_type in _TYPES.items()}
_SETTINGS = {
    "jit": "off",  # Compiling a card's expressions takes longer than running them.
    "extra_float_digits": "3",  # Doubles come back exactly.
    "cursor_tuple_fraction": "1",
    "DateStyle": "ISO",  # How dates are written out. The user's order of day and month, for reading, stays.
}
_LEAST_WORK_MEM_KB = 65_536
_LEAST_PAGES_A_SLICE = 64
_END_TRANSACTION = "Commit or roll back the connection's open transaction first, so that a snapshot can be taken."
_MORE_DISK = "Free space for temporary files on the server, or raise temp_file_limit."
_REMEDIES: dict[type[psycopg.Error], str] = {
    errors.DiskFull: _MORE_DISK,
    errors.ConfigurationLimitExceeded: _MORE_DISK,
    errors.OutOfMemory: "Lower work_mem, or fit fewer variables.",
    errors.QueryCanceled: "Raise statement_timeout, if that is the cause, and run again.",
    errors.SerializationFailure: "Run again. On a standby, turn on hot_standby_feedback.",
}


class PostgresEngine(RowEngine):
    """Trains and scores on a psycopg connection. Its settings last only as long as its own transactions."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        super().__init__()
        if connection.closed:
            raise ScorecardError("the PostgreSQL connection is closed. Pass an open one.")
        if connection.info.transaction_status == TransactionStatus.INERROR:
            raise ScorecardError("the PostgreSQL connection is in a failed transaction. Call con.rollback() first.")
        self.connection = connection
        self.dialect = get_dialect("postgres")
        self._description = f"PostgreSQL at {connection.info.host}:{connection.info.port}/{connection.info.dbname}"
        self._tuned = False

    @classmethod
    def open(cls, url: str) -> Self:
        # The driver's own words about a malformed URL quote it, password and all.
        try:
            options = psycopg.conninfo.conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            options = None
        if options is None or not re.fullmatch(r"[\d,]*", str(options.get("port", ""))):
            raise ScorecardError(
                "--db is not a PostgreSQL URL. Write postgresql://user:password@host:5432/database, "
                "with %25 for a % in the password."
            )
        try:
            connection = psycopg.connect(url, autocommit=True, fallback_application_name="scorecard_db")
        except psycopg.Error as error:
            raise unreachable("PostgreSQL", error) from None
        connection.prepare_threshold = None
        engine = cls(connection)
        engine._owned.callback(connection.close)
        return engine

    def describe(self) -> str:
        return self._description

    def columns(self, relation: str) -> list[Column]:
        sql = self._sql("no_rows", relation=relation)
        with self._cursor(sql) as cursor:
            described = cursor.execute(sql).description
        oids = {column.type_code for column in described}
        types = {row["oid"]: row for row in self.fetch(self._sql("type_names", oids=oids)).to_pylist()}
        return [
            Column(column.name, _kind(column.type_code, types[column.type_code]), types[column.type_code]["name"])
            for column in described
        ]

    @property
    def stores_rows(self) -> bool:
        return self._settings()["transaction_read_only"] != "on"

    def materialize(self, select: str) -> str:
        if not self.stores_rows:
            # A standby stores nothing, so each pass computes these rows again.
            return f"({select}\n{self.dialect.fence})"
        name = super().materialize(select)
        # Nothing else gathers statistics on a temporary table, and without them the planner sorts to group.
        self._run("analyze", name=name)
        return name

    def slices(self, name: str) -> list[str]:
        """Workers cannot share GROUPING SETS, but each can take a branch of a UNION ALL."""
        if name not in self._scratch:
            return [name]
        ((pages, processes),) = (row.values() for row in self.fetch(self._sql("pages", name=name)).to_pylist())
        if processes == 1 or pages < _LEAST_PAGES_A_SLICE * processes:
            return [name]
        edges = [pages * share // processes for share in range(processes + 1)]
        return [self._sql("slice", name=name, start=start, stop=stop) for start, stop in pairwise(edges)]

    def _scratch_lifetime(self) -> str:
        """Parallel workers cannot read a temporary table. An unlogged one that is never committed is as private."""
        return "UNLOGGED" if self._in_snapshot and self.fetch(self._sql("may_create"))[0][0].as_py() else "TEMPORARY"

    def _arrow_types(self, cursor: Any) -> list[pa.DataType | None]:
        return [_arrow_type(column) for column in cursor.description]

    def transaction(self) -> AbstractContextManager[object]:
        return self._guarded("")

    def _new_cursor(self, streaming: bool) -> Any:
        """Ours, so that the user's row factory and loaders stay theirs. Types that Arrow lacks arrive as text."""
        if streaming:
            cursor: Any = psycopg.ServerCursor(self.connection, SCRATCH_PREFIX + uuid.uuid4().hex)
        else:
            cursor = psycopg.ClientCursor(self.connection)
        cursor.row_factory = tuple_row
        for known in psycopg.postgres.types:
            for oid in {known.oid, known.array_oid} - {0}:
                loader = psycopg.adapters.get_loader(oid, cursor.format) if oid in _BY_OID else TextLoader
                cursor.adapters.register_loader(oid, loader)
        return cursor

    @contextmanager
    def _isolated(self) -> Iterator[None]:
        idle = self.connection.info.transaction_status == TransactionStatus.IDLE
        made_before = set(self._scratch)
        with self._guarded("", repeatable=idle):
            holds_still = self._settings()["transaction_isolation"] in ("repeatable read", "serializable")
            # The user's open transaction may see other sessions' commits, and it is too late to change its level.
            with nullcontext() if holds_still else self._unchanged(self._checksum, _END_TRANSACTION):
                yield
            # These go before the commit. After a failure, the rollback takes them.
            for name in self._scratch.keys() - made_before:
                self.drop(name)

    @contextmanager
    def _guarded(self, sql: str, repeatable: bool = False) -> Iterator[None]:
        """A transaction with our settings. Inside another it is a savepoint, so that our failure does not abort it."""
        try:
            with self.connection.transaction():
                if self._tuned:
                    yield
                    return
                if repeatable:
                    self._control("repeatable_read")
                found = self._settings()
                wanted = _SETTINGS | {"work_mem": str(max(int(found["work_mem"]), _LEAST_WORK_MEM_KB))}
                self._control("set_settings", settings=wanted)
                self._tuned = True
                try:
                    yield
                finally:
                    self._tuned = False
                self._control("set_settings", settings={name: found[name] for name in wanted})
        except psycopg.Error as error:
            raise self._explained(error, sql) from error

    def _settings(self) -> dict[str, str]:
        names = [*_SETTINGS, "work_mem", "transaction_isolation", "transaction_read_only"]
        return dict(self._control("get_settings", names=names))

    def _control(self, template: str, **context: object) -> list[Any]:
        sql = self._sql(template, **context)
        with self._logged(sql), psycopg.ClientCursor(self.connection, row_factory=tuple_row) as cursor:
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def _explained(self, error: psycopg.Error, sql: str) -> ScorecardError:
        reason = error.diag.message_primary or error
        if self.connection.closed:
            return connection_lost(self.describe(), reason)
        if remedy := _REMEDIES.get(type(error)):
            return stopped(self.describe(), reason, remedy)
        if isinstance(error, errors.InsufficientPrivilege) and error.diag.source_function == "InitTempTableNamespace":
            database, user = map(self.dialect.identifier, (self.connection.info.dbname, self.connection.info.user))
            remedy = (
                f"Ask for GRANT TEMPORARY ON DATABASE {database} TO {user}, "
                "or connect with default_transaction_read_only = on, which stores nothing and is slower."
            )
            return QueryError(stopped(self.describe(), reason, remedy))
        if isinstance(error, errors.DependentObjectsStillExist | errors.FeatureNotSupported):
            # The detail names the objects. In other failures it can quote a row.
            reason = f"{reason}. {error.diag.message_detail or ''}"
        return rejected("PostgreSQL", reason, sql)


def _kind(oid: int, catalog_entry: dict[str, Any]) -> Kind:
    return _BY_OID[oid][0] if oid in _BY_OID else "text" if catalog_entry["is_text"] else "other"


def _arrow_type(column: psycopg.Column) -> pa.DataType | None:
    kind, arrow_type = _BY_OID.get(column.type_code, ("other", pa.string()))
    if kind == "decimal" and column.precision and 0 <= (column.scale or 0) <= column.precision <= 38:
        return pa.decimal128(column.precision, column.scale or 0)
    return arrow_type

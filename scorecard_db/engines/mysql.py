"""MySQL and MariaDB, through PyMySQL, for scoring and for verifying a deployed card."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self
from urllib.parse import parse_qsl, unquote, urlsplit

import pyarrow as pa
import pymysql
from pymysql.constants import FIELD_TYPE, SERVER_STATUS

from scorecard_db.engines.base import Column, Kind
from scorecard_db.engines.failures import QueryError, connection_lost, rejected, unreachable
from scorecard_db.engines.row_engine import RowEngine
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import get_dialect

_TYPES: dict[str, tuple[Kind, pa.DataType | None]] = {
    **dict.fromkeys(["TINY", "SHORT", "INT24", "LONG", "LONGLONG", "YEAR", "NULL"], ("integer", pa.int64())),
    **dict.fromkeys(["FLOAT", "DOUBLE"], ("float", pa.float64())),
    **dict.fromkeys(["DATETIME", "TIMESTAMP"], ("timestamp", pa.timestamp("us"))),
    # The protocol calls TEXT a blob.
    **dict.fromkeys(["VARCHAR", "VAR_STRING", "STRING", "ENUM", "BLOB"], ("text", pa.string())),
    "NEWDECIMAL": ("decimal", None),
    "DATE": ("date", pa.date32()),
}
_NAMES = {getattr(FIELD_TYPE, name): name for name in _TYPES}
_URL_OPTIONS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "read_default_file")


class MySQLEngine(RowEngine):
    """Scores on a PyMySQL connection."""

    computes_statistics = False

    def __init__(self, connection: Any) -> None:
        super().__init__()
        self.connection = connection
        self.dialect = get_dialect("mysql")

    @classmethod
    def open(cls, url: str) -> Self:
        try:
            parts = urlsplit(url)
            port = parts.port or 0
            options: dict[str, Any] = dict(parse_qsl(parts.query))
        except ValueError:
            raise ScorecardError("--db is not a MySQL URL. Write mysql://user:password@host:3306/database.") from None
        if not set(options) <= set(_URL_OPTIONS):
            raise ScorecardError(f"--db has an unknown option. A MySQL URL takes: {', '.join(_URL_OPTIONS)}.")
        if "ssl_ca" in options:
            options |= {"ssl_verify_cert": True, "ssl_verify_identity": True}
        try:
            connection = pymysql.connect(
                host=parts.hostname,
                port=port,
                user=unquote(parts.username or "") or None,
                password=unquote(parts.password or "").encode(),
                database=unquote(parts.path[1:]) or None,
                autocommit=True,
                **options,
            )
        except (pymysql.Error, OSError) as error:
            raise unreachable("MySQL", error.args[-1]) from None
        engine = cls(connection)
        engine._owned.callback(lambda: connection.open and connection.close())
        return engine

    def describe(self) -> str:
        return f"MySQL at {self.connection.host}:{self.connection.port}"

    def columns(self, relation: str) -> list[Column]:
        sql = self._sql("no_rows", relation=relation)
        with self._cursor(sql) as cursor:
            cursor.execute(sql)
            described = [(column[0], _NAMES.get(column[1], "OTHER"), column[3:6]) for column in cursor.description]
        return [Column(name, _TYPES.get(native, ("other",))[0], native, size) for name, native, size in described]

    def scratch_view(self, select: str) -> str:
        if self.connection.server_status & SERVER_STATUS.SERVER_STATUS_IN_TRANS:
            raise QueryError("making a view would commit the connection's open transaction.")
        return super().scratch_view(select)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Like any CREATE or DROP in MySQL, it commits what the connection had pending."""
        with self._running():
            self.connection.begin()
        try:
            yield
        except BaseException:
            with suppress(pymysql.Error):
                self.connection.rollback()
            raise
        with self._running():
            self.connection.commit()

    def _arrow_types(self, cursor: Any) -> list[pa.DataType | None]:
        return [_arrow_type(code, digits, scale) for _, code, _, _, digits, scale, _ in cursor.description]

    def _new_scratch_table(self) -> str:
        # Without TEMPORARY, a DROP commits the user's transaction.
        return self._new_scratch(lambda name: self._run("drop", kind="TEMPORARY TABLE", name=name))

    def _table_names(self) -> list[str]:
        return [str(name) for name in self.fetch(self._sql("show_tables")).column(0).to_pylist()]

    def _new_cursor(self, streaming: bool) -> Any:
        return self.connection.cursor(pymysql.cursors.SSCursor if streaming else pymysql.cursors.Cursor)

    @contextmanager
    def _guarded(self, sql: str) -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            if not self.connection.open:
                raise connection_lost(self.describe(), error.args[-1] or "it is closed") from error
            raise rejected("MySQL", error.args[-1], sql) from error


def _arrow_type(code: int, digits: int, scale: int) -> pa.DataType | None:
    if code == FIELD_TYPE.NEWDECIMAL and digits <= 38:
        return pa.decimal128(38, scale)
    return _TYPES[_NAMES[code]][1] if code in _NAMES else pa.string()

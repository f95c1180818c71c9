"""How SQL is run. An engine knows nothing of scorecards. Each driver is imported when it is first used."""

import re
import sys
from pathlib import Path
from typing import Any

from scorecard_db.engines.base import Column, Engine, Kind
from scorecard_db.engines.duck import DuckDBEngine
from scorecard_db.engines.failures import QueryError
from scorecard_db.errors import ScorecardError, import_extra
from scorecard_db.sql import get_dialect

__all__ = ["Column", "DuckDBEngine", "Engine", "Kind", "QueryError", "connect", "open_engine", "speaking"]

# By driver: its class of connection, the extra that installs it, and the module and class of its engine.
_DRIVERS = {
    "duckdb": ("DuckDBPyConnection", "", "duck", "DuckDBEngine"),
    "psycopg": ("Connection", "postgres", "postgres", "PostgresEngine"),
    "pyspark.sql": ("SparkSession", "spark", "spark", "SparkEngine"),
    "pyspark.sql.connect.session": ("SparkSession", "spark", "spark", "SparkEngine"),
    "sqlite3": ("Connection", "", "sqlite", "SQLiteEngine"),
    "pymysql": ("Connection", "mysql", "mysql", "MySQLEngine"),
}
_SCHEMES = {
    "postgresql": "psycopg",
    "postgres": "psycopg",
    "spark": "pyspark.sql",
    "sc": "pyspark.sql",
    "sqlite": "sqlite3",
    "mysql": "pymysql",
    "mariadb": "pymysql",
    "duckdb": "duckdb",
}
_URL = re.compile(r"\s*([\w:]+?)(?:\+\w+)?://(.*)", re.DOTALL)
_LIBPQ_KEYWORDS = re.compile(r"(?:^|\s)(?:host|dbname|service|user|password)\s*=")


def open_engine(con: object = None) -> Engine:
    """An engine on the user's connection, which it never closes, or on a new in-memory DuckDB."""
    if con is None:
        return DuckDBEngine.open()
    if isinstance(con, Engine):
        return con.lend()
    if engine := _own_engine(con):
        return engine
    raise ScorecardError(
        f"con= is a {type(con).__name__}. Pass a connection of DuckDB, psycopg, sqlite3 or PyMySQL, or a SparkSession. "
        "score, score_into, verify and stability take any other DB-API connection with its dialect=."
    )


def speaking(con: object, dialect: str | None) -> object:
    """What to pass on as `con`, for a user's `con=` and `dialect=`. With a dialect, any DB-API connection will do."""
    if dialect is None:
        return con
    from scorecard_db.engines.dbapi import DbApiEngine

    spelling = get_dialect(dialect)
    engine = con if isinstance(con, Engine) else _own_engine(con)
    if engine and engine.dialect.name == spelling.name:
        return con
    if not callable(getattr(con, "cursor", None)):
        found = "missing" if con is None else f"a {type(con).__name__}"
        raise ScorecardError(f"dialect={dialect!r} needs a DB-API connection, and con= is {found}. Pass one.")
    return DbApiEngine(con, spelling)


def _own_engine(con: object) -> Engine | None:
    """The engine that is written for this connection's driver, if there is one."""
    for driver, (connection_class, *_) in _DRIVERS.items():
        if driver in sys.modules and isinstance(con, getattr(sys.modules[driver], connection_class)):
            engine: Engine = _engine_class(driver)(con)
            return engine
    return None


def connect(
    file_or_url: str | Path | None = None,
    *,
    read_only: bool = False,
    memory_limit: str | None = None,
    threads: int | None = None,
    spill: str | Path | None = None,
) -> Engine:
    """An engine on a connection of its own: to a DuckDB file, a database URL, or by default an in-memory DuckDB.

    `read_only` is for files, which it lets other processes share. No message here quotes a URL.
    """
    driver, address = _driver_and_address(str(file_or_url or ":memory:"))
    if driver == "duckdb":
        return DuckDBEngine.open(address, read_only=read_only, memory_limit=memory_limit, threads=threads, spill=spill)
    if (memory_limit, threads, spill) != (None, None, None):
        raise ScorecardError(
            "--memory-limit, --threads and --spill are DuckDB's, and --db names another engine. Leave them out."
        )
    options = {"read_only": read_only} if driver == "sqlite3" else {}
    engine: Engine = _engine_class(driver).open(address, **options)
    return engine


def _driver_and_address(location: str) -> tuple[str, str]:
    url = _URL.fullmatch(location)
    if url is None:
        if re.search(r":.+@", location) and not Path(location).exists():
            raise ScorecardError("--db is neither a file nor a URL. Write postgresql://user:password@host/database.")
        return "psycopg" if _LIBPQ_KEYWORDS.search(location) else "duckdb", location
    scheme, rest = url[1].lower(), url[2]
    if scheme not in _SCHEMES:
        raise ScorecardError(
            f"--db starts with {scheme}://. Name a DuckDB file, or start with one of: "
            f"{', '.join(f'{known}://' for known in _SCHEMES)}"
        )
    if scheme in ("sqlite", "duckdb"):
        return _SCHEMES[scheme], rest.removeprefix("/")
    if re.search(r"[@/?#].*@", rest) and scheme != "sc":
        # A driver would take the rest of such a password for a host's name, look it up, and quote it.
        raise ScorecardError(
            "--db has an @ that does not end the user and password. Within them, write @ as %40, / as %2F, "
            "? as %3F and # as %23."
        )
    return _SCHEMES[scheme], f"{scheme}://{rest}"


def _engine_class(driver: str) -> Any:
    _, extra, module, name = _DRIVERS[driver]
    import_extra(driver, extra)
    return getattr(import_extra(f"{__name__}.{module}", extra), name)

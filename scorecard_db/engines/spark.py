"""Spark, classic or Connect. Results come back as Arrow, never through pandas."""

import re
import uuid
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

import pyarrow as pa
from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import DataFrame, SparkSession

from scorecard_db.engines.base import Column, Engine, Kind
from scorecard_db.engines.failures import connection_lost, rejected, rows_changed, stopped, unreachable
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import get_dialect

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["byte", "short", "integer", "long", "void"], "integer"),
    **dict.fromkeys(["float", "double"], "float"),
    **dict.fromkeys(["string", "char", "varchar"], "text"),
    **dict.fromkeys(["timestamp", "timestamp_ntz"], "timestamp"),
    "decimal": "decimal",
    "boolean": "boolean",
    "date": "date",
}
_SETTINGS = {
    "spark.sql.adaptive.enabled": "false",  # It makes a job of each stage, and plans a wide query again after each.
    "spark.sql.constraintPropagation.enabled": "false",  # Its cost grows fast with the number of columns.
    "spark.sql.codegen.hugeMethodLimit": "8000",  # Java does not compile a longer method, so it runs far slower.
    "spark.sql.codegen.aggregate.fastHashMap.capacityBit": "18",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.maxPlanStringLength": "100000",
}
# In a query plan, whatever can give other rows from the same files.
_UNSETTLED = re.compile(r"\b(?:Scan|BatchScan|Sample|\w*Limit|TakeOrdered\w*)\b|\b(?:rand|randn|uuid|shuffle)\(")
# Spark's error conditions, gRPC's status codes and Java's classes.
_LOST = {"UNAVAILABLE", "RETRIES_EXCEEDED", "NO_ACTIVE_SESSION", "INVALID_HANDLE.SESSION_CLOSED"}
_OUT_OF_MEMORY = {"java.lang.OutOfMemoryError", "UNABLE_TO_ACQUIRE_MEMORY"}
_FILE_GONE = "FAILED_READ_FILE.FILE_NOT_EXIST"
_PLAN_OR_TRACE = re.compile(r"\n\s*(?:at |== SQL|JVM stacktrace|'?[A-Z]\w+ \[|'?GlobalLimit)")
_STILL_ROWS = "Name a version of the table that is not being written to, or a copy of its rows."


class SparkEngine(Engine):
    """Trains and scores on a SparkSession.

    Settings and caching are only for speed. Where the session refuses them, as Databricks serverless does, the work
    goes on without them.
    """

    def __init__(self, session: SparkSession) -> None:
        super().__init__()
        self.session = session
        self.dialect = get_dialect("spark")
        self._lost = False
        self._refused_settings: set[str] = set()

    @classmethod
    def open(cls, url: str) -> Self:
        """sc://host is Spark Connect, spark://host:port a master, and spark:// what the environment sets up."""
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # Its bridge is not used.
        builder = SparkSession.builder.appName("scorecard_db").config("spark.ui.showConsoleProgress", "false")
        try:
            if url.startswith("sc://"):
                session = _connect_session(url)
            elif (active := SparkSession.getActiveSession()) and url == "spark://":
                return cls(active)
            else:
                session = (builder if url == "spark://" else builder.master(url)).getOrCreate()
        except (PySparkException, Py4JError, ImportError, ValueError) as error:
            # Spark quotes a URL that it cannot read, and Connect's can hold a token.
            raise unreachable("Spark", type(error).__name__ if "=" in url else error) from None
        engine = cls(session)
        engine._owned.callback(lambda: engine._lost or session.stop())
        return engine

    def describe(self) -> str:
        return "the Spark session"

    def execute(self, sql: str) -> None:
        with self._running(sql):
            self.session.sql(sql).collect()

    def fetch(self, sql: str) -> pa.Table:
        with self._running(sql):
            return self.session.sql(sql).toArrow()

    def batches(self, sql: str, rows: int) -> Iterator[pa.RecordBatch]:
        with self._running(sql):
            frame = self.session.sql(sql)
            schema = frame.limit(0).toArrow().schema
            remaining = frame.toLocalIterator(prefetchPartitions=True)
            while some := list(islice(remaining, rows)):
                columns = zip(zip(*some, strict=True), schema, strict=True)
                yield pa.RecordBatch.from_arrays([_array(values, field) for values, field in columns], schema=schema)

    def columns(self, relation: str) -> list[Column]:
        sql = self._sql("no_rows", relation=relation)
        with self._running(sql):
            return [
                Column(field.name, _KINDS.get(field.dataType.typeName(), "other"), field.dataType.simpleString())
                for field in self.session.sql(sql).schema.fields
            ]

    @property
    def stores_rows(self) -> bool:
        """Spark may evict a cached table, and compute it again."""
        return False

    def materialize(self, select: str) -> str:
        """The next job that reads these rows fills the cache, so storing them costs no job of its own."""
        # Fused into one method, the CASEs of a few dozen variables pass Java's 64 KB, after seconds of compiling.
        with self._running(select), self._tuned({"spark.sql.codegen.wholeStage": "false"}):
            frame = self.session.sql(select)
            name = self._view(frame)
            with suppress(Exception):
                self.session.catalog.cacheTable(name)
        return name

    def files_read(self, relation: str) -> list[Path]:
        return [Path(unquote(urlsplit(address).path)) for address in self._input_files(relation) or ()]

    def is_known_view(self, table: str) -> bool:
        with self._running():
            return self.session.catalog.getTable(table).tableType in ("VIEW", "TEMPORARY")

    def upload(self, table: pa.Table) -> str:
        with self._running():
            return self._view(self.session.createDataFrame(table).hint("broadcast"))

    def register(self, frame: Any) -> str:
        if not isinstance(frame, DataFrame):
            return super().register(frame)
        if frame.isStreaming:
            raise ScorecardError("the Spark DataFrame is a stream. Pass a batch read of the same table.")
        with self._running():
            return self._note_source(self._view(frame), "the Spark DataFrame")

    def _view(self, frame: DataFrame) -> str:
        name = self._new_scratch(self._drop_view)
        # Dropping a view uncaches every equal plan, the user's included. This filter makes ours equal to none.
        frame.where(self._sql("always_true", name=name)).createTempView(name)
        return name

    def _drop_view(self, name: str) -> None:
        with self._running():
            self.session.catalog.dropTempView(name)

    def _table_names(self) -> list[str]:
        return [str(name) for name in self.fetch(self._sql("show_tables"))["tableName"].to_pylist()]

    def _isolated(self) -> AbstractContextManager[None]:
        return self._unchanged(self._stamp, _STILL_ROWS)

    def _stamp(self, relation: str) -> object:
        """Spark has no transactions. Its data files never change, so their names stand for the rows, at no job."""
        plan = str(self.fetch(self._sql("explain", relation=relation))[0][0].as_py())
        files = None if _UNSETTLED.search(plan) else self._input_files(relation)
        return self._checksum(relation) if files is None else files

    def _input_files(self, relation: str) -> list[str] | None:
        """The files behind a relation, or None where the session does not let its user see them."""
        with self._running(), suppress(PySparkException):
            return sorted(self.session.table(relation).inputFiles())
        return None

    @contextmanager
    def _guarded(self, sql: str) -> Iterator[None]:
        if self._lost or _is_stopped(self.session):
            raise connection_lost(self.describe(), "it has stopped")
        try:
            with _without_logged_traces(), self._tuned(_SETTINGS), self._interruptible():
                yield
        except (PySparkException, Py4JError, OSError) as error:
            raise self._explained(error, sql) from error

    @contextmanager
    def _tuned(self, wanted: dict[str, str]) -> Iterator[None]:
        settings = self.session.conf
        with ExitStack() as restore:
            for name in wanted.keys() - self._refused_settings:
                try:
                    before = settings.get(name, None)
                    settings.set(name, wanted[name])
                except Exception:
                    self._refused_settings.add(name)
                    continue
                if before is None:
                    restore.callback(settings.unset, name)
                else:
                    restore.callback(settings.set, name, before)
            yield

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """Ctrl-C stops only Python. The tag finds our jobs, and no others, so that they stop too."""
        tag = f"scorecard_db_{uuid.uuid4().hex}"
        self.session.addTag(tag)
        try:
            yield
        except BaseException as error:
            # A classic session hides Ctrl-C behind the failure of the job that it cancelled.
            if not any(isinstance(link, KeyboardInterrupt) for link in _chain(error)):
                raise
            self.session.interruptTag(tag)
            raise KeyboardInterrupt from None
        finally:
            self.session.removeTag(tag)

    def _explained(self, error: Exception, sql: str) -> ScorecardError:
        codes, root_cause = _diagnosis(error)
        if codes & _LOST or not isinstance(error, PySparkException | Py4JJavaError) or _is_stopped(self.session):
            self._lost = True
            return connection_lost(self.describe(), "it does not answer")
        if _FILE_GONE in codes:
            return rows_changed("a Spark table", f"Run REFRESH TABLE. {_STILL_ROWS}")
        if codes & _OUT_OF_MEMORY:
            return stopped("Spark", "out of memory", "Raise spark.executor.memory or spark.driver.memory.")
        return rejected("Spark", _PLAN_OR_TRACE.split(root_cause)[0], sql)


def _diagnosis(error: Exception) -> tuple[set[str | None], str]:
    """The codes that identify an error and its causes, and the message of the root cause."""
    codes: set[str | None] = set()
    message = str(error)
    if isinstance(error, PySparkException):
        codes.add(error.getCondition())
    if hasattr(error, "getGrpcStatusCode"):
        codes.add(error.getGrpcStatusCode().name)
    cause = error.java_exception if isinstance(error, Py4JJavaError) else None
    with suppress(Py4JError, OSError):
        while cause:
            codes.add(cause.getClass().getName())
            if "getCondition" in dir(cause):
                codes.add(cause.getCondition())
            message, cause = cause.toString(), cause.getCause()
    return codes, message


def _connect_session(url: str) -> Any:
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession as ConnectSession

    session = ConnectSession(url)
    # By default a server that is gone is retried for ten minutes, in silence.
    session.client.set_retry_policies([DefaultPolicy(max_retries=4)])
    return session


def _is_stopped(session: Any) -> bool:
    return bool(session.is_stopped if hasattr(type(session), "is_stopped") else session.sparkContext._jsc is None)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__


@contextmanager
def _without_logged_traces() -> Iterator[None]:
    """PySpark logs a Java stack trace for every error that it raises, even one that is handled."""
    logger = PySparkLogger.getLogger("SQLQueryContextLogger")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _array(values: tuple[Any, ...], field: pa.Field) -> pa.Array:
    if pa.types.is_timestamp(field.type) and field.type.tz:
        # A Row holds a timestamp in Python's local time, with no zone.
        values = tuple(value and value.astimezone() for value in values)
    return pa.array(values, field.type)

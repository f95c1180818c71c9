"""What every engine does, and the bookkeeping of scratch objects that they share."""

import logging
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import pyarrow as pa

from scorecard_db.engines.failures import QueryError, rows_changed
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.sql import Dialect, render

Kind = Literal["integer", "float", "decimal", "text", "boolean", "date", "timestamp", "other"]

SCRATCH_PREFIX = "scorecard_db_scratch_"
STATEMENT_LOG = logging.getLogger("scorecard_db.sql")
"""Gets every statement at the level DEBUG when it ends. A record also has the attributes `sql` and `seconds`."""


@dataclass(frozen=True)
class Column:
    """A column of a table or query."""

    name: str
    kind: Kind
    native: str
    """The engine's own name for the type."""
    size: tuple[object, ...] = ()
    """The type's length, precision and scale, where `native` leaves them out and the driver reports them."""


class Engine(ABC):
    """Runs SQL. Leaving its `with` block drops its scratch objects and closes only what it opened."""

    dialect: Dialect
    computes_statistics = True
    """False for an engine that only scores and counts, and on which nothing is trained or evaluated."""
    in_this_process = False
    """Whether it runs inside Python, so that rows which are fetched leave no server."""
    is_users_database = True
    """False for one that was opened in memory, where the user has no tables."""

    def __init__(self) -> None:
        self._scratch: dict[str, Callable[[], object]] = {}
        self._sources: dict[str, str] = {}
        self._owned = ExitStack()
        self._open_blocks: list[set[str]] = []
        self._in_snapshot = False
        self._closes_on_exit = True

    def __enter__(self) -> Self:
        self._open_blocks.append(set(self._scratch))
        return self

    def __exit__(self, *_: object) -> None:
        """Blocks nest: an inner one drops only what was made inside it, and the outermost closes."""
        self._drop_all_but(self._open_blocks.pop())
        if not self._open_blocks and self._closes_on_exit:
            self.close()

    def lend(self) -> Self:
        """This engine for a borrower's `with` block. An owner who is in no block of their own calls `close`."""
        if not self._open_blocks:
            self._closes_on_exit = False
        return self

    def close(self) -> None:
        """Drop the scratch objects, and close the connection if this engine opened it."""
        self._drop_all_but(set())
        self._owned.close()

    @abstractmethod
    def describe(self) -> str:
        """Where the SQL runs, for people. It never holds a password."""

    @abstractmethod
    def execute(self, sql: str) -> None:
        """Run a statement for its effect."""

    @abstractmethod
    def fetch(self, sql: str) -> pa.Table:
        """Run a query, and give its whole result."""

    @abstractmethod
    def batches(self, sql: str, rows: int) -> Iterator[pa.RecordBatch]:
        """The result in pieces of at most `rows`. Drain it before the next statement."""

    @abstractmethod
    def columns(self, relation: str) -> list[Column]:
        """The columns of `FROM {relation} AS t`, without reading its rows."""

    def exists(self, relation: str) -> bool:
        """Whether a table or view of this name, in SQL, can be read."""
        try:
            self.fetch(self._sql("no_rows", relation=relation))
        except QueryError:
            return False
        return True

    def files_read(self, relation: str) -> list[Path]:
        """The files that the engine reports a relation to read."""
        return []

    def is_known_view(self, table: str) -> bool:
        """Whether an existing name is a view, on an engine that would not itself refuse to drop one as a table."""
        return False

    def table(self, name: str) -> str:
        """A user's table or view name, perhaps qualified or quoted, as SQL for FROM."""
        as_written = replace(self.dialect, folds_to=None).name_parts(name)
        first_failure = None
        # On PostgreSQL, Loans is a table made as "Loans" or else as loans.
        for spelling in dict.fromkeys(map(tuple, [as_written, self.dialect.name_parts(name), [name]])):
            try:
                relation = ".".join(self.dialect.identifier(part) for part in spelling)
                self.columns(relation)
            except QueryError as failure:
                first_failure = first_failure or failure
            else:
                return self._note_source(relation, repr(name))
        known = self._table_names()
        if name in known or not known:
            raise ScorecardError(f"cannot read {name!r}. {first_failure}")
        raise ScorecardError(f"found no readable table or view {name!r} in {self.describe()}. {suggest(name, known)}")

    @property
    def stores_rows(self) -> bool:
        """Whether what `materialize` gives is stored for certain, and never computed again."""
        return True

    def materialize(self, select: str) -> str:
        """Store a query's rows in a scratch table, and give its name as SQL for FROM."""
        name = self._new_scratch_table()
        self._run("materialize", lifetime=self._scratch_lifetime(), name=name, select=select)
        return name

    def scratch_view(self, select: str) -> str:
        """Make a scratch view of a query, temporary where the engine has such views, and give its name."""
        name = self._new_scratch(lambda name: self._run("drop", kind="VIEW", name=name))
        try:
            self._run("view", name=name, select=select)
        except QueryError:
            del self._scratch[name]
            raise
        return name

    @cached_property
    def most_keys(self) -> int:
        """The most grouping keys that one statement may sum by."""
        return 1_500

    def slices(self, name: str) -> list[str]:
        """Relations that together hold a scratch table's rows, for an engine that groups them side by side."""
        return [name]

    @abstractmethod
    def upload(self, table: pa.Table) -> str:
        """Put a small table where SQL can join it, and give its name as SQL for FROM."""

    def register(self, frame: Any) -> str:
        """Give the engine's own kind of data frame a scratch name, without copying its rows."""
        raise ScorecardError(
            f"a {type(frame).__name__} is not in {self.describe()}. Name a table there, or leave out con=."
        )

    def drop(self, name: str) -> None:
        """Drop one of this engine's scratch objects. It never touches anything else."""
        if remove := self._scratch.pop(name, None):
            remove()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Every statement inside sees the same rows. Scratch objects made inside do not outlive it."""
        if self._in_snapshot:
            yield
            return
        made_before = set(self._scratch)
        self._in_snapshot = True
        try:
            with self._isolated():
                yield
        finally:
            self._in_snapshot = False
            self._drop_all_but(made_before)

    def transaction(self) -> AbstractContextManager[object]:
        """The changes made inside take effect together or not at all, as far as the engine has transactions."""
        return nullcontext()

    @abstractmethod
    def _isolated(self) -> AbstractContextManager[object]:
        """Hold the rows still for `snapshot`, or else notice that they changed."""

    @contextmanager
    def _running(self, sql: str = "") -> Iterator[None]:
        """Surrounds every call to the driver: it logs the statement, and turns a failure into a refusal."""
        with self._logged(sql), self._guarded(sql):
            yield

    @abstractmethod
    def _guarded(self, sql: str) -> AbstractContextManager[object]:
        """Turns the driver's exceptions into refusals."""

    @contextmanager
    def _logged(self, sql: str) -> Iterator[None]:
        started, outcome = time.perf_counter(), "took"
        try:
            yield
        except (Exception, KeyboardInterrupt):
            outcome = "failed after"
            raise
        finally:
            if sql:
                seconds = time.perf_counter() - started
                details = {"sql": sql, "seconds": seconds}
                STATEMENT_LOG.debug("-- %s %s %.3f s\n%s;", self.dialect.name, outcome, seconds, sql, extra=details)

    @contextmanager
    def _unchanged(self, stamp: Callable[[str], object], remedy: str) -> Iterator[None]:
        """Where the engine cannot hold rows still: compare a stamp of each source, before and after."""
        before = {relation: stamp(relation) for relation in self._sources}
        yield
        for relation, description in list(self._sources.items()):
            if relation in before and stamp(relation) != before[relation]:
                raise rows_changed(description, remedy)

    def _checksum(self, relation: str) -> object:
        names = [column.name for column in self.columns(relation)]
        return self.fetch(self._sql("checksum", relation=relation, columns=names)).to_pylist()

    def _note_source(self, relation: str, description: str) -> str:
        """Remember that the user's rows are read from here, until the current block ends."""
        if relation not in self._sources:
            self._sources[relation] = description
            self._new_scratch(lambda _: self._sources.pop(relation))
        return relation

    def _table_names(self) -> list[str]:
        return [str(name) for name in self.fetch(self._sql("table_names")).column(0).to_pylist()]

    def _new_scratch(self, remove: Callable[[str], object]) -> str:
        """The name is listed before the object is made, so that an interruption between the two leaves nothing."""
        name = f"{SCRATCH_PREFIX}{uuid.uuid4().hex[:16]}"
        self._scratch[name] = lambda: remove(name)
        return name

    def _scratch_lifetime(self) -> str:
        return "TEMPORARY"

    def _new_scratch_table(self) -> str:
        return self._new_scratch(lambda name: self._run("drop", kind="TABLE", name=name))

    def _drop_all_but(self, kept: set[str]) -> None:
        for name in reversed([name for name in self._scratch if name not in kept]):
            # A lost connection or a failed transaction takes its scratch objects along, and the first error matters.
            with suppress(ScorecardError):
                self.drop(name)

    def _sql(self, template: str, **context: object) -> str:
        return render(f"engine/{template}.sql", self.dialect, **context)

    def _run(self, template: str, **context: object) -> None:
        self.execute(self._sql(template, **context))

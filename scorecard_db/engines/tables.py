"""Making and replacing a user's tables and views, so that no input is lost and a table's readers are left alone."""

import uuid
from collections.abc import Sequence
from contextlib import suppress

from scorecard_db.engines.base import Engine
from scorecard_db.engines.failures import QueryError
from scorecard_db.engines.lineage import is_plain_table, lineage_of, names_any
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import macro, render


def check_table(engine: Engine, name: str, sources: Sequence[str], *, replace: bool, marker: str | None = None) -> None:
    """Refuse a name for a new table or view that would lose an input, or anything else without `replace`.

    `sources` are the relations that will be read. Where the catalog does not show all that they read, only a table
    with the column `marker` is replaced, since that is taken for an earlier result.
    """
    table, parts = engine.dialect.table(name), engine.dialect.name_parts(name)
    exists = engine.exists(table)
    # A view owns none of the files that it reads.
    files = set(engine.files_read(table) if exists and not engine.is_known_view(table) else ())
    lineages = [lineage_of(engine, source) for source in sources]
    for source, lineage in zip(sources, lineages, strict=True):
        if names_any(engine, parts, lineage.names) or files & set(engine.files_read(source)):
            raise ScorecardError(
                f"{name!r} is also the source, or is read by it, and would be lost. Give the result another name."
            )
    if exists and not replace:
        raise ScorecardError(
            f"{name!r} already exists in {engine.describe()}. Use another name, or replace=True (--replace)."
        )
    uncertain = exists and not all(lineage.complete for lineage in lineages)
    if marker and uncertain and marker.casefold() not in (column.name.casefold() for column in engine.columns(table)):
        raise ScorecardError(
            f"{name!r} has no column {marker!r}, so it is not an earlier result, and {engine.describe()} does not "
            "show whether the source reads it. If it may go, drop it first."
        )


def write_view(engine: Engine, name: str, select: str, *, replace: bool) -> None:
    """Make a view. With `replace` it takes the place of an earlier one, whose columns may differ."""
    dialect, view = engine.dialect, engine.dialect.table(name)
    with engine.transaction():
        if replace and not dialect.replace_view:
            _drop(engine, "VIEW", view)
        in_place = replace and bool(dialect.replace_view)
        engine.execute(render("deploy/create.sql", dialect, name=view, select=select, replace=in_place))


def write_table(engine: Engine, name: str, select: str) -> int:
    """Store a query's rows under this name, in place of any that are there, and give their number.

    Not every engine has transactions, so the old rows go only once the new ones are stored beside them.
    """
    dialect, table = engine.dialect, engine.dialect.table(name)
    if not engine.exists(table):
        with engine.transaction():
            _create(engine, table, select)
            return _count(engine, table)
    if engine.is_known_view(table):
        raise ScorecardError(f"{name!r} is a view, and the result is a table. Drop the view, or use another name.")
    parts = dialect.name_parts(name)
    staging = ".".join(map(dialect.identifier, [*parts[:-1], f"scorecard_db_new_{uuid.uuid4().hex[:12]}"]))
    rows_before = _count(engine, table)
    try:
        with engine.snapshot():
            with engine.transaction():
                _create(engine, staging, select)
            with engine.transaction():
                if not _refill(engine, parts, table, staging):
                    _drop(engine, "TABLE", table)
                    _create(engine, table, _sql(engine, "all_rows", staging))
                rows = _count(engine, staging)
                _drop(engine, "TABLE", staging)
    except BaseException as failure:
        if _clear_up(engine, table, staging, rows_before) or not isinstance(failure, ScorecardError):
            raise
        raise ScorecardError(
            f"{name!r} lost its old rows before the new ones could be copied in. They are all in {staging}. "
            f"The cause: {failure.__cause__ or failure}"
        ) from failure
    return rows


def _refill(engine: Engine, parts: Sequence[str], table: str, staging: str) -> bool:
    """Swap the rows within the table, which keeps its grants, indexes and views. False where that cannot be done."""
    columns = engine.columns(staging)
    alters_columns = engine.dialect.name == "postgres"
    if alters_columns and not _first_column(engine, "is_table", table):
        return False
    if not alters_columns and not (is_plain_table(engine, parts) and engine.columns(table) == columns):
        return False
    if keys := _first_column(engine, "cascading_keys", table, parts):
        raise ScorecardError(
            f"replacing the rows of {table} would also change another table, through the foreign key {keys[0]!r}. "
            "Give the result another name."
        )
    changes = _first_column(engine, "column_changes", table, staging) if alters_columns else []
    try:
        engine.execute(_sql(engine, "empty", table))
    except QueryError:
        if engine.dialect.name == "trino":  # Most of its connectors cannot delete.
            return False
        raise
    if changes:
        engine.execute(_sql(engine, "alter", table, changes))
    engine.execute(_sql(engine, "fill", table, staging, [column.name for column in columns]))
    return True


def _clear_up(engine: Engine, table: str, staging: str, rows_before: int) -> bool:
    """After a failure, drop the new rows if the old ones are still there. False if only the new ones are left."""
    with suppress(ScorecardError):
        if engine.exists(staging):
            if not engine.exists(table) or _count(engine, table) != rows_before:
                return False
            with engine.transaction():
                _drop(engine, "TABLE", staging)
    return True


def _create(engine: Engine, table: str, select: str) -> None:
    if engine.dialect.name != "sqlserver":
        engine.execute(_sql(engine, "create", table, select))
        return
    view = engine.scratch_view(select)
    engine.execute(_sql(engine, "create", table, view))
    engine.drop(view)


def _drop(engine: Engine, kind: str, name: str) -> None:
    engine.execute(render("engine/drop.sql", engine.dialect, kind=kind, name=name))


def _count(engine: Engine, table: str) -> int:
    return int(_first_column(engine, "count", table)[0])


def _first_column(engine: Engine, statement: str, *arguments: object) -> list[str]:
    sql = _sql(engine, statement, *arguments)
    return [str(cell) for cell in engine.fetch(sql)[0].to_pylist()] if sql else []


def _sql(engine: Engine, statement: str, *arguments: object) -> str:
    return macro("engine/tables.sql", statement, engine.dialect)(*arguments).strip()

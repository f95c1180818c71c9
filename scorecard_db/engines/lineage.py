"""What a relation reads: the tables, views and files behind it, found by following the definitions in the catalog."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from scorecard_db.engines.base import Engine
from scorecard_db.engines.failures import QueryError
from scorecard_db.sql import render

Name = tuple[str | None, ...]
"""The parts of a qualified name. None stands for any schema."""

_PART = r'"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[\w[^\]\']*\]|[\w$]+'
_NAME = rf"(?:{_PART})(?:\s*\.\s*(?:{_PART}))*"
_TOKEN = re.compile(
    rf"--[^\n]*|/\*.*?\*/|'(?P<text>(?:[^']|'')*)'|(?P<name>{_NAME})(?P<call>\s*(?=\())?|[()]", re.DOTALL
)
_IN_A_SPARK_PLAN = re.compile(rf"(?:SubqueryAlias |Relation |View \()({_NAME})")
_TABLES_FOLLOW = {"FROM", "JOIN", "TABLE"}
_COLUMNS_FOLLOW = {"SELECT", "WHERE", "GROUP", "HAVING", "ORDER"}


class _Mention(NamedTuple):
    parts: tuple[str, ...]
    is_text: bool = False
    is_call: bool = False


@dataclass
class Lineage:
    """The tables and files that a query reads.

    It errs towards too much: an alias in a FROM clause also counts as read.
    """

    names: set[tuple[str, ...]] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)
    """The literals in FROM clauses, which can be paths."""
    complete: bool = True
    """False if the catalog did not give some definition."""


def lineage_of(engine: Engine, relation: str) -> Lineage:
    """Everything that `FROM {relation}` names, directly or through views, macros, functions and partitions."""
    if engine.dialect.name == "spark":
        return _from_spark_plan(engine, relation)
    found = Lineage()
    pending = set(_mentions(relation, engine, among_tables=True))
    while pending:
        found.names |= {mention.parts for mention in pending}
        found.texts |= {".".join(mention.parts) for mention in pending if mention.is_text}
        definitions = list(_definitions(engine, pending))
        found.complete &= all(definitions)
        mentioned = (mention for sql in definitions for mention in _mentions(sql or "", engine))
        pending = {mention for mention in mentioned if mention.parts not in found.names}
    return found


def is_plain_table(engine: Engine, parts: Iterable[str]) -> bool:
    """Whether the catalog can be read, and has no view of this name."""
    return engine.dialect.name != "spark" and not list(_definitions(engine, [_Mention(tuple(parts))]))


def names_any(engine: Engine, parts: Iterable[str], names: Iterable[tuple[str, ...]]) -> bool:
    """Whether one of the names could mean this table. A part that either leaves out matches any."""
    databases = _databases(engine)
    table = _in_full(tuple(parts), databases)
    return any(_may_be_the_same(table, _in_full(name, databases)) for name in names)


def _from_spark_plan(engine: Engine, relation: str) -> Lineage:
    """Spark has no catalog of definitions, but its plan names every view and table."""
    named = {mention.parts for mention in _mentions(relation, engine, among_tables=True)}
    try:
        plan = engine.fetch(render("engine/explain.sql", engine.dialect, relation=relation, extended=True))
    except QueryError:
        return Lineage(named, complete=False)
    return Lineage(named | {_parts(name, engine) for name in _IN_A_SPARK_PLAN.findall(str(plan[0][0].as_py()))})


def _may_be_the_same(one: Name, other: Name) -> bool:
    pairs = zip(reversed(one), reversed(other), strict=False)
    return all(a is None or b is None or a.casefold() == b.casefold() for a, b in pairs)


def _databases(engine: Engine) -> set[str]:
    """The names of DuckDB's databases, since the first of two parts can name a database in place of a schema."""
    if engine.dialect.name != "duckdb":
        return set()
    return {name.casefold() for name in engine.fetch(render("engine/databases.sql", engine.dialect))[0].to_pylist()}


def _in_full(parts: tuple[str, ...], databases: set[str]) -> Name:
    return (parts[0], None, parts[1]) if len(parts) == 2 and parts[0].casefold() in databases else parts


def _definitions(engine: Engine, mentions: Iterable[_Mention]) -> Iterator[str | None]:
    """The SQL of each view or function that is mentioned. None stands for what the catalog does not show."""
    by_qualifier = defaultdict(list)
    for mention in mentions:
        if all(mention.parts):
            by_qualifier[mention.parts[:-1]].append(mention)
    for qualifier, some in by_qualifier.items():
        names = sorted({spelling for each in some for spelling in (each.parts[-1], each.parts[-1].lower())})
        context = {"names": names, "qualifier": qualifier, "functions": any(each.is_call for each in some)}
        try:
            rows = engine.fetch(render("engine/definitions.sql", engine.dialect, **context))
        except QueryError:
            yield None
            continue
        for schema, name, sql in zip(*(column.to_pylist() for column in rows.columns), strict=True):
            if not qualifier or names_any(engine, (schema, name), (each.parts for each in some)):
                yield sql


def _mentions(sql: str, engine: Engine, *, among_tables: bool = False) -> Iterator[_Mention]:
    """The names and literals in the FROM clauses of some SQL."""
    outer = []
    for token in _TOKEN.finditer(sql):
        word = (token["name"] or "").upper()
        if token[0] == "(":
            outer.append(among_tables)
        elif token[0] == ")":
            among_tables = outer.pop() if outer else among_tables
        elif word in _TABLES_FOLLOW or word in _COLUMNS_FOLLOW:
            among_tables = word in _TABLES_FOLLOW
        elif among_tables and token["name"]:
            yield _Mention(_parts(token["name"], engine), is_call=token["call"] is not None)
        elif among_tables and token["text"]:
            yield _Mention(tuple(token["text"].replace("''", "'").split(".")), is_text=True)


def _parts(name: str, engine: Engine) -> tuple[str, ...]:
    parts = [
        each[1:-1].replace(each[-1] * 2, each[-1]) if each[0] in '"`[' else each for each in re.findall(_PART, name)
    ]
    # BigQuery writes `project.dataset.table` in one pair of quotes.
    return tuple(parts if engine.dialect.dots_in_columns else ".".join(parts).split("."))

"""A relation on an engine, and its columns as variables."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

import pyarrow as pa

from scorecard_db.batches import batched
from scorecard_db.bins import Bins
from scorecard_db.data.sources.census import Census, take_census
from scorecard_db.data.sources.conforming import from_cells, from_typed
from scorecard_db.data.sources.spellings import NUMBERS, Mark, proven_marks
from scorecard_db.data.sources.types import Declared, TextCells, TypedColumn, typed_by_engine
from scorecard_db.engines import Column, Engine
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.spec.reading import ReadOptions
from scorecard_db.sql import render

COLUMNS_A_STATEMENT = 48
_WIDE, _WIDE_PARQUET = 200, 1_000


@dataclass(frozen=True)
class Source:
    engine: Engine
    relation: str
    """SQL for `FROM {relation} AS t`."""
    description: str
    paths: tuple[Path, ...] = ()
    """The files that it reads, which no output may replace."""
    read: ReadOptions = field(default_factory=ReadOptions)
    in_file: bool = False
    """Its cells come from a CSV file or a sheet, where nobody declared their types."""
    mark: Mark | None = None
    """The decimal mark that the file's numbers prove."""
    marked_gaps: frozenset[str] = frozenset()
    """Numeric columns in which the file spells a gap as NA or the like."""
    for_scoring: Callable[[Collection[str], Collection[str]], "Source"] | None = None
    """The same file, given the columns that a model reads and those of them that it reads as text."""

    @cached_property
    def columns(self) -> list[Column]:
        return self.engine.columns(self.relation)

    def find(self, name: str) -> Column:
        """The column of this name, or the only one that differs from it in letter case or spaces."""
        matches = self._matches(name)
        if len(matches) > 1:
            spelled = " or ".join(repr(column.name) for column in matches)
            raise ScorecardError(f"in {self.description}, {name!r} could be {spelled}. Rename one of them.")
        if not matches:
            raise ScorecardError(f"{self.description} has no column {name!r}. {self._suggest(name)}")
        return matches[0]

    def has(self, name: str) -> bool:
        return bool(self._matches(name))

    def ref(self, name: str) -> str:
        return f"t.{self.engine.dialect.identifier(self.find(name).name)}"

    def where(self, condition_sql: str) -> "Source":
        return self._select({}, condition_sql)

    def derive(self, select_sql: str) -> "Source":
        """The rows of a query, which usually reads this source."""
        return replace(self, relation=f"(\n{select_sql}\n)", for_scoring=None)

    def scan_each(self, values: Sequence[str], query: Callable[[str, Sequence[str]], str]) -> pa.Table:
        """Run a query that scans once for each value. It is written from a relation, and the values' SQL over that.

        A scan costs the planner all the relation's columns, so on a wide source the scans share a narrow copy.
        """
        dialect, is_plain_parquet = self.engine.dialect, self.relation.startswith("read_parquet")
        if dialect.stack_form or len(self.columns) <= (_WIDE_PARQUET if is_plain_parquet else _WIDE):
            return self.engine.fetch(query(self.relation, values))
        narrow = query("narrow", [f"t.x{position}" for position in range(len(values))])
        return self.engine.fetch(
            render("source/narrow.sql", dialect, relation=self.relation, values=values, query=narrow)
        )

    def infer(
        self, names: Iterable[str], declared: Mapping[str, Declared] | None = None
    ) -> dict[str, TypedColumn | str]:
        """Each column as a variable, or the reason why it cannot be one. Only text columns cost a query."""
        columns = {name: self.find(name) for name in names}
        cells = self._cells(columns.values())
        typed: dict[str, TypedColumn | str] = {}
        for name, column in columns.items():
            if re.fullmatch(r"Unnamed: \d+|__index_level_\d+__", column.name):
                typed[name] = "it is the row index that pandas wrote"
            elif column.kind == "text":
                typed[name] = cells[column.name].infer((declared or {}).get(name))
            else:
                found = typed_by_engine(column, self.ref(name), self.engine.dialect)
                if isinstance(found, TypedColumn) and column.name in self.marked_gaps:
                    found = replace(found, stored_as_text=True)
                typed[name] = found
        return typed

    def conform(self, variables: Mapping[str, Bins]) -> "Source":
        """Each variable as a column of exactly its name, on which the card's SQL is right. Other columns stay."""
        if lacking := [name for name in variables if not self.has(name)]:
            raise ScorecardError(
                f"{self.description} lacks what the card needs: {', '.join(map(repr, lacking))}. "
                f"Add or rename {'these columns' if lacking[1:] else 'this column'}. {self._suggest(lacking[0])}"
            )
        stored = {name: self.find(name).name for name in variables}
        as_text = [stored[name] for name, expected in variables.items() if expected.value_type == "text"]
        source = self.for_scoring(stored.values(), as_text) if self.for_scoring else self
        columns = {name: source.find(name) for name in variables}
        doubtful = [
            column
            for name, column in columns.items()
            if source.in_file or variables[name].value_type in ("number", "date")
        ]
        # Without patterns to check the cells with, the card's own SQL reads them.
        cells = source._cells(doubtful) if self.engine.dialect.matches_form else {}
        changed = {}
        for name, column in columns.items():
            sql = source.ref(name)
            if column.name in cells:
                sql = from_cells(cells[column.name], variables[name])
            elif column.kind != "text":
                sql = from_typed(column, sql, variables[name], self.engine.dialect)
            if (name, sql) != (column.name, source.ref(name)):
                changed[column.name] = (name, sql)
        return source._select(changed) if changed else source

    def _select(self, changed: Mapping[str, tuple[str, str]], condition_sql: str | None = None) -> "Source":
        """`changed` gives some columns a new name and new SQL."""
        columns = [changed.get(column.name) or (column.name, self.ref(column.name)) for column in self.columns]
        context = {"relation": self.relation, "columns": columns, "condition": condition_sql}
        return self.derive(render("source/select.sql", self.engine.dialect, **context))

    def _cells(self, columns: Iterable[Column]) -> dict[str, TextCells]:
        text = list({column.name: column for column in columns if column.kind == "text"}.values())
        for some in batched([column.name for column in text if column.name not in self._censuses], COLUMNS_A_STATEMENT):
            counted = take_census(self, list(map(self.ref, some)))
            self._censuses.update(zip(some, counted, strict=True))
        numeric = [self._censuses[c.name].spellings for c in text if self._censuses[c.name].spellings <= NUMBERS]
        marks = {*proven_marks(set().union(*numeric)), *filter(None, [self.mark])}
        context = (self.engine.dialect, self.read, marks.pop() if len(marks) == 1 else None, self.in_file)
        return {c.name: TextCells(c, self.ref(c.name), self._censuses[c.name], *context) for c in text}

    @cached_property
    def _censuses(self) -> dict[str, Census]:
        return {}

    @cached_property
    def _by_folded_name(self) -> dict[str, list[Column]]:
        found: dict[str, list[Column]] = {}
        for column in self.columns:
            found.setdefault(folded(column.name), []).append(column)
        return found

    def _matches(self, name: str) -> list[Column]:
        near = self._by_folded_name.get(folded(str(name)), [])
        return [column for column in near if column.name == name] or near

    def _suggest(self, name: str) -> str:
        return suggest(str(name), [column.name[:80] for column in self.columns])


def folded(name: str) -> str:
    return " ".join(normalize("NFC", name).casefold().split())

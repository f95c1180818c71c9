"""Rows that an engine can query, and their columns by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from unicodedata import normalize

import pyarrow as pa

from scorecard_db.engines import Column, Engine
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.sql import render
from scorecard_db.text import shortened

HIDDEN = "scorecard_db_hidden_"
"""The start of the names of columns that the readers add for their own use."""

WIDE = 200
LAYOUT_OPTIONS = (
    "If those are not the file's column names, give their row as read.header_row (--header-row), or name the columns "
    "of a file with no header in read.names (--names). If they are not split, set read.delimiter (--delimiter)."
)


@dataclass(frozen=True)
class Relation:
    engine: Engine
    relation: str
    """SQL for `FROM {relation} AS t`."""
    description: str
    """How messages name it, such as "the table loans"."""
    in_file: bool = field(default=False, kw_only=True)
    """Its cells come from a CSV file or a sheet, where nobody declared their types."""
    unusable: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """Columns that cannot be read, each with the reason. Only the work that needs one of them is refused."""
    most_columns_to_scan: int = field(default=WIDE, kw_only=True)
    """With more columns than this, planning one scan of the relation costs more than copying a few of them."""

    @cached_property
    def all_columns(self) -> list[Column]:
        """Every column, including the hidden ones, which a query that copies the rows must pass on."""
        return self.engine.columns(self.relation)

    @cached_property
    def columns(self) -> list[Column]:
        return [column for column in self.all_columns if not column.name.startswith(HIDDEN)]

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
        """The column as SQL over the alias t."""
        stored = self.find(name).name
        if stored in self.unusable:
            raise ScorecardError(f"cannot read {stored!r} in {self.description}: {self.unusable[stored]}.")
        return self._sql_of(stored)

    def scan_each(self, values: Sequence[str], query: Callable[[str, Sequence[str]], str]) -> pa.Table:
        """Run a query that scans once for each value. `query` writes it from a relation and the values' SQL over that.

        Each scan costs the planner all the relation's columns, so on a wide relation the scans share a narrow copy.
        """
        dialect = self.engine.dialect
        if dialect.scans_columns_together or len(self.columns) <= self.most_columns_to_scan:
            return self.engine.fetch(query(self.relation, values))
        narrow = query("narrow", [f"t.x{position}" for position in range(len(values))])
        return self.engine.fetch(
            render("source/narrow.sql", dialect, relation=self.relation, values=values, query=narrow)
        )

    def _sql_of(self, stored_name: str) -> str:
        return f"t.{self.engine.dialect.identifier(stored_name)}"

    @cached_property
    def _by_folded_name(self) -> dict[str, list[Column]]:
        found: dict[str, list[Column]] = {}
        for column in self.all_columns:
            found.setdefault(folded(column.name), []).append(column)
        return found

    def _matches(self, name: str) -> list[Column]:
        near = self._by_folded_name.get(folded(str(name)), [])
        return [column for column in near if column.name == name] or near

    def _suggest(self, name: str) -> str:
        names = shortened([column.name for column in self.columns], 80)
        is_misspelt = names[1:] and get_close_matches(folded(str(name)), list(map(folded, names)), 1, 0.75)
        return suggest(str(name), names) + (f" {LAYOUT_OPTIONS}" if self.in_file and not is_misspelt else "")


def folded(name: str) -> str:
    """A column's name without the differences that do not count: letter case and stray spaces."""
    return " ".join(normalize("NFC", name).casefold().split())

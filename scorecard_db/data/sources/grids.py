"""A grid of cells, from CSV files or a sheet, stored once with its columns of plain numbers as numbers."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, islice
from typing import Any, Self

from scorecard_db.data.sources.headers import Rows
from scorecard_db.data.sources.relation import HIDDEN, Relation
from scorecard_db.data.sources.spellings import NUMBERS, PATTERNS, Mark, proven_marks, spelling_of
from scorecard_db.errors import ScorecardError
from scorecard_db.spec.reading import ReadOptions
from scorecard_db.sql import render

_CELLS_TO_GUESS_FROM = 25
_READ_BY_A_CAST: dict[Mark | None, set[str]] = {
    None: {"whole"},
    ".": {"whole", "point", "point_or_grouped"},
    ",": {"whole", "comma", "comma_or_grouped"},
}
_TOTAL = r"(?i) *((grand |sub)?tota(l|ls|le|ux)|sum|summe|gesamt|\(?[0-9,]+ (rows?|records?)[a-z ]*\)?)( .*|:.*)?"
_LAST_ROWS, _FIRST_COLUMNS = 5, 3
"""Where a total line has its label."""


@dataclass(frozen=True)
class Grid:
    """A file's cells in a scratch table. `select` gives them as a query, with their names and types."""

    text: Relation
    """The file, with only text columns. It is costly to read."""
    names: Sequence[str]
    mark: Mark | None
    """The decimal mark that was given, or that the first rows prove."""
    numbers: dict[str, Mark | None]
    """The columns of plain numbers, each with its decimal mark."""
    integers: frozenset[str]
    as_text: frozenset[str] = frozenset()
    """Columns of numbers that are to be read as text."""
    kept: frozenset[str] = frozenset()
    """Columns of numbers whose text is also wanted, in a hidden column."""
    keeps_blank_rows: bool = False

    table: str = ""
    rows: int = 0
    has_blank_rows: bool = False
    marked: frozenset[str] = frozenset()
    """Columns of numbers in which the file spells a missing value as NA or the like."""

    @classmethod
    def guess(cls, text: Relation, names: Sequence[str], head: Rows, read: ReadOptions, exact: Collection[str]) -> Self:
        """A grid to `store`, whose columns of numbers are guessed from the first rows.

        `exact` names the columns that were numbers before they were text, and so have a decimal point.
        """
        seen = {
            name: set(map(spelling_of, islice(filter(str.strip, cells), _CELLS_TO_GUESS_FROM))) - {"marker"}
            for name, cells in zip(names, zip(*head, strict=True) if head else [()] * len(names), strict=True)
        }
        numeric = [found for name, found in seen.items() if found <= NUMBERS and name not in exact]
        proven = proven_marks(set().union(*numeric))
        mark = read.decimal or (proven[0] if len(proven) == 1 else None)
        assumed = mark or (None if read.delimiter == ";" else ".")
        numbers: dict[str, Mark | None] = {
            name: assumed for name, found in seen.items() if found and found <= _READ_BY_A_CAST[assumed]
        }
        numbers.update(dict.fromkeys(exact, "."))
        return cls(text, names, mark, numbers, frozenset(name for name in numbers if seen[name] == {"whole"}))

    def with_text(self, as_text: Iterable[str] = (), kept: Iterable[str] = ()) -> Self:
        """The grid with more of its numbers as they were written. It reads the file again only if it must."""
        wider = replace(
            self,
            as_text=self.as_text | (self.numbers.keys() & as_text),
            kept=self.kept | (self.numbers.keys() & kept),
        )
        return wider if self.table and wider.as_text | wider.kept <= self.as_text | self.kept else wider.store()

    def store(self) -> Self:
        """Read the file into a table, and again if a column turns out not to hold plain numbers."""
        engine, numbers, whole = self.text.engine, list(self.numbers), sorted(self.integers)
        texts = (set(self.names) - self.numbers.keys()) | self.as_text | self.kept
        kinds = {"names": self.names, "numbers": self.numbers, "whole": self.integers, "texts": texts}
        markers = f"(?i) *(?:{PATTERNS['marker']})? *"
        table = engine.materialize(
            self._sql("store", relation=self.text.relation, marks=self.numbers, marker_pattern=markers, **kinds)
        )
        stored = {"columns": self._stored(self.names), "numbers": self._stored(numbers), "whole": self._stored(whole)}
        facts = engine.fetch(self._sql("stored", table=table, **stored))
        rows, has_blank_rows, least, greatest, stayed_whole = (column[0].as_py() for column in facts.columns)
        if wrong := {name for name, value in zip(numbers, least, strict=True) if value == -math.inf}:
            engine.drop(table)
            rest = {name: mark for name, mark in self.numbers.items() if name not in wrong}
            return replace(self, numbers=rest, integers=self.integers - wrong, kept=self.kept - wrong).store()
        return replace(
            self,
            table=table,
            rows=rows,
            has_blank_rows=bool(has_blank_rows),
            integers=frozenset(compress(whole, stayed_whole)),
            marked=frozenset(name for name, value in zip(numbers, greatest, strict=True) if math.isnan(value or 0)),
        )

    def select(self) -> str:
        columns = dict(zip(self.names, self._stored(self.names), strict=True))
        columns |= {name: f"c{self._places[name]}" for name in self.as_text}
        columns |= {self.text_of(name): f"c{self._places[name]}" for name in sorted(self.kept)}
        return self._sql(
            "typed",
            table=self.table,
            columns=columns,
            integers=set(self._stored(self.integers)),
            marked=set(self._stored(self.marked)),
            unless_blank=self._stored(self.names) if self.has_blank_rows and not self.keeps_blank_rows else (),
        )

    def text_of(self, name: str) -> str:
        """The hidden column that has the text of one of `kept`."""
        return f"{HIDDEN}text_{self._places[name]}"

    def refuse_total_line(self) -> None:
        """A total line may have a cell for each column, and would then pass for one more applicant."""
        columns = self._stored([name for name in self.names[:_FIRST_COLUMNS] if name not in self.numbers])
        context = {"table": self.table, "columns": columns, "skip": self.rows - _LAST_ROWS, "pattern": _TOTAL}
        if not columns or self.rows <= _LAST_ROWS:
            return
        if found := self.text.engine.fetch(self._sql("total_line", **context))["cell"].to_pylist():
            raise ScorecardError(
                f"{self.text.description} seems to end in a total line, with {found[0][:60]!r}. Set read.footer "
                "(--footer) to the number of lines to pass over at the end, or to 0 if they are all rows."
            )

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def _stored(self, names: Iterable[str]) -> list[str]:
        return [f"{'n' if name in self.numbers else 'c'}{self._places[name]}" for name in names]

    def _sql(self, template: str, **context: Any) -> str:
        return render(f"source/{template}.sql", self.text.engine.dialect, **context)

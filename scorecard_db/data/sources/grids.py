"""A grid of cells, from CSV files or a sheet, stored once with its columns of plain numbers as numbers."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from typing import Any

from scorecard_db.data.sources.source import Source
from scorecard_db.data.sources.spellings import NUMBERS, PATTERNS, Mark, proven_marks, spelling_of
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_COLUMNS
from scorecard_db.sql import render

HEAD_ROWS = 100
"""The first rows find the header, and suggest which columns are numbers. All the rows then decide."""
_CELLS_TO_GUESS_FROM = 25
_QUICK: dict[Mark | None, set[str]] = {
    None: {"whole"},
    ".": {"whole", "point", "point_or_grouped"},
    ",": {"whole", "comma", "comma_or_grouped"},
}

Rows = Sequence[Sequence[str]]


def header_position(head: Rows, header_row: int | None, description: str) -> int:
    """A title or a note above the table fills few of a row's cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    if not any(filled):
        raise ScorecardError(f"{description} is empty. It needs a row of column names, then the rows.")
    if header_row is None:
        needed = max(filled) // 2 if max(filled) > 2 else 0
        return next(position for position, count in enumerate(filled) if count > needed)
    if header_row > len(head) or not filled[header_row - 1]:
        raise ScorecardError(f"row {header_row} of {description} is empty. Check read.header_row (--header-row).")
    return header_row - 1


def named_positions(header: Sequence[str], description: str) -> dict[str, int]:
    """A column without a name is a row index or a trailing separator, and is left out."""
    names = [(cell.strip(), position) for position, cell in enumerate(header) if cell.strip()]
    check_names([name for name, _ in names], description)
    return dict(names)


def check_names(names: Sequence[str], description: str) -> None:
    if not 0 < len(names) <= MAX_COLUMNS:
        raise ScorecardError(f"{description} has {len(names) or 'no'} columns. It may have 1 to {MAX_COLUMNS:,}.")
    # DuckDB would rename the second of two names that differ only in case, and say nothing.
    counts = Counter(name.lower() for name in names)
    if repeated := [name for name in names if counts[name.lower()] > 1]:
        raise ScorecardError(
            f"{description} has more than one column named {repeated[0][:80]!r}, letter case aside. Rename one."
        )


def store(text: Source, names: Sequence[str], head: Rows, exact: Collection[str] = ()) -> Source:
    """`text` has only text columns, and is costly to read. `head` has its first rows, in the order of `names`.

    `exact` names the columns that were numbers before they were text, and so have a decimal point.
    """
    seen = {
        name: set(map(spelling_of, islice(filter(str.strip, cells), _CELLS_TO_GUESS_FROM))) - {"marker"}
        for name, cells in zip(names, zip(*head, strict=True) if head else [()] * len(names), strict=True)
    }
    proven = proven_marks(
        set().union(*(found for name, found in seen.items() if found <= NUMBERS and name not in exact))
    )
    mark = text.read.decimal or (proven[0] if len(proven) == 1 else None)
    assumed = mark or (None if text.read.delimiter == ";" else ".")
    marks: dict[str, Mark | None] = {
        name: assumed for name, found in seen.items() if found and found <= _QUICK[assumed]
    }
    marks.update(dict.fromkeys(exact, "."))
    whole = {name for name in marks if seen[name] == {"whole"}}
    return _Grid(replace(text, in_file=True, mark=mark), names, marks, whole).load(set(marks))


@dataclass(frozen=True)
class _Grid:
    text: Source
    names: Sequence[str]
    marks: dict[str, Mark | None]
    """The decimal mark of each column that seems to hold plain numbers."""
    whole: set[str]
    """Those whose first cells are whole numbers."""

    def load(self, tried: set[str]) -> Source:
        """Read the cells with these columns as numbers, and again without those that turn out not to be."""
        engine = self.text.engine
        numbers, whole = sorted(tried), sorted(tried & self.whole)
        kinds = {"numbers": numbers, "whole": whole}
        markers = f"(?i) *(?:{PATTERNS['marker']})? *"
        store = self._sql("store", relation=self.text.relation, marks=self.marks, marker_pattern=markers, **kinds)
        table = engine.materialize(store)
        facts = engine.fetch(self._sql("stored", table=table, **kinds))
        has_blank_rows, least, greatest, stayed_whole = (column[0].as_py() for column in facts.columns)
        if wrong := {name for name, value in zip(numbers, least, strict=True) if value == -math.inf}:
            engine.drop(table)
            return self.load(tried - wrong)
        marked = frozenset(name for name, value in zip(numbers, greatest, strict=True) if math.isnan(value or 0))
        integers = set(compress(whole, stayed_whole))

        def view(*, keep_blank_rows: bool) -> Source:
            skip = has_blank_rows and not keep_blank_rows
            select = self._sql("typed", table=table, integers=integers, marked=marked, skip_blank_rows=skip)
            return replace(self.text.derive(select), marked_gaps=marked)

        def for_scoring(read: Collection[str], as_text: Collection[str]) -> Source:
            if tried.intersection(as_text):
                again = self.load(tried.difference(as_text))
                return again.for_scoring(read, as_text) if again.for_scoring else again
            # With no other column to fill, a blank row is an applicant of whom nothing is known.
            return view(keep_blank_rows=set(read) == set(self.names))

        return replace(view(keep_blank_rows=False), for_scoring=for_scoring)

    def _sql(self, template: str, **context: Any) -> str:
        return render(f"source/{template}.sql", self.text.engine.dialect, names=self.names, **context)

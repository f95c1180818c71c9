"""Which of a file's first rows name its columns, and where its data start."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from scorecard_db.data.sources.relation import LAYOUT_OPTIONS, folded
from scorecard_db.data.sources.spellings import NUMBERS, WITH_UNIT, spelling_of
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_COLUMNS
from scorecard_db.spec.reading import ReadOptions

HEAD_ROWS = 100
"""The first rows find the header, and suggest which columns are numbers. All the rows then decide."""

Rows = Sequence[Sequence[str]]


class Header(NamedTuple):
    positions: dict[str, int]
    """By name. A column without a name is a row index or a trailing separator, and is left out."""
    width: int
    skip: int
    """The number of rows above the data."""

    def cells(self, head: Rows) -> list[list[str]]:
        """The first rows of data, with a cell for each named column."""
        rows = (row for row in head[self.skip :] if len(row) >= self.width and any(map(str.strip, row)))
        return [[row[place] for place in self.positions.values()] for row in rows]


def head_length(read: ReadOptions) -> int:
    """How many rows `find_header` needs."""
    return HEAD_ROWS + max(read.header_row or 0, read.first_row or 0)


def find_header(head: Rows, read: ReadOptions, description: str) -> Header:
    has_header = read.header_row != 0 and not (read.names and read.header_row is None)
    position = _first_full_row(head, read, description, has_header)
    row = [cell.strip() for cell in head[position]]
    names = list(read.names or (row if has_header else (f"column{place + 1}" for place in range(len(row)))))
    if len(names) > len(row) or any(row[len(names) :]):
        raise ScorecardError(
            f"read.names (--names) has {len(names):,} names, but row {position + 1} of {description} has {len(row):,} "
            "cells. Give a name for each, or set read.delimiter (--delimiter)."
        )
    skip = position + (has_header or list(map(folded, names)) == list(map(folded, row)))
    if read.first_row and read.first_row <= position and has_header:
        raise ScorecardError(f"read.first_row (--first-row) must be below row {position + 1}, the header.")
    if has_header and read.header_row is None:
        _refuse_data_as_header(row, description)
    named = [(name.strip(), place) for place, name in enumerate(names) if name.strip()]
    check_names([name for name, _ in named], description, f" {LAYOUT_OPTIONS}")
    if len({folded(name) for name, _ in named}) < len(named):
        raise ScorecardError(f"{description} has two column names that differ only in their spaces. Rename one.")
    header = Header(dict(named), len(row), max(skip, (read.first_row or 0) - 1))
    if not read.first_row:
        _refuse_second_header(header.cells(head), skip + 1, description)
    return header


def check_names(names: Sequence[str], description: str, remedy: str = "") -> None:
    if not 0 < len(names) <= MAX_COLUMNS:
        raise ScorecardError(f"{description} has {len(names) or 'no'} columns. It may have 1 to {MAX_COLUMNS:,}.")
    # DuckDB would rename the second of two names that differ only in case, and say nothing.
    counts = Counter(name.lower() for name in names)
    if repeated := [name for name in names if counts[name.lower()] > 1]:
        raise ScorecardError(
            f"{description} has more than one column named {repeated[0][:80]!r}, letter case aside. Rename one.{remedy}"
        )


def _first_full_row(head: Rows, read: ReadOptions, description: str, has_header: bool) -> int:
    """The header, or without one the first row of data. A title or a note above a header fills few cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    if not any(filled):
        raise ScorecardError(f"{description} is empty. It needs a row of column names, then the rows.")
    if given := read.header_row if has_header else read.first_row:
        if given > len(head) or not filled[given - 1]:
            option = "read.header_row (--header-row)" if has_header else "read.first_row (--first-row)"
            raise ScorecardError(f"row {given} of {description} is empty. Check {option}.")
        return given - 1
    needed = max(filled) // 2 if max(filled) > 2 and has_header else 0
    return next(position for position, count in enumerate(filled) if count > needed)


def _refuse_data_as_header(row: Sequence[str], description: str) -> None:
    """Numbers are names only if they rise, as years or the columns 0, 1, 2 do."""
    numbers = [cell for cell in row if spelling_of(cell) in NUMBERS - WITH_UNIT]
    rise = all(map(str.isdecimal, numbers)) and numbers == sorted(set(numbers), key=lambda cell: (len(cell), cell))
    if 2 * len(numbers) > len(row) and not rise:
        raise ScorecardError(
            f"{description} seems to have no header: its first row has the numbers {', '.join(numbers[:4])}. Name its "
            "columns in read.names (--names), or set read.header_row (--header-row) to 0, which numbers them. "
            "If that row is the header, give its number there."
        )


def _refuse_second_header(rows: Rows, row_number: int, description: str) -> None:
    """A row of labels or units has words above every column of numbers."""
    above_numbers = []
    for first, *below in zip(*rows[:10], strict=True):
        spellings = set(map(spelling_of, below)) - {"blank", "marker"}
        if spellings and spellings <= NUMBERS and spelling_of(first) not in ("blank", "marker"):
            above_numbers.append(first)
    if len(above_numbers) > 1 and all(spelling_of(cell) not in NUMBERS for cell in above_numbers):
        raise ScorecardError(
            f"{description} seems to have a second header row: {above_numbers[0][:60]!r} and {above_numbers[1][:60]!r} "
            f"stand above numbers. If those are the names, set read.header_row (--header-row) to {row_number}. "
            f"Otherwise pass over them with read.first_row (--first-row) at {row_number + 1}."
        )

"""Reading a column of a scoring table as the type that the card has for it."""

from collections import defaultdict
from collections.abc import Iterable

from scorecard_db.bins import Bins
from scorecard_db.data.sources.spellings import PLAIN_NUMBERS, spelling_of, tidied
from scorecard_db.data.sources.types import TextCells, either
from scorecard_db.engines import Column
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import Dialect, macro
from scorecard_db.sql.values import FALSE_WORDS, TRUE_WORDS


def from_cells(cells: TextCells, expected: Bins) -> str:
    if expected.value_type == "number":
        return cells.as_number(forgiving=expected.strays_missing)
    if expected.value_type == "date":
        return cells.as_date()
    categories = _categories(expected)
    return cells.as_text() if all(name == tidied(name) for name in categories) else cells.sql


def from_typed(column: Column, sql: str, expected: Bins, dialect: Dialect) -> str:
    """For a column that is not text."""
    if column.native == '"NULL"':
        return sql
    wanted, is_number = expected.value_type, column.kind in ("integer", "float", "decimal")
    if column.kind == "other" or (wanted != "text" and (wanted == "date") != (column.kind in ("date", "timestamp"))):
        raise ScorecardError(
            f"the card reads {column.name!r} as a {wanted}, but here it has the type {column.native}. Convert it."
        )
    if wanted == "number" and column.kind == "boolean":
        return either(sql, "1", "0", dialect)
    if wanted == "text" and column.kind == "boolean":
        words = [
            _only(column, [name for name in _categories(expected) if name.strip().lower() in side] or side[:1])
            for side in (TRUE_WORDS, FALSE_WORDS)
        ]
        return either(sql, dialect.text(words[0]), dialect.text(words[1]), dialect)
    if wanted == "text" and is_number:
        # The postcode 01234 has become 1234, or 7 has become 7.0 beside a gap.
        by_number = defaultdict(list)
        for name in _categories(expected):
            if spelling_of(name) in PLAIN_NUMBERS:
                by_number[float(name)].append(name)
        spelled = {number: _only(column, names) for number, names in by_number.items()}
        return macro("source/cells.sql", "respelled", dialect)(sql, spelled)
    if wanted == "boolean" and column.kind in ("float", "decimal"):
        return macro("source/cells.sql", "respelled", dialect)(sql, {1.0: "true", 0.0: "false"})
    return sql


def _categories(expected: Bins) -> list[str]:
    return list(map(str, expected.listed))


def _only(column: Column, categories: Iterable[str]) -> str:
    first, *others = categories
    if others:
        raise ScorecardError(
            f"the card tells {first!r} from {others[0]!r} in {column.name!r}, which the type {column.native} "
            "cannot. Read the column as text."
        )
    return first

"""Reading a column of a scoring table as the type that the card has for it."""

from collections import defaultdict
from collections.abc import Iterable

from scorecard_db.bins import Bins
from scorecard_db.data.sources.amounts import is_currency
from scorecard_db.data.sources.relation import Relation
from scorecard_db.data.sources.spellings import PLAIN_NUMBERS, spelling_of, tidied
from scorecard_db.data.sources.text_cells import PERCENT_AS_FRACTION, TextCells
from scorecard_db.data.sources.types import cell_sql
from scorecard_db.data.sources.usage import EXACT_IN_A_DOUBLE
from scorecard_db.engines import Column
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import Dialect, render
from scorecard_db.sql.values import FALSE_WORDS, TRUE_WORDS

_LARGEST_FRACTION = 2
"""A card whose middle cut is no larger than this may have been trained on fractions."""
_TIMES_TOO_SMALL = 15
"""Fractions are 100 times smaller than percentages, and most of a variable's values are near its middle cut."""
_FEW_ROWS = 5


def from_cells(cells: TextCells, expected: Bins) -> str:
    """SQL that reads a text column as the card's type."""
    if expected.value_type == "number":
        return cells.as_number(expected.unit or _unit_to_drop(cells, expected), forgiving=expected.strays_missing)
    if expected.value_type == "date":
        return cells.as_date()
    categories = _categories(expected)
    return cells.as_text(categories) if all(name == tidied(name) for name in categories) else cells.sql


def from_typed(column: Column, sql: str, expected: Bins, dialect: Dialect) -> str:
    """SQL that reads a column that is not text as the card's type."""
    if column.native == '"NULL"':
        return sql
    wanted, is_number = expected.value_type, column.kind in ("integer", "float", "decimal")
    if column.kind == "other" or (wanted != "text" and (wanted == "date") != (column.kind in ("date", "timestamp"))):
        raise ScorecardError(
            f"the card reads {column.name!r} as a {wanted}, but here it has the type {column.native}. Convert it."
        )
    if wanted == "number" and column.kind == "boolean":
        return cell_sql("either", dialect, sql)
    if wanted == "text" and column.kind == "boolean":
        words = [
            _only(column, [name for name in _categories(expected) if name.strip().lower() in side] or side[:1])
            for side in (TRUE_WORDS, FALSE_WORDS)
        ]
        return cell_sql("either", dialect, sql, *words)
    if wanted == "text" and is_number:
        # The postcode 01234 has become 1234, or 7 has become 7.0 beside a missing value. An exact type keeps every
        # digit of a long code, which is therefore matched as text.
        by_number = defaultdict(list)
        for name in _categories(expected):
            if spelling_of(name) in PLAIN_NUMBERS and (column.kind == "float" or abs(float(name)) < EXACT_IN_A_DOUBLE):
                by_number[float(name)].append(name)
        spelled = {number: _only(column, names) for number, names in by_number.items()}
        return cell_sql("respelled", dialect, sql, spelled)
    if wanted == "boolean" and column.kind in ("float", "decimal"):
        return cell_sql("respelled", dialect, sql, {1.0: "true", 0.0: "false"})
    return sql


def refuse_fractions(source: Relation, name: str, number_sql: str, expected: Bins) -> None:
    """Refuse a column that seems to hold fractions where the card expects percentages.

    The card read 13.5% as 13.5, but a spreadsheet stores that same cell as 0.135.
    """
    context = {"relation": source.relation, "value": number_sql, "small": _middle_cut(expected) / _TIMES_TOO_SMALL}
    counts = source.engine.fetch(render("source/small_numbers.sql", source.engine.dialect, **context))
    not_zero, small = (column[0].as_py() for column in counts.columns)
    if small > 0.8 * not_zero and (source.in_file or not_zero >= _FEW_ROWS):
        raise ScorecardError(
            f"the card read {name!r} from cells such as 13.5% as 13.5, but in {source.description} it seems to hold "
            'fractions such as 0.135. Multiply it by 100, or fit with read.percent = "fraction". '
            'If these are percentages, set read.percent (--percent) to "number".'
        )


def _unit_to_drop(cells: TextCells, expected: Bins) -> str:
    """The unit that cells may have where the card records none. The card may count months where they say years."""
    unit = cells.unit
    may_have_read_signs = expected.unit is None and expected.stored_as_text
    may_be_fractions = _middle_cut(expected) <= _LARGEST_FRACTION and not may_have_read_signs
    if unit == "%" and may_be_fractions and not cells.read.percent:
        raise ScorecardError(
            f"{cells.column.name!r} has cells such as 13.5%, but the card was trained on plain numbers that may be "
            'fractions. Set read.percent (--percent) to "fraction" to read that as 0.135, or to "number" for 13.5.'
        )
    return unit if unit in ("%", PERCENT_AS_FRACTION) or is_currency(unit) else ""


def _middle_cut(bins: Bins) -> float:
    sizes = sorted(abs(cut) for cut in bins.cuts if cut)
    return sizes[len(sizes) // 2] if sizes else 0.0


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

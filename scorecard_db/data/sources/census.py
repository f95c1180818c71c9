"""How the cells of text columns are spelled, counted over all the rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scorecard_db.data.sources.amounts import AMOUNT, Affixes
from scorecard_db.data.sources.relation import Relation
from scorecard_db.data.sources.spellings import PATTERNS, WITH_UNIT, is_null_word, pattern_of, read_cell, tidied
from scorecard_db.limits import MAX_CATEGORIES
from scorecard_db.sql import render

_CELLS_IN_PYTHON = 1_000


class Tally(NamedTuple):
    rows: int
    distinct: int
    example: str


@dataclass
class Census:
    """One column's cells by their spelling, which is "text" or is named in `spellings`. Blanks are not counted."""

    tallies: dict[str, Tally] = field(default_factory=dict)
    amounts: dict[Affixes, Tally] = field(default_factory=dict)
    """The cells that are amounts again, by what stands around their digits."""
    widths: set[int] = field(default_factory=set)
    """The least and the greatest length of the cells that are whole numbers."""
    untidy: list[str] = field(default_factory=list)
    """A file's most frequent cells that tidying changes, or that spell NULL."""

    @property
    def spellings(self) -> set[str]:
        """The spellings of the cells that are not missing values."""
        return self.tallies.keys() - {"marker"}

    @property
    def units(self) -> Counter[str]:
        """The number of rows with each unit or currency."""
        rows: Counter[str] = Counter()
        for affixes, tally in sorted(self.amounts.items()):
            if affixes.unit:
                rows[affixes.unit] += tally.rows
        return rows

    def add(self, spelling: str, affixes: Affixes | None, tally: Tally, widths: set[int]) -> None:
        if spelling in ("code", "whole"):
            self.widths = {min(self.widths | widths), max(self.widths | widths)}
        if spelling != "blank":
            self.tallies[spelling] = _joined(self.tallies.get(spelling), tally)
        if affixes:
            self.amounts[affixes] = _joined(self.amounts.get(affixes), tally)

    def of(self, spellings: Iterable[str]) -> Tally:
        return total(self.tallies[name] for name in self.tallies.keys() & set(spellings))


def total(tallies: Iterable[Tally]) -> Tally:
    """The sum, with the example of the largest."""
    found = sorted(tallies, reverse=True)
    example = found[0].example if found else ""
    return Tally(sum(tally.rows for tally in found), sum(tally.distinct for tally in found), example)


def take_census(source: Relation, columns: Sequence[str]) -> list[Census]:
    """Count the kinds of cell in each column. `columns` are SQL over the alias t."""
    censuses = {column: Census() for column in columns}
    # Most text columns have few distinct cells, which Python sorts out sooner than the engine compiles the patterns.
    cells = defaultdict(list)
    for column, row in _rows(source, "distinct_cells", columns, most=_CELLS_IN_PYTHON + 1):
        cells[column].append((row["cell"], row["row_count"]))
    varied = [column for column, found in cells.items() if len(found) > _CELLS_IN_PYTHON]
    for column in cells.keys() - varied:
        for cell, rows in sorted(cells[column], key=lambda found: (-found[1], found[0])):
            tidy = tidied(cell)
            censuses[column].add(*read_cell(cell), Tally(rows, 1, cell), {len(tidy)})
            if source.in_file and (cell != tidy or is_null_word(cell)):
                censuses[column].untidy.append(cell)
    patterns = {"patterns": PATTERNS, "any_pattern": pattern_of(PATTERNS), "amount_pattern": AMOUNT}
    for column, row in _rows(source, "spellings", varied, with_unit=WITH_UNIT, **patterns):
        tally = Tally(int(row["row_count"]), row["cell_count"], row["example"])
        affixes = Affixes(row["prefix"], row["suffix"]) if row["spelling"] in WITH_UNIT else None
        censuses[column].add(row["spelling"], affixes, tally, {row["shortest"], row["longest"]})
        if row["untidy"] and not censuses[column].untidy:
            context = {"relation": source.relation, "column": column, "most": MAX_CATEGORIES}
            sql = render("source/untidy_cells.sql", source.engine.dialect, **context)
            censuses[column].untidy = source.engine.fetch(sql)["cell"].to_pylist()
    return [censuses[column] for column in columns]


def _joined(earlier: Tally | None, tally: Tally) -> Tally:
    rows, distinct, example = earlier or Tally(0, 0, tally.example)
    return Tally(rows + tally.rows, distinct + tally.distinct, min(example, tally.example)[:60])


def _rows(source: Relation, template: str, columns: Sequence[str], **context: Any) -> list[tuple[str, Any]]:
    def query(relation: str, values: Sequence[str]) -> str:
        inputs = {"relation": relation, "columns": values, "in_file": source.in_file}
        return render(f"source/{template}.sql", source.engine.dialect, **inputs, **context)

    return [(columns[row["place"]], row) for row in source.scan_each(columns, query).to_pylist()] if columns else []

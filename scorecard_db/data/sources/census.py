"""How the cells of text columns are spelled, counted over all the rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from scorecard_db.data.sources.spellings import PATTERNS, any_of, spelling_of, tidied
from scorecard_db.limits import MAX_CATEGORIES
from scorecard_db.sql import render

if TYPE_CHECKING:
    from scorecard_db.data.sources.source import Source

_CELLS_IN_PYTHON = 1_000


class Tally(NamedTuple):
    rows: int
    distinct: int
    example: str


@dataclass
class Census:
    """One column. A spelling is a key of `spellings.PATTERNS`, or "text". Blank cells are not counted."""

    tallies: dict[str, Tally] = field(default_factory=dict)
    widths: set[int] = field(default_factory=set)
    """The least and the greatest length of the cells that are whole numbers."""
    untidy: list[str] = field(default_factory=list)
    """A file's most frequent cells that have outer or no-break spaces, or an accent stored apart from its letter."""

    @property
    def spellings(self) -> set[str]:
        """Those of the cells that are not gaps."""
        return self.tallies.keys() - {"marker"}

    def add(self, spelling: str, tally: Tally, widths: set[int]) -> None:
        if spelling in ("code", "whole"):
            self.widths = {min(self.widths | widths), max(self.widths | widths)}
        if spelling != "blank":
            rows, distinct, example = self.tallies.get(spelling, Tally(0, 0, tally.example))
            self.tallies[spelling] = Tally(
                rows + tally.rows, distinct + tally.distinct, min(example, tally.example)[:60]
            )

    def of(self, spellings: Iterable[str]) -> Tally:
        found = sorted((self.tallies[name] for name in self.tallies.keys() & set(spellings)), reverse=True)
        example = found[0].example if found else ""
        return Tally(sum(tally.rows for tally in found), sum(tally.distinct for tally in found), example)


def take_census(source: "Source", columns: Sequence[str]) -> list[Census]:
    """`columns` are references over the alias t."""
    censuses = {column: Census() for column in columns}
    # Most text columns have few distinct cells, which Python sorts out sooner than the engine compiles the patterns.
    cells = defaultdict(list)
    for column, row in _rows(source, "distinct_cells", columns, most=_CELLS_IN_PYTHON + 1):
        cells[column].append((row["cell"], row["row_count"]))
    varied = [column for column, found in cells.items() if len(found) > _CELLS_IN_PYTHON]
    for column in cells.keys() - varied:
        for cell, rows in sorted(cells[column], key=lambda found: (-found[1], found[0])):
            tidy = tidied(cell)
            censuses[column].add(spelling_of(cell), Tally(rows, 1, cell), {len(tidy)})
            if source.in_file and cell != tidy:
                censuses[column].untidy.append(cell)
    patterns = {name: any_of([name]) for name in PATTERNS}
    for column, row in _rows(source, "spellings", varied, patterns=patterns, any_pattern=any_of(PATTERNS)):
        tally = Tally(int(row["row_count"]), row["cell_count"], row["example"])
        censuses[column].add(row["spelling"], tally, {row["shortest"], row["longest"]})
        if row["untidy"] and not censuses[column].untidy:
            context = {"relation": source.relation, "column": column, "most": MAX_CATEGORIES}
            sql = render("source/untidy_cells.sql", source.engine.dialect, **context)
            censuses[column].untidy = source.engine.fetch(sql)["cell"].to_pylist()
    return [censuses[column] for column in columns]


def _rows(source: "Source", template: str, columns: Sequence[str], **context: Any) -> list[tuple[str, Any]]:
    def query(relation: str, values: Sequence[str]) -> str:
        inputs = {"relation": relation, "columns": values, "in_file": source.in_file}
        return render(f"source/{template}.sql", source.engine.dialect, **inputs, **context)

    return [(columns[row["place"]], row) for row in source.scan_each(columns, query).to_pylist()] if columns else []

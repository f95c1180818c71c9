"""A relation whose columns can be read as variables: typed for a fit, or conformed to a fitted model."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from scorecard_db.batches import batched
from scorecard_db.bins import Bins
from scorecard_db.data.sources.census import Census, take_census
from scorecard_db.data.sources.conforming import from_cells, from_typed, refuse_fractions
from scorecard_db.data.sources.grids import Grid
from scorecard_db.data.sources.headers import Rows
from scorecard_db.data.sources.relation import HIDDEN, WIDE, Relation, folded
from scorecard_db.data.sources.spellings import NUMBERS, Mark, proven_marks
from scorecard_db.data.sources.text_cells import TextCells
from scorecard_db.data.sources.types import Declared, TypedColumn, cell_sql, typed_by_engine
from scorecard_db.data.sources.usage import EXACT_IN_A_DOUBLE, Usage
from scorecard_db.engines import Column
from scorecard_db.errors import ScorecardError
from scorecard_db.spec.reading import ReadOptions
from scorecard_db.sql import render
from scorecard_db.sql.rules import is_numeric
from scorecard_db.sql.values import MISSING_MARKERS, read_value

COLUMNS_A_STATEMENT = 48


class MissingCodes(NamedTuple):
    """The special missing values of one column of a SAS, SPSS or Stata file. The column itself is NULL there."""

    hidden_column: str
    codes: tuple[float, ...]


@dataclass(frozen=True)
class Source(Relation):
    """The user's rows. `open_source` makes one."""

    paths: tuple[Path, ...] = ()
    """The files that it reads, which no output may replace."""
    read: ReadOptions = field(default_factory=ReadOptions)
    usage: Usage = field(default_factory=Usage)
    grid: Grid | None = None
    """The cells of a CSV file or a sheet, for as long as the relation is exactly those."""
    mark: Mark | None = None
    """The decimal mark that the file's numbers prove."""
    marked: frozenset[str] = frozenset()
    """Numeric columns in which the file spells a missing value as NA or the like."""
    plain_numbers: frozenset[str] = frozenset()
    """The folded names of the columns of a CSV file or a sheet that were stored as numbers."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """What a SAS, SPSS or Stata file says that its columns mean."""
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The categories of a frame's or a Parquet file's ordered columns."""
    missing_codes: Mapping[str, MissingCodes] = field(default_factory=dict)
    originals: Mapping[str, str] = field(default_factory=dict)
    """By folded name, the hidden column that has a kept column's cells as they were before it was read."""

    def where(self, condition_sql: str, relation: str | None = None) -> Self:
        """The rows that meet a condition. They may come from a `relation` that has more columns than this one."""
        return self._select({}, condition_sql, relation)

    def derive(self, select_sql: str) -> Self:
        """The rows of a query, which usually reads this source."""
        return replace(self, relation=f"(\n{select_sql}\n)", grid=None, most_columns_to_scan=WIDE)

    def stored(self, names: Sequence[str], head: Rows, exact: Collection[str] = ()) -> Self:
        """For a relation that reads a file's cells as text: the same rows, stored with their plain numbers typed."""
        source = self._with_text(Grid.guess(self, names, head, self.read, exact))
        if self.read.footer != 0 and source.grid:
            source.grid.refuse_total_line()
        return source

    def used_as(self, usage: Usage) -> Self:
        """A copy with this usage, for a source that was opened before its usage was known."""
        source = replace(self, usage=usage)
        return source._with_text(self.grid) if self.grid else source

    def infer(
        self, names: Iterable[str], declared: Mapping[str, Declared] | None = None, *, missing_codes: bool = False
    ) -> dict[str, TypedColumn | str]:
        """Each column as a variable, or the reason why it cannot be one. Only text and codes cost a query.

        With `missing_codes`, the special missing values of a SAS, SPSS or Stata file are numbers and not NULL.
        """
        declared, dialect = declared or {}, self.engine.dialect
        columns = {name: self.find(name) for name in names}
        cells = self._cells(column for column in columns.values() if column.name not in self.unusable)
        codes = [name for name in columns if declared.get(name) == "categorical"]
        spelled = self._spelled_codes([columns[name] for name in codes if not self.usage.groups_numbers(name)])
        typed: dict[str, TypedColumn | str] = {}
        for name, column in columns.items():
            if re.fullmatch(r"Unnamed: \d+|__index_level_\d+__", column.name):
                found: TypedColumn | str = "it is the row index that pandas wrote"
            elif column.name in cells:
                named = self.usage.named_values(name)
                found = cells[column.name].infer(declared.get(name), named, spelled=column.name in spelled)
            elif column.name in spelled:
                found = TypedColumn(column.name, "text", False, read_value(self.ref(name), "text", dialect))
            else:
                special = self._missing_codes(column) if missing_codes else ()
                found = typed_by_engine(column, self._ref_with_codes(column, special), dialect)
                if isinstance(found, TypedColumn):
                    marked = column.name in self.marked
                    found = replace(found, stored_as_text=marked, unit="" if marked else None, missing_codes=special)
            typed[name] = found if isinstance(found, str) else self._described(found, column)
        return typed

    def conform(self, variables: Mapping[str, Bins], keep: Sequence[str] = ()) -> Self:
        """Each variable as a column of exactly its name, on which the card's SQL is right. Other columns stay.

        The columns in `keep` are also preserved as they are, for `keeping.kept_columns`.
        """
        if lacking := [name for name in variables if not self.has(name)]:
            raise ScorecardError(
                f"{self.description} lacks what the card needs: {', '.join(map(repr, lacking))}. "
                f"Add or rename {'these columns' if lacking[1:] else 'this column'}. {self._suggest(lacking[0])}"
            )
        source, kept = self, {self.find(name).name for name in keep}
        if self.grid:
            stored = {self.find(name).name: expected for name, expected in variables.items()}
            grid = self.grid.with_text([name for name, bins in stored.items() if bins.value_type == "text"], kept)
            # With no other column to fill, a blank row is an applicant of whom nothing is known.
            source = self._over(replace(grid, keeps_blank_rows=stored.keys() == set(grid.names)))
        changed, originals = source._conformed(variables), dict(source.originals)
        for place, name in enumerate(sorted(kept & changed.keys())):
            if folded(name) not in originals:
                originals[folded(name)] = hidden = f"{HIDDEN}kept_{len(source.originals) + place}"
                changed[hidden] = (hidden, source.ref(name))
        return replace(source._select(changed), originals=originals) if changed else source

    def _described(self, typed: TypedColumn, column: Column) -> TypedColumn:
        """Add the label and the order of categories that the source declares for the column."""
        order, dialect = self.orders.get(column.name), self.engine.dialect
        may_be_enum = column.native.partition("(")[0] == "ENUM" or (
            dialect.name == "postgres" and column.native not in ("text", "varchar", "bpchar")
        )
        if order is None and column.kind == "text" and may_be_enum:
            sql = render("source/enum_order.sql", dialect, relation=self.relation, column=self.ref(column.name))
            order = tuple(self.engine.fetch(sql)["label"].to_pylist()) or None
        is_text = typed.value_type == "text"
        return replace(typed, description=self.labels.get(column.name), order=order if is_text else None)

    def _conformed(self, variables: Mapping[str, Bins]) -> dict[str, tuple[str, str]]:
        """For each column that must change, its new name and SQL."""
        dialect, columns = self.engine.dialect, {name: self.find(name) for name in variables}
        doubtful = [columns[name] for name, bins in variables.items() if self.in_file or is_numeric(bins)]
        # Without patterns to check the cells with, the card's own SQL reads them.
        cells = self._cells(doubtful) if dialect.matches_form else {}
        changed = {}
        for name, column in columns.items():
            expected, text = variables[name], cells.get(column.name)
            # A special missing value that ranges do not list is missing. Among categories, it is one more.
            codes = [
                code for code in self._missing_codes(column) if code in expected.listed or expected.kind == "category"
            ]
            sql = self._ref_with_codes(column, codes)
            if text:
                sql = from_cells(text, expected)
            elif column.kind != "text":
                sql = from_typed(column, sql, expected, dialect)
            if expected.unit == "%" and self.read.percent != "number" and not (text and text.census.units["%"]):
                refuse_fractions(self, name, read_value(sql, "number", dialect, column.kind == "text"), expected)
            if (name, sql) != (column.name, self.ref(name)):
                changed[column.name] = (name, sql)
        return changed

    def _with_text(self, grid: Grid) -> Self:
        kept = [name for name in grid.names if self.usage.keeps(folded(name))]
        return self._over(grid.with_text(filter(self.usage.holds_codes, grid.names), kept))

    def _over(self, grid: Grid) -> Self:
        originals = {folded(name): grid.text_of(name) for name in grid.kept}
        source = replace(self.derive(grid.select()), plain_numbers=frozenset(map(folded, grid.numbers)))
        return replace(source, grid=grid, in_file=True, mark=grid.mark, marked=grid.marked, originals=originals)

    def _select(
        self, changed: Mapping[str, tuple[str, str]], condition_sql: str | None = None, relation: str | None = None
    ) -> Self:
        """A source that selects from this one.

        `changed` gives some columns a new name and new SQL, and may add columns.
        """
        columns = {column.name: (column.name, self._sql_of(column.name)) for column in self.all_columns} | {**changed}
        context = {"relation": relation or self.relation, "columns": columns.values(), "condition": condition_sql}
        return self.derive(render("source/select.sql", self.engine.dialect, **context))

    def _missing_codes(self, column: Column) -> tuple[float, ...]:
        found = self.missing_codes.get(column.name)
        return found.codes if found and self.has(found.hidden_column) else ()

    def _ref_with_codes(self, column: Column, codes: Sequence[float]) -> str:
        if not codes:
            return self.ref(column.name)
        hidden = self.ref(self.missing_codes[column.name].hidden_column)
        return cell_sql("with_missing_codes", self.engine.dialect, self.ref(column.name), hidden, codes)

    def _spelled_codes(self, columns: Sequence[Column]) -> set[str]:
        """The columns that hold a code which a double would change, such as 47.10, +44 or one of 17 digits."""
        new = [column for column in columns if column.name not in self._is_spelled]
        texts = [column.name for column in new if column.kind == "text"]
        numbers = [column.name for column in new if column.kind in ("integer", "decimal")]
        if texts or numbers:
            context = {"texts": map(self.ref, texts), "numbers": map(self.ref, numbers), "relation": self.relation}
            limits = {"markers": MISSING_MARKERS, "exact_below": float(EXACT_IN_A_DOUBLE)}
            counts = self.engine.fetch(render("source/spelled_codes.sql", self.engine.dialect, **context, **limits))
            self._is_spelled.update(zip(texts + numbers, (each[0].as_py() for each in counts.columns[1:]), strict=True))
        return {column.name for column in columns if self._is_spelled.get(column.name)}

    @cached_property
    def _is_spelled(self) -> dict[str, bool]:
        return {}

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

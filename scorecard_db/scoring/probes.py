"""Rows on and beside every cut, and in every category, with the results that they must get."""

import math
import sys
from dataclasses import dataclass
from itertools import cycle, islice

import pyarrow as pa

from scorecard_db.bins import Value
from scorecard_db.model.base import Input, Model
from scorecard_db.scoring.bound_probes import beside_grade_bounds
from scorecard_db.scoring.derived_probes import crossed_rows, derived_rows
from scorecard_db.scoring.layout import Layout
from scorecard_db.sql import Dialect, macro
from scorecard_db.sql.rules import is_numeric, listed_values

_UNSEEN = "never seen"
_BESIDE_ZERO = 1e-30  # The doubles next to zero are subnormal, which not every engine takes.


@dataclass(frozen=True)
class Probe:
    """One row. It tries a value of every variable at once."""

    number: int
    cells: tuple[Value | None, ...]
    expected: tuple[Value | None, ...]
    """In the order of the layout's results."""

    def spelled(self, position: int, variable: Input) -> str:
        cell = self.cells[position]
        return "NULL" if cell is None else repr(cell) if isinstance(cell, str) else variable.binning.spell(cell)


def probes_for(layout: Layout, dialect: Dialect) -> list[Probe]:
    inputs = layout.model.inputs
    tried = [_cells(variable, dialect) for variable in inputs]
    derived = [
        row for each in layout.model.binned if each.expression for row in derived_rows(each.expression, each.binning)
    ]
    by_name = {variable.name: cells for variable, cells in zip(inputs, tried, strict=True)}
    derived += [row for each in layout.model.binned if each.cross for row in crossed_rows(each.cross, by_name)]
    plain = max(map(len, tried), default=1)
    rows = plain + len(derived)
    # Each list starts at another place, so that the rows differ in their reasons.
    columns = [list(islice(cycle(cells), start, start + rows)) for start, cells in enumerate(tried)]
    for variable, column in zip(inputs, columns, strict=True):
        column[plain:] = [row.get(variable.name, cell) for row, cell in zip(derived, column[plain:], strict=True)]
    if layout.model.segments:
        columns = _in_every_segment(layout.model, columns)
        rows = len(columns[0])
    if layout.model.grade_bounds:
        beside = beside_grade_bounds(layout.model, list(map(_values, inputs, tried)))
        columns = [
            [*column, *(cells[at] for at in more)] for column, cells, more in zip(columns, tried, beside, strict=True)
        ]
        rows = max(map(len, columns), default=1)
    values = [_values(variable, column) for variable, column in zip(inputs, columns, strict=True)]
    results = layout.arrays(values, rows)
    expected = zip(*(result.to_pylist() for result in results), strict=True)
    return [Probe(row + 1, tuple(column[row] for column in columns), each) for row, each in enumerate(expected)]


def _in_every_segment(model: Model, columns: list[list[Value | None]]) -> list[list[Value | None]]:
    """The rows, and again for each other segment, with the cells that choose the segment taken from a row in it."""
    segments = model.bin_id_arrays(list(map(_values, model.inputs, columns)))[0].tolist()
    choosing = {each.name for each in model.binned[0].operands}
    moves = [(row, segments.index(other)) for row, own in enumerate(segments) for other in sorted({*segments} - {own})]
    return [
        [*column, *(column[example if variable.name in choosing else row] for row, example in moves)]
        for variable, column in zip(model.inputs, columns, strict=True)
    ]


def cell_sql(variable: Input, cell: Value | None, dialect: Dialect) -> str:
    """A probe's cell as a literal of its variable's type."""
    kind = variable.binning.value_type
    if cell is None:
        return macro("deploy/cells.sql", "null", dialect)(kind)
    if kind == "boolean" and not dialect.spells_booleans:
        return str(cell).upper()
    if isinstance(cell, str):
        return dialect.text(cell)
    return dialect.date_form.format(variable.binning.spell(cell)) if kind == "date" else dialect.double(cell)


def _cells(variable: Input, dialect: Dialect) -> list[Value | None]:
    bins = variable.binning
    listed = listed_values(bins)
    if bins.value_type == "boolean":
        return [None, "true", "false", *([_UNSEEN] if dialect.spells_booleans else [])]
    if bins.value_type == "text":
        spelled = [*map(str, bins.listed), *dict(bins.untidy)]
        # Other spellings, which an engine's collation or its LOWER might read differently.
        tried = [*spelled[:3], *(each for each in spelled if not each.isascii())]
        variants = [variant for each in tried for variant in (each.swapcase(), f"{each}  ")]
        codes = [f"{each}.00" for each in spelled if each.isdecimal()][:1]
        return list(dict.fromkeys([None, "", "  ", _UNSEEN, *spelled, *variants, *codes]))
    marks = [*variable.edges, *map(float, listed)] or [0.0, 1.0]
    if bins.value_type == "date":
        return list(dict.fromkeys([None, *(math.floor(mark) + step for mark in marks for step in (-1.0, 0.0, 1.0))]))
    beside = [neighbour for mark in marks for neighbour in _on_and_beside(mark)]
    return list(dict.fromkeys([None, *beside, *((math.nan, math.inf, -math.inf) if dialect.nan_form else ())]))


def _on_and_beside(number: float) -> list[float]:
    if abs(number) <= sys.float_info.min:
        return [-_BESIDE_ZERO, 0.0, _BESIDE_ZERO]
    around = [math.nextafter(number, -math.inf), number, math.nextafter(number, math.inf)]
    return [each for each in around if math.isfinite(each)]


def _values(variable: Input, cells: list[Value | None]) -> pa.Array:
    if is_numeric(variable.binning):
        return pa.array(cells, pa.float64())
    return pa.array([cell or None for cell in cells], pa.string())

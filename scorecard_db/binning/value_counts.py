"""What is in each column: counts on a fixed grid of numbers, or by category."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from scorecard_db.batches import batched
from scorecard_db.bins import Value
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources.source import COLUMNS_A_STATEMENT
from scorecard_db.data.sums import floats, rows_by
from scorecard_db.numerics.arrays import Flags, Floats
from scorecard_db.numerics.cuts import Cells
from scorecard_db.sql import render
from scorecard_db.sql.categories import category_of

HEAVIEST_CATEGORIES = 1_000
DECADES = 15
"""The grid tells magnitudes apart from 1e-15 to 1e15, and zooms do the rest."""
NUDGE = 1e-4
"""In cells. A value on an edge, or on it but for 32-bit rounding, goes to the cell that the edge closes."""
CROWDED_SHARE = 0.02
ZOOMS = 3


class NumberColumn(NamedTuple):
    value: str
    special: tuple[Value, ...]
    nudge: float
    zooms: Sequence["_Zoom"] = ()


class _Zoom(NamedTuple):
    lowest: float
    highest: float
    origin: float
    step: float


@dataclass(frozen=True)
class Categories:
    """The heaviest categories, in sorted order."""

    values: list[Value]
    count: Floats
    total: Floats
    distinct: int
    filled_rows: int

    def with_spellings_joined(self, named: Sequence[Value], ignore_case: bool) -> "Categories":
        """Text, with each category under one spelling: the one that the spec has `named`, or else the commonest."""
        commonest_last = np.argsort(np.round(self.count / self.count.sum(), 12), kind="stable")
        preferred = [*(self.values[at] for at in commonest_last), *reversed(named)]
        spelling_of = {category_of(str(each), ignore_case): each for each in preferred}
        spelled = [each if each in named else spelling_of[category_of(str(each), ignore_case)] for each in self.values]
        place_of = {value: place for place, value in enumerate(sorted(set(spelled)))}
        places = np.array([place_of[value] for value in spelled], dtype=np.intp)
        count, total = (np.bincount(places, sums).astype(float) for sums in (self.count, self.total))
        return Categories([*place_of], count, total, self.distinct - len(spelled) + len(place_of), self.filled_rows)


_COUNTED: WeakKeyDictionary[Sample, dict[NumberColumn, Cells]] = WeakKeyDictionary()


def count_cells(sample: Sample, columns: Sequence[NumberColumn]) -> list[Cells]:
    """One pass, and another for any column, such as a date, whose values crowd into few cells.

    Each special code is a cell of its own. A column is counted once in a sample, however often it is fitted.
    """
    known = _COUNTED.setdefault(sample, {})
    new = [column for column in columns if column not in known]
    known.update(zip(new, _zoomed_cells(sample, new), strict=True))
    return [known[column] for column in columns]


def _zoomed_cells(sample: Sample, columns: Sequence[NumberColumn]) -> list[Cells]:
    found = _cells(sample, columns)
    for _ in range(ZOOMS):
        crowded = {at: marks for at, cells in enumerate(found) if (marks := _crowded(cells, columns[at].special)).any()}
        zoomed = [_zoomed(columns[index], found[index].take(marks)) for index, marks in crowded.items()]
        for (index, marks), finer in zip(crowded.items(), _cells(sample, zoomed), strict=True):
            found[index] = found[index].take(~marks).joined(finer)
    return found


def count_categories(sample: Sample, values: Sequence[str], numeric: bool) -> list[Categories]:
    found = []
    for some in batched(values, COLUMNS_A_STATEMENT):
        counted = _counted("categories", sample, some, numeric=numeric, limit=HEAVIEST_CATEGORIES)
        by_column: list[list[tuple[Value, float, float, int, int]]] = [[] for _ in some]
        for position, category, _, *sums in zip(*counted.to_pydict().values(), strict=True):
            by_column[position].append((category + 0.0 if numeric else category, *sums))
        for rows in by_column:
            rows.sort()
            count, total = (np.array([row[field] for row in rows], dtype=float) for field in (1, 2))
            found.append(Categories([row[0] for row in rows], count, total, *(rows[0][3:] if rows else (0, 0))))
    return found


def _cells(sample: Sample, columns: Sequence[NumberColumn]) -> list[Cells]:
    # The shift keeps a power of ten in its own decade, though a logarithm may be off in its last bit.
    powers = [10.0 ** (2 - decade) for decade in range(-DECADES - 1, DECADES + 2)]
    found = []
    for some in batched(columns, COLUMNS_A_STATEMENT):
        counted = _counted(
            "cells",
            sample,
            [column.value for column in some],
            scans=_scans(some, stacking=sample.source.engine.dialect.scans_columns_together),
            powers=powers,
            per_log=1 / math.log(10),
            shift=DECADES + 1 + 1e-7,
            smallest=2 * 10.0**-DECADES,
            largest=2 * 10.0**DECADES,
        )
        position, *fields = (floats(column) for column in counted.columns)
        found += [Cells(*fields).take(rows) for rows in rows_by(position, fields[0], len(some))]
    return found


def _scans(columns: Sequence[NumberColumn], stacking: bool) -> list[tuple[int, list[NumberColumn]]]:
    """Runs of columns that one scan can count, each with the place of its first."""
    scans: list[tuple[int, list[NumberColumn]]] = []
    for place, column in enumerate(columns):
        if stacking and place and column._replace(value="") == columns[place - 1]._replace(value=""):
            scans[-1][1].append(column)
        else:
            scans.append((place, [column]))
    return scans


def _crowded(cells: Cells, special: Sequence[Value]) -> Flags:
    ordinary = cells.without(special).count.sum()
    return np.asarray((cells.span > 1e-300) & (cells.count > CROWDED_SHARE * (1 + 1e-9) * ordinary))


def _zoomed(column: NumberColumn, crowded: Cells) -> NumberColumn:
    """Each cell in 100 to 1,000 steps of a power of ten."""
    zooms = []
    for lowest, highest in zip(crowded.lowest.tolist(), crowded.highest.tolist(), strict=True):
        step = 10.0 ** math.ceil(math.log10(highest - lowest) - 3)
        zooms.append(
            _Zoom(lowest, highest, (math.floor(lowest / step) - math.copysign(1e-5, column.nudge)) * step, step)
        )
    return column._replace(zooms=zooms)


def _counted(template: str, sample: Sample, values: Sequence[str], **context: object) -> pa.Table:
    def query(relation: str, read: Sequence[str]) -> str:
        inputs = {"relation": relation, "y": read[0], "w": read[1], "values": read[2:]}
        return render(f"train/{template}.sql", sample.source.engine.dialect, **inputs, **context)

    return sample.source.scan_each([sample.standard_y, sample.w, *values], query)

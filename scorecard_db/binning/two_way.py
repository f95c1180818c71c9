"""Two-way tables of sums over a table of codes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scorecard_db.binning.codes_table import CodesTable
from scorecard_db.data.sums import sums_by
from scorecard_db.numerics.arrays import Floats, Indices


class Side(NamedTuple):
    """The rows or the columns of a table."""

    column: int
    level_of_code: Indices

    @property
    def size(self) -> int:
        return int(self.level_of_code.max()) + 1


def cell_sql(table: CodesTable, first: Side, second: Side) -> str:
    """A row's cell, counted along the second side first."""
    entries = {first.column: first.level_of_code * second.size, second.column: second.level_of_code}
    cell = table.linear_sql({column: np.append(each, 0.0) for column, each in entries.items()})
    return table.sql("whole", cell)


def two_way_sums(
    table: CodesTable, relation: str, pairs: Sequence[tuple[Side, Side]], measures: Sequence[str]
) -> list[Floats]:
    """Sum the measures over each pair's two-way table, in SQL.

    For each pair, [measure, level of the first, level of the second]. `relation` has the table's codes.
    """
    found = sums_by(table.engine, relation, [cell_sql(table, *pair) for pair in pairs], measures)
    return [
        sums.dense(first.size * second.size).reshape(-1, first.size, second.size)
        for sums, (first, second) in zip(found, pairs, strict=True)
    ]

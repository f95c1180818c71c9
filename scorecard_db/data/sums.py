"""Sums of any measures, in all or by integer keys."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scorecard_db.batches import batched
from scorecard_db.engines import Engine
from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.sql import render

RESULT_COLUMNS = 1_500
"""PostgreSQL allows 1,664."""


class Sums(NamedTuple):
    keys: NDArray[np.int64]
    """The values that occur, ascending."""
    sums: Floats
    """[measure, key]"""

    def dense(self, size: int) -> Floats:
        """The sums as an array of [measure, key], for the keys 0 to size - 1."""
        filled = np.zeros((len(self.sums), size))
        filled[:, self.keys] = self.sums
        return filled


def sums_by(engine: Engine, relation: str | list[str], keys: Sequence[str], measures: Sequence[str]) -> list[Sums]:
    """For each key, the sums of the measures by its value. A key is an integer and never NULL.

    The relation can be given as a list of its slices.
    """
    context = {
        "slices": [relation] if isinstance(relation, str) else relation,
        "measures": {f"m{position}": measure for position, measure in enumerate(measures)},
        "portable": not engine.computes_statistics,
    }
    found = []
    for some in batched(keys, engine.most_keys):
        result = engine.fetch(render("train/sums.sql", engine.dialect, keys=some, **context))
        position, value, *sums = map(floats, result.columns)
        stacked = np.nan_to_num(np.stack(sums), nan=0.0, posinf=np.inf, neginf=-np.inf)
        found += [Sums(value[rows].astype(np.int64), stacked[:, rows]) for rows in rows_by(position, value, len(some))]
    return found


def grand_sums(engine: Engine, relation: str, measures: Sequence[str]) -> Floats:
    statements = (
        render("train/grand_sums.sql", engine.dialect, relation=relation, measures=some)
        for some in batched(measures, RESULT_COLUMNS)
    )
    return np.concatenate([first_row(engine.fetch(sql)) for sql in statements])


def count_distinct(engine: Engine, relation: str, values: Sequence[str]) -> Floats:
    """For each value, the number of its distinct values and the number of rows that have one."""
    if not values:
        return np.zeros((0, 2))
    sql = render("train/distinct.sql", engine.dialect, relation=relation, values=values)
    return first_row(engine.fetch(sql)).reshape(-1, 2)


def floats(column: pa.ChunkedArray) -> Floats:
    """NULL becomes NaN. Arrow's own conversion would import pandas, which takes longer than a small fit."""
    if column.null_count or not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        return np.array(column.to_pylist(), dtype=float)
    return np.concatenate([np.zeros(0), *(np.from_dlpack(chunk) for chunk in column.chunks if len(chunk))])


def first_row(result: pa.Table) -> Floats:
    return np.array([column[0].as_py() for column in result.columns], dtype=float)


def rows_by(position: Floats, order: Floats, count: int) -> list[Indices]:
    """The rows of a stacked result that belong to each position, sorted."""
    ranked = np.lexsort((order, position))
    return np.split(ranked, np.searchsorted(position[ranked], np.arange(1, count)))

"""The bin codes of a few variables in one small integer, so that one lookup or one grouping serves them all."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from scorecard_db.numerics.arrays import Floats


class Packing:
    """A pack's value is the sum of its columns' codes, each times its stride."""

    def __init__(self, sizes: Sequence[int], capacity: float) -> None:
        self.sizes = list(sizes)
        self.members: list[list[int]] = []
        self.pack_sizes: list[int] = []
        self.pack_of: list[int] = []
        self.stride: list[int] = []
        for column, size in enumerate(sizes):
            if not self.members or self.pack_sizes[-1] * size > capacity:
                self.members.append([])
                self.pack_sizes.append(1)
            self.members[-1].append(column)
            self.pack_of.append(len(self.members) - 1)
            self.stride.append(self.pack_sizes[-1])
            self.pack_sizes[-1] = math.prod(sizes[member] for member in self.members[-1])
        self.codes = [
            np.arange(self.pack_sizes[pack]) // stride % size
            for pack, stride, size in zip(self.pack_of, self.stride, sizes, strict=True)
        ]
        """For each column, its code in each value of its pack."""

    def packs_of(self, columns: Iterable[int]) -> list[int]:
        return sorted({self.pack_of[column] for column in columns})

    def tables(self, by_code: Mapping[int, Floats]) -> dict[int, Floats]:
        """A lookup table for each pack: at each packed value, the sum of its columns' entries."""
        tables: dict[int, Floats] = {}
        for column, entries in by_code.items():
            pack = self.pack_of[column]
            tables[pack] = tables.get(pack, 0.0) + entries[self.codes[column]]
        return tables

    def by_code(self, column: int, by_pack_value: Floats) -> Floats:
        """Sums by a pack's value, as sums by one column's code."""
        return np.bincount(self.codes[column], by_pack_value, self.sizes[column]).astype(float, copy=False)

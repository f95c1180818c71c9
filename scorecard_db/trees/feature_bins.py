"""A feature's thresholds as bins, so that every condition in the trees is a set of bin ids."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scorecard_db.bins import MISSING, OTHER, Bins, Value
from scorecard_db.model.trees import READING, Feature, Split

BinIds = NDArray[np.int16]


class TreeBins(Bins):
    """Trees can cut a variable into more bins than a card may have."""

    cuts: tuple[float, ...] = ()
    groups: tuple[tuple[Value, ...], ...] | None = None


class Condition(NamedTuple):
    """A feature's bin is among some."""

    feature: int
    members: int
    """A bit for each bin id, from OTHER up."""

    def holds(self, bin_ids: BinIds) -> NDArray[np.bool_]:
        found = np.zeros(len(bin_ids), dtype=bool)
        for edge in edges_of(self.members):
            found ^= bin_ids >= edge
        return found


class FeatureBins:
    """The fewest bins within which no split tells two values apart."""

    def __init__(self, feature: Feature, splits: Sequence[Split]) -> None:
        reading = feature.model_dump(include=READING)
        self._missing = bit_of(MISSING)
        if feature.categories is None:
            cuts = sorted(
                {split.boundary for split in splits if split.boundary is not None} | {*(feature.missing_range or ())}
            )
            self.bins = TreeBins(**reading, cuts=tuple(cuts), in_32_bits=feature.in_32_bits)
            self.everything = bit_of(len(cuts) + 1) - bit_of(MISSING)
            self._bit_from_cut = {cut: bit_of(place + 1) for place, cut in enumerate(cuts)}
            if feature.missing_range:
                low, high = feature.missing_range
                self._missing |= self._bit_from_cut[high] - self._bit_from_cut[low]
        else:
            self._group_of_code = _group_codes(len(feature.categories), splits)
            groups: dict[int, list[Value]] = {}
            for group, category in zip(self._group_of_code, feature.categories, strict=True):
                groups.setdefault(group, []).append(category)
            self.bins = TreeBins(**reading, groups=tuple(map(tuple, groups.values())))
            self.everything = bit_of(len(groups)) - 1
            if feature.unseen == "missing":
                self._missing |= bit_of(OTHER)

    def right_of(self, split: Split) -> int:
        """The members of the condition that a row goes right."""
        if split.boundary is None:
            members = sum({bit_of(self._group_of_code[code]) for code in split.codes})
        else:
            members = self.everything & -self._bit_from_cut[split.boundary]
        return members | self._missing if split.missing_right else members & ~self._missing


def bit_of(bin_id: int) -> int:
    return 1 << (bin_id - OTHER)


@lru_cache(maxsize=1 << 16)
def edges_of(members: int) -> tuple[int, ...]:
    """The edges of each run of member bins: its first id, and the first id after it."""
    changes = f"{members ^ (members << 1):b}"[::-1]
    return tuple(found.start() + OTHER for found in re.finditer("1", changes))


def _group_codes(count: int, splits: Sequence[Split]) -> list[int]:
    """For each category, its group: those that go the same way at every split. Groups are in order of first member."""
    sent_right: list[list[int]] = [[] for _ in range(count)]
    for index, split in enumerate(splits):
        for code in set(split.codes):
            sent_right[code].append(index)
    groups: dict[tuple[int, ...], int] = {}
    return [groups.setdefault(tuple(indexes), len(groups)) for indexes in sent_right]

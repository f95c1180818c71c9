"""The rules of a variable's bins, applied to an Arrow array as its CASE applies them to a column."""

import math
from bisect import bisect_right

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scorecard_db.bins import Bins, Value
from scorecard_db.sql.categories import CategoryKeys, keys_of
from scorecard_db.sql.rules import codes_lost_in_32_bits, is_numeric, rules_of

_FEW_BINS = 40
_FEW_CODES = 8


def as_doubles(cells: pa.Array, bins: Bins) -> pa.Array:
    """A numeric array as the doubles that `read_for_bins` gives in SQL."""
    doubles = cells.cast(pa.float64(), safe=False)
    for rounded, code in codes_lost_in_32_bits(bins).items() if pa.types.is_float32(cells.type) else ():
        doubles = pc.if_else(pc.equal(doubles, rounded), code, doubles)
    return doubles


def array_of_one(value: Value | None, bins: Bins) -> pa.Array:
    """One value of a variable as an array."""
    return pa.array([value], pa.float64() if is_numeric(bins) else pa.string())


class Matcher:
    """Finds the bins of a variable's values: doubles, or strings in any spelling."""

    def __init__(self, bins: Bins) -> None:
        missing, *rules, last = rules_of(bins)
        position = {bin_id: index for index, bin_id in enumerate(bins.ids)}
        ranges = [rule for rule in rules if rule.test != "in"]
        self._numeric = is_numeric(bins)
        self._missing = position[missing.bin_id]
        self._largest = float(missing.values[0]) if missing.values else math.inf
        self._listed = {value: position[rule.bin_id] for rule in rules if rule.test == "in" for value in rule.values}
        # A value that is not listed has the position `_first`, plus one for each range whose least number it reaches.
        self._first = position[(ranges[0] if ranges else last).bin_id]
        cuts = [(float(rule.values[0]), rule.test) for rule in ranges]
        self._starts = [cut if test == "<" else math.nextafter(cut, math.inf) for cut, test in cuts]
        self._start_column = np.array(self._starts)[:, None]
        self._codes = np.array(sorted(self._listed) if self._numeric else [], dtype=float)
        self._code_positions = np.array([self._listed[code] for code in self._codes.tolist()], dtype=np.intp)
        self._has_few_bins = len(bins.ids) <= _FEW_BINS and len(self._codes) <= _FEW_CODES and bins.groups is None
        self._key = (keys_of(bins) if bins.value_type == "text" else CategoryKeys()).key
        self._by_spelling = {text: self._by_key(text) for text in bins.listed if isinstance(text, str)}

    def position(self, value: Value | None) -> int:
        """One value's bin, as an index into `bins.ids`."""
        if isinstance(value, str):
            return self._by_spelling[value] if value in self._by_spelling else self._by_key(value)
        if value is None or not abs(value) <= self._largest:
            return self._missing
        found = self._listed.get(value)
        return self._first + bisect_right(self._starts, value) if found is None else found

    def positions(self, values: pa.Array) -> NDArray[np.integer]:
        """Each value's bin, as an index into `bins.ids`."""
        if not self._numeric:
            coded = values if isinstance(values, pa.DictionaryArray) else values.dictionary_encode("encode")
            spelled, indices = self._by_spelling, coded.indices
            known = [spelled[text] if text in spelled else self.position(text) for text in coded.dictionary.to_pylist()]
            indices = indices.fill_null(-1) if indices.null_count else indices
            return np.asarray(np.array([*known, self._missing], dtype=np.int16).take(indices.to_numpy()))
        return self.positions_of_numbers(values.to_numpy(zero_copy_only=False))

    def positions_of_numbers(self, numbers: NDArray[np.float64]) -> NDArray[np.integer]:
        """Each number's bin, as an index into `bins.ids`. NaN stands for a missing value."""
        found = self._by_counting(numbers) if self._has_few_bins else self._by_search(numbers)
        is_missing = np.isnan(numbers) if self._largest == math.inf else ~(np.abs(numbers) <= self._largest)
        np.putmask(found, is_missing, self._missing)
        return found

    def _by_counting(self, numbers: NDArray[np.float64]) -> NDArray[np.integer]:
        """Counting the ranges that a number reaches beats a binary search, which mispredicts its branches."""
        found: NDArray[np.uint8] = np.add.reduce((numbers >= self._start_column).view(np.uint8), dtype=np.uint8)
        for code, position in self._listed.items():
            np.putmask(found, numbers == code, position)
        return found

    def _by_search(self, numbers: NDArray[np.float64]) -> NDArray[np.integer]:
        found = np.searchsorted(self._start_column[:, 0], numbers, "right") + self._first
        if not len(self._codes):
            return found
        nearest = np.searchsorted(self._codes, numbers).clip(max=len(self._codes) - 1)
        return np.where(self._codes[nearest] == numbers, self._code_positions[nearest], found)

    def _by_key(self, text: str) -> int:
        key = self._key(text)
        return self._missing if key is None else self._listed.get(key, self._first)

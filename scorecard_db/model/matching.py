"""The rules of a variable's bins, applied to an Arrow array as its CASE applies them to a column."""

import math
from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scorecard_db.bins import Bins, Value
from scorecard_db.sql.categories import CategoryKeys, keys_of
from scorecard_db.sql.rules import codes_lost_in_32_bits, is_numeric, rules_of

_FEW_CUTS = 32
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
        listed = {value: position[rule.bin_id] for rule in rules if rule.test == "in" for value in rule.values}
        ranges = [rule for rule in rules if rule.test != "in"]
        self.numeric = is_numeric(bins)
        self.missing = position[missing.bin_id]
        self.largest = float(missing.values[0]) if missing.values else math.inf
        self.listed: dict[Value | None, int] = {None: self.missing, **listed}
        self.first = position[(ranges[0] if ranges else last).bin_id]
        """The position of a value that is not listed and reaches no start. Each start that it reaches adds one."""
        self.starts = [
            float(rule.values[0]) if rule.test == "<" else math.nextafter(float(rule.values[0]), math.inf)
            for rule in ranges
        ]
        """The least number of each range after the first."""
        self.codes = np.array(sorted(listed) if self.numeric else [], dtype=float)
        self._code_positions = np.array([listed[code] for code in self.codes.tolist()], dtype=np.intp)
        self._key = (keys_of(bins) if bins.value_type == "text" else CategoryKeys()).key
        self._by_spelling = {text: self._by_key(text) for text in bins.listed if isinstance(text, str)}

    def position(self, value: Value | None) -> int:
        """One value's bin, as an index into `bins.ids`."""
        if isinstance(value, str):
            return self._by_spelling[value] if value in self._by_spelling else self._by_key(value)
        if value is None or not abs(value) <= self.largest:
            return self.missing
        found = self.listed.get(value)
        return self.first + bisect_right(self.starts, value) if found is None else found

    def positions(self, values: pa.Array) -> NDArray[np.intp]:
        """The same for each value of an array."""
        if not self.numeric:
            coded = values if isinstance(values, pa.DictionaryArray) else values.dictionary_encode("encode")
            known = np.array([*map(self.position, coded.dictionary.to_pylist()), self.missing])
            return known.take((coded.indices.fill_null(-1) if coded.null_count else coded.indices).to_numpy())
        numbers = values.to_numpy(zero_copy_only=False)
        found = np.searchsorted(self.starts, numbers, "right") + self.first
        if len(self.codes):
            nearest = np.searchsorted(self.codes, numbers).clip(max=len(self.codes) - 1)
            found = np.where(self.codes[nearest] == numbers, self._code_positions[nearest], found)
        found[~(np.abs(numbers) <= self.largest)] = self.missing
        return found

    def _by_key(self, text: str) -> int:
        return self.listed.get(self._key(text), self.first)


class Matchers:
    """Finds the bins of several variables.

    Numbers with few cuts are matched together, by counting the cuts that each reaches. That beats a binary search,
    which mispredicts its branches, and it takes a few calls of numpy however many variables there are.
    """

    def __init__(self, all_bins: Sequence[Bins]) -> None:
        self.each = [Matcher(bins) for bins in all_bins]
        simple = [at for at, matcher in enumerate(self.each) if _is_simple(matcher)]
        # With the most cuts first, the variables that have an nth cut are the first rows of the stack.
        self._stacked = sorted(simple, key=lambda at: -len(self.each[at].starts))
        self._apart = sorted(set(range(len(self.each))) - set(simple))
        stack = [self.each[at] for at in self._stacked]
        self._starts = [
            np.array([[matcher.starts[nth]] for matcher in stack if nth < len(matcher.starts)])
            for nth in range(len(stack[0].starts) if stack else 0)
        ]
        self._missing = np.array([matcher.missing for matcher in stack], dtype=np.uint8)[:, None]
        self._codes = [(row, code, each.listed[code]) for row, each in enumerate(stack) for code in each.codes.tolist()]

    def positions(self, arrays: Sequence[pa.Array]) -> NDArray[np.int32]:
        """Each value's bin as an index into its variable's `bins.ids`, as [variable, row]."""
        found = np.empty((len(arrays), len(arrays[0]) if arrays else 0), dtype=np.int32)
        for at in self._apart:
            found[at] = self.each[at].positions(arrays[at])
        if self._stacked:
            numbers = np.array([arrays[at].to_numpy(zero_copy_only=False) for at in self._stacked])
            # NaN reaches no cut, so it stays at the position that it starts with.
            reached = np.isnan(numbers).view(np.uint8) * self._missing
            for starts in self._starts:
                reached[: len(starts)] += (numbers[: len(starts)] >= starts).view(np.uint8)
            for row, code, position in self._codes:
                np.putmask(reached[row], numbers[row] == code, position)
            found[self._stacked] = reached
        return found


def _is_simple(matcher: Matcher) -> bool:
    few = len(matcher.starts) <= _FEW_CUTS and len(matcher.codes) <= _FEW_CODES
    return matcher.numeric and few and matcher.first == 0 and matcher.largest == math.inf

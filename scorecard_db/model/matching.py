"""The rules of a variable's bins, applied to an Arrow array as its CASE applies them to a column."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scorecard_db.bins import Bins
from scorecard_db.sql.categories import CategoryKeys, keys_of
from scorecard_db.sql.rules import codes_lost_in_32_bits, is_numeric, rules_of

_FEW_CUTS = 32


def as_doubles(cells: pa.Array, bins: Bins) -> pa.Array:
    """A numeric array as the doubles that `read_for_bins` gives in SQL."""
    doubles = cells.cast(pa.float64(), safe=False)
    for rounded, code in codes_lost_in_32_bits(bins).items() if pa.types.is_float32(cells.type) else ():
        doubles = pc.if_else(pc.equal(doubles, rounded), code, doubles)
    return doubles


class Matcher:
    """Finds the bins of a variable's values: doubles, or strings in any spelling."""

    def __init__(self, bins: Bins) -> None:
        missing, *rules, last = rules_of(bins)
        position = {bin_id: index for index, bin_id in enumerate(bins.ids)}
        listed = {value: position[rule.bin_id] for rule in rules if rule.test == "in" for value in rule.values}
        ranges = [rule for rule in rules if rule.test != "in"]
        self._numeric = is_numeric(bins)
        self._missing = position[missing.bin_id]
        self._largest = missing.values[0] if missing.values else None
        self._keys = keys_of(bins) if bins.value_type == "text" else CategoryKeys()
        self._by_key = {None: self._missing, **listed}
        self._other = position[last.bin_id]
        self._codes = np.array(sorted(listed) if self._numeric else [], dtype=float)
        self._code_positions = np.array([listed[code] for code in self._codes.tolist()], dtype=np.intp)
        self._cuts = np.array([rule.values[0] for rule in ranges], dtype=float)
        self._cut_belongs_below = any(rule.test == "<=" for rule in ranges)
        self._range_positions = np.array([position[rule.bin_id] for rule in [*ranges, last]])

    def positions(self, values: pa.Array) -> NDArray[np.intp]:
        """Each value's bin, as an index into `bins.ids`."""
        if not self._numeric:
            coded = values.dictionary_encode()
            known = [self._by_key.get(self._keys.key(text), self._other) for text in coded.dictionary.to_pylist()]
            return np.array([*known, self._missing]).take(coded.indices.fill_null(-1).to_numpy())
        numbers = values.to_numpy(zero_copy_only=False)
        found = self._range_positions.take(self._cuts_passed(numbers))
        if len(codes := self._codes):
            nearest = np.searchsorted(codes, numbers).clip(max=len(codes) - 1)
            found = np.where(codes[nearest] == numbers, self._code_positions[nearest], found)
        found[np.isnan(numbers) if self._largest is None else ~(np.abs(numbers) <= self._largest)] = self._missing
        return found

    def _cuts_passed(self, numbers: NDArray[np.float64]) -> NDArray[np.integer]:
        if len(self._cuts) > _FEW_CUTS:
            return np.searchsorted(self._cuts, numbers, "left" if self._cut_belongs_below else "right")
        # Counting beats a binary search, which mispredicts its branches.
        passed = np.greater if self._cut_belongs_below else np.greater_equal
        return passed(numbers, self._cuts[:, None]).sum(axis=0, dtype=np.uint8)  # type: ignore[no-any-return]

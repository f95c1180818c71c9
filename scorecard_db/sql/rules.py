"""Bins as an ordered list of tests, from which the SQL, the UDF and the PMML are all written."""

import struct
from collections import defaultdict
from typing import Literal, NamedTuple

from scorecard_db.bins import MISSING, OTHER, Bins, Value
from scorecard_db.sql.categories import bins_by_key

_AS_GOOD_AS_INFINITE = 1e100
"""Every engine can spell it, and a smaller value times a slope cannot overflow."""
_LARGEST_IN_32_BITS = 3.4028234663852886e38


class Rule(NamedTuple):
    """One test of a value, and the bin that it leads to. The first rule that holds gives the bin."""

    bin_id: int
    test: Literal["missing", "in", "<", "<=", "else"]
    values: tuple[Value, ...] = ()
    """The listed values, or the cut. For `missing`, a size past which a number is missing too, if there is one."""


def rules_of(bins: Bins) -> list[Rule]:
    """The tests that find a value's bin, in order. Text is tested by its key: see `sql.categories`."""
    listed = defaultdict(list)
    for value, bin_id in (bins_by_key(bins) if bins.value_type == "text" else _bins_by_value(bins)).items():
        listed[bin_id].append(value)
    rules = [Rule(MISSING, "missing", (_AS_GOOD_AS_INFINITE,) if bins.finite_only else ())]
    rules += [Rule(bin_id, "in", tuple(values)) for bin_id, values in listed.items()]
    if bins.groups is not None:
        return [*rules, Rule(OTHER, "else")]
    rules += [Rule(bin_id, "<" if bins.closed == "left" else "<=", (cut,)) for bin_id, cut in enumerate(bins.cuts)]
    return [*rules, Rule(len(bins.cuts), "else")]


def listed_values(bins: Bins) -> tuple[Value, ...]:
    """The special codes and the categories, in every form that the rules test."""
    return tuple(value for rule in rules_of(bins) if rule.test == "in" for value in rule.values)


def is_numeric(bins: Bins) -> bool:
    """Whether its values are doubles, as a date's are, and not text."""
    return bins.value_type in ("number", "date")


def codes_lost_in_32_bits(bins: Bins) -> dict[float, float]:
    """The listed numbers that a 32-bit column rounds to another whole number, by that number.

    99999999 becomes 100000000, which in any other column is an amount. So this takes a test of the column's type.
    """
    codes = [float(code) for code in bins.listed] if bins.value_type == "number" else []
    rounded, exact = {_in_32_bits(code): code for code in reversed(codes)}, set(codes)
    return {number: code for number, code in rounded.items() if number.is_integer() and number not in exact}


def _bins_by_value(bins: Bins) -> dict[Value, int]:
    """A code such as 999.9 is also listed as 32 bits hold it, 999.9000244140625, and the other way round."""
    bin_of = bins.bin_of_code
    bin_of |= {value: bin_id for bin_id, group in enumerate(bins.groups or ()) for value in group}
    for code, bin_id in list(bin_of.items()) if bins.value_type == "number" else ():
        if not (rounded := _in_32_bits(float(code))).is_integer():
            shortest = (float(f"{rounded:.{digits}g}") for digits in range(1, 10))
            twin = rounded if rounded != code else next(each for each in shortest if _in_32_bits(each) == code)
            bin_of.setdefault(twin, bin_id)
    return bin_of


def _in_32_bits(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0]) if abs(number) <= _LARGEST_IN_32_BITS else number

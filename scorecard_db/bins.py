"""How one variable's values fall into bins."""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from scorecard_db.limits import MAX_BINS, MAX_CATEGORIES, MAX_SPECIAL_CODES
from scorecard_db.records import Record

MISSING = -1
OTHER = -2
EPOCH = date(1970, 1, 1)
FIRST_DAY, LAST_DAY = (date.min - EPOCH).days, (date.max - EPOCH).days
LETTER_CODES = {f".{letter}": -999_999_999_901.0 - place for place, letter in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZ_")}
"""The special missing values of SAS and Stata, each with the special code that stands for it."""
_LETTERS = {code: name for name, code in LETTER_CODES.items()}

ValueType = Literal["number", "text", "boolean", "date"]
Value = float | str
"""A number, or a date as days since 1970, is a float. Text is a str, and a boolean is "true" or "false"."""

Spellings = Annotated[tuple[tuple[str, str], ...], Field(max_length=MAX_CATEGORIES)]
"""Cells of the training file, each with the category that tidying made of it, or '' if missing. Both match."""


def check_spellings(untidy: Spellings, value_type: ValueType, listed: Sequence[Value]) -> None:
    if untidy and (value_type != "text" or len({*listed, *dict(untidy)}) < len(listed) + len(untidy)):
        raise ValueError("untidy spellings are for text, and each must differ from the categories and the others")


def special_id(position: int) -> int:
    return -3 - position


class Bins(Record):
    """Ranges, or groups if `groups` is set. A value is matched as: missing, special, ranges or groups, other."""

    value_type: ValueType
    cuts: tuple[float, ...] = Field((), max_length=MAX_BINS - 1)
    closed: Literal["left", "right"] = "left"
    groups: tuple[tuple[Value, ...], ...] | None = Field(None, max_length=MAX_BINS)
    ordered: bool = False
    """The groups, and the categories in each, run from first to last."""
    special: tuple[Value | tuple[Value, ...], ...] = Field((), max_length=MAX_SPECIAL_CODES)
    """An entry a special bin: its code, or its pooled codes."""
    special_labels: tuple[str, ...] = ()
    """What each special bin means, if any has a label."""
    cells: tuple[str, ...] = ()
    """For a crossed characteristic, each cell's label. Its value is then the number of a row's cell."""
    finite_only: bool = False
    """Infinities count as missing, for a variable whose points are proportional to its value."""
    stored_as_text: bool = False
    """Training read these numbers from text cells, such as a column that spells a missing value as NA."""
    strays_missing: bool = False
    """Training counted cells that are no numbers as missing, so scoring does too."""
    unit: str | None = None
    """What the text cells of training had beside their numbers, such as "%" or "months". None if that is unknown."""
    training_range: tuple[float, float] | None = None
    """Where all but the most extreme 0.1% at each end of the ordinary values lay in training."""
    untidy: Spellings = ()
    ignore_case: bool = False
    """Text matches a category in any letter case, except where the groups tell two spellings apart."""
    in_32_bits: bool = False
    """Each cut is where values start to round to one of XGBoost's thresholds, and labels show that threshold."""
    whole: bool = False
    """Its values are counts, so labels name the whole numbers in each range."""
    ends: tuple[float | None, float | None] = (None, None)
    """The least and greatest values, where labels state them: 0 for a count, and both values of a flag."""
    zero_cut: float | None = None
    """A cut just above 0 that only sets 0 apart, and that labels show as 0."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        kind = float if self.value_type in ("number", "date") else str
        listed = self.listed
        if falling := [f"{high:.15g} follows {low:.15g}" for low, high in pairwise(self.cuts) if low >= high]:
            raise ValueError(f"cuts must rise, and {falling[0]}")
        if self.value_type == "date" and not all(FIRST_DAY <= end <= LAST_DAY for end in self.training_range or ()):
            raise ValueError("the training range must be of dates")
        if self.groups is None and kind is str:
            raise ValueError(f"a {self.value_type} variable needs groups")
        if self.groups is not None and (self.cuts or not all(self.groups)):
            raise ValueError("groups must not be empty, nor stand beside cuts")
        if self.cells and self.cuts != tuple(range(1, len(self.cells))):
            raise ValueError("cells must have a label each")
        if not all(self.code_pools) or len(self.special_labels) not in (0, len(self.special)):
            raise ValueError("each special bin needs a code, and a label if any has one")
        if not all(isinstance(value, kind) for value in listed):
            raise ValueError(f"special codes and categories must be of type {self.value_type}")
        if len(set(listed)) < len(listed):
            raise ValueError("a value is listed twice among the special codes and groups")
        check_spellings(self.untidy, self.value_type, listed)
        if len(listed) > MAX_CATEGORIES:
            raise ValueError(f"a variable lists at most {MAX_CATEGORIES:,} categories")
        return self

    @property
    def kind(self) -> str:
        """The type, as a table shows it."""
        if self.cells:
            return "crossed"
        return "category" if self.groups is not None and self.value_type == "number" else self.value_type

    @property
    def listed(self) -> list[Value]:
        """The special codes and the categories."""
        return [*self.codes, *(value for group in self.groups or () for value in group)]

    @property
    def code_pools(self) -> list[tuple[Value, ...]]:
        """The codes of each special bin."""
        return [each if isinstance(each, tuple) else (each,) for each in self.special]

    @property
    def codes(self) -> list[Value]:
        return [code for pool in self.code_pools for code in pool]

    @property
    def bin_of_code(self) -> dict[Value, int]:
        return {code: special_id(position) for position, pool in enumerate(self.code_pools) for code in pool}

    @property
    def has_order(self) -> bool:
        """Whether its ordinary bins have neighbours, as ranges and ordered groups do."""
        return self.ordered or (self.groups is None and not self.cells)

    @property
    def ordinary_count(self) -> int:
        return len(self.cuts) + 1 if self.groups is None else len(self.groups)

    @property
    def ids(self) -> list[int]:
        """Every bin id, in the order of the card's table. Only groups have an other bin."""
        other = [] if self.groups is None else [OTHER]
        return [*range(self.ordinary_count), MISSING, *other, *map(special_id, range(len(self.special)))]

    def label(self, bin_id: int) -> str:
        """A bin as a person reads it, such as `[25, 35)`, `2 to 4`, `rent, own` or `special -9`."""
        if bin_id in (MISSING, OTHER):
            return "missing" if bin_id == MISSING else "other"
        if bin_id < 0:
            codes = ", ".join(map(self.spell, self.code_pools[special_id(bin_id)]))
            meaning = self.special_labels[special_id(bin_id)] if self.special_labels else ""
            return f"{meaning} ({codes})" if meaning else f"special {codes}"
        if self.cells:
            return self.cells[bin_id]
        if self.groups is not None:
            listed = [self.spell(value) for value in self.groups[bin_id]]
            return f"{listed[0]} to {listed[-1]}" if self.ordered and listed[3:] else ", ".join(listed)
        low, high = self.cuts[bin_id - 1] if bin_id else None, self.cuts[bin_id] if bin_id < len(self.cuts) else None
        if self.whole and (counted := self._whole_numbers(low, high)):
            return counted
        if high is not None and high == self.zero_cut and (self.ends[0] if low is None else low) == 0:
            return "0"
        spell = _as_threshold if self.in_32_bits and self.value_type == "number" else self.spell
        opening, closing = ("[", ")") if self.closed == "left" else ("(", "]")
        start = "(-inf" if low is None else "(0" if low == self.zero_cut else opening + spell(low)
        end = "inf)" if high is None else "0]" if high == self.zero_cut else spell(high) + closing
        return f"{start}, {end}"

    def _whole_numbers(self, low: float | None, high: float | None) -> str | None:
        """A range's label in whole numbers, such as "2 to 4". None if it holds no whole number, or has no end."""
        (least, greatest), is_left = self.ends, self.closed == "left"
        first = least if low is None else math.ceil(low) if is_left else math.floor(low) + 1
        last = greatest if high is None else math.ceil(high) - 1 if is_left else math.floor(high)
        if first is not None and last is not None and first <= last:
            return f"{first:.0f}" if first == last else f"{first:.0f} to {last:.0f}"
        if low is None and high is not None:
            return f"{last:.0f} or less"
        return f"{first:.0f} or more" if high is None and first is not None else None

    def spell(self, value: Value) -> str:
        """The shortest text that reads back as exactly this value."""
        if isinstance(value, str):
            return value
        if self.value_type == "date":
            return (EPOCH + timedelta(days=value)).isoformat()
        return _LETTERS.get(value) or _without_exponent(value)


def _without_exponent(number: float) -> str:
    return (f"{Decimal(repr(number)):f}" if 1e-12 <= abs(number) < 1e20 else repr(number)).removesuffix(".0")


def _as_threshold(cut: float) -> str:
    import numpy as np

    with np.errstate(over="ignore"):
        return _without_exponent(float(str(np.float32(cut))) + 0.0)

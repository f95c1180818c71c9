"""How one variable's values fall into bins."""

from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from scorecard_db.limits import MAX_BINS, MAX_CATEGORIES, MAX_SPECIAL_CODES
from scorecard_db.records import Record

MISSING = -1
OTHER = -2
EPOCH = date(1970, 1, 1)
_FIRST_DAY, _LAST_DAY = (date.min - EPOCH).days, (date.max - EPOCH).days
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
    special: tuple[Value, ...] = Field((), max_length=MAX_SPECIAL_CODES)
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

    @model_validator(mode="after")
    def _check(self) -> Self:
        kind = float if self.value_type in ("number", "date") else str
        listed = self.listed
        if falling := [f"{high:.15g} follows {low:.15g}" for low, high in pairwise(self.cuts) if low >= high]:
            raise ValueError(f"cuts must rise, and {falling[0]}")
        if self.value_type == "date" and not all(_FIRST_DAY <= end <= _LAST_DAY for end in self.training_range or ()):
            raise ValueError("the training range must be of dates")
        if self.groups is None and kind is str:
            raise ValueError(f"a {self.value_type} variable needs groups")
        if self.groups is not None and (self.cuts or not all(self.groups)):
            raise ValueError("groups must not be empty, nor stand beside cuts")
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
        return "category" if self.groups is not None and self.value_type == "number" else self.value_type

    @property
    def listed(self) -> list[Value]:
        """The special codes and the categories."""
        return [*self.special, *(value for group in self.groups or () for value in group)]

    @property
    def ordinary_count(self) -> int:
        return len(self.cuts) + 1 if self.groups is None else len(self.groups)

    @property
    def ids(self) -> list[int]:
        """Every bin id, in the order of the card's table. Only groups have an other bin."""
        other = [] if self.groups is None else [OTHER]
        return [*range(self.ordinary_count), MISSING, *other, *map(special_id, range(len(self.special)))]

    def label(self, bin_id: int) -> str:
        if bin_id in (MISSING, OTHER):
            return "missing" if bin_id == MISSING else "other"
        if bin_id < 0:
            return f"special {self.spell(self.special[special_id(bin_id)])}"
        if self.groups is not None:
            return ", ".join(map(self.spell, self.groups[bin_id]))
        spell = _as_threshold if self.in_32_bits and self.value_type == "number" else self.spell
        low = spell(self.cuts[bin_id - 1]) if bin_id else "-inf"
        high = spell(self.cuts[bin_id]) if bin_id < len(self.cuts) else "inf"
        opening = "[" if self.closed == "left" and bin_id > 0 else "("
        closing = "]" if self.closed == "right" and bin_id < len(self.cuts) else ")"
        return f"{opening}{low}, {high}{closing}"

    def spell(self, value: Value) -> str:
        """The shortest text that reads back as exactly this value."""
        if isinstance(value, str):
            return value
        if self.value_type == "date":
            return (EPOCH + timedelta(days=value)).isoformat()
        return _LETTERS.get(value) or repr(value).removesuffix(".0")


def _as_threshold(cut: float) -> str:
    import numpy as np

    with np.errstate(over="ignore"):
        return repr(float(str(np.float32(cut))) + 0.0).removesuffix(".0")

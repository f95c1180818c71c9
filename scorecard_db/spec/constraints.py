"""One variable's constraints, as users write them. docs/constraints.md says what each key means."""

import math
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, model_validator

from scorecard_db.limits import MAX_CONSTRAINTS
from scorecard_db.records import Record

LARGEST_VALUE = 1e12
_BIN_VALUE = re.compile(r"\s*(-?\d{1,9})\s*:\s*([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)\s*", re.ASCII)


def bin_and_value(entry: str) -> tuple[int, float]:
    """Reads "3:0.25"."""
    match = _BIN_VALUE.fullmatch(entry)
    if not match:
        raise ValueError(f'found {entry[:40]!r}; write a bin id, a colon and a number, such as "3:0.25"')
    if abs(float(match[2])) > LARGEST_VALUE:
        raise ValueError(f"the value in {entry[:40]!r} is too large; keep it within {LARGEST_VALUE:g}")
    return int(match[1]), float(match[2])


def _readable(entry: str) -> str:
    bin_and_value(entry)
    return entry


def _inner_list(given: object) -> object:
    if not isinstance(given, list | tuple):
        raise ValueError(f"found {given!r:.40} where a list belongs; this key takes a list of lists: [[..., ...]]")
    return given


def _distinct(ids: tuple[int, ...]) -> tuple[int, ...]:
    if len(ids) < 2 or len(set(ids)) < len(ids):
        raise ValueError(f"found bins {list(ids[:12])}; list two or more bins, each once")
    return ids


def _proportions(entries: tuple[str, ...]) -> tuple[str, ...]:
    parts = [bin_and_value(entry) for entry in entries]
    _distinct(tuple(bin_id for bin_id, _ in parts))
    if not any(value for _, value in parts):
        raise ValueError('every part of the ratio is 0; to fix bins at 0, use "="')
    return entries


BinValue = Annotated[str, AfterValidator(_readable)]
Chain = Annotated[tuple[StrictInt, ...], BeforeValidator(_inner_list), AfterValidator(_distinct)]
Ratio = Annotated[tuple[BinValue, ...], BeforeValidator(_inner_list), AfterValidator(_proportions)]


class Range(Record):
    min: float | None = Field(None, ge=-LARGEST_VALUE, le=LARGEST_VALUE)
    max: float | None = Field(None, ge=-LARGEST_VALUE, le=LARGEST_VALUE)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("found no bound; give min, max or both")
        if self.bounds[0] > self.bounds[1]:
            raise ValueError(f"min {self.min} is above max {self.max}; swap them")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf if self.min is None else self.min, math.inf if self.max is None else self.max


class Difference(Range):
    """Bounds on the first bin less the second."""

    bins: Annotated[tuple[StrictInt, StrictInt], AfterValidator(_distinct)]


class Constraint(Record):
    name: str
    rising: tuple[Chain, ...] = Field(default=(), alias="<", max_length=MAX_CONSTRAINTS)
    falling: tuple[Chain, ...] = Field(default=(), alias=">", max_length=MAX_CONSTRAINTS)
    fixed: tuple[BinValue, ...] = Field(default=(), alias="=", max_length=MAX_CONSTRAINTS)
    ratios: tuple[Ratio, ...] = Field(default=(), alias="%", max_length=MAX_CONSTRAINTS)
    at_most: tuple[BinValue, ...] = Field(default=(), alias="UP", max_length=MAX_CONSTRAINTS)
    at_least: tuple[BinValue, ...] = Field(default=(), alias="LO", max_length=MAX_CONSTRAINTS)
    order: Literal["woe"] | None = None
    difference: tuple[Difference, ...] = Field(default=(), max_length=MAX_CONSTRAINTS)
    unit: Literal["weight", "points"] = "weight"
    coefficient_range: Range | None = Field(default=None, alias="coefficient")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.coefficient_range and (self.on_bins or self.unit == "points"):
            raise ValueError(
                f"the constraint on {self.name!r} bounds a coefficient (for woe and raw) and also speaks of bins or"
                " points (for dummy); keep the keys that suit the encoding"
            )
        return self

    @property
    def on_bins(self) -> bool:
        orders = self.rising or self.falling or self.order
        return bool(orders or self.fixed or self.ratios or self.at_most or self.at_least or self.difference)

    @property
    def size(self) -> int:
        """How many relations it states, which is what the limit counts."""
        links = sum(len(each) - 1 for each in (*self.rising, *self.falling, *self.ratios))
        return max(1, links + len(self.fixed) + len(self.at_most) + len(self.at_least) + len(self.difference))

    @property
    def bin_ids(self) -> set[int]:
        """The bins that it names."""
        valued = [*self.fixed, *self.at_most, *self.at_least, *(entry for ratio in self.ratios for entry in ratio)]
        chains = [*self.rising, *self.falling, *(difference.bins for difference in self.difference)]
        return {*(bin_and_value(entry)[0] for entry in valued), *(bin_id for chain in chains for bin_id in chain)}

    @property
    def coefficient(self) -> tuple[float, float] | None:
        """The lower and upper bound, infinite where none is given."""
        return self.coefficient_range.bounds if self.coefficient_range else None

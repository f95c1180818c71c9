"""The `[[segments]]` of a spec: which rows each has, and how its card differs from the rest of the spec."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import ConfigDict, Field, model_validator

from scorecard_db.records import Record

SHARED = (
    "format",
    "weight",
    "offset",
    "protected",
    "scale",
    "holdout",
    "read",
    "checks",
    "documentation",
    "rejects",
    "distillation",
)
"""The keys that belong to the whole model: its rows, its one scale, and its one report."""


class Segment(Record):
    """Its other keys are those of a spec, and override the spec's own for this segment's card."""

    model_config = ConfigDict(extra="allow")

    name: str = Field(pattern=r"^\S(.*\S)?$", max_length=100)
    where: str | None = None
    """A condition, in the language of expressions. A row is in the first segment whose condition is true."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key in (*SHARED, "segments"):
            if key in self.overrides:
                raise ValueError(f"{key} is one for all the segments: move it to the top of the spec")
        return self

    @property
    def overrides(self) -> dict[str, Any]:
        return self.model_extra or {}


def check_segments(segments: Sequence[Segment]) -> None:
    *earlier, last = segments
    if not earlier:
        raise ValueError("give two segments or more, or none")
    if last.where is not None or not all(each.where for each in earlier):
        raise ValueError("each segment needs a where, except the last, which takes all other rows and has none")
    if len({each.name.casefold() for each in segments}) < len(segments):
        raise ValueError("two segments have the same name")


def overridden(keys: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key, and any other value is replaced."""
    merged = dict(keys)
    for key, value in overrides.items():
        both_tables = isinstance(value, dict) and isinstance(keys.get(key), dict)
        merged[key] = overridden(keys[key], value) if both_tables else value
    return merged

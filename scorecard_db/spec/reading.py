"""The `[read]` table: what a file leaves ambiguous."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from scorecard_db.documents import validated
from scorecard_db.limits import MAX_COLUMNS
from scorecard_db.records import Record

_MOST_LINES = 1_000


class ReadOptions(Record):
    """How to read one file. docs/files.md says when each key is needed."""

    decimal: Literal[".", ","] | None = None
    percent: Literal["number", "fraction"] | None = None
    """Whether 13.5% is 13.5, as by default, or 0.135."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Whether 01/02/2024 is in February or in January."""
    encoding: str | None = None
    delimiter: str | None = Field(None, min_length=1, max_length=1)
    header_row: int | None = Field(None, ge=0, le=_MOST_LINES)
    """The row that has the column names, counted from 1. With 0 there is none, and the columns are numbered."""
    names: tuple[str, ...] | None = Field(None, min_length=1, max_length=MAX_COLUMNS)
    """The columns of a file that has no header. Beside `header_row`, they replace the names in that row."""
    first_row: int | None = Field(None, ge=1, le=_MOST_LINES)
    """The row where the data start, if it is not the one below the header."""
    footer: int | None = Field(None, ge=0, le=_MOST_LINES)
    """Lines to pass over at the end."""
    sheet: str | None = None


Reading = ReadOptions | Mapping[str, object] | None


def read_options(read: Reading, over: ReadOptions | None = None) -> ReadOptions:
    """The keys that were given, and for the rest those of `over`."""
    given = read.model_dump(exclude_unset=True) if isinstance(read, ReadOptions) else dict(read or {})
    return validated(ReadOptions, (over.model_dump(exclude_unset=True) if over else {}) | given, "the reading options")

"""`score_one`: one applicant's results from a dict, with no frame and no database."""

import math
import re
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from scorecard_db.bins import EPOCH, OTHER, Value
from scorecard_db.errors import ScorecardError
from scorecard_db.model.base import Input, Model
from scorecard_db.model.matching import Matcher
from scorecard_db.scoring.in_python import Finisher, add
from scorecard_db.scoring.input_checks import InputCounts, warn_of
from scorecard_db.scoring.layout import Layout
from scorecard_db.sql.rules import codes_lost_in_32_bits
from scorecard_db.sql.values import BOOLEAN_SPELLINGS, MISSING_MARKERS

_BOOLEANS = dict.fromkeys(MISSING_MARKERS) | {
    word: truth for truth, words in BOOLEAN_SPELLINGS.items() for word in words
}
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_LONGEST_CODE = 10**15
_ABSENT = object()


class _NotPlain(Exception):
    """Raised for a cell that only the slower rules for tables can read."""


class RowScorer:
    """Scores one applicant at a time. What does not depend on the applicant is worked out once."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.model = layout, layout.model
        self._finisher = Finisher(layout.model, points=layout.points, reasons=layout.reasons)
        self._readers = [(column, _reader(each)) for column, each in zip(layout.columns, layout.inputs, strict=True)]
        self._categorical = [
            (at, Matcher(each.binning), each.binning.ids.index(OTHER), InputCounts(each, 1, 0, unlisted=1, outside=0))
            for at, each in enumerate(layout.inputs)
            if each.binning.groups is not None
        ]

    def score(self, applicant: Mapping[str, object]) -> dict[str, Any]:
        """The results by name, as plain Python values."""
        if not isinstance(applicant, Mapping):
            raise ScorecardError(
                f"score_one takes a dict, and this is a {type(applicant).__name__}. For rows, use score."
            )
        try:
            values = [read(applicant.get(column, _ABSENT)) for column, read in self._readers]
        except (_NotPlain, OverflowError, ValueError):
            return self._as_a_table(applicant)
        if unseen := [
            counts for at, matcher, other, counts in self._categorical if matcher.position(values[at]) == other
        ]:
            warn_of(unseen, "the dict")
        points = self.model.row_points(values)
        bin_ids = self.model.row_bin_ids(values) if self._finisher.needs_bin_ids else None
        score = np.array([add([self.model.base_points, *points])], dtype=float)
        results = self._finisher.results(score, np.array(points, dtype=float)[:, None], bin_ids)
        row = {}
        for name, (cells, labels) in zip(self.layout.results, results, strict=True):
            cell = cells.item()
            row[name] = cell if labels is None else None if cell < 0 else labels[cell]
        return row

    def _as_a_table(self, applicant: Mapping[str, object]) -> dict[str, Any]:
        """Score the applicant as a table of one row, with the result or refusal that `score` gives.

        This is for a cell such as "1,200 EUR", or a name in other letter case.
        """
        from scorecard_db.scoring.frames import applicant_frame, scored_table

        (row,) = scored_table(self.layout, applicant_frame(applicant), None, None).to_pylist()
        return dict(row)


@lru_cache(maxsize=64, typed=True)
def row_scorer(model: Model, points: bool, reasons: int, columns: tuple[tuple[str, str], ...]) -> RowScorer:
    """The scorer for these options, which is kept for the next applicant."""
    return RowScorer(Layout.of(model, None, points, reasons, dict(columns)))


def _reader(column: Input) -> Callable[[Any], Value | None]:
    """The function from a cell to its value, as `read_value` gives it in SQL."""
    bins = column.binning
    if bins.value_type == "number":
        return _number_in_64_bits if codes_lost_in_32_bits(bins) else _number
    if bins.value_type == "text":
        return _text if column.is_shared else _text_or_code
    return _boolean if bins.value_type == "boolean" else _day


def _number(cell: Any) -> float | None:
    if cell is None or type(cell) is float:
        return cell
    if isinstance(cell, int | float | Decimal | np.integer | np.floating | np.bool_):
        return float(cell)
    if isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell):
        return float(cell)
    _require_missing(cell)
    return None


def _number_in_64_bits(cell: Any) -> float | None:
    if isinstance(cell, np.float32):
        raise _NotPlain
    return _number(cell)


def _text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return cell
    _require_missing(cell)
    return None


def _text_or_code(cell: Any) -> str | None:
    # The rules also list each code as a numeric column would hold it.
    if type(cell) in (int, float, np.int64) and abs(cell) < _LONGEST_CODE and cell == int(cell):
        return str(int(cell))
    return _text(cell)


def _boolean(cell: Any) -> str | None:
    if isinstance(cell, str | int | float | np.bool_ | np.integer) and (word := str(cell).lower()) in _BOOLEANS:
        return _BOOLEANS[word]
    _require_missing(cell)
    return None


def _day(cell: Any) -> float | None:
    if isinstance(cell, str) and _ISO_DAY.fullmatch(cell):
        cell = date.fromisoformat(cell)
    # pandas' NaT is a datetime that is unequal to itself.
    if isinstance(cell, datetime) and cell == cell:
        cell = (cell.astimezone(UTC) if cell.tzinfo else cell).date()
    if type(cell) is date:
        return float((cell - EPOCH).days)
    _require_missing(cell)
    return None


def _require_missing(cell: Any) -> None:
    """Declines a cell that is not some spelling of a missing value."""
    if isinstance(cell, str):
        is_missing = cell.lower() in MISSING_MARKERS
    else:
        is_missing = cell is None or (isinstance(cell, float) and math.isnan(cell)) or repr(cell) in ("<NA>", "NaT")
    if not is_missing:
        raise _NotPlain

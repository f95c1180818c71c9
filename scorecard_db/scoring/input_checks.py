"""Pointing out variables that are missing, unseen or out of range in the rows being scored, unlike in training."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from scorecard_db.batches import batched
from scorecard_db.bins import MISSING, OTHER
from scorecard_db.engines import Engine
from scorecard_db.errors import ScorecardWarning
from scorecard_db.model.base import Input
from scorecard_db.model.matching import Matcher
from scorecard_db.sql import Dialect, render
from scorecard_db.sql.bin_case import holds
from scorecard_db.sql.rules import Rule, listed_values

_VARIABLES_A_QUERY = 500
_LEAST_ROWS = 5
"""In fewer rows than this, missing or extreme values say nothing about a column."""
_MOSTLY = 0.5
_UNLIKE_TRAINING = 0.3


class InputCounts(NamedTuple):
    """One variable's counts over the rows being scored."""

    variable: Input
    rows: int
    missing: int
    unlisted: int
    """Neither missing nor listed on the card: unseen categories, or ordinary numbers."""
    outside: int
    """Ordinary numbers outside the training range."""


def count_in_table(engine: Engine, relation: str, inputs: Sequence[Input], values: Sequence[str]) -> list[InputCounts]:
    found = []
    for some, their_values in zip(
        batched(inputs, _VARIABLES_A_QUERY), batched(values, _VARIABLES_A_QUERY), strict=True
    ):
        tests = [_tests(variable, f"s.f{index}", engine.dialect) for index, variable in enumerate(some)]
        sql = render("score/input_counts.sql", engine.dialect, relation=relation, values=their_values, tests=tests)
        rows, *numbers = (int(column[0].as_py()) for column in engine.fetch(sql).columns)
        found += [InputCounts(variable, rows, *own) for variable, own in zip(some, batched(numbers, 3), strict=True)]
    return found


def count_in_arrays(inputs: Sequence[Input], values: Sequence[pa.Array]) -> list[InputCounts]:
    """The same counts for rows in memory."""
    return list(map(_count_in_array, inputs, values))


def _count_in_array(variable: Input, column: pa.Array) -> InputCounts:
    bins, rows = variable.binning, len(column)
    if bins.groups is not None:
        tally = column.value_counts()
        counts = np.bincount(Matcher(bins).positions(tally.field(0)), tally.field(1), len(bins.ids))
        return InputCounts(variable, rows, int(counts[bins.ids.index(MISSING)]), int(counts[bins.ids.index(OTHER)]), 0)
    numbers, (low, high) = column.to_numpy(zero_copy_only=False), bins.training_range or (-np.inf, np.inf)
    codes = {float(code): np.count_nonzero(numbers == code) for code in listed_values(bins)}
    missing = np.count_nonzero(np.isnan(numbers))
    outside = np.count_nonzero(numbers < low) + np.count_nonzero(numbers > high)
    outside -= sum(count for code, count in codes.items() if not low <= code <= high)
    return InputCounts(variable, rows, int(missing), int(rows - missing - sum(codes.values())), int(outside))


def warn_of(counts: Sequence[InputCounts], description: str) -> None:
    findings = [
        finding for each in counts for check in (_mostly_missing, _unseen, _outside) if (finding := check(each))
    ]
    if findings:
        message = f"in {description}, {'; '.join(findings)}. Check that the columns hold what they held in training."
        warnings.warn(message, ScorecardWarning, stacklevel=2)


def _tests(variable: Input, value: str, dialect: Dialect) -> dict[str, str | None]:
    """The conditions on one variable's value that score/input_counts.sql counts by."""
    bins = variable.binning
    value = variable.tested(value, bins, dialect)
    rules = {"missing": Rule(MISSING, "missing"), "listed": Rule(OTHER, "in", listed_values(bins))}
    if bins.training_range:
        rules |= {"below": Rule(0, "<", bins.training_range[:1]), "up_to_top": Rule(0, "<=", bins.training_range[1:])}
    return {name: holds(rule, bins, value, dialect) for name, rule in rules.items()}


def _mostly_missing(counts: InputCounts) -> str | None:
    usual = counts.variable.missing_share
    if counts.rows < _LEAST_ROWS:
        return None
    share = counts.missing / counts.rows
    if share < 1 if usual is None else share <= max(_MOSTLY, usual + _UNLIKE_TRAINING):
        return None
    training = "" if usual is None else f", against {usual:.0%} in training"
    return f"{counts.variable.name!r} is missing in {counts.missing:,} of {counts.rows:,} rows ({share:.0%}{training})"


def _unseen(counts: InputCounts) -> str | None:
    # Training leaves very rare categories unlisted, and as many again are no news.
    usual = counts.variable.unseen_share
    if counts.variable.binning.groups is None or counts.unlisted <= counts.rows * min(
        2 * usual, usual + _UNLIKE_TRAINING
    ):
        return None
    mostly = "is mostly unseen: it " if counts.rows >= _LEAST_ROWS and counts.unlisted > _MOSTLY * counts.rows else ""
    return (
        f"{counts.variable.name!r} {mostly}has an unseen category in {counts.unlisted:,} of {counts.rows:,} rows, "
        "which fall in the bin 'other'"
    )


def _outside(counts: InputCounts) -> str | None:
    bins = counts.variable.binning
    if not bins.training_range or counts.unlisted < _LEAST_ROWS or counts.outside <= _MOSTLY * counts.unlisted:
        return None
    low, high = (
        bins.spell(round(end) if bins.value_type == "date" else float(f"{end:.6g}")) for end in bins.training_range
    )
    return (
        f"{counts.variable.name!r} lies mostly outside its training range of {low} to {high}: "
        f"in {counts.outside:,} of {counts.rows:,} rows"
    )

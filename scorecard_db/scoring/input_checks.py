"""Pointing out variables that are unseen or missing in the rows being scored, unlike in training."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from scorecard_db.batches import batched
from scorecard_db.bins import MISSING, OTHER
from scorecard_db.engines import Engine
from scorecard_db.errors import ScorecardWarning
from scorecard_db.model.base import Input
from scorecard_db.sql import render
from scorecard_db.sql.bin_case import holds
from scorecard_db.sql.rules import Rule, listed_values

_TERMS_A_QUERY = 500
_LEAST_ROWS = 5
"""In fewer rows than this, gaps say nothing about a column."""
_MOSTLY = 0.5
_UNLIKE_TRAINING = 0.3


class Gaps(NamedTuple):
    variable: Input
    rows: int
    missing: int
    unseen: int


def gaps_in_table(engine: Engine, relation: str, inputs: Sequence[Input], values: Sequence[str]) -> list[Gaps]:
    found = []
    for some, their_values in zip(batched(inputs, _TERMS_A_QUERY), batched(values, _TERMS_A_QUERY), strict=True):
        missing, unseen = [], []
        for index, variable in enumerate(some):
            missing.append(holds(Rule(MISSING, "missing"), variable.binning, f"s.f{index}", engine.dialect))
            known = holds(
                Rule(OTHER, "in", listed_values(variable.binning)), variable.binning, f"s.f{index}", engine.dialect
            )
            unseen.append("1 = 0" if variable.binning.groups is None else f"NOT ({missing[-1]} OR {known or '1 = 0'})")
        context = {"relation": relation, "values": their_values}
        sql = render("score/gaps.sql", engine.dialect, missing=missing, unseen=unseen, **context)
        rows, *counts = (int(column[0].as_py()) for column in engine.fetch(sql).columns)
        found += [Gaps(variable, rows, counts[index], counts[len(some) + index]) for index, variable in enumerate(some)]
    return found


def gaps_in_arrays(inputs: Sequence[Input], values: Sequence[pa.Array]) -> list[Gaps]:
    found = []
    for variable, column in zip(inputs, values, strict=True):
        missing, unseen = column.is_null(nan_is_null=True).true_count, 0
        if variable.binning.groups is not None:
            unseen = (
                len(column)
                - missing
                - pc.is_in(column, pa.array(listed_values(variable.binning), column.type)).true_count
            )
        found.append(Gaps(variable, len(column), missing, unseen))
    return found


def warn_of(gaps: Sequence[Gaps], description: str) -> None:
    findings = [finding for each in gaps for finding in (_mostly_missing(each), _unseen(each)) if finding]
    if findings:
        message = f"in {description}, {'; '.join(findings)}. Check that the columns hold what they held in training."
        warnings.warn(message, ScorecardWarning, stacklevel=2)


def _mostly_missing(gaps: Gaps) -> str | None:
    usual = gaps.variable.missing_share
    if gaps.rows < _LEAST_ROWS:
        return None
    share = gaps.missing / gaps.rows
    if share < 1 if usual is None else share <= max(_MOSTLY, usual + _UNLIKE_TRAINING):
        return None
    training = "" if usual is None else f", against {usual:.0%} in training"
    return f"{gaps.variable.name!r} is missing in {gaps.missing:,} of {gaps.rows:,} rows ({share:.0%}{training})"


def _unseen(gaps: Gaps) -> str | None:
    # Training leaves very rare categories unlisted, and as many again are no news.
    usual = gaps.variable.unseen_share
    if gaps.unseen <= gaps.rows * min(2 * usual, usual + _UNLIKE_TRAINING):
        return None
    mostly = "is mostly unseen: it " if gaps.rows >= _LEAST_ROWS and gaps.unseen > _MOSTLY * gaps.rows else ""
    return (
        f"{gaps.variable.name!r} {mostly}has an unseen category in {gaps.unseen:,} of {gaps.rows:,} rows, "
        "which fall in the bin 'other'"
    )

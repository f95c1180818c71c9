"""Values that look like codes and not like measurements."""

import json
import re

import numpy as np

from scorecard_db.binning.candidates import Candidate
from scorecard_db.data.sample import Sample
from scorecard_db.numerics.arrays import Indices
from scorecard_db.numerics.cuts import Cells

MOST_CODES_AT_AN_END = 5
SPIKE_SHARE = 0.01
SPIKE_HEIGHT = 8
"""Times the usual count of the values around it."""
SPIKE_DEVIATIONS = 5
_NINES = re.compile(r"-?9+\d(\.9+)?|-9|-?(8{4,}|7{4,})|-?(2147483647|2147483648|32767|65535)")


def suspected_codes(candidate: Candidate, cells: Cells, rows: Sample) -> str | None:
    """A notice with the line of spec that declares them."""
    cells = cells.finite
    if candidate.column.value_type == "date" or len(cells.count) < 3:
        return None
    found = sorted({*_outlying(cells), *_only_negatives(cells), *_spikes(cells, rows)})
    if not found:
        return None
    values = ", ".join(candidate.bins().spell(value) for value in cells.lowest[found].tolist())
    verb = "looks like a code" if len(found) == 1 else "look like codes"
    return f"{values} ({cells.rows[found].sum():,.0f} rows) {verb}. If so, {_declaration(candidate, cells, found)}"


def telling_rare_value(candidate: Candidate, cells: Cells, rows: Sample) -> str | None:
    """For a flag that is too rare for a bin of its own, though its risk is unmistakable."""
    if len(cells.count) != 2 or cells.span.any() or not candidate.is_mergeable or np.isinf(cells.lowest).any():
        return None
    rare = int(np.argmin(cells.count))
    is_too_rare = cells.count[rare] < candidate.options.min_share * rows.count
    has_rows = cells.count[rare] * rows.rows_per_weight >= candidate.options.min_rows
    if not (is_too_rare and has_rows) or abs(_deviation(cells, rare, np.array([1 - rare]), rows)) < SPIKE_DEVIATIONS:
        return None
    return (
        f"{candidate.name!r} tells much, but its rarer value ({cells.rows[rare]:,.0f} rows) is under min_share. "
        f"To score it, {_declaration(candidate, cells, [rare])}"
    )


def _declaration(candidate: Candidate, cells: Cells, found: list[int]) -> str:
    table = candidate.name if re.fullmatch(r"[\w-]+", candidate.name, re.ASCII) else json.dumps(candidate.name)
    codes = map(candidate.bins().spell, [*candidate.special, *cells.lowest[found].tolist()])
    return f"add under [variables.{table}] in the spec: special = [{', '.join(codes)}]"


def _outlying(cells: Cells) -> list[int]:
    """Runs of nines at either end, set apart from the rest by a gap or by their sign."""
    size, found = len(cells.count), []
    for end in (range(size), range(size - 1, -1, -1)):
        run: list[int] = []
        for at in end[: min(MOST_CODES_AT_AN_END, size - 2)]:
            if cells.span[at] or not _NINES.fullmatch(repr(float(cells.lowest[at])).removesuffix(".0")):
                break
            run.append(at)
            code, nearest = cells.lowest[at], cells.lowest[end[len(run)]]
            apart = abs(code) > 2 * abs(nearest) or code < 0 <= nearest
            if apart and cells.rows[run].sum() > 1:
                found += run
    return found


def _only_negatives(cells: Cells) -> list[int]:
    """A few negative whole numbers in a column of counts or amounts."""
    negative = np.flatnonzero(cells.lowest < 0)
    if not 0 < len(negative) <= 3 or len(cells.count) < 3 * len(negative) + 4 or not cells.take(negative).whole:
        return []
    frequent = cells.count[negative].min() >= SPIKE_SHARE / 2 * cells.count.sum()
    return negative.tolist() if frequent and not cells.span[negative].any() else []


def _spikes(cells: Cells, rows: Sample) -> list[int]:
    """Frequent values whose risk is unlike that of the values on either side. Zero is a measurement."""
    share_below = np.cumsum(cells.count) / cells.count.sum()
    single = (cells.span == 0) & (cells.lowest != 0) & (cells.count >= SPIKE_SHARE * cells.count.sum())
    found = []
    for at in np.flatnonzero(single).tolist():
        start = int(np.searchsorted(share_below, share_below[at] - cells.count[at] / cells.count.sum() - 0.05))
        end = int(np.searchsorted(share_below, share_below[at] + 0.05)) + 1
        sides = [side for side in (np.arange(start, at), np.arange(at + 1, min(end, len(share_below)))) if len(side)]
        if not sides or cells.count[at] < SPIKE_HEIGHT * max(np.median(cells.count[side]) for side in sides):
            continue
        deviations = np.array([_deviation(cells, at, side, rows) for side in sides])
        if np.all(deviations > SPIKE_DEVIATIONS) or np.all(deviations < -SPIKE_DEVIATIONS):
            found.append(at)
    return found


def _deviation(cells: Cells, at: int, side: Indices, rows: Sample) -> float:
    own, others = cells.count[at], cells.count[side].sum()
    rate = (cells.total[at] + cells.total[side].sum()) / (own + others)
    variance = max(rate * (1 - rate), 1e-9) if rows.loss == "logistic" else 1.0
    difference = cells.total[at] / own - cells.total[side].sum() / others
    return float(difference / np.sqrt(variance * (1 / own + 1 / others) / rows.rows_per_weight))

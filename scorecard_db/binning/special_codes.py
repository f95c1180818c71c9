"""Values that are codes and not measurements, such as -9 for no bureau record or 99999999 for an unknown income."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from scorecard_db.binning.candidates import Candidate
from scorecard_db.binning.value_counts import NUDGE, NumberColumn, count_cells
from scorecard_db.data.sample import Sample
from scorecard_db.losses import LINEAR
from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.numerics.cuts import Cells
from scorecard_db.numerics.merging import merge_bins
from scorecard_db.spec.options import Shape
from scorecard_db.sql.rules import listed_values
from scorecard_db.text import words_of

MOST_CODES_AT_AN_END = 5
FREQUENT_SHARE = 0.005
SPIKE_SHARE = 0.01
SPIKE_HEIGHT = 8
"""Times the usual count of the values around it."""
SPIKE_DEVIATIONS = 5
MOST_CATEGORY_CODES = 100
FEW_VALUES = 8
_NINES = re.compile(r"-?9+\d(\.9+)?|-9|-?(8{4,}|7{4,})|-?(2147483647|2147483648|32767|65535)")
_BUREAU_CODES = (-7, -8, -9)
_CATEGORY_WORDS = re.compile(
    r"code|cd|type|category|zip|zipcode|postcode|postal|sic|naics|nace|mcc|region|state|branch|product|purpose|channel"
    r"|occupation|industry|sector|segment|status|marital|marriage|country|city"
)
_QUANTITY_WORDS = re.compile(r"n|num|count|cnt|months|days|years|amount|amt|rating|score|flag|price")


def with_codes_found(
    candidates: Sequence[Candidate], rows: Sample, *, detects: bool
) -> list[tuple[Candidate, list[float]]]:
    """Each numeric candidate with its values counted and all its special codes, beside those that were detected."""
    columns, found = [_number_column(each, rows) for each in candidates], []
    for given, column, counted in zip(candidates, columns, count_cells(rows, columns), strict=True):
        cells, detected = counted.without(column.special), []
        if detects and given.options.special != () and not given.has_own_bins:
            detected = evident_codes(given, cells.without(given.column.missing_codes), rows)
        lettered = [code for code in given.column.missing_codes if code not in given.codes]
        profiled = given.profiled(cells, [*lettered, *(code for code in detected if code not in lettered)])
        found.append((replace(profiled, counted=counted), detected))
    return found


def _number_column(candidate: Candidate, rows: Sample) -> NumberColumn:
    nudge = NUDGE if candidate.options.closed == "left" else -NUDGE
    if not candidate.codes:
        return NumberColumn(candidate.column.sql, (), nudge)
    bins = candidate.bins()
    return NumberColumn(candidate.column.sql_for(bins, rows.source.engine.dialect), listed_values(bins), nudge)


def evident_codes(candidate: Candidate, cells: Cells, rows: Sample) -> list[float]:
    """The values that are surely codes, from the highest down if they are negative, as bureaus list them."""
    cells = cells.finite
    if candidate.column.value_type == "date" or len(cells.count) < 3:
        return []
    found = {*_outlying(cells), *_negative_codes(cells, rows)}
    rest = np.array([at for at in range(len(cells.count)) if at not in found], dtype=np.intp)
    if _is_zero_apart(cells.take(rest)):
        found.add(int(rest[0]))
    return sorted(cells.lowest[list(found)].tolist(), key=abs)


def possible_codes(candidate: Candidate, cells: Cells, rows: Sample) -> list[float]:
    """The evident codes, and then the frequent values that only their risk sets apart."""
    evident = evident_codes(candidate, cells, rows)
    rest = cells.finite.without(evident)
    has_spikes = rows.has_labels and candidate.column.value_type != "date" and len(rest.count) > 2
    return [*evident, *(rest.lowest[_spikes(rest, rows)].tolist() if has_spikes else ())]


def codes_notice(codes: Mapping[str, Sequence[str]]) -> str:
    """One notice for all the codes that were detected. Variables with the same codes are listed together."""
    by_codes: dict[str, list[str]] = {}
    for name, values in codes.items():
        by_codes.setdefault(", ".join(values), []).append(name)
    listed = "; ".join(f"{values} in {', '.join(names)}" for values, names in by_codes.items())
    return (
        f"These values are read as special codes, with bins of their own: {listed}. "
        "Where they are measurements, set special = [] for the variable."
    )


def suspected_codes(candidate: Candidate, cells: Cells, rows: Sample, with_evident: bool) -> str | None:
    """A notice about values that may be codes, with the line of spec that declares them."""
    cells = cells.finite
    if candidate.column.value_type == "date" or len(cells.count) < 3:
        return None
    evident = np.flatnonzero(np.isin(cells.lowest, evident_codes(candidate, cells, rows) if with_evident else []))
    found = sorted({*evident.tolist(), *_spikes(cells, rows)})
    if not found:
        return None
    values = ", ".join(candidate.bins().spell(value) for value in cells.lowest[found].tolist())
    verb = "looks like a code" if len(found) == 1 else "look like codes"
    return f"{values} ({cells.rows[found].sum():,.0f} rows) {verb}. If so, {_declaration(candidate, cells, found)}"


def telling_rare_value(candidate: Candidate, cells: Cells, rows: Sample) -> str | None:
    """A notice about a flag that is too rare for a bin of its own, though its risk is unmistakable."""
    if len(cells.count) != 2 or cells.span.any() or not candidate.is_mergeable or np.isinf(cells.lowest).any():
        return None
    rare = int(np.argmin(cells.count))
    is_too_rare = cells.count[rare] < candidate.options.min_share * rows.count
    has_rows = cells.count[rare] * rows.rows_per_weight >= candidate.options.min_rows
    if not (is_too_rare and has_rows) or abs(_deviation(cells, rare, np.array([1 - rare]), rows)) < SPIKE_DEVIATIONS:
        return None
    return (
        f"{candidate.name!r} is predictive, but its value {candidate.bins().spell(float(cells.lowest[rare]))} "
        f"({cells.rows[rare]:,.0f} rows) is too rare for a bin (under min_share). "
        f"To score it, {_declaration(candidate, cells, [rare])}"
    )


def category_codes_notice(candidate: Candidate, cells: Cells, rows: Sample) -> tuple[str | None, str] | None:
    """For whole numbers that seem to stand for categories: the variable that the notice belongs to, and its text.

    Where the risk itself shows it, the notice belongs to the card, since ranges may leave the variable off.
    """
    if candidate.options.type or candidate.column.value_type != "number" or len(cells.count) < 3 or not cells.whole:
        return None
    remedy = f'If so, add under {_table(candidate)} in the spec: type = "categorical"'
    if len(cells.count) <= MOST_CATEGORY_CODES and rows.has_labels and _is_erratic(cells, rows):
        return (
            None,
            f"{candidate.name!r} looks like category codes: its risk jumps from one number to the next. {remedy}",
        )
    words = words_of(candidate.name)
    is_named_alone = len(cells.count) <= FEW_VALUES and words in (["job"], ["home"], ["housing"], ["education"])
    if (is_named_alone or any(map(_CATEGORY_WORDS.fullmatch, words[-1:]))) and not any(
        map(_QUANTITY_WORDS.fullmatch, words)
    ):
        return candidate.name, f"its name suggests category codes, and it is binned in ranges of numbers. {remedy}"
    return None


def _is_erratic(cells: Cells, rows: Sample) -> bool:
    """Whether a simple curve leaves far more than chance unexplained, and much of what there is to explain."""

    def chi_square(count: Floats, total: Floats) -> float:
        return float(count @ (total / count - rows.mean) ** 2) * rows.rows_per_weight / rows.variance

    def left_by(shape: Shape) -> float:
        starts = merge_bins(cells.count, cells.total, loss=LINEAR, shape=shape, max_bins=8, min_count=0).starts
        return whole - chi_square(np.add.reduceat(cells.count, starts), np.add.reduceat(cells.total, starts))

    rate = cells.total / cells.count
    size, whole = len(cells.count), chi_square(cells.count, cells.total)
    by_chance = size + 6 * math.sqrt(2 * size)
    if size < 4 or whole < by_chance:
        return False
    # Among a few values one turn can pass through any spike, so there it has to be as smooth as a parabola.
    parabola = np.polyval(np.polyfit(np.arange(size), rate, 2, w=np.sqrt(cells.count)), np.arange(size))
    unexplained = whole - chi_square(cells.count, cells.count * parabola)
    shapes: tuple[Shape, ...] = ("increasing", "decreasing") if size <= FEW_VALUES else ("peak", "valley")
    limit = max(by_chance, size + 0.2 * (whole - size))
    return unexplained > limit and all(left_by(shape) > limit for shape in shapes)


def _table(candidate: Candidate) -> str:
    is_bare = re.fullmatch(r"[\w-]+", candidate.name, re.ASCII)
    return f"[variables.{candidate.name if is_bare else json.dumps(candidate.name)}]"


def _declaration(candidate: Candidate, cells: Cells, found: list[int]) -> str:
    spell = candidate.bins().spell
    declared = [
        f"[{', '.join(map(spell, each))}]" if each[1:] else spell(each[0]) for each in candidate.bins().code_pools
    ]
    codes = [*declared, *map(spell, cells.lowest[found].tolist())]
    return f"add under {_table(candidate)} in the spec: special = [{', '.join(codes)}]"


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


def _negative_codes(cells: Cells, rows: Sample) -> list[int]:
    """A few negative whole numbers in a column of counts or amounts, which are not just its lower tail."""
    negative = np.flatnonzero(cells.lowest < 0)
    codes, first, others = cells.take(negative), len(negative), len(cells.count) - len(negative)
    if not 0 < first <= MOST_CODES_AT_AN_END + 1 or others < 2 or not codes.whole or codes.span.any():
        return []
    is_frequent = codes.count >= FREQUENT_SHARE * cells.count.sum()
    usual_step = np.median(np.diff(cells.lowest[first : first + 10].clip(max=1e300)))
    if cells.lowest[first] / 2.5 - cells.highest[first - 1] / 2.5 > usual_step:
        is_known = np.isin(codes.lowest, _BUREAU_CODES).all()
        return negative.tolist() if is_known or is_frequent.sum() >= first / 2 else []
    if others < 2 * first + 4 or is_frequent.sum() < first - (first > 2):
        return []
    # A tail thins out from the values beside it, and shares their risk.
    counts = cells.count[: first + 2]
    thins_out = np.all(counts[:-1] <= 1.4 * counts[1:])
    is_unlike = rows.has_labels and abs(_deviation(cells, first - 1, np.array([first]), rows)) > SPIKE_DEVIATIONS
    is_alone = first == 1 and others >= 20 and counts[0] < counts[1] / 4
    return negative.tolist() if is_unlike or is_alone or not thins_out else []


def _is_zero_apart(cells: Cells) -> bool:
    """A frequent 0 far below all other values, as in a score that runs from 300 to 850."""
    if len(cells.count) < 20 or cells.highest[0] != 0 or cells.span[0]:
        return False
    return bool(cells.count[0] >= FREQUENT_SHARE * cells.count.sum() and cells.lowest[1] >= cells.highest[-1] / 4)


def _spikes(cells: Cells, rows: Sample) -> list[int]:
    """Frequent values whose risk is unlike that of the values on either side. Zero is a measurement."""
    share_below = np.cumsum(cells.count) / cells.count.sum()
    single = (cells.span == 0) & (cells.lowest != 0) & (cells.count >= SPIKE_SHARE * cells.count.sum())
    found = []
    for at in np.flatnonzero(single).tolist():
        start = int(np.searchsorted(share_below, share_below[at] - cells.count[at] / cells.count.sum() - 0.05))
        end = int(np.searchsorted(share_below, share_below[at] + 0.05)) + 1
        sides = [side for side in (np.arange(start, at), np.arange(at + 1, min(end, len(share_below)))) if len(side)]
        if not sides or any(cells.count[at] < SPIKE_HEIGHT * median(cells.count[side].tolist()) for side in sides):
            continue
        deviations = np.array([_deviation(cells, at, side, rows) for side in sides])
        if np.all(deviations > SPIKE_DEVIATIONS) or np.all(deviations < -SPIKE_DEVIATIONS):
            found.append(at)
    return found


def _deviation(cells: Cells, at: int, side: Indices, rows: Sample) -> float:
    own, others = cells.count[at], cells.count[side].sum()
    rate = (cells.total[at] + cells.total[side].sum()) / (own + others)
    variance = max(rows.loss.variance_at(rate), 1e-9)
    difference = cells.total[at] / own - cells.total[side].sum() / others
    return float(difference / np.sqrt(variance * (1 / own + 1 / others) / rows.rows_per_weight))

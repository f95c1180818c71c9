"""From candidates to variables: profile them, set aside the unusable, bin the rest and write their codes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable, Moments
from scorecard_db.binning.binner import Binner, Draft
from scorecard_db.binning.candidates import Candidate
from scorecard_db.binning.codes_table import Coded, CodesTable
from scorecard_db.binning.counts import BinCounts
from scorecard_db.binning.special_codes import suspected_codes, telling_rare_value
from scorecard_db.binning.value_counts import NUDGE, NumberColumn, count_categories, count_cells, count_distinct
from scorecard_db.bins import MISSING, OTHER, Bins
from scorecard_db.engines.failures import rows_changed
from scorecard_db.model.card import Notice
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.cuts import Cells
from scorecard_db.progress import announce

MOSTLY_DISTINCT = 0.9
FEWEST_IDENTIFIERS = 20
EXPECTED_REPEATS = 10
"""Whole numbers drawn by chance would repeat this often. If none does, they number the rows."""
_IDENTIFIER_NAME = re.compile(r"(?i:(?:^|[^a-z])(?:id|key|no|nr|number|index))$|[a-z](?:Id|ID)$|^(?i:id)[^a-z]")


@dataclass
class Findings:
    """What the card will say of columns, besides their points."""

    dropped: dict[str, str] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    def notice(self, variable: str | None, message: str) -> None:
        self.notices.append(Notice(variable=variable, message=message))


def draft_bins(candidates: Sequence[Candidate], binner: Binner, findings: Findings) -> list[Draft]:
    announce("profiling the columns", 0.05)
    source = binner.rows.source
    drafts = {each.name: Draft(each, each.own_bins()) for each in candidates if each.has_own_bins}
    numeric = [each for each in candidates if not each.has_own_bins and not each.is_categorical]
    nudges = {"left": NUDGE, "right": -NUDGE}
    columns = [NumberColumn(each.column.sql, each.special, nudges[each.options.closed]) for each in numeric]
    profiles = list(zip(numeric, count_cells(binner.rows, columns), strict=True))
    # A table of rates and counts has one row a value by design.
    is_grouped = binner.rows.target.weight is not None and binner.rows.target.kind == "fractional"
    suspects = [
        (each, cells)
        for each, cells in profiles
        if not (each.named or is_grouped) and _may_number_rows(each.name, cells)
    ]
    distinct = count_distinct(source, [each.column.sql for each, _ in suspects])
    for (candidate, cells), values in zip(suspects, distinct, strict=True):
        if values == cells.rows.sum():
            findings.dropped[candidate.name] = "it is an identifier: every row has its own whole number"

    announce("binning", 0.25)
    for candidate, cells in profiles:
        if candidate.name not in findings.dropped:
            drafts[candidate.name] = binner.ranges(candidate, cells)
            if message := suspected_codes(candidate, cells, binner.rows):
                findings.notice(candidate.name, message)
            if binner.style != "raw" and (message := telling_rare_value(candidate, cells, binner.rows)):
                findings.notice(None, message)
    categorical = [each for each in candidates if not each.has_own_bins and each.is_categorical]
    for of_numbers in (False, True):
        some = [each for each in categorical if (each.column.value_type in ("number", "date")) == of_numbers]
        counted = count_categories(binner.rows, [each.column.sql for each in some], of_numbers)
        for candidate, found in zip(some, counted, strict=True):
            is_distinct = FEWEST_IDENTIFIERS <= found.filled_rows < found.distinct / MOSTLY_DISTINCT
            if is_distinct and not is_grouped and not (candidate.named and binner.rows.target.weight):
                findings.dropped[candidate.name] = (
                    f"it is an identifier or free text: {found.distinct:,} values in {found.filled_rows:,} rows"
                )
            else:
                drafts[candidate.name] = binner.groups(candidate, found)
    return [drafts[each.name] for each in candidates if each.name in drafts]


def write_codes(drafts: Sequence[Draft], binner: Binner) -> tuple[CodesTable, list[Floats], list[BinnedVariable]]:
    """Every count on the card is taken from these codes, which come from the CASE that scoring uses."""
    announce("writing the bin codes", 0.3)
    rows = binner.rows
    columns = [Coded(draft.candidate.column.sql, draft.bins, draft.standardise) for draft in drafts]
    # A card of base points alone is fitted on one constant column.
    columns = columns or [Coded(rows.source.engine.dialect.double(0), Bins(value_type="number"))]
    w = rows.w if rows.target.weight else None
    table = CodesTable(rows.source, columns, rows.standard_y, w, rows.rows, rows.loss)
    counts, value_sums = table.counts(), table.value_sums
    if counts[0][0].sum() != rows.rows:
        raise rows_changed(rows.source.description, "If it draws rows at random, or is being written to, fit a copy.")
    variables = []
    for column, (draft, sums) in enumerate(zip(drafts, counts, strict=False)):
        variable = BinnedVariable(
            draft.candidate, rows, draft.bins, column, np.arange(sums.shape[1]), BinCounts(*sums), draft.shape
        )
        stated = draft.candidate.options.smoothing
        variable = replace(variable, smoothing=draft.smoothing if stated is None else stated)
        if draft.standardise:
            mean, square, product = value_sums[column] / (variable.count[0] or 1)
            covariance = product - mean * variable.total[0] / (variable.count[0] or 1)
            variable = replace(variable, moments=Moments(*draft.standardise, mean, square - mean**2, covariance))
        variables.append(variable)
    return table, counts, variables


def why_constant(variable: BinnedVariable) -> str:
    """For a variable that leaves nothing to fit."""
    filled = np.flatnonzero(variable.count)
    if len(filled) > 1:
        return "it has too few rows outside one bin"
    bin_id = variable.bins.ids[filled[0]]
    if bin_id in (MISSING, OTHER):
        return "it is always missing" if bin_id == MISSING else "all its categories are rare"
    shaped = f" and the shape {variable.options.shape}" * (variable.options.shape not in ("auto", "none"))
    return f"it has one bin: it is constant, or no cut suits min_share{shaped}"


def _may_number_rows(name: str, cells: Cells) -> bool:
    rows = float(cells.rows.sum())
    if rows < FEWEST_IDENTIFIERS or len(cells.finite.rows) < len(cells.rows):
        return False
    if not cells.whole or np.any(cells.rows > cells.span + 1):
        return False
    span = float(cells.highest[-1]) - float(cells.lowest[0]) + 1
    return bool(_IDENTIFIER_NAME.search(name)) or (rows >= 100 and rows**2 / 2 / span >= EXPECTED_REPEATS)

"""From candidates to variables: profile them, set aside the unusable, bin the rest and write their codes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable, Moments
from scorecard_db.binning.binner import Binner, Draft
from scorecard_db.binning.candidates import Candidate
from scorecard_db.binning.codes_table import Coded, CodesTable
from scorecard_db.binning.counts import BinCounts
from scorecard_db.binning.derived import all_candidates
from scorecard_db.binning.left_off import (
    A_DATE,
    are_numbered_dates,
    are_written_dates,
    is_free_text,
    may_number_rows,
    protected_attribute,
    sensitive_attribute,
)
from scorecard_db.binning.special_codes import (
    category_codes_notice,
    codes_notice,
    suspected_codes,
    telling_rare_value,
    with_codes_found,
)
from scorecard_db.binning.value_counts import count_categories
from scorecard_db.bins import MISSING, OTHER, Bins
from scorecard_db.data.sample import Sample
from scorecard_db.data.sums import count_distinct
from scorecard_db.engines.failures import rows_changed
from scorecard_db.model.card import Notice
from scorecard_db.numerics.arrays import Floats
from scorecard_db.progress import announce
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec


@dataclass
class Findings:
    """What the card will say of columns, besides their points."""

    dropped: dict[str, str] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    codes: dict[str, list[str]] = field(default_factory=dict)
    """The special codes that were detected, by variable."""

    def notice(self, variable: str | None, message: str) -> None:
        self.notices.append(Notice(variable=variable, message=message))

    def notices_of_card(self) -> tuple[Notice, ...]:
        """Each once, and without those on variables that were dropped."""
        codes = {name: values for name, values in self.codes.items() if name not in self.dropped}
        notices = [Notice(message=codes_notice(codes))] if codes else []
        return tuple(dict.fromkeys(each for each in (*notices, *self.notices) if each.variable not in self.dropped))


def draft_columns(binner: Binner, roles: Roles, spec: Spec, findings: Findings) -> list[Draft]:
    """The bins of every column that may be a variable."""
    candidates, unusable = all_candidates(binner.rows, roles, spec)
    findings.dropped |= unusable
    return draft_bins(candidates, binner, findings)


def draft_bins(candidates: Sequence[Candidate], binner: Binner, findings: Findings) -> list[Draft]:
    """Count each candidate's values, leave off those that do not belong on a card, and bin the rest."""
    announce("profiling the columns", 0.05)
    for message in binner.rows.notices:
        findings.notice(None, message)
    numbers = _numeric_drafts([each for each in candidates if not each.is_categorical], binner, findings)
    categories = _categorical_drafts([each for each in candidates if each.is_categorical], binner, findings)
    drafts = {draft.candidate.name: draft for draft in (*numbers, *categories)}
    for name, draft in drafts.items():
        for message in _notices_on(draft.candidate, binner):
            findings.notice(name, message)
    return [drafts[each.name] for each in candidates if each.name in drafts]


def _numeric_drafts(candidates: Sequence[Candidate], binner: Binner, findings: Findings) -> Iterator[Draft]:
    rows = binner.rows
    # Under `raw`, the user asked for a plain regression on the values.
    profiled = with_codes_found(candidates, rows, detects=binner.style != "raw")
    suspects = [
        each
        for each, _ in profiled
        if not (each.named or _is_grouped(rows)) and each.cells and may_number_rows(each.name, each.cells)
    ]
    distinct = count_distinct(rows.source.engine, rows.source.relation, [each.column.sql for each in suspects])
    identifiers = {each.name for each, (values, filled) in zip(suspects, distinct, strict=True) if values == filled}

    announce("binning", 0.25)
    for candidate, detected in profiled:
        name, cells = candidate.name, candidate.cells
        assert cells
        is_date = not candidate.is_asked_for and are_numbered_dates(name, cells)
        if candidate.has_own_bins:
            yield Draft(candidate, candidate.own_bins())
        elif is_date and binner.style != "raw":
            findings.dropped[name] = A_DATE
        elif name in identifiers:
            findings.dropped[name] = "it is an identifier: every row has its own whole number"
        else:
            yield binner.ranges(candidate, cells)
            if is_date:
                findings.notice(name, "it looks like a date or a period, so future rows will lie beyond its range.")
            if detected:
                findings.codes[name] = list(map(candidate.bins().spell, detected))
            if candidate.options.special != () and (
                message := suspected_codes(candidate, cells, rows, binner.style == "raw")
            ):
                findings.notice(name, message)
            if binner.style != "raw" and (message := telling_rare_value(candidate, cells, rows)):
                findings.notice(None, message)
            if notice := category_codes_notice(candidate, cells, rows):
                findings.notice(*notice)


def _categorical_drafts(candidates: Sequence[Candidate], binner: Binner, findings: Findings) -> Iterator[Draft]:
    rows = binner.rows
    yield from (Draft(each, each.own_bins()) for each in candidates if each.has_own_bins)
    for of_numbers in (False, True):
        some = [
            each
            for each in candidates
            if not each.has_own_bins and (each.column.value_type in ("number", "date")) == of_numbers
        ]
        counted = count_categories(rows, [each.column.sql for each in some], of_numbers)
        for candidate, found in zip(some, counted, strict=True):
            if candidate.column.value_type == "text":
                named = [*candidate.codes, *(candidate.order or ())]
                found = found.with_spellings_joined(named, candidate.ignores_case)
            name, may_be_distinct = candidate.name, _is_grouped(rows) or (candidate.named and rows.target.weight)
            if not (candidate.is_asked_for or of_numbers) and are_written_dates(found):
                findings.dropped[name] = A_DATE
            elif is_free_text(found) and not may_be_distinct:
                findings.dropped[name] = (
                    f"it is an identifier or free text: {found.distinct:,} values in {found.filled_rows:,} rows"
                )
            else:
                is_whole = 0 < len(found.values) == found.distinct
                yield binner.groups(replace(candidate, counted=found if is_whole else None), found)
                listed = {*(candidate.order or found.values), *candidate.codes}
                if unlisted := [repr(value) for value in found.values if value not in listed]:
                    findings.notice(
                        name, f"its order leaves out {', '.join(unlisted[:5])}, so they share the other bin."
                    )


def _is_grouped(rows: Sample) -> bool:
    """A table of rates and counts has one row a value by design."""
    return rows.target.weight is not None and rows.target.kind == "fractional"


def _notices_on(candidate: Candidate, binner: Binner) -> Iterator[str]:
    if candidate.is_protected:
        yield "it is listed as protected, and is on the card only because include names it."
    elif attribute := protected_attribute(candidate.name) or sensitive_attribute(candidate.name):
        yield f"its name says that it holds {attribute}. Check that you may score that, or list it in protected."
    shape = candidate.options.shape
    if shape in ("auto", "none") or (candidate.shapes_itself and candidate.options.groups and binner.style != "raw"):
        return
    if binner.style == "raw":
        yield f'shape = "{shape}" does not apply under encoding = "raw". Bound its coefficient instead.'
    elif not candidate.has_order and shape != "monotone":
        yield f'shape = "{shape}" does not apply to it, since its categories have no order. Give one with order.'


def write_codes(drafts: Sequence[Draft], binner: Binner) -> tuple[CodesTable, list[Floats], list[BinnedVariable]]:
    """Every count on the card is taken from these codes, which come from the CASE that scoring uses."""
    announce("writing the bin codes", 0.3)
    rows = binner.rows
    w = rows.w if rows.target.weight else None
    table = CodesTable(rows.source, coded_columns(drafts, rows), rows.standard_y, w, rows.rows, rows.loss)
    counts = table.counts()
    if counts[0][0].sum() != rows.rows:
        raise rows_changed(rows.source.description, "If it draws rows at random, or is being written to, fit a copy.")
    return table, counts, binned_variables(drafts, rows, dict(enumerate(counts)), table.value_sums)


def coded_columns(drafts: Sequence[Draft], rows: Sample) -> list[Coded]:
    """A card of base points alone is fitted on one constant column."""
    dialect = rows.source.engine.dialect
    columns = [Coded(each.candidate.column.sql_for(each.bins, dialect), each.bins, each.standardise) for each in drafts]
    return columns or [Coded(dialect.double(0), Bins(value_type="number"))]


def binned_variables(
    drafts: Sequence[Draft], rows: Sample, counts: Mapping[int, Floats], value_sums: Mapping[int, Floats]
) -> list[BinnedVariable]:
    """The drafts with their `counts`, which are given by each one's column in the table of codes."""
    variables = []
    for draft, (column, sums) in zip(drafts, counts.items(), strict=False):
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
    return variables


def why_constant(variable: BinnedVariable) -> str:
    """The reason to give for dropping a variable that leaves nothing to fit."""
    filled = np.flatnonzero(variable.count)
    if len(filled) > 1:
        return "it has too few rows outside one bin"
    bin_id = variable.bins.ids[filled[0]]
    if bin_id in (MISSING, OTHER):
        return "it is always missing" if bin_id == MISSING else "all its categories are rare"
    shaped = f" and the shape {variable.options.shape}" * (variable.options.shape not in ("auto", "none"))
    return f"it has one bin: it is constant, or no cut suits min_share{shaped}"

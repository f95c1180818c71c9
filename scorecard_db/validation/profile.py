"""The review of a table that comes before any fit: a row a column, from the counts that binning itself uses."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from warnings import catch_warnings

import numpy as np
import pandas as pd

from scorecard_db.binning.binner import Binner, Draft
from scorecard_db.binning.candidates import Candidate, find_candidates, with_stored_names
from scorecard_db.binning.counts import BinCounts
from scorecard_db.binning.drafting import Findings, draft_bins
from scorecard_db.binning.left_off import A_DATE
from scorecard_db.binning.special_codes import possible_codes
from scorecard_db.binning.value_counts import NUDGE, Categories, NumberColumn, count_categories, count_cells
from scorecard_db.bins import Bins
from scorecard_db.data.groups import NO_VALUE, Groups
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.data.sums import sums_by
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.numerics.cuts import Cells
from scorecard_db.progress import announce
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec, VariableOptions
from scorecard_db.spec.options import Period
from scorecard_db.sql import bin_case, macro
from scorecard_db.text import shortened
from scorecard_db.validation.missing_together import missing_together

QUANTILES = {"min": 0, "p01": 0.01, "p25": 0.25, "median": 0.5, "p75": 0.75, "p99": 0.99, "max": 1}
COMMONEST = 3
"""Values listed for a column, if each has over 1% of the rows."""
FENCE = 3
"""An outlier lies this many interquartile ranges beyond a quartile: Tukey's outer fence."""
LEAST_ROWS_A_PERIOD = 100
_TEXTS = ("type", "commonest", "codes", "drift_period", "missing_with", "note")

Row = dict[str, Any]


def profile_of(source: Source, roles: Roles, spec: Spec, by: str | None, period: Period | None) -> pd.DataFrame:
    """Shares, quantiles and drift count every row once. Only the IV goes by the labels and the weights."""
    spec = with_stored_names(spec, source)
    sample = Sample.for_training(source, roles, spec)
    periods = sample.groups(by, period)
    everyone = Sample.unlabelled(source) if sample.left_out or sample.target.weight else sample
    rows: dict[str, Row] = {name: {"column": name} for name in _names(source, roles, spec)}
    candidates = _candidates(source, rows, spec)

    for candidate, found in _with_categories(everyone, candidates):
        rows[candidate.name] |= _of_categories(candidate, found, everyone.rows)
    numbers = [each for each in candidates if each.column.value_type in ("number", "date")]
    counted = count_cells(everyone, [NumberColumn(each.column.sql, each.codes, NUDGE) for each in numbers])
    taken: dict[str | None, str] = {each.name: A_DATE for each in numbers if each.column.value_type == "date"}
    taken |= {by and source.find(by).name: "it gives the periods"}
    taken |= {sample.target.name: "it is the target", sample.target.weight: "it is the weight"}
    findings = Findings(dropped={name: why for name, why in taken.items() if name})
    binner = Binner(sample, "final" if sample.has_labels else "unsupervised")
    drafts = draft_bins([each for each in candidates if each.name not in taken], binner, findings)
    labelled = {draft.candidate.name: draft.candidate for draft in drafts}
    for candidate, cells in zip(numbers, counted, strict=True):
        rows[candidate.name] |= _of_numbers(candidate, cells, labelled.get(candidate.name), sample)

    announce("counting the bins", 0.6)
    if by or sample.has_labels:
        for draft, counts in zip(drafts, _count_bins(sample, drafts, periods), strict=True):
            rows[draft.candidate.name] |= _drift(counts, periods) | (_iv(counts, sample) if sample.has_labels else {})
    partly_missing = [each.column for each in candidates if 0 < rows[each.name]["missing"] < 1]
    for name, others in missing_together(source, partly_missing).items():
        rows[name]["missing_with"] = ", ".join(others)
    notices = [(each.variable, each.message) for each in findings.notices if each.variable]
    for name, message in [*findings.dropped.items(), *notices]:
        if name in rows:
            rows[name]["note"] = "; ".join(filter(None, [rows[name].get("note"), message.rstrip(".")]))

    columns = ["column", "type", "missing", "distinct", *QUANTILES, "commonest", "codes", "outliers"]
    columns += ["iv"] * sample.has_labels + ["drift", "drift_period"] * bool(by) + ["missing_with", "note"]
    frame = pd.DataFrame([dict.fromkeys(_TEXTS, "") | row for row in rows.values()], columns=columns)
    return frame.astype({"distinct": "Int64", "outliers": "Int64"})


def _names(source: Source, roles: Roles, spec: Spec) -> list[str]:
    include = spec.include if roles.include is None else roles.include
    names = [column.name for column in source.columns] if include is None else include
    excluded = {source.find(name).name for name in roles.exclude}
    return [stored for name in names if (stored := source.find(name).name) not in excluded]


def _candidates(source: Source, rows: dict[str, Row], spec: Spec) -> list[Candidate]:
    """Every column that has values to count. One that a fit would refuse is counted as text, with the refusal."""
    blank = Sample.unlabelled(source).target

    def found(names: Sequence[str], options: Spec) -> tuple[list[Candidate], dict[str, str]]:
        own = options.model_copy(update={"constraints": (), "selection": Spec().selection, "protected": ()})
        return find_candidates(source, blank, Roles(None, include=tuple(names)), own)

    reasons: dict[str, str] = {}
    text = [name for name in rows if source.find(name).kind == "text" or name in source.unusable]
    with catch_warnings(action="ignore", category=ScorecardWarning):
        with suppress(ScorecardError):
            source.infer(text)  # Looks at all the text columns in one pass, and remembers.
        for name in text:
            try:
                reasons |= found([name], spec)[1]
            except ScorecardError as refusal:
                reasons[name] = str(refusal).rstrip(".")
    as_text = {name: VariableOptions(type="categorical") for name in reasons}
    readable = [name for name in rows if name not in source.unusable]
    candidates, unread = found(readable, spec.model_copy(update={"variables": spec.variables | as_text}))
    for each in candidates:
        is_category = each.is_categorical and each.column.value_type == "number"
        rows[each.name]["type"] = "category" if is_category else each.column.value_type
    for name, reason in (unread | reasons).items():
        rows[name] |= {"type": "mixed" if name in readable and name not in unread else "other", "note": reason}
    # As if no column were included by name, so that identifiers and dates are pointed out.
    return [replace(each, named=each.name in spec.variables, is_asked_for=False) for each in candidates]


def _with_categories(sample: Sample, candidates: Sequence[Candidate]) -> Iterator[tuple[Candidate, Categories]]:
    for numeric in (False, True):
        some = [each for each in candidates if (each.column.value_type in ("number", "date")) == numeric]
        yield from zip(some, count_categories(sample, [each.column.sql for each in some], numeric), strict=True)


def _of_categories(candidate: Candidate, found: Categories, rows: int) -> Row:
    top = [at for at in np.argsort(-found.count, kind="stable")[:COMMONEST] if found.count[at] > max(1, rows / 100)]
    labels = shortened([_spelled(candidate, found.values[at]) for at in top], 30)
    shares = found.count[top] / rows
    return {
        "missing": (rows - found.filled_rows) / rows,
        "distinct": found.distinct,
        "commonest": ", ".join(f"{label} ({share:.0%})" for label, share in zip(labels, shares, strict=True)),
    }


def _of_numbers(candidate: Candidate, cells: Cells, drafted: Candidate | None, sample: Sample) -> Row:
    """Quantiles and outliers are of the values that are not codes."""
    codes = []
    if drafted and drafted.cells and not drafted.is_categorical:
        may_have_more = candidate.options.special != () and not candidate.has_own_bins
        codes = [*drafted.codes, *(possible_codes(drafted, drafted.cells, sample) if may_have_more else ())]
    cells = cells.without([*candidate.codes, *codes])
    row: Row = {"codes": ", ".join(_spelled(candidate, code) for code in dict.fromkeys(codes))}
    if not len(cells.finite.count):
        return row
    quantiles = dict(zip(QUANTILES, candidate.profiled(cells).quantiles(*QUANTILES.values()), strict=True))
    if candidate.column.value_type == "date":
        first, last = (_spelled(candidate, quantiles[end]) for end in ("min", "max"))
        return row | {"note": f"it runs from {first} to {last}"}
    reach = FENCE * (quantiles["p75"] - quantiles["p25"]) or np.finfo(float).max / 4
    is_outside = (cells.highest < quantiles["p25"] - reach) | (cells.lowest > quantiles["p75"] + reach)
    return row | quantiles | {"outliers": round(cells.rows[is_outside].sum())}


def _spelled(candidate: Candidate, value: Any) -> str:
    try:
        return value if isinstance(value, str) else Bins(value_type=candidate.column.value_type).spell(value)
    except (OverflowError, ValueError):
        return str(value)  # Such as the date infinity.


def _count_bins(sample: Sample, drafts: Sequence[Draft], periods: Groups) -> list[BinCounts]:
    """Count each draft's bins by period.

    [period, bin] for each draft. `rows` counts every row, and `count` and `bad` those that have a label.
    """
    source, dialect = sample.given, sample.given.engine.dialect
    key, if_labelled, weighted = (
        macro("validate/profile.sql", name, dialect) for name in ("key", "if_labelled", "weighted")
    )
    keys, sizes = [], [len(draft.bins.ids) for draft in drafts]
    for draft, size in zip(drafts, sizes, strict=True):
        positions = {bin_id: str(position) for position, bin_id in enumerate(draft.bins.ids)}
        case = bin_case(draft.bins, draft.candidate.column.sql_for(draft.bins, dialect), positions, dialect, typed=True)
        keys.append(key(periods.sql, size, case))
    measures = ["1", if_labelled(sample.y, sample.w), weighted(sample.standard_y, sample.w)]
    found, parts = sums_by(source.engine, source.relation, keys, measures), len(periods.labels)
    return [
        BinCounts(*sums.dense(parts * size).reshape(3, parts, size)) for sums, size in zip(found, sizes, strict=True)
    ]


def _iv(counts: BinCounts, sample: Sample) -> Row:
    terms = counts.summed().iv(rows_per_weight=sample.rows_per_weight, continuous=not sample.loss.has_classes)
    return {"iv": float(terms.sum())}


def _drift(counts: BinCounts, periods: Groups) -> Row:
    """The PSI of the period that differs most from all the others, once what chance would give is allowed for."""
    dated = [at for at, label in enumerate(periods.labels) if label != NO_VALUE]
    total, found = counts.rows[dated].sum(axis=0), []
    for at in dated:
        own, others = counts.rows[at], total - counts.rows[at]
        if min(own.sum(), others.sum()) >= LEAST_ROWS_A_PERIOD:
            psi = float(BinCounts(own, own, own).psi(others).sum())
            by_chance = (np.count_nonzero(total) - 1) * (1 / own.sum() + 1 / others.sum())
            found.append((round(psi - by_chance, 9), at, psi))
    return {"drift": max(found)[2], "drift_period": periods.labels[max(found)[1]]} if found else {}

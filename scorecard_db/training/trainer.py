"""The one place that orders the steps: profile, bin, select, fit, scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.binner import Binner, Style
from scorecard_db.binning.candidates import find_candidates, no_variables, with_stored_names
from scorecard_db.binning.codes_table import CodesTable
from scorecard_db.binning.shapes import freed_for_constraints, names_bin_ids, shaped_by_own_rates, shaped_without_a_fit
from scorecard_db.binning.working_set import take_working_set
from scorecard_db.data.sample import Sample
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import CardRecord, Characteristic, Step, Target
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.progress import announce
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.training.assembly import assemble, counted
from scorecard_db.training.checks import check_size
from scorecard_db.training.encoding import encode, is_smoothed
from scorecard_db.training.final_fit import settle
from scorecard_db.training.pinning import pinned
from scorecard_db.training.profiling import Findings, draft_bins, why_constant, write_codes
from scorecard_db.training.refinement import refine
from scorecard_db.training.selection import filtered, select, stepwise_rules


@dataclass(frozen=True)
class Binned:
    """Bins and their counts, with no fit."""

    variables: tuple[Characteristic, ...]
    dropped: dict[str, str]
    target: Target | None
    spec: Spec


def train(rows: Sample, roles: Roles, spec: Spec) -> CardRecord:
    spec, findings = with_stored_names(spec, rows.given), Findings()
    # The matrices are small: BLAS threads gain nothing on them, and spin against the engine's.
    with threadpool_limits(1, "blas"):
        style: Style = "raw" if spec.model.encoding == "raw" else "fine" if is_smoothed(spec) else "final"
        table, counts, variables = _bin(Binner(rows, style), roles, spec, findings)
        variables = _fittable(variables, spec, findings)
        if not variables and spec.include != ():
            raise no_variables(findings.dropped)
        announce("taking the working set", 0.45)
        fitter = _fitter(table, counts, rows, spec)
        variables, near = _refined(filtered(variables, fitter, spec, findings), fitter, spec, findings)
        steps: list[Step] = []
        if variables and (rules := stepwise_rules(spec, variables)):
            encoded = [encode(variable, spec) for variable in variables]
            check_size(sum(each.term.size for each in encoded))
            selected, steps = select(encoded, fitter, rules, spec, findings)
            variables, near = [each for each in variables if each.name in selected.design.slices], selected.effects
        announce("fitting", 0.8 if steps else 0.55)
        settled = settle(variables, near, fitter, spec, findings)
        if not settled.encoded:
            findings.notice(None, f"No variable earned a place, so every row gets the base points.{_hint(rows)}")
        announce("scaling", 0.95)
        return assemble(settled, steps, rows, table, fitter, spec, findings)


def bin_columns(rows: Sample, roles: Roles, spec: Spec) -> Binned:
    """Each column binned on its own. Without a target, optimal binning becomes quantile binning."""
    spec, findings = with_stored_names(spec, rows.given), Findings()
    spec = spec.model_copy(update={"model": spec.model.model_copy(update={"encoding": "woe"})})
    variables = _bin(Binner(rows, "final" if rows.has_labels else "unsupervised"), roles, spec, findings)[2]
    if not variables:
        raise no_variables(findings.dropped)
    target = rows.target if rows.has_labels else None
    return Binned(tuple(map(counted, variables)), findings.dropped, target, pinned(spec, variables, rows.target.weight))


def _bin(
    binner: Binner, roles: Roles, spec: Spec, findings: Findings
) -> tuple[CodesTable, list[Floats], list[BinnedVariable]]:
    candidates, unusable = find_candidates(binner.rows.source, binner.rows.target, roles, spec)
    findings.dropped |= unusable
    table, counts, variables = write_codes(draft_bins(candidates, binner, findings), binner)
    if binner.style == "fine":
        return table, counts, [replace(each, provisional=each.candidate.is_mergeable) for each in variables]
    if binner.style == "final":
        variables = [shaped_without_a_fit(each, spec.model.encoding) for each in variables]
    return table, counts, variables


def _fittable(variables: Sequence[BinnedVariable], spec: Spec, findings: Findings) -> list[BinnedVariable]:
    kept = []
    for variable in variables:
        if encode(variable, spec).term.size:
            kept.append(variable)
        else:
            why = findings.dropped[variable.name] = why_constant(variable)
            if variable.candidate.constraints or variable.candidate.shapes_itself:
                findings.notice(None, f"{variable.name!r} has a constraint or a shape, but was left out: {why}.")
    if unusable := [name for name in spec.selection.force if name in findings.dropped]:
        raise ScorecardError(f"{unusable[0]!r} is forced, but {findings.dropped[unusable[0]]}. Take it out of force.")
    return kept


def _fitter(table: CodesTable, counts: Sequence[Floats], rows: Sample, spec: Spec) -> Fitter:
    patterns = take_working_set(table, counts, spec.model.working_set, rows.target.kind == "binary")
    # SQP without constraints is Newton's method.
    fitter = Fitter(patterns, table, "sqp" if spec.model.solver == "auto" else spec.model.solver, rows.null_intercept)
    if not table.valued:
        # The counts already give the exact gradient of the model that has only an intercept.
        by_code = {at: np.append(rows.mean * sums[1] - sums[2], 0) / rows.count for at, sums in enumerate(counts)}
        fitter.learn(Effects(rows.null_intercept, {}), Effects(0.0, by_code))
    return fitter


def _refined(
    variables: list[BinnedVariable], fitter: Fitter, spec: Spec, findings: Findings
) -> tuple[list[BinnedVariable], Effects | None]:
    if not is_smoothed(spec) or not variables:
        return variables, None
    is_pinned = all(each.candidate.has_own_bins and each.smoothing is not None for each in variables)
    if is_pinned and spec.selection.criterion != "auto":
        return [shaped_by_own_rates(each, merges=False) for each in variables], None
    announce("smoothing the fine bins", 0.5)
    variables, near = refine(variables, fitter, spec, findings)
    variables = _fittable(variables, spec, findings)
    if any(each.provisional and names_bin_ids(each) for each in variables):
        # Bin ids mean the bins of the card that the user saw: the one without what names them.
        seen = settle(variables, near, fitter, spec, findings)
        variables, near = [each.variable for each in seen.encoded], seen.fit.effects
    variables = [freed_for_constraints(replace(each, provisional=False)) for each in variables]
    return _fittable(variables, spec, findings), near


def _hint(rows: Sample) -> str:
    if rows.count >= rows.rows / 2:
        return ""
    return f' The weights add up to {rows.count:,.4g} rows; if they are not counts, set weights = "sampling".'

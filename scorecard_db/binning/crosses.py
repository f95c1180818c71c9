"""Crossed characteristics as candidates: a small table on the bands of two variables."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product

from pydantic import ValidationError

from scorecard_db.binning.binner import Binner, Draft
from scorecard_db.binning.candidates import Candidate, left_off_by_name, stored_name
from scorecard_db.binning.drafting import Findings, draft_columns
from scorecard_db.bins import MISSING, OTHER, Bins, special_id
from scorecard_db.data.sources import Source, TypedColumn
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_CELLS
from scorecard_db.model.values import cell_sql
from scorecard_db.model.variable import NO_BAND, Axis
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec, VariableOptions
from scorecard_db.spec.crossing import Bands

READING_KEYS = {"expression", "type", "closed", "ignore_case", "special_labels", "reason"}
"""The keys of a variable's own table that also hold where it is crossed."""


def draft_variables(binner: Binner, roles: Roles, spec: Spec, findings: Findings) -> list[Draft]:
    """The bins of every candidate: columns, derived characteristics, and crosses whose bands the spec gives."""
    source = binner.rows.source
    wanted = wanted_crosses(source, roles, spec, findings)
    drafts = draft_columns(binner, *without_crosses(source, roles, spec, spec.crosses), findings)
    singles = {draft.candidate.name for draft in drafts}
    return drafts + [_cross_draft(name, binner, spec, singles, findings) for name in wanted]


def wanted_crosses(source: Source, roles: Roles, spec: Spec, findings: Findings) -> dict[str, tuple[str, str]]:
    """The spec's crosses that are candidates, each with the names of its two variables."""
    include, wanted = spec.include if roles.include is None else roles.include, {}
    if not spec.crosses:
        return {}
    included, excluded = (
        {stored_name(name, spec, source) for name in names or ()} for names in (include, roles.exclude)
    )
    for name, crossed in spec.crosses.items():
        if source.has(name):
            raise ScorecardError(f"the cross {name!r} has the name of a column. Give it another.")
        if name in excluded or (include is not None and name not in included):
            continue
        try:
            first, second = (stored_name(each, spec, source) for each in crossed)
        except ScorecardError as error:
            raise ScorecardError(f"the cross {name!r} names a variable that cannot be found: {error}") from None
        if first == second or {first, second} & spec.crosses.keys():
            raise ScorecardError(f"the cross {name!r} needs two different variables, and neither can be a cross.")
        if include is None and (barred := left_off_by_name(source, [first, second], spec, periods=False)):
            findings.dropped[name] = "it crosses {!r}, which is left off: {}".format(*next(iter(barred.items())))
        else:
            wanted[name] = first, second
    required = {*spec.selection.force, *(each.name for each in spec.constraints)}
    if absent := sorted(required & spec.crosses.keys() - wanted.keys()):
        raise ScorecardError(
            f"{absent[0]!r} is forced or constrained, but is not a candidate. Include it, or take it out of the spec."
        )
    return wanted


def without_crosses(source: Source, roles: Roles, spec: Spec, crosses: Collection[str]) -> tuple[Roles, Spec]:
    """The roles and the spec with no mention of these crosses."""
    if not crosses:
        return roles, spec

    def others(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in names if stored_name(name, spec, source) not in crosses)

    changes: dict[str, object] = {
        "variables": {name: options for name, options in spec.variables.items() if name not in crosses},
        "constraints": tuple(each for each in spec.constraints if each.name not in crosses),
    }
    include = spec.include if roles.include is None else roles.include
    changes |= {} if include is None else {"include": others(include)}
    if spec.selection.force:
        changes["selection"] = spec.selection.model_copy(update={"force": others(spec.selection.force)})
    return replace(roles, include=None, exclude=others(roles.exclude)), spec.model_copy(update=changes)


def finer_axes(names: Sequence[str], drafts: Sequence[Draft], binner: Binner, spec: Spec) -> list[Draft]:
    """Fine bins for those of these variables that the drafts have none for."""
    fine = {each.candidate.name for each in drafts if binner.style == "fine" or each.candidate.has_own_bins}
    lacking = [name for name in dict.fromkeys(names) if name not in fine]
    return _draft_axes(lacking, Binner(binner.rows, "fine"), spec) if lacking else []


def _draft_axes(names: Sequence[str], binner: Binner, spec: Spec) -> list[Draft]:
    """The bins of variables that are to be crossed, whether or not they are candidates themselves."""
    variables = {name: options for name, options in spec.variables.items() if not options.cross}
    alone, findings = Spec(model=spec.model, binning=spec.binning, variables=variables), Findings()
    drafts = draft_columns(binner, Roles(None, include=tuple(names)), alone, findings)
    for name, reason in findings.dropped.items():
        raise ScorecardError(f"{name!r} cannot be crossed: {reason.rstrip('.')}.")
    return drafts


def axis_of(candidate: Candidate, bins: Bins, bands: Sequence[int], carried: bool) -> Axis:
    reason, expression = candidate.options.wording(candidate.name), candidate.column.expression
    return Axis(
        name=candidate.name, expression=expression, binning=bins, bands=tuple(bands), reason=reason, carried=carried
    )


def cell_bins(axes: tuple[Axis, Axis]) -> Bins:
    labels = [[axis.label(band) for band in range(axis.size)] for axis in axes]
    cells = tuple(f"{first}; {second}" for first, second in product(*labels))
    return Bins(value_type="number", cuts=tuple(range(1, len(cells))), cells=cells)


def _cross_draft(name: str, binner: Binner, spec: Spec, singles: Collection[str], findings: Findings) -> Draft:
    source, options = binner.rows.source, spec.options_for(name)
    sides = [
        _side(stored_name(crossed, spec, source), bands, name, binner, spec, singles)
        for crossed, bands in zip(options.cross or (), options.bands or (), strict=True)
    ]
    axes = sides[0][1], sides[1][1]
    if min(axis.size for axis in axes) < 2 or axes[0].size * axes[1].size > MAX_CELLS:
        raise ScorecardError(
            f"the cross {name!r} has {axes[0].size} by {axes[1].size} bands. Give each variable at least 2, "
            f"and the table at most {MAX_CELLS:,} cells."
        )
    for candidate, _ in sides:
        if candidate.is_protected or any(left_off_by_name(source, [candidate.name], Spec())):
            findings.notice(name, f"it crosses {candidate.name!r}, a protected attribute, and only include keeps it.")
    values = [candidate.column.sql_for(axis.binning, source.engine.dialect) for candidate, axis in sides]
    column, bins = TypedColumn(name, "number", False, cell_sql(axes, values, source.engine.dialect)), cell_bins(axes)
    options = options.model_copy(update={"cuts": bins.cuts, "shape": "none", "special": None, "special_points": "fit"})
    constraints = tuple(each for each in spec.constraints if each.name == name)
    candidate = Candidate(column, options, constraints, named=True, shapes_itself=False, is_asked_for=True, cross=axes)
    return Draft(candidate, bins)


def _side(
    name: str, bands: Bands, cross: str, binner: Binner, spec: Spec, singles: Collection[str]
) -> tuple[Candidate, Axis]:
    own = spec.variables.get(name, VariableOptions())
    keys = own.model_dump(include=READING_KEYS - {"type"} | {"special"}, exclude_unset=True)
    keys |= bands.model_dump(include={"cuts", "groups", "special"}, exclude_none=True) | {"special_points": "fit"}
    if own.order and bands.groups:
        keys["order"] = [category for group in bands.groups for category in group]
    banded = spec.model_copy(update={"variables": spec.variables | {name: VariableOptions(**keys)}})
    (draft,) = _draft_axes([name], binner, banded)
    by_id = {MISSING: bands.missing, OTHER: bands.other}
    by_id |= {special_id(position): band for position, band in enumerate(bands.special_bands)}
    listed = [bin_id if bin_id >= 0 else by_id.get(bin_id, NO_BAND) for bin_id in draft.bins.ids]
    carried = name not in singles if bands.carried is None else bands.carried
    try:
        return draft.candidate, axis_of(draft.candidate, draft.bins, listed, carried)
    except ValidationError:
        raise ScorecardError(
            f"in the cross {cross!r}, the bands of {name!r} skip a number. Number them from 0 up."
        ) from None

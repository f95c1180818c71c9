"""Derived characteristics as candidates: the columns that each expression reads, and its SQL over the training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from scorecard_db.binning.candidates import Candidate, candidate_of, find_candidates, left_off_by_name, stored_name
from scorecard_db.binning.special_codes import with_codes_found
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source, TypedColumn
from scorecard_db.data.sources.relation import folded
from scorecard_db.errors import ScorecardError
from scorecard_db.expressions import Operand, expression_sql
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec, VariableOptions

_MOST_UNTIDY_SPELLINGS = 20
"""Of one text column, those that an expression's SQL tidies as training did."""


def all_candidates(sample: Sample, roles: Roles, spec: Spec) -> tuple[list[Candidate], dict[str, str]]:
    """The columns and the derived characteristics that may be variables, and the reason for each that cannot."""
    source, derived = sample.source, spec.expressions
    if not derived:
        return find_candidates(source, sample.target, roles, spec)
    include = spec.include if roles.include is None else roles.include
    included = None if include is None else list(dict.fromkeys(stored_name(name, spec, source) for name in include))
    excluded = [stored_name(name, spec, source) for name in roles.exclude]
    wanted = [name for name in derived if name not in excluded and (included is None or name in included)]
    # A derived characteristic with a column's name takes that column's place.
    hidden = [name for name in (*excluded, *derived) if source.has(name)]
    plain = None if included is None else tuple(name for name in included if name not in derived)
    of_columns = replace(roles, include=plain, exclude=tuple(hidden))
    candidates, dropped = find_candidates(source, sample.target, of_columns, _without_derived(spec, wanted))
    for column in derived_columns(sample, spec, {name: derived[name] for name in wanted}):
        read = [each.name for each in column.expression.operands] if column.expression else []
        if included is None and (barred := left_off_by_name(source, read, spec, periods=False)):
            name, reason = next(iter(barred.items()))
            dropped[column.name] = f"it is derived from {name!r}, which is left off: {reason}"
        else:
            is_protected = any(folded(name) in map(folded, spec.protected) for name in read)
            candidates.append(replace(candidate_of(column, spec, is_asked_for=True), is_protected=is_protected))
    order = included or [*(column.name for column in source.columns), *derived]
    return sorted(candidates, key=lambda each: order.index(each.name)), dropped


def derived_columns(sample: Sample, spec: Spec, texts: Mapping[str, str]) -> list[TypedColumn]:
    """Expressions, by name, as columns of the sample. A condition's SQL gives 'true', 'false' or NULL."""
    from scorecard_db.expressions.parsing import names_in_expression, parse_expression

    source, dialect = sample.source, sample.source.engine.dialect
    texts = {name: _expanded(text, spec, source, (name,)) for name, text in texts.items()}
    written = {name: names_in_expression(text, _called(name)) for name, text in texts.items()}
    stored = {each: _column_name(each, sample, name) for name, names in written.items() for each in names}
    read = {each.name: each for each in _operand_candidates(sample, spec, list(dict.fromkeys(stored.values())))}
    operands = {name: _operand(candidate) for name, candidate in read.items()}
    values = {
        name: dialect.to_text(each.column.cells or each.column.sql)
        if each.column.value_type == "text"
        else each.column.sql_for(operands[name].binning, dialect)
        for name, each in read.items()
    }
    columns = []
    for name, text in texts.items():
        own = {each: operands[stored[each]] for each in written[name]}
        expression = parse_expression(text, own, _called(name), ignore_case=spec.options_for(name).ignore_case)
        sql = expression_sql(expression, values, dialect)
        columns.append(TypedColumn(name, expression.value_type, False, sql, expression=expression))
    return columns


def _expanded(text: str, spec: Spec, source: Source, path: tuple[str, ...]) -> str:
    """The text with other derived characteristics written out. A name that is also a column means the column."""
    from scorecard_db.expressions.parsing import names_in_expression, with_names_replaced

    by_folded_name, inner = {folded(name): name for name in spec.expressions}, {}
    for written in names_in_expression(text, _called(path[-1])):
        if not source.has(written) and (name := by_folded_name.get(folded(written))):
            if name in path:
                raise ScorecardError(f"{_called(name)} depends on itself, and {source.description} has no such column.")
            inner[written] = _expanded(spec.expressions[name], spec, source, (*path, name))
    return with_names_replaced(text, inner, _called(path[-1])) if inner else text


def _column_name(written: str, sample: Sample, variable: str) -> str:
    try:
        name = sample.source.find(written).name
    except ScorecardError as error:
        raise ScorecardError(f"{_called(variable)} names a column that cannot be found: {error}") from None
    if name in (sample.target.name, sample.target.weight):
        role = "target" if name == sample.target.name else "weight"
        raise ScorecardError(f"{_called(variable)} reads {name!r}, which is the {role}. Take it out.")
    return name


def _operand_candidates(sample: Sample, spec: Spec, names: Sequence[str]) -> list[Candidate]:
    """The columns as they would be variables, with the same special codes, whether declared or detected."""
    own = {
        name: VariableOptions(**options.model_dump(include={"special"}, exclude_unset=True))
        if options.expression
        else options
        for name, options in spec.variables.items()
    }
    alone = Spec(binning=spec.binning, variables=own)
    found, unusable = find_candidates(sample.source, sample.target, Roles(None, include=tuple(names)), alone)
    for name, reason in unusable.items():
        raise ScorecardError(f"an expression reads {name!r}, which cannot be used: {reason.rstrip('.')}.")
    numbers = [each for each in found if not each.is_categorical]
    profiled = with_codes_found(numbers, sample, detects=spec.model.encoding != "raw")
    return [*(each for each, _ in profiled), *(each for each in found if each.is_categorical)]


def _operand(candidate: Candidate) -> Operand:
    if candidate.column.value_type in ("number", "date"):
        return Operand(name=candidate.name, binning=candidate.bins())
    # The cells that only end in blanks need no list. Those that mean a missing value matter most.
    untidy = [(cell, tidy) for cell, tidy in candidate.column.untidy if cell == cell.rstrip(" ")]
    listed = tuple(sorted(untidy, key=lambda pair: bool(pair[1]))[:_MOST_UNTIDY_SPELLINGS])
    plain = {"special": (), "special_labels": (), "ordered": False, "untidy": listed}
    return Operand(name=candidate.name, binning=candidate.bins(groups=()).model_copy(update=plain))


def _without_derived(spec: Spec, derived: Sequence[str]) -> Spec:
    """The spec of the plain columns. A constraint on a derived characteristic that is left out stays, to be refused."""
    force = tuple(name for name in spec.selection.force if name not in derived)
    return spec.model_copy(
        update={
            "include": None,
            "variables": {name: options for name, options in spec.variables.items() if not options.expression},
            "constraints": tuple(each for each in spec.constraints if each.name not in derived),
            "selection": spec.selection.model_copy(update={"force": force}),
        }
    )


def _called(variable: str) -> str:
    return f"the expression of {variable!r}"

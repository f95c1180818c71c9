"""The spec that fits a card again: every choice that training made, written down."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.crosses import READING_KEYS
from scorecard_db.bins import EPOCH, LETTER_CODES, MISSING, OTHER, Bins, Value
from scorecard_db.expressions import Expression
from scorecard_db.model.variable import Axis
from scorecard_db.spec import Spec, VariableOptions
from scorecard_db.spec.crossing import Bands
from scorecard_db.spec.options import Selection, Shape


class GivenBins(NamedTuple):
    """Bins that the trainer did not choose, such as the intervals of boosted trees."""

    name: str
    bins: Bins
    shape: Shape = "none"
    turn: int | None = None
    smoothing: float | None = None
    cross: tuple[Axis, Axis] | None = None


def pinned(
    spec: Spec,
    variables: Sequence[BinnedVariable | GivenBins],
    weight: str | None,
    offset: BinnedVariable | None = None,
) -> Spec:
    names = tuple(variable.name for variable in variables)
    own = {variable.name: _options(variable, spec) for variable in variables}
    read: dict[str, dict[str, Any]] = {}
    for name, keys in (*_operands(variables, spec), *_axes(variables, spec), *_offset(offset, spec)):
        read[name] = read.get(name, {}) | keys
    return spec.model_copy(
        update={
            "format": 2,
            "include": names,
            **({"weight": weight} if weight or spec.weight else {}),
            "constraints": tuple(each for each in spec.constraints if each.name in names),
            "variables": own | {name: VariableOptions(**keys) for name, keys in read.items() if name not in own},
            "selection": Selection(criterion="none"),
        }
    )


def _expression(variable: BinnedVariable | GivenBins) -> Expression | None:
    return variable.candidate.column.expression if isinstance(variable, BinnedVariable) else None


def _cross(variable: BinnedVariable | GivenBins) -> tuple[Axis, Axis] | None:
    return variable.candidate.cross if isinstance(variable, BinnedVariable) else variable.cross


def _axes(variables: Sequence[BinnedVariable | GivenBins], spec: Spec) -> Iterator[tuple[str, dict[str, Any]]]:
    """How each variable of a cross is read, which it must keep though it may not be on the card itself."""
    for axis in (axis for variable in variables for axis in _cross(variable) or ()):
        keys = spec.variables.get(axis.name, VariableOptions()).model_dump(include=READING_KEYS, exclude_unset=True)
        keys |= {"expression": axis.expression.text} if axis.expression else {}
        if axis.binning.ordered:
            keys["order"] = [pinned_cell(each, axis.binning) for group in axis.binning.groups or () for each in group]
        if keys:
            yield axis.name, keys


def _offset(offset: BinnedVariable | None, spec: Spec) -> Iterator[tuple[str, dict[str, Any]]]:
    """The offset is no variable of the fit, but keeps its own keys, such as its expression and its reason."""
    if offset and (options := spec.variables.get(offset.name)):
        yield from _operands([offset], spec)
        derived = {"expression": expression.text} if (expression := _expression(offset)) else {}
        yield offset.name, options.model_dump(exclude_unset=True) | derived


def _bands(axis: Axis) -> Bands:
    bins, by_id = axis.binning, dict(zip(axis.binning.ids, axis.bands, strict=True))
    keys = _bin_keys(bins) | {"missing": by_id[MISSING]} | ({"other": by_id[OTHER]} if OTHER in by_id else {})
    keys |= {"special_bands": axis.bands[-len(bins.special) :]} if bins.special else {}
    return Bands(**keys, carried=axis.carried)


def _bin_keys(bins: Bins) -> dict[str, Any]:
    """Its cuts or groups, and any special codes."""
    keys: dict[str, Any] = {"cuts": [pinned_cut(cut, bins) for cut in bins.cuts]}
    if bins.groups is not None:
        keys = {"groups": [[pinned_cell(value, bins) for value in group] for group in bins.groups]}
    pools = ([pinned_cell(code, bins) for code in pool] for pool in bins.code_pools)
    return keys | ({"special": [pool if pool[1:] else pool[0] for pool in pools]} if bins.special else {})


def _operands(variables: Sequence[BinnedVariable | GivenBins], spec: Spec) -> Iterator[tuple[str, dict[str, Any]]]:
    """How each column that an expression reads is typed, and which of its values are codes."""
    crossed = [axis.expression for variable in variables for axis in _cross(variable) or ()]
    for expression in filter(None, (*map(_expression, variables), *crossed)):
        for name, bins in ((each.name, each.binning) for each in expression.operands):
            given, keys = spec.variables.get(name, VariableOptions()), dict[str, Any]()
            if bins.value_type == "number":
                keys["special"] = [pinned_cell(code, bins) for code in bins.codes]
            elif bins.special:
                keys["special"] = list(map(bins.spell, bins.codes))
            if bins.strays_missing or (bins.value_type == "text" and (given.type or given.groups or given.order)):
                keys["type"] = "numeric" if bins.strays_missing else "categorical"
            if keys:
                yield name, keys


def _options(variable: BinnedVariable | GivenBins, spec: Spec) -> VariableOptions:
    bins, given = variable.bins, spec.variables.get(variable.name, VariableOptions())
    keys: dict[str, Any] = given.model_dump(exclude_unset=True, exclude={"turn"})
    if expression := _expression(variable):
        keys["expression"] = expression.text
    keys |= {} if variable.smoothing is None else {"smoothing": variable.smoothing}
    if axes := _cross(variable):
        return VariableOptions(**keys | {"cross": [axis.name for axis in axes], "bands": list(map(_bands, axes))})
    keys |= {key: value for key, value in _bin_keys(bins).items() if key != "cuts" or spec.model.encoding != "raw"}
    if bins.ordered:
        keys["order"] = [cell for group in keys["groups"] for cell in group]
    binds = spec.model.encoding == "woe" or spec.model.solver not in ("newton", "lbfgs")
    if spec.model.encoding != "raw" and (bins.has_order or variable.shape != "none"):
        keys["shape"] = variable.shape if binds else "none"
    if variable.turn is not None and bins.groups is None and binds:
        keys["turn"] = pinned_cut(bins.cuts[variable.turn - (bins.closed == "left")], bins)
    elif variable.turn is not None and bins.ordered and bins.groups and binds:
        keys["turn"] = bins.spell(bins.groups[variable.turn][0])
    if isinstance(variable, BinnedVariable):
        # Detected codes add treatments, and `stable_by` changes some.
        taken, asked = variable.options, spec.options_for(variable.name)
        keys |= {key: getattr(taken, key) for key in ("missing", "other") if getattr(taken, key) != getattr(asked, key)}
        keys |= {"special_points": taken.special_points} if isinstance(taken.special_points, tuple) else {}
    return VariableOptions(**keys)


def pinned_cut(cut: float, bins: Bins) -> object:
    """A cut as a spec writes it."""
    return EPOCH + timedelta(days=cut) if bins.value_type == "date" else cut


def pinned_cell(value: Value, bins: Bins) -> object:
    """A category or a special code as a spec writes it."""
    if bins.value_type == "boolean" and value in ("true", "false"):
        return value == "true"
    if bins.value_type == "date" or value in LETTER_CODES.values():
        return bins.spell(value)
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value

"""Which columns may become variables, each with the options that the spec gives it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import chain

from pydantic import ValidationError

from scorecard_db.bins import EPOCH, Bins, Value, ValueType
from scorecard_db.data.labels import canonical, fold
from scorecard_db.data.sources import Source, TypedColumn
from scorecard_db.data.sources.spellings import tidied
from scorecard_db.data.sources.types import Declared
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_VARIABLES
from scorecard_db.model.card import Target
from scorecard_db.roles import Roles
from scorecard_db.spec import Constraint, Spec, VariableOptions


@dataclass(frozen=True)
class Candidate:
    column: TypedColumn
    options: VariableOptions
    constraints: tuple[Constraint, ...]
    named: bool
    """The user asked for it, so it is not taken for an identifier."""
    shapes_itself: bool
    """Its shape is in its own table of the spec, and not inherited."""

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_categorical(self) -> bool:
        return _declared(self.options) == "categorical" or self.column.value_type in ("text", "boolean")

    @property
    def special(self) -> tuple[Value, ...]:
        return tuple(map(self.value, self.options.special or ()))

    @property
    def has_own_bins(self) -> bool:
        return self.options.cuts is not None or self.options.groups is not None

    @property
    def is_mergeable(self) -> bool:
        """Whether its bins are the trainer's to choose."""
        return not self.has_own_bins and (self.is_categorical or self.options.method == "optimal")

    def value(self, cell: object) -> Value:
        """A value from the spec, as this variable's type."""
        try:
            is_tidied = self.column.is_tidied and isinstance(cell, str)
            return _as_value(tidied(str(cell)) if is_tidied else cell, self.column.value_type)
        except (ValueError, KeyError, OverflowError):
            raise ScorecardError(
                f"the spec gives {self.name!r} the value {cell!r}, which is not a {self.column.value_type}. Correct it."
            ) from None

    def bins(
        self, cuts: Iterable[float] = (), groups: Iterable[Iterable[Value]] | None = None, finite_only: bool = False
    ) -> Bins:
        grouped = None if groups is None else tuple(map(tuple, groups))
        listed = {"", *self.special, *chain(*grouped or ())}
        try:
            return Bins(
                value_type=self.column.value_type,
                cuts=tuple(map(float, cuts)),
                closed=self.options.closed,
                groups=grouped,
                special=self.special,
                finite_only=finite_only,
                stored_as_text=self.column.stored_as_text,
                strays_missing=self.column.strays_missing,
                untidy=tuple(
                    (cell, tidy) for cell, tidy in self.column.untidy if tidy in listed and cell not in listed
                ),
            )
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ScorecardError(f"the bins of {self.name!r} are not valid: {problem}. Correct the spec.") from None

    def own_bins(self) -> Bins:
        if self.options.groups is not None:
            return self.bins(groups=[dict.fromkeys(map(self.value, group)) for group in self.options.groups])
        if self.is_categorical:
            raise ScorecardError(f"{self.name!r} has cuts, but holds {self.column.value_type}. Give it groups instead.")
        return self.bins(float(self.value(cut)) for cut in self.options.cuts or ())


def with_stored_names(spec: Spec, source: Source) -> Spec:
    """The spec with each name as the source spells it. A name that it lacks is refused."""

    def stored(name: str, where: str) -> str:
        try:
            return source.find(name).name
        except ScorecardError as error:
            raise ScorecardError(f"{where} names a column that cannot be found: {error}") from None

    variables = {stored(name, "the spec's [variables]"): options for name, options in spec.variables.items()}
    if len(variables) < len(spec.variables):
        raise ScorecardError("the spec's [variables] has two tables for one column. Join them.")
    changed: dict[str, object] = {"variables": variables} if variables else {}
    if spec.constraints:
        renamed = (each.model_copy(update={"name": stored(each.name, "a constraint")}) for each in spec.constraints)
        changed["constraints"] = tuple(renamed)
    if spec.selection.force:
        force = tuple(stored(name, "selection.force") for name in spec.selection.force)
        changed["selection"] = spec.selection.model_copy(update={"force": force})
    return spec.model_copy(update=changed)


def find_candidates(source: Source, target: Target, roles: Roles, spec: Spec) -> tuple[list[Candidate], dict[str, str]]:
    """The candidates, and the reason for each column that cannot be one."""
    taken = {target.name: "target", target.weight: "weight"}
    include = spec.include if roles.include is None else roles.include
    included = None if include is None else list(dict.fromkeys(source.find(name).name for name in include))
    excluded = {source.find(name).name for name in roles.exclude}
    if misplaced := [name for name in included or () if name in taken]:
        raise ScorecardError(f"include names {misplaced[0]!r}, which is the {taken[misplaced[0]]}. Take it out.")
    names = [column.name for column in source.columns] if included is None else included
    names = [name for name in names if name not in excluded and name not in taken]
    if len(names) > MAX_VARIABLES:
        raise ScorecardError(f"{len(names):,} candidates is past the limit of {MAX_VARIABLES:,}. Name some in include.")
    required = {*spec.selection.force, *(each.name for each in spec.constraints)}
    if absent := sorted(required - set(names)):
        raise ScorecardError(
            f"{absent[0]!r} is forced or constrained, but is not a candidate. Include it, or take it out of the spec."
        )

    declared = {name: kind for name, options in spec.variables.items() if (kind := _declared(options))}
    declared = {name: kind for name, kind in declared.items() if not _has_date_cuts(spec.variables[name])}
    candidates, dropped = [], {}
    for name, column in source.infer(names, declared).items():
        if isinstance(column, str):
            dropped[name] = column
        elif column.value_type == "date" and included is None:
            dropped[name] = "it is a date, and every future row would fall in one bin; name it in include to use it"
        else:
            constraints = tuple(each for each in spec.constraints if each.name == name)
            named = included is not None or name in spec.variables or name in required
            shapes_itself = name in spec.variables and "shape" in spec.variables[name].model_fields_set
            candidates.append(Candidate(column, spec.options_for(name), constraints, named, shapes_itself))
    return candidates, dropped


def no_variables(dropped: Mapping[str, str]) -> ScorecardError:
    reasons = "".join(f"{name!r}: {why}. " for name, why in list(dropped.items())[:5])
    return ScorecardError(f"no column can be a variable. {reasons}Check the source, include and exclude.")


def _declared(options: VariableOptions) -> Declared | None:
    if options.cuts is not None:
        return "numeric"
    return "categorical" if options.groups is not None else options.type


def _has_date_cuts(options: VariableOptions) -> bool:
    return any(isinstance(cut, date) for cut in options.cuts or ())


def _as_value(cell: object, value_type: ValueType) -> Value:
    if value_type == "boolean":
        return {"1": "true", "0": "false"}[canonical(fold(str(cell)))]
    if value_type == "text":
        return cell if isinstance(cell, str) else str(cell).lower().removesuffix(".0")
    if value_type == "date" and isinstance(cell, str | date):
        return float((date.fromisoformat(str(cell)[:10]) - EPOCH).days)
    if value_type == "date" or isinstance(cell, date):
        raise ValueError(cell)
    return float(str(cell)) + 0.0

"""Which columns may become variables, each with the options that the spec gives it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from scorecard_db.binning.left_off import A_DATE, TO_USE_IT, protected_attribute
from scorecard_db.binning.value_counts import Categories
from scorecard_db.bins import EPOCH, FIRST_DAY, LAST_DAY, LETTER_CODES, Bins, Spellings, Value, ValueType
from scorecard_db.data.labels import canonical, fold
from scorecard_db.data.sources import Source, TypedColumn
from scorecard_db.data.sources.relation import folded
from scorecard_db.data.sources.spellings import tidied
from scorecard_db.data.sources.types import Declared
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_BINS, MAX_VARIABLES
from scorecard_db.model.card import Target
from scorecard_db.model.variable import Axis
from scorecard_db.numerics.cuts import Cells
from scorecard_db.roles import Roles
from scorecard_db.spec import Constraint, Spec, VariableOptions
from scorecard_db.spec.options import Treatment
from scorecard_db.sql.categories import category_of

LARGEST_USUAL_COUNT = 50
"""Whole numbers that are often larger are amounts, and are labelled as ranges."""
NEGLIGIBLE_CUT = 1e-3
"""A cut this near to 0, with no value in between, only sets 0 apart."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that may become a variable, with the options that the spec gives it."""

    column: TypedColumn
    options: VariableOptions
    constraints: tuple[Constraint, ...]
    named: bool
    """The spec mentions it, so it is not taken for an identifier."""
    shapes_itself: bool
    """Its shape is in its own table of the spec, and not inherited."""
    is_asked_for: bool = False
    """It is included, forced, constrained or binned by hand, so it is not left off as a date or a copy."""
    is_protected: bool = False
    cross: tuple[Axis, Axis] | None = None
    cells: Cells | None = None
    """A number's values without its special codes, once they have been counted."""
    counted: Cells | Categories | None = None
    """All its values, special codes included, if they have been counted and none was left out."""

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_categorical(self) -> bool:
        return _declared(self.options) == "categorical" or self.column.value_type in ("text", "boolean")

    @property
    def ignores_case(self) -> bool:
        return self.options.ignore_case and self.column.value_type == "text"

    @cached_property
    def order(self) -> tuple[Value, ...] | None:
        """Its categories from first to last, if the spec or the column's type orders them."""
        if self.options.order is not None:
            return tuple(each for each in dict.fromkeys(map(self.value, self.options.order)) if each not in self.codes)
        declared = self.column.order
        if declared is None or self.has_own_bins or not self.is_categorical or len(declared) > MAX_BINS:
            return None
        return tuple(each for each in dict.fromkeys(map(self.value, declared)) if each not in (*self.codes, ""))

    @property
    def has_order(self) -> bool:
        """Whether its bins have neighbours, as ranges and ordered categories do."""
        return self.order is not None or not (self.is_categorical or self.cross)

    @cached_property
    def special(self) -> tuple[Value | tuple[Value, ...], ...]:
        """An entry a special bin: its code, or its pooled codes."""
        declared = self.options.special or ()
        return tuple(tuple(map(self.value, each)) if isinstance(each, tuple) else self.value(each) for each in declared)

    @property
    def codes(self) -> tuple[Value, ...]:
        return tuple(code for each in self.special for code in (each if isinstance(each, tuple) else (each,)))

    @property
    def has_own_bins(self) -> bool:
        return self.options.cuts is not None or self.options.groups is not None

    @property
    def is_mergeable(self) -> bool:
        """Whether its bins are the trainer's to choose."""
        return not self.has_own_bins and (self.is_categorical or self.options.method == "optimal")

    def profiled(self, cells: Cells, detected: Sequence[float] = ()) -> Self:
        """A copy that has its counted values. The `detected` ones become special codes, after those that it has."""
        options, points = self.options, self.options.special_points
        if detected:
            special = (*(options.special or ()), *(int(code) if code.is_integer() else code for code in detected))
            fitted: Treatment = "fit"
            points = (*points, *[fitted] * len(detected)) if isinstance(points, tuple) else points
            options = options.model_copy(update={"special": special, "special_points": points})
        return replace(self, options=options, cells=cells.without(detected))

    def quantiles(self, *shares: float) -> list[float]:
        """Quantiles of its finite values, to the grid's three digits. It must be profiled, and have such values."""
        assert self.cells
        cells = self.cells.finite
        found = np.searchsorted(np.cumsum(cells.count) / cells.count.sum(), np.array(shares) - 1e-9)
        found = found.clip(max=len(cells.count) - 1)
        return [
            float((cells.lowest if share < 0.5 else cells.highest)[at]) for share, at in zip(shares, found, strict=True)
        ]

    @property
    def is_interaction(self) -> bool:
        """A crossed characteristic whose weights are only what is left once a variable's own effect is taken out."""
        return self.cross is not None and not all(axis.carried for axis in self.cross)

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
        cuts, grouped = tuple(map(float, cuts)), None if groups is None else tuple(map(tuple, groups))
        try:
            return Bins(
                value_type=self.column.value_type,
                cuts=cuts,
                closed=self.options.closed,
                groups=grouped,
                ordered=grouped is not None and self.order is not None,
                special=self.special,
                special_labels=self._special_labels(),
                unit=self.column.unit,
                training_range=self._training_range if grouped is None else None,
                **self._wording(cuts),
                finite_only=finite_only,
                stored_as_text=self.column.stored_as_text,
                strays_missing=self.column.strays_missing,
                untidy=self._untidy(["", *map(str, chain(self.codes, *grouped or ()))]) if self.column.untidy else (),
                ignore_case=self.ignores_case,
            )
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise ScorecardError(f"the bins of {self.name!r} are not valid: {problem}. Correct the spec.") from None

    def _untidy(self, listed: Sequence[str]) -> Spellings:
        """The training file's untidy cells that belong to a listed category."""
        by_category = {category_of(each, self.ignores_case): each for each in listed}
        known = {each: each for each in listed}
        found = (
            (cell, known.get(tidy, by_category.get(category_of(tidy, self.ignores_case))))
            for cell, tidy in self.column.untidy
        )
        return tuple((cell, category) for cell, category in found if category is not None and cell not in known)

    @cached_property
    def _training_range(self) -> tuple[float, float] | None:
        if not self.cells or not len(self.cells.finite.count):
            return None
        low, high = self.quantiles(0.001, 0.999)
        return None if self.column.value_type == "date" and not FIRST_DAY <= low <= high <= LAST_DAY else (low, high)

    def _special_labels(self) -> tuple[str, ...]:
        labels = {}
        for code, label in self.options.special_labels.items():
            # Labels in [binning] are for every variable, and need not suit this one's type.
            with suppress(ScorecardError):
                labels[self.value(code)] = label
        pools = (each if isinstance(each, tuple) else (each,) for each in self.special)
        found = tuple(", ".join(dict.fromkeys(labels[code] for code in pool if code in labels)) for pool in pools)
        return found if any(found) else ()

    def _wording(self, cuts: tuple[float, ...]) -> dict[str, Any]:
        """What lets the labels of counts, flags and a spike at zero read naturally."""
        if not self.cells or not len(self.cells.count) or self.column.value_type != "number":
            return {}
        cells, lowest, highest = self.cells, float(self.cells.lowest[0]), float(self.cells.highest[-1])
        least = lowest if lowest in (0, 1) else None
        is_small = cells.count[np.abs(cells.highest) <= LARGEST_USUAL_COUNT].sum() >= 0.9 * cells.count.sum()
        is_often_zero = lowest == 0 and cells.count[0] >= 0.05 * cells.count.sum()
        if cells.whole and ((lowest <= 1 and is_small) or is_often_zero or highest - lowest <= 12):
            return {"whole": True, "ends": (least, highest if highest == lowest + 1 else None)}
        at_zero = np.flatnonzero((cells.lowest == 0) & (cells.highest == 0))
        if len(at_zero) and (next_value := cells.lowest[at_zero[0] + 1 :][:1]).size:
            tiny = next((cut for cut in cuts if 0 < cut <= next_value[0]), None)
            if tiny is not None and tiny < NEGLIGIBLE_CUT * min(highest, 1):
                return {"zero_cut": tiny, "ends": (least, None)}
        return {}

    def own_bins(self) -> Bins:
        if self.options.groups is not None:
            return self.bins(groups=[dict.fromkeys(map(self.value, group)) for group in self.options.groups])
        if self.is_categorical:
            raise ScorecardError(f"{self.name!r} has cuts, but holds {self.column.value_type}. Give it groups instead.")
        return self.bins(float(self.value(cut)) for cut in self.options.cuts or ())


def stored_name(name: str, spec: Spec, source: Source) -> str:
    """A variable's name as the source spells it, or else as the spec's table of a derived or crossed one does."""
    derived = [each for each in (*spec.expressions, *spec.crosses) if folded(each) == folded(name)]
    return derived[0] if derived and not source.has(name) else source.find(name).name


def with_stored_names(spec: Spec, source: Source) -> Spec:
    """The spec with each name as the source spells it. A name that it lacks is refused."""

    def stored(name: str, where: str) -> str:
        try:
            return stored_name(name, spec, source)
        except ScorecardError as error:
            raise ScorecardError(f"{where} names a column that cannot be found: {error}") from None

    variables = {stored(name, "the spec's [variables]"): options for name, options in spec.variables.items()}
    if len(variables) < len(spec.variables):
        raise ScorecardError("the spec's [variables] has two tables for one column. Join them.")
    changed: dict[str, object] = {"variables": variables} if variables else {}
    if spec.offset:
        changed["offset"] = stored(spec.offset, "the spec's offset")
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
    dropped = {} if included is not None else left_off_by_name(source, names, spec)
    candidates = []
    for name, column in source.infer(
        [name for name in names if name not in dropped], declared, missing_codes=True
    ).items():
        if isinstance(column, str):
            dropped[name] = column
        elif column.value_type == "date" and included is None:
            dropped[name] = A_DATE
        else:
            candidates.append(candidate_of(column, spec, is_asked_for=included is not None or name in required))
    return candidates, dropped


def left_off_by_name(source: Source, names: Sequence[str], spec: Spec, *, periods: bool = True) -> dict[str, str]:
    """The reason for each of these columns that is protected, or that gives the `periods` of stable_by."""
    protected = {source.find(name).name for name in spec.protected}
    period = periods and spec.selection.stable_by and source.find(spec.selection.stable_by).name
    reasons = {}
    for name in names:
        if name in protected:
            reasons[name] = f"it is listed as protected; {TO_USE_IT}"
        elif attribute := protected_attribute(name):
            reasons[name] = f"its name says that it holds {attribute}, which lenders may seldom score; {TO_USE_IT}"
        elif name == period:
            reasons[name] = "it gives the periods of stable_by"
    return reasons


def candidate_of(column: TypedColumn, spec: Spec, is_asked_for: bool) -> Candidate:
    name, options = column.name, spec.options_for(column.name)
    own_keys = spec.variables[name].model_fields_set if name in spec.variables else set()
    is_number = column.value_type == "number" and _declared(options) != "categorical"
    # The codes in [binning] are those of columns. A difference that happens to be -9 is no code.
    if (not is_number or (column.expression and options.special)) and "special" not in own_keys:
        options = options.model_copy(update={"special": None, "special_points": "fit"})
    if column.value_type == "boolean" and options.groups is None and options.order is None and "shape" in own_keys:
        options = options.model_copy(update={"order": (False, True)})
    if column.description and not options.description:
        options = options.model_copy(update={"description": column.description})
    constraints = tuple(each for each in spec.constraints if each.name == name)
    candidate = Candidate(column, options, constraints, is_asked_for or name in spec.variables, "shape" in own_keys)
    is_directed = options.shape not in ("auto", "none", "monotone")
    if is_directed and candidate.shapes_itself and not candidate.has_order and options.groups is None:
        raise ScorecardError(
            f'{name!r} has shape = "{options.shape}", but its categories have no order. '
            "List them from first to last in order, or give it groups."
        )
    is_protected = folded(name) in map(folded, spec.protected)
    return replace(candidate, is_asked_for=is_asked_for or candidate.has_own_bins, is_protected=is_protected)


def no_variables(dropped: Mapping[str, str]) -> ScorecardError:
    reasons = "".join(f"{name!r}: {why}. " for name, why in list(dropped.items())[:5])
    return ScorecardError(f"no column can be a variable. {reasons}Check the source, include and exclude.")


def _declared(options: VariableOptions) -> Declared | None:
    if options.cuts is not None:
        return "numeric"
    return "categorical" if options.groups is not None or options.order is not None else options.type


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
    return LETTER_CODES.get(str(cell).upper()) or float(str(cell)) + 0.0

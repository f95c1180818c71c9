"""From a row's columns to each characteristic's value and bin, in SQL and in Python."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, TypeVar

from scorecard_db.bins import MISSING, OTHER, Bins, Value
from scorecard_db.errors import ScorecardError
from scorecard_db.expressions import expression_sql
from scorecard_db.model.base import Input, Stage, sum_sql
from scorecard_db.model.card import Characteristic
from scorecard_db.model.variable import NO_BAND, Axis, Variable
from scorecard_db.sql import Dialect, bin_case

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

    from scorecard_db.model.matching import Matcher

_Value = TypeVar("_Value")


class CharacteristicValues:
    """The columns that some characteristics read, and what each characteristic makes of them.

    Scoring, conversion and validation all find values and bins here. An argument `values` has one for each of `inputs`:
    in SQL what `Input.read` gives, and in Python an array of doubles or strings.
    """

    def __init__(self, characteristics: Sequence[Characteristic]) -> None:
        self.characteristics = characteristics
        uses: dict[str, list[Input]] = {}
        for characteristic in characteristics:
            for use in _inputs_of(characteristic):
                uses.setdefault(use.name, []).append(use)
        self.inputs = {name: _shared(each) if each[1:] else each[0] for name, each in uses.items()}

    def sql(self, values: Sequence[str], dialect: Dialect) -> list[str]:
        """Each characteristic's value, as the rules of its bins test it."""
        by_name = self._by_name(values)
        return [self._sql_of(each, by_name, dialect) for each in self.characteristics]

    def stage(self, values: Sequence[str], dialect: Dialect) -> tuple[list[Stage], list[str]]:
        """A stage that computes each of those values once, if any needs computing, and SQL for them after it."""
        computed = self.sql(values, dialect)
        if set(computed) <= set(values):
            return [], computed
        columns = {f"v{index}": sql for index, sql in enumerate(computed)}
        notes = {alias: _note(each) for alias, each in zip(columns, self.characteristics, strict=True)}
        return [Stage("derived", columns, notes, fenced=dialect.lateral)], [f"s.{alias}" for alias in columns]

    def arrays(self, values: Sequence["pa.Array"]) -> list["pa.Array"]:
        """Each characteristic's values, computed in Python."""
        by_name = self._by_name(values)
        return [array_of(each, by_name) for each in self.characteristics]

    def bin_id_sql(self, values: Sequence[str], dialect: Dialect) -> list[str]:
        return [
            bin_case(each.binning, value, {id: dialect.integer(id) for id in each.binning.ids}, dialect, typed=True)
            for each, value in zip(self.characteristics, self.sql(values, dialect), strict=True)
        ]

    def positions(self, arrays: Sequence["pa.Array"]) -> list["NDArray[np.integer]"]:
        """From what `arrays` gives, each row's bin as a position in the characteristic's `bins`."""
        return [matcher.positions(array) for matcher, array in zip(self._matchers, arrays, strict=True)]

    def row(self, values: Sequence[Value | None]) -> Sequence[Value | None]:
        """What `arrays` gives for one row, from and as Python values."""
        if self._are_the_inputs:
            return values
        by_name = self._by_name(values)
        return [self._value_of(each, by_name) for each in self.characteristics]

    def row_positions(self, row: Sequence[Value | None]) -> list[int]:
        """From what `row` gives, each characteristic's bin as a position in its `bins`."""
        return [matcher.position(value) for matcher, value in zip(self._matchers, row, strict=True)]

    def _value_of(self, variable: Variable, values: Mapping[str, Value | None]) -> Value | None:
        if not (variable.expression or variable.cross):
            return values[variable.column or variable.name]
        from scorecard_db.model.matching import array_of_one

        operands = {each.name: array_of_one(values[each.name], each.binning) for each in variable.operands}
        return array_of(variable, operands)[0].as_py()  # type: ignore[no-any-return]

    @cached_property
    def _are_the_inputs(self) -> bool:
        columns = [None if each.expression or each.cross else each.column or each.name for each in self.characteristics]
        return columns == list(self.inputs)

    def _sql_of(self, variable: Variable, values: Mapping[str, str], dialect: Dialect) -> str:
        if variable.cross:
            return cell_sql(variable.cross, [self._sql_of(axis, values, dialect) for axis in variable.cross], dialect)
        if variable.expression:
            return expression_sql(variable.expression, values, dialect, variable.binning)
        name = variable.column or variable.name
        return self.inputs[name].tested(values[name], variable.binning, dialect)

    def _by_name(self, values: Sequence[_Value]) -> dict[str, _Value]:
        return dict(zip(self.inputs, values, strict=True))

    @cached_property
    def _matchers(self) -> list["Matcher"]:
        return [_matcher(each.binning) for each in self.characteristics]


def cell_sql(axes: tuple[Axis, Axis], values: Sequence[str], dialect: Dialect) -> str:
    """The number of a row's cell, or NULL, from each axis's value as the rules of its bins test it."""
    cases = []
    for axis, value, stride in zip(axes, values, (axes[1].size, 1), strict=True):
        outcomes = ("NULL" if band == NO_BAND else dialect.double(band * stride) for band in axis.bands)
        by_id = dict(zip(axis.binning.ids, outcomes, strict=True))
        cases.append(bin_case(axis.binning, value, by_id, dialect, typed=True))
    return sum_sql(cases)


def _cell_array(axes: tuple[Axis, Axis], values: Mapping[str, "pa.Array"]) -> "pa.Array":
    import numpy as np
    import pyarrow as pa

    first, second = (np.take(axis.bands, _matcher(axis.binning).positions(array_of(axis, values))) for axis in axes)
    return pa.array(np.where((first == NO_BAND) | (second == NO_BAND), np.nan, first * axes[1].size + second))


@lru_cache(maxsize=256)
def _matcher(bins: Bins) -> "Matcher":
    from scorecard_db.model.matching import Matcher

    return Matcher(bins)


def array_of(variable: Variable, values: Mapping[str, "pa.Array"]) -> "pa.Array":
    """A variable's values, from those of the columns by name."""
    if variable.cross:
        return _cell_array(variable.cross, values)
    if variable.expression is None:
        return values[variable.column or variable.name]
    from scorecard_db.expressions.in_python import expression_array

    return expression_array(variable.expression, values)


def _note(variable: Variable) -> str:
    if variable.cross:
        return f"{variable.name}: the number of the cell, by {variable.cross[0].name} and {variable.cross[1].name}"
    return f"{variable.name} = {variable.expression.text}" if variable.expression else variable.name


def _inputs_of(variable: Variable) -> list[Input]:
    if variable.cross:
        return [use for axis in variable.cross for use in _inputs_of(axis)]
    if expression := variable.expression:
        # Nothing is known of how often an operand was missing or unlisted, so no share is news.
        return [
            Input(each.name, expression.with_compared_text(each.binning), unseen_share=1, is_shared=True)
            for each in expression.operands
        ]
    name, bins = variable.column or variable.name, variable.binning
    if isinstance(variable, Axis):
        # Only a value that training never saw is in no band.
        unseen = {bin_id for bin_id, band in zip(bins.ids, variable.bands, strict=True) if band == NO_BAND}
        return [Input(name, bins, bins.cuts, 0 if MISSING in unseen else None, OTHER not in unseen, is_shared=True)]
    rows = {bin.id: bin.rows for bin in variable.bins} if isinstance(variable, Characteristic) else {}
    total = sum(rows.values()) or 1
    return [Input(name, bins, bins.cuts, rows.get(MISSING, 0) / total, rows.get(OTHER, 0) / total)]


def _shared(uses: Sequence[Input]) -> Input:
    """One input for a column that several characteristics read. It lists all that any of them lists."""
    first, all_bins = next((use for use in uses if not use.is_shared), uses[0]), [use.binning for use in uses]
    if other := next((bins for bins in all_bins if bins.value_type != first.binning.value_type), None):
        raise ScorecardError(
            f"the card reads {first.name!r} both as a {first.binning.value_type} and as a {other.value_type}. "
            "Give it one type in the spec."
        )
    codes = dict.fromkeys(code for bins in all_bins for code in bins.codes)
    categories = tuple({value: None for bins in all_bins for value in bins.listed if value not in codes})
    ranges = [bins.training_range for bins in all_bins if bins.training_range]
    merged = {
        "special": (tuple(codes),) if codes else (),
        "special_labels": (),
        "untidy": tuple({cell: tidy for bins in all_bins for cell, tidy in bins.untidy}.items()),
        "stored_as_text": any(bins.stored_as_text for bins in all_bins),
        "strays_missing": any(bins.strays_missing for bins in all_bins),
        "training_range": (min(min(ranges)), max(high for _, high in ranges)) if ranges else None,
    }
    if first.binning.groups is not None:
        merged["groups"] = (categories,) if categories else ()
    edges = {edge for use in uses for edge in use.edges} | {each for each in categories if isinstance(each, float)}
    binning: Bins = first.binning.model_copy(update=merged)
    return replace(first, binning=binning, edges=tuple(sorted(edges)), is_shared=True)

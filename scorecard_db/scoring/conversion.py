"""A table's values as their bins' WOE, indicators or ids."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from scorecard_db.bins import MISSING, OTHER, special_id
from scorecard_db.errors import ScorecardError
from scorecard_db.model.base import Stage
from scorecard_db.model.bin_table import BinsRecord
from scorecard_db.model.card import Characteristic
from scorecard_db.model.values import CharacteristicValues
from scorecard_db.roles import Names, names_in
from scorecard_db.scoring.projection import Projection
from scorecard_db.scoring.query import read_values, staged_select
from scorecard_db.sql import Dialect, bin_case, macro

if TYPE_CHECKING:
    import pyarrow as pa

Form = Literal["woe", "dummy", "bin"]


class _Coded(NamedTuple):
    """One variable's new columns."""

    by_bin: dict[int, float]
    names: list[str]
    levels: list[int] | None = None
    """For indicators, the value of `by_bin` that each stands for."""


@dataclass(frozen=True)
class Conversion(Projection):
    to: Form
    values: CharacteristicValues
    coded: tuple[_Coded, ...]

    @classmethod
    def of(cls, model: BinsRecord, to: str, keep: Names = None) -> "Conversion":
        form = next((form for form in get_args(Form) if form == to), None)
        if form is None:
            raise ScorecardError(f"to= (--to) is {to!r}. Give woe, dummy or bin.")
        if form == "woe" and model.target is None:
            raise ScorecardError("these bins were made without a target, and have no WOE. Convert to dummy or bin.")
        coded = tuple(_coded(variable, form) for variable in model.variables)
        names = tuple(name for each in coded for name in each.names)
        if twice := [name for name, count in Counter(map(str.casefold, names)).items() if count > 1]:
            raise ScorecardError(f"two converted columns would be named {twice[0]!r}. Rename a variable.")
        values = CharacteristicValues(model.variables)
        return cls(list(values.inputs.values()), names_in(keep), tuple(values.inputs), names, form, values, coded)

    def arrays(self, values: Sequence["pa.Array"], rows: int) -> list["pa.Array"]:
        import numpy as np
        import pyarrow as pa

        columns = []
        for coded, positions in zip(self.coded, self.values.positions(self.values.arrays(values)), strict=True):
            found = np.array(list(coded.by_bin.values())).take(positions)
            columns += [found] if coded.levels is None else [found == level for level in coded.levels]
        return [pa.array(column.astype(np.float64 if self.to == "woe" else np.int32)) for column in columns]

    def _select(
        self, dialect: Dialect, relation: str, columns: Sequence[str], kept: Mapping[str, str], names: Sequence[str]
    ) -> str:
        values = {f"f{index}": value for index, value in enumerate(read_values(self.inputs, columns, dialect))}
        literal = dialect.double if self.to == "woe" else dialect.integer
        indicator = macro("score/indicator.sql", "indicator", dialect)
        cases, notes, results = {}, {}, []
        derived, tested = self.values.stage([f"s.{alias}" for alias in values], dialect)
        for index, (variable, coded) in enumerate(zip(self.values.characteristics, self.coded, strict=True)):
            alias, outcomes = f"b{index}", {bin_id: literal(value) for bin_id, value in coded.by_bin.items()}
            cases[alias] = bin_case(variable.binning, tested[index], outcomes, dialect, typed=True, commented=True)
            notes[alias] = variable.name
            results += [indicator(f"s.{alias}", level) for level in coded.levels] if coded.levels else [f"s.{alias}"]
        stages = [
            Stage("values", values, fenced=dialect.lateral),
            *derived,
            Stage("bins", cases, notes, self.to == "dummy"),
        ]
        return staged_select(dialect, relation, kept, stages, dict(zip(names, results, strict=True)), [])


def _coded(variable: Characteristic, to: Form) -> _Coded:
    if to != "dummy":
        return _Coded({bin.id: bin.woe if to == "woe" else bin.id for bin in variable.bins}, [f"{to}_{variable.name}"])
    pools = {bin.id: bin.id if bin.joined_to is None else bin.joined_to for bin in variable.bins}
    levels = list(dict.fromkeys(pools.values()))
    return _Coded(dict(pools), [f"{variable.name}_{_suffix(level)}" for level in levels], levels)


def _suffix(bin_id: int) -> str:
    if bin_id >= 0:
        return str(bin_id)
    return {MISSING: "missing", OTHER: "other"}.get(bin_id) or f"special{special_id(bin_id) + 1}"

"""Rows whose variables have been read once, so that labelled, unlabelled and uploaded rows can stand in one table."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pyarrow as pa

from scorecard_db.binning.codes_table import Coded, CodesTable
from scorecard_db.bins import Bins
from scorecard_db.data.sources import Source, TypedColumn
from scorecard_db.data.sources.types import Declared
from scorecard_db.data.split import TEST, TRAINING, split
from scorecard_db.data.sums import grand_sums
from scorecard_db.data.target import Outcome
from scorecard_db.model.card import Target
from scorecard_db.model.card_model import CardModel
from scorecard_db.numerics.arrays import Floats
from scorecard_db.scoring.query import scoring_select
from scorecard_db.spec.holdout import Holdout
from scorecard_db.sql import macro, render
from scorecard_db.sql.values import read_value
from scorecard_db.trees.tree_model import TreeModel

LABEL, WEIGHT = "scorecard_db_label", "scorecard_db_weight"
GUIDE, GUIDE_WEIGHT = "scorecard_db_guide", "scorecard_db_guide_weight"
MARGIN = "scorecard_db_margin"
_ROWS_A_BATCH = 50_000


@dataclass(frozen=True)
class FetchedRows:
    """Rows in Python, in an order that depends on their values alone."""

    table: pa.Table

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def values(self, name: str) -> pa.Array:
        return self.table[name].combine_chunks()

    def numbers(self, name: str) -> Floats:
        """NaN where missing."""
        return np.asarray(self.table[name].to_numpy(), dtype=float)


def as_expected(source: Source, bins: Mapping[str, Bins]) -> list[TypedColumn]:
    """The variables of a source that conforms to these bins."""
    dialect = source.engine.dialect
    tidied = macro("source/cells.sql", "as_tidied", dialect)
    return [
        TypedColumn(
            name,
            each.value_type,
            each.stored_as_text,
            tidied(read_value(source.ref(name), each.value_type, dialect, each.stored_as_text), each.untidy),
            each.strays_missing,
            each.untidy,
        )
        for name, each in bins.items()
    ]


@dataclass(frozen=True)
class TypedRows(Source):
    """Each variable's column holds what `read_value` gives. Every other column is a double of ours."""

    variables: tuple[TypedColumn, ...] = ()

    @classmethod
    def of(
        cls, source: Source, variables: Sequence[TypedColumn], own: Mapping[str, str], outcome: Outcome | None = None
    ) -> Self:
        """All the SQL is over the source. With an outcome, the rows that it uses get their LABEL and WEIGHT."""
        dialect, condition = source.engine.dialect, None
        if outcome:
            own = {LABEL: outcome.y, WEIGHT: outcome.w, **own}
            condition = macro("train/outcome.sql", "is_used", dialect)(*outcome)
        columns = [*((each.name, each.sql) for each in variables), *own.items()]
        select = render("source/select.sql", dialect, relation=source.relation, columns=columns, condition=condition)
        derived = source.derive(select)
        stored = tuple(replace(each, sql=f"t.{dialect.identifier(each.name)}") for each in variables)
        return cls(**{field.name: getattr(derived, field.name) for field in fields(Source)}, variables=stored)

    def infer(
        self, names: Iterable[str], declared: Mapping[str, Declared] | None = None
    ) -> dict[str, TypedColumn | str]:
        known = {each.name: each for each in self.variables}
        return {name: known.get(name) or TypedColumn(name, "number", False, self.ref(name)) for name in names}

    def at(self, relation: str) -> Self:
        """Other rows with the same variables."""
        return replace(self, relation=relation)

    def stored(self) -> Self:
        return self.at(self.engine.materialize(self._everything))

    def with_own(self, own: Mapping[str, str]) -> Self:
        """With these columns of ours added, or replaced."""
        names = {each.name for each in self.variables}
        kept = {column.name: self.ref(column.name) for column in self.columns if column.name not in names}
        return self.of(self, self.variables, kept | dict(own))

    def with_score(self, scoring: CardModel | TreeModel, name: str) -> Self:
        dialect, as_stored = self.engine.dialect, copy(scoring)
        # Dates are days by now, and must not be read as dates again.
        as_stored.inputs = [
            replace(term, binning=Bins(value_type="number")) if term.binning.value_type == "date" else term
            for term in scoring.inputs
        ]
        kept = {dialect.identifier(column.name): self.ref(column.name) for column in self.columns}
        columns, names = [self.ref(term.name) for term in scoring.inputs], [name, f"{name}_probability"]
        select = scoring_select(
            as_stored, dialect, self.relation, columns, kept=kept, names=names, points=False, reasons=0
        )
        return self.at(f"(\n{select}\n)")

    def coded(self, bins: Mapping[str, Bins], y: str, rows: int) -> CodesTable:
        columns = [Coded(self.ref(name), each) for name, each in bins.items()]
        return CodesTable(self, columns, y, f"t.{WEIGHT}", rows, "linear")

    def total(self, sql: str) -> float:
        return float(np.nan_to_num(grand_sums(self.engine, self.relation, [sql])[0]))

    def divide(self, share: float, seed: int, *, binary: bool) -> tuple[Self, Self]:
        """That share of the rows, and the rest. Binary labels are shared out evenly."""
        target = Target(name=LABEL, kind="binary" if binary else "continuous", bad=("1",), good=("0",))
        samples = split(self, Holdout(share=share, seed=seed), target)
        return self.at(samples[TEST].relation), self.at(samples[TRAINING].relation)

    def sample(self, max_rows: int, seed: int, *, binary: bool) -> tuple[FetchedRows, Self | None]:
        """At most about `max_rows` rows, and the rows that were left in the database, if any."""
        rows = self.total("1")
        # The split rounds within each of its parts, so it cannot leave only a few rows behind.
        chosen, rest = self.divide(min(max_rows / rows, 0.9), seed, binary=binary) if rows > max_rows else (self, None)
        return FetchedRows(
            pa.concat_tables(chosen.batches()).sort_by([(each.name, "ascending") for each in self.columns])
        ), rest

    def batches(self) -> Iterable[pa.Table]:
        texts = {each.name for each in self.variables if each.value_type in ("text", "boolean")}
        schema = pa.schema([(each.name, pa.string() if each.name in texts else pa.float64()) for each in self.columns])
        return (pa.table(batch).cast(schema) for batch in self.engine.batches(self._everything, _ROWS_A_BATCH))

    @property
    def _everything(self) -> str:
        return render("source/select.sql", self.engine.dialect, relation=self.relation)

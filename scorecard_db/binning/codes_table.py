"""The training rows as bin codes in a scratch table, and the passes that a fit makes over it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scorecard_db.binning.hessian import second_order_sums
from scorecard_db.bins import Bins
from scorecard_db.data.sources import Source
from scorecard_db.data.sums import grand_sums, sums_by
from scorecard_db.losses import Loss
from scorecard_db.model.base import sum_sql
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Design, Effects, Gradient
from scorecard_db.numerics.packing import Packing
from scorecard_db.numerics.quadratic import Quadratic
from scorecard_db.progress import advance
from scorecard_db.sql import bin_case, macro, render

PACK_CAPACITY = 256
LARGE_PACK_CAPACITY = 1_400
"""Holds two variables' fine bins. Its lookups are slow to plan, so it pays only on a large table."""
LARGE_TABLE_ROWS = 500_000

Over = Callable[[str], str]
"""Gives a relation over the table of codes, or over a slice of it. `str` gives the codes themselves."""


class Coded(NamedTuple):
    """A variable to write. Its code is its bin's position in `bins.ids`."""

    value: str
    bins: Bins
    standardise: tuple[float, float] | None = None
    """Under `raw`, the value is kept too, less this centre and over this spread."""


class CodesTable:
    def __init__(self, source: Source, columns: Sequence[Coded], y: str, w: str | None, rows: int, loss: Loss) -> None:
        self.engine, self.dialect, self.rows, self.loss = source.engine, source.engine.dialect, rows, loss
        self.w = "w" if w else self.dialect.double(1)
        sizes = [len(column.bins.ids) for column in columns]
        is_fine = rows >= LARGE_TABLE_ROWS and np.median(sizes) ** 2 > PACK_CAPACITY
        self.packing = Packing(sizes, LARGE_PACK_CAPACITY if is_fine else PACK_CAPACITY)
        self.valued = [position for position, column in enumerate(columns) if column.standardise]

        def case(position: int, outcomes: Iterable[int]) -> str:
            bins = columns[position].bins
            by_id = dict(zip(bins.ids, map(str, outcomes), strict=True))
            return bin_case(bins, f"f{position}", by_id, self.dialect, typed=True, nested=True)

        def code(position: int) -> str:
            return case(position, np.arange(self.packing.sizes[position]) * self.packing.stride[position])

        standardised = {
            position: (case(position, (int(bin_id == 0) for bin_id in column.bins.ids)), *column.standardise)
            for position, column in enumerate(columns)
            if column.standardise
        }
        packs = [sum_sql([code(position) for position in members]) for members in self.packing.members]
        values = [column.value for column in columns]
        context = {"relation": source.relation, "y": y, "w": w, "values": values, "packs": packs}
        self.name = self.engine.materialize(
            render("train/codes.sql", self.dialect, standardised=standardised, **context)
        )
        self.count = float(rows)
        """The sum of the weights, once `counts` has run."""

    def counts(self) -> list[Floats]:
        """Count each column's codes in SQL. Each array is [rows, weighted count or target total; code]."""
        measures = ["1", "w", self.product("w", "y")] if self.w == "w" else ["1", "y"]
        by_column, everything = self._sums(str, measures, range(len(self.packing.sizes)))
        kept = [0, 1, 2] if self.w == "w" else [0, 0, 1]
        self.count = float(everything[kept[1]])
        return [sums[kept] for sums in by_column.values()]

    @cached_property
    def value_sums(self) -> dict[int, Floats]:
        """For each column that keeps its value: the weighted sums of that, of its square, and of it times y."""
        if not self.valued:
            return {}
        measures = [
            self.product(self.w, f"v{column}", *by) for column in self.valued for by in ([], [f"v{column}"], ["y"])
        ]
        return dict(zip(self.valued, grand_sums(self.engine, self.name, measures).reshape(-1, 3), strict=True))

    def sums_by_score(self, points: Effects, steps_a_point: float) -> tuple[Floats, Floats, Floats]:
        """The scores that occur, as whole numbers of steps, and each one's count and total."""
        (found,) = sums_by(
            self.engine, self.name, [self._steps(points, steps_a_point)], [self.w, self.product(self.w, "y")]
        )
        return found.keys.astype(float), found.sums[0], found.sums[1]

    def sums_between(self, points: Effects, steps_a_point: float, low: float, high: float) -> Effects:
        """The weight of the rows that score from `low` to `high` steps: in all, by code, and times each value."""
        within = macro("train/outcome.sql", "weight_between", self.dialect)
        measure = within(self.w, self._steps(points, steps_a_point), low, high)
        return self._effects(str, [measure], list(points.columns))[0]

    def gradient(self, effects: Effects, columns: Iterable[int]) -> Gradient:
        advance()
        columns = list(columns)
        sums, everything = self._effects(
            lambda codes: self.fitted(effects, columns, codes=codes), ["residual", "loss"], columns
        )
        means = {column: each / self.count for column, each in sums.columns.items()}
        return Gradient(float(everything[1]) / self.count, Effects(sums.intercept / self.count, means))

    def quadratic(self, design: Design, effects: Effects) -> Quadratic:
        advance()
        loss, products = second_order_sums(self, self.fitted(effects, design.columns), design)
        return Quadratic(loss / self.count, products[-1, :-1] / self.count, products[:-1, :-1] / self.count)

    def linear_sql(self, columns: Mapping[int, Floats], constant: float = 0.0) -> str:
        """The constant, plus each column's entry for a row's code, plus its slope times the row's value."""
        tables = self.packing.tables(columns)
        constant += sum(float(table[0]) for table in tables.values() if not np.ptp(table))
        addends = []
        for pack, table in tables.items():
            if np.ptp(table):
                # With the constant inside an array, each pass has the same code, which Spark compiles once.
                addends.append(self.dialect.lookup((table + constant).tolist(), f"p{pack}"))
                constant = 0.0
        slopes = {column: float(columns[column][-1]) for column in self.valued if column in columns}
        addends += [self.product(self.dialect.double(slope), f"v{column}") for column, slope in slopes.items() if slope]
        if constant or not addends:
            addends.append(self.dialect.double(constant))
        return self.sql("bracketed", sum_sql(addends))

    def sql(self, name: str, *arguments: object) -> str:
        """One of the expressions in train/arithmetic.sql."""
        return macro("train/arithmetic.sql", name, self.dialect)(*arguments)

    def product(self, *factors: str) -> str:
        return self.sql("product", factors)

    def stored(self, columns: Sequence[int]) -> list[str]:
        """The table's columns that hold these variables."""
        packs = [f"p{pack}" for pack in self.packing.packs_of(columns)]
        return [*packs, *(f"v{column}" for column in self.valued if column in columns)]

    def _steps(self, points: Effects, steps_a_point: float) -> str:
        score = self.linear_sql(points.columns, points.intercept)
        return macro("train/outcome.sql", "score_step", self.dialect)(score, steps_a_point)

    def fitted(self, effects: Effects, columns: Sequence[int], added: Sequence[str] = (), codes: str = "") -> str:
        """A relation with these columns' codes and each row's residual. `added` is SQL for more terms of the margin."""
        context = {"codes": codes or self.name, "columns": self.stored(columns), "w": self.w, "loss": self.loss}
        margin = sum_sql([self.linear_sql(effects.columns, effects.intercept), *added])
        return render("train/fitted.sql", self.dialect, margin=margin, **context)

    def _effects(self, relation: Over, measures: Sequence[str], columns: Sequence[int]) -> tuple[Effects, Floats]:
        by_column, everything = self._sums(relation, measures, columns)
        valued = [column for column in self.valued if column in columns]
        products = [self.product(self.sql("bracketed", measures[0]), f"v{column}") for column in valued]
        slopes = (
            dict(zip(valued, grand_sums(self.engine, relation(self.name), products), strict=True)) if valued else {}
        )
        entries = {column: np.append(sums[0], slopes.get(column, 0.0)) for column, sums in by_column.items()}
        return Effects(float(everything[0]), entries), everything

    def _sums(
        self, relation: Over, measures: Sequence[str], columns: Sequence[int]
    ) -> tuple[dict[int, Floats], Floats]:
        """Each column's [measure, code], and each measure's sum over all rows."""
        packs = self.packing.packs_of(columns)
        if not packs:
            return {}, grand_sums(self.engine, relation(self.name), measures)
        slices = list(map(relation, self.engine.slices(self.name)))
        found = sums_by(self.engine, slices, [f"p{pack}" for pack in packs], measures)
        by_pack = {pack: sums.dense(self.packing.pack_sizes[pack]) for pack, sums in zip(packs, found, strict=True)}
        by_column = {
            column: np.stack([self.packing.by_code(column, sums) for sums in by_pack[self.packing.pack_of[column]]])
            for column in columns
        }
        return by_column, found[0].sums.sum(axis=1)

"""A boosted model's points, in SQL and in Python, both from the same tables."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from scorecard_db.model.base import Input, Model, Stage
from scorecard_db.model.trees import TreesRecord
from scorecard_db.numerics.arrays import Floats
from scorecard_db.spec import Scale
from scorecard_db.sql import Dialect, bin_case
from scorecard_db.trees.feature_bins import BinIds
from scorecard_db.trees.forest_sql import ForestSql
from scorecard_db.trees.shap_tables import UNITS, Forest

if TYPE_CHECKING:
    import pyarrow as pa

    from scorecard_db.model.matching import Matcher

_ENTRIES_QUICK_TO_PLAN = 5_000


class TreeModel(Model):
    """Boosted trees. A variable's points are the scale's factor x its TreeSHAP value."""

    record: TreesRecord
    scale: Scale

    def __init__(self, model: TreesRecord) -> None:
        self.record = model
        self.characteristics = model.features
        self.binned = model.binned
        self.trees = model.trees
        self.forest = Forest(model)
        self.inputs = [
            Input(feature.name, cut.bins, cut.bins.cuts, feature.missing_share, feature.unseen_share)
            for feature, cut in zip(model.features, self.forest.features, strict=True)
        ]
        self.scale = model.scale
        self.whole_points = model.scale.round
        self.typical_points = model.scale.pdo
        self.bias = model.base_margin + self.forest.expected
        exact = model.scale.offset + model.scale.factor * self.bias
        self.base_points = float(math.floor(exact + 0.5)) if self.whole_points else exact

    def stages(self, values: Sequence[str], dialect: Dialect, *, itemised: bool, readable: bool = True) -> list[Stage]:
        sql = ForestSql(self.forest, dialect)
        # A rounded score is the sum of its rounded parts, so it needs them all.
        if itemised or self.whole_points:
            between, contributions = sql.contributions()
            totals = {f"p{index}": total for index, total in enumerate(contributions)}
            notes = {
                f"p{index}": f"{variable.name}, in log-odds x {UNITS:.0e}" for index, variable in enumerate(self.inputs)
            }
        else:
            between, totals = [], {"trees": sql.leaves_reached(self.trees)}
            notes = {"trees": f"A line for each tree, after minus their mean, in log-odds x {UNITS:.0e}"}
        points = {
            alias: sql.expression("points")(total, self.scale.factor / UNITS, self.whole_points)
            for alias, total in totals.items()
        }
        bin_ids = {f"b{index}": sql.bin_id(index, value) for index, value in enumerate(values)}
        names = {f"b{index}": variable.name for index, variable in enumerate(self.inputs)}
        return [Stage("bins", bin_ids, names, fenced=True), *between, Stage("points", points, notes, fenced=True)]

    def bin_id_sql(self, values: Sequence[str], dialect: Dialect) -> list[str]:
        return [
            bin_case(each.binning, value, {id: dialect.integer(id) for id in each.binning.ids}, dialect, typed=True)
            for each, value in zip(self.binned, values, strict=True)
        ]

    @property
    def reason_codes(self) -> Mapping[str, str]:
        return self.record.spec.reasons.codes

    def slow_to_plan(self, itemised: bool) -> bool:
        return (itemised or self.whole_points) and self.forest.entries > _ENTRIES_QUICK_TO_PLAN

    def points(self, values: Sequence["pa.Array"]) -> Floats:
        exact = self.scale.factor / UNITS * self.forest.contributions(self.bin_ids(values))
        return np.floor(exact + 0.5) if self.whole_points else exact

    def bin_ids(self, values: Sequence["pa.Array"]) -> list[BinIds]:
        return [
            ids.take(matcher.positions(column)) for (matcher, ids), column in zip(self._matchers, values, strict=True)
        ]

    @cached_property
    def _matchers(self) -> list[tuple["Matcher", BinIds]]:
        from scorecard_db.model.matching import Matcher

        return [(Matcher(variable.binning), np.array(variable.binning.ids, dtype=np.int16)) for variable in self.inputs]

"""Any rows, counted in a card's frozen bins and score bands."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from scorecard_db.binning.codes_table import Coded, CodesTable
from scorecard_db.bins import Bins
from scorecard_db.data.groups import Groups
from scorecard_db.data.sources import Source
from scorecard_db.data.sums import grand_sums, sums_by
from scorecard_db.model.baseline import score_bands
from scorecard_db.model.card import CardRecord
from scorecard_db.model.card_model import CardModel
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.metrics import ratio
from scorecard_db.scoring.query import read_values, scored_rows
from scorecard_db.sql import bin_case, macro, render


@dataclass(frozen=True)
class BinCounts:
    """Each array is [segment, bin], with the bins in the order of the card's table."""

    rows: Floats
    count: Floats
    bad: Floats
    """The weighted sum of the target, and zero for rows that were counted without one."""


@dataclass(frozen=True)
class CardCounts:
    score: BinCounts
    variables: list[BinCounts]
    mean_points: Floats
    """[segment, variable]"""

    def pooled(self) -> "CardCounts":
        """All the segments as one."""
        score, *variables = (
            BinCounts(*(each.sum(axis=0, keepdims=True) for each in vars(counts).values()))
            for counts in (self.score, *self.variables)
        )
        sizes = self.score.count.sum(axis=1)
        return CardCounts(score, variables, ratio(sizes @ np.nan_to_num(self.mean_points), sizes.sum())[None])


def count_bins(source: Source, model: CardRecord, segments: Groups, w: str | None, y: str | None = None) -> CardCounts:
    """One pass over a source that conforms to the card. `w` and `y` are SQL over t that is never NULL.

    As in training, the pass writes packed bin codes, from which the score is a few lookups.
    """
    engine, dialect, parts, variables = source.engine, source.engine.dialect, len(segments.labels), model.variables
    values = read_values(CardModel(model).inputs, [source.ref(variable.name) for variable in variables], dialect)
    columns = [
        Coded(value, variable.binning, None if variable.slope is None else (0.0, 1.0))
        for value, variable in zip(values, variables, strict=True)
    ]
    positions = Bins(value_type="number", cuts=tuple(range(1, parts)))
    table = CodesTable(source, [*columns, Coded(segments.sql, positions)], y or dialect.double(0), w, 0, model.loss)
    points = [np.array([bin.points for bin in variable.bins]) for variable in variables]
    effects = {index: np.append(points[index], variable.slope or 0) for index, variable in enumerate(variables)}
    scored = render(
        "validate/coded_scores.sql",
        dialect,
        codes=table.name,
        score=table.linear_sql(effects, model.base_points),
        segment=table.linear_sql({len(variables): np.maximum(positions.ids, 0.0)}),
    )

    bands, packing = score_bands(model), table.packing
    band = bin_case(bands, "t.score", {each: str(max(each, 0)) for each in bands.ids}, dialect, typed=True, nested=True)
    sizes = {band: bands.ordinary_count} | {f"t.p{pack}": size for pack, size in enumerate(packing.pack_sizes)}
    keys = [f"{key} + {size} * t.segment" for key, size in sizes.items()]
    measures = ["1", *[table.w] * bool(w), *[f"{table.w} * t.y"] * bool(y)]
    found = sums_by(engine, f"({scored})", keys, measures)
    by_band, *by_pack = (
        sums.dense(parts * size).reshape(-1, parts, size) for sums, size in zip(found, sizes.values(), strict=True)
    )

    def as_counts(sums: Floats) -> BinCounts:
        return BinCounts(sums[0], sums[1 if w else 0], sums[-1] if y else np.zeros_like(sums[0]))

    counts = [
        as_counts(np.apply_along_axis(partial(packing.by_code, index), -1, by_pack[packing.pack_of[index]]))
        for index in range(len(variables))
    ]
    totals = np.array([each.count @ its for each, its in zip(counts, points, strict=True)]).reshape(-1, parts)
    if table.valued:
        sloped = [f"{table.w} * {dialect.double(effects[index][-1].item())} * t.v{index}" for index in table.valued]
        totals[table.valued] += sums_by(engine, f"({scored})", ["t.segment"], sloped)[0].dense(parts)
    engine.drop(table.name)
    return CardCounts(as_counts(by_band), counts, ratio(totals, as_counts(by_band).count.sum(axis=1)).T)


def marginal_contributions(source: Source, model: CardRecord, w: str, y: str, mean_points: Floats) -> Floats:
    """For each variable, the rise in mean loss when every row gets its `mean_points` and nothing is fitted again."""
    dialect = source.engine.dialect
    scored = scored_rows(CardModel(model), dialect, source.relation, {"w": w, "y": y}, points=True)
    scale = model.scale if model.loss == "logistic" else None
    loss = macro("validate/losses.sql", "row_loss", dialect)
    scores = ["t.score", *(f"t.score - t.p{i} + {dialect.double(float(mean))}" for i, mean in enumerate(mean_points))]
    sums = grand_sums(source.engine, scored, ["t.w", *(f"t.w * {loss(score, 't.y', scale)}" for score in scores)])
    return ratio(sums[2:] - sums[1], sums[0])

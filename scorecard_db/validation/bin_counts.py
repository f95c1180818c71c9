"""Any rows, counted in a model's frozen bins, score bands and grades."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from scorecard_db.binning.codes_table import PACK_CAPACITY
from scorecard_db.binning.counts import BinCounts
from scorecard_db.data.groups import Groups
from scorecard_db.data.sample import Sample
from scorecard_db.data.sums import grand_sums, sums_by
from scorecard_db.model.base import Model, Stage, sum_sql
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.metrics import ratio
from scorecard_db.numerics.packing import Packing
from scorecard_db.numerics.score_counts import LEAST_PROBABILITY
from scorecard_db.scoring.query import grade_sql, probability_sql, read_values, scored_rows, staged_select
from scorecard_db.sql import render
from scorecard_db.validation.score_levels import band_sql
from scorecard_db.validation.scored_rows import expression
from scorecard_db.validation.training_bins import population_of, training_grades


@dataclass(frozen=True)
class ModelCounts:
    """The first axis of each array is the group of rows, such as the month."""

    bins: list[BinCounts]
    """In the order of `training_bins`: the score's bands, each characteristic's bins, and any grades."""
    squares: Floats
    """[group, entry of `bins`]: the sum of the squared sampling weights, or of the frequency weights."""
    points: Floats
    """[group, characteristic]: the weighted sum of its points."""

    @property
    def count(self) -> Floats:
        return np.asarray(self.bins[0].count.sum(axis=1))

    @property
    def mean_points(self) -> Floats:
        return ratio(self.points, self.count[:, None])

    def summed(self) -> "ModelCounts":
        """All the groups as one."""
        squares, points = (each.sum(axis=0, keepdims=True) for each in (self.squares, self.points))
        return ModelCounts([each.summed()[None] for each in self.bins], squares, points)


def count_bins(model: Model, sample: Sample, groups: Groups) -> ModelCounts:
    """Count the rows of a sample whose source conforms to the model.

    As in training, one pass writes packed bin codes. Where points go by bin, the score is then a few lookups in them,
    and otherwise a second pass computes it.
    """
    source, parts = sample.source if sample.has_labels or sample.target.weight else sample.given, len(groups.labels)
    engine, dialect = source.engine, source.engine.dialect
    product, in_part = expression("product", dialect), expression("in_part", dialect)
    carry = {"part": groups.sql, "y": sample.y, "w": sample.w}
    weighted, sampling = bool(sample.target.weight), sample.target.weight_kind == "sampling"
    wanted = ["1", "t.w" if weighted else "1", product(["t.w", "t.y"]) if sample.has_labels else "0"]
    wanted.append(product(["t.w", "t.w"]) if weighted and sampling else wanted[1])

    def counted(relation: str, sizes: dict[str, int]) -> list[Floats]:
        """For each key, [rows, count, bad or squares; group; value of the key]."""
        measures = list(dict.fromkeys(wanted))
        found = sums_by(engine, relation, [in_part(key, size) for key, size in sizes.items()], measures)
        return [
            sums.dense(parts * size).reshape(-1, parts, size)[list(map(measures.index, wanted))]
            for sums, size in zip(found, sizes.values(), strict=True)
        ]

    # A code is a bin's id less the lowest id. One more code is for rows outside the characteristic's segment.
    codes = [np.array(each.binning.ids) - min(each.binning.ids) for each in model.binned]
    packing = Packing([int(each.max()) + 2 for each in codes], PACK_CAPACITY)
    table = engine.materialize(_codes_sql(model, sample, source.relation, carry, packing))
    by_pack = counted(table, {f"t.p{pack}": size for pack, size in enumerate(packing.pack_sizes)})
    by_bin = [
        np.apply_along_axis(partial(packing.by_code, index), -1, by_pack[packing.pack_of[index]])[..., its_codes]
        for index, its_codes in enumerate(codes)
    ]
    if model.points_by_bin and dialect.lookup_form:
        points = [np.array([bin.points for bin in each.bins]) for each in model.binned]
        by_code = {at: np.bincount(codes[at], points[at], size).astype(float) for at, size in enumerate(packing.sizes)}
        tables = packing.tables(by_code)
        lookups = [dialect.lookup(entries.tolist(), f"t.p{pack}") for pack, entries in tables.items()]
        score = sum_sql([dialect.double(model.base_points), *lookups])
        scored = f"({render('validate/coded_scores.sql', dialect, codes=table, score=score)})"
        totals = np.array([sums[1] @ its for sums, its in zip(by_bin, points, strict=True)]).reshape(-1, parts).T
    else:
        itemised = scored_rows(model, dialect, source.relation, carry, points=True)
        scored = engine.materialize(render("source/select.sql", dialect, relation=itemised))
        totals = _points_by_group(model, sample, scored, parts)

    cuts = population_of(model).score_cuts
    keys = {band_sql(cuts, "t.score", dialect): len(cuts) + 1}
    keys |= (
        {grade_sql(model, "t.score", dialect, by_position=True): len(model.grade_bounds)}
        if training_grades(model)
        else {}
    )
    by_band, *by_grade = counted(scored, keys)
    engine.drop(table)
    everything = [by_band, *by_bin, *by_grade]
    squares = np.column_stack([sums[3].sum(axis=1) for sums in everything])
    return ModelCounts([BinCounts(*sums[:3]) for sums in everything], squares, totals)


def sum_points(model: Model, sample: Sample, groups: Groups) -> Floats:
    """[group, characteristic]: the weighted sum of its points. Unlike `count_bins`, it needs no training bins."""
    source, carry = sample.given, {"part": groups.sql, "w": sample.w}
    scored = scored_rows(model, source.engine.dialect, source.relation, carry, points=True)
    return _points_by_group(model, sample, scored, len(groups.labels))


def marginal_contributions(model: Model, sample: Sample, counts: ModelCounts) -> Floats:
    """For each characteristic, the rise in mean loss when every row of its segment gets its mean points, with no refit.

    `counts` are the sample's, as one group.
    """
    source, dialect, carry = sample.source, sample.source.engine.dialect, {"w": sample.w, "y": sample.y}
    in_segment = np.array([each.count.sum() for each in counts.bins[1 : 1 + len(model.binned)]])
    means = np.nan_to_num(ratio(counts.points[0], in_segment)).tolist()
    bin_ids: list[str | None] = [None] * len(means)
    if len(model.cards) > 1:
        values = read_values(model.inputs, [source.ref(column.name) for column in model.inputs], dialect)
        carry |= {f"b{at}": sql for at, sql in enumerate(model.bin_id_sql(values, dialect))}
        bin_ids = [f"t.b{at}" for at in range(len(means))]
    scored = scored_rows(model, dialect, source.relation, carry, points=True)
    levelled, bad = expression("levelled", dialect), expression("product", dialect)(["t.w", "t.y"])
    scores = ["t.score", *(levelled("t.score", f"t.p{at}", mean, bin_ids[at]) for at, mean in enumerate(means))]
    if model.loss.has_classes:
        chances = [probability_sql(model, score, dialect) for score in scores]
        losses = [expression("log_loss", dialect)("t.w", bad, chance, LEAST_PROBABILITY) for chance in chances]
    else:
        losses = [expression("squared_error", dialect)("t.w", "t.y", score) for score in scores]
    sums = grand_sums(source.engine, scored, ["t.w", *losses])
    return ratio(sums[2:] - sums[1], sums[0])


def _codes_sql(model: Model, sample: Sample, relation: str, carry: dict[str, str], packing: Packing) -> str:
    source, dialect = sample.given, sample.given.engine.dialect
    read = read_values(model.inputs, [source.ref(column.name) for column in model.inputs], dialect)
    values = {f"f{index}": value for index, value in enumerate(read)}
    ids, code = model.bin_id_sql([f"s.{alias}" for alias in values], dialect), expression("code", dialect)
    codes = [
        code(bin_id, min(each.binning.ids), max(each.binning.ids) + 1, stride)
        for bin_id, each, stride in zip(ids, model.binned, packing.stride, strict=True)
    ]
    packs = {f"p{pack}": sum_sql([codes[at] for at in members]) for pack, members in enumerate(packing.members)}
    return staged_select(
        dialect, relation, carry, [Stage("values", values, fenced=dialect.lateral)], packs or {"p": "0"}, []
    )


def _points_by_group(model: Model, sample: Sample, scored: str, parts: int) -> Floats:
    engine = sample.given.engine
    weighed = [expression("product", engine.dialect)(["t.w", f"t.p{at}"]) for at in range(len(model.characteristics))]
    return sums_by(engine, scored, ["t.part"], ["t.w", *weighed])[0].dense(parts)[1:].T

"""What a boosted model records of its rows: the counts that monitoring compares with, and the baselines of reasons."""

import numpy as np
import pyarrow as pa

from scorecard_db.binning.codes_table import Coded, CodesTable
from scorecard_db.binning.counts import BinCounts
from scorecard_db.bins import MISSING, OTHER, Bins
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.model.card import Characteristic
from scorecard_db.model.matching import Matcher
from scorecard_db.model.trees import Feature, TreesRecord
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.score_counts import DECILES, ScoreCounts
from scorecard_db.spec.teaching import Sampling
from scorecard_db.training.builder import characteristic, population, with_points
from scorecard_db.training.distribution import NEAR_CUTOFF_SHARE
from scorecard_db.training.typed_rows import LABEL, WEIGHT, FetchedRows, typed_rows, within_max_rows
from scorecard_db.trees.tree_model import TreeModel

_MOST_GROUPS = 20


def fetch_inputs(model: TreeModel, sample: Sample, options: Sampling) -> FetchedRows:
    """At most about `max_rows` rows of the model's inputs. Python scores trees of any size, which SQL cannot."""
    inputs = {each.name: each.binning for each in model.inputs}
    return FetchedRows.of(typed_rows(within_max_rows(sample, inputs, options)[0], inputs, as_keys=True))


def with_baseline(record: TreesRecord, source: Source, weight: str | None) -> TreesRecord:
    """An imported booster, with these unlabelled rows as its population."""
    sample = Sample.unlabelled(source, weight=weight)
    sample.totals.require_rows(source, sample.target)
    record = record.model_copy(update={"provenance": record.provenance | {"baseline": source.description}})
    return with_population(record, sample, fetch_inputs(TreeModel(record), sample, Sampling()))[0]


def with_population(record: TreesRecord, sample: Sample, rows: FetchedRows) -> tuple[TreesRecord, Floats]:
    """The record with this sample as its population, and the log-odds of `rows`.

    Bins are counted over the whole sample. Points and scores come from `rows`, which are drawn from it.
    """
    model, scale = TreeModel(record), record.scale
    values = rows.inputs_of(model)
    points = model.points(values)
    scores = model.base_points + points.sum(axis=0)
    bins = {each.name: _few_bins(each.binning, own, rows.w) for each, own in zip(model.inputs, values, strict=True)}

    typed = typed_rows(sample, {each.name: each.binning for each in model.inputs}, as_keys=True)
    coded = [Coded(typed.ref(name), each) for name, each in bins.items()]
    counts = CodesTable(typed, coded, typed.ref(LABEL), typed.ref(WEIGHT), sample.rows, sample.loss).counts()
    baselines = np.average(points, axis=1, weights=_baseline_weights(rows.w, scores, record.spec.reasons.cutoff))
    features, binned = [], []
    for at, feature in enumerate(record.features):
        own, counted = bins[feature.name], BinCounts(*counts[at])
        shares = dict(zip(own.ids, (counted.rows / sample.rows).tolist(), strict=True))
        measured = {"missing_share": shares[MISSING], "unseen_share": shares.get(OTHER, 0.0)}
        features.append(feature.model_copy(update=measured | {"baseline": float(baselines[at])}))
        binned.append(_with_mean_points(features[-1], own, counted, record, sample, values[at], points[at], rows.w))

    w = rows.w * (sample.count / rows.w.sum())
    by_score = ScoreCounts.of(scores, w, w * rows.y, higher_is_safer=model.higher_is_safer)
    changes = {"features": tuple(features), "binned": tuple(binned), "population": population(sample, by_score)}
    return record.model_copy(update=changes), (scores - scale.offset) / scale.factor


def _few_bins(fine: Bins, values: pa.Array, w: Floats) -> Bins:
    """The trees' own bins of one feature, merged to about its deciles, or to its largest groups and the rest."""
    size = fine.ordinary_count
    count = np.bincount(Matcher(fine).positions(values), w, len(fine.ids))[:size].astype(float)
    if fine.groups is not None:
        largest = np.argsort(-count, kind="stable").tolist()
        rest = tuple(value for at in largest[_MOST_GROUPS:] for value in fine.groups[at])
        groups = [*(fine.groups[at] for at in sorted(largest[:_MOST_GROUPS])), *([rest] if rest else [])]
        return Bins.model_validate(dict(fine) | {"groups": groups})
    below = count.cumsum()[:-1] / (count.sum() or 1)
    ends = range(size - 1) if size <= DECILES else {np.abs(below - at / DECILES).argmin() for at in range(1, DECILES)}
    return Bins.model_validate(dict(fine) | {"cuts": [fine.cuts[end] for end in sorted(ends)]})


def _with_mean_points(
    feature: Feature,
    bins: Bins,
    counts: BinCounts,
    record: TreesRecord,
    sample: Sample,
    values: pa.Array,
    points: Floats,
    w: Floats,
) -> Characteristic:
    """A bin's points are the mean of its rows', which differ with the other features."""
    options, unlabelled = record.spec.options_for(feature.name), not sample.has_labels
    plain = characteristic(
        feature.name, bins, counts, options, rows_per_weight=sample.rows_per_weight, continuous=unlabelled
    )
    positions = Matcher(bins).positions(values)
    weight, total = (np.bincount(positions, each, len(bins.ids)) for each in (w, w * points))
    means = total / np.where(weight > 0, weight, 1)
    scored = with_points(plain, means / record.scale.factor, means)
    return scored.model_copy(update={"reason": feature.reason, "baseline": feature.baseline})


def _baseline_weights(w: Floats, scores: Floats, cutoff: float | None) -> Floats:
    """The weights of all the rows, or of only those that score nearest to the cut-off."""
    if cutoff is None:
        return w
    distance = np.abs(scores - cutoff)
    return np.where(distance <= np.quantile(distance, NEAR_CUTOFF_SHARE, weights=w, method="inverted_cdf"), w, 0.0)

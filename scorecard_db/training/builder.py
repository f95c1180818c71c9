"""Builds a card's record from bins, counts and weights, wherever the weights came from: a fit, or boosted trees."""

import math
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from scorecard_db.binning.counts import BinCounts
from scorecard_db.bins import Bins
from scorecard_db.data.sample import Sample
from scorecard_db.data.split import TRAINING
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import Bin, CardRecord, Characteristic, Performance, Population
from scorecard_db.model.variable import Axis
from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.numerics.score_counts import ScoreCounts
from scorecard_db.spec import Scale, Spec, VariableOptions
from scorecard_db.training.distribution import ScoreDistribution


def characteristic(
    name: str,
    bins: Bins,
    counts: BinCounts,
    options: VariableOptions,
    *,
    rows_per_weight: float,
    continuous: bool = False,
    pool: Indices | None = None,
    cross: tuple[Axis, Axis] | None = None,
) -> Characteristic:
    """Build a characteristic with each bin's counts, WOE and IV, and no points yet.

    `pool` gives the bin that each bin joins, or the bin itself.
    """
    woe = counts.woe(pool=pool, rows_per_weight=rows_per_weight, continuous=continuous)
    iv = counts.iv(pool=pool, rows_per_weight=rows_per_weight, continuous=continuous)
    columns = zip(bins.ids, counts.rows.round(), counts.count, counts.bad, woe, iv, strict=True)
    listed = tuple(
        Bin(id=bin_id, rows=int(rows), count=count, bad=bad, woe=own_woe, iv=own_iv, weight=0, points=0)
        for bin_id, rows, count, bad, own_woe, own_iv in columns
    )
    wordings = {int(bin_id): wording for bin_id, wording in options.bin_reasons.items()}
    if unknown := sorted(wordings.keys() - set(bins.ids)):
        known = "; ".join(f"{bin_id} is {bins.label(bin_id):.40}" for bin_id in bins.ids)
        raise ScorecardError(f"bin_reasons of {name!r} names bin {unknown[0]}, which it does not have: {known}.")
    plain = Characteristic(
        name=name, description=options.description, cross=cross, binning=bins, bins=listed, reason=options.wording(name)
    )
    return with_bin_fields(plain, reason=list(map(wordings.get, bins.ids))) if wordings else plain


def with_bin_fields(variable: Characteristic, **fields: Sequence[Any]) -> Characteristic:
    """Set fields on every bin. Each keyword is a field of `Bin`, with a value for every bin."""
    updates = (dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True))
    bins = tuple(each.model_copy(update=update) for each, update in zip(variable.bins, updates, strict=True))
    return variable.model_copy(update={"bins": bins})


def with_points(variable: Characteristic, weights: Floats, points: Floats) -> Characteristic:
    """Give a characteristic its points. Its mean points are also the baseline of its reason code."""
    mean = float(BinCounts.of(variable).share @ points)
    scored = with_bin_fields(variable, weight=(weights + 0.0).tolist(), points=(points + 0.0).tolist())
    return scored.model_copy(update={"mean_points": mean, "baseline": mean})


def base_points(variables: Sequence[Characteristic], intercept: float, scale: Scale, whole: bool) -> float:
    """The intercept in points. Where points are `whole`, it also takes up the mean error of their rounding."""
    base = scale.offset + scale.factor * intercept
    if not whole:
        return base
    for variable in variables:
        errors = np.array([scale.factor * each.weight - each.points for each in variable.bins])
        base += float(BinCounts.of(variable).share @ errors)
    return float(math.floor(base + 0.5 + 1e-6))


def population(sample: Sample, scores: ScoreCounts) -> Population:
    """The summary of a sample that a model's file keeps, from its counts by that model's score."""
    cuts, band_counts = scores.bands()
    return Population(
        rows=sample.rows,
        count=sample.count,
        bad=sample.total,
        effective_rows=sample.labelled.effective_rows,
        left_out=sample.labelled.left_out,
        score_cuts=tuple(cuts),
        score_counts=tuple(band_counts),
        score_levels=scores.levels(),
    )


def card_record(
    sample: Sample,
    spec: Spec,
    variables: Sequence[Characteristic],
    scores: ScoreDistribution,
    *,
    intercept: float,
    figures: dict[str, float],
    provenance: Mapping[str, str],
    **fields: Any,
) -> CardRecord:
    """Assemble the record of a fitted card.

    `spec` is the pinned one, `scores` are the sample's on this card, and `fields` are others of `CardRecord`.
    """
    origin = {"source": sample.source.description, "engine": sample.source.engine.describe()}
    return CardRecord(
        **fields,
        target=sample.labelled.target,
        loss=spec.model.loss,
        encoding=spec.model.encoding,
        scale=spec.scale,
        intercept=intercept,
        base_points=scores.points.intercept,
        variables=tuple(variables),
        population=population(sample, scores.counts()),
        performance=(Performance(sample=TRAINING, rows=sample.rows, figures=figures),),
        spec=spec,
        provenance={**origin, **provenance, "scorecard_db": version("scorecard_db")},
    )

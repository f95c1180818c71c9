"""A boosted model as a table of points per interval: exact if it is additive, and otherwise the nearest such card."""

import math
from datetime import timedelta
from importlib.metadata import version

import numpy as np

from scorecard_db.binning.counts import BinCounts
from scorecard_db.binning.working_set import take_working_set
from scorecard_db.bins import EPOCH, MISSING, Bins
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.data.split import TRAINING
from scorecard_db.data.target import Outcome
from scorecard_db.model.calibration import MAX_LOG_ODDS
from scorecard_db.model.card import Bin, CardRecord, Characteristic, Notice, Performance, Population, Target
from scorecard_db.model.trees import Feature, TreesRecord
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Effects
from scorecard_db.roles import Roles
from scorecard_db.spec import Scale, Spec, VariableOptions
from scorecard_db.sql import macro
from scorecard_db.training.boosting.additive import Additive, nearest_additive
from scorecard_db.training.boosting.typed_rows import LABEL, MARGIN, TypedRows, as_expected
from scorecard_db.training.distribution import ScoreDistribution
from scorecard_db.trees.tree_model import TreeModel

_PAIRS_NAMED = 5
_LOG_ODDS = Scale(points=0, odds=1, pdo=math.log(2), higher="riskier", round=False)
"""On this scale a score is the log-odds of bad."""


def population(
    model: TreesRecord, source: Source, target: str | None, bad: object, good: object, weight: str | None
) -> Sample:
    """The rows with the named labels, or those that the model was trained on if the source has them, or none."""
    if trained := model.target:
        if weight is None and trained.weight and source.has(trained.weight):
            weight = trained.weight
        if target is None and source.has(trained.name):
            target = trained.name
        if target == trained.name and bad is None and good is None:
            bad, good = list(trained.bad) or None, list(trained.good) or None
    return Sample.for_training(source, Roles(target, bad, good, weight), Spec())


def interval_card(
    model: TreesRecord, source: Source, labelled: Sample, scale: Scale, max_bins: int
) -> tuple[CardRecord, Additive]:
    """`source` conforms to the model. Where `labelled` has no target, the model's probabilities stand in for it."""
    scoring = TreeModel(model.model_copy(update={"scale": _LOG_ODDS}))
    rows = _rows(scoring, source, labelled)
    additive = nearest_additive(scoring, rows, labelled.rows, max_bins)
    curves = additive.curves
    table = rows.coded({curve.name: curve.bins for curve in curves}, f"t.{LABEL}", labelled.rows)
    counts = table.counts()
    total = float(counts[0][2].sum())

    # Centring moves each variable's mean into the base, and changes no score.
    means = [float(sums[1] @ curve.weights) / labelled.count for curve, sums in zip(curves, counts, strict=True)]
    features = {feature.name: feature for feature in model.features}
    variables = [
        _variable(features[curve.name], curve.bins, sums, curve.weights - mean, scale)
        for curve, sums, mean in zip(curves, counts, means, strict=True)
    ]
    intercept = additive.intercept + sum(means)
    base_points = scale.offset + scale.factor * intercept - sum(variable.mean_points for variable in variables)
    base_points = float(math.floor(base_points + 0.5)) if scale.round else base_points

    by_code = {column: np.array([*(bin.points for bin in each.bins), 0]) for column, each in enumerate(variables)}
    patterns = take_working_set(table, counts, Spec().model.working_set, binary=False)
    scores = ScoreDistribution.of(table, patterns, Effects(base_points, by_code), scale.round)
    cuts, band_counts = scores.counts().bands()
    has_labels = bool(labelled.target.name)
    figures = (scores.figures(scale, labelled.target.kind == "binary") if has_labels else {}) | {
        "variance_kept": additive.variance_kept
    }
    target = Target(name="probability", kind="fractional", weight=labelled.target.weight)
    card = CardRecord(
        target=labelled.target if has_labels else target,
        loss="logistic",
        encoding="dummy",
        scale=scale,
        intercept=intercept,
        base_points=base_points,
        variables=tuple(variables),
        population=Population(
            rows=labelled.rows,
            count=labelled.count,
            bad=total,
            effective_rows=labelled.count,
            left_out=labelled.left_out,
            score_cuts=tuple(cuts),
            score_counts=tuple(band_counts),
        ),
        dropped={name: "no tree uses it" for name in features if name not in {curve.name for curve in curves}},
        notices=tuple(Notice(message=message) for message in _notices(additive, variables, has_labels)),
        performance=(Performance(sample=TRAINING, rows=labelled.rows, figures=figures),),
        spec=Spec(
            include=tuple(each.name for each in variables),
            variables={each.name: _pinned(each) for each in variables},
            scale=scale,
        ),
        provenance=model.provenance | {"source": source.description, "scorecard_db": version("scorecard_db")},
    )
    return card, additive


def _rows(scoring: TreeModel, source: Source, labelled: Sample) -> TypedRows:
    dialect, variables = (
        source.engine.dialect,
        as_expected(source, {term.name: term.binning for term in scoring.inputs}),
    )
    rows = TypedRows.of(source, variables, {}, Outcome(labelled.y, labelled.w)).with_score(scoring, MARGIN)
    if not labelled.target.name:
        probability = macro("score/expressions.sql", "probability", dialect)(f"t.{MARGIN}", _LOG_ODDS, MAX_LOG_ODDS)
        rows = rows.with_own({LABEL: probability})
    return rows.stored()


def _variable(feature: Feature, bins: Bins, sums: Floats, weights: Floats, scale: Scale) -> Characteristic:
    rows, count, bad = sums
    counts = BinCounts(*sums)
    woe = counts.woe()
    points = np.floor(scale.factor * weights + 0.5) if scale.round else scale.factor * weights
    columns = {"id": bins.ids, "rows": rows.round(), "count": count, "bad": bad, "woe": woe, "weight": weights}
    columns |= {"iv": counts.iv(), "points": points + 0.0}
    listed = tuple(
        Bin.model_validate(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)
    )
    mean = float(count @ points / count.sum())
    return Characteristic(
        name=feature.name, binning=bins, bins=listed, reason=feature.reason, baseline=mean, mean_points=mean
    )


def _pinned(variable: Characteristic) -> VariableOptions:
    """With these, `fit` gives the trees' intervals points from the labels."""
    bins = variable.binning
    if bins.groups is not None:
        return VariableOptions(groups=bins.groups, reason=variable.reason or False)
    cuts = [EPOCH + timedelta(days=cut) if bins.value_type == "date" else cut for cut in bins.cuts]
    return VariableOptions(cuts=tuple(cuts), reason=variable.reason or False)


def _notices(additive: Additive, variables: list[Characteristic], has_labels: bool) -> list[str]:
    notices = ["Each tree uses one variable, so this card scores as the trees do, before any rounding."]
    if not additive.exact:
        notices = [
            f"This is the card nearest to the trees. It keeps {additive.variance_kept:.1%} of their log-odds' variance."
        ]
        largest = list(additive.pairs.items())[:_PAIRS_NAMED]
        if pairs := [f"{first} with {second} {share:.1%}" for (first, second), share in largest if share >= 5e-4]:
            notices.append(f"The pairs that account for most of the rest: {'; '.join(pairs)}.")
    if empty := [each.name for each in variables if any(bin.id == MISSING and not bin.rows for bin in each.bins)]:
        listed = ", ".join(empty[:8]) + ", ..." * bool(empty[8:])
        notices.append(f"No row has a gap in {listed}. A gap there gets the points of the trees' default branches.")
    return notices + ["The rows had no labels, so the bad rates are the trees' own probabilities."] * (not has_labels)

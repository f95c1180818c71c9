"""A boosted model as a table of points per interval: exact if it is additive, and otherwise the nearest such card."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from scorecard_db.binning.codes_table import Coded, CodesTable
from scorecard_db.binning.counts import BinCounts
from scorecard_db.binning.working_set import take_working_set
from scorecard_db.bins import MISSING, Bins
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.data.split import TRAINING
from scorecard_db.errors import ScorecardError
from scorecard_db.losses import LINEAR
from scorecard_db.model.card import CardRecord, Characteristic, Notice, Target
from scorecard_db.model.trees import TreesRecord
from scorecard_db.numerics.design import Effects
from scorecard_db.roles import Roles
from scorecard_db.spec import Scale, Spec, VariableOptions
from scorecard_db.spec.options import Binning, ModelOptions
from scorecard_db.training.boosting.additive import Additive, nearest_additive
from scorecard_db.training.builder import card_record, characteristic, with_points
from scorecard_db.training.distribution import ScoreDistribution
from scorecard_db.training.measuring import measure_card
from scorecard_db.training.pinning import GivenBins, pinned
from scorecard_db.training.scales import on_scale
from scorecard_db.training.typed_rows import LABEL, PROBABILITY, WEIGHT, materialized, typed_rows
from scorecard_db.trees.tree_model import TreeModel
from scorecard_db.validation.scored_rows import target_of

_PAIRS_NAMED = 5
_LOG_ODDS = Scale(points=0, odds=1, pdo=math.log(2), higher="riskier", round=False)
"""On this scale a score is the log-odds of bad."""


def interval_card(
    trees: TreesRecord, source: Source, roles: Roles, scale: Scale, max_bins: int
) -> tuple[CardRecord, Additive]:
    """The card nearest to the trees on these rows, which must conform to them, and what it leaves out."""
    model = TreeModel(trees.model_copy(update={"scale": _LOG_ODDS, "calibration": None, "master_scale": None}))
    samples = _split_as_in_training(trees, _sample(model, source, roles))
    given = samples.pop(TRAINING)
    inputs = {each.name: each.binning for each in model.inputs}
    rows = materialized(typed_rows(given, inputs, scored_by=model, as_keys=True))
    additive = nearest_additive(model, rows, given.rows, max_bins)
    curves, sample = additive.curves, given
    if not given.has_labels:
        # The trees' probabilities stand in for the labels.
        target = given.target.model_copy(update={"name": "probability", "kind": "fractional"})
        sample = replace(given.on(rows), target=target, y=rows.ref(PROBABILITY), w=rows.ref(WEIGHT))
    y = rows.ref(LABEL if given.has_labels else PROBABILITY)
    coded = [Coded(rows.ref(curve.name), curve.bins) for curve in curves]
    table = CodesTable(rows, coded, y, rows.ref(WEIGHT), sample.rows, LINEAR)
    counts, spec = table.counts(), _spec(trees, sample.target, scale, keeps_holdout=bool(samples))

    variables, intercept = [], additive.intercept
    for curve, sums in zip(curves, counts, strict=True):
        counted, options = BinCounts(*sums), spec.variables[curve.name]
        plain = characteristic(
            curve.name, Bins(**dict(curve.bins)), counted, options, rows_per_weight=sample.rows_per_weight
        )
        # Centring moves the variable's mean into the intercept, and changes no score.
        intercept += (mean := float(counted.share @ curve.weights))
        points = scale.factor * (curve.weights - mean)
        variables.append(with_points(plain, curve.weights - mean, np.floor(points + 0.5) if scale.round else points))
    variables, base_points, _ = on_scale(variables, intercept, scale, scale.round)

    by_code = {column: np.array([*(bin.points for bin in each.bins), 0]) for column, each in enumerate(variables)}
    patterns = take_working_set(table, counts, spec.model.working_set, binary=False)
    scores = ScoreDistribution.of(table, patterns, Effects(base_points, by_code), scale.round)
    if spec.reasons.cutoff is not None:
        baselines = scores.mean_points_near(spec.reasons.cutoff)
        variables = [each.model_copy(update={"baseline": baselines[at]}) for at, each in enumerate(variables)]
    figures = scores.figures(scale, sample.target.kind == "binary") if given.has_labels else {}
    unused = [name for name in inputs if name not in {curve.name for curve in curves}]
    card = card_record(
        sample,
        pinned(spec, [GivenBins(curve.name, curve.bins) for curve in curves], sample.target.weight),
        variables,
        scores,
        intercept=intercept,
        figures=figures | {"variance_kept": additive.variance_kept},
        provenance={key: value for key, value in trees.provenance.items() if key != "source"} | {"points": "trees"},
        dropped=trees.dropped | dict.fromkeys(unused, "no tree uses it"),
        notices=(*_notices(additive, variables, given.has_labels), *trees.notices),
        calibration=trees.calibration,
        master_scale=trees.master_scale,
    )
    held_out = (measure_card(card, name, each) for name, each in samples.items())
    return card.model_copy(update={"performance": (*card.performance, *held_out)}), additive


def _sample(model: TreeModel, source: Source, roles: Roles) -> Sample:
    """The rows with the labels that `roles` names, or else those of the trees' training if they have them."""
    trained = model.record.target
    has_labels = roles.target is not None or (trained is not None and source.has(trained.name))
    target = target_of(model, source, roles) if has_labels else None
    sample = Sample.for_validation(source, target) if target else Sample.unlabelled(source, trained, roles.weight)
    sample.totals.require_rows(source, sample.target)
    if target:
        sample.totals.require_variation(target)
    return sample


def _split_as_in_training(trees: TreesRecord, sample: Sample) -> dict[str, Sample]:
    """The samples of the trees' hold-out, if these are the rows that it divided. Any others are used whole."""
    if trees.spec.holdout and trees.population and sample.has_labels:
        with suppress(ScorecardError):
            samples = sample.split(trees.spec.holdout)
            training, recorded = samples[TRAINING], trees.population
            if training.rows == recorded.rows and math.isclose(training.total, recorded.bad):
                return samples
    return {TRAINING: sample}


def _spec(trees: TreesRecord, target: Target, scale: Scale, *, keeps_holdout: bool) -> Spec:
    """The trees' spec, without the keys that would change their intervals in a fit."""
    variables = {}
    for feature in trees.features:
        keys = {"reason": feature.reason or False, "description": trees.spec.options_for(feature.name).description}
        variables[feature.name] = VariableOptions.model_validate(keys)
    changes = {"model": ModelOptions(weights=target.weight_kind), "binning": Binning(), "variables": variables}
    return trees.spec.model_copy(
        update=changes | {"scale": scale, "holdout": trees.spec.holdout if keeps_holdout else None}
    )


def _notices(additive: Additive, variables: list[Characteristic], has_labels: bool) -> list[Notice]:
    notices = ["Each tree uses one variable, so this card scores as the trees do, before any rounding."]
    if not additive.exact:
        notices = [
            f"This is the card nearest to the trees. It keeps {additive.variance_kept:.1%} of their log-odds' variance."
        ]
        largest = list(additive.pairs.items())[:_PAIRS_NAMED]
        if pairs := [f"{first} with {second} {share:.1%}" for (first, second), share in largest if share >= 5e-4]:
            notices.append(f"The pairs that account for most of the rest: {'; '.join(pairs)}.")
    if empty := [each.name for each in variables if any(bin.id == MISSING and not bin.rows for bin in each.bins)]:
        listed = ", ".join(empty[:8]) + " and more" * bool(empty[8:])
        notices.append(f"No row lacks {listed}. A missing value there gets the points of the trees' default branches.")
    if not has_labels:
        notices.append("The rows had no labels, so the bad rates are the trees' own probabilities.")
    return [Notice(message=message) for message in notices]

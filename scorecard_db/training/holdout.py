"""A fit on part of the rows, measured on the rest."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import fmean
from typing import TypeVar

from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.data.split import CROSS_VALIDATED, DIVIDES, TRAINING, dividing_columns, pinned_split
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.model.card import CardRecord, Performance
from scorecard_db.model.trees import TreesRecord
from scorecard_db.progress import announce, listening
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.spec.holdout import Holdout
from scorecard_db.training import train
from scorecard_db.training.checks import check_options
from scorecard_db.training.measuring import measure_card
from scorecard_db.training.segments import train_segments, with_gain

Fitted = TypeVar("Fitted", CardRecord, TreesRecord)
Fit = Callable[[Sample, Roles, Mapping[str, Sample]], Fitted]
"""From the training rows and their roles. It gets the held-out samples only to measure other models beside its own."""
Measure = Callable[[Fitted, str, Sample], Performance]


def train_with_holdout(source: Source, roles: Roles, spec: Spec) -> CardRecord:
    """Fit a card and measure it on the held-out rows, which never touch its bins, selection or points."""
    if not spec.segments:
        return with_holdout(source, roles, spec, lambda sample, chosen, _: train(sample, chosen, spec), measure_card)
    return with_holdout(
        source,
        roles,
        spec,
        lambda sample, chosen, held_out: with_gain(
            train_segments(sample, chosen, spec), sample, chosen, spec, held_out
        ),
        measure_card,
        fit_fold=lambda sample, chosen, _: train_segments(sample, chosen, spec),
    )


def with_holdout(
    source: Source,
    roles: Roles,
    spec: Spec,
    fit: Fit[Fitted],
    measure: Measure[Fitted],
    fit_fold: Fit[Fitted] | None = None,
) -> Fitted:
    """Any kind of model, fitted on the spec's training rows and measured on its other samples and folds.

    `fit_fold` stands in for `fit` in each fold, where that can leave out some work.
    """
    if spec.segments and fit_fold is None:
        raise ScorecardError("segments are for fit. Here, leave [[segments]] out of the spec.")
    check_options(spec)
    with source.engine.snapshot():
        announce("reading the target", 0.0)
        whole = Sample.for_training(source, roles, spec)
        if spec.holdout is None:
            return fit(whole, roles, {})
        announce("holding rows out", 0)
        samples = whole.split(spec.holdout)
        dividing: list[str] = dividing_columns(source, roles, spec)
        training, roles = samples.pop(TRAINING), replace(roles, exclude=(*roles.exclude, *dividing))
        model: Fitted = fit(training, roles, samples)
        measured: list[Performance] = (
            [_cross_validated(training, roles, spec.holdout, fit_fold or fit, measure)] if spec.holdout.folds else []
        )
        announce("measuring the held-out rows", 0.95)
        measured += [measure(model, name, rows) for name, rows in samples.items()]

    # The pinned bins were chosen on every fold, so cross-validating them would flatter the card.
    holdout = pinned_split(source, spec.holdout).model_dump(exclude_unset=True, exclude={"folds"})
    pinned = model.spec.model_copy(update={"holdout": Holdout(**holdout) if spec.holdout.sets_rows_aside else None})
    changes = {
        "performance": (*model.performance, *measured),
        "dropped": model.dropped | dict.fromkeys(dividing, DIVIDES),
    }
    provenance = model.provenance | ({"folds": str(spec.holdout.folds)} if spec.holdout.folds else {})
    return model.model_copy(update=changes | {"spec": pinned, "provenance": provenance})


def _cross_validated(
    sample: Sample, roles: Roles, holdout: Holdout, fit: Fit[Fitted], measure: Measure[Fitted]
) -> Performance:
    """The mean of each figure over the folds, by their rows. Each fold is scored by a whole new fit on the others."""
    found, folds = [], sample.folds(holdout)
    for at, (training, test) in enumerate(folds):
        announce(f"cross-validating fold {at + 1} of {len(folds)}", (at + 1) / (len(folds) + 1))
        with listening(None), warnings.catch_warnings(action="ignore", category=ScorecardWarning):
            found.append(measure(fit(training, roles, {}), CROSS_VALIDATED, test))
    figures = {}
    for name in dict.fromkeys(name for each in found for name in each.figures):
        measured = [each for each in found if name in each.figures]
        figures[name] = fmean([each.figures[name] for each in measured], [each.rows for each in measured])
    return Performance(sample=CROSS_VALIDATED, rows=sum(each.rows for each in found), figures=figures)

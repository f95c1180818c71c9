"""A fit on part of the rows, measured on the rest."""

import warnings
from dataclasses import replace
from statistics import fmean

from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.data.split import CROSS_VALIDATED, DIVIDES, TRAINING, dividing_columns, pinned_split
from scorecard_db.errors import ScorecardWarning
from scorecard_db.model.card import CardRecord, Performance
from scorecard_db.model.card_model import CardModel
from scorecard_db.progress import announce, listening
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.spec.holdout import Holdout
from scorecard_db.training import train
from scorecard_db.training.checks import check_options
from scorecard_db.validation.score_levels import performance
from scorecard_db.validation.scored_rows import opened


def train_with_holdout(source: Source, roles: Roles, spec: Spec) -> CardRecord:
    """`train`, but that no held-out row touches the bins, the selection or the points."""
    check_options(spec)
    with source.engine.snapshot():
        announce("reading the target", 0.0)
        whole = Sample.for_training(source, roles, spec)
        if spec.holdout is None:
            return train(whole, roles, spec)
        announce("holding rows out", 0)
        samples, dividing = whole.split(spec.holdout), dividing_columns(source, roles, spec)
        training, roles = samples.pop(TRAINING), replace(roles, exclude=(*roles.exclude, *dividing))
        model = train(training, roles, spec)
        measured = [_cross_validated(training, roles, spec, spec.holdout)] if spec.holdout.folds else []
        announce("measuring the held-out rows", 0.95)
        measured += [_performance(model, name, rows.given) for name, rows in samples.items()]

    # The pinned bins were chosen on every fold, so cross-validating them would flatter the card.
    holdout = pinned_split(source, spec.holdout).model_dump(exclude_unset=True, exclude={"folds"})
    pinned = model.spec.model_copy(update={"holdout": Holdout(**holdout) if spec.holdout.sets_rows_aside else None})
    changes = {
        "performance": (*model.performance, *measured),
        "dropped": model.dropped | dict.fromkeys(dividing, DIVIDES),
    }
    provenance = model.provenance | ({"folds": str(spec.holdout.folds)} if spec.holdout.folds else {})
    return model.model_copy(update=changes | {"spec": pinned, "provenance": provenance})


def _cross_validated(sample: Sample, roles: Roles, spec: Spec, holdout: Holdout) -> Performance:
    """The mean of each figure over the folds, by their rows. Each fold is scored by a whole new fit on the others."""
    found, folds = [], sample.folds(holdout)
    for at, (training, test) in enumerate(folds):
        announce(f"cross-validating fold {at + 1} of {len(folds)}", (at + 1) / (len(folds) + 1))
        with listening(None), warnings.catch_warnings(action="ignore", category=ScorecardWarning):
            found.append(_performance(train(training, roles, spec), CROSS_VALIDATED, test.given))
    figures = {}
    for name in dict.fromkeys(name for each in found for name in each.figures):
        measured = [each for each in found if name in each.figures]
        figures[name] = fmean([each.figures[name] for each in measured], [each.rows for each in measured])
    return Performance(sample=CROSS_VALIDATED, rows=sum(each.rows for each in found), figures=figures)


def _performance(card: CardRecord, name: str, source: Source) -> Performance:
    model = CardModel(card)
    with opened(source, None, model) as rows:
        return performance(model, name, Sample.for_validation(rows, card.target))

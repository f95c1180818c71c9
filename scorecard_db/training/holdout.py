"""A fit on part of the rows, measured on the rest."""

from dataclasses import replace

from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.data.split import TRAINING, dividing_columns, pinned_split
from scorecard_db.model.card import CardRecord, Performance
from scorecard_db.model.card_model import CardModel
from scorecard_db.progress import announce
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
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
        model = train(samples.pop(TRAINING), replace(roles, exclude=(*roles.exclude, *dividing)), spec)
        announce("measuring the held-out rows", 0.95)
        measured = [_performance(model, name, rows.given) for name, rows in samples.items()]

    dropped = model.dropped | dict.fromkeys(dividing, "it divides the rows into samples")
    pinned = model.spec.model_copy(update={"holdout": pinned_split(source, spec.holdout)})
    return model.model_copy(update={"performance": (*model.performance, *measured), "dropped": dropped, "spec": pinned})


def _performance(card: CardRecord, name: str, source: Source) -> Performance:
    model = CardModel(card)
    with opened(source, None, model) as rows:
        return performance(model, name, Sample.for_validation(rows, card.target))

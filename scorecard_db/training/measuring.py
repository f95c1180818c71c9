"""A fitted card's figures on a sample, as its file records them."""

from collections.abc import Iterator
from contextlib import contextmanager

from scorecard_db.data.sample import Sample
from scorecard_db.model.base import Model
from scorecard_db.model.card import CardRecord, Performance
from scorecard_db.model.segments import card_model
from scorecard_db.validation.score_levels import performance
from scorecard_db.validation.scored_rows import opened


def measure_card(card: CardRecord, name: str, sample: Sample) -> Performance:
    """The card's figures on all of a sample's rows."""
    with ready_to_score(card, sample) as (model, rows):
        return performance(model, name, rows)


@contextmanager
def ready_to_score(card: CardRecord, sample: Sample) -> Iterator[tuple[Model, Sample]]:
    """The card's model, and the sample with its columns read as scoring reads them."""
    model = card_model(card)
    with opened(sample.given, None, model) as rows:
        yield model, Sample.for_validation(rows, card.target)

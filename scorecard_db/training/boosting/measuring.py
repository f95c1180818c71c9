"""Teachers and cards, measured on the same rows."""

import math

import numpy as np
from scipy.special import expit

from scorecard_db.model.card import CardRecord, Performance
from scorecard_db.model.card_model import CardModel
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.score_counts import ScoreCounts
from scorecard_db.training.boosting.typed_rows import LABEL, WEIGHT, FetchedRows
from scorecard_db.training.boosting.xgboost_training import log_losses


def card_margins(card: CardRecord, sample: FetchedRows) -> Floats:
    """The log-odds of bad among rows like those of training, so without a correction for oversampling."""
    points = CardModel(card).points([sample.values(variable.name) for variable in card.variables])
    scores = card.base_points + (points.sum(axis=0) if card.variables else np.zeros(len(sample)))
    margins: Floats = (scores - card.scale.offset) / card.scale.factor
    if rate := card.scale.population_bad_rate:
        margins -= math.log(rate / (1 - rate) * (card.population.count / card.population.bad - 1))
    return margins


def performance(name: str, sample: FetchedRows, margins: Floats) -> Performance:
    y, w = sample.numbers(LABEL), sample.numbers(WEIGHT)
    counts = ScoreCounts.of(margins, w, w * y, expit(margins), higher_is_safer=False, binary=False)
    return Performance(sample=name, rows=len(sample), figures=counts.figures())


def clearly_better(sample: FetchedRows, margins: Floats, than: Floats) -> bool:
    """Whether the log loss is lower by more than the standard error of the difference, row by row."""
    y, w = sample.numbers(LABEL), sample.numbers(WEIGHT)
    gains, shares = log_losses(than, y) - log_losses(margins, y), w / w.sum()
    gain = float(shares @ gains)
    return gain > float(np.linalg.norm(shares * (gains - gain)))

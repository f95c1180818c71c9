"""A card file, as the object that scores with it."""

from typing import Any

from scorecard_db.api.scorer import Scorer
from scorecard_db.files import PathLike
from scorecard_db.model import file
from scorecard_db.model.card import CardRecord


def load(path: PathLike) -> Any:
    """The `Scorecard`, or the boosted model, that `save` wrote."""
    return scorer_of(file.load(path))


def scorer_of(model: file.SavedModel) -> Scorer:
    if isinstance(model, CardRecord):
        from scorecard_db.api.scorecard import Scorecard

        return Scorecard(model)
    from scorecard_db.api.boosted import BoostedScorecard

    return BoostedScorecard(model)

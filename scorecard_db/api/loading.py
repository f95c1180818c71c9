"""A card file, as the object that scores with it."""

from typing import TYPE_CHECKING

from scorecard_db.files import PathLike
from scorecard_db.model import file
from scorecard_db.model.card import CardRecord

if TYPE_CHECKING:
    from scorecard_db.api.boosted import BoostedScorecard
    from scorecard_db.api.scorecard import Scorecard


def load(path: PathLike) -> "Scorecard | BoostedScorecard":
    """Read a model that `save` wrote, in this release or an earlier one.

    Args:
        path: The JSON file. It holds only data: nothing in it is run.

    Returns:
        A `Scorecard`, or a `BoostedScorecard` if the file holds trees.

    Example:
        >>> card = sdb.load("card.json")
    """
    return scorer_of(file.load(path))


def scorer_of(model: file.SavedModel) -> "Scorecard | BoostedScorecard":
    """Wrap a saved record in its public class."""
    if isinstance(model, CardRecord):
        from scorecard_db.api.scorecard import Scorecard

        return Scorecard(model)
    from scorecard_db.api.boosted import BoostedScorecard

    return BoostedScorecard(model)

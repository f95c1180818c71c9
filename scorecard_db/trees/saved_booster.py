"""`SavedBooster`: what the importer needs from a trained model, whichever library trained it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scorecard_db.errors import ScorecardError
from scorecard_db.model.trees import Split
from scorecard_db.numerics.arrays import Floats

FeatureReading = tuple[dict[str, Any], list[Split]]
"""Some fields of a `Feature`, and the feature's splits restated in terms of those fields."""


class Node(NamedTuple):
    """One node of a library's tree. A leaf has no split and no children."""

    cover: float
    value: float = 0.0
    split: Split | None = None
    children: tuple[int, ...] = ()
    """Left, then right."""


@dataclass
class ImportedTree:
    """The fields of a `Tree`, before they are checked. Its splits use the library's own category codes."""

    splits: list[Split | None] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    covers: list[float] = field(default_factory=list)


class SavedBooster(ABC):
    """A trained model of one binary event. All its margins are log-odds of the label 1."""

    library: str
    what: str
    """Its name in a refusal."""
    names: list[str]
    """The features, under the library's default names if it was given none."""
    rounds: int
    best_round: int | None
    """How many rounds early stopping kept, if it ran."""
    stops_at_best: bool
    """Whether the model's own `predict` uses only those rounds."""
    node_count: int
    base_margin: float
    class_weight: str | None
    """The setting that weighted one class above the other in training, in words."""
    provenance: dict[str, str]
    live: Any
    """The library's own object. It is None for a file, which we read without the library."""

    @abstractmethod
    def trees(self, rounds: int) -> list[ImportedTree]:
        """The trees of the first rounds, with leaves that add up to the log-odds."""

    @abstractmethod
    def read_features(
        self, splits: Mapping[str, list[Split]], categories: Mapping[str, Sequence[Any]]
    ) -> list[FeatureReading]:
        """Each feature's type and categories. `splits` has every feature, in order, and `categories` is the user's."""

    @abstractmethod
    def training_rate(self) -> float | None:
        """The weighted share of the label 1 in training, class weights included, if the first tree shows it."""

    @abstractmethod
    def own_margins(self, matrix: Floats, rounds: int) -> Floats:
        """What `live` predicts for these rows. A category is given by its code."""

    def damaged(self, fault: str) -> ScorecardError:
        """The refusal of a model that its library cannot have written."""
        return ScorecardError(f"in {self.what}, {fault}. The model is damaged: save it again from {self.library}.")

    def walk(self, root: int, ids: range, node_at: Callable[[int], Node]) -> ImportedTree:
        """The nodes that can be reached from the root, depth first. Pruning can leave others in a file."""
        tree, waiting, seen = ImportedTree(), [root], set()
        while waiting:
            at = waiting.pop()
            if at in seen or at not in ids:
                raise self.damaged("the nodes of a tree do not form a tree")
            seen.add(at)
            node = node_at(at)
            waiting += reversed(node.children)
            tree.splits.append(node.split)
            tree.values.append(node.value)
            tree.covers.append(node.cover)
        return tree

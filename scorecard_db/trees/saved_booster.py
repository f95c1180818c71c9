"""`SavedBooster`: what the importer needs from a trained model, whichever library trained it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scipy.special import expit, logit

from scorecard_db.errors import ScorecardError
from scorecard_db.model.trees import Split
from scorecard_db.numerics.arrays import Floats

_LARGEST_LAST_STEP = 2
"""In log-odds. A round that moves the rows by more is overshooting, and its mean leaf says little of where they end."""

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


class Round(NamedTuple):
    """What one round's tree shows of all the training rows together."""

    hessian: float
    newton_step: float
    """The sum of label - probability before the round, over the Hessian."""
    mean_leaf: float


def mean_probability(start: float, first: Round, last: Round) -> float | None:
    """After the last round, for a model whose log-odds all began at `start`. None if the figures cannot tell."""
    variance = float(expit(start) * expit(-start))
    if not (first.hessian > 0 and variance > 0 and abs(last.mean_leaf) < _LARGEST_LAST_STEP):
        return None
    label_rate = expit(start) + first.newton_step * variance
    before = label_rate - last.newton_step * last.hessian * variance / first.hessian
    return float(expit(logit(before) + last.mean_leaf)) if 0 < before < 1 else None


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
    def training_rate(self, rounds: int) -> float | None:
        """The mean probability after these rounds, over the training rows with all their weights, if the trees show it.

        Once boosting has converged, that is the weighted share of the label 1.
        """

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

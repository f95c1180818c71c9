"""A boosted model: trees whose leaves add up to the log-odds of bad. It needs no xgboost."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from scorecard_db.bins import Spellings, Value, ValueType, check_spellings
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_CATEGORIES, MAX_THRESHOLDS, MAX_TREE_DEPTH, MAX_TREE_NODES, MAX_TREES, MAX_VARIABLES
from scorecard_db.model.calibration import FittedRecord
from scorecard_db.model.card import Characteristic, Notice, Performance, Population, SavedSpec, Target
from scorecard_db.records import Record
from scorecard_db.spec import Scale, Spec

READING = {"value_type", "stored_as_text", "strays_missing", "untidy", "ignore_case", "unit", "training_range"}
"""The fields that say how a column is read, here as in a card's bins."""

LogOdds = Annotated[float, Field(ge=-1e6, le=1e6)]


class Feature(Record):
    """One input of the trees."""

    name: str = Field(min_length=1)
    value_type: ValueType = "number"
    stored_as_text: bool = False
    strays_missing: bool = False
    untidy: Spellings = ()
    ignore_case: bool = False
    unit: str | None = None
    training_range: tuple[float, float] | None = None
    categories: tuple[Value, ...] | None = Field(None, max_length=MAX_CATEGORIES)
    """A category's code is its position here. Without categories the feature is split at boundaries."""
    unseen: Literal["missing", "left"] = "missing"
    """Where a value outside the categories goes."""
    missing_range: tuple[float, float] | None = None
    """Numbers in [low, high) count as missing: the doubles that round to the booster's `missing` marker."""
    in_32_bits: bool = True
    """The booster compares 32-bit floats, as XGBoost does, so a table shows each boundary as that float."""
    missing_share: float | None = Field(None, ge=0, le=1)
    """In training, if that is known."""
    unseen_share: float = Field(0, ge=0, le=1)
    reason: str
    baseline: float = Field(0, ge=-1e15, le=1e15)
    """The points that reason codes measure a shortfall from."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        kind = float if self.value_type in ("number", "date") else str
        if self.categories is None:
            if kind is str:
                raise ValueError(f"the {self.value_type} feature {self.name!r} needs categories")
        elif not all(isinstance(category, kind) for category in self.categories):
            raise ValueError(f"the categories of {self.name!r} must all be of type {self.value_type}")
        elif len(set(self.categories)) < len(self.categories):
            raise ValueError(f"{self.name!r} lists a category twice")
        check_spellings(self.untidy, self.value_type, self.categories or ())
        if self.missing_range and (self.categories is not None or self.missing_range[0] >= self.missing_range[1]):
            raise ValueError(f"the missing range of {self.name!r} must rise, and cannot stand beside categories")
        return self


class Split(NamedTuple):
    """A row goes right if its value is at least `boundary`, or its category's code is among `codes`.

    With neither, every value goes left, and the split only tells missing values from the rest.
    """

    feature: int
    boundary: float | None
    codes: tuple[int, ...]
    missing_right: bool


class Tree(Record):
    """Nodes in depth-first order, left before right. A split has two children and a leaf none."""

    splits: tuple[Split | None, ...] = Field(min_length=1, max_length=MAX_TREE_NODES)
    values: tuple[LogOdds, ...]
    """What each leaf adds to the log-odds."""
    covers: tuple[Annotated[float, Field(ge=0)], ...]
    """How much training weight reached each node. TreeSHAP averages over the branches in these proportions."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.splits) == len(self.values) == len(self.covers):
            raise ValueError("a tree needs one split, value and cover for each node")
        for node, path in enumerate(self.paths()):
            if len(path) > MAX_TREE_DEPTH:
                raise ValueError(f"a tree is deeper than the limit of {MAX_TREE_DEPTH}")
            # Covers are sums in 32 bits, so a child's can be slightly above its parent's.
            if path and not self.covers[node] < 1.01 * self.covers[path[-1][0]]:
                raise ValueError("a split's cover (sum_hessian) must be positive, and at least that of each child")
        return self

    def paths(self) -> Iterator[tuple[tuple[int, bool], ...]]:
        """For each node, its ancestors from the root down, and whether the way to it turns right there."""
        waiting: list[tuple[tuple[int, bool], ...]] = [()]
        for node, split in enumerate(self.splits):
            if not waiting:
                raise ValueError("a tree has nodes after its last leaf")
            path = waiting.pop()
            yield path
            if split:
                waiting += [(*path, (node, True)), (*path, (node, False))]
        if waiting:
            raise ValueError("a tree ends before each split has two children")


class TreesRecord(FittedRecord):
    kind: Literal["boosted"] = "boosted"
    features: tuple[Feature, ...] = Field(min_length=1, max_length=MAX_VARIABLES)
    trees: tuple[Tree, ...] = Field(max_length=MAX_TREES)
    base_margin: LogOdds
    """The log-odds before any tree."""
    scale: Scale
    target: Target | None = None
    """Known only where the model was trained from a table."""
    spec: SavedSpec = Field(default_factory=Spec)
    """The spec that `boost` was given, with its hold-out pinned so that the same table splits the same way."""
    population: Population | None = None
    """The training rows in summary, or the baseline rows of an imported booster."""
    binned: tuple[Characteristic, ...] = ()
    """With a population: each feature in a few bins, with their counts and mean points, for monitoring and reports."""
    dropped: dict[str, str] = Field(default_factory=dict)
    """Each column that training kept from the trees, with the reason."""
    notices: tuple[Notice, ...] = ()
    performance: tuple[Performance, ...] = ()
    provenance: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({feature.name.casefold() for feature in self.features}) < len(self.features):
            raise ValueError("two features have the same name, or names that differ only in case")
        if sum(len(tree.splits) for tree in self.trees) > MAX_TREE_NODES:
            raise ValueError(f"the trees have more than the limit of {MAX_TREE_NODES:,} nodes")
        if [each.name for each in self.binned] != [each.name for each in self.features if self.population]:
            raise ValueError("binned must list each feature in order if there is a population, and otherwise none")
        for split in self.splits():
            if not 0 <= split.feature < len(self.features):
                raise ValueError(f"a tree splits on feature {split.feature} of only {len(self.features)}")
            feature = self.features[split.feature]
            if feature.categories is not None and split.boundary is not None:
                raise ValueError(f"{feature.name!r} is split both as a number and as a category")
            if not all(0 <= code < len(feature.categories or ()) for code in split.codes):
                raise ValueError(f"a tree splits on a category that {feature.name!r} does not list")
        for feature, splits in zip(self.features, self.splits_by_feature(), strict=True):
            if len({split.boundary for split in splits}) > MAX_THRESHOLDS:
                raise ValueError(
                    f"{feature.name!r} has more than the limit of {MAX_THRESHOLDS:,} thresholds. "
                    "Train with tree_method='hist'"
                )
        return self

    def splits(self) -> list[Split]:
        """Each distinct split, in order of first use."""
        return list(dict.fromkeys(split for tree in self.trees for split in tree.splits if split))

    def splits_by_feature(self) -> list[list[Split]]:
        found: list[list[Split]] = [[] for _ in self.features]
        for split in self.splits():
            found[split.feature].append(split)
        return found


def scale_for_trees(scale: Scale) -> Scale:
    """Trees have no printed table of points for whole numbers to serve, so they round only if asked."""
    if scale.range or scale.base == "spread":
        raise ScorecardError(
            'scale.range and base = "spread" go by each variable\'s lowest and highest bin, which trees do not have. '
            "Give points, odds and pdo."
        )
    return scale if "round" in scale.model_fields_set else scale.model_copy(update={"round": False})

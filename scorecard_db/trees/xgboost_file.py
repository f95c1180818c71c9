"""The layout of XGBoost's JSON model, from version 1.0 on."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, Json

from scorecard_db.limits import MAX_CATEGORIES, MAX_TREES, MAX_VARIABLES

Index = Annotated[int, Field(ge=0, lt=2**32)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, extra="allow")
    harmless: ClassVar[tuple[str, ...]] = ()
    """Keys that we do not read, and that are known to change no prediction."""

    def unknown_keys(self) -> Iterator[str]:
        """Every other key, here and in the parts below."""
        yield from (key for key in self.model_extra or () if key not in self.harmless)
        for name in type(self).model_fields:
            held = getattr(self, name)
            for part in held if isinstance(held, list) else [held]:
                if not isinstance(part, _Part):
                    break
                yield from (f"{name}.{key}" for key in part.unknown_keys())


class _TreeParameters(_Part):
    harmless = ("num_deleted", "num_feature", "num_nodes")
    size_leaf_vector: int = 1


class SavedTree(_Part):
    """Arrays by node. A leaf has the left child -1, and its value among the split conditions."""

    harmless = ("id", "leaf_child_counts", "loss_changes", "parents")
    left_children: list[int]
    right_children: list[int]
    split_indices: list[Index]
    split_conditions: list[float]
    default_left: list[bool]
    sum_hessian: list[float]
    split_type: list[Literal[0, 1]] = []
    base_weights: list[float] = []
    categories: list[Index] = []
    categories_nodes: list[Index] = []
    categories_segments: list[Index] = []
    categories_sizes: list[Index] = []
    tree_param: _TreeParameters | None = None


class SavedCategories(_Part):
    """Whole numbers, or with offsets the signed bytes of text, laid out as in Arrow."""

    harmless = ("type",)
    offsets: list[Index] | None = Field(None, max_length=MAX_CATEGORIES + 1)
    values: list[Annotated[int, Field(ge=-(2**63), lt=2**64)]]


class _Encodings(_Part):
    harmless = ("feature_segments", "sorted_idx")
    enc: list[SavedCategories] = []


class _ForestParameters(_Part):
    harmless = ("num_trees", "size_leaf_vector")
    num_parallel_tree: Index | None = None
    """Stored from XGBoost 1.6."""


class SavedTrees(_Part):
    harmless = ("iteration_indptr", "tree_info")
    trees: list[SavedTree] = Field([], max_length=MAX_TREES)
    cats: _Encodings | None = None
    gbtree_model_param: _ForestParameters = Field(default_factory=_ForestParameters)
    weight_drop: list[float] | None = None
    """After training with dropout, each tree's weight, where XGBoost 3.4 keeps it."""


class GradientBooster(_Part):
    name: str
    model: SavedTrees | None = None
    gbtree: "GradientBooster | None" = None
    """Before XGBoost 3.4, DART keeps its trees here, beside their weights."""
    weight_drop: list[float] | None = None


class _Parameters(_Part):
    harmless = ("boost_from_average",)
    base_score: str
    num_feature: int = Field(ge=1, le=MAX_VARIABLES)
    num_class: int = 0
    num_target: int = 1


class _LossParameters(_Part):
    scale_pos_weight: float = 1


class _Objective(_Part):
    name: str
    reg_loss_param: _LossParameters = Field(default_factory=_LossParameters)


class _Attributes(BaseModel):
    """Users can store any other attribute, and none changes a prediction."""

    best_iteration: Index | None = None
    best_ntree_limit: Index | None = None
    scikit_learn: Json[dict[str, Any]] | None = None
    """Only in a wrapper's file. Up to XGBoost 1.7 it holds the wrapper's parameters."""


class Learner(_Part):
    attributes: _Attributes = Field(default_factory=_Attributes)
    feature_names: list[str] = []
    feature_types: list[str] = []
    gradient_booster: GradientBooster
    learner_model_param: _Parameters
    objective: _Objective


class XgboostDocument(_Part):
    learner: Learner
    version: list[Index] = Field([], max_length=3)

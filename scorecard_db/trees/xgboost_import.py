"""An XGBoost model as a `SavedBooster`, whose splits make every decision that XGBoost makes."""

import json
import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np

from scorecard_db.documents import validated
from scorecard_db.errors import ScorecardError, import_extra
from scorecard_db.model.trees import Split
from scorecard_db.numerics.arrays import Floats
from scorecard_db.trees import feature_types
from scorecard_db.trees.saved_booster import FeatureReading, ImportedTree, Node, Round, SavedBooster, mean_probability
from scorecard_db.trees.thresholds import as_float32, boundary, rounding_to
from scorecard_db.trees.xgboost_file import SavedTree, XgboostDocument

_LARGEST = float(np.finfo(np.float32).max)
_OBJECTIVES = ("binary:logistic", "binary:logitraw", "reg:logistic")


class XgboostBooster(SavedBooster):
    library = "XGBoost"

    @classmethod
    def of(cls, model: Any, missing: float | None) -> Self:
        """From a Booster or its scikit-learn wrapper."""
        is_wrapper = hasattr(model, "get_booster")
        try:
            booster = model.get_booster() if is_wrapper else model
            content = json.loads(booster.save_raw("json"))
        except ValueError as error:
            reason = str(error).partition("\n")[0][:300]
            raise ScorecardError(f"XGBoost cannot save the booster: {reason}. Pass a trained model.") from error
        saved = cls(content, "the booster", model.missing if is_wrapper and missing is None else missing, booster)
        saved.stops_at_best = is_wrapper
        return saved

    def __init__(self, content: Any, what: str, missing: float | None, live: Any = None) -> None:
        """`content` is the model's JSON, parsed. `missing` is the number that marked missing values in training."""
        if not isinstance(content, dict) or "learner" not in content:
            raise ScorecardError(
                f"{what} is not a saved XGBoost or LightGBM model. Write it with save_model, not as a dump."
            )
        document = validated(XgboostDocument, content, what)
        self.what, self.live, self._learner = what, live, document.learner
        learner, booster = document.learner, document.learner.gradient_booster
        self.base_margin = self._base_margin()
        model = (booster.gbtree or booster).model
        if booster.name not in ("gbtree", "dart") or model is None:
            raise ScorecardError(
                f"{what} is of the kind {booster.name[:40]!r}, and holds no trees. "
                'Train with booster="gbtree", or for a linear model fit a card with encoding = "raw".'
            )
        if any(tree.tree_param and tree.tree_param.size_leaf_vector > 1 for tree in model.trees):
            raise self.damaged("a leaf has several values for one target")
        # A booster that is at hand is compared with our reading of it, which shows whether a new key matters.
        if live is None and (unknown := next(document.unknown_keys(), None)):
            raise ScorecardError(
                f"{what} has the key {unknown[:120]!r}, which we do not know and which could change its predictions. "
                "Load the file with the XGBoost that wrote it and pass that Booster, which we can check."
            )
        self._model = model
        self._weights = booster.weight_drop or model.weight_drop or [1.0] * len(model.trees)
        if len(self._weights) != len(model.trees):
            raise self.damaged(f"there are {len(self._weights)} weights for {len(model.trees)} trees")

        attributes, count = learner.attributes, learner.learner_model_param.num_feature
        self.names = learner.feature_names or [f"f{index}" for index in range(count)]
        if len(self.names) != count:
            raise self.damaged(f"there are {len(self.names)} names for {count} features")
        self.best_round = None if attributes.best_iteration is None else attributes.best_iteration + 1
        self.stops_at_best = attributes.scikit_learn is not None
        wrapper = attributes.scikit_learn or {}
        trees_to_best = attributes.best_ntree_limit or wrapper.get("best_ntree_limit")
        implied = max(trees_to_best, 0) // (self.best_round or 1) if isinstance(trees_to_best, int) else 0
        self._trees_a_round = model.gbtree_model_param.num_parallel_tree or implied or 1
        self.rounds = math.ceil(len(model.trees) / self._trees_a_round)
        self.node_count = sum(len(tree.left_children) for tree in model.trees)
        self._missing = _marker(wrapper.get("missing") if missing is None else missing)
        weight = learner.objective.reg_loss_param.scale_pos_weight
        self.class_weight = None if weight == 1 else f"scale_pos_weight = {weight:g}"
        self.provenance = {"xgboost": ".".join(map(str, document.version)), "objective": learner.objective.name}

    def trees(self, rounds: int) -> list[ImportedTree]:
        used = self._model.trees[: rounds * self._trees_a_round]
        return [self._tree(tree, as_float32(weight)) for tree, weight in zip(used, self._weights, strict=False)]

    def read_features(
        self, splits: Mapping[str, list[Split]], categories: Mapping[str, Sequence[Any]]
    ) -> list[FeatureReading]:
        return [
            self._feature(index, name, own, categories.get(name)) for index, (name, own) in enumerate(splits.items())
        ]

    def training_rate(self, rounds: int) -> float | None:
        trees, size = self._model.trees[: rounds * self._trees_a_round], self._trees_a_round
        # Under dropout, a round sees only some of the earlier trees.
        if not trees or set(self._weights) != {1}:
            return None
        if any(len(tree.base_weights) != len(tree.sum_hessian) or not tree.sum_hessian[0] > 0 for tree in trees):
            return None
        penalty = _l2_penalty(trees[0])

        def summed(own: list[SavedTree]) -> Round:
            # A root's weight is the Newton step, shrunk by the penalty.
            steps = [tree.base_weights[0] * (1 + penalty / tree.sum_hessian[0]) for tree in own]
            leaves = [
                np.dot(tree.values, tree.covers) / tree.covers[0] for tree in (self._tree(each, 1) for each in own)
            ]
            return Round(own[0].sum_hessian[0], float(np.mean(steps)), float(np.sum(leaves)))

        return mean_probability(self.base_margin, summed(trees[:size]), summed(trees[-size:]))

    def own_margins(self, matrix: Floats, rounds: int) -> Floats:
        missing = math.nan if self._missing is None else self._missing
        rows = import_extra("xgboost", "boost").DMatrix(matrix, missing=missing, nthread=1)
        margins = self.live.predict(rows, output_margin=True, iteration_range=(0, rounds), validate_features=False)
        return np.asarray(margins, dtype=float)

    def _base_margin(self) -> float:
        objective, parameters = self._learner.objective.name, self._learner.learner_model_param
        if objective not in _OBJECTIVES or max(parameters.num_target, parameters.num_class) != 1:
            found = f"the objective {objective[:60]!r}" if objective not in _OBJECTIVES else "several targets"
            raise ScorecardError(
                f"{self.what} has {found}, and points need the log-odds of one event. "
                f"Train bad against the rest, with one of: {', '.join(_OBJECTIVES)}."
            )
        try:
            # From XGBoost 3.1 it is a list, in a string.
            base_score = as_float32(float(parameters.base_score.strip("[]")))
            return base_score if objective == "binary:logitraw" else math.log(base_score / (1 - base_score))
        except (ValueError, ZeroDivisionError):
            raise ScorecardError(
                f"{self.what} has the base_score {parameters.base_score[:40]!r}, which is no probability between 0 "
                "and 1. Train it on rows of both classes."
            ) from None

    def _tree(self, tree: SavedTree, weight: float) -> ImportedTree:
        by_node = (tree.right_children, tree.split_indices, tree.split_conditions, tree.default_left, tree.sum_hessian)
        listed = (tree.categories_nodes, tree.categories_segments, tree.categories_sizes)
        size = len(tree.left_children)
        if (
            any(len(array) != size for array in by_node)
            or len(set(map(len, listed))) > 1
            or sum(tree.categories_sizes) != len(tree.categories)
        ):
            raise self.damaged("the arrays of a tree differ in length")
        codes = {at: tuple(tree.categories[start : start + count]) for at, start, count in zip(*listed, strict=True)}

        def node_at(at: int) -> Node:
            condition, cover = tree.split_conditions[at], tree.sum_hessian[at]
            if tree.left_children[at] == -1:
                return Node(cover, weight * condition)
            edge = None if at in codes else boundary(condition)
            split = Split(tree.split_indices[at], edge, codes.get(at, ()), not tree.default_left[at])
            return Node(cover, split=split, children=(tree.left_children[at], tree.right_children[at]))

        return self.walk(0, range(size), node_at)

    def _feature(self, index: int, name: str, splits: list[Split], listed: Sequence[Any] | None) -> FeatureReading:
        kind, marker = "".join(self._learner.feature_types[index : index + 1]), self._missing
        if kind == "c" or any(split.boundary is None for split in splits):
            listed = self._stored_categories(index, name) if listed is None else listed
            values = None if listed is None else feature_types.listed_categories(name, listed)
            if (
                marker is not None
                and marker.is_integer()
                and 0 <= marker < (math.inf if values is None else len(values))
            ):
                splits = feature_types.with_missing_code(splits, int(marker))
            if values is None:
                return feature_types.bare_codes(splits)
            return feature_types.named_categories(name, values, splits)
        if listed is not None:
            raise ScorecardError(f"categories= names {name!r}, which the booster splits as a number. Leave it out.")
        if kind == "i" and marker not in (0, 1) and all(map(_suits_a_flag, splits)):
            return feature_types.named_categories(name, [False, True], feature_types.on_codes(splits, 2))
        return {"missing_range": None if marker is None else rounding_to(marker)}, splits

    def _stored_categories(self, index: int, name: str) -> Sequence[Any] | None:
        """The categories in the order of their codes, or None if the booster was trained on the codes themselves."""
        remedy = f"Pass categories={{{name!r}: [...]}} (--categories), in the order of their codes in training."
        if self._model.cats is None:
            raise ScorecardError(
                f"{self.what} does not name the categories of {name!r}: XGBoost does from 3.1. {remedy}"
            )
        stored = self._model.cats.enc[index] if index < len(self._model.cats.enc) else None
        if stored is None or not stored.offsets:
            return (stored and stored.values) or None
        # XGBoost counts pandas' characters and stores that many bytes, which shifts and cuts the names.
        if not all(0 <= byte < 128 for byte in stored.values):
            raise ScorecardError(f"XGBoost garbles categories that are not ASCII, as some of {name!r} are. {remedy}")
        if stored.offsets[-1] != len(stored.values) or stored.offsets != sorted(stored.offsets):
            raise ScorecardError(f"the booster's list of the categories of {name!r} is damaged. {remedy}")
        text = bytes(stored.values).decode()
        return [text[start:end] for start, end in pairwise(stored.offsets)]


def _marker(missing: Any) -> float | None:
    if missing is None or (isinstance(missing, float | np.floating) and math.isnan(missing)):
        return None
    if not isinstance(missing, int | float | np.number) or not -_LARGEST <= missing <= _LARGEST:
        raise ScorecardError(
            f"missing= is {missing!r:.40}. Give the finite number that marked a missing value in training."
        )
    return float(missing)


def _l2_penalty(tree: SavedTree) -> float:
    """XGBoost's lambda, which it does not save, from weight x (cover + lambda) being the sum of its children's.

    A leaf's weight also has the learning rate in it, so a tree of depth 1 or 2 may give only the default.
    """
    weights, covers, lefts = np.array(tree.base_weights), np.array(tree.sum_hessian), tree.left_children
    splits = {node for node, left in enumerate(lefts) if left != -1}
    families = [[node, lefts[node], tree.right_children[node]] for node in sorted(splits)]
    nodes = np.array([family for family in families if splits.issuperset(family)], dtype=int).reshape(-1, 3)
    slopes, gaps = weights[nodes] @ [1, -1, -1], (weights * covers)[nodes] @ [-1, 1, 1]
    return max(float(slopes @ gaps / (slopes @ slopes)), 0.0) if slopes.any() else 1.0


def _suits_a_flag(split: Split) -> bool:
    """The type "i" means an indicator, and some give it to integers. Just past 2 splits a flag from missing values."""
    return split.boundary is not None and (-1 < split.boundary <= 1 or 2 < split.boundary < 2.001)

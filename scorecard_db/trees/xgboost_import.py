"""An XGBoost model as our own record, which makes every decision that XGBoost makes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from scorecard_db.documents import validated
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_TREE_NODES
from scorecard_db.model.trees import Split, TreesRecord
from scorecard_db.spec import Scale
from scorecard_db.trees.thresholds import as_float32, boundary
from scorecard_db.trees.xgboost_features import features_of
from scorecard_db.trees.xgboost_file import SavedBooster, SavedTree, saved_booster

Rounds = Literal["best", "all"] | int | None

_OBJECTIVES = ("binary:logistic", "binary:logitraw", "reg:logistic")
_DAMAGED = "The model is damaged: save it again from XGBoost."


@dataclass
class _Nodes:
    """A tree in depth-first order, with XGBoost's own codes."""

    splits: list[Split | None] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    covers: list[float] = field(default_factory=list)


def read_booster(
    model: Any,
    scale: Scale,
    *,
    bad: int = 1,
    rounds: Rounds = None,
    names: Sequence[str] | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
    reasons: Mapping[str, str] | None = None,
    missing: float | None = None,
) -> TreesRecord:
    saved = saved_booster(model)
    if bad not in (0, 1):
        raise ScorecardError(
            f"bad= is {bad!r:.40}. Give 1 or 0: the label that meant bad when the booster was trained."
        )
    sign = 1 if bad else -1
    base_margin = _base_margin(saved)
    trees = [_nodes(tree, sign * weight, saved.what) for tree, weight in _weighted_trees(saved, rounds)]
    splits = list(dict.fromkeys(split for tree in trees for split in tree.splits if split))
    features, recoded = features_of(saved, splits, names, categories or {}, reasons or {}, missing)
    document = {
        "features": features,
        "trees": [vars(tree) | {"splits": [split and recoded[split] for split in tree.splits]} for tree in trees],
        "base_margin": sign * base_margin,
        "scale": scale,
        "provenance": {"xgboost": saved.version, "objective": saved.learner.objective.name},
    }
    return validated(TreesRecord, document, saved.what)


def _base_margin(saved: SavedBooster) -> float:
    objective, parameters = saved.learner.objective.name, saved.learner.learner_model_param
    if objective not in _OBJECTIVES or parameters.num_target != 1:
        found = f"the objective {objective[:60]!r}" if objective not in _OBJECTIVES else "several targets"
        raise ScorecardError(
            f"{saved.what} has {found}, and points need the log-odds of one event. "
            f"Train bad against the rest, with one of: {', '.join(_OBJECTIVES)}."
        )
    try:
        # From XGBoost 3.1 it is a list, in a string.
        base_score = as_float32(float(parameters.base_score.strip("[]")))
        return base_score if objective == "binary:logitraw" else math.log(base_score / (1 - base_score))
    except (ValueError, ZeroDivisionError):
        raise ScorecardError(
            f"{saved.what} has the base_score {parameters.base_score[:40]!r}, which is no probability between 0 and 1. "
            "Train it on rows of both classes."
        ) from None


def _weighted_trees(saved: SavedBooster, rounds: Rounds) -> Iterator[tuple[SavedTree, float]]:
    booster = saved.learner.gradient_booster
    model = (booster.gbtree or booster).model
    if booster.name not in ("gbtree", "dart") or model is None:
        raise ScorecardError(
            f"{saved.what} is of the kind {booster.name[:40]!r}, and holds no trees. "
            'Train with booster="gbtree", or for a linear model fit a card with encoding = "raw".'
        )
    weights = [1.0] * len(model.trees) if booster.weight_drop is None else booster.weight_drop
    if len(weights) != len(model.trees):
        raise ScorecardError(f"{saved.what} has {len(weights)} weights for {len(model.trees)} trees. {_DAMAGED}")
    trees_a_round = max(model.gbtree_model_param.get("num_parallel_tree", 1), 1)
    count = trees_a_round * _rounds_used(saved, rounds, math.ceil(len(model.trees) / trees_a_round))
    trees = model.trees[:count]
    if (nodes := sum(len(tree.left_children) for tree in trees)) > MAX_TREE_NODES:
        raise ScorecardError(
            f"{saved.what} has {nodes:,} nodes, and the limit is {MAX_TREE_NODES:,}. Train fewer or shallower trees."
        )
    return zip(trees, map(as_float32, weights), strict=False)


def _rounds_used(saved: SavedBooster, rounds: Rounds, trained: int) -> int:
    best = saved.learner.attributes.best_iteration
    if rounds == "best" and best is None:
        raise ScorecardError(
            f"{saved.what} was trained without early stopping, so no round is best. Leave out rounds=."
        )
    if best is not None and (rounds == "best" or (rounds is None and saved.stops_at_best)):
        return best + 1
    if rounds in (None, "all"):
        return trained
    if not isinstance(rounds, int) or not 1 <= rounds <= trained:
        raise ScorecardError(f'rounds= is {rounds!r:.40}. Give "best", "all", or a number from 1 to {trained}.')
    return rounds


def _nodes(tree: SavedTree, weight: float, what: str) -> _Nodes:
    """Walks from the root, since pruning leaves dead nodes in the arrays."""
    by_node = (tree.right_children, tree.split_indices, tree.split_conditions, tree.default_left, tree.sum_hessian)
    listed = (tree.categories_nodes, tree.categories_segments, tree.categories_sizes)
    size = len(tree.left_children)
    if (
        any(len(array) != size for array in by_node)
        or len(set(map(len, listed))) > 1
        or sum(tree.categories_sizes) != len(tree.categories)
    ):
        raise ScorecardError(f"in {what}, the arrays of a tree differ in length. {_DAMAGED}")
    codes = {node: tuple(tree.categories[start : start + count]) for node, start, count in zip(*listed, strict=True)}
    nodes, waiting, seen = _Nodes(), [0], set()
    while waiting:
        node = waiting.pop()
        if node in seen or not 0 <= node < size:
            raise ScorecardError(f"in {what}, the nodes of a tree do not form a tree. {_DAMAGED}")
        seen.add(node)
        condition, split = tree.split_conditions[node], None
        if tree.left_children[node] != -1:
            edge = None if node in codes else boundary(condition)
            split = Split(tree.split_indices[node], edge, codes.get(node, ()), not tree.default_left[node])
            waiting += [tree.right_children[node], tree.left_children[node]]
        nodes.splits.append(split)
        nodes.values.append(0.0 if split else weight * condition)
        nodes.covers.append(tree.sum_hessian[node])
    return nodes

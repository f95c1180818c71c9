"""A LightGBM model as a `SavedBooster`, whose splits make every decision that LightGBM makes."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from scorecard_db.errors import ScorecardError
from scorecard_db.model.trees import Split
from scorecard_db.numerics.arrays import Floats
from scorecard_db.trees import feature_types
from scorecard_db.trees.lightgbm_file import LightgbmTree, parse_lightgbm
from scorecard_db.trees.saved_booster import FeatureReading, ImportedTree, Node, Round, SavedBooster, mean_probability
from scorecard_db.trees.thresholds import as_float32

_ON_CATEGORIES, _MISSING_GOES_LEFT = 1, 2
_NONE_IS_MISSING, _ZERO_IS_MISSING = 0, 1
_NEARLY_ZERO = as_float32(1e-35)
_ZEROS = (-_NEARLY_ZERO, math.nextafter(_NEARLY_ZERO, math.inf))
"""LightGBM reads every number in [low, high) as 0."""


class LightgbmBooster(SavedBooster):
    library = "LightGBM"
    stops_at_best = True
    base_margin = 0.0  # The first tree's leaves include it.

    @classmethod
    def of(cls, model: Any) -> Self:
        """From a Booster or its scikit-learn wrapper."""
        booster = model if hasattr(model, "model_to_string") else getattr(model, "booster_", None)
        if booster is None:
            raise ScorecardError(f"this {type(model).__name__} has not been fitted. Pass a trained model.")
        saved = cls(booster.model_to_string(num_iteration=-1), "the booster", booster)
        saved.best_round = booster.best_iteration if booster.best_iteration > 0 else None
        if weights := getattr(model, "class_weight", None):
            saved.class_weight = f"class_weight = {weights!r:.60}"
        return saved

    def __init__(self, text: str, what: str, live: Any = None) -> None:
        document = self._document = parse_lightgbm(text, what)
        self.what, self.live, self.names = what, live, document.feature_names
        logistic = re.fullmatch(
            r"cross_entropy|binary sigmoid:(?=.*[1-9])(\d+\.?\d*(?:e[-+]\d\d)?)", document.objective
        )
        if not logistic or document.num_class != 1 or document.num_tree_per_iteration != 1:
            raise ScorecardError(
                f"{what} has the objective {document.objective[:60]!r}, and points need the log-odds of one event. "
                "Train bad against the rest, with binary or cross_entropy."
            )
        if any(tree.is_linear for tree in document.trees):
            raise ScorecardError(f"{what} has linear trees, which have no exact points. Train without linear_tree.")
        # A booster that is at hand is compared with our reading of it, which shows whether a new key matters.
        if live is None and (unknown := document.unknown_keys()):
            raise ScorecardError(
                f"{what} has the key {unknown[0][:120]!r}, which we do not know and which could change its "
                "predictions. Load the file with LightGBM and pass that Booster, which we can check."
            )
        if len(document.feature_infos) != len(self.names):
            raise self.damaged("feature_names and feature_infos differ in length")
        self._sigmoid = float(logistic[1] or 1)
        self.rounds, self.best_round = len(document.trees), None
        self.node_count = sum(2 * tree.num_leaves - 1 for tree in document.trees)
        self.provenance = {"lightgbm": f"model format {document.version}", "objective": document.objective}
        given = document.parameters
        weightings = {
            "is_unbalance": given.is_unbalance,
            f"scale_pos_weight = {given.scale_pos_weight:g}": given.scale_pos_weight != 1,
            "a bagging fraction for each class": self._bagging_ratio() != 1,
        }
        self.class_weight = " and ".join(setting for setting, used in weightings.items() if used) or None

    def trees(self, rounds: int) -> list[ImportedTree]:
        weight = self._sigmoid / (1 if self._document.average_output is None else max(rounds, 1))
        return [self._tree(tree, weight) for tree in self._document.trees[:rounds]]

    def read_features(
        self, splits: Mapping[str, list[Split]], categories: Mapping[str, Sequence[Any]]
    ) -> list[FeatureReading]:
        names, readings = list(splits), []
        given = {names.index(name): feature_types.listed_categories(name, each) for name, each in categories.items()}
        listed = self._stored_categories(names, given) | given
        rules: list[set[int]] = [set() for _ in names]
        for tree in self._document.trees:
            for feature, kind in zip(tree.split_feature, tree.decision_type, strict=False):
                if not kind & _ON_CATEGORIES and feature < len(names):
                    rules[feature].add(kind >> 2)
        for index, (name, own) in enumerate(splits.items()):
            zero_is_missing = _ZERO_IS_MISSING in rules[index]
            if zero_is_missing and len(rules[index]) > 1:
                raise ScorecardError(
                    f"{self.what} treats 0 in {name!r} as missing in some trees and not in others. "
                    "Train all the rounds with the same zero_as_missing."
                )
            if index in listed:
                # LightGBM splits an ordered pandas category as a number: its code.
                own = feature_types.on_codes(own, len(listed[index]))
                own = feature_types.with_missing_code(own, 0) if zero_is_missing else own
                readings.append(feature_types.named_categories(name, listed[index], own))
            elif own and not rules[index]:
                readings.append(feature_types.bare_codes(own))
            else:
                readings.append(({"missing_range": _ZEROS if zero_is_missing else None, "in_32_bits": False}, own))
        return readings

    def training_rate(self, rounds: int) -> float | None:
        given, is_forest = self._document.parameters, self._document.average_output is not None
        # A forest's trees all take the same step. Dropout rescales its trees afterwards.
        trees = self._document.trees[: 1 if is_forest else rounds]
        trees = [tree for tree in trees if len(tree.leaf_weight) == tree.num_leaves and sum(tree.leaf_weight) > 0]
        if not trees or trees[0] is not self._document.trees[0] or given.boosting == "dart":
            return None
        shrinkage = 1 if is_forest else given.learning_rate
        hessians = [sum(tree.leaf_weight) / self._sigmoid**2 for tree in trees]
        means = [self._sigmoid * float(np.average(tree.leaf_value, weights=tree.leaf_weight)) for tree in trees]
        start = self._start(means[0], hessians[0] / max(sum(trees[0].leaf_count), 1), shrinkage)
        if start is None:
            return None
        means[0] -= start
        return mean_probability(start, *(Round(hessians[at], means[at] / shrinkage, means[at]) for at in (0, -1)))

    def own_margins(self, matrix: Floats, rounds: int) -> Floats:
        # Its raw score leaves out the sigmoid's slope and a forest's averaging, so ask for the probability.
        return np.asarray(logit(self.live.predict(matrix, num_iteration=rounds, num_threads=1)))

    def _start(self, mean_leaf: float, hessian_a_row: float, shrinkage: float) -> float | None:
        """The log-odds before any tree: those of the labels with no class weight. The file has it only in the leaves.

        The first tree's mean leaf is that start, plus a shrunken Newton step towards the rate with the class weight.
        """
        given, starts = self._document.parameters, np.linspace(-15, 15, 300_001)
        if not given.boost_from_average:
            return 0.0
        rates = expit(starts)
        weight = (1 - rates) / rates if given.is_unbalance else given.scale_pos_weight * self._bagging_ratio()
        mean_weights = 1 + (weight - 1) * rates
        roots = np.flatnonzero(np.diff(starts + shrinkage * (weight - 1) / mean_weights > mean_leaf))
        # A large weight allows up to three starts. The Hessian of a row tells them apart.
        hessians = (rates * (1 - rates) * mean_weights)[roots]
        return float(starts[roots[np.abs(np.log(hessians / hessian_a_row)).argmin()]]) if len(roots) else None

    def _bagging_ratio(self) -> float:
        given = self._document.parameters
        fractions = given.pos_bagging_fraction, given.neg_bagging_fraction
        return fractions[0] / fractions[1] if given.bagging_freq > 0 and min(fractions) > 0 else 1

    def _tree(self, tree: LightgbmTree, weight: float) -> ImportedTree:
        leaves = tree.num_leaves
        by_split = (tree.split_feature, tree.threshold, tree.decision_type, tree.left_child, tree.right_child)
        covers = tree.leaf_count if leaves > 1 else [1]
        sizes = [*(len(array) + 1 for array in (*by_split, tree.internal_count)), len(tree.leaf_value), len(covers)]
        if set(sizes) != {leaves}:
            raise self.damaged("the arrays of a tree differ in length")

        def node_at(at: int) -> Node:
            if at < 0:
                return Node(covers[~at], weight * tree.leaf_value[~at])
            feature, threshold, kind, left, right = (array[at] for array in by_split)
            if not int(kind) & _ON_CATEGORIES:
                split = _numeric_split(int(feature), threshold, int(kind))
                return Node(tree.internal_count[at], split=split, children=(int(left), int(right)))
            # LightGBM sends the listed categories left, and all else right. A Split is the mirror of that.
            split = Split(int(feature), None, self._codes(tree, threshold), missing_right=False)
            return Node(tree.internal_count[at], split=split, children=(int(right), int(left)))

        return self.walk(0 if leaves > 1 else -1, range(-leaves, leaves - 1), node_at)

    def _codes(self, tree: LightgbmTree, position: float) -> tuple[int, ...]:
        if not (position.is_integer() and 0 <= position < len(tree.cat_boundaries) - 1):
            raise self.damaged("a split names a set of categories that its tree lacks")
        words = tree.cat_threshold[tree.cat_boundaries[int(position)] : tree.cat_boundaries[int(position) + 1]]
        return tuple(32 * at + bit for at, word in enumerate(words) if word for bit in range(32) if word >> bit & 1)

    def _stored_categories(self, names: list[str], given: dict[int, list[object]]) -> dict[int, list[object]]:
        """The stored lists of categories, by the feature that each belongs to.

        The file has them in the order of their columns, but does not say which columns. They are the features that
        were declared categorical, unless some were ordered, or were whole numbers and needed no list.
        """
        lists, infos = list(self._document.pandas_categorical or ()), self._document.feature_infos
        if len(given) >= len(lists):
            return {}
        for values in given.values():
            if values in lists:
                lists.remove(values)
        declared = self._document.parameters.categorical_feature.split(",")

        def fit(index: int, values: list[object]) -> int:
            """3 for a categorical feature, 2 for numbers that span the list's codes, 1 for numbers among them."""
            seen = infos[index].strip("[]").split(":") if infos[index] != "none" else []
            if index in given or not all(
                code == "-1" or (code.isdecimal() and int(code) < len(values)) for code in seen
            ):
                return 0
            if str(index) in declared or (seen and not infos[index].startswith("[")):
                return 3
            return 2 if seen == ["0", str(len(values) - 1)] else 1

        columns = range(len(names))
        for least in (3, 2, 1):
            earliest = _in_order(columns, lists, fit, least)
            if earliest is not None:
                if earliest[::-1] == _in_order(columns[::-1], lists[::-1], fit, least):
                    return dict(zip(earliest, lists, strict=True))
                break
        raise ScorecardError(
            f"{self.what} does not say which features its lists of categories belong to: {lists!r:.200}. "
            "Pass categories={feature: [...]} (--categories) for each column that had pandas' category type."
        )


def _in_order(
    columns: range, lists: list[list[object]], fit: Callable[[int, list[object]], int], least: int
) -> list[int] | None:
    """For each list in turn, the next column that fits it well enough. None if the columns run out."""
    remaining = iter(columns)
    found = [next((index for index in remaining if fit(index, values) >= least), -1) for values in lists]
    return None if -1 in found else found


def _numeric_split(feature: int, threshold: float, kind: int) -> Split:
    """LightGBM sends a value left if it is at most the threshold."""
    missing_right = threshold < 0 if kind >> 2 == _NONE_IS_MISSING else not kind & _MISSING_GOES_LEFT
    if threshold == math.inf:
        return Split(feature, None, (), missing_right)
    if _ZEROS[0] <= threshold < _ZEROS[1]:
        return Split(feature, _ZEROS[threshold >= 0], (), missing_right)
    return Split(feature, math.nextafter(threshold, math.inf), (), missing_right)

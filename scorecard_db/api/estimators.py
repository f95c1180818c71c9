"""A card and its bins as scikit-learn estimators, for pipelines, cross-validation and searches."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit

from scorecard_db.api.bin_table import bin
from scorecard_db.api.scorecard import fit
from scorecard_db.data.labels import canonical, fold
from scorecard_db.data.sources.frames import library_of
from scorecard_db.errors import import_extra
from scorecard_db.spec import Spec
from scorecard_db.spec.file import SpecLike, read_spec
from scorecard_db.sql.values import MISSING_MARKERS

if not TYPE_CHECKING:
    import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import ClassifierTags, Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_feature_names_in, _check_sample_weight, check_is_fitted, validate_data


class _OnSpec(BaseEstimator):  # type: ignore[misc]
    """What both estimators share: the keys of the spec as parameters, and X and y as a table of rows."""

    def __init__(self, spec: SpecLike = None, *, bad: object = None) -> None:
        self.spec = spec
        self.bad = bad

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """`spec` and `bad`. With `deep`, also each key of a dict spec, named like `spec__binning__max_bins`."""
        own: dict[str, Any] = super().get_params(deep=False)
        return own | _flattened("spec", self.spec) if deep else own

    def set_params(self, **params: Any) -> Self:
        """Set `spec`, `bad`, or one key of the spec, named like `spec__binning__max_bins` or `binning__max_bins`."""
        paths = {name: name.removeprefix("spec__").split("__") for name in params}
        keys = {name: path for name, path in paths.items() if name.startswith("spec__") or path[0] in Spec.model_fields}
        super().set_params(**{name: value for name, value in params.items() if name not in keys})
        for name, path in keys.items():
            is_table = isinstance(self.spec, Mapping)
            table = self.spec if is_table else read_spec(self.spec).model_dump(by_alias=True, exclude_unset=True)
            self.spec = _with_key(table, path, params[name])
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _rows(self, X: Any, *, reset: bool = False) -> pd.DataFrame:
        """X as a frame with the names of training. A frame keeps its columns' types."""
        is_frame = library_of(X) in ("pandas", "polars") and len(X.shape) == 2
        cells = X if is_frame else check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, cells, reset=reset, skip_check_array=True)
        frame = cells.to_pandas() if library_of(cells) == "polars" else pd.DataFrame(cells).infer_objects()
        return frame.set_axis(_check_feature_names_in(self), axis="columns").reset_index(drop=True)

    def _training_rows(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> tuple[pd.DataFrame, dict[str, Any]]:
        """One frame with X, y and the weights, and the keywords that name them to `fit` or `bin`."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        rows, spec = self._rows(X, reset=True), read_spec(self.spec)
        labels = check_array(column_or_1d(y, warn=True), dtype=None, ensure_2d=False, input_name="y")
        check_consistent_length(rows, labels)
        weights = _check_sample_weight(sample_weight, labels, dtype=np.float64, ensure_non_negative=True)
        keywords: dict[str, Any] = {"spec": spec, "target": _free_name(rows, getattr(y, "name", None), "target")}
        if spec.model.loss.has_classes:
            labels, keywords["bad"] = self._as_goods_and_bads(labels, weights)
        elif isinstance(self, ClassifierMixin):
            raise ValueError('A classifier cannot take loss = "linear". Use sdb.fit for a continuous target.')
        rows[keywords["target"]] = labels
        if sample_weight is not None:
            keywords["weight"] = _free_name(rows, getattr(sample_weight, "name", None), "weight")
            rows[keywords["weight"]] = weights
        return rows, keywords

    def _as_goods_and_bads(self, labels: NDArray[Any], weights: NDArray[np.float64]) -> tuple[ArrayLike, object]:
        """The target's column and its bad label. It keeps the user's labels if a card can tell them apart."""
        check_classification_targets(labels)
        classes, positions = np.unique(labels, return_inverse=True)
        counts = np.bincount(positions, weights)
        if len(classes) > 2:
            raise ValueError(f"Only binary classification is supported. y has {len(classes)} labels.")
        if np.count_nonzero(counts) < 2:
            raise ValueError("y has only one class with any weight, and a card needs both goods and bads.")
        names = [fold(str(label)) for label in classes.tolist()]
        if self.bad is not None:
            if self.bad not in classes.tolist():
                raise ValueError(f"bad= is {self.bad!r}, but y has the labels {classes.tolist()}.")
            bad = classes.tolist().index(self.bad)
        elif set(meanings := [canonical(name) for name in names]) in ({"0", "1"}, {"-1", "1"}):
            bad = meanings.index("1")
        else:
            bad = names.index("bad") if "bad" in names else int(counts[1] <= counts[0])
        self.classes_, self.bad_ = classes, classes[bad]
        if names[0] == names[1] or any(name in MISSING_MARKERS or not name.isascii() for name in names):
            return (positions == bad).astype(int), 1
        return np.array([str(label) for label in classes.tolist()])[positions], names[bad]


class ScorecardClassifier(ClassifierMixin, _OnSpec):  # type: ignore[misc]
    """A scorecard as a scikit-learn classifier. It needs the extra `sklearn`.

    X is a DataFrame or an array, and may hold categories and missing values. y has any two labels.

    Args:
        spec: Every option of `sdb.fit`, as a dict, a TOML or JSON path, or a `Spec`. A search names one of its keys
            like `spec__binning__max_bins`.
        bad: The label that means bad. By default it is 1, True, "yes" or "bad", and otherwise the rarer label.

    Attributes:
        card_: The fitted `Scorecard`, with its points, its SQL and its report.
        classes_: The two labels, sorted as the columns of `predict_proba` are.
        bad_: The one of them that the card takes as bad.

    Example:
        >>> loans = sdb.loan_book(2_000)
        >>> classifier = sdb.ScorecardClassifier().fit(loans[["age", "home"]], loans["bad"])
        >>> classifier.predict_proba(loans[["age", "home"]]).shape
        (2000, 2)
    """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the card, and keep it as `card_`.

        Args:
            X: The candidates, as a DataFrame or an array.
            y: Each row's label, one of two.
            sample_weight: Row weights. The spec's `model.weights` says what kind they are.

        Returns:
            This classifier.

        Example:
            >>> classifier.fit(loans[["age", "home"]], loans["bad"])
        """
        rows, keywords = self._training_rows(X, y, sample_weight)
        self.card_ = fit(rows, **keywords)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Predict each row's probability of each label.

        Args:
            X: Rows with the columns that `fit` was given.

        Returns:
            An array with a column for each of `classes_`.

        Example:
            >>> classifier.predict_proba(X)[:, 1]
        """
        check_is_fitted(self, "card_")
        bad = self.card_.score(self._rows(X))["probability"].to_numpy(float)
        return np.column_stack([bad if label == self.bad_ else 1 - bad for label in self.classes_])

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Predict each row's log-odds. For points, use `card_.score`.

        Args:
            X: Rows with the columns that `fit` was given.

        Returns:
            The log-odds of the second of `classes_`.

        Example:
            >>> classifier.decision_function(X)
        """
        tiny = np.finfo(float).eps
        return np.asarray(logit(self.predict_proba(X)[:, 1].clip(tiny, 1 - tiny)))

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's likelier label. A lender's cut-off is seldom at even odds: see `card_.evaluate`.

        Args:
            X: Rows with the columns that `fit` was given.

        Returns:
            One of `classes_` for each row.

        Example:
            >>> classifier.predict(X)
        """
        is_second = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class WOETransformer(TransformerMixin, _OnSpec):  # type: ignore[misc]
    """Binning as a scikit-learn transformer: each value becomes its bin's weight of evidence.

    It needs the extra `sklearn`. A higher WOE is riskier. A column that has no bins, such as an identifier or a
    constant, has no output, and `bins_.dropped()` gives the reason.

    Args:
        spec: Every option of `sdb.bin`, as for `ScorecardClassifier`.
        bad: The label that means bad, as for `ScorecardClassifier`.

    Attributes:
        bins_: The fitted `BinTable`, with its counts, its IV and its SQL.

    Example:
        >>> loans = sdb.loan_book(2_000)
        >>> transformer = sdb.WOETransformer().set_output(transform="pandas")
        >>> list(transformer.fit_transform(loans[["age", "home"]], loans["bad"]))
        ['woe_age', 'woe_home']
    """

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find each column's bins and their WOE, and keep them as `bins_`.

        Args:
            X, y, sample_weight: As in `ScorecardClassifier.fit`.

        Returns:
            This transformer.

        Example:
            >>> transformer.fit(loans[["age", "home"]], loans["bad"])
        """
        rows, keywords = self._training_rows(X, y, sample_weight)
        self.bins_ = bin(rows, **keywords)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Replace each value by the WOE of its bin.

        Args:
            X: Rows with the columns that `fit` was given.

        Returns:
            An array with the columns of `get_feature_names_out`.

        Example:
            >>> transformer.transform(X)
        """
        check_is_fitted(self, "bins_")
        return self.bins_.convert(self._rows(X)).to_numpy(float)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Name the columns that `transform` gives.

        Args:
            input_features: The names of the input columns. By default, those that `fit` saw.

        Returns:
            `woe_<column>` for each column that has bins.

        Example:
            >>> transformer.get_feature_names_out()
        """
        check_is_fitted(self, "bins_")
        renamed = dict(zip(_check_feature_names_in(self), _check_feature_names_in(self, input_features), strict=True))
        return np.array([f"woe_{renamed.get(name, name)}" for name in self.bins_.variables], dtype=object)


def _flattened(prefix: str, table: object) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in table.items() if isinstance(table, Mapping) else ():
        found |= {f"{prefix}__{key}": value, **_flattened(f"{prefix}__{key}", value)}
    return found


def _with_key(table: Any, path: list[str], value: object) -> dict[str, Any]:
    """A copy, so that estimators which share a spec do not change each other."""
    key, *rest = path
    if rest[1:] and key == "variables":
        # A column's name may itself have two underscores.
        rest = ["__".join(rest[:-1]), rest[-1]]
    return {**table, key: _with_key(table.get(key) or {}, rest, value) if rest else value}


def _free_name(rows: pd.DataFrame, wanted: object, otherwise: str) -> str:
    name, taken = wanted if isinstance(wanted, str) and wanted.strip() else otherwise, set(rows.columns.str.lower())
    while name.lower() in taken:
        name += "_"
    return name

"""Teachers give each row a probability of bad: our own ensemble, a scikit-learn classifier, or a column.

A labelled row's probability comes from models that did not see its label, and any other row's from their mean.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit

from scorecard_db.data.sources.relation import HIDDEN
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import CardRecord
from scorecard_db.numerics.arrays import Flags, Floats
from scorecard_db.numerics.calibrating import level_and_slope, shift_to_mean
from scorecard_db.training.boosting.xgboost_training import FOLDS, TrainingMatrix
from scorecard_db.training.student import training_log_odds
from scorecard_db.training.typed_rows import FetchedRows

TAUGHT = f"{HIDDEN}taught"
"""The column of typed rows that holds the teacher's probability."""

# Sampling rows and columns makes the trees differ, and the mean of many different trees is a smooth teacher.
_SHARED = {"eta": 0.05, "subsample": 0.6, "colsample_bynode": 0.3, "lambda": 10, "max_bin": 64, "max_cat_threshold": 8}
_BOOSTED = ({**_SHARED, "max_depth": 2, "eta": 0.08}, {**_SHARED, "max_depth": 5})
_MOST_ROUNDS = 1_000
_FOREST = {
    **_SHARED,
    "objective": "reg:squarederror",
    "eta": 1,
    "lambda": 1e-5,
    "max_depth": 12,
    "num_parallel_tree": 80,
}
_FEWEST_ROWS_A_LEAF = 4
_MOST_LEAVES = 1_000
_TOWARDS_THE_BAD_RATE = 0.02
"""A mean of leaves can be 0 or 1. This share of the overall bad rate keeps its log-odds finite."""
_MOST_INDICATORS = 32


class Teacher(NamedTuple):
    """A model whose predictions teach the card. They are all log-odds of bad."""

    out_of_fold: Floats
    """For the rows that it was trained on."""
    predict: Callable[[FetchedRows], Floats]


def column_log_odds(rows: FetchedRows) -> Floats:
    """The teacher's log-odds, where its probabilities are a column of the rows."""
    return np.asarray(logit(rows.numbers(TAUGHT).clip(1e-12, 1 - 1e-12)))


def ensemble(training: TrainingMatrix, plain_card: CardRecord) -> Teacher:
    """The mean of boosted trees, a random forest and the plain card. Their errors differ, and partly cancel.

    The plain card counts half as much as the others. It is not cross-fitted, so it repeats the labels' own noise.
    """
    boosted = _mean([_cross_validated(training, parameters, _MOST_ROUNDS) for parameters in _BOOSTED])
    card = Teacher(training_log_odds(plain_card, training.rows), lambda rows: training_log_odds(plain_card, rows))
    mean = _mean([boosted, _forest(training), card], weights=[2, 2, 1])
    # A mean of log-odds does not keep the mean probability.
    shift = shift_to_mean(mean.out_of_fold, training.w, training.bad_rate)
    return _mapped(mean, lambda log_odds: log_odds + shift)


def cross_fitted(classifier: Any, training: TrainingMatrix) -> Teacher:
    """Copies of a scikit-learn classifier, one for each fold, calibrated on their out-of-fold predictions.

    It gets the columns as they are if it can take them, and otherwise scaled numbers and indicators.
    """
    from sklearn.pipeline import Pipeline, make_pipeline

    frame, fitted = _frame(training, training.rows), None
    with suppress(ValueError, TypeError):
        fitted = [_fitted(classifier, frame, training, training.folds != fold) for fold in range(FOLDS)]
    try:
        if fitted is None:
            steps = [each for _, each in classifier.steps] if isinstance(classifier, Pipeline) else [classifier]
            encoded = make_pipeline(_encoder(frame), *steps)
            fitted = [_fitted(encoded, frame, training, training.folds != fold) for fold in range(FOLDS)]
        out_of_fold = np.empty(len(frame))
        for fold, model in enumerate(fitted):
            out_of_fold[training.folds == fold] = _log_odds(model, frame[training.folds == fold], training)
    except (ValueError, TypeError) as error:
        raise ScorecardError(
            f"the teacher {type(classifier).__name__} cannot be fitted to the columns {list(frame)!r:.200}: "
            f"{str(error)[:400]} Put it in a Pipeline that prepares them."
        ) from error

    def predict(rows: FetchedRows) -> Floats:
        others = _frame(training, rows)
        return np.asarray(np.mean([_log_odds(model, others, training) for model in fitted], axis=0))

    # Class weights, votes and margins do not give the log-odds of bad.
    bad = training.w * training.rows.y
    line = level_and_slope(out_of_fold, training.w, bad, float(bad @ out_of_fold))
    level, slope = line or (shift_to_mean(out_of_fold, training.w, training.bad_rate), 1)
    return _mapped(Teacher(out_of_fold, predict), lambda log_odds: level + slope * log_odds)


def _cross_validated(training: TrainingMatrix, parameters: Mapping[str, Any], max_rounds: int) -> Teacher:
    boosters, out_of_fold = training.cross_validate(parameters, max_rounds)

    def predict(rows: FetchedRows) -> Floats:
        matrix = training.for_xgboost(training.matrix(rows))
        return np.asarray(np.mean([each.predict(matrix, output_margin=True) for each in boosters], axis=0, dtype=float))

    return Teacher(out_of_fold, predict)


def _forest(training: TrainingMatrix) -> Teacher:
    """One round of unshrunken regression trees is a random forest, whose margin is the mean of its leaves' rates."""
    columns = len(training.drafts)
    leaf = max(_FEWEST_ROWS_A_LEAF * training.w.mean(), training.w.sum() / _MOST_LEAVES)
    sizes = {"colsample_bynode": min((np.ceil(columns**0.5) + 0.01) / columns, 1), "min_child_weight": leaf}
    rates, share = _cross_validated(training, _FOREST | sizes, 1), _TOWARDS_THE_BAD_RATE
    return _mapped(rates, lambda rate: logit((1 - share) * rate.clip(0, 1) + share * training.bad_rate))


def _mean(teachers: list[Teacher], weights: list[float] | None = None) -> Teacher:
    def mean(log_odds: list[Floats]) -> Floats:
        return np.asarray(np.average(log_odds, axis=0, weights=weights))

    out_of_fold = mean([each.out_of_fold for each in teachers])
    return Teacher(out_of_fold, lambda rows: mean([each.predict(rows) for each in teachers]))


def _mapped(teacher: Teacher, change: Callable[[Floats], Floats]) -> Teacher:
    return Teacher(change(teacher.out_of_fold), lambda rows: change(teacher.predict(rows)))


def _frame(training: TrainingMatrix, rows: FetchedRows) -> pd.DataFrame:
    """The variables under their own names. Categories are pandas categories of text, and dates are days since 1970."""
    columns: dict[str, Any] = dict(zip(training.drafts, training.matrix(rows).T.astype(float), strict=True))
    for name, listed in training.categories.items():
        names = list(map(training.drafts[name].bins.spell, listed))
        columns[name] = pd.Categorical.from_codes(np.nan_to_num(columns[name], nan=-1).astype(int), pd.Index(names))
    return pd.DataFrame(columns)


def _encoder(frame: pd.DataFrame) -> Any:
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    indicators = OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_INDICATORS, sparse_output=False)
    filled = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    categorical = list(frame.select_dtypes("category"))
    return make_column_transformer((indicators, categorical), remainder=make_pipeline(filled, StandardScaler()))


def _fitted(classifier: Any, frame: pd.DataFrame, training: TrainingMatrix, inside: Flags) -> Any:
    """A copy, fitted to these rows. A row with a fractional target is a bad and a good, which share its weight."""
    from sklearn.base import clone
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    model, y = clone(classifier), training.rows.y
    unseeded = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
    model.set_params(**dict.fromkeys(unseeded, training.seed))
    shares = np.column_stack([1 - y, y]) * (training.w * inside)[:, None]
    rows, labels = np.nonzero(shares)
    weights, options = shares[rows, labels], {}
    if np.ptp(weights):
        last, keyword = model, ""
        while isinstance(last, Pipeline):
            last, keyword = last.steps[-1][1], f"{keyword}{last.steps[-1][0]}__"
        if not has_fit_parameter(last, "sample_weight"):
            raise ScorecardError(f"the rows have weights, and {type(last).__name__} takes none. Use another teacher.")
        options[f"{keyword}sample_weight"] = weights
    return model.fit(frame.iloc[rows], labels, **options)


def _log_odds(model: Any, frame: pd.DataFrame, training: TrainingMatrix) -> Floats:
    if not hasattr(model, "predict_proba"):
        return np.asarray(model.decision_function(frame), dtype=float)
    least = _TOWARDS_THE_BAD_RATE * min(training.bad_rate, 1 - training.bad_rate)
    return np.asarray(logit(np.asarray(model.predict_proba(frame), dtype=float)[:, 1].clip(least, 1 - least)))

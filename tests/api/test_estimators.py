"""The scikit-learn estimators, under its own checks and against `fit` and `bin`."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import scorecard_db as sdb

ESTIMATORS = [sdb.ScorecardClassifier, sdb.WOETransformer]
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "By default weights are sampling weights, and a row of weight 3 is less evidence than three rows. "
        "The check passes with frequency weights."
    )
}
pytestmark = pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_scikit_learns_own_checks_pass(estimator):
    estimator_checks.check_estimator(estimator(), expected_failed_checks=EXCEPTIONS, on_skip=None)
    counting = estimator({"model": {"weights": "frequency"}})
    estimator_checks.check_sample_weight_equivalence_on_dense_data(estimator.__name__, counting)
    estimator_checks.check_dataframe_column_names_consistency(estimator.__name__, estimator())


def test_scikit_learns_checks_of_output_names_pass():
    estimator_checks.check_transformer_get_feature_names_out_pandas("WOETransformer", sdb.WOETransformer())
    estimator_checks.check_set_output_transform_pandas("WOETransformer", sdb.WOETransformer())


@pytest.fixture(scope="module")
def loans(small_book):
    return small_book[["income", "utilisation", "home", "bad"]][:1_500].set_axis(range(3_000, 0, -2))


@pytest.mark.parametrize("labels", [("good", "bad"), (1, 2), (True, False), ("paid", "NA"), ("a", "A")], ids=str)
def test_any_two_labels_give_the_card_of_fit(loans, labels):
    X, y, weights = loans.drop(columns="bad"), loans["bad"].map(dict(enumerate(labels))), 1 + loans.index % 3
    classifier = sdb.ScorecardClassifier(bad=False if labels[1] is False else None).fit(X, y, weights)
    expected = sdb.fit(loans.assign(w=weights), target="bad", weight="w").score(X)
    assert classifier.card_.score(X).equals(expected)
    chances = pickle.loads(pickle.dumps(classifier)).predict_proba(pl.from_pandas(X))
    assert chances[:, list(classifier.classes_).index(labels[1])] == pytest.approx(expected["probability"])


def test_the_card_knows_the_users_labels(loans):
    named = loans.assign(bad=loans["bad"].map({0: "Paid", 1: "Charged off"}))
    card = sdb.ScorecardClassifier().fit(named.drop(columns="bad"), named["bad"]).card_
    assert card.evaluate(named).gini > 0.3


def test_a_search_goes_over_keys_of_the_spec(loans):
    spec = {"model": {"encoding": "woe"}}
    search = GridSearchCV(sdb.ScorecardClassifier(spec), {"spec__binning__max_bins": [2, 5]}, scoring="roc_auc", cv=2)
    best = search.fit(loans[["utilisation"]], loans["bad"]).best_estimator_
    assert search.best_params_ == {"spec__binning__max_bins": 5}
    assert clone(best).spec == spec | {"binning": {"max_bins": 5}}
    assert spec == {"model": {"encoding": "woe"}}
    changed = sdb.WOETransformer(sdb.Spec()).set_params(spec__variables__num__age__cuts=[30])
    assert changed.spec == {"variables": {"num__age": {"cuts": [30]}}}


def test_the_transformer_gives_the_woe_of_bin(loans):
    X, y = loans.drop(columns="bad"), loans["bad"]
    converted = sdb.WOETransformer().set_output(transform="pandas").fit_transform(X, y)
    assert converted.equals(sdb.bin(loans, target="bad").convert(X))
    pipeline = make_pipeline(sdb.WOETransformer(), LogisticRegression())
    assert np.all(cross_val_score(pipeline, X, y, scoring="roc_auc", cv=2) > 0.6)


@pytest.mark.parametrize("train", [sdb.fit, sdb.bin, sdb.boost, sdb.profile])
def test_a_series_as_target_points_to_the_classifier(loans, train):
    with pytest.raises(sdb.ScorecardError, match=r"target= is a Series.*ScorecardClassifier"):
        train(loans.drop(columns="bad"), target=loans["bad"])

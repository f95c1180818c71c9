"""Hold-out accuracy on the public credit files, with one set of defaults for all of them.

The folds are `default_rng(0).permutation(n) % 5`: all five, or from 20,000 rows the first two.
"""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import scorecard_db as sdb
from benchmarks import credit
from benchmarks.committee import objections
from benchmarks.credit import TARGET
from benchmarks.harness import print_table
from benchmarks.peers import gini, optbinning_card, text_columns

SMALL_CARD = 12


class Model(NamedTuple):
    risk: Callable[[pd.DataFrame], Any]
    size: dict[str, float]
    """Its variables and bins, and for a card what a committee would query."""


def run(quick: bool = False, contenders: Iterable[str] | None = None) -> None:
    folder = credit.folder()
    if folder is None:
        print("\nSet SCORECARD_DB_TEST_DATA to a folder of the public credit files.")
        return
    frames = {name: credit.read(folder, name) for name in list(credit.FILES)[: 1 if quick else None]}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = {
            contender: pd.DataFrame(
                {name: _cross_validate(CONTENDERS[contender], frame) for name, frame in frames.items()}
            )
            for contender in contenders or CONTENDERS
        }
    print_table(
        "Gini by file, and means over the files",
        (
            {"Contender": name, **figures.loc["Gini"], **figures.drop("Seconds").mean(axis=1).dropna()}
            for name, figures in found.items()
        ),
    )
    ours = found["scorecard_db"].loc["Seconds"]
    print_table(
        "Time to fit, as a multiple of the default card's",
        (
            {"Contender": name, **(figures.loc["Seconds"] / ours).map("{:.1f}x".format)}
            for name, figures in found.items()
        ),
    )


def ours(rows: pd.DataFrame, spec: dict[str, Any]) -> Model:
    """Every column is a candidate, as it is for the peers, so none is left off for its name."""
    card = sdb.fit(rows, target=TARGET, include=list(rows.columns.drop(TARGET)), spec=spec)
    ordered = {each.name for each in card.record.variables if each.binning.has_order}
    return Model(lambda new: card.score(new)["probability"], objections(card.table(), ordered))


def optbinning(rows: pd.DataFrame, **binning: Any) -> Model:
    """On tables this small, one job is quicker than two."""
    card = optbinning_card(rows, TARGET, n_jobs=1, **binning)
    table = card.table(style="detailed").rename(columns={"Variable": "variable", "Count": "count", "Event": "bad"})
    table["bin_id"] = np.where(table["Bin"].astype(str).isin(["Special", "Missing"]), -1, table["Bin id"])
    table["points"] = (-20 / np.log(2) * table["Coefficient"] * table["WoE"].astype(float)).round()
    numbers = set(rows.columns) - set(text_columns(rows))
    return Model(lambda new: card.predict_proba(new)[:, 1], objections(table, numbers))


def ebm(rows: pd.DataFrame, interactions: int = 0) -> Model:
    from interpret.glassbox import ExplainableBoostingClassifier

    model = ExplainableBoostingClassifier(interactions=interactions, outer_bags=4, n_jobs=2, random_state=0)
    model.fit(rows.drop(columns=TARGET), rows[TARGET])
    bins = sum(len(scores) - 2 for scores in model.term_scores_ if scores.ndim == 1)
    return Model(lambda new: model.predict_proba(new)[:, 1], {"Variables": rows.shape[1] - 1, "Bins": bins})


def xgboost(rows: pd.DataFrame) -> Model:
    """Cross-validation picks the number of trees, so that the model learns from every training row."""
    import xgboost as xgb

    kinds = {name: pd.CategoricalDtype(sorted(rows[name].dropna().unique())) for name in text_columns(rows)}

    def matrix(frame: pd.DataFrame, labels: Any = None) -> Any:
        return xgb.DMatrix(frame.astype(kinds), labels, enable_categorical=True)

    training = matrix(rows.drop(columns=TARGET), rows[TARGET])
    settings = {"objective": "binary:logistic", "max_depth": 4, "eta": 0.05, "subsample": 0.8, "colsample_bytree": 0.8}
    trees = len(xgb.cv(settings, training, 2_000, nfold=4, stratified=True, early_stopping_rounds=40))
    booster = xgb.train(settings, training, trees)
    return Model(lambda new: booster.predict(matrix(new)), {"Variables": rows.shape[1] - 1})


CONTENDERS: dict[str, Callable[[pd.DataFrame], Model]] = {
    "scorecard_db": partial(ours, spec={}),
    "scorecard_db, free signs": partial(ours, spec={"model": {"signs": "free"}}),
    "optbinning": optbinning,
    "optbinning, tuned": partial(optbinning, min_prebin_size=0.01, max_n_bins=8),
    "EBM": ebm,
    "XGBoost": xgboost,
    "scorecard_db, free signs, 5 pairs": partial(
        ours, spec={"model": {"signs": "free"}, "selection": {"max_pairs": 5}}
    ),
    "EBM, 5 pairs": partial(ebm, interactions=5),
    f"scorecard_db, {SMALL_CARD} variables": partial(ours, spec={"selection": {"max_variables": SMALL_CARD}}),
    f"optbinning, {SMALL_CARD} variables": partial(
        optbinning, selection_criteria={"iv": {"strategy": "highest", "top": SMALL_CARD}}
    ),
}
_FREE = "scorecard_db, free signs"
PARTS = {
    "cards": partial(run, contenders=["scorecard_db", _FREE, f"{_FREE}, 5 pairs", "optbinning"]),
    "ceilings": partial(run, contenders=["scorecard_db", "EBM", "EBM, 5 pairs", "XGBoost"]),
}


def _cross_validate(fit: Callable[[pd.DataFrame], Model], frame: pd.DataFrame) -> "pd.Series[float]":
    from sklearn.metrics import log_loss

    figures = []
    for training, test in _folds(frame):
        start = time.perf_counter()
        model = fit(training)
        seconds, risk = time.perf_counter() - start, model.risk(test.drop(columns=TARGET))
        measured = {"Gini": gini(test[TARGET], risk), "Log loss": log_loss(test[TARGET], risk), "Seconds": seconds}
        figures.append(measured | model.size)
    return pd.DataFrame(figures).mean()


def _folds(frame: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    fold = np.random.default_rng(0).permutation(len(frame)) % 5
    for held_out in range(5 if len(frame) < 20_000 else 2):
        yield frame[fold != held_out].reset_index(drop=True), frame[fold == held_out].reset_index(drop=True)

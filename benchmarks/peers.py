"""The peers that several topics run, set up once."""

from typing import Any

import pandas as pd

OURS = ["scorecard_db.api.scorecard", "scorecard_db.training", "scorecard_db.training.holdout"]
OPTBINNING = ["optbinning", "sklearn.linear_model"]


def text_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]


def optbinning_card(frame: pd.DataFrame, target: str, n_jobs: int = 2, **binning: Any) -> Any:
    """optbinning's Scorecard, with its defaults unless `binning` has other arguments for BinningProcess."""
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    variables = frame.drop(columns=target)
    process = BinningProcess(list(variables), categorical_variables=text_columns(variables), n_jobs=n_jobs, **binning)
    scale = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    card = Scorecard(process, LogisticRegression(max_iter=1_000), "pdo_odds", scale)
    return card.fit(variables, frame[target], metric_missing="empirical")


def gini(labels: Any, risk: Any) -> float:
    """In points, by scikit-learn, for every contender alike."""
    from sklearn.metrics import roc_auc_score

    return float(200 * roc_auc_score(labels, risk) - 100)

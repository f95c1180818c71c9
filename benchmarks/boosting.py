"""TreeSHAP points in SQL against XGBoost's `pred_contribs`, and what a teacher adds to a card."""

import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import credit, data
from benchmarks.harness import measure, print_comparison, print_table, quiet_duckdb, timed

TRAINING_ROWS = 50_000
FEW_LABELS, MOST_UNLABELLED, TEST_SHARE = 1_000, 15_000, 0.3
LARGER_FILES = [name for name in credit.FILES if name != "germancredit"]
CHECKED_ROWS = 1_000


def run(quick: bool) -> None:
    for part in PARTS.values():
        part(quick)


def few_labels(quick: bool) -> None:
    teaching(LARGER_FILES[:1] if quick else LARGER_FILES, seeds=1 if quick else 5, few_labels=True)


def all_labels(quick: bool) -> None:
    teaching(LARGER_FILES[:1] if quick else LARGER_FILES, seeds=1, few_labels=False)


def points(quick: bool) -> None:
    import xgboost

    training = _frame(data.loans(2_000 if quick else TRAINING_ROWS))
    labels, trees = training.pop(data.TARGET), 10 if quick else 100
    with tempfile.TemporaryDirectory() as folder:
        # At depth 6, XGBoost would take many minutes over a million rows.
        for depth, rows in ((3, 1_000_000), (6, 200_000)):
            settings = {"objective": "binary:logistic", "max_depth": depth, "eta": 0.1}
            model = Path(folder, f"depth_{depth}.json")
            xgboost.train(settings, xgboost.DMatrix(training, labels, enable_categorical=True), trees).save_model(model)
            path = data.holdout(rows := 5_000 if quick else rows)
            ours = ["duckdb", "pandas", "scorecard_db.api.boosted", "scorecard_db.scoring.frames"]
            contenders = [
                measure("to_sql, in DuckDB", points_in_sql, model, path, imports=ours),
                measure("score()", points_by_score, model, path, imports=ours),
                measure("pred_contribs", points_by_xgboost, model, path, imports=["xgboost"]),
            ]
            print_comparison(f"Points per variable: {trees} trees of depth {depth}, {rows:,} rows", contenders)


PARTS = {part.__name__: part for part in (points, few_labels, all_labels)}


def points_in_sql(model: Path, path: Path) -> dict[str, Any]:
    """From the two files, and so with writing and planning the query."""

    import scorecard_db as sdb

    with timed(), quiet_duckdb() as con:
        con.read_parquet(str(path)).create_view("loans")
        sql = sdb.from_booster(model).to_sql(source="loans", points=True)
        scored = con.sql(sql).to_arrow_table()
    return _gap(scored.slice(0, CHECKED_ROWS).to_pandas(), model, path) | {"SQL, kB": len(sql) // 1000}


def points_by_score(model: Path, path: Path) -> dict[str, Any]:
    import scorecard_db as sdb

    with timed():
        scored = sdb.from_booster(model).score(path, points=True)
    return _gap(scored.head(CHECKED_ROWS), model, path)


def points_by_xgboost(model: Path, path: Path) -> None:
    """From rows that are in memory already."""
    frame = _frame(path)
    with timed():
        _contributions(model, frame)


def teaching(files: Sequence[str], seeds: int, few_labels: bool) -> None:
    if (folder := credit.folder()) is None:
        print("\nSet SCORECARD_DB_TEST_DATA to the folder of the public credit files, to measure distillation.")
        return
    means = pd.DataFrame(
        {
            name: pd.DataFrame(_gains(credit.read(folder, name), seed, few_labels) for seed in range(seeds)).mean()
            for name in files
        }
    ).T
    means.loc["Mean"] = means.mean()
    labels = (
        f"{FEW_LABELS:,} labelled rows and up to {MOST_UNLABELLED:,} unlabelled" if few_labels else "all the labels"
    )
    print_table(
        f"Gini points on {TEST_SHARE:.0%} held out, and gains over the plain card: {labels}, {seeds} seeds",
        ({"File": name} | {str(key): round(value, 2) for key, value in row.items()} for name, row in means.iterrows()),
    )


def _gains(frame: pd.DataFrame, seed: int, few_labels: bool) -> dict[str, float]:
    import scorecard_db as sdb

    frame = frame.sample(frac=1, random_state=seed, ignore_index=True)
    test_rows = int(TEST_SHARE * len(frame))
    end = test_rows + FEW_LABELS if few_labels else len(frame)
    known = frame[:end].assign(held_out=np.arange(end) < test_rows)
    unlabelled = frame[end : end + MOST_UNLABELLED].drop(columns=credit.TARGET) if few_labels else None
    options: dict[str, Any] = {"unlabelled": unlabelled, "spec": {"holdout": {"column": "held_out"}}, "seed": seed}
    with warnings.catch_warnings(action="ignore", category=sdb.ScorecardWarning):
        card = sdb.distill(known, target=credit.TARGET, **options)
    gini = 100 * card.performance().set_index("sample").gini
    plain = gini["test: plain card"]
    return {"Plain card": plain, "Taught card": gini["test"] - plain, "Teacher": gini["test: teacher"] - plain}


def _frame(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path).astype(dict.fromkeys(data.categorical_names(), "category"))


def _contributions(model: Path, frame: pd.DataFrame) -> Any:
    import xgboost

    rows = xgboost.DMatrix(frame.drop(columns=data.TARGET), enable_categorical=True)
    return xgboost.Booster(model_file=model).predict(rows, pred_contribs=True)


def _gap(scored: pd.DataFrame, model: Path, path: Path) -> dict[str, Any]:
    expected = -20 / np.log(2) * _contributions(model, _frame(path).head(CHECKED_ROWS))[:, :-1]
    return {"Largest gap, points": float(np.abs(scored.filter(like="points_").to_numpy() - expected).max())}

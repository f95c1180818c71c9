"""File to card. Imports are not timed for anyone, except on the command line, where whole processes are."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.harness import measure, median_of, print_comparison, quiet_duckdb, timed

WOE = {"model": {"encoding": "woe"}}
HOLDOUT_ROWS = 200_000


def run(quick: bool = False) -> None:
    for part in PARTS.values():
        part(quick)


def python(quick: bool, sizes: Sequence[int] = (1_000, 10_000, 100_000), turns: int = 3) -> None:
    from benchmarks.peers import OPTBINNING, OURS

    for rows in (1_000, 10_000) if quick else sizes:
        path = data.loans(rows)
        contenders = [
            partial(measure, "scorecard_db, woe", fit_ours, path, WOE, imports=OURS),
            partial(measure, "scorecard_db, default card", fit_ours, path, {}, imports=OURS),
            partial(measure, "optbinning, n_jobs=2", fit_optbinning, path, 2, imports=OPTBINNING),
            partial(measure, "fastbinning + scikit-learn", fit_fastbinning, path, imports=FASTBINNING),
        ]
        if rows < 100_000:
            contenders.append(partial(measure, "optbinning, n_jobs=1", fit_optbinning, path, 1, imports=OPTBINNING))
        # In turns, since a shared machine's speed drifts.
        rounds = [[contender() for contender in contenders] for _ in range(1 if quick else turns)]
        print_comparison(f"{rows:,} rows x 30 variables, from Parquet", list(map(median_of, zip(*rounds, strict=True))))


def million(quick: bool) -> None:
    python(quick, [1_000_000], turns=1)


def interfaces(quick: bool) -> None:
    """The same default fit from the command line and from SQL, beside a script that runs optbinning."""
    for rows in (1_000,) if quick else (1_000, 1_000_000):
        parquet = data.loans(rows)
        csv = data.as_csv(parquet)
        script = f"import pandas, benchmarks.peers as p; p.optbinning_card(pandas.read_csv({str(csv)!r}), 'bad')"
        with tempfile.TemporaryDirectory() as folder:
            command = ["-m", "scorecard_db", "fit", "--target", data.TARGET, "--out"]
            contenders = [
                measure("scorecard-db fit, CSV", run_python, *command, f"{folder}/a.json", str(csv)),
                measure("scorecard-db fit, Parquet", run_python, *command, f"{folder}/b.json", str(parquet)),
                measure(
                    "SELECT scorecard_train(...), on a table", train_in_sql, parquet, imports=["scorecard_db.training"]
                ),
                measure("A script that runs optbinning, CSV", run_python, "-c", script),
            ]
        print_comparison(f"{rows:,} rows x 30 variables, by interface", contenders)


def categorical(quick: bool) -> None:
    from benchmarks.peers import OPTBINNING, OURS

    rows = 5_000 if quick else 500_000
    path = data.loans(rows, numeric=4, categorical=26)
    contenders = [
        measure("scorecard_db, woe", fit_ours, path, WOE, 4, 26, imports=OURS),
        measure("scorecard_db, default card", fit_ours, path, {}, 4, 26, imports=OURS),
        measure("optbinning, n_jobs=2", fit_optbinning, path, 2, 4, 26, imports=OPTBINNING),
    ]
    print_comparison(f"{rows:,} rows, 26 of 30 variables categorical", contenders)


def wide(quick: bool) -> None:
    from benchmarks.peers import OPTBINNING, OURS

    rows, shape = (2_000, (100, 20)) if quick else (100_000, (400, 100))
    path = data.loans(rows, numeric=shape[0], categorical=shape[1])
    contenders = [
        measure("scorecard_db, default card", fit_ours, path, {}, *shape, imports=OURS),
        measure("optbinning, n_jobs=2", fit_optbinning, path, 2, *shape, imports=OPTBINNING),
    ]
    print_comparison(f"{rows:,} rows x {sum(shape)} candidates", contenders)


PARTS: dict[str, Callable[[bool], None]] = {
    part.__name__: part for part in (python, million, interfaces, categorical, wide)
}
FASTBINNING = ["fastbinning", "pandas", "sklearn.linear_model"]


def fit_ours(path: Path, spec: dict[str, Any], *shape: int) -> dict[str, object]:
    import scorecard_db as sdb

    with timed():
        card = sdb.fit(path, target=data.TARGET, spec=spec)
    return _on_holdout(lambda rows: card.score(rows)["probability"], shape) | {"Variables": len(card.variables)}


def fit_optbinning(path: Path, n_jobs: int, *shape: int) -> dict[str, object]:
    import pandas as pd

    from benchmarks.peers import optbinning_card

    with timed():
        card = optbinning_card(pd.read_parquet(path), data.TARGET, n_jobs)
    return _on_holdout(lambda rows: card.predict_proba(rows)[:, 1], shape)


def fit_fastbinning(path: Path) -> dict[str, object]:
    import numpy as np
    import pandas as pd
    from fastbinning import CategoricalBinning, NumericalBinning
    from sklearn.linear_model import LogisticRegression

    def as_array(column: pd.Series) -> Any:
        if column.name in categories:
            return categories[column.name].get_indexer(column).astype(np.int32)
        return column.to_numpy(np.float64, copy=True)

    def woe(rows: pd.DataFrame) -> Any:
        return np.array([binner.transform(as_array(rows[name])) for name, binner in binners.items()]).T

    with timed():
        frame = pd.read_parquet(path)
        labels = frame.pop(data.TARGET).to_numpy(np.int32)
        categories = {name: pd.Index(frame[name].dropna().unique()) for name in data.categorical_names()}
        binners = {
            name: (CategoricalBinning if name in categories else NumericalBinning)(8, 0.01, 0.9) for name in frame
        }
        columns = [binner.fit_transform(as_array(frame[name]), labels) for name, binner in binners.items()]
        model = LogisticRegression().fit(np.array(columns).T, labels)
    return _on_holdout(lambda rows: model.predict_proba(woe(rows))[:, 1], ())


def train_in_sql(path: Path) -> None:

    import scorecard_db as sdb

    con = quiet_duckdb()
    con.read_parquet(str(path)).create("loans")
    sdb.install(con)
    with timed():
        con.execute("SELECT scorecard_train('credit', 'loans', 'bad')").fetchall()


def run_python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def _on_holdout(risk: Callable[[Any], Any], shape: tuple[int, ...]) -> dict[str, object]:
    import pandas as pd

    from benchmarks.peers import gini

    numeric, categorical = shape or (24, 6)
    rows = pd.read_parquet(
        data.holdout(HOLDOUT_ROWS * 30 // (numeric + categorical), numeric=numeric, categorical=categorical)
    )
    labels = rows.pop(data.TARGET)
    return {"Hold-out Gini": gini(labels, risk(rows))}

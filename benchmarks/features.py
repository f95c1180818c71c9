"""Every feature through each interface, as a multiple of the default fit's time on the same table.

Python and SQL share one process a table, with the imports outside the clock. A command is a whole process.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.fit import run_python
from benchmarks.harness import measure, print_comparison, print_table, quiet_duckdb

SHAPES = {
    "small": (3_000, 13, 4),
    "large": (300_000, 33, 9),
    "10 x large": (3_000_000, 33, 9),
    "wide": (20_000, 270, 50),
    "categorical": (200_000, 3, 25),
}
"""Rows, numeric and categorical variables."""
_IMPORTS = [
    "pandas",
    "sklearn.base",
    "xgboost",
    "xlsxwriter",
    "scorecard_db.extension",
    "scorecard_db.training.boosting.fit",
]
_IMPORTS += ["scorecard_db.report.page", "scorecard_db.report.report", "scorecard_db.validation.comparison"]
_COMMANDS = {
    "fit, CSV": "fit loans.csv --target bad --out command.json",
    "score, CSV": "score card.json loans.csv --reasons 4 --out scored.csv",
    "evaluate": "evaluate card.json loans.parquet",
    "monitor": "monitor card.json loans.parquet",
    "report": "report card.json loans.parquet",
    "sql": "sql card.json --dialect snowflake --source loans --reasons 4",
    "verify": "verify card.json",
}
_QUERIES = {
    "scorecard_train": "SELECT scorecard_train('credit', 'loans', 'bad')",
    "view": "FROM scored",
    "view, four reasons": "FROM explained",
    "table macro": "SELECT score FROM credit_table('loans')",
    "scalar macro": "SELECT credit(t) FROM loans t",
    "UDF": "SELECT credit_udf({variables}) FROM loans",
    "printed stability query": "{stability}",
    "boosted view, points": "FROM boosted",
}


def run(quick: bool = False) -> None:
    for part in PARTS.values():
        part(quick)


def matrix(quick: bool) -> None:
    shapes = {"small": SHAPES["small"]} if quick else SHAPES
    found = {name: measure(name, time_features, *shape, imports=_IMPORTS).result for name, shape in shapes.items()}
    fits = {name: seconds["Python: fit"] for name, seconds in found.items()}
    rows = [
        {"Feature": feature} | {name: f"{seconds[feature] / fits[name]:.2f}" for name, seconds in found.items()}
        for feature in found["small"]
    ]
    print_table("Time, as a multiple of the default fit's", [{"Feature": "The fit's seconds"} | fits, *rows])


def startup(quick: bool) -> None:
    import scorecard_db as sdb

    with tempfile.TemporaryDirectory() as folder:
        card = str(Path(folder, "card.json"))
        sdb.fit(data.loans(1_000), target=data.TARGET).save(card)
        processes = {
            "import optbinning": ["-c", "import optbinning"],
            "scorecard-db --help": ["-m", "scorecard_db", "--help"],
            "scorecard-db sql": ["-m", "scorecard_db", "sql", card, "--source", "loans"],
        }
        repeats = 1 if quick else 5
        timings = [measure(name, run_python, *arguments, repeats=repeats) for name, arguments in processes.items()]
    print_comparison("Whole processes", timings)


PARTS: dict[str, Callable[[bool], None]] = {part.__name__: part for part in (matrix, startup)}


def time_features(rows: int, numeric: int, categorical: int) -> dict[str, float]:

    import scorecard_db as sdb

    seconds: dict[str, float] = {}

    def clock(name: str, feature: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        result = feature(*arguments, **options)
        seconds[name] = time.perf_counter() - start
        return result

    path = data.loans(rows, numeric=numeric, categorical=categorical)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings(action="ignore"):
        Path("loans.parquet").symlink_to(path)
        card, trees = _in_python(clock, path)
        card.save("card.json")

        con = quiet_duckdb()
        con.execute("CREATE TABLE loans AS FROM 'loans.parquet'")
        con.execute("COPY loans TO 'loans.csv'")
        con.execute(card.to_sql(source="loans", view="scored"))
        con.execute(card.to_sql(source="loans", view="explained", reasons=4))
        con.execute(trees.to_sql(source="loans", view="boosted", points=True))
        card.register_udf(con, "credit_udf")
        sdb.install(con)
        parts = {"variables": ", ".join(card.variables), "stability": card.stability_sql(source="loans")}
        for name, query in _QUERIES.items():
            clock(f"SQL: {name}", lambda sql: con.sql(sql).to_arrow_table(), query.format_map(parts))
        con.close()

        for name, command in _COMMANDS.items():
            arguments = [sys.executable, "-m", "scorecard_db", *command.split()]
            clock(f"Command: {name}", subprocess.run, arguments, check=True, capture_output=True)
    return seconds


def _in_python(clock: Callable[..., Any], path: Path) -> tuple[Any, Any]:
    import pandas as pd

    import scorecard_db as sdb

    frame, fit = pd.read_parquet(path), partial(sdb.fit, target=data.TARGET)
    fit(frame[:1_000], include=frame.columns[:3])  # The first fit also compiles the templates.
    card = clock("Python: fit", fit, path)
    clock("Python: fit, DataFrame", fit, frame)
    clock("Python: fit, five pairs", fit, path, spec={"selection": {"max_pairs": 5}})
    clock("Python: fit, hold-out", fit, path, spec={"holdout": {"share": 0.3}})
    clock("Python: fit, linear", fit, path, spec={"model": {"loss": "linear"}})
    clock("Python: fit, raw", fit, path, spec={"model": {"encoding": "raw"}})
    other = clock("Python: fit, woe", fit, path, spec={"model": {"encoding": "woe"}})
    stepwise = {"model": {"encoding": "woe"}, "selection": {"criterion": "score", "max_steps": 15}}
    clock("Python: fit, 15 steps", fit, path, spec=stepwise)
    clock("Python: fit, pinned spec", fit, path, spec=card.spec)
    numbers = frame.drop(columns=data.TARGET).select_dtypes("number").columns[:6]
    ratios = {f"{a}_to_{b}": {"expression": f"{a} / {b}"} for a, b in pairwise(numbers)}
    derived = clock("Python: fit, ratios", fit, path, spec={"variables": ratios})
    clock("Python: score, ratios", derived.score, path)
    clock("Python: profile", sdb.profile, path, target=data.TARGET, by="c0")
    clock("Python: classifier", sdb.ScorecardClassifier().fit, frame.drop(columns=data.TARGET), frame[data.TARGET])
    bins = clock("Python: bin", sdb.bin, path, target=data.TARGET)
    clock("Python: convert", bins.convert, path)
    clock("Python: score", card.score, frame)
    clock("Python: score, to a file", card.score_into, path, "scored.parquet", points=True, reasons=4)
    clock("Python: evaluate", card.evaluate, path, by="c0", against=other)
    clock("Python: stability", card.stability, path, by="c0")
    clock("Python: compare", card.compare, other, path)
    clock("Python: report, HTML", card.report, "report.html", path)
    clock("Python: report, xlsx", card.report, "report.xlsx", path)
    clock("Python: PMML", card.to_pmml)
    trees = clock("Python: boost", sdb.boost, path, target=data.TARGET, rounds=50)
    clock("Python: boosted points", trees.score, path, points=True)
    clock("Python: interval card", trees.to_scorecard, path)
    clock("Python: reject inference", sdb.infer_rejects, path, target=data.TARGET, rejects=frame[: len(frame) // 4])
    return card, trees

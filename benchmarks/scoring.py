"""Scoring a million rows, and one row, against optbinning's Scorecard on the same 30 variables."""

import pickle
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.harness import measure, print_comparison, print_table, quiet_duckdb, timed

_TRAINING_ROWS = 50_000
_SINGLE_CALLS = 50
_OURS = ["duckdb", "pandas", "scorecard_db.scoring.frames", "scorecard_db.scoring.functions"]
_PEER_ROW, _DICT = "optbinning score", "card.score_one, with four reasons"
_ONE_ROW = [_DICT, "card.score, with four reasons", _PEER_ROW]
_QUERIES = {
    "view": "FROM scored",
    "view, with four reasons": "FROM explained",
    "scalar macro": "SELECT credit(t) FROM applications t",
    "table macro": "SELECT score, probability FROM credit_table('applications')",
    "UDF": "SELECT credit_udf({variables}) FROM applications",
}


def run(quick: bool = False) -> None:
    rows, repeats = (20_000, 1) if quick else (1_000_000, 3)
    applications = data.holdout(rows)
    with tempfile.TemporaryDirectory() as folder:
        card, peer = Path(folder, "card.json"), Path(folder, "optbinning.pickle")
        _train(data.loans(5_000 if quick else _TRAINING_ROWS), card, peer)
        measurements = [
            *(measure(name, _in_duckdb, card, applications, sql, repeats=repeats) for name, sql in _QUERIES.items()),
            measure("card.score on a DataFrame", _score_frame, card, applications, imports=_OURS, repeats=repeats),
            measure(
                "card.score, with four reasons", _score_frame, card, applications, 4, imports=_OURS, repeats=repeats
            ),
            measure("optbinning score on a DataFrame", _score_optbinning, peer, applications, repeats=repeats),
        ]
        print_comparison(f"{rows:,} rows in memory, to scores in memory", measurements)
        single = [measure(name, _one_row, peer if name == _PEER_ROW else card, name) for name in _ONE_ROW]
    print_table("One applicant", ({"Contender": each.name, "Milliseconds": each.result} for each in single))


def _train(path: Path, card: Path, peer: Path) -> None:
    """Both keep every variable."""
    import pandas as pd

    import scorecard_db as sdb
    from benchmarks.peers import optbinning_card

    sdb.fit(path, target=data.TARGET, spec={"model": {"encoding": "woe"}}).save(card)
    peer.write_bytes(pickle.dumps(optbinning_card(pd.read_parquet(path), data.TARGET, n_jobs=1)))


def _in_duckdb(path: Path, applications: Path, query: str) -> dict[str, int]:

    import scorecard_db as sdb

    card, con = sdb.load(path), quiet_duckdb()
    con.read_parquet(str(applications)).create("applications")
    con.execute(card.to_sql(source="applications", view="scored"))
    con.execute(card.to_sql(source="applications", view="explained", reasons=4))
    card.register(con, "credit")
    card.register_udf(con, "credit_udf")
    with timed():
        con.sql(query.format(variables=", ".join(card.variables))).to_arrow_table()
    return {"Variables": len(card.variables)}


def _score_frame(path: Path, applications: Path, reasons: int = 0) -> None:
    import pandas as pd

    import scorecard_db as sdb

    card, frame = sdb.load(path), pd.read_parquet(applications)
    with timed():
        card.score(frame, reasons=reasons)


def _score_optbinning(path: Path, applications: Path) -> None:
    import pandas as pd

    peer, frame = pickle.loads(path.read_bytes()), pd.read_parquet(applications)
    with timed():
        peer.score(frame)


def _one_row(path: Path, contender: str) -> float:
    """The median of calls on different rows."""
    import scorecard_db as sdb

    score: Callable[[Any], Any]
    if contender == _PEER_ROW:
        score = pickle.loads(path.read_bytes()).score
    else:
        card = sdb.load(path)
        score = partial(card.score_one if contender == _DICT else card.score, reasons=4)
    frame, milliseconds = data.loan_table(_SINGLE_CALLS, seed=data.HOLDOUT_SEED).to_pandas(), []
    for position in range(_SINGLE_CALLS):
        row = frame.iloc[position].to_dict() if contender == _DICT else frame.iloc[[position]]
        start = time.perf_counter()
        score(row)
        milliseconds.append(1000 * (time.perf_counter() - start))
    return statistics.median(milliseconds)

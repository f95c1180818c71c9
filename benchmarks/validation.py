"""Evaluation and stability beside optbinning's ScorecardMonitoring, and a refit beside the first fit."""

import tempfile
from pathlib import Path
from typing import Any

from benchmarks import data
from benchmarks.harness import measure, print_comparison, timed

OURS = ["pandas", "scipy.special", "scorecard_db.validation.evaluation", "scorecard_db.validation.stability"]
FITTING = ["scorecard_db.api.scorecard", "scorecard_db.training.holdout"]


def run(quick: bool) -> None:
    rows = 20_000 if quick else 1_000_000
    training, later = data.loans(rows), data.holdout(rows)
    with tempfile.TemporaryDirectory() as folder:
        first = measure("first fit", first_fit, training, Path(folder), imports=FITTING)
        again = measure("refit, one cut moved", refit, training, Path(folder), imports=FITTING)
        ours = measure("scorecard_db", monitor_ours, later, Path(folder), imports=OURS)
        decisions = measure("profit, grades and fairness", decide, later, Path(folder), imports=OURS)
    peer = measure("optbinning", monitor_optbinning, training, later, imports=["optbinning"])
    print_comparison(f"Gini, score PSI and each variable's PSI on {rows:,} new rows", [ours, peer])
    print_comparison(f"From score to decision on {rows:,} rows", [decisions])
    print_comparison(f"The edit loop on {rows:,} rows", [first, again])


def first_fit(training: Path, folder: Path) -> None:
    import scorecard_db as sdb

    with timed():
        card = sdb.fit(training, target=data.TARGET)
    card.save(folder / "card.json")


def refit(training: Path, folder: Path) -> None:
    import scorecard_db as sdb

    spec = sdb.load(folder / "card.json").spec.model_dump(by_alias=True, exclude_unset=True)
    edited = next(
        options for options in spec["variables"].values() if len(options.get("cuts", ())) > 1 and "turn" not in options
    )
    first, second, *others = edited["cuts"]
    edited["cuts"] = [(first + second) / 2, second, *others]
    with timed():
        sdb.fit(training, target=data.TARGET, spec=spec)


def monitor_ours(later: Path, folder: Path) -> dict[str, Any]:
    """From the Parquet file."""
    import scorecard_db as sdb

    card = sdb.load(folder / "card.json")
    with timed():
        gini, psi = card.evaluate(later).gini, card.stability(later)["psi"]
    return {"Gini": gini, "Score PSI": float(psi[0]), "Variables": len(card.variables)}


def decide(later: Path, folder: Path) -> dict[str, Any]:
    """The best cut-off and the tests of four grades, and then the groups of the card's first input at that cut-off."""
    import scorecard_db as sdb

    card = sdb.load(folder / "card.json").with_grades({"A": 0.02, "B": 0.05, "C": 0.15, "D": 1})
    with timed():
        cutoff = card.evaluate(later, gain=1, loss=5).best_cutoff
        groups = card.fairness(later, by=card.inputs[0], cutoff=cutoff)
    return {"Cut-off": cutoff, "Lowest impact ratio": float(groups["impact_ratio"].min())}


def monitor_optbinning(training: Path, later: Path) -> dict[str, Any]:
    """From frames that are in memory already. It needs the training rows again, where a card carries their counts."""
    import pandas as pd
    from optbinning.scorecard import ScorecardMonitoring

    from benchmarks.peers import optbinning_card

    expected, actual = pd.read_parquet(training), pd.read_parquet(later)
    card = optbinning_card(expected, data.TARGET)
    expected_y, actual_y = expected.pop(data.TARGET), actual.pop(data.TARGET)
    with timed():
        monitoring = ScorecardMonitoring(card, psi_method="quantile", psi_n_bins=10)
        monitoring.fit(actual, actual_y, expected, expected_y)
        psi, variables = monitoring.psi_table()["PSI"].iloc[-1], monitoring.psi_variable_table()
    gini = monitoring._df_performance.set_index("Metric")["Actual"]["Gini"]
    return {"Gini": float(gini), "Score PSI": float(psi), "Variables": len(variables)}

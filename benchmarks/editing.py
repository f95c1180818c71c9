"""An edit with its refit and its held-out figures, against the first fit of the same card."""

import statistics
import time
from collections.abc import Callable
from typing import Any

from benchmarks import data
from benchmarks.harness import measure, print_table

SPECS: dict[str, dict[str, Any]] = {"30% held out": {"holdout": {"share": 0.3}}, "none held out": {}}
_IMPORTS = ["pandas", "scorecard_db.editor.opening", "scorecard_db.training.holdout"]
_REPEATS = 3


def run(quick: bool = False) -> None:
    rows = [
        {"Rows": size, "Hold-out": name} | measure(name, time_edits, size, spec, imports=_IMPORTS).result
        for size in ([20_000] if quick else [100_000, 1_000_000])
        for name, spec in SPECS.items()
    ]
    print_table("Seconds for the first fit of 30 columns, and for each edit", rows)


def time_edits(rows: int, spec: dict[str, Any], clock: Callable[[], float] = time.perf_counter) -> dict[str, object]:
    import scorecard_db as sdb

    def timed(work: Callable[[], Any]) -> tuple[float, Any]:
        start = clock()
        result = work()
        return clock() - start, result

    path = data.loans(rows)
    sdb.fit(data.loans(1_000), target=data.TARGET)  # The first fit of a process also compiles the templates.
    fit, card = timed(lambda: sdb.fit(path, target=data.TARGET, spec=spec))
    opening, editor = timed(lambda: card.edit(path))
    number = max(card.record.variables, key=lambda each: len(each.binning.cuts))
    grouped = max(card.record.variables, key=lambda each: len(each.binning.groups or ()))
    other = next(name for name in card.variables if name not in (number.name, grouped.name))
    edits = {
        "Merge": lambda: editor.merge(number.name, [0, 1]),
        "Split": lambda: editor.split(number.name, at=statistics.mean(number.binning.cuts[:2])),
        "Regroup": lambda: editor.regroup(grouped.name, grouped.binning.groups[0][0], to=-2),
        "Drop": lambda: editor.drop(number.name),
    }
    seconds = {}
    for name, edit in edits.items():
        runs = []
        for _ in range(_REPEATS):
            runs.append(timed(lambda edit=edit: edit().card)[0])
            # Another edit in between, so that the next run finds neither these codes nor this fit in memory.
            editor.undo().set_treatment(other, "missing", "worst").undo()
        seconds[name] = statistics.median(runs)
    slowest = f"{max(seconds.values()) / fit:.3f}"
    return {"Variables": len(card.variables), "Fit": fit, "Opening": opening} | seconds | {"Slowest / fit": slowest}

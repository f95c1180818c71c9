"""Runs each contender in a process of its own, and prints Markdown tables.

    ours = measure("scorecard_db", fit_ours, path, imports=["scorecard_db.training"])
    peer = measure("optbinning", fit_optbinning, path, imports=["optbinning"])
    print_comparison("A million rows, file to card", [ours, peer])

A contender is a module-level function. A dict that it returns becomes further columns. The whole call is timed,
unless it marks a part with `with timed():`, which leaves out its set-up and its checks. Memory counts until the
end of that part.
"""

import importlib
import multiprocessing
import os
import platform
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

_SAMPLING_SECONDS = 0.2
_timed_parts: list["_Part"] = []


@dataclass(frozen=True)
class Measurement:
    name: str
    seconds: float
    peak_bytes: int
    """Resident memory of the contender and of the processes that it started."""
    result: Any


@dataclass(frozen=True)
class _Part:
    seconds: float
    ended: float
    peak_bytes: int


@contextmanager
def timed() -> Iterator[None]:
    start = time.perf_counter()
    yield
    _timed_parts.append(_Part(time.perf_counter() - start, time.time(), high_water_bytes()))


def measure(
    name: str, contender: Callable[..., Any], *args: Any, imports: Sequence[str] = (), repeats: int = 1, **kwargs: Any
) -> Measurement:
    """The median time of `repeats` new processes, each of which loads `imports` before the clock starts."""
    return median_of([_measure_once(name, contender, args, kwargs, imports) for _ in range(repeats)])


def median_of(runs: Sequence[Measurement]) -> Measurement:
    return replace(
        runs[0],
        seconds=statistics.median(run.seconds for run in runs),
        peak_bytes=max(run.peak_bytes for run in runs),
    )


def print_comparison(title: str, measurements: Sequence[Measurement]) -> None:
    """Times and memory, each also as a multiple of the first contender's."""
    first = measurements[0]
    print_table(
        title,
        (
            {
                "Contender": each.name,
                "Seconds": each.seconds,
                "Time ratio": f"{each.seconds / first.seconds:.2f}x",
                "Peak MB": round(each.peak_bytes / 1e6),
                "Memory ratio": f"{each.peak_bytes / first.peak_bytes:.2f}x",
                **(each.result if isinstance(each.result, Mapping) else {}),
            }
            for each in measurements
        ),
    )


def print_table(title: str, rows: Iterable[Mapping[str, object]]) -> None:
    rows = list(rows)
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, ["---"] * len(headings), *([_cell(row.get(key)) for key in headings] for row in rows)]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def quiet_duckdb() -> Any:
    """A connection that draws no progress bar among the tables."""
    import duckdb

    return duckdb.connect().execute("SET enable_progress_bar = false")


def machine() -> str:
    return (
        f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()} "
        f"{platform.machine()}, Python {platform.python_version()}, DuckDB {version('duckdb')}."
    )


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else str(value)


def _measure_once(
    name: str, contender: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], imports: Sequence[str]
) -> Measurement:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        running = pool.submit(_run_contender, contender, args, kwargs, imports)
        samples = []
        while not wait([running], timeout=_SAMPLING_SECONDS).done:
            with suppress(psutil.NoSuchProcess):
                family = [worker, *worker.children(recursive=True)]
                samples.append((time.time(), sum(process.memory_info().rss for process in family)))
        parts, result = running.result()
        # A pool that the contender left running, such as joblib's, would hold up the worker's exit for minutes.
        for leftover in worker.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                leftover.terminate()
    peak = max([parts[-1].peak_bytes, *(size for taken, size in samples if taken <= parts[-1].ended)])
    return Measurement(name, sum(part.seconds for part in parts), peak, result)


def _run_contender(
    contender: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], imports: Sequence[str]
) -> tuple[list[_Part], Any]:
    for module in imports:
        importlib.import_module(module)
    with timed():
        result = contender(*args, **kwargs)
    *marked, whole_call = _timed_parts
    return marked or [whole_call], result


def high_water_bytes() -> int:
    """The peak that samples can miss. Only Linux tells it: getrusage would give the parent's, if that was higher."""
    if platform.system() != "Linux":
        return 0
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024

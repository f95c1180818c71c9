"""Synthetic loans, as Parquet, with skew, ties, gaps, correlation and non-linear effects.

Every seed draws from the same population, so another seed is a hold-out. Files are kept in the folder that
SCORECARD_DB_BENCHMARK_DATA names, by default under the system's temporary folder.
"""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.typing import NDArray

TARGET = "bad"
HOLDOUT_SEED = 1

Floats = NDArray[np.float64]

_CELLS_A_CHUNK = 15_000_000
_ROWS_A_GROUP = 122_880
_FACTORS = 5
_LEVELS = (3, 5, 8, 12, 25, 50)
_INTERCEPT = -2.7
_MARGINS = (
    lambda z: np.round(np.exp(10.5 + 0.7 * z), 2),  # income: skewed, nearly all distinct
    lambda z: np.clip(np.round(44 + 13 * z), 18, 90).astype(np.int32),  # age
    lambda z: 1 / (1 + np.exp(-1.3 * z)),  # utilisation: every digit of a double
    lambda z: np.floor(np.exp(0.9 * z - 0.2)).astype(np.int32),  # enquiries: mostly 0 and 1
    lambda z: np.where(z < -0.4, 0.0, np.round(np.exp(7 + 1.4 * z))),  # balance: a third are zero
    lambda z: np.round(np.sinh(z), 3),  # change: both signs, heavy tails
)
_EFFECTS = (
    lambda z: -z,
    lambda z: 0.6 * (np.minimum(z * z, 6) - 1),
    lambda z: 1.7 * (np.maximum(z, 0) - 0.4),
    lambda z: 1.4 * np.tanh(1.5 * z),
    lambda z: 2.0 * ((z > 0.8) - 0.21),
    lambda z: -1.2 * (np.abs(z - 0.3) - 0.83),
    lambda z: 0 * z,
)


def numeric_names(numeric: int = 24) -> list[str]:
    return [f"x{index}" for index in range(numeric)]


def categorical_names(categorical: int = 6) -> list[str]:
    return [f"c{index}" for index in range(categorical)]


def loans(rows: int, *, numeric: int = 24, categorical: int = 6, seed: int = 0, distinct: int = 0) -> Path:
    """A Parquet file of x0.., c0.. and `bad`. With `distinct`, it also has `merchant`, of that many values."""
    path = _folder() / f"loans_{rows}_{numeric}_{categorical}_{distinct}_{seed}.parquet"
    if not path.exists():
        unfinished = path.with_suffix(f".{os.getpid()}.partial")
        _write(unfinished, rows, _Population(numeric, categorical, distinct), seed)
        unfinished.replace(path)
    return path


def holdout(rows: int, *, numeric: int = 24, categorical: int = 6, distinct: int = 0) -> Path:
    return loans(rows, numeric=numeric, categorical=categorical, seed=HOLDOUT_SEED, distinct=distinct)


def as_csv(parquet: Path) -> Path:
    path = parquet.with_suffix(".csv")
    if not path.exists():
        unfinished = path.with_suffix(f".{os.getpid()}.partial")
        pyarrow.csv.write_csv(pq.read_table(parquet), unfinished)
        unfinished.replace(path)
    return path


def categories(rows: int, columns: int, levels: int = 60) -> Path:
    """A Parquet file of c0.. and `bad`. Every column has `levels` equally common values, and strength fades."""
    path = _folder() / f"categories_{rows}_{columns}_{levels}.parquet"
    if not path.exists():
        random, names = np.random.default_rng(0), pa.array([f"k{level}" for level in range(levels)])
        drawn = random.integers(levels, size=(columns, rows))
        margin = sum(0.6 / (1 + at / 6) * _level_effects(at, levels)[level] for at, level in enumerate(drawn))
        bad = random.random(rows) < 1 / (1 + np.exp(-_INTERCEPT - margin))
        cells = dict(zip(categorical_names(columns), map(names.take, drawn), strict=True))
        pq.write_table(pa.table({**cells, TARGET: bad.astype(np.int32)}), path)
    return path


def loan_table(rows: int, *, numeric: int = 24, categorical: int = 6, seed: int = 0) -> pa.Table:
    """Rows of the same population, in memory."""
    return _Population(numeric, categorical, 0).draw(0, rows, seed)


@dataclass(frozen=True)
class _Population:
    numeric: int
    categorical: int
    distinct: int

    def draw(self, first_row: int, rows: int, seed: int) -> pa.Table:
        random = np.random.default_rng([seed, first_row])
        factors = random.standard_normal((_FACTORS, rows))
        margin = _INTERCEPT + 0.15 * factors[0] * factors[1]
        columns = {}
        for index, name in enumerate(numeric_names(self.numeric)):
            loading = (0.3, 0.5, 0.7, 0.85)[index % 4]
            latent = loading * factors[index % _FACTORS] + np.sqrt(1 - loading**2) * random.standard_normal(rows)
            missing = random.random(rows) < (0, 0, 0.02, 0, 0.15)[index % 5]
            # Strength fades along the columns, so that a wide table is mostly weak variables, as a real one is.
            strength = 0.45 / (1 + index / 6)
            margin += strength * np.where(missing, 0.8, _EFFECTS[index % len(_EFFECTS)](latent))
            columns[name] = pa.array(_MARGINS[index % len(_MARGINS)](latent), mask=missing)
        for index, name in enumerate(categorical_names(self.categorical)):
            levels = _LEVELS[index % len(_LEVELS)]
            rank = 1 / (1 + np.exp(-0.6 * factors[index % _FACTORS] - 1.5 * random.standard_normal(rows)))
            level = np.minimum(levels * rank**2, levels - 1).astype(np.int64)
            margin += 0.35 / (1 + index / 3) * _level_effects(index, levels)[level]
            missing = random.random(rows) < (0, 0.03)[index % 2]
            columns[name] = pa.array([f"{name}_{code}" for code in range(levels)]).take(pa.array(level, mask=missing))
        if self.distinct:
            # Every other row is at one of 20 large merchants. The rest go round all the values in turn.
            row = np.arange(first_row, first_row + rows)
            merchant = np.where(row % 2, random.integers(20, size=rows), row // 2 % self.distinct)
            margin += 0.3 * _level_effects(self.categorical, 21)[np.minimum(merchant, 20)]
            columns["merchant"] = pa.array(np.strings.add("m", merchant.astype(str)))
        bad = random.random(rows) < 1 / (1 + np.exp(-margin))
        return pa.table({**columns, TARGET: bad.astype(np.int32)})


def _folder() -> Path:
    folder = Path(os.environ.get("SCORECARD_DB_BENCHMARK_DATA", Path(tempfile.gettempdir(), "scorecard_db_benchmarks")))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _level_effects(column: int, levels: int) -> Floats:
    return np.random.default_rng([2**31, column]).standard_normal(levels)


def _write(path: Path, rows: int, population: _Population, seed: int) -> None:
    groups_a_chunk = max(1, _CELLS_A_CHUNK // (population.numeric + population.categorical) // _ROWS_A_GROUP)
    chunk = groups_a_chunk * _ROWS_A_GROUP
    with pq.ParquetWriter(path, population.draw(0, 1, seed).schema) as writer:
        for first_row in range(0, rows, chunk):
            writer.write_table(population.draw(first_row, min(chunk, rows - first_row), seed), _ROWS_A_GROUP)

"""XGBoost on a sample: its inputs, and the number of rounds by cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic import Field

from scorecard_db.data.sources import TypedColumn
from scorecard_db.errors import ScorecardError, import_extra
from scorecard_db.numerics.arrays import Floats
from scorecard_db.records import Record
from scorecard_db.spec import Spec
from scorecard_db.training.boosting.training_data import Task
from scorecard_db.training.boosting.typed_rows import LABEL, WEIGHT, FetchedRows, TypedRows

Matrix = NDArray[np.float32]
Folds = NDArray[np.int64]

FOLDS = 5
FEWEST_OF_A_CLASS = 10
_MOST_CATEGORIES = 200
_FEWEST_ROWS_A_CATEGORY = 5
_LARGEST_VALUE = 1e37
_CELLS_FOR_THREADS = 500_000
_ROUNDS_A_CHECK = 10
_CHECKS_WITHOUT_GAIN = 4
_DIRECTIONS = {"increasing": 1, "decreasing": -1}


class Sampling(Record):
    """The options of all work that reads rows into Python."""

    max_rows: int = Field(ge=100)
    seed: int = Field(ge=0, lt=2**31)

    def sample_of(self, rows: TypedRows, task: Task) -> FetchedRows:
        return rows.sample(self.max_rows, self.seed, binary=task.binary)[0]


@dataclass(frozen=True)
class Inputs:
    """Variables as one matrix. A category is its code, and a rare or unseen one is missing."""

    variables: Sequence[TypedColumn]
    categories: dict[str, pa.Array]
    """By falling frequency."""
    directions: tuple[int, ...]
    """1 or -1 where the spec says that risk must rise or fall."""

    @classmethod
    def of(cls, variables: Sequence[TypedColumn], sample: FetchedRows, spec: Spec) -> Self:
        categories, directions = {}, []
        for each in variables:
            options = spec.options_for(each.name)
            if each.value_type in ("text", "boolean") or options.type == "categorical" or options.groups:
                categories[each.name] = _frequent(sample.values(each.name))
            # A special code is no point on the variable's scale, and a direction would make it one.
            is_ordered = each.name not in categories and not options.special
            directions.append(_DIRECTIONS.get(options.shape, 0) * is_ordered)
        return cls(variables, categories, tuple(directions))

    def matrix(self, sample: FetchedRows) -> Matrix:
        matrix = np.empty((len(sample), len(self.variables)), dtype=np.float32)
        for column, each in zip(matrix.T, self.variables, strict=True):
            if each.name in self.categories:
                codes = pc.index_in(sample.values(each.name), self.categories[each.name])
                column[:] = codes.cast(pa.float32()).to_numpy(zero_copy_only=False)
            else:
                column[:] = sample.numbers(each.name).clip(-_LARGEST_VALUE, _LARGEST_VALUE)
        return matrix

    def for_xgboost(self, matrix: Matrix, y: Floats | None = None, w: Floats | None = None) -> Any:
        kinds = ["c" if each.name in self.categories else "q" for each in self.variables]
        options = {"feature_types": kinds, "enable_categorical": True, "nthread": _threads(matrix)}
        return import_extra("xgboost", "boost").DMatrix(matrix, y, weight=w, **options)


@dataclass(frozen=True)
class Training:
    """A labelled sample. Its weights are in rows' worth of evidence, so that XGBoost's penalties mean what they say."""

    inputs: Inputs
    matrix: Matrix
    y: Floats
    w: Floats
    folds: Folds
    seed: int

    @classmethod
    def of(cls, task: Task, rows: TypedRows, sample: FetchedRows, seed: int) -> Self:
        """`sample` is of `rows`."""
        inputs = Inputs.of(rows.variables, sample, task.spec)
        y, w = sample.numbers(LABEL), sample.numbers(WEIGHT)
        if (fewest := min(np.count_nonzero(y > 0), np.count_nonzero(y < 1))) < FEWEST_OF_A_CLASS:
            raise ScorecardError(
                f"the trees would learn from only {fewest} rows of one class, and need {FEWEST_OF_A_CLASS}. "
                "Give more labelled rows, or use fit."
            )
        # Dealt in turn within each label, so that every fold has its share of the bads.
        folds = np.empty(len(y), dtype=np.int64)
        folds[np.lexsort((np.random.default_rng(seed).random(len(y)), y))] = np.arange(len(y)) % FOLDS
        return cls(
            inputs, inputs.matrix(sample), y, w * (task.evidence_in(rows) / rows.total(f"t.{WEIGHT}")), folds, seed
        )

    def loss(self, margins: Floats) -> float:
        return float(np.average(log_losses(margins, self.y), weights=self.w))

    def boost(self, parameters: Mapping[str, Any], rounds: int) -> Any:
        rows = self.inputs.for_xgboost(self.matrix, self.y, self.w)
        return import_extra("xgboost", "boost").train(self._settings(parameters), rows, rounds)

    def cross_validate(self, parameters: Mapping[str, Any], max_rounds: int) -> tuple[list[Any], Floats]:
        """A booster for each fold, all stopped where their out-of-fold margins are best, and those margins."""
        xgboost, parts = import_extra("xgboost", "boost"), []
        for fold in range(FOLDS):
            out = self.folds == fold
            inside = self.inputs.for_xgboost(self.matrix[~out], self.y[~out], self.w[~out])
            outside = self.inputs.for_xgboost(self.matrix[out])
            settings = self._settings(parameters) | {"seed": (self.seed * FOLDS + fold) % 2**31}
            parts.append((xgboost.Booster(settings, [inside, outside]), inside, outside, out))
        best_loss, best_rounds, best_margins = np.inf, 0, np.zeros(0)
        for start in range(0, max_rounds, _ROUNDS_A_CHECK):
            end, margins = min(start + _ROUNDS_A_CHECK, max_rounds), np.empty(len(self.y))
            for booster, inside, outside, out in parts:
                for round_ in range(start, end):
                    booster.update(inside, round_)
                margins[out] = booster.predict(outside, output_margin=True)
            if (loss := self.loss(margins)) < best_loss:
                best_loss, best_rounds, best_margins = loss, end, margins
            elif end - best_rounds >= _CHECKS_WITHOUT_GAIN * _ROUNDS_A_CHECK:
                break
        return [booster[:best_rounds] for booster, *_ in parts], best_margins

    def _settings(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        settings = {"objective": "binary:logistic", "seed": self.seed, "nthread": _threads(self.matrix)}
        if any(self.inputs.directions):
            settings["monotone_constraints"] = self.inputs.directions
        return settings | dict(parameters)


def log_losses(margins: Floats, y: Floats) -> Floats:
    return np.asarray(np.logaddexp(0, margins) - y * margins)


def _threads(matrix: Matrix) -> int:
    """0 is all. On a small table they only wait for each other."""
    return 0 if matrix.size >= _CELLS_FOR_THREADS else 1


def _frequent(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        values = values.filter(pc.is_finite(values))
    counts = pa.table(pc.value_counts(values.drop_null()).flatten(), names=["value", "rows"])
    ranked = counts.filter(pc.field("rows") >= _FEWEST_ROWS_A_CATEGORY).sort_by(
        [("rows", "descending"), ("value", "ascending")]
    )
    return ranked["value"].combine_chunks()[:_MOST_CATEGORIES]

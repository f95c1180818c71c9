"""XGBoost on fetched rows: their matrix, their folds, and the number of rounds by cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scorecard_db.binning.binner import Draft
from scorecard_db.bins import Bins, Value
from scorecard_db.errors import ScorecardError, import_extra
from scorecard_db.model.matching import Matcher
from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.numerics.calibrating import shift_to_mean
from scorecard_db.sql.categories import category_of
from scorecard_db.training.typed_rows import FetchedRows

Matrix = NDArray[np.float32]

FOLDS = 5
FEWEST_OF_A_CLASS = 10
_MOST_CATEGORIES = 200
_FEWEST_ROWS_A_CATEGORY = 5
_LARGEST_VALUE = 1e37
_CELLS_FOR_THREADS = 500_000
_ROUNDS_A_CHECK = 10
_CHECKS_WITHOUT_GAIN = 4
_DIRECTIONS = {"increasing": 1, "decreasing": -1}


@dataclass(frozen=True)
class TrainingMatrix:
    """Labelled rows as one matrix of numbers, in folds. A category is its code, and a rare or unseen one is missing."""

    rows: FetchedRows
    drafts: Mapping[str, Draft]
    categories: dict[str, list[Value]]
    """Those of each categorical variable, in the order of their codes."""
    w: Floats
    """The weights in effective rows, so that XGBoost's penalties mean what they say."""
    folds: Indices
    seed: int

    @classmethod
    def of(cls, rows: FetchedRows, drafts: Mapping[str, Draft], rows_per_weight: float, seed: int) -> Self:
        if (fewest := min(np.count_nonzero(rows.y > 0), np.count_nonzero(rows.y < 1))) < FEWEST_OF_A_CLASS:
            raise ScorecardError(
                f"the model would learn from only {fewest} rows of one class, and needs {FEWEST_OF_A_CLASS}. "
                "Give more labelled rows, or use fit."
            )
        categories = {
            name: _frequent(rows.values_of(draft.candidate.column), draft.bins.ignore_case)
            for name, draft in drafts.items()
            if draft.candidate.is_categorical
        }
        # Dealt in turn within each label, so that every fold has its share of the bads.
        folds = np.empty(len(rows), dtype=np.intp)
        folds[np.lexsort((np.random.default_rng(seed).random(len(rows)), rows.y))] = np.arange(len(rows)) % FOLDS
        return cls(rows, drafts, categories, rows.w * rows_per_weight, folds, seed)

    @property
    def bad_rate(self) -> float:
        return float(np.average(self.rows.y, weights=self.w))

    def matrix(self, rows: FetchedRows) -> Matrix:
        """These or any other rows, in the training rows' codes."""
        matrix = np.empty((len(rows), len(self.drafts)), dtype=np.float32)
        for column, (name, draft) in zip(matrix.T, self.drafts.items(), strict=True):
            values = rows.values_of(draft.candidate.column)
            if (listed := self.categories.get(name)) is None:
                column[:] = values.to_numpy(zero_copy_only=False).clip(-_LARGEST_VALUE, _LARGEST_VALUE)
                continue
            groups, given = tuple((each,) for each in listed), draft.bins
            bins = Bins(value_type=given.value_type, groups=groups, ignore_case=given.ignore_case)
            codes = Matcher(bins).positions(values)
            column[:] = np.where(codes < len(listed), codes, np.nan)
        return matrix

    def for_xgboost(self, matrix: Matrix, y: Floats | None = None, w: Floats | None = None) -> Any:
        kinds = ["c" if name in self.categories else "q" for name in self.drafts]
        options = {"feature_types": kinds, "enable_categorical": True, "nthread": _threads(matrix.size)}
        return import_extra("xgboost", "boost").DMatrix(matrix, y, weight=w, **options)

    def boost(self, parameters: Mapping[str, Any], rounds: int) -> Any:
        """A booster on all the rows."""
        rows = self.for_xgboost(self.matrix(self.rows), self.rows.y, self.w)
        return import_extra("xgboost", "boost").train(self._settings(parameters), rows, rounds)

    def cross_validate(self, parameters: Mapping[str, Any], max_rounds: int) -> tuple[list[Any], Floats]:
        """A booster for each fold, all stopped where their out-of-fold log-odds are best, and those log-odds."""
        xgboost, matrix, parts = import_extra("xgboost", "boost"), self.matrix(self.rows), []
        for fold in range(FOLDS):
            out = self.folds == fold
            inside = self.for_xgboost(matrix[~out], self.rows.y[~out], self.w[~out])
            outside = self.for_xgboost(matrix[out])
            settings = self._settings(parameters) | {"seed": (self.seed * FOLDS + fold) % 2**31}
            parts.append((xgboost.Booster(settings, [inside, outside]), inside, outside, out))
        best_loss, best_rounds, best_margins = np.inf, 0, np.zeros(0)
        for start in range(0, max_rounds, _ROUNDS_A_CHECK):
            end, margins = min(start + _ROUNDS_A_CHECK, max_rounds), np.empty(len(self.rows))
            for booster, inside, outside, out in parts:
                for round_ in range(start, end):
                    booster.update(inside, round_)
                margins[out] = booster.predict(outside, output_margin=True)
            margins += self.undoing_class_weight(parameters, margins)
            if (loss := np.average(self.rows.log_losses(margins), weights=self.w)) < best_loss:
                best_loss, best_rounds, best_margins = loss, end, margins
            elif end - best_rounds >= _CHECKS_WITHOUT_GAIN * _ROUNDS_A_CHECK:
                break
        return [booster[:best_rounds] for booster, *_ in parts], best_margins

    def undoing_class_weight(self, parameters: Mapping[str, Any], log_odds: Floats) -> float:
        """After training with `scale_pos_weight`, the shift that makes the rows' mean probability their bad rate."""
        if float(parameters.get("scale_pos_weight", 1)) == 1:
            return 0.0
        return shift_to_mean(log_odds, self.w, self.bad_rate)

    def _settings(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        threads = _threads(len(self.rows) * len(self.drafts))
        settings = {"objective": "binary:logistic", "seed": self.seed, "nthread": threads}
        if any(directions := tuple(map(direction_of, self.drafts.values()))):
            settings["monotone_constraints"] = directions
        return settings | dict(parameters)


def direction_of(draft: Draft) -> int:
    """1 or -1 where the spec says that risk must rise or fall, and trees can follow that. Otherwise 0."""
    # A special code is no point on the variable's scale, and a direction would make it one.
    is_on_a_scale = not draft.candidate.is_categorical and not draft.candidate.codes
    return _DIRECTIONS.get(draft.candidate.options.shape, 0) * is_on_a_scale


def _threads(cells: int) -> int:
    """0 is all. On a small table they only wait for each other."""
    return 0 if cells >= _CELLS_FOR_THREADS else 1


def _frequent(values: pa.Array, ignore_case: bool) -> list[Value]:
    """The categories with enough rows, the most frequent first, and each in its most frequent spelling."""
    if pa.types.is_floating(values.type):
        values = values.filter(pc.is_finite(values))
    counted = sorted((-each["counts"], each["values"]) for each in pc.value_counts(values.drop_null()).to_pylist())
    spellings: dict[Value, Value] = {}
    rows: dict[Value, int] = {}
    for minus_rows, value in counted:
        spelling = spellings.setdefault(category_of(value, ignore_case) if isinstance(value, str) else value, value)
        rows[spelling] = rows.get(spelling, 0) - minus_rows
    enough = [value for value, count in rows.items() if count >= _FEWEST_ROWS_A_CATEGORY]
    return sorted(enough, key=lambda value: -rows[value])[:_MOST_CATEGORIES]

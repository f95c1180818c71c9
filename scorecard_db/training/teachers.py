"""Teachers give rows a guiding probability: boosted trees, the trees with a network on top, or a column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from scorecard_db.numerics.arrays import Floats
from scorecard_db.training.boosting.training_data import Task
from scorecard_db.training.boosting.typed_rows import GUIDE, GUIDE_WEIGHT, WEIGHT, FetchedRows, TypedRows
from scorecard_db.training.boosting.xgboost_training import Inputs, Sampling, Training

if TYPE_CHECKING:
    from scorecard_db.training.network import Network

TEACHER, TREES_ALONE = "teacher", "XGBoost alone"

# Sampling rows and columns makes the trees differ, and the mean of many different trees is a smooth teacher.
_SHARED = {"eta": 0.05, "subsample": 0.6, "colsample_bynode": 0.3, "lambda": 10, "max_bin": 64, "max_cat_threshold": 8}
ENSEMBLES = ({**_SHARED, "max_depth": 2, "eta": 0.08}, {**_SHARED, "max_depth": 5})
_MOST_ROUNDS = 1_000
_LEAST_PROBABILITY = 1e-12


class Lesson(NamedTuple):
    parts: list[TypedRows]
    """All the rows, each with a label and a guide, and a weight for both that is 0 where it has none."""
    margins: Callable[[FetchedRows], dict[str, Floats]]
    """The teacher's log-odds for other rows, and those of its first stage."""


class Teaching(Sampling):
    network: bool

    def describe(self, task: Task) -> str:
        if task.teacher is not None:
            return f"the column {task.teacher!r}"
        return "XGBoost and a Wide & Deep network" if self.network else "XGBoost"

    def teach(self, task: Task, labelled: TypedRows, unlabelled: TypedRows | None) -> Lesson:
        zero = labelled.engine.dialect.double(0)
        if task.teacher is not None:
            parts = [labelled.with_own({GUIDE_WEIGHT: f"t.{WEIGHT}"})]
            parts += [unlabelled.with_own({GUIDE_WEIGHT: f"t.{WEIGHT}", WEIGHT: zero})] if unlabelled else []
            return Lesson(parts, _column_margins)

        sample, unread = labelled.sample(self.max_rows, self.seed, binary=task.binary)
        training = Training.of(task, labelled, sample, self.seed)
        ensembles, margins = zip(*(training.cross_validate(each, _MOST_ROUNDS) for each in ENSEMBLES), strict=True)
        out_of_fold, network = np.mean(margins, axis=0), None
        if self.network:
            from scorecard_db.training.network import Network

            network = Network.train(training, out_of_fold)
            out_of_fold = network.out_of_fold
        teacher = _Teacher(training.inputs, [booster for ensemble in ensembles for booster in ensemble], network)

        parts = [_guided(labelled, sample, out_of_fold, has_labels=True)]
        parts += [unread.with_own({GUIDE: zero, GUIDE_WEIGHT: zero})] if unread else []
        if unlabelled:
            others, _ = unlabelled.sample(self.max_rows, self.seed, binary=False)
            parts.append(_guided(unlabelled, others, teacher.margins(others)[TEACHER], has_labels=False))
        return Lesson(parts, teacher.margins)


@dataclass(frozen=True)
class _Teacher:
    inputs: Inputs
    boosters: Sequence[Any]
    network: "Network | None"

    def margins(self, sample: FetchedRows) -> dict[str, Floats]:
        matrix = self.inputs.matrix(sample)
        rows = self.inputs.for_xgboost(matrix)
        trees = np.mean([booster.predict(rows, output_margin=True) for booster in self.boosters], axis=0, dtype=float)
        if self.network is None:
            return {TEACHER: trees}
        return {TEACHER: trees + self.network.correction(matrix), TREES_ALONE: trees}


def _column_margins(sample: FetchedRows) -> dict[str, Floats]:
    return {TEACHER: logit(sample.numbers(GUIDE).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))}


def _guided(rows: TypedRows, sample: FetchedRows, margins: Floats, *, has_labels: bool) -> TypedRows:
    """The sample, back in the database. As guided rows, it stands for all the rows that it was drawn from."""
    w = sample.numbers(WEIGHT)
    own = {WEIGHT: w * has_labels, GUIDE: expit(margins), GUIDE_WEIGHT: w * (rows.total(f"t.{WEIGHT}") / w.sum())}
    table = pa.table({name: sample.table[name] for name in sample.table.column_names} | own)
    return rows.at(rows.engine.upload(table))

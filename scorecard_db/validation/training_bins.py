"""The training population that a model carries, in the bins in which new rows are compared with it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scorecard_db.binning.counts import BinCounts
from scorecard_db.bins import Bins
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.model.base import Model
from scorecard_db.model.card import Population
from scorecard_db.numerics.arrays import Floats

SCORE, GRADE = "score", "grade"
STABLE, WATCH, SHIFTED = "stable", "watch", "shifted"


@dataclass(frozen=True)
class TrainingBins:
    """The training rows in the bands of the score, in one characteristic's bins, or in the grades."""

    name: str
    ids: Sequence[int]
    labels: Sequence[str]
    counts: Floats
    effective_rows: float
    mean_points: float | None = None
    """None for the grades, which have no points."""
    is_characteristic: bool = False

    @property
    def shares(self) -> list[float]:
        return [float(count) for count in self.counts / self.counts.sum()]

    @property
    def freedom(self) -> int:
        """The degrees of freedom of a test of these shares."""
        return max(int(np.count_nonzero(self.counts)) - 1, 1)


def population_of(model: Model) -> Population:
    if (population := model.record.population) is None:
        raise ScorecardError(
            "this model does not record its training rows, so new rows cannot be compared with them. "
            "Give from_booster those rows as baseline=, or train it again with boost."
        )
    return population


def training_bins(model: Model) -> list[TrainingBins]:
    """The score's, then each characteristic's, and last the grades' if the model has grades."""
    population, grades = population_of(model), training_grades(model)
    size, bands = population.effective_rows, Bins(value_type="number", cuts=population.score_cuts)
    positions = range(bands.ordinary_count)
    mean_score = model.base_points + sum(each.mean_points for each in model.binned)
    counts = np.array(population.score_counts)
    found = [TrainingBins(SCORE, positions, list(map(bands.label, positions)), counts, size, mean_score)]
    for each in model.binned:
        name = f"{each.name} (variable)" if each.name == SCORE or (grades and each.name == GRADE) else each.name
        ids, counts = each.binning.ids, BinCounts.of(each).count
        its_size = size * counts.sum() / population.count
        found.append(
            TrainingBins(name, ids, list(map(each.binning.label, ids)), counts, its_size, each.mean_points, True)
        )
    if grades:
        found.append(TrainingBins(GRADE, range(len(grades.count)), list(model.grade_bounds), grades.count, size))
    elif model.grade_bounds:
        message = "the file does not record its training scores, so grade shares are not compared. Fit its spec again."
        warnings.warn(message, ScorecardWarning, stacklevel=2)
    return found


def training_grades(model: Model) -> BinCounts | None:
    """The training rows by grade. None without grades, or where the file does not record the training scores."""
    population = model.record.population
    if not (model.grade_bounds and population and population.score_levels):
        return None
    scores, count, bad = np.array(population.score_levels).T
    return BinCounts(count, count, bad).merged(model.grade_positions(scores), len(model.grade_bounds))

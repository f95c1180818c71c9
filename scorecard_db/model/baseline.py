"""The training population that a card carries, against which new rows are compared."""

from dataclasses import dataclass

from scorecard_db.bins import Bins
from scorecard_db.model.card import CardRecord, Characteristic

PSI_WATCH = 0.10
PSI_SHIFTED = 0.25
STABLE, WATCH, SHIFTED = "stable", "watch", "shifted"
SCORE = "score"


@dataclass(frozen=True)
class Baseline:
    name: str
    binning: Bins
    ids: list[int]
    counts: list[float]
    mean_points: float

    @property
    def shares(self) -> list[float]:
        total = sum(self.counts)
        return [count / total for count in self.counts]


def score_bands(model: CardRecord) -> Bins:
    return Bins(value_type="number", cuts=model.population.score_cuts)


def baselines(model: CardRecord) -> list[Baseline]:
    """The score's, then each variable's."""
    variables = list(map(_of_variable, model.variables))
    bands, counts = score_bands(model), list(model.population.score_counts)
    mean_score = model.base_points + sum(each.mean_points for each in variables)
    return [Baseline(SCORE, bands, list(range(bands.ordinary_count)), counts, mean_score), *variables]


def _of_variable(variable: Characteristic) -> Baseline:
    name = f"{SCORE} (variable)" if variable.name == SCORE else variable.name
    counts = [bin.count for bin in variable.bins]
    return Baseline(name, variable.binning, variable.binning.ids, counts, variable.mean_points)

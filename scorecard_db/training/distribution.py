"""The training rows' scores: their deciles, how well they rank, and the baseline for reason codes."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from scorecard_db.binning.held_codes import Codes
from scorecard_db.model.calibration import ProbabilityCurve
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.numerics.score_counts import ScoreCounts
from scorecard_db.spec import Scale

NEAR_CUTOFF_SHARE = 0.02


@dataclass(frozen=True)
class ScoreDistribution:
    """Counts by score, ascending. Scores that are not whole are counted in steps of about 1/1000 of their spread."""

    table: Codes
    points: Effects
    whole: bool
    digits: int
    keys: Floats
    count: Floats
    total: Floats

    @classmethod
    def of(cls, table: Codes, patterns: Patterns, points: Effects, whole: bool) -> Self:
        digits = 0
        if not whole:
            scores = patterns.margins(points)
            spread = np.ptp(np.quantile(scores, [0.25, 0.75])) or np.ptp(scores) or abs(points.intercept) or 1
            digits = 3 - math.floor(math.log10(max(spread, 1e-9 * abs(points.intercept))))
        return cls(table, points, whole, digits, *table.sums_by_score(points, 10.0**digits))

    def figures(self, scale: Scale, binary: bool) -> dict[str, float]:
        middles = (self.keys + (0 if self.whole else 0.5)) * 10.0**-self.digits
        return self.counts(ProbabilityCurve.of(scale).at(middles), scale.higher == "safer", binary).figures()

    def counts(self, probability: Floats | None = None, safer: bool = False, binary: bool = True) -> ScoreCounts:
        starts = np.round(self.keys * 10.0**-self.digits, self.digits)
        return ScoreCounts.of(starts, self.count, self.total, probability, higher_is_safer=safer, binary=binary)

    def mean_points_near(self, cutoff: float) -> dict[int, float]:
        """Each column's mean points among the 2% of rows that score nearest to the cut-off."""
        distance = np.abs(self.keys - cutoff * 10.0**self.digits)
        nearest = np.argsort(distance, kind="stable")
        enough = np.searchsorted(np.cumsum(self.count[nearest]), NEAR_CUTOFF_SHARE * self.count.sum())
        near = self.keys[distance <= distance[nearest[enough]]]
        sums = self.table.sums_between(self.points, 10.0**self.digits, near.min(), near.max())
        return {
            column: float(sums.columns[column] @ each) / sums.intercept for column, each in self.points.columns.items()
        }

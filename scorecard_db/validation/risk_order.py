"""Whether a characteristic's bins still rank risk in the order that they did in training."""

import math
from dataclasses import dataclass

import numpy as np

from scorecard_db.binning.counts import BinCounts
from scorecard_db.losses import Loss
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.metrics import ratio
from scorecard_db.validation.evaluation import Evaluation

FEWEST = 10
"""With fewer bads or goods, the normal approximation is not to be trusted, and nothing is tested."""
CLEAR_WOE = 0.2
"""A bin is tested for changing sides only if its training WOE is this far from 0."""


@dataclass(frozen=True)
class RiskOrder:
    """One characteristic in one sample or period."""

    kept: float
    """The trend of the bad rate along the training WOE, over the trend that this WOE predicts. It is 1 if nothing has
    changed, 0 if the characteristic no longer tells risk, and negative if its order has reversed."""
    error: float
    """The standard error of `kept`, as in the Cochran-Armitage test for trend."""
    sides: Floats
    """For each bin, a z-score that is negative if its risk is now on the other side of the mean. NaN if untested."""

    @classmethod
    def of(cls, training_woe: Floats, counts: BinCounts, sample: Evaluation, loss: Loss) -> "RiskOrder | None":
        """`counts` are by bin, in the rows that `sample` evaluates. None if they are too few, or all in one bin."""
        total, per_weight = float(counts.count.sum()), sample.effective_rows / sample.count
        if total * per_weight < 2 * FEWEST:
            return None
        mean, woe = float(counts.bad.sum()) / total, np.nan_to_num(training_woe)
        if loss.has_classes and total * per_weight * min(mean, 1 - mean) < FEWEST:
            return None
        variance = loss.variance_at(mean) if loss.has_classes else sample.rmse**2 / max(1 - sample.r2, 1e-12)
        centred = woe - counts.share @ woe
        margins = loss.margin_of(mean) + centred
        margins += loss.margin_of(mean) - loss.margin_of(float(counts.share @ loss.predict(margins)))  # To this mean.
        trend = float(counts.count * centred @ loss.predict(margins))
        if not (variance > 0 and np.ptp(woe[counts.count > 0]) > 0):
            return None
        error = math.sqrt(variance / per_weight * (counts.count @ centred**2)) / trend

        size, unit = counts.count * per_weight, 1 if loss.has_classes else math.sqrt(variance)
        noise = np.sqrt(variance * ratio(1 - counts.share, size))
        enough = size * (min(mean, 1 - mean) if loss.has_classes else 0.5) >= FEWEST / 2
        clear = np.minimum(np.abs(woe), np.abs(centred)) >= CLEAR_WOE * unit
        sides = np.where(enough & clear, np.sign(centred) * ratio(counts.rate - mean, noise), np.nan)
        return cls(float(counts.bad @ centred) / trend, error, sides)

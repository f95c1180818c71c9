"""What a validator should be told about a fitted variable."""

import math
from collections.abc import Iterator

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.shapes import asked_shape
from scorecard_db.data.sample import Sample
from scorecard_db.numerics.arrays import Flags, Floats
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.numerics.metrics import discrimination
from scorecard_db.spec import Spec
from scorecard_db.training.encoding import Encoded
from scorecard_db.training.final_fit import FinalFit
from scorecard_db.training.points import Scaled
from scorecard_db.training.signs import own_risk

LEAKING_AUC = 0.95
LEAKING_R2 = 0.9
EVIDENT_DEVIATIONS = 2
MATERIAL_REVERSAL = 0.25
"""In log-odds: 7 points at the usual scale."""
BEYOND_CHANCE = 20
"""The rows of the class that a pure bin lacks, if it had the population's odds."""
FEW_EVENTS = 150
EVENTS_A_BIN = 15
"""With fewer bads in all, or for each bin that was fitted, the training Gini is several points too high."""
_AGAINST_TREND = 'If that will not do, set signs = "own", give it a shape or a constraint, or exclude it.'


def leak_notice(variable: BinnedVariable, woe: Floats) -> str | None:
    """A warning if the variable nearly gives the target away, and otherwise None."""
    rows, remedy = variable.rows, "Check that it is known when the decision is made, or exclude it."
    explained = 0.0 if rows.loss.has_classes else float(variable.share @ woe**2)
    if moments := variable.moments:
        explained += variable.share[0] * moments.covariance**2 / max(moments.variance, 1e-12) / rows.variance
    if explained > LEAKING_R2:
        return f"it nearly gives the target away: alone it explains {min(explained, 1):.0%} of its variance. {remedy}"
    if rows.target.kind == "binary":
        by_risk = np.argsort(woe)
        auc = discrimination(variable.total[by_risk], (variable.count - variable.total)[by_risk]).auc
        if auc > LEAKING_AUC:
            return f"it nearly gives the target away: alone it has an AUC of {auc:.3f}. {remedy}"
    return None


def notices_on(encoded: Encoded, scaled: Scaled, x: Floats, spec: Spec) -> Iterator[str]:
    variable, bins = encoded.variable, encoded.variable.bins

    def labels(marked: Flags) -> str:
        return "; ".join(bins.label(bins.ids[at])[:60] for at in np.flatnonzero(marked)[:6].tolist())

    if leak := leak_notice(variable, variable.woe):
        yield leak
    pure = variable.is_pure & variable.is_own_pool
    rows, (count, total) = variable.rows, variable.pooled
    lacking = count * rows.rows_per_weight * np.where(total < count / 2, rows.mean, 1 - rows.mean)
    if (certain := pure & (lacking >= BEYOND_CHANCE)).any():
        yield (
            f"only goods or only bads fall in {labels(certain)}, which is far beyond chance. "
            "Check that it is known when the decision is made."
        )
    elif pure.any() and (variable.candidate.has_own_bins or not encoded.smoothed):
        yield f"only goods or only bads fall in {labels(pure)}. Its points are kept finite, and rest on little."
    if (empty := (variable.pooled[0] == 0) & (np.array(bins.ids) >= 0) & variable.candidate.has_own_bins).any():
        yield f"no training row falls in {labels(empty)}, so its points are not learned from any."
    if variable.candidate.is_interaction:
        return  # Its points correct those of its two variables, and are not meant to follow its cells' bad rates.
    if spec.model.encoding == "woe":
        if x[0] < -1e-9:
            yield f"its coefficient is {x[0]:.3g}, so its points run against its own WOE. Look for a near copy."
        if variable.candidate.has_own_bins and not _follows(variable):
            yield f'its WOE is not {variable.options.shape} on the given cuts. Merge bins, or use encoding = "dummy".'
    elif spec.model.encoding == "dummy" and against_own_trend(variable, scaled.weights):
        yield f"its points run against its own bad rates, once the other variables are allowed for. {_AGAINST_TREND}"
    elif spec.model.encoding == "dummy" and (pair := _reversed_bins(variable, scaled.weights)):
        riskier, safer = (bins.label(at)[:60] for at in pair)
        yield (
            f"its points run against its own bad rates in part: {riskier} is riskier than {safer}, and scores as safer "
            f"once the other variables are allowed for. {_AGAINST_TREND}"
        )


def notices_on_card(final: FinalFit, sample: Sample, fitter: Fitter, spec: Spec) -> Iterator[str]:
    if not final.encoded:
        hint = f' The weights add up to {sample.count:,.4g} rows; if they are not counts, set weights = "sampling".'
        is_light = sample.target.weight_kind == "frequency" and sample.count < sample.rows / 2
        yield f"No variable earned a place, so every row gets the base points.{hint * is_light}"
    elif sample.loss.has_classes and spec.holdout is None and sample.observed is None:
        rarer, name = min(zip(sample.classes, ("bads", "goods"), strict=True))
        events = rarer * sample.rows_per_weight
        if events < max(FEW_EVENTS, EVENTS_A_BIN * sum(each.variable.filled_bins - 1 for each in final.encoded)):
            yield (
                f"With only {events:,.0f} {name}, the training Gini flatters the card: expect less on new rows. "
                "For a fair figure, set [holdout] folds = 5."
            )
    if fitter.sampled and final.fit.correction is None and spec.model.encoding != "dummy":
        yield "With this many coefficients, standard errors come from the working set's sample."


def against_own_trend(variable: BinnedVariable, weights: Floats) -> bool:
    """Whether, taken alone, risk evidently falls where the weights rise."""
    rows, count, total = variable.rows, variable.count[variable.ordinary], variable.total[variable.ordinary]
    if not count.sum():
        return False
    centred = weights[variable.ordinary] - count @ weights[variable.ordinary] / count.sum()
    spread = math.sqrt(float(count @ centred**2) * rows.variance / rows.rows_per_weight)
    return bool(np.abs(centred).max() > 1e-7 and float(total @ centred) < -EVIDENT_DEVIATIONS * spread)


def _reversed_bins(variable: BinnedVariable, weights: Floats) -> tuple[int, int] | None:
    """A bin that is plainly riskier than another on its own, and has plainly the lower weight."""
    rows, ordinary = variable.rows, variable.ordinary
    weights, woe = weights[ordinary] / rows.spread, variable.woe[ordinary]
    is_evident = own_risk(variable).take(ordinary).gaps() > 2 * EVIDENT_DEVIATIONS
    reversal = np.minimum(weights - weights[:, None], woe[:, None] - woe) * is_evident
    if not reversal.size or reversal.max() < MATERIAL_REVERSAL:
        return None
    return divmod(int(np.round(reversal, 9).argmax()), len(woe))


def _follows(variable: BinnedVariable) -> bool:
    shape = asked_shape(variable.candidate)
    steps = np.diff(variable.woe[variable.ordinary][variable.pooled[0][variable.ordinary] > 0])
    signs = "".join("+" if step > 0 else "-" for step in steps if abs(step) > 1e-12)
    if shape == "monotone":
        return len(set(signs)) < 2
    forbidden = {"increasing": "-", "decreasing": "+", "peak": "-+", "valley": "+-"}.get(shape)
    return forbidden is None or forbidden not in signs

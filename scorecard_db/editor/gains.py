"""What each column that is off the card would add to it, with no fit."""

from collections.abc import Mapping

import numpy as np

from scorecard_db.binning.codes_table import Coded
from scorecard_db.binning.held_codes import HeldCodes
from scorecard_db.editor.refit import Refit
from scorecard_db.editor.workbench import Workbench
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.removal import correlations

PRIOR_SPREAD = 1.0
"""Of a bin's weight. It keeps the noise of thin bins out of the estimate."""
MOST_CORRECTED = 40
MOST_EXPLAINED = 0.9


def estimated_gains(workbench: Workbench, refit: Refit, others: Mapping[str, Coded]) -> dict[str, float]:
    """The fall in mean loss from one Newton step on each column's bins, less the fall that noise would give.

    That step holds the card still. So the best gains are then raised by 1 / (1 - R squared), where R squared is how
    much of the step the card's variables could take over in a refit.
    """
    if not others:
        return {}
    rows, card, on_card = workbench.rows_for_gains, refit.record, refit.columns
    patterns = HeldCodes(rows, [*on_card, *others.values()]).patterns
    sample, columns = rows.sample, range(len(on_card), len(on_card) + len(others))
    weights = {at: np.array([*(bin.weight for bin in each.bins), 0]) for at, each in enumerate(card.variables)}
    weights = {at: each / sample.spread for at, each in weights.items()}
    margins = patterns.margins(Effects(sample.null_intercept, weights))
    # The card's intercept may be for another population's bad rate, so it is fitted to these rows.
    for _ in range(4):
        margins -= patterns.residuals(margins).sum() / patterns.irls_weights(margins).sum()
    gradients = patterns.sums(patterns.residuals(margins), columns).columns
    hessians = patterns.sums(patterns.irls_weights(margins), columns).columns
    noise = (1.0 if sample.loss.has_classes else 2 * patterns.mean_loss(margins)) / sample.effective_rows
    steps, gains = {}, {}
    for column in columns:
        gradient, hessian = gradients[column], hessians[column]
        damped = hessian + noise / PRIOR_SPREAD**2
        by_chance = noise * float((hessian / damped) @ (1 - hessian / hessian.sum()))
        steps[column] = gradient / damped
        gains[column] = max(float(gradient @ steps[column]) - by_chance, 0) / 2
    best = sorted(columns, key=gains.__getitem__)[-MOST_CORRECTED:]
    alike, size = correlations(patterns, Effects(0.0, weights | {at: steps[at] for at in best})), len(weights)
    explained = (np.linalg.pinv(alike[:size, :size]) @ alike[:size, size:] * alike[:size, size:]).sum(axis=0)
    for column, share in zip(best, explained.tolist(), strict=True):
        gains[column] /= 1 - min(share, MOST_EXPLAINED)
    return {name: sample.loss.reported_unit * gain for name, gain in zip(others, gains.values(), strict=True)}

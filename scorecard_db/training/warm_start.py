"""Where a refit starts: at the last fit, as far as its variables and bins still apply."""

from collections.abc import Sequence

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.numerics.design import Effects
from scorecard_db.training.final_fit import FinalFit


def warm_start(variables: Sequence[BinnedVariable], last: FinalFit) -> Effects:
    """A variable with other bins starts at the multiple of its WOE that its old weights were, and a new one at 0."""
    earlier, columns = {each.variable.name: each for each in last.encoded}, {}
    for variable in variables:
        weights = np.zeros(len(variable.count))
        if before := earlier.get(variable.name):
            old, weights = before.variable, (before.weights @ last.coefficients(before))[:-1]
            if old.bins != variable.bins:
                woe = variable.woe - variable.share @ variable.woe
                spread = float(old.share @ (old.woe - old.share @ old.woe) ** 2)
                weights = woe * float(old.share @ (weights * old.woe)) / (spread + 1e-12)
        columns[variable.column] = np.append(weights[variable.position_of_code], 0)
    return Effects(float(last.fit.x[0]), columns)

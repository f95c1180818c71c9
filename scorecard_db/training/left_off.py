"""The figures that a validator asks for about each candidate that is not on the card."""

from collections.abc import Sequence

import numpy as np

from scorecard_db.batches import batched
from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.model.card import LeftOff
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.training.selection import information_value, woe_or_value

CANDIDATES_AT_ONCE = 32
MOST_PATTERNS = 20_000
"""Of more, a sample gives a correlation to about 0.01."""
ALIKE = 0.3
"""A reason names the closest challenger from this correlation up."""


def left_off_figures(
    dropped: Sequence[BinnedVariable], on_card: Sequence[BinnedVariable], patterns: Patterns
) -> dict[str, LeftOff]:
    """The IV and the challenger of each candidate that was left off.

    The challenger is the variable on the card whose WOE is most correlated with the candidate's.
    """
    if not dropped or not on_card:
        return {each.name: LeftOff(iv=_iv_beyond_chance(each)) for each in dropped}
    patterns = patterns.thinned(MOST_PATTERNS)
    challengers, found = _standardised(on_card, patterns) * patterns.share, {}
    for some in batched(dropped, CANDIDATES_AT_ONCE):
        for variable, alike in zip(some, np.round(_standardised(some, patterns) @ challengers.T, 3), strict=True):
            at = int(np.abs(alike).argmax())
            found[variable.name] = LeftOff(
                iv=_iv_beyond_chance(variable), challenger=on_card[at].name, correlation=float(alike[at]) + 0.0
            )
    return found


def with_figures(reason: str, figures: LeftOff) -> str:
    closest = f"; most like {figures.challenger!r}" * (abs(figures.correlation or 0) >= ALIKE)
    return f"{reason} (IV {figures.iv:.3f} alone{closest})"


def _iv_beyond_chance(variable: BinnedVariable) -> float:
    """Each bin but one adds this much to the IV of pure noise."""
    by_chance = max(variable.filled_bins - 1, 0) / (variable.rows.effective_rows * variable.rows.variance)
    return round(max(information_value(variable) - by_chance, 0.0), 4)


def _standardised(variables: Sequence[BinnedVariable], patterns: Patterns) -> Floats:
    """Each variable's WOE or value, with mean 0 and variance 1, as [variable, pattern]."""
    columns = np.array([patterns.margins(Effects(0.0, {each.column: woe_or_value(each)})) for each in variables])
    columns -= (columns @ patterns.share)[:, None]
    columns /= np.maximum(np.sqrt(columns**2 @ patterns.share), 1e-9)[:, None]
    return columns

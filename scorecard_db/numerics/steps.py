"""The few steps that best follow a smooth curve over fine bins, where every step must earn its line on the card.

Matrices have a cell [i, j] for the run of fine bins i..j. A step goes from the run i..j-1 to the run j..k, and whether
it is allowed depends on both, so the dynamic programme works on arrays [i, j - 1, k].
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.numerics.merging import TIE, run_sums
from scorecard_db.spec.options import Shape

THIN_SHARE = 0.03
TURN_SHARE = 0.05
"""The least share of the bin at a peak or valley. A smaller one would be a lone spike."""
CLEAR = 2.0
"""Two bad rates clearly differ if they are this many standard errors apart."""
BIN_COST = 0.1
THIN_BIN_COST = 1.0
"""In deviance: what a bin must be expected to gain on new rows, and what a thin bin must gain besides."""

_LEGS: dict[Shape, tuple[int, ...]] = {
    "none": (0,),
    "increasing": (1,),
    "decreasing": (-1,),
    "peak": (1, -1),
    "valley": (-1, 1),
}
"""The directions that the steps take in turn. 0 is either."""


class OwnRisk(NamedTuple):
    """Each bin's mean target, with the variable taken alone."""

    rate: Floats
    rows: Floats
    """Effective rows."""
    has_classes: bool
    """If not, the target is continuous and standardised."""

    def take(self, index: Indices | tuple[slice | None, ...] | slice) -> "OwnRisk":
        return OwnRisk(self.rate[index], self.rows[index], self.has_classes)

    def merged(self, starts: Indices) -> "OwnRisk":
        rows = np.add.reduceat(self.rows, starts)
        return OwnRisk(np.add.reduceat(self.rate * self.rows, starts) / (rows + 1e-100), rows, self.has_classes)

    def above(self, other: "OwnRisk") -> Floats:
        """By how many standard errors each bin is riskier than the other's: the two-proportion z. About 0 if empty."""
        rows, other_rows = self.rows + 1e-100, other.rows + 1e-100
        noise = 1 / rows + 1 / other_rows
        if self.has_classes:
            pooled = (self.rate * rows + other.rate * other_rows) / (rows + other_rows)
            noise *= np.maximum(pooled * (1 - pooled), 1e-12)
        return np.asarray(np.round((self.rate - other.rate) / np.sqrt(noise), 8))

    def gaps(self) -> Floats:
        """Two-proportion z statistics, as [a, b]: by how many standard errors bin a is riskier than bin b."""
        return self.take(np.s_[:, None]).above(self)


@dataclass(frozen=True)
class StepRules:
    max_bins: int
    min_share: float
    min_step: float
    """0 also lifts the rules on thin bins and spikes."""
    follows_own_risk: bool
    turn_cost: float


class Steps(NamedTuple):
    starts: Indices
    """The first fine bin of each step."""
    shape: Shape
    value: float
    """The deviance that the steps explain, less their costs, up to a constant."""


class StepSearch:
    def __init__(self, curve: Floats, information: Floats, share: Floats, own: OwnRisk, rules: StepRules) -> None:
        """`information` is the total loss's second derivative in each fine bin's weight."""
        self.rules, self._layers = rules, dict[tuple[int, ...], list[Floats]]()
        is_strict = rules.min_step > 0
        weight, shares, rows = run_sums(information) + 1e-100, run_sums(share), run_sums(own.rows) + 1e-100
        height, rate = run_sums(information * curve) / weight, run_sums(own.rate * own.rows) / rows
        thin = (shares < THIN_SHARE * (1 - TIE)) & is_strict
        self._value = np.round(weight * height**2 - is_strict * (BIN_COST + THIN_BIN_COST * thin), 7)
        self._value[(shares <= 0) | (shares < rules.min_share * (1 - TIE))] = -np.inf
        self._may_turn = shares >= TURN_SHARE * is_strict * (1 - TIE)

        rise = height[1:] - height[:, :-1, None]
        self._allowed = {sign: sign * rise > rules.min_step + 1e-9 for sign in (1, -1)}
        if rules.follows_own_risk:
            runs = OwnRisk(rate, rows, own.has_classes)
            gap = runs.take(np.s_[1:]).above(runs.take(np.s_[:, :-1, None]))
            needed = np.where(thin[1:] | thin[:, :-1, None], CLEAR, 1e-6)
            self._allowed = {sign: allowed & (sign * gap > needed) for sign, allowed in self._allowed.items()}
        self._allowed[0] = self._allowed[1] | self._allowed[-1]
        self._barrier = {sign: np.where(allowed, 0, -np.inf) for sign, allowed in self._allowed.items()}

    def best(self, shapes: Sequence[Shape]) -> Steps:
        """Among equal values, the first shape and the fewest steps win."""
        return max(map(self._best_of, shapes), key=lambda steps: round(steps.value, 5))

    def _best_of(self, shape: Shape) -> Steps:
        legs = _LEGS[shape]
        endings = np.round([layer[:, -1] for layer in self._layers_of(legs)], 5)
        count, start = divmod(int(endings.argmax()), len(self._value))
        value, starts, end = float(endings.max()) - self.rules.turn_cost * (len(legs) - 1), [start], -1
        while count:
            if len(legs) > 1 and self._turning(legs, count)[start, end] >= self._layers_of(legs)[count][start, end]:
                legs = legs[:-1]
            count, end, after = count - 1, start - 1, end
            reached = self._layers_of(legs)[count][:, end] + self._barrier[legs[-1]][:, end, after]
            starts.append(start := int(np.round(reached, 5).argmax()))
        return Steps(np.array(starts[::-1], dtype=np.intp), shape, value)

    def _layers_of(self, legs: tuple[int, ...]) -> list[Floats]:
        """Layer k: the best value of k + 1 runs that cover the bins up to j, follow the legs and end with run i..j."""
        if legs not in self._layers:
            first = np.full_like(self._value, -np.inf)
            first[0] = self._value[0]
            layers = [first]
            while len(layers) < min(self.rules.max_bins, len(first)):
                layer = np.full_like(first, -np.inf)
                layer[1:] = self._value[1:] + (layers[-1][:, :-1, None] + self._barrier[legs[-1]]).max(axis=0)
                if len(legs) > 1:
                    np.maximum(layer, self._turning(legs, len(layers)), out=layer)
                if layer.max() == -np.inf:
                    break
                layers.append(layer)
            self._layers[legs] = layers
        return self._layers[legs]

    def _turning(self, legs: tuple[int, ...], count: int) -> Floats:
        """The first leg's layer, for the runs at which the second leg may begin or which end the curve."""
        layers, may_turn = self._layers_of(legs[:-1]), self._may_turn.copy()
        may_turn[:, -1] = True
        return np.where(may_turn, layers[count] if count < len(layers) else -np.inf, -np.inf)

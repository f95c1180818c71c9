"""Constraints and shapes as linear rows over one variable's bin weights, and the rows that clash."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from scorecard_db.errors import ScorecardError
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.quadratic import LinearConstraints, nearest_feasible
from scorecard_db.spec.constraints import Constraint, bin_and_value
from scorecard_db.spec.options import Shape

EQUAL_WOE = 1e-9


class Row(NamedTuple):
    """lower <= coefficients @ (the variable's bin weights) <= upper."""

    variable: str
    coefficients: Floats
    lower: float
    upper: float
    text: str
    bins: tuple[int, ...]
    stated: bool = True
    """The user wrote it. Any other, such as a shape's, is shown on the card only where it binds."""


class _Relation(NamedTuple):
    terms: dict[int, float]
    lower: float
    upper: float
    text: str


def bin_rows(constraint: Constraint, ids: Sequence[int], woe: Floats, points_per_weight: float) -> list[Row]:
    """The user's constraints on bins, in weights. A bin whose WOE is NaN takes no part in an order by WOE."""
    in_points = constraint.unit == "points"
    per_weight = points_per_weight if in_points else 1.0
    rows = []
    for relation in _stated(constraint):
        lower, upper = sorted((relation.lower / per_weight, relation.upper / per_weight))
        text = f"{relation.text} (points)" if in_points else relation.text
        rows.append(_row(constraint.name, ids, _Relation(relation.terms, lower, upper, text)))
    if constraint.order == "woe":
        rows += [_row(constraint.name, ids, _order(*pair, "<=", " (WOE order)")) for pair in _woe_pairs(ids, woe)]
    return rows


def shape_rows(name: str, shape: Shape, ids: Sequence[int], turn: int | None = None) -> list[Row]:
    """The shape over the ordinary bins among `ids`. `turn` is the id of the peak or valley."""
    if shape in ("none", "auto"):
        return []
    rows = []
    for left, right in pairwise(bin_id for bin_id in ids if bin_id >= 0):
        rising = shape in ("increasing", "peak")
        if shape in ("peak", "valley") and turn is not None and left >= turn:
            rising = not rising
        rows.append(
            _row(name, ids, _order(left, right, "<=" if rising else ">=", f" ({shape})"))._replace(stated=False)
        )
    return rows


def order_row(name: str, ids: Sequence[int], riskier: int, safer: int, note: str) -> Row:
    """The bin at the position `riskier` has at least the weight of the one at `safer`."""
    return _row(name, ids, _order(ids[riskier], ids[safer], ">=", f" ({note})"))._replace(stated=False)


def clashing(constraints: LinearConstraints) -> list[int] | None:
    """Rows that cannot hold together, though they can once any one is removed. None if all rows can hold."""

    def clash(rows: list[int]) -> bool:
        some = constraints.take(rows)
        used = some.matrix[:, some.matrix.any(axis=0)]
        return nearest_feasible(LinearConstraints(used, some.lower, some.upper), np.zeros(used.shape[1])) is None

    if not clash(list(range(len(constraints)))):
        return None
    # The last row of the shortest prefix that clashes is needed, and no later row is.
    needed: list[int] = []
    end = len(constraints)
    while not clash(needed):
        end = bisect_left(range(end), True, key=lambda last: clash([*range(last + 1), *needed]))
        needed.insert(0, end)
    return needed


def _stated(constraint: Constraint) -> Iterator[_Relation]:
    for sign, chains in (("<=", constraint.rising), (">=", constraint.falling)):
        yield from (_order(left, right, sign) for chain in chains for left, right in pairwise(chain))
    for sign, entries in (("=", constraint.fixed), ("<=", constraint.at_most), (">=", constraint.at_least)):
        for bin_id, value in map(bin_and_value, entries):
            yield _Relation({bin_id: 1}, *_bounds(sign, value), f"bin {bin_id} {sign} {value:.12g}")
    for ratio in constraint.ratios:
        parts = [bin_and_value(entry) for entry in ratio]
        # Each part is tied to the largest: neighbouring pairs would lose the link across a part of 0.
        anchor, largest = max(parts, key=lambda part: abs(part[1]))
        for bin_id, value in parts:
            if bin_id != anchor:
                text = f"bin {anchor} : bin {bin_id} = {largest:.12g} : {value:.12g}"
                yield _Relation({anchor: value / largest, bin_id: -1}, 0, 0, text)
    for difference in constraint.difference:
        first, second = difference.bins
        for sign, bound in ((">=", difference.min), ("<=", difference.max)):
            if bound is not None:
                text = f"bin {first} - bin {second} {sign} {bound:.12g}"
                yield _Relation({first: 1, second: -1}, *_bounds(sign, bound), text)


def _bounds(sign: str, value: float) -> tuple[float, float]:
    return -math.inf if sign == "<=" else value, math.inf if sign == ">=" else value


def _order(left: int, right: int, sign: str, note: str = "") -> _Relation:
    return _Relation({left: 1, right: -1}, *_bounds(sign, 0), f"bin {left} {sign} bin {right}{note}")


def _woe_pairs(ids: Sequence[int], woe: Floats) -> Iterator[tuple[int, int]]:
    """Each bin with each bin of the next higher WOE. Bins of equal WOE are left in no order."""
    levels: list[list[int]] = []
    previous = -math.inf
    for value, bin_id in sorted(pair for pair in zip(woe, ids, strict=True) if not math.isnan(pair[0])):
        if value > previous + EQUAL_WOE:
            levels.append([])
        levels[-1].append(bin_id)
        previous = value
    for lower, higher in pairwise(levels):
        yield from product(sorted(lower), sorted(higher))


def _row(variable: str, ids: Sequence[int], relation: _Relation) -> Row:
    coefficients = np.zeros(len(ids))
    for bin_id, coefficient in relation.terms.items():
        if bin_id not in ids:
            raise ScorecardError(
                f"the constraint '{relation.text}' on {variable!r} names bin {bin_id}, which does not exist. Its bins"
                f" are {', '.join(map(str, ids))}. Use one of those, or give the variable its own cuts or groups."
            )
        coefficients[ids.index(bin_id)] = coefficient
    return Row(variable, coefficients, relation.lower, relation.upper, relation.text, tuple(relation.terms))

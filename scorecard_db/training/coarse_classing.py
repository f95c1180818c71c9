"""A smooth curve over fine bins as a few steps of an allowed shape."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.shapes import asked_shape, stated_turn
from scorecard_db.losses import LINEAR
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.merging import Merged, merge_bins
from scorecard_db.spec.options import Shape

PRICE_OF_A_TURN = 2.0
"""In deviance. Each degree of freedom that smoothing left the curve adds 1, since it lets in more noise."""


class Fusion(NamedTuple):
    variable: BinnedVariable
    steps: Floats
    """By fine bin."""
    lost: float
    """The deviance that the steps give up."""


def fuse(variable: BinnedVariable, curve: Floats, information: Floats, degrees: float) -> Fusion:
    """The steps nearest to the curve. `information` is the Hessian of the total loss in each fine bin's weight."""
    information = information + 1e-9
    merged = _merged(variable, curve, information, PRICE_OF_A_TURN + degrees)
    position = merged.position_of_code
    steps = (np.bincount(position, information * curve) / np.bincount(position, information))[position]
    return Fusion(merged, steps, float(information @ (steps - curve) ** 2))


def _merged(variable: BinnedVariable, curve: Floats, information: Floats, price_of_a_turn: float) -> BinnedVariable:
    shape, options, ordinary = asked_shape(variable.candidate), variable.options, variable.ordinary
    count, curve, mergeable = variable.count[ordinary], curve[ordinary], variable.candidate.is_mergeable
    if len(count) < 2:
        return variable.shaped("none")
    if not mergeable and shape not in ("auto", "peak", "valley"):
        return variable.shaped(shape)
    by_category = mergeable and not variable.bins.has_order
    order = np.argsort(np.round(curve, 9), kind="stable") if by_category else np.arange(len(count))
    count, curve, information = count[order], curve[order], information[order]

    def steps(shape: Shape) -> tuple[float, Merged, Floats]:
        merged = merge_bins(
            information,
            information * curve,
            loss=LINEAR,
            shape=shape,
            max_bins=options.max_bins if mergeable else len(count),
            min_count=options.min_share * variable.rows.count * mergeable,
            size=count,
        )
        sizes = np.add.reduceat(information, merged.starts)
        heights = np.add.reduceat(information * curve, merged.starts) / sizes
        price = price_of_a_turn * (shape in ("peak", "valley"))
        return round(float(sizes @ heights**2) - price, 6), merged, heights

    shapes: Sequence[Shape] = ("increasing", "decreasing", "peak", "valley") if shape == "auto" else (shape,)
    _, (starts, shape), heights = max(map(steps, shapes), key=lambda found: found[0])
    runs = np.split(order, starts[1:])
    sign = 1 if shape == "peak" else -1
    extreme = runs[int(np.argmax(sign * heights))]
    turn = int(extreme[np.argmax(sign * curve[extreme])])
    if not mergeable:
        stated = options.turn is not None and variable.bins.has_order
        return variable.shaped(shape, stated_turn(variable) if stated else turn)
    return variable.shaped(shape, turn).merged([run.tolist() for run in runs])


def without_equal_neighbours(variable: BinnedVariable, points: Floats) -> BinnedVariable:
    """The same object, if no two of its bins that could be one have the same points."""
    points = points[variable.ordinary]
    if variable.bins.has_order:
        members = np.split(np.arange(len(points)), np.flatnonzero(np.diff(points)) + 1)
    else:
        members = [np.flatnonzero(points == each) for each in np.unique(points)]
    return variable if len(members) >= len(points) else variable.merged([each.tolist() for each in members])

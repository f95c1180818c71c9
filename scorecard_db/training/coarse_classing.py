"""Coarse classing for the default card: a smooth curve over fine bins becomes a few steps that each add enough."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.shapes import asked_shape, stated_turn
from scorecard_db.losses import LINEAR
from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.numerics.merging import merge_bins
from scorecard_db.numerics.rounding import round_points
from scorecard_db.numerics.steps import CLEAR, OwnRisk, StepRules, Steps, StepSearch
from scorecard_db.spec.options import Shape
from scorecard_db.training.signs import own_risk

DIRECTED = ("increasing", "decreasing", "peak", "valley")
"""A user who states one of these shapes has overruled the variable's own bad rates."""
LEAST_SHOWN = 1.0
"""In standard errors: how far the bad rates of some two steps must differ, for a variable to have a direction."""
MOST_SEARCHED = 64
POINTS_A_LOG_ODDS = 20 / math.log(2)
POINTS_A_DEVIATION = 100
"""`min_step` counts in these points whatever the card's scale, so that a change of scale moves no cut."""


class Classed(NamedTuple):
    variable: BinnedVariable
    steps: Floats
    """By fine bin."""


def coarse_class(
    variable: BinnedVariable, curve: Floats, information: Floats, degrees: float, own_signs: bool
) -> Classed:
    """The allowed steps nearest to the curve. `information` is the Hessian of the total loss in each bin's weight.

    A turn must gain as much deviance as the curve has `degrees` of freedom, since each of those lets in noise.
    """
    information = information + 1e-9
    merged = _merged(variable, curve, information, degrees, own_signs)
    position = merged.pool[merged.position_of_code]
    steps = np.bincount(position, information * curve)[position] / np.bincount(position, information)[position]
    return Classed(merged, steps)


def without_idle_steps(variable: BinnedVariable, weights: Floats, points: Floats, own_signs: bool) -> BinnedVariable:
    """Merge neighbouring bins that a fit left on equal points, too close, or against their own bad rates.

    Returns the same object if there is nothing to merge.
    """
    size, unit = variable.bins.ordinary_count, _usual_points(variable)
    order = np.arange(size) if variable.bins.has_order else np.argsort(np.round(weights[:size], 9), kind="stable")
    runs = [[at] for at in order.tolist()]
    count = variable.count + 1e-100
    checks_signs = own_signs and asked_shape(variable.candidate) not in DIRECTED
    while len(runs) > 1:
        sizes = np.array([count[run].sum() for run in runs])
        means = [
            [sums[run].sum() for run in runs] / sizes for sums in (count * weights, count * points, variable.total)
        ]
        step, rise, own = np.round(np.diff(means), 9)
        is_small = np.abs(np.diff(round_points(-unit * means[0]))) < _min_step(variable, own_signs)
        idle = (rise == 0) | is_small | (checks_signs & (step * own <= 0))
        if not idle.any():
            break
        at = int(np.where(idle, np.abs(step), np.inf).argmin())
        runs[at : at + 2] = [runs[at] + runs[at + 1]]
    return variable if len(runs) >= size else variable.merged(runs)


def split_by_own_risk(variable: BinnedVariable) -> BinnedVariable:
    """Two bins for a variable that must stay on the card, although the joint fit found no step in it."""
    sample, count, shape = variable.rows, variable.count[variable.ordinary], asked_shape(variable.candidate)
    starts, found = merge_bins(
        count,
        variable.total[variable.ordinary],
        loss=sample.loss,
        shape="monotone",
        max_bins=2,
        min_count=variable.options.min_share * sample.count,
    )
    shape = shape if shape in ("increasing", "decreasing", "none") else found
    return variable.shaped(shape).merged([run.tolist() for run in np.split(np.arange(len(count)), starts[1:])])


def _min_step(variable: BinnedVariable, own_signs: bool) -> float:
    """Free signs ask for the closest fit, so they take a least step only if the spec states one."""
    return variable.options.min_step if own_signs or "min_step" in variable.options.model_fields_set else 0.0


def _usual_points(variable: BinnedVariable) -> float:
    """The points that one unit of weight earns on the usual scale."""
    return POINTS_A_LOG_ODDS if variable.rows.loss.has_classes else POINTS_A_DEVIATION


def _merged(
    variable: BinnedVariable, curve: Floats, information: Floats, turn_cost: float, own_signs: bool
) -> BinnedVariable:
    shape, options, mergeable = asked_shape(variable.candidate), variable.options, variable.candidate.is_mergeable
    size = variable.bins.ordinary_count
    if size < 2:
        return variable.shaped("none")
    if not mergeable and shape in ("none", "increasing", "decreasing"):
        return variable.shaped(shape)
    by_category = mergeable and not variable.bins.has_order
    order = np.argsort(np.round(curve[:size], 9), kind="stable") if by_category else np.arange(size)
    rules = StepRules(
        max_bins=options.max_bins if mergeable else size,
        min_share=options.min_share * mergeable,
        min_step=_min_step(variable, own_signs) / _usual_points(variable) * mergeable,
        follows_own_risk=own_signs and shape not in DIRECTED,
        turn_cost=turn_cost,
    )
    own, curve_in_order = own_risk(variable).take(order), curve[order]
    shape = "increasing" if by_category else shape
    starts, shape, _ = _best_steps(curve_in_order, information[order], variable.share[order], own, rules, shape)
    runs = np.split(order, starts[1:])
    if by_category:
        return variable.shaped("none").merged([run.tolist() for run in runs])
    sign = 1 if shape == "peak" else -1
    extreme = max(runs, key=lambda run: sign * float(information[run] @ curve[run] / information[run].sum()))
    turn = int(extreme[np.argmax(sign * curve[extreme])])
    if not mergeable:
        stated = options.turn is not None and variable.bins.has_order
        return variable.shaped(shape, stated_turn(variable) if stated else turn)
    return variable.shaped(shape, turn).merged([run.tolist() for run in runs])


def _best_steps(
    curve: Floats, information: Floats, share: Floats, own: OwnRisk, rules: StepRules, shape: Shape
) -> Steps:
    cells: Indices = np.arange(len(curve))
    if len(curve) > MOST_SEARCHED:
        # The search takes the cube of the bins' number, so a cheaper one that knows no rules goes first.
        free = merge_bins(
            information, information * curve, loss=LINEAR, shape="none", max_bins=MOST_SEARCHED, min_count=0
        )
        cells = free.starts
        weighted, information, share = (
            np.add.reduceat(each, cells) for each in (information * curve, information, share)
        )
        curve, own = weighted / information, own.merged(cells)
    search = StepSearch(curve, information, share, own, rules)
    rises = np.cov(np.cumsum(own.rows), own.rate, aweights=own.rows + 1e-100, ddof=0)[0, 1] >= 0
    monotone: Sequence[Shape] = ("increasing", "decreasing") if rises else ("decreasing", "increasing")
    steps = search.best(monotone if shape in ("auto", "monotone") else [shape])
    if shape == "auto":
        turned = search.best(["peak", "valley"])
        is_shown = not rules.follows_own_risk or _shows_turn(own.merged(turned.starts), turned.shape)
        steps = turned if round(turned.value - steps.value, 5) > 0 and is_shown else steps
    # Even a curve that runs against the bad rates has some cut at which they agree by luck.
    is_against = np.cov(curve, own.rate, aweights=own.rows + 1e-100, ddof=0)[0, 1] < 0
    if rules.follows_own_risk and own.merged(steps.starts).gaps().max() < (CLEAR if is_against else LEAST_SHOWN):
        return steps._replace(starts=cells[:1])
    return steps._replace(starts=cells[steps.starts])


def _shows_turn(own: OwnRisk, shape: Shape) -> bool:
    sign = 1 if shape == "peak" else -1
    turn = int(np.argmax(sign * own.rate))
    gaps = sign * own.gaps()[turn]
    return bool(min(gaps[:turn].max(initial=0), gaps[turn:].max()) > CLEAR)

"""Which shape a variable takes, and where it turns."""

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.candidates import Candidate
from scorecard_db.errors import ScorecardError
from scorecard_db.numerics.merging import merge_bins
from scorecard_db.spec.options import Encoding, Shape


def asked_shape(candidate: Candidate) -> Shape:
    """The shape to look for. Categories without an order take one only along the user's own groups."""
    shape = candidate.options.shape
    if not candidate.has_order:
        return shape if shape != "auto" and candidate.options.groups and candidate.shapes_itself else "none"
    return "none" if shape == "auto" and candidate.has_own_bins else shape


def names_bin_ids(variable: BinnedVariable) -> bool:
    constrained = any(constraint.on_bins for constraint in variable.candidate.constraints)
    return constrained or any(isinstance(asked, int) for asked in variable.asked)


def shaped_by_own_rates(variable: BinnedVariable, merges: bool) -> BinnedVariable:
    """Choose a variable's shape and turn from its bad rates. If `merges`, merge neighbours that break the shape."""
    shape = variable.shape if variable.shape != "none" else asked_shape(variable.candidate)
    if shape == "none" or variable.bins.ordinary_count < 2:
        return variable.shaped("none")
    if shape in ("peak", "valley") and variable.options.turn is not None and variable.bins.has_order:
        return variable.shaped(shape, stated_turn(variable))
    if shape in ("increasing", "decreasing") and not merges:
        return variable.shaped(shape)
    rows, count, total = variable.rows, variable.count[variable.ordinary], variable.total[variable.ordinary]
    starts, shape = merge_bins(
        count,
        total,
        loss=rows.loss,
        shape=shape,
        max_bins=len(count),
        min_count=0,
        rows_per_weight=rows.rows_per_weight,
    )
    runs = np.split(np.arange(len(count)), starts[1:])
    sign = 1 if shape == "peak" else -1
    extreme = max(runs, key=lambda run: sign * total[run].sum() / (count[run].sum() or 1))
    shaped = variable.shaped(shape, int(extreme[np.argmax(sign * variable.woe[extreme])]))
    return shaped.merged([run.tolist() for run in runs]) if merges else shaped


def shaped_without_a_fit(variable: BinnedVariable, encoding: Encoding) -> BinnedVariable:
    """Give a variable its shape before any regression is fitted.

    Under `woe` only merging can hold a shape, so quantile and width bins merge for one that is declared.
    """
    candidate = variable.candidate
    if encoding == "woe" and asked_shape(candidate) == "auto" and variable.shape == "none":
        return variable
    merges = encoding == "woe" and not candidate.has_own_bins and not candidate.is_mergeable
    return freed_for_constraints(shaped_by_own_rates(variable, merges))


def stated_turn(variable: BinnedVariable) -> int:
    value = variable.candidate.value(variable.options.turn)
    if variable.bins.groups is not None:
        if (found := next((at for at, group in enumerate(variable.bins.groups) if value in group), None)) is None:
            raise ScorecardError(f"{variable.name!r} is to turn at {value!r}, which its order lacks. Correct turn.")
        return found
    return int(np.searchsorted(variable.bins.cuts, float(value), "right" if variable.bins.closed == "left" else "left"))


def freed_for_constraints(variable: BinnedVariable) -> BinnedVariable:
    """A constrained variable keeps the bins that an automatic shape gave it, but not that shape."""
    constrained = any(constraint.on_bins for constraint in variable.candidate.constraints)
    return variable.shaped("none") if constrained and variable.options.shape == "auto" else variable

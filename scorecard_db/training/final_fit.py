"""The last fit: converged on all the rows, and for the default card, with no neighbours left on equal points."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.shapes import names_bin_ids
from scorecard_db.numerics.aliasing import resolve_aliases
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Design, Effects
from scorecard_db.numerics.fitting import Fit, Fitter
from scorecard_db.spec import Spec
from scorecard_db.training.checks import check_size
from scorecard_db.training.coarse_classing import without_equal_neighbours
from scorecard_db.training.encoding import Encoded, encode, is_smoothed
from scorecard_db.training.points import price
from scorecard_db.training.profiling import Findings

ESTIMATES = 3
"""With a pass between each and the next, which brings it about ten times nearer to the exact fit."""
Fitting = Callable[[Design, Floats | None], Fit]


class Settled(NamedTuple):
    encoded: list[Encoded]
    fit: Fit


def settle(
    variables: Sequence[BinnedVariable], near: Effects | None, fitter: Fitter, spec: Spec, findings: Findings
) -> Settled:
    encoded = [encode(variable, spec) for variable in variables]
    check_size(sum(each.term.size for each in encoded))
    if not is_smoothed(spec):
        return _fitted(
            encoded,
            near,
            fitter,
            findings,
            lambda design, start: fitter.fit(design, start, spec.model.encoding != "dummy"),
        )
    # Most merging is done on the working set alone, so that few fits need passes over the rows.
    stages: list[Fitting] = [fitter.estimate] * (ESTIMATES if fitter.sampled else 0)
    for stage, fit in enumerate([*stages, fitter.fit]):
        if near and 0 < stage < len(stages):
            fitter.gradient(near, [each.term.column for each in encoded])
        while True:
            settled = _fitted(encoded, near, fitter, findings, fit)
            merged = [_merged(each, settled.fit, spec, findings) for each in settled.encoded]
            encoded, near = [each for each in merged if each], settled.fit.effects
            if encoded == settled.encoded:
                break
    return settled


def _fitted(
    encoded: Sequence[Encoded],
    near: Effects | None,
    fitter: Fitter,
    findings: Findings,
    fit: Fitting,
) -> Settled:
    design = Design([each.term for each in encoded])
    if not all(each.term.penalty.diagonal().min() > 1e-9 for each in encoded):
        design, aliases = resolve_aliases(design, fitter.curvature(design, fitter.origin(design)))
        for term, partners, whole in aliases:
            others = ", ".join(map(repr, partners)) or "the intercept"
            if whole:
                findings.dropped[term.name] = f"it is collinear with {others}"
                findings.notice(None, f"{term.name!r} was left out: it is collinear with {others}.")
            else:
                findings.notice(term.name, f"it is partly collinear with {others}, so they share that part's points.")
    found = fit(design, None if near is None else design.nearest(near))
    return Settled([each for each in encoded if each.term in design.terms], found)


def _merged(encoded: Encoded, fit: Fit, spec: Spec, findings: Findings) -> Encoded | None:
    variable = encoded.variable
    if not variable.candidate.is_mergeable or (names_bin_ids(variable) and not variable.provisional):
        return encoded
    points = price(encoded, fit.x[fit.design.slices[variable.name]], spec).points
    points = np.round(points / variable.rows.spread, 9)
    merged = without_equal_neighbours(variable, points)
    required = spec.selection.criterion != "auto" or variable.name in spec.selection.force or names_bin_ids(variable)
    if not required and not np.ptp(points[variable.count > 0]):
        findings.dropped[variable.name] = "it adds nothing: all its bins have the same points"
        return None
    if merged is variable:
        return encoded
    again = encode(merged, spec)
    if again.term.size or required:
        return again if again.term.size else encoded
    findings.dropped[variable.name] = "it adds nothing: all its bins have the same points"
    return None

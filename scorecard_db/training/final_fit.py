"""A regression on encoded variables, without those that others make redundant."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from scorecard_db.binning.drafting import Findings
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Design, Effects
from scorecard_db.numerics.fitting import Fit, Fitter
from scorecard_db.training.encoding import Encoded

Solve = Callable[[Design, Floats | None], Fit]


class FinalFit(NamedTuple):
    encoded: list[Encoded]
    fit: Fit

    def coefficients(self, variable: Encoded) -> Floats:
        return self.fit.x[self.fit.design.slices[variable.term.name]]


def fit_terms(
    encoded: Sequence[Encoded], start: Effects | None, fitter: Fitter, findings: Findings, solve: Solve
) -> FinalFit:
    design = Design([each.term for each in encoded])
    if not all(each.term.penalty.diagonal().min() > 1e-9 for each in encoded):
        design, aliases = fitter.identified(design, fitter.hessian(design, fitter.origin(design)))
        for term, partners, whole in aliases:
            others = ", ".join(map(repr, partners)) or "the intercept"
            if whole:
                findings.dropped[term.name] = f"it is collinear with {others}"
                findings.notice(None, f"{term.name!r} was left out: it is collinear with {others}.")
            else:
                findings.notice(term.name, f"it is partly collinear with {others}, so they share that part's points.")
    found = solve(design, None if start is None else design.nearest(start))
    return FinalFit([each for each in encoded if each.term in design.terms], found)

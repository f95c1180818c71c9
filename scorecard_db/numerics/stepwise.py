"""Stepwise selection that takes the steps of exhaustive refitting without its cost.

One gradient and the working set's Hessian give every term a quadratic estimate of its statistic, with a margin for
what that can miss. Terms are then tested exactly, most promising first, until no other's margin could change the step.
"""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from scorecard_db.numerics.aliasing import UNEXPLAINED, resolve_aliases
from scorecard_db.numerics.anchor import Anchor
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.criteria import Rules, Test
from scorecard_db.numerics.design import Design, Effects, Term
from scorecard_db.numerics.fitting import CERTAINTY, Fit, Fitter, affords_exact_hessian
from scorecard_db.numerics.removal import Removals

FRESH_HESSIAN_WORK = 5e9
"""Past this many patterns x coefficients squared, the candidates' Hessian is kept while the margins barely move."""
MOST_DRIFT = 0.03
SAMPLE_DEVIATIONS = 4
NEGLIGIBLE_MARGIN = 4e-3
"""An estimate that is right to a thousandth is the statistic, unless its margin could change the step."""
COEFFICIENTS_A_PASS = 4
"""The exact Hessian costs about one pass for this many coefficients."""


class Move(NamedTuple):
    step: int
    action: Literal["enter", "remove"]
    name: str
    test: Test


@dataclass
class Outcome:
    fit: Fit
    moves: list[Move] = field(default_factory=list)
    left_out: dict[str, Test | None] = field(default_factory=dict)
    """Each term's last estimate for entry, or None if the model already spans it."""
    stopped_early: bool = False


class _Lead(NamedTuple):
    term: Term
    degrees: int
    bound: Test
    """The best that its exact test could be for entry, or the worst for removal."""
    close: tuple[Test, Test] | None = None
    """Where the margin is negligible: the estimate, and the other bound."""


class _Tested(NamedTuple):
    term: Term
    test: Test
    refit: Fit | None
    """The model after the move, if the test needed it."""


class Stepwise:
    def __init__(self, fitter: Fitter, terms: Sequence[Term], forced: Collection[str], rules: Rules) -> None:
        self.everything = everything = Design(terms)
        self._may_anchor = fitter.sampled and affords_exact_hessian(everything)
        self._anchor: Anchor | None = None
        self._probed = 0
        """The coefficients in the exact tests since the last anchor."""
        is_long = everything.size <= COEFFICIENTS_A_PASS * min(rules.max_steps, rules.max_terms)
        if self._may_anchor and rules.loss.is_quadratic and is_long:
            # It is exact everywhere, so it takes the place of the rows.
            self._anchor, self._may_anchor = fitter.anchor(everything, fitter.estimate(everything).x), False
            fitter = Fitter(fitter.patterns, self._anchor, fitter.method, fitter.null_intercept)
        self.fitter, self.forced, self.rules = fitter, forced, rules
        self._hessian_margins: Floats | None = None
        first = [term for term in terms if rules.direction == "backward" or term.name in forced]
        design = self._identified(Design(first))
        self._settle(fitter.fit_for_loss(design, fitter.estimate(design).x))
        self.outcome = Outcome(self.fit)

    def run(self, on_step: Callable[[int], object]) -> Outcome:
        rules, seen, step = self.rules, {frozenset(self.fit.design.slices)}, 0
        while (step := step + 1) <= rules.max_steps:
            on_step(step)
            if rules.direction == "backward":
                if not self._remove(step):
                    break
                continue
            if len(self.fit.design.terms) >= rules.max_terms:
                self.outcome.stopped_early = True
                break
            entered = self._enter(step)
            while entered and rules.direction == "both" and self._remove(step):
                pass
            model = frozenset(self.fit.design.slices)
            if entered not in model or model in seen:
                self.outcome.stopped_early = entered is not None
                break
            seen.add(model)
        else:
            self.outcome.stopped_early = True
        self.outcome.fit = self.fit
        return self.outcome

    def _settle(self, fit: Fit, watched: bool = False) -> None:
        """Stand on a fit: take every term's exact gradient there, and the Hessian between all terms."""
        everything, patterns = self.everything, self.fitter.patterns
        if not patterns.loss.is_quadratic and (not fit.converged or patterns.reach(fit.effects) > CERTAINTY):
            # Under separation the Hessian collapses, and a test would quietly remove the variable that separates.
            fit, watched = self.fitter.fit(fit.design, fit.x), False
        self.fit = fit
        self.x = fit.start_for(everything)
        exact = (self.fitter.estimated_gradient if watched else self.fitter.gradient)(fit.effects, everything.columns)
        self.gradient = everything.pull(exact.effects) + everything.penalty(self.x).gradient
        margins = patterns.margins(fit.effects)
        self.irls_weights = patterns.irls_weights(margins)
        self.drift = math.inf
        if self._may_anchor and COEFFICIENTS_A_PASS * self._probed > everything.size**2:
            # The tests have cost as much as the exact Hessian, which spares most of those to come.
            self._anchor, self._probed = self.fitter.anchor(everything, self.x), 0
        elif self._hessian_margins is not None and patterns.loss.is_quadratic:
            self.drift = 0.0
        elif self._hessian_margins is not None and len(patterns) * everything.size**2 > FRESH_HESSIAN_WORK:
            self.drift = math.sqrt(self.irls_weights @ (margins - self._hessian_margins) ** 2 / self.irls_weights.sum())
        if self.drift > MOST_DRIFT:
            self.hessian = self.fitter.hessian(everything, self.x) + (self._anchor.correction if self._anchor else 0)
            self._hessian_margins, self.drift = margins, 0.0
        self.inside = everything.positions(fit.design.terms)
        self.removals = Removals(self.fitter, fit, self.hessian[np.ix_(self.inside, self.inside)])

    def _enter(self, step: int) -> str | None:
        leads = [self._entry_lead(term) for term in self.everything.terms if term not in self.fit.design.terms]
        best = _foremost(filter(None, leads), self._test_entry, lambda test: test.passes(self.rules.entry), 1)
        if best is None:
            return None
        self.outcome.moves.append(Move(step, "enter", best.term.name, best.test))
        self._settle(best.refit or self._fit_with(best.term, self.everything.columns), watched=best.refit is None)
        return best.term.name

    def _newton_step(self, term: Term) -> tuple[Floats, Floats]:
        """In the model's coefficients and then the term's; and how much is new in each direction that it adds."""
        own = self.everything.slices[term.name]
        alone, across = self.hessian[own, own], self.hessian[self.inside, own]
        compensation = self.removals.covariance @ across
        scale = 1 / np.sqrt(np.maximum(alone.diagonal(), 1e-300))
        left, directions = np.linalg.eigh((alone - across.T @ compensation) * scale * scale[:, None])
        new = left > 100 * UNEXPLAINED
        whitening = scale[:, None] * directions[:, new] / np.sqrt(left[new])
        step = -whitening @ (self.gradient[own] @ whitening)
        return np.concatenate([-compensation @ step, step]), left[new]

    def _entry_lead(self, term: Term) -> _Lead | None:
        step, unexplained = self._newton_step(term)
        if not (degrees := len(unexplained)):
            self.outcome.left_out[term.name] = None
            return None
        step = step[-term.size :]
        fall = -float(self.gradient[self.everything.slices[term.name]] @ step) / 2
        if self.rules.criterion != "marginal" and self._is_blocked(term, step):
            fall = 0.0
        estimate = self.outcome.left_out[term.name] = self._for_entry(fall, degrees)
        margin = self._margin(term, step, float(unexplained.min()))
        is_close = margin <= 1 + NEGLIGIBLE_MARGIN and self.rules.criterion != "marginal"
        close = (estimate, self._for_entry(fall / margin, degrees)) if is_close else None
        return _Lead(term, degrees, self._for_entry(fall * margin, degrees), close)

    @staticmethod
    def _is_blocked(term: Term, step: Floats) -> bool:
        """Whether a bound at zero stops its coefficient from moving the way that the rows pull it."""
        bounds, moved = term.constraints, term.constraints.matrix @ step
        return bool(np.any(((bounds.lower >= 0) & (moved < 0)) | ((bounds.upper <= 0) & (moved > 0))))

    def _test_entry(self, lead: _Lead) -> _Tested:
        term, refit = lead.term, None
        if self.rules.criterion == "marginal":
            refit = self._fit_with(term)
            fall = self.fit.loss - refit.loss
        else:
            design = self._identified(Design([*self.fit.design.terms, term]))
            at, own = self.everything.positions(design.terms), design.slices[term.name]
            score = np.zeros(design.size)
            score[own] = self.gradient[at][own]
            self._probed += design.size
            fall = -self.fitter.least_quadratic(design, self.x[at], score, np.zeros(design.size))
        test = self.outcome.left_out[term.name] = self._for_entry(fall, lead.degrees)
        return _Tested(term, test, refit)

    def _fit_with(self, term: Term, watched: Sequence[int] = ()) -> Fit:
        fitter, design = self.fitter, self._identified(Design([*self.fit.design.terms, term]))
        here, step = self.fit.start_for(design), self._newton_step(term)[0]
        # A Newton step can overshoot far on a strong variable, which the working set shows at no cost.
        start = min(here, here + step, key=lambda x: fitter.estimated_loss(design.effects(x)))
        if fitter.sampled and np.abs(term.basis @ step[-term.size :]).max() > 0.3:
            start = fitter.estimate(design, start).x
        return fitter.fit_for_loss(design, start, watched)

    def _remove(self, step: int) -> bool:
        terms = self.fit.design.terms
        too_many = len(terms) > self.rules.max_terms
        leads = [self._removal_lead(term) for term in terms if term.name not in self.forced]
        worst = _foremost(leads, self._test_removal, lambda test: too_many or not test.passes(self.rules.stay), -1)
        if worst is None:
            return False
        self.outcome.moves.append(Move(step, "remove", worst.term.name, worst.test))
        self._settle(worst.refit or self.removals.refit(worst.term))
        return True

    def _removal_lead(self, term: Term) -> _Lead:
        own, x = self.fit.design.slices[term.name], self.fit.x
        covariance = self.removals.covariance[own, own]
        rise = float(x[own] @ np.linalg.solve(covariance, x[own])) / 2
        left = float((1 / covariance.diagonal() / self.removals.hessian[own, own].diagonal()).min())
        # A constraint that keeps the term off zero, or a penalty that leaves with it, makes its removal cheaper.
        relief = max(float(self.gradient[self.inside][own] @ x[own]), 0) if self.rules.criterion == "marginal" else 0
        if term.pseudo_counts or term.penalty.any():
            relief += abs(float(Design([term]).penalty(np.append(0, x[own])).gradient[1:] @ x[own]))
        least = rise / self._margin(term, x[own], left) - relief
        return _Lead(term, term.size, self._for_removal(least, term.size))

    def _test_removal(self, lead: _Lead) -> _Tested:
        design, x, refit = self.fit.design, self.fit.x, None
        if self.rules.criterion == "marginal":
            refit = self.removals.refit(lead.term)
            rise = refit.loss - self.fit.loss
        else:
            own, held = design.slices[lead.term.name], np.zeros(design.size)
            held[own] = x[own]
            self._probed += design.size
            rise = self.fitter.least_quadratic(design, x, np.zeros(design.size), held)
        return _Tested(lead.term, self._for_removal(rise, lead.degrees), refit)

    def _margin(self, term: Term, step: Floats, unexplained: float) -> float:
        """A factor that covers the error of a quadratic estimate, for a term that moves by `step`."""
        patterns, margin = self.fitter.patterns, 1 + 1e-6 + self.drift
        is_refit = self.rules.criterion == "marginal"
        if not self.fitter.sampled and not is_refit:
            return margin
        moved = np.abs(patterns.margins(Effects(0.0, {term.column: term.basis @ step})))
        squares = self.irls_weights * moved * moved
        if not (size := float(squares.sum())):
            return margin
        if self.fitter.sampled:
            sampled = squares - self._anchor.irls_weights * moved * moved if self._anchor else squares
            margin += SAMPLE_DEVIATIONS * math.sqrt(float(sampled @ sampled)) / size / unexplained**0.25
        if is_refit and not patterns.loss.is_quadratic:
            # The loss's third derivative is at most its second.
            margin += float(squares @ moved) / size / 2
        return margin * (2 if is_refit and (term.pseudo_counts or term.penalty.any()) else 1)

    def _for_entry(self, fall: float, degrees: int) -> Test:
        return self.rules.test(fall, degrees, self.fit.loss - max(fall, 0), self.fit.design.size + degrees)

    def _for_removal(self, rise: float, degrees: int) -> Test:
        return self.rules.test(rise, degrees, self.fit.loss, self.fit.design.size)

    def _identified(self, design: Design) -> Design:
        if self._hessian_margins is None:
            return self.fitter.identified(design, self.fitter.hessian(design, self.fitter.origin(design)))[0]
        at = self.everything.positions(design.terms)
        return resolve_aliases(design, self.hessian[np.ix_(at, at)])[0]


def _foremost(
    leads: Iterable[_Lead], tested: Callable[[_Lead], _Tested], moves: Callable[[Test], bool], sign: int
) -> _Tested | None:
    """The term with the strongest exact test, or with `sign` -1 the weakest, if that test `moves` it."""

    def rank(test: Test) -> list[float]:
        return [sign * part for part in test.strength]

    best, ranked = None, sorted(leads, key=lambda lead: rank(lead.bound), reverse=True)
    if ranked and ranked[0].close:
        estimate, least = ranked[0].close
        if moves(least) and all(rank(least) > rank(challenger.bound) for challenger in ranked[1:2]):
            return _Tested(ranked[0].term, estimate, None)
    for lead in ranked:
        if not moves(lead.bound) or (best and rank(lead.bound) < rank(best.test)):
            break
        found = tested(lead)
        if best is None or rank(found.test) > rank(best.test):
            best = found
    return best if best and moves(best.test) else None

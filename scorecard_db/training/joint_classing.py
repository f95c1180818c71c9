"""The default card's bins: fit fine bins jointly and smoothly, then coarse-class each curve."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.shapes import names_bin_ids
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.backfitting import Directions, Likelihood
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.numerics.smoothing import Posterior, Smoothed
from scorecard_db.spec import Spec
from scorecard_db.training.checks import check_size
from scorecard_db.training.coarse_classing import coarse_class, split_by_own_risk
from scorecard_db.training.encoding import smooth_term
from scorecard_db.training.selection_log import SelectionLog
from scorecard_db.training.signs import follows_own_risk, own_risk

MOST_EXTRA_SMOOTHING = 10
LEAST_CONTRIBUTION = 2e-4
"""The share of the loss that a variable must take off, given the others."""
ADDS_NOTHING = "it adds nothing to the other variables"
AGAINST_OWN_RISK = "beside the other variables, its points would run against its own bad rates"
NO_STEP = "beside the other variables, no step in its points is large enough to matter"


def class_jointly(
    variables: Sequence[BinnedVariable], fitter: Fitter, spec: Spec, log: SelectionLog, screened_out: int
) -> tuple[list[BinnedVariable], Effects]:
    """The variables that are worth keeping, with their bins, shapes and smoothing; and their steps, by code."""
    rows, most = variables[0].rows.effective_rows, spec.selection.max_variables or math.inf
    candidates = [Smoothed(*smooth_term(each), each.smoothing, is_required(each, spec)) for each in variables]
    check_size(sum(each.term.size for each in candidates))
    posterior = Posterior(fitter, candidates, rows)
    removals = posterior.learn(screened_out)
    for name, gain, original in removals:
        log.remove(name, ADDS_NOTHING + (f": it is a near copy of {original!r}" if original else ""), gain / rows)
    for name, gain, _ in posterior.shrink_to(most):
        log.remove(name, f"it adds less than the others, and max_variables is {most}", gain / rows)

    copies = {each.name for each in removals if each.copy_of}
    classing = _Classing(posterior, variables, spec, log)
    # Those that agree least with their own bad rates go first, so that the others can make up for what they lose.
    for each in sorted(posterior.variables, key=classing.agreement):
        classing.revisit(each)
    dropped = [each for each in candidates if not classing.has(each) and each.term.name not in copies]
    for each in sorted(dropped, key=classing.promise):
        if len(classing.backfit.card) < most:
            classing.revisit(each)
    return [classing.classed[each.term.name] for each in candidates if classing.has(each)], classing.backfit.effects()


class _Classing:
    """Coarse-classes one variable at a time, given the others as they stand. It may leave the card, or come back."""

    def __init__(
        self, posterior: Posterior, variables: Sequence[BinnedVariable], spec: Spec, log: SelectionLog
    ) -> None:
        self.posterior, self.log, self.own_signs = posterior, log, follows_own_risk(spec)
        self.fine = {each.name: each for each in variables}
        self.classed: dict[str, BinnedVariable] = {}
        self.backfit, patterns = posterior.backfit(), posterior.fitter.patterns
        irls_weights = patterns.irls_weights(patterns.margins(posterior.effects)) * posterior.rows
        self._information = patterns.sums(irls_weights / posterior.dispersion, self.backfit.design.columns).columns

    def has(self, candidate: Smoothed) -> bool:
        return candidate.term.name in self.backfit.card

    def agreement(self, candidate: Smoothed) -> float:
        """The correlation of its curve with its own bad rates."""
        variable, likelihood = self.fine[candidate.term.name], self.backfit.given_others(candidate.term.name)
        curve = candidate.term.basis[:-1] @ likelihood.mode(self.posterior.prior(candidate))
        own = own_risk(variable).rate - variable.rows.mean
        size = math.sqrt(float(variable.share @ curve**2) * float(variable.share @ own**2))
        return round(float(variable.share @ (curve * own)) / (size or 1), 6)

    def promise(self, candidate: Smoothed) -> float:
        """Sorts the candidate that would gain most first."""
        return -self.backfit.given_others(candidate.term.name).gain(self.posterior.prior(candidate))

    def revisit(self, candidate: Smoothed) -> None:
        posterior, name, was_in = self.posterior, candidate.term.name, self.has(candidate)
        likelihood = self.backfit.given_others(name)
        if not was_in and not posterior.earns_a_place(candidate, likelihood):
            return
        variable, directions = self._stepped(candidate, likelihood)
        gain = likelihood.along(directions.basis).gain(directions.prior) / posterior.rows
        if candidate.kept or gain >= LEAST_CONTRIBUTION * posterior.fitter.null_loss:
            self.classed[name] = variable
            self.backfit.put(name, directions)
            if not was_in:
                self.log.enter(name, gain)
        elif was_in:
            is_against = self.own_signs and self.agreement(candidate) < 0
            del self.backfit.card[name]
            self.log.remove(name, AGAINST_OWN_RISK if is_against else NO_STEP, gain)

    def _stepped(self, candidate: Smoothed, likelihood: Likelihood) -> tuple[BinnedVariable, Directions]:
        posterior, fine = self.posterior, self.fine[candidate.term.name]
        prior, basis = posterior.prior(candidate), candidate.term.basis[:-1]
        curve, information = basis @ likelihood.mode(prior), self._information[fine.column][:-1]
        degrees = float(likelihood.degrees(prior)[: candidate.size].sum())
        variable, steps = coarse_class(fine, curve, information, degrees, self.own_signs)
        if variable.filled_bins < 2 and candidate.kept:
            variable = split_by_own_risk(fine)
        coarse = Smoothed(*smooth_term(variable), None, candidate.kept)
        in_fine = np.asarray(np.linalg.lstsq(basis, coarse.term.basis[:-1], rcond=1e-10)[0], dtype=float)
        smoothing = posterior.smoothing[fine.name]
        if fine.options.smoothing is None:
            with_level = np.column_stack([coarse.term.basis[:-1], fine.is_fitted])
            x = np.linalg.lstsq(with_level, steps, rcond=1e-10)[0][:-1]
            smoothing = _keeping_size(variable, smoothing, likelihood.along(in_fine), x, coarse.size)
            variable = replace(variable, smoothing=smoothing)
        return variable, Directions(in_fine, coarse.prior(smoothing, posterior.rows))


def _keeping_size(variable: BinnedVariable, smoothing: float, likelihood: Likelihood, x: Floats, size: int) -> float:
    """The smoothing under which a refit leaves the steps x at their size. The first `size` of them are smoothed.

    The cuts fell where the rows' noise favours a step, so under the fine bins' smoothing a refit would overstate them.
    """
    pull, x = (likelihood.pull - likelihood.information @ x)[:size], x[:size]
    if variable.candidate.is_mergeable and x @ x > 1e-18:
        # A group's prior narrows with its categories, which is too much where one of them has most of its rows.
        least = smoothing if variable.bins.has_order else smoothing / max(map(len, variable.bins.groups or [()]))
        smoothing = min(max(float(pull @ x / (x @ x)), least), MOST_EXTRA_SMOOTHING * smoothing)
    return float(f"{smoothing:.3g}")


def is_required(variable: BinnedVariable, spec: Spec) -> bool:
    """Whether the spec keeps it on the card, or leaves that to a stepwise search."""
    is_named = variable.name in spec.selection.force or bool(variable.candidate.constraints) or names_bin_ids(variable)
    return is_named or spec.selection.criterion != "auto"

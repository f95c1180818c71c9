"""The default card, whose bins and variables are chosen after a smooth joint fit. docs/method.md explains it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.binner import Binner, Style
from scorecard_db.binning.shapes import asked_shape, freed_for_constraints, names_bin_ids, shaped_by_own_rates
from scorecard_db.binning.stable_bins import Stability
from scorecard_db.model.card import Characteristic, LeftOff
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.numerics.removal import Removals
from scorecard_db.numerics.screening import screen
from scorecard_db.progress import announce
from scorecard_db.training.coarse_classing import without_idle_steps
from scorecard_db.training.encoding import Encoded, encode, smooth_term
from scorecard_db.training.final_fit import FinalFit, Solve, fit_terms
from scorecard_db.training.joint_classing import LEAST_CONTRIBUTION, NO_STEP, class_jointly, is_required
from scorecard_db.training.left_off import with_figures
from scorecard_db.training.points import scale_to_points
from scorecard_db.training.signs import follows_own_risk
from scorecard_db.training.strategy import Chosen, Strategy

MOST_FITTED_JOINTLY = 100
KEPT_BY_SCREENING = 80
ESTIMATES = 3
"""Fits on a sampled working set. A pass between each and the next brings it about ten times nearer to the exact fit."""


class DefaultCard(Strategy):
    _screened_out = 0

    @property
    def style(self) -> Style:
        return "fine"

    def prepared(self, variable: BinnedVariable) -> BinnedVariable:
        return replace(variable, provisional=variable.candidate.is_mergeable)

    def encode(self, variable: BinnedVariable) -> Encoded:
        return encode(variable, self.spec, variable.smoothing, smoothly=True)

    def screens(self, candidates: int) -> bool:
        return candidates > MOST_FITTED_JOINTLY and self.spec.selection.criterion != "none"

    def short_list(
        self, variables: Sequence[BinnedVariable], fitter: Fitter
    ) -> tuple[list[BinnedVariable], Stability | None]:
        """Filter the candidates and, if very many are left, keep only the most promising."""
        (variables, stability), spec = super().short_list(variables, fitter), self.spec
        if not self.screens(len(variables)):
            return variables, stability
        terms = [smooth_term(each)[0] for each in variables]
        required = {*spec.selection.force, *(each.name for each in spec.constraints)}
        most, rows = max(KEPT_BY_SCREENING, spec.selection.max_variables or 0), variables[0].rows.effective_rows
        passed = screen(fitter, terms, [each.share for each in variables], required, rows, most)
        for variable in variables:
            if variable.name not in passed:
                self.log.remove(variable.name, f"it was not among the {len(passed)} most promising candidates")
        self._screened_out += len(variables) - len(passed)
        return [each for each in variables if each.name in passed], stability

    def final_fit(self, variables: Sequence[BinnedVariable], start: Effects | None, fitter: Fitter) -> FinalFit:
        """Fit, merge bins and drop variables, and repeat until nothing is left to merge or drop."""
        encoded = self._encoded(variables)
        # Most merging is done on the working set alone, so that few fits need passes over the rows.
        may_merge = any(each.candidate.is_mergeable for each in variables)
        stages: list[Solve] = [fitter.estimate] * (ESTIMATES if fitter.sampled and may_merge else 0)
        for stage, solve in enumerate([*stages, fitter.fit]):
            if start and 0 < stage < len(stages):
                fitter.gradient(start, [each.term.column for each in encoded])
            while True:
                final = fit_terms(encoded, start, fitter, self.findings, solve)
                encoded, start = self._tidied(final, fitter), final.fit.effects
                if encoded == final.encoded:
                    break
        return final

    def close_log(self, on_card: Sequence[Characteristic], left_off: Mapping[str, LeftOff]) -> None:
        for name in {step.variable for step in self.log.steps if step.reason} & left_off.keys():
            self.findings.dropped[name] = with_figures(self.findings.dropped[name], left_off[name])
        if self.spec.selection.criterion == "auto":
            for variable in sorted(on_card, key=lambda each: float(f"{each.contribution:.4g}")):
                self.log.keep(variable.name, variable.contribution)

    def selection_rules(self) -> list[str]:
        automatic = ["variables that add nothing are dropped"] * (self.spec.selection.criterion == "auto")
        return automatic + super().selection_rules()

    def _has_coefficients(self, variable: BinnedVariable) -> bool:
        return variable.filled_bins > 1

    def _for_filters(self, variable: BinnedVariable) -> BinnedVariable:
        """The variable as the filters see it.

        Fine bins would flatter its IV, so filters see the bins that it would get on its own.
        """
        if not variable.candidate.is_mergeable or variable.bins.ordinary_count < 2:
            return variable
        count, total = variable.count[variable.ordinary], variable.total[variable.ordinary]
        merged = Binner(variable.rows, "final").merge(variable.candidate, count, total, asked_shape(variable.candidate))
        return variable.merged([run.tolist() for run in np.split(np.arange(len(count)), merged.starts[1:])])

    def _coarse_classed(self, variables: list[BinnedVariable], fitter: Fitter) -> Chosen:
        is_pinned = all(each.candidate.has_own_bins and each.smoothing is not None for each in variables)
        if not variables or (is_pinned and self.spec.selection.criterion != "auto"):
            return [shaped_by_own_rates(each, merges=False) for each in variables], None
        announce("smoothing the fine bins", 0.5)
        variables, start = class_jointly(variables, fitter, self.spec, self.log, self._screened_out)
        variables = self.fittable(variables)
        if any(each.provisional and names_bin_ids(each) for each in variables):
            # A constraint's bin ids refer to the unconstrained card, so fit that first.
            seen = self.final_fit(variables, start, fitter)
            variables, start = [each.variable for each in seen.encoded], seen.fit.effects
        return self.fittable([freed_for_constraints(replace(each, provisional=False)) for each in variables]), start

    def _tidied(self, final: FinalFit, fitter: Fitter) -> list[Encoded]:
        """Merge the idle steps or, if there are none, drop the variables that add next to nothing."""
        merged = [each for encoded in final.encoded if (each := self._merged(encoded, final))]
        optional = {each.variable.name for each in merged if not is_required(each.variable, self.spec)}
        if merged != final.encoded or not optional:
            return merged
        removals = Removals(fitter, final.fit, fitter.hessian_at(final.fit))
        idle = removals.idle(optional, LEAST_CONTRIBUTION * fitter.null_loss)
        for name, rise in idle.items():
            self.log.remove(name, "it adds next to nothing to the other variables", rise)
        return [each for each in merged if each.variable.name not in idle]

    def _merged(self, encoded: Encoded, final: FinalFit) -> Encoded | None:
        variable, spec = encoded.variable, self.spec
        if not variable.candidate.is_mergeable or (names_bin_ids(variable) and not variable.provisional):
            return encoded
        weights, points = np.divide(
            scale_to_points(encoded, final.coefficients(encoded), spec)[:2], variable.rows.spread
        )
        merged = without_idle_steps(variable, weights, points, follows_own_risk(spec))
        again = encoded if merged is variable else self.encode(merged)
        if is_required(variable, spec):
            return again if again.term.size else encoded
        if again.term.size and np.ptp(np.round(points[variable.count > 0], 9)):
            return again
        self.log.remove(variable.name, NO_STEP, 0.0)
        return None

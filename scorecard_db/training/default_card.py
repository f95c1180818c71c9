"""The default card, whose bins and variables are chosen after a smooth joint fit. docs/method.md explains it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.binner import Binner, Style
from scorecard_db.binning.shapes import asked_shape, freed_for_constraints, names_bin_ids, shaped_by_own_rates
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.fitting import Fit, Fitter
from scorecard_db.progress import announce
from scorecard_db.spec import Spec
from scorecard_db.training.coarse_classing import without_equal_neighbours
from scorecard_db.training.encoding import Encoded, encode
from scorecard_db.training.final_fit import FinalFit, Solve, fit_terms
from scorecard_db.training.joint_classing import class_jointly
from scorecard_db.training.points import scale_to_points
from scorecard_db.training.strategy import Chosen, Strategy

ESTIMATES = 3
"""Fits on a sampled working set. A pass between each and the next brings it about ten times nearer to the exact fit."""


class DefaultCard(Strategy):
    @staticmethod
    def is_asked_by(spec: Spec) -> bool:
        return spec.model.encoding == "dummy" and spec.model.penalty == "auto"

    @property
    def style(self) -> Style:
        return "fine"

    def prepared(self, variable: BinnedVariable) -> BinnedVariable:
        return replace(variable, provisional=variable.candidate.is_mergeable)

    def encode(self, variable: BinnedVariable) -> Encoded:
        return encode(variable, self.spec, variable.smoothing, smoothly=True)

    def final_fit(self, variables: Sequence[BinnedVariable], start: Effects | None, fitter: Fitter) -> FinalFit:
        """Repeated until no bins are left to merge."""
        encoded = self._encoded(variables)
        # Most merging is done on the working set alone, so that few fits need passes over the rows.
        may_merge = any(each.candidate.is_mergeable for each in variables)
        stages: list[Solve] = [fitter.estimate] * (ESTIMATES if fitter.sampled and may_merge else 0)
        for stage, solve in enumerate([*stages, fitter.fit]):
            if start and 0 < stage < len(stages):
                fitter.gradient(start, [each.term.column for each in encoded])
            while True:
                final = fit_terms(encoded, start, fitter, self.findings, solve)
                merged = [self._merged(each, final.fit) for each in final.encoded]
                encoded, start = [each for each in merged if each], final.fit.effects
                if encoded == final.encoded:
                    break
        return final

    def selection_rules(self) -> list[str]:
        automatic = ["variables that add nothing are dropped"] * (self.spec.selection.criterion == "auto")
        return automatic + super().selection_rules()

    def _has_coefficients(self, variable: BinnedVariable) -> bool:
        return variable.filled_bins > 1

    def _for_filters(self, variable: BinnedVariable) -> BinnedVariable:
        """Fine bins would flatter its IV, so filters see the bins that it would get on its own."""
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
        variables, start = class_jointly(variables, fitter, self.spec, self.findings)
        variables = self.fittable(variables)
        if any(each.provisional and names_bin_ids(each) for each in variables):
            # A constraint's bin ids refer to the unconstrained card, so fit that first.
            seen = self.final_fit(variables, start, fitter)
            variables, start = [each.variable for each in seen.encoded], seen.fit.effects
        return self.fittable([freed_for_constraints(replace(each, provisional=False)) for each in variables]), start

    def _merged(self, encoded: Encoded, fit: Fit) -> Encoded | None:
        variable, spec, findings = encoded.variable, self.spec, self.findings
        if not variable.candidate.is_mergeable or (names_bin_ids(variable) and not variable.provisional):
            return encoded
        points = scale_to_points(encoded, fit.x[fit.design.slices[variable.name]], spec).points
        points = np.round(points / variable.rows.spread, 9)
        merged = without_equal_neighbours(variable, points)
        required = (
            spec.selection.criterion != "auto" or variable.name in spec.selection.force or names_bin_ids(variable)
        )
        if not required and not np.ptp(points[variable.count > 0]):
            findings.dropped[variable.name] = "it adds nothing: all its bins have the same points"
            return None
        if merged is variable:
            return encoded
        again = self.encode(merged)
        if again.term.size or required:
            return again if again.term.size else encoded
        findings.dropped[variable.name] = "it adds nothing: all its bins have the same points"
        return None

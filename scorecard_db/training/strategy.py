"""How a fit gets from binned variables to coefficients. This is the classical way, which the default card refines."""

from collections.abc import Mapping, Sequence
from functools import partial

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.binner import Style
from scorecard_db.binning.copies import copies
from scorecard_db.binning.drafting import Findings, why_constant
from scorecard_db.binning.shapes import shaped_without_a_fit
from scorecard_db.binning.stable_bins import Stability
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import Characteristic, LeftOff
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.spec import Spec
from scorecard_db.training.checks import check_size
from scorecard_db.training.encoding import Encoded, encode
from scorecard_db.training.final_fit import FinalFit, fit_terms
from scorecard_db.training.selection import filtered, select, stepwise_rules
from scorecard_db.training.selection_log import SelectionLog

Chosen = tuple[list[BinnedVariable], Effects | None]
"""Variables, and effects by code that are close to their fit, if any are known."""


class Strategy:
    """Each variable is binned on its own, filters and a stepwise search choose among them, and one regression follows.

    An instance serves one fit, and collects what the card will say about it.
    """

    def __init__(self, spec: Spec) -> None:
        self.spec, self.findings = spec, Findings()
        self.considered: list[BinnedVariable] = []
        """The candidates that passed the filters."""
        self.log = SelectionLog(self.findings, spec.model.loss)

    @property
    def style(self) -> Style:
        """The bins to write codes for."""
        return "raw" if self.spec.model.encoding == "raw" else "final"

    def prepared(self, variable: BinnedVariable) -> BinnedVariable:
        """A variable as its codes were written, made ready to encode."""
        return variable if self.style == "raw" else shaped_without_a_fit(variable, self.spec.model.encoding)

    def encode(self, variable: BinnedVariable) -> Encoded:
        penalty = self.spec.model.penalty
        return encode(variable, self.spec, 0.0 if penalty == "auto" else penalty)

    def fittable(self, variables: Sequence[BinnedVariable]) -> list[BinnedVariable]:
        """The variables that have a coefficient to fit. The others are recorded as dropped."""
        kept, dropped = [], self.findings.dropped
        for variable in variables:
            if self._has_coefficients(variable):
                kept.append(variable)
            else:
                why = dropped[variable.name] = why_constant(variable)
                if variable.candidate.constraints or variable.candidate.shapes_itself:
                    message = f"{variable.name!r} has a constraint or a shape, but was left out: {why}."
                    self.findings.notice(None, message)
        if unusable := [name for name in self.spec.selection.force if name in dropped]:
            raise ScorecardError(f"{unusable[0]!r} is forced, but {dropped[unusable[0]]}. Take it out of force.")
        return kept

    def screens(self, candidates: int) -> bool:
        """Whether so many candidates would first be cut down to a short list."""
        return False

    def short_list(
        self, variables: Sequence[BinnedVariable], fitter: Fitter
    ) -> tuple[list[BinnedVariable], Stability | None]:
        """The candidates that are no copies and pass the filters, and their counts by period if there is stable_by."""
        self.findings.dropped |= copies(variables, fitter.patterns)
        variables = [each for each in variables if each.name not in self.findings.dropped]
        stability = (
            Stability(variables, self.spec, self.findings) if self.spec.selection.stable_by and variables else None
        )
        variables = stability.without_reversals(variables) if stability else variables
        self.considered = filtered(variables, self._for_filters, fitter, self.spec, self.findings)
        return self.considered, stability

    def choose(self, variables: Sequence[BinnedVariable], fitter: Fitter) -> Chosen:
        """The variables for the final fit."""
        passed, stability = self.short_list(variables, fitter)
        variables, start = self._coarse_classed(passed, fitter)
        variables = stability.merged(variables) if stability else variables
        if not variables or not (rules := stepwise_rules(self.spec, variables)):
            return variables, start
        selected, steps = select(self._encoded(variables), fitter, rules, self.spec, self.findings)
        self.log.steps += steps
        return [each for each in variables if each.name in selected.design.slices], selected.effects

    def final_fit(self, variables: Sequence[BinnedVariable], start: Effects | None, fitter: Fitter) -> FinalFit:
        """Fit the chosen variables to convergence on all the rows."""
        solve = partial(fitter.fit, exact_hessian=self.spec.model.encoding != "dummy")
        return fit_terms(self._encoded(variables), start, fitter, self.findings, solve)

    def close_log(self, on_card: Sequence[Characteristic], left_off: Mapping[str, LeftOff]) -> None:
        """Adds to the log what is known only once the card is fitted."""

    def selection_rules(self) -> list[str]:
        """The selection options as text. The pinned spec names the chosen variables, but not how they were chosen."""
        given = self.spec.selection.model_dump(mode="json", exclude_unset=True)
        return [f"{key} = {value}" for key, value in given.items()]

    def _has_coefficients(self, variable: BinnedVariable) -> bool:
        return self.encode(variable).term.size > 0

    def _for_filters(self, variable: BinnedVariable) -> BinnedVariable:
        return variable

    def _coarse_classed(self, variables: list[BinnedVariable], fitter: Fitter) -> Chosen:
        return variables, None

    def _encoded(self, variables: Sequence[BinnedVariable]) -> list[Encoded]:
        encoded = [self.encode(variable) for variable in variables]
        check_size(sum(each.term.size for each in encoded))
        return encoded

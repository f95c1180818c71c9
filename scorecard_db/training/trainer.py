"""The one place that orders the steps of a fit: bin, write codes, coarse-class, select, fit, and scale to points."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.binner import Binner, Draft
from scorecard_db.binning.candidates import no_variables, with_stored_names
from scorecard_db.binning.codes_table import Coded
from scorecard_db.binning.crosses import draft_variables, finer_axes
from scorecard_db.binning.drafting import (
    binned_variables,
    coded_columns,
    write_codes,
)
from scorecard_db.binning.held_codes import Codes, HeldCodes, HeldRows
from scorecard_db.binning.screening_set import ScreeningSet, take_screening_set
from scorecard_db.binning.working_set import take_working_set
from scorecard_db.data.sample import Sample
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import CardRecord
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.progress import announce
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.training.checks import is_default_card
from scorecard_db.training.default_card import DefaultCard
from scorecard_db.training.final_fit import FinalFit
from scorecard_db.training.fitted_card import Solved, card_of_fit
from scorecard_db.training.offset import offset_draft, with_offset
from scorecard_db.training.strategy import Strategy
from scorecard_db.training.warm_start import warm_start


class Trainer:
    """Fits cards to one sample, as often as it is asked. It owns the table of bin codes and the fitter.

    Use it inside the engine's snapshot, which drops the table at the end.
    """

    codes: Codes
    fitter: Fitter

    def __init__(self, sample: Sample, roles: Roles) -> None:
        self.sample, self.roles = sample, roles
        self._last: FinalFit | None = None

    def fit(self, spec: Spec, held: HeldRows | None = None) -> CardRecord:
        """The card that the spec asks for. A pinned spec needs no search, and starts from the last fit.

        `held` keeps the sample's codes in memory from one fit to the next, in place of a new table for each.
        """
        return self.card(self.solve(spec, held))

    def solve(self, spec: Spec, held: HeldRows | None = None, axes: Sequence[str] = ()) -> Solved:
        """`axes` are variables to write fine bins for, since a cross of them is to be chosen next."""
        if self.sample.observed is None:
            _refuse_inferred_outcomes(spec)
        strategy = strategy_for(with_stored_names(spec, self.sample.given))
        spec, findings, binner = strategy.spec, strategy.findings, Binner(self.sample, strategy.style)
        given = [offset_draft(self.sample, self.roles, spec)] if spec.offset else []
        roles = replace(self.roles, exclude=(*self.roles.exclude, *(each.candidate.name for each in given)))
        drafts = draft_variables(binner, roles, spec, findings)
        # Crosses need the codes of every candidate, and counts alone cannot judge a candidate beside an offset.
        screening = None if given or axes or spec.selection.max_pairs else self._screen(drafts, strategy)
        if screening:
            drafts = [each for each in drafts if each.candidate.name not in findings.dropped]
        written = self.write_codes([*drafts, *finer_axes(axes, drafts, binner, spec), *given], binner, spec, held)
        if offset := written.pop() if given else None:
            self.fitter = with_offset(self.fitter, self.codes, offset)
        variables = strategy.fittable([strategy.prepared(each) for each in written[: len(drafts)]])
        if not (variables or screening) and spec.include != ():
            raise no_variables(findings.dropped)
        chosen, start = strategy.choose(variables, self.fitter)
        if start is None and self._last and spec.model.encoding != "raw":
            start = warm_start(chosen, self._last)
            if self.fitter.sampled:
                # Without the exact gradient there, the working set would lead away from this start.
                self.fitter.gradient(start, start.columns)
        announce("fitting", 0.8)
        final = self._last = strategy.final_fit(chosen, start, self.fitter)
        return Solved(strategy, final, variables, {each.name: each for each in written}, offset, screening)

    def card(self, solved: Solved) -> CardRecord:
        """The card of the last fit."""
        announce("scaling", 0.95)
        return card_of_fit(solved, self.sample, self.codes, self.fitter)

    def fitted_columns(self) -> list[Coded]:
        """How each variable of the last card is read from the rows."""
        variables = [each.variable for each in self._last.encoded] if self._last else []
        return coded_columns([Draft(each.candidate, each.bins) for each in variables], self.sample)[: len(variables)]

    def write_codes(
        self, drafts: Sequence[Draft], binner: Binner, spec: Spec, held: HeldRows | None = None
    ) -> list[BinnedVariable]:
        """Sets `codes` and `fitter` for these bins, and gives the variables with their counts."""
        sample, model = self.sample, spec.model
        if held is None:
            self.codes, counts, variables = write_codes(drafts, binner)
            announce("taking the working set", 0.45)
            patterns = take_working_set(self.codes, counts, model.working_set, sample.target.kind == "binary")
        else:
            self.codes = HeldCodes(held, coded_columns(drafts, sample))
            counts, patterns = self.codes.counts(), self.codes.working_set()
            variables = binned_variables(drafts, sample, dict(enumerate(counts)), {})
        # SQP without constraints is Newton's method.
        solver = "sqp" if model.solver == "auto" else model.solver
        self.fitter = Fitter(patterns, self.codes, solver, sample.null_intercept)
        if not self.codes.value_sums:
            _teach_null_gradient(self.fitter, variables, sample)
        return variables

    def _screen(self, drafts: Sequence[Draft], strategy: Strategy) -> ScreeningSet | None:
        """Drops what it can of a wide table's candidates before any codes are written, and gives what it judged by."""
        if not strategy.screens(sum(each.candidate.counted is not None for each in drafts)):
            return None
        announce("screening the candidates", 0.28)
        if screening := take_screening_set(drafts, self.sample, strategy.spec.model.working_set):
            fitter = Fitter(screening.patterns, screening.patterns, "sqp", self.sample.null_intercept)
            _teach_null_gradient(fitter, screening.variables, self.sample)
            strategy.short_list(strategy.fittable(list(map(strategy.prepared, screening.variables))), fitter)
        return screening


def _teach_null_gradient(fitter: Fitter, variables: Sequence[BinnedVariable], sample: Sample) -> None:
    """The counts already give the exact gradient of the model that has only an intercept."""
    residuals = {each.column: np.append(sample.mean * each.count - each.total, 0) / sample.count for each in variables}
    fitter.learn(Effects(sample.null_intercept, {}), Effects(0.0, residuals))


def _refuse_inferred_outcomes(spec: Spec) -> None:
    """A fit to the labels alone would give another card than the one that such a spec describes."""
    for table, call in {"rejects": "infer_rejects (the command rejects)", "distillation": "distill"}.items():
        if getattr(spec, table):
            raise ScorecardError(
                f"the spec has a [{table}] table, so its card is not fitted to the labels alone. Give the spec to "
                f"{call}, with the same sources. To fit the same bins to the labels alone, delete that table."
            )


def strategy_for(spec: Spec) -> Strategy:
    return DefaultCard(spec) if is_default_card(spec) else Strategy(spec)

"""Filters on single variables, and stepwise selection, with a reason for each variable that is left out."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import chdtrc

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.drafting import Findings
from scorecard_db.bins import MISSING
from scorecard_db.model.card import Step
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.criteria import Rules, Test
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.fitting import Fit, Fitter
from scorecard_db.numerics.removal import correlations
from scorecard_db.numerics.stepwise import Outcome, Stepwise
from scorecard_db.progress import announce
from scorecard_db.spec import Spec
from scorecard_db.training.encoding import Encoded

DEFAULT_THRESHOLDS = {"marginal": 1e-4, "score": 0.05, "f": 0.05}


def filtered(
    variables: Sequence[BinnedVariable],
    as_seen: Callable[[BinnedVariable], BinnedVariable],
    fitter: Fitter,
    spec: Spec,
    findings: Findings,
) -> list[BinnedVariable]:
    """The variables that pass the spec's filters.

    Forced variables pass every filter. Of two that are too alike, the one with more IV stays.
    """
    selection = spec.selection
    if (selection.min_iv, selection.max_missing, selection.max_correlation) == (None, None, None):
        return list(variables)
    coarse = {each.name: as_seen(each) for each in variables}
    iv = {name: round(information_value(each), 12) for name, each in coarse.items()}
    for variable in variables:
        name, missing = variable.name, float(variable.share[variable.bins.ids.index(MISSING)])
        if name in selection.force:
            continue
        if selection.max_missing is not None and missing > selection.max_missing + 1e-12:
            findings.dropped[name] = f"it is missing in {missing:.1%} of rows, above max_missing"
        elif selection.min_iv is not None and iv[name] < selection.min_iv:
            findings.dropped[name] = f"its IV is {iv[name]:.4f}, below min_iv"
    if selection.max_correlation is not None:
        ranked = [each for name, each in coarse.items() if name not in findings.dropped]
        ranked.sort(key=lambda each: (each.name not in selection.force, -iv[each.name]))
        columns = {each.column: woe_or_value(each) for each in ranked}
        alike = np.abs(correlations(fitter.patterns, Effects(0.0, columns)))
        kept: list[int] = []
        for at, variable in enumerate(ranked):
            nearest = max(kept, key=lambda other: alike[at, other], default=None)
            if nearest is None or variable.name in selection.force or alike[at, nearest] <= selection.max_correlation:
                kept.append(at)
            else:
                findings.dropped[variable.name] = (
                    f"its correlation with {ranked[nearest].name!r} is {alike[at, nearest]:.3f}, above max_correlation"
                )
    return [each for each in variables if each.name not in findings.dropped]


def stepwise_rules(spec: Spec, variables: Sequence[BinnedVariable]) -> Rules | None:
    """The rules of the stepwise search, or None for no search. `max_variables` alone asks for a forward one."""
    selection = spec.selection
    most = selection.max_variables or math.inf
    loss, rows = spec.model.loss, variables[0].rows.effective_rows
    if selection.criterion == "auto" or selection.criterion == "none" or selection.max_steps == 0:
        return Rules("marginal", "forward", -math.inf, 0, math.inf, most, loss, rows) if len(variables) > most else None
    default = DEFAULT_THRESHOLDS[selection.criterion]
    entry, stay = (default if given is None else given for given in (selection.entry, selection.stay))
    return Rules(
        selection.criterion, selection.direction, entry, stay, selection.max_steps or math.inf, most, loss, rows
    )


def select(
    encoded: Sequence[Encoded], fitter: Fitter, rules: Rules, spec: Spec, findings: Findings
) -> tuple[Fit, list[Step]]:
    def on_step(step: int) -> None:
        announce(f"selecting: step {step}", 0.5 + 0.3 * min(step / len(encoded), 1))

    outcome = Stepwise(fitter, [each.term for each in encoded], spec.selection.force, rules).run(on_step)
    variables = {each.variable.name: each.variable for each in encoded}
    for name in variables:
        if name not in outcome.fit.design.slices:
            findings.dropped[name] = _reason(name, outcome, rules)
    steps = []
    for move in outcome.moves:
        statistic, p_value = move.test
        on_bins = (
            p_value_on_bins(variables[move.name], statistic)
            if p_value is not None and spec.model.encoding == "woe"
            else None
        )
        steps.append(
            Step(
                step=move.step,
                action=move.action,
                variable=move.name,
                statistic=statistic,
                p_value=p_value,
                p_value_bins=on_bins,
            )
        )
    return outcome.fit, steps


def p_value_on_bins(variable: BinnedVariable, chi_square: float) -> float:
    """A WOE column was fitted to the labels, so an honest test gives it a degree of freedom for each bin but one."""
    return float(chdtrc(max(variable.filled_bins - 1, 1), chi_square))


def _reason(name: str, outcome: Outcome, rules: Rules) -> str:
    if last := next((move for move in reversed(outcome.moves) if move.name == name), None):
        return f"it was removed at step {last.step}: {_describe(last.test)}"
    test = outcome.left_out.get(name, Test(0.0, None) if outcome.stopped_early else None)
    if test is None:
        return "it is collinear with the variables on the card"
    if len(outcome.fit.design.terms) >= rules.max_terms:
        return f"it adds less than the others, and max_variables is {rules.max_terms}"
    if outcome.stopped_early:
        return "selection stopped before it entered"
    return f"it did not pass entry = {rules.entry:g}: {_describe(test, 'about ')}"


def _describe(test: Test, hedge: str = "") -> str:
    if test.p_value is None:
        return f"its marginal contribution is {hedge}{test.statistic:.2g}"
    return f"its p-value is {hedge}{test.p_value:.3g}"


def information_value(variable: BinnedVariable) -> float:
    """A variable's IV. Under `raw`, a value adds the IV of two normal classes that lie as far apart as its do."""
    iv, moments = float(variable.iv.sum()), variable.moments
    if not moments or moments.variance <= 1e-12:
        return iv
    explained = float(variable.share[0]) * moments.covariance**2 / moments.variance / variable.rows.variance
    return iv + (
        explained / variable.rows.variance / max(1 - explained, 1e-9) if variable.rows.loss.has_classes else explained
    )


def woe_or_value(variable: BinnedVariable) -> Floats:
    if variable.moments:
        return np.append(np.zeros(len(variable.position_of_code)), 1)
    return np.append(variable.woe[variable.position_of_code], 0)

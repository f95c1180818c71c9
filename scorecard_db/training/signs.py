"""The constraints that keep a variable's points on the side of its own risk, and of the policy that the spec states."""

import math
from collections.abc import Iterator

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.errors import ScorecardError
from scorecard_db.numerics.arrays import Flags, Floats
from scorecard_db.numerics.constraints import Row, order_row
from scorecard_db.numerics.steps import CLEAR, OwnRisk
from scorecard_db.spec import Spec
from scorecard_db.training.checks import is_default_card

CLEAR_OF_AVERAGE = 1.5
"""In standard errors: a bin this much safer than average loses no points. One that is at all riskier gains none."""
MOST_PAIRED_BINS = 64
HELD = "held to its own risk"


def follows_own_risk(spec: Spec) -> bool:
    """Whether points must follow the bins' own bad rates: by default on the default card, else only if asked."""
    return spec.model.signs == "own" and (is_default_card(spec) or "signs" in spec.model.model_fields_set)


def own_risk(variable: BinnedVariable, pooled: bool = False) -> OwnRisk:
    count, total = variable.pooled if pooled else (variable.count, variable.total)
    rate = np.divide(total, count, out=np.full_like(total, variable.rows.mean), where=count > 0)
    return OwnRisk(rate, count * variable.rows.rows_per_weight, variable.rows.loss.has_classes)


def own_risk_rules(variable: BinnedVariable, shaped: bool) -> list[Row]:
    """No bin outscores one that is clearly safer, or is on the wrong side of average from a risk clearly its own.

    If the variable is `shaped`, that alone orders the bins on each side of its turn. Whatever the user states wins.
    """
    ids, own, asked = np.array(variable.bins.ids), own_risk(variable, pooled=True), np.array(variable.asked, dtype=str)
    named = np.isin(ids, [bin_id for each in variable.constraints for bin_id in each.bin_ids])
    free = variable.is_own_pool & (own.rows > 0) & ~named & (asked != "worst")
    ordinary, protected = free & (ids >= 0), _protected(variable)
    rules = list(_sides_of_average(variable, own, free & (ids < 0), asked == "cap"))
    # [a, b]: bin a is clearly riskier than bin b.
    riskier = (own.gaps() > CLEAR) & np.outer(free & ~protected, free & (asked != "cap"))
    if shaped:
        in_order = _order_of_shape(variable)
        if (riskier & in_order.T).any():
            return rules
    else:
        in_order = np.zeros_like(riskier)
        if ordinary.sum() > 1 and not protected.any() and not named[ids >= 0].any():
            rules.append(_trend(variable, own, ordinary))
    if len(ids) > MOST_PAIRED_BINS:
        return rules
    known = (riskier | in_order).astype(float)
    implied = in_order | (known @ known > 0)
    for risky, safe in np.argwhere(riskier & ~implied).tolist():
        rules.append(order_row(variable.name, variable.bins.ids, risky, safe, "own risk")._replace(text=HELD))
    return rules


def policy_rules(variable: BinnedVariable, worst_in_fit: bool) -> list[Row]:
    """The constraints for bins that are to score worst, for bins capped at 0 points, and for `protect_from`."""
    ids, own, rules = variable.bins.ids, np.flatnonzero(variable.is_own_pool).tolist(), []
    others = [at for at in own if variable.asked[at] != "worst"]
    for at in own:
        if variable.asked[at] == "worst" and worst_in_fit:
            rules += [order_row(variable.name, ids, at, other, "worst") for other in others]
        elif variable.asked[at] == "cap":
            text = f"bin {ids[at]} >= 0 (cap)"
            rules.append(Row(variable.name, np.eye(len(ids))[at], 0, math.inf, text, (ids[at],), stated=False))
    protected = np.flatnonzero(_protected(variable)).tolist()
    for at in protected:
        for younger in range(at) if at == protected[0] else [at - 1]:
            note = f"protected from {variable.options.protect_from:g}"
            rules.append(order_row(variable.name, ids, younger, at, note)._replace(stated=True))
    return rules


def _protected(variable: BinnedVariable) -> Flags:
    """The bins that hold values of `protect_from` or more."""
    bins, start = variable.bins, variable.options.protect_from
    protected = np.zeros(len(bins.ids), dtype=bool)
    if start is None:
        return protected
    if bins.groups is not None or bins.value_type != "number":
        raise ScorecardError(f"{variable.name!r} has protect_from, which needs a numeric variable. Take it out.")
    protected[np.searchsorted(bins.cuts, start, "right" if bins.closed == "left" else "left") : bins.ordinary_count] = 1
    return protected


def _sides_of_average(variable: BinnedVariable, own: OwnRisk, bins: Flags, capped: Flags) -> Iterator[Row]:
    share = variable.share * variable.is_fitted
    for at in np.flatnonzero(bins).tolist():
        noise = variable.rows.variance * max(1 / own.rows[at] - 1 / variable.rows.effective_rows, 1e-100)
        gap = round((own.rate[at] - variable.rows.mean) / math.sqrt(noise), 8)
        if gap > 0 or (gap < -CLEAR_OF_AVERAGE and not capped[at]):
            bin_id, above_average = variable.bins.ids[at], np.eye(len(share))[at] - share / share.sum()
            lower, upper = (0, math.inf) if gap > 0 else (-math.inf, 0)
            yield Row(variable.name, above_average, lower, upper, HELD, (bin_id,), False)


def _trend(variable: BinnedVariable, own: OwnRisk, bins: Flags) -> Row:
    """Over the rows, the weights and the bins' own rates do not have a negative covariance."""
    rows = own.rows * bins
    covariance: Floats = rows * (own.rate - rows @ own.rate / rows.sum()) / rows.sum()
    size = float(np.abs(covariance).max())
    covariance = covariance / size if size > 1e-12 else 0 * covariance
    return Row(variable.name, covariance, 0, math.inf, HELD, tuple(np.flatnonzero(bins).tolist()), False)


def _order_of_shape(variable: BinnedVariable) -> Flags:
    """Flags as [a, b]: whether the shape gives bin a at least the weight of bin b."""
    place, last = np.arange(len(variable.count)), variable.bins.ordinary_count - 1
    turn, later = last if variable.turn is None else variable.turn, place[:, None] > place
    first, second = place <= turn, (place >= turn) & (place <= last)
    rises_first = (later & np.outer(first, first)) | (later.T & np.outer(second, second))
    return np.asarray(rises_first if variable.shape in ("increasing", "peak") else rises_first.T)

"""The sum of one step function a variable that is nearest to the trees' log-odds, and what it leaves out.

The start is each variable's main effect in the trees, which is all that an additive model has. Least squares on the
rows then corrects it. One row's worth of pull towards the start settles the intervals that few rows or none fall in.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from scorecard_db.binning.working_set import take_working_set
from scorecard_db.bins import Bins
from scorecard_db.data.sums import sums_by
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_COEFFICIENTS
from scorecard_db.model.base import sum_sql
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Design, Term
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.numerics.merging import merge_bins
from scorecard_db.numerics.quadratic import LinearConstraints
from scorecard_db.numerics.shapley import pair_sums
from scorecard_db.progress import announce
from scorecard_db.spec import Spec
from scorecard_db.sql import bin_case
from scorecard_db.training.boosting.typed_rows import MARGIN, WEIGHT, FetchedRows, TypedRows
from scorecard_db.trees.shap_tables import all_states, state_of
from scorecard_db.trees.tree_model import TreeModel

_RESIDUAL = "scorecard_db_residual"
_MOST_BINS_MERGED = 1_000
_MOST_CONDITIONS_TALLIED = 12


@dataclass(frozen=True)
class Curve:
    name: str
    bins: Bins
    weights: Floats
    """In the order of `bins.ids`."""


@dataclass(frozen=True)
class Additive:
    intercept: float
    curves: list[Curve]
    exact: bool
    variance_kept: float
    pairs: dict[tuple[str, str], float]
    """The share of the variance that is lost with each pair of variables, largest first."""


def nearest_additive(scoring: TreeModel, rows: TypedRows, row_count: int, max_bins: int) -> Additive:
    """`scoring` gives log-odds, and the rows have them as MARGIN."""
    fine = _main_effects(scoring)
    if not fine:
        raise ScorecardError("the trees have no splits, so there is no table of intervals. Train them further.")
    curves = [_coarser(curve, rows, max_bins) for curve in fine]
    merged = any(curve is not before for curve, before in zip(curves, fine, strict=True))
    if not merged and all(len(block.conditions) == 1 for block in scoring.forest.blocks):
        return Additive(scoring.bias, curves, True, 1.0, {})

    announce("fitting the intervals to the trees", 0.3)
    intercept, curves = _least_squares(scoring.bias, curves, rows, row_count)
    rows = rows.with_own({_RESIDUAL: _residual(intercept, curves, rows)})
    mean = rows.total(f"t.{WEIGHT} * t.{MARGIN}") / rows.total(f"t.{WEIGHT}")
    deviation = f"(t.{MARGIN} - {rows.engine.dialect.double(mean)})"
    squares = rows.total(f"t.{WEIGHT} * {deviation} * {deviation}")
    if squares <= 1e-18 * rows.total(f"t.{WEIGHT}"):
        raise ScorecardError(f"the trees give every row of {rows.description} the same score. Give more varied rows.")
    announce("finding the pairs that the card leaves out", 0.6)
    kept = 1 - rows.total(f"t.{WEIGHT} * t.{_RESIDUAL} * t.{_RESIDUAL}") / squares
    lost = sorted(_lost_by_pair(scoring, rows).items(), key=lambda pair: -pair[1])
    names = [term.name for term in scoring.inputs]
    return Additive(intercept, curves, False, kept, {(names[i], names[j]): each / squares for (i, j), each in lost})


def _main_effects(scoring: TreeModel) -> list[Curve]:
    """What knowing one variable alone adds to the expected log-odds. Only variables that the trees use have one."""
    ids = [np.array(term.binning.ids, dtype=np.int16) for term in scoring.inputs]
    effects: dict[int, Floats] = {}
    for block in scoring.forest.blocks:
        for place, condition in enumerate(block.conditions):
            holds = condition.holds(ids[condition.feature])
            effect = effects.setdefault(condition.feature, np.zeros(len(holds)))
            for leaf in block.leaves:
                others = math.prod(leaf.shares[:place] + leaf.shares[place + 1 :])
                effect += leaf.value * others * ((holds == leaf.wants[place]) - leaf.shares[place])
    return [
        Curve(scoring.inputs[index].name, scoring.inputs[index].binning, effects[index]) for index in sorted(effects)
    ]


def _coarser(curve: Curve, rows: TypedRows, max_bins: int) -> Curve:
    """The same curve if it has no more bins than that, and otherwise the nearest steps."""
    bins, size = curve.bins, curve.bins.ordinary_count
    if size <= max_bins:
        return curve
    # A trace of weight lets bins without rows be merged like any others.
    ids = {bin_id: str(position) for position, bin_id in enumerate(bins.ids)}
    position = bin_case(bins, rows.ref(curve.name), ids, rows.engine.dialect, typed=True, nested=True)
    count = sums_by(rows.engine, rows.relation, [position], [f"t.{WEIGHT}"])[0].dense(len(ids))[0, :size]
    count = count + 1e-9 * (count.sum() or 1)
    order = np.arange(size) if bins.groups is None else np.argsort(curve.weights[:size], kind="stable")
    count, total = count[order], (count * curve.weights[:size])[order]
    candidates = np.arange(0, size, math.ceil(size / _MOST_BINS_MERGED))
    sums = (np.add.reduceat(each, candidates) for each in (count, total))
    starts = candidates[merge_bins(*sums, loss="linear", shape="none", max_bins=max_bins, min_count=0).starts]
    if (groups := bins.groups) is None:
        coarse = bins.model_copy(update={"cuts": tuple(bins.cuts[start - 1] for start in starts[1:])})
    else:
        joined = (tuple(value for group in run for value in groups[group]) for run in np.split(order, starts[1:]))
        coarse = bins.model_copy(update={"groups": tuple(joined)})
    heights = np.add.reduceat(total, starts) / np.add.reduceat(count, starts)
    return Curve(curve.name, coarse, np.append(heights, curve.weights[size:]))


def _least_squares(intercept: float, curves: list[Curve], rows: TypedRows, row_count: int) -> tuple[float, list[Curve]]:
    if (size := sum(len(curve.weights) for curve in curves)) > MAX_COEFFICIENTS:
        raise ScorecardError(
            f"the card would have {size:,} bins, and the limit is {MAX_COEFFICIENTS:,}. Lower max_bins."
        )
    table = rows.coded({curve.name: curve.bins for curve in curves}, _residual(intercept, curves, rows), row_count)
    fitter = Fitter(take_working_set(table, table.counts(), Spec().model.working_set, binary=False), table, "sqp", 0)
    terms = []
    for column, curve in enumerate(curves):
        size = len(curve.weights)
        free = LinearConstraints(np.zeros((0, size)), np.zeros(0), np.zeros(0))
        terms.append(Term(curve.name, column, np.eye(size + 1, size), np.eye(size) / row_count, free))
    effects = fitter.fit(Design(terms)).effects
    corrected = [replace(each, weights=each.weights + effects.columns[at][:-1]) for at, each in enumerate(curves)]
    return intercept + effects.intercept, corrected


def _residual(intercept: float, curves: list[Curve], rows: TypedRows) -> str:
    dialect = rows.engine.dialect
    addends = [dialect.double(intercept)]
    for curve in curves:
        weights = dict(zip(curve.bins.ids, map(dialect.double, curve.weights.tolist()), strict=True))
        addends.append(bin_case(curve.bins, rows.ref(curve.name), weights, dialect, typed=True, nested=True))
    return f"(t.{MARGIN} - {sum_sql(addends)})"


def _lost_by_pair(scoring: TreeModel, rows: TypedRows) -> dict[tuple[int, int], float]:
    """The sum of weight x residual x the pair's interaction in the trees.

    The log-odds are main effects plus these interactions, and the residual is orthogonal to whatever the card can
    express. So unless intervals were merged, the pairs add up to the residual's sum of squares.
    """
    lost: dict[tuple[int, int], float] = defaultdict(float)
    for batch in map(FetchedRows, rows.batches()):
        amounts = batch.numbers(WEIGHT) * batch.numbers(_RESIDUAL)
        bin_ids = scoring.bin_ids([batch.values(term.name) for term in scoring.inputs])
        for part, block, answers in scoring.forest.answers(bin_ids):
            if (size := len(answers)) <= _MOST_CONDITIONS_TALLIED:
                cases, by_case = (
                    all_states(size),
                    np.bincount(state_of(answers), amounts[part], 1 << size).astype(float),
                )
            else:
                cases, by_case = np.array(answers), amounts[part]
            sums = sum(leaf.value * pair_sums(leaf.met(cases), np.array(leaf.shares), by_case) for leaf in block.leaves)
            for (i, first), (j, second) in combinations(enumerate(block.conditions), 2):
                lost[first.feature, second.feature] += float(np.asarray(sums)[i, j])
    return lost

"""The sum of one step function a variable that is nearest to the trees' log-odds, and what it leaves out.

The start is each variable's main effect in the trees, which is all that an additive model has. Least squares on the
rows then corrects it. A prior worth one row, at the start, steadies the intervals that few rows or none fall in.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from scorecard_db.binning.codes_table import Coded, CodesTable
from scorecard_db.binning.working_set import take_working_set
from scorecard_db.bins import Bins
from scorecard_db.data.sources import Source
from scorecard_db.data.sums import sums_by
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_COEFFICIENTS
from scorecard_db.losses import LINEAR
from scorecard_db.model.base import sum_sql
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Design, Term
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.numerics.merging import merge_bins
from scorecard_db.numerics.quadratic import LinearConstraints
from scorecard_db.numerics.shapley import pair_sums
from scorecard_db.progress import announce
from scorecard_db.spec import Spec
from scorecard_db.sql import bin_case, render
from scorecard_db.training.typed_rows import SCORE, WEIGHT, FetchedRows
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


def nearest_additive(model: TreeModel, rows: Source, row_count: int, max_bins: int) -> Additive:
    """Find the additive model that is closest to the trees.

    `model` scores in log-odds, and `rows` are typed rows with its SCORE.
    """
    fine = _main_effects(model)
    if not fine:
        raise ScorecardError("the trees have no splits, so there is no table of intervals. Train them further.")
    curves = [_coarser(curve, rows, max_bins) for curve in fine]
    merged = any(curve is not before for curve, before in zip(curves, fine, strict=True))
    if not merged and all(len(block.conditions) == 1 for block in model.forest.blocks):
        return Additive(model.bias, curves, True, 1.0, {})

    announce("fitting the intervals to the trees", 0.3)
    intercept, curves = _least_squares(model.bias, curves, rows, row_count)
    announce("finding the pairs that the card leaves out", 0.6)
    columns = [(each.name, rows.ref(each.name)) for each in rows.all_columns]
    columns.append((_RESIDUAL, _residual(intercept, curves, rows)))
    with_residuals = render("source/select.sql", rows.engine.dialect, relation=rows.relation, columns=columns)
    sums = np.zeros(4)
    lost: dict[tuple[int, int], float] = defaultdict(float)
    for batch in FetchedRows.batches(rows.derive(with_residuals)):
        log_odds, residual = batch.numbers(SCORE) - model.bias, batch.numbers(_RESIDUAL)
        sums += np.array([np.ones(len(batch)), log_odds, log_odds**2, residual**2]) @ batch.w
        for pair, part in _lost_by_pair(model, batch):
            lost[pair] += part
    count, total, squares, unexplained = sums.tolist()
    if (variation := squares - total**2 / count) <= 1e-12 * max(squares, count):
        raise ScorecardError(f"the trees give every row of {rows.description} the same score. Give more varied rows.")
    names, largest_first = [each.name for each in model.inputs], sorted(lost.items(), key=lambda pair: -pair[1])
    pairs = {(names[first], names[second]): part / variation for (first, second), part in largest_first}
    return Additive(intercept, curves, False, 1 - unexplained / variation, pairs)


def _main_effects(model: TreeModel) -> list[Curve]:
    """What knowing one variable alone adds to the expected log-odds. Only variables that the trees use have one."""
    ids = [np.array(each.binning.ids, dtype=np.int16) for each in model.inputs]
    effects: dict[int, Floats] = {}
    for block in model.forest.blocks:
        for place, condition in enumerate(block.conditions):
            holds = condition.holds(ids[condition.feature])
            effect = effects.setdefault(condition.feature, np.zeros(len(holds)))
            for leaf in block.leaves:
                others = math.prod(leaf.shares[:place] + leaf.shares[place + 1 :])
                effect += leaf.value * others * ((holds == leaf.wants[place]) - leaf.shares[place])
    return [Curve(model.inputs[index].name, model.inputs[index].binning, effects[index]) for index in sorted(effects)]


def _coarser(curve: Curve, rows: Source, max_bins: int) -> Curve:
    """The same curve if it has no more bins than that, and otherwise the nearest steps."""
    bins, size = curve.bins, curve.bins.ordinary_count
    if size <= max_bins:
        return curve
    # A trace of weight lets bins without rows be merged like any others.
    ids = {bin_id: str(position) for position, bin_id in enumerate(bins.ids)}
    position = bin_case(bins, rows.ref(curve.name), ids, rows.engine.dialect, typed=True, nested=True)
    count = sums_by(rows.engine, rows.relation, [position], [rows.ref(WEIGHT)])[0].dense(len(ids))[0, :size]
    count = count + 1e-9 * (count.sum() or 1)
    order = np.arange(size) if bins.groups is None else np.argsort(curve.weights[:size], kind="stable")
    count, total = count[order], (count * curve.weights[:size])[order]
    candidates = np.arange(0, size, math.ceil(size / _MOST_BINS_MERGED))
    sums = (np.add.reduceat(each, candidates) for each in (count, total))
    starts = candidates[merge_bins(*sums, loss=LINEAR, shape="none", max_bins=max_bins, min_count=0).starts]
    if (groups := bins.groups) is None:
        coarse = bins.model_copy(update={"cuts": tuple(bins.cuts[start - 1] for start in starts[1:])})
    else:
        joined = (tuple(value for group in run for value in groups[group]) for run in np.split(order, starts[1:]))
        coarse = bins.model_copy(update={"groups": tuple(joined)})
    heights = np.add.reduceat(total, starts) / np.add.reduceat(count, starts)
    return Curve(curve.name, coarse, np.append(heights, curve.weights[size:]))


def _least_squares(intercept: float, curves: list[Curve], rows: Source, row_count: int) -> tuple[float, list[Curve]]:
    if (size := sum(len(curve.weights) for curve in curves)) > MAX_COEFFICIENTS:
        raise ScorecardError(
            f"the card would have {size:,} bins, and the limit is {MAX_COEFFICIENTS:,}. Lower max_bins."
        )
    coded = [Coded(rows.ref(curve.name), curve.bins) for curve in curves]
    table = CodesTable(rows, coded, _residual(intercept, curves, rows), rows.ref(WEIGHT), row_count, LINEAR)
    fitter = Fitter(take_working_set(table, table.counts(), Spec().model.working_set, binary=False), table, "sqp", 0)
    terms = []
    for column, curve in enumerate(curves):
        size = len(curve.weights)
        free = LinearConstraints(np.zeros((0, size)), np.zeros(0), np.zeros(0))
        terms.append(Term(curve.name, column, np.eye(size + 1, size), np.eye(size) / row_count, free))
    effects = fitter.fit(Design(terms)).effects
    corrected = [replace(each, weights=each.weights + effects.columns[at][:-1]) for at, each in enumerate(curves)]
    return intercept + effects.intercept, corrected


def _residual(intercept: float, curves: list[Curve], rows: Source) -> str:
    """SQL for the trees' log-odds less those of the curves."""
    dialect = rows.engine.dialect
    addends = [rows.ref(SCORE), dialect.double(-intercept)]
    for curve in curves:
        weights = dict(zip(curve.bins.ids, map(dialect.double, (-curve.weights).tolist()), strict=True))
        addends.append(bin_case(curve.bins, rows.ref(curve.name), weights, dialect, typed=True, nested=True))
    return sum_sql(addends)


def _lost_by_pair(model: TreeModel, rows: FetchedRows) -> Iterator[tuple[tuple[int, int], float]]:
    """Block by block, each pair of features with the sum of weight x residual x the pair's interaction in the trees.

    The log-odds are main effects plus these interactions, and the residual is orthogonal to whatever the card can
    express. So unless intervals were merged, the pairs add up to the residual's sum of squares.
    """
    amounts = rows.w * rows.numbers(_RESIDUAL)
    for part, block, answers in model.forest.answers(model.bin_ids(rows.inputs_of(model))):
        if (size := len(answers)) <= _MOST_CONDITIONS_TALLIED:
            cases, by_case = all_states(size), np.bincount(state_of(answers), amounts[part], 1 << size).astype(float)
        else:
            cases, by_case = np.array(answers), amounts[part]
        sums = sum(leaf.value * pair_sums(leaf.met(cases), np.array(leaf.shares), by_case) for leaf in block.leaves)
        for (i, first), (j, second) in combinations(enumerate(block.conditions), 2):
            yield (first.feature, second.feature), float(np.asarray(sums)[i, j])

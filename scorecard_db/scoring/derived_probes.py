"""Probe rows for derived and crossed characteristics, whose bins are not those of any one column."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scorecard_db.bins import EPOCH, Bins, Value
from scorecard_db.expressions import Expression
from scorecard_db.expressions.in_python import expression_array
from scorecard_db.model.matching import Matcher
from scorecard_db.model.variable import Axis
from scorecard_db.sql.rules import is_numeric

Row = dict[str, Value | None]

_DRAWS = 2_000
_MIXED_ROWS = 12
_HALVINGS = 60
_AWKWARD_DAYS = [
    float((date.fromisoformat(day) - EPOCH).days)
    for day in ("2020-01-31", "2020-02-29", "2021-02-28", "2021-03-01", "2024-02-29", "2024-12-31")
]


def derived_rows(expression: Expression, bins: Bins) -> list[Row]:
    """Seeded cells for the expression's columns: in each bin, beside each cut, and with each awkward value."""
    draw = random.Random(0)
    awkward = {each.name: _awkward_cells(each.binning, expression, bins) for each in expression.operands}

    def drawn(share_awkward: float) -> Row:
        return {
            each.name: draw.choice(awkward[each.name])
            if draw.random() < share_awkward or not is_numeric(each.binning)
            else _ordinary_cell(each.binning, draw)
            for each in expression.operands
        }

    rows = [drawn(0.2) for _ in range(_DRAWS)]
    values = _values(expression, rows)
    in_each_bin = [rows[at] for at in np.unique(Matcher(bins).positions(values), return_index=True)[1]]
    one_at_a_time = [drawn(0) | {name: cell} for name, cells in awkward.items() for cell in cells]
    found = [*in_each_bin, *one_at_a_time, *(drawn(1) for _ in range(_MIXED_ROWS))]
    if bins.cuts:
        found += _beside_cuts(expression, bins, rows, values.to_numpy(zero_copy_only=False))
    return list({tuple(row.values()): row for row in found}.values())


def crossed_rows(axes: tuple[Axis, Axis], cells: Mapping[str, Sequence[Value | None]]) -> list[Row]:
    """A row for each pair of the two variables' bins, and their own probes. `cells` has those of each column."""
    own: list[Row] = []
    in_each_bin = []
    for axis in axes:
        if axis.expression:
            rows = derived_rows(axis.expression, axis.binning)
            values, own = _values(axis.expression, rows), own + rows
        else:
            name = axis.column or axis.name
            rows, numeric = [{name: cell} for cell in cells[name]], is_numeric(axis.binning)
            values = pa.array(cells[name], pa.float64() if numeric else pa.string())
        in_each_bin.append(
            [rows[at] for at in np.unique(Matcher(axis.binning).positions(values), return_index=True)[1]]
        )
    return [*own, *(first | second for first, second in product(*in_each_bin))]


def _beside_cuts(expression: Expression, bins: Bins, rows: Sequence[Row], values: NDArray[np.float64]) -> Iterator[Row]:
    """Find rows just on either side of each cut, by bisecting between the nearest rows that are known."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    places = np.searchsorted(values[order], bins.cuts, bins.closed)
    pairs = {
        cut: [rows[order[at - 1]], rows[order[at]]]
        for cut, at in zip(bins.cuts, places, strict=True)
        if 0 < at < len(order)
    }
    for _ in range(_HALVINGS if pairs else 0):
        middles = [_halfway(expression, *pair) for pair in pairs.values()]
        found = _values(expression, middles).to_pylist()
        for (cut, pair), middle, value in zip(pairs.items(), middles, found, strict=True):
            if value is not None:
                pair[value >= cut if bins.closed == "left" else value > cut] = middle
    for pair in pairs.values():
        yield from pair


def _halfway(expression: Expression, low: Row, high: Row) -> Row:
    middle = dict(low)
    for each in expression.operands:
        if isinstance(start := low[each.name], float) and isinstance(end := high[each.name], float):
            mean = (start + end) / 2
            middle[each.name] = float(math.floor(mean)) if each.binning.value_type == "date" else mean
    return middle


def _ordinary_cell(bins: Bins, draw: random.Random) -> float:
    if bins.value_type == "date":
        return float(round(draw.uniform(*bins.training_range or (0, 20_000))))
    low, high = bins.training_range or (0, 100)
    # Amounts crowd towards their low end.
    return float(f"{low + (high - low) * draw.random() ** draw.choice([1, 4]):.4g}")


def _awkward_cells(operand: Bins, expression: Expression, result: Bins) -> list[Value | None]:
    if operand.value_type == "boolean":
        return [None, "true", "false"]
    if operand.value_type == "text":
        listed = [*expression.text_bins.listed, *(result.listed if result.value_type == "text" else ())]
        variants = [variant for each in map(str, listed[:2]) for variant in (each.swapcase(), f"{each} ", f"{each}x")]
        return list(dict.fromkeys([None, "", "never seen", *listed, *variants, *dict(operand.untidy)]))
    constants = {value for node in expression.nodes if node.op != "left" for value in node.values}
    numbers = sorted(value for value in constants if isinstance(value, float))
    if operand.value_type == "date":
        days = [
            float(node.values[0])
            for node in expression.nodes
            if node.type == "date" and node.op == "constant" and node.values
        ]
        return [None, *operand.codes, *_AWKWARD_DAYS, *(day + step for day in days for step in (-1, 0, 1))]
    beside = (number + step * (abs(number) or 1) for number in numbers for step in (-1e-9, 0, 1e-9))
    return list(dict.fromkeys([None, 0.0, -1.0, *operand.codes, *beside]))


def _values(expression: Expression, rows: Sequence[Row]) -> pa.Array:
    arrays = {
        each.name: pa.array([row[each.name] for row in rows], pa.float64() if is_numeric(each.binning) else pa.string())
        for each in expression.operands
    }
    return expression_array(expression, arrays)

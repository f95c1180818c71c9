"""An expression over Arrow arrays, with the results that its SQL gives.

Inside, a number, a date or a condition is an array of doubles with NaN for NULL, and text is an Arrow array.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from scorecard_db.bins import FIRST_DAY, LAST_DAY, Bins
from scorecard_db.expressions.tree import LARGEST, LONGEST_CODE, SMALLEST, Expression, Node
from scorecard_db.sql.categories import keys_of
from scorecard_db.sql.rules import listed_values

Floats = NDArray[np.float64]

_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "least": np.fmin, "greatest": np.fmax}
_COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "=": np.equal,
    "<>": np.not_equal,
}


def expression_array(expression: Expression, values: Mapping[str, pa.Array]) -> pa.Array:
    """Doubles or strings, from those of each operand by name."""
    rows = len(values[expression.operands[0].name])

    def operation(node: Node, args: Sequence[Any]) -> Any:
        of_text = bool(args) and expression.nodes[node.args[0]].type == "text"
        match node.op:
            case "column" | "column_with_codes":
                column = expression.operand(node)
                return _operand(values[column.name], column.binning, with_codes=node.op == "column_with_codes")
            case "constant" if node.type == "text":
                return pa.repeat(pa.scalar(next(iter(node.values), None), pa.string()), rows)
            case "constant":
                return np.full(rows, next(iter(node.values), np.nan))
            case "in" if of_text:
                keys, matched = keys_of(expression.text_bins), set(expression.matched_by(node))
                return _doubles(_each_text(args[0], lambda text: keys.key(text) in matched, pa.bool_()))
            case "in":
                return np.where(np.isnan(args[0]), np.nan, np.isin(args[0], expression.matched_by(node)))
            case "=" | "<>" if of_text:
                return _doubles((pc.equal if node.op == "=" else pc.not_equal)(*args))
            case "is_null" if of_text:
                return _doubles(args[0].is_null())
            case "coalesce" if of_text:
                return pc.coalesce(*args)
            case "case":
                return _case(args, node.type == "text", rows)
            case "left":
                length = int(node.values[0])
                return _each_text(args[0], lambda text: text[:length].rstrip(" ") or None, pa.string())
        return _of_numbers(node.op, args)

    result = expression.evaluate(operation)
    return result if expression.nodes[-1].type == "text" else pa.array(result, from_pandas=True)


def _operand(values: pa.Array, bins: Bins, *, with_codes: bool) -> Floats | pa.Array:
    if bins.value_type == "boolean":
        return _doubles(_each_text(values, {"true": True, "false": False}.get, pa.bool_()))
    if bins.value_type == "text":
        tidy = dict(bins.untidy)
        return _each_text(values, lambda text: tidy.get(text.rstrip(" "), text.rstrip(" ")) or None, pa.string())
    numbers = _doubles(values)
    if bins.special and not with_codes:
        numbers = np.where(np.isin(numbers, listed_values(bins)), np.nan, numbers)
    if bins.value_type == "date":
        return np.where((numbers >= FIRST_DAY) & (numbers <= LAST_DAY), numbers, np.nan)
    return _bounded(numbers)


def _of_numbers(op: str, args: Sequence[Floats]) -> Floats | pa.Array:
    first, last = args[0], args[-1]
    match op:
        case "/":
            return first / np.where(last == 0, np.nan, last)
        case "abs":
            return np.abs(first)
        case "bounded":
            return _bounded(first)
        case "coalesce":
            return reduce(lambda found, other: np.where(np.isnan(found), other, found), args)
        case "is_null":
            return np.isnan(first).astype(float)
        case "not":
            return 1 - first
        case "and" | "or":
            # With unknown halfway between false and true, AND is the least and OR the greatest.
            known = (np.min if op == "and" else np.max)(np.nan_to_num(args, nan=0.5), axis=0)
            return np.where(known == 0.5, np.nan, known)
        case "days":
            return last - first
        case "months" | "years":
            return np.trunc((_in_hundreds(last) - _in_hundreds(first)) / (100 if op == "months" else 1200))
        case "digits":
            is_code = (np.abs(first) < LONGEST_CODE) & (first == np.floor(first))
            return pa.array(np.where(is_code, first, 0).astype(np.int64), mask=~is_code).cast(pa.string())
    if op in _COMPARISONS:
        return np.where(np.isnan(first) | np.isnan(last), np.nan, _COMPARISONS[op](first, last))
    return reduce(_ARITHMETIC[op], args)


def _case(args: Sequence[Any], is_text: bool, rows: int) -> Floats | pa.Array:
    null = pa.nulls(rows, pa.string()) if is_text else np.full(rows, np.nan)
    result = args[-1] if len(args) % 2 else null
    for condition, chosen in reversed(list(zip(args[::2], args[1::2], strict=False))):
        result = (pc.if_else if is_text else np.where)(condition == 1, chosen, result)
    return result


def _bounded(numbers: Floats) -> Floats:
    sizes = np.abs(numbers)
    return np.where(sizes < SMALLEST, 0.0, np.where(sizes <= LARGEST, numbers, np.nan))


def _in_hundreds(days: Floats) -> Floats:
    """A date as 100 for each month, and its day of the month."""
    dates = np.nan_to_num(days).astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    return np.where(np.isnan(days), np.nan, 100 * months.astype(float) + (dates - months).astype(float))


def _each_text(values: pa.Array, function: Callable[[str], object], kind: pa.DataType) -> pa.Array:
    """The function is called once for each different text."""
    coded = values.dictionary_encode()
    texts = coded.dictionary.to_pylist()
    return pa.array([None if text is None else function(text) for text in texts], kind).take(coded.indices)


def _doubles(values: pa.Array) -> Floats:
    return np.asarray(values.cast(pa.float64()).to_numpy(zero_copy_only=False))

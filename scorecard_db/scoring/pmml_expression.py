"""An expression as PMML derived fields, one for each node.

Evaluators differ on what a function makes of a missing argument, so none gets one. A condition is the number 1 or 0,
and a date is a number such as 20240131.
"""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from scorecard_db.bins import Bins, Value
from scorecard_db.expressions import Expression, Node
from scorecard_db.expressions.tree import LARGEST, LONGEST_CODE, SMALLEST
from scorecard_db.scoring.pmml_elements import NUMBER, TEXT, Argument, apply, text
from scorecard_db.scoring.pmml_fields import Fields, field_value, is_among, replaced
from scorecard_db.sql.rules import listed_values
from scorecard_db.sql.values import BOOLEAN_SPELLINGS

_COMPARISONS = {
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
    "=": "equal",
    "<>": "notEqual",
}
_PLAIN_TEXT = Bins(value_type="text", groups=())
_UNKNOWN = 0.5
"""Between false and true, so that AND is the least of its arguments and OR the greatest."""


def add_expression(fields: Fields, expression: Expression, name: str) -> str:
    """Add the derived fields that compute an expression, and return the name of the one with its result."""

    def derived(node: Node, args: Sequence[str]) -> str:
        return fields.add(f"{name}_step", TEXT if node.type == "text" else NUMBER, value(node, args))

    def value(node: Node, args: Sequence[str]) -> Argument:
        given = expression.nodes[node.args[0]].type if args else None
        match node.op:
            case "column" | "column_with_codes":
                column = expression.operand(node)
                return _operand(fields, column.name, column.binning, with_codes=node.op == "column_with_codes")
            case "constant":
                return _constant(node.values[0], node.type) if node.values else _null(node.type)
            case "in" if given == "text":
                key = fields.reading(args[0], expression.text_bins)
                return _known([key], _flag(is_among(key, map(str, expression.matched_by(node)))))
            case "in":
                listed = (_constant(each, str(given)) for each in expression.matched_by(node))
                return _known(args, _flag(apply("isIn", args[0], *listed)))
            case "left":
                first = replaced(args[0], rf"(?s)\A(.{{0,{node.values[0]:.0f}}}).*\z", "$1")
                return fields.reading(fields.add(f"{name}_step", TEXT, _known(args, first)), _PLAIN_TEXT)
            case "case":
                result: Argument = args[-1] if len(args) % 2 else _null(node.type)
                for condition, chosen in reversed(list(zip(args[::2], args[1::2], strict=False))):
                    result = apply("if", apply("equal", _filled(condition, _UNKNOWN), 1.0), chosen, result)
                return result
        return _of_fields(node.op, args)

    return expression.evaluate(derived)


def _operand(fields: Fields, column: str, bins: Bins, *, with_codes: bool) -> Argument:
    field = fields.reading(column, _PLAIN_TEXT if bins.value_type == "text" else bins)
    if bins.value_type == "boolean":
        is_true, is_false = (is_among(field, BOOLEAN_SPELLINGS[word]) for word in ("true", "false"))
        return _known([field], apply("if", is_true, 1.0, apply("if", is_false, 0.0)))
    value: Argument = _bounded(field) if bins.value_type == "number" else field
    for cell, tidy in bins.untidy:
        value = apply("if", is_among(field, [cell]), text(tidy) if tidy else _null("text"), value)
    if bins.special and not with_codes:
        codes = (_constant(code, bins.value_type) for code in listed_values(bins))
        value = apply("if", apply("isNotIn", field, *codes), value)
    return _known([field], value)


def _of_fields(op: str, args: Sequence[str]) -> Argument:
    first, last = args[0], args[-1]
    match op:
        case "is_null":
            return _flag(apply("isMissing", first))
        case "coalesce":
            return _filled(first, _of_fields(op, args[1:])) if args[1:] else first
        case "least" | "greatest":
            filled = (_filled(each, _of_fields("coalesce", args)) for each in args)
            is_known = apply("or", *(apply("isNotMissing", each) for each in args))
            return apply("if", is_known, apply("min" if op == "least" else "max", *filled))
        case "and" | "or":
            combined = apply("min" if op == "and" else "max", *(_filled(each, _UNKNOWN) for each in args))
            return apply("if", apply("notEqual", combined, _UNKNOWN), combined)
        case "not":
            value = apply("-", 1.0, first)
        case "bounded":
            value = _bounded(first)
        case "/":
            value = apply("if", apply("greaterThan", apply("abs", last), 0.0), apply("/", first, last))
        case "digits":
            spelled = apply("formatNumber", apply("+", first, 0.0), text("%.0f"))
            is_whole = apply("equal", apply("abs", apply("modulo", first, 1.0)), 0.0)
            value = apply("if", apply("and", apply("lessThan", apply("abs", first), LONGEST_CODE), is_whole), spelled)
        case "days":
            value = apply("-", _day_number(last), _day_number(first))
        case "months" | "years":
            span = apply("/", apply("-", _in_hundreds(last), _in_hundreds(first)), 100.0 if op == "months" else 1200.0)
            value = apply("if", apply("lessThan", span, 0.0), apply("ceil", span), apply("floor", span))
        case _ if op in _COMPARISONS:
            value = _flag(apply(_COMPARISONS[op], first, last))
        case _:
            value = apply(op, *args)
    return _known(args, value)


def _known(fields: Sequence[str], value: Argument) -> Element:
    """The value, which is missing if any of the fields is."""
    tests = [apply("isNotMissing", each) for each in fields]
    return apply("if", apply("and", *tests) if tests[1:] else tests[0], value)


def _filled(field: str, otherwise: Argument) -> Element:
    return apply("if", apply("isNotMissing", field), field, otherwise)


def _flag(condition: Element) -> Element:
    return apply("if", condition, 1.0, 0.0)


def _bounded(field: str) -> Element:
    size = apply("abs", field)
    return apply("if", apply("lessThan", size, SMALLEST), 0.0, apply("if", apply("lessOrEqual", size, LARGEST), field))


def _constant(value: Value, kind: str) -> Argument:
    return text(value) if isinstance(value, str) else field_value(value, kind)


def _null(kind: str) -> Element:
    return apply("if", apply("lessThan", 1.0, 0.0), text("none") if kind == "text" else 0.0)


def _quotient(value: Argument, divisor: float) -> Element:
    return apply("floor", apply("/", value, divisor))


def _months(date: str) -> Element:
    """12 x year + month. The number 202401 has 88 too many for each year."""
    return apply("-", _quotient(date, 100.0), apply("*", _quotient(date, 10_000.0), 88.0))


def _in_hundreds(date: str) -> Element:
    """100 for each month, and the day of the month."""
    return apply("-", date, apply("*", _quotient(date, 10_000.0), 8_800.0))


def _day_number(date: str) -> Element:
    """Days since some origin. Years are counted from March, so that a leap day ends its year."""
    months = apply("-", _months(date), 3.0)
    year = _quotient(months, 12.0)
    month = apply("-", months, apply("*", year, 12.0))
    before_year = apply(
        "-", apply("+", _quotient(apply("*", year, 1_461.0), 4.0), _quotient(year, 400.0)), _quotient(year, 100.0)
    )
    before_month = _quotient(apply("+", apply("*", month, 153.0), 2.0), 5.0)
    day = apply("-", date, apply("*", _quotient(date, 100.0), 100.0))
    return apply("+", apply("+", before_year, before_month), day)

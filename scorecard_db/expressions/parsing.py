"""Reading the text of an expression, with sqlglot. Whatever is not listed here is refused by name."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import sqlglot
from pydantic import ValidationError
from sqlglot import exp

import scorecard_db.expressions.builder as build
from scorecard_db.errors import ScorecardError
from scorecard_db.expressions.builder import Term, Unsupported
from scorecard_db.expressions.tree import Expression, Operand, Operation
from scorecard_db.limits import MAX_EXPRESSION_LENGTH

_ARITHMETIC: dict[type, Operation] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
_COMPARISONS: dict[type, Operation] = {
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.EQ: "=",
    exp.NEQ: "<>",
}
_CHOICES: dict[type, Operation] = {exp.Coalesce: "coalesce", exp.Least: "least", exp.Greatest: "greatest"}
_UNITS: dict[str, Operation] = {"day": "days", "month": "months", "year": "years"}
_CLOCK = {"current_date", "current_timestamp", "current_time", "localtimestamp", "now", "today", "getdate", "sysdate"}
_SUBSET = (
    "It may use + - * /, comparisons, BETWEEN, IN, IS NULL, AND, OR, NOT, CASE, COALESCE, NULLIF, ABS, LEAST, "
    "GREATEST, LEFT(text, 2) and DATEDIFF('month', start, end)"
)


def names_in_expression(text: str, what: str) -> list[str]:
    """The names that it reads, as they are written. `what` names the expression in a refusal."""
    with _refusing(what):
        return list(dict.fromkeys(each.name for each in _columns(_syntax(text))))


def with_names_replaced(text: str, replacements: Mapping[str, str], what: str) -> str:
    """The text, with other expressions in brackets in place of some names."""
    with _refusing(what):
        names = [each.this for each in _columns(_syntax(text)) if each.name in replacements]
    for name in sorted(names, key=lambda each: -each.meta["start"]):
        inner = replacements[name.name]
        closing = "\n)" if "--" in inner else ")"
        text = f"{text[: name.meta['start']]}({inner}{closing}{text[name.meta['end'] + 1 :]}"
    return text


def parse_expression(text: str, operands: Mapping[str, Operand], what: str, *, ignore_case: bool = True) -> Expression:
    """The checked tree of an expression. `operands` has the column for each of `names_in_expression`."""
    with _refusing(what):
        term = _term(_syntax(text), lambda name: build.column(operands[name]))
        value_type = term.type or "number"
        if value_type == "boolean":
            term = build.either(term, build.constant("true"), build.constant("false"))
        nodes = build.nodes_of(term)
        read = {node.values[0] for node in nodes if node.op in ("column", "column_with_codes")}
        used = {each.name: each for each in operands.values() if each.name in read}
        if not used:
            raise Unsupported("reads no column. Put a name in double quotes, and text in single quotes")
        return Expression(
            text=text, value_type=value_type, ignore_case=ignore_case, operands=tuple(used.values()), nodes=nodes
        )


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except Unsupported as problem:
        raise ScorecardError(f"{what} {problem}.") from None
    except (ValidationError, RecursionError) as error:
        detail = error.errors()[0]["msg"] if isinstance(error, ValidationError) else "it is nested too deeply"
        raise ScorecardError(f"{what} is too large: {detail.removeprefix('Value error, ')}. Simplify it.") from None


def _syntax(text: str) -> exp.Expr:
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise Unsupported(f"is longer than the limit of {MAX_EXPRESSION_LENGTH:,} characters")
    try:
        found = sqlglot.parse_one(text, read="duckdb", into=exp.Condition)
    except sqlglot.errors.SqlglotError as error:
        near = next((each.get("highlight") for each in getattr(error, "errors", ())), None)
        place = f" at {near!r}" if near else ""
        raise Unsupported(
            f"cannot be read{place}. Put a name with blanks or signs in double quotes. {_SUBSET}"
        ) from None
    for part in found.walk():
        is_bare_word = isinstance(part, exp.Column) and not getattr(part.this, "quoted", True)
        if _name_of(part).lower() in _CLOCK or (is_bare_word and part.name.lower() in _CLOCK - {"now", "today"}):
            raise Unsupported(
                f"reads the clock with {part.sql('duckdb')}, so a row's score would change from day to day. "
                "Use a column that holds the day of the application"
            )
        if isinstance(part, exp.Query | exp.Block):
            raise Unsupported(f"must be one expression, with no SELECT and no semicolon. {_SUBSET}")
    return found


def _columns(syntax: exp.Expr) -> list[exp.Column]:
    """It is first read with NULL for each column, so that what is outside the subset is refused before any name."""
    _term(syntax, lambda _: build.NULL)
    return list(syntax.find_all(exp.Column, bfs=False))


def _term(syntax: exp.Expr, column: Callable[[str], Term]) -> Term:
    def read(*parts: exp.Expr) -> Sequence[Term]:
        return [_term(part, column) for part in parts]

    kind, given = type(syntax), {key for key, value in syntax.args.items() if value}
    match syntax:
        case exp.Paren():
            return _term(syntax.this, column)
        case exp.Column(this=exp.Identifier()) if given == {"this"}:
            return column(syntax.name)
        case exp.Null():
            return build.NULL
        case exp.Boolean():
            return build.truth(build.constant(float(syntax.this)))
        case exp.Literal():
            return build.constant(syntax.this if syntax.is_string else _number(syntax.this))
        case exp.Neg(this=exp.Literal(is_string=False)):
            return build.constant(-_number(syntax.this.this))
        case exp.Neg():
            return build.arithmetic("*", build.constant(-1.0), *read(syntax.this))
        case exp.Cast(this=exp.Literal(is_string=True)) if syntax.to.is_type("date"):
            return build.converted(_term(syntax.this, column), "date", "DATE, such as '2024-01-31'")
        case exp.Binary() if kind in _ARITHMETIC:
            return build.arithmetic(_ARITHMETIC[kind], *read(syntax.this, syntax.expression))
        case exp.Binary() if kind in _COMPARISONS:
            return build.compared(_COMPARISONS[kind], *read(syntax.this, syntax.expression))
        case exp.And() | exp.Or():
            return build.logical("and" if kind is exp.And else "or", read(*syntax.flatten()))
        case exp.Not():
            return build.logical("not", read(syntax.this))
        case exp.Is(expression=exp.Null()):
            test = build.is_null(*read(syntax.this))
            return build.logical("not", [test]) if "negate" in given else test
        case exp.In() if given == {"this", "expressions"}:
            return build.is_among(_term(syntax.this, column), read(*syntax.expressions))
        case exp.Between() if given == {"this", "low", "high"}:
            value, low, high = read(syntax.this, syntax.args["low"], syntax.args["high"])
            return build.logical("and", [build.compared(">=", value, low), build.compared("<=", value, high)])
        case exp.Case():
            tests = read(*(each.this for each in syntax.args["ifs"]))
            results = [each.args["true"] for each in syntax.args["ifs"]] + [syntax.args.get("default")]
            if syntax.this:
                tests = [build.compared("=", _term(syntax.this, column), each) for each in tests]
            return build.case(tests, read(*filter(None, results)))
        case exp.Nullif():
            value, other = read(syntax.this, syntax.expression)
            return build.case([build.compared("=", value, other)], [build.NULL, value])
        case exp.Func() if kind in _CHOICES:
            return build.one_of(_CHOICES[kind], read(syntax.this, *syntax.expressions))
        case exp.Abs():
            return build.absolute(*read(syntax.this))
        case exp.Left():
            return build.first_characters(_term(syntax.this, column), _length(syntax.expression))
        case exp.Substring() if given == {"this", "start", "length"} and syntax.args["start"].sql() == "1":
            return build.first_characters(_term(syntax.this, column), _length(syntax.args["length"]))
        case exp.DateDiff():
            unit = _UNITS.get(syntax.text("unit").lower().removesuffix("s"))
            if unit is None or not syntax.this:
                raise Unsupported("needs DATEDIFF(unit, start, end), where the unit is 'day', 'month' or 'year'")
            start, end = read(syntax.expression, syntax.this)
            return build.between_dates(unit, start, end, "DATEDIFF")
    raise Unsupported(f"has {syntax.sql('duckdb'):.80}, which is not supported. {_SUBSET}")


def _name_of(part: exp.Expr) -> str:
    return part.name if isinstance(part, exp.Anonymous) else part.sql_name() if isinstance(part, exp.Func) else ""


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise Unsupported(f"has {text!r}, which is not a number") from None


def _length(syntax: exp.Expr) -> int:
    if not (isinstance(syntax, exp.Literal) and syntax.is_int and 1 <= int(syntax.this) <= MAX_EXPRESSION_LENGTH):
        raise Unsupported(f"takes the first {syntax.sql('duckdb'):.40} characters. Give a whole number, from 1")
    return int(syntax.this)

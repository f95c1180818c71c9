"""Building an expression's tree: converting between types, and keeping arithmetic from overflowing."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from scorecard_db.bins import EPOCH, Value, ValueType
from scorecard_db.expressions.tree import LARGEST, SMALLEST, Node, Operand, Operation
from scorecard_db.sql.values import BOOLEAN_SPELLINGS

_SAFE_DECADES = 300
_BOUNDED = (math.log10(SMALLEST), math.log10(LARGEST))
_LOST_IN_A_DIFFERENCE = 17
"""Decades by which a sum that is not 0 can be smaller than its smaller term."""


class Unsupported(Exception):
    """What is wrong with an expression, as the end of a sentence about it."""


class Term(NamedTuple):
    """A part of an expression, as a tree. Its type is None for a bare NULL."""

    op: Operation
    type: ValueType | None
    args: tuple["Term", ...] = ()
    values: tuple[Value, ...] = ()
    decades: tuple[float, float] = _BOUNDED
    """The least and the greatest order of magnitude that it can have, unless it is 0."""
    flag: "Term | None" = None
    """For a condition that was made from 1 and 0, that number."""


NULL = Term("constant", None)


def constant(value: Value | date) -> Term:
    if isinstance(value, date):
        return Term("constant", "date", values=(float((value - EPOCH).days),))
    if isinstance(value, str):
        return Term("constant", "text", values=(value.rstrip(" "),) if value.strip(" ") else ())
    if value and not SMALLEST <= abs(value) <= LARGEST:
        raise Unsupported(f"has the number {value:g}, which is not between {SMALLEST:g} and {LARGEST:g} in size")
    decade = math.log10(abs(value) or 1)
    return Term("constant", "number", values=(value + 0.0,), decades=(decade, decade))


def column(operand: Operand) -> Term:
    if operand.binning.value_type == "boolean":
        return truth(Term("column", "number", values=(operand.name,), decades=(0, 0)))
    return Term("column", operand.binning.value_type, values=(operand.name,))


def truth(number: Term) -> Term:
    """1 and 0 as a condition."""
    return Term("<>", "boolean", (number, constant(0.0)), flag=number)


def converted(term: Term, wanted: ValueType, user: str) -> Term:
    """The term as this type, where that has only one meaning. `user` is the operation that needs it."""
    if term.type == wanted:
        return term
    if term.op == "constant" and not term.values:
        return truth(Term("constant", "number")) if wanted == "boolean" else Term("constant", wanted)
    match term, wanted:
        case Term(flag=Term() as flag), "number":
            return flag
        case Term("column", "number"), "boolean":
            return truth(term)._replace(flag=None)
        case Term("constant", "number", _, (float(number),)), "text":
            return constant(repr(number).removesuffix(".0"))
        case Term("constant", "text", _, (str(text),)), _:
            with suppress(ValueError):
                return _read_as(text, wanted)
    if (term.type, wanted) == ("boolean", "number"):
        return either(term, constant(1.0), constant(0.0))
    needed = {"boolean": "a condition", "text": "text"}.get(wanted, f"a {wanted}")
    raise Unsupported(f"needs {needed} for {user}, but has {_described(term)}")


def either(condition: Term, if_true: Term, if_false: Term) -> Term:
    """NULL where the condition is."""
    return case([condition, Term("not", "boolean", (condition,))], [if_true, if_false])


def arithmetic(op: Operation, left: Term, right: Term) -> Term:
    if op == "-" and "date" in (left.type, right.type):
        return between_dates("days", right, left, "'-'")
    args = tuple(converted(each, "number", repr(op)) for each in (left, right))
    if max(map(abs, _decades(op, *args))) > _SAFE_DECADES:
        args = tuple(
            Term("bounded", "number", (each,)) if max(map(abs, each.decades)) > _BOUNDED[1] else each for each in args
        )
    return Term(op, "number", args, decades=_decades(op, *args))


def absolute(term: Term) -> Term:
    number = converted(term, "number", "ABS")
    return Term("abs", "number", (number,), decades=number.decades)


def between_dates(unit: Operation, start: Term, end: Term, user: str) -> Term:
    return Term(unit, "number", (converted(start, "date", user), converted(end, "date", user)), decades=(0, 7))


def first_characters(term: Term, length: int) -> Term:
    text = Term("digits", "text", (term,)) if term.type == "number" else converted(term, "text", "LEFT")
    return Term("left", "text", (text,), (float(length),))


def logical(op: Operation, terms: Sequence[Term]) -> Term:
    conditions = [converted(term, "boolean", op.upper()) for term in terms]
    if op == "not":
        return Term(op, "boolean", tuple(conditions))
    flat = tuple(each for term in conditions for each in (term.args if term.op == op else [term]))
    return Term(op, "boolean", flat) if flat[1:] else flat[0]


def compared(op: Operation, left: Term, right: Term) -> Term:
    if op in ("=", "<>") and "constant" in (left.op, right.op):
        equal = is_among(left, [right]) if right.op == "constant" else is_among(right, [left])
        return equal if op == "=" else logical("not", [equal])
    args = _alike([left, right], repr(op))
    if args[0].type == "text" and op not in ("=", "<>"):
        raise Unsupported(f"compares text with {op!r}, and engines sort text differently. List the values with IN")
    return Term(op, "boolean", args)


def is_among(term: Term, listed: Sequence[Term]) -> Term:
    """A column that is compared with constants keeps its special codes, so that `bureau = -9` can hold."""
    constants = [each for each in listed if each.op == "constant"]
    subject, *constants = _alike([term, *constants], "a comparison", led_by_first=True)
    coded = subject._replace(op="column_with_codes") if subject.op == "column" else subject
    values = tuple(dict.fromkeys(value for each in constants for value in each.values))
    tests = [Term("in", "boolean", (coded,), values)] if values else []
    tests += [NULL for each in constants if not each.values]
    return logical("or", [*tests, *(compared("=", term, each) for each in listed if each.op != "constant")])


def is_null(term: Term) -> Term:
    return Term("is_null", "boolean", _alike([term], "IS NULL"))


def one_of(op: Operation, terms: Sequence[Term]) -> Term:
    """COALESCE, LEAST or GREATEST."""
    args = _alike(terms, op.upper())
    if args[0].type == "text" and op != "coalesce":
        raise Unsupported(f"gives text to {op.upper()}, and engines sort text differently")
    return _chosen(op, args, args, terms) if args[1:] else terms[0]


def case(conditions: Sequence[Term], results: Sequence[Term]) -> Term:
    """There is one more result than conditions if there is an ELSE."""
    tests, alike = [converted(each, "boolean", "WHEN") for each in conditions], _alike(results, "the results of CASE")
    pairs = (each for pair in zip(tests, alike, strict=False) for each in pair)
    return _chosen("case", (*pairs, *alike[len(tests) :]), alike, results)


def nodes_of(term: Term) -> tuple[Node, ...]:
    """The tree as a list in which each different part stands once, after its arguments."""
    positions: dict[Node, int] = {}
    seen: dict[int, int] = {}

    def position(part: Term) -> int:
        if id(part) not in seen:
            args = tuple(map(position, part.args))
            node = Node(op=part.op, type=part.type or "number", args=args, values=part.values)
            seen[id(part)] = positions.setdefault(node, len(positions))
        return seen[id(part)]

    position(term)
    return tuple(positions)


def _chosen(op: Operation, args: tuple[Term, ...], results: Sequence[Term], given: Sequence[Term]) -> Term:
    """An operation that gives one of `results`. Conditions were made numbers for it, and are made conditions again."""
    decades = min(each.decades[0] for each in results), max(each.decades[1] for each in results)
    chosen = Term(op, results[0].type, args, decades=decades)
    return truth(chosen) if {each.type for each in given} - {None} == {"boolean"} else chosen


def _alike(terms: Sequence[Term], user: str, *, led_by_first: bool = False) -> tuple[Term, ...]:
    """The terms in one type, which is not boolean. Constants take the type of the others."""
    leaders = terms[:1] if led_by_first and terms[0].type else [each for each in terms if each.op != "constant"]
    kinds = [each.type for each in (*leaders, *terms) if each.type]
    wanted: ValueType = "date" if "date" in kinds and not leaders else kinds[0] if kinds else "number"
    if wanted == "boolean":
        terms = [converted(each, "boolean", user) if each.type == "text" else each for each in terms]
    return tuple(converted(each, "number" if wanted == "boolean" else wanted, user) for each in terms)


def _read_as(text: str, wanted: ValueType) -> Term:
    if wanted == "boolean":
        spelled = [*BOOLEAN_SPELLINGS["false"], *BOOLEAN_SPELLINGS["true"]]
        return truth(constant(float(spelled.index(text.lower()) >= len(BOOLEAN_SPELLINGS["false"]))))
    return constant(date.fromisoformat(text) if wanted == "date" else float(text))


def _decades(op: Operation, left: Term, right: Term) -> tuple[float, float]:
    (left_least, left_most), (right_least, right_most) = left.decades, right.decades
    if op == "*":
        return left_least + right_least, left_most + right_most
    if op == "/":
        return left_least - right_most, left_most - right_least
    return min(left_least, right_least) - _LOST_IN_A_DIFFERENCE, max(left_most, right_most) + math.log10(2)


def _described(term: Term) -> str:
    if term.op == "column":
        return f"the {term.type} column {term.values[0]!r}"
    if term.op == "constant" and term.type == "text":
        return f"the text {term.values[0]!r}"
    return {"boolean": "a condition", "text": "text"}.get(str(term.type), f"a {term.type}")

"""An expression as a checked tree of a few operations. It holds no SQL, so a card file cannot bring any."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, Self, TypeVar

from pydantic import Field, NonNegativeInt, model_validator

from scorecard_db.bins import FIRST_DAY, LAST_DAY, Bins, Value, ValueType
from scorecard_db.limits import MAX_CATEGORIES, MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_LENGTH, MAX_EXPRESSION_TERMS
from scorecard_db.records import Record
from scorecard_db.sql.rules import rules_of

LARGEST, SMALLEST = 1e100, 1e-100
"""A larger input is missing, and a smaller one is 0. Some engines fail on overflow and underflow, so none may occur."""
LONGEST_CODE = 1e15
"""A whole number below it has exact digits."""

Arithmetic = Literal["+", "-", "*", "/", "abs", "bounded", "days", "months", "years"]
Comparison = Literal["<", "<=", ">", ">=", "=", "<>"]
Logic = Literal["in", "is_null", "and", "or", "not"]
Choice = Literal["least", "greatest", "coalesce", "case"]
Operation = Literal["column", "column_with_codes", "constant", "left", "digits", Arithmetic, Comparison, Logic, Choice]

_SIGNATURES: dict[str, str] = {
    **dict.fromkeys(("column", "column_with_codes", "constant"), ">[ndt]"),
    **dict.fromkeys(("bounded", "abs"), "n>n"),
    **dict.fromkeys(("+", "-", "*", "/"), "nn>n"),
    **dict.fromkeys(("least", "greatest"), "nn+>n|dd+>d"),
    "coalesce": r"([ndt])\1+>\1",
    "case": r"b([ndt])(b\1)*\1?>\1",
    **dict.fromkeys(("<", "<=", ">", ">="), "(nn|dd)>b"),
    **dict.fromkeys(("=", "<>"), "(nn|dd|tt)>b"),
    **dict.fromkeys(("in", "is_null"), "[ndt]>b"),
    **dict.fromkeys(("and", "or"), "bb+>b"),
    "not": "b>b",
    "left": "t>t",
    "digits": "n>t",
    **dict.fromkeys(("days", "months", "years"), "dd>n"),
}
"""Patterns over the initials of the arguments' types, and of the result's."""
_COPIES: dict[Operation, int] = {"bounded": 3, "/": 2, "in": 3, "left": 2, "digits": 4, "months": 3, "years": 3}
"""About how often an operation's SQL repeats its arguments."""

_Result = TypeVar("_Result")


class Operand(Record):
    """A column that an expression reads."""

    name: str
    binning: Bins
    """How it is read, with its special codes and its range in training. It has no cuts or categories."""


class Node(Record):
    """One operation. Only a condition is of type boolean: a boolean column gives the numbers 1 and 0."""

    op: Operation
    type: ValueType
    args: tuple[NonNegativeInt, ...] = ()
    """The positions of earlier nodes. Those of a `case` are conditions and results in turn, and then any ELSE."""
    values: tuple[Value, ...] = Field((), max_length=MAX_CATEGORIES)
    """A column's name, a constant (none for NULL), the list of an `in`, or the length of a `left`."""


class Expression(Record):
    """A value computed from a row's columns."""

    text: str = Field(max_length=MAX_EXPRESSION_LENGTH)
    """As the user wrote it. It is shown, and never run."""
    value_type: ValueType
    """A boolean's last node gives the text 'true' or 'false'."""
    ignore_case: bool = True
    operands: tuple[Operand, ...] = Field(min_length=1)
    nodes: tuple[Node, ...] = Field(min_length=1, max_length=MAX_EXPRESSION_TERMS)
    """Each after its arguments. The last gives the result."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for position, node in enumerate(self.nodes):
            if any(arg >= position for arg in node.args) or not self._is_well_formed(node):
                raise ValueError(f"node {position} of the expression is not valid")
        if self.nodes[-1].type != ("text" if self.value_type == "boolean" else self.value_type):
            raise ValueError("the expression's last node is not of its type")
        depth: int = self.evaluate(lambda _, depths: 1 + max(depths, default=0))
        terms: int = self.evaluate(lambda node, terms: 1 + _COPIES.get(node.op, 1) * sum(terms))
        if depth > MAX_EXPRESSION_DEPTH or terms > MAX_EXPRESSION_TERMS:
            raise ValueError(
                f"it is past the limit of {MAX_EXPRESSION_DEPTH} levels, or of {MAX_EXPRESSION_TERMS:,} terms in SQL"
            )
        return self

    def evaluate(self, operation: Callable[[Node, Sequence[_Result]], _Result]) -> _Result:
        """The last node's result, where `operation` gives a node's from those of its arguments."""
        results: list[_Result] = []
        for node in self.nodes:
            results.append(operation(node, [results[arg] for arg in node.args]))
        return results[-1]

    def described(self) -> str:
        """Its text on one line, with the special codes that it takes for missing values."""
        codes = [
            f"{', '.join(map(each.binning.spell, each.binning.codes))} in {each.name}"
            for each in self.operands
            if each.binning.special
        ]
        return " ".join(self.text.splitlines()) + (f" (special codes: {'; '.join(codes)})" if codes else "")

    def operand(self, node: Node) -> Operand:
        """The column that a node reads."""
        return next(each for each in self.operands if (each.name,) == node.values)

    @cached_property
    def text_bins(self) -> Bins:
        """Each text that it compares with, as a category. So text is matched as on any card."""
        listed = (value for node in self.nodes if node.op == "in" for value in node.values if isinstance(value, str))
        groups = tuple((text,) for text in dict.fromkeys(listed))
        return Bins(value_type="text", groups=groups, ignore_case=self.ignore_case)

    def with_compared_text(self, bins: Bins) -> Bins:
        """An operand's bins, which for text then list what the expression compares with."""
        if bins.value_type != "text":
            return bins
        return bins.model_copy(update={"groups": self.text_bins.groups, "ignore_case": self.ignore_case})

    def matched_by(self, node: Node) -> list[Value]:
        """What an `in` holds for: numbers, days, or the keys of `text_bins`."""
        kind = self.nodes[node.args[0]].type
        bins = self.text_bins if kind == "text" else Bins(value_type=kind, groups=(node.values,))
        named = {bin_id for bin_id, group in enumerate(bins.groups or ()) if group[0] in node.values}
        return [value for rule in rules_of(bins) if rule.bin_id in named for value in rule.values]

    def _is_well_formed(self, node: Node) -> bool:
        given = [self.nodes[arg].type for arg in node.args]
        if not re.fullmatch(_SIGNATURES[node.op], f"{''.join(kind[0] for kind in given)}>{node.type[0]}"):
            return False
        match node.op, node.values:
            case "column" | "column_with_codes", _:
                kinds = [each.binning.value_type for each in self.operands if (each.name,) == node.values]
                return [kind.replace("boolean", "number") for kind in kinds] == [node.type]
            case "constant", values:
                return len(values) <= 1 and all(_is_of_type(value, node.type) for value in values)
            case "in", values:
                return 0 < len(values) == len(set(values)) and all(_is_of_type(value, given[0]) for value in values)
            case "left", [float(length)]:
                return length.is_integer() and 1 <= length <= MAX_EXPRESSION_LENGTH
        return node.op != "left" and not node.values


def _is_of_type(value: Value, kind: ValueType) -> bool:
    if isinstance(value, str):
        return kind == "text" and value == value.rstrip(" ") != ""
    if kind == "date":
        return value.is_integer() and FIRST_DAY <= value <= LAST_DAY
    return kind == "number" and (value == 0 or SMALLEST <= abs(value) <= LARGEST)

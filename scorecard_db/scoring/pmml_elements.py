"""The XML elements that a PMML document is built from."""

import re
from collections.abc import Iterable
from itertools import count
from xml.etree.ElementTree import Element

from scorecard_db.errors import ScorecardError

NUMBER = {"optype": "continuous", "dataType": "double"}
TEXT = {"optype": "categorical", "dataType": "string"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Argument = Element | str | float
"""An expression, the name of a field, or a number."""


class FieldNames:
    """Hands out field names that are not yet taken.

    Inputs and outputs share one set of names, so beside a column called `score` the output is `card_score`.
    """

    def __init__(self, inputs: Iterable[str]) -> None:
        self._taken = set(inputs)

    def new(self, name: str) -> str:
        while name in self._taken:
            name = f"card_{name}"
        self._taken.add(name)
        return name

    def numbered(self, name: str) -> str:
        """The first of name, name_2, name_3, ... that is free."""
        candidates = (f"{name}_{place}" if place > 1 else name for place in count(1))
        return self.new(next(each for each in candidates if each not in self._taken))


def apply(function: str, *arguments: Argument) -> Element:
    applied = Element("Apply", function=function)
    applied.extend(map(expression, arguments))
    return applied


def expression(argument: Argument) -> Element:
    if isinstance(argument, Element):
        return argument
    if isinstance(argument, str):
        return element("FieldRef", field=argument)
    constant = Element("Constant", dataType="double")
    constant.text = number(argument)
    return constant


def text(value: str) -> Element:
    constant = Element("Constant", dataType="string")
    constant.text = checked(value)
    return constant


def add(parent: Element, tag: str, /, **attributes: str) -> Element:
    parent.append(child := element(tag, **attributes))
    return child


def element(tag: str, /, **attributes: str) -> Element:
    return Element(tag, {name: checked(value) for name, value in attributes.items()})


def checked(value: str) -> str:
    if _NOT_IN_XML.search(value):
        raise ScorecardError(
            f"XML cannot hold the control character in {value!r}. Clean that name or category, and fit again."
        )
    return value


def number(value: float) -> str:
    return repr(value).removesuffix(".0")

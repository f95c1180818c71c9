"""What a piece of work needs of a source's columns, so that the readers convert no others and change no codes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from scorecard_db.data.sources.relation import folded
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec, VariableOptions

EXACT_IN_A_DOUBLE = 10**15
"""A whole number below this size has at most 15 digits, all of which a double keeps."""


@dataclass(frozen=True)
class Usage:
    """By default, any column may be read. Names here are folded."""

    reads: Callable[[str], bool] = lambda _: True
    keeps: Callable[[str], bool] = lambda _: False
    """Whether a column passes through to the results, and so is needed as it was written."""
    variables: Mapping[str, VariableOptions] = field(default_factory=dict)

    @classmethod
    def for_scoring(cls, inputs: Iterable[str], keep: Iterable[str]) -> Self:
        kept = set(map(folded, keep))
        read = kept | set(map(folded, inputs))
        return cls(lambda name: "*" in kept or name in read, lambda name: "*" in kept or name in kept)

    @classmethod
    def for_fitting(cls, roles: Roles, spec: Spec) -> Self:
        """A column that is not a candidate is still read if the spec mentions it, as a key or in an expression.

        A random hold-out shuffles the rows by all their columns.
        """
        include = spec.include if roles.include is None else roles.include
        included, excluded = set(map(folded, include or ())), set(map(folded, roles.exclude))
        given = spec.model_dump(by_alias=True, exclude_unset=True, exclude={"include"})
        mentioned = folded(" ".join(_texts([roles.target, roles.weight, given])))
        shuffles = spec.holdout is not None and (spec.holdout.shuffles or bool(spec.holdout.folds))

        def reads(name: str) -> bool:
            is_candidate = name not in excluded and (include is None or name in included)
            return is_candidate or shuffles or name in mentioned or '"' in name

        return cls(reads, variables={folded(name): options for name, options in spec.variables.items()})

    def named_values(self, name: str) -> list[object]:
        """The categories and special codes that the spec gives a column."""
        options = self.variables.get(folded(name), VariableOptions())
        pools = [each if isinstance(each, tuple) else (each,) for each in options.special or ()]
        return [cell for group in (*pools, *(options.groups or ()), options.order or ()) for cell in group]

    def groups_numbers(self, name: str) -> bool:
        """Whether the spec groups a column's values as plain numbers, so that their spelling does not count."""
        groups = self.variables.get(folded(name), VariableOptions()).groups
        return bool(groups) and all(
            isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < EXACT_IN_A_DOUBLE)
            for group in groups or ()
            for cell in group
        )

    def holds_codes(self, name: str) -> bool:
        """Whether the spec declares a column categorical, so that 47.10 is not 47.1."""
        options = self.variables.get(folded(name))
        is_categorical = options is not None and (options.type == "categorical" or options.groups is not None)
        return is_categorical and not self.groups_numbers(name)


def _texts(document: object) -> list[str]:
    if isinstance(document, dict):
        return _texts([*document, *document.values()])
    if isinstance(document, list | tuple):
        return [text for entry in document for text in _texts(entry)]
    return [] if document is None else [str(document)]

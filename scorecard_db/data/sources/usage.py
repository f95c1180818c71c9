"""What a piece of work needs of a source's columns, so that the readers convert no others and change no codes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from scorecard_db.data.sources.relation import folded
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec, VariableOptions

EXACT_IN_A_DOUBLE = 10**15
"""A whole number below this size has at most 15 digits, all of which a double keeps."""
_NO_OPTIONS = VariableOptions()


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
    def for_fitting(cls, roles: Roles, spec: Spec, also: Sequence[str | None] = ()) -> Self:
        """A column that is not a candidate is still read if `also` or the spec mentions it, even in an expression.

        A random hold-out shuffles the rows by all their columns.
        """
        include = spec.include if roles.include is None else roles.include
        included, excluded = set(map(folded, include or ())), set(map(folded, roles.exclude))
        given = spec.model_dump(by_alias=True, exclude_unset=True, exclude={"include"})
        mentioned = folded(" ".join(map(str, _leaves([roles.target, roles.weight, also, given]))))
        shuffles = spec.holdout is not None and (spec.holdout.shuffles or bool(spec.holdout.folds))

        def reads(name: str) -> bool:
            is_candidate = name not in excluded and (include is None or name in included)
            return is_candidate or shuffles or name in mentioned or '"' in name

        # The source is read once for all the segments, so a column holds codes if any of them says so.
        listed = [pair for each in (spec, *map(spec.of_segment, spec.segments)) for pair in each.variables.items()]
        listed.sort(key=lambda pair: (_is_categorical(pair[1]), bool(pair[1].special)))
        return cls(reads, variables={folded(name): options for name, options in listed})

    def named_values(self, name: str) -> list[object]:
        """The categories and special codes that the spec gives a column."""
        options = self._options(name)
        return _leaves([options.special, options.groups, options.order])

    def groups_numbers(self, name: str) -> bool:
        """Whether the spec lists a column's categories as plain numbers, so that their spelling does not count."""
        listed = _leaves([self._options(name).groups, self._options(name).order])
        return bool(listed) and all(
            isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < EXACT_IN_A_DOUBLE) for cell in listed
        )

    def holds_codes(self, name: str) -> bool:
        """Whether the spec declares a column categorical, so that 47.10 is not 47.1."""
        return _is_categorical(self._options(name)) and not self.groups_numbers(name)

    def _options(self, name: str) -> VariableOptions:
        return self.variables.get(folded(name), _NO_OPTIONS)


def _is_categorical(options: VariableOptions) -> bool:
    return bool(options.type == "categorical" or options.groups or options.order)


def _leaves(document: object) -> list[object]:
    """The keys and values of nested tables and lists."""
    if isinstance(document, dict):
        return _leaves([*document, *document.values()])
    if isinstance(document, list | tuple):
        return [leaf for entry in document for leaf in _leaves(entry)]
    return [] if document is None else [document]

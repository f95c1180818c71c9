"""A variable's constraints after its bins have been merged, split or regrouped, and so have other ids."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, product
from typing import Any

from scorecard_db.errors import ScorecardError
from scorecard_db.spec.constraints import Constraint, bin_and_value

Successors = Mapping[int, Sequence[int]]
"""For each old bin id, the new bins that took its place: one, both halves of a split, or none."""


def renumbered(constraint: Constraint, successors: Successors) -> Constraint:
    """What held for a bin holds for each bin that takes its place, and nothing is said of a bin that has gone."""
    if all(list(successors[bin_id]) == [bin_id] for bin_id in constraint.bin_ids):
        return constraint
    changed: dict[str, Any] = {}
    for key in ("fixed", "at_most", "at_least"):
        changed[key] = tuple(dict.fromkeys(new for old in getattr(constraint, key) for new in _moved(old, successors)))
    for key in ("rising", "falling"):
        changed[key] = tuple(new for chain in getattr(constraint, key) for new in _chains(chain, successors))
    changed["difference"] = tuple(
        each.model_copy(update={"bins": _kept_apart(constraint, pair)})
        for each in constraint.difference
        for pair in product(*(successors[bin_id] for bin_id in each.bins))
    )
    ratios = [[new for old in ratio for new in _moved(old, successors)] for ratio in constraint.ratios]
    for ratio in ratios:
        _kept_apart(constraint, tuple(bin_and_value(entry)[0] for entry in ratio))
    changed["ratios"] = tuple(tuple(ratio) for ratio in ratios if len(ratio) > 1)
    return constraint.model_copy(update={key: value for key, value in changed.items() if getattr(constraint, key)})


def _moved(entry: str, successors: Successors) -> list[str]:
    bin_id, value = bin_and_value(entry)
    return [f"{new}:{value!r}" for new in successors[bin_id]]


def _chains(chain: Sequence[int], successors: Successors) -> Iterator[tuple[int, ...]]:
    """An order of bins as pairs of neighbours, since the halves of a split bin are in no order with each other."""
    links = [successors[bin_id] for bin_id in chain if successors[bin_id]]
    for earlier, later in pairwise(links):
        yield from (pair for pair in product(earlier, later) if pair[0] != pair[1])


def _kept_apart(constraint: Constraint, bin_ids: tuple[int, ...]) -> tuple[int, ...]:
    if len(set(bin_ids)) < len(bin_ids):
        raise ScorecardError(
            f"a constraint on {constraint.name!r} sets a ratio or a difference between bins that this would make one. "
            "Take it out of the card's spec, and fit again."
        )
    return bin_ids

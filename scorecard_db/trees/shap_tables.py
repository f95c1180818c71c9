"""The trees as small tables of contributions.

A leaf's TreeSHAP values depend only on which of its conditions a row meets, one condition for each feature on its way.
Leaves that ask the same questions, such as two siblings, share a block. A block of k conditions has 2^k states.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scorecard_db.bins import MISSING
from scorecard_db.model.trees import Tree, TreesRecord
from scorecard_db.numerics.arrays import Flags, Floats
from scorecard_db.numerics.shapley import shapley_values
from scorecard_db.trees.feature_bins import BinIds, Condition, FeatureBins, bit_of

UNITS = 1e10
"""To one of log-odds. Tables hold whole numbers of these, so that a sum is the same in any order on any engine."""
_ROWS_AT_ONCE = 16_384
_CACHED_ENTRIES = 30_000_000


class Leaf(NamedTuple):
    value: float
    wants: tuple[bool, ...]
    """For each of its block's conditions, whether that holds on the way to this leaf."""
    shares: tuple[float, ...]
    """For each, the share of the cover that goes the leaf's way."""

    def met(self, answers: Flags) -> Flags:
        met: Flags = answers == np.array(self.wants)[:, None]
        return met


@dataclass
class Block:
    conditions: tuple[Condition, ...]
    leaves: list[Leaf] = field(default_factory=list)

    @property
    def entries(self) -> int:
        return len(self.conditions) << len(self.conditions)

    @property
    def expected(self) -> int:
        """In units, what its leaves add when nothing is known."""
        return round(math.fsum(round(UNITS * leaf.value) * math.prod(leaf.shares) for leaf in self.leaves))

    def contributions(self, answers: Flags) -> Floats:
        """In units, as [condition, case], from whether each condition holds in each case."""
        values, total = np.zeros(answers.shape), np.full(answers.shape[1], float(-self.expected))
        for leaf in self.leaves:
            met = leaf.met(answers)
            values += leaf.value * shapley_values(met, np.array(leaf.shares))
            total += round(UNITS * leaf.value) * met.all(axis=0)
        units: Floats = np.rint(UNITS * values)
        # The largest takes up the rounding, so that rows in the same leaves get the same score, itemised or not.
        units[np.abs(units).argmax(axis=0), np.arange(len(total))] += total - units.sum(axis=0)
        return units

    @cached_property
    def table(self) -> Floats:
        """The contributions in every state."""
        return self.contributions(all_states(len(self.conditions)))


class Forest:
    """A boosted model, laid out for scoring."""

    def __init__(self, model: TreesRecord) -> None:
        by_feature = zip(model.features, model.splits_by_feature(), strict=True)
        self.features = [FeatureBins(feature, splits) for feature, splits in by_feature]
        self.going_right = {
            split: Condition(split.feature, self.features[split.feature].right_of(split)) for split in model.splits()
        }
        blocks: dict[tuple[Condition, ...], Block] = {}
        for tree in model.trees:
            for conditions, leaf in self._leaves(tree):
                blocks.setdefault(conditions, Block(conditions)).leaves.append(leaf)
        self.blocks = [block for block in blocks.values() if block.conditions]
        self.entries = sum(block.entries for block in self.blocks)
        self.expected = sum(block.expected for block in blocks.values()) / UNITS
        """What the trees add to the base margin when nothing is known. Together they are TreeSHAP's bias."""

    def opposite(self, condition: Condition) -> Condition:
        return Condition(condition.feature, condition.members ^ self.features[condition.feature].everything)

    def contributions(self, bin_ids: Sequence[BinIds]) -> Floats:
        """In units, as [feature, row]."""
        found = np.zeros((len(bin_ids), len(bin_ids[0])))
        for rows, block, answers in self.answers(bin_ids):
            if self.entries <= _CACHED_ENTRIES or block.entries * len(self.blocks) <= _CACHED_ENTRIES:
                states = state_of(answers)
                parts = (row.take(states) for row in block.table)
            else:
                parts = (row for row in block.contributions(np.array(answers)))
            for condition, part in zip(block.conditions, parts, strict=True):
                found[condition.feature, rows] += part
        return found

    def answers(self, bin_ids: Sequence[BinIds]) -> Iterator[tuple[slice, Block, list[Flags]]]:
        """For each slice of the rows and each block, whether each of its conditions holds."""
        for start in range(0, len(bin_ids[0]), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            for block in self.blocks:
                yield rows, block, [each.holds(bin_ids[each.feature][rows]) for each in block.conditions]

    def _leaves(self, tree: Tree) -> Iterator[tuple[tuple[Condition, ...], Leaf]]:
        waiting: list[tuple[dict[int, tuple[Condition, float]], Condition | None, float]] = [({}, None, 1.0)]
        for split, value, cover in zip(tree.splits, tree.values, tree.covers, strict=True):
            way, turn, cover_above = waiting.pop()
            if turn:
                so_far, share = way.get(turn.feature, (turn, 1.0))
                narrowed = Condition(turn.feature, turn.members & so_far.members)
                way = way | {turn.feature: (narrowed, share * cover / cover_above)}
            if split:
                right = self.going_right[split]
                waiting += [(way, right, cover), (way, self.opposite(right), cover)]
                continue
            steps = sorted(way.values())
            # Of a condition and its opposite, a block asks the one that a missing value fails.
            wants = tuple(not condition.members & bit_of(MISSING) for condition, _ in steps)
            asked = (each if wanted else self.opposite(each) for (each, _), wanted in zip(steps, wants, strict=True))
            yield tuple(asked), Leaf(value, wants, tuple(share for _, share in steps))


@cache
def all_states(conditions: int) -> Flags:
    """Every combination of the conditions, as [condition, state]. Condition i is bit i of a state."""
    states: Flags = np.arange(1 << conditions) >> np.arange(conditions)[:, None] & 1 == 1
    return states


def state_of(answers: Sequence[Flags]) -> NDArray[np.intp]:
    states = answers[-1].astype(np.min_scalar_type((1 << len(answers)) - 1))
    for answer in answers[-2::-1]:
        states += states
        states += answer.view(np.uint8)
    return states.astype(np.intp)

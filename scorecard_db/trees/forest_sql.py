"""A forest as SQL over its features' bin ids s.b0, s.b1, ... Every sum is in the tables' units."""

import math
from collections.abc import Callable, Sequence
from functools import cache

from scorecard_db.limits import MAX_SQL_LEAVES, MAX_SQL_TABLE_ENTRIES
from scorecard_db.model.base import Stage, sum_sql
from scorecard_db.model.trees import Tree
from scorecard_db.sql import Dialect, TooLargeForSql, bin_case, macro
from scorecard_db.trees.feature_bins import Condition, edges_of
from scorecard_db.trees.shap_tables import UNITS, Forest

_MAX_NESTED_CASES = 10  # SQL Server's limit, and the least of any engine's.
_CUTS_SEARCHED_BY_HALVES = range(12, 512)
_LEAST_BYTES_AN_ENTRY = 10
_COLUMNS_LEFT_FREE = 300
_REMEDY = "Train fewer or shallower trees, or use score() or register_udf(), which take a model of any size."
_REMEDY_FOR_POINTS = f"Leave out points and reasons, which take far more SQL than the score. {_REMEDY}"


class ForestSql:
    def __init__(self, forest: Forest, dialect: Dialect) -> None:
        self._forest = forest
        self._dialect = dialect
        self._test = cache(self._among)
        self._first_of = self.expression("first_of")

    def expression(self, name: str) -> Callable[..., str]:
        return macro("boost/trees.sql", name, self._dialect)

    def bin_id(self, feature: int, value_sql: str) -> str:
        bins = self._forest.features[feature].bins
        ids = {bin_id: self._dialect.integer(bin_id) for bin_id in bins.ids}
        nested = len(bins.cuts) in _CUTS_SEARCHED_BY_HALVES
        return bin_case(bins, value_sql, ids, self._dialect, typed=True, nested=nested, commented=not nested)

    def leaves_reached(self, trees: Sequence[Tree]) -> str:
        """Their sum, less what is expected of it: the sum of all the features' contributions."""
        leaves = sum(len(tree.splits) // 2 + 1 for tree in trees)
        if leaves > MAX_SQL_LEAVES:
            raise TooLargeForSql(
                f"the trees have {leaves:,} leaves, and the limit for SQL is {MAX_SQL_LEAVES:,}. {_REMEDY}"
            )
        return self._sum([self._units(-self._forest.expected), *map(self._tree, trees)])

    def contributions(self) -> tuple[list[Stage], list[str]]:
        """Stages after that of the bin ids, and over the last of them each feature's contribution."""
        self._check_tables()
        blocks = self._forest.blocks
        addends: list[list[str]] = [[] for _ in self._forest.features]
        stages, states = self._states() if self._dialect.lookup_form and blocks else ([], [])
        for index, block in enumerate(blocks):
            tests = [self._test(condition) for condition in block.conditions]
            for condition, table in zip(block.conditions, block.table.tolist(), strict=True):
                found = self._dialect.lookup(table, states[index]) if states else self._search(tests, table)
                addends[condition.feature].append(found)
        return stages, [self._sum(some or [self._units(0)]) for some in addends]

    def _states(self) -> tuple[list[Stage], list[str]]:
        """SQL for each block's state. Where the engine has the columns, each condition and state is worked out once."""
        blocks, answer, state = self._forest.blocks, self.expression("answer"), self.expression("state")
        answers = {condition: answer(self._test(condition)) for block in blocks for condition in block.conditions}
        room = (self._dialect.max_columns or math.inf) - _COLUMNS_LEFT_FREE
        if max(len(answers), len(blocks)) > room:
            return [], [state([answers[condition] for condition in block.conditions]) for block in blocks]
        alias = {condition: f"c{index}" for index, condition in enumerate(answers)}
        states = {
            f"s{index}": state([f"s.{alias[condition]}" for condition in block.conditions])
            for index, block in enumerate(blocks)
        }
        conditions = Stage("conditions", dict(zip(alias.values(), answers.values(), strict=True)), fenced=True)
        return [conditions, Stage("states", states, fenced=True)], [f"s.{name}" for name in states]

    def _check_tables(self) -> None:
        dialect, entries = self._dialect, self._forest.entries
        limit = min(MAX_SQL_TABLE_ENTRIES, (dialect.max_statement_bytes or 10**12) // _LEAST_BYTES_AN_ENTRY)
        if entries > limit:
            raise TooLargeForSql(
                f"the points per variable need tables of {entries:,} numbers, "
                f"and the limit for {dialect.name} is {limit:,}. {_REMEDY_FOR_POINTS}"
            )
        widest = max((len(block.conditions) for block in self._forest.blocks), default=0)
        if widest > _MAX_NESTED_CASES and dialect.lookup_form is None:
            raise TooLargeForSql(
                f"the way to one leaf uses {widest} variables, "
                f"and the limit for {dialect.name} is {_MAX_NESTED_CASES}. {_REMEDY_FOR_POINTS}"
            )

    def _search(self, tests: Sequence[str], table: Sequence[float]) -> str:
        """A table as nested CASEs, for an engine without arrays."""
        branches = []
        while tests:
            half = len(table) // 2
            *tests, test = tests
            if table[half:] != table[:half]:
                branches.append((test, self._search(tests, table[half:])))
            table = table[:half]
        return self._case(branches, self._dialect.double(table[0]))

    def _tree(self, tree: Tree) -> str:
        """The child whose CASE nests deeper carries on its parent's CASE, so even a deep tree nests little."""
        built: list[tuple[int, list[tuple[str, str]], str]] = []  # Nesting, branches, otherwise.
        for split, value in zip(reversed(tree.splits), reversed(tree.values), strict=True):
            if split is None:
                built.append((0, [], self._units(value)))
                continue
            inner, outer = built.pop(), built.pop()
            condition = self._forest.opposite(self._forest.going_right[split])
            if inner[0] > outer[0]:
                inner, outer, condition = outer, inner, self._forest.going_right[split]
            branch = (self._test(condition), self._case(*inner[1:]))
            built.append((max(inner[0] + 1, outer[0]), [branch, *outer[1]], outer[2]))
        nesting, branches, otherwise = built.pop()
        if nesting > _MAX_NESTED_CASES:
            raise TooLargeForSql(
                f"a tree needs {nesting} nested CASEs, and the limit is {_MAX_NESTED_CASES}. {_REMEDY}"
            )
        return self._case(branches, otherwise)

    def _case(self, branches: Sequence[tuple[str, str]], otherwise: str) -> str:
        return self._first_of(branches, otherwise) if branches else otherwise

    def _among(self, condition: Condition) -> str:
        edges = edges_of(condition.members)
        end = self._forest.features[condition.feature].bins.ordinary_count
        runs = [
            (first, None if after == end else after - 1) for first, after in zip(edges[::2], edges[1::2], strict=True)
        ]
        return self.expression("among")(f"s.b{condition.feature}", runs)

    def _units(self, log_odds: float) -> str:
        return self._dialect.double(round(UNITS * log_odds))

    @staticmethod
    def _sum(addends: Sequence[str]) -> str:
        return sum_sql([f"\n  {addend}" for addend in addends] if len(addends) > 1 else addends)

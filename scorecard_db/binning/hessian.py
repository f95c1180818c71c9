"""The exact gradient and Hessian of a design, as sums over the table of codes."""

from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement
from typing import Protocol

import numpy as np

from scorecard_db.batches import batched
from scorecard_db.data.sums import RESULT_COLUMNS, first_row, sums_by
from scorecard_db.engines import Engine
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Design, Term
from scorecard_db.numerics.packing import Packing
from scorecard_db.sql import render

MOST_MULTIPLIED = 2
"""A term with more coefficients, such as a category's indicators, costs less to sum by its codes."""
_TILE = 38
"""A square of pairs that fills a statement, and so keeps down the columns that each has to work out."""


class PackedCodes(Protocol):
    """What these sums need of a table of codes."""

    engine: Engine
    packing: Packing
    valued: list[int]

    def linear_sql(self, columns: Mapping[int, Floats]) -> str: ...

    def sql(self, name: str, *arguments: object) -> str: ...

    def product(self, *factors: str) -> str: ...


def second_order_sums(table: PackedCodes, fitted: str, design: Design) -> tuple[float, Floats]:
    """The total loss, and its Hessian with the gradient as a last row. `fitted` is from train/fitted.sql."""
    grouped = [term for term in design.terms if term.size > MOST_MULTIPLIED and term.column not in table.valued]
    multiplied = [term for term in design.terms if term not in grouped]
    columns = ["1", *(table.linear_sql({term.column: entries}) for term in multiplied for entries in term.basis.T)]
    # The last one's products with the others are the gradient.
    expressions = [*(table.product("root_hessian", column) for column in columns), table.sql("scaled_residual")]
    at, sums = [*design.positions(multiplied), design.size], np.zeros((design.size + 1, design.size + 1))
    loss, sums[np.ix_(at, at)] = _products(table, fitted, expressions)

    packing, packs = table.packing, table.packing.packs_of(term.column for term in grouped)
    blocks = {pack: [term for term in grouped if packing.pack_of[term.column] == pack] for pack in packs}
    places = {pack: design.positions(terms)[1:] for pack, terms in blocks.items()}
    bases = {pack: _by_pack_value(table, terms) for pack, terms in blocks.items()}
    measures = [table.product("root_hessian", table.sql("bracketed", expression)) for expression in expressions]
    for pack, found in zip(packs, sums_by(table.engine, fitted, [f"p{pack}" for pack in packs], measures), strict=True):
        block = found.sums @ bases[pack][found.keys]
        sums[np.ix_(at, places[pack])], sums[np.ix_(places[pack], at)] = block, block.T

    pairs, width = list(combinations_with_replacement(packs, 2)), max(packing.pack_sizes)
    keys = [table.sql("pair_key", first, second, width) for first, second in pairs]
    for (first, second), found in zip(pairs, sums_by(table.engine, fitted, keys, measures[:1]), strict=True):
        block = bases[first][found.keys // width].T * found.sums[0] @ bases[second][found.keys % width]
        sums[np.ix_(places[first], places[second])], sums[np.ix_(places[second], places[first])] = block, block.T
    return loss, sums


def _products(table: PackedCodes, fitted: str, expressions: Sequence[str]) -> tuple[float, Floats]:
    """The total loss, and the sum of each pair's product but the last one's square."""
    pairs = list(combinations_with_replacement(range(len(expressions)), 2))[:-1]
    pairs.sort(key=lambda pair: (pair[0] // _TILE, pair[1] // _TILE))
    products = np.zeros((len(expressions), len(expressions)))
    for some in batched(pairs, RESULT_COLUMNS):
        used = {position: expressions[position] for position in sorted({end for pair in some for end in pair})}
        sql = render("train/hessian.sql", table.engine.dialect, fitted=fitted, design=used, pairs=some)
        (first, second), (loss, *sums) = np.transpose(some), first_row(table.engine.fetch(sql))
        products[first, second] = products[second, first] = sums
    return float(loss), products


def _by_pack_value(table: PackedCodes, terms: Sequence[Term]) -> Floats:
    """The terms' basis at each value of a packed column, as [value, coefficient]."""
    return np.hstack([term.basis[table.packing.codes[term.column]] for term in terms])

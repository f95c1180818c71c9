"""The working set: weighted patterns of bin codes, on which Python takes the loss and its derivatives."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy, deepcopy
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import NDArray

from scorecard_db.losses import LOSSES, Loss
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Design, Effects, Gradient, Term
from scorecard_db.numerics.packing import Packing
from scorecard_db.numerics.quadratic import Quadratic

CELLS_A_CHUNK = 500_000
WIDEST_PACK = 4_500
"""Holds the fine bins of two variables, in a table that still fits the processor's nearest cache."""
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class Patterns:
    def __init__(
        self,
        codes: Sequence[NDArray[np.uint16]],
        sizes: Sequence[int],
        values: Mapping[int, Floats],
        share: Floats,
        target: Floats,
        *,
        loss: Loss,
        complete: bool,
        loss_within: float = 0.0,
    ) -> None:
        """`target` is each pattern's mean, and `loss_within` the squared loss about those means."""
        self.values, self.share, self.target = values, share, target
        self.loss, self.loss_within = LOSSES[loss], loss_within if LOSSES[loss].is_quadratic else 0.0
        self._offset: Floats | float = 0.0
        self.complete = complete
        """Whether they stand for every row exactly, and are not a sample."""
        self.packing = Packing(sizes, min(WIDEST_PACK, len(share) / 8))
        self._last: tuple[list[Term], Floats, Floats] | None = None
        self._last_margins: tuple[Effects, Floats] | None = None
        self._packs = _packed(codes, self.packing)

    def with_offset(self, offset: Floats) -> "Patterns":
        """The same patterns, whose loss and its derivatives take each margin plus its offset."""
        moved = copy(self)
        moved._offset, moved._last = offset, None
        return moved

    def thinned(self, size: int) -> "Patterns":
        """About `size` of them, with shares that make up for the rest. Codes decide which, and not order.

        Equal patterns are kept or left together, so all are kept where frequent ones would unbalance the shares.
        """
        if len(self) <= 1.5 * size or self.values:
            return self
        mixed = reduce(lambda hashed, pack: (hashed + pack) * _GOLDEN_RATIO, self._packs, np.zeros(len(self)))
        chance = np.minimum(self.share * size, 1)
        kept, fewer = np.flatnonzero(mixed * 1e3 % 1 < chance), copy(self)
        fewer.share, fewer.target = self.share[kept] / chance[kept], self.target[kept]
        if abs(fewer.share.sum() / self.share.sum() - 1) > 4 / math.sqrt(size):
            return self
        fewer._packs, fewer._last, fewer.complete = [pack[kept] for pack in self._packs], None, False
        fewer._last_margins = None
        fewer._offset = np.broadcast_to(self._offset, len(self))[kept]
        return fewer

    def __len__(self) -> int:
        return len(self.share)

    def codes_of(self, column: int, rows: slice = slice(None)) -> NDArray[np.intp]:
        return self.packing.codes[column].take(self._packs[self.packing.pack_of[column]][rows], mode="clip")

    def margins(self, effects: Effects) -> Floats:
        """The last are kept, since a fit asks for the loss, the gradient and the Hessian at one point."""
        if self._last_margins and _are_equal(self._last_margins[0], effects):
            return self._last_margins[1].copy()
        margins = np.full(len(self), effects.intercept)
        for pack, table in self.packing.tables(effects.columns).items():
            margins += table.take(self._packs[pack], mode="clip")
        for column in effects.columns.keys() & self.values.keys():
            margins += effects.columns[column][-1] * self.values[column]
        if len(effects.columns) > 1:
            self._last_margins = deepcopy(effects), margins.copy()
        return margins

    def reach(self, effects: Effects) -> float:
        """The most that the columns' effects move any pattern's margin."""
        return float(np.abs(self.margins(effects._replace(intercept=0.0))).max())

    def mean_loss(self, margins: Floats) -> float:
        return self.loss.total(margins + self._offset, self.target, self.share) + self.loss_within

    def residuals(self, margins: Floats) -> Floats:
        """The mean loss's derivative in each pattern's margin."""
        return self.share * (self.loss.predict(margins + self._offset) - self.target)

    def irls_weights(self, margins: Floats) -> Floats:
        """The mean loss's second derivative in each pattern's margin."""
        return self.loss.irls_weights(margins + self._offset, self.share)

    def gradient(self, effects: Effects, columns: Iterable[int]) -> Gradient:
        loss, residuals = self.loss.total_and_residuals(self.margins(effects) + self._offset, self.target, self.share)
        return Gradient(loss + self.loss_within, self.sums(residuals, columns))

    def sums(self, measure: Floats, columns: Iterable[int]) -> Effects:
        """Sum a measure over the patterns: in all, by each column's code, and times each column's value."""
        columns = list(columns)
        by_pack = {
            pack: np.bincount(self._packs[pack], measure, self.packing.pack_sizes[pack]).astype(float, copy=False)
            for pack in self.packing.packs_of(columns)
        }
        by_column = {
            column: np.append(
                self.packing.by_code(column, by_pack[self.packing.pack_of[column]]),
                measure @ self.values[column] if column in self.values else 0.0,
            )
            for column in columns
        }
        return Effects(float(measure.sum()), by_column)

    def quadratic(self, design: Design, effects: Effects) -> Quadratic:
        loss, gradient = self.gradient(effects, design.columns)
        return Quadratic(loss, design.pull(gradient), self.hessian(design, effects))

    def hessian(self, design: Design, effects: Effects) -> Floats:
        """The last one is kept, since a fit and the checks around it often ask for the same."""
        irls_weights = self.irls_weights(self.margins(effects))
        if self._last is None or self._last[0] != design.terms or not np.array_equal(self._last[1], irls_weights):
            self._last = design.terms, irls_weights, self.gram(design, irls_weights)
        return self._last[2]

    def gram(self, design: Design, mass: Floats) -> Floats:
        """X' diag(mass) X, by whichever of two ways costs less."""
        # Two packs are cross-tabulated, and that table should not be larger than the patterns.
        narrow = Packing([self.packing.sizes[column] for column in design.columns], min(256, math.sqrt(len(self))))
        pairs = len(narrow.members) ** 2 / 2
        if self.values.keys() & design.columns or design.size * (2 + design.size / 40) < pairs * (
            3 + 15_000 / len(self)
        ):
            gram = np.zeros((design.size, design.size))
            for rows, matrix in self._design_matrix(design):
                matrix *= np.sqrt(mass[rows])
                gram += matrix @ matrix.T
            return gram
        return self._gram_by_crosstabs(design, mass, narrow)

    def _design_matrix(self, design: Design) -> Iterator[tuple[slice, Floats]]:
        """Yield the design matrix as [coefficient, pattern], a chunk of patterns at a time."""
        tables = [np.ascontiguousarray(term.basis.T) for term in design.terms]
        step = max(CELLS_A_CHUNK // design.size, 2_000)
        for start in range(0, len(self), step):
            rows = slice(start, start + step)
            matrix = np.empty((design.size, len(self.share[rows])))
            matrix[0] = 1
            for term, table in zip(design.terms, tables, strict=True):
                own = matrix[design.slices[term.name]]
                table.take(self.codes_of(term.column, rows), axis=1, out=own, mode="clip")
                if term.column in self.values:
                    own += term.basis[-1][:, None] * self.values[term.column][rows]
            yield rows, matrix

    def _gram_by_crosstabs(self, design: Design, mass: Floats, narrow: Packing) -> Floats:
        """Compute `gram` from two-way tables of the codes. `narrow` packs the design's terms."""
        bases = [np.hstack([design.terms[at].basis[narrow.codes[at]] for at in members]) for members in narrow.members]
        blocks = list(zip(_packed(list(map(self.codes_of, design.columns)), narrow), bases, strict=True))
        ends = np.cumsum([1, *(basis.shape[1] for basis in bases)]).tolist()
        gram = np.zeros((design.size, design.size))
        gram[0, 0] = mass.sum()
        cells = np.empty(len(self), dtype=np.intp)
        for first, (codes, basis) in enumerate(blocks):
            own, size = slice(ends[first], ends[first + 1]), len(basis)
            alone = np.bincount(codes, mass, size)
            gram[own, 0] = gram[0, own] = alone @ basis
            gram[own, own] = basis.T * alone @ basis
            widest = max(len(other) for other in bases[: first + 1])
            shifted = codes * widest
            for second, (other_codes, other) in enumerate(blocks[:first]):
                crosstab = np.bincount(np.add(shifted, other_codes, out=cells), mass, size * widest)
                block = basis.T @ crosstab.reshape(size, widest)[:, : len(other)] @ other
                gram[own, ends[second] : ends[second + 1]] = block
                gram[ends[second] : ends[second + 1], own] = block.T
        return gram


def _packed(codes: Sequence[NDArray[np.integer]], packing: Packing) -> list[NDArray[np.intp]]:
    return [
        reduce(add, (codes[column] * packing.stride[column] for column in members)).astype(np.intp, copy=False)
        for members in packing.members
    ]


def _are_equal(first: Effects, second: Effects) -> bool:
    if first.intercept != second.intercept or first.columns.keys() != second.columns.keys():
        return False
    return all(np.array_equal(entries, second.columns[column]) for column, entries in first.columns.items())

"""A model as terms: each is a matrix from one variable's coefficients to the weights of its bin codes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.quadratic import LinearConstraints, Quadratic


class Effects(NamedTuple):
    """A linear predictor, or a gradient with respect to one."""

    intercept: float
    columns: dict[int, Floats]
    """For each column, an entry a code, and last the slope on its value (which only `raw` has)."""


class Gradient(NamedTuple):
    loss: float
    effects: Effects


class PseudoCounts(NamedTuple):
    """Made-up rows that keep a pure bin's weight finite. Their margin is `offset` plus the bin's weight."""

    design: Floats
    share: Floats
    target: Floats
    offset: float


@dataclass(frozen=True, eq=False)
class Term:
    name: str
    column: int
    basis: Floats
    """[code or slope, coefficient]"""
    penalty: Floats
    """Adds x.penalty.x / 2 to the mean loss."""
    constraints: LinearConstraints
    pseudo_counts: PseudoCounts | None = None

    @classmethod
    def single(cls, column: int, entries: Floats) -> "Term":
        """One free coefficient on given effects."""
        return cls(str(column), column, entries[:, None], np.zeros((1, 1)), LinearConstraints.none(1))

    @property
    def size(self) -> int:
        return int(self.basis.shape[1])


class Design:
    """The intercept, then each term's coefficients."""

    def __init__(self, terms: Sequence[Term], tie_break: Floats | None = None) -> None:
        self.terms = list(terms)
        self.tie_break = tie_break
        """[direction, coefficient]: directions that the rows leave open, held at zero by a slight penalty."""
        ends = np.cumsum([1, *(term.size for term in terms)]).tolist()
        self.slices = {term.name: slice(ends[index], ends[index + 1]) for index, term in enumerate(terms)}
        self.size: int = ends[-1]

    @property
    def columns(self) -> list[int]:
        return [term.column for term in self.terms]

    def without(self, removed: Term) -> "Design":
        return Design([term for term in self.terms if term is not removed])

    def positions(self, terms: Sequence[Term]) -> list[int]:
        """The positions of the intercept and of these terms' coefficients."""
        return [0, *(position for term in terms for position in range(self.size)[self.slices[term.name]])]

    def effects(self, x: Floats) -> Effects:
        return Effects(float(x[0]), {term.column: term.basis @ x[self.slices[term.name]] for term in self.terms})

    def nearest(self, effects: Effects) -> Floats:
        """The coefficients that come closest to effects of other terms on the same codes."""
        own = (np.linalg.lstsq(term.basis, effects.columns[term.column])[0] for term in self.terms)
        return np.concatenate([[effects.intercept], *own])

    def pull(self, gradient: Effects) -> Floats:
        """The gradient with respect to the coefficients."""
        return np.concatenate([[gradient.intercept], *(gradient.columns[t.column] @ t.basis for t in self.terms)])

    def penalty(self, x: Floats, hessian: bool = False) -> Quadratic:
        loss, gradient = 0.0, np.zeros(self.size)
        second = np.zeros((self.size, self.size)) if hessian else None
        for term in self._penalised:
            own = self.slices[term.name]
            gradient[own] = term.penalty @ x[own]
            loss += float(gradient[own] @ x[own]) / 2
            if second is not None:
                second[own, own] = term.penalty
            if pseudo_counts := term.pseudo_counts:
                margin = pseudo_counts.offset + pseudo_counts.design @ x[own]
                chance = expit(margin)
                loss += float(pseudo_counts.share @ (np.logaddexp(0, margin) - pseudo_counts.target * margin))
                gradient[own] += (pseudo_counts.share * (chance - pseudo_counts.target)) @ pseudo_counts.design
                if second is not None:
                    second[own, own] += (
                        pseudo_counts.design.T * (pseudo_counts.share * chance * (1 - chance)) @ pseudo_counts.design
                    )
        if self.tie_break is not None:
            along = self.tie_break @ x
            loss, gradient = loss + float(along @ along) / 2, gradient + along @ self.tie_break
            if second is not None:
                second += self.tie_break.T @ self.tie_break
        return Quadratic(loss, gradient, second)

    @cached_property
    def constraints(self) -> LinearConstraints:
        lower = np.concatenate([np.zeros(0), *(term.constraints.lower for term in self.terms)])
        upper = np.concatenate([np.zeros(0), *(term.constraints.upper for term in self.terms)])
        matrix, row = np.zeros((len(lower), self.size)), 0
        for term in self.terms:
            matrix[row : row + len(term.constraints), self.slices[term.name]] = term.constraints.matrix
            row += len(term.constraints)
        return LinearConstraints(matrix, lower, upper)

    @cached_property
    def _penalised(self) -> list[Term]:
        return [term for term in self.terms if term.pseudo_counts or term.penalty.any()]


class AllRows(Protocol):
    """What a fit asks of the rows. Each answer is a mean over them, without the penalty."""

    def gradient(self, effects: Effects, columns: Iterable[int]) -> Gradient: ...

    def quadratic(self, design: Design, effects: Effects) -> Quadratic: ...

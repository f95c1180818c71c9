"""One variable's fit given all the others, from a quadratic model of the log-likelihood. No step reads the rows.

Each variable on the card is held to a few directions, such as its steps, and is free to move along those. So the
variable in hand is credited only with what the others cannot make up for.
"""

from typing import NamedTuple

import numpy as np

from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Design, Effects


class Directions(NamedTuple):
    basis: Floats
    """[coefficient of the variable's fine bins, direction]"""
    prior: Floats
    """The precision of each direction."""


class Likelihood(NamedTuple):
    """A log-likelihood of pull.x - x.information.x / 2."""

    information: Floats
    pull: Floats

    def along(self, basis: Floats) -> "Likelihood":
        return Likelihood(basis.T @ self.information @ basis, self.pull @ basis)

    def mode(self, prior: Floats) -> Floats:
        """Under independent normal priors of these precisions."""
        return np.asarray(np.linalg.solve(self.information + np.diag(prior), self.pull), dtype=float)

    def gain(self, prior: Floats) -> float:
        """The log-likelihood that the mode is expected to add on new rows."""
        x = self.mode(prior)
        return float(f"{(self.pull @ x - prior @ x**2) / 2:.6g}")

    def degrees(self, prior: Floats) -> Floats:
        """For each coefficient, the share that the rows set, and not the prior."""
        return np.asarray(1 - prior * np.linalg.inv(self.information + np.diag(prior)).diagonal())

    def log_bayes_factor(self, prior: Floats, dispersion: float) -> float:
        """For the prior, against all coefficients being 0."""
        log_volume = np.linalg.slogdet(self.information + np.diag(prior))[1] - np.log(prior).sum()
        return float(self.pull @ self.mode(prior) / dispersion - log_volume) / 2


class Backfit:
    def __init__(self, design: Design, whole: Likelihood) -> None:
        """`whole` covers every candidate's fine bins. The card starts with only the intercept."""
        self.design, self._whole = design, whole
        self.card: dict[str, Directions] = {}
        self._products: dict[str, Floats] = {}

    def put(self, name: str, directions: Directions) -> None:
        self.card[name] = directions
        self._products[name] = self._whole.information[:, self.design.slices[name]] @ directions.basis

    def given_others(self, name: str) -> Likelihood:
        """Of one candidate's fine bins, whether or not it is on the card."""
        own, (products, others) = self.design.slices[name], self._joint([each for each in self.card if each != name])
        explained = np.linalg.solve(others.information, products[own].T)
        information = self._whole.information[own, own] - products[own] @ explained
        return Likelihood(information, self._whole.pull[own] - others.pull @ explained)

    def effects(self) -> Effects:
        """The card's mode."""
        joint = self._joint(list(self.card))[1]
        sizes = [len(each.prior) for each in self.card.values()]
        intercept, *parts = np.split(np.linalg.solve(joint.information, joint.pull), np.cumsum([1, *sizes])[:-1])
        terms = {term.name: term for term in self.design.terms}
        columns = {
            terms[name].column: terms[name].basis @ (directions.basis @ part)
            for (name, directions), part in zip(self.card.items(), parts, strict=True)
        }
        return Effects(float(intercept[0]), columns)

    def _joint(self, names: list[str]) -> tuple[Floats, Likelihood]:
        """For the intercept and these variables' directions: the whole information times them, and their posterior."""
        products = np.hstack([self._whole.information[:, :1], *(self._products[name] for name in names)])
        blocks = [(self.card[name].basis, self.design.slices[name]) for name in names]
        information = np.vstack([products[:1], *(basis.T @ products[own] for basis, own in blocks)])
        information += np.diag(np.concatenate([[0], *(self.card[name].prior for name in names)]))
        pull = np.concatenate([self._whole.pull[:1], *(self._whole.pull[own] @ basis for basis, own in blocks)])
        return products, Likelihood(information, pull)

"""One variable's fit given all the others, from a quadratic model of the log-likelihood. No step reads the rows.

Each variable on the card is held to a few directions, such as its steps, and is free to move along those. So the
variable in hand is credited only with what the others cannot make up for.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.numerics.design import Design, Effects
from scorecard_db.numerics.information import INTERCEPT, Information, Name, parts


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
        """The posterior mode of the coefficients, under independent normal priors of these precisions."""
        return np.asarray(np.linalg.solve(self.information + np.diag(prior), self.pull), dtype=float)

    def gain(self, prior: Floats) -> float:
        """The log-likelihood that the mode is expected to add on new rows."""
        x = self.mode(prior)
        return float(f"{(self.pull @ x - prior @ x**2) / 2:.6g}")

    def degrees(self, prior: Floats) -> Floats:
        """Each coefficient's effective degrees of freedom: the share of it that the rows set, and not the prior."""
        return np.asarray(1 - prior * np.linalg.inv(self.information + np.diag(prior)).diagonal())

    def log_bayes_factor(self, prior: Floats, dispersion: float) -> float:
        """The log Bayes factor for this prior, against all the coefficients being 0."""
        log_volume = np.linalg.slogdet(self.information + np.diag(prior))[1] - np.log(prior).sum()
        return float(self.pull @ self.mode(prior) / dispersion - log_volume) / 2


class Backfit:
    def __init__(self, design: Design, information: Information, pull: Floats) -> None:
        """These cover every candidate's fine bins. The card starts with only the intercept."""
        self.design, self._information, self._pull = design, information, pull
        self.card: dict[str, Directions] = {}
        # The quadratic model in all the directions that were ever put on the card, and the place of the latest.
        self._shared, self._joint = np.zeros((len(information.across), 0)), Likelihood(np.zeros((0, 0)), np.zeros(0))
        self._places: dict[Name, Indices] = {}
        self._add(INTERCEPT, Directions(np.ones((1, 1)), np.zeros(1)))

    def put(self, name: str, directions: Directions) -> None:
        self.card[name] = directions
        self._add(name, directions)

    def given_others(self, name: str) -> Likelihood:
        """The likelihood of one candidate's fine bins given the other variables, whether or not it is on the card."""
        block, (places, others) = self._information.blocks[name], self._of([each for each in self.card if each != name])
        products = self._shared[block.shared][:, places]
        explained = np.linalg.solve(others.information, products.T)
        information = block.own - block.loadings @ (products @ explained) @ block.loadings.T
        return Likelihood(
            information, self._pull[self.design.slices[name]] - block.loadings @ (others.pull @ explained)
        )

    def effects(self) -> Effects:
        """The card's mode."""
        (places, joint), x = self._of(self.card), np.zeros(len(self._joint.pull))
        x[places] = np.linalg.solve(joint.information, joint.pull)
        terms = {term.name: term for term in self.design.terms}
        columns = {
            terms[name].column: terms[name].basis @ (directions.basis @ x[self._places[name]])
            for name, directions in self.card.items()
        }
        return Effects(float(x[0]), columns)

    def _add(self, name: Name, directions: Directions) -> None:
        block, basis, known = self._information.blocks[name], directions.basis, len(self._joint.pull)
        shared = block.loadings.T @ basis
        across, own = shared.T @ self._shared[block.shared], basis.T @ block.own @ basis + np.diag(directions.prior)
        pull = np.append(self._joint.pull, self._pull[parts(self.design)[name]] @ basis)
        self._joint = Likelihood(np.block([[self._joint.information, across.T], [across, own]]), pull)
        self._shared = np.hstack([self._shared, self._information.across[:, block.shared] @ shared])
        self._places[name] = np.arange(known, len(pull))

    def _of(self, names: Iterable[str]) -> tuple[Indices, Likelihood]:
        """The places of the intercept and of these variables' directions, and their posterior."""
        places = np.concatenate([self._places[name] for name in (INTERCEPT, *names)])
        return places, Likelihood(self._joint.information[np.ix_(places, places)], self._joint.pull[places])

"""Scorecard regressions written from their definitions, on dense matrices, with no code from the package."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import linalg, optimize
from scipy.special import expit

BINS = {
    "grade": {"cuts": [1, 2, 3, 4, 5, 6, 7]},
    "age": {"cuts": [25, 35, 50, 62]},
    "income": {"cuts": [20, 30, 45]},
    "home": {"groups": [["own"], ["mortgage"], ["rent", "parents"]]},
}
TARGETS = {"logistic": "bad", "linear": "spend"}


def applicants(rows=3000, seed=0):
    """Four related variables, one with gaps, a binary and a continuous target, and fractional weights."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 75, rows)
    income = np.exp(rng.normal(3.0 + age / 120, 0.45)).round(1)
    grade = np.clip((rng.uniform(-1, 9, rows) + (45 - age) / 30).astype(int), 0, 7)
    home = rng.choice(["own", "mortgage", "rent", "parents"], rows, p=[0.2, 0.35, 0.35, 0.1])
    gap = rng.random(rows) < 0.08
    zigzag = np.array([-0.5, 0.1, -0.3, 0.2, 0.1, 0.5, 0.0, 0.6])
    margin = -1.1 + zigzag[grade] - (age - 45) / 35 + np.where(gap, 0.5, 3.4 - np.log(income)) + 0.5 * (home == "rent")
    return pd.DataFrame(
        {
            "grade": grade,
            "age": age,
            "income": np.where(gap, np.nan, income),
            "home": home,
            "bad": (rng.random(rows) < expit(margin)).astype(int),
            "spend": 3 + margin + rng.normal(0, 1, rows),
            "w": rng.uniform(0.2, 3, rows),
        }
    )


def bin_ids(column, options):
    if "groups" in options:
        return column.map({value: i for i, group in enumerate(options["groups"]) for value in group}).to_numpy()
    return np.where(column.isna(), -1, np.searchsorted(options["cuts"], column, side="right"))


def woe_column(ids, y, w, loss):
    """Each row's weight of evidence."""
    sums = pd.DataFrame({"total": w * y, "count": w}).groupby(ids).transform("sum")
    if loss == "linear":
        return (sums["total"] / sums["count"]).to_numpy() - np.average(y, weights=w)
    return np.log(sums["total"] / (w @ y) / ((sums["count"] - sums["total"]) / (w @ (1 - y)))).to_numpy()


@dataclass
class Regression:
    design: np.ndarray
    y: np.ndarray
    w: np.ndarray
    loss: str

    def evaluate(self, x):
        """The mean loss and its gradient. The linear loss is half the squared error."""
        margin, share = self.design @ x, self.w / self.w.sum()
        if self.loss == "linear":
            return share @ (margin - self.y) ** 2 / 2, self.design.T @ (share * (margin - self.y))
        losses = np.logaddexp(0, margin) - self.y * margin
        return share @ losses, self.design.T @ (share * (expit(margin) - self.y))

    def curvature(self, x):
        margin = self.design @ x
        variance = expit(margin) * expit(-margin) if self.loss == "logistic" else 1
        return self.design.T * (variance * self.w / self.w.sum()) @ self.design

    def solve(self):
        x = np.zeros(self.design.shape[1])
        for _ in range(30):
            step = np.linalg.lstsq(self.curvature(x), self.evaluate(x)[1], rcond=1e-12)[0]
            x -= step
            if np.abs(step).max() < 1e-11:
                return x
        raise AssertionError("the oracle did not converge")


class DummyFit:
    """An intercept and a weight for each bin that has rows, under centring and the JSON constraints."""

    def __init__(self, frame, bins, constraints=(), loss="logistic", weight=None):
        w = frame[weight].to_numpy() if weight else np.ones(len(frame))
        ids = {name: bin_ids(frame[name], options) for name, options in bins.items()}
        self.terms = [(name, int(bin_id)) for name in bins for bin_id in np.unique(ids[name])]
        design = np.column_stack([np.ones(len(frame)), *(ids[name] == bin_id for name, bin_id in self.terms)])
        self.regression = Regression(design, frame[TARGETS[loss]].to_numpy(float), w, loss)
        shares = w @ design / w.sum()
        # Each row reads: coefficients @ x = value, or coefficients @ x >= value.
        self.equal = [
            (shares * np.array([False, *(term[0] == name for term in self.terms)]), 0.0)
            for name, options in bins.items()
            if options.get("center", True)
        ]
        self.at_least = []
        for constraint in constraints:
            if constraint["name"] in bins:
                self._add(constraint)

    def _add(self, constraint):
        def unit(bin_id):
            return np.eye(len(self.terms) + 1)[1 + self.terms.index((constraint["name"], int(bin_id)))]

        def read(entries):
            return [(unit(entry.split(":")[0]), float(entry.split(":")[1])) for entry in entries]

        for key, sign in (("<", 1), (">", -1)):
            for chain in constraint.get(key, ()):
                self.at_least += [(sign * (unit(right) - unit(left)), 0.0) for left, right in pairwise(chain)]
        self.equal += read(constraint.get("=", ()))
        self.at_least += read(constraint.get("LO", ()))
        self.at_least += [(-row, -value) for row, value in read(constraint.get("UP", ()))]
        for (first, a), (second, b) in map(read, constraint.get("%", ())):
            self.equal.append((b * first - a * second, 0.0))
        for difference in constraint.get("difference", ()):
            row = unit(difference["bins"][0]) - unit(difference["bins"][1])
            bounds = [(sign, difference[key]) for key, sign in (("min", 1), ("max", -1)) if key in difference]
            self.at_least += [(sign * row, sign * value) for sign, value in bounds]

    def _matrix(self, rows):
        return np.array([row for row, _ in rows]).reshape(-1, len(self.terms) + 1), np.array([v for _, v in rows])

    def feasible(self):
        (equal, values), (at_least, bounds) = self._matrix(self.equal), self._matrix(self.at_least)
        return optimize.linprog(np.zeros(equal.shape[1]), -at_least, -bounds, equal, values, (None, None)).success

    def solve(self):
        """By SLSQP inside the equalities, since it cannot take dependent ones."""
        (equal, values), (at_least, bounds) = self._matrix(self.equal), self._matrix(self.at_least)
        start, free = np.linalg.lstsq(equal, values)[0], linalg.null_space(equal) if len(equal) else np.eye(1)

        def objective(z):
            loss, gradient = self.regression.evaluate(start + free @ z)
            return 100 * loss, 100 * free.T @ gradient

        ranges = optimize.LinearConstraint(at_least @ free, bounds - at_least @ start - 1e-10) if len(bounds) else ()
        found = optimize.minimize(
            objective, np.zeros(free.shape[1]), jac=True, method="SLSQP", constraints=ranges, tol=1e-14
        )
        return start + free @ found.x

    def least_loss(self):
        return self.regression.evaluate(self.solve() if self.at_least else self.regression.solve())[0]

    def read(self, card):
        """The card's intercept and weights, in the oracle's order."""
        weights = card.table().set_index(["variable", "bin_id"])["weight"]
        return np.array([card.record.intercept, *weights[self.terms]])

    def assert_kkt(self, x):
        (equal, values), (at_least, bounds) = self._matrix(self.equal), self._matrix(self.at_least)
        assert np.abs(equal @ x - values).max() <= 1e-9
        assert np.all(at_least @ x - bounds >= -1e-9)
        # Stationarity, the multipliers' signs and complementary slackness: the gradient is in the active rows' cone.
        cone = np.vstack([equal, -equal, at_least[at_least @ x - bounds <= 1e-9]])
        assert optimize.nnls(cone.T, self.regression.evaluate(x)[1])[1] < 1e-7

"""How hard to smooth each variable, and whether to keep it, from the marginal likelihood.

A variable's bin weights have a Gaussian prior, whose precision is its `smoothing`. MacKay's fixed point finds that
from the Laplace approximation, so there is no cross-validation and nothing is random.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.backfitting import Backfit, Directions, Likelihood
from scorecard_db.numerics.design import Design, Effects, Term
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.numerics.information import INTERCEPT, Covariance, Information

LINE_SHARE = 0.6
"""Of a numeric variable's prior variance. The rest is a random walk."""
LEAST_SPREAD = 0.7
"""A variable whose rows nearly all share one value has less to give, and gets no wider a prior to make up for it."""
FIRST_SPREAD = 0.2
SHARED_DEGREES = 1.0
"""The weight, in degrees of freedom, with which every variable's prior is drawn to the typical one."""
LEAST_TYPICAL_SPREAD = 0.05
LEAST_LOG_BAYES_FACTOR = 1.5
MATERIAL_GAIN = 2e-4
"""Short of that Bayes factor, a variable must be more likely real than not, and take this share off the loss."""
MADE_UP_REAL = 0.5
"""Pseudo-counts: this many real candidates, and one of noise, steady the share of real ones."""
TELLING_SPREAD = 0.3
"""The size of effect, in log-odds, by which real candidates are told from noise."""
PROOF_OF_ANY = 2.5
"""The log Bayes factor that the candidates need together, against all of them being noise."""
NEAR_COPY = 0.99
ROUNDS = 7
FIRST_DROPPING_ROUND = 4
FRESH_HESSIAN = (0, 1, 3, 5)
EXACT_GRADIENT = (4,)
MOST_CORRECTIONS = 5
STEP_TOLERANCE = 0.01
"""The share of a Newton step's gain that its corrections may leave out."""


def prior_basis(count: Floats, ordered: bool) -> Floats:
    """[bin, coefficient], such that standard normal coefficients give weights of variance 1 over the population."""
    if len(count) < 2:
        return np.zeros((len(count), 0))
    count = count if np.count_nonzero(count) > 1 else np.ones(len(count))
    share, filled = count / count.sum(), np.flatnonzero(count)
    if not ordered:
        return np.eye(len(count)) / math.sqrt(max(1 - share @ share, LEAST_SPREAD / 2))
    # Normal scores let the curve move fastest in the tails, as risk does. An empty bin stays by its neighbours.
    place = ndtri(np.clip(np.cumsum(share) - share / 2, 1e-3, 1 - 1e-3))
    rise = np.maximum(np.diff(np.interp(np.arange(len(count)), filled, place[filled])), 1e-4)
    sums = np.tri(len(count), len(count) - 1, -1)
    centred = sums - share @ sums
    spread = centred.T * share @ centred
    line = np.outer(rise, rise) / max(rise @ spread @ rise, LEAST_SPREAD)
    walk = np.diag(rise) / max(rise @ spread.diagonal(), LEAST_SPREAD / 2)
    return np.asarray(centred @ np.linalg.cholesky(LINE_SHARE * line + (1 - LINE_SHARE) * walk))


class Smoothed(NamedTuple):
    term: Term
    """Its penalty is diagonal, and 0 on the coefficients that are smoothed."""
    size: int
    """How many of its first coefficients are smoothed."""
    smoothing: float | None
    """None to learn it."""
    kept: bool

    def prior(self, smoothing: float, rows: float) -> Floats:
        """The precision of each coefficient."""
        prior: Floats = rows * self.term.penalty.diagonal()
        prior[: self.size] = smoothing
        return prior


class Removal(NamedTuple):
    name: str
    gain: float
    """The log-likelihood that it was expected to add."""
    copy_of: str | None = None


class Posterior:
    """The joint posterior of all the variables' coefficients, taken as normal about the mode x.

    Precisions count rows, as `smoothing` does.
    """

    _information: Information
    _covariance: Covariance
    _all_candidates: tuple[Design, Information]

    def __init__(self, fitter: Fitter, variables: Sequence[Smoothed], rows: float) -> None:
        self.fitter, self.variables, self.rows = fitter, list(variables), rows
        self.design = Design([each.term for each in variables])
        self.x = fitter.origin(self.design)
        self.smoothing = {
            each.term.name: 1 / FIRST_SPREAD**2 if each.smoothing is None else max(each.smoothing, 0.01)
            for each in variables
        }
        self.dispersion = 1.0
        """The variance of a row's residual, under the linear loss."""
        self._typical_variance, self._log_odds_of_real = FIRST_SPREAD**2, 0.0
        self._prior = np.zeros(0)

    @property
    def effects(self) -> Effects:
        return self.design.effects(self.x)

    def learn(self, screened_out: int) -> list[Removal]:
        """Finds the smoothing and the mode, and gives the variables that it dropped."""
        dropped: list[Removal] = []
        for round_number in range(ROUNDS):
            self._step(round_number in FRESH_HESSIAN, round_number in EXACT_GRADIENT)
            if round_number == FIRST_DROPPING_ROUND:
                self._all_candidates = self.design, self._information
                self._weigh_candidates(screened_out)
            if round_number >= FIRST_DROPPING_ROUND:
                dropped += self._drop_copies() + self._drop(None)
            if round_number:
                self._update_smoothing()
        self._step(fresh_hessian=False, exact_gradient=False)
        return dropped

    def shrink_to(self, most: float) -> list[Removal]:
        """Drop variables until `most` are left, and return those dropped.

        They go a few at a time, since those that stay take over their work.
        """
        dropped: list[Removal] = []
        while len(self.variables) > most and not all(each.kept for each in self.variables):
            dropped += self._drop(max(most, math.floor(0.8 * len(self.variables))))
            self._update_smoothing()
            self._step(fresh_hessian=True, exact_gradient=len(self.variables) <= most)
        return dropped

    def backfit(self) -> Backfit:
        """Over all the candidates, about the mode. Each variable that is still in is on its card as one curve."""
        design, information = self._all_candidates
        x = np.zeros(design.size)
        x[design.positions(self.design.terms)] = self.x
        gradient = design.pull(self.fitter.estimated_gradient(self.effects, design.columns).effects)
        backfit = Backfit(design, information, information.times(design, x) - self.rows * gradient)
        for each in self.variables:
            own = self.x[self.design.slices[each.term.name]]
            curve = own / np.linalg.norm(own) if own.any() else np.eye(len(own))[0]
            backfit.put(each.term.name, Directions(curve[:, None], np.array([self.prior(each) @ curve**2])))
        return backfit

    def prior(self, variable: Smoothed) -> Floats:
        return variable.prior(self.smoothing[variable.term.name], self.rows)

    def earns_a_place(self, variable: Smoothed, given_others: Likelihood) -> bool:
        """Whether to keep a variable: its Bayes factor is large, or it is probably real and should gain enough."""
        prior = self.prior(variable)
        as_learned = given_others.log_bayes_factor(prior, self.dispersion)
        if as_learned + min(self._log_odds_of_real, 0) >= LEAST_LOG_BAYES_FACTOR:
            return True
        # Only an effect of an ordinary size can speak against a weak variable: a tiny one would fit any rows.
        ordinary = min(self.smoothing[variable.term.name], self.dispersion / FIRST_SPREAD**2)
        as_ordinary = given_others.log_bayes_factor(variable.prior(ordinary, self.rows), self.dispersion)
        is_material = given_others.gain(prior) >= MATERIAL_GAIN * self.fitter.null_loss * self.rows
        return is_material and as_ordinary + self._log_odds_of_real > 0

    def _step(self, fresh_hessian: bool, exact_gradient: bool) -> None:
        """One damped Newton step to the mode under the current smoothing."""
        fitter, design, x, effects = self.fitter, self.design, self.x, self.effects
        prior = self._prior = np.concatenate([[0], *map(self.prior, self.variables)])
        irls_weights = self.rows * fitter.patterns.irls_weights(fitter.patterns.margins(effects))
        if fresh_hessian:
            self._information = Information(fitter.patterns, design, x, prior, irls_weights)
        found = (fitter.gradient if exact_gradient else fitter.estimated_gradient)(effects, design.columns)
        self._covariance = Covariance(self._information, design, prior)
        step = self._newton_step(self.rows * design.pull(found.effects) + prior * x, irls_weights)

        def objective(at: Floats) -> float:
            return self.rows * fitter.estimated_loss(design.effects(at)) + float(prior @ at**2) / 2

        here = objective(x)
        for _ in range(20):
            if objective(x + step) <= here:
                self.x = x + step
                break
            step /= 2
        if fitter.patterns.loss.is_quadratic:
            used = design.size - float(prior @ self._covariance.diagonal(design))
            squares = 2 * fitter.patterns.mean_loss(fitter.patterns.margins(self.effects))
            self.dispersion = min(max(squares * self.rows / max(self.rows - used, 1), 1e-6), 1.0)

    def _newton_step(self, gradient: Floats, irls_weights: Floats) -> Floats:
        """The Newton step.

        Where the covariance is approximate, conjugate gradients correct its step by the working set's Hessian.
        """
        design, patterns, residual = self.design, self.fitter.patterns, -gradient
        direction = self._covariance.times(design, residual)
        if self._information.is_exact:
            return direction
        step, remaining = np.zeros(design.size), float(residual @ direction)
        enough = STEP_TOLERANCE * remaining + 1e-9
        for _ in range(MOST_CORRECTIONS):
            if remaining <= enough:
                break
            sums = patterns.sums(irls_weights * patterns.margins(design.effects(direction)), design.columns)
            moved = design.pull(sums) + self._prior * direction
            length = remaining / float(direction @ moved)
            step, residual, before = step + length * direction, residual - length * moved, remaining
            correction = self._covariance.times(design, residual)
            remaining = float(residual @ correction)
            direction = correction + remaining / before * direction
        return step

    def _update_smoothing(self) -> None:
        """MacKay's update: a prior's variance is its coefficients' sum of squares over the number that are well set."""
        learned = [each for each in self.variables if each.smoothing is None and each.size]
        if not learned:
            return
        names, blocks = [each.term.name for each in learned], [self._smoothed(each) for each in learned]
        squares = np.array([self.x[own] @ self.x[own] for own in blocks])
        set_by_rows = 1 - self._prior * self._covariance.diagonal(self.design)
        degrees = np.array([max(float(set_by_rows[own].sum()), 1e-9) for own in blocks])
        for _ in range(5):
            variances = (squares + SHARED_DEGREES * self._typical_variance) / (degrees + SHARED_DEGREES)
            # Two made-up variables steady the typical variance where there are few.
            typical = np.exp(np.log([*variances, FIRST_SPREAD**2, FIRST_SPREAD**2]).mean())
            self._typical_variance = max(float(typical), LEAST_TYPICAL_SPREAD**2)
        self.smoothing.update(zip(names, (self.dispersion / variances).tolist(), strict=True))

    def _weigh_candidates(self, screened_out: int) -> None:
        """The odds that a candidate is real, by EM on the Bayes factors: the more noise, the more proof is asked.

        Each is judged alone, since variables that hide each other would look like noise beside the rest.
        """
        fitter, null = self.fitter, Effects(self.fitter.null_intercept, {})
        pull = -self.rows * self.design.pull(fitter.estimated_gradient(null, self.design.columns).effects)
        irls_weights = self.rows * fitter.patterns.irls_weights(fitter.patterns.margins(null))
        by_code, factors = fitter.patterns.sums(irls_weights, self.design.columns).columns, []
        for each in self.variables:
            term = each.term
            alone = Likelihood(term.basis.T * by_code[term.column] @ term.basis, pull[self.design.slices[term.name]])
            factors.append(alone.log_bayes_factor(each.prior(1 / TELLING_SPREAD**2, self.rows), 1.0))
        for _ in range(50):
            real = float(expit(self._log_odds_of_real + np.array(factors)).sum())
            self._log_odds_of_real = math.log((real + MADE_UP_REAL) / (len(factors) - real + screened_out + 1))
        # A small sample says little about the share, so the candidates together must first show that any is real.
        any_real = np.logaddexp(0, self._log_odds_of_real + np.array(factors)) - np.logaddexp(0, self._log_odds_of_real)
        self._log_odds_of_real += min(float(any_real.sum()) - PROOF_OF_ANY, 0)

    def _drop_copies(self) -> list[Removal]:
        """Copies would share one effect between them, and each would look useful for doubling its prior."""
        curves = {name: self.x[own] for name, own in self.design.slices.items()}
        raw = self._information.between(dict([(INTERCEPT, np.ones(1)), *curves.items()]))
        products = raw[1:, 1:] - np.outer(raw[0, 1:], raw[0, 1:]) / raw[0, 0]
        sizes = np.sqrt(np.maximum(products.diagonal(), 1e-300))
        ranked = sorted(range(len(sizes)), key=lambda at: (not self.variables[at].kept, -float(f"{sizes[at]:.3g}")))
        originals: list[int] = []
        copies = {}
        for at in ranked:
            alike = [other for other in originals if products[at, other] > NEAR_COPY * sizes[at] * sizes[other]]
            if alike and not self.variables[at].kept:
                copies[self.variables[at].term.name] = self.variables[alike[0]].term.name
            else:
                originals.append(at)
        for each in [each for each in self.variables if each.term.name in copies]:
            self._remove(each)
        self._compact()
        return [Removal(name, 0.0, original) for name, original in copies.items()]

    def _drop(self, down_to: float | None) -> list[Removal]:
        """Backward elimination, weakest first: to a given size, or else of those that add nothing."""
        dropped = []
        while len(self.variables) > (down_to or 0):
            weakest = next((each for each in self._by_gain() if down_to or not self.earns_a_place(*each[1:])), None)
            if weakest is None:
                break
            self._remove(weakest[1])
            dropped.append(Removal(weakest[1].term.name, weakest[0]))
        self._compact()
        return dropped

    def _by_gain(self) -> list[tuple[float, Smoothed, Likelihood]]:
        """The variables that may leave, weakest first."""
        found = []
        for each in reversed(self.variables):
            if not each.kept:
                x, likelihood = self.x[self.design.slices[each.term.name]], self._given_others(each)
                found.append((float(f"{(likelihood.pull @ x - self.prior(each) @ x**2) / 2:.6g}"), each, likelihood))
        return sorted(found, key=lambda each: each[0])

    def _remove(self, variable: Smoothed) -> None:
        """Sets its coefficients to 0. The others make up for that as far as they can."""
        self.x = self._covariance.remove(self.design, variable.term.name, self.x)
        self.variables = [each for each in self.variables if each is not variable]

    def _compact(self) -> None:
        if len(self.variables) < len(self.design.terms):
            kept = self.design.positions([each.term for each in self.variables])
            self.design, self.x = Design([each.term for each in self.variables]), self.x[kept]
            self._prior = self._prior[kept]

    def _given_others(self, variable: Smoothed) -> Likelihood:
        own = self.design.slices[variable.term.name]
        precision = self._covariance.precision(variable.term.name)
        return Likelihood(precision - np.diag(self._prior[own]), precision @ self.x[own])

    def _smoothed(self, variable: Smoothed) -> slice:
        start = self.design.slices[variable.term.name].start
        return slice(start, start + variable.size)

"""A Wide & Deep network that corrects the trees' margin z: q = sigmoid(MLP(x) + w.x + b + z).

It starts as no correction, and is stopped where its out-of-fold loss is least. One is trained for each fold, side by
side, so a labelled row's q comes from a network that never saw its label, and any other row's from their mean.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.special import ndtri

from scorecard_db.numerics.arrays import Floats
from scorecard_db.training.boosting.xgboost_training import FOLDS, Matrix, Training

Parameters = dict[str, Any]

_HIDDEN = (64, 32)
_ROWS_A_STEP = 256
_STEPS_A_CHECK = 20
_MOST_CHECKS = 100
_CHECKS_WITHOUT_GAIN = 5
_QUANTILES = 64
_MOST_INDICATORS = 32
_ROWS_AT_ONCE = 2_048
_OPTIMISER = optax.adamw(learning_rate=1e-3, weight_decay=1.0)


@dataclass(frozen=True)
class _Encoding:
    """A number becomes the normal score of its rank, and a category or a gap an indicator."""

    ranks: dict[int, tuple[Floats, Floats]]
    codes: dict[int, Floats]
    with_gaps: list[int]

    @classmethod
    def of(cls, training: Training) -> Self:
        ranks, codes, levels = {}, {}, (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        for index, (variable, column) in enumerate(zip(training.inputs.variables, training.matrix.T, strict=True)):
            if (categories := training.inputs.categories.get(variable.name)) is not None:
                codes[index] = np.arange(min(len(categories), _MOST_INDICATORS), dtype=float)
            elif len(present := column[~np.isnan(column)].astype(float)):
                values, place = np.unique(np.quantile(present, levels), return_inverse=True)
                ranks[index] = values, np.bincount(place, ndtri(levels)) / np.bincount(place)
        return cls(ranks, codes, np.flatnonzero(np.isnan(training.matrix).any(axis=0)).tolist())

    def encode(self, matrix: Matrix) -> Matrix:
        numbers = [np.nan_to_num(np.interp(matrix[:, index], *table)) for index, table in self.ranks.items()]
        indicators = [matrix[:, [index]] == codes for index, codes in self.codes.items()]
        return np.column_stack([*numbers, *indicators, np.isnan(matrix[:, self.with_gaps])]).astype(np.float32)


@dataclass(frozen=True)
class Network:
    encoding: _Encoding
    parameters: Parameters
    """Each array has the folds as its first axis."""
    out_of_fold: Floats
    """The corrected margins of the training rows."""

    @classmethod
    def train(cls, training: Training, margins: Floats) -> Self:
        """`margins` are the trees', out of fold."""
        encoding, random = _Encoding.of(training), np.random.default_rng(training.seed)
        x, rows = encoding.encode(training.matrix), len(margins)
        weights = training.w / training.w.mean() * (training.folds != np.arange(FOLDS)[:, None])
        parameters = _initial(x.shape[1], random)
        state = _OPTIMISER.init(parameters)
        best, best_loss, stale = cls(encoding, parameters, margins), training.loss(margins), 0
        for _ in range(_MOST_CHECKS):
            # On many rows a check costs far more than a step, so it comes about three times an epoch.
            for _ in range(max(rows // (3 * _STEPS_A_CHECK * _ROWS_A_STEP), 1)):
                drawn = random.integers(rows, size=(_STEPS_A_CHECK, _ROWS_A_STEP))
                batches = x[drawn], margins[drawn], training.y[drawn], weights[:, drawn].swapaxes(0, 1)
                parameters, state = _descend(parameters, state, batches)
            corrected = margins + _corrections(parameters, x)[training.folds, np.arange(rows)]
            if (loss := training.loss(corrected)) < best_loss:
                best, best_loss, stale = cls(encoding, parameters, corrected), loss, 0
            elif (stale := stale + 1) == _CHECKS_WITHOUT_GAIN:
                break
        return best

    def correction(self, matrix: Matrix) -> Floats:
        return np.asarray(_corrections(self.parameters, self.encoding.encode(matrix)).mean(axis=0))


def _initial(inputs: int, random: np.random.Generator) -> Parameters:
    """He's initialisation inside, and zeros wherever a weight reaches the output."""
    hidden = [
        (random.normal(0, np.sqrt(2 / max(fan_in, 1)), (FOLDS, fan_in, fan_out)), np.zeros((FOLDS, fan_out)))
        for fan_in, fan_out in pairwise((inputs, *_HIDDEN))
    ]
    outputs = {"deep": np.zeros((FOLDS, _HIDDEN[-1])), "wide": np.zeros((FOLDS, inputs)), "bias": np.zeros(FOLDS)}
    parameters: Parameters = jax.tree.map(lambda array: array.astype(np.float32), {"hidden": hidden, **outputs})
    return parameters


def _correction(parameters: Parameters, x: jax.Array) -> Any:
    deep = x
    for weights, biases in parameters["hidden"]:
        deep = jax.nn.relu(deep @ weights + biases)
    return deep @ parameters["deep"] + x @ parameters["wide"] + parameters["bias"]


_by_fold = jax.jit(jax.vmap(_correction, in_axes=(0, None)))


def _corrections(parameters: Parameters, x: Matrix) -> Floats:
    """As [fold, row]. Pieces of one size are compiled once."""
    pieces = (x[start : start + _ROWS_AT_ONCE] for start in range(0, len(x), _ROWS_AT_ONCE))
    found = [_by_fold(parameters, np.pad(piece, [(0, _ROWS_AT_ONCE - len(piece)), (0, 0)])) for piece in pieces]
    return np.concatenate(found, axis=1, dtype=float)[:, : len(x)]


def _loss(parameters: Parameters, x: jax.Array, z: jax.Array, y: jax.Array, w: jax.Array) -> jax.Array:
    return jnp.sum(w * optax.sigmoid_binary_cross_entropy(_by_fold(parameters, x) + z, y)) / _ROWS_A_STEP


@jax.jit
def _descend(parameters: Parameters, state: Any, batches: Any) -> Any:
    def step(carried: Any, batch: Any) -> Any:
        parameters, state = carried
        updates, state = _OPTIMISER.update(jax.grad(_loss)(parameters, *batch), state, parameters)
        return (optax.apply_updates(parameters, updates), state), None

    return jax.lax.scan(step, (parameters, state), batches)[0]

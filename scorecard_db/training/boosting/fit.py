"""A boosted model trained from a table."""

import math
import warnings
from importlib.metadata import version
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from scorecard_db.bins import MISSING, OTHER
from scorecard_db.data.split import TRAINING
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.limits import MAX_TREE_DEPTH, MAX_TREES
from scorecard_db.model.card import Performance
from scorecard_db.model.trees import READING, Tree, TreesRecord, unrounded_by_default
from scorecard_db.numerics.arrays import Floats
from scorecard_db.progress import announce
from scorecard_db.spec import Spec
from scorecard_db.training.boosting.measuring import performance
from scorecard_db.training.boosting.training_data import Task
from scorecard_db.training.boosting.typed_rows import WEIGHT, FetchedRows
from scorecard_db.training.boosting.xgboost_training import Inputs, Sampling, Training
from scorecard_db.training.distribution import NEAR_CUTOFF_SHARE
from scorecard_db.trees.importing import open_booster, read_booster
from scorecard_db.trees.tree_model import TreeModel

MOST_ROUNDS = 500
_DEFAULTS = {"eta": 0.08, "subsample": 0.8, "colsample_bynode": 0.5, "lambda": 10, "max_bin": 64}
_FIXED = {"objective", "monotone_constraints", "max_depth", "seed"}
_KEYS_USED = {"model": {"loss", "weights", "effective_rows"}, "selection": set(), "binning": {"shape"}}
_VARIABLE_KEYS = {"type", "reason", "shape"}


class Growing(Sampling):
    depth: int = Field(ge=1, le=MAX_TREE_DEPTH)
    rounds: int | None = Field(ge=1, le=MAX_TREES)
    parameters: dict[str, bool | int | float | str]
    """XGBoost's own."""

    @field_validator("parameters")
    @classmethod
    def _leave_ours(cls, given: dict[str, Any]) -> dict[str, Any]:
        if fixed := sorted(given.keys() & _FIXED):
            raise ValueError(f"{fixed[0]} is not for XGBoost to be told. Use depth, seed and the spec's shapes")
        return given


def grow(task: Task, options: Growing) -> TreesRecord:
    _check_spec(task.spec)
    announce("reading the rows", 0.1)
    sample = options.sample_of(task.rows, task)
    training = Training.of(task, task.rows, sample, options.seed)
    parameters = _DEFAULTS | {"max_depth": options.depth} | _by_own_names(options.parameters)
    rounds, figures = options.rounds, []
    try:
        if rounds is None:
            announce("choosing the number of rounds", 0.2)
            boosters, margins = training.cross_validate(parameters, MOST_ROUNDS)
            rounds, figures = boosters[0].num_boosted_rounds(), [performance("cross-validation", sample, margins)]
        announce("training the trees", 0.8)
        booster = training.boost(parameters, rounds)
    except ValueError as error:
        reason = str(error).partition("Stack trace")[0].strip()[:500]
        raise ScorecardError(f"XGBoost refused to train: {reason} Correct parameters= (--set).") from error

    model = _with_types(booster, training.inputs, task)
    scoring, scale = TreeModel(model), model.scale
    points = _points(scoring, sample)

    def measured(name: str, rows: FetchedRows, points: Floats) -> Performance:
        return performance(name, rows, (scoring.base_points + points.sum(axis=0) - scale.offset) / scale.factor)

    figures = [measured(TRAINING, sample, points), *figures]
    for name, rows in task.held_out.items():
        held_out = options.sample_of(rows, task)
        figures.append(measured(name, held_out, _points(scoring, held_out)))
    shift = 0.0
    if rate := scale.population_bad_rate:
        shift = math.log(rate / (1 - rate) * (1 / task.labelled.mean - 1))
    scores = scoring.base_points + scale.factor * shift + points.sum(axis=0)
    baselines = np.average(points, axis=1, weights=_baseline_weights(sample, scores, task.spec.reasons.cutoff))
    provenance = {
        "source": task.rows.description,
        "rows": f"{len(sample):,} of {task.labelled.rows:,}",
        "parameters": ", ".join(f"{key} {value}" for key, value in (parameters | {"seed": options.seed}).items()),
        "scorecard_db": version("scorecard_db"),
    }
    bin_ids = scoring.bin_ids([sample.values(term.name) for term in scoring.inputs])
    measures = (
        {
            "baseline": baseline,
            "missing_share": float(np.mean(ids == MISSING)),
            "unseen_share": float(np.mean(ids == OTHER)),
        }
        for baseline, ids in zip(baselines.tolist(), bin_ids, strict=True)
    )
    changes = {
        "features": tuple(each.model_copy(update=own) for each, own in zip(model.features, measures, strict=True)),
        "base_margin": model.base_margin + shift,
        "target": task.target,
        "performance": tuple(figures),
        "provenance": model.provenance | provenance,
    }
    return model.model_copy(update=changes)


def _by_own_names(parameters: dict[str, Any]) -> dict[str, Any]:
    """An alias beside the default of the same parameter would leave XGBoost to choose."""
    aliases = {"learning_rate": "eta", "reg_lambda": "lambda"}
    return {aliases.get(key, key): value for key, value in parameters.items()}


def _with_types(booster: Any, inputs: Inputs, task: Task) -> TreesRecord:
    """XGBoost saw only numbers and codes."""
    names = [each.name for each in inputs.variables]
    model = read_booster(
        open_booster(booster),
        unrounded_by_default(task.spec.scale),
        names=names,
        categories={name: values.to_pylist() for name, values in inputs.categories.items()},
        reasons={name: task.spec.options_for(name).wording(name) for name in names},
    )
    features = tuple(
        feature.model_copy(update={key: getattr(each, key) for key in READING})
        for feature, each in zip(model.features, inputs.variables, strict=True)
    )
    dates = {index for index, feature in enumerate(features) if feature.value_type == "date"}
    trees = tuple(_on_whole_days(tree, dates) for tree in model.trees) if dates else model.trees
    return model.model_copy(update={"features": features, "trees": trees})


def _on_whole_days(tree: Tree, dates: set[int]) -> Tree:
    splits = (
        split._replace(boundary=float(math.ceil(split.boundary)))
        if split and split.feature in dates and split.boundary is not None
        else split
        for split in tree.splits
    )
    return tree.model_copy(update={"splits": tuple(splits)})


def _points(scoring: TreeModel, sample: FetchedRows) -> Floats:
    return scoring.points([sample.values(term.name) for term in scoring.inputs])


def _baseline_weights(sample: FetchedRows, scores: Floats, cutoff: float | None) -> Floats:
    """Of all the rows, or of those that score nearest to the cut-off."""
    weights = sample.numbers(WEIGHT)
    if cutoff is None:
        return weights
    distance = np.abs(scores - cutoff)
    reach = np.quantile(distance, NEAR_CUTOFF_SHARE, weights=weights, method="inverted_cdf")
    return np.where(distance <= reach, weights, 0.0)


def _check_spec(spec: Spec) -> None:
    if spec.constraints:
        raise ScorecardError(
            f"the constraint on {spec.constraints[0].name!r} speaks of a card's bins, which trees do not have. "
            'Give it shape = "increasing" or "decreasing", or use distill.'
        )
    unused = [
        f"{table}.{key}" for table, used in _KEYS_USED.items() for key in getattr(spec, table).model_fields_set - used
    ]
    for name, options in spec.variables.items():
        unused += [f"variables.{name}.{key}" for key in options.model_fields_set - _VARIABLE_KEYS]
        if options.shape in ("peak", "valley") or (options.special and options.shape not in ("auto", "none")):
            unused.append(f"variables.{name}.shape")
    if unused:
        message = f"These keys of the spec shape a card, and the trees do not follow them: {', '.join(sorted(unused))}."
        warnings.warn(message, ScorecardWarning, stacklevel=4)

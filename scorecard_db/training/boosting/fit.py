"""A boosted model trained from a table."""

import math
import warnings
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from typing import Any

from pydantic import Field, field_validator

from scorecard_db.binning.binner import Draft
from scorecard_db.binning.candidates import no_variables, with_stored_names
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.data.split import TRAINING
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.limits import MAX_TREE_DEPTH, MAX_TREES
from scorecard_db.model.card import Notice, Performance
from scorecard_db.model.trees import READING, Tree, TreesRecord, scale_for_trees
from scorecard_db.progress import announce
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.spec.teaching import Sampling
from scorecard_db.training.boosting.population import fetch_inputs, with_population
from scorecard_db.training.boosting.xgboost_training import TrainingMatrix, direction_of
from scorecard_db.training.holdout import with_holdout
from scorecard_db.training.typed_rows import FetchedRows, typed_rows, usable_columns, within_max_rows
from scorecard_db.trees.importing import open_booster, read_booster
from scorecard_db.trees.tree_model import TreeModel

MOST_ROUNDS = 500
_DEFAULTS = {"eta": 0.08, "subsample": 0.8, "colsample_bynode": 0.5, "lambda": 10, "max_bin": 64}
_ALIASES = {"learning_rate": "eta", "reg_lambda": "lambda"}
_FIXED = {"objective", "monotone_constraints", "max_depth", "seed"}
_KEYS_USED = {"model": {"loss", "weights", "effective_rows"}, "selection": set(), "binning": {"shape", "ignore_case"}}
_VARIABLE_KEYS_USED = {"type", "reason", "description", "shape", "ignore_case"}


class BoostingOptions(Sampling):
    depth: int = Field(ge=1, le=MAX_TREE_DEPTH)
    rounds: int | None = Field(ge=1, le=MAX_TREES)
    parameters: dict[str, bool | int | float | str]
    """XGBoost's own."""

    @field_validator("parameters")
    @classmethod
    def _by_main_names(cls, given: dict[str, Any]) -> dict[str, Any]:
        if fixed := sorted(given.keys() & _FIXED):
            raise ValueError(f"{fixed[0]} is not for XGBoost to be told. Use depth, seed and the spec's shapes")
        # An alias beside our default for the same parameter would leave XGBoost to choose between them.
        return {_ALIASES.get(key, key): value for key, value in given.items()}


def train_trees(source: Source, roles: Roles, spec: Spec, options: BoostingOptions) -> TreesRecord:
    """Trees on the training rows, measured on each sample of the spec's hold-out."""
    _refuse_what_needs_a_card(spec)

    def measure(record: TreesRecord, name: str, sample: Sample) -> Performance:
        model = TreeModel(record)
        rows = fetch_inputs(model, sample, options)
        return rows.performance(name, rows.log_odds(model))

    return with_holdout(source, roles, spec, partial(_fit, with_stored_names(spec, source), options), measure)


def _fit(spec: Spec, options: BoostingOptions, sample: Sample, roles: Roles, _: Mapping[str, Sample]) -> TreesRecord:
    announce("reading the rows", 0.1)
    drafts, dropped = usable_columns(sample, roles, spec)
    if not drafts:
        raise no_variables(dropped)
    _warn_of_unused_keys(spec, drafts)
    # Trees have no special bins, so the special missing values of a SAS file are simply missing.
    variables = {
        name: each.bins.model_copy(update={"special": (), "special_labels": ()}) for name, each in drafts.items()
    }
    rows = FetchedRows.of(typed_rows(within_max_rows(sample, variables, options)[0], variables))
    training = TrainingMatrix.of(rows, drafts, sample.rows_per_weight, options.seed)
    parameters = _DEFAULTS | {"max_depth": options.depth} | options.parameters
    rounds, searched = options.rounds, []
    try:
        if rounds is None:
            announce("choosing the number of rounds", 0.2)
            boosters, log_odds = training.cross_validate(parameters, MOST_ROUNDS)
            rounds, searched = boosters[0].num_boosted_rounds(), [rows.performance("cross-validation", log_odds)]
        announce("training the trees", 0.8)
        booster = training.boost(parameters, rounds)
    except ValueError as error:
        reason = str(error).partition("Stack trace")[0].strip()[:500]
        raise ScorecardError(f"XGBoost refused to train: {reason} Correct parameters= (--set).") from error

    log_odds = booster.predict(training.for_xgboost(training.matrix(rows)), output_margin=True).astype(float)
    shift, notices = training.undoing_class_weight(parameters, log_odds), list(sample.notices)
    if shift:
        notices.append("The base points undo scale_pos_weight, so that the mean probability is the rows' bad rate.")
    if rate := spec.scale.population_bad_rate:
        shift += math.log(rate / (1 - rate)) - sample.null_intercept
    record = _with_types(booster, training, spec)
    provenance = {
        "source": sample.source.description,
        "rows": f"{len(rows):,} of {sample.rows:,}",
        "parameters": ", ".join(f"{key} {value}" for key, value in (parameters | {"seed": options.seed}).items()),
        "scorecard_db": version("scorecard_db"),
    }
    changes = {
        "base_margin": record.base_margin + shift,
        "target": sample.target,
        "spec": spec,
        "dropped": dropped,
        "notices": tuple(Notice(message=message) for message in notices),
        "provenance": record.provenance | provenance,
    }
    record, log_odds = with_population(record.model_copy(update=changes), sample, rows)
    return record.model_copy(update={"performance": (rows.performance(TRAINING, log_odds), *searched)})


def _with_types(booster: Any, training: TrainingMatrix, spec: Spec) -> TreesRecord:
    """The booster's trees on the source's own columns. XGBoost saw only numbers and codes."""
    drafts = training.drafts
    record = read_booster(
        open_booster(booster),
        scale_for_trees(spec.scale),
        names=list(drafts),
        categories=training.categories,
        reasons={name: draft.candidate.options.wording(name) for name, draft in drafts.items()},
    )
    features = tuple(
        feature.model_copy(update={key: getattr(draft.bins, key) for key in READING})
        for feature, draft in zip(record.features, drafts.values(), strict=True)
    )
    dates = {index for index, feature in enumerate(features) if feature.value_type == "date"}
    trees = tuple(_on_whole_days(tree, dates) for tree in record.trees) if dates else record.trees
    return record.model_copy(update={"features": features, "trees": trees})


def _on_whole_days(tree: Tree, dates: set[int]) -> Tree:
    splits = (
        split._replace(boundary=float(math.ceil(split.boundary)))
        if split and split.feature in dates and split.boundary is not None
        else split
        for split in tree.splits
    )
    return tree.model_copy(update={"splits": tuple(splits)})


def _refuse_what_needs_a_card(spec: Spec) -> None:
    scale_for_trees(spec.scale)
    if not spec.model.loss.has_classes:
        raise ScorecardError('boosting needs goods and bads, and the spec has loss = "linear". Take that out.')
    if spec.constraints:
        raise ScorecardError(
            f"the constraint on {spec.constraints[0].name!r} speaks of a card's bins, which trees do not have. "
            'Give it shape = "increasing" or "decreasing", or use distill.'
        )
    if names := [*spec.expressions, *spec.crosses]:
        raise ScorecardError(
            f"{names[0]!r} is derived or crossed, which only a card's characteristic can be. Trees find interactions "
            "themselves: take it out of the spec, or add it to the source as a column."
        )
    if keys := [key for key in ("offset", "distillation", "rejects") if getattr(spec, key)]:
        raise ScorecardError(f"boosting cannot follow the spec's {keys[0]}. Take it out.")


def _warn_of_unused_keys(spec: Spec, drafts: Mapping[str, Draft]) -> None:
    unused = [
        f"{table}.{key}" for table, used in _KEYS_USED.items() for key in getattr(spec, table).model_fields_set - used
    ]
    for name, options in spec.variables.items():
        unused += [f"variables.{name}.{key}" for key in options.model_fields_set - _VARIABLE_KEYS_USED]
        if name in drafts and options.shape not in ("auto", "none") and not direction_of(drafts[name]):
            unused.append(f"variables.{name}.shape")
    if unused:
        message = f"These keys of the spec shape a card, and the trees do not follow them: {', '.join(sorted(unused))}."
        warnings.warn(message, ScorecardWarning, stacklevel=6)

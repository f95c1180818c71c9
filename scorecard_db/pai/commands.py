"""Each PAI command as a call to `bin`, `fit` or the scoring query."""

import re
from typing import Any

import pyarrow as pa

from scorecard_db.api import bin_table, scorecard
from scorecard_db.data.sources.relation import folded
from scorecard_db.engines import Engine
from scorecard_db.engines.tables import check_table, write_table
from scorecard_db.errors import ScorecardError
from scorecard_db.pai import tables
from scorecard_db.pai.flags import LOG_ODDS, BinningFlags, Flags, PredictionFlags, TrainingFlags
from scorecard_db.sql import render

_METHODS = {"quantile": "quantile", "bucket": "width", "auto": "optimal"}
_RESULTS = {"card_score": "prediction_score", "card_probability": "prediction_prob"}
_SELECTED_KEYS = {"max_step": "max_steps", "slentry": "entry", "slstay": "stay"}
_POSITIVE_LABEL = "1"
_AS_FLAGS = {
    "bad": "-DpositiveLabel",
    "solver": "-Doptimization",
    "criterion": "-Dcriterion",
    "encoding": "-DinputBinTableName and -Dencoding",
}
"""A refusal's remedy names our options, for which a PAI user needs the flags."""
_OPTION = re.compile(rf"\b(?:model\.|selection\.)?({'|'.join(_AS_FLAGS)})(?= ?=)")


def run(flags: BinningFlags | TrainingFlags | PredictionFlags, engine: Engine, *, replace: bool = False) -> list[str]:
    """Write the output table, and give what the user should be told."""
    inputs = [engine.dialect.table(table) for flag, table in flags if flag.startswith("input_") and table]
    check_table(engine, flags.output_table_name, inputs, replace=replace)
    try:
        if isinstance(flags, BinningFlags):
            return _binning(flags, engine)
        return _linear_model(flags, engine) if isinstance(flags, TrainingFlags) else _lm_predict(flags, engine)
    except ScorecardError as refusal:
        raise ScorecardError(_OPTION.sub(lambda option: _AS_FLAGS[option[1]], str(refusal))) from refusal


def _binning(flags: BinningFlags, engine: Engine) -> list[str]:
    closed = "right" if flags.is_left_open else "left"
    bins = bin_table.bin(
        flags.input_table_name,
        con=engine,
        target=flags.label_column,
        bad=flags.positive_label or (_POSITIVE_LABEL if flags.label_column else None),
        include=flags.selected_col_names,
        spec={"binning": {"method": _METHODS[flags.binning_method], "max_bins": flags.n_divide, "closed": closed}},
    )
    _store(tables.bin_table(bins.record), flags, engine)
    dropped = [f"{name} has no bins: {reason}" for name, reason in bins.record.dropped.items()]
    return [*dropped, f"Wrote the bins of {len(bins.variables):,} variables to {flags.output_table_name}."]


def _linear_model(flags: TrainingFlags, engine: Engine) -> list[str]:
    binned = bool(flags.input_bin_table_name)
    spec: dict[str, Any] = {
        "model": {
            "encoding": flags.encoding or ("dummy" if binned else "raw"),
            "loss": "linear" if flags.loss == "least_square" else "logistic",
            "solver": flags.optimization.removesuffix("_method"),
            "penalty": 0,
        },
        "selection": _selection(flags),
    }
    if flags.loss == "logistic_regression":
        spec["scale"] = (flags.scale or LOG_ODDS).model_dump(by_alias=True)
    if flags.input_constraint_table_name:
        spec["constraints"] = tables.read_constraints(engine, flags.input_constraint_table_name)
    if flags.input_bin_table_name:
        spec["variables"] = _chosen(tables.read_definitions(engine, flags.input_bin_table_name), flags)
    card = scorecard.fit(
        flags.input_table_name,
        con=engine,
        target=flags.label_col_name,
        bad=None if flags.loss == "least_square" else flags.positive_label or _POSITIVE_LABEL,
        include=spec["variables"] if binned else flags.feature_col_names,
        spec=spec,
    )
    _store(tables.model_table(card.record), flags, engine)
    steps = [f"step {step.step}: {step.action} {step.variable}" for step in card.record.steps]
    dropped = [f"{name} is not in the model: {reason}" for name, reason in card.record.dropped.items()]
    done = f"Wrote a model of {len(card.variables):,} variables to {flags.output_table_name}."
    return [*steps, *dropped, *card.notices, done]


def _selection(flags: TrainingFlags) -> dict[str, Any]:
    if not (flags.selected or flags.criterion):
        return {"criterion": "none", "force": flags.force_col_names}
    test = "f" if flags.loss == "least_square" else "score"
    criterion = flags.criterion or ("marginal" if flags.input_bin_table_name else test)
    keys = {_SELECTED_KEYS[key]: value for key, value in flags.selected or () if value is not None}
    return {"criterion": criterion, "force": flags.force_col_names} | keys


def _chosen(definitions: dict[str, Any], flags: TrainingFlags) -> dict[str, Any]:
    """The definitions of the features. Bins that were made with no label column may include the label's."""
    defined = {folded(str(name)): name for name in definitions}
    features = flags.feature_col_names or [defined[name] for name in defined if name != folded(flags.label_col_name)]
    if lacking := [name for name in features if folded(name) not in defined]:
        raise ScorecardError(
            f"-DfeatureColNames has {lacking[0]!r}, and {flags.input_bin_table_name} has no bins for it. "
            "Leave it out, or add it to -DselectedColNames of -name=binning."
        )
    return {name: definitions[name] for name in (defined[folded(feature)] for feature in features)}


def _lm_predict(flags: PredictionFlags, engine: Engine) -> list[str]:
    card = scorecard.Scorecard(tables.read_card(engine, flags.input_model_table_name))
    offered = set(map(folded, flags.feature_col_names or card.variables))
    if lacking := [name for name in card.variables if folded(name) not in offered]:
        raise ScorecardError(f"the model needs {lacking[0]!r}. Add it to -DfeatureColNames, or leave that flag out.")
    rows = card.score_into(
        flags.input_feature_table_name,
        flags.output_table_name,
        con=engine,
        replace=True,  # `run` has checked the name.
        keep=flags.meta_col_names,
        points=flags.output_feature_score,
        columns=_RESULTS if card.model.scale else {"card_score": _RESULTS["card_score"]},
    )
    return [f"Scored {rows:,} rows into {flags.output_table_name}."]


def _store(table: pa.Table, flags: Flags, engine: Engine) -> None:
    select = render("pai/rows.sql", engine.dialect, relation=engine.upload(table), columns=["*"], limit=None)
    write_table(engine, flags.output_table_name, select)

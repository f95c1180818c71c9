"""Rows divided into training, test and out-of-time samples, as a spec's `[holdout]` says."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date

import numpy as np

from scorecard_db.bins import EPOCH, Value
from scorecard_db.data.sources import Source, TypedColumn
from scorecard_db.data.sums import sums_by
from scorecard_db.data.target import target_sql
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.model.card import Target
from scorecard_db.numerics.arrays import Floats
from scorecard_db.roles import Roles, names_in
from scorecard_db.spec import Spec
from scorecard_db.spec.holdout import Holdout
from scorecard_db.sql import macro, render
from scorecard_db.sql.values import FALSE_WORDS, TRUE_WORDS

SAMPLE_NAMES = TRAINING, TEST, OUT_OF_TIME, HELD_OUT = "training", "test", "out of time", "held out"
CROSS_VALIDATED = "cross-validated"
DIVIDES = "it divides the rows into samples"
SIDE = "scorecard_db_side"


def split(source: Source, holdout: Holdout, target: Target) -> dict[str, Source]:
    """The samples by name, training first. Each has the source's columns, and lasts as long as its scratch objects."""
    if not holdout.sets_rows_aside:
        return {TRAINING: source}
    relation, sides = sided_rows(source, holdout, target)
    labelled = _labelled_by_side(source, relation, target, 3)
    for sample, side in sides.items():
        if not labelled[side]:
            given = ", ".join(
                f"{key} = {value}"
                for key, value in holdout.model_dump(exclude_defaults=True, exclude={"shuffled_by"}).items()
            )
            raise ScorecardError(
                f"the hold-out ({given}) leaves none of the {labelled.sum():,.0f} labelled rows "
                f"for the {sample} sample. Change it, so that every sample has some."
            )
    return {sample: source.where(f"t.{SIDE} = {side}", relation) for sample, side in sides.items()}


def sided_rows(
    source: Source, holdout: Holdout, target: Target, carried: Mapping[str, str] | None = None
) -> tuple[str, dict[str, int]]:
    """A relation with each row's side in the column SIDE, and each sample's side.

    Its other columns are the source's, or else the `carried` ones, which are SQL over the source by name.
    """
    marked = _marked(source, holdout) if holdout.column else None
    unfolded = holdout.model_copy(update={"folds": None})
    sides = {TRAINING: 0} | ({TEST: 1} if holdout.share else {}) | ({marked[0]: 2} if marked else {})
    return _with_sides(source, unfolded, target, marked[1] if marked else None, carried), sides


def split_folds(source: Source, holdout: Holdout, target: Target) -> list[tuple[Source, Source]]:
    """For each fold, the other rows and its own. Each class is shared out evenly, or else each key stays whole."""
    # Under the hold-out's own seed, the keys left for training would all fall in the last folds.
    folds, reseeded = holdout.folds or 0, holdout.model_copy(update={"share": None, "seed": holdout.seed + 1})
    relation = _with_sides(source, reseeded, target, None)
    labelled = _labelled_by_side(source, relation, target, folds)
    if not labelled.all():
        raise ScorecardError(
            f"one of the {folds} folds has none of the {labelled.sum():,.0f} labelled rows. Use fewer."
        )
    return [
        (source.where(f"t.{SIDE} <> {fold}", relation), source.where(f"t.{SIDE} = {fold}", relation))
        for fold in range(folds)
    ]


def _with_sides(
    source: Source, holdout: Holdout, target: Target, later: str | None, carried: Mapping[str, str] | None = None
) -> str:
    """A relation with the source's columns, and each row's side or fold."""
    engine, dialect = source.engine, source.engine.dialect
    values = _readable_columns(source, pinned_split(source, holdout).shuffled_by or ()) if holdout.shuffles else []
    own = {column.name: f"t.{dialect.identifier(column.name)}" for column in source.all_columns}
    sided = render(
        "validate/holdout.sql",
        dialect,
        relation=source.relation,
        columns=[(dialect.identifier(name), sql) for name, sql in (carried or own).items()],
        side=SIDE,
        later=later,
        share=holdout.share,
        folds=holdout.folds,
        seed=holdout.seed,
        key=_key(source, holdout.key) if holdout.key else None,
        y=target_sql(source, target) if target.kind == "binary" else None,
        numbers=[each.sql for each in values if each.value_type in ("number", "date")],
        texts=[each.sql for each in values if each.value_type in ("text", "boolean")],
    )
    # Training reads the rows several times, and a sort is too slow to repeat.
    return engine.materialize(sided) if holdout.shuffles else f"(\n{sided}\n)"


def _labelled_by_side(source: Source, relation: str, target: Target, sides: int) -> Floats:
    y = target_sql(source, target) if target.name else "0"
    has_label = macro("train/outcome.sql", "has_label", source.engine.dialect)(y)
    return np.asarray(sums_by(source.engine, relation, [f"t.{SIDE}"], [has_label])[0].dense(sides)[0])


def dividing_columns(source: Source, roles: Roles, spec: Spec) -> list[str]:
    """The columns that the hold-out goes by. They are no candidates, unless the user names them."""
    named = [*(spec.include or () if roles.include is None else roles.include), *roles.exclude, *names_in(roles.target)]
    used = filter(None, (spec.holdout.column, spec.holdout.key) if spec.holdout else ())
    return sorted(
        {source.find(name).name for name in used} - {source.find(name).name for name in named if source.has(name)}
    )


def pinned_split(source: Source, holdout: Holdout) -> Holdout:
    """Rows are shuffled by all the columns, so that the split stays as it is when the variables change."""
    if not holdout.shuffles or (holdout.shuffled_by and all(map(source.has, holdout.shuffled_by))):
        return holdout
    return holdout.model_copy(update={"shuffled_by": tuple(sorted(column.name for column in source.columns))})


def _readable_columns(source: Source, names: Sequence[str]) -> list[TypedColumn]:
    readable = []
    # What is wrong with a column is for training to say, and only if it uses that column.
    with warnings.catch_warnings(action="ignore", category=ScorecardWarning):
        with suppress(ScorecardError):
            source.infer(names)  # Looks at all the text columns in one pass, and remembers.
        for name in names:
            with suppress(ScorecardError):
                readable.append(source.infer([name])[name])
    return [column for column in readable if not isinstance(column, str)]


def _key(source: Source, name: str) -> str:
    """SQL for the hold-out's key. In a file, a customer is the same with or without spaces around the id."""
    is_tidied = source.in_file and source.find(name).kind == "text"
    return macro("source/cells.sql", "tidy", source.engine.dialect)(source.ref(name)) if is_tidied else source.ref(name)


def _marked(source: Source, holdout: Holdout) -> tuple[str, str]:
    """The name of the sample that the column sets aside, and the condition for its rows."""
    name, dialect = source.find(str(holdout.column)).name, source.engine.dialect
    column = source.infer([name])[name]
    if isinstance(column, str):
        raise ScorecardError(f"cannot hold out rows by {name!r}: {column}. Name a date, a number or a flag.")
    numeric = column.value_type in ("number", "date")
    if holdout.start is not None:
        if column.value_type != ("date" if isinstance(holdout.start, date) else "number"):
            raise ScorecardError(
                f"the hold-out starts at {holdout.start}, but {name!r} is of type {column.value_type}. Give a date "
                "such as 2024-07-01 for dates and a number for numbers, or list the values to hold out."
            )
        start = dialect.double(float(_value(column, holdout.start)))
        return OUT_OF_TIME, f"{column.sql} >= {start} AND NOT ({dialect.is_nan(column.sql)})"
    if holdout.values is None and column.value_type not in ("number", "boolean"):
        raise ScorecardError(
            f"the hold-out column {name!r} is of type {column.value_type}, not a flag. Give start or values as well."
        )
    listed = [_value(column, value) for value in holdout.values or [True]]
    sample = OUT_OF_TIME if column.value_type == "date" else HELD_OUT if holdout.share else TEST
    return sample, macro("macros/bins.sql", "is_listed", dialect)(column.sql, numeric, listed)


def _value(column: TypedColumn, given: object) -> Value:
    word = str(given).lower()
    try:
        if column.value_type == "date":
            return float((date.fromisoformat(word) - EPOCH).days)
        if column.value_type == "number":
            return float(given if isinstance(given, int) else word)
    except ValueError as error:
        raise ScorecardError(
            f"the hold-out lists {given!r}, but {column.name!r} holds {column.value_type}s. List values that it has."
        ) from error
    if column.value_type == "boolean":
        return "true" if word in (*TRUE_WORDS, "1") else "false" if word in (*FALSE_WORDS, "0") else word
    return str(given)

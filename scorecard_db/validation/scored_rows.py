"""A user's rows, made ready to be measured by a fitted model."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from scorecard_db.data.groups import Groups
from scorecard_db.data.sources import Source, open_source
from scorecard_db.data.sums import grand_sums
from scorecard_db.data.target import Outcome, outcome_sql
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.model.base import Model
from scorecard_db.model.card import CardRecord, Target
from scorecard_db.model.card_model import CardModel
from scorecard_db.model.trees import TreesRecord
from scorecard_db.scoring.query import scored_rows, scoring_select
from scorecard_db.spec.reading import Reading, read_options
from scorecard_db.validation.score_counts import ScoreLevels

SavedModel = CardRecord | TreesRecord


def scoring_of(model: SavedModel) -> Model:
    if isinstance(model, CardRecord):
        return CardModel(model)
    from scorecard_db.trees.tree_model import TreeModel

    return TreeModel(model)


@contextmanager
def opened(source: object, con: object, *models: SavedModel, read: Reading = None) -> Iterator[Source]:
    """The rows, with the variables of every model under their own names."""
    variables = {term.name: term.binning for model in reversed(models) for term in scoring_of(model).inputs}
    with open_source(source, con=con, read=read_options(read)) as rows:
        if not rows.engine.computes_statistics:
            raise ScorecardError(
                f"{rows.engine.describe()} scores, but statistics run on DuckDB, PostgreSQL and Spark. "
                "Export the rows to a file, or for PSI run the query that `monitor --sql` prints."
            )
        conformed = rows.conform(variables)
        with rows.engine.snapshot():
            yield conformed


def usable_weight(source: Source, target: Target, name: str | None = None) -> str | None:
    """SQL for the weight of rows that need no label: the named column, or else the fit's if the rows have it."""
    if name is None and target.weight and source.has(target.weight):
        name = target.weight
    if name is None:
        return None
    w = outcome_sql(source, Target(name=name, kind="continuous", weight=name)).w
    _require_weights(source, name, w)
    return w


def _require_within(source: Source, value: str, low: float, high: float, among: str, problem: str) -> None:
    """Refuse unless `value` lies between the bounds in every row that meets the condition `among`."""
    double = source.engine.dialect.double
    within = f"{value} BETWEEN {double(low)} AND {double(high)}"
    stray = f"CASE WHEN {within} THEN 0 WHEN {among} THEN 1 ELSE 0 END"
    if (strays := grand_sums(source.engine, source.relation, [stray])[0]) > 0:
        raise ScorecardError(f"in {strays:,.0f} rows of {source.description}, {problem}.")


def _require_weights(source: Source, name: str, w: str, among: str = "1 = 1") -> None:
    problem = f"weight {name!r} is missing, negative or infinite. Fill it in; 0 leaves a row out"
    _require_within(source, w, 0, sys.float_info.max, among, problem)


def outcome_of(source: Source, target: Target) -> Outcome:
    """A fitted model's target on other rows, checked as training checked it."""
    if not source.has(target.name):
        raise ScorecardError(
            f"{source.description} has no column {target.name!r}, the target. Name the labels with target= "
            "(--target). Without labels, use stability (monitor)."
        )
    if target.weight and not source.has(target.weight):
        message = f"{source.description} has no column {target.weight!r}, the fit's weight. Every row counts once."
        warnings.warn(message, ScorecardWarning, stacklevel=2)
        target = target.model_copy(update={"weight": None})
    outcome = outcome_sql(source, target)
    labelled = f"{outcome.y} IS NOT NULL"
    if target.weight:
        _require_weights(source, target.weight, outcome.w, labelled)
    if target.kind != "binary":
        low, high = (0, 1) if target.kind == "fractional" else (-1e100, 1e100)
        problem = f"target {target.name!r} is not between {low:g} and {high:g}. Correct them, or make them NULL"
        _require_within(source, outcome.y, low, high, labelled, problem)
    return outcome


def labelled_rows(rows: Source, target: Target) -> Source | None:
    """The rows that have a label and some weight, if there are any."""
    if not rows.has(target.name):
        return None
    outcome = outcome_of(rows, target)
    labelled = rows.where(f"{outcome.y} IS NOT NULL AND {outcome.w} > 0")
    return labelled if grand_sums(rows.engine, labelled.relation, ["1"])[0] > 0 else None


def levels_of(
    model: SavedModel, source: Source, outcome: Outcome, segments: Groups, against: SavedModel | str | None = None
) -> ScoreLevels:
    """Score the rows, in one pass. `against` is another model, or a column of its scores."""
    dialect, scoring = source.engine.dialect, scoring_of(model)
    # A row of weight 0 is left out, as it is in training.
    y = outcome.y if outcome.w == dialect.double(1) else f"CASE WHEN {outcome.w} > 0 THEN {outcome.y} END"
    carry = {"segment": segments.sql, "y": y, "w": outcome.w}
    if against is None or isinstance(against, str):
        rival = {"rival": _score_column(source, against)} if against else {}
        scored = scored_rows(scoring, dialect, source.relation, carry | rival)
    else:
        scored = beside(model, against, source, carry)
    sampling = isinstance(model, CardRecord) and model.spec.model.weights == "sampling"
    return ScoreLevels.gather(source.engine, scored, scoring.scale, sampling_weights=sampling, rival=bool(against))


def beside(model: SavedModel, rival: SavedModel, source: Source, carry: dict[str, str]) -> str:
    """A relation with the columns of `carry`, the model's score and probability, and the other's score as `rival`."""
    dialect, scoring = source.engine.dialect, scoring_of(model)
    inputs = {f"c{index}": source.ref(term.name) for index, term in enumerate(scoring.inputs)}
    first = scored_rows(scoring_of(rival), dialect, source.relation, carry | inputs)
    kept = {alias: f"t.{alias}" for alias in carry} | {"rival": "t.score"}
    columns, names = [f"t.{alias}" for alias in inputs], ["score", "probability"]
    return f"(\n{scoring_select(scoring, dialect, first, columns, kept=kept, names=names, points=False, reasons=0)}\n)"


def _score_column(source: Source, name: str) -> str:
    column = source.infer([name], {name: "numeric"})[name]
    if isinstance(column, str) or column.value_type != "number":
        raise ScorecardError(f"against={name!r} must hold scores, and its type is {source.find(name).native}.")
    # NaN is above every number in the engines that compute statistics.
    return f"CASE WHEN ABS({column.sql}) <= {source.engine.dialect.double(1e100)} THEN {column.sql} END"

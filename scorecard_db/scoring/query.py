"""The scoring query: read the values, look up the points, add them, rank the reasons."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from scorecard_db.model.base import Input, Model, Stage, carrying, points_sql, sum_sql
from scorecard_db.model.calibration import MAX_LOG_ODDS, ProbabilityCurve
from scorecard_db.scoring.reasons import MAX_STEPS, Ranking, Reason, ranking_of
from scorecard_db.sql import Dialect, macro, render


def read_values(inputs: Sequence[Input], columns: Sequence[str], dialect: Dialect) -> list[str]:
    """SQL for each input's value, given SQL for its column."""
    return [each.read(column, dialect) for each, column in zip(inputs, columns, strict=True)]


def scoring_select(
    model: Model,
    dialect: Dialect,
    relation: str,
    columns: Sequence[str],
    *,
    kept: Mapping[str, str],
    names: Sequence[str],
    points: bool,
    reasons: int,
    outer: str = "",
) -> str:
    """Write the SELECT that scores the rows of `relation`.

    `columns` and the values of `kept` are SQL over `t`. `names` are the results' names, in SQL like kept's keys.

    `outer` is a SELECT over the results, as `card_scored`. Not every engine takes a WITH inside a subquery.
    """
    stages = _stages(model, dialect, columns, points=points, reasons=reasons)
    results = _headline_results(model, dialect)
    results += [sum_sql([f"s.p{at}" for at in positions]) for positions in model.variables.values() if points]
    results += _reason_texts(model, dialect, reasons)
    return staged_select(
        dialect, relation, kept, stages, dict(zip(names, results, strict=True)), _notes(model, reasons), outer
    )


def _headline_results(model: Model, dialect: Dialect) -> list[str]:
    """SQL over the last stage for the outputs that every row gets: score, probability, and any grade and segment."""
    results = ["s.score", probability_sql(model, "s.score", dialect)]
    results += [grade_sql(model, "s.score", dialect)] if model.grade_bounds else []
    names = dict(enumerate(model.segments))
    return results + ([_expression("text_at", dialect)("s.segment", names)] if names else [])


def scored_rows(
    model: Model,
    dialect: Dialect,
    relation: str,
    carry: Mapping[str, str] | None = None,
    *,
    points: bool = False,
) -> str:
    """A SELECT to aggregate over, in brackets, on a relation whose columns have the model's names.

    Its columns are those of `carry` (SQL over `t`, by plain alias), `score`, `probability` (the prediction, under the
    linear loss), any `grade` and `segment`, and if asked each characteristic's points p0, p1, ...
    """
    columns = [f"t.{dialect.identifier(variable.name)}" for variable in model.inputs]
    names = ["score", "probability", *(output.name for output in model.outputs()[2:])]
    results = dict(zip(names, _headline_results(model, dialect), strict=True))
    results |= {f"p{at}": f"s.p{at}" for at in range(len(model.characteristics)) if points}
    stages = _stages(model, dialect, columns, points=points, reasons=0)
    return f"(\n{staged_select(dialect, relation, carry or {}, stages, results, [])}\n)"


def score_expression(model: Model, dialect: Dialect, columns: Sequence[str]) -> str:
    """The score as one expression over SQL for each input's column."""
    first, *later = model.stages(read_values(model.inputs, columns, dialect), dialect, itemised=False, readable=False)
    if not later:
        return sum_sql([points_sql(model, model.base_points, dialect), *first.columns.values()])
    stages = _stages(model, dialect, columns, points=False, reasons=0)
    return f"(\n{staged_select(dialect, None, {}, stages, {'score': 's.score'}, [])}\n)"


def _stages(model: Model, dialect: Dialect, columns: Sequence[str], *, points: bool, reasons: int) -> list[Stage]:
    """The nested SELECTs of the scoring query.

    The first reads the columns. The last has `score`, and if asked p0, p1, ... and place1, place2, ...
    """
    values = {f"f{index}": value for index, value in enumerate(read_values(model.inputs, columns, dialect))}
    # A lateral subquery's fences cost a filter nothing, so there each value and the score are computed only once.
    inputs = Stage("values", values, fenced=dialect.lateral)
    *earlier, last = model.stages([f"s.{alias}" for alias in values], dialect, itemised=points or reasons > 0)
    addends = [f"s.{alias}" for alias in last.columns]
    total = {"score": sum_sql([points_sql(model, model.base_points, dialect), *addends])}
    total |= {alias: f"s.{alias}" for alias in last.columns if points}
    stages = [inputs, *earlier, replace(last, fenced=last.fenced or (dialect.lateral and (points or reasons > 0)))]
    ranking = ranking_of(model)
    needed = {f"reason_bin{at}": at for at in ranking.by_bin if reasons} | ({"segment": 0} if model.segments else {})
    if needed:
        bin_ids = model.bin_id_sql([f"s.{alias}" for alias in values], dialect)
        stages[1:] = carrying(stages[1:], {alias: bin_ids[at] for alias, at in needed.items()})
        total |= {"segment": "s.segment"} if model.segments else {}
    if not reasons or not ranking.reasons:
        return [*stages, Stage("score", total, fenced=dialect.lateral)]

    ranks, notes = {}, {}
    for index, reason in enumerate(ranking.reasons):
        ranks[f"r{index}"] = _rank(reason, ranking, addends, dialect)
        notes[f"r{index}"] = f"baseline {reason.baseline:.10g} for {reason.wording}"
    stages.append(Stage("score", total | ranks, notes, fenced=True))
    candidates = [f"s.{alias}" for alias in ranks]
    turns = range(1, min(reasons, len(ranks)) + 1)
    for turn in turns:
        best = {f"best{turn}": dialect.greatest(candidates)}
        stages.append(Stage(f"rank_{turn}", best, fenced=True, passes_on=True))
        candidates = [_expression("below", dialect)(f"s.{alias}", f"s.best{turn}") for alias in ranks]
    places = {f"place{turn}": _expression("place", dialect)(f"s.best{turn}", ranking) for turn in turns}
    return [*stages, Stage("reasons", places, passes_on=True)]


def _rank(reason: Reason, ranking: Ranking, points: Sequence[str], dialect: Dialect) -> str:
    if ranking.steps_a_point is None:
        total = sum_sql([points[part.characteristic] for part in reason.parts])
        return _expression("whole_rank", dialect)(total, ranking, reason)
    below = _expression("below_baseline", dialect)
    total = sum_sql([below(part, points[part.characteristic], ranking) for part in reason.parts])
    return _expression("rank", dialect)(total, ranking, reason, MAX_STEPS)


def probability_sql(model: Model, score: str, dialect: Dialect) -> str:
    """The calibrated probability of bad, from SQL for the score. Under the linear loss, the score itself."""
    return curve_sql(model.curve, score, dialect) if model.curve else score


def curve_sql(curve: ProbabilityCurve, score: str, dialect: Dialect) -> str:
    probability = _expression("probability", dialect)(score, curve, MAX_LOG_ODDS)
    return _expression("floored", dialect)(probability, score, curve) if curve.floor else probability


def grade_sql(model: Model, score: str, dialect: Dialect, *, by_position: bool = False) -> str:
    """The name of a score's grade, or its position in `model.grade_bounds`."""
    labels = [dialect.integer(at) if by_position else dialect.text(name) for at, name in enumerate(model.grade_bounds)]
    *safer, (last, _) = zip(labels, model.grade_bounds.values(), strict=True)
    bounded = [(label, points_sql(model, bound, dialect)) for label, bound in safer if math.isfinite(bound)]
    return _expression("grade", dialect)(score, ">=" if model.higher_is_safer else "<=", bounded, last)


def _reason_texts(model: Model, dialect: Dialect, reasons: int) -> list[str]:
    """Each reason's wording, and then each one's code if the model has codes."""
    ranked = ranking_of(model).reasons
    texts = [{reason.place: reason.wording for reason in ranked}]
    texts += [{reason.place: reason.code for reason in ranked if reason.code}] if model.reason_codes else []
    text_at = _expression("text_at", dialect)
    return [
        text_at(f"s.place{turn}", by_place) if by_place and turn <= len(ranked) else dialect.to_text("NULL")
        for by_place in texts
        for turn in range(1, reasons + 1)
    ]


def _notes(model: Model, reasons: int) -> list[str]:
    notes = [f"The score is {model.base_points:.10g} base points plus the points of {len(model.variables)} variables."]
    if scale := model.scale:
        odds = "good to bad" if model.higher_is_safer else "bad to good"
        notes.append(f"{scale.points:g} points are odds of {scale.odds:g}, {odds}, which double every {scale.pdo:g}.")
    if calibration := model.record.calibration:
        notes.append(f"The probability is calibrated: log-odds x {calibration.slope:.6g} {calibration.shift:+.6g}.")
    if reasons:
        worse = "below" if model.higher_is_safer else "above"
        notes.append(f"Reasons are where the points are furthest {worse} their baseline. Each has a rank, r0, r1, ...:")
        notes.append("shortfall x number of reasons + a place that settles ties. It is negative without a shortfall.")
    return notes


def staged_select(
    dialect: Dialect,
    relation: str | None,
    kept: Mapping[str, str],
    stages: Sequence[Stage],
    results: Mapping[str, str],
    notes: Sequence[str],
    outer: str = "",
) -> str:
    context = {"relation": relation, "kept": kept, "stages": stages, "results": results, "notes": notes}
    select = render("score/select.sql", dialect, lateral=dialect.lateral and relation, outer=outer, **context)
    width = widest = 0
    for stage in stages:
        width = len(stage.columns) + (width if stage.passes_on else 0)
        widest = max(widest, width)
    dialect.check_size(select, len(kept) + max(widest, len(results)))
    return select


def _expression(name: str, dialect: Dialect) -> Callable[..., str]:
    return macro("score/expressions.sql", name, dialect)

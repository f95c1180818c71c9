"""The stability table as one query, for a warehouse to run on its own schedule."""

from collections.abc import Mapping
from dataclasses import replace

from scorecard_db.data.groups import check_period
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.model.base import Model, Stage, carrying, points_sql, sum_sql
from scorecard_db.numerics.metrics import EMPTY_SHARE, shift_limit
from scorecard_db.scoring.query import grade_sql, read_values, staged_select
from scorecard_db.spec.options import Period
from scorecard_db.sql import Dialect, render
from scorecard_db.validation.score_levels import band_sql
from scorecard_db.validation.scored_rows import expression
from scorecard_db.validation.training_bins import SHIFTED, STABLE, WATCH, population_of, training_bins


def stability_sql(
    model: Model,
    dialect: Dialect,
    *,
    source: str,
    by: str | None = None,
    period: Period | None = None,
    weight: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> str:
    """Write the query that measures stability in the database.

    With no connection to ask, `by` is grouped by its values unless `period` says that it holds dates.
    """
    check_period(by, period)
    expected, checks = training_bins(model), model.record.spec.checks
    if not model.binned:
        raise ScorecardError("the card has no variables, so nothing can shift. Fit it on other columns.")

    def column(name: str) -> str:
        return f"t.{dialect.column(name)}"

    mapped, names = columns or {}, [each.name for each in model.inputs]
    if unknown := [name for name in mapped if name not in names]:
        raise ScorecardError(
            f"columns= (--column) names {unknown[0]!r}, which is no variable. {suggest(unknown[0], names)}"
        )
    read = read_values(model.inputs, [column(mapped.get(name, name)) for name in names], dialect)
    values = [f"s.f{index}" for index in range(len(read))]
    bin_ids = {f"id{index}": sql for index, sql in enumerate(model.bin_id_sql(values, dialect))}
    stages = [Stage("values", {f"f{index}": sql for index, sql in enumerate(read)})]
    stages += carrying(model.stages(values, dialect, itemised=True), bin_ids)
    points = [f"s.p{index}" for index in range(len(model.binned))]
    stages[-1] = replace(stages[-1], fenced=True)
    score = sum_sql([points_sql(model, model.base_points, dialect), *points])
    stages.append(Stage("score", {"score": score}, fenced=True, passes_on=True))

    keys = [band_sql(population_of(model).score_cuts, "s.score", dialect), *(f"s.{alias}" for alias in bin_ids)]
    keys += [grade_sql(model, "s.score", dialect, by_position=True)] if len(expected) > len(keys) else []
    results = {f"b{index}": key for index, key in enumerate(keys)}
    results |= {f"p{index}": each for index, each in enumerate(["s.score", *points])}
    carried = {
        "period_key": expression("period_key", dialect)(column(by), period) if by else "0",
        "w": dialect.to_number(column(weight)) if weight else dialect.double(1),
    }
    target = model.record.target
    summary = render(
        "validate/stability.sql",
        dialect,
        by=by,
        expected=expected,
        sampling=not target or target.weight_kind == "sampling",
        limits=[shift_limit(each.freedom, checks.significance / len(expected)) for each in expected],
        empty_share=EMPTY_SHARE,
        statuses=[(checks.psi[1], SHIFTED), (checks.psi[0], WATCH)],
        stable=STABLE,
    )
    notes = [
        "Population stability index against the training rows: the sum over bins of (new - old) x ln(new / old), on",
        f"shares. In the logarithm an empty bin's share counts as {EMPTY_SHARE}. The shifts add up to the score's.",
        "A variable is stable, whatever its PSI, unless a G-test shows that chance does not explain the shift.",
    ]
    return staged_select(dialect, dialect.table(source), carried, stages, results, notes, summary)

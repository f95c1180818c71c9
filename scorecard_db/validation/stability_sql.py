"""The stability table as one query, for a warehouse to run on its own schedule."""

from collections.abc import Mapping

from scorecard_db.bins import Bins
from scorecard_db.data.groups import check_period
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.model.base import points_sql, sum_sql
from scorecard_db.model.baseline import PSI_SHIFTED, PSI_WATCH, SHIFTED, STABLE, WATCH, baselines
from scorecard_db.model.card import CardRecord
from scorecard_db.model.card_model import CardModel
from scorecard_db.numerics.metrics import EMPTY_SHARE
from scorecard_db.scoring.query import read_values
from scorecard_db.spec.options import Period
from scorecard_db.sql import bin_case, get_dialect, render


def stability_sql(
    model: CardRecord,
    dialect: str = "duckdb",
    *,
    source: str,
    by: str | None = None,
    period: Period | None = None,
    weight: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> str:
    """With no connection to ask, `by` is grouped by its values unless `period` says that it holds dates."""
    check_period(by, period)
    if not model.variables:
        raise ScorecardError("the card has no variables, so nothing can shift. Fit it on other columns.")
    spelling, scoring, expected = get_dialect(dialect), CardModel(model), baselines(model)

    def bin_id(bins: Bins, value: str) -> str:
        return bin_case(bins, value, {each: spelling.integer(each) for each in bins.ids}, spelling, typed=True)

    def column(name: str) -> str:
        return f"t.{spelling.column(name)}"

    mapped, names = columns or {}, [variable.name for variable in model.variables]
    if unknown := [name for name in mapped if name not in names]:
        raise ScorecardError(
            f"columns= (--column) names {unknown[0]!r}, which is no variable. {suggest(unknown[0], names)}"
        )
    values = read_values(scoring.inputs, [column(mapped.get(name, name)) for name in names], spelling)
    points = scoring.stages(values, spelling, itemised=True)[-1].columns
    ids = {f"b{index}": bin_id(each.binning, values[index]) for index, each in enumerate(model.variables)}
    query = render(
        "validate/stability.sql",
        spelling,
        relation=spelling.table(source),
        columns=ids | points,
        score=sum_sql([points_sql(scoring, model.base_points, spelling), *(f"s.{alias}" for alias in points)]),
        band=bin_id(expected[0].binning, spelling.to_number("s.score")),
        w=spelling.to_number(column(weight)) if weight else None,
        by=column(by) if by else None,
        period=period,
        baselines=expected,
        empty_share=EMPTY_SHARE,
        statuses=[(PSI_SHIFTED, SHIFTED), (PSI_WATCH, WATCH)],
        stable=STABLE,
    )
    spelling.check_size(query, len(ids) + len(points) + 3)
    return query

"""Rows divided by the values of a column, or by the calendar periods of a date."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from typing import get_args

from scorecard_db.bins import EPOCH, MISSING, Bins, Value
from scorecard_db.data.periods import in_numbered_order, in_time_order
from scorecard_db.data.sources import Source
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_SEGMENTS
from scorecard_db.spec.options import Period
from scorecard_db.sql import bin_case, render

WHOLE = "all"
NO_VALUE = "(missing)"
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_DAYS = range((date.min - EPOCH).days, (date.max - EPOCH).days + 1)


@dataclass(frozen=True)
class Groups:
    labels: tuple[str, ...] = (WHOLE,)
    sql: str = "0"
    """Over t: the position of a row's label."""
    in_time: bool = False
    """They are periods of the calendar, from the earliest on."""
    latest: str | None = None
    """The label of the last period or of the largest number, where the labels have such an order."""


def check_period(by: str | None, period: str | None) -> None:
    if period is not None and period not in get_args(Period):
        raise ScorecardError(f"period is {period!r}. Choose from: {', '.join(get_args(Period))}.")
    if period and not by:
        raise ScorecardError(f"period is {period!r}, but no date column is named. Name one with by= (--by).")


def segments_of(source: Source, by: str | None, period: Period | None = None) -> Groups:
    """Divide the rows into groups by the column `by`.

    In rising order or in time order, with the rows that have no value last.

    Dates go by month by default. Spellings that differ only in letter case are one group.
    """
    check_period(by, period)
    if by is None:
        return Groups()
    name = source.find(by).name
    column = source.infer([name])[name]
    if isinstance(column, str):
        raise ScorecardError(f"cannot divide the rows by {name!r}: {column}. Name a date or a category.")
    dated = column.value_type == "date"
    if period and not dated:
        raise ScorecardError(f"period is {period!r}, but {name!r} does not hold dates. Leave out period.")

    dialect = source.engine.dialect
    limit = 366 * (MAX_SEGMENTS + 1) if dated else MAX_SEGMENTS + 1
    query = render("validate/distinct_values.sql", dialect, relation=source.relation, value=column.sql, limit=limit)
    found = source.engine.fetch(query).column(0).to_pylist()
    values: list[Value] = sorted(value for value in found if isinstance(value, str) or _is_number(value))
    starts = _period_starts(values, period or "month") if dated else {}
    if len(starts or values) + (len(values) < len(found)) > MAX_SEGMENTS:
        remedy = "Choose a longer period" if dated else "Name a column with fewer, such as a month or a product"
        raise ScorecardError(f"{name!r} divides the rows into more than {MAX_SEGMENTS} parts. {remedy}.")
    if not values or (dated and not starts):
        return Groups((NO_VALUE,))

    if dated:
        bins, labels = Bins(value_type="date", cuts=tuple(starts.values())[1:]), list(starts)
        in_time = ordered = True
    else:
        spellings: dict[Value, list[Value]] = {}
        for value in values:
            spellings.setdefault(value.casefold() if isinstance(value, str) else value, []).append(value)
        members = list(map(tuple, spellings.values()))
        bins = Bins(value_type=column.value_type, groups=tuple(members))
        labels = [bins.spell(first) for first, *_ in members]
        by_time = in_time_order(labels)
        order = by_time or (range(len(labels)) if column.value_type == "number" else in_numbered_order(labels))
        in_time, ordered = bool(by_time), bool(order) or len(labels) == 1
        if order:
            bins = bins.model_copy(update={"groups": tuple(members[at] for at in order)})
            labels = [labels[at] for at in order]
    latest = labels[-1] if ordered else None
    if len(values) < len(found):
        labels.append(f"{NO_VALUE} " if NO_VALUE in labels else NO_VALUE)
    outcomes = {bin_id: str(bin_id if bin_id > MISSING else len(labels) - 1) for bin_id in bins.ids}
    position = bin_case(bins, column.sql, outcomes, dialect, typed=True, nested=True)
    return Groups(tuple(labels), position, in_time, latest)


def _is_number(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def _period_starts(days: list[Value], period: Period) -> dict[str, float]:
    """The first day of each period that occurs, by its label."""
    starts = {}
    for day in (EPOCH + timedelta(days=int(day)) for day in days if int(day) in _DAYS):
        first = date(day.year, day.month - (day.month - 1) % _MONTHS[period], 1)
        part = {"month": f"-{first.month:02}", "quarter": f"-Q{first.month // 3 + 1}", "year": ""}[period]
        starts[f"{first.year}{part}"] = float((first - EPOCH).days)
    return starts

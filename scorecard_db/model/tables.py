"""A card as tables. The rows are plain dicts, so that showing a card does not wait for pandas."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.model.base import Model
from scorecard_db.model.card import Bin, CardRecord, Characteristic, Coefficient, LeftOff, Step
from scorecard_db.model.card_model import CardModel
from scorecard_db.model.trees import TreesRecord
from scorecard_db.records import Record

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

_COUNTS = ["variable", "bin_id", "bin", "count"]
_EVIDENCE = ["woe", "iv", "weight", "points", "rows", "share", "treatment", "constraint", "binds"]
_INTERVAL = ["points_low", "points_high"]
_SUMMARY = ["variable", "type", "bins", "shape", "iv", "min_points", "max_points", "contribution", "vif", "reason"]


def bin_rows(variable: Characteristic, *, continuous: bool = False, whole_points: bool = False) -> list[Row]:
    total = sum(bin.count for bin in variable.bins)
    rows = []
    for bin in variable.bins:
        rate = bin.bad / bin.count if bin.count else None
        outcome = {"mean": rate} if continuous else {"bad": bin.bad, "good": bin.count - bin.bad, "bad_rate": rate}
        rows.append(
            {"variable": variable.name, "bin_id": bin.id, "bin": variable.binning.label(bin.id), "count": bin.count}
            | outcome
            | {"woe": bin.woe, "iv": bin.iv, "weight": bin.weight}
            | {"points": round(bin.points) if whole_points else bin.points}
            | dict(zip(_INTERVAL, bin.points_interval or (None, None), strict=True))
            | {"rows": bin.rows, "share": bin.count / total if total else None, "treatment": _treatment(bin)}
            | {"constraint": bin.constraint, "binds": bin.binds, "slope": variable.slope if bin.id == 0 else None}
        )
    return rows


def card_rows(model: CardRecord) -> dict[str, list[Row]]:
    """The rows of the card's table, one for each bin, by variable name."""
    continuous, whole = model.loss == "linear", CardModel(model).whole_points
    return {one.name: bin_rows(one, continuous=continuous, whole_points=whole) for one in model.variables}


def by_segment(model: CardRecord, table: Callable[[CardRecord], "pd.DataFrame"]) -> "pd.DataFrame":
    """One of a card's tables. For a segmented card, those of its segments in turn, with a `segment` column."""
    import pandas as pd

    if not model.segments:
        return table(model)
    parts = {each.name: table(each.card) for each in model.segments}
    filled = {name: part for name, part in parts.items() if len(part)} or parts
    return pd.concat(filled, names=["segment"]).reset_index(0).reset_index(drop=True)


def card_table(model: CardRecord, variable: str | None = None) -> "pd.DataFrame":
    """A row a bin. `count`, `bad` and `good` are weighted, and `rows` is not."""
    if model.segments:
        return _segmented_table(model, variable)
    variables = model.variables if variable is None else [find_variable(model, variable)]
    outcome = ["mean"] if model.loss == "linear" else ["bad", "good", "bad_rate"]
    extra = ["slope"] if model.encoding == "raw" or any(one.slope is not None for one in model.variables) else []
    extra += _INTERVAL if any(bin.points_interval for one in model.variables for bin in one.bins) else []
    by_variable = card_rows(model)
    rows = [row for one in variables for row in by_variable[one.name]]
    return _frame(rows, [*_COUNTS, *outcome, *_EVIDENCE, *extra], floats=[*outcome, "share", *extra])


def _segmented_table(model: CardRecord, variable: str | None) -> "pd.DataFrame":
    """Each segment's base points are a row of the variable `segment`, and its card's bins follow."""
    import pandas as pd

    bases = card_table(model.model_copy(update={"segments": ()}))[: len(model.segments)]
    bases.insert(0, "segment", [each.name for each in model.segments])
    table = pd.concat([bases, by_segment(model, card_table)], ignore_index=True)
    if variable is not None and variable not in (names := dict.fromkeys(table["variable"])):
        raise ScorecardError(f"no segment has the variable {variable!r}. {suggest(variable, names)}")
    return table if variable is None else table[table["variable"] == variable].reset_index(drop=True)


def summary_table(model: CardRecord) -> "pd.DataFrame":
    """A row a variable on the card."""
    rows, by_variable = [], card_rows(model)
    for variable in model.variables:
        points = [row["points"] for row in by_variable[variable.name]] if variable.slope is None else []
        binning = variable.binning
        values = [variable.name, binning.kind, binning.ordinary_count, variable.shape, variable.iv]
        values += [min(points, default=None), max(points, default=None)]
        rows.append(dict(zip(_SUMMARY, [*values, variable.contribution, variable.vif, variable.reason], strict=True)))
    return _frame(rows, _SUMMARY, floats=["contribution", "vif"])


def coefficient_table(model: CardRecord) -> "pd.DataFrame":
    return _records(model.coefficients, Coefficient, ["estimate", "std_error", "statistic", "p_value", "p_value_bins"])


def step_table(model: CardRecord) -> "pd.DataFrame":
    return _records(model.steps, Step, ["statistic", "p_value", "p_value_bins"])


def edit_table(model: CardRecord) -> "pd.DataFrame":
    """A row an edit, with the card's Gini (or R squared) before and after it."""
    figures = [f"{model.loss.fit_figure}_{when}" for when in ("before", "after")]
    rows = [
        dict(edit) | {"step": step, figures[0]: edit.before, figures[1]: edit.after}
        for step, edit in enumerate(model.edits, 1)
    ]
    return _frame(rows, ["step", "action", "variable", "change", "note", "sample", *figures], floats=figures)


def dropped_table(model: CardRecord | TreesRecord) -> "pd.DataFrame":
    figures = model.left_off if isinstance(model, CardRecord) else {}
    rows = [{"variable": name, "reason": why, **dict(figures.get(name, ()))} for name, why in model.dropped.items()]
    columns = ["variable", "reason", *(LeftOff.model_fields if figures else ())]
    return _frame(rows, columns, ["iv", "correlation"] if figures else [])


def correlation_table(model: CardRecord) -> "pd.DataFrame":
    """A square table of the correlations that the card records between its variables."""
    below = model.correlations
    names = [variable.name for variable in model.variables[: len(below)]]
    rows = [
        {name: 1.0 if a == b else below[max(a, b)][min(a, b)] for b, name in enumerate(names)}
        for a in range(len(names))
    ]
    return _frame(rows, names, names).set_axis(names).rename_axis("variable")


def performance_rows(model: CardRecord | TreesRecord) -> list[Row]:
    return [{"sample": one.sample, "rows": one.rows} | one.figures for one in model.performance]


def performance_table(model: CardRecord | TreesRecord) -> "pd.DataFrame":
    rows = performance_rows(model)
    return _frame(rows, list(dict.fromkeys(["sample", "rows", *(key for row in rows for key in row)])))


def master_scale_rows(model: Model) -> list[Row]:
    grades = model.record.master_scale.grades if model.record.master_scale else ()
    return [
        {"grade": grade.name, "max_probability": grade.upper, "worst_score": bound if math.isfinite(bound) else None}
        for grade, bound in zip(grades, model.grade_bounds.values(), strict=False)
    ]


def master_scale_table(model: Model) -> "pd.DataFrame":
    numbers = ["max_probability", "worst_score"]
    return _frame(master_scale_rows(model), ["grade", *numbers], numbers)


def find_variable(model: CardRecord, name: str) -> Characteristic:
    by_name = {variable.name: variable for variable in model.variables}
    if name in by_name:
        return by_name[name]
    if name in model.dropped:
        raise ScorecardError(f"{name!r} is not on the card: {model.dropped[name]}")
    raise ScorecardError(f"the card has no variable {name!r}. {suggest(name, by_name)}")


def _treatment(bin: Bin) -> str:
    return f"joined to {bin.joined_to}" if bin.treatment == "joined" else bin.treatment


def _records(records: Iterable[Record], kind: type[Record], floats: Sequence[str]) -> "pd.DataFrame":
    return _frame([dict(record) for record in records], list(kind.model_fields), floats)


def _frame(rows: list[Row], columns: Sequence[str], floats: Sequence[str] = ()) -> "pd.DataFrame":
    """Make a DataFrame of the rows. The columns in `floats` are numeric even if they hold only None."""
    import pandas as pd

    return pd.DataFrame(rows, columns=list(columns)).astype(dict.fromkeys(floats, "float64"))

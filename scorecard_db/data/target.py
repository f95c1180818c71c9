"""The target and the weights: which rows are bad, which are left out, and SQL that says so for each row."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple
from unicodedata import normalize

from scorecard_db.data.labels import (
    AS_DIGIT,
    MAX_LABELS,
    as_number,
    bad_and_good,
    canonical,
    count_labels,
    fold,
    named_labels,
    no_rows,
)
from scorecard_db.data.sources import Source
from scorecard_db.data.sums import first_row
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import Target
from scorecard_db.roles import Roles
from scorecard_db.spec.options import Loss
from scorecard_db.sql import macro, render

NO_LABEL = "no label"
OTHER_LABEL = "neither bad nor good"
NO_WEIGHT = "zero weight"


class Outcome(NamedTuple):
    """SQL over alias t, for doubles."""

    y: str
    """NULL for a row to leave out."""
    w: str


@dataclass(frozen=True)
class _Totals:
    all_rows: float
    labelled_rows: float
    negative_weights: float
    usable_weights: float
    rows: float
    fractional_rows: float
    lowest: float
    highest: float
    count: float
    weight_squares: float
    total: float
    squares: float


@dataclass(frozen=True)
class Labelled:
    """The rows that have a label and some weight."""

    target: Target
    outcome: Outcome
    rows: int
    count: float
    total: float
    weight_squares: float
    spread: float
    """The standard deviation of a continuous target, and otherwise 1."""
    left_out: dict[str, int] = field(default_factory=dict)

    @property
    def mean(self) -> float:
        return self.total / self.count


def resolve_target(source: Source, roles: Roles, loss: Loss = "logistic") -> Labelled:
    """Reads the labels, and refuses a target or weights that cannot be trained on."""
    name, bad, good, weight = str(roles.target), roles.bad, roles.good, roles.weight
    column = source.find(name)
    weight = None if weight is None else source.find(weight).name
    if weight == column.name:
        raise ScorecardError(f"{weight!r} is both the target and the weight. Name another column for one of them.")
    numeric_target = Target(name=column.name, kind="continuous" if loss == "linear" else "fractional", weight=weight)
    if loss == "linear":
        if bad is not None or good is not None:
            raise ScorecardError('bad= and good= name labels, and loss = "linear" takes a number. Leave them out.')
        return _continuous(source, numeric_target)
    unnamed = bad is None and good is None
    if unnamed and _is_numeric(source, name) and (found := _shares(source, numeric_target)):
        return found
    spellings = _spellings(source, name)
    labels = count_labels(spellings, [*named_labels(bad), *named_labels(good)])
    if (
        unnamed
        and any(0 < (as_number(label) or 0) < 1 for label in labels)
        and (found := _shares(source, numeric_target))
    ):
        return found
    bads, goods = bad_and_good(column.name, labels, named_labels(bad), named_labels(good), source.description)
    target = Target(name=column.name, kind="binary", bad=bads, good=goods, weight=weight)
    outcome = outcome_sql(source, target)
    if column.kind == "text":
        # The spellings are known, and matching them exactly spares every pass the folding.
        exact = ([each for each in spellings if fold(each) in side] for side in (bads, goods))
        literals = ([source.engine.dialect.text(each) for each in side] for side in exact)
        outcome = outcome._replace(y=_sql(source, "binary", _label_sql(source, name), *literals))
    others = sum(rows for label, rows in labels.items() if label not in (*bads, *goods))
    return _labelled(target, outcome, _totals(source, target, outcome), others)


def without_target(source: Source, weight: str | None) -> Labelled:
    """Every row, with a target of 0, for work that needs only counts."""
    target = Target(name="", kind="continuous", weight=None if weight is None else source.find(weight).name)
    outcome = Outcome(source.engine.dialect.double(0), _weight_sql(source, target))
    totals = _totals(source, target, outcome)
    left_out = {NO_WEIGHT: int(totals.all_rows - totals.rows)} if totals.rows < totals.all_rows else {}
    return Labelled(target, outcome, int(totals.rows), totals.count, 0.0, totals.weight_squares, 1.0, left_out)


def outcome_sql(source: Source, target: Target) -> Outcome:
    """For any table with the target's column, though it may store true as yes, or 1 as 1.0."""
    dialect = source.engine.dialect
    w = _weight_sql(source, target)
    if target.kind != "binary":
        return Outcome(_sql(source, "continuous", _number_sql(source, target.name, "target")), w)
    sides = [{*side, *map(canonical, side)} for side in (target.bad, target.good)]
    if _is_numeric(source, target.name):
        label = _label_sql(source, target.name)
        numbers = [{as_number(each) for each in side} for side in sides]
        literals = [sorted(dialect.double(each) for each in side if each is not None) for side in numbers]
    else:
        label = _sql(source, "folded", _label_sql(source, target.name))
        if len(target.bad) == len(target.good) == 1 and not sides[0] & sides[1]:
            sides = [side | {word for word, digit in AS_DIGIT.items() if digit in side} for side in sides]
        else:
            sides = [set(target.bad), set(target.good)]
        decimals = [{f"{each}{tail}" for each in side if each.isdigit() for tail in (".0", ",0")} for side in sides]
        sides = [
            side | more | {normalize("NFD", each) for each in side} for side, more in zip(sides, decimals, strict=True)
        ]
        literals = [sorted(map(dialect.text, side)) for side in sides]
    if not any(literals):
        known = ", ".join((*target.bad, *target.good))
        raise ScorecardError(f"target {target.name!r} holds numbers here, and the card knows the labels {known}.")
    return Outcome(_sql(source, "binary", label, *literals), w)


def _shares(source: Source, target: Target) -> Labelled | None:
    """A target of 0 and 1, or of fractions between them."""
    outcome = outcome_sql(source, target)
    totals = _totals(source, target, outcome)
    if totals.lowest < 0 or totals.highest > 1:
        return None
    if not totals.fractional_rows:
        target = target.model_copy(update={"kind": "binary", "bad": ("1",), "good": ("0",)})
    return _labelled(target, _plain(source, target, outcome, totals), totals)


def _continuous(source: Source, target: Target) -> Labelled:
    outcome = outcome_sql(source, target)
    totals = _totals(source, target, outcome)
    if max(-totals.lowest, totals.highest) > 1e100:
        found = totals.highest if totals.highest > 1e100 else totals.lowest
        raise ScorecardError(f"target {target.name!r} holds {found}. Make such values NULL, or correct them.")
    outcome = _plain(source, target, outcome, totals)
    return _labelled(target, outcome, _totals(source, target, outcome, centre=totals.total / totals.count))


def _plain(source: Source, target: Target, outcome: Outcome, totals: _Totals) -> Outcome:
    """Where no label is NaN, later passes need not look for one."""
    complete = totals.labelled_rows == totals.all_rows
    return outcome._replace(y=_number_sql(source, target.name, "target")) if complete else outcome


def _totals(source: Source, target: Target, outcome: Outcome, centre: float = 0.0) -> _Totals:
    context = {"relation": source.relation, "y": outcome.y, "w": outcome.w, "centre": centre}
    sql = render("train/totals.sql", source.engine.dialect, **context)
    totals = _Totals(*first_row(source.engine.fetch(sql)).tolist())
    if totals.negative_weights:
        raise ScorecardError(
            f"weight {target.weight!r} is negative in {totals.negative_weights:,.0f} rows. Make it 0 or more."
        )
    if unusable := totals.labelled_rows - totals.usable_weights:
        raise ScorecardError(
            f"weight {target.weight!r} is missing or infinite in {unusable:,.0f} rows. Fill it in; 0 leaves a row out."
        )
    if not totals.rows:
        raise no_rows(source.description, target.name, int(totals.all_rows), int(totals.labelled_rows))
    return totals


def _labelled(target: Target, outcome: Outcome, totals: _Totals, others: int = 0) -> Labelled:
    spread = math.sqrt(totals.squares / totals.count) if target.kind == "continuous" else 1.0
    if totals.lowest == totals.highest or not spread:
        weighted = " that has weight" if totals.rows < totals.labelled_rows else ""
        found = "bad" if totals.lowest else "good"
        raise ScorecardError(
            f"target {target.name!r} has one value: every row{weighted} is "
            f"{found if target.kind == 'binary' else f'{totals.lowest:g}'} ({totals.rows:,.0f}). "
            f"A card needs {'both goods and bads' if target.kind == 'binary' else 'a target that varies'}."
        )
    if target.kind != "continuous" and not 1e-9 < totals.total / totals.count < 1 - 1e-9:
        raise ScorecardError(
            f"one class of target {target.name!r} has under a billionth of the weight. Check the weights."
        )
    left_out = {
        NO_LABEL: int(totals.all_rows - totals.labelled_rows) - others,
        OTHER_LABEL: others,
        NO_WEIGHT: int(totals.labelled_rows - totals.rows),
    }
    left_out = {why: rows for why, rows in left_out.items() if rows}
    return Labelled(
        target, outcome, int(totals.rows), totals.count, totals.total, totals.weight_squares, spread, left_out
    )


def _spellings(source: Source, name: str) -> dict[str, int]:
    """The labels as they are stored, most frequent first."""
    label = _label_sql(source, name)
    sql = render("train/labels.sql", source.engine.dialect, relation=source.relation, label=label, limit=MAX_LABELS + 2)
    found = dict(zip(*source.engine.fetch(sql).to_pydict().values(), strict=True))
    if not found:
        raise no_rows(source.description, name, 0, 0)
    return {str(label): rows for label, rows in found.items() if label is not None}


def _is_numeric(source: Source, name: str) -> bool:
    return source.find(name).kind in ("integer", "float", "decimal")


def _label_sql(source: Source, name: str) -> str:
    dialect = source.engine.dialect
    return (dialect.to_number if _is_numeric(source, name) else dialect.to_text)(source.ref(name))


def _weight_sql(source: Source, target: Target) -> str:
    return source.engine.dialect.double(1) if target.weight is None else _number_sql(source, target.weight, "weight")


def _number_sql(source: Source, name: str, role: str) -> str:
    typed = source.infer([name], {name: "numeric"})[name]
    if isinstance(typed, str) or typed.value_type not in ("number", "boolean"):
        raise ScorecardError(f"{role} {name!r} must hold numbers, and its type is {source.find(name).native}.")
    if typed.value_type == "boolean":
        text = source.engine.dialect.text
        return _sql(source, "binary", typed.sql, [text("true")], [text("false")])
    return typed.sql


def _sql(source: Source, name: str, *arguments: object) -> str:
    return macro("train/outcome.sql", name, source.engine.dialect)(*arguments)

"""The bin, constraint and model tables that PAI's commands pass to each other."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from scorecard_db.data.sources import Source, open_source
from scorecard_db.documents import parse_json
from scorecard_db.engines import Engine
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_BINS, MAX_SPECIAL_CODES, MAX_VARIABLES
from scorecard_db.model import file
from scorecard_db.model.bin_table import BinsRecord
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.model.tables import Row, bin_rows
from scorecard_db.sql import render

INTERCEPT = "intercept"
_MAX_ROWS = MAX_VARIABLES * (MAX_BINS + MAX_SPECIAL_CODES + 2) + 1
_BIN = {"variable": pa.string(), "bin_id": pa.int32(), "bin": pa.string()}
_COUNTS = dict.fromkeys(["total", "positive", "negative", "percentage_pos", "percentage_neg"], pa.float64())
_BIN_TABLE = _BIN | {"woe": pa.float64(), "iv": pa.float64()} | _COUNTS | {"definition": pa.string()}
_MODEL_TABLE = (
    _BIN
    | {"constraint": pa.string()}
    | dict.fromkeys(["weight", "scaled_weight", "woe", "contribution"], pa.float64())
    | _COUNTS
    | {"binds": pa.bool_(), "card": pa.string()}
)
_DECIDE_A_SCORE = ("variable", "bin_id", "bin", "weight", "scaled_weight")


def bin_table(model: BinsRecord) -> pa.Table:
    """A row a bin. `definition`, on a variable's first row, is its table of the spec as JSON."""
    rows = []
    for variable in model.variables:
        own = _rows_of(variable, labelled=model.target is not None)
        if model.target is None:
            own = [row | {"woe": None, "iv": None} for row in own]
        # The shape chose the cuts. It is not to bind the fit as well.
        options = model.spec.options_for(variable.name)
        definition = options.model_dump(
            mode="json", include={"type", "cuts", "groups", "order", "special"}, exclude_none=True
        )
        if options.cuts is not None:
            definition["closed"] = options.closed
        rows += [own[0] | {"definition": json.dumps(definition, ensure_ascii=False)}, *own[1:]]
    return pa.Table.from_pylist(rows, pa.schema(_BIN_TABLE))


def read_definitions(engine: Engine, table: str) -> dict[str, Any]:
    with open_source(table, con=engine) as source:
        if not (source.has("variable") and source.has("definition")):
            raise ScorecardError(f"{source.description} is not a bin table. Make one with -name=binning.")
        rows = _read(source, ["variable", "definition"], _MAX_ROWS)
    definitions: dict[str, Any] = {}
    for name, text in rows:
        if text is not None:
            definition = parse_json(str(text), f"the definition of {name!r} in {table}")
            if definitions.setdefault(name, definition) != definition:
                raise ScorecardError(f"{table} has two definitions of {name!r}. Keep one, and make the other NULL.")
    if not definitions:
        raise ScorecardError(f"the bin table {table} defines no variable. Make it again with -name=binning.")
    return definitions


def read_constraints(engine: Engine, table: str) -> Any:
    with open_source(table, con=engine) as source:
        names = [column.name for column in source.columns]
        rows = _read(source, names[:1], 2)
    if len(names) != 1 or len(rows) != 1 or not isinstance(rows[0][0], str):
        cells = "no rows" if not rows else "several rows" if rows[1:] else f"the value {rows[0][0]!r:.40}"
        found = f"{len(names)} columns" if names[1:] else cells
        raise ScorecardError(f"the constraint table {table} has {found}. Give it one row and one column, of JSON text.")
    constraints = parse_json(rows[0][0], f"the constraint table {table}")
    return constraints if isinstance(constraints, list) else [constraints]


def model_table(card: CardRecord) -> pa.Table:
    """A row for the intercept, which also holds the card's file, and a row a bin."""
    intercept, *bins = _report(card)
    return pa.Table.from_pylist([intercept | {"card": file.dumps(card)}, *bins], pa.schema(_MODEL_TABLE))


def read_card(engine: Engine, table: str) -> CardRecord:
    """The card, provided that the table's rows still say what it does."""
    not_a_model = ScorecardError(f"{table} does not hold exactly one model. Make it with -name=linear_model.")
    with open_source(table, con=engine) as source:
        if not all(map(source.has, [*_DECIDE_A_SCORE, "card"])):
            raise not_a_model
        rows = _read(source, [*_DECIDE_A_SCORE, "card"], _MAX_ROWS)
    texts = [row[-1] for row in rows if row[-1] is not None]
    card = file.loads(str(texts[0]), f"the card in {table}") if len(texts) == 1 else None
    if not isinstance(card, CardRecord):
        raise not_a_model
    written = {tuple(row.get(column) for column in _DECIDE_A_SCORE) for row in _report(card)}
    if edited := written ^ {row[:-1] for row in rows}:
        raise ScorecardError(
            f"the rows of {min(str(row[0]) for row in edited)!r} in {table} were changed after training, so scores "
            'would not match them. To set a weight, train again with an "=" constraint.'
        )
    return card


def _report(card: CardRecord) -> list[Row]:
    binary, population = card.loss == "logistic", card.population
    intercept: Row = {"variable": INTERCEPT, "weight": card.intercept, "scaled_weight": card.base_points}
    outcome = {"positive": population.bad, "negative": population.count - population.bad} if binary else {}
    rows = []
    for variable in card.variables:
        own = _rows_of(variable, labelled=binary)
        if variable.slope is not None:
            # As a regression prints it: the value's row holds its coefficient, and the intercept its level at zero.
            for column, per_point in (("weight", 1 / card.scale.factor if binary else 1), ("scaled_weight", 1)):
                at_zero = own[0][column]
                intercept[column] += at_zero
                for row in own[1:]:
                    row[column] -= at_zero
                own[0] |= {"bin": "x the value", column: variable.slope * per_point}
        rows += own
    return [intercept | {"total": population.count} | outcome, *rows]


def _rows_of(variable: Characteristic, *, labelled: bool) -> list[Row]:
    """The card's rows, with PAI's names beside ours."""
    rows = bin_rows(variable)
    bad, good = (sum(row[side] for row in rows) for side in ("bad", "good"))
    for row in rows:
        row |= {"scaled_weight": row["points"], "total": row["count"], "contribution": variable.contribution}
        row["constraint"] = row["constraint"] or None
        if labelled:
            row |= {"positive": row["bad"], "percentage_pos": row["bad"] / bad}
            row |= {"negative": row["good"], "percentage_neg": row["good"] / good}
    return rows


def _read(source: Source, columns: Sequence[str], limit: int) -> list[tuple[Any, ...]]:
    context = {"relation": source.relation, "columns": [source.ref(name) for name in columns], "limit": limit}
    table = source.engine.fetch(render("pai/rows.sql", source.engine.dialect, **context))
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

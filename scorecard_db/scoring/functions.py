"""A model as DuckDB functions: macros that need no Python, and a vectorised UDF."""

import re
import threading

import pyarrow as pa

from scorecard_db.engines import DuckDBEngine
from scorecard_db.errors import ScorecardError
from scorecard_db.model.base import Model
from scorecard_db.scoring.in_python import scores
from scorecard_db.scoring.layout import Layout
from scorecard_db.scoring.query import score_expression, scoring_select
from scorecard_db.sql import macro, render
from scorecard_db.sql.rules import is_numeric

_ROW = "scorecard_row"


def functions_in_the_way(engine: DuckDBEngine, name: str) -> list[str]:
    """The user's own macros that registering under this name would replace. DuckDB's own are never hidden."""
    if not re.fullmatch(r"[^\W\d]\w*", name):
        raise ScorecardError(f"{name!r} cannot name a SQL function. Use letters, digits and underscores.")
    names = [name.lower(), f"{name.lower()}_table"]
    found = engine.fetch(render("deploy/functions_named.sql", engine.dialect, names=names)).to_pylist()
    if built_in := [function["function_name"] for function in found if function["internal"]]:
        raise ScorecardError(f"DuckDB has its own function {built_in[0]!r}. Choose another name than {name!r}.")
    return [function["function_name"] for function in found]


def register_macros(layout: Layout, con: object, name: str) -> None:
    """Store the macros `name`, which scores one row, and `name_table`, which scores a table."""
    engine = DuckDBEngine.of(con)
    functions_in_the_way(engine, name)
    model, dialect = layout.model, engine.dialect
    columns = [dialect.identifier(column) for column in layout.columns]
    select = scoring_select(
        model,
        dialect,
        macro("deploy/cells.sql", "macro_source", dialect)(),
        [f"t.{column}" for column in columns],
        kept={_ROW: macro("deploy/cells.sql", "whole_row", dialect)()},
        names=[dialect.identifier(result) for result in layout.results],
        points=layout.points,
        reasons=layout.reasons,
    )
    score = score_expression(model, dialect, [f"({_ROW}).{column}" for column in columns])
    with engine.snapshot():
        engine.execute(render("deploy/macros.sql", dialect, name=name, score=score, select=select))


def register_udf(model: Model, con: object, name: str) -> None:
    """Make the function `name`, which scores the model's inputs in Python."""
    engine = DuckDBEngine.of(con)
    functions_in_the_way(engine, name)
    if not model.inputs:
        raise ScorecardError("this card has no variables to pass to a UDF. Every row scores its base points.")

    # DuckDB's threads take turns. Otherwise they would trade Python's lock at every call of numpy.
    turn = threading.Lock()

    def score(rows: pa.ChunkedArray) -> pa.Array:
        with turn:
            return scores(model, (rows.chunk(0) if rows.num_chunks == 1 else rows.combine_chunks()).flatten())

    row_type = macro("deploy/cells.sql", "row_type", engine.dialect)(
        [is_numeric(each.binning) for each in model.inputs]
    )
    function = engine.python_function(score, [row_type], "INTEGER" if model.whole_points else "DOUBLE", type="arrow")
    # A macro in front reads the arguments by the view's rules, whatever their SQL types. Python matches text in
    # any spelling, and does so once for each different text.
    parameters = [f"argument_{position + 1}" for position in range(len(model.inputs))]
    values = [
        engine.dialect.code_text(parameter)
        if each.binning.value_type == "text"
        else each.read(parameter, engine.dialect)
        for each, parameter in zip(model.inputs, parameters, strict=True)
    ]
    context = {"name": name, "function": function, "parameters": parameters, "values": values}
    engine.execute(render("deploy/udf.sql", engine.dialect, **context))

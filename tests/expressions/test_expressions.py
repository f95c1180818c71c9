"""What an expression means in Python and in SQL, and what is refused."""

from datetime import date

import duckdb
import pyarrow as pa
import pytest
import sqlglot
from pydantic import ValidationError

from scorecard_db import ScorecardError
from scorecard_db.expressions import Expression, expression_sql
from scorecard_db.expressions.in_python import expression_array
from scorecard_db.expressions.parsing import names_in_expression, with_names_replaced
from scorecard_db.sql import DIALECTS, get_dialect
from tests.expressions.random_expressions import EPOCH, parsed, random_case, wrong
from tests.scoring.random_cards import rows_of
from tests.scoring.test_dialect_sql import IN_SQLGLOT


@pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")
@pytest.mark.parametrize("seed", range(2))
def test_random_expressions_in_python_and_duckdb(seed):
    card, table, expected = random_case(seed, 20)
    in_python = card.score(table, points=True).filter(like="points_").itertuples()
    assert wrong(card, in_python, expected) == {}
    con = duckdb.connect()
    con.from_arrow(table).create("applications")
    scored = con.sql(card.to_sql(source="applications", keep="id", points=True))
    assert wrong(card, [(row[0], *row[3:]) for row in scored.fetchall()], expected) == {}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses(dialect):
    sqlglot.parse_one(random_case(0, 4)[0].to_sql(dialect, source="applications"), read=IN_SQLGLOT[dialect])


@pytest.mark.parametrize(
    ("text", "cells", "result"),
    [
        ("trades / 2", {"trades": 7}, 3.5),
        ("debt / income", {"debt": 1, "income": 0}, None),
        ("debt * debt * debt * debt", {"debt": 1e99}, None),
        ("1 / debt / debt / debt / debt", {"debt": 1e-99}, None),
        ("debt * debt * debt * debt", {"debt": 1e-99}, 0),
        ("debt * debt * debt * debt", {"debt": 3}, 81),
        ("trades + 1", {"trades": -9}, None),
        ("trades < 3", {"trades": -9}, None),
        ("trades = -9", {"trades": -9}, "true"),
        ("COALESCE(trades, 0)", {"trades": -9}, 0),
        ("LEAST(debt, income)", {"debt": None, "income": 4}, 4),
        ("debt NOT IN (1, NULL)", {"debt": 2}, None),
        ("debt IN (income, 5)", {"debt": 2, "income": 2}, "true"),
        ("CASE WHEN debt BETWEEN 18 AND 100 THEN debt END", {"debt": 999}, None),
        ("CASE home WHEN 'own' THEN 1 ELSE 0 END", {"home": "OWN "}, 1),
        ("CASE WHEN home = 'a' THEN 1 WHEN home = 'A' THEN 2 END", {"home": "A"}, 2),
        ("home IN (1, 2)", {"home": "2.0"}, "true"),
        ("flag = 'Yes' AND flag = 1 AND flag = TRUE", {"flag": "true"}, "true"),
        ("flag + (debt > 0)", {"flag": "true", "debt": 2}, 2),
        ("COALESCE(flag, FALSE)", {"flag": None}, "false"),
        ("SUBSTR(home, 1, 2)", {"home": "rent"}, "re"),
        ("applied - born", {"born": date(2020, 2, 28), "applied": date(2020, 3, 1)}, 2),
        ("applied >= '2020-03-01'", {"applied": date(2020, 3, 1)}, "true"),
        ("DATEDIFF(year, born, applied)", {"born": date(2000, 2, 29), "applied": date(2021, 2, 28)}, 20),
        ("DATE_DIFF('years', born, applied)", {"born": date(2000, 2, 29), "applied": date(2021, 3, 1)}, 21),
        ("DATEDIFF('month', born, applied)", {"born": date(2020, 3, 31), "applied": date(2020, 2, 29)}, -1),
    ],
)
def test_meaning(text, cells, result):
    expression, dialect = parsed(text), get_dialect("duckdb")
    values = {name: (cell - EPOCH).days if isinstance(cell, date) else cell for name, cell in cells.items()}
    types = {name: pa.string() if name in ("home", "flag") else pa.float64() for name in cells}
    row = pa.table({name: pa.array([value], types[name]) for name, value in values.items()})
    arrays = {name: row[name].combine_chunks() for name in cells}
    assert expression_array(expression, arrays).to_pylist() == [result]
    sql = expression_sql(expression, {name: name for name in cells}, dialect)
    assert rows_of(duckdb.from_arrow(row).select(sql).to_arrow_table()) == [(result,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("LN(debt)", r"has LN\(debt\), which is not supported"),
        ("debt % 2", "has debt % 2"),
        ("debt // 2", "has debt // 2"),
        ("home || 'x'", "not supported"),
        ("home LIKE 'o%'", "LIKE"),
        ("CAST(debt AS INTEGER)", "CAST"),
        ("SUM(debt) OVER ()", "not supported"),
        ("read_text('x')", "READ_TEXT"),
        ("t.debt", "t.debt"),
        ("SUBSTR(home, 2, 1)", "not supported"),
        ("(SELECT 1)", "no SELECT"),
        ("debt IN (SELECT 1)", "no SELECT"),
        ("debt; DROP TABLE loans", "one expression|cannot be read"),
        ("debt; income", "one expression"),
        ("CURRENT_DATE - born", "reads the clock"),
        ("DATEDIFF('day', born, now())", "reads the clock"),
        ("born < 'today'", "needs a date for '<', but has the text 'today'"),
        ("debt /", "cannot be read"),
        ("monthly income", "cannot be read.*double quotes"),
        ("'open", "cannot be read"),
        ("", "cannot be read"),
        ("1 + 2", "reads no column"),
        ("debt * 1e200", "1e\\+200"),
        ("home + 1", "needs a number for '\\+', but has the text column 'home'"),
        ("born + 30", "the date column 'born'"),
        ("home < city", "sort text differently"),
        ("DATEDIFF('week', born, applied)", "'day', 'month' or 'year'"),
        ("DATEDIFF(applied, born)", "start, end"),
        ("CASE WHEN flag THEN home ELSE debt END", "results of CASE"),
        ("LEFT(home, trades)", "whole number"),
        pytest.param("(" * 2_000 + "debt" + ")" * 2_000, "too large|cannot be read", id="brackets"),
        pytest.param("NULLIF(" * 25 + "debt" + ", 1)" * 25, "too large", id="repeats"),
        pytest.param("debt + " * 4_000 + "1", "limit of 20,000 characters", id="long"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(ScorecardError, match=message):
        parsed(text)


def test_names_are_found_and_replaced():
    text = """"a b" / DATEDIFF(day, c, é) + ('c' = d) + c"""
    assert sorted(names_in_expression(text.replace("+ c", "+ f"), "it")) == ["a b", "c", "d", "f", "é"]
    replaced = with_names_replaced(text, {"a b": "x + 1", "c": "y"}, "it")
    assert replaced == "(x + 1) / DATEDIFF(day, (y), é) + ('c' = d) + (y)"


@pytest.mark.parametrize(
    "damage", [{"op": "DROP"}, {"args": [9]}, {"type": "text"}, {"values": ["x"]}, {"args": [0]}, {"op": "left"}]
)
def test_a_damaged_tree_is_refused(damage):
    document = parsed("debt / income").model_dump(mode="json")
    document["nodes"][-1] |= damage
    with pytest.raises(ValidationError):
        Expression.model_validate(document)

"""The SQL of all 14 dialects, read by sqlglot, and what each dialect does with names, values and limits."""

import math

import duckdb
import jinja2
import pytest
import sqlglot
from hypothesis import given
from hypothesis import strategies as st
from sqlglot import exp

from scorecard_db import ScorecardError, fit, loan_book
from scorecard_db.bins import Bins
from scorecard_db.sql import DIALECTS, get_dialect
from tests.scoring.random_cards import (
    CATEGORIES,
    card_of,
    differing,
    expected_rows,
    random_case,
    small_card,
    variable,
)

IN_SQLGLOT = {name: name for name in DIALECTS} | {"sqlserver": "tsql", "maxcompute": "hive"}
NOT_RUN = ["trino", "snowflake", "bigquery", "redshift", "sqlserver", "oracle", "hive", "maxcompute"]


def in_duckdb(sql, dialect):
    """DuckDB compares text exactly, and lacks the others' collations, N'...', NCHAR, ROWNUM and DUAL."""
    tree = sqlglot.parse_one(sql, read=IN_SQLGLOT[dialect])
    for collated in list(tree.find_all(exp.Collate)):
        collated.replace(collated.this)
    for national in list(tree.find_all(exp.National)):
        national.replace(exp.Literal.string(national.name))
    for fence in [where for where in tree.find_all(exp.Where) if "ROWNUM" in where.sql()]:
        fence.pop()
    return tree.sql("duckdb").replace(" FROM DUAL", "").replace("NCHAR(", "CHR(")


def legal_names(card, dialect):
    forbidden = set(get_dialect(dialect).forbidden_in_names)
    awkward = [name for name in card.variables if forbidden & set(name)]
    inputs = {name: f"column_{position}" for position, name in enumerate(awkward)}
    return inputs | {f"points_{name}": f"points_{column}" for name, column in inputs.items()}


@pytest.mark.parametrize("dialect", NOT_RUN)
@pytest.mark.parametrize("kind", ["whole", "raw"])
def test_no_row_differs_after_translation(dialect, kind):
    card, table = random_case(dialect, kind, finite=get_dialect(dialect).nan_form is None, categories=CATEGORIES)
    columns = legal_names(card, dialect)
    sql = card.to_sql(dialect, source="awkward", keep="id", points=True, reasons=4, columns=columns)
    con = duckdb.connect()
    con.register("awkward", table.rename_columns([columns.get(name, name) for name in table.column_names]))
    assert differing(con.sql(in_duckdb(sql, dialect)).fetchall(), expected_rows(card, table, 4)) == []


@pytest.mark.parametrize("dialect", NOT_RUN)
def test_the_self_check_passes_after_translation(dialect):
    card, _ = random_case(8)
    columns = {name: column for name, column in legal_names(card, dialect).items() if name in card.variables}
    assert duckdb.sql(in_duckdb(card.verification_sql(dialect, columns=columns), dialect)).fetchall()[0][0] == "PASS"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_view_is_one_statement(dialect):
    card, _ = random_case(3)
    columns = legal_names(card, dialect)
    sql = card.to_sql(dialect, source="risk.apps", view="risk.scored", points=True, reasons=2, columns=columns)
    [statement] = sqlglot.parse(sql, read=IN_SQLGLOT[dialect])
    assert (statement.key, statement.kind) == ("create", "VIEW")


@given(st.text(st.characters(codec="utf-8")), st.floats(allow_nan=False))
def test_literals_read_back_exactly(text, number):
    dialect = get_dialect("duckdb")
    assert duckdb.sql(f"SELECT {dialect.text(text)}, {dialect.double(number)}").fetchall()[0] == (text, number)


@pytest.mark.parametrize(
    ("dialect", "text", "literal"),
    [
        ("postgres", "O'B\\", "('O''B' || CHR(92))"),
        ("mysql", "a\\b", "CONCAT('a', CONVERT(X'5c' USING utf8mb4), 'b')"),
        ("spark", "O'B ${x}", "'O\\'B \\u0024{x}'"),
        ("hive", "a;b", "'a\\073b'"),
        ("bigquery", "O'B\n", "'O\\'B\\u000a'"),
        ("snowflake", "A&B\\", "'A\\u0026B\\\\'"),
        ("oracle", "A&B", "('A' || CHR(38) || 'B')"),
        ("sqlserver", "é'$(x)", "CONCAT(N'é''', NCHAR(36), N'(x)')"),
    ],
)
def test_text_is_spelled_past_the_engine_and_its_client(dialect, text, literal):
    assert get_dialect(dialect).text(text) == literal


@pytest.mark.parametrize(
    ("dialect", "source", "relation", "column"),
    [
        ("snowflake", "analytics.apps", '"ANALYTICS"."APPS"', 't."AGE"'),
        ("oracle", 'risk."Apps"', '"RISK"."Apps"', 't."AGE"'),
        ("postgres", "Risk.Apps", '"risk"."apps"', 't."age"'),
        ("bigquery", "my-project.risk.apps", "`my-project`.`risk`.`apps`", "t.`age`"),
        ("bigquery", "`my-project.risk.apps`", "`my-project.risk.apps`", "t.`age`"),
        ("sqlserver", "dbo.[Loan apps]", "[dbo].[Loan apps]", "t.[age]"),
        ("duckdb", "apps; DROP TABLE x", '"apps; DROP TABLE x"', 't."age"'),
    ],
)
def test_names_resolve_as_the_engine_s_users_expect(dialect, source, relation, column):
    sql = small_card().to_sql(dialect, source=source)
    assert f"FROM {relation} " in sql
    assert column in sql


def test_columns_are_mapped_and_results_renamed():
    columns = {"age": "years", "score": "credit_score"}
    sql = small_card().to_sql(source="apps", keep=["probability"], points=True, columns=columns)
    con = duckdb.connect()
    con.sql("CREATE TABLE apps AS SELECT 45 AS years, 'own' AS home, 'old' AS probability")
    result = con.sql(sql)
    assert result.columns == ["input_probability", "credit_score", "probability", "points_age", "points_home"]
    assert result.fetchall()[0][:2] == ("old", 527)
    assert 't."age"' in small_card().to_sql("snowflake", source="apps", columns={"age": '"age"'})


def test_each_bin_is_a_line_with_its_label():
    sql = small_card().to_sql(source="apps")
    assert "WHEN s.f0 < 40e0 THEN 0  -- bin 1: [25, 40)" in sql
    assert "ELSE (-1)  -- bin -2: other" in sql


@pytest.mark.parametrize(("source", "call"), [("apps", ("apps",)), ("raw.apps", ("raw", "apps"))])
def test_a_dbt_model_renders_to_the_select(source, call):
    card, _ = random_case(5)
    relations = {call: get_dialect("duckdb").table(source)}
    model = jinja2.Template(card.to_sql(source=source, dbt=True, points=True, reasons=1))
    rendered = model.render({"ref" if len(call) == 1 else "source": lambda *names: relations[names]})
    assert rendered == card.to_sql(source=source, points=True, reasons=1)


def wide_card(variables, categories=1):
    bins = Bins(value_type="text", groups=(tuple(f"a category of some length {n}" for n in range(categories)),))
    return card_of([variable(f"x{n}", bins, [1, 0, 0]) for n in range(variables)])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: wide_card(1, 9000).to_sql("clickhouse", source="a"), "clickhouse allows 262,144"),
        (lambda: wide_card(600).to_sql("oracle", source="a", points=True, reasons=1), "oracle allows 1,000"),
        (lambda: small_card().to_sql("postgres", source="a", keep="é" * 32), "64 bytes, and postgres allows 63"),
        (lambda: small_card().to_sql("oracle", source="a", keep='select "x"'), "oracle allows no '\"'"),
        (lambda: small_card().to_sql("bigquery", source="a", keep="loan.id"), r"bigquery allows no '\.'"),
        (lambda: small_card().to_sql("hive", source="a", keep="loan.id"), r"hive allows no '\.'"),
        (lambda: small_card().to_sql("maxcompute", source="a", keep="loan.id"), r"maxcompute allows no '\.'"),
        (lambda: small_card().to_sql("snowflak", source="a"), "Did you mean 'snowflake'"),
        (lambda: small_card().to_sql(source="a", columns={"agee": "x"}), "Did you mean 'age'"),
        (lambda: small_card().to_sql(source="a", columns={"score": "probability"}), "two results"),
        (lambda: small_card().to_sql(source="a", reasons=-1), "reasons is -1"),
        (lambda: small_card().to_sql(source="a", view="A"), "both called"),
        (lambda: small_card().to_sql(source="a..b"), "not a table name"),
        (lambda: small_card().to_sql(source="a", keep="*"), "Name the columns"),
        (lambda: small_card().to_sql(source="a') }}", dbt=True), "not a name in dbt"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ScorecardError, match=message):
        make()


def test_oracle_s_lists_stay_within_1000_items():
    tree = sqlglot.parse_one(wide_card(1, 2500).to_sql("oracle", source="a"), read="oracle")
    assert sorted(len(listed.expressions) for listed in tree.find_all(exp.In)) == [500, 1000, 1000]


def test_oracle_s_infinities_are_spelled_as_its_manual_does():
    spelled = [get_dialect("oracle").double(value) for value in (math.inf, -math.inf)]
    assert spelled == ["CAST('INF' AS BINARY_DOUBLE)", "CAST('-INF' AS BINARY_DOUBLE)"]


@pytest.fixture(scope="module")
def loans():
    return loan_book(3000)


@pytest.fixture(scope="module")
def fitted(loans):
    return fit(loans, target="bad", include=["income", "home", "applied", "has_guarantor"])


def test_sql_server_never_casts_empty_text(fitted):
    """It would read 0 and 1900-01-01, where DuckDB raises."""
    con = duckdb.connect()
    con.sql("CREATE TABLE apps (income TEXT, applied TEXT, home TEXT, has_guarantor BOOLEAN)")
    con.sql("INSERT INTO apps VALUES ('', '', 'own', true), (NULL, NULL, 'own', true), ('0', NULL, 'own', true)")
    sql = fitted.to_sql("sqlserver", source="apps", points=True)
    empty, null, zero = con.sql(in_duckdb(sql, "sqlserver")).fetchall()
    assert empty == null != zero


@pytest.mark.parametrize("by", [None, "term"])
def test_maxcompute_s_stability_query_keeps_to_its_rules(fitted, loans, by):
    sql = fitted.stability_sql("maxcompute", source="loans", by=by)
    tree = sqlglot.parse_one(sql, read="hive")
    assert "stacked AS (\n  SELECT /*+ MAPJOIN(v) */" in sql
    assert tree.find(exp.Union) is None
    assert tree.args["limit"]
    assert {column.sql("hive") for column in tree.args["order"].find_all(exp.Column)} <= {"`period`", "`variable`"}

    con = duckdb.connect()
    con.register("loans", loans)
    # sqlglot reads it as Hive, whose DATEDIFF takes no unit.
    found = con.sql(in_duckdb(sql.replace(", 'dd')", ")"), "maxcompute")).fetchall()
    expected = con.sql(fitted.stability_sql(source="loans", by=by)).fetchall()
    assert found == [pytest.approx(row, abs=1e-9) for row in expected]


def test_maxcompute_s_probes_are_no_union():
    sql = wide_card(1, 300).verification_sql("maxcompute")
    assert "UNION" not in sql
    assert duckdb.sql(in_duckdb(sql, "maxcompute")).fetchall()[0][0] == "PASS"


def test_redshift_s_probes_are_each_in_a_union():
    sql = wide_card(1, 91).verification_sql("redshift")
    rows = [each for each in sqlglot.parse_one(sql, read="redshift").find_all(exp.Select) if not each.find(exp.From)]
    assert len(rows) == 101
    assert all(isinstance(row.parent, exp.Union) for row in rows)

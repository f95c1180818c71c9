"""`score`, `score_into` and `verify`, in Python and from the command line."""

import sqlite3
import warnings
from contextlib import closing
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import scorecard_db as sdb
from scorecard_db.bins import Bins
from scorecard_db.scoring import in_python
from scorecard_db.scoring.layout import Layout
from scorecard_db.sql import TooLargeForSql
from tests.scoring.random_cards import (
    CATEGORIES,
    KINDS,
    card_of,
    differing,
    expected_rows,
    random_case,
    rows_of,
    small_card,
    variable,
)

TIDY = [category for category in CATEGORIES if category == category.strip()]
APPLICANTS = pd.DataFrame({"id": ["007", "008", "009"], "age": [22, 45, None], "home": ["rent", "own", "own"]})
SCORES = [471, 527, 505]
quiet = pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_card().save("card.json")
    APPLICANTS.to_csv("apps.csv", index=False)
    return tmp_path


@quiet
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("too_large", [False, True])
def test_score_equals_the_oracle_in_sql_and_in_python(kind, too_large, monkeypatch):
    def refuse(*_):
        raise TooLargeForSql

    if too_large:
        monkeypatch.setattr(Layout, "_select", refuse)
    card, table = random_case(4, kind, categories=TIDY)
    scored = card.score(table, keep="id", points=True, reasons=9)
    assert list(scored)[:3] == ["id", "score", "prediction" if kind == "linear" else "probability"]
    assert differing(rows_of(pa.table(scored)), expected_rows(card, table, 9)) == []


@quiet
@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_scores_in_python_as_it_does_in_sql(kind, monkeypatch):
    monkeypatch.setattr(in_python, "ROWS_AT_ONCE", 128)
    card, table = random_case(6, kind)
    card = type(card)(
        card.record.model_copy(update={"variables": [v for v in card.record.variables if not v.binning.stored_as_text]})
    )
    frame = table.to_pandas()
    frame = frame.astype({field.name: float for field in table.schema if pa.types.is_decimal(field.type)})
    others = {"date32[day]": "datetime64[us]", "string": "category"} if kind == "whole" else {}
    frame = frame.astype({field.name: others[str(field.type)] for field in table.schema if str(field.type) in others})
    in_sql = card.score(frame, con=duckdb.connect(), points=True, reasons=3)
    monkeypatch.delattr(duckdb, "connect")
    pd.testing.assert_frame_equal(card.score(frame, points=True, reasons=3), in_sql, rtol=1e-13)


def test_the_frame_s_index_and_kept_types_survive():
    frame = APPLICANTS.assign(score=pd.array([1, None, 3], "Int64")).set_axis([7, 7, 2])
    scored = small_card().score(frame, keep=["score"])
    assert scored["score"].to_dict() == {7: 527, 2: 505}
    pd.testing.assert_series_equal(scored["input_score"], frame["score"], check_names=False)


def test_one_applicant_as_a_dict():
    scored = small_card().score({"years": None, "home": "rent"}, columns={"age": "years"}, reasons=3).iloc[0]
    assert (scored["score"], scored["reason_1"], scored["reason_2"]) == (484, "Housing", "Too young")
    assert pd.isna(scored["reason_3"])


@pytest.mark.parametrize("source", ["frame", "table"])
def test_no_rows_give_the_usual_columns(source):
    con = duckdb.connect()
    con.from_df(APPLICANTS).limit(0).create("empty")
    rows = {"frame": {"source": APPLICANTS.head(0)}, "table": {"source": "empty", "con": con}}[source]
    scored = small_card().score(**rows, keep="id", points=True, reasons=1)
    assert list(scored) == ["id", "score", "probability", "points_age", "points_home", "reason_1"]
    assert scored.empty


@quiet
def test_rows_keep_their_order_across_threads():
    """Gaps among text and long lists of categories are what tempt DuckDB into a join."""
    number = Bins(value_type="number", cuts=(500.0,), stored_as_text=True)
    text = Bins(value_type="text", groups=(tuple(f"c{n}" for n in range(0, 400, 2)),))
    flag = Bins(value_type="boolean", groups=(("true",), ("false",)))
    card = card_of([variable("x", number, [1, 2, 3]), variable("c", text, [10, 20, 30]), variable("f", flag, [0] * 4)])
    con = duckdb.connect(config={"threads": 4})
    con.sql(
        "CREATE TABLE apps AS SELECT i, if(i % 7 = 0, 'NA', (i % 1000)::TEXT) AS x, 'c' || i % 400 AS c, 'yes' AS f "
        "FROM range(400_000) t(i)"
    )
    i = np.arange(400_000)
    expected = 500 + np.where(i % 7 == 0, 3, 1 + (i % 1000 >= 500)) + np.where(i % 2, 30, 10)
    assert (card.score("apps", con=con)["score"] == expected).all()
    assert (con.sql(card.to_sql(source="apps")).df()["score"] == expected).all()


def test_a_boolean_scores_alike_however_it_is_spelled():
    card = card_of([variable("flag", Bins(value_type="boolean", groups=(("true",), ("false",))), [5, -5, 1, 0])])
    for cells in [True, False, None], ["True", "False", None], ["yes", "no", "NA"], [1, 0, None]:
        table = pa.table({"flag": cells})
        assert card.score(table)["score"].tolist() == [505, 495, 501]
        assert duckdb.from_arrow(table).query("apps", card.to_sql(source="apps")).df()["score"].tolist() == [
            505,
            495,
            501,
        ]


@pytest.mark.parametrize("in_sql", [False, True])
def test_unseen_and_mostly_missing_variables_are_pointed_out(in_sql):
    score, copies = partial(small_card().score, con=duckdb.connect() if in_sql else None), 200
    frame = pd.concat([pd.DataFrame({"age": [30] + [None] * 9, "home": ["own"] * 9 + ["boat"]})] * copies)
    with pytest.warns(sdb.ScorecardWarning) as warned:
        assert score(frame)["score"].iloc[-1] == 492
    [message] = [str(warning.message) for warning in warned]
    assert f"'age' is missing in {9 * copies:,} of {10 * copies:,} rows (90%, against 0% in training)" in message
    assert f"'home' has an unseen category in {copies:,} of" in message
    with pytest.warns(sdb.ScorecardWarning, match="'home' is mostly unseen"):
        score(frame.assign(age=30, home="OWN"))
    with warnings.catch_warnings(action="error"):
        score(frame.assign(age=[30, None] * 5 * copies, home="own"))


@pytest.mark.parametrize("name", ["scored.parquet", "scored.csv", "scored.tsv", "scored.csv.gz"])
def test_file_to_file(files, cli, name):
    finished = cli("score", "card.json", "apps.csv", "--out", name, "--keep", "id,age", "--points", "--reasons", 2)
    assert (finished.status, finished.out) == (0, "")
    assert "Scored 3 rows" in finished.err
    assert duckdb.sql(f"SELECT id, score, reason_2 FROM '{name}'").fetchall() == [
        *zip(["007", "008", "009"], SCORES, ["Housing", None, None], strict=True)
    ]


def test_scores_go_to_standard_output_without_out(files, cli):
    lines = cli("score", "card.json", "apps.csv", "--keep", "*").out.replace('"', "").splitlines()
    assert lines[0] == "id,age,home,score,probability"
    assert lines[1].startswith("007,22.0,rent,471,")


def test_table_to_table_and_view(files, cli):
    with duckdb.connect("risk.duckdb") as con:
        con.from_df(APPLICANTS).create("apps")
    command = ["score", "card.json", "apps", "--db", "risk.duckdb"]
    assert cli(*command, "--out", "scored").status == cli(*command, "--view", "live").status == 0
    assert "--replace" in cli(*command, "--out", "scored").err
    assert cli(*command, "--out", "live", "--replace").status == 1
    with duckdb.connect("risk.duckdb") as con:
        con.sql("INSERT INTO apps VALUES ('010', 30, 'own')")
        assert con.sql("SELECT (SELECT count(*) FROM scored), (SELECT count(*) FROM live)").fetchall() == [(3, 4)]
        assert con.sql("SHOW TABLES").fetchall() == [("apps",), ("live",), ("scored",)]


def test_a_failed_replacement_keeps_the_old_scores():
    con = duckdb.connect()
    con.execute("CREATE TABLE scored AS SELECT 1 AS score; CREATE TABLE apps AS SELECT 'old' AS age, 'own' AS home")
    with pytest.raises(sdb.ScorecardError, match="'age'"):
        small_card().score_into("apps", "scored", con=con, replace=True)
    assert con.sql("FROM scored").fetchall() == [(1,)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score card.json apps.csv --out apps.csv", "also an input"),
        ("score card.json apps.csv --out scored.xlsx", ".parquet"),
        ("score card.json apps.csv --out scored", "needs --db"),
        ("score card.json apps.csv --out scored.csv --keep di", "no column 'di'"),
        ("score card.json apps.csv --out scored.csv --column age=years", "lacks what the card needs: 'years'"),
        ("score card.json apps.csv --column age", "age=age_in_years"),
        ("score card.json apps.csv --db :memory: --view live", "a view needs a table"),
        ("sql card.json --source apps --out card.json", "also an input"),
        ("export card.json --format onnx", "writes pmml"),
        ("verify card.json --sql apps.csv", "go together"),
        ("verify card.json --sql apps.csv --source apps", "no FROM apps"),
    ],
)
def test_a_refusal_leaves_nothing_behind(files, cli, arguments, message):
    before = {path.name: path.read_bytes() for path in files.iterdir()}
    finished = cli(*arguments.split())
    assert finished.status == 1
    assert message in finished.err
    assert {path.name: path.read_bytes() for path in files.iterdir()} == before


def test_sql_and_export_print_what_python_gives(files, cli):
    printed = cli("sql", "card.json", "--dialect", "snowflake", "--source", "a.b", "--view", "v", "--keep", "id").out
    assert printed == small_card().to_sql("snowflake", source="a.b", view="v", keep="id") + ";\n"
    assert cli("export", "card.json", "--out", "card.pmml").status == 0
    assert (files / "card.pmml").read_text() == small_card().to_pmml()


CORRUPTIONS = {
    "plus one": ("THEN (-20)", "THEN (-19)"),
    "minus one": ("(500 + ", "(499 + "),
    "null": ("ELSE 15", "ELSE NULL"),
    "the wrong side of a cut": ("< 40e0", "<= 40e0"),
    "a forgotten category": ("IN ('rent', 'parents')", "IN ('rent')"),
    "letter case ignored": ("s.f1 = 'own'", "lower(s.f1) = 'own'"),
    "NaN as a large number": (" OR isnan(s.f0)", ""),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_verify_fails_corrupted_sql(files, cli, corruption):
    right, wrong = CORRUPTIONS[corruption]
    card, check = small_card(), ["verify", "card.json", "--sql", "deployed.sql", "--source", "risk.apps"]
    sql = card.to_sql(source="risk.apps", view="scored") + ";\n"
    (files / "deployed.sql").write_text(sql.replace(right, wrong))
    finished = cli(*check)
    assert (finished.status, finished.out[:4]) == (1, "FAIL")


@pytest.mark.parametrize("corruption", list(CORRUPTIONS)[:3])
def test_the_self_checking_query_fails_when_corrupted(corruption):
    with closing(sqlite3.connect(":memory:")) as con:
        verdict, _, wrong, first = con.execute(
            small_card().verification_sql("sqlite").replace(*CORRUPTIONS[corruption])
        ).fetchone()
    assert verdict == "FAIL"
    assert wrong >= 1 and first >= 1


def test_verify_passes_sql_that_was_typed_by_hand(files, cli):
    (files / "typed.sql").write_text(
        """select apps.id, 500
        + case when age is null or isnan(age) then -7 when age = -1 then 3
               when age < 25 then -20 when age < 40 then 0 else 15 end
        + case when coalesce(rtrim(home), '') = '' then -4 when rtrim(home) = 'own' then 12
               when rtrim(home) in ('rent', 'parents') then -9 else -1 end
        as total from apps;"""
    )
    command = ["verify", "card.json", "--sql", "typed.sql", "--source", "apps", "--keep", "id"]
    assert "no column 'score'" in cli(*command).err
    assert cli(*command, "--column", "score=total").out.startswith("PASS")
    assert cli("verify", "card.json").out.startswith("PASS")
    assert duckdb.sql(cli("verify", "card.json", "--dialect", "duckdb").out).fetchall()[0][0] == "PASS"


@quiet
def test_recounting_through_the_view_gives_the_table_s_counts():
    """Many rows are exactly on the cut 0.3, in each of three types."""
    con = duckdb.connect()
    con.sql(
        "CREATE TABLE loans AS SELECT x::DOUBLE AS d, x::FLOAT AS f, x::DECIMAL(4, 1) AS n, "
        "hash(i) % 10 < 2 + 5 * x AS bad "
        "FROM (SELECT i, (i % 8) / 10 AS x FROM range(2000) t(i))"
    )
    for name in "dfn":
        spec = {"variables": {name: {"cuts": [0.3, 0.7]}}, "selection": {"criterion": "none"}}
        card = sdb.fit("loans", con=con, target="bad", include=[name], spec=spec)
        table = card.table().query("count > 0")
        recounted = con.sql(
            f"SELECT points_{name}, count(*) FROM ({card.to_sql(source='loans', points=True)}) GROUP BY 1"
        )
        assert dict(recounted.fetchall()) == table.groupby("points")["count"].sum().to_dict()

"""demo, fit and show, and the card as Python shows it."""

import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import scorecard_db as sdb
from scorecard_db.report.display import card_text

FIT = ["fit", "loans.csv", "--target", "bad"]


def test_the_demo_prints_a_card_its_hold_out_figures_and_rows_of_its_view(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    finished = cli("demo", "--rows", 10_000)
    gini, ks = map(float, re.search(r"hold-out.*Gini ([\d.]+), KS ([\d.]+)", finished.out).groups())
    assert (finished.status, list(tmp_path.iterdir())) == (0, [])
    assert 0.3 < ks < gini < 0.8
    assert re.search(r"special -1", finished.out)
    assert re.search(r"reason_1 +reason_2\n\d+ +\d{3} +0\.\d+ +\w+", finished.out)


@pytest.mark.parametrize("name", ["book.csv", "book.parquet"])
def test_the_demos_file_gives_the_card_of_the_same_rows_in_memory(cli, folder, fitted, name):
    assert cli("demo", "--rows", 2_000, "--out", name).status == 0
    pd.testing.assert_frame_equal(sdb.fit(name, target="bad", spec=fitted.spec).table(), fitted.table())


def test_fit_prints_the_card_that_it_saves_and_show_prints_it_again(cli, folder):
    finished = cli(*FIT, "--exclude", "id, region", "--exclude", "term", "--out", "new.json", "--spec-out", "new.toml")
    card = sdb.load("new.json")
    assert finished.out == cli("show", "new.json").out == f"{card!r}\n"
    assert "new.json" in finished.err
    assert not {"id", "region", "term"} & set(card.variables)
    assert cli("show", "new.json", "--spec").out == Path("new.toml").read_text()
    assert cli("show", "new.json", "--summary").out.count("\n") == 1 + len(card.variables)


def test_fit_reads_a_table_and_holds_rows_out(cli, folder):
    with duckdb.connect("risk.duckdb") as con:
        con.execute("CREATE TABLE loans AS FROM 'loans.csv'")
    Path("woe.toml").write_text('[model]\nencoding = "woe"\n[selection]\ncriterion = "score"')
    options = ["--holdout", 0.25, "--out-of-time", "applied=2024-07-01", "--spec", "woe.toml", "--out", "new.json"]
    finished = cli("fit", "loans", "--db", "risk.duckdb", "--target", "BAD", "--exclude", "id", "--quiet", *options)
    assert (finished.status, finished.out) == (0, "")
    performance = sdb.load("new.json").performance()
    assert (performance["sample"].tolist(), performance["rows"].sum()) == (["training", "test", "out of time"], 2_000)
    assert "intercept" in cli("show", "new.json", "--coefficients").out
    assert "enter" in cli("show", "new.json", "--steps").out


def test_reading_options_reach_the_file(cli, folder, small_book, fitted):
    small_book.replace("own", "propriété").to_csv("french.csv", sep=";", decimal=",", encoding="cp1252")
    fit = ["fit", "french.csv", "--target", "bad", "--include", "home", "--out", "new.json"]
    assert "--encoding" in cli(*fit).err
    assert "propriété" in cli(*fit, "--encoding", "cp1252").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "loan.csv", "--target", "bad"], "Did you mean 'loans.csv'"),
        (["fit", "loans.csv", "--target", "bat"], "Did you mean 'bad'"),
        (["fit", "loans.csv", "--target", "home", "--bad", "rent"], "good"),
        ([*FIT, "--exclude", "idd"], "Did you mean 'id'"),
        ([*FIT, "--weight", "bureau_score"], "negative"),
        ([*FIT, "--holdout", "30"], "share is 30.0"),
        ([*FIT, "--out-of-time", "applied"], "applied=2024-07-01"),
        ([*FIT, "--decimal", ";"], "decimal is ';'"),
        ([*FIT, "--encoding", "klingon"], "klingon"),
        ([*FIT, "--spec", "card.json"], "no such key"),
        ([*FIT, "--spec-out", "nowhere/spec.toml"], "folder does not exist"),
        ([*FIT, "--spec-out", "new.json"], "same file"),
        (["demo", "--rows", "0"], "0 rows"),
        (["show", "loans.csv"], "not valid JSON"),
        (["show", "card.json", "--spec", "--steps"], "only one"),
    ],
)
def test_a_refusal_is_one_message_and_leaves_nothing_behind(cli, folder, arguments, message):
    finished = cli(*arguments, *(["--out", "new.json"] if arguments[0] == "fit" else []))
    assert (finished.status, finished.out, finished.err.count("error: ")) == (1, "", 1)
    assert message in finished.err
    assert sorted(path.name for path in folder.iterdir()) == ["card.json", "loans.csv"]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"duckdb", "numpy", "pydantic", "pyarrow", "pandas"}),
        (["sql", "card.json", "--source", "loans"], {"duckdb", "numpy", "pyarrow", "pandas"}),
        (["show", "card.json"], {"duckdb", "numpy", "pyarrow", "pandas"}),
        ([*FIT, "--exclude", "id"], {"pandas", "matplotlib", "scipy.stats", "scipy.optimize"}),
    ],
)
def test_a_command_imports_nothing_heavy_that_it_does_not_need(folder, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "scorecard_db", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not unwanted & set(re.findall(r"\| +([\w.]+)$", imports, re.MULTILINE))


def test_yes_and_no_give_one_card_as_booleans_or_as_text(folder, small_book):
    worded = small_book[["age", "has_guarantor", "bad"]].astype({"bad": bool})
    worded[["has_guarantor", "bad"]] = worded[["has_guarantor", "bad"]].map({True: "yes", False: "no"}.get)
    worded.to_csv("worded.csv", index=False)
    con = duckdb.connect()
    con.execute("CREATE TABLE as_booleans AS FROM 'worded.csv'")
    con.from_df(worded).to_table("as_text")
    assert [con.table(name).types[1] for name in ("as_booleans", "as_text")] == ["BOOLEAN", "VARCHAR"]
    options = {"target": "bad", "bad": "yes", "con": con, "spec": {"selection": {"criterion": "none"}}}
    first, *others = (sdb.fit(source, **options) for source in ("worded.csv", "as_booleans", "as_text"))
    assert "has_guarantor" in first.variables
    for other in others:
        pd.testing.assert_frame_equal(other.table(), first.table())
    assert con.sql(first.to_sql(source="as_text")).fetchall() == con.sql(first.to_sql(source="as_booleans")).fetchall()


def test_strays_that_the_fit_counted_as_missing_score_as_missing(small_book):
    worded = small_book.astype({"income": object}).fillna({"income": "not given"})
    with pytest.warns(sdb.ScorecardWarning):
        card = sdb.fit(worded, target="bad", include="income", spec={"variables": {"income": {"type": "numeric"}}})
        assert card.score(worded).equals(card.score(small_book))


def test_text_gives_one_card_however_it_is_stored(small_book, fitted):
    con = duckdb.connect()
    con.from_df(small_book.astype({"home": "category"})).to_table("with_enum")
    assert "ENUM" in str(con.table("with_enum").types)
    for source in (
        "with_enum",
        *(small_book.astype({"home": kind}) for kind in (object, "string[pyarrow]", "category")),
    ):
        pd.testing.assert_frame_equal(sdb.fit(source, con=con, target="bad", spec=fitted.spec).table(), fitted.table())


def test_the_table_has_the_counts_of_the_rows(small_book, fitted):
    table = fitted.table("home")
    for row in table[table["bin_id"] >= 0].itertuples():
        labels = small_book.loc[small_book["home"].isin(row.bin.split(", ")), "bad"]
        assert (row.count, row.bad, row.good) == (len(labels), labels.sum(), (1 - labels).sum())
        assert row.bad_rate == pytest.approx(labels.mean())
    assert fitted.table()["points"].dtype == "int64"
    with pytest.raises(sdb.ScorecardError, match="Did you mean 'home'"):
        fitted.table("hom")


@pytest.mark.parametrize(
    "options",
    [
        {"target": "bad", "weight": "debt_to_income"},
        {"target": "bad", "spec": {"model": {"encoding": "raw"}}},
        {"target": "utilisation", "spec": {"model": {"loss": "linear"}}},
    ],
)
def test_both_displays_show_every_bin_with_its_points(small_book, options):
    card = sdb.fit(small_book, include=["bureau_score", "home"], **options)
    text, html = repr(card), card._repr_html_()
    for row in card.table().itertuples():
        shown = re.search(rf"(?ms)^{row.variable} .*?^ +{row.bin_id}  {re.escape(row.bin)} ([^\n]*)", text)[1]
        points = [word for word in shown.split("plus")[0].split() if word[-1].isdigit()][-1]
        assert float(points) == pytest.approx(row.points, abs=1e-4)
        assert f"<strong>{points}</strong>" in html
    assert re.sub(r"\x1b\[\d+m", "", card_text(card.record, colour=True)) == text


def test_a_users_text_is_not_obeyed_by_the_terminal_or_the_notebook(small_book):
    name = "<script>\x1b[2J"
    card = sdb.fit(small_book.replace("rent", name).rename(columns={"home": name}), target="bad", include=name)
    assert repr(card).count("<script>\\x1b[2J") == 2
    assert card._repr_html_().count("&lt;script&gt;") == 2


def test_a_header_that_a_spreadsheet_wrapped_is_fitted_scored_and_monitored(folder, small_book):
    small_book.rename(columns={"home": "type of\nhome"}).to_csv("wrapped.csv", index=False)
    card = sdb.fit("wrapped.csv", target="bad", include="type of home")
    assert card.score("wrapped.csv").equals(sdb.fit(small_book, target="bad", include="home").score(small_book))
    assert card.stability("wrapped.csv")["psi"].tolist() == pytest.approx([0, 0])
    con = duckdb.connect()
    con.execute("CREATE TABLE loans AS FROM 'wrapped.csv'")
    assert con.sql(card.stability_sql(source="loans")).df()["psi"].tolist() == pytest.approx([0, 0])

"""Training gives one value one bin, however it is spelled or stored, and the view agrees."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb

ROWS = 3_000


def table(values, risks):
    random = np.random.default_rng(0)
    drawn = random.integers(len(values), size=ROWS)
    return pd.DataFrame({"x": np.array(values)[drawn], "bad": (random.random(ROWS) < np.array(risks)[drawn]) * 1})


def scores(card, cells):
    """By the view, which Python must agree with on few rows and on many."""
    rows = pd.DataFrame({"x": cells})
    con = duckdb.connect()
    con.from_df(rows).create("applications")
    found = con.sql(card.to_sql(source="applications")).df()["score"].tolist()
    assert card.score(rows)["score"].tolist() == found
    assert card.score(pd.concat([rows] * 2_001))["score"].tolist()[: len(rows)] == found
    return found


def labels(card):
    return sorted(card.table("x").query("bin_id >= 0")["bin"])


def test_letter_case_and_trailing_blanks_do_not_split_a_category():
    rows = table(["Évry", "Évry  ", "ÉVRY", "York"], [0.3, 0.4, 0.6, 0.1])
    card = sdb.fit(rows, target="bad")
    assert labels(card) == ["York", "Évry"]
    assert card.table("x").query("bin == 'Évry'")["count"].item() == (rows["x"] != "York").sum()
    *evry, york = scores(card, ["Évry", "évry ", "ÉVRY", "YORK"])
    assert set(evry) == {evry[0]} != {york}


def test_case_can_be_kept():
    card = sdb.fit(table(["a", "A"], [0.1, 0.5]), target="bad", spec={"binning": {"ignore_case": False}})
    assert labels(card) == ["A", "a"]


def test_spellings_that_groups_tell_apart_stay_apart():
    rows = table(["a", "A", "a ", "York", "YORK  "], [0.1, 0.3, 0.5, 0.7, 0.7])
    spec = {"variables": {"x": {"groups": [["a"], ["A"], ["a "], ["York"]]}}}
    card = sdb.fit(rows, target="bad", spec=spec)
    counts = rows["x"].replace("YORK  ", "York").value_counts()
    assert card.table("x")["count"].tolist()[:4] == counts[["a", "A", "a ", "York"]].tolist()
    lower, upper, padded, york, *respelled = scores(card, ["a", "A", "a ", "York", "A   ", "york "])
    assert lower > upper > padded > york
    assert respelled == [upper, york]


def test_a_special_category_matches_in_any_case():
    rows = table(["REFUSED", "own", "rent"], [0.6, 0.1, 0.3])
    card = sdb.fit(rows, target="bad", spec={"variables": {"x": {"special": ["refused"]}}})
    assert labels(card) == ["own", "rent"]
    assert card.table("x").query("bin_id == -3")["count"].item() == (rows["x"] == "REFUSED").sum()


def test_codes_stored_as_doubles():
    card = sdb.fit(table(["010", "2", "3"], [0.1, 0.3, 0.6]), target="bad")
    assert scores(card, [10.0, 2.0, 3.0, np.nan]) == scores(card, ["010", "2", "3", None])
    assert len(set(scores(card, [10.0, 2.0, 3.0]))) == 3


@pytest.mark.filterwarnings("ignore:.*outside its training range")
@pytest.mark.parametrize("code", [-999.9, 99_999_999])
@pytest.mark.parametrize("trained_on", ["float32", "float64"])
def test_a_special_code_in_32_bits(code, trained_on):
    rows = table([1, 2, 3, code], [0.1, 0.2, 0.3, 0.7])
    card = sdb.fit(rows.astype({"x": trained_on}), target="bad", spec={"variables": {"x": {"special": [code]}}})
    assert card.table("x").query("bin_id < -2")["count"].tolist() == [(rows["x"] == code).sum()]
    assert scores(card, np.float32([code, 3])) == scores(card, np.float64([code, 3]))
    assert scores(card, [1e8]) == scores(card, [3.0])

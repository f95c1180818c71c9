"""Cells whose spelling counts: codes, NULL in text, and columns that pass through scoring."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb
from scorecard_db.bins import Bins
from tests.data.test_source_files import column_file, values_of
from tests.data.test_source_tables import bins_of

CATEGORICAL = {"variables": {"x": {"type": "categorical"}}}


def with_risk(codes):
    """Each code has its own bad rate."""
    place = np.arange(1_800) % len(codes)
    bad = np.random.default_rng(0).random(1_800) < 0.05 + 0.3 * place
    return pd.DataFrame({"x": np.array(codes)[place], "bad": bad.astype(int)})


def through_view(card, rows):
    return duckdb.from_df(rows).query("rows", card.to_sql(source="rows")).df()["score"].tolist()


@pytest.mark.parametrize(
    "codes", [["47.1", "47.10", "47.2"], ["1E5", "10E4", "100000"], ["+44", "44", "49"], [2**53 + 1, 2**53, 7]], ids=str
)
def test_declared_codes_keep_their_spelling(tmp_path, codes):
    rows = with_risk(codes)
    rows.to_csv(path := tmp_path / "a.csv", index=False)
    for source in (path, rows):
        card = sdb.fit(source, target="bad", spec=CATEGORICAL)
        assert card.table("x")["bin"][:3].tolist() == list(map(str, codes))
        scores = card.score(path)["score"].tolist()
        assert len(set(scores)) == 3
        assert scores == card.score(rows)["score"].tolist() == through_view(card, rows)
    assert sdb.fit(path, target="bad", spec=card.spec).compare(card).same


def test_codes_that_the_spec_groups_as_numbers_stay_numbers(tmp_path):
    with_risk(["47.10", "47.20"]).to_csv(path := tmp_path / "a.csv", index=False)
    card = sdb.fit(path, target="bad", spec={"variables": {"x": {"groups": [[47.1], [47.2]]}}})
    assert card.table("x")["rows"][:2].tolist() == [900, 900]


def test_null_in_a_files_text_is_missing(tmp_path):
    path = column_file(tmp_path, ["clerk", "NULL", " null", "NA"])
    assert values_of(path)["x"] == ("text", ["clerk", None, None, "NA"])
    assert bins_of(path, Bins(value_type="text", groups=(("clerk",),))) == [0, -1, -1, -2]
    assert bins_of(path, Bins(value_type="text", groups=(("clerk",), ("NULL",))))[:2] == [0, 1]


def test_null_stays_a_category_where_the_spec_lists_it(tmp_path):
    with_risk(["clerk", "NULL"]).to_csv(path := tmp_path / "a.csv", index=False)
    card = sdb.fit(path, target="bad", spec={"variables": {"x": {"groups": [["clerk"], ["NULL"]]}}})
    assert card.table("x")["rows"][:3].tolist() == [900, 900, 0]


KEPT = {
    "id": ["100001", "1234E5", "NA"],
    "phone": ["+4477009001", "+4477009002", "+1555010"],
    "account": ["4001.1", "4001.10", "4001.2"],
    "amount": ["1200.50", "80.00", "7.25"],
    "count": ["1", "2", "3"],
    "x": ["$ 1.50", "NULL", "$ 0.20"],
}


@pytest.fixture(scope="module")
def card():
    return sdb.fit(with_risk([0.1, 0.5, 0.9]), target="bad")


def test_a_kept_cell_is_unchanged(card, tmp_path):
    pd.DataFrame(KEPT).to_csv(path := tmp_path / "in.csv", index=False)
    card.score_into(path, tmp_path / "out.csv", keep="*")
    assert pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)[list(KEPT)].to_dict("list") == KEPT
    typed = card.score(path, keep=list(KEPT))[list(KEPT)].to_dict("list")
    assert typed == KEPT | {"amount": [1200.5, 80, 7.25], "count": [1, 2, 3]}


def test_a_kept_variable_is_not_the_cards_reading_of_it(card, tmp_path):
    pd.DataFrame({"X": [True, False]}).to_parquet(tmp_path / "a.parquet")
    assert list(map(str, card.score(tmp_path / "a.parquet", keep="X")["X"])) == ["True", "False"]

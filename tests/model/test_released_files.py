"""What version 0.1.0 saved opens whole and gives the same points. That version wrote every file in tests/cards."""

import json
import warnings
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb
from tests.cards.released_rows import released_rows

SAVED = Path(__file__).parents[1] / "cards"
POINTS = json.loads((SAVED / "specs_v1" / "points.json").read_text())
APPLICANTS = pd.read_csv(SAVED / "applicants.csv")

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen category")


def within(old, new):
    """Whether everything in one JSON value is in the other."""
    if isinstance(old, dict):
        return all(key in new and within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new


@pytest.mark.parametrize("kind", ["card", "boosted"])
def test_a_model_scores_as_it_did_and_loses_nothing_when_saved_again(kind, tmp_path):
    with warnings.catch_warnings(action="error"):
        sdb.load(SAVED / f"{kind}_v1.json").save(tmp_path / "again.json")
    for path in (SAVED / f"{kind}_v1.json", tmp_path / "again.json"):
        np.testing.assert_allclose(sdb.load(path).score(APPLICANTS)["score"], APPLICANTS[f"{kind}_v1"], 0, 1e-6)
    old, new = (json.loads(path.read_bytes()) for path in (SAVED / f"{kind}_v1.json", tmp_path / "again.json"))
    assert within(old | {"version": 2}, new)


@pytest.mark.parametrize("name", POINTS)
def test_a_pinned_spec_fits_the_same_points_and_so_does_the_new_card_s(name):
    card = sdb.fit(released_rows(), target="bad", spec=SAVED / "specs_v1" / f"{name}.toml")
    for fitted in (card, sdb.fit(released_rows(), target="bad", spec=card.spec)):
        found = {"base": fitted.base_points} | {
            each: fitted.table(each)["points"].tolist() for each in fitted.variables
        }
        assert found == {key: pytest.approx(value, abs=1e-4) for key, value in POINTS[name].items()}


def test_a_bin_table_converts_as_it_did():
    saved, rows = json.loads((SAVED / "bins_v1.json").read_text()), released_rows()
    converted = sdb.BinTable.load(SAVED / "bins_v1.json").convert(rows, to="bin")
    for variable in saved["variables"]:
        counts = {bin["id"]: bin["rows"] for bin in variable["bins"] if bin["rows"]}
        assert converted[f"bin_{variable['name']}"].value_counts().to_dict() == counts


def test_the_spec_of_a_bin_table_gives_a_card_on_its_bins():
    card = sdb.fit(released_rows(), target="bad", spec=SAVED / "specs_v1" / "bins.toml")
    saved = sdb.BinTable.load(SAVED / "bins_v1.json").table()
    assert card.table()[["variable", "bin_id", "count"]].equals(saved[["variable", "bin_id", "count"]])


def test_the_cards_stored_in_a_database_score_as_they_did(tmp_path):
    with duckdb.connect(tmp_path / "cards.duckdb") as con:
        con.execute(f"IMPORT DATABASE '{SAVED / 'store_v1'}'")
        con.from_df(APPLICANTS).to_table("applicants")
        sdb.install(con)
        for step in ("FROM scorecard_show('retail')", "SELECT scorecard_use('retail', 1, reasons := 2)"):
            assert con.sql(step).fetchall()
            assert con.sql("FROM retail_table('applicants')").df()["score"].tolist() == APPLICANTS["card_v1"].tolist()
        con.execute("SELECT scorecard_load('retail', ?)", [str(SAVED / "boosted_v1.json")]).fetchall()
        assert len(con.sql("FROM scorecard_list()")) == 2

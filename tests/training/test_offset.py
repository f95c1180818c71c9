"""A card on top of an earlier score."""

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import scorecard_db as sdb

CUTS = [-0.5, 0.5]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    known, x = rng.normal(size=(2, 4_000))
    frame = pd.DataFrame({"bureau": known - 1.5, "x": x, "echo": known + 0.3 * rng.normal(size=4_000)})
    return frame.assign(bad=(rng.random(4_000) < expit(frame.bureau + 0.6 * x - 0.3)).astype(int))


@pytest.fixture(scope="module")
def card(rows):
    return sdb.fit(rows, target="bad", spec={"offset": "bureau"})


@pytest.mark.parametrize("working_set", [1_000, 1_000_000])
def test_it_is_the_regression_with_that_offset(rows, working_set):
    spec = {"offset": "bureau", "variables": {"x": {"cuts": CUTS}}, "scale": {"round": False}}
    card = sdb.fit(rows, target="bad", include=["x"], spec=spec | {"model": {"penalty": 0, "working_set": working_set}})
    design = np.eye(3)[np.searchsorted(CUTS, rows.x)]
    oracle = sm.GLM(rows.bad, design, family=sm.families.Binomial(), offset=rows.bureau).fit()
    assert card.score(rows)["probability"].to_numpy() == pytest.approx(oracle.fittedvalues.to_numpy(), abs=1e-5)


def test_what_the_offset_already_knows_earns_no_place(card):
    assert card.variables == ["x", "bureau"]


def test_every_route_reads_the_offset(card, rows, tmp_path):
    some = rows[:50].assign(bureau=rows.bureau[:50].mask(rows.index[:50] == 0), id=range(50))
    expected = card.score(some)["score"].to_numpy()
    assert expected[0] == pytest.approx(card.score(some[:1].assign(bureau=rows.bureau.max()))["score"][0])
    con = duckdb.connect()
    con.from_df(some).create("apps")
    in_sql = con.sql(card.to_sql("duckdb", source="apps", keep=["id"])).order("id").df()["score"]
    card.save(tmp_path / "card.json")
    again = [sdb.load(tmp_path / "card.json"), sdb.fit(rows, target="bad", spec=card.spec)]
    for found in (in_sql, *(each.score(some)["score"] for each in again)):
        assert found.to_numpy() == pytest.approx(expected)
    assert card.verify(con)
    card.report(tmp_path / "report.html", rows)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda given: given.mask(given > 0), "missing"),
        (lambda given: 600 - 30 * given, "not in log-odds"),
        (lambda given: -given, "negate"),
        (lambda given: np.where(given > 0, "high", "low"), "numbers"),
    ],
)
def test_a_column_that_is_not_log_odds_is_refused(rows, change, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.fit(rows.assign(bureau=change(rows.bureau)), target="bad", spec={"offset": "bureau"})


@pytest.mark.parametrize("offset", ["bureau", "earlier"])
def test_the_pinned_spec_keeps_the_offsets_own_keys(rows, offset):
    variables = {"half": {"expression": "echo / 2"}, offset: {"expression": "half - 1", "reason": "Bureau score"}}
    card = sdb.fit(rows, target="bad", include=["x"], spec={"offset": offset, "variables": variables})
    again = sdb.fit(rows, target="bad", spec=card.spec)
    pd.testing.assert_frame_equal(again.score(rows, reasons=2), card.score(rows, reasons=2))


def test_a_bin_table_leaves_the_offset_out(rows, card, tmp_path):
    card.save(tmp_path / "card.json")
    made = sdb.bin(rows, target="bad", exclude=["echo"], spec={"offset": "BUREAU"})
    for bins in (made, sdb.BinTable.load(tmp_path / "card.json")):
        assert bins.variables == ["x"]
        assert "offset" in bins.dropped().set_index("variable")["reason"]["bureau"]

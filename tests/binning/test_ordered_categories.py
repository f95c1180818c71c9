"""Categories that have an order."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit

import scorecard_db as sdb

ORDER = ["AAA", "AA", "A", "BBB", "BB", "B", "CCC", "D"]
EVERY = pd.DataFrame({"grade": ORDER})


@pytest.fixture(scope="module")
def rows():
    """AAA is rare and by chance all bad, BB is safer than its place, and D never occurs."""
    rng = np.random.default_rng(0)
    place = np.r_[[0] * 4, rng.integers(1, 7, 3_000)]
    bad = rng.random(len(place)) < expit(np.take([9, -3, -2.4, -1.4, -1.8, -0.7, 0], place))
    return pd.DataFrame({"grade": np.take(ORDER, place), "bad": bad})


@pytest.mark.parametrize(
    ("kind", "encoding"), [("pandas", "dummy"), ("polars", "woe"), ("enum", "woe"), ("spec", "dummy")]
)
def test_only_neighbours_merge_and_rare_ones_join_them(rows, kind, encoding):
    con, spec = duckdb.connect(), {"model": {"encoding": encoding}}
    source = rows.assign(grade=pd.Categorical(rows.grade, ORDER, ordered=True))
    if kind == "polars":
        source = pl.DataFrame({"grade": pl.Series(rows.grade.tolist(), dtype=pl.Enum(ORDER)), "bad": rows.bad.tolist()})
    elif kind == "enum":
        con.from_df(source).create(source := "loans")
    elif kind == "spec":
        source, spec = rows, spec | {"variables": {"grade": {"order": ORDER}}}
    card = sdb.fit(source, target="bad", con=con, spec=spec)
    scores = card.score(EVERY).score
    assert scores.is_monotonic_decreasing
    assert (scores[0], scores[7]) == (scores[1], scores[6])
    assert scores.nunique() >= 4
    assert sdb.fit(rows, target="bad", spec=card.spec).score(EVERY).score.equals(scores)


def test_a_turn_can_be_stated_and_is_pinned(rows):
    spec = {"variables": {"grade": {"order": [*ORDER[:4], *ORDER[:3:-1]], "shape": "peak", "turn": "CCC"}}}
    card = sdb.fit(rows, target="bad", spec=spec)
    assert "CCC" in card.table().query("bin_id >= 0").sort_values("points").bin.iloc[0]
    assert sdb.fit(rows, target="bad", spec=card.spec).table().points.equals(card.table().points)


def test_a_shape_is_never_silently_ignored(rows):
    with pytest.raises(sdb.ScorecardError, match="categories have no order"):
        sdb.fit(rows, target="bad", spec={"variables": {"grade": {"shape": "increasing"}}})
    assert "does not apply" in " ".join(sdb.fit(rows, target="bad", spec={"binning": {"shape": "increasing"}}).notices)
    numbers = rows.assign(grade=rows.grade.map(ORDER.index))
    raw = {"model": {"encoding": "raw"}, "variables": {"grade": {"shape": "increasing"}}}
    assert "does not apply" in " ".join(sdb.fit(numbers, target="bad", spec=raw).notices)


def test_an_order_that_misses_categories_says_so(rows):
    bins = sdb.bin(rows, target="bad", spec={"variables": {"grade": {"order": ORDER[:6]}}})
    assert "leaves out 'CCC'" in bins.notices[0]
    with pytest.raises(sdb.ScorecardError, match="none of the categories"):
        sdb.bin(rows, target="bad", spec={"variables": {"grade": {"order": ["low", "high"]}}})

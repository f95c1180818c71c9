"""`stable_by`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import scorecard_db as sdb

STABLE = {"selection": {"stable_by": "applied"}}


@pytest.fixture(scope="module")
def rows():
    rng, size = np.random.default_rng(0), 12_000
    day = rng.integers(0, 730, size)
    late, is_missing = day >= 547, rng.random(size) < 0.25
    steady, flips, feed = rng.normal(size=(3, size))
    level = rng.integers(0, 4, size)
    by_level = np.where(late, np.take([0, 1.1, 0.3, 2], level), np.take([0, 0.3, 1.1, 2], level))
    margin = -2.3 + 0.7 * steady + np.where(late, -0.6, 0.8) * flips + by_level
    margin += np.where(is_missing, np.where(late, -1, 1), 0.6 * feed)
    columns = {"steady": steady, "flips": flips, "level": level, "feed": np.where(is_missing, np.nan, feed)}
    applied = pd.Timestamp("2023-01-01") + pd.to_timedelta(day, unit="D")
    return pd.DataFrame(columns).assign(applied=applied, bad=rng.random(size) < expit(margin))


@pytest.mark.parametrize(
    ("spelled", "encoding"),
    [
        (lambda day: day, "dummy"),
        (lambda day: day.dt.to_period("Q").astype(str), "woe"),
        (lambda day: day.dt.strftime("%Y%m%d").astype(int), "woe"),
    ],
)
def test_bins_merge_until_they_hold_and_a_variable_that_flips_is_left_off(rows, spelled, encoding):
    rows = rows.assign(applied=spelled(rows.applied))
    card = sdb.fit(rows, target="bad", spec=STABLE | {"model": {"encoding": encoding}})
    assert card.variables == ["steady", "level", "feed"]
    assert "reverses in applied" in card.dropped().set_index("variable").reason["flips"]
    assert card.table("level").query("bin_id >= 0").bin.tolist() == ["0", "1 to 2", "3 or more"]
    assert len(card.table("steady")) > 5
    assert card.table("feed").query("bin == 'missing'").points.item() == 0
    assert sdb.fit(rows, target="bad", spec=card.spec).table().points.equals(card.table().points)


def test_what_the_spec_fixes_stays_and_gets_a_notice(rows):
    spec = {"selection": {"stable_by": "applied", "force": ["flips"]}, "variables": {"level": {"cuts": [1, 2, 3]}}}
    notices = " ".join(sdb.fit(rows, target="bad", include=["flips", "level"], spec=spec).notices)
    assert "flips: its risk reverses" in notices
    assert "its bins 1 and 2 swap" in notices


def test_bin_takes_it_too_and_one_period_is_refused(rows):
    assert "flips" not in sdb.bin(rows, target="bad", spec=STABLE).variables
    with pytest.raises(sdb.ScorecardError, match="one period"):
        sdb.bin(rows.assign(applied="2024"), target="bad", spec=STABLE)

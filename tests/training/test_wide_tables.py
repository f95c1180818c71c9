"""Of very many candidates, most are screened out before their codes are written."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import scorecard_db as sdb
from scorecard_db.binning import screening_set
from scorecard_db.binning.binner import Binner
from scorecard_db.binning.drafting import Findings, draft_columns, write_codes
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import open_source
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.training import default_card

REAL = {"months", "weak", "region", "coded"}
SPEC = {"variables": {"coded": {"special": [0.5]}}}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(default_card, "MOST_FITTED_JOINTLY", 15)
    monkeypatch.setattr(default_card, "KEPT_BY_SCREENING", 8)
    monkeypatch.setattr(screening_set, "SAMPLE_ROWS", 2_000)
    monkeypatch.setattr(screening_set, "COLUMNS_A_STATEMENT", 16)


@pytest.fixture(scope="module")
def rows():
    """Alone, each of the twelve echoes of `months` tells more than `weak` does."""
    random, size = np.random.default_rng(0), 6_000
    strong, weak, region = random.normal(size=size), random.normal(size=size), random.integers(4, size=size)
    is_coded = random.random(size) < 0.1
    frame = pd.DataFrame({f"echo{at}": strong + 0.6 * random.normal(size=size) for at in range(12)})
    frame = frame.assign(**{f"noise{at}": random.normal(size=size) for at in range(6)})
    return frame.assign(
        months=strong,
        days=30 * strong,
        weak=np.where(random.random(size) < 0.05, np.nan, weak),
        coded=np.where(is_coded, 0.5, random.random(size)),
        region=np.array(["north", "South", "south ", None])[region],
        branch=random.choice(list("abc"), size),
        bad=random.random(size) < expit(-1.5 + strong + 0.3 * weak + 0.6 * (region == 0) + is_coded),
    )


def test_a_weak_variable_passes_before_the_echoes_of_a_strong_one_in_any_row_order(rows):
    card = sdb.fit(rows, target="bad", spec=SPEC)
    assert set(card.variables) == REAL
    shuffled = sdb.fit(rows.sample(frac=1, random_state=0), target="bad", spec=SPEC)
    assert shuffled.table()["points"].tolist() == card.table()["points"].tolist()
    assert shuffled.record.dropped == card.record.dropped

    dropped, figures = card.record.dropped, card.record.left_off
    assert "copy of 'months'" in dropped["days"]
    assert dropped.keys() == figures.keys() == set(rows) - REAL - {"bad"}
    echoes = [name for name in dropped if name.startswith("echo") and "most promising" in dropped[name]]
    assert len(echoes) >= 8
    for name in echoes:
        assert (figures[name].challenger, figures[name].correlation) == ("months", pytest.approx(0.82, abs=0.06))


def test_a_forced_variable_is_not_screened_out(rows):
    card = sdb.fit(rows, target="bad", spec=SPEC | {"selection": {"force": ["noise0"]}})
    assert set(card.variables) == REAL | {"noise0"}


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_counts_from_the_profile_are_those_of_the_codes(rows, weight):
    roles, spec = Roles("bad", weight=weight), Spec.model_validate(SPEC)
    with open_source(rows.assign(w=1 + np.arange(len(rows)) % 3)) as source:
        binner = Binner(Sample.for_training(source, roles, spec), "fine")
        drafts = draft_columns(binner, roles, spec, Findings())
        screened = screening_set.take_screening_set(drafts, binner.rows, 1_000_000)
        written = write_codes(drafts, binner)[2]
    assert len(screened.patterns) == pytest.approx(2_000, rel=0.1)
    for profiled, coded in zip(screened.variables, written, strict=True):
        # A cut can fall a hair inside a cell of the profile.
        np.testing.assert_allclose([profiled.count, profiled.total], [coded.count, coded.total], atol=3)


def test_rows_that_are_too_alike_to_sample_are_screened_on_their_codes():
    random = np.random.default_rng(1)
    flags = pd.DataFrame(random.random((6_000, 20)) < 0.06).astype(int).add_prefix("flag")
    flags["bad"] = random.random(6_000) < expit(-2 + 1.5 * flags["flag17"])
    card = sdb.fit(flags, target="bad")
    assert "flag17" in card.variables
    assert sum("most promising" in reason for reason in card.record.dropped.values()) == 12

"""What weights stand for, and the notices about a sample as a whole."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import scorecard_db as sdb

RNG = np.random.default_rng(0)
X = RNG.normal(size=1_200)
ROWS = pd.DataFrame({"x": X, "bad": (RNG.random(len(X)) < expit(X - 1)).astype(int)})


def notices(rows, **options):
    return " ".join(sdb.bin(rows, target="bad", **options).notices)


def test_amounts_count_as_their_effective_sample_size():
    w = RNG.lognormal(9, 0.7, len(X)).round()
    card = sdb.fit(ROWS.assign(w=w), target="bad", weight="w")
    assert card.record.population.effective_rows == pytest.approx(w.sum() ** 2 / (w @ w))
    assert 'weights = "frequency"' in " ".join(card.notices)
    low, high = card.evaluate(ROWS.assign(w=w)).gini_interval
    assert high - low > 0.1


def test_a_table_of_rates_counts_as_its_rows_unless_the_spec_says_otherwise():
    rates = pd.DataFrame({"x": range(8), "bad": np.linspace(0.05, 0.3, 8), "n": 500})
    card = sdb.fit(rates, target="bad", weight="n")
    assert card.record.population.effective_rows == 4_000
    assert sdb.fit(rates, target="bad", spec=card.spec).table().points.equals(card.table().points)
    sampled = sdb.fit(rates, target="bad", weight="n", spec={"model": {"weights": "sampling"}})
    assert sampled.record.population.effective_rows == 8


def test_a_doubtful_target_is_questioned_until_the_user_settles_it():
    repaid, lost = ROWS.assign(bad=np.where(ROWS.bad, "no", "yes")), ROWS.assign(bad=expit(X))
    assert "bad=no" in notices(repaid)
    assert notices(repaid, bad="yes") == ""
    assert 'loss = "linear"' in notices(lost)
    assert notices(lost, spec={"model": {"loss": "logistic"}}) == ""


@pytest.mark.parametrize(("name", "exclude"), [("ClientNo", []), ("reference", ["reference"])])
def test_repeated_customers_are_pointed_out_until_they_are_the_key(name, exclude):
    rows = ROWS.assign(**{name: np.arange(len(X)) // 3}, customer_age=RNG.integers(18, 99, len(X)))
    assert f'key = "{name}"' in notices(rows, exclude=exclude, spec={"holdout": {"share": 0.3}})
    assert notices(rows, exclude=exclude, spec={"holdout": {"share": 0.3, "key": name}}) == ""

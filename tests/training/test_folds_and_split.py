"""Cross-validation, the fit's own split, and a hold-out in `bin`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import scorecard_db as sdb

INCLUDE = ["bureau_score", "utilisation", "home"]


@pytest.fixture(scope="module")
def book():
    return sdb.loan_book(2_000)


def gini(card, rows):
    return 2 * roc_auc_score(rows.bad, -card.score(rows).score) - 1


def test_folds_repeat_the_binning_so_that_noise_scores_nothing():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(600, 12))).add_prefix("x").assign(bad=rng.random(600) < 0.3)
    card = sdb.fit(noise, target="bad", spec={"model": {"encoding": "woe"}, "holdout": {"folds": 3}})
    found = card.performance().set_index("sample")
    assert found.rows.to_dict() == {"training": 600, "cross-validated": 600}
    assert found.gini["training"] > 0.35
    assert abs(found.gini["cross-validated"]) < 0.15
    assert card.spec.holdout is None


def test_folds_keep_a_key_whole_and_leave_the_test_sample_alone(book):
    twice = pd.concat([book[:700], book[:700]])
    spec = {"model": {"encoding": "woe"}, "holdout": {"share": 0.3, "key": "id", "folds": 2}}
    card = sdb.fit(twice, target="bad", include=INCLUDE, spec=spec)
    rows = card.performance().set_index("sample").rows
    assert rows["cross-validated"] == rows["training"] == len(twice) - rows["test"]
    assert card.split(twice, keep="id").groupby("id")["sample"].nunique().max() == 1


@pytest.mark.parametrize("in_file", [False, True])
def test_the_split_gives_the_rows_that_the_recorded_figures_came_from(book, tmp_path, in_file):
    book = book.assign(id=[f"{each:05}" for each in range(len(book))]).set_axis(book.index[::-1])
    book.to_csv(tmp_path / "book.csv", index=False)
    source = tmp_path / "book.csv" if in_file else book
    holdout = {"share": 0.3, "column": "applied", "start": "2024-07-01"}
    card = sdb.fit(source, target="bad", include=INCLUDE, spec={"holdout": holdout})
    found = card.split(source, keep=["id"])
    assert found.columns.tolist() == ["id", "sample"]
    assert found.id.tolist() == book.id.tolist()
    for sample in card.performance().itertuples():
        rows = book[(found["sample"] == sample.sample).to_numpy()]
        assert (len(rows), gini(card, rows)) == (sample.rows, pytest.approx(sample.gini))
    with pytest.raises(sdb.ScorecardError, match="not the table"):
        card.split(book.assign(age=book.age + 1))


def test_a_card_without_a_hold_out_has_no_split(book):
    with pytest.raises(sdb.ScorecardError, match="held no rows out"):
        sdb.fit(book, target="bad", include="home").split(book)


def test_bin_chooses_on_the_training_rows_and_counts_the_others(book, tmp_path):
    spec = {"holdout": {"share": 0.3}}
    sdb.bin(book, target="bad", include=INCLUDE, spec=spec).save(tmp_path / "bins.json")
    bins = sdb.BinTable.load(tmp_path / "bins.json")
    is_test = sdb.fit(book, target="bad", spec=bins.spec).split(book)["sample"] == "test"
    alone = sdb.bin(book[~is_test], target="bad", include=INCLUDE)
    pd.testing.assert_frame_equal(bins.table(), alone.table())
    again = sdb.bin(book[is_test], target="bad", spec=alone.spec)
    assert bins.table("test").bad.tolist() == again.table().bad.tolist()
    summary = bins.summary().set_index("variable")
    assert summary.iv_test["utilisation"] == pytest.approx(again.summary().set_index("variable").iv["utilisation"])
    assert summary.psi_test.between(0, 0.1).all()

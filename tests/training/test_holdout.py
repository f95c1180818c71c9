"""Rows held out of a fit."""

import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb
from scorecard_db.data.sources import open_source
from scorecard_db.data.split import split
from scorecard_db.model.card import Target
from scorecard_db.spec.holdout import Holdout

TARGET = Target(name="bad", kind="binary", bad=("1",), good=("0",))
FEW = ["bureau_score", "purpose"]


def samples_of(rows, **holdout):
    with open_source(rows) as source:
        parts = split(source, Holdout(**holdout), TARGET)
        return {
            name: source.engine.fetch(f"SELECT * FROM {part.relation} AS t").to_pandas() for name, part in parts.items()
        }


def test_a_share_keeps_the_bad_rate_and_depends_only_on_the_rows_and_the_seed(book, tmp_path):
    parts = samples_of(book, share=0.3)
    test = set(parts["test"]["id"])
    assert sorted([*test, *parts["training"]["id"]]) == book["id"].tolist()
    assert len(test) == pytest.approx(1800, abs=10)
    assert parts["test"]["bad"].sum() == pytest.approx(0.3 * book["bad"].sum(), abs=6)

    book.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(shuffled := tmp_path / "shuffled.csv", index=False)
    assert set(samples_of(shuffled, share=0.3)["test"]["id"]) == test
    assert len(test & set(samples_of(book, share=0.3, seed=1)["test"]["id"])) / len(test) == pytest.approx(
        0.3, abs=0.05
    )


def test_identical_rows_and_extreme_values_are_shared_out_too():
    rows = pd.DataFrame({"x": np.tile([np.inf, -1e300, np.nan, 1e-300, 5], 400), "bad": np.repeat([0, 1], 1000)})
    counts = samples_of(rows, share=0.25)["test"].value_counts(dropna=False)
    assert counts.tolist() == pytest.approx([50] * 10, abs=1)


def test_rows_with_one_key_stay_together_however_the_table_grows(book):
    rows = book.assign(customer=book["id"] % 1500)
    training, test = (set(each["customer"]) for each in samples_of(rows, share=0.3, key="customer").values())
    assert not training & test
    assert len(test) == pytest.approx(450, abs=60)
    assert set(samples_of(rows[:2000], share=0.3, key="customer")["test"]["customer"]) == test


@pytest.mark.parametrize(
    ("holdout", "sample", "held"),
    [
        ({"column": "applied", "start": "2024-07-01"}, "out of time", "applied >= '2024-07-01'"),
        ({"column": "id", "start": 5001}, "out of time", "id > 5000"),
        ({"column": "region", "values": ["north", "east"]}, "test", "region in ['north', 'east']"),
        ({"column": "term", "values": [12]}, "test", "term == 12"),
        ({"column": "has_guarantor"}, "test", "has_guarantor"),
    ],
)
def test_a_card_is_that_of_the_other_rows_and_is_measured_on_the_held_ones(book, holdout, sample, held):
    rows = book[[*FEW, holdout["column"], "bad"]]
    card = sdb.fit(rows, target="bad", spec={"holdout": holdout})
    alone = sdb.fit(rows.query(f"not ({held})"), target="bad", include=FEW)
    assert card.compare(alone).same
    figures = card.performance().set_index("sample").loc[sample]
    assert (figures["rows"], figures["gini"]) == pytest.approx(
        (len(rows.query(held)), alone.evaluate(rows.query(held)).gini)
    )


def test_a_saved_card_splits_the_same_way_again(book, tmp_path):
    holdout = {"share": 0.3, "column": "applied", "start": "2024-07-01"}
    sdb.fit(book, target="bad", include=FEW, spec={"holdout": holdout}).save(tmp_path / "card.json")
    card = sdb.load(tmp_path / "card.json")
    card.save_spec(tmp_path / "card.toml")
    again = sdb.fit(book, target="bad", spec=tmp_path / "card.toml")
    assert card.performance()["sample"].tolist() == ["training", "test", "out of time"]
    pd.testing.assert_frame_equal(again.performance(), card.performance())


def test_a_column_that_the_fit_leaves_out_cannot_stop_it(book):
    rows = book.assign(notes=book["income"].astype(str).where(book["id"] > 3, "see file"), tags=[[1]] * len(book))
    assert len(sdb.fit(rows, target="bad", include=FEW, spec={"holdout": {"share": 0.3}}).performance()) == 2


def test_a_held_out_sample_of_one_class_can_be_saved(book, tmp_path):
    rows = book.assign(bad=book["bad"].where(book["id"] <= 5900, 0))
    card = sdb.fit(rows, target="bad", include=FEW, spec={"holdout": {"column": "id", "start": 5901}})
    card.save(tmp_path / "card.json")
    assert sdb.load(tmp_path / "card.json").performance()["gini"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("holdout", "message"),
    [
        ({}, "give a share"),
        ({"share": 30}, "share"),
        ({"share": 0.3, "key": "customer"}, "no column 'customer'"),
        ({"column": "applied", "start": "2030-01-01"}, "for the out of time sample"),
        ({"column": "applied", "start": "2000-01-01"}, "for the training sample"),
        ({"column": "applied", "start": 202407}, "is of type date"),
        ({"column": "region"}, "not a flag"),
        ({"column": "term", "values": ["long"]}, "holds numbers"),
    ],
)
def test_refusals(book, holdout, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.fit(book, target="bad", spec={"holdout": holdout})

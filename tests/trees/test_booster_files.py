"""Boosters that we cannot express, and files that are damaged or too large: each is a refusal with its remedy."""

import json
from functools import cache, partial, reduce
from operator import getitem
from random import Random

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import scorecard_db as sdb
from scorecard_db import limits
from scorecard_db.model import file
from scorecard_db.trees.ubjson import parse_ubjson
from tests.damage import damaged
from tests.trees.boosters import applicants, as_json, matrix, scores_soundly, stumps, trained


@cache
def booster():
    return trained(*applicants(), 2)


def trees_of(document):
    return document["learner"]["gradient_booster"]["model"]["trees"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"objective": "reg:squarederror"}, "objective 'reg:squarederror'.*binary:logistic"),
        ({"objective": "binary:hinge"}, "objective 'binary:hinge'"),
        ({"objective": "multi:softprob", "num_class": 2}, "objective 'multi:softprob'.*bad against the rest"),
        ({"booster": "gblinear"}, "'gblinear'.*raw"),
    ],
)
def test_a_model_that_is_not_log_odds_from_trees(parameters, message):
    frame, labels = applicants()
    model = xgb.train({"objective": "binary:logistic"} | parameters, matrix(frame[["age"]], labels), 1)
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.from_booster(model)


def test_several_targets():
    frame, labels = applicants()
    with pytest.raises(sdb.ScorecardError, match="several targets"):
        sdb.from_booster(trained(frame[["age"]], np.c_[labels, labels], 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bad": "yes"}, "Give 1 or 0"),
        ({"rounds": 3}, "from 1 to 2"),
        ({"rounds": "best"}, "without early stopping"),
        ({"features": ["a"]}, "6 features, and 1 names"),
        ({"features": ["age", "income", "home", "branch", "guarantor", "constant"]}, "another order"),
        ({"features": ["a", "A", "b", "c", "d", "e"]}, "same name"),
        ({"reasons": {"incom": "Low"}}, "Did you mean 'income'"),
        ({"categories": {"age": [1]}}, "as a number"),
        ({"categories": {"home": ["own"]}}, "more categories than the 1 listed"),
        ({"missing": "NA"}, "finite number"),
        ({"scale": {"pdo": 0}}, "pdo"),
        ({"population_bad_rate": 4}, "population_bad_rate is 4"),
    ],
)
def test_a_wrong_option(options, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.from_booster(booster(), **options)


def test_what_is_no_booster(tmp_path):
    booster().dump_model(tmp_path / "dump.json", dump_format="json")
    (tmp_path / "cut.json").write_text(json.dumps(as_json(booster()))[:500])
    (tmp_path / "deep.json").write_text("[" * 100_000)
    (tmp_path / "noise.ubj").write_bytes(b"no model")
    cases = {"dump.json": "save_model", "cut.json": "not valid JSON", "deep.json": "nested", "absent.json": "path"}
    for name, message in (cases | {"noise.ubj": "trained model"}).items():
        with pytest.raises(sdb.ScorecardError, match=message):
            sdb.from_booster(tmp_path / name)
    for model, message in [(3, "not an XGBoost or LightGBM model"), (xgb.XGBClassifier(), "trained model")]:
        with pytest.raises(sdb.ScorecardError, match=message):
            sdb.from_booster(model)


def test_categories_that_xgboost_did_not_keep():
    old = as_json(booster())
    del old["learner"]["gradient_booster"]["model"]["cats"]
    with pytest.raises(sdb.ScorecardError, match=r"does not name the categories of 'home'.*categories="):
        sdb.from_booster(old)
    for names, message in [(["café", "bar"], "not ASCII"), (["", "a", None], "category '' of 'kind'")]:
        frame = pd.DataFrame({"kind": pd.Categorical(names * 50)})
        with pytest.raises(sdb.ScorecardError, match=message):
            sdb.from_booster(trained(frame, frame.kind == names[0], 1))


def chain(depth):
    """A booster of one tree, each of whose splits has a leaf on its left."""
    document = stumps([(0, 1, 0, 0)])
    nodes = range(2 * depth + 1)
    splits = [node % 2 == 0 and node < 2 * depth for node in nodes]
    trees_of(document)[0] = {
        "left_children": [node + 1 if split else -1 for node, split in enumerate(splits)],
        "right_children": [node + 2 if split else -1 for node, split in enumerate(splits)],
        "split_indices": [0 for _ in nodes],
        "split_conditions": [node / 100 for node in nodes],
        "default_left": [0 for _ in nodes],
        "sum_hessian": [1 if node % 2 else depth + 1 - node // 2 for node in nodes],
    }
    return document


def test_each_limit(tmp_path, monkeypatch):
    deepest = sdb.from_booster(chain(limits.MAX_TREE_DEPTH))
    assert deepest.to_sql("sqlserver", source="t", points=True)
    wide, many = stumps([(limits.MAX_VARIABLES, 1, 0, 0)]), stumps([(0, 1, 0, 0)] * (limits.MAX_TREES + 1))
    thresholds = chain(2)
    trees_of(thresholds)[:] = [
        trees_of(thresholds)[0] | {"split_conditions": [index, 0, index + 0.5, 0, 0]} for index in range(5001)
    ]
    for document, limit in [(chain(65), "64"), (wide, "5000"), (many, "10,000"), (thresholds, "10,000 thresholds")]:
        with pytest.raises(sdb.ScorecardError, match=limit):
            sdb.from_booster(document)
    with (tmp_path / "huge.json").open("wb") as huge:
        huge.truncate(limits.MAX_CARD_BYTES + 1)
    with pytest.raises(sdb.ScorecardError, match="larger than the limit"):
        sdb.from_booster(tmp_path / "huge.json")
    monkeypatch.setattr("scorecard_db.trees.importing.MAX_TREE_NODES", 20)
    with pytest.raises(sdb.ScorecardError, match="21 nodes, and the limit is 20"):
        sdb.from_booster(chain(10))


def test_sql_past_an_engines_own_limit():
    model = sdb.from_booster(trained(*applicants(2000), 60, max_depth=6, min_child_weight=0))
    with pytest.raises(sdb.ScorecardError, match=r"limit for bigquery is 25,600.*Leave out points"):
        model.to_sql("bigquery", source="t", points=True)


def test_a_cycle_of_nodes():
    document = chain(3)
    trees_of(document)[0]["right_children"][2] = 0
    with pytest.raises(sdb.ScorecardError, match="do not form a tree"):
        sdb.from_booster(document)


@pytest.mark.parametrize("place", [(), ("learner",), ("learner", "gradient_booster", "model", "trees", 1)])
def test_an_unknown_key_is_refused_unless_the_booster_itself_can_be_asked(place, monkeypatch):
    document = as_json(booster())
    reduce(getitem, place, document)["leaf_scale"] = 2
    with pytest.raises(sdb.ScorecardError, match=r"has the key '[a-z_.]*leaf_scale'.*pass that Booster"):
        sdb.from_booster(document)
    monkeypatch.setattr(xgb.Booster, "save_raw", lambda *_: json.dumps(document))
    assert len(sdb.from_booster(booster()).record.trees) == 2


@pytest.mark.parametrize("array", ["split_conditions", "default_left"])
def test_a_booster_that_predicts_otherwise_than_its_file_says_is_refused(array, monkeypatch):
    document = as_json(booster())
    for tree in trees_of(document):
        leaves = [left == -1 for left in tree["left_children"]]
        moved = np.where(leaves, tree[array], np.nextafter(np.float32(tree[array]), np.float32(np.inf)))
        tree[array] = [1 - each for each in tree[array]] if array == "default_left" else moved.tolist()
    monkeypatch.setattr(xgb.Booster, "save_raw", lambda *_: json.dumps(document))
    with pytest.raises(sdb.ScorecardError, match="differs from its own predictions"):
        sdb.from_booster(booster())


def test_a_binary_file_is_read_as_its_json_is_and_refused_wherever_it_is_cut(tmp_path):
    content = bytes(booster().save_raw("ubj"))
    (tmp_path / "model").write_bytes(content)
    frame = applicants(50)[0]
    from_binary, from_text = (sdb.from_booster(each).score(frame) for each in (tmp_path / "model", as_json(booster())))
    pd.testing.assert_frame_equal(from_binary, from_text, atol=1e-5, rtol=0)
    for end in range(0, len(content), 97):
        with pytest.raises(ValueError, match="ends too soon"):
            parse_ubjson(content[:end])


@pytest.mark.parametrize("whose", ["XGBoost's", "ours"])
@pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")
def test_any_damage_to_a_booster_file_or_to_ours(whose):
    def load(document):
        return sdb.BoostedScorecard(file.loads(json.dumps(document))) if whose == "ours" else sdb.from_booster(document)

    whole, frame = sdb.from_booster(booster()), applicants(20)[0]
    document = json.loads(file.dumps(whole.record)) if whose == "ours" else as_json(booster())
    assert load(document).score(frame).equals(whole.score(frame))
    random, outcomes = Random(0), []
    for _ in range(50):
        changed, damage = damaged(document, random)
        outcomes.append(scores_soundly(partial(load, changed), whole, frame, damage))
    assert 5 <= sum(outcomes) <= 45, "some damage is harmless, and some must be refused"

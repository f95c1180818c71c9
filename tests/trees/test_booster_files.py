"""Boosters that we cannot express, and files that are damaged or too large: each is a refusal with its remedy."""

import copy
import json
from functools import cache
from random import Random

import duckdb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st

import scorecard_db as sdb
from scorecard_db import limits
from scorecard_db.model import file
from tests.trees.boosters import applicants, as_json, matrix, stumps, trained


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
        ({"scale": {"population_bad_rate": 0.02}}, "does not keep its training bad rate"),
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
    for model, message in [(3, "not an XGBoost model"), (xgb.XGBClassifier(), "trained model")]:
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
    monkeypatch.setattr("scorecard_db.trees.xgboost_import.MAX_TREE_NODES", 20)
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


ODD_VALUES = [None, True, -1, 0, 1, 2, 5, 2**31, 10**400, 0.5, 1e-300, 1e39, -1e39, float("nan"), float("inf")]
ODD_VALUES += ["", "0", "c", "i", "text", "date", "boolean", "'); DROP TABLE rows; --\n", "\ud800", [], {}, [0, 1]]


def damage(document, random):
    """Replace, remove or repeat one value, at the end of a random walk from the top."""
    while True:
        key = random.choice(list(document) if isinstance(document, dict) else range(len(document)))
        if not isinstance(document[key], dict | list) or not document[key] or random.random() < 0.07:
            break
        # Most of what can go wrong is in the trees.
        heavy = [name for name in ("learner", "gradient_booster", "model", "trees") if name in document]
        document = document[heavy[0] if heavy and random.random() < 0.7 and document[heavy[0]] else key]
        if not isinstance(document, dict | list):
            return
    action = random.random()
    if action < 0.15:
        del document[key]
    elif action < 0.25 and isinstance(document, list):
        document.append(document[key])
    else:
        document[key] = copy.deepcopy(random.choice(ODD_VALUES))


def scores_soundly_or_is_refused(load):
    frame = applicants(20)[0]
    try:
        model = load()
        file.loads(file.dumps(model.record))
        scored = model.score(frame, points=True, reasons=1)
        sql = model.to_sql(source="rows")
    except sdb.ScorecardError:
        return
    assert np.isfinite(scored.drop(columns="reason_1").to_numpy(dtype=float)).all()
    original = sdb.from_booster(booster()).record.features
    if [(each.name, each.value_type) for each in model.record.features] == [(e.name, e.value_type) for e in original]:
        with duckdb.connect(config={"threads": 1}) as con:
            con.register("rows", frame)
            np.testing.assert_allclose(con.sql(sql).df().score, scored.score, rtol=1e-9, atol=1e-5)


@settings(max_examples=50)
@given(st.integers(0, 2**32))
@pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")
def test_any_damage_to_a_booster_file_or_to_ours(seed):
    random = Random(seed)
    theirs, ours = as_json(booster()), json.loads(file.dumps(sdb.from_booster(booster()).record))
    for document in (theirs, ours):
        damage(document, random)
    scores_soundly_or_is_refused(lambda: sdb.from_booster(theirs))
    scores_soundly_or_is_refused(lambda: sdb.BoostedScorecard(file.loads(json.dumps(ours))))

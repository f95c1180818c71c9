"""Boosters to test with, and XGBoost's own answers as points."""

import json
import math

import duckdb
import numpy as np
import pandas as pd
import xgboost as xgb

import scorecard_db as sdb
from scorecard_db.engines import QueryError
from scorecard_db.model import file

B = 20 / math.log(2)
A = 600 - B * math.log(50)


def applicants(rows=600, seed=0):
    """Numbers, categories of text and of integers, a flag, gaps, an interaction, and a column that nothing uses."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": np.where(random.random(rows) < 0.15, np.nan, random.lognormal(3, 0.6, rows).round(1)),
            "age": random.integers(18, 80, rows),
            "home": pd.Categorical(random.choice(["own", "rent", "O'Brien \\ Sons", "NA", None], rows)),
            "branch": pd.Categorical(random.choice([5, 7, 90], rows)),
            "guarantor": random.random(rows) < 0.4,
            "constant": 1.0,
        }
    )
    risk = np.log(frame.income.fillna(3)) * -0.9 + 2.0 * (frame.age < 35) * (frame.home == "rent") + frame.home.isna()
    risk += 1.5 + (frame.branch == 7) - 1.2 * frame.guarantor
    return frame, (random.random(rows) < 1 / (1 + np.exp(-risk))).astype(int)


def matrix(frame, labels=None, **options):
    return xgb.DMatrix(frame, labels, enable_categorical=True, nthread=1, **options)


def trained(frame, labels, rounds=8, **parameters):
    defaults = {"objective": "binary:logistic", "max_depth": 3, "nthread": 1}
    return xgb.train(defaults | parameters, matrix(frame, labels), rounds)


def iris():
    from sklearn.datasets import load_iris

    flowers = load_iris(as_frame=True)
    return flowers.data, trained(flowers.data, flowers.target == 1, 20, max_depth=2, eta=1)


def as_json(booster):
    return json.loads(booster.save_raw("json"))


def around_thresholds(booster, frame):
    """The frame's rows in turn, with a value on and beside each threshold and the 32-bit midpoint below it."""
    trees = as_json(booster)["learner"]["gradient_booster"]["model"]["trees"]
    thresholds = {
        (feature, np.float32(condition))
        for tree in trees
        for feature, condition, left, kind in zip(
            tree["split_indices"], tree["split_conditions"], tree["left_children"], tree["split_type"], strict=True
        )
        if left != -1 and kind == 0 and frame.dtypes.iloc[feature].kind != "b"
    }
    changes = []
    for feature, threshold in sorted(thresholds):
        below = float(np.nextafter(threshold, np.float32(-np.inf)))
        for centre in (float(threshold), float(str(threshold)), (below + float(threshold)) / 2):
            changes += [(feature, np.nextafter(centre, side)) for side in (-np.inf, centre, np.inf)]
        changes.append((feature, np.nan))
    rows = frame.iloc[np.arange(len(changes)) % len(frame)].reset_index(drop=True)
    for feature in {feature for feature, _ in changes}:
        values = rows.iloc[:, feature].to_numpy(dtype=float, copy=True)
        for row, (changed, value) in enumerate(changes):
            values[row] = value if changed == feature else values[row]
        rows[rows.columns[feature]] = values
    return pd.concat([frame.head(200), rows], ignore_index=True)


def assert_as_xgboost(scored, booster, frame, rounds=0, **options):
    rows = matrix(frame, **options)
    margin = booster.predict(rows, output_margin=True, iteration_range=(0, rounds)).astype(float)
    np.testing.assert_allclose(scored["score"], A - B * margin, atol=1e-3, rtol=0)
    np.testing.assert_allclose(scored["probability"], 1 / (1 + np.exp(-margin)), atol=1e-5, rtol=0)
    points = scored.filter(like="points_")
    if points.shape[1]:
        contributions = booster.predict(rows, pred_contribs=True, iteration_range=(0, rounds)).astype(float)
        np.testing.assert_allclose(points, -B * contributions[:, :-1], atol=1e-3, rtol=0)


def in_sql(model, frame, **options):
    with duckdb.connect(config={"threads": 1}) as con:
        con.register("rows", frame)
        return con.sql(model.to_sql(source="rows", **options)).df()


def scores_soundly(load, whole, frame, damage):
    """False if the damaged model is refused. Otherwise its scores must be finite, and the same in SQL."""
    try:
        model = load()
        file.loads(file.dumps(model.record))
        scored = model.score(frame, points=True, reasons=1)
    except sdb.ScorecardError as refusal:
        assert not isinstance(refusal, QueryError), damage
        return False
    assert np.isfinite(scored.drop(columns="reason_1").to_numpy(dtype=float)).all(), damage
    found, original = ([(each.name, each.value_type) for each in m.record.features] for m in (model, whole))
    if found == original:
        np.testing.assert_allclose(in_sql(model, frame).score, scored.score, rtol=1e-9, atol=1e-5, err_msg=damage)
    return True


def stumps(splits, base_margin=0.0):
    """A booster's JSON by hand: a stump for each (feature, threshold, left value, right value), with equal covers."""
    trees = [
        {
            "left_children": [1, -1, -1],
            "right_children": [2, -1, -1],
            "split_indices": [feature, 0, 0],
            "split_conditions": [threshold, left, right],
            "default_left": [1, 0, 0],
            "sum_hessian": [2, 1, 1],
        }
        for feature, threshold, left, right in splits
    ]
    parameters = {"base_score": str(base_margin), "num_feature": str(1 + max(split[0] for split in splits))}
    booster = {"name": "gbtree", "model": {"trees": trees}}
    objective = {"name": "binary:logitraw"}
    return {"learner": {"gradient_booster": booster, "learner_model_param": parameters, "objective": objective}}

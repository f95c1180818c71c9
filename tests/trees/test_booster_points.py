"""Points against XGBoost's own `pred_contribs`, in DuckDB's SQL and in Python."""

import json
import re
import subprocess
import sys
from contextlib import nullcontext

import duckdb
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sqlglot
import xgboost as xgb

import scorecard_db as sdb
from scorecard_db.sql import DIALECTS
from tests.trees.boosters import (
    A,
    B,
    applicants,
    around_thresholds,
    as_json,
    assert_as_xgboost,
    in_sql,
    matrix,
    stumps,
    trained,
)


def check(model, booster, frame, **options):
    alone = in_sql(model, frame)
    for scored in (alone, in_sql(model, frame, points=True), model.score(frame, points=True)):
        assert_as_xgboost(scored, booster, frame, **options)
        np.testing.assert_allclose(scored.score, alone.score, atol=1e-11, rtol=0)


def test_the_worked_figures():
    contributions = [-3.0387814, 0.65096694, -1.09195888, -0.33184546]
    model = sdb.from_booster(stumps([(j, 1, value, -value) for j, value in enumerate(contributions)], -1.50028646))
    row = in_sql(model, pd.DataFrame({f"f{j}": [0.0] for j in range(4)}), points=True).iloc[0]
    assert row.filter(like="points_").tolist() == pytest.approx([87.6807, -18.7829, 31.5073, 9.5750], abs=1e-4)
    assert (model.base_points, row.score) == pytest.approx((530.4120, 640.3921), abs=1e-4)
    assert row.probability == pytest.approx(0.00490831, abs=1e-8)


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": 1},
        {"max_depth": 5, "min_child_weight": 0},
        {"objective": "binary:logitraw", "base_score": 0.3},
        {"objective": "reg:logistic", "tree_method": "approx"},
        {"booster": "dart", "rate_drop": 0.5, "one_drop": 1},
        {"num_parallel_tree": 3, "subsample": 0.6},
        {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 14, "max_cat_to_onehot": 1},
        {"gamma": 1e9},
    ],
    ids=str,
)
def test_points_are_the_contributions(parameters):
    frame, labels = applicants()
    booster = trained(frame, labels, 5, **parameters)
    model = sdb.from_booster(booster)
    assert model.variables == list(frame.columns)
    check(model, booster, frame)


def test_a_pruned_tree_has_dead_nodes():
    frame, labels = applicants()
    frame = frame[["income", "age"]]
    booster = trained(frame, labels, tree_method="exact", gamma=4, max_depth=6)
    trees = as_json(booster)["learner"]["gradient_booster"]["model"]["trees"]
    assert any(int(tree["tree_param"]["num_deleted"]) for tree in trees)
    check(sdb.from_booster(booster), booster, around_thresholds(booster, frame))


@pytest.mark.parametrize("threshold", [0.1, 6.226, 20180131, 20180134, 0.0, -0.7, 1e-40, 3e38])
def test_a_threshold_and_its_neighbouring_doubles_reach_the_same_leaf(threshold):
    high = np.float32(threshold)
    low = np.nextafter(high, np.float32(-np.inf))
    document = as_json(trained(pd.DataFrame({"x": [0.0, 1.0] * 20}), [0, 1] * 20, 1))
    document["learner"]["gradient_booster"]["model"]["trees"][0]["split_conditions"][0] = float(high)
    booster = xgb.Booster(model_file=bytearray(json.dumps(document).encode()))
    centres = [threshold, float(high), float(low), (float(low) + float(high)) / 2]
    rows = pd.DataFrame({"x": [np.nextafter(x, side) for x in map(float, centres) for side in (-np.inf, x, np.inf)]})
    assert len(set(booster.predict(matrix(rows)))) == 2
    check(sdb.from_booster(booster), booster, rows)


def test_two_stumps_at_a_low_bad_rate_convert_back_to_the_probability():
    frame, _ = applicants(2000)
    labels = np.random.default_rng(1).random(2000) < np.where(frame.age < 30, 0.17, 0.02)
    booster = trained(frame, labels, 2, max_depth=1)
    model = sdb.from_booster(booster)
    total = model.base_points + in_sql(model, frame, points=True).filter(like="points_").sum(axis=1)
    np.testing.assert_allclose(1 / (1 + np.exp((total - A) / B)), booster.predict(matrix(frame)), atol=1e-6)


def test_early_stopping_follows_the_models_own_predict(tmp_path):
    (frame, labels), later = applicants(), applicants(seed=1)
    options = {"max_depth": 3, "learning_rate": 0.9, "enable_categorical": True, "n_jobs": 1}
    wrapper = xgb.XGBClassifier(early_stopping_rounds=3, **options).fit(frame, labels, eval_set=[later], verbose=False)
    booster, best = wrapper.get_booster(), wrapper.best_iteration + 1
    assert best < booster.num_boosted_rounds()
    for ending in ("json", "ubj"):
        wrapper.save_model(tmp_path / f"wrapper.{ending}")
    for source in (wrapper, tmp_path / "wrapper.json", str(tmp_path / "wrapper.ubj")):
        probability = sdb.from_booster(source).score(frame).probability
        np.testing.assert_allclose(probability, wrapper.predict_proba(frame)[:, 1], atol=1e-6)
    for model, rounds, used in [(booster, None, 0), (booster, "best", best), (wrapper, "all", 0), (wrapper, 2, 2)]:
        assert_as_xgboost(sdb.from_booster(model, rounds=rounds).score(frame, points=True), booster, frame, used)


@pytest.mark.parametrize("marker", [-999.1, 0])
def test_a_marker_of_missing_values(marker):
    frame, labels = applicants()
    frame = frame.fillna({"income": marker})
    wrapper = xgb.XGBClassifier(n_estimators=6, max_depth=3, missing=marker, enable_categorical=True, n_jobs=1)
    frame = frame.drop(columns="guarantor")
    booster = wrapper.fit(frame, labels).get_booster()
    frame.loc[:50, "income"] = np.nan
    check(sdb.from_booster(wrapper), booster, frame, missing=marker)
    check(sdb.from_booster(booster, missing=marker), booster, frame, missing=marker)


def test_an_old_wrappers_file_keeps_its_marker_and_a_sparse_matrix_has_the_marker_0():
    frame, labels = applicants()
    frame = frame[["age"]].assign(income=frame.income.fillna(0), guarantor=frame.guarantor * 1.0)
    sparse = scipy.sparse.csr_matrix(frame.to_numpy())
    booster = xgb.XGBClassifier(n_estimators=6, max_depth=3, n_jobs=1).fit(sparse, labels).get_booster()
    old = as_json(booster)
    old["learner"]["attributes"]["scikit_learn"] = json.dumps({"missing": 0.0, "gamma": np.nan, "classes_": [0, 1]})
    for model, options in [(booster, {"missing": 0}), (old, {})]:
        scored = sdb.from_booster(model, features=frame.columns, **options).score(frame)
        np.testing.assert_allclose(scored.probability, booster.inplace_predict(sparse), atol=1e-6)


@pytest.mark.parametrize("place", ["beside the trees' booster", "in the model"])
def test_dropout_weights_wherever_a_version_keeps_them(place):
    plain = stumps([(0, 1, -1, 1), (0, 2, -4, 4)])
    booster = plain["learner"]["gradient_booster"]
    if place == "in the model":
        booster["model"]["weight_drop"] = [0.5, 0.25]
    else:
        plain["learner"]["gradient_booster"] = {"name": "dart", "gbtree": booster, "weight_drop": [0.5, 0.25]}
    scored = sdb.from_booster(plain).score(pd.DataFrame({"f0": [0, 1, 2]}))
    np.testing.assert_allclose(scored.score, A - B * np.array([-1.5, -0.5, 1.5]))


@pytest.mark.parametrize(
    "parameters", [{"scale_pos_weight": 4}, {"scale_pos_weight": 0.7, "base_score": 0.5, "lambda": 20}, {}]
)
@pytest.mark.parametrize("bad", [1, 0])
def test_a_population_bad_rate_corrects_class_weights_and_oversampling(parameters, bad):
    frame, labels = applicants(2000)
    booster, weight = trained(frame, labels, **parameters), parameters.get("scale_pos_weight", 1)
    with pytest.warns(sdb.ScorecardWarning, match="scale_pos_weight") if parameters else nullcontext():
        plain = sdb.from_booster(booster, bad=bad)
    assert ("scale_pos_weight" in repr(plain)) == bool(parameters)
    reached = np.average(booster.predict(matrix(frame)), weights=np.where(labels, weight, 1))
    trained_odds = (reached / (1 - reached)) ** (1 if bad else -1)
    for options in ({"population_bad_rate": 0.04}, {"scale": {"population_bad_rate": 0.04}}):
        moved = sdb.from_booster(booster, bad=bad, **options).base_points - plain.base_points
        assert moved == pytest.approx(B * np.log(trained_odds * 24), abs=0.2)


def test_a_booster_trained_on_an_array_of_codes():
    frame, labels = applicants()
    array = np.c_[frame.home.cat.codes.replace(-1, np.nan), frame.age]
    rows = matrix(array, labels, feature_types=["c", "q"])
    booster = xgb.train({"objective": "binary:logistic", "max_depth": 3, "nthread": 1}, rows, 5)
    named = sdb.from_booster(booster, features=["home", "age"], categories={"home": frame.home.cat.categories})
    assert_as_xgboost(named.score(frame, points=True), booster, array, feature_types=["c", "q"])
    array[:20, 0] = 17
    scored = in_sql(sdb.from_booster(booster), pd.DataFrame(array, columns=["f0", "f1"]), points=True)
    assert_as_xgboost(scored, booster, array, feature_types=["c", "q"])


def test_an_unseen_category_scores_as_a_missing_one():
    frame, labels = applicants()
    model = sdb.from_booster(trained(frame, labels))
    unseen, missing = (in_sql(model, frame.assign(home=home), points=True) for home in ("boat", None))
    pd.testing.assert_frame_equal(unseen, missing)


@pytest.mark.parametrize("names", [["café", "école", "zoo"], [" own", " rent", "other "]], ids=["accents", "spaces"])
def test_awkward_category_names_hold_in_a_frame_and_in_a_file(names, tmp_path):
    frame = pd.DataFrame({"kind": pd.Categorical(names * 40, categories=names)})
    booster = trained(frame, [0, 1, 0, 0, 1, 1] * 20)
    model = sdb.from_booster(booster, categories={"kind": names})
    frame.assign(other=1).to_csv(tmp_path / "rows.csv", index=False)
    check(model, booster, frame)
    assert_as_xgboost(model.score(tmp_path / "rows.csv"), booster, frame)


def test_a_booster_of_the_good_label():
    frame, labels = applicants()
    booster = trained(frame, 1 - labels)
    scored = sdb.from_booster(booster, bad=0).score(frame)
    np.testing.assert_allclose(scored.probability, 1 - booster.predict(matrix(frame)), atol=1e-6)


def test_whole_points_add_up_to_the_score():
    frame, labels = applicants()
    booster = trained(frame, labels)
    model = sdb.from_booster(booster, scale={"scaledValue": 800, "odds": 50, "pdo": 25, "round": True})
    scored = in_sql(model, frame, points=True)
    points = scored.filter(like="points_")
    assert (scored.score == model.base_points + points.sum(axis=1)).all()
    assert (in_sql(model, frame).score == scored.score).all()
    assert (model.score(frame).score == scored.score).all()
    exact = 25 / np.log(2) * booster.predict(matrix(frame), pred_contribs=True)[:, :-1]
    assert points.to_numpy().dtype.kind == "i"
    assert np.abs(points - exact).max().max() <= 0.501


def test_reasons_are_the_largest_contributions_to_risk():
    frame, labels = applicants()
    booster = trained(frame, labels)
    scored = in_sql(sdb.from_booster(booster, reasons={"income": "Income too low"}), frame, reasons=2)
    contributions = booster.predict(matrix(frame), pred_contribs=True)[:, :-1]
    wordings = ["Income too low", *frame.columns[1:]]
    for place in range(2):
        ranked = np.argsort(-contributions, axis=1, kind="stable")[:, place]
        expected = [wordings[j] if row[j] > 0 else "" for row, j in zip(contributions, ranked, strict=True)]
        assert scored[f"reason_{place + 1}"].fillna("").tolist() == expected


def test_macros_and_the_udf():
    frame, labels = applicants()
    booster = trained(frame, labels)
    model = sdb.from_booster(booster)
    with duckdb.connect() as con:
        con.from_df(frame).create("applications")
        model.register(con, "trees", points=True)
        model.register_udf(con, "trees_udf")
        assert_as_xgboost(con.sql("FROM trees_table('applications')").df(), booster, frame)
        both = con.sql(f"SELECT trees(t), trees_udf({', '.join(model.variables)}) FROM applications t").df()
    for column in both:
        np.testing.assert_allclose(both[column], model.score(frame).score, atol=1e-6)


def test_a_model_too_large_for_sql_is_refused_there_and_still_scores():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(2100, 30))).add_prefix("x")
    booster = trained(frame, random.random(2100) < 0.5, 2, max_depth=30, min_child_weight=0)
    model = sdb.from_booster(booster)
    with pytest.raises(sdb.ScorecardError, match=r"limit for duckdb is 1,500,000.*register_udf"):
        model.to_sql(source="rows", points=True)
    assert_as_xgboost(in_sql(model, frame), booster, frame)
    with duckdb.connect() as con:
        con.from_df(frame.head(100)).create("rows")
        assert_as_xgboost(model.score("rows", con=con, points=True), booster, frame.head(100))
        model.register_udf(con, "trees")
        scores = con.sql(f"SELECT trees({', '.join(model.variables)}) AS score FROM rows").df().score
    np.testing.assert_allclose(scores, model.score(frame.head(100)).score)


def test_a_feature_with_more_thresholds_than_a_card_has_bins():
    thresholds = np.arange(700)
    model = sdb.from_booster(stumps([(0, int(threshold), 0, 0.001) for threshold in thresholds]))
    frame = pd.DataFrame({"f0": thresholds + 0.5})
    for scored in (model.score(frame), in_sql(model, frame), in_sql(model, frame, points=True)):
        np.testing.assert_allclose(scored.score, A - B * 0.001 * (thresholds + 1), atol=1e-4)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_sql_parses_in_every_dialect(dialect):
    model = sdb.from_booster(trained(*applicants(), 2))
    grammar = {"sqlserver": "tsql", "maxcompute": "hive"}.get(dialect, dialect)
    for options in ({}, {"points": True, "reasons": 2}):
        sql = model.to_sql(dialect, source="applications", **options)
        # sqlglot does not know the d that marks a double in Oracle.
        query = sqlglot.parse_one(re.sub(r"(?<=\d)d\b", "", sql), read=grammar)
        assert [name.lower() for name in query.named_selects[:2]] in (["score", "probability"], ["*"])


def test_reading_saving_loading_and_scoring_need_no_xgboost(tmp_path):
    frame, labels = applicants()
    booster = trained(frame, labels)
    booster.save_model(tmp_path / "booster.json")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    script = """
import sys
sys.modules["xgboost"] = None
import scorecard_db as sdb
sdb.from_booster("booster.json").save("model.json")
model = sdb.load("model.json")
model.score("rows.csv", points=True).to_parquet("scored.parquet")
print(model.to_sql(source="rows", points=True))
"""
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert_as_xgboost(pd.read_parquet(tmp_path / "scored.parquet"), booster, frame)
    assert printed.stdout.strip() == sdb.from_booster(booster).to_sql(source="rows", points=True).strip()


def test_long_lists_of_categories_keep_the_order_of_the_rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": pd.Categorical(random.integers(40, size=3000)), "x": random.random(3000)})
    booster = trained(frame, random.random(3000) < 0.5, 4)
    model = sdb.from_booster(booster)
    with duckdb.connect() as con:
        con.from_df(frame).create("rows")
        for points in (False, True):
            sql = model.to_sql(source="rows", points=points)
            assert " IN (" in sql
            assert "JOIN" not in con.sql(f"EXPLAIN {sql}").fetchall()[0][1].upper()
            assert_as_xgboost(con.sql(sql).df(), booster, frame)

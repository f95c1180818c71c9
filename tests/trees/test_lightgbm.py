"""LightGBM's models, against its own predictions and `pred_contrib`."""

import re
import subprocess
import sys
from functools import cache, partial
from random import Random

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb
from tests.trees.boosters import B, applicants, in_sql, scores_soundly

QUIET = {"verbose": -1, "n_jobs": 1, "num_leaves": 7, "min_data_per_group": 5, "min_child_samples": 5}


@cache
def rows():
    """With zeros, negative numbers, and numbers that 32 bits cannot tell apart."""
    frame, labels = applicants()
    random = np.random.default_rng(5)
    balance = np.where(random.random(600) < 0.3, 0, random.integers(-4, 4, 600) + labels * 2.0)
    return frame.assign(balance=balance, stamp=1e9 + (random.integers(0, 4, 600) + labels) / 8), labels


def trained(frame, labels, rounds=6, categorical="auto", **parameters):
    data = lgb.Dataset(frame, labels, categorical_feature=categorical)
    return lgb.train({"objective": "binary"} | QUIET | parameters, data, rounds)


def around_thresholds(booster, frame):
    """Some rows, then one for each value on and beside a threshold, missing, zero or infinite, in each number."""
    nodes, changed = booster.trees_to_dataframe(), [frame.head(150)]
    for name in frame.select_dtypes("number"):
        cuts = nodes.threshold[nodes.split_feature == name].astype(float).tolist()
        cuts += [0, float(np.float32(1e-35)), -float(np.float32(1e-35))]
        values = [np.nextafter(cut, side) for cut in set(cuts) for side in (-np.inf, cut, np.inf)]
        values = np.repeat([*values, np.nan, np.inf, -np.inf], 4)
        changed.append(frame.sample(len(values), replace=True, random_state=0).assign(**{name: values}))
    return pd.concat(changed, ignore_index=True)


def check(model, booster, frame, slope=1.0, **options):
    contributions = slope * booster.predict(frame, pred_contrib=True, **options)
    for scored in (in_sql(model, frame), in_sql(model, frame, points=True), model.score(frame, points=True)):
        np.testing.assert_allclose(scored.probability, booster.predict(frame, **options), atol=1e-8, rtol=0)
        if len(scored.columns) > 2:
            np.testing.assert_allclose(scored.filter(like="points_"), -B * contributions[:, :-1], atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("parameters", "slope"),
    [
        ({}, 1),
        ({"zero_as_missing": True}, 1),
        ({"use_missing": False, "max_cat_to_onehot": 1}, 1),
        ({"sigmoid": 0.6, "boosting": "dart", "drop_rate": 0.5, "skip_drop": 0}, 0.6),
        ({"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}, 1 / 6),
        ({"objective": "cross_entropy", "monotone_constraints": [-1, 0, 0, 0, 0, 0, 1, 0]}, 1),
        ({"min_gain_to_split": 1e9}, 1),
    ],
    ids=str,
)
def test_points_are_the_contributions_on_and_beside_every_threshold(parameters, slope):
    frame, labels = rows()
    booster = trained(frame, labels, **parameters)
    check(sdb.from_booster(booster), booster, around_thresholds(booster, frame), slope)


def test_a_split_that_only_tells_missing_values_from_all_others():
    frame = pd.DataFrame({"x": [0, 1, 2, 3, np.nan, np.nan, np.nan] * 40})
    booster = trained(frame, frame.x.isna() | (frame.x == 2), 2)
    assert "threshold=inf" in booster.model_to_string()
    model = sdb.from_booster(booster)
    check(model, booster, around_thresholds(booster, frame))
    np.testing.assert_allclose(model.to_scorecard(frame).score(frame).score, model.score(frame).score)


@pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")
def test_ordered_unseen_and_whole_number_categories():
    frame, labels = rows()
    random = np.random.default_rng(0)
    grade = pd.Categorical.from_codes(random.integers(-1, 3, 600) + labels, list("DCBA"), ordered=True)
    frame = frame[["age", "home"]].assign(shop=random.integers(0, 35, 600) * 2 + labels * (frame.age % 2), grade=grade)
    others = frame.assign(home=frame.home.cat.rename_categories({"own": "boat"}), shop=frame.shop - 7)
    for categorical in ("auto", ["home", "shop"], ["shop"]):
        booster = trained(frame, labels, categorical=categorical)
        check(sdb.from_booster(booster), booster, pd.concat([frame, others]).astype({"home": "category"}))


def test_lists_of_categories_that_could_belong_to_either_column():
    frame, labels = rows()
    frame = pd.DataFrame({"code": frame.age % 3, "branch": frame.branch})
    booster = trained(frame, labels, categorical=["code", "branch"])
    with pytest.raises(sdb.ScorecardError, match=r"does not say which features.*\[5, 7, 90\].*categories="):
        sdb.from_booster(booster)
    check(sdb.from_booster(booster, categories={"branch": [5, 7, 90]}), booster, frame)


def test_early_stopping_follows_the_models_own_predict(tmp_path):
    (frame, labels), later = applicants(), applicants(seed=1)
    parameters = {"objective": "binary", "learning_rate": 0.9, "early_stopping_round": 3} | QUIET
    data = lgb.Dataset(frame, labels)
    booster = lgb.train(parameters, data, valid_sets=[data.create_valid(*later)], keep_training_booster=True)
    assert booster.best_iteration < booster.num_trees()
    booster.save_model(tmp_path / "model.txt")
    for model, rounds, used in [(booster, None, None), (tmp_path / "model.txt", None, None), (booster, "all", -1)]:
        check(sdb.from_booster(model, rounds=rounds), booster, frame, num_iteration=used)


@pytest.mark.parametrize(
    ("parameters", "named"),
    [
        ({"scale_pos_weight": 3}, "scale_pos_weight = 3"),
        ({"scale_pos_weight": 60, "learning_rate": 0.15, "n_estimators": 15}, "scale_pos_weight = 60"),
        ({"scale_pos_weight": 3, "boost_from_average": False, "sigmoid": 2}, "scale_pos_weight = 3"),
        ({"is_unbalance": True}, "is_unbalance"),
        ({"class_weight": "balanced"}, "class_weight = 'balanced'"),
    ],
    ids=str,
)
def test_a_class_weight_is_pointed_out_and_a_population_bad_rate_corrects_it(parameters, named):
    frame, labels = rows()
    labels = labels * (np.arange(600) % 8 == 0)
    classifier = lgb.LGBMClassifier(**{"n_estimators": 3} | QUIET | parameters).fit(frame, labels)
    with pytest.warns(sdb.ScorecardWarning, match=named):
        plain = sdb.from_booster(classifier)
    np.testing.assert_allclose(plain.score(frame).probability, classifier.predict_proba(frame)[:, 1], atol=1e-8)
    weight = parameters.get("scale_pos_weight", (1 - labels.mean()) / labels.mean())
    reached = np.average(classifier.predict_proba(frame)[:, 1], weights=np.where(labels, weight, 1))
    moved = sdb.from_booster(classifier, population_bad_rate=0.04).base_points - plain.base_points
    assert moved == pytest.approx(B * np.log(24 * reached / (1 - reached)), abs=2)


@pytest.mark.parametrize(
    ("parameters", "options", "message"),
    [
        ({"linear_tree": True}, {}, "linear trees"),
        ({"objective": "regression"}, {}, "objective 'regression'"),
        ({"objective": "cross_entropy_lambda"}, {}, "objective 'cross_entropy_lambda'"),
        ({"objective": "multiclass", "num_class": 2}, {}, "bad against the rest"),
        ({"objective": lambda margins, data: (margins - data.get_label(), np.ones(600))}, {}, "objective 'custom'"),
        ({"boosting": "dart"}, {"population_bad_rate": 0.1}, "does not show the bad rate"),
        ({}, {"missing": -999}, "records which values are missing"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(parameters, options, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.from_booster(trained(*rows(), 2, **parameters), **options)


def test_a_model_that_is_unfitted_cut_short_or_has_a_new_key(tmp_path):
    with pytest.raises(sdb.ScorecardError, match="not been fitted"):
        sdb.from_booster(lgb.LGBMClassifier())
    text = trained(*rows(), 2).model_to_string()
    texts = {
        "cut short": text[: text.index("[learning_rate")],
        "lacks some of its trees": re.sub(r"(?s)Tree=1.*(?=end of trees)", "", text),
        "the key 'leaf_scale'": text.replace("shrinkage=", "leaf_scale=2\nshrinkage="),
    }
    for message, each in texts.items():
        (tmp_path / "model.txt").write_text(each)
        with pytest.raises(sdb.ScorecardError, match=message):
            sdb.from_booster(tmp_path / "model.txt")


@pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")
def test_any_damage_to_the_file(tmp_path):
    booster, path, random = trained(*rows(), 2), tmp_path / "model.txt", Random(0)
    whole, words, outcomes = sdb.from_booster(booster), re.split(r"([ =\n])", booster.model_to_string()), []
    for _ in range(40):
        at, odd = random.randrange(0, words.index("end"), 2), random.choice(["", "-1", "0", "1", "9", "nan", "1e400"])
        path.write_text("".join([*words[:at], odd, *words[at + 1 :]]))
        outcomes.append(scores_soundly(partial(sdb.from_booster, path), whole, rows()[0].head(20), f"{at}: {odd}"))
    assert 5 <= sum(outcomes) <= 35, "some damage is harmless, and some must be refused"


def test_the_command_reads_a_file_from_windows_without_lightgbm(tmp_path):
    frame, labels = rows()
    booster = trained(frame, labels)
    (tmp_path / "model.txt").write_text(booster.model_to_string(), newline="\r\n")
    script = "import sys; sys.modules['lightgbm'] = None; from scorecard_db.cli import main; main()"
    command = [sys.executable, "-c", script, "boost", "model.txt", "--out", "model.json"]
    assert "6 trees" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    check(sdb.load(tmp_path / "model.json"), booster, frame)

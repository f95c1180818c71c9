"""`boost`: trees trained from a table, and the commands round them."""

import json
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import scorecard_db as sdb
from scorecard_db.engines import QueryError
from scorecard_db.model import file
from tests.trees.boosters import applicants, assert_as_xgboost, matrix, trained

FEW = ["bureau_score", "utilisation", "home"]


@cache
def book():
    return sdb.loan_book(1500, seed=3)


def test_rounds_by_cross_validation_and_a_hold_out():
    model = sdb.boost(book(), target="bad", spec={"holdout": {"column": "applied", "start": "2024-07-01"}})
    assert not {"id", "applied", "bad"} & set(model.variables)
    figures = model.performance().set_index("sample")
    assert figures.index.tolist() == ["training", "cross-validation", "out of time"]
    later = book()[pd.to_datetime(book().applied) >= "2024-07-01"]
    probability = model.score(later).probability
    assert (
        figures.auc["out of time"] == pytest.approx(roc_auc_score(later.bad, probability)) == model.evaluate(later).auc
    )
    assert figures.log_loss["out of time"] == pytest.approx(log_loss(later.bad, probability))
    assert figures.auc["training"] > figures.auc["cross-validation"] > 0.65
    assert "out of time" in repr(model)


def test_our_reading_of_the_trees_is_xgboosts_own_for_every_type(monkeypatch, tmp_path):
    from scorecard_db.training.boosting.xgboost_training import TrainingMatrix

    seen, boost = [], TrainingMatrix.boost

    def noting(training, *arguments):
        booster = boost(training, *arguments)
        seen.extend(booster.predict(training.for_xgboost(training.matrix(training.rows))))
        return booster

    monkeypatch.setattr(TrainingMatrix, "boost", noting)
    rows = book().assign(home=book().home.replace("own", "propriété"), note=["rare", *[None] * 1499])
    rows.to_csv(tmp_path / "rows.csv", index=False, na_rep="")
    include = ["applied", "home", "has_guarantor", "income", "term", "bureau_score", "note"]
    spec = {"variables": {"term": {"type": "categorical"}}}
    model = sdb.boost(tmp_path / "rows.csv", target="bad", include=include, spec=spec, rounds=30, depth=4)
    assert {split.feature for split in model.record.splits()} == set(range(6))
    for source in (rows, tmp_path / "rows.csv"):
        np.testing.assert_allclose(np.sort(model.score(source).probability), np.sort(seen), atol=1e-6)
    assert model.to_scorecard(rows).table("applied").bin[0].startswith("(-inf, 202")


def test_the_same_rows_in_any_order_and_under_a_cap_give_the_same_trees():
    options = {"target": "bad", "rounds": 5, "max_rows": 600}
    first, second = (sdb.boost(rows, **options).record for rows in (book(), book().sample(frac=1, random_state=0)))
    assert first.trees == second.trees != sdb.boost(book(), **options, seed=1).record.trees
    assert 570 < first.performance[0].rows < 630


def test_the_spec_gives_directions_baselines_and_the_population_rate():
    spec = {"variables": {"utilisation": {"shape": "decreasing"}}, "scale": {"pdo": 40}}
    options = {"target": "bad", "rounds": 20, "parameters": {"learning_rate": 0.3}}
    model = sdb.boost(book(), **options, spec=spec)
    sweep = book().dropna().iloc[[0] * 60].assign(utilisation=np.linspace(0, 1.2, 60))
    free, bound = (np.diff(each.score(sweep).score) for each in (sdb.boost(book(), **options), model))
    assert free.min() < -1 < -1e-11 < bound.min()
    points = model.score(book(), points=True).filter(like="points_")
    np.testing.assert_allclose([feature.baseline for feature in model.record.features], points.mean(), atol=1e-8)

    spec |= {"scale": {"pdo": 40, "population_bad_rate": 0.01}, "reasons": {"cutoff": 600}}
    corrected = sdb.boost(book(), **options, spec=spec)
    rate = book().bad.mean()
    assert corrected.base_points - model.base_points == pytest.approx(40 * np.log2(99 * rate / (1 - rate)))
    at_cutoff = corrected.base_points + sum(feature.baseline for feature in corrected.record.features)
    assert at_cutoff == pytest.approx(600, abs=10)


@pytest.mark.parametrize("rounds", [20, None])
def test_a_class_weight_leaves_the_probabilities_true(rounds):
    model = sdb.boost(book(), target="bad", include=FEW, rounds=rounds, parameters={"scale_pos_weight": 10})
    assert model.score(book()).probability.mean() == pytest.approx(book().bad.mean(), rel=1e-4)
    assert model.performance().log_loss.max() < log_loss(book().bad, np.full(1500, book().bad.mean()))


def test_it_leaves_off_what_fit_does_and_joins_spellings():
    shouted = book().home.where(book().age % 2 == 0, book().home.str.upper())
    rows = book().assign(gender=book().bad, month=202401 + book().age % 12, home=shouted)
    options = {"target": "bad", "spec": {"protected": ["region"]}}
    model = sdb.boost(rows, **options, rounds=20)
    left_off = model.dropped().set_index("variable").reason
    assert set(left_off.index) == {"gender", "month", "region", "id", "applied"}
    assert left_off.equals(sdb.fit(rows, **options).dropped().set_index("variable").reason[left_off.index])
    pd.testing.assert_frame_equal(model.score(rows), model.score(book()))


@pytest.mark.filterwarnings("ignore:these are as many rows")
def test_weights_and_the_hold_out_reach_intervals_monitoring_the_report_and_the_interval_card(tmp_path):
    rows, options = book().assign(w=250), {"target": "bad", "include": FEW, "rounds": 20}
    model = sdb.boost(rows, weight="w", spec={"holdout": {"share": 0.3, "folds": 2}}, **options)
    assert model.performance()["sample"].tolist() == ["training", "cross-validated", "test"]
    unweighted = model.evaluate(rows.assign(w=1)).gini_interval
    assert model.evaluate(rows).gini_interval == pytest.approx(unweighted)
    assert "not the table" not in model.report(tmp_path / "report.html", rows).read_text()
    moved = model.stability(rows.assign(utilisation=rows.utilisation + 0.5)).set_index("variable").status
    assert moved.to_dict() == {"score": "shifted", "utilisation": "shifted", "bureau_score": "stable", "home": "stable"}

    card = model.to_scorecard(rows)
    assert (card.spec.weight, card.spec.holdout) == ("w", model.record.spec.holdout)
    assert card.performance().rows.tolist() == model.performance().rows[[0, 2]].tolist()
    assert card.record.population.effective_rows == pytest.approx(card.performance().rows[0])
    assert model.to_scorecard(rows.head(900)).spec.holdout is None
    card.save_spec(tmp_path / "spec.toml")
    assert "not its points" in (tmp_path / "spec.toml").read_text()


def test_baseline_rows_give_an_imported_booster_its_reasons_and_its_population(cli, tmp_path):
    frame, labels = applicants()
    booster, young = trained(frame, labels), frame[frame.age < 40].assign(w=lambda rows: 1 + rows.age % 3)
    booster.save_model(tmp_path / "booster.json")
    young.to_parquet(tmp_path / "young.parquet")
    options = ["--baseline", tmp_path / "young.parquet", "--weight", "w", "--out", tmp_path / "model.json"]
    assert cli("boost", tmp_path / "booster.json", *options).status == 0
    model = sdb.load(tmp_path / "model.json")
    mean = np.average(booster.predict(matrix(young[frame.columns]), pred_contribs=True), axis=0, weights=young.w)
    above = (booster.predict(matrix(frame), pred_contribs=True) - mean)[:, :-1]
    expected = np.where(above.max(axis=1) > 1e-6, frame.columns[above.argmax(axis=1)], "")
    assert model.score(frame, reasons=1).reason_1.fillna("").tolist() == expected.tolist()
    assert model.stability(young, weight="w").psi.max() < 1e-6
    assert model.stability(frame).set_index("variable").status["age"] == "shifted"
    with pytest.raises(sdb.ScorecardError, match="baseline="):
        sdb.from_booster(booster).stability(frame)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": 0}, "depth"),
        ({"parameters": {"objective": "count:poisson"}}, "objective"),
        ({"parameters": {"eta": "fast"}}, "XGBoost refused"),
        ({"spec": {"model": {"loss": "linear"}}}, "goods and bads"),
        ({"spec": {"constraints": [{"name": "age", "<": [[0, 1]]}]}}, "trees do not have"),
        ({"spec": {"scale": {"range": [300, 850]}}}, "which trees do not have"),
        ({"spec": {"variables": {"older": {"expression": "age + 1"}}}}, "'older' is derived or crossed"),
        ({"include": ["age"], "exclude": ["age"]}, "no column can be a variable"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.boost(book().head(300), target="bad", rounds=2, **options)


def test_too_few_bads_and_keys_that_only_a_card_follows():
    with pytest.raises(sdb.ScorecardError, match="only 3 rows of one class"):
        sdb.boost(book().assign(bad=np.arange(1500) < 3), target="bad")
    with pytest.warns(sdb.ScorecardWarning, match=r"binning\.max_bins, variables\.age\.cuts"):
        sdb.boost(
            book(), target="bad", rounds=1, spec={"binning": {"max_bins": 4}, "variables": {"age": {"cuts": [30]}}}
        )


@pytest.mark.parametrize("call", ["boost", "distill"])
def test_a_missing_extra_is_named_with_its_command(call, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(sdb.ScorecardError, match=r'pip install "scorecard_db\[boost\]"'):
        getattr(sdb, call)(book(), target="bad")


def test_commands_on_a_trained_model(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame, labels = applicants()
    booster = trained(frame, labels, 4)
    booster.save_model("booster.json")
    frame.to_csv("rows.csv", index=False)
    (tmp_path / "codes.json").write_text(json.dumps({"home": frame.home.cat.categories.tolist()}))
    assert "4 trees of depth 3" in cli("boost", "booster.json", "--categories", "codes.json", "--out", "model.json").out
    assert cli("score", "model.json", "rows.csv", "--points", "--out", "scored.parquet").status == 0
    assert_as_xgboost(pd.read_parquet("scored.parquet"), booster, frame)
    assert "points_age" in cli("sql", "model.json", "--source", "t", "--dialect", "postgres", "--points").out
    assert cli("verify", "model.json").status == 0
    assert "4 trees" in cli("show", "model.json").out
    assert "nearest to the trees" in cli("intervals", "model.json", "rows.csv", "--round", "--out", "card.json").out
    refused = {
        "also an input": ["boost", "booster.json", "--out", "booster.json"],
        "name its --target": ["boost", "rows.csv"],
        "--depth is for a table": ["boost", "booster.json", "--depth", "2"],
        "a card already": ["intervals", "card.json", "rows.csv"],
        "would be lost": ["intervals", "model.json", "rows.csv", "--out", "model.json"],
    }
    for message, arguments in refused.items():
        finished = cli(*arguments)
        assert (finished.status, message in finished.err) == (1, True)


def test_the_command_that_trains(cli, tmp_path):
    book().to_csv(tmp_path / "rows.csv", index=False)
    options = ["--target", "bad", "--rounds", 3, "--depth", 1, "--set", "eta=0.5", "--out", tmp_path / "model.json"]
    assert "3 trees of depth 1" in cli("boost", tmp_path / "rows.csv", *options).out
    same = sdb.boost(tmp_path / "rows.csv", target="bad", rounds=3, depth=1, parameters={"eta": 0.5})
    assert sdb.load(tmp_path / "model.json").record == same.record


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")
def test_any_small_table_gives_a_sound_model_or_a_refusal(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([12, 60, 150]))
    pools = [[0.0, 1.0], [np.nan], [7.0], [-np.inf, np.inf, 1e300, 0.1, np.nan], ["a", "", None, "é"], [True, False]]
    columns = {f'x "{index}': random.choice(pools[index], rows) for index in random.permutation(len(pools))[:3]}
    frame = pd.DataFrame(columns | {"bad": random.choice([[0, 1], [0, 0.3, 1, np.nan]][seed % 2], rows)})
    frame["w"] = random.choice([0, 0.5, 40], rows)
    options = {"target": "bad", "weight": "w"}
    for make in (
        lambda: sdb.boost(frame, **options, rounds=3),
        lambda: sdb.boost(frame, **options, rounds=3).to_scorecard(frame),
        lambda: sdb.distill(frame, **options, unlabelled=frame),
        lambda: sdb.infer_rejects(frame, **options, rejects=frame, method=["fuzzy", "parcelling"][seed // 2 % 2]),
    ):
        try:
            model = make()
        except sdb.ScorecardError as refusal:
            assert not isinstance(refusal, QueryError)
            assert "scorecard_db_" not in str(refusal)
            continue
        assert file.loads(file.dumps(model.record)).provenance == model.record.provenance
        assert np.isfinite(model.score(frame, points=True).to_numpy(dtype=float)).all()

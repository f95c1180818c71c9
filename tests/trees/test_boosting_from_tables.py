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
from tests.trees.boosters import applicants, assert_as_xgboost, trained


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
    from scorecard_db.training.boosting.xgboost_training import Training

    seen, boost = [], Training.boost

    def noting(training, *arguments):
        booster = boost(training, *arguments)
        seen.extend(booster.predict(training.inputs.for_xgboost(training.matrix)))
        return booster

    monkeypatch.setattr(Training, "boost", noting)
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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": 0}, "depth"),
        ({"parameters": {"objective": "count:poisson"}}, "objective"),
        ({"parameters": {"eta": "fast"}}, "XGBoost refused"),
        ({"spec": {"model": {"loss": "linear"}}}, "goods and bads"),
        ({"spec": {"constraints": [{"name": "age", "<": [[0, 1]]}]}}, "trees do not have"),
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


@pytest.mark.parametrize(("module", "call", "extra"), [("xgboost", "boost", "boost"), ("optax", "distill", "distill")])
def test_a_missing_extra_is_named_with_its_command(module, call, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(sdb.ScorecardError, match=rf'pip install "scorecard_db\[{extra}\]"'):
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
        lambda: sdb.distill(frame, **options, unlabelled=frame, network=False),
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

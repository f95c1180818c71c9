"""One suite that every kind of model passes, however it was made."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import scorecard_db as sdb

COLUMNS = ["bureau_score", "utilisation", "home"]
ROWS = sdb.loan_book(2_500).assign(copies=np.random.default_rng(0).integers(1, 6, 2_500))
OTHERS = sdb.loan_book(1_200, seed=1).assign(copies=np.random.default_rng(1).integers(1, 6, 1_200))
UNLABELLED = OTHERS.drop(columns="bad")
DERIVED = {
    "variables": {"burden": {"expression": "loan_amount / income"}, "pair": {"cross": ["utilisation", "home"]}},
    "selection": {"force": ["burden", "pair"]},
}


def fit(spec, **more):
    return sdb.fit(ROWS, target="bad", weight="copies", include=COLUMNS, spec=spec | more)


def boost(spec):
    return sdb.boost(ROWS, target="bad", weight="copies", include=COLUMNS, spec=spec, rounds=15, depth=2)


WAYS = {
    "default card": fit,
    "woe": lambda spec: fit(spec, model=spec["model"] | {"encoding": "woe"}),
    "raw": lambda spec: fit(spec, model=spec["model"] | {"encoding": "raw"}),
    "calibrated and graded": lambda spec: fit(spec).calibrate(ROWS, bad_rate=0.05).with_grades({"A": 0.03, "B": 1}),
    "derived and crossed": lambda spec: sdb.fit(
        ROWS, target="bad", weight="copies", include=["bureau_score", "burden", "pair"], spec=spec | DERIVED
    ),
    "segmented": lambda spec: fit(spec, segments=[{"name": "young", "where": "age < 40"}, {"name": "older"}]),
    "boosted and graded": lambda spec: boost(spec).calibrate(ROWS).with_grades(3, ROWS),
    "interval card": lambda spec: boost(spec).to_scorecard(ROWS),
    "distilled": lambda spec: sdb.distill(
        ROWS, target="bad", weight="copies", include=COLUMNS, spec=spec, unlabelled=UNLABELLED, alpha=1
    ),
    "reject inference": lambda spec: sdb.infer_rejects(
        ROWS, target="bad", weight="copies", include=COLUMNS, spec=spec, rejects=UNLABELLED
    ),
}


@pytest.fixture(scope="module", params=WAYS)
def way(request):
    return WAYS[request.param]


@pytest.fixture(scope="module")
def model(way):
    return way({"model": {"weights": "sampling"}, "holdout": {"share": 0.3, "key": "id"}})


def gini(model, rows):
    """Rounded, so that rows in the same leaves of the trees tie, whatever the last bit of their points."""
    return 2 * roc_auc_score(rows["bad"], -model.score(rows)["score"].round(8), sample_weight=rows["copies"]) - 1


def test_the_score_is_the_base_plus_the_points(model):
    scores = model.score(OTHERS[model.inputs], points=True)
    points = scores[[f"points_{name}" for name in model.variables]]
    np.testing.assert_allclose(scores["score"], model.base_points + points.sum(axis=1))
    assert scores.sort_values("score")["probability"].is_monotonic_decreasing


def test_it_is_the_same_after_saving_and_loading(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = sdb.load(tmp_path / "model.json")
    assert loaded.record == model.record
    assert loaded.to_sql(source="loans", reasons=2) == model.to_sql(source="loans", reasons=2)


def test_sql_and_the_functions_give_what_python_gives(model):
    con, expected = duckdb.connect(), model.score(OTHERS, points=True, reasons=3)
    con.from_df(OTHERS).to_table("loans")
    con.execute(model.to_sql(source="loans", view="scored", keep="id", points=True, reasons=3))
    found = con.sql("SELECT * EXCLUDE id FROM scored ORDER BY id").df()
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    model.register(con, "by_macro")
    model.register_udf(con, "by_udf")
    scores = con.sql(f"SELECT by_macro(t), by_udf({', '.join(model.inputs)}) FROM loans t ORDER BY id").df()
    np.testing.assert_allclose(scores, expected[["score", "score"]])
    assert model.verify(con) and model.verify(con, deployed="scored", source="loans", key="id")


def test_the_first_reason_is_a_variable_that_costs_the_row_points(model):
    scores = model.score(OTHERS, points=True, reasons=1)
    assert scores.nsmallest(100, "score")["reason_1"].notna().all()
    for reason, rows in scores.groupby("reason_1"):
        points = f"points_{reason if reason in model.variables else 'pair'}"
        assert rows[points].mean() < scores[points].mean()


def test_it_is_evaluated_with_its_weights(model):
    assert model.evaluate(OTHERS).gini == pytest.approx(gini(model, OTHERS))


def test_its_recorded_test_gini_is_that_of_its_own_held_out_rows(model):
    held_out = ROWS[model.split(ROWS)["sample"] == "test"]
    assert len(held_out) == pytest.approx(0.3 * len(ROWS), rel=0.15)
    own = next(each for each in model.record.performance if each.sample == "test" and not each.other_model)
    assert own.figures["gini"] == pytest.approx(gini(model, held_out))


def test_counts_as_weights_give_a_narrower_interval_than_sampling_weights(way, model):
    counted, sampled = (
        each.evaluate(OTHERS).table("summary").iloc[0] for each in (way({"model": {"weights": "frequency"}}), model)
    )
    kish = OTHERS["copies"].sum() ** 2 / (OTHERS["copies"] ** 2).sum()
    ratio = (sampled["gini_high"] - sampled["gini_low"]) / (counted["gini_high"] - counted["gini_low"])
    assert ratio == pytest.approx(np.sqrt(OTHERS["copies"].sum() / kish), rel=0.2)


def test_stability_tells_like_rows_from_shifted_ones(model):
    def score_psi(rows):
        return model.stability(rows).set_index("variable").loc["score", "psi"]

    assert score_psi(UNLABELLED) < 0.1 and score_psi(UNLABELLED.assign(utilisation=0.99, bureau_score=520)) > 0.25


def test_the_report_is_of_its_own_split(model, tmp_path):
    model.report(tmp_path / "report.xlsx", ROWS)
    cells = pd.concat(pd.read_excel(tmp_path / "report.xlsx", sheet_name=None, header=None).values()).stack()
    held_out = gini(model, ROWS[model.split(ROWS)["sample"] == "test"])
    assert np.isclose(pd.to_numeric(cells, errors="coerce"), held_out).any()
    assert set(model.variables) <= {str(cell).split(" [")[0] for cell in cells}

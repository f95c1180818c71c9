"""Distillation and reject inference, against statsmodels on the losses that define them."""

from functools import cache, partial

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import scorecard_db as sdb

RAW = {"model": {"encoding": "raw", "weights": "frequency"}, "selection": {"criterion": "none"}}


@cache
def people(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": random.normal(seed / 5, 1, rows), "b": random.normal(size=rows), "w": 1.0})
    truth = expit(-1 + frame.a - 0.5 * frame.b)
    return frame.assign(w=random.integers(1, 4, rows), p=truth, bad=(random.random(rows) < truth).astype(int))


def regression(frames, targets, weights):
    design = sm.add_constant(pd.concat(frames)[["a", "b"]].to_numpy())
    y, w = np.concatenate(targets), np.concatenate(weights)
    return sm.GLM(y, design, family=sm.families.Binomial(), freq_weights=w).fit(tol=1e-12)


def assert_coefficients(card, expected, evidence):
    found = card.coefficients().set_index("term").loc[["intercept", "a", "b"]]
    np.testing.assert_allclose(found.estimate, expected.params, atol=1e-5)
    # The same fit, with its weights adding up to the labelled rows alone.
    errors = expected.bse * np.sqrt(expected.model.freq_weights.sum() / evidence)
    np.testing.assert_allclose(found.std_error, errors, rtol=1e-4)


@pytest.mark.parametrize("alpha", [0, 3])
def test_the_student_minimises_the_two_mean_losses_and_only_labels_are_evidence(alpha):
    known, others = people(400, 0), people(1500, 4).drop(columns="bad")
    options = {"teacher": "p", "alpha": alpha, "validation": 0, "weight": "w", "spec": RAW}
    card = sdb.distill(known, target="bad", unlabelled=others, **options)
    guided = alpha / (known.w.sum() + others.w.sum())
    weights = [known.w / known.w.sum(), guided * known.w, guided * others.w]
    assert_coefficients(
        card, regression([known, known, others], [known.bad, known.p, others.p], weights), known.w.sum()
    )
    assert card.table("a")["count"].sum() == pytest.approx(known.w.sum())
    assert card.evaluate(known).gini == pytest.approx(card.performance().gini[0])


def test_a_harmful_teacher_gets_no_weight_and_is_reported():
    known = people(1200, 0).assign(p=lambda rows: expit(2 * rows.b - rows.a))
    card = sdb.distill(known, target="bad", teacher="p", exclude="w")
    assert card.record.provenance["alpha"] == "0"
    gini = card.performance().set_index("sample").gini
    assert gini["validation: teacher"] < 0 < gini["validation: student"] < gini["validation: plain card"]
    assert "Teaching did not help" in card.notices[0]
    pd.testing.assert_frame_equal(card.table(), sdb.fit(known, target="bad", exclude=["w", "p"]).table())
    forced = sdb.distill(known, target="bad", teacher="p", exclude="w", alpha=1)
    assert "Teaching did not help on the" in forced.notices[1]


def test_a_true_teacher_helps_and_the_card_obeys_the_spec_and_its_hold_out(tmp_path):
    known = people(3000, 0).assign(later=np.arange(3000) >= 120, serial_id=np.arange(3000))
    spec = {
        "holdout": {"column": "later"},
        "variables": {"a": {"cuts": [-1, -0.5, 0, 0.5, 1]}},
        "constraints": [{"name": "a", "=": ["2:0"]}],
    }
    card = sdb.distill(known, target="bad", teacher="p", unlabelled=people(3000, 1), alpha=16, exclude="w", spec=spec)
    assert (card.variables, card.table("a").points[2]) == (["a", "b"], 0)
    assert "identifier" in card.record.dropped["serial_id"]
    figures = card.performance().set_index("sample")
    assert figures.gini["test"] == pytest.approx(card.evaluate(known[known.later]).gini)
    assert figures.log_loss["test: teacher"] < figures.log_loss["test"] < figures.log_loss["test: plain card"]
    ranks_no_better = figures.gini["test"] <= figures.gini["test: plain card"]
    assert any("did not help" in notice for notice in card.notices) == ranks_no_better
    card.save(tmp_path / "card.json")
    assert sdb.load(tmp_path / "card.json").to_sql(source="t") == card.to_sql(source="t")


def test_the_default_teacher_is_repeatable_in_any_row_order_and_leaves_the_database_as_it_was():
    book = sdb.loan_book(1900, seed=1)[["age", "home", "has_guarantor", "bureau_score", "utilisation", "bad"]]
    known, others = book[:700], book[700:].drop(columns="bad")
    options = {"target": "bad", "alpha": 4, "max_rows": 600}
    card = sdb.distill(known, unlabelled=others, **options)
    with duckdb.connect() as con:
        con.from_df(known[::-1]).create("known")
        con.from_df(others[::-1]).create("others")
        again = sdb.distill("known", unlabelled="others", con=con, **options, validation=0)
        assert sorted(con.sql("SHOW ALL TABLES").df().name) == ["known", "others"]
    pd.testing.assert_frame_equal(again.table(), card.table())
    models = ["teacher", "student", "plain card"]
    assert card.performance()["sample"].tolist() == ["training", *(f"validation: {model}" for model in models)]
    assert card.performance().gini.min() > 0.2
    assert card.table(card.variables[0])["count"].sum() == pytest.approx(700)
    assert any("at most 600" in notice for notice in card.notices)


@pytest.mark.parametrize(
    "teacher",
    [
        LogisticRegression(class_weight="balanced"),
        RandomForestClassifier(20, min_samples_leaf=25, max_features=None),
        make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), LinearSVC()),
    ],
    ids=lambda teacher: type(teacher).__name__,
)
def test_any_classifier_teaches_calibrated_probabilities(teacher):
    known = people(600, 0).assign(kind=["x", "y", None] * 200)
    options = {"target": "bad", "weight": "w", "exclude": "p", "alpha": 1000, "validation": 0}
    card = sdb.distill(known, teacher=teacher, **options, spec=RAW)
    found = card.coefficients().set_index("term").estimate
    assert (found["a"], found["b"]) == pytest.approx((1, -0.5), abs=0.3)
    assert np.average(card.score(known).probability, weights=known.w) == pytest.approx(
        known.bad @ known.w / known.w.sum()
    )
    assert type(teacher).__name__ in card.notices[0]
    assert not hasattr(teacher, "classes_")
    with pytest.raises(sdb.ScorecardError, match="Pass it as teacher="):
        sdb.distill(known, target="bad", spec=card.spec)


def test_a_teacher_that_memorises_its_labels_does_not_pass_them_on():
    noise = people(400, 0).assign(bad=np.random.default_rng(9).integers(0, 2, 400))[["a", "b", "bad"]]
    spec = {
        "model": {"penalty": 0},
        "selection": {"criterion": "none"},
        "binning": {"method": "quantile", "shape": "none"},
    }
    card = sdb.distill(noise, target="bad", teacher=KNeighborsClassifier(1), alpha=1000, validation=0, spec=spec)
    # Fitted and asked on the same rows, this teacher would give back the labels, and so the plain card.
    taught, plain = (each.score(noise).score.std() for each in (card, sdb.fit(noise, target="bad", spec=spec)))
    assert taught < plain / 3


@pytest.mark.parametrize("ending", ["toml", "json"])
def test_a_saved_spec_keeps_how_the_outcomes_were_inferred(ending, tmp_path):
    book, path = sdb.loan_book(1200, seed=4), tmp_path / f"spec.{ending}"
    known, others = book[:700], book[700:].drop(columns="bad")
    given = {"include": ["age", "home", "bureau_score", "utilisation", "term"], "spec": {"binning": {"max_bins": 4}}}
    make, options = {
        "toml": (partial(sdb.infer_rejects, rejects=others), {"method": "parcelling", "worsening": 5}),
        "json": (partial(sdb.distill, unlabelled=others), {"alpha": 3, "validation": 0, "seed": 7}),
    }[ending]
    card = make(known, target="bad", **given, **options)
    card.save_spec(path)
    pd.testing.assert_frame_equal(make(known, target="bad", spec=path).score(book), card.score(book))
    with pytest.raises(sdb.ScorecardError, match="not fitted to the labels alone"):
        sdb.fit(known, target="bad", spec=path)
    assert ending == "json" or "scorecard-db rejects ACCEPTED REJECTED --target bad" in path.read_text()


@pytest.mark.parametrize("call", ["infer_rejects", "distill"])
def test_derived_and_crossed_characteristics_reach_the_card(call):
    book = sdb.loan_book(1600, seed=5)
    known, others = book[:1000], book[1000:].drop(columns="bad")
    variables = {"used": {"expression": "100 * utilisation"}, "both": {"cross": ["home", "bureau_score"]}}
    spec = {"include": ["used", "both"], "variables": variables, "selection": {"criterion": "none"}}
    options = {"rejects": others} if call == "infer_rejects" else {"unlabelled": others, "alpha": 2, "validation": 0}
    card = getattr(sdb, call)(known, target="bad", spec=spec, **options)
    assert (card.variables, sorted(card.inputs)) == (["used", "both"], ["bureau_score", "home", "utilisation"])
    assert card.table("used").rows.sum() == 1600
    assert card.performance().gini[0] > 0.4
    again = getattr(sdb, call)(known, target="bad", spec=card.spec, **options)
    pd.testing.assert_frame_equal(again.score(book), card.score(book))


def test_a_reject_inference_card_is_reported_on_its_own_split(tmp_path):
    book = sdb.loan_book(4000)
    accepted, rejected = book[book.bureau_score >= 600], book[book.bureau_score < 600].drop(columns="bad")
    options = {"include": ["bureau_score", "utilisation", "home"], "spec": {"holdout": {"share": 0.3}}}
    card = sdb.infer_rejects(accepted, target="bad", rejects=rejected, **options)
    page = card.report(tmp_path / "report.html", accepted).read_text()
    assert "not the table" not in page
    test = card.split(accepted)["sample"] == "test"
    assert card.performance().set_index("sample").gini["test"] == pytest.approx(card.evaluate(accepted[test]).gini)
    assert [each.sample for each in card.record.performance if not each.other_model] == ["training", "test"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": -1}, "alpha"),
        ({"validation": 0}, "Give alpha"),
        ({"teacher": "a"}, "teacher 'a' is missing or not between 0 and 1"),
        ({"teacher": LinearRegression()}, "predict_proba"),
        ({"teacher": LogisticRegression(C=-1)}, "LogisticRegression cannot be fitted"),
        ({"teacher": KNeighborsClassifier(), "weight": "w"}, "takes none"),
        ({"spec": {"rejects": {}}}, "cannot follow"),
        ({"teacher": "q"}, "no column 'q'"),
        ({"unlabelled": people(400, 0).drop(columns="b")}, "lacks.*'b'"),
        ({"unlabelled": people(400, 0).drop(columns="p")}, "no column 'p'"),
        ({"unlabelled": people(400, 0).head(0)}, "no rows"),
    ],
)
def test_refusals_to_distil(options, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.distill(people(400, 0), target="bad", **{"teacher": "p"} | options)


@pytest.mark.parametrize("method", ["fuzzy", "parcelling"])
def test_reject_inference(method):
    accepted, rejected = people(1500, 0), people(700, 5).drop(columns="bad")
    options = {"target": "bad", "weight": "w", "exclude": "p", "spec": RAW}
    known = sdb.fit(accepted, **options)
    if method == "fuzzy":
        rate = known.score(rejected).probability
    else:
        cuts = known.record.population.score_cuts
        own, theirs = (np.searchsorted(cuts, known.score(rows).score, "right") for rows in (accepted, rejected))
        rate = (np.bincount(own, accepted.w * accepted.bad) / np.bincount(own, accepted.w))[theirs]
    targets = [accepted.bad, expit(logit(rate) + np.log(3))]
    for share, factor in [(None, 1), (0.5, accepted.w.sum() / rejected.w.sum())]:
        card = sdb.infer_rejects(accepted, rejects=rejected, method=method, worsening=3, reject_share=share, **options)
        expected = regression([accepted, rejected], targets, [accepted.w, factor * rejected.w])
        assert_coefficients(card, expected, accepted.w.sum())
    assert "3 times" in card.notices[0]


def test_refusals_to_infer_rejects():
    accepted, options = people(400, 0), {"target": "bad", "weight": "w"}
    for more, message in [
        ({"rejects": accepted.drop(columns="w")}, "no column 'w', the weight"),
        ({"rejects": None}, "rejected applicants"),
        ({"rejects": accepted, "worsening": 0}, "worsening"),
        ({"rejects": accepted, "method": "hard"}, "'fuzzy' or 'parcelling'"),
        ({"rejects": accepted, "spec": {"scale": {"population_bad_rate": 0.1}}}, "weight the oversampled rows"),
    ]:
        with pytest.raises(sdb.ScorecardError, match=message):
            sdb.infer_rejects(accepted, **options, **more)


def test_commands(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book = sdb.loan_book(1200, seed=2)[["applied", "home", "has_guarantor", "bureau_score", "bad"]]
    book[:800].to_csv("known.csv", index=False)
    book[800:].drop(columns="bad").rename(columns=str.upper).to_csv("others.csv", index=False, sep=";")
    common = ["--target", "bad", "--include", "applied,home,has_guarantor,bureau_score", "--out"]
    taught = cli("distill", "known.csv", "--unlabelled", "others.csv", "--no-network", "--alpha", 2, *common, "a.json")
    assert "400 unlabelled rows" in " ".join(taught.out.split())
    assert "validation: plain card" in taught.out
    inferred = cli("rejects", "known.csv", "others.csv", "--worsening", 4, *common, "b.json")
    assert "Rejects are 33.3%" in inferred.out
    assert sdb.load("b.json").score(book).score.mean() < sdb.load("a.json").score(book).score.mean()
    assert "also an input" in cli("rejects", "known.csv", "others.csv", *common, "others.csv").err

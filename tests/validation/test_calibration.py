"""Calibration and grades, against a published example, statsmodels and brute force."""

from itertools import combinations, pairwise

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit, xlogy

import scorecard_db as sdb
from scorecard_db.numerics.grading import best_grades
from tests.scoring.random_cards import small_card

MASTER_SCALE = {"A": 0.01, "B": 0.05, "C's": 0.2, "D": 1}


@pytest.fixture(scope="module", params=[{}, {"higher": "riskier"}, {"round": False}], ids=str)
def scaled(request, book):
    return sdb.fit(book, target="bad", exclude="id", spec={"scale": request.param})


def test_the_published_calibration_to_a_central_tendency():
    """A. Djurovic, adsfcr, PD calibration."""
    rows, bads = np.array([413, 1269, 1765, 1163, 845]), np.array([63, 134, 80, 28, 10])
    grades = pd.DataFrame({"rating": list("abcde")})
    loans = grades.loc[grades.index.repeat(rows)].reset_index(drop=True)
    loans["bad"] = np.concatenate([np.arange(count) < bad for count, bad in zip(rows, bads, strict=True)])
    spec = {
        "model": {"penalty": 0},
        "scale": {"round": False},
        "variables": {"rating": {"groups": [*map(list, "abcde")]}},
    }
    card = sdb.fit(loans, target="bad", spec=spec).calibrate(loans[["rating"]], bad_rate=0.07)
    assert round(card.record.calibration.shift, 7) == 0.2134049
    assert (100 * card.score(grades)["probability"]).round(2).tolist() == [18.22, 12.75, 5.55, 2.96, 1.46]


@pytest.mark.parametrize("floor", [0, 0.01])
def test_the_weighted_mean_reaches_the_rate_and_no_score_moves(scaled, later, floor):
    calibrated = scaled.calibrate(later.drop(columns="bad"), bad_rate=0.03, floor=floor, weight="w")
    scores = calibrated.score(later)
    assert scores["score"].equals(scaled.score(later)["score"])
    assert np.average(scores["probability"], weights=later["w"]) == pytest.approx(0.03, abs=1e-8)
    assert scores["probability"].min() == floor or not floor
    assert calibrated.record.calibration.mean_after == pytest.approx(0.03, abs=1e-8)
    assert scaled.record.calibration is None and "log_loss" not in calibrated.performance()
    again = calibrated.calibrate(later, bad_rate=0.03, floor=floor, weight="w")
    assert again.record.calibration.shift == pytest.approx(calibrated.record.calibration.shift, abs=1e-9)


def test_level_and_slope_are_those_of_a_logistic_regression(scaled, later):
    log_odds = logit(scaled.score(later)["probability"])
    expected = sm.GLM(
        later["bad"], sm.add_constant(log_odds), sm.families.Binomial(), freq_weights=later["copies"]
    ).fit()
    found = scaled.calibrate(later, weight="copies").score(later)["probability"]
    np.testing.assert_allclose(found, expected.predict(), rtol=0, atol=1e-10 if scaled.model.whole_points else 1e-4)


def test_a_grade_holds_the_probabilities_up_to_its_bound_by_every_route(scaled, later, tmp_path):
    scaled.with_grades(MASTER_SCALE).calibrate(later, bad_rate=0.08, floor=0.002).save(tmp_path / "card.json")
    card, con = sdb.load(tmp_path / "card.json"), duckdb.connect()
    scores = card.score(later)
    expected = pd.cut(scores["probability"], [0, *MASTER_SCALE.values()], labels=list(MASTER_SCALE)).tolist()
    assert scores["grade"].tolist() == expected and len(set(expected)) == 4
    con.from_df(later).to_table("loans")
    card.register(con, "credit")
    for query in (card.to_sql(source="loans", points=True, reasons=2), "FROM credit_table('loans')"):
        found = con.sql(query).df()
        assert found["grade"].tolist() == expected
        np.testing.assert_allclose(found["probability"], scores["probability"], rtol=1e-12)
    assert card.verify(con)


def test_a_score_exactly_on_a_bound_is_inside_it():
    card = small_card().with_grades({"A": 1 / (1 + 50 * 2 ** ((512 - 600) / 20)), "B": 1})
    scores = card.score(pd.DataFrame({"age": [30, 41], "home": ["own", "rent"]}))
    assert scores[["score", "grade"]].to_numpy().tolist() == [[512, "A"], [506, "B"]]
    assert card.master_scale()["worst_score"][0] == 512


def test_verify_notices_a_wrong_grade(card):
    graded = card.with_grades(MASTER_SCALE)
    wrong = card.with_grades(MASTER_SCALE | {"B": 0.052}).to_sql(source="loans")
    assert set(graded.verify(sql=wrong, source="loans").differences["column"]) == {"grade"}


def test_found_grades_rise_distinctly_and_none_is_crowded(scaled, book):
    graded = scaled.with_grades(6, book)
    table = book.groupby(graded.score(book)["grade"])["bad"].agg(["sum", "count"])
    assert list(table.index) == list("ABCDEF") and table["count"].max() <= 0.3 * len(book)
    for safer, riskier in pairwise(table.to_numpy()):
        assert sm.stats.proportions_ztest(*zip(riskier, safer, strict=True), alternative="larger")[1] < 0.05


@pytest.mark.parametrize("seed", range(5))
def test_found_grades_are_the_most_likely_that_meet_the_rules(seed):
    random = np.random.default_rng(seed)
    count = random.integers(100, 400, 12).astype(float)
    bad = random.binomial(count.astype(int), np.linspace(0.02, 0.3, 12)).astype(float)

    def likelihood(starts):
        rows, bads = np.add.reduceat(count, starts), np.add.reduceat(bad, starts)
        tests = [sm.stats.proportions_ztest(bads[[at, at - 1]], rows[[at, at - 1]])[0] for at in range(1, 4)]
        allowed = min(tests) > 1.645 and rows.max() <= 0.375 * count.sum()
        return (xlogy(bads, bads / rows) + xlogy(rows - bads, 1 - bads / rows)).sum() if allowed else -np.inf

    assert best_grades(count, bad, 4).tolist() == max(
        ([0, *cuts] for cuts in combinations(range(1, 12), 3)), key=likelihood
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda card, rows: card.calibrate(rows, bad_rate=7), "0.07 for 7%"),
        (lambda card, rows: card.calibrate(rows, bad_rate=0.01, floor=0.02), "between 0.02 and 1"),
        (lambda card, rows: card.calibrate(rows.drop(columns="bad")), "needs labels"),
        (lambda card, rows: card.calibrate(rows[:0], bad_rate=0.1), "no rows"),
        (lambda card, rows: card.calibrate(rows.assign(bad=0)), "do not overlap"),
        (lambda card, rows: card.calibrate(rows.assign(bad=1 - rows["bad"])), "does not follow the score"),
        (lambda card, rows: card.with_grades({"A": 1, "B": 5}), "0.05 for 5%"),
        (lambda card, rows: card.with_grades({"A": 0.1, "B": 0.5}), "must be 1"),
        (lambda card, rows: card.with_grades({"A": 0.1, "B": 0.1, "C": 1}), "must rise"),
        (lambda card, rows: card.with_grades(7), "labelled rows"),
        (lambda card, rows: card.with_grades(20, rows), r"does not support 20 grades.*Ask for \d"),
    ],
)
def test_refusals(card, later, call, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        call(card, later)


def test_a_linear_card_has_no_probability(linear_card, later):
    with pytest.raises(sdb.ScorecardError, match="has none"):
        linear_card.calibrate(later, bad_rate=0.1)


def test_the_commands(folder, cli, fitted, small_book):
    assert "to 7.00%" in cli("calibrate", "card.json", "loans.csv", "--bad-rate", 0.07, "--out", "new.json").out
    assert cli("grade", "new.json", "loans.csv", "--grades", 4, "--out", "new.json").status == 0
    expected = fitted.calibrate(small_book, bad_rate=0.07).with_grades(4, small_book)
    pd.testing.assert_frame_equal(sdb.load("new.json").score(small_book), expected.score(small_book))
    assert "Grade A: probability up to" in cli("show", "new.json").out
    assert "Write it as" in cli("grade", "card.json", "--bounds", "A:1", "--out", "new.json").err
    assert cli("calibrate", "card.json", "loans.csv", "--out", "loans.csv").status == 1

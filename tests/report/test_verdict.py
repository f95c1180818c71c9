"""The verdict names what is wrong, and nothing that chance explains."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import scorecard_db as sdb
from scorecard_db.binning.counts import BinCounts
from scorecard_db.report.review import ReviewOptions, review
from scorecard_db.report.verdict import verdict_of
from scorecard_db.validation.risk_order import RiskOrder

GIVEN_BINS = {"variables": {name: {"cuts": [0.25, 0.5, 0.75]} for name in ("x", "tenure")}}


def loans(rows, seed, tenure=1.5, level=-4.0):
    """`tenure` is the slope of the log-odds in that variable: one number, or one a row."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.random(rows), "tenure": random.random(rows)})
    chance = expit(level + 4 * frame["x"] + tenure * (frame["tenure"] - 0.5))
    quarters = np.array(["Q3 2024", "Q4 2024", "Q1 2025"])[3 * frame.index // rows]
    return frame.assign(quarter=quarters, bad=(random.random(rows) < chance).astype(int))


def fit(rows, **spec):
    return sdb.fit(rows, target="bad", include=["x", "tenure"], spec=GIVEN_BINS | spec)


@pytest.fixture(scope="module")
def plain():
    return fit(loans(12_000, 0))


def verdict(card, data=None, options=None, **samples):
    found = verdict_of(review(card.model, data, samples, options)).findings
    return {finding.topic: finding for finding in found if finding.topic != "From the fit"}


def findings(card, data=None, options=None, **samples):
    return {topic: finding.status for topic, finding in verdict(card, data, options, **samples).items()}


def test_each_check_catches_its_fault(card, book, later):
    assert findings(card, test=sdb.loan_book(8_000, seed=3)) == {}
    assert findings(card, test=book) == findings(card) == {"Samples": "review"}
    assert findings(card, test=later.assign(bad=later["bad"].to_numpy()[::-1]))["Ranking, test"] == "fail"
    worse = pd.concat([later, later[later["bad"] == 1]])
    assert findings(card, test=worse)["Calibration, test"] == "fail"
    broken_feed = findings(card, new=later.drop(columns="bad").assign(bureau_score=np.nan))
    assert [broken_feed[f"{check}, new"] for check in ("Variable stability", "Missing and unseen")] == [
        "fail",
        "review",
    ]
    assert findings(card, test=later[::15])["Sample size, test"] == "review"


def test_a_variable_whose_risk_has_reversed_or_faded_is_named(plain):
    turned, faded = (verdict(plain, new=loans(12_000, 1, slope))["Risk order, new"] for slope in (-1.5, 0))
    assert (turned.status, turned.message) == ("fail", "The order of risk has reversed for tenure.")
    assert (faded.status, faded.message.endswith("is left for tenure.")) == ("review", True)


def test_a_reversal_in_one_period_is_named_and_drawn(plain):
    rows = loans(12_000, 1, np.repeat([2.5, 2.5, -1.5], 4_000))
    found = verdict(plain, None, ReviewOptions(by="quarter"), new=rows)
    assert found["Risk order by quarter, new"].message == "The order of risk has reversed for tenure in Q1 2025."
    axes = plain.charts(samples={"new": rows}, by="quarter").over_time("tenure").axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["Q3 2024", "Q4 2024", "Q1 2025"]
    expected = rows[rows["tenure"] < 0.25].groupby("quarter", sort=False)["bad"].mean()
    assert axes.lines[0].get_ydata().tolist() == pytest.approx(expected.tolist())


def test_the_trend_of_risk_is_unbiased_and_its_error_is_true(plain):
    random, woe, sample = np.random.default_rng(0), np.array([-0.6, -0.2, 0.1, 0.5]), plain.evaluate(loans(600, 1))
    count = np.array([300.0, 200, 400, 100])

    def draws(slope):
        bads = random.binomial(count.astype(int), expit(-2 + slope * woe), (1_000, 4)).astype(float)
        orders = [RiskOrder.of(woe, BinCounts(count, count, bad), sample, plain.model.loss) for bad in bads]
        return np.array([(order.kept, order.error) for order in orders]).T

    assert draws(1)[0].mean() == pytest.approx(1, abs=0.07)
    kept, error = draws(0)
    assert np.mean(kept / error < -1.645) == pytest.approx(0.05, abs=0.02)


def test_only_the_fits_own_table_is_excused_for_oversampling():
    rows = loans(9_000, 0, level=np.repeat([-4.0, -4.0, -2.0], 3_000))
    holdout = {"share": 0.3, "column": "quarter", "values": ["Q1 2025"]}
    found = findings(fit(rows, scale={"population_bad_rate": 0.03}, holdout=holdout), rows, live=loans(3_000, 1))
    statuses = [found[f"Calibration, {name}"] for name in ("training", "test", "held out", "live")]
    assert statuses == ["review", "review", "fail", "fail"]


def test_groups_are_not_periods_and_small_samples_are_not_shifted(plain, tmp_path):
    rows = loans(3_000, 1)
    rows["branch"] = np.where(rows.index < 48, "tiny", np.where(rows["x"] > 0.5, "city", "country"))
    assert findings(plain, None, ReviewOptions(by="branch"), new=rows) == {}
    assert findings(plain, test=rows, few=rows[:20].drop(columns="bad")) == {}
    sheet = pd.read_excel(plain.report(tmp_path / "r.xlsx", samples={"new": rows}, by="branch"), "Segments", header=3)
    assert sheet["Group"].tolist() == ["city", "country", "tiny"]
    assert "PSI" not in sheet


def test_the_spec_sets_the_limits_and_the_page_prints_them_with_its_documentation(tmp_path):
    documentation = {"bad_definition": "90+ <days>", "exclusions": ["Staff loans"], "overrides": {"x": "Policy cut"}}
    card = fit(loans(4_000, 0), checks={"min_bads": 5_000, "ranking_drop": [0.15, 0.3]}, documentation=documentation)
    card.save(tmp_path / "card.json")
    card, samples = sdb.load(tmp_path / "card.json"), {"new": loans(2_000, 1)}
    assert findings(card, **samples) == {"Sample size, new": "review"}
    page = card.report(tmp_path / "report.html", samples=samples).read_text(encoding="utf-8").split("<pre>")[0]
    stated = ["15% below training, fail at 30%", "Review below 5000", "90+ &lt;days&gt;", "Staff loans", "Policy cut"]
    assert [text for text in stated if text not in page] == []
    with pytest.raises(sdb.ScorecardError, match="rising order"):
        fit(loans(500, 0), checks={"psi": [0.3, 0.1]})


def test_the_report_has_grades_profit_and_each_protected_column(tmp_path):
    rows = loans(4_000, 0).assign(sex=lambda frame: np.where(frame["x"] > 0.6, "F", "M"))
    card = fit(rows, protected=["sex"]).calibrate(rows, bad_rate=0.05).with_grades({"A": 0.02, "B": 0.08, "C": 1})
    found = verdict(card, rows, ReviewOptions(cutoff=540))
    assert "for sex \u201cF\u201d (most through x)" in found["Fairness, training"].message
    assert "calibrated to a mean of 5.00%" in found["Calibration, training"].message
    options = {"gain": 100, "loss": 500, "by": "quarter"}
    page = card.report(tmp_path / "report.html", rows, **options).read_text(encoding="utf-8")
    shown = ["Master scale", "Tests of the grades", "Grade shares by quarter", "Profit by cut-off", "Approval by sex"]
    assert [text for text in shown if text not in page] == []
    sheets = pd.read_excel(card.report(tmp_path / "report.xlsx", rows, **options), None, header=3)
    evaluation = card.evaluate(rows, gain=100, loss=500)
    assert sheets["Grades"]["p-value"].tolist() == pytest.approx(evaluation.grades["p_value"].tolist())
    expected = card.fairness(rows, by="sex", cutoff=evaluation.best_cutoff)["impact_ratio"]
    assert sheets["Fairness"]["Impact ratio"].tolist() == pytest.approx(expected.tolist())

"""The tests of grades, against their definitions on the scored rows."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import scorecard_db as sdb

SCALE = {"AAA": 1e-6, "A": 0.02, "B": 0.05, "C": 0.15, "D": 1}


@pytest.fixture(scope="module", params=[{}, {"model": {"encoding": "raw"}, "scale": {"higher": "riskier"}}], ids=str)
def graded(request, book):
    card = sdb.fit(book, target="bad", include=["income", "utilisation", "enquiries"], spec=request.param)
    return card.calibrate(book, bad_rate=0.08).with_grades(SCALE)


def scored(card, rows):
    found = card.score(rows).assign(bad=rows["bad"])
    return found.assign(grade=pd.Categorical(found["grade"], list(SCALE)))


def test_each_grade_has_the_jeffreys_test_of_its_calibrated_probability(graded, later):
    grades, rows = graded.evaluate(later).grades, scored(graded, later).groupby("grade", observed=False)
    size, bad, chance = rows.size(), rows["bad"].sum(), rows["probability"].mean()
    assert grades.columns[:5].tolist() == ["grade", "count", "bad", "predicted", "observed"]
    assert (grades["grade"].tolist(), grades["count"].tolist()) == (list(SCALE), size.tolist())
    assert grades["predicted"].tolist() == pytest.approx(chance.tolist(), nan_ok=True)
    expected = stats.beta.cdf(chance, bad + 0.5, size - bad + 0.5)
    assert grades["p_value"].tolist() == pytest.approx(expected.tolist(), nan_ok=True)


def test_ranking_and_concentration_against_training(graded, book, later):
    found, then, now = graded.evaluate(later).grade_tests, scored(graded, book), scored(graded, later)
    auc_then, auc = (roc_auc_score(rows["bad"], rows["grade"].cat.codes) for rows in (then, now))
    bads, goods = (now["grade"].cat.codes[now["bad"] == side].to_numpy() for side in (1, 0))
    wins = (bads[:, None] > goods) + 0.5 * (bads[:, None] == goods)
    error = np.sqrt(wins.mean(1).var(ddof=1) / len(bads) + wins.mean(0).var(ddof=1) / len(goods))
    cv_then, cv = (stats.variation(rows["grade"].value_counts()) for rows in (then, now))
    herfindahl = 1 + np.log((now["grade"].value_counts(normalize=True) ** 2).sum()) / np.log(5)
    overall = stats.beta.cdf(now["probability"].mean(), len(bads) + 0.5, len(goods) + 0.5)

    assert found["value"].tolist() == pytest.approx([now["bad"].mean(), auc, cv, herfindahl])
    # Scores that are not whole are recorded in a thousand steps.
    close = 1e-9 if graded.model.whole_points else 2e-3
    assert found["training"][1:3].tolist() == pytest.approx([auc_then, cv_then], abs=close)
    statistics = [(auc_then - auc) / error, 2 * (cv - cv_then) / np.sqrt(cv**2 * (0.5 + cv**2))]
    assert found["p_value"][:3].tolist() == pytest.approx([overall, *stats.norm.sf(statistics)], abs=20 * close)


def test_monitoring_has_the_grades_shares(graded, later):
    moved = later.assign(utilisation=later["utilisation"] + 0.5)
    shares = graded.stability(moved, bins=True).query("variable == 'grade'")
    expected = scored(graded, moved)["grade"].value_counts(normalize=True, sort=False)
    assert dict(zip(shares["bin"], shares["share"], strict=True)) == pytest.approx(expected.to_dict())
    table, printed = (
        graded.stability(moved),
        duckdb.from_df(moved).query("new", graded.stability_sql(source="new")).df(),
    )
    assert table.iloc[-1][["variable", "status"]].tolist() == printed.iloc[-1][["variable", "status"]].tolist()
    assert printed["psi"].tolist() == pytest.approx(table["psi"].tolist())
    assert table["status"].iloc[-1] == "shifted"

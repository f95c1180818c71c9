"""`card.fairness`, against a recount of the scored rows."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import scorecard_db as sdb


@pytest.fixture(scope="module")
def applicants(later):
    """Utilisation is a proxy of the group. A tenth have no label, and three rows are a group of their own."""
    noise = np.random.default_rng(0).normal(0, 0.2, len(later))
    rows = later.assign(sex=np.where(later["utilisation"] + noise > 0.5, "F", "M"), bad=later["bad"][300:])
    rows.loc[rows.sort_values("utilisation").query("bureau_score > 740").index[:3], "sex"] = "X"
    return rows


def test_every_figure_recounts_from_the_rows(card, applicants):
    found = card.fairness(applicants, by="sex", cutoff=560, weight="w").set_index("group")
    rows = applicants.join(card.score(applicants, points=True)).assign(approved=lambda each: each["score"] >= 560)

    def mean(frame, column):
        return frame.groupby("sex").apply(lambda part: np.average(part[column], weights=part["w"]))

    rate, score, known = mean(rows, "approved"), mean(rows, "score"), rows.dropna(subset="bad")
    spread = np.sqrt(np.cov(rows["score"], aweights=rows["w"], ddof=0))
    assert rate["X"] > rate["M"] > rate["F"]
    assert found["rows"].to_dict() == rows["sex"].value_counts().to_dict()
    assert found["approval_rate"].to_dict() == pytest.approx(rate.to_dict())
    assert found["impact_ratio"].to_dict() == pytest.approx((rate / rate["M"]).to_dict())
    assert found["standardised_difference"].to_dict() == pytest.approx(((score - score["M"]) / spread).to_dict())
    assert found["predicted"].to_dict() == pytest.approx(mean(known, "probability").to_dict())
    women = known[known["sex"] == "F"]
    auc = roc_auc_score(women["bad"], -women["score"], sample_weight=women["w"])
    assert (found["gini"]["F"], found["proxy"]["F"]) == (pytest.approx(2 * auc - 1), "utilisation")

    parts = card.fairness(applicants, by="sex", cutoff=560, weight="w", variables=True).query("group == 'F'")
    points = {name: mean(rows, f"points_{name}") for name in card.variables}
    expected = {name: each["F"] - each["M"] for name, each in points.items()}
    assert dict(zip(parts["variable"], parts["difference"], strict=True)) == pytest.approx(expected)
    assert parts["difference"].sum() == pytest.approx(score["F"] - score["M"])


def test_the_intervals_cover_the_truth(card):
    """Group 0 is large and well ahead, and the others are samples of 60 from one population."""
    rows = sdb.loan_book(18_000, seed=5).drop(columns="bad")
    rows["group"] = np.where(rows.index < 3_600, 0, 1 + rows.index % 240).astype(str)
    rows["group"] = "g" + rows["group"]
    rows.loc[rows["group"] == "g0", ["bureau_score", "utilisation"]] = 800, 0.2
    score = card.score(rows)["score"]
    ahead, others = score[rows["group"] == "g0"], score[rows["group"] != "g0"]
    truth = {"approval_rate": (others >= 570).mean(), "impact_ratio": (others >= 570).mean() / (ahead >= 570).mean()}
    truth["standardised_difference"] = (others.mean() - ahead.mean()) / score.std()
    found = card.fairness(rows, by="group", cutoff=570).query("group != 'g0'")
    assert "gini" not in found
    for name, true in truth.items():
        assert 0.91 < ((found[f"{name}_low"] < true) & (true < found[f"{name}_high"])).mean() < 0.99


def test_letter_case_and_trailing_blanks_make_no_other_group(card, later):
    found = card.fairness(later[:400].assign(sex=["F", "f", "F ", "M"] * 100), by="sex", cutoff=560)
    assert dict(zip(found["group"], found["rows"], strict=True)) == {"F": 300, "M": 100}


def test_a_number_is_divided_into_ranges(card, applicants):
    quartiles = card.fairness(applicants, by="age", cutoff=560)
    assert quartiles["rows"].tolist() == pytest.approx([750] * 4, rel=0.15)
    older = card.fairness(applicants.assign(age=applicants["age"][5:]), by="age", cutoff=560, cuts=[62])
    assert older["group"].tolist() == ["(-inf, 62)", "[62, inf)", "(missing)"]
    assert older["rows"].tolist()[1:] == [(applicants["age"][5:] >= 62).sum(), 5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "sx"}, "Did you mean 'sex'"),
        ({"cutoff": None}, "Give a score"),
        ({"cuts": [1]}, "does not hold numbers"),
        ({"by": "age", "cuts": "62"}, "List the numbers"),
        ({"target": "outcome"}, "no column 'outcome'"),
    ],
)
def test_refusals(card, applicants, options, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        card.fairness(applicants[:200], **{"by": "sex", "cutoff": 560} | options)


def test_the_command(card, applicants, cli, tmp_path):
    card.save(saved := tmp_path / "card.json")
    applicants.to_csv(data := tmp_path / "applicants.csv", index=False)
    expected, command = card.fairness(applicants, by="sex", cutoff=560), ["fairness", saved, data, "--cutoff", 560]
    printed = pd.DataFrame(json.loads(cli(*command, "--by", "sex", "--json").out))
    assert printed["impact_ratio"].tolist() == pytest.approx(expected["impact_ratio"].tolist())
    assert "[62, inf)" in cli(*command, "--by", "age", "--cut", 62).out

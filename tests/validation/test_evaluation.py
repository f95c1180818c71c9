"""`card.evaluate`, against scikit-learn and SciPy on the scored rows."""

import json
import math

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import scorecard_db as sdb
from scorecard_db.numerics.metrics import discrimination

pytestmark = pytest.mark.filterwarnings("ignore:.*rows are left out")

SPECS = {
    "whole points": {},
    "higher is riskier": {"scale": {"scaledValue": 800, "odds": 50, "pdo": 25}},
    "a score a row": {"model": {"encoding": "raw"}},
}


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("kind", SPECS)
def test_figures_equal_scikit_learns(book, later, kind, weight):
    card = sdb.fit(book, target="bad", include=["bureau_score", "utilisation"], spec=SPECS[kind])
    found = card.evaluate(later, weight=weight)
    y, p, w = later["bad"], card.score(later)["probability"], later[weight] if weight else None
    false_positive, true_positive, _ = metrics.roc_curve(y, p, sample_weight=w)

    assert found.auc == pytest.approx(metrics.roc_auc_score(y, p, sample_weight=w), abs=1e-12)
    assert found.gini == pytest.approx(2 * found.auc - 1)
    assert found.ks == pytest.approx(np.abs(true_positive - false_positive).max(), abs=1e-12)
    assert found.log_loss == pytest.approx(metrics.log_loss(y, p, sample_weight=w))
    assert found.brier == pytest.approx(metrics.brier_score_loss(y, p, sample_weight=w))
    assert (found.predicted, found.observed) == pytest.approx((np.average(p, weights=w), np.average(y, weights=w)))
    assert found.gains["count"].sum() == pytest.approx(len(y) if w is None else w.sum())
    assert found.gains["bad_rate"].iloc[0] > found.gains["bad_rate"].iloc[-1]
    assert len(found.cutoffs) <= 1_000
    assert math.isnan(found.r2)


def test_intervals_in_sql_equal_those_from_counts(card, later):
    counts = pd.crosstab(-card.score(later)["score"], later["bad"])
    expected = discrimination(counts[1], counts[0])
    found = card.evaluate(later)
    assert found.gini_interval == pytest.approx(expected.gini_interval)
    assert found.ks_interval == pytest.approx(expected.ks_interval)


def test_a_frequency_weight_of_three_is_three_copies(book, later):
    card = sdb.fit(book, target="bad", include=["bureau_score"], spec={"model": {"weights": "frequency"}})
    weighted, copied = (
        card.evaluate(later, weight="copies"),
        card.evaluate(later.loc[later.index.repeat(later["copies"])]),
    )
    assert weighted.figures == pytest.approx(copied.figures)
    assert weighted.left_out == (later["copies"] == 0).sum()
    pd.testing.assert_frame_equal(weighted.calibration.drop(columns="rows"), copied.calibration.drop(columns="rows"))


def test_the_scale_of_sampling_weights_does_not_narrow_an_interval(book, later):
    spec = {"model": {"weights": "sampling"}}
    card = sdb.fit(book.assign(w=1.0), target="bad", weight="w", include=["bureau_score"], spec=spec)
    plain, scaled = (card.evaluate(later.assign(w=size)) for size in (1.0, 500.0))
    assert scaled.figures == pytest.approx(plain.figures)
    assert scaled.observed_interval == pytest.approx(plain.observed_interval)


def test_grouped_counts_in_the_hundreds_of_millions_give_the_exact_gini(tmp_path):
    goods, bads = [900_000_000, 500_000_000, 200_000_000], [10_000_000, 30_000_000, 70_000_001]
    rows = pd.DataFrame({"grade": [*"ABC"] * 2, "bad": [0] * 3 + [1] * 3, "n": goods + bads})
    card = sdb.fit(rows, target="bad", weight="n", spec={"model": {"weights": "frequency"}})
    twice_the_wins = sum(bad * (2 * sum(goods[:place]) + goods[place]) for place, bad in enumerate(bads))
    gini = twice_the_wins / (sum(goods) * sum(bads)) - 1
    assert card.evaluate(rows).gini == pytest.approx(gini, abs=1e-14)
    assert f"the Gini is {gini:.3f}" in card.report(tmp_path / "report.html", rows).read_text(encoding="utf-8")


def test_bands_and_cutoffs_recount_from_the_scores(card, later):
    scored = later.join(card.score(later))
    found = card.evaluate(later, bands=[580, 540])
    bands = scored.groupby(np.digitize(scored["score"], [540, 580]))
    assert found.gains["band"].tolist() == ["(-inf, 540)", "[540, 580)", "[580, inf)"]
    assert found.gains["bad"].tolist() == bands["bad"].sum().tolist()
    assert found.gains["cumulative_bad"].tolist() == pytest.approx(bands["bad"].sum().cumsum() / scored["bad"].sum())
    posterior = stats.beta(bands["bad"].sum() + 0.5, bands.size() - bands["bad"].sum() + 0.5)
    assert found.calibration["p_value"].tolist() == pytest.approx(posterior.cdf(bands["probability"].mean()))
    assert sorted(found.cutoffs["cutoff"]) == sorted(scored["score"].unique())
    for row in found.cutoffs[::10].itertuples():
        approved = scored[scored["score"] >= row.cutoff]
        assert (row.approval_rate, row.bad_rate) == pytest.approx((len(approved) / len(scored), approved["bad"].mean()))
    assert card.evaluate(later, bands=4).gains["share"].tolist() == pytest.approx([0.25] * 4, abs=0.02)


def test_each_segment_equals_an_evaluation_of_its_rows(card, later):
    rows = later.assign(applied=later["applied"].where(later.index >= 200))
    found = card.evaluate(rows, by="applied", period="year")
    assert found.summary["segment"].tolist() == ["all", "2023", "2024", "(missing)"]
    alone = card.evaluate(rows[rows["applied"] >= "2024"])
    assert found.segments["2024"].figures == pytest.approx(alone.figures)
    pd.testing.assert_frame_equal(found.segments["2024"].gains, alone.gains)
    assert found.table("gains").groupby("segment")["rows"].sum()["(missing)"] == 200
    assert list(card.evaluate(later, by="term").segments) == ["12", "24", "36", "48", "60"]


def test_a_segment_of_one_class_has_no_gini_but_has_the_rest(card, later):
    goods = card.evaluate(later.assign(side=later["bad"]), by="side").segments["0"]
    assert math.isnan(goods.gini)
    assert goods.observed == 0 < goods.log_loss


@pytest.mark.parametrize("sign", [1, -1])
def test_swap_sets_against_a_column_in_either_direction(card, later, sign):
    rows = later.assign(old=sign * later["bureau_score"].where(later["bureau_score"] > 0))
    found = card.evaluate(rows, against="old", cutoff=550)
    both = rows.join(card.score(rows)).dropna(subset="old")
    ours, theirs = both["score"] >= 550, sign * both["old"] >= sign * found.swaps["against_cutoff"][0]
    groups = [ours & theirs, ours & ~theirs, ~ours & theirs, ~ours & ~theirs]

    assert theirs.mean() == pytest.approx(ours.mean(), abs=0.005)
    assert found.swaps["rows"].tolist() == [group.sum() for group in groups]
    assert found.swaps["bad"].tolist() == [both["bad"][group].sum() for group in groups]
    expected = [metrics.roc_auc_score(both["bad"], -score) for score in (both["score"], both["bureau_score"])]
    assert found.against["auc"].tolist() == pytest.approx(expected)


def test_swap_sets_against_another_card_by_segment(card, book, later):
    other = sdb.fit(book, target="bad", include=["age", "enquiries"], spec=SPECS["higher is riskier"])
    found = card.evaluate(later, against=other, by="home")
    assert found.against["gini"].tolist() == pytest.approx([found.gini, other.evaluate(later).gini])
    assert sum(part.swaps["rows"] for part in found.segments.values()).tolist() == found.swaps["rows"].tolist()
    itself = card.evaluate(later, against=card).swaps
    assert itself[itself["group"].str.startswith("swapped")]["rows"].sum() == 0


def test_profit_recounts_from_the_rows_and_names_the_best_cutoff(card, later):
    rows = later.assign(cost=later["loan_amount"].where(later["bad"] == 1))
    found, score = card.evaluate(rows, gain=900, loss="cost", weight="w"), card.score(rows)["score"]
    earned = rows["w"] * np.where(rows["bad"], -rows["loan_amount"], 900)
    expected = earned.groupby(score).sum()[::-1].cumsum()
    assert found.cutoffs["profit"].tolist() == pytest.approx(expected.tolist())
    assert (found.best_cutoff, found.best_profit) == pytest.approx((expected.idxmax(), expected.max()))
    assert f"The best cut-off is {expected.idxmax()}." in repr(found)
    hopeless = card.evaluate(rows.assign(bad=1), gain=1, loss=1)
    assert (hopeless.best_cutoff, hopeless.best_profit) == (math.inf, 0)


def test_the_linear_loss(linear_card, later):
    found = linear_card.evaluate(later, weight="copies")
    copied = later.loc[later.index.repeat(later["copies"])]
    y, predicted = copied["loan_amount"], linear_card.score(copied)["prediction"]
    assert found.r2 == pytest.approx(metrics.r2_score(y, predicted))
    assert found.rmse == pytest.approx(metrics.root_mean_squared_error(y, predicted))
    assert found.rank_correlation == pytest.approx(stats.spearmanr(y, predicted).statistic)
    assert math.isnan(found.auc)
    constant = linear_card.evaluate(later.assign(loan_amount=0.1), weight="w")
    assert math.isnan(constant.r2)
    assert math.isnan(constant.rank_correlation)


def test_a_fractional_label_is_part_bad_and_part_good(book, later):
    def blurred(rows):
        return rows.assign(bad=0.05 + 0.8 * rows["bad"])

    card = sdb.fit(blurred(book), target="bad", include=["bureau_score"])
    p, y = card.score(later)["probability"], blurred(later)["bad"]
    expected = metrics.roc_auc_score([1] * len(y) + [0] * len(y), [*p, *p], sample_weight=[*y, *(1 - y)])
    assert card.evaluate(blurred(later)).auc == pytest.approx(expected)
    with pytest.raises(sdb.ScorecardError, match="not between 0 and 1"):
        card.evaluate(later.assign(bad=2 * later["bad"]))


def test_unknown_labels_are_left_out_aloud_and_other_labels_can_be_named(card, later):
    with pytest.warns(sdb.ScorecardWarning, match="100 of 3,000 rows are left out"):
        found = card.evaluate(later.assign(bad=later["bad"].where(later.index >= 100, 2)))
    assert found.figures == pytest.approx(card.evaluate(later[100:]).figures)
    renamed = later.drop(columns="bad").assign(status=np.where(later["bad"], "default", "paid"))
    assert card.evaluate(renamed, target="status", bad="default").auc == pytest.approx(card.evaluate(later).auc)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows.drop(columns="bad"), {}, "no column 'bad', the target"),
        (lambda rows: rows.drop(columns="income"), {}, "'income'"),
        (lambda rows: rows[:0], {}, "no row of"),
        (lambda rows: rows.assign(w=-rows["w"]), {"weight": "w"}, "weight 'w' is negative"),
        (lambda rows: rows.assign(w=np.nan), {"weight": "w"}, "weight 'w' is missing or infinite"),
        (lambda rows: rows.assign(old=np.nan), {"against": "old"}, "no labelled row has a score"),
        (None, {"weight": "ww"}, "Did you mean"),
        (None, {"by": "id"}, "more than 250 parts"),
        (None, {"by": "home", "period": "month"}, "does not hold dates"),
        (None, {"by": "applied", "period": "week"}, "Choose from"),
        (None, {"bands": 0}, "bands is 0"),
        (None, {"bands": "deciles"}, "bands is"),
        (None, {"cutoff": 500}, "needs against="),
        (None, {"against": "home"}, "must hold"),
        (None, {"gain": 1}, "needs both"),
        (None, {"gain": 1, "loss": -5}, "Give a positive amount"),
        (None, {"gain": "income", "loss": 5}, "gain 'income' is missing or infinite for"),
        (lambda rows: rows.assign(cost=-5), {"gain": 1, "loss": "cost"}, "less than 0 over the bads"),
        (None, {"against": 3}, "against= is 3"),
    ],
)
def test_refusals(card, later, change, options, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        card.evaluate(change(later) if change else later, **options)


def test_a_borrowed_connection_is_left_as_found(card, later):
    con = duckdb.connect()
    con.execute("CREATE TABLE loans AS SELECT * FROM later")
    card.evaluate("loans", con=con, by="home", against="bureau_score")
    assert con.sql("SELECT table_name FROM information_schema.tables").fetchall() == [("loans",)]


def test_the_command(card, later, cli, tmp_path):
    card.save(saved := tmp_path / "card.json")
    later.to_csv(data := tmp_path / "later.csv", index=False)
    gini = card.evaluate(later).gini
    assert f"{gini:.4f}" in cli("evaluate", saved, data).out
    assert "swapped in" in cli("evaluate", saved, data, "--against", saved).out
    assert "The best cut-off is" in cli("evaluate", saved, data, "--gain", 900, "--loss", "loan_amount").out
    summary = json.loads(cli("evaluate", saved, data, "--by", "applied", "--json").out)
    assert (len(summary), summary[0]["gini"]) == (25, pytest.approx(gini))

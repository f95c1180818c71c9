"""The card that `fit` gives with no options is accurate, and still an ordinary card."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import scorecard_db as sdb

NOISE = [f"noise{index}" for index in range(6)]
FREE = {"model": {"signs": "free"}}


def book(rows, seed):
    rng = np.random.default_rng(seed)
    age, income = rng.integers(18, 80, rows), np.round(np.exp(rng.normal(10, 0.6, rows)))
    utilisation, region = rng.beta(2, 3, rows), rng.integers(12, size=rows)
    gap = rng.random(rows) < 0.07
    margin = -2.4 + ((age - 50) / 25) ** 2 + np.where(gap, 0.7, -0.9 * (np.log(income) - 10))
    margin += 2 * (utilisation - 0.4) + 0.5 * np.sin(region)
    frame = pd.DataFrame({"age": age, "income": np.where(gap, np.nan, income), "utilisation": utilisation})
    frame = frame.assign(region=[f"r{code}" for code in region], **{name: rng.normal(size=rows) for name in NOISE})
    return frame.assign(bad=(rng.random(rows) < expit(margin)).astype(int)), margin


@pytest.fixture(scope="module")
def rows():
    return book(20_000, 0)[0]


@pytest.fixture(scope="module")
def card(rows):
    return sdb.fit(rows, target="bad")


def ordinary(card, name):
    table = card.table(name)
    return table[table.bin_id >= 0]


def points(card):
    return card.base_points, card.table()[["variable", "bin", "points"]].to_numpy().tolist()


def test_it_is_an_ordinary_card(card, rows):
    for name in card.variables:
        bins = ordinary(card, name)
        assert len(bins) <= 8
        assert bins["count"].min() >= 0.01 * len(rows)
        assert (np.diff(bins.points) != 0).all()
        assert (bins.points == bins.points.round()).all()
    assert all(float(f"{cut:.3g}") == cut for options in card.spec.variables.values() for cut in options.cuts or ())


def test_a_turn_is_taken_only_where_there_is_one(card):
    steps = {name: np.sign(np.diff(ordinary(card, name).weight)) for name in ("age", "income", "utilisation")}
    assert (steps["income"] == -1).all()
    assert (steps["utilisation"] == 1).all()
    assert steps["age"][0] == -1
    assert np.count_nonzero(np.diff(steps["age"])) == 1


def test_noise_is_dropped_with_a_reason(card):
    reasons = card.dropped().set_index("variable")["reason"]
    assert card.variables == ["age", "income", "utilisation", "region"]
    assert reasons[NOISE].str.contains("adds nothing").all()


def test_it_is_near_the_true_model_and_calibrated_on_new_rows(card):
    new, margin = book(60_000, 1)
    risk = card.score(new)["probability"]
    assert roc_auc_score(new.bad, risk) > roc_auc_score(new.bad, margin) - 0.006
    by_decile = pd.DataFrame({"risk": risk, "truth": expit(margin)}).groupby(pd.qcut(risk, 10), observed=True).mean()
    assert by_decile.risk.to_numpy() == pytest.approx(by_decile.truth.to_numpy(), rel=0.12)


@pytest.mark.parametrize("working_set", [20_000_000, 40_000])
def test_row_order_changes_nothing_and_the_pinned_spec_gives_the_card_again(rows, working_set):
    spec = {"model": {"working_set": working_set}}
    first = sdb.fit(rows, target="bad", spec=spec)
    assert points(sdb.fit(rows.sample(frac=1, random_state=1), target="bad", spec=spec)) == points(first)
    again = sdb.fit(rows, target="bad", spec=first.spec)
    assert points(again) == points(first)
    assert again.table().weight.to_numpy() == pytest.approx(first.table().weight.to_numpy(), abs=1e-6)
    assert again.spec == first.spec


def test_a_weight_of_three_is_three_copies(rows):
    some = rows[:3_000].assign(w=np.arange(3_000) % 3 + 1)
    copies = some.loc[some.index.repeat(some.w)].drop(columns="w")
    counted = sdb.fit(some, target="bad", weight="w", spec={"model": {"weights": "frequency"}})
    assert points(counted) == points(sdb.fit(copies, target="bad"))


def test_sampling_weights_have_no_scale(rows):
    some = rows[:3_000]
    weighted = sdb.fit(some.assign(w=250.0), target="bad", weight="w")
    assert points(weighted) == points(sdb.fit(some, target="bad"))


def test_max_variables_keeps_the_best_set_and_not_the_best_singles(rows):
    echo = rows.income * np.random.default_rng(2).uniform(0.97, 1.03, len(rows))
    small = sdb.fit(rows.assign(echo=echo), target="bad", spec={"selection": {"max_variables": 3}})
    assert len(small.variables) == 3
    assert len({"income", "echo"} & set(small.variables)) == 1


def test_the_users_cuts_shapes_and_constraints_apply(rows, card):
    spec = {
        "variables": {"age": {"cuts": [30, 45, 60], "shape": "increasing"}},
        "constraints": [{"name": "utilisation", "=": ["0:-0.25"]}],
        "selection": {"force": ["noise0"]},
    }
    found = sdb.fit(rows, target="bad", spec=spec)
    assert found.spec.variables["age"].cuts == (30, 45, 60)
    assert np.diff(ordinary(found, "age").weight).min() > -1e-9
    assert ordinary(found, "utilisation").weight.iloc[0] == pytest.approx(-0.25, abs=1e-9)
    assert "noise0" in found.variables
    alone = sdb.fit(rows, target="bad", spec={"constraints": spec["constraints"]})
    assert alone.spec.variables["utilisation"].cuts == card.spec.variables["utilisation"].cuts


def test_the_linear_loss(rows):
    frame, margin = book(8_000, 3)
    frame = frame.drop(columns="bad").assign(spend=1e4 + 300 * (margin + np.random.default_rng(0).normal(size=8_000)))
    found = sdb.fit(frame, target="spend", spec={"model": {"loss": "linear"}})
    predicted = found.score(frame)["score"]
    assert predicted.mean() == pytest.approx(frame.spend.mean())
    assert np.corrcoef(predicted, margin)[0, 1] > 0.96
    assert points(sdb.fit(frame, target="spend", spec=found.spec))[0] == pytest.approx(found.base_points)


def test_a_doubtful_code_is_pointed_out_with_the_line_that_declares_it(rows):
    code = 31_415
    coded = np.random.default_rng(4).random(len(rows)) < 0.01 + 0.12 * rows.bad
    found = sdb.fit(rows.assign(income=rows.income.mask(coded, code)), target="bad", include=["income", "age"])
    assert [notice for notice in found.notices if f"[variables.income] in the spec: special = [{code}]" in notice]


def test_clean_rows_get_no_notice(card):
    assert card.notices == []


def test_points_against_a_variables_own_trend_get_a_notice():
    rng = np.random.default_rng(5)
    debt = rng.normal(size=20_000)
    limit = debt + rng.normal(0, 0.6, 20_000)
    bad = rng.random(20_000) < expit(-2 + 1.6 * debt - 0.7 * limit)
    found = sdb.fit(pd.DataFrame({"debt": debt, "limit": limit, "bad": bad}), target="bad", spec=FREE)
    assert [notice.variable for notice in found.record.notices if "against" in notice.message] == ["limit"]


def test_a_risky_end_that_scores_as_safe_gets_a_notice():
    rng = np.random.default_rng(5)
    arrears = rng.choice(4, 40_000, p=[0.4, 0.3, 0.25, 0.05])
    now = arrears + rng.integers(2, size=40_000) * (1 + 2 * (arrears == 3))
    bad = rng.random(40_000) < expit(-3 + 0.8 * now + np.array([0, 0.3, 0.6, -0.6])[arrears])
    frame = pd.DataFrame({"arrears": arrears, "now": now, "bad": bad})
    (notice,) = sdb.fit(frame, target="bad", spec=FREE).record.notices
    assert notice.variable == "arrears"
    assert "in part: 3 or more is riskier than" in notice.message


def test_among_many_candidates_the_real_ones_are_found(rows):
    some = rows[:4_000]
    junk = pd.DataFrame(np.random.default_rng(6).integers(4, size=(4_000, 130))).add_prefix("junk")
    found = sdb.fit(pd.concat([junk, some], axis=1), target="bad", spec={"selection": {"max_variables": 4}})
    assert found.variables == ["age", "income", "utilisation", "region"]
    assert len(found.dropped()) == 136


def test_a_copy_in_other_units_is_dropped_by_name(rows):
    found = sdb.fit(rows[:4_000].assign(monthly=lambda some: some.income / 12), target="bad", exclude=NOISE)
    assert len({"income", "monthly"} & set(found.variables)) == 1
    assert "a copy of" in found.dropped().reason[0]


def test_a_step_in_risk_gets_no_turn():
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=10_000)
        found = sdb.fit(pd.DataFrame({"x": x, "bad": rng.random(10_000) < expit(-2 + (x > 0))}), target="bad")
        assert found.record.variables[0].shape == "increasing"


def test_a_thousand_categories_are_shrunk_enough_to_be_calibrated():
    rng = np.random.default_rng(7)
    branch = rng.integers(1_000, size=30_000)
    margin = -2 + rng.normal(0, 0.7, 1_000)[branch]
    frame = pd.DataFrame({"branch": [f"b{code}" for code in branch], "bad": rng.random(30_000) < expit(margin)})
    risk = sdb.fit(frame, target="bad").score(frame)["probability"]
    assert np.polyfit(np.log(risk / (1 - risk)), margin, 1)[0] == pytest.approx(1, abs=0.15)


def test_a_partial_leak_and_a_telling_rare_flag_get_notices(rows):
    rng, some = np.random.default_rng(8), rows[:6_000]
    recoveries = np.where(some.bad & (rng.random(6_000) < 0.6), rng.uniform(1, 100, 6_000), 0)
    flag = (rng.random(6_000) < 0.001 + 0.03 * some.bad).astype(int)
    notices = " ".join(sdb.fit(some.assign(recoveries=recoveries, flag=flag), target="bad").notices)
    assert "far beyond chance" in notices
    assert "[variables.flag] in the spec: special = [1]" in notices


def test_pinned_smoothing_does_not_penalise_another_model(card, rows):
    spec = card.spec.model_dump(exclude_unset=True) | {"model": {"encoding": "woe"}}
    assert sdb.fit(rows, target="bad", spec=spec).coefficients().p_value.notna().all()


def test_a_card_of_base_points_alone_is_saved_and_fitted_again(rows, tmp_path):
    empty = sdb.fit(rows[[*NOISE[:2], "bad"]], target="bad")
    empty.save_spec(tmp_path / "card.toml")
    again = sdb.fit(rows, target="bad", spec=tmp_path / "card.toml")
    assert again.variables == empty.variables == []
    assert set(again.score(rows[:5])["score"]) == {empty.base_points}

"""Every encoding under both losses, with weights and a penalty, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import linalg, optimize

import scorecard_db as sdb
from tests.training.fit_oracle import BINS, TARGETS, DummyFit, Regression, applicants, bin_ids, woe_column

ROWS = applicants().assign(copies=lambda rows: np.resize([1, 3, 2], len(rows)))
PAIRINGS = [(encoding, loss) for encoding in ("dummy", "woe", "raw") for loss in TARGETS]
WITH_COEFFICIENTS = PAIRINGS[2:]


def fit(encoding, loss, rows=ROWS, weight=None, constraints=(), include=tuple(BINS), **model):
    spec = {
        "constraints": list(constraints),
        "variables": {} if encoding == "raw" else BINS,
        "model": {"encoding": encoding, "loss": loss, "penalty": 0, "weights": "frequency"} | model,
        "selection": {"criterion": "none"},
        "scale": {"round": False},
    }
    return sdb.fit(rows, target=TARGETS[loss], weight=weight, include=include, spec=spec)


def design(encoding, loss, w):
    ids = pd.DataFrame({name: bin_ids(ROWS[name], BINS[name]) for name in BINS})
    if encoding == "dummy":
        columns = pd.get_dummies(ids.astype(str), drop_first=True)
    elif encoding == "woe":
        columns = ids.apply(lambda column: woe_column(column.to_numpy(), ROWS[TARGETS[loss]].to_numpy(), w, loss))
    else:
        columns = pd.get_dummies(ROWS[list(BINS)], drop_first=True).assign(gap=ROWS["income"].isna()).fillna(0)
    return columns.astype(float).assign(intercept=1.0)


def statsmodels_fit(encoding, loss, w):
    family = sm.families.Binomial() if loss == "logistic" else sm.families.Gaussian()
    model = sm.GLM(ROWS[TARGETS[loss]], design(encoding, loss, w), family, freq_weights=w)
    return model.fit(tol=1e-12, use_t=loss == "linear")


def predictions(card):
    return card.score(ROWS)["probability" if card.record.loss == "logistic" else "prediction"].to_numpy()


def assert_same_inference(card, oracle):
    terms = card.coefficients().set_index("term")
    # Indicators depend on the choice of a reference level, and under raw so does the intercept.
    names = ["grade", "age", "income"] if card.record.encoding == "raw" else [*BINS, "intercept"]
    expected = pd.concat([oracle.params, oracle.bse, oracle.tvalues, oracle.pvalues], axis=1).loc[names].to_numpy()
    found = terms.loc[names, ["estimate", "std_error", "statistic", "p_value"]].to_numpy(float)
    assert found == pytest.approx(expected, rel=1e-4, abs=1e-7)


@pytest.mark.parametrize(("weight", "working_set"), [(None, 4_000_000), ("w", 1_000)])
@pytest.mark.parametrize(("encoding", "loss"), PAIRINGS)
def test_every_pairing_is_the_maximum_likelihood_fit(encoding, loss, weight, working_set):
    w = ROWS[weight].to_numpy() if weight else np.ones(len(ROWS))
    card, oracle = fit(encoding, loss, weight=weight, working_set=working_set), statsmodels_fit(encoding, loss, w)
    assert predictions(card) == pytest.approx(oracle.fittedvalues.to_numpy(), abs=1e-6)
    points = card.score(ROWS, points=True).filter(like="points_")
    assert np.average(points, axis=0, weights=w) == pytest.approx(np.zeros(4), abs=1e-7)
    if encoding != "dummy":
        assert_same_inference(card, oracle)


@pytest.mark.parametrize(("encoding", "loss"), PAIRINGS)
@pytest.mark.parametrize("penalty", [25, "auto"])
def test_weight_three_equals_three_copies(encoding, loss, penalty):
    weighted = fit(encoding, loss, weight="copies", penalty=penalty)
    copied = fit(encoding, loss, ROWS.loc[ROWS.index.repeat(ROWS["copies"])], penalty=penalty)
    assert weighted.table()["weight"].to_numpy() == pytest.approx(copied.table()["weight"].to_numpy(), abs=1e-7)
    if encoding != "dummy":
        pd.testing.assert_frame_equal(weighted.coefficients(), copied.coefficients(), rtol=1e-5)


@pytest.mark.parametrize(("encoding", "loss"), WITH_COEFFICIENTS)
def test_sampling_weights_count_for_the_effective_sample_size(encoding, loss):
    w = ROWS["w"].to_numpy()
    card = fit(encoding, loss, ROWS.assign(w=1000 * w), "w", weights="sampling")
    assert_same_inference(card, statsmodels_fit(encoding, loss, w * w.sum() / (w @ w)))


@pytest.mark.parametrize("loss", TARGETS)
def test_the_unit_of_sampling_weights_does_not_change_a_default_card(loss):
    spec = {"model": {"loss": loss, "weights": "sampling"}}
    small, large = (
        sdb.fit(ROWS.assign(w=ROWS["w"] * unit), target=TARGETS[loss], weight="w", include=list(BINS), spec=spec)
        for unit in (1e-3, 1e4)
    )
    assert small.table()["bin"].tolist() == large.table()["bin"].tolist()
    assert small.table()["points"].to_numpy() == pytest.approx(large.table()["points"].to_numpy(), abs=1e-6)


@pytest.mark.parametrize("encoding", ["woe", "raw"])
@pytest.mark.parametrize("loss", TARGETS)
def test_a_bounded_coefficient_sits_at_its_bound_and_shows_no_p_value(encoding, loss):
    w = np.ones(len(ROWS))
    columns = design(encoding, loss, w)
    bound = statsmodels_fit(encoding, loss, w).params["grade"] / 2
    constraints = [{"name": "grade", "coefficient": {"max": bound}}, {"name": "age", "coefficient": {"min": -50}}]
    terms = fit(encoding, loss, constraints=constraints).coefficients().set_index("term")

    scale = columns.abs().mean().to_numpy()
    regression = Regression(columns.to_numpy() / scale, ROWS[TARGETS[loss]].to_numpy(float), w, loss)
    bounds = optimize.Bounds(-np.inf, np.where(columns.columns == "grade", bound, np.inf) * scale)
    found = optimize.minimize(regression.evaluate, 0 * scale, jac=True, method="SLSQP", bounds=bounds, tol=1e-16)
    expected = pd.Series(found.x / scale, columns.columns)
    assert terms.estimate["grade"] == pytest.approx(bound, abs=1e-9)
    assert terms.estimate[["age", "income"]].tolist() == pytest.approx(expected[["age", "income"]].tolist(), rel=1e-4)
    assert terms.p_value[["grade", "age"]].isna().tolist() == [True, False]


@pytest.mark.parametrize(("encoding", "loss"), PAIRINGS)
def test_a_penalty_adds_half_its_sum_of_squares_to_the_total_loss(encoding, loss):
    strength, y, w = 40, ROWS[TARGETS[loss]].to_numpy(float), np.ones(len(ROWS))
    numbers = ["grade", "age"] if encoding == "raw" else list(BINS)
    card = fit(encoding, loss, include=numbers, penalty=strength)
    if encoding == "dummy":
        oracle = DummyFit(ROWS, BINS, loss=loss)
        regression, x = oracle.regression, oracle.read(card)
        free = linalg.null_space(np.array([row for row, _ in oracle.equal]))
    else:
        terms = card.coefficients().set_index("term")
        regression = Regression(design(encoding, loss, w)[terms.index].to_numpy(), y, w, loss)
        x, free = terms["estimate"].to_numpy(), np.eye(len(terms))
        assert terms["p_value"][numbers].isna().all()
    gradient = regression.evaluate(x)[1] + strength / len(ROWS) * np.append(0, x[1:])
    assert free.T @ gradient == pytest.approx(np.zeros(free.shape[1]), abs=1e-8)

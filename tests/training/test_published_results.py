"""SAS's logistic stepwise, Hald's cement and NIST's Longley, step by step."""

import json

import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb


@pytest.fixture
def reference(shared_data):
    def read(name):
        folder = shared_data / "reference"
        return folder / f"{name}.csv", json.loads((folder / f"{name}.json").read_text())

    return read


def fit_raw(path, published, loss, selection, solver="auto", include=None):
    spec = {"model": {"encoding": "raw", "loss": loss, "solver": solver}, "selection": selection}
    return sdb.fit(path, target=published["target"], include=include, spec=spec)


def terms_of(card):
    return card.coefficients().set_index("term").rename({"intercept": "Intercept"})


@pytest.mark.parametrize("max_steps", [1, 2, 50])
def test_sas_logistic_stepwise(reference, max_steps):
    path, sas = reference("remission_variant")
    selection = {"criterion": "score", "entry": sas["slentry"], "stay": sas["slstay"], "max_steps": max_steps}
    card = fit_raw(path, sas, "logistic", selection)
    published = sas["steps"][: max_steps + 1]

    for step, before, after in zip(card.steps().itertuples(), published[:-1], published[1:], strict=True):
        assert (step.step, step.action, step.variable) == (after["step"], "enter", after["entered"])
        test = before["entry"][step.variable]
        assert (step.statistic, step.p_value) == pytest.approx((test["score_chisq"], test["p"]), abs=1e-4)

    terms = terms_of(card)
    assert set(terms.index) == set(published[-1]["coef"])
    for name, term in published[-1]["coef"].items():
        found = terms.loc[name]
        # SAS stops at a relative gradient of 1e-8, which leaves its last digit loose.
        assert (found.estimate, found.std_error, found.statistic**2, found.p_value) == pytest.approx(
            (term["estimate"], term["se"], term["wald_chisq"], term["p"]), abs=1e-4, rel=2e-4
        )
    y, probability = pd.read_csv(path)["remiss"], card.score(path)["probability"]
    deviance = -2 * np.log(np.where(y, probability, 1 - probability)).sum()
    assert deviance == pytest.approx(published[-1]["minus2logl"], abs=1e-3)


@pytest.mark.parametrize("step", [0, 1, 2])
def test_sas_score_test_of_every_candidate(reference, step):
    path, sas = reference("remission_variant")
    entered = [earlier["entered"] for earlier in sas["steps"][1 : step + 1]]
    for name, test in sas["steps"][step]["entry"].items():
        selection = {"criterion": "score", "entry": 1, "stay": 1, "force": entered}
        last = fit_raw(path, sas, "logistic", selection, include=[*entered, name]).steps().iloc[-1]
        assert last.variable == name
        assert (last.statistic, last.p_value) == pytest.approx((test["score_chisq"], test["p"]), abs=2e-4)


def test_hald_s_cement_enters_a_variable_and_later_removes_it(reference):
    path, hald = reference("hald_cement")
    card = fit_raw(path, hald, "linear", {"criterion": "f", "entry": 0.1, "stay": 0.1})

    for step, test in zip(card.steps().itertuples(), hald["matlab"]["tests"], strict=True):
        assert (step.action, step.variable) == (test["action"], test["effect"])
        assert step.statistic == pytest.approx(test["F"] or hald["nag"]["steps"][2]["entry_F"]["x2"], rel=1e-4)
        assert step.p_value == pytest.approx(test["p"], rel=1e-4)
    terms = terms_of(card)
    assert set(terms.index) == set(hald["matlab"]["coef"])
    for name, term in hald["matlab"]["coef"].items():
        assert (terms.estimate[name], terms.std_error[name]) == pytest.approx((term["estimate"], term["se"]), rel=5e-5)
    assert set(card.record.dropped) == {"x3", "x4"}


@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs", "sqp", "barrier"])
def test_longley_to_nine_digits(reference, solver):
    path, nist = reference("longley")
    card = fit_raw(path, nist, "linear", {"criterion": "none"}, solver)
    terms = terms_of(card)
    assert terms.estimate.to_dict() == pytest.approx(nist["coef"], rel=1e-9)
    assert terms.std_error.to_dict() == pytest.approx(nist["se"], rel=1e-9)
    residuals = pd.read_csv(path)["y"] - card.score(path)["prediction"]
    assert residuals @ residuals == pytest.approx(nist["sse"], rel=1e-9)

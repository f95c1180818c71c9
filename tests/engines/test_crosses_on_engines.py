"""A card with crossed characteristics gives the same scores and reasons in each engine and in PMML."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import scorecard_db as sdb
from tests.engines.warehouses import everywhere

VARIABLES = {
    "burden": {"expression": "loan_amount / income", "reason": "Large loan"},
    "score_by_home": {
        "cross": ["bureau_score", "home"],
        "bands": [
            {"cuts": [620, 700], "special": [-1], "special_bands": [3], "missing": 3},
            {"groups": [["rent"], ["own", "mortgage"]], "other": 0},
        ],
    },
    "burden_by_guarantor": {"cross": ["burden", "has_guarantor"]},
    "age_by_applied": {"cross": ["age", "applied"], "reason": "Age when applying"},
}


@pytest.fixture(scope="module")
def card():
    include = ["bureau_score", "home", *VARIABLES]
    spec = {"variables": VARIABLES, "model": {"penalty": 1}}
    return sdb.fit(sdb.loan_book(6_000), target="bad", include=include, spec=spec)


@everywhere
def test_the_self_check_passes(warehouse, card):
    [(verdict, _, wrong, _)] = warehouse.run(card.verification_sql(warehouse.dialect))
    assert (verdict, wrong) == ("PASS", 0)


@pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")
def test_an_independent_evaluator_agrees(evaluate_pmml, card):
    rows = sdb.loan_book(200, seed=1)[card.inputs]
    rows["home"] = np.resize(["rent", "OWN ", None, "boat", "mortgage"], len(rows))
    rows["applied"] = pd.to_datetime(rows["applied"]).dt.date
    expected = card.score(rows, reasons=1)
    found = pd.DataFrame(evaluate_pmml(card.to_pmml(), pa.Table.from_pandas(rows)))
    assert found["score"].tolist() == expected["score"].tolist()
    assert found["reason_1"].fillna("").tolist() == expected["reason_1"].fillna("").tolist()

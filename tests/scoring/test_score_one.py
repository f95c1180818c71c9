"""`score_one` gives one applicant what `score` gives the same row."""

import json
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb
from scorecard_db.bins import Bins
from tests.scoring.random_cards import KINDS, card_of, differing, expected_rows, random_case, small_card, variable

pytestmark = pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")
TYPED = card_of(
    [
        variable("x", Bins(value_type="number", cuts=(0.5, 1000.0), closed="right"), [1, 2, 3, 4]),
        variable("code", Bins(value_type="text", groups=(("007",), ("12", "a"))), [10, 20, 30, 40]),
        variable("flag", Bins(value_type="boolean", groups=(("true",), ("false",))), [100, 200, 300, 400]),
        variable("day", Bins(value_type="date", cuts=(19_723.0,)), [1000, 2000, 3000]),
    ]
)
PLAIN = {"x": 0.5, "code": "a", "flag": True, "day": date(2024, 1, 1)}


@pytest.mark.parametrize("kind", KINDS)
def test_it_equals_the_oracle(kind):
    card, table = random_case(5, kind, rows=60)
    found = [(row["id"], *card.score_one(row, points=True, reasons=9).values()) for row in table.to_pylist()]
    assert differing(found, expected_rows(card, table, 9)) == []


def test_the_result_is_plain_and_needs_no_frame_or_database(monkeypatch):
    monkeypatch.delattr(duckdb, "connect")
    monkeypatch.delattr(pd, "DataFrame")
    found = small_card().score_one({"years": None, "home": "rent", "id": object()}, columns={"age": "years"}, reasons=3)
    assert json.loads(json.dumps(found)) == found
    assert found | {"probability": 0} == {
        "score": 484,
        "probability": 0,
        "reason_1": "Housing",
        "reason_2": "Too young",
        "reason_3": None,
    }
    assert TYPED.score_one({"x": "1000.5", "code": 7, "flag": "no", "day": "2023-12-31"})["score"] == 1713


CELLS = {
    "x": [1000, np.float32(0.5), np.int64(1001), Decimal("0.51"), "NA", " 2", "1,000.5", True, pd.NA, np.nan, np.inf],
    "code": [7, 12.0, "A ", "", None, np.nan],
    "flag": [0, 1.0, "Yes", np.False_, "n/a", "perhaps", None],
    "day": [
        "2024-01-01",
        pd.NaT,
        datetime(2024, 1, 1, 1, tzinfo=timezone(timedelta(hours=2))),
        pd.Timestamp(2024, 1, 1),
    ],
}


@pytest.mark.parametrize("name", CELLS)
def test_a_cell_is_read_as_score_reads_it(name):
    for cell in CELLS[name]:
        applicant = PLAIN | {name: cell}
        assert TYPED.score_one(applicant)["score"] == TYPED.score(applicant, con=duckdb.connect())["score"][0], cell


@pytest.mark.parametrize(
    ("applicant", "message"),
    [
        ({"code": "a", "flag": True, "day": None}, "lacks what the card needs: 'x'"),
        (PLAIN | {"x": "many"}, "'x'"),
        (PLAIN | {"x": [1, 2]}, "'x' is not one value"),
        (PLAIN | {"day": 5}, "'day'"),
        (PLAIN | {"day": "2024-02-31"}, "2024-02-31"),
        ([PLAIN], "takes a dict"),
    ],
)
def test_what_cannot_be_read_is_refused(applicant, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        TYPED.score_one(applicant)


def test_an_unseen_category_is_pointed_out():
    with pytest.warns(sdb.ScorecardWarning, match="'home' has an unseen category"):
        small_card().score_one({"age": 30, "home": "boat"})


@pytest.mark.parametrize("kind", ["derived, crossed, graded, with reasons by bin", "trees"])
def test_every_kind_of_model(kind, small_book):
    options = {"target": "bad", "include": ["bureau_score", "home", "income"]}
    if kind == "trees":
        model = sdb.boost(small_book, **options, rounds=5)
    else:
        variables = {
            "bureau_score": {"special": [-1], "bin_reasons": {"-3": "No file"}},
            "burden": {"expression": "loan_amount / income"},
            "age_by_home": {"cross": ["age", "home"]},
        }
        options["include"].append("age_by_home")
        spec = {"variables": variables, "selection": {"criterion": "none"}, "model": {"encoding": "woe"}}
        model = sdb.fit(small_book, **options, spec=spec).with_grades({"A": 0.05, "B": 0.15, "C": 1})
    rows = small_book.head(80)
    found = pd.DataFrame([model.score_one(row, points=True, reasons=2) for row in rows.to_dict("records")])
    in_sql = model.score(rows, con=duckdb.connect(), points=True, reasons=2)
    pd.testing.assert_frame_equal(found, in_sql, check_dtype=False, rtol=1e-12)

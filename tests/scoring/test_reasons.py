"""Reasons by bin, their codes, and variables that are never a reason."""

import duckdb
import pandas as pd
import pytest

import scorecard_db as sdb
from tests.conftest import VARIABLES

CODES = {"No credit file": "R01", "Weak credit history": "R'2"}


@pytest.fixture(scope="module", params=[True, False], ids=["whole", "unrounded"])
def worded(request, book):
    variables = {
        "bureau_score": {"special": [-1], "reason": "Weak credit history", "bin_reasons": {"-3": "No credit file"}},
        "utilisation": {"reason": "Weak credit history", "description": "Balances over limits"},
        "income": {"reason": False},
    }
    spec = {"variables": variables, "reasons": {"codes": CODES}, "scale": {"round": request.param}}
    return sdb.fit(book, target="bad", include=VARIABLES, spec=spec)


def expected_reasons(card, rows):
    points = card.score(rows, points=True)
    short = {each.name: each.baseline - points[f"points_{each.name}"] for each in card.record.variables}
    no_file = rows["bureau_score"] == -1
    totals = {
        "No credit file": short["bureau_score"] * no_file,
        "Weak credit history": short["bureau_score"] * ~no_file + short["utilisation"],
        "purpose": short["purpose"],
    }
    return [list(row[row > 0].sort_values(ascending=False).index) for _, row in pd.DataFrame(totals).iterrows()]


def listed(scores, prefix):
    return [[each for each in row if pd.notna(each)] for row in scores.filter(regex=rf"^{prefix}\d").to_numpy()]


def test_each_bin_gives_its_own_wording_and_code_in_python_and_sql(worded, later):
    rows = later[:400]
    expected = expected_reasons(worded, rows)
    assert {"No credit file", "Weak credit history", "purpose"} == {each for row in expected for each in row}
    for scores in (worded.score(rows, reasons=4), duckdb.sql(worded.to_sql(source="rows", reasons=4)).df()):
        assert listed(scores, "reason_") == expected
        assert listed(scores, "reason_code_") == [[CODES[each] for each in row if each in CODES] for row in expected]
    assert worded.verify()


def test_the_wordings_survive_the_pinned_spec_and_the_description_is_shown(worded, book, tmp_path):
    worded.save_spec(tmp_path / "spec.toml")
    again = sdb.fit(book, target="bad", spec=tmp_path / "spec.toml")
    assert (
        again.score(book[:200], reasons=2)
        .filter(like="reason")
        .equals(worded.score(book[:200], reasons=2).filter(like="reason"))
    )
    assert "Balances over limits" in repr(again)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"bin_reasons": {"-7": "Why"}}, "names bin -7, which it does not have"),
        ({"bin_reasons": {"missing": "Why"}}, "bin_reasons"),
        ({"reason": False, "bin_reasons": {"0": "Why"}}, "takes no bin_reasons"),
    ],
)
def test_refusals(book, keys, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.fit(book, target="bad", include="utilisation", spec={"variables": {"utilisation": keys}})

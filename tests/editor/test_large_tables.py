"""Past the working set: a sample lends its Hessian to passes in memory, and past memory an estimate comes first."""

import logging

import pytest

import scorecard_db as sdb
from scorecard_db.binning import held_codes
from tests.editor.comparing import assert_is_the_fit_of_its_spec


def test_passes_in_memory_reach_the_exact_fit_with_one_statement_a_sample(first, book, monkeypatch, caplog):
    monkeypatch.setattr(held_codes, "MOST_PATTERNS", 2_000)
    monkeypatch.setattr(held_codes, "SAMPLE_PATTERNS", 1_500)
    editor = first.edit(book)
    with caplog.at_level(logging.DEBUG, "scorecard_db.sql"):
        editor.split("bureau_score", at=560.5)
    statements = [each.getMessage() for each in caplog.records if "FROM" in each.getMessage()]
    assert len(statements) == 3
    assert not any("income" in each.split("FROM")[0] for each in statements)
    assert_is_the_fit_of_its_spec(editor.card, book, sampled=True)


def test_the_screen_gets_an_estimate_and_then_the_exact_card(spec):
    rows = sdb.loan_book(24_000)
    editor = sdb.fit(rows, target="bad", spec=spec | {"model": {"working_set": 20_000}}).edit(rows)
    messages = []
    editor._screen().views.append(messages.append)
    editor.variables()
    editor.merge("bureau_score", [0, 1, 2])
    estimate, exact = (each for each in messages if each["type"] == "state")
    assert 7_000 < estimate["estimate"] < 9_000
    assert exact["estimate"] is None
    for guessed, known in zip(estimate["samples"], exact["samples"], strict=True):
        assert guessed["rank_change"] == pytest.approx(known["rank_change"], rel=0.25)
    assert_is_the_fit_of_its_spec(editor.card, rows)

    with pytest.raises(sdb.ScorecardError, match="no training row"):
        editor.split("age", at=500)
    assert [each for each in messages if each["type"] == "state"][-1] == exact

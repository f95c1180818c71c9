"""PMML, against JPMML and PMML4S."""

from xml.etree import ElementTree

import pytest

from scorecard_db import ScorecardError
from scorecard_db.bins import Bins
from tests.scoring.random_cards import KINDS, card_of, differing, expected_rows, random_case, small_card, variable


@pytest.mark.parametrize("kind", KINDS)
def test_an_independent_evaluator_agrees(evaluate_pmml, kind):
    card, table = random_case(kind, kind, rows=100)
    score = "card_score" if "score" in card.variables else "score"
    outputs = [score, "prediction" if kind == "linear" else "probability", *(f"reason_{n}" for n in (1, 2, 3, 4))]
    found = []
    for row, result in zip(table.to_pylist(), evaluate_pmml(card.to_pmml(), table), strict=True):
        total, expected, *ranked = (result[output] for output in outputs)
        # Where a row has fewer reasons than were asked for, PMML4S repeats the last.
        found.append((row["id"], total, expected, *[*dict.fromkeys(ranked), None, None, None][:4]))
    assert differing(found, [(*row[:3], *row[-4:]) for row in expected_rows(card, table, 4)]) == []


def test_missing_comes_first_and_true_last():
    root = ElementTree.fromstring(small_card().to_pmml())
    assert root.tag == "{http://www.dmg.org/PMML-4_4}PMML"
    characteristics = root.findall(".//{*}Characteristic")
    assert [each.get("reasonCode") for each in characteristics] == ["Too young", "Housing"]
    assert all(each[0][0].get("operator") == "isMissing" for each in characteristics)
    assert all(each[-1][0].tag.endswith("True") for each in characteristics)


def test_what_pmml_cannot_hold_is_refused():
    with pytest.raises(ScorecardError, match="control character"):
        card_of([variable("x", Bins(value_type="text", groups=(("bell\a",),)), [1, 0, 0])]).to_pmml()
    with pytest.raises(ScorecardError, match="needs a variable"):
        card_of([]).to_pmml()

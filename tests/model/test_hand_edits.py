"""A model's file that was edited by hand scores as it reads, and reports no figure that it has not earned."""

import json
import warnings
from pathlib import Path

import pytest

import scorecard_db as sdb
from scorecard_db.model import file

FORMAT_1 = (Path(__file__).parents[1] / "cards" / "card_v1.json").read_text(encoding="utf-8")


def move_points(card):
    card["variables"][0]["bins"][0]["points"] -= 1


def move_cut(card):
    next(each for each in card["variables"] if each["binning"].get("cuts"))["binning"]["cuts"][0] -= 0.001


def move_base(card):
    card["base_points"] += 40


def drop_variable(card):
    del card["variables"][0]


@pytest.mark.parametrize("edit", [move_points, move_cut, move_base, drop_variable])
@pytest.mark.parametrize("version", [1, 2])
def test_an_edit_is_noticed_and_takes_the_figures_with_it(fitted, edit, version):
    document = json.loads(FORMAT_1 if version == 1 else file.dumps(fitted.record))
    edit(document)
    with pytest.warns(sdb.ScorecardWarning, match="edited by hand"):
        card = sdb.Scorecard(file.loads(json.dumps(document)))
    assert card.performance().empty and "edited by hand" in card.notices[-1]
    assert card.base_points == document["base_points"]
    assert file.loads(file.dumps(card.record)) == card.record


def test_rewording_and_reformatting_are_no_edit(fitted):
    document = json.loads(file.dumps(fitted.record).replace(".0,", ","))
    document["variables"][0]["reason"] = "Other words"
    with warnings.catch_warnings(action="error"):
        assert file.loads(json.dumps(document, sort_keys=True)).performance == fitted.record.performance
        assert file.loads(FORMAT_1).performance

"""Card files: what is saved is loaded, by any later release, and nothing else is."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pytest

import scorecard_db as sdb
from scorecard_db.api.loading import scorer_of
from scorecard_db.engines import QueryError
from scorecard_db.model import file
from tests.damage import damaged


def test_a_card_loaded_in_a_new_process_gives_identical_sql(folder, fitted):
    command = [sys.executable, "-m", "scorecard_db", "sql", "card.json", "--source", "loans", "--reasons", "2"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.strip().rstrip(";") == fitted.to_sql(source="loans", reasons=2).strip().rstrip(";")
    assert sdb.load("card.json").record == fitted.record


def test_a_card_survives_a_windows_editor(folder, fitted):
    Path("card.json").write_text(file.dumps(fitted.record), encoding="utf-8-sig", newline="\r\n")
    assert sdb.load("card.json").record == fitted.record


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "not valid JSON.*line.*fit the card again"),
        (lambda text: "", "not valid JSON"),
        (lambda text: "[1]", "is not a card"),
        (lambda text: text.replace('"version": 2', '"version": 99'), "version 99.*Upgrade"),
        (lambda text: text.replace('"base_points"', '"base_point"'), "base_point.*Did you mean 'base_points'"),
        (lambda text: text.replace('"loss"', '"base_points": 1, "loss"', 1), "'base_points' is given twice"),
        (
            lambda text: re.sub(r'"points": [-.\d]+, "(points_interval|treatment)', r'"points": NaN, "\1', text),
            r"variables\[0\].bins.*finite",
        ),
        (lambda text: text.replace('"cuts": [', '"cuts": [1e9, ', 1), "cuts must rise"),
        (lambda text: text.replace('"name": "home"', '"name": "INCOME"'), "two variables have the same name"),
        (lambda text: text.replace('"slope": null', '"slope": 2'), "'bureau_score' has a slope"),
        (lambda text: text.replace('"score_cuts": [', '"score_cuts": [0, '), "does not match"),
    ],
)
def test_a_damaged_card_is_refused_with_the_place(fitted, spoil, message):
    with pytest.raises(sdb.ScorecardError, match=f"(?s){message}"):
        file.loads(spoil(file.dumps(fitted.record)))


@pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")
def test_any_damage_gives_a_refusal_or_a_card_that_works(fitted, small_book):
    document, chance, loaded = json.loads(file.dumps(fitted.record)), random.Random(0), 0
    for _ in range(600):
        spoiled, how = damaged(document, chance)
        try:
            card = scorer_of(file.loads(json.dumps(spoiled)))
            loaded += 1
            assert "nan" not in repr(card).split(), how
            assert card.to_sql(source="loans", reasons=2), how
            assert np.isfinite(card.score(small_book[:20]).to_numpy(float)).all(), how
            assert file.loads(file.dumps(card.record).encode().decode()) == card.record, how
        except sdb.ScorecardError as refusal:
            assert not isinstance(refusal, QueryError), f"{how}: {refusal}"
        except Exception as error:
            raise AssertionError(how) from error
    assert 50 < loaded < 550


@pytest.mark.filterwarnings("ignore:.*edited by hand")
@pytest.mark.parametrize("text", ["x'); DROP TABLE loans; --", 'x"\n; DROP TABLE loans; /*', "{{ 1 / 0 }}{0}%s\\"])
def test_text_in_a_card_stays_text(fitted, small_book, text):
    saved = file.dumps(fitted.record).replace('"home"', json.dumps(text)).replace('"rent"', json.dumps(text))
    con = duckdb.connect()
    renamed = small_book.replace("rent", text).rename(columns={"home": text})
    con.execute("CREATE TABLE loans AS FROM renamed")
    card, expected = scorer_of(file.loads(saved)), fitted.score(small_book)["score"].tolist()
    con.execute(card.to_sql(source="loans", view="scored", points=True, reasons=2))
    assert con.sql("SELECT score FROM scored").df()["score"].tolist() == expected
    assert card.score(renamed, con=con)["score"].tolist() == expected

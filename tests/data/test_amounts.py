"""Numbers with a sign, a currency or a unit are numbers, or are refused by name. They are never categories."""

import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb
from scorecard_db import ScorecardError, ScorecardWarning
from scorecard_db.bins import Bins
from scorecard_db.data.sources import census
from tests.data.test_source_files import column_file, values_of
from tests.data.test_source_tables import bins_of

AMOUNTS = [50.0 * step + 0.25 for step in range(-30, 40)]
SPELLINGS = {
    "brackets": lambda x: f"({-x:,.2f})" if x < 0 else f"{x:,.2f}",
    "accounting": lambda x: f" $ ({-x:,.2f})" if x < 0 else f" $ {x:,.2f} ",
    "trailing minus": lambda x: f"{abs(x)}{'-' * (x < 0)}",
    "typographic minus": lambda x: f"{x}".replace("-", "\u2212"),
    "code before": "EUR {:.2f}".format,
    "code after": lambda x: f"{x:,.2f} PLN".translate({44: 160, 46: 44}),
    "real": lambda x: f"{'-' * (x < 0)}R$ {abs(x):,.2f}".translate({44: 46, 46: 44}),
    "rupees": "Rs.{:,.2f}".format,
    "yuan": "{}\u5143".format,
    "unit": lambda x: f"{x} month{'s' * (x != 0.25)}",
    "joined unit": "{}kg".format,
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_an_amount_is_its_number(tmp_path, spell, monkeypatch):
    path = column_file(tmp_path, [*map(spell, AMOUNTS), "NA"])
    assert values_of(path, ["x"])["x"] == ("number", [*AMOUNTS, None])
    monkeypatch.setattr(census, "_CELLS_IN_PYTHON", 0)
    assert values_of(path, ["x"])["x"] == ("number", [*AMOUNTS, None])


@pytest.mark.parametrize(
    "cells",
    [
        [*(f"{n} months" for n in range(12)), *(f"{n} years" for n in range(1, 30))],
        [f"{currency} {n}" for n in range(30) for currency in ("EUR", "USD")],
        ["950", *(f"{n}k" for n in range(1, 30))],
        ["0.135", *(f"{n}%" for n in range(1, 30))],
        [f"{n}.00 {side}" for n in range(30) for side in ("CR", "DR")],
    ],
    ids=lambda cells: cells[-1],
)
def test_amounts_on_two_scales_are_refused_by_name(tmp_path, cells):
    with pytest.raises(ScorecardError, match=r"^'x' "):
        values_of(column_file(tmp_path, cells))


@pytest.mark.parametrize("spell", ["{}xx", "B{}", "zone {}", "LN-{}", "{} Mill Lane, Leeds"])
def test_codes_with_digits_stay_categories(tmp_path, spell):
    assert values_of(column_file(tmp_path, map(spell.format, range(100, 160))), ["x"])["x"][0] == "text"


def test_scoring_takes_only_the_unit_of_training(tmp_path):
    months = Bins(value_type="number", cuts=(24.0,), unit="month")
    assert bins_of(column_file(tmp_path, ["1 month", "36 months", "30"]), months) == [0, 1, 1]
    for bins in (months, Bins(value_type="number", cuts=(24.0,))):
        with pytest.raises(ScorecardError, match=r"'x' must hold.*'3 years'"):
            bins_of(column_file(tmp_path, ["3 years"]), bins)


@pytest.fixture
def rates(tmp_path):
    """The same cells as a spreadsheet stores them, and as it writes them to a CSV file."""
    random = np.random.default_rng(0)
    stored = pd.DataFrame({"rate": random.uniform(0.05, 0.3, 1_500).round(3)})
    stored["bad"] = (random.random(1_500) < 2 * stored["rate"]).astype(int)
    stored.to_excel(tmp_path / "a.xlsx", index=False)
    stored.assign(rate=stored["rate"].map("{:.1%}".format)).to_csv(tmp_path / "a.csv", index=False)
    return stored, tmp_path / "a.xlsx", tmp_path / "a.csv"


def test_a_percentage_is_never_scored_as_a_fraction(rates):
    stored, sheet, signs = rates
    on_sheet, on_signs = (sdb.fit(path, target="bad") for path in (sheet, signs))
    for card, rows in ((on_sheet, signs), (on_signs, sheet), (on_signs, stored)):
        with pytest.raises(ScorecardError, match=r"'rate'.*--percent"):
            card.score(rows)
    expected = on_sheet.score(sheet)
    assert on_sheet.score(signs, read={"percent": "fraction"}).equals(expected)
    assert on_signs.score(stored.assign(rate=(100 * stored["rate"]).round(1))).equals(on_signs.score(signs))
    as_fractions = sdb.fit(signs, target="bad", spec={"read": {"percent": "fraction"}})
    assert as_fractions.score(signs).equals(expected)
    assert as_fractions.score(sheet).equals(expected)


@pytest.mark.parametrize("copies", [1, 2], ids=["in Python", "in SQL"])
def test_a_batch_mostly_outside_the_training_range_is_pointed_out(rates, copies):
    rows = pd.concat([rates[0]] * copies)
    card = sdb.fit(rates[0], target="bad")
    with pytest.warns(
        ScorecardWarning, match=r"'rate' lies mostly outside its training range of 0\.05\d* to 0\.(3|29)"
    ):
        card.score(rows.assign(rate=100 * rows["rate"]))
    with pytest.warns(ScorecardWarning, match="'rate' lies mostly outside"):
        card.score(rows.assign(rate=rows["rate"] / 100))

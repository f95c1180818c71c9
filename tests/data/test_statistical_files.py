"""SAS, SPSS and Stata files: their batches, labels, dates and special missing values."""

from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import scorecard_db as sdb
from scorecard_db import ScorecardError
from scorecard_db.data.sources import statistical
from tests.data.test_source_files import values_of

ROWS = pd.DataFrame(
    {
        "income": [None, None, 1.5, 2.0, 3.25],
        "home": ["own", "", "rent", "own", "NA"],
        "applied": [None, None, date(1970, 1, 2), date(1969, 12, 31), date(1971, 1, 1)],
    }
)
WRITERS = {"sav": "write_sav", "zsav": "write_sav", "dta": "write_dta", "xpt": "write_xport", "por": "write_por"}


@pytest.mark.parametrize("ending", WRITERS)
def test_a_file_has_the_values_of_its_frame_in_batches_of_any_size(tmp_path, ending, monkeypatch):
    getattr(pyreadstat, WRITERS[ending])(ROWS, path := str(tmp_path / f"loans.{ending}"))
    assert values_of(path, list(ROWS)) == values_of(ROWS)
    monkeypatch.setattr(statistical, "_CELLS_A_BATCH", 6)
    assert values_of(path, list(ROWS)) == values_of(ROWS)


def loans(codes):
    """Two kinds of missing score, one much riskier than the other."""
    random = np.random.default_rng(0)
    kind, score = random.integers(5, size=2_000), random.integers(300, 800, 2_000).astype(float)
    bad = random.random(2_000) < np.select([kind == 0, kind == 1], [0.6, 0.03], (850 - score) / 2_000)
    cells = [codes[each] if each < 2 else number for each, number in zip(kind, score.tolist(), strict=True)]
    return pd.DataFrame({"bureau": cells, "bad": bad.astype(float)})


def test_stata_letters_are_special_bins_and_labels_are_descriptions(tmp_path, monkeypatch):
    monkeypatch.setattr(statistical, "_CELLS_A_BATCH", 1_500)
    rows, path = loans("ab").astype(object), str(tmp_path / "loans.dta")
    rows.loc[0, "bad"] = "a"
    letters = {"bureau": list("abc"), "bad": ["a"]}
    pyreadstat.write_dta(rows, path, column_labels=["Bureau score", None], missing_user_values=letters)
    card = sdb.fit(path, target="bad")
    points = card.table("bureau").set_index("bin")["points"]
    assert points["special .A"] < points["special .B"] - 50
    assert card.record.variables[0].description == "Bureau score"
    assert card.record.population.rows == len(rows) - 1
    assert sdb.fit(path, target="bad", spec=card.spec).compare(card).same
    pyreadstat.write_dta(pd.DataFrame({"bureau": ["a", "b", "c", 500.0]}), path, missing_user_values=letters)
    scored = card.score(path, points=True, keep="bureau")
    assert scored["points_bureau"][:3].tolist() == points[["special .A", "special .B", "missing"]].tolist()
    assert scored["bureau"].isna().tolist() == [True, True, True, False]


def test_spss_missing_values_are_special_bins(tmp_path):
    rows, path = loans([555.5, 556.5]), str(tmp_path / "loans.sav")
    pyreadstat.write_sav(rows, path, missing_ranges={"bureau": [555.5, 556.5]})
    card = sdb.fit(path, target="bad", spec={"holdout": {"share": 0.2}})
    assert {"special 555.5", "special 556.5"} <= set(card.table("bureau")["bin"])
    assert card.score(path, keep="bureau").equals(card.score(rows, keep="bureau"))


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, ending):
    getattr(pyreadstat, WRITERS[ending])(loans([1.0, 2.0]), str(path := tmp_path / f"loans.{ending}"))
    path.write_bytes(path.read_bytes()[:9_000])
    with pytest.raises(ScorecardError, match=f"loans.{ending}"):
        values_of(path)


def test_trees_take_letters_as_missing_and_reject_inference_keeps_them(tmp_path):
    rows, path = loans("ab"), str(tmp_path / "loans.dta")
    pyreadstat.write_dta(rows, path, missing_user_values={"bureau": list("ab")})
    plain = rows.assign(bureau=pd.to_numeric(rows["bureau"], errors="coerce"))
    from_file, from_frame = (sdb.boost(source, target="bad", rounds=3).score(source) for source in (path, plain))
    assert from_file.equals(from_frame)
    assert "special .A" in sdb.infer_rejects(path, target="bad", rejects=path).table("bureau")["bin"].tolist()

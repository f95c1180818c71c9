"""The profile of a table, against pandas and against `bin`."""

import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb


def awkward_book():
    loans = sdb.loan_book(4_000)[["id", "applied", "age", "income", "bureau_score", "utilisation", "home", "bad"]]
    return loans.assign(
        age=loans["age"] + 15 * (loans["applied"] >= "2024-10-01"),
        savings=loans["income"] / 3,
        rent=loans["utilisation"].mask(loans.index % 25 == 0),
        children=(loans.index % 4).astype(str).where(loans.index != 7, "#REF!"),
        bad=loans["bad"].mask(loans["applied"] >= "2024-12-01"),
    )


@pytest.fixture(scope="module")
def loans():
    return awkward_book()


@pytest.fixture(scope="module")
def found(loans):
    return sdb.profile(loans.assign(tags=[[1]] * len(loans)), "bad", by="applied", period="quarter").set_index("column")


def test_every_row_is_counted_whether_or_not_it_has_a_label(loans, found):
    assert found.index.tolist() == [*loans, "tags"]
    assert found["missing"][:-1].tolist() == pytest.approx(loans.isna().mean().tolist())
    assert found["distinct"][:-1].tolist() == loans.nunique().tolist()
    shares = loans["home"].value_counts(normalize=True)[:3]
    assert found.loc["home", "commonest"] == ", ".join(f"{home} ({share:.0%})" for home, share in shares.items())


def test_types_are_those_of_a_fit_and_what_it_would_refuse_has_a_note(found):
    types = {"applied": "date", "age": "number", "home": "text", "children": "mixed", "tags": "other"}
    assert found["type"][list(types)].to_dict() == types
    notes = {"id": "identifier", "applied": "from 2023-01-01 to 2024-12-31", "children": "'#REF!'", "bad": "the target"}
    assert all(words in found.loc[name, "note"] for name, words in notes.items())


@pytest.mark.parametrize("name", ["age", "income", "bureau_score"])
def test_quantiles_and_outliers_leave_out_the_codes(loans, found, name):
    values = loans[name][loans[name] >= 0]
    expected = values.quantile([0, 0.01, 0.25, 0.5, 0.75, 0.99, 1], interpolation="nearest").tolist()
    row = found.loc[name]
    assert row["min":"max"].tolist() == pytest.approx(expected, rel=0.01)
    assert row["outliers"] == pytest.approx((values > 4 * row["p75"] - 3 * row["p25"]).sum(), abs=1)
    assert row["codes"] == ("-1" if name == "bureau_score" else "")


def test_the_iv_is_that_of_bin_with_weights_and_for_a_continuous_target(loans, found):
    names = ["age", "bureau_score", "home"]
    expected = sdb.bin(loans, target="bad", include=names).summary().set_index("variable")["iv"]
    assert found["iv"][names].tolist() == pytest.approx(expected[names].tolist())
    options = {"target": "income", "weight": "utilisation", "include": names, "spec": {"model": {"loss": "linear"}}}
    expected = sdb.bin(loans, **options).summary().set_index("variable")["iv"]
    assert sdb.profile(loans, **options)["iv"].tolist() == pytest.approx(expected[names].tolist())


def test_drift_finds_the_period_that_differs(found):
    assert found.loc["age", "drift_period"] == "2024-Q4"
    assert found.loc["age", "drift"] > 0.5 > 0.1 > found.loc["home", "drift"]


def test_drift_is_the_psi_of_one_period_against_the_others():
    rows = pd.DataFrame({"x": ["a"] * 300 + ["b"] * 100 + ["a"] * 100 + ["b"] * 100, "year": [1] * 400 + [2] * 200})
    drift = sdb.profile(rows, by="year")["drift"][0]
    assert drift == pytest.approx(0.25 * np.log(0.75 / 0.5) - 0.25 * np.log(0.25 / 0.5))


def test_columns_that_go_missing_together_name_each_other(found):
    assert found["missing_with"][found["missing_with"] != ""].to_dict() == {"income": "savings", "savings": "income"}


def test_the_command_prints_the_profile_and_writes_it(tmp_path, cli):
    (tmp_path / "a.csv").write_text("=x,home\n" + "1,own\n2.5,rent\nNA,own\n" * 9)
    result = cli("profile", tmp_path / "a.csv", "--out", tmp_path / "profile.csv")
    assert result.out.splitlines()[1].split()[:7] == ["=x", "number", "0.3333", "2", "1", "1", "2.5000"]
    assert "commonest: own (67%), rent (33%)" in result.out
    assert pd.read_csv(tmp_path / "profile.csv")["column"].tolist() == ["'=x", "home"]

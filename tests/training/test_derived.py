"""A derived characteristic does all that a column does, from the raw columns."""

import duckdb
import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb

ROWS = 4_000
EXPRESSIONS = {
    "debt_to_income": "debt / income",
    "age": "DATEDIFF('year', born, applied)",
    "area": "LEFT(postcode, 2)",
    "thin_renter": "trades < 3 AND home = 'rent'",
}
SPEC = {
    "include": [*EXPRESSIONS, "home"],
    "variables": {name: {"expression": text} for name, text in EXPRESSIONS.items()},
}


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "id": range(ROWS),
            "debt": random.integers(0, 30_000, ROWS),
            "income": random.integers(10_000, 90_000, ROWS),
            "born": pd.Timestamp("1950-01-01") + pd.to_timedelta(random.integers(0, 19_000, ROWS), "D"),
            "applied": pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 500, ROWS), "D"),
            "postcode": random.choice(["LS1 4AP", "LS9 2BB", "yo1 7HH", "YO8 4QH", "BS2 0JA"], ROWS),
            "trades": random.integers(0, 8, ROWS),
            "home": random.choice(["own", "Rent", "parents"], ROWS),
        }
    )
    rows.loc[:59, "income"], rows.loc[60:199, "income"] = 0, -999_999
    known = by_pandas(rows)
    risk = 1.2 * known["debt_to_income"].fillna(1) - 0.03 * known["age"] + known["thin_renter"]
    risk += 0.7 * (known["area"] == "YO") + 0.6 * (rows["home"] == "parents")
    return rows.assign(bad=(random.random(ROWS) < 1 / (1 + np.exp(1 - risk))).astype(int))


def by_pandas(rows):
    born, applied = rows["born"].dt, rows["applied"].dt
    return rows.assign(
        debt_to_income=rows["debt"] / rows["income"].where(rows["income"] > 0),
        age=applied.year - born.year - (applied.strftime("%m%d") < born.strftime("%m%d")),
        area=rows["postcode"].str[:2].str.upper(),
        thin_renter=(rows["trades"] < 3) & (rows["home"] == "Rent"),
    )


@pytest.fixture(scope="module")
def card(loans):
    return sdb.fit(loans, target="bad", spec=SPEC)


@pytest.fixture(scope="module")
def twin(loans):
    """The same card from columns that pandas derived."""
    return sdb.fit(by_pandas(loans), target="bad", include=SPEC["include"])


def test_the_card_is_that_of_the_derived_columns(loans, card, twin):
    assert sorted(card.variables) == sorted(SPEC["include"])
    assert sorted(card.inputs) == ["applied", "born", "debt", "home", "income", "postcode", "trades"]
    columns = ["variable", "bin_id", "count", "points"]
    pd.testing.assert_frame_equal(card.table()[columns], twin.table()[columns])
    options = {"points": True, "reasons": 2}
    pd.testing.assert_frame_equal(card.score(loans, **options), twin.score(by_pandas(loans), **options))


def test_every_route_gives_the_same_scores(loans, card, tmp_path):
    expected, con = card.score(loans)["score"].tolist(), duckdb.connect()
    con.from_df(loans).create("loans")
    card.save(tmp_path / "card.json")
    loans.to_csv(tmp_path / "loans.csv", index=False)
    card.register(con, "by_macro")
    card.register_udf(con, "by_udf")
    for call in "by_macro(loans)", f"by_udf({', '.join(card.inputs)})":
        assert [score for (score,) in con.sql(f"SELECT {call} FROM loans").fetchall()] == expected
    assert con.sql(card.to_sql(source="loans")).df()["score"].tolist() == expected
    assert sdb.load(tmp_path / "card.json").score(tmp_path / "loans.csv")["score"].tolist() == expected
    assert card.score(loans.head(300).tail(250))["score"].tolist() == expected[50:300]
    assert [card.score_one(row)["score"] for row in loans[50:70].to_dict("records")] == expected[50:70]
    renamed = loans.rename(columns={"debt": "owed"})
    assert card.score(renamed, columns={"debt": "owed"})["score"].tolist() == expected


def test_its_spec_fits_it_again(loans, card):
    assert card.spec.variables["income"].special == (-999_999,)
    pd.testing.assert_frame_equal(sdb.fit(loans, target="bad", spec=card.spec).table(), card.table(), atol=1e-6)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("= (-999999e0)", "= (-99999e0)"), ("< 3e0", "<= 3e0"), ("/ 1200e0", "/ 1201e0"), ("1, 2)", "1, 3)")],
)
def test_verify_finds_a_fault_in_the_derivation(card, right, wrong):
    sql = card.to_sql(source="loans", keep="id", points=True)
    assert right in sql
    assert not card.verify(sql=sql.replace(right, wrong), source="loans", keep="id")


def test_verify_passes_the_card_s_own_sql(card):
    assert card.verify(sql=card.to_sql(source="loans", keep="id"), source="loans", keep="id")


def test_verify_finds_a_cut_that_is_a_hair_off(card):
    cut = next(each for each in card.record.variables if each.name == "debt_to_income").binning.cuts[0]
    sql = card.to_sql(source="loans", keep="id").replace(f"< {cut}e0", f"< {cut + 1e-12}e0")
    assert not card.verify(sql=sql, source="loans", keep="id")


@pytest.mark.filterwarnings("ignore:.*is not the table that the card was fitted on")
def test_validation_reads_the_raw_columns(loans, card, twin, tmp_path):
    later = loans.assign(debt=loans["debt"] * 1.5)
    pd.testing.assert_frame_equal(card.stability(later), twin.stability(by_pandas(later)))
    assert card.evaluate(later).gini == pytest.approx(twin.evaluate(by_pandas(later)).gini)
    card.report(tmp_path / "report.html", later)
    assert "debt / income" in (tmp_path / "report.html").read_text()
    assert "Derived as debt / income" in str(card)


def test_bin_tables_convert_the_raw_columns(loans):
    bins, twin = (
        sdb.bin(loans, target="bad", spec=SPEC),
        sdb.bin(by_pandas(loans), target="bad", include=SPEC["include"]),
    )
    expected = twin.convert(by_pandas(loans))
    pd.testing.assert_frame_equal(bins.convert(loans), expected)
    pd.testing.assert_frame_equal(bins.convert(loans.tail(50)), expected.tail(50))


def test_a_valid_range_takes_its_column_s_place(loans):
    rows = loans.assign(trades=loans["trades"].mask(loans["id"] % 10 == 0, 55))[["trades", "home", "bad"]]
    banded = {"expression": "CASE WHEN trades BETWEEN 0 AND 20 THEN trades END", "cuts": [3]}
    spec = {"variables": {"trades": banded}, "constraints": [{"name": "trades", "=": ["0:0.25"]}]}
    card = sdb.fit(rows, target="bad", spec=spec)
    table = card.table("trades").set_index("bin_id")
    assert (table.loc[-1, "count"], table.loc[0, "weight"]) == (ROWS / 10, pytest.approx(0.25))
    assert sorted(card.inputs) == sorted(card.variables)


def test_one_expression_may_use_another_and_the_spec_s_codes(loans):
    variables = {"Spare": {"expression": "trades - 7"}, "twice": {"expression": "2 * spare", "cuts": [-5]}}
    spec = {"binning": {"special": [0, -2]}, "variables": variables, "selection": {"force": ["twice"]}}
    card = sdb.fit(loans, target="bad", include=["twice"], spec=spec)
    trades = loans["trades"]
    assert card.table()["count"].tolist() == [trades.between(1, 4).sum(), (trades > 4).sum(), (trades == 0).sum()]
    assert card.spec.variables["twice"].expression == "2 * (trades - 7)"


def test_a_protected_column_does_not_return_through_an_expression(loans):
    spec = {"protected": ["postcode"], "variables": {"area": {"expression": "LEFT(postcode, 2)"}}}
    card = sdb.fit(loans[["postcode", "home", "bad"]], target="bad", spec=spec)
    assert "derived from 'postcode'" in card.record.dropped["area"]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("dept / 2", "expression of 'x' names a column.*Did you mean 'debt'"),
        ("bad + debt", "the target"),
        ("x + 1", "itself"),
    ],
)
def test_refusals(loans, expression, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        sdb.fit(loans, target="bad", spec={"variables": {"x": {"expression": expression}}})

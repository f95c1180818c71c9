"""A segmented card equals the cards that are fitted on each segment's rows alone."""

import json

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import scorecard_db as sdb
from scorecard_db.model import file

SEGMENTS = [
    {"name": "thin file", "where": "trades < 3", "include": ["age", "income"]},
    {"name": "O'Neill's", "where": "channel = 'broker' -- by post"},
    {"name": "thick file", "binning": {"max_bins": 3}, "variables": {"age": {"reason": "Short history"}}},
]


def applicants(count, seed):
    """Age raises the risk of a thin file and lowers that of a thick one, which one card cannot show."""
    random = np.random.default_rng(seed)
    trades = np.where(random.random(count) < 0.05, np.nan, random.poisson(4, count))
    age, income = random.integers(20, 70, count), random.lognormal(10, 0.4, count).round(-2)
    arrears = np.where(trades < 3, np.nan, random.poisson(1, count))
    log_odds = -1.8 + np.where(trades < 3, 0.05, -0.05) * (age - 45) - 1.5 * np.log(income / 22_000)
    bad = random.random(count) < expit(log_odds + 0.5 * np.nan_to_num(arrears))
    channel = random.choice(["branch", "broker", None], count, p=[0.6, 0.3, 0.1])
    return pd.DataFrame(
        {"trades": trades, "age": age, "income": income, "arrears": arrears, "channel": channel, "bad": bad}
    )


def segment_of(rows):
    return np.select([rows["trades"] < 3, rows["channel"] == "broker"], ["thin file", "O'Neill's"], "thick file")


ROWS, OTHERS = applicants(8_000, 0), applicants(1_500, 1)


@pytest.fixture(scope="module")
def segmented():
    return sdb.fit(ROWS, target="bad", spec={"segments": SEGMENTS})


@pytest.mark.filterwarnings("error")
def test_each_row_gets_the_results_of_a_card_fitted_on_its_segment_alone(segmented):
    scores = segmented.score(OTHERS, points=True, reasons=2)
    assert scores["segment"].tolist() == segment_of(OTHERS).tolist()
    for keys in SEGMENTS:
        spec = {key: value for key, value in keys.items() if key not in ("name", "where")}
        alone = sdb.fit(ROWS[segment_of(ROWS) == keys["name"]], target="bad", spec=spec)
        expected = alone.score(OTHERS[segment_of(OTHERS) == keys["name"]], points=True, reasons=2)
        pd.testing.assert_frame_equal(scores.loc[expected.index, expected.columns], expected)
        assert segmented.segments[keys["name"]].table().equals(alone.table())
    one = segmented.score_one(OTHERS.iloc[0].to_dict(), points=True, reasons=2)
    assert {name: value for name, value in one.items() if value is not None} == pytest.approx(
        scores.iloc[0].dropna().to_dict()
    )


def test_the_fit_says_what_segmenting_gained(segmented):
    (notice,) = (each for each in segmented.notices if "Over one card" in each)
    assert "trial fit" in notice and float(notice.split("Gini of ")[1].split()[0]) > 0.05
    held_out = {"holdout": {"share": 0.3}}
    figures = sdb.fit(ROWS, target="bad", spec=held_out | {"segments": SEGMENTS}).performance().set_index("sample")
    single = sdb.fit(ROWS, target="bad", spec=held_out).performance().set_index("sample")
    assert figures.loc["test, one card", "gini"] == pytest.approx(single.loc["test", "gini"])


def test_the_table_and_the_printed_card_show_every_segment(segmented):
    table = segmented.table()
    bases = table[table["variable"] == "segment"].set_index("segment")["points"].to_dict()
    assert bases == {name: card.base_points for name, card in segmented.segments.items()}
    assert set(segmented.table("age")["segment"]) == set(segmented.summary()["segment"]) == set(bases)
    assert all(f"Segment {name}" in repr(segmented) for name in bases)
    assert set(segmented.inputs) == {"trades", "channel", "age", "income", "arrears"}


@pytest.mark.parametrize("name", ["spec.toml", "spec.json"])
def test_the_pinned_spec_fits_it_again(segmented, tmp_path, name):
    segmented.save_spec(tmp_path / name)
    again = sdb.fit(ROWS, target="bad", spec=tmp_path / name)
    assert again.score(OTHERS, reasons=2).equals(segmented.score(OTHERS, reasons=2))
    assert segmented.compare(again).variables.empty


def test_monitoring_has_the_segments_shares(segmented):
    status = segmented.stability(OTHERS[segment_of(OTHERS) != "thin file"]).set_index("variable")["psi"]
    assert status["segment"] > 0.25 and status["age [thick file]"] < 0.1
    in_sql = duckdb.sql(segmented.stability_sql(source="OTHERS")).df().set_index("variable")["psi"]
    assert in_sql.to_dict() == pytest.approx(segmented.stability(OTHERS).set_index("variable")["psi"].to_dict())


def test_verify_tries_every_cut_in_its_own_segment(segmented):
    for at, segment in enumerate(segmented.record.segments):
        document = json.loads(file.dumps(segmented.record))
        (income,) = (each for each in document["segments"][at]["card"]["variables"] if each["name"] == "income")
        income["binning"]["cuts"][0] -= 1
        with pytest.warns(sdb.ScorecardWarning, match="edited by hand"):
            wrong = sdb.Scorecard(file.loads(json.dumps(document)))
        assert not segmented.verify(sql=wrong.to_sql(source="loans", keep="id"), source="loans", keep="id"), (
            segment.name
        )


def test_oversampling_is_corrected_alike_in_every_segment():
    plain, corrected = (
        sdb.fit(ROWS, target="bad", spec={"segments": SEGMENTS, "scale": {"round": False} | more}).score(OTHERS)
        for more in ({}, {"population_bad_rate": 0.02})
    )
    moved = logit(corrected["probability"]) - logit(plain["probability"])
    np.testing.assert_allclose(moved, logit(0.02) - logit(ROWS["bad"].mean()))


@pytest.mark.parametrize(
    ("first", "spec", "message"),
    [
        ({"where": None}, {}, "each segment needs a where"),
        ({"name": "B"}, {}, "same name"),
        ({"scale": {"pdo": 40}}, {}, "one for all the segments"),
        ({"binning": {"max_bin": 3}}, {}, "segment 'a'.*max_bins"),
        ({"where": "trades + 1"}, {}, "must be a condition"),
        ({"where": "trades < 3 THEN 'b' WHEN age > 1"}, {}, "cannot be read"),
        ({"where": "bad = 1"}, {}, "the target"),
        ({"where": "trades < 0"}, {}, "in the segment 'a'"),
        ({}, {"protected": ["trades"]}, "protected"),
        ({}, {"scale": {"range": [300, 850]}}, "its own scale"),
    ],
)
def test_refusals(first, spec, message):
    segments = [{"name": "a", "where": "trades < 3"} | first, {"name": "b"}]
    with pytest.raises(sdb.ScorecardError, match=f"(?s){message}"):
        sdb.fit(OTHERS, target="bad", spec=spec | {"segments": segments})


@pytest.mark.parametrize("call", [sdb.bin, sdb.boost])
def test_what_has_no_segments_refuses_them(call):
    with pytest.raises(sdb.ScorecardError, match="segments are for fit"):
        call(OTHERS, target="bad", spec={"segments": SEGMENTS})


def test_one_wording_cannot_have_a_code_for_each_segment():
    segments = [each | {"reasons": {"codes": {"age": f"R{at}"}}} for at, each in enumerate(SEGMENTS)]
    with pytest.raises(sdb.ScorecardError, match="'age' has the codes 'R0' and 'R1'"):
        sdb.fit(ROWS, target="bad", spec={"segments": segments})


def test_codes_that_only_the_segments_declare_keep_their_spelling_in_a_file(tmp_path):
    rows = OTHERS[["trades", "bad"]].assign(sector=np.where(OTHERS["income"] < 22_000, "47.10", "47.1"))
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    keys = {"include": ["sector"], "variables": {"sector": {"type": "categorical"}}}
    segments = [{"name": "thin", "where": "trades < 3"} | keys, {"name": "thick"} | keys]
    card = sdb.fit(path, target="bad", spec={"segments": segments})
    assert {"47.1", "47.10"} <= set(card.table()["bin"])
    assert sdb.fit(path, target="bad", spec=card.spec).score(path).equals(card.score(path))


@pytest.mark.parametrize("edited", ["base points", "scale"])
def test_a_file_whose_segment_disagrees_with_the_whole_card_is_refused(segmented, edited):
    document = json.loads(file.dumps(segmented.record))
    own = document["segments"][0]["card"]
    own |= {"scale": own["scale"] | {"pdo": 40}} if edited == "scale" else {"base_points": own["base_points"] + 5}
    with pytest.raises(sdb.ScorecardError, match=edited):
        file.loads(json.dumps(document))

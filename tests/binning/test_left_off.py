"""Columns that stay off a card unless the user names them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import scorecard_db as sdb
from scorecard_db.binning.left_off import protected_attribute, sensitive_attribute

RNG = np.random.default_rng(0)
SIZE = 3_000
X = RNG.normal(size=SIZE)
BAD = RNG.random(SIZE) < expit(X - 1)


def reasons(found):
    return found.dropped().set_index("variable").reason.to_dict()


def test_dates_and_periods_are_left_off_in_any_spelling():
    day = pd.Timestamp("2021-01-01") + pd.to_timedelta(RNG.integers(0, 1_000, SIZE), unit="D")
    numbers = ["%Y%m%d", "%Y%m", "%Y", "%d%m%Y", "%m%d%Y", "%y%m%d", "%Y%m%d%H%M%S", "%Y%j", "%m%Y", "%y%m", "%G%V"]
    texts = [
        "%Y-%m",
        "%m/%Y",
        "%b-%y",
        "%B %Y",
        "%G-W%V",
        "%YM%m",
        "FY%y",
        "%d.%m.%y",
        "%a, %d %b %Y",
        "%Y %b",
        "%Y_%m",
    ]
    columns = [day.strftime(each).astype("int64") for each in numbers] + [day.strftime(each) for each in texts]
    seconds, quarter = (day - pd.Timestamp(0)) // pd.Timedelta("1s"), day.quarter.astype(str)
    columns += [seconds, seconds * 1_000, day.year * 10 + day.quarter, day.to_period("Q").astype(str)]
    columns += [
        "Q" + quarter + day.strftime(" %Y"),
        np.where(X > 1, 0, columns[0]),
        np.where(X > 1, 99999999, columns[0]),
    ]
    columns += [day.year + (day.month - 1) / 12, day.strftime("%Y.%m").astype(float)]
    frame = pd.DataFrame(dict(enumerate(map(np.asarray, columns)))).add_prefix("c")
    frame = frame.assign(open_date=seconds // 86_400 + 25_569, x=X, bad=BAD)
    bins = sdb.bin(frame, target="bad")
    assert bins.variables == ["x"]
    assert all("date" in reason for reason in reasons(bins).values())
    assert sdb.bin(frame, target="bad", include=["c1", "c11"]).variables == ["c1", "c11"]


def test_amounts_durations_and_bands_are_not_taken_for_dates():
    columns = {
        "income": RNG.integers(20_000, 59_000, SIZE),
        "annual_income_year": RNG.integers(1_500, 2_600, SIZE),
        "months_since_open_date": RNG.integers(0, 300, SIZE),
        "days_since_issued": RNG.integers(1, 9_000, SIZE),
        "age_days": RNG.integers(7_500, 25_000, SIZE),
        "limit": RNG.choice([200_000, 200_100, 205_000, 210_000], SIZE),
        "deposit": RNG.choice([1_900, 1_950, 2_000], SIZE),
        "month": RNG.choice(["may", "jun", "jul"], SIZE),
        "band": RNG.choice(["10-12", "1-2", "2000-3000", "600-604"], SIZE),
        "term": RNG.choice(["36 months", "60 months"], SIZE),
    }
    assert reasons(sdb.bin(pd.DataFrame(columns).assign(bad=BAD), target="bad")) == {}


@pytest.mark.parametrize("encoding", ["dummy", "woe"])
def test_of_copies_in_other_units_the_finest_stays(encoding):
    days = np.where(RNG.random(SIZE) < 0.1, np.nan, (2_500 + 700 * X).round().clip(0))
    columns = {"years": days // 365, "days": days, "before": -days / 30, "near": days + 250 * RNG.normal(size=SIZE)}
    frame, spec = pd.DataFrame(columns).assign(bad=BAD), {"model": {"encoding": encoding}}
    copied = {
        name for name, why in reasons(sdb.fit(frame, target="bad", spec=spec)).items() if "copy of 'days', perh" in why
    }
    assert copied == {"years", "before"}
    forced = sdb.fit(frame, target="bad", spec=spec | {"selection": {"force": ["years"]}})
    assert "copy of 'years'" in reasons(forced)["days"]


def test_names_that_say_a_protected_attribute():
    protected = "SEX CODE_GENDER applicantSex personal_status_and_sex is_female Race1 ethnic_group Religion Género"
    innocent = "essex_branch trace_id grace_days embrace amount sexton_fee good_faith_estimate"
    assert all(map(protected_attribute, protected.split()))
    assert [name for name in innocent.split() if protected_attribute(name)] == []
    assert all(map(sensitive_attribute, ["MARRIAGE", "marital_status", "NAME_FAMILY_STATUS", "foreign_worker"]))


def test_protected_columns_need_include_and_sensitive_ones_get_a_notice():
    group = np.where(X + RNG.normal(size=SIZE) > 0, "a", "b")
    frame = pd.DataFrame({"Gender": group, "tribe": group, "marital": group, "bad": BAD})
    card = sdb.fit(frame, target="bad", spec={"protected": ["Tribe"]})
    assert card.variables == ["marital"]
    assert "holds sex" in reasons(card)["Gender"]
    assert "listed as protected" in reasons(card)["tribe"]
    assert "marital status" in card.notices[0]
    assert "protected" in sdb.fit(frame, target="bad", include="tribe", spec={"protected": ["tribe"]}).notices[0]
    with pytest.raises(sdb.ScorecardError, match="no column 'trib'"):
        sdb.fit(frame, target="bad", spec={"protected": ["trib"]})

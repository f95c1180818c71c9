"""Special codes, and the labels of bins."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import scorecard_db as sdb

RNG = np.random.default_rng(0)
SIZE = 4_000


def coded(values, codes, share=0.1):
    return np.where(RNG.random(SIZE) < share, RNG.choice(codes, SIZE), values)


def labels(found, name, query="bin_id != -1"):
    return found.table().query(f"variable == '{name}' and {query}").bin.tolist()


def test_evident_codes_get_bins_and_measurements_do_not():
    columns = {
        "months": (coded(RNG.integers(0, 60, SIZE), [-7, -8, -9]), "-7 -8 -9"),
        "few": (coded(RNG.integers(0, 3, SIZE), [-8], 0.002), "-8"),
        "late": (coded(RNG.poisson(0.4, SIZE), [96, 98], 0.01), "96 98"),
        "income": (coded(RNG.lognormal(5, 1, SIZE).round(), [99_999_999]), "99999999"),
        "score": (coded(RNG.integers(300, 850, SIZE), [0, -1]), "0 -1"),
        "ratio": (coded(RNG.random(SIZE), [-1]), "-1"),
        "enquiries": (coded(RNG.poisson(3, SIZE), [-1]), "-1"),
        "change": (RNG.normal(3, 2, SIZE).round().clip(-2), ""),
        "steps": (RNG.choice([-10, -5, 0, 5, 10, 15, 20], SIZE), ""),
        "percent": (RNG.integers(0, 100, SIZE), ""),
        "balance": (coded(RNG.lognormal(7, 1, SIZE).round(), [-12, -340, -7], 0.002), ""),
    }
    frame = pd.DataFrame({name: values for name, (values, _) in columns.items()}).assign(bad=RNG.random(SIZE) < 0.2)
    bins = sdb.bin(frame, target="bad")
    found = {name: " ".join(labels(bins, name, "bin_id <= -3")).replace("special ", "") for name in columns}
    assert found == {name: codes for name, (_, codes) in columns.items()}
    assert len([notice for notice in bins.notices if "special codes" in notice]) == 1
    assert (sdb.bin(frame, target="bad", spec={"binning": {"special": []}}).table().bin_id > -3).all()


def test_codes_are_pooled_labelled_and_declared_once(tmp_path):
    months, home = coded(RNG.integers(0, 60, SIZE), [-7, -8, -9, 999], 0.3), RNG.choice(["own", "rent"], SIZE)
    margin = np.where(months < 0, -1, -months / 30) + (home == "rent")
    frame = pd.DataFrame({"months": months, "home": home, "bad": RNG.random(SIZE) < expit(margin)})
    binning = {"special": [-9, [-7, -8]], "special_labels": {"-9": "No file"}, "special_points": ["worst", "fit"]}
    card = sdb.fit(frame, target="bad", spec={"binning": binning})
    assert labels(card, "months", "bin_id <= -3") == ["No file (-9)", "special -7, -8", "special 999"]
    assert labels(card, "home", "bin_id <= -3") == []
    assert card.table("months").set_index("bin_id").rows[-4] == np.isin(months, [-7, -8]).sum()
    assert card.score(pd.DataFrame({"months": [-7, -8], "home": "own"})).score.nunique() == 1
    assert card.verify()
    card.save_spec(tmp_path / "spec.toml")
    pd.testing.assert_frame_equal(
        sdb.fit(frame, target="bad", spec=tmp_path / "spec.toml").table(), card.table(), atol=1e-6
    )


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        (RNG.poisson(2, SIZE), {"cuts": [1, 2, 5]}, ["0", "1", "2 to 4", "5 or more"]),
        (RNG.poisson(2, SIZE), {"cuts": [0, 1, 4], "closed": "right"}, ["0", "1", "2 to 4", "5 or more"]),
        (RNG.poisson(2, SIZE), {"cuts": [2.5, 2.7]}, ["0 to 2", "[2.5, 2.7)", "3 or more"]),
        (RNG.integers(-5, 9, SIZE), {"cuts": [0]}, ["-1 or less", "0 or more"]),
        (RNG.integers(0, 2, SIZE), {"cuts": [1]}, ["0", "1"]),
        (RNG.integers(18, 80, SIZE), {"cuts": [25]}, ["(-inf, 25)", "[25, inf)"]),
        (coded(RNG.random(SIZE) + 2e-6, [0]), {"cuts": [1e-6, 0.5]}, ["0", "(0, 0.5)", "[0.5, inf)"]),
        (RNG.random(SIZE) * 1e-5, {"cuts": [1e-6]}, ["(-inf, 0.000001)", "[0.000001, inf)"]),
    ],
)
def test_labels_read_naturally(values, options, expected):
    assert labels(sdb.bin(pd.DataFrame({"x": values}), spec={"variables": {"x": options}}), "x") == expected


def test_whole_numbers_that_look_like_categories_are_pointed_out():
    kind, count = RNG.integers(1, 13, (2, SIZE))
    margin = RNG.permutation(np.linspace(-1.5, 1.5, 12))[kind - 1] + count / 6 - 2
    frame = pd.DataFrame({"kind": kind, "count": count, "bad": RNG.random(SIZE) < expit(margin)})
    (notice,) = [each for each in sdb.bin(frame, target="bad").notices if "category" in each]
    assert '[variables.kind] in the spec: type = "categorical"' in notice

"""A spec as a dict, as TOML and as JSON."""

import json
import random
import tomllib
from pathlib import Path

import numpy as np
import pytest

import scorecard_db as sdb
from scorecard_db.engines import QueryError
from scorecard_db.spec.file import read_spec
from tests.damage import damaged

TOML = """
constraints = [{ name = "age", ">" = [[0, 1, 2]] }]

[model]
encoding = "dummy"
solver = "auto"
penalty = "auto"

[binning]
method = "optimal"
max_bins = 6
min_share = 0.02
shape = "auto"
missing = "fit"

[variables.age]
cuts = [25, 35]
special = [-1]
special_points = ["neutral"]

[variables.home]
groups = [["own", "mortgage"], ["rent"]]
other = 0
reason = "Tenure"

[selection]
criterion = "marginal"
entry = 1e-4
force = ["age"]

[scale]
points = 600
odds = 50
pdo = 20
round = true

[reasons]
cutoff = 550

[holdout]
share = 0.2
"""


@pytest.fixture
def document():
    return tomllib.loads(TOML)


def test_every_form_gives_the_same_spec(tmp_path, document):
    (tmp_path / "a.toml").write_text(TOML)
    (tmp_path / "windows.toml").write_text(TOML, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "a.JSON").write_text(json.dumps(document))
    (tmp_path / "rules.json").write_text(json.dumps(document["constraints"][0]))
    (tmp_path / "linked.json").write_text(json.dumps(document | {"constraints": "rules.json"}))
    expected = sdb.Spec.model_validate(document)
    assert expected.variables["age"].cuts == (25, 35)
    for given in (
        document,
        expected,
        *(tmp_path / name for name in ("a.toml", "windows.toml", "a.JSON", "linked.json")),
    ):
        assert read_spec(given) == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"binning": {"max_bin": 5}}, "binning.max_bin: no such key. Did you mean 'max_bins'"),
        ({"variables": {"age": {"cut": [1]}}}, "variables.age.cut: no such key. Did you mean 'cuts'"),
        ({"variables": {"read": {"cut": [1]}}}, "Did you mean 'cuts'"),
        ({"max_bins": 5}, r"max_bins: no such key. It belongs under \[binning\]"),
        ({"model": {"encoding": "WOE"}}, "model.encoding is 'WOE': it should be 'dummy', 'woe' or 'raw'"),
        ({"model": {"penalty": "high"}}, "model.penalty is 'high': it should be 'auto', or it should be a number"),
        ({"variables": {"age": {"cuts": [1, "x"]}}}, r"variables.age.cuts\[1\] is 'x'"),
        ({"variables": {"age": {"cuts": 5}}}, "cuts is 5: it should be a list"),
        ({"scale": {"pdo": float("inf")}}, "scale.pdo is inf"),
        ({"constraints": [{"<": [[0, 1]]}]}, r"constraints\[0\].name: this is needed"),
        ({"constraints": "nowhere.json"}, "cannot read the constraints file 'nowhere.json'"),
        ("nowhere.toml", "cannot read the spec file"),
        ([1], "spec= is a list"),
    ],
)
def test_a_wrong_spec_is_refused_with_the_key_and_the_remedy(given, message):
    with pytest.raises(sdb.ScorecardError, match=message):
        read_spec(given)


def test_numpy_values_are_ordinary_in_a_dict():
    given = {"variables": {"age": {"cuts": np.array([25, 35]), "special": [np.int64(-1)], "center": np.True_}}}
    assert read_spec(given) == read_spec({"variables": {"age": {"cuts": [25, 35], "special": [-1], "center": True}}})


def test_a_syntax_error_has_its_line(tmp_path):
    (tmp_path / "a.toml").write_text("[model]\nencoding = woe\n")
    with pytest.raises(sdb.ScorecardError, match=r"a\.toml' is not valid TOML.*line 2"):
        read_spec(tmp_path / "a.toml")


@pytest.mark.parametrize("name", ["pinned.toml", "pinned.json"])
def test_a_saved_spec_fits_the_card_again(folder, fitted, small_book, name):
    fitted.save_spec(name)
    assert read_spec(name) == fitted.spec
    assert sdb.fit(small_book, target="bad", spec=name).table()["points"].equals(fitted.table()["points"])


def test_the_saved_spec_shows_each_bin_and_can_be_edited(folder, fitted, small_book):
    fitted.save_spec("pinned.toml")
    text = Path("pinned.toml").read_text()
    assert all(label in text for label in fitted.table()["bin"])
    Path("pinned.toml").write_text('constraints = [{ name = "home", "=" = ["0:10"], unit = "points" }]\n' + text)
    assert sdb.fit(small_book, target="bad", spec="pinned.toml").table("home")["points"][0] == 10


@pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning")
def test_any_damage_gives_a_refusal_or_a_finite_card(document, small_book):
    chance, fits, rows = random.Random(0), 0, small_book[["age", "home", "income", "bad"]][:600]
    for _ in range(100):
        spoiled, how = damaged(document, chance)
        try:
            card = sdb.fit(rows, target="bad", spec=spoiled)
            assert np.isfinite([card.base_points, *card.table()["points"]]).all(), how
            fits += 1
        except sdb.ScorecardError as refusal:
            assert not isinstance(refusal, QueryError), f"{how}: {refusal}"
        except Exception as error:
            raise AssertionError(how) from error
    assert 10 < fits < 90


@pytest.mark.parametrize("ends", [(-np.inf, np.inf), ("-inf", "+Infinity"), (-np.inf, None), (None, np.inf)], ids=str)
def test_cuts_may_be_written_with_their_infinite_ends(ends):
    cuts = [cut for cut in (ends[0], 30, 45, ends[1]) if cut is not None]
    assert read_spec({"variables": {"age": {"cuts": cuts}}}).variables["age"].cuts == (30, 45)
    with pytest.raises(sdb.ScorecardError, match="finite"):
        read_spec({"variables": {"age": {"cuts": [30, np.inf, 45]}}})


@pytest.mark.parametrize(
    "constraints",
    [
        [{"name": f"x{n}", "UP": ["0:1"] * 9_000} for n in range(5)],
        [{"name": "x", "UP": ["0:1"] * 6_000, "LO": ["0:0"] * 6_000}],
        [{"name": "x", "<": [list(range(200))] * 100}],
    ],
    ids=["variables", "keys", "chains"],
)
def test_the_limit_on_constraints_counts_them_all(constraints):
    with pytest.raises(sdb.ScorecardError, match="in all is past the limit of 10,000"):
        read_spec({"constraints": constraints})

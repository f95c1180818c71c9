"""What cannot be fitted is refused by name, and what went wrong in a fit never looks sound."""

import numpy as np
import pytest

import scorecard_db as sdb
from tests.training.fit_oracle import BINS, TARGETS, applicants

ROWS = applicants(800)
RISING = [{"name": "age", "<": [[0, 1]]}]


def fit(spec, rows=ROWS):
    target = TARGETS[spec.get("model", {}).get("loss", "logistic")]
    raw = spec.get("model", {}).get("encoding") == "raw"
    exclude = {"bad", "spend", "w"} - {target}
    return sdb.fit(rows, target=target, exclude=sorted(exclude), spec=({} if raw else {"variables": BINS}) | spec)


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ({"constraints": [{"name": "age", "<": [[0, 9]]}]}, ["age", "bin 9"]),
        ({"constraints": [{"name": "age", "=": ["-2:0"]}]}, ["age", "bin -2"]),
        ({"constraints": [{"name": "aeg", "<": [[0, 1]]}]}, ["aeg", "age"]),
        ({"constraints": [{"name": "age", "<=": [[0, 1]]}]}, ["<="]),
        ({"constraints": [{"name": "age", "=": ["3=0"]}]}, ["3=0"]),
        ({"constraints": [{"name": "age", "<": [[0, 1]], "=": ["0:0.5", "1:0.1"]}]}, ["age", "bin 0 <= bin 1", "0.5"]),
        ({"constraints": [{"name": "age", "UP": ["0:0"]}, {"name": "age", "LO": ["0:1"]}]}, ["<= 0", ">= 1"]),
        ({"constraints": [{"name": "home", "LO": ["0:0.1", "1:0.1", "2:0.1"]}]}, ["home", "cent"]),
        ({"constraints": RISING, "model": {"solver": "newton"}}, ["newton", "sqp"]),
        ({"constraints": RISING, "model": {"solver": "lbfgs"}}, ["lbfgs", "sqp"]),
        ({"variables": {"age": {"shape": "increasing"}}, "model": {"solver": "newton"}}, ["newton", "sqp"]),
        ({"constraints": RISING, "model": {"encoding": "woe"}}, ["age", "dummy"]),
        ({"constraints": RISING, "model": {"encoding": "raw"}}, ["age", "dummy"]),
        ({"constraints": [{"name": "age", "coefficient": {"min": 0}}]}, ["age", "woe"]),
        ({"selection": {"criterion": "score"}}, ["score", "woe"]),
        ({"selection": {"criterion": "f"}, "model": {"loss": "linear"}}, ["f", "woe"]),
        ({"selection": {"criterion": "f"}, "model": {"encoding": "woe"}}, ["f", "linear"]),
        ({"selection": {"criterion": "score"}, "model": {"encoding": "raw", "loss": "linear"}}, ["score", "logistic"]),
        ({"selection": {"criterion": "score", "entry": 5}, "model": {"encoding": "woe"}}, ["entry"]),
        ({"selection": {"criterion": "marginal", "force": ["incme"]}}, ["incme", "income"]),
        ({"model": {"solver": "adam"}}, ["solver", "sqp"]),
    ],
)
def test_refused_by_name(spec, named):
    with pytest.raises(sdb.ScorecardError) as refusal:
        fit(spec)
    assert [word for word in named if word not in str(refusal.value)] == []


def test_a_clash_names_only_the_constraints_that_clash():
    constraint = {"name": "grade", "<": [[0, 1], [5, 6]], "=": ["0:0.5", "1:0.1"], "UP": ["7:3"]}
    with pytest.raises(sdb.ScorecardError, match="bin 0 <= bin 1") as refusal:
        fit({"constraints": [constraint]})
    assert "bin 5" not in str(refusal.value)
    assert "bin 7" not in str(refusal.value)


def test_malformed_json_is_refused_with_its_place(tmp_path):
    path = tmp_path / "constraints.json"
    path.write_text('[{"name": "age",\n "<": [[0, 1]]')
    with pytest.raises(sdb.ScorecardError, match=r"(?s)constraints\.json.*line 2"):
        fit({"constraints": str(path)})


@pytest.mark.parametrize("solver", ["newton", "lbfgs", "sqp", "barrier"])
def test_separation_is_refused_by_variable(solver):
    rows = ROWS.assign(leak=ROWS["bad"] + np.linspace(0, 0.5, len(ROWS)))
    with pytest.raises(sdb.ScorecardError, match="leak"):
        fit({"model": {"encoding": "raw", "solver": solver}, "selection": {"criterion": "none"}}, rows)


@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize("direction", ["both", "backward"])
@pytest.mark.parametrize("criterion", ["score", "marginal"])
def test_selection_does_not_hide_separation(criterion, direction, complete):
    some_bads = ROWS["bad"] * (ROWS.index % 20 == 0)
    rows = ROWS.assign(leak=ROWS["bad"] + np.linspace(0, 0.5, len(ROWS)) if complete else some_bads)
    with pytest.raises(sdb.ScorecardError, match="leak"):
        fit({"model": {"encoding": "raw"}, "selection": {"criterion": criterion, "direction": direction}}, rows)


@pytest.mark.parametrize("encoding", ["dummy", "woe", "raw"])
def test_a_copied_column_is_reported_by_variable(encoding):
    spec = {"model": {"encoding": encoding, "penalty": 0}, "selection": {"criterion": "none"}}
    if encoding != "raw":
        spec["variables"] = BINS | {"twin": BINS["age"]}
    card = fit(spec, ROWS.assign(twin=ROWS["age"]))
    (left_out,) = {"age", "twin"} - set(card.variables)
    assert card.record.dropped[left_out]

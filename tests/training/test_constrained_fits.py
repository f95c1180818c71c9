"""Constrained cards against the KKT conditions, scipy and each other."""

import math
from itertools import combinations, pairwise

import numpy as np
import pytest

import scorecard_db as sdb
from tests.training.fit_oracle import BINS, TARGETS, DummyFit, applicants

ROWS = applicants()
EXAMPLE = {
    "name": "grade",
    "<": [[0, 1, 2, 3]],
    ">": [[4, 5, 6]],
    "=": ["3:0", "4:0.25"],
    "%": [["6:1.0", "7:1.0"]],
}
POINTS_PER_WEIGHT = -20 / math.log(2)


def fit(constraints=(), bins=BINS, loss="logistic", weight=None, **model):
    spec = {
        "constraints": list(constraints),
        "variables": bins,
        "model": {"penalty": 0, "loss": loss} | model,
        "selection": {"criterion": "none"},
    }
    return sdb.fit(ROWS, target=TARGETS[loss], weight=weight, include=list(bins), spec=spec)


def bins_of(card, name):
    return card.table().query("variable == @name").set_index("bin_id")


def assert_optimal(card, oracle):
    weights = oracle.read(card)
    oracle.assert_kkt(weights)
    assert weights == pytest.approx(oracle.solve(), abs=1e-5)


@pytest.mark.parametrize("loss", ["logistic", "linear"])
@pytest.mark.parametrize("solver", ["auto", "sqp", "barrier"])
def test_the_documented_example(solver, loss):
    assert_optimal(fit([EXAMPLE], loss=loss, solver=solver), DummyFit(ROWS, BINS, [EXAMPLE], loss))


@pytest.mark.parametrize("solver", ["sqp", "barrier"])
def test_constraints_hold_past_the_working_set(solver):
    card = fit([EXAMPLE], weight="w", solver=solver, working_set=1000)
    assert_optimal(card, DummyFit(ROWS, BINS, [EXAMPLE], weight="w"))


def test_order_and_equality_survive_rounding():
    points = bins_of(fit([EXAMPLE]), "grade")["points"]
    assert (points == points.round()).all()
    assert points[0] >= points[1] >= points[2] >= points[3] == 0
    assert points[4] <= points[5] <= points[6] == points[7]


def random_constraint(rng, name):
    ids = {"grade": range(8), "age": range(5), "income": range(-1, 4), "home": range(3)}[name]

    def some(count):
        return rng.choice(ids, count, replace=False).tolist()

    def valued():
        return [f"{some(1)[0]}:{rng.integers(-3, 4) / 10}"]

    keys = {
        "<": [some(3)],
        ">": [some(2)],
        "=": valued(),
        "UP": valued(),
        "LO": valued(),
        "%": [[f"{bin_id}:{rng.choice([-1, 1, 2])}" for bin_id in some(2)]],
        "difference": [{"bins": some(2), "min": -0.1, "max": 0.2}],
    }
    return {"name": name} | {key: value for key, value in keys.items() if rng.random() < 0.4}


@pytest.mark.parametrize("seed", range(18))
def test_random_constraints_give_the_optimum_or_are_refused_as_a_clash(seed):
    rng = np.random.default_rng(seed)
    constraints = [random_constraint(rng, name) for name in BINS]
    options = {"loss": "linear" if seed % 3 == 0 else "logistic", "weight": "w" if seed % 4 == 0 else None}
    oracle, solver = DummyFit(ROWS, BINS, constraints, **options), ["sqp", "barrier"][seed % 2]
    if oracle.feasible():
        assert_optimal(fit(constraints, solver=solver, **options), oracle)
    else:
        clashing = [name for name in BINS if not DummyFit(ROWS, {name: BINS[name]}, constraints).feasible()]
        with pytest.raises(sdb.ScorecardError, match="|".join(clashing)):
            fit(constraints, solver=solver, **options)


@pytest.mark.parametrize("loss", ["logistic", "linear"])
@pytest.mark.parametrize("encoding", ["dummy", "woe", "raw"])
def test_the_four_solvers_agree(encoding, loss):
    bins = {name: {} for name in BINS} if encoding == "raw" else BINS
    predictions = []
    for solver in ("newton", "lbfgs", "sqp", "barrier"):
        card = fit(bins=bins, loss=loss, encoding=encoding, solver=solver)
        assert solver in card.record.provenance["solver"]
        estimates = card.table()["weight"] if encoding == "dummy" else card.coefficients()["estimate"]
        predictions.append([card.record.intercept, *estimates])
    for first, second in combinations(predictions, 2):
        assert first == pytest.approx(second, abs=1e-6)


def test_centring_is_a_constraint_and_not_a_shift_afterwards():
    fixed = [{"name": "age", "=": ["0:0"]}]
    centred = fit(fixed)
    assert_optimal(centred, DummyFit(ROWS, BINS, fixed))
    free_bins = BINS | {"age": BINS["age"] | {"center": False}}
    free, oracle = fit(fixed, free_bins), DummyFit(ROWS, free_bins, fixed)
    assert_optimal(free, oracle)
    # Without centring, one fixed bin is only a choice of reference, and costs nothing.
    loss_of = oracle.regression.evaluate
    assert loss_of(oracle.read(free))[0] == pytest.approx(DummyFit(ROWS, BINS).least_loss(), abs=1e-10)
    assert loss_of(oracle.read(centred))[0] > loss_of(oracle.read(free))[0] + 1e-3


@pytest.mark.parametrize(("shape", "key"), [("increasing", "<"), ("decreasing", ">")])
def test_a_shape_binds_the_fitted_points_of_the_user_s_cuts(shape, key):
    card = fit(bins=BINS | {"grade": BINS["grade"] | {"shape": shape}})
    assert_optimal(card, DummyFit(ROWS, BINS, [{"name": "grade", key: [list(range(8))]}]))
    grade = bins_of(card, "grade").loc[range(8)]
    assert grade["points"].nunique() < 8
    assert grade["binds"].any()


@pytest.mark.parametrize(("shape", "first", "second"), [("peak", "<", ">"), ("valley", ">", "<")])
def test_a_turning_shape_holds_and_is_optimal_for_its_turn(shape, first, second):
    card = fit(bins=BINS | {"grade": BINS["grade"] | {"shape": shape}})
    oracles = [
        DummyFit(ROWS, BINS, [{"name": "grade", first: [range(turn + 1)], second: [range(turn, 8)]}])
        for turn in range(8)
    ]
    assert min(np.abs(oracle.read(card) - oracle.solve()).max() for oracle in oracles) < 1e-5


def test_bins_in_the_order_of_their_woe():
    card = fit([{"name": "grade", "order": "woe"}])
    chain = bins_of(card, "grade").loc[range(8)].sort_values("woe").index.tolist()
    assert_optimal(card, DummyFit(ROWS, BINS, [{"name": "grade", "<": [chain]}]))


def test_values_in_points():
    stated = {"name": "age", "unit": "points", "=": ["2:3"], "LO": ["0:-10"]}
    stated["difference"] = [{"bins": [4, 3], "max": 2}]
    card = fit([stated])
    in_weights = {
        "name": "age",
        "=": [f"2:{3 / POINTS_PER_WEIGHT}"],
        "UP": [f"0:{-10 / POINTS_PER_WEIGHT}"],
        "difference": [{"bins": [4, 3], "min": 2 / POINTS_PER_WEIGHT}],
    }
    assert_optimal(card, DummyFit(ROWS, BINS, [in_weights]))
    points = bins_of(card, "age")["points"]
    assert (points[2], points[0]) == (3, -10)
    assert points[4] - points[3] <= 2


def test_the_table_marks_the_constraints_that_bind():
    age = bins_of(fit([{"name": "age", "UP": ["0:0.1"], "LO": ["4:-5"]}]), "age")
    assert age.index[age["binds"]].tolist() == [0]
    assert age.index[age["constraint"].fillna("") != ""].tolist() == [0, 4]


@pytest.mark.parametrize("penalty", ["auto", 0])
def test_a_constrained_variable_keeps_the_bins_that_the_user_saw(penalty):
    seen, constrained = (
        bins_of(sdb.fit(ROWS, target="bad", include=list(BINS), spec={"model": {"penalty": penalty}} | more), "age")
        for more in ({}, {"constraints": [{"name": "age", "<": [[0, 1]]}]})
    )
    assert constrained["bin"].tolist() == seen["bin"].tolist()
    assert seen["weight"][0] > seen["weight"][1]
    assert constrained["weight"][0] == pytest.approx(constrained["weight"][1], abs=1e-9)


def test_automatic_shapes_hold_on_the_points_of_a_default_card():
    card = sdb.fit(ROWS, target="bad", include=["grade", "age", "income"])
    for variable in card.record.variables:
        signs = np.sign([b.points - a.points for a, b in pairwise(bin for bin in variable.bins if bin.id >= 0)])
        legs = [sign for sign in signs if sign]
        legs = [sign for position, sign in enumerate(legs) if position == 0 or sign != legs[position - 1]]
        allowed = {"increasing": [-1], "decreasing": [1], "peak": [-1, 1], "valley": [1, -1]}[variable.shape]
        assert legs in (allowed, allowed[:1], allowed[1:])

"""Selection against a search that refits every candidate model from the rows."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import scorecard_db as sdb
from tests.training.fit_oracle import TARGETS, DummyFit, Regression, bin_ids, woe_column

BINS = {name: {"cuts": [-1.0, -0.4, 0.0, 0.4, 1.0]} for name in ["blend", *(f"x{i}" for i in range(8))]}
THRESHOLDS = {"marginal": 4e-4, "score": 0.05, "f": 0.05}


def candidates(rows=12_000):
    """`blend` is the best variable alone, and useless once the three that it is made of have entered."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(rows, 8)).round(2)
    x[:, 4] = (0.6 * x[:, 3] + 0.8 * x[:, 4]).round(2)
    steps = np.array([-1.5, -0.7, -0.2, 0.2, 0.7, 1.5])[np.searchsorted(BINS["x0"]["cuts"], x, side="right")]
    margin = steps @ [0.6, 0.55, 0.5, 0.15, -0.12, 0.07, 0, 0] - 1
    frame = pd.DataFrame(x, columns=list(BINS)[1:])
    return frame.assign(
        blend=((steps[:, :3].sum(axis=1) + rng.normal(0, 1.2, rows)) / 2).round(2),
        bad=(rng.random(rows) < expit(margin)).astype(int),
        spend=margin + rng.normal(0, 2, rows),
        w=rng.integers(1, 4, rows),
    )


ROWS = candidates()


class Refitter:
    def __init__(self, encoding, loss, criterion, constraints=(), weight=None):
        self.encoding, self.loss, self.criterion, self.constraints = encoding, loss, criterion, constraints
        self.weight, self.w = weight, ROWS[weight].to_numpy(float) if weight else np.ones(len(ROWS))
        self.y = ROWS[TARGETS[loss]].to_numpy(float)
        self.columns = {
            name: woe_column(bin_ids(ROWS[name], BINS[name]), self.y, self.w, loss) if encoding == "woe" else ROWS[name]
            for name in BINS
        }
        self.least_loss = cache(self._least_loss)

    def regression(self, names):
        design = np.column_stack([np.ones(len(ROWS)), *(self.columns[name] for name in names)])
        return Regression(design, self.y, self.w, self.loss)

    def _least_loss(self, names):
        if self.encoding == "dummy":
            bins = {name: BINS[name] for name in names}
            return DummyFit(ROWS, bins, self.constraints, self.loss, self.weight).least_loss()
        regression = self.regression(names)
        return regression.evaluate(regression.solve())[0]

    def test(self, others, name, entering):
        """The statistic and the p-value of `name` beside `others`."""
        count = self.w.sum()
        if self.criterion == "score":
            full = self.regression([*others, name])
            x = np.append(self.regression(others).solve(), 0) if entering else full.solve()
            variance = np.linalg.inv(full.curvature(x))[-1, -1]
            statistic = count * (full.evaluate(x)[1][-1] ** 2 * variance if entering else x[-1] ** 2 / variance)
            return statistic, stats.chi2.sf(statistic, 1)
        without, with_it = self.least_loss(frozenset(others)), self.least_loss(frozenset([*others, name]))
        if self.criterion == "f":
            freedom = count - len(others) - 2
            statistic = (without - with_it) / with_it * freedom
            return statistic, stats.f.sf(statistic, 1, freedom)
        return (without - with_it) / (self.least_loss(frozenset()) if self.loss == "linear" else 1), None

    def passes(self, statistic, p_value):
        return statistic >= THRESHOLDS["marginal"] if p_value is None else p_value <= THRESHOLDS[self.criterion]

    def search(self, force=(), direction="both"):
        model, steps = list(BINS if direction == "backward" else force), []
        while True:
            while direction != "forward" and (free := [name for name in model if name not in force]):
                tests = {name: self.test([n for n in model if n != name], name, False) for name in free}
                worst = min(tests, key=lambda name: tests[name][0])
                if self.passes(*tests[worst]):
                    break
                model.remove(worst)
                steps.append(("remove", worst, *tests[worst]))
            tests = {name: self.test(model, name, True) for name in BINS if name not in model}
            best = max(tests, key=lambda name: tests[name][0], default=None)
            if direction == "backward" or best is None or not self.passes(*tests[best]):
                return model, steps
            model.append(best)
            steps.append(("enter", best, *tests[best]))


def fit(encoding, loss, selection, constraints=(), weight=None, **model):
    spec = {
        "constraints": list(constraints),
        "variables": {} if encoding == "raw" else BINS,
        "model": {"encoding": encoding, "loss": loss, "penalty": 0, "weights": "frequency"} | model,
        "selection": selection,
    }
    return sdb.fit(ROWS, target=TARGETS[loss], weight=weight, include=list(BINS), spec=spec)


def stepwise(criterion, **keys):
    return {"criterion": criterion, "entry": THRESHOLDS[criterion], "stay": THRESHOLDS[criterion]} | keys


def assert_same_search(card, model, steps):
    log = card.steps()
    assert list(zip(log["action"], log["variable"], strict=True)) == [step[:2] for step in steps]
    assert log["statistic"].tolist() == pytest.approx([step[2] for step in steps], rel=1e-3, abs=1e-8)
    if steps[0][3] is not None:
        assert log["p_value"].tolist() == pytest.approx([step[3] for step in steps], rel=5e-3, abs=1e-12)
    assert set(card.variables) == set(model)
    assert set(card.record.dropped) == set(BINS) - set(model)


@pytest.mark.parametrize(
    ("encoding", "loss", "criterion"),
    [
        *((encoding, loss, "marginal") for encoding in ("dummy", "woe", "raw") for loss in TARGETS),
        *((encoding, "logistic", "score") for encoding in ("woe", "raw")),
        *((encoding, "linear", "f") for encoding in ("woe", "raw")),
    ],
)
def test_the_same_steps_as_exhaustive_refitting_inside_and_past_the_working_set(encoding, loss, criterion):
    model, steps = Refitter(encoding, loss, criterion).search()
    assert encoding == "raw" or ("remove", "blend") in [step[:2] for step in steps]
    assert_same_search(fit(encoding, loss, stepwise(criterion)), model, steps)
    assert_same_search(fit(encoding, loss, stepwise(criterion), working_set=10_000), model, steps)


def test_a_long_search_among_close_rivals_past_the_working_set():
    rng, rows = np.random.default_rng(3), 30_000
    x = (0.5 * rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 30))).round(2)
    y = rng.random(rows) < expit(x @ (np.linspace(0.02, 0.08, 30) * rng.choice([-1, 1], 30)) - 1)
    model, statistics = [], []
    while True:
        fitted = Regression(np.column_stack([np.ones(rows), x[:, model]]), y, np.ones(rows), "logistic")
        chance, others = expit(fitted.design @ fitted.solve()), [at for at in range(30) if at not in model]
        weighted = fitted.design.T * (chance * (1 - chance))
        new = x[:, others] - fitted.design @ np.linalg.solve(weighted @ fitted.design, weighted @ x[:, others])
        scores = ((y - chance) @ new) ** 2 / ((chance * (1 - chance)) @ new**2)
        if not others or stats.chi2.sf(scores.max(), 1) > 0.05:
            break
        model.append(others[scores.argmax()])
        statistics.append(scores.max())
    spec = {"model": {"encoding": "raw", "working_set": 200_000}, "selection": stepwise("score", direction="forward")}
    log = sdb.fit(pd.DataFrame(x).assign(bad=y), target="bad", spec=spec).steps()
    assert log["variable"].tolist() == list(map(str, model))
    assert log["statistic"].tolist() == pytest.approx(statistics, rel=2e-3)


def test_constraints_are_in_force_at_every_step():
    against_the_trend = [{"name": "x0", ">": [[0, 1, 2, 3, 4, 5]]}, {"name": "x1", "UP": ["5:0.1"], "LO": ["0:-0.1"]}]
    model, steps = Refitter("dummy", "logistic", "marginal", against_the_trend).search()
    assert "x0" not in model
    for working_set in (10_000, 4_000_000):
        card = fit("dummy", "logistic", stepwise("marginal"), against_the_trend, working_set=working_set)
        assert_same_search(card, model, steps)


@pytest.mark.parametrize(("loss", "criterion"), [("logistic", "score"), ("linear", "f")])
@pytest.mark.parametrize(
    ("keys", "weight"),
    [({"force": ["x7", "blend"]}, "w"), ({"direction": "forward"}, "w"), ({"direction": "backward"}, None)],
)
def test_forced_variables_directions_and_row_weights(keys, weight, loss, criterion):
    model, steps = Refitter("woe", loss, criterion, weight=weight).search(**keys)
    assert_same_search(fit("woe", loss, stepwise(criterion, **keys), weight=weight), model, steps)


@pytest.mark.parametrize(("loss", "criterion"), [("logistic", "score"), ("linear", "f"), ("logistic", "marginal")])
def test_a_variable_that_its_bound_holds_at_zero_never_enters(loss, criterion):
    held = fit("woe", loss, stepwise(criterion), [{"name": "blend", "coefficient": {"max": 0}}])
    assert {"x0", "x1", "x2"} <= set(held.variables)
    assert "blend" not in held.steps()["variable"][:3].tolist()


def test_max_steps_stops_the_search_and_zero_means_no_selection():
    _, steps = Refitter("woe", "logistic", "score").search()
    card = fit("woe", "logistic", stepwise("score", max_steps=2))
    assert_same_search(card, [step[1] for step in steps[:2]], steps[:2])
    unselected = fit("woe", "logistic", stepwise("score", max_steps=0))
    assert (set(unselected.variables), len(unselected.steps())) == (set(BINS), 0)


def test_the_search_stops_when_the_variable_just_entered_is_removed():
    log = fit("woe", "logistic", {"criterion": "score", "entry": 0.999, "stay": 1e-3}).steps()
    assert log["action"].tolist()[-2:] == ["enter", "remove"]
    assert log["variable"].iloc[-1] == log["variable"].iloc[-2]


def test_the_test_on_bins_less_one_degrees_stands_beside_a_woe_step():
    log = fit("woe", "logistic", stepwise("score")).steps()
    assert log["p_value_bins"].tolist() == pytest.approx(stats.chi2.sf(log["statistic"], 5), rel=1e-6)


@pytest.mark.parametrize(
    ("encoding", "loss", "working_set"),
    [("dummy", "logistic", 10_000), ("woe", "logistic", 4_000_000), ("raw", "linear", 10_000)],
)
def test_each_variable_s_marginal_contribution(encoding, loss, working_set):
    card = fit(encoding, loss, stepwise("marginal"), working_set=working_set)
    refitter = Refitter(encoding, loss, "marginal")
    for variable in card.record.variables:
        others = [name for name in card.variables if name != variable.name]
        assert variable.contribution == pytest.approx(refitter.test(others, variable.name, False)[0], rel=1e-3)


@pytest.mark.parametrize("encoding", ["woe", "raw"])
def test_variance_inflation(encoding):
    card = fit(encoding, "logistic", {"criterion": "none"})
    columns = pd.DataFrame(Refitter(encoding, "logistic", "marginal").columns)[list(card.variables)]
    expected = np.linalg.inv(columns.corr()).diagonal()
    assert [variable.vif for variable in card.record.variables] == pytest.approx(expected, rel=1e-6)


def test_filters_by_iv_missing_share_and_correlation():
    rows = ROWS.assign(near=ROWS["x0"] + np.resize([0.2, -0.2], len(ROWS)), gappy=ROWS["x1"].where(ROWS.index % 3 == 0))
    filters = {"criterion": "none", "min_iv": 0.02, "max_missing": 0.5, "max_correlation": 0.8}
    spec = {"model": {"encoding": "woe"}, "variables": dict.fromkeys(["x0", "near"], BINS["x0"]), "selection": filters}
    card = sdb.fit(rows, target="bad", include=["near", "x0", "x2", "x7", "gappy"], spec=spec)
    assert set(card.variables) == {"x0", "x2"}
    reasons = card.record.dropped
    assert ("IV" in reasons["x7"], "missing" in reasons["gappy"], "x0" in reasons["near"]) == (True, True, True)


@pytest.mark.parametrize("selection", [{"criterion": "marginal"}, {"max_variables": 3}])
def test_a_search_through_a_leak_is_refused_as_separation(selection):
    leaking = ROWS[:2_000].drop(columns="spend").assign(arrears=lambda rows: rows["bad"] * (rows.index % 4) * 30)
    with pytest.raises(sdb.ScorecardError, match=r"separation.*'arrears'"):
        sdb.fit(leaking, target="bad", spec={"model": {"encoding": "raw"}, "selection": selection})


def test_rounding_breaks_no_tie():
    useless = pd.DataFrame(product([0.1, 0.7], [0.2, 0.3], [0.1, 0.2, 0.7]), columns=["a", "b", "y"])
    spec = {"model": {"encoding": "raw", "loss": "linear"}, "selection": {"max_variables": 1}}
    cards = [sdb.fit(useless.sample(frac=1, random_state=seed), target="y", spec=spec) for seed in range(4)]
    assert [card.variables for card in cards] == [["a"]] * 4


@pytest.mark.parametrize(("seed", "encoding", "criterion"), [(0, "raw", "score"), (1, "dummy", "marginal")])
def test_near_copies_that_a_small_working_set_cannot_tell_apart(seed, encoding, criterion):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3_000, 3)).round(2)
    copies = np.where(rng.random(x.shape) < 0.008, rng.normal(size=x.shape).round(2), x)
    frame = pd.DataFrame(np.hstack([x, copies])).add_prefix("x")
    frame["bad"] = rng.random(3_000) < expit(x @ [0.9, 0.6, 0.4] - 1.5)

    def chosen(working_set):
        model = {"encoding": encoding, "penalty": 0, "working_set": working_set}
        selection = {"criterion": criterion, "direction": "backward"}
        card = sdb.fit(frame, target="bad", include=list(frame)[:-1], spec={"model": model, "selection": selection})
        return card.score(frame)["probability"].to_numpy()

    assert np.abs(chosen(1_500) - chosen(1_000_000)).mean() < 1e-3

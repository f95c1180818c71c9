"""Thin, empty, worst and capped bins."""

import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb

MODELS = [{}, {"penalty": 0}, {"encoding": "woe"}, {"solver": "newton"}]


def table_of(*cells):
    """Each cell is a value, with its bads and its goods."""
    rows = [(value, label) for value, bads, goods in cells for label in [1] * bads + [0] * goods]
    return pd.DataFrame(rows, columns=["x", "bad"])


def fit(model, *cells, **options):
    frame = table_of((0, 50, 950), (1, 100, 400), (2, 150, 150), *cells)
    card = sdb.fit(frame, target="bad", spec={"model": model, "variables": {"x": options}})
    return card, card.table().set_index("bin_id")["points"], frame


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("bads", "goods", "like"), [(5, 1, 2), (4, 15, 1), (0, 19, 0), (0, 1, 1)])
def test_a_thin_code_follows_the_bin_that_its_rows_resemble(model, bads, goods, like):
    card, points, _ = fit(model, (96, bads, goods), special=[96])
    assert points[-3] == points[like] != 0
    assert card.table().treatment.iloc[-1] == f"joined to {like}"


@pytest.mark.parametrize("model", MODELS)
def test_what_training_never_saw_gets_the_lowest_points(model):
    points = fit(model, special=[96])[1]
    assert points[-1] == points[-3] == points[2] == points.min()


def test_an_unseen_category_gets_the_lowest_points():
    card = sdb.fit(table_of(("a", 20, 380), ("b", 100, 300)), target="bad")
    assert card.score(pd.DataFrame({"x": ["b", "new", None]}))["score"].nunique() == 1


def test_thin_and_empty_bins_can_be_neutral():
    points = fit({}, (96, 5, 1), special=[96], thin="neutral")[1]
    assert points[-1] == points[-3] == 0


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("treatment", "most"), [("worst", None), ("cap", 0)])
def test_a_safe_missing_bin_is_held_down_and_the_card_stays_calibrated(model, treatment, most):
    card, points, frame = fit(model, (np.nan, 40, 760), missing=treatment)
    assert points[-1] == (points[points.index >= 0].min() if most is None else most)
    assert card.score(frame)["probability"].mean() == pytest.approx(frame.bad.mean(), rel=0.02)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("treatment", ["worst", "cap"])
def test_a_missing_bin_that_is_riskiest_keeps_its_fitted_points(model, treatment):
    assert fit(model, (np.nan, 80, 20), missing=treatment)[1].tolist() == fit(model, (np.nan, 80, 20))[1].tolist()

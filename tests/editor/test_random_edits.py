"""Seeded sequences of edits: the card is always the fit of its spec, and undoing them all gives the first card."""

import random

import numpy as np
import pytest

import scorecard_db as sdb
from tests.editor.comparing import assert_is_the_fit_of_its_spec

COLUMNS = ["age", "income", "bureau_score", "utilisation", "enquiries", "home", "purpose"]
SPECS = {
    "default": {"holdout": {"share": 0.3}},
    "weighted": {"weight": "w", "scale": {"round": False, "population_bad_rate": 0.03}, "reasons": {"cutoff": 560}},
    "woe": {"model": {"encoding": "woe"}, "holdout": {"share": 0.3, "key": "id"}, "binning": {"closed": "right"}},
    "linear": {"model": {"loss": "linear"}, "holdout": {"share": 0.3}},
    "by passes": {"model": {"working_set": 5_000}, "holdout": {"share": 0.3}},
}


def random_edit(editor, rows, chance):
    variable = chance.choice(editor.card.record.variables)
    name, bins = variable.name, variable.binning
    some_bin, value = chance.randrange(bins.ordinary_count), chance.choice(rows[name].dropna().tolist())
    edits = [
        lambda: editor.merge(name, [some_bin, some_bin + 1]),
        lambda: editor.set_shape(name, chance.choice(["none", "increasing", "decreasing", "peak", "valley"])),
        lambda: editor.set_special(name, [value]),
        lambda: editor.set_treatment(name, chance.choice(bins.ids[-2:]), chance.choice(["neutral", "worst", "cap", 0])),
        lambda: editor.fix_points(name, some_bin, round(variable.bins[some_bin].points) + chance.choice([-1, 1])),
        lambda: editor.add(
            chance.choice([each for each in [*COLUMNS, "term"] if each not in editor.card.variables] or [name])
        ),
        lambda: editor.drop(name),
        lambda: editor.rebin(name),
        lambda: editor.unfreeze() if any(editor.variables()["frozen"]) else editor.freeze(name),
        editor.undo,
    ]
    if bins.groups is None:
        edits += [lambda: editor.split(name, at=value)] * 2
        edits += [lambda: editor.move_cut(name, chance.choice(bins.cuts or [0]), to=value)] * 2
    else:
        edits += [lambda: editor.regroup(name, value, to=chance.choice([some_bin, None]))] * 4
    chance.choice(edits)()


def check_sequence(book, spec, seed, edits):
    rows = book[:2_500].assign(w=lambda frame: 0.5 + frame["id"] % 4)
    rows["home"] = rows["home"].str.title().where(rows["id"] % 5 > 0, rows["home"].str.upper())
    if spec.get("model", {}).get("loss") == "linear":
        rows["bad"] = 40 * rows["bad"] + rows["utilisation"] * 30 + np.sin(rows["id"])
    first, chance, made = sdb.fit(rows, target="bad", include=COLUMNS[:-1], spec=spec), random.Random(seed), 0
    editor = first.edit(rows)
    while made < edits:
        before = editor.card.record
        try:
            random_edit(editor, rows, chance)
        except sdb.ScorecardError:
            assert editor.card.record == before
        else:
            made += 1
            assert_is_the_fit_of_its_spec(editor.card, rows)
    for _ in range(len(editor.history())):
        editor.undo()
    assert editor.card.record == first.record


@pytest.mark.parametrize("kind", SPECS)
def test_the_card_is_always_the_fit_of_its_spec(book, kind):
    check_sequence(book, SPECS[kind], seed=len(kind), edits=10 if kind == "default" else 4)

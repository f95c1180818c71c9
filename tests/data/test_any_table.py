"""Any small table, as a frame or a CSV file, gives a valid card or a refusal."""

import random
from datetime import date

import numpy as np
import pandas as pd
import pytest

import scorecard_db as sdb
from scorecard_db.model import file

POOLS = [
    [0, 1],
    [True, False, None],
    [7],
    [None],
    [0, 1, 2, 3, 9999, None],
    [0.1, 0.2, 0.30000000000000004, 0.3, -0.0, 0.0],
    [1e-320, 1e-300, 1e300, 1.7e308, -1.7e308, float("inf"), float("-inf"), float("nan")],
    [2**53, 2**53 + 2, -(2**62), 5],
    list(np.random.default_rng(0).lognormal(0, 3, 200)),
    ["a", "b", "A", "NA", "O'Brien \\", "x,y", '"', "é\n", None],
    ["1", "2.5", "?", "1e3"],
    ["01", "1", "1,5", "yes", "2024-02-30"],
    [f"customer {n}" for n in range(200)],
    [date(2024, 1, 31), date(1969, 12, 31), date(9999, 12, 31), None],
]
NAMES = ["x", "score", "t", 'select "x"', "f0", "a.b", "é", "rowid", "{{ x }}", "y"]
SPECS = [
    {},
    {"model": {"encoding": "woe"}},
    {"model": {"encoding": "raw"}},
    {"model": {"loss": "linear"}},
    {"model": {"penalty": 0}, "selection": {"criterion": "none"}},
    {"binning": {"method": "width", "min_rows": 0}, "selection": {"criterion": "marginal"}},
    {"binning": {"method": "quantile", "closed": "right"}, "selection": {"criterion": "none"}},
]


def small_table(chance):
    rows = chance.choice([0, 1, 2, 5, 40, 150, 150, 150, 150])
    frame = pd.DataFrame({name: chance.choices(chance.choice(POOLS), k=rows) for name in chance.sample(NAMES, 3)})
    # The first column bears on the target, at times perfectly.
    strength, signal = chance.choice([0, 0.6, 0.6, 1]), pd.factorize(frame.iloc[:, 0])[0] % 2
    frame["bad"] = [int(sign if chance.random() < strength else chance.random() < 0.3) for sign in signal]
    frame["w"] = chance.choices(chance.choice([[1], [1], [0, 0.5, 3], [1e-9, 1e9]]), k=rows)
    return frame


def check(seed, folder):
    """Whether the table gave a card."""
    chance = random.Random(seed)
    frame = small_table(chance)
    frame.to_csv(folder / "table.csv", index=False)
    source = chance.choice([frame, folder / "table.csv"])
    try:
        card = sdb.fit(source, target="bad", weight="w", include=frame.columns[:3], spec=chance.choice(SPECS))
    except sdb.ScorecardError as refusal:
        assert "DuckDB refused" not in str(refusal)
        return False
    assert np.isfinite([card.base_points, *card.table()["points"], *card.table()["woe"]]).all()
    assert file.loads(file.dumps(card.record)) == card.record
    scored = card.score(source)
    assert len(scored) == len(frame)
    assert np.isfinite(scored.to_numpy(float)).all()
    return True


@pytest.mark.filterwarnings("ignore::scorecard_db.ScorecardWarning", "error::RuntimeWarning")
def test_any_small_table_gives_a_finite_card_or_a_refusal(tmp_path):
    cards = 0
    for seed in range(40):
        try:
            cards += check(seed, tmp_path)
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert cards >= 10

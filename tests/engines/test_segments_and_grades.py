"""Segments, calibration, grades and reasons by bin give the same results on every engine and in PMML."""

import pyarrow as pa
import pytest

import scorecard_db as sdb
from tests.engines.warehouses import everywhere
from tests.scoring.random_cards import differing
from tests.training.test_segments import OTHERS, ROWS, SEGMENTS

TYPES = {"id": pa.int32(), "age": pa.int32(), "channel": pa.string()} | dict.fromkeys(
    ("trades", "income", "arrears"), pa.float64()
)
TABLE = pa.Table.from_pandas(OTHERS[:120].reset_index(names="id"), pa.schema(TYPES), preserve_index=False)
WORDS = {
    "variables": {"income": {"bin_reasons": {"0": "Low income"}}, "arrears": {"reason": False}},
    "reasons": {"codes": {"Low income": "R1"}},
}


@pytest.fixture(scope="module", params=[SEGMENTS, []], ids=["segments", "one card"])
def rated(request):
    card = sdb.fit(ROWS, target="bad", spec=WORDS | {"segments": request.param})
    return card.calibrate(ROWS, bad_rate=0.07, floor=0.02).with_grades({"A": 0.03, "B's": 0.1, "C": 1})


def expected(card, **options):
    return [(row["id"], *card.score_one(row, **options).values()) for row in TABLE.to_pylist()]


@everywhere
def test_through_a_view(warehouse, rated):
    warehouse.load(source := f"rated_{len(rated.segments)}", TABLE)
    warehouse.run(
        rated.to_sql(warehouse.dialect, source=source, view=f"{source}_view", keep="id", points=True, reasons=2)
    )
    assert differing(warehouse.run(f"SELECT * FROM {source}_view"), expected(rated, points=True, reasons=2)) == []


def test_in_pmml(evaluate_pmml, rated):
    names = [output.name for output in rated.model.outputs(reasons=1)]
    found = [(at, *map(row.get, names)) for at, row in enumerate(evaluate_pmml(rated.to_pmml(reasons=1), TABLE))]
    assert differing(found, expected(rated, reasons=1)) == []

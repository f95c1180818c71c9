"""Any valid column of a frame works or is refused by name, and one that is not used is never converted."""

from datetime import date, time, timedelta
from decimal import Decimal
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import scorecard_db as sdb
from scorecard_db import ScorecardError
from scorecard_db.data.sources import open_source
from tests.data.test_source_files import values_of

NUMBERS, TEXTS = ("number", [1.5, None]), ("text", ["a", None])
LONG = [Decimal("0.1234567890123456789012345678901234567890123"), Decimal("0.30000000000000001665334536937734811")]


def in_pandas(cells):
    return pd.DataFrame({"x": cells})


def in_arrow(cells):
    return pa.table({"x": cells})


def in_polars(cells, dtype=None):
    return pl.DataFrame({"x": pl.Series(cells, dtype=dtype)})


def arrow_backed(cells):
    return in_pandas(pd.arrays.ArrowExtensionArray(cells))


READ = {
    "sparse": (in_pandas(pd.arrays.SparseArray([1.5, np.nan])), NUMBERS),
    "long double": (in_pandas(np.array([1.5, np.nan], np.longdouble)), NUMBERS),
    "big-endian": (in_pandas(np.array([1.5, np.nan], ">f8")), NUMBERS),
    "periods": (in_pandas(pd.PeriodIndex(["2024Q1", None], freq="Q")), ("text", ["2024Q1", None])),
    "intervals": (in_pandas(pd.IntervalIndex.from_breaks([0, 1])), ("text", ["(0, 1]"])),
    "mixed categories": (in_pandas(pd.Categorical([1, "1", "a"])), ("text", ["1", "1", "a"])),
    "float categories": (in_pandas(pd.Categorical([1.5, None])), NUMBERS),
    "Arrow-backed categories": (arrow_backed(pa.array(["a", None]).dictionary_encode()), TEXTS),
    "Arrow-backed codes": (arrow_backed(pa.array([7, None]).dictionary_encode()), ("text", ["7", None])),
    "Arrow-backed half floats": (arrow_backed(pa.array([1.5, None]).cast(pa.float16())), NUMBERS),
    "half floats": (in_arrow(pa.array([1.5, None]).cast(pa.float16())), NUMBERS),
    "run ends": (in_arrow(pc.run_end_encode(pa.array([1.5, None]))), NUMBERS),
    "a dictionary of numbers": (in_arrow(pa.array([1.5, None]).dictionary_encode()), NUMBERS),
    "string views": (in_arrow(pa.array(["a", None], pa.string_view())), TEXTS),
    "short decimals": (in_arrow(pa.array([Decimal("1.5"), None], pa.decimal256(5, 2))), NUMBERS),
    "long decimals": (in_arrow(pa.array(LONG, pa.decimal256(50, 45))), ("number", list(map(float, LONG)))),
    "an enum": (in_polars(["a", None], pl.Enum(["b", "a"])), TEXTS),
    "objects": (in_polars(["a", None], pl.Object), TEXTS),
    "128 bits": (in_polars([7, None], pl.Int128), ("number", [7, None])),
}
ODD = {
    "complex": in_pandas([1j, 2j]),
    "bytes": in_pandas([b"\xff", b"a"]),
    "half a surrogate pair": in_pandas(pd.Series(["\ud800", "a"], dtype=object)),
    "huge integers": in_pandas([10**50, 1]),
    "durations": in_pandas([timedelta(1), None]),
    "times": in_pandas([time(1), None]),
    "dates among text": in_pandas([date(2024, 1, 1), "soon"]),
    "ragged": in_pandas([[1], {"a": 2}]),
    "empty dicts": in_pandas([{}, {}]),
    "UUIDs": in_pandas([UUID(int=1), None]),
    "tuples as categories": in_pandas(pd.Categorical([(1, 2), (3, 4)])),
    "a dense union": in_arrow(pa.UnionArray.from_dense(pa.array([0], "int8"), pa.array([0], "int32"), [pa.array([1])])),
    "lists of half floats": in_arrow(pa.array([[1.5]]).cast(pa.list_(pa.float16()))),
    "a struct": in_polars([{"a": 1}]),
}


@pytest.mark.parametrize(("frame", "expected"), READ.values(), ids=READ)
def test_a_column_has_its_values(frame, expected):
    assert values_of(frame)["x"] == expected


@pytest.mark.parametrize("frame", ODD.values(), ids=ODD)
def test_an_odd_column_is_read_or_has_a_reason_or_is_refused_by_name(frame):
    try:
        found = values_of(frame)["x"]
    except ScorecardError as refusal:
        assert type(refusal) is ScorecardError and "'x'" in str(refusal)
    else:
        assert isinstance(found, str) or len(found[1]) == len(frame)


def test_long_decimals_in_parquet_are_the_nearest_doubles(tmp_path):
    cells = [Decimal(f"0.{digits:017}") for digits in np.random.default_rng(0).integers(10**17, size=200)]
    pq.write_table(in_arrow(pa.array(cells, pa.decimal256(50, 20))), tmp_path / "a.parquet")
    assert values_of(tmp_path / "a.parquet")["x"] == ("number", list(map(float, cells)))


class Untouchable:
    def __str__(self):
        raise AssertionError("an unused column was converted")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_an_unused_column_is_never_converted(small_book, library, tmp_path):
    clean = small_book[["age", "bad"]][:2_500]
    blobs = [Untouchable()] * len(clean)
    rows = clean.assign(blob=blobs)
    if library == "polars":
        rows = pl.from_pandas(clean).with_columns(pl.Series("blob", blobs, pl.Object))
    card = sdb.fit(rows, target="bad", exclude=["blob"])
    assert sdb.bin(rows, target="bad", include=["age"]).variables == card.variables
    assert card.score(rows)["score"].tolist() == card.score(clean)["score"].tolist()
    assert card.score_into(rows, tmp_path / "scores.csv") == len(clean)


def order_of(source, con=None):
    with open_source(source, con=con) as opened:
        return opened.where("TRUE").infer(["x"])["x"].order


def test_a_declared_order_of_categories_is_known(tmp_path):
    order, cells = ("low", "medium", "high"), ["high", "low", "medium"]
    ordered, enum, con = (
        in_pandas(pd.Categorical(cells, order, True)),
        in_polars(cells, pl.Enum(order)),
        duckdb.connect(),
    )
    ordered.to_parquet(tmp_path / "a.parquet")
    enum.write_parquet(tmp_path / "b.parquet")
    con.execute(f"CREATE TABLE loans AS SELECT CAST('high' AS ENUM{order}) AS x")
    for source in (ordered, enum, pa.table(ordered), tmp_path / "a.parquet", tmp_path / "b.parquet", "loans"):
        assert order_of(source, con) == order
    assert order_of(in_pandas(pd.Categorical(cells))) is None

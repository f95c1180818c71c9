"""Frames, relations and tables as sources, and scoring tables read as the card's types."""

from dataclasses import replace
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from scorecard_db import ScorecardError, ScorecardWarning
from scorecard_db.bins import Bins
from scorecard_db.data.sources import census, open_source
from scorecard_db.sql import bin_case
from tests.data.test_source_files import column_file, values_of, written

FRAME = pd.DataFrame({"x": [1.5, None, -1], "home": ["own", None, "NA"], "flag": [True, False, True]})
VALUES = {
    "x": ("number", [1.5, None, -1]),
    "home": ("text", ["own", None, "NA"]),
    "flag": ("boolean", ["true", "false", "true"]),
}
NUMBER = Bins(value_type="number", cuts=(2.0,))
POSTCODE = Bins(value_type="text", groups=(("01234",), ("7", "NA"), ("1.10",)))


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.astype(object),
        lambda frame: frame.astype({"home": "category", "x": "float16"}),
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.set_axis([7, 7, 3]),
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        lambda frame: pa.Table.from_pandas(frame).to_reader(),
        pl.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"home": pl.Categorical}).lazy(),
        lambda frame: duckdb.connect().from_df(frame),
    ],
)
def test_every_kind_of_table_in_memory_has_the_same_values(convert):
    assert values_of(convert(FRAME)) == VALUES


def test_a_borrowed_connection_is_left_as_found(tmp_path):
    con = duckdb.connect()
    con.execute("CREATE SCHEMA risk")
    con.from_df(FRAME.astype({"home": "category"})).to_table("risk.loans")
    FRAME.to_csv(tmp_path / "loans.csv")
    for source in ("risk.loans", con.table("risk.loans"), FRAME, tmp_path / "loans.csv"):
        assert values_of(source, con=con) == VALUES
    assert con.sql("SELECT table_name FROM information_schema.tables").fetchall() == [("loans",)]


def test_a_wide_table_is_typed_as_a_narrow_one_is():
    wide = pd.DataFrame({f"x{n}": [["a", "b"], ["0.5", "?"]][n % 2] for n in range(220)})
    with open_source(wide) as source:
        assert [column.value_type for column in source.infer(wide.columns).values()] == ["text", "number"] * 110


def test_what_pandas_could_not_type_is_typed_here():
    frame = pd.DataFrame({0: [1.5, "?", 2], "codes": ["1", "2", "2"], "job": pd.Categorical([1, 2, 2])})
    frame["band"] = pd.cut([1, 2, 3], [0, 2, 4])
    frame["money"] = [Decimal("0.30"), None, Decimal("1.25")]
    assert values_of(frame) == {
        "0": ("number", [1.5, None, 2]),
        "codes": ("text", ["1", "2", "2"]),
        "job": ("text", ["1", "2", "2"]),
        "band": ("text", ["(0, 2]", "(0, 2]", "(2, 4]"]),
        "money": ("number", [0.3, None, 1.25]),
    }


def test_text_that_the_view_could_not_read_is_pointed_out():
    with pytest.warns(ScorecardWarning, match="'x' is text such as '1,5'"):
        assert values_of(pd.DataFrame({"x": ["1,5", "2"]}))["x"] == ("number", [1.5, 2])


def test_a_column_that_cannot_be_a_variable_has_a_reason():
    reasons = values_of(pd.DataFrame({"Unnamed: 0": [0], "tags": [[1, 2]]}))
    assert "row index" in reasons["Unnamed: 0"]
    assert "BIGINT[]" in reasons["tags"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.zeros((2, 2)), "not a source of rows"),
        (None, "not a source of rows"),
        (pd.Series([1]), "not a source of rows"),
        (pd.DataFrame(), "no columns"),
        (pd.DataFrame([[1, 2]], columns=["a", "A"]), "more than one column"),
        ("loans", "needs con="),
    ],
)
def test_what_is_no_source_is_refused(source, message):
    with pytest.raises(ScorecardError, match=message):
        values_of(source)


def test_a_misspelt_column_gets_a_suggestion():
    with pytest.raises(ScorecardError, match=r"no column 'hom'. Did you mean 'home'"):
        values_of(FRAME, ["hom"])


def bins_of(source, bins, name="x"):
    with open_source(source) as opened:
        conformed, dialect = opened.conform({name: bins}), opened.engine.dialect
        assert name in [column.name for column in conformed.columns]
        case = bin_case(bins, conformed.ref(name), {bin_id: str(bin_id) for bin_id in bins.ids}, dialect)
        return opened.engine.fetch(f"SELECT {case} FROM {conformed.relation} AS t").column(0).to_pylist()


def test_at_scoring_the_cards_types_decide(tmp_path):
    assert bins_of(column_file(tmp_path, ["7", "NA", "1.10", "1.2", ""]), POSTCODE) == [1, 1, 2, -2, -1]
    # The view cannot tell the text 1234 from the number, and every route gives a value the same bin.
    assert bins_of(column_file(tmp_path, ["01234", "1234", " 7 "]), POSTCODE) == [0, 0, 1]
    assert bins_of(pd.DataFrame({"X ": [1234, 7, 8, None]}), POSTCODE) == [0, 1, -2, -1]
    assert bins_of(column_file(tmp_path, ["01", "003", "NA"]), NUMBER) == [0, 1, -1]
    assert bins_of(pd.DataFrame({"x": ["1,5", "2,5", "?"]}), NUMBER) == [0, 1, -1]


def test_booleans_score_alike_however_they_are_stored(tmp_path):
    flag = Bins(value_type="boolean", groups=(("false",), ("true",)))
    for cells in ([True, False, None], ["Yes", "False", ""], [1, 0, None], [Decimal("1.00"), Decimal("0.00"), None]):
        assert bins_of(pd.DataFrame({"x": cells}), flag) == bins_of(column_file(tmp_path, cells), flag) == [1, 0, -1]
    answers = Bins(value_type="text", groups=(("No",), ("Yes",), ("unknown",)))
    assert bins_of(pd.DataFrame({"x": [True, False]}), answers) == [1, 0]


@pytest.mark.parametrize("bins", [NUMBER, POSTCODE, Bins(value_type="date", cuts=(10.0,))])
@pytest.mark.parametrize("empty", [None, np.nan])
def test_a_column_with_no_values_is_missing_whatever_its_type(tmp_path, bins, empty):
    assert bins_of(pd.DataFrame({"x": [empty]}), bins) == bins_of(column_file(tmp_path, [""]), bins) == [-1]


def test_a_blank_row_is_an_applicant_only_where_the_file_has_no_other_column(tmp_path):
    assert bins_of(written(tmp_path, 'x\n1\n""\n3\n'), NUMBER) == [0, -1, 1]
    assert bins_of(written(tmp_path, "id,x\n1,1\n,\n2,\n"), NUMBER) == [0, -1]


@pytest.mark.parametrize(
    ("cells", "bins", "message"),
    [
        (["1", "one"], NUMBER, "'x' holds numbers, but 1 of its cells.*'one'"),
        (["1", "one"], NUMBER.model_copy(update={"stored_as_text": True}), "'x' holds numbers"),
        (["low", "high"], NUMBER.model_copy(update={"strays_missing": True}), "'x' must hold numbers"),
        (pd.to_datetime(["2024-01-01"]), NUMBER, "reads 'x' as a number"),
        ([1], Bins(value_type="text", groups=(("1",), ("01",))), "tells '1' from '01'"),
    ],
)
def test_a_column_that_cannot_be_read_as_the_cards_type_is_refused(cells, bins, message):
    with pytest.raises(ScorecardError, match=message):
        bins_of(pd.DataFrame({"x": cells}), bins)


def test_every_lacking_variable_is_named():
    with open_source(FRAME) as source, pytest.raises(ScorecardError, match=r"needs: 'homes', 'age'.*mean 'home'"):
        source.conform({"homes": POSTCODE, "x": NUMBER, "age": NUMBER})


PIECES = [*"0159", "00", "123", "2024", *".,-/ e%$:_", "jan", "NA", "yes", "F", "inf", "é", "\u00a0"]


def test_python_and_sql_name_the_same_spellings():
    random = np.random.default_rng(0)
    cells = ["".join(random.choice(PIECES, random.integers(7))) for _ in range(1_000)]
    with open_source(pa.table({"x": cells})) as source, pytest.MonkeyPatch.context() as patch:
        in_python = census.take_census(replace(source, in_file=True), ["t.x"])
        patch.setattr(census, "_CELLS_IN_PYTHON", 0)
        assert census.take_census(replace(source, in_file=True), ["t.x"]) == in_python

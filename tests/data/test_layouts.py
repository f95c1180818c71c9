"""Files with no header, two headers, total lines or spaces for separators, and formats that are not read."""

import pickle
import zipfile

import duckdb
import pandas as pd
import pytest

from scorecard_db import ScorecardError
from scorecard_db.text import shortened
from tests.data.test_source_files import CLEAN, HEADER, ROWS, text, values_of, workbook, written

BODY = text().partition("\n")[2]
UNITS = ["EUR a year", "years", "ISO", "digits", "flag", "day"]
TOTAL = ["Total", 6400, None, None, None, None]
LINED_UP = "".join(
    "".join((f'"{cell}"' if isinstance(cell, str) else str(cell or "NA")).rjust(18) for cell in row) + " \n"
    for row in [HEADER, *ROWS]
)

LAYOUTS = {
    "no header": (BODY, {"names": HEADER}, "--names"),
    "codes above the names": ("V1,V2,V3,V4,V5,V6\n" + text(), {"header_row": 2}, r"--header-row\) to 2"),
    "units below the names": (text(rows=[UNITS, *ROWS]), {"first_row": 3}, r"--first-row\) at 3"),
    "other names": (text(list("abcdef")), {"names": HEADER, "header_row": 1}, "--header-row"),
    "spaces": (text(delimiter=" "), {"delimiter": " "}, "--delimiter"),
    "lined up with spaces": (LINED_UP, {"delimiter": " "}, "--delimiter"),
    "a full total line": (text(rows=[*ROWS, TOTAL]), {"footer": 1}, "--footer"),
    "a note": (text() + "\nSum of all loans: 1234\n", {"footer": 2}, "--footer"),
    "a note, not counting its empty lines": (text() + "\n(150 rows affected)\n\n", {"footer": 1}, "--footer"),
    "a note, counting its empty lines": (text() + "Exported today\n\n\n", {"footer": 3}, "--footer"),
}


@pytest.mark.parametrize(("content", "read", "option"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_is_refused_with_the_option_that_reads_it(tmp_path, content, read, option):
    path = written(tmp_path, content)
    with pytest.raises(ScorecardError, match=option):
        values_of(path, HEADER)
    assert values_of(path, **read) == CLEAN


def test_a_sheet_takes_the_same_options(tmp_path):
    assert values_of(workbook(tmp_path, data=ROWS), header_row=0)["column2"] == CLEAN["age"]
    path = workbook(tmp_path, data=[HEADER, UNITS, *ROWS, [], TOTAL])
    assert values_of(path, first_row=3, footer=2) == CLEAN
    with pytest.raises(ScorecardError, match=r"total line, with 'Total'.*--footer"):
        values_of(path, first_row=3)


def test_a_first_row_of_numbers_is_not_taken_for_names(tmp_path):
    with pytest.raises(ScorecardError, match=r"seems to have no header.*--names"):
        values_of(written(tmp_path, "0.5,7,1\n0.25,8,0\n"))
    assert list(values_of(written(tmp_path, "0,1,2\n0.25,8,0\n"))) == ["0", "1", "2"]
    assert values_of(written(tmp_path, "7,0.5\n8,1\n"), header_row=0)["column1"] == ("number", [7, 8])


def test_a_category_called_total_is_no_total_line(tmp_path):
    path = written(tmp_path, "cover,n\n" + "Total,1\nPartial,2\n" * 9)
    assert len(values_of(path)["n"][1]) == 18
    assert len(values_of(written(tmp_path, "cover,n\n" + "Partial,2\n" * 9 + "Total,1\n"), footer=0)["n"][1]) == 10


@pytest.mark.parametrize("name", ["a.orc", "a.rds", "a.jsonl.gz", "a.unknown", "a.csv"])
def test_another_format_is_called_that(tmp_path, name):
    with pytest.raises(ScorecardError, match="a format that is not read here"):
        values_of(written(tmp_path, pickle.dumps(ROWS), name))
    with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("loans.csv", text())
    with pytest.raises(ScorecardError, match="a format that is not read here"):
        values_of(tmp_path / name)


def test_a_parquet_file_that_lacks_a_column_stops_only_the_work_that_reads_it(tmp_path):
    pd.DataFrame({"x": [1], "y": [2]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"X": [3], "y_new": [4]}).to_parquet(tmp_path / "b.parquet")
    assert values_of(tmp_path, ["x"]) == {"x": ("number", [1, 3])}
    with pytest.raises(ScorecardError, match=r"cannot read 'y'.*b\.parquet' has no such column"):
        values_of(tmp_path, ["y"])


@pytest.mark.parametrize("name", ["risk.tab", "risk.csv", "risk.txt"])
def test_a_table_may_be_named_like_a_file(name):
    con = duckdb.connect()
    con.execute(f"CREATE SCHEMA risk; CREATE TABLE {name} AS SELECT 1 AS x")
    assert values_of(name, con=con) == {"x": ("number", [1])}


def test_two_labels_are_never_shortened_to_one_text():
    labels = ["Charged off, does not meet the policy: A", "Charged off, does not meet the policy: B", "x" * 30]
    assert shortened(labels, 20) == [*labels[:2], "x" * 17 + "..."]

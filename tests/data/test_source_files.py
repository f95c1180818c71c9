"""Files as people have them. Each gives the values of the clean file, or a message with the cause and the option."""

import csv
import gzip
import io
from datetime import date, timedelta
from functools import partial

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

import scorecard_db as sdb
from scorecard_db import ScorecardError, ScorecardWarning
from scorecard_db.data.sources import open_source
from scorecard_db.spec.reading import ReadOptions

HEADER = ["income", "age", "country", "postcode", "insured", "applied"]
ROWS = [
    [
        None if n % 17 == 3 else 1234.5 + 987.25 * n,
        18 + n % 50,
        ["NA", "São Tomé, STP", "DE"][n % 3],
        f"{n % 7 * 1111:05d}",
        ["yes", "no"][n % 2],
        date(2024, 1, 1) + timedelta(days=n),
    ]
    for n in range(150)
]
CLEAN = {
    "income": ("number", [row[0] for row in ROWS]),
    "age": ("number", [row[1] for row in ROWS]),
    "country": ("text", [row[2] for row in ROWS]),
    "postcode": ("text", [row[3] for row in ROWS]),
    "insured": ("boolean", [{"yes": "true", "no": "false"}[row[4]] for row in ROWS]),
    "applied": ("date", [(row[5] - date(1970, 1, 1)).days for row in ROWS]),
}


def values_of(source, columns=None, declared=None, con=None, **read):
    with open_source(source, con=con, read=ReadOptions(**read)) as opened:
        found = {}
        for name, column in opened.infer(columns or [each.name for each in opened.columns], declared).items():
            if isinstance(column, str):
                found[name] = column
            else:
                cells = opened.engine.fetch(f"SELECT {column.sql} FROM {opened.relation} AS t").column(0)
                found[name] = (column.value_type, cells.to_pylist())
        return found


def text(header=HEADER, rows=ROWS, **options):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | options).writerows([header, *rows])
    return out.getvalue()


def respelled(position, spell):
    return [[spell(cell) if place == position else cell for place, cell in enumerate(row)] for row in ROWS]


def income(spell):
    return respelled(0, lambda number: None if number is None else spell(number))


def written(tmp_path, content, name="loans.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def column_file(tmp_path, cells):
    return written(tmp_path, text(["n", "x"], list(enumerate(cells))))


SAME_AS_CLEAN = {
    "clean": text(),
    "semicolons": text(delimiter=";"),
    "semicolons and quotes": text(delimiter=";", quoting=csv.QUOTE_NONNUMERIC),
    "tabs": text(delimiter="\t"),
    "pipes": text(delimiter="|"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "byte-order mark": "\ufeff" + text(),
    "Windows line ends": text(lineterminator="\r\n"),
    "old Mac line ends": text(lineterminator="\r"),
    "mixed line ends": text().replace("\n", "\r\n", 40),
    "no last line end": text().rstrip(),
    "title": "Loans of 2024\n\n" + text(),
    "title from a spreadsheet": "Loans of 2024,,,,,\n,,,,,\n" + text(),
    "title over semicolons": "Loans, all regions\nExported: today\n" + text(delimiter=";"),
    "title of two lines": '"Loans\nof 2024",,,,,\n' + text(),
    "sep line": "sep=;\n" + text(delimiter=";"),
    "empty rows": "\n" + text(rows=[*ROWS[:5], [], [None] * 6, ["  "], *ROWS[5:], [None] * 6, []]),
    "unnamed index": text(["", *HEADER], [[n, *row] for n, row in enumerate(ROWS)]),
    "trailing separator": text([*HEADER, ""], [[*row, ""] for row in ROWS]),
    "header case and spaces": text([f" {name.upper()} " for name in HEADER]),
    "column order": text(HEADER[::-1], [row[::-1] for row in ROWS]),
    "decimal commas": text(rows=income(lambda x: str(x).replace(".", ",")), delimiter=";"),
    "quoted decimal commas": text(rows=income(lambda x: str(x).replace(".", ","))),
    "thousands commas": text(rows=income("{:,.2f}".format)),
    "thousands points": text(rows=income(lambda x: f"{x:,.2f}".translate({44: 46, 46: 44})), delimiter=";"),
    "thousands spaces": text(rows=income(lambda x: f"{x:,.2f}".translate({44: 160, 46: 44})), delimiter=";"),
    "currency": text(rows=income("${:,.2f}".format)),
    "percent with a comma": text(rows=income(lambda x: f"{x} %".replace(".", ",")), delimiter=";"),
    "exponents": text(rows=income("{:.10E}".format)),
    "whole numbers with a point": text(rows=respelled(1, float)),
    "padded numbers": text(rows=respelled(1, "{:>6}".format)),
    "letter case of booleans": text(rows=respelled(4, str.upper)),
    **{f"gaps as {gap}": text(rows=respelled(0, lambda x, gap=gap: x or gap)) for gap in ("NA", "NULL", "?", "#N/A")},
    **{
        f"dates as {form}": text(rows=respelled(5, lambda day, form=form: day.strftime(form)))
        for form in (
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%Y/%m/%d",
            "%d%b%Y",
            "%d %b %Y",
            "%B %d, %Y",
            "%Y-%m-%dT09:30:00",
        )
    },
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_a_variant_has_the_values_of_the_clean_file(tmp_path, content):
    path = written(tmp_path, content)
    assert values_of(path, HEADER) == CLEAN
    with open_source(path) as source:
        assert len(source.columns) == len(HEADER)


@pytest.mark.parametrize("name", ["LOANS.CSV", "loans", "loans [2024] 'é'.txt", "loans.csv.gz", "loans.CSV.GZ"])
def test_any_file_name_is_read(tmp_path, name):
    content = gzip.compress(text().encode()) if name.lower().endswith("gz") else text()
    assert values_of(str(written(tmp_path, content, name)), con=duckdb.connect()) == CLEAN


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(tmp_path, encoding):
    path = written(tmp_path, text(lineterminator="\r\n").encode(encoding))
    with pytest.raises(ScorecardError, match=r"is not utf-8 text.*--encoding"):
        values_of(path)
    assert values_of(path, encoding=encoding) == CLEAN


def test_stray_spaces_and_detached_accents_are_tidied(tmp_path):
    untidy = respelled(2, lambda name: f" {name} ".replace("é", "e\u0301").replace("o T", "o\u00a0T"))
    assert values_of(written(tmp_path, text(rows=untidy))) == CLEAN


@pytest.mark.parametrize("train", [sdb.fit, partial(sdb.boost, rounds=5)])
def test_the_view_scores_a_table_that_was_loaded_from_an_untidy_file(train, tmp_path):
    clean = sdb.loan_book(6_000)[["purpose", "bad"]].replace({"car": "coupé", "holiday": None})
    clean["branch"] = np.where(clean.index % 3, "b" + (clean.index // 2).astype(str), clean["bad"].map("b_{}".format))
    untidy = clean.assign(
        purpose=" " + clean["purpose"].fillna("").str.normalize("NFD").str.replace(" ", "\u00a0"),
        branch=clean["branch"] + " ",
    )
    untidy.to_csv(tmp_path / "loans.csv", index=False)
    train(tmp_path / "loans.csv", target="bad").save(tmp_path / "card.json")
    card = sdb.load(tmp_path / "card.json")
    expected = train(clean, target="bad").score(clean)["score"].tolist()
    assert set(card.variables) == {"purpose", "branch"}
    assert card.verify()
    for rows in (clean, untidy):
        through_view = duckdb.from_df(rows).query("rows", card.to_sql(source="rows")).df()
        assert through_view["score"].tolist() == pytest.approx(expected, abs=1e-9)
        assert card.score(rows[:50])["score"].tolist() == pytest.approx(expected[:50], abs=1e-9)


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "loans.xlsx")
    return tmp_path / "loans.xlsx"


@pytest.mark.parametrize(
    "rows",
    [
        [HEADER, *ROWS],
        [[], [], HEADER, *ROWS],
        [["Loans of 2024"], [], HEADER, *ROWS[:9], [], *ROWS[9:]],
        [[], [None, "Loans"], [None, *HEADER], *([None, *row] for row in ROWS)],
        [HEADER, *respelled(0, lambda x: x or "NA")],
        [HEADER, *respelled(1, lambda age: str(age) if age % 2 else age)],
    ],
)
def test_a_sheet_has_the_values_of_the_clean_file(tmp_path, rows):
    assert values_of(workbook(tmp_path, loans=rows)) == CLEAN


def test_a_sheet_keeps_every_digit_and_is_chosen_by_name(tmp_path):
    path = workbook(tmp_path, notes=[["read me"]], data=[["x", "y"], [0.123456789012345, 1], [1e-12, 2], ["NA", 3]])
    assert values_of(path, sheet="data")["x"] == ("number", [0.123456789012345, 1e-12, None])
    with pytest.raises(ScorecardError, match=r"sheet 'notes'.*--sheet"):
        values_of(path, ["x"])
    with pytest.raises(ScorecardError, match="Did you mean 'data'"):
        values_of(path, sheet="date")


@pytest.mark.parametrize(
    ("late", "value_type", "value"),
    [
        ("2.5", "number", 2.5),
        ("NA", "number", None),
        ("1e30", "number", 1e30),
        ("-inf", "number", float("-inf")),
        ("1,234.5", "number", 1234.5),
        ("00123", "number", 123),
        ("99999999999999999999", "number", 1e20),
    ],
)
@pytest.mark.parametrize("distinct", [30, 3000])
def test_a_late_cell_counts_as_much_as_an_early_one(tmp_path, late, value_type, value, distinct):
    cells = [n % distinct for n in range(3_500)]
    last = values_of(column_file(tmp_path, [*cells, late]))["x"]
    first = values_of(column_file(tmp_path, [late, *cells]))["x"]
    assert (last[0], last[1][-1]) == (first[0], first[1][0]) == (value_type, value)
    assert last[1][:-1] == first[1][1:]


@pytest.mark.parametrize("cells", [[*range(10_000, 13_000), "01234"], range(10**18, 10**18 + 50), ["07", "123"]])
def test_codes_keep_their_digits(tmp_path, cells):
    assert values_of(column_file(tmp_path, cells))["x"] == ("text", list(map(str, cells)))


@pytest.mark.parametrize("stray", ["about 12", "#DIV/0!", "18_25"])
@pytest.mark.parametrize("distinct", [5, 3000])
def test_a_stray_cell_does_not_turn_numbers_into_categories(tmp_path, stray, distinct):
    path = column_file(tmp_path, [*(n % distinct for n in range(3000)), stray])
    with pytest.raises(ScorecardError, match=f"'x' holds numbers, but 1 of its cells.*{stray}.*numeric"):
        values_of(path)
    with pytest.warns(ScorecardWarning, match="count as missing"):
        assert values_of(path, declared={"x": "numeric"})["x"][1][-2:] == [2999 % distinct, None]
    assert values_of(path, declared={"x": "categorical"})["x"][0] == "text"


@pytest.mark.parametrize("cells", [["0", "1", "2", "3+"], ["18_25", "26_35"], ["10%", "20%"], ["N", "F"], ["NA", "-"]])
def test_categories_that_look_like_something_else_stay_text(tmp_path, cells):
    assert values_of(column_file(tmp_path, cells * 10))["x"] == ("text", cells * 10)


def test_a_comma_that_could_be_either_mark_needs_the_option_or_another_columns_proof(tmp_path):
    path = column_file(tmp_path, ["1,234", "987"])
    with pytest.raises(ScorecardError, match=r"'1,234'.*--decimal"):
        values_of(path)
    assert values_of(path, decimal=",")["x"][1] == [1.234, 987]
    assert values_of(path, decimal=".")["x"][1] == [1234, 987]
    proven = values_of(written(tmp_path, "a;b;c\n0,5;1,234;1.234\n1;987;987\n"))
    assert (proven["b"][1], proven["c"][1]) == ([1.234, 987], [1234, 987])


def test_among_semicolons_a_point_could_be_either_mark_too(tmp_path):
    path = written(tmp_path, "n;x\n" + "1;987\n" * 200 + "2;1.000\n")
    with pytest.raises(ScorecardError, match=r"'1.000'.*--decimal"):
        values_of(path)
    assert [values_of(path, decimal=mark)["x"][1][-1] for mark in ",."] == [1000, 1]


def test_a_sheets_own_numbers_have_no_decimal_mark_to_mistake(tmp_path):
    path = workbook(tmp_path, data=[["rate", "typed"], [4.857, "1,5"]])
    assert values_of(path) == values_of(path, decimal=",") == {"rate": ("number", [4.857]), "typed": ("number", [1.5])}


def test_two_decimal_marks_in_one_column_are_refused(tmp_path):
    with pytest.raises(ScorecardError, match=r"'x'.*'2,5'"):
        values_of(column_file(tmp_path, ["1.5", "1.5", "2,5"]))


def test_dates_that_could_be_in_either_order_need_the_option(tmp_path):
    path = column_file(tmp_path, ["01/02/1970", "03/01/1970"])
    assert "--date-order" in values_of(path)["x"]
    assert values_of(path, date_order="dmy")["x"] == ("date", [31, 2])
    assert values_of(path, date_order="mdy")["x"] == ("date", [1, 59])
    assert "no century" in values_of(column_file(tmp_path, ["13/02/70", "Dec-11"]))["x"]
    assert "do not fit one order" in values_of(column_file(tmp_path, ["13/02/1970", "02/13/1970"]))["x"]


def test_the_header_row_and_the_delimiter_can_be_named(tmp_path):
    path = written(tmp_path, "group~group~group\nx~y~z\n1~2~3\n")
    assert values_of(path, delimiter="~", header_row=2)["z"] == ("number", [3])


def test_files_of_a_glob_are_matched_by_column_name(tmp_path):
    written(tmp_path, text(rows=ROWS[:70]), "a.csv")
    written(
        tmp_path, text([name.upper() for name in HEADER[::-1]], [r[::-1] for r in ROWS[70:]], delimiter=";"), "b.csv"
    )
    assert values_of(tmp_path / "*.csv") == values_of(tmp_path) == CLEAN
    written(tmp_path, text(HEADER[1:], []), "c.csv")
    with pytest.raises(ScorecardError, match=r"c\.csv' has the column 'income'"):
        values_of(tmp_path / "*.csv")


def test_a_later_parquet_files_decimals_are_not_rounded(tmp_path):
    pd.DataFrame({"x": [1, 2]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"x": [2.5]}).to_parquet(tmp_path / "b.parquet")
    assert values_of(tmp_path / "*.parquet")["x"] == ("number", [1, 2, 2.5])


def test_a_folder_named_like_a_partition_adds_no_column(tmp_path):
    (folder := tmp_path / "run=7").mkdir()
    for name in "ab":
        pd.DataFrame({"x": [1]}).to_parquet(folder / f"{name}.parquet")
    assert list(values_of(folder / "a.parquet")) == list(values_of(folder / "*.parquet")) == ["x"]
    assert list(values_of(tmp_path)) == ["x", "run"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "x,X\n1,2\n", "more than one column named 'x'"),
        ("a.csv", text() + "1,2\n", "Line: 152"),
        ("a.csv", text() + "1,2,3,4,5,6,7\n", "Line: 152"),
        ("a.csv", text() + '1,2,"3,4,5,6\n', "quote"),
        ("a.csv.gz", gzip.compress(text().encode())[:-200], r"a\.csv\.gz"),
        ("a.csv.gz", text(), r"a\.csv\.gz"),
        ("a.parquet", text(), "as Parquet"),
        ("a.xlsx", text(), "as a workbook"),
        ("a.zip", "PK", "a format that is not read here"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_damaged_file_is_refused(tmp_path, name, content, message):
    with pytest.raises(ScorecardError, match=message):
        values_of(written(tmp_path, content, name))


def test_a_missing_file_is_refused_with_its_nearest_neighbour(tmp_path):
    written(tmp_path, text())
    with pytest.raises(ScorecardError, match=r"found no data file.*Did you mean .*loans\.csv"):
        values_of(tmp_path / "loan.csv")


@pytest.fixture
def padded(tmp_path):
    """Loans whose homes are padded to one width, as a frame and as a CSV file."""
    loans = sdb.loan_book(3_000)[["home", "utilisation", "bad"]]
    loans["home"] = loans["home"].str.ljust(9)
    loans.to_csv(tmp_path / "loans.csv", index=False)
    return loans, tmp_path / "loans.csv"


def test_a_spec_may_spell_categories_as_the_file_does(padded):
    groups = [["own      ", "own", "mortgage\t"], ["rent     ", "with parents"]]
    card = sdb.fit(padded[1], target="bad", spec={"variables": {"home": {"groups": groups}}})
    assert card.table("home")["bin"][card.table("home")["rows"] > 0].tolist() == ["own, mortgage", "rent, with parents"]
    assert card.stability(padded[1])["psi"].max() == pytest.approx(0)


def test_rejects_in_a_frame_may_be_padded_as_the_file_is(padded):
    loans, path = padded
    from_frame, from_file = (sdb.infer_rejects(path, target="bad", rejects=rows) for rows in (loans, path))
    assert from_frame.compare(from_file).same


def test_a_key_stays_together_however_it_is_padded(tmp_path):
    loans = sdb.loan_book(2_000)[["utilisation", "bad"]].assign(customer=[f"C{n // 2}" for n in range(2_000)])
    loans.assign(customer=loans["customer"] + np.resize(["", " "], 2_000)).to_csv(tmp_path / "loans.csv", index=False)
    spec = {"holdout": {"share": 0.3, "key": "customer"}}
    from_file, from_frame = (sdb.fit(rows, target="bad", spec=spec) for rows in (tmp_path / "loans.csv", loans))
    assert from_file.compare(from_frame).same


def test_the_options_of_the_training_file_apply_to_no_other(tmp_path, cli):
    loans, read = sdb.loan_book(3_000)[["utilisation", "bad"]], {"decimal": ",", "encoding": "utf-16"}
    loans["utilisation"] += 1.0001
    loans = loans.round(3)
    loans.to_csv(german := tmp_path / "german.csv", sep=";", index=False, **read)
    loans.to_csv(plain := tmp_path / "plain.csv", float_format="%.3f", index=False)
    card = sdb.fit(german, target="bad", spec={"read": read})
    card.save(tmp_path / "card.json")
    ginis = [card.evaluate(plain).gini, card.evaluate(german, read=read).gini]
    assert ginis == pytest.approx([card.evaluate(loans).gini] * 2)
    assert cli("monitor", tmp_path / "card.json", plain).status == 0
    assert (
        cli("report", tmp_path / "card.json", german, "--sample", f"new={plain}", "--out", tmp_path / "a.xlsx").status
        == 0
    )

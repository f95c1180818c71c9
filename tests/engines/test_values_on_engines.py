"""One value falls in one bin, however each engine stores it."""

import pytest

from scorecard_db.bins import Bins
from tests.engines.warehouses import everywhere
from tests.scoring.random_cards import card_of, variable

DOUBLE = {"postgres": "FLOAT8", "bigquery": "FLOAT64", "sqlite": "REAL"}
FLOAT = {"postgres": "REAL", "trino": "REAL", "clickhouse": "Float32"}
CODES = Bins(value_type="text", groups=(("1", "10"), ("0", "0200"), ("2.5", "12345678")))


def bin_ids(warehouse, bins, cells, name):
    """The bin of each cell, which is SQL, through a view."""
    card = card_of([variable("x", bins, bins.ids)], base_points=0)
    rows = " UNION ALL ".join(f"SELECT {at} AS id, {cell} AS x" for at, cell in enumerate(cells))
    if warehouse.dialect == "bigquery":
        warehouse.run(f"CREATE VIEW `{name}` AS {rows}")
    else:
        warehouse.run(f"CREATE TABLE {name} {'ENGINE = Memory ' * (warehouse.dialect == 'clickhouse')}AS {rows}")
    warehouse.run(card.to_sql(warehouse.dialect, source=name, view=f"{name}_bins", keep="id"))
    return [row[1] for row in sorted(warehouse.run(f"SELECT * FROM {name}_bins"))]


@everywhere
@pytest.mark.parametrize("stored", ["double", "decimal"])
def test_codes_stored_as_numbers(warehouse, stored):
    decimal = "NUMERIC" if warehouse.dialect == "bigquery" else "DECIMAL(20, 8)"
    kind = DOUBLE.get(warehouse.dialect, "DOUBLE") if stored == "double" else decimal
    cells = [f"CAST('{code}' AS {kind})" for code in (1, 10, 0, 200, 2.5, 12345678, 100, 25)]
    assert bin_ids(warehouse, CODES, cells, f"codes_{stored}") == [0, 0, 1, 1, 2, 2, -2, -2]
    flag = Bins(value_type="boolean", groups=(("true",), ("false",)))
    assert bin_ids(warehouse, flag, cells[:3], f"flags_{stored}") == [0, -2, 1]


@pytest.mark.parametrize("warehouse", ["duckdb", "postgres", "spark", "trino"], indirect=True)
def test_blanks_of_a_char_column(warehouse):
    warehouse.run("CREATE TABLE padded (x CHAR(12))")
    warehouse.run("INSERT INTO padded VALUES ('own'), ('Rent'), ('')")
    bins = Bins(value_type="text", groups=(("own",), ("rent",)), ignore_case=True)
    sql = card_of([variable("x", bins, bins.ids)], base_points=0).to_sql(warehouse.dialect, source="padded")
    assert sorted(row[0] for row in warehouse.run(sql)) == [-1, 0, 1]


@pytest.mark.parametrize("warehouse", ["duckdb", "postgres", "spark", "clickhouse", "trino"], indirect=True)
def test_special_codes_in_32_bits(warehouse):
    bins = Bins(value_type="number", special=(-999.9, 99_999_999.0))
    kinds = FLOAT.get(warehouse.dialect, "FLOAT"), DOUBLE.get(warehouse.dialect, "DOUBLE")
    narrow, wide = ([f"CAST('{code}' AS {kind})" for code in (-999.9, 99_999_999, 100_000_000)] for kind in kinds)
    assert bin_ids(warehouse, bins, narrow[:2], "narrow_codes") == [-3, -4]
    assert bin_ids(warehouse, bins, wide, "wide_codes") == [-3, -4, 0]


@pytest.mark.parametrize("warehouse", ["postgres", "mariadb", "mysql", "clickhouse", "zetasql"], indirect=True)
def test_a_decimal_of_many_digits_on_a_cut(warehouse):
    cuts = [round(0.001 + 1.337 * step, 3) for step in range(20)]
    kind = "BIGNUMERIC" if warehouse.dialect == "bigquery" else "DECIMAL(60, 25)"
    cells = [f"CAST('{cut}' AS {kind})" for cut in cuts]
    for closed, first in ("left", 1), ("right", 0):
        bins = Bins(value_type="number", cuts=cuts, closed=closed)
        assert bin_ids(warehouse, bins, cells, f"wide_{closed}") == list(range(first, first + 20))


@pytest.mark.parametrize(
    ("warehouse", "set_zone", "zoned", "naive"),
    [
        ("duckdb", "SET TimeZone = '{}'", "TIMESTAMPTZ '{} UTC'", "TIMESTAMP '{}'"),
        ("postgres", "SET TimeZone = '{}'", "TIMESTAMPTZ '{} UTC'", "TIMESTAMP '{}'"),
        ("spark", "SET TIME ZONE '{}'", "TIMESTAMP '{} UTC'", "TIMESTAMP_NTZ '{}'"),
        (
            "clickhouse",
            "SET session_timezone = '{}'",
            "toTimeZone(toDateTime('{}', 'UTC'), 'Asia/Tokyo')",
            "toDate('{}')",
        ),
        ("trino", "SELECT '{}'", "TIMESTAMP '{} UTC' AT TIME ZONE 'Asia/Tokyo'", "TIMESTAMP '{}'"),
    ],
    indirect=["warehouse"],
)
def test_the_day_of_a_timestamp_in_any_zone(warehouse, set_zone, zoned, naive):
    bins, moments = Bins(value_type="date", cuts=(18_262.0,)), ["2019-12-31 23:00:00", "2020-01-01 02:00:00"]
    for place, zone in enumerate(["America/New_York", "Asia/Tokyo", "UTC"]):
        warehouse.run(set_zone.format(zone))
        for name, form in ("zoned", zoned), ("naive", naive):
            assert bin_ids(warehouse, bins, map(form.format, moments), f"{name}_{place}") == [0, 1]


@pytest.mark.parametrize("warehouse", ["duckdb", "postgres"], indirect=True)
def test_an_infinite_date_falls_in_an_end_range(warehouse):
    cells = ["DATE '-infinity'", "DATE 'infinity'"]
    assert bin_ids(warehouse, Bins(value_type="date", cuts=(18_262.0,)), cells, "endless") == [0, 1]


@pytest.mark.parametrize("warehouse", ["postgres"], indirect=True)
def test_mixed_case_names_are_looked_up_or_folded(warehouse):
    card = card_of([variable("MonthlyIncome", Bins(value_type="number", cuts=(10.0,)), [1, 2, 0])], base_points=0)
    warehouse.run("CREATE TABLE unquoted AS SELECT 7 AS LoanId, 20 AS MonthlyIncome")
    warehouse.run(
        card.to_sql("postgres", source="unquoted", view="folded", keep="LoanId", points=True, fold_names=True)
    )
    assert warehouse.run("SELECT LoanId, points_MonthlyIncome FROM folded") == [(7, 2)]
    card.score_into("unquoted", "looked_up", con=warehouse.con, view=True, keep="LoanId")
    assert warehouse.run("SELECT score FROM looked_up") == [(2,)]
    assert card.score("unquoted", con=warehouse.con)["score"].tolist() == [2]

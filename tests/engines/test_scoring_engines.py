"""The same scores and reasons on every engine that runs here."""

from contextlib import closing
from itertools import product

import pyarrow as pa
import pytest

from scorecard_db import ScorecardError
from scorecard_db.bins import Bins
from scorecard_db.sql import bin_case, get_dialect
from tests.engines import warehouses
from tests.engines.warehouses import driven, everywhere
from tests.scoring.random_cards import KINDS, card_of, differing, expected_rows, random_case, small_card, variable

APPLICANTS = pa.table(
    {"id": pa.array([1, 2, 3], pa.int32()), "age": [22.0, 45.0, None], "home": ["rent", "own", "own"]}
)


@everywhere
def test_no_row_differs_through_a_view(warehouse):
    slow_to_plan = warehouse.dialect in ("spark", "trino", "bigquery")
    for kind, seed in [("whole", 0), ("raw", 0)] if slow_to_plan else product(KINDS, range(3)):
        card, table = random_case(f"{kind}{seed}", kind, finite=warehouse.finite, dialect=warehouse.dialect)
        source, view = f"awkward_{kind}_{seed}", f"scored_{kind}_{seed}"
        warehouse.load(source, table)
        warehouse.run(card.to_sql(warehouse.dialect, source=source, view=view, keep="id", points=True, reasons=4))
        assert differing(warehouse.run(f"SELECT * FROM {view}"), expected_rows(card, table, 4)) == []


@everywhere
def test_the_self_checking_query_passes(warehouse):
    card, _ = random_case(7, "raw", dialect=warehouse.dialect)
    [(verdict, probes, wrong, _)] = warehouse.run(card.verification_sql(warehouse.dialect))
    assert (verdict, wrong) == ("PASS", 0)
    assert probes > 30


@pytest.mark.parametrize("warehouse", ["duckdb", "postgres", "spark"], indirect=True)
def test_the_binary_search_of_training_finds_the_same_bins(warehouse):
    card, table = random_case(9)
    dialect, cases = get_dialect(warehouse.dialect), []
    for each in card.record.variables:
        points = {bin.id: dialect.integer(bin.points) for bin in each.bins}
        cases.append(bin_case(each.binning, f"t.{dialect.identifier(each.name)}", points, dialect, nested=True))
    warehouse.load("searched", table)
    found = warehouse.run(f"SELECT id, {', '.join(cases)} FROM searched t")
    assert differing(found, [(row[0], *row[3:]) for row in expected_rows(card, table, 0)]) == []


@everywhere
def test_a_card_of_many_variables(warehouse):
    """Past the 127 arguments of a function, with reasons that an engine must not expand into each other."""
    count, bins = 130, Bins(value_type="number", cuts=(1.0, 2.0))
    card = card_of([variable(f"x{n}", bins, [n % 7, -(n % 11), 3, -1], baseline=0.5) for n in range(count)])
    columns = {f"x{n}": [float((n + row) % 3) for row in range(4)] for n in range(count)}
    table = pa.table({"id": pa.array(range(4), pa.int32())} | columns)
    warehouse.load("many_variables", table)
    sql = card.to_sql(warehouse.dialect, source="many_variables", keep="id", points=True, reasons=4)
    assert differing(warehouse.run(sql), expected_rows(card, table, 4)) == []


@everywhere
def test_extreme_scores_do_not_overflow_the_probability(warehouse):
    card = card_of([variable("x", Bins(value_type="number", cuts=(0.0,)), [-900_000, 900_000, 0])])
    warehouse.load("extremes", pa.table({"x": [-1.0, 1.0]}))
    assert sorted(warehouse.run(card.to_sql(warehouse.dialect, source="extremes"))) == [(-899_500, 1), (900_500, 0)]


@everywhere
def test_a_card_without_variables(warehouse):
    warehouse.load("no_variables", APPLICANTS)
    rows = warehouse.run(card_of([]).to_sql(warehouse.dialect, source="no_variables", reasons=1))
    assert [(score, reason) for score, _, reason in rows] == [(500, None)] * 3


@pytest.mark.parametrize("warehouse", ["sqlite", "mariadb", "mysql", "clickhouse"], indirect=True)
def test_text_that_is_no_number_is_not_scored_as_zero(warehouse):
    warehouse.load("lenient", pa.table({"age": ["", "unknown", "30"], "home": ["own"] * 3}))
    rows = warehouse.run(small_card().to_sql(warehouse.dialect, source="lenient", points=True))
    assert sorted(row[2] for row in rows) == [-7, -7, 0]


@driven
def test_verify_passes_and_catches_corrupted_sql(warehouse):
    assert random_case(11)[0].verify(warehouse.con).passed
    card = small_card()
    sql = card.to_sql(warehouse.dialect, source="risk.applications", view="scored", keep="id", reasons=2)
    options = {"source": "risk.applications", "keep": "id"}
    assert card.verify(warehouse.con, sql=sql, **options).passed
    assert not card.verify(warehouse.con, sql=sql.replace("THEN (-20)", "THEN (-21)"), **options).passed


@driven
def test_batch_scoring_replaces_nothing_unless_told_to(warehouse):
    card, con = small_card(), warehouse.con
    warehouse.load("batch", APPLICANTS)
    assert card.score_into("batch", "batch_scores", con=con, keep="id", reasons=1) == 3
    assert card.score_into("batch", "batch_view", con=con, view=True, keep="id") is None
    for name, view in ("batch_scores", False), ("batch_view", True):
        with pytest.raises(ScorecardError, match="already exists"):
            card.score_into("batch", name, con=con, view=view)
        assert warehouse.run(f"SELECT id, score FROM {name} ORDER BY id") == [(1, 471), (2, 527), (3, 505)]
        card.score_into("batch", name, con=con, view=view, replace=True, keep="id", points=True)
        assert warehouse.run(f"SELECT points_home FROM {name} ORDER BY id") == [(-9,), (12,), (12,)]
    with pytest.raises(ScorecardError, match="also the source"):
        card.score_into("batch", "BATCH", con=con, replace=True)
    scored = card.score("batch", con=con, keep="id", reasons=3).sort_values("id")
    assert scored["score"].tolist() == [471, 527, 505]
    assert scored["reason_1"].fillna("").tolist() == ["Too young", "", "Too young"]


@pytest.mark.parametrize("warehouse", ["postgres"], indirect=True)
def test_postgres_applies_a_filter_before_scoring(warehouse):
    warehouse.load("keyed", APPLICANTS)
    warehouse.run(small_card().to_sql("postgres", source="Keyed", view="keyed_scores", keep="id", reasons=2))
    plan = [line for (line,) in warehouse.run("EXPLAIN SELECT * FROM keyed_scores WHERE id = 2")]
    scan = next(position for position, line in enumerate(plan) if "Scan on keyed t" in line)
    assert "id = 2" in plan[scan + 1]


@pytest.mark.parametrize("server", ["postgres_url", "mariadb_url"])
def test_the_commands_work_on_a_url(server, request, cli, tmp_path):
    url = request.getfixturevalue(server)
    warehouse = (warehouses.Postgres if server == "postgres_url" else warehouses.MySQL)(url)
    small_card().save(card := tmp_path / "card.json")
    with closing(warehouse.con):
        warehouse.load("by_url", APPLICANTS)
        assert cli("score", card, "by_url", "--db", url, "--out", "by_url_scores", "--keep", "id").status == 0
        assert warehouse.run("SELECT score FROM by_url_scores ORDER BY id") == [(471,), (527,), (505,)]
    assert cli("verify", card, "--db", url).out.startswith("PASS")

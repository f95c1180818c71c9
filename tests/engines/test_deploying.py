"""A nightly job on each engine: it loses no input, leaves its readers alone, and can be verified."""

import datetime

import pandas as pd
import psycopg
import pyarrow as pa
import pytest

import scorecard_db as sdb
from scorecard_db.bins import Bins
from tests.engines.warehouses import driven
from tests.scoring.random_cards import card_of, small_card, variable

APPLICANTS = pa.table(
    {"id": pa.array([1, 2, 3], pa.int32()), "age": [22.0, 45.0, None], "home": ["rent", "own", "own"]}
)
AGE_ONLY = card_of([variable("age", Bins(value_type="number", cuts=(30.0,)), [-1.5, 1, 0], reason="$card$ 100%")])


@pytest.fixture
def postgres(postgres_url):
    """In a schema of its own, with the table `apps` and the role `reader`."""
    with psycopg.connect(postgres_url, autocommit=True, options="-c search_path=nightly") as con:
        con.execute("CREATE SCHEMA nightly; CREATE ROLE reader")
        con.execute("CREATE TABLE apps AS SELECT * FROM (VALUES (1, 22, 'rent'), (2, 45, 'own')) v (id, age, home)")
        yield con
        con.execute("DROP SCHEMA nightly CASCADE; DROP ROLE reader")


def rows(con, sql):
    return con.execute(sql).fetchall()


@driven
def test_a_deployment_is_verified_and_its_inputs_are_spared(warehouse):
    card, con = small_card(), warehouse.con
    warehouse.load("nightly_apps", APPLICANTS)
    warehouse.run("CREATE VIEW nightly_inner AS SELECT * FROM nightly_apps")
    warehouse.run("CREATE VIEW nightly_outer AS SELECT * FROM nightly_inner WHERE id > 0")
    with pytest.raises(sdb.ScorecardError, match="read by it"):
        card.score_into("nightly_outer", "nightly_apps", con=con, replace=True)
    warehouse.run("CREATE VIEW nightly_same AS SELECT id AS score FROM nightly_apps")
    with pytest.raises(sdb.ScorecardError):
        card.score_into("nightly_outer", "nightly_same", con=con, replace=True)
    for _ in range(2):
        assert card.score_into("nightly_outer", "nightly_scores", con=con, replace=True, keep="id", reasons=2) == 3
    names = {"deployed": "nightly_scores", "source": "nightly_apps", "key": "id"}
    found = card.verify(con, **names)
    assert (bool(found), found.through_view) == (True, True)
    warehouse.load("nightly_moved", APPLICANTS.set_column(2, "home", pa.array(["rent", "rent", "own"])))
    differences = card.verify(con, **names | {"source": "nightly_moved"}).differences
    assert differences.iloc[0].tolist() == [2, "score", 506, 527, "home"]


@pytest.mark.parametrize("warehouse", ["sqlite", "mariadb"], indirect=True)
def test_stability_needs_no_grouping_sets(warehouse, fitted, small_book):
    book = small_book.head(200)[fitted.inputs].astype({"bureau_score": float, "income": float})
    table = pa.Table.from_pandas(book, preserve_index=False)
    warehouse.load(
        "watched", table.set_column(table.column_names.index("home"), "home", table["home"].cast(pa.string()))
    )
    found = fitted.stability("watched", con=warehouse.con, by="home")
    pd.testing.assert_frame_equal(found, fitted.stability(book, by="home"), rtol=1e-9)


def test_a_replaced_table_leaves_its_readers_alone(postgres, postgres_url):
    options = {"con": postgres, "keep": "id", "replace": True}
    small_card().score_into("apps", "scored", points=True, **options)
    postgres.execute("GRANT SELECT ON scored TO reader; CREATE UNIQUE INDEX by_id ON scored (id)")
    postgres.execute("CREATE VIEW report AS SELECT id, score FROM scored; UPDATE apps SET age = 30")
    with psycopg.connect(postgres_url) as analyst:
        assert rows(analyst, "SELECT MAX(score) FROM nightly.report") == [(527,)]
        postgres.execute("SET lock_timeout = '5s'")
        assert small_card().score_into("apps", "scored", points=True, **options) == 2
    small_card().score_into("apps", "scored", reasons=1, **options)
    assert [column.name for column in postgres.execute("TABLE scored").description][3:] == ["reason_1"]
    with pytest.raises(sdb.ScorecardError, match="view report"):
        AGE_ONLY.score_into("apps", "scored", **options)
    assert rows(postgres, "TABLE report ORDER BY id") == [(1, 491), (2, 512)]
    postgres.execute("DROP VIEW report")
    AGE_ONLY.score_into("apps", "scored", **options)
    assert rows(postgres, "SELECT score FROM scored") == [(501.0,)] * 2
    assert rows(postgres, "SELECT has_table_privilege('reader', 'scored', 'SELECT')") == [(True,)]
    names = rows(postgres, "SELECT relname FROM pg_class WHERE relnamespace = 'nightly'::regnamespace ORDER BY 1")
    assert names == [("apps",), ("by_id",), ("scored",)]


def test_a_user_who_may_only_read_can_verify(postgres):
    small_card().score_into("apps", "scored", con=postgres, keep="id")
    postgres.execute("GRANT USAGE ON SCHEMA nightly TO reader; GRANT SELECT ON apps, scored TO reader")
    postgres.execute("REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC; SET ROLE reader")
    try:
        found = small_card().verify(postgres, deployed="scored", source="apps", key="id")
    finally:
        postgres.execute("RESET ROLE; GRANT TEMPORARY ON DATABASE postgres TO PUBLIC")
    assert (bool(found), found.through_view) == (True, False)


def test_replacing_rows_never_cascades_into_another_table(postgres):
    small_card().score_into("apps", "scored", con=postgres, keep="id")
    postgres.execute("ALTER TABLE scored ADD PRIMARY KEY (id)")
    postgres.execute("CREATE TABLE notes (id int REFERENCES scored ON DELETE CASCADE); INSERT INTO notes VALUES (1)")
    with pytest.raises(sdb.ScorecardError, match="foreign key"):
        small_card().score_into("apps", "scored", con=postgres, keep="id", replace=True)
    assert rows(postgres, "TABLE notes") == [(1,)]


@pytest.mark.parametrize("printed", [False, True])
def test_a_view_whose_columns_changed_keeps_its_grants_and_readers(postgres, printed):
    def deploy(card, **options):
        options |= {"keep": "id", "replace": True}
        if printed:
            postgres.execute(sql := card.to_sql("postgres", source="apps", view="live", **options))
            assert card.verify(postgres, sql=sql, source="apps", keep="id")
        else:
            card.score_into("apps", "live", con=postgres, view=True, **options)

    deploy(small_card(), points=True)
    postgres.execute("GRANT SELECT ON live TO reader; COMMENT ON VIEW live IS 'v1'")
    postgres.execute("ALTER VIEW live SET (security_barrier); CREATE VIEW report AS SELECT id, points_home FROM live")
    with pytest.raises(Exception, match=r"the view report cannot read.*points_home"):
        deploy(AGE_ONLY, points=True)
    postgres.execute("DROP VIEW report; CREATE VIEW report AS SELECT id FROM live WHERE score > 500")
    deploy(AGE_ONLY, points=True, reasons=1)
    assert rows(postgres, "SELECT score, points_age, reason_1 FROM live WHERE id = 1") == [(498.5, -1.5, "$card$ 100%")]
    assert rows(postgres, "TABLE report") == [(2,)]
    kept = "has_table_privilege('reader', oid, 'SELECT'), obj_description(oid), reloptions"
    assert rows(postgres, f"SELECT {kept} FROM pg_class WHERE relname = 'live'") == [
        (True, "v1", ["security_barrier=true"])
    ]


@pytest.mark.parametrize(
    ("source", "out"), [("parts", "part_a"), ("part_a", "parts"), ("called", "apps"), ("stored", "apps")]
)
def test_partitions_functions_and_materialized_views_are_followed(postgres, source, out):
    postgres.execute(
        "CREATE TABLE parts (LIKE apps) PARTITION BY LIST (id); CREATE TABLE part_a PARTITION OF parts DEFAULT"
    )
    postgres.execute("CREATE FUNCTION everyone() RETURNS SETOF apps LANGUAGE sql AS 'SELECT * FROM apps'")
    postgres.execute("CREATE VIEW called AS SELECT * FROM everyone(); CREATE MATERIALIZED VIEW stored AS TABLE apps")
    with pytest.raises(sdb.ScorecardError, match="read by it"):
        small_card().score_into(source, out, con=postgres, replace=True)


def test_dates_are_kept_whatever_the_session_s_style(postgres):
    postgres.execute("SET DateStyle = 'German'")
    postgres.execute("ALTER TABLE apps ADD at timestamptz DEFAULT '2024-02-01 03:04+00', ADD until date")
    postgres.execute("UPDATE apps SET until = CASE id WHEN 1 THEN date 'infinity' ELSE date '2024-02-01' END")
    scored = small_card().score("apps", con=postgres, keep=["at", "until"])
    assert set(scored["at"]) == {datetime.datetime(2024, 2, 1, 3, 4, tzinfo=datetime.UTC)}
    assert set(scored["until"]) == {"infinity", "2024-02-01"}
    assert rows(postgres, "SHOW DateStyle") == [("German, DMY",)]


def test_infinite_dates_train_and_score_in_the_end_ranges(postgres):
    postgres.execute(
        "CREATE TABLE dated AS SELECT CASE n % 50 WHEN 0 THEN date 'infinity' WHEN 1 THEN date '-infinity' "
        "ELSE date '2024-01-01' + n % 50 END AS day, (n * 7 % 61 < n % 50)::int AS bad FROM generate_series(1, 2000) n"
    )
    spec = {"variables": {"day": {"cuts": ["2024-01-25"]}}}
    card = sdb.fit("dated", con=postgres, target="bad", include="day", spec=spec)
    scores = card.score("dated", con=postgres, keep="day").groupby("day")["score"].first()
    assert (scores["-infinity"], scores["infinity"]) == (scores["2024-01-05"], scores["2024-02-05"])


def test_verbose_shows_no_password(postgres, postgres_url, cli, tmp_path):
    small_card().save(card := tmp_path / "card.json")
    finished = cli("score", card, "nightly.apps", "--db", postgres_url, "--verbose")
    assert "-- postgres took" in finished.err
    assert postgres.info.password not in finished.err

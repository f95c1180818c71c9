"""One server of each kind for the whole run. An engine that is not installed fails its tests."""

from contextlib import closing

import pytest

from tests.engines import evaluators, servers, warehouses
from tests.engines.trino import trino_server


@pytest.fixture(scope="session")
def postgres_url():
    with servers.postgres_server() as url:
        yield url


@pytest.fixture(scope="session")
def mariadb_url():
    with servers.mariadb_server() as url:
        yield url


@pytest.fixture(scope="session")
def mysql_url():
    with servers.mysql_server() as url:
        yield url


@pytest.fixture(scope="session")
def spark():
    with servers.spark_session(settings={"spark.driver.extraJavaOptions": servers.QUICK_JIT}) as session:
        yield session


@pytest.fixture(scope="session")
def spark_cluster_url():
    with servers.spark_cluster() as url:
        yield url


@pytest.fixture(scope="session")
def trino(tmp_path_factory):
    with trino_server(tmp_path_factory.mktemp("trino")) as server:
        yield server


@pytest.fixture(scope="module")
def warehouse(request, tmp_path_factory):
    """The engine that `warehouses.everywhere` or another indirect parameter names."""
    if request.param == "spark":
        yield warehouses.Spark(request.getfixturevalue("spark"))
    elif request.param == "trino":
        yield request.getfixturevalue("trino")
    elif request.param == "zetasql":
        yield warehouses.ZetaSQL()
    elif request.param == "clickhouse":
        clickhouse = warehouses.ClickHouse(tmp_path_factory.mktemp("clickhouse"))
        with closing(clickhouse.session):
            yield clickhouse
    else:
        if request.param in ("duckdb", "sqlite"):
            opened = warehouses.DuckDB() if request.param == "duckdb" else warehouses.SQLite()
        else:
            kind = warehouses.Postgres if request.param == "postgres" else warehouses.MySQL
            opened = kind(request.getfixturevalue(f"{request.param}_url"))
        with closing(opened.con):
            yield opened


@pytest.fixture(scope="session", params=["jpmml", "pmml4s"])
def evaluate_pmml(request):
    """A function from a PMML document and an Arrow table to a dict of outputs for each row."""
    with getattr(evaluators, request.param)() as evaluate:
        yield evaluate

"""Each engine behind `load(name, table)` and `run(sql)`. Rows go in by its own driver, not by our SQL."""

import io
import re
import sqlite3
from urllib.parse import urlsplit

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.scoring.random_cards import rows_of

DRIVEN = ["duckdb", "sqlite", "postgres", "mariadb", "mysql", "spark"]
"""Those that the product has an engine of its own for."""
driven = pytest.mark.parametrize("warehouse", DRIVEN, indirect=True)
everywhere = pytest.mark.parametrize("warehouse", [*DRIVEN, "clickhouse", "zetasql", "trino"], indirect=True)


class DuckDB:
    dialect, finite = "duckdb", False

    def __init__(self):
        self.con = duckdb.connect()

    def load(self, name, table):
        self.con.from_arrow(table).create(name)

    def run(self, sql):
        return self.con.execute(sql).fetchall()


class _DbApi:
    quote, placeholder = '"', "%s"

    def load(self, name, table):
        columns = [
            f"{self.quote}{field.name.replace(self.quote, self.quote * 2)}{self.quote} {self.types[str(field.type)]}"
            for field in table.schema
        ]
        self.run(f"CREATE TABLE {name} ({', '.join(columns)})")
        insert = f"INSERT INTO {name} VALUES ({', '.join([self.placeholder] * len(columns))})"
        self.con.cursor().executemany(insert, [[self.bound(cell) for cell in row] for row in rows_of(table)])

    def bound(self, cell):
        return cell

    def run(self, sql):
        cursor = self.con.cursor()
        cursor.execute(sql)
        return list(cursor.fetchall()) if cursor.description else []


def _types(double, text):
    shared = {"float": "FLOAT(24)", "decimal128(12, 4)": "DECIMAL(12, 4)", "bool": "BOOLEAN", "date32[day]": "DATE"}
    return shared | {"int32": "INTEGER", "double": double, "string": text}


class SQLite(_DbApi):
    dialect, finite, placeholder = "sqlite", False, "?"
    types = _types("REAL", "TEXT COLLATE NOCASE")

    def __init__(self):
        self.con = sqlite3.connect(":memory:", isolation_level=None)

    def bound(self, cell):
        return cell if isinstance(cell, int | float | None) else str(cell)


class Postgres(_DbApi):
    dialect, finite = "postgres", False
    types = _types("DOUBLE PRECISION", "TEXT")

    def __init__(self, url):
        import psycopg

        self.con = psycopg.connect(url, autocommit=True)


class MySQL(_DbApi):
    dialect, finite, quote = "mysql", True, "`"
    types = _types("DOUBLE", "VARCHAR(40)")

    def __init__(self, url):
        import pymysql

        at = urlsplit(url)
        self.con = pymysql.connect(
            host=at.hostname, port=at.port, user=at.username, password=at.password, database="risk", autocommit=True
        )


class ClickHouse:
    dialect, finite, con = "clickhouse", False, None

    def __init__(self, folder):
        from chdb.session import Session

        self.folder, self.session = folder, Session(str(folder / "data"))

    def load(self, name, table):
        pq.write_table(table, path := self.folder / f"{name}.parquet")
        self.run(f"CREATE TABLE {name} ENGINE = Memory AS SELECT * FROM file('{path}')")

    def run(self, sql):
        data = self.session.query(sql, "Arrow").bytes()
        return rows_of(pa.ipc.open_file(io.BytesIO(data)).read_all()) if data else []


class Spark:
    dialect, finite = "spark", False

    def __init__(self, session):
        self.con = session

    def load(self, name, table):
        self.con.createDataFrame(table).coalesce(1).write.saveAsTable(name)

    def run(self, sql):
        return [tuple(row) for row in self.con.sql(sql).collect()]


class ZetaSQL:
    """The reference implementation of BigQuery's SQL. It stores nothing, so a table is a WITH and a view its query."""

    dialect, finite, con = "bigquery", False, None
    types = _types("FLOAT64", "STRING") | {"float": "FLOAT64", "decimal128(12, 4)": "NUMERIC", "int32": "INT64"}

    def __init__(self):
        from zetasql.api import CatalogBuilder
        from zetasql.types import (
            AnalyzerOptions,
            LanguageFeature,
            LanguageOptions,
            ProductMode,
            ZetaSQLBuiltinFunctionOptions,
        )

        language = LanguageOptions.maximum_features()
        collations = [LanguageFeature.FEATURE_COLLATION_SUPPORT, LanguageFeature.FEATURE_ANNOTATION_FRAMEWORK]
        language.enabled_language_features += collations
        language.product_mode = ProductMode.PRODUCT_EXTERNAL
        self.options = AnalyzerOptions(language_options=language)
        functions = ZetaSQLBuiltinFunctionOptions(language_options=language)
        self.catalog = CatalogBuilder("risk").with_builtin_functions(functions).build()
        self.queries = {}

    def load(self, name, table):
        types = [self.types[str(field.type)] for field in table.schema]
        rows = (", ".join(map(self._cell, row, types, table.column_names)) for row in rows_of(table))
        self.queries[name] = f"SELECT * FROM UNNEST([STRUCT({'), STRUCT('.join(rows)})])"

    def run(self, sql):
        from zetasql.api import PreparedQuery

        if view := re.match(r"CREATE VIEW `(\w+)` AS", sql):
            self.queries[view[1]] = sql[view.end() :]
            return []
        for name, query in reversed(self.queries.items()):
            sql = re.sub(rf"FROM `?{name}\b`?", lambda _, query=query: f"FROM ({query}\n)", sql)
        builder = PreparedQuery.builder().set_sql(sql).set_analyzer_options(self.options).set_catalog(self.catalog)
        with builder.prepare() as query:
            rows = query.execute().content.table_data.row
        cells = ([cell.to_proto().ListFields() for cell in row.cell] for row in rows)
        return [tuple(fields[0][1] if fields else None for fields in row) for row in cells]

    @staticmethod
    def _cell(cell, sql_type, name):
        """As bytes, so that loading does not rest on the spelling that is under test."""
        text = "NULL" if cell is None else f"CAST(FROM_HEX('{str(cell).encode().hex()}') AS STRING)"
        return f"CAST({text} AS {sql_type}) AS `{name}`"

"""The paths that a view, a relation or a lazy frame reads, so that no output replaces one of them."""

import json
import re
import warnings
from typing import Any, cast

import duckdb
import pyarrow as pa

from scorecard_db.data.sources.frames import library_of
from scorecard_db.data.sources.source import Source
from scorecard_db.engines import DuckDBEngine
from scorecard_db.engines.lineage import lineage_of

_POLARS_SCAN = re.compile(r"SCAN \[(.*?)(, \.\.\. \d+ other sources)?\]$", re.MULTILINE)


def paths_named(rows: Any, opened: Source) -> set[str]:
    """Every text in the query behind `rows` that could be a path or a glob. Most of them are not."""
    engine, relation = opened.engine, opened.relation
    if library_of(rows) == "polars":
        return _in_polars_plan(rows) if hasattr(rows, "explain") else set()
    if isinstance(rows, duckdb.DuckDBPyRelation):
        engine, relation = _ConnectionOfRelation(rows), f"({rows.sql_query()})"
    elif not (isinstance(rows, str) and isinstance(engine, DuckDBEngine)):
        return set()
    lineage = lineage_of(engine, relation)
    # In FROM loans.csv, DuckDB reads the file.
    return lineage.texts | {name for name in map(".".join, lineage.names) if "." in name}


def _in_polars_plan(frame: Any) -> set[str]:
    scans = _POLARS_SCAN.findall(frame.explain(optimized=False))
    if not any(others for _, others in scans):
        return {path for paths, _ in scans for path in (paths, *paths.split(", "))}
    # The plan names only the first of many files. Its JSON has them all, but also any rows that are in memory.
    with warnings.catch_warnings(action="ignore"):
        return set(map(json.loads, re.findall(r'"(?:[^"\\]|\\.)*"', frame.serialize(format="json"))))


class _ConnectionOfRelation(DuckDBEngine):
    """A relation does not tell its connection, but it can run a query there."""

    def __init__(self, relation: duckdb.DuckDBPyRelation) -> None:
        super().__init__(cast(Any, None))
        self._relation: Any = relation

    def fetch(self, sql: str) -> pa.Table:
        with self._running(sql):
            return self._relation.query("scorecard_db_relation", sql).to_arrow_table()

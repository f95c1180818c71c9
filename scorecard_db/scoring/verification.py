"""Whether an engine, or someone's SQL, gives the probe rows the results that Python's own reading of the bins gives."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from scorecard_db.batches import batched
from scorecard_db.errors import ScorecardError
from scorecard_db.scoring.layout import Layout
from scorecard_db.scoring.probes import Probe, cell_sql, probes_for
from scorecard_db.sql import Dialect, TooLargeForSql, render

if TYPE_CHECKING:
    import pandas as pd

    from scorecard_db.engines import Engine

_PROBES_A_QUERY = 500
_NUMBER = "probe_number"
_VIEW_HEADER = re.compile(r"\A(?:\s|--[^\n]*\n|DROP VIEW[^;]*;)*CREATE\b[^;]*?\bVIEW\b[^;]*?\sAS\b", re.IGNORECASE)
_WITH = re.compile(r"\A(?:\s|--[^\n]*\n)*WITH\b", re.IGNORECASE)


@dataclass(frozen=True)
class Verification:
    probes: int
    differences: "pd.DataFrame"
    """A row a wrong result: `probe, column, expected, found, input`."""

    @property
    def passed(self) -> bool:
        return self.differences.empty

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        if self.passed:
            return f"PASS: all {self.probes:,} probe rows get the card's results."
        return f"FAIL: {self.differences['probe'].nunique():,} of {self.probes:,} probe rows differ from the card."


def self_check_sql(layout: Layout, dialect: Dialect) -> str:
    """One query that needs no table. Its one row says PASS or FAIL."""
    probes = probes_for(layout, dialect)
    expected = [f"expected_{position + 1}" for position in range(len(layout.results))]
    rows = [[*_row(layout, probe, dialect), *(_literal(each, dialect) for each in probe.expected)] for probe in probes]
    relation = _probes_sql([_NUMBER, *layout.columns, *expected], rows, dialect)
    results = zip(map(dialect.column, layout.results), map(dialect.column, expected), _tolerances(layout), strict=True)
    context = {"results": list(results), "probes": len(probes), "number": dialect.column(_NUMBER)}
    verdict = render("deploy/self_check.sql", dialect, **context)
    try:
        return replace(layout, keep=(_NUMBER, *expected), outer=verdict).select(dialect, f"(\n{relation}\n)")
    except TooLargeForSql as error:
        raise TooLargeForSql(f"with its {len(probes):,} probe rows, {error}") from error


def verify_engine(layout: Layout, engine: "Engine") -> Verification:
    dialect, keyed = engine.dialect, replace(layout, keep=(_NUMBER,))
    probes = probes_for(layout, dialect)
    found: dict[int, dict[str, Any]] = {}
    for some in batched(probes, _PROBES_A_QUERY):
        relation = _probes_sql([_NUMBER, *layout.columns], [_row(layout, probe, dialect) for probe in some], dialect)
        found |= {row[_NUMBER]: row for row in _fetch(engine, keyed.select(dialect, f"(\n{relation}\n)"))}
    return _compared(layout, probes, found)


def verify_sql(layout: Layout, engine: "Engine", sql: str, source: str) -> Verification:
    """`sql` reads the table `source`, for which the probes stand in. Each kept column holds the probe's number."""
    dialect = engine.dialect
    name = dialect.identifier(dialect.name_parts(source)[-1])
    spellings = "|".join(map(re.escape, (dialect.table(source), source)))
    reference = re.compile(rf"\b(FROM|JOIN)(\s+)(?:{spellings})(?![\w.])", re.IGNORECASE)
    query = _VIEW_HEADER.sub("", sql).strip().removesuffix(";")
    query, references = reference.subn(lambda found: f"{found[1]}{found[2]}{name}", query)
    if not references:
        raise ScorecardError(f"the SQL has no FROM {source}. Name the table that it reads with source= (--source).")
    # MariaDB does not let a WITH see the names of the WITH around it.
    query, continues = _WITH.subn("", query)
    others = [kept for kept in layout.keep if kept not in layout.columns]

    context = {"query": query, "continues": continues}

    def run(some: Sequence[Probe]) -> list[dict[str, Any]]:
        rows = [[str(probe.number)] * len(others) + _row(layout, probe, dialect) for probe in some]
        relation = _probes_sql([*others, _NUMBER, *layout.columns], rows, dialect)
        return _fetch(engine, render("deploy/over_probes.sql", dialect, name=name, probes=relation, **context))

    probes = probes_for(layout, dialect)
    given = {column for row in run(probes[:1]) for column in row}
    if given and layout.results[0].casefold() not in given:
        raise ScorecardError(
            f"the SQL gives no column {layout.results[0]!r}. Name the one that it gives: --column score=NAME."
        )
    # Without a column that tells which probe a result is for, each probe needs a query of its own.
    key = next((column for column in (_NUMBER, *map(str.casefold, others)) if column in given), None)
    found: dict[int, dict[str, Any]] = {}
    for some in batched(probes, _PROBES_A_QUERY if key else 1):
        found |= {row[key] if key else some[0].number: row for row in run(some)}
    return _compared(layout, probes, found)


def _compared(layout: Layout, probes: Sequence[Probe], found: Mapping[Any, Mapping[str, Any]]) -> Verification:
    import pandas as pd

    inputs, wrong = layout.model.inputs, []
    for probe in probes:
        row = found.get(probe.number, {layout.results[0].casefold(): None})
        for position, (column, tolerance) in enumerate(zip(layout.results, _tolerances(layout), strict=True)):
            if column.casefold() in row and not _agree(row[column.casefold()], probe.expected[position], tolerance):
                wrong.append((probe, position, row[column.casefold()]))
    # A value that some other probe scores rightly is not at fault, so it is not shown.
    failed, everything = {probe.number for probe, _, _ in wrong}, range(len(inputs))
    cleared = {cell for probe in probes if probe.number not in failed for cell in enumerate(probe.cells)}
    variable_of = {
        at: [each.characteristic] for at, each in enumerate(layout.outputs) if each.characteristic is not None
    }
    differences = []
    for probe, position, got in wrong:
        suspects = [variable for variable in everything if (variable, probe.cells[variable]) not in cleared]
        shown = variable_of.get(position) or suspects or everything
        cells = ", ".join(f"{inputs[variable].name}={probe.spelled(variable, inputs[variable])}" for variable in shown)
        differences.append((probe.number, layout.results[position], probe.expected[position], got, cells))
    columns = ["probe", "column", "expected", "found", "input"]
    return Verification(len(probes), pd.DataFrame(differences, columns=columns, dtype=object))


def _agree(found: Any, expected: Any, tolerance: float | None) -> bool:
    if tolerance is None or found is None or isinstance(found, str):
        return bool(found == expected)
    return bool(abs(float(found) - expected) <= tolerance * (1 + abs(expected)))


def _tolerances(layout: Layout) -> list[float | None]:
    """For each result, relative to its size, and none for text."""
    by_type = {"integer": 0.0, "double": 1e-12 if layout.model.whole_points else 1e-10, "text": None}
    return [by_type[output.type] for output in layout.outputs]


def _row(layout: Layout, probe: Probe, dialect: Dialect) -> list[str]:
    cells = zip(layout.model.inputs, probe.cells, strict=True)
    return [str(probe.number), *(cell_sql(variable, cell, dialect) for variable, cell in cells)]


def _literal(value: float | str | None, dialect: Dialect) -> str:
    if value is None:
        return dialect.to_text("NULL")
    if isinstance(value, str):
        return dialect.text(value)
    return dialect.integer(value) if isinstance(value, int) else dialect.double(value)


def _probes_sql(names: Sequence[str], rows: Sequence[Sequence[str]], dialect: Dialect) -> str:
    return render("deploy/probes.sql", dialect, names=[*map(dialect.column, names)], rows=rows)


def _fetch(engine: "Engine", sql: str) -> list[dict[str, Any]]:
    return [{name.casefold(): cell for name, cell in row.items()} for row in engine.fetch(sql).to_pylist()]

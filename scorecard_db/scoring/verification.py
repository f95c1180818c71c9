"""Whether an engine, or someone's SQL, gives the probe rows the results that Python's own reading of the bins gives."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from scorecard_db.batches import batched
from scorecard_db.engines.failures import QueryError
from scorecard_db.errors import ScorecardError
from scorecard_db.model.base import Model
from scorecard_db.scoring.layout import Layout
from scorecard_db.scoring.probes import Probe, cell_sql, probes_for
from scorecard_db.sql import Dialect, TooLargeForSql, get_dialect, macro, render
from scorecard_db.text import printable

if TYPE_CHECKING:
    import pandas as pd

    from scorecard_db.engines import Engine

_PROBES_A_QUERY = 500
_USUAL_REASONS = 4
_SHOWN_DIFFERENCES = 20
_NUMBER = "probe_number"
_POSTGRES_REPLACEMENT = re.compile(r"\A\s*DO \$.*?:= (\$card\d*\$)(.*?)\1.*", re.DOTALL)
_VIEW_HEADER = re.compile(r"\A(?:\s|--[^\n]*\n|DROP VIEW[^;]*;)*CREATE\b[^;]*?\bVIEW\b[^;]*?\sAS\b", re.IGNORECASE)
_WITH = re.compile(r"\A(?:\s|--[^\n]*\n)*WITH\b", re.IGNORECASE)

Row = dict[str, Any]


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true if nothing differs, and it prints the verdict and the first differences.

    Example:
        >>> found = card.verify()
        >>> found.passed, found.differences
    """

    probes: int
    """How many probe rows were tried."""
    differences: "pd.DataFrame"
    """A row a wrong result.

    For real rows it has the key, then `column, expected, found, variable`. For probe rows it has
    `probe, column, expected, found, input`.
    """
    rows: int = 0
    """How many real rows were compared, if a deployed view or table was named."""
    differing_rows: int = 0
    """How many of those differ."""
    through_view: bool = False
    """Whether the probe rows were read through a view. Without the right to make one, a query scores them."""

    @property
    def passed(self) -> bool:
        """Whether nothing differs."""
        return self.differences.empty and not self.differing_rows

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        if self.passed:
            real = f"{self.rows:,} deployed rows and " if self.rows else ""
            route = "" if self.through_view else " The probes went through a query, and not through a view."
            return f"PASS: all {real}{self.probes:,} probe rows get the card's results.{route}"
        lines = self._about_rows() if self.differing_rows else self._about_probes()
        return "\n".join(map(printable, lines))

    def _about_probes(self) -> list[str]:
        # A variable's own points say where the fault is. The score only follows from them.
        rows = sorted(self.differences.to_dict("records"), key=lambda row: len(row["input"]))[:_SHOWN_DIFFERENCES]
        return [
            f"FAIL: {self.differences['probe'].nunique():,} of {self.probes:,} probe rows differ from the card.",
            *("{column} is {found!r}, not {expected!r}, at {input:.200}".format_map(row) for row in rows),
        ]

    def _about_rows(self) -> list[str]:
        lines = [f"FAIL: {self.differing_rows:,} of {self.rows:,} deployed rows differ from the card."]
        names = list(self.differences.columns[:-4])
        by_key: dict[tuple[Any, ...], tuple[Any, ...]] = {}
        for *cells, column, expected, found, variable in self.differences.itertuples(index=False):
            # A row's first difference is its score, if that is wrong, and the rest follow from the same fault.
            by_key.setdefault(tuple(cells), (column, expected, found, variable))
        if causes := Counter(variable for *_, variable in by_key.values() if variable):
            listed = "; ".join(f"{variable} in {count:,}" for variable, count in causes.most_common(5))
            lines.append(f"Likely at fault, among the {len(by_key):,} rows listed: {listed}.")
        for key, (column, expected, found, variable) in islice(by_key.items(), _SHOWN_DIFFERENCES):
            where = ", ".join(f"{name}={cell}" for name, cell in zip(names, key, strict=True))
            if column == "rows":
                lines.append(f"{where}: {found:,} deployed rows, and {expected:,} in the source")
            else:
                lines.append(f"{where}: {column} is {found!r}, not {expected!r}{f' ({variable})' if variable else ''}")
        return lines


def self_check_sql(model: Model, columns: Mapping[str, str] | None, dialect: Dialect) -> str:
    """One query that needs no table. Its one row says PASS or FAIL."""
    layout = Layout.of(model, None, False, _USUAL_REASONS, columns)
    probes = probes_for(layout, dialect)
    expected = [f"expected_{position + 1}" for position in range(len(layout.results))]
    rows = [[*_row(layout, probe, dialect), *(_literal(each, dialect) for each in probe.expected)] for probe in probes]
    relation = _probes_sql([_NUMBER, *layout.columns, *expected], rows, dialect)
    results = zip(map(dialect.column, layout.results), map(dialect.column, expected), tolerances(layout), strict=True)
    context = {"results": list(results), "probes": len(probes), "number": dialect.column(_NUMBER)}
    verdict = render("deploy/self_check.sql", dialect, **context)
    try:
        return replace(layout, keep=(_NUMBER, *expected), outer=verdict).select(dialect, f"(\n{relation}\n)")
    except TooLargeForSql as error:
        raise TooLargeForSql(f"with its {len(probes):,} probe rows, {error}") from error


def verify_engine(model: Model, columns: Mapping[str, str] | None, engine: "Engine") -> Verification:
    """Score the probe rows by the card's own SQL."""
    layout = Layout.of(model, None, True, _USUAL_REASONS, columns)
    dialect, keyed, runner = engine.dialect, replace(layout.numbered(), keep=(_NUMBER,)), _Runner(engine)
    probes = probes_for(layout, dialect)
    found: dict[int, Row] = {}
    for some in batched(probes, _PROBES_A_QUERY):
        relation = _probes_sql([_NUMBER, *layout.columns], [_row(layout, probe, dialect) for probe in some], dialect)
        for number, *results in map(dict.values, runner.fetch(keyed.select(dialect, f"(\n{relation}\n)"))):
            found[number] = dict(zip(map(str.casefold, layout.results), results, strict=True))
    return replace(_compared(layout, probes, found), through_view=runner.through_view)


def verify_sql(layout: Layout, engine: "Engine", sql: str, source: str, *, fold_names: bool) -> Verification:
    """Check the user's own SQL on the probe rows.

    `sql` reads the table `source`, for which the probes stand in. Each kept column holds the probe's number.
    """
    dialect, runner = get_dialect(engine.dialect.name, fold_names=fold_names), _Runner(engine)
    name = dialect.identifier(dialect.name_parts(source)[-1])
    spellings = "|".join(map(re.escape, (dialect.table(source), source)))
    reference = re.compile(rf"\b(FROM|JOIN)(\s+)(?:{spellings})(?![\w.])", re.IGNORECASE)
    query = _VIEW_HEADER.sub("", _POSTGRES_REPLACEMENT.sub(r"\2", sql)).strip().removesuffix(";")
    query, references = reference.subn(lambda found: f"{found[1]}{found[2]}{name}", query)
    if not references:
        raise ScorecardError(f"the SQL has no FROM {source}. Name the table that it reads with source= (--source).")
    # MariaDB does not let a WITH see the names of the WITH around it.
    query, continues = _WITH.subn("", query)
    others = [kept for kept in layout.keep if kept not in layout.columns]

    context = {"query": query, "continues": continues}

    def run(some: Sequence[Probe]) -> list[Row]:
        rows = [[str(probe.number)] * len(others) + _row(layout, probe, dialect) for probe in some]
        relation = _probes_sql([*others, _NUMBER, *layout.columns], rows, dialect)
        return runner.fetch(render("deploy/over_probes.sql", dialect, name=name, probes=relation, **context))

    probes = probes_for(layout, dialect)
    given = {column for row in run(probes[:1]) for column in row}
    if given and layout.results[0].casefold() not in given:
        raise ScorecardError(
            f"the SQL gives no column {layout.results[0]!r}. Name the one that it gives: --column score=NAME."
        )
    # Without a column that tells which probe a result is for, each probe needs a query of its own.
    key = next((column for column in (_NUMBER, *map(str.casefold, others)) if column in given), None)
    runner.through_view &= key is not None
    found: dict[int, Row] = {}
    for some in batched(probes, _PROBES_A_QUERY if key else 1):
        found |= {row[key] if key else some[0].number: row for row in run(some)}
    return replace(_compared(layout, probes, found), through_view=runner.through_view)


@dataclass
class _Runner:
    """Runs queries through a view for as long as one can be made, since an engine may store a view's SQL altered."""

    engine: "Engine"
    through_view: bool = True

    def fetch(self, select: str) -> list[Row]:
        if self.through_view:
            try:
                view = self.engine.scratch_view(select)
            except QueryError:
                self.through_view = False
            else:
                rows = fetch_rows(self.engine, macro("engine/tables.sql", "all_rows", self.engine.dialect)(view))
                self.engine.drop(view)
                return rows
        return fetch_rows(self.engine, select)


def _compared(layout: Layout, probes: Sequence[Probe], found: Mapping[Any, Mapping[str, Any]]) -> Verification:
    import pandas as pd

    inputs, wrong = layout.model.inputs, []
    for probe in probes:
        row = found.get(probe.number, {layout.results[0].casefold(): None})
        for position, (column, tolerance) in enumerate(zip(layout.results, tolerances(layout), strict=True)):
            if column.casefold() in row and not agree(row[column.casefold()], probe.expected[position], tolerance):
                wrong.append((probe, position, row[column.casefold()]))
    # A value that some other probe scores rightly is not at fault, so it is not shown.
    failed, everything = {probe.number for probe, _, _ in wrong}, range(len(inputs))
    cleared = {cell for probe in probes if probe.number not in failed for cell in enumerate(probe.cells)}
    input_named = {variable.name: [position] for position, variable in enumerate(inputs)}
    variable_of = {
        at: input_named.get(output.variable) for at, output in enumerate(layout.outputs) if output.variable is not None
    }
    differences = []
    for probe, position, got in wrong:
        suspects = [variable for variable in everything if (variable, probe.cells[variable]) not in cleared]
        shown = variable_of.get(position) or suspects or everything
        cells = ", ".join(f"{inputs[variable].name}={probe.spelled(variable, inputs[variable])}" for variable in shown)
        differences.append((probe.number, layout.results[position], probe.expected[position], got, cells))
    columns = ["probe", "column", "expected", "found", "input"]
    return Verification(len(probes), pd.DataFrame(differences, columns=columns, dtype=object))


def agree(found: Any, expected: Any, tolerance: float | None) -> bool:
    """Whether a result is the expected one, within one of `tolerances`."""
    if tolerance is None or found is None or isinstance(found, str):
        return bool(found == expected)
    return bool(abs(float(found) - expected) <= tolerance * (1 + abs(expected)))


def tolerances(layout: Layout) -> list[float | None]:
    """The relative error that is allowed in each result. It is None for text."""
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


def fetch_rows(engine: "Engine", sql: str) -> list[Row]:
    """Run a query, and give its rows with lower-case column names, since engines differ in letter case."""
    return [{name.casefold(): cell for name, cell in row.items()} for row in engine.fetch(sql).to_pylist()]

"""Whether a deployed view or table has the card's results for the real rows of its source."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from scorecard_db.data.sources import Source, Usage, open_source
from scorecard_db.data.sources.frames import library_of
from scorecard_db.data.sources.opening import is_file_name
from scorecard_db.engines import Column, DuckDBEngine, Engine
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_REASONS
from scorecard_db.model.base import Model
from scorecard_db.numerics.arrays import Floats
from scorecard_db.scoring.attribution import likely_causes
from scorecard_db.scoring.job import Job
from scorecard_db.scoring.layout import Layout
from scorecard_db.scoring.probes import probes_for
from scorecard_db.scoring.verification import Row, Verification, agree, fetch_rows, tolerances, verify_engine
from scorecard_db.spec.reading import ReadOptions
from scorecard_db.sql import Dialect, TooLargeForSql, render

LISTED_ROWS = 10_000
"""Every row is compared and counted. Of those that differ, the first so many by key are listed."""
_NUMBERS = {"integer", "float", "decimal"}


def verify_deployed(
    model: Model,
    engine: Engine,
    deployed: object,
    source: object,
    keys: tuple[str, ...],
    columns: Mapping[str, str] | None,
    read: ReadOptions | None,
) -> Verification:
    """Compare each result that `deployed` has with what `score` gives the row of `source` with the same key.

    The engine computes the card's results itself, so it must also pass the probes, which Python scores.
    """
    everything = Layout.of(model, keys, True, MAX_REASONS, columns)
    inputs, results = Usage.for_scoring(everything.columns, keys), Usage.for_scoring(everything.results, keys)
    with _opened(source, engine, read, inputs) as rows, _opened(deployed, engine, None, results) as scores:
        named = zip(everything.outputs, everything.results, strict=True)
        present = {output.name: name for output, name in named if scores.has(name)}
        if everything.outputs[0].name not in present:
            raise ScorecardError(
                f"{scores.description} has no column {everything.results[0]!r}. Name the column of its scores: "
                'columns={"score": NAME} (--column score=NAME).'
            )
        layout = _just_enough(everything, present)
        comparison = _Comparison(rows, scores, present)
        count, differing, most_rows = (int(cell or 0) for cell in comparison.run(layout, listed=None)[0].values())
        if not most_rows:
            raise ScorecardError(f"{rows.description} has no rows, so there is nothing to verify. Check the feed.")
        if most_rows > 1:
            raise ScorecardError(
                f"in {rows.description}, {most_rows:,} rows share one value of {', '.join(map(repr, keys))}. "
                "Name a key= (--key), of one column or several, that tells the rows apart."
            )
        if not differing:
            return replace(verify_engine(model, columns, rows.engine), rows=count)
        layout = replace(layout, points=True).numbered()
        listed = sorted(comparison.run(layout, listed=LISTED_ROWS), key=lambda row: row["place"])
        differences = _differences(layout, listed, present, rows.engine.dialect)
    return Verification(0, differences, rows=count, differing_rows=differing)


def _opened(rows: object, engine: Engine, read: ReadOptions | None, usage: Usage) -> AbstractContextManager[Source]:
    """Open the rows as a source.

    Only DuckDB reads files and frames, so beside another engine they get a DuckDB of their own.
    """
    in_database = (isinstance(rows, str) and not is_file_name(rows)) or library_of(rows) == "pyspark"
    con = engine if in_database or isinstance(engine, DuckDBEngine) else None
    return open_source(rows, con=con, read=read, usage=usage)


def _just_enough(everything: Layout, present: Mapping[str, str]) -> Layout:
    """The layout with the fewest results that has all those which are present."""
    points = any(output.variable is not None and output.name in present for output in everything.outputs)
    layouts = (replace(everything, points=points, reasons=reasons) for reasons in range(MAX_REASONS + 1))
    enough = next(each for each in layouts if present.keys() <= {output.name for output in each.outputs})
    return enough.numbered()


@dataclass(frozen=True)
class _Comparison:
    rows: Source
    scores: Source
    present: Mapping[str, str]
    """The deployed column for each result that has one."""

    def run(self, layout: Layout, listed: int | None) -> list[Row]:
        """The rows of deploy/compare.sql. It runs in the database if that has both sides and can plan the card."""
        engine = self.rows.engine
        if engine is self.scores.engine and not layout.slow_to_plan:
            with suppress(TooLargeForSql):
                keys = [self.rows.find(key) for key in layout.keep]
                query = self._sql(layout, "card_scored", keys, self.scores, listed)
                return fetch_rows(engine, Job(replace(layout, outer=query), self.rows, typed=False).select())
        expected = pa.concat_tables(Job(layout, self.rows, typed=False).batches())
        names = [*layout.keep, *self.present.values()]
        context = {"relation": self.scores.relation, "columns": list(map(self.scores.ref, names))}
        found = self.scores.engine.fetch(render("score/values.sql", self.scores.engine.dialect, **context))
        with DuckDBEngine.open() as local, open_source(found.rename_columns(names), con=local) as scores:
            table = local.register(expected)
            keys = local.columns(table)[: len(layout.keep)]
            return fetch_rows(local, self._sql(layout, table, keys, scores, listed))

    def _sql(self, layout: Layout, expected: str, keys: Sequence[Column], scores: Source, listed: int | None) -> str:
        dialect, paired = scores.engine.dialect, []
        spell = dialect.column
        for key, kept, column in zip(layout.keep, layout.kept_names(), keys, strict=True):
            pair, kinds = [f"t.{spell(kept)}", scores.ref(key)], {column.kind, scores.find(key).kind}
            # An id can be a number in one table and text in the other, or text of two types, such as UUID.
            same_type = kinds <= _NUMBERS or column.native == scores.find(key).native
            paired.append(pair if same_type else list(map(dialect.to_text, pair)))
        results = [
            (f"t.{spell(name)}", output.name in self.present and scores.ref(self.present[output.name]), tolerance)
            for name, output, tolerance in zip(layout.results, layout.outputs, tolerances(layout), strict=True)
        ]
        context = {"expected": expected, "found": scores.relation, "keys": paired, "results": results}
        return render("deploy/compare.sql", dialect, listed=listed, **context)


def _differences(layout: Layout, listed: Sequence[Row], present: Mapping[str, str], dialect: Dialect) -> pd.DataFrame:
    """List the wrong results, one to a row. A lost, repeated or unknown key gets one row, whose column is "rows"."""
    wrong = [row for row in listed if row["differs"]]
    causes, records = _inferred_causes(layout, listed, dialect), []
    for row in wrong:
        key = [row[f"k{position}"] for position in range(len(layout.keep))]
        if not _is_paired(row):
            records.append([*key, "rows", int(row["expected_rows"]), int(row["found_rows"]), None])
            continue
        results = list(_wrong_results(layout, row, present))
        at_fault = ", ".join(dict.fromkeys(name for *_, name in results if name)) or causes.get(row["place"])
        records += [[*key, column, expected, found, name or at_fault] for column, expected, found, name in results]
    return pd.DataFrame(records, columns=[*layout.keep, "column", "expected", "found", "variable"], dtype=object)


def _wrong_results(layout: Layout, row: Row, present: Mapping[str, str]) -> Iterator[tuple[str, Any, Any, str | None]]:
    """Each as its column, the card's value, the deployed value, and the characteristic whose points it holds."""
    for at, (output, tolerance) in enumerate(zip(layout.outputs, tolerances(layout), strict=True)):
        expected, found = row[f"e{at}"], row[f"f{at}"]
        if output.name in present and not agree(found, expected, tolerance):
            if output.type == "integer":
                expected, found = (
                    int(cell) if cell is not None and cell % 1 == 0 else cell for cell in (expected, found)
                )
            yield present[output.name], expected, found, output.variable


def _inferred_causes(layout: Layout, listed: Sequence[Row], dialect: Dialect) -> dict[int, str]:
    """For the rows with a wrong score, by their place, the characteristics that are likeliest to be at fault."""
    tolerance = tolerances(layout)[0]
    scored = [row for row in listed if _is_paired(row) and row["f0"] is not None and np.isfinite(row["f0"])]
    right = [row for row in scored if agree(row["f0"], row["e0"], tolerance)]
    wrong = [row for row in scored if not agree(row["f0"], row["e0"], tolerance)]
    errors = np.array([row["f0"] - row["e0"] for row in wrong])
    if not wrong:
        return {}
    if not right and len(wrong) > 1 and np.ptp(errors) < 1e-6:
        return {row["place"]: "base points" for row in wrong}
    positions = [at for at, output in enumerate(layout.outputs) if output.variable is not None]

    def points(rows: Sequence[Row]) -> Floats:
        return np.array([[row[f"e{at}"] for row in rows] for at in positions]).reshape(len(positions), len(rows))

    probes = probes_for(layout, dialect)
    possible = [np.array([probe.expected[at] for probe in probes], dtype=float) for at in positions]
    names = np.array(list(layout.model.variables), dtype=object)
    causes = likely_causes(errors, points(wrong), points(right), possible).T
    return {row["place"]: ", ".join(names[cause]) for row, cause in zip(wrong, causes, strict=True) if cause.any()}


def _is_paired(row: Row) -> bool:
    return bool(row["expected_rows"] == row["found_rows"] == 1)

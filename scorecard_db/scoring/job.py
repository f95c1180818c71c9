"""Scoring an open source, whatever becomes of the results."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import pyarrow as pa

from scorecard_db.data.sources import Source
from scorecard_db.data.sources.keeping import kept_columns
from scorecard_db.progress import announce
from scorecard_db.scoring.input_checks import count_in_table, warn_of
from scorecard_db.scoring.projection import Projection
from scorecard_db.scoring.query import read_values
from scorecard_db.sql import TooLargeForSql, render
from scorecard_db.sql.rules import is_numeric

_ROWS_A_BATCH = 122_880


class Job:
    """A projection bound to a source's columns. `typed` gives a file's kept cells as numbers, if no digit is lost."""

    def __init__(self, projection: Projection, source: Source, *, typed: bool = True) -> None:
        self.projection = projection = projection.with_kept([column.name for column in source.columns])
        self.engine = source.engine
        bins = [variable.binning for variable in projection.inputs]
        self._source = source.conform(dict(zip(projection.columns, bins, strict=True)), projection.keep)
        self._values = read_values(
            projection.inputs, list(map(self._source.ref, projection.columns)), self.engine.dialect
        )
        self._kept = kept_columns(self._source, projection.keep, projection.columns, typed=typed)

    def check_inputs(self) -> None:
        announce("checking the variables", 0.2)
        counts = count_in_table(self.engine, self._source.relation, self.projection.inputs, self._values)
        warn_of(counts, self._source.description)

    def select(self) -> str:
        """The query that gives the results in the database."""
        return self.projection.select(self.engine.dialect, self._source.relation, self._kept)

    def batches(self) -> Iterator[pa.Table]:
        """Yield the results in batches. There is at least one, so that an empty source still gives the columns."""
        announce("scoring", 0.4)
        sql, finish = self._plan(self._kept_for_python())
        batch = None
        for batch in self.engine.batches(sql, _ROWS_A_BATCH):
            yield finish(pa.table(batch))
        if batch is None:
            yield finish(self.engine.fetch(sql))

    def _kept_for_python(self) -> list[str]:
        """A column with a date that Python cannot hold, such as infinity, is kept as text."""
        dialect, kinds = self.engine.dialect, [self._source.find(name).kind for name in self.projection.keep]
        dated = [sql for sql, kind in zip(self._kept, kinds, strict=True) if kind in ("date", "timestamp")]
        if not dated or dialect.name not in ("duckdb", "postgres") or self._source.in_file:
            return self._kept
        counts = self.engine.fetch(
            render("score/far_dates.sql", dialect, relation=self._source.relation, columns=dated)
        )
        far = {sql for sql, count in zip(dated, counts.columns, strict=True) if count[0].as_py()}
        return [dialect.to_text(sql) if sql in far else sql for sql in self._kept]

    def _plan(self, kept: list[str]) -> tuple[str, Callable[[pa.Table], pa.Table]]:
        if not self.projection.slow_to_plan:
            with suppress(TooLargeForSql):
                return self.projection.select(self.engine.dialect, self._source.relation, kept), self._named
        context = {"relation": self._source.relation, "columns": kept + self._values}
        return render("score/values.sql", self.engine.dialect, **context), self._scored_in_python

    def _named(self, scored: pa.Table) -> pa.Table:
        """An engine that takes a column's type from its values has none for a reason that no row has."""
        names, text = [*self.projection.kept_names(), *self.projection.results], self.projection.text_results
        named = zip(names, scored.columns, strict=True)
        return pa.table([column.cast(pa.string()) if name in text else column for name, column in named], names=names)

    def _scored_in_python(self, read: pa.Table) -> pa.Table:
        projection, kept = self.projection, len(self._kept)
        values = [
            column.cast(pa.float64() if is_numeric(variable.binning) else pa.string()).combine_chunks()
            for variable, column in zip(projection.inputs, read.columns[kept:], strict=True)
        ]
        results = projection.arrays(values, read.num_rows)
        return pa.table([*read.columns[:kept], *results], names=[*projection.kept_names(), *projection.results])

"""A sample's variables read into plain values, so that rows from any source can be stacked or fetched into Python."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.special import expit

from scorecard_db.binning.binner import Binner, Draft
from scorecard_db.binning.crosses import without_crosses
from scorecard_db.binning.drafting import Findings, draft_columns
from scorecard_db.bins import Bins
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source, TypedColumn
from scorecard_db.data.sources.relation import HIDDEN
from scorecard_db.data.split import TEST, TRAINING
from scorecard_db.expressions.in_python import expression_array
from scorecard_db.model.base import Model
from scorecard_db.model.card import Performance
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.score_counts import ScoreCounts
from scorecard_db.progress import listening
from scorecard_db.roles import Roles
from scorecard_db.scoring.query import scoring_select
from scorecard_db.spec import Spec
from scorecard_db.spec.holdout import Holdout
from scorecard_db.spec.teaching import Sampling
from scorecard_db.sql import macro, render
from scorecard_db.sql.values import read_for_bins, read_value

LABEL, WEIGHT, SCORE, PROBABILITY = (f"{HIDDEN}{name}" for name in ("label", "weight", "score", "probability"))
_ROWS_A_BATCH = 50_000


def usable_columns(sample: Sample, roles: Roles, spec: Spec) -> tuple[dict[str, Draft], dict[str, str]]:
    """The columns and derived values that `fit` would consider, and the reason for each that it would leave off."""
    findings = Findings()
    with listening(None):
        drafts = draft_columns(
            Binner(sample, "fine"), *without_crosses(sample.given, roles, spec, spec.crosses), findings
        )
    return {draft.candidate.name: draft for draft in drafts}, findings.dropped


def typed_rows(
    sample: Sample,
    variables: Mapping[str, Bins],
    *,
    scored_by: Model | None = None,
    extra: Mapping[str, str] | None = None,
    as_keys: bool = False,
) -> Source:
    """The rows that count, with a column of doubles or text for each variable, and their LABEL and WEIGHT.

    The bins say how each variable is read. With `as_keys`, its values are in the form that those bins' rules test.
    `scored_by` adds that model's SCORE and PROBABILITY, and `extra` adds columns of SQL over the sample's rows.
    """
    source = sample.source.conform(variables)
    dialect = source.engine.dialect
    columns = {}
    for name, bins in variables.items():
        plain = read_value(source.ref(name), bins.value_type, dialect, bins.stored_as_text)
        tidied = macro("source/cells.sql", "as_tidied", dialect)(plain, bins.untidy)
        columns[name] = read_for_bins(source.ref(name), bins, dialect) if as_keys else tidied
    columns |= {LABEL: sample.y, WEIGHT: sample.w, **(extra or {})}
    if scored_by is None:
        return source.derive(render("source/select.sql", dialect, relation=source.relation, columns=columns.items()))
    kept = {dialect.identifier(name): sql for name, sql in columns.items()}
    inputs, names = [source.ref(each.name) for each in scored_by.inputs], [SCORE, PROBABILITY]
    return source.derive(
        scoring_select(scored_by, dialect, source.relation, inputs, kept=kept, names=names, points=False, reasons=0)
    )


def materialized(rows: Source) -> Source:
    """The same rows in a scratch table, for work that reads them many times."""
    select = render("source/select.sql", rows.engine.dialect, relation=rows.relation)
    return replace(rows, relation=rows.engine.materialize(select))


def set_aside(sample: Sample, share: float, seed: int, shuffled_by: Mapping[str, Bins]) -> tuple[Sample, Sample]:
    """That share of the rows, and the rest. The draw depends on the variables' values, and not on the rows' order."""
    names = (*shuffled_by, *filter(None, [sample.target.name, sample.target.weight]))
    parts = sample.split(Holdout(share=share, seed=seed, shuffled_by=names))
    return parts[TEST], parts[TRAINING]


def within_max_rows(sample: Sample, variables: Mapping[str, Bins], options: Sampling) -> tuple[Sample, Sample | None]:
    """At most about `max_rows` rows for Python to read, and any others."""
    if sample.rows <= options.max_rows:
        return sample, None
    # The split rounds within each of its parts, so it cannot leave only a few rows behind.
    return set_aside(sample, min(options.max_rows / sample.rows, 0.9), options.seed, variables)


@dataclass(frozen=True)
class FetchedRows:
    """Typed rows in Python."""

    table: pa.Table

    @classmethod
    def of(cls, rows: Source) -> Self:
        """All the rows, in an order that depends on their values alone."""
        table = pa.concat_tables(batch.table for batch in cls.batches(rows))
        return cls(table.sort_by([(name, "ascending") for name in table.column_names]))

    @classmethod
    def batches(cls, rows: Source) -> Iterator[Self]:
        """All the rows, a part at a time."""
        schema = pa.schema(
            (each.name, pa.string() if each.kind == "text" else pa.float64()) for each in rows.all_columns
        )
        select = render("source/select.sql", rows.engine.dialect, relation=rows.relation)
        return (cls(pa.table(batch).cast(schema)) for batch in rows.engine.batches(select, _ROWS_A_BATCH))

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def values(self, name: str) -> pa.Array:
        return self.table[name].combine_chunks()

    def values_of(self, column: TypedColumn) -> pa.Array:
        """The values of a column, or of the expression that derives it from others."""
        if column.expression is None:
            return self.values(column.name)
        return expression_array(
            column.expression, {each.name: self.values(each.name) for each in column.expression.operands}
        )

    def numbers(self, name: str) -> Floats:
        """A column of doubles, with NaN where a value is missing."""
        return np.asarray(self.table[name].to_numpy(), dtype=float)

    @cached_property
    def y(self) -> Floats:
        return self.numbers(LABEL)

    @cached_property
    def w(self) -> Floats:
        return self.numbers(WEIGHT)

    def inputs_of(self, model: Model) -> list[pa.Array]:
        return [self.values(each.name) for each in model.inputs]

    def log_odds(self, model: Model) -> Floats:
        """Each row's log-odds of bad on the model's scale."""
        assert model.scale
        points = model.points(self.inputs_of(model)).sum(axis=0) if model.inputs else np.zeros(len(self))
        return np.asarray((model.base_points + points - model.scale.offset) / model.scale.factor)

    def log_losses(self, log_odds: Floats) -> Floats:
        return np.asarray(np.logaddexp(0, log_odds) - self.y * log_odds)

    def performance(self, name: str, log_odds: Floats, *, other_model: bool = False) -> Performance:
        """The figures of a model that gives these rows these log-odds."""
        binary = bool(np.isin(self.y, (0, 1)).all())
        counts = ScoreCounts.of(
            log_odds, self.w, self.w * self.y, expit(log_odds), higher_is_safer=False, binary=binary
        )
        return Performance(sample=name, rows=len(self), figures=counts.figures(), other_model=other_model)

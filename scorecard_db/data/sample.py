"""The rows that a fit learns from."""

import math
from dataclasses import dataclass
from typing import Self

from scorecard_db.data.sources import Source
from scorecard_db.data.target import Labelled, Outcome
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import Target
from scorecard_db.spec.options import Loss, ModelOptions
from scorecard_db.sql import macro


@dataclass(frozen=True)
class Sample:
    """A continuous target is standardised here, so that everything before the card's assembly is free of its units."""

    source: Source
    outcome: Outcome
    labelled: Labelled
    loss: Loss
    effective: float
    """How many rows' worth of evidence they hold."""

    @classmethod
    def of(cls, source: Source, labelled: Labelled, model: ModelOptions) -> Self:
        if not source.engine.computes_statistics:
            raise ScorecardError(
                f"{source.engine.describe()} can score a card but not train one. Use DuckDB, PostgreSQL or Spark."
            )
        outcome, dialect = labelled.outcome, source.engine.dialect
        if labelled.left_out:
            source = source.where(macro("train/outcome.sql", "is_used", dialect)(outcome.y, outcome.w))
        if model.loss == "linear":
            standardised = macro("train/outcome.sql", "standardised", dialect)
            outcome = outcome._replace(y=standardised(outcome.y, labelled.mean, labelled.spread))
        kish = labelled.count**2 / labelled.weight_squares
        effective = model.effective_rows or (kish if model.weights == "sampling" else labelled.count)
        return cls(source, outcome, labelled, model.loss, effective)

    @property
    def target(self) -> Target:
        return self.labelled.target

    @property
    def count(self) -> float:
        return self.labelled.count

    @property
    def mean(self) -> float:
        return self.labelled.mean if self.loss == "logistic" else 0.0

    @property
    def variance(self) -> float:
        return self.mean * (1 - self.mean) if self.loss == "logistic" else 1.0

    @property
    def evidence(self) -> float:
        """The rows that a unit of weight is worth."""
        return self.effective / self.count

    @property
    def classes(self) -> tuple[float, float]:
        """The weighted bads and goods."""
        return self.labelled.total, self.count - self.labelled.total

    @property
    def null_intercept(self) -> float:
        return math.log(self.classes[0] / self.classes[1]) if self.loss == "logistic" else 0.0

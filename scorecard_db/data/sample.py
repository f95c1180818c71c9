"""`Sample`: rows with their target and weights. Training and validation both start from one."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from scorecard_db.data.groups import Groups, segments_of
from scorecard_db.data.labels import as_number, bad_and_good, count_labels, fold, named_labels
from scorecard_db.data.remarks import remarks_on
from scorecard_db.data.sources import Source
from scorecard_db.data.split import TRAINING, split, split_folds
from scorecard_db.data.target import exact_target_sql, is_numeric, number_sql, stored_labels, target_sql, weight_sql
from scorecard_db.data.totals import Totals
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.losses import LINEAR, LOGISTIC, LOSSES, Loss
from scorecard_db.model.card import Target
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.spec.holdout import Holdout
from scorecard_db.spec.options import ModelOptions, Period
from scorecard_db.sql import macro

_STRAY_LINES = "read.footer (--footer) passes over total lines, and read.first_row (--first-row) a second header row."


@dataclass(frozen=True, eq=False)
class Sample:
    """A source with its target, its weights and its effective sample size.

    A row counts if it has a label and some weight. The first figure that is asked for costs one pass over the rows,
    and the others none.
    """

    given: Source
    """Every row, those that do not count included."""
    target: Target
    """Its name is empty where the rows have no labels."""
    y: str
    """SQL over t: 1 for bad and 0 for good, or the target's number. NULL without a label."""
    w: str
    """SQL over t for the weight."""
    stated_rows: float | None = None
    """The effective sample size, where the spec states it."""
    indeterminate: str = "NULL"
    """SQL over t that is not NULL for a label that is neither bad nor good."""
    centre: float = 0.0
    """A number near the mean of a continuous target, which keeps its variance precise."""
    notices: tuple[str, ...] = ()
    """What may not be as the user meant, for a model that is trained on these rows to record."""
    observed: "Sample | None" = None
    """Where the target blends labels with inferred outcomes: the labelled rows alone."""
    known_totals: Totals | None = None

    @classmethod
    def for_training(cls, source: Source, roles: Roles, spec: Spec) -> Self:
        """Read the labels that the user names, and refuse a target or weights that cannot be trained on."""
        if not source.engine.computes_statistics:
            raise ScorecardError(
                f"{source.engine.describe()} can score a card but not train one. Use DuckDB, PostgreSQL or Spark."
            )
        weight = _present(source, spec.weight, "the spec's") if roles.weight is None else roles.weight
        weight = None if weight is None else source.find(weight).name
        if roles.target is None:
            sample = cls.unlabelled(source, None, weight)
        elif weight == source.find(roles.target).name:
            raise ScorecardError(f"{weight!r} is both the target and the weight. Name another column for one of them.")
        else:
            sample = cls._labelled(source, roles, weight, LOSSES[spec.model.loss])
        sample.require_trainable()
        target = sample.target.model_copy(update={"weight_kind": sample._weight_kind(spec.model)})
        notices = tuple(remarks_on(source, target, sample.totals, roles, spec))
        stated = spec.model.effective_rows
        return replace(sample, target=target, stated_rows=stated, notices=notices, known_totals=sample.totals)

    @classmethod
    def for_validation(cls, source: Source, target: Target) -> Self:
        """Other rows, with the labels and the kind of weights of a fitted model's `target`. They may all be good."""
        if not source.has(target.name):
            raise ScorecardError(
                f"{source.description} has no column {target.name!r}, the target. Name the labels with target= "
                "(--target). Without labels, use stability (monitor)."
            )
        target = target.model_copy(update={"weight": _present(source, target.weight, "the fit's")})
        sample = cls(source, target, target_sql(source, target), weight_sql(source, target.weight))
        if target.weight or target.kind != "binary":
            sample.totals.require_range(source, target)
        return sample

    @classmethod
    def unlabelled(cls, source: Source, target: Target | None = None, weight: str | None = None) -> Self:
        """Every row, with a target of 0, for work that needs only counts.

        The weight is the named column, or else that of a fitted model's `target` if the rows have it.
        """
        if weight is None and target and target.weight and source.has(target.weight):
            weight = target.weight
        weight = None if weight is None else source.find(weight).name
        blank = Target(
            name="", kind="continuous", weight=weight, weight_kind=target.weight_kind if target else "sampling"
        )
        sample = cls(source, blank, source.engine.dialect.double(0), weight_sql(source, weight))
        return replace(sample, known_totals=sample.totals) if weight else sample

    def on(self, source: Source) -> Self:
        """Other rows whose columns are stored as these are, such as a part of them."""
        return replace(self, given=source, known_totals=None)

    def where(self, condition_sql: str) -> Self:
        """The rows that meet a condition over t. A stated effective size shrinks with their weight."""
        part = self.on(self.given.where(condition_sql))
        if self.stated_rows is None or not part.rows:
            return part
        return replace(part, stated_rows=max(part.count * self.rows_per_weight, 1), known_totals=part.totals)

    def split(self, holdout: Holdout | None) -> dict[str, Self]:
        """The samples of a hold-out by name, training first. Without one, all the rows are for training."""
        if holdout is None or not holdout.sets_rows_aside:
            return {TRAINING: self}
        parts = {name: self.on(rows) for name, rows in split(self.given, holdout, self.target).items()}
        parts[TRAINING].require_trainable()
        return parts

    def folds(self, holdout: Holdout) -> list[tuple[Self, Self]]:
        """For each fold of a cross-validation, the rows to fit on and the rows to measure."""
        pairs = [(self.on(rest), self.on(own)) for rest, own in split_folds(self.given, holdout, self.target)]
        for training, _ in pairs:
            training.require_trainable()
        return pairs

    def groups(self, by: str | None, period: Period | None = None) -> Groups:
        """The rows divided by the values of a column, or by the periods of a date."""
        return segments_of(self.given, by, period)

    @cached_property
    def totals(self) -> Totals:
        return self.known_totals or Totals.of(self.given, self.target, self.y, self.w, self.indeterminate, self.centre)

    @cached_property
    def source(self) -> Source:
        """The rows that count."""
        return self.given.where(self._sql("is_used", self.y, self.w)) if self.left_out else self.given

    @property
    def used_y(self) -> str:
        """`y`, and NULL also in a row of weight 0. Over `given`, it needs no count of the rows first."""
        return self._sql("if_weighed", self.y, self.w) if self.target.weight else self.y

    @property
    def standard_y(self) -> str:
        """`y` with a continuous target standardised, so that a fit is free of its units."""
        return self._sql("standardised", self.y, self.target_mean, self.spread) if not self.loss.has_classes else self.y

    @property
    def labelled(self) -> "Sample":
        """The rows whose target, weight and effective size a model records. Inferred outcomes add nothing to those."""
        return self.observed or self

    @property
    def has_labels(self) -> bool:
        return bool(self.target.name)

    @property
    def loss(self) -> Loss:
        return LINEAR if self.target.kind == "continuous" else LOGISTIC

    @property
    def rows(self) -> int:
        return int(self.totals.rows)

    @property
    def count(self) -> float:
        """The sum of the weights."""
        return self.totals.count

    @property
    def total(self) -> float:
        """The weighted sum of the target."""
        return self.totals.total

    @property
    def left_out(self) -> dict[str, int]:
        return self.totals.left_out

    @property
    def effective_rows(self) -> float:
        """The effective sample size: the sum of frequency weights, or Kish's figure for sampling weights."""
        is_sampled = self.target.weight_kind == "sampling"
        return self.stated_rows or (self.count**2 / self.totals.weight_squares if is_sampled else self.count)

    @property
    def rows_per_weight(self) -> float:
        """The effective rows that one unit of weight stands for."""
        return self.effective_rows / self.count

    @property
    def target_mean(self) -> float:
        """The bad rate, or the mean of a continuous target in its own units."""
        return self.total / self.count

    @property
    def spread(self) -> float:
        """The standard deviation of a continuous target, and otherwise 1."""
        if self.loss.has_classes or not self.has_labels:
            return 1.0
        return math.sqrt(max(self.totals.squares / self.count - (self.target_mean - self.centre) ** 2, 0))

    @property
    def mean(self) -> float:
        """The mean of `standard_y`."""
        return self.target_mean if self.loss.has_classes else 0.0

    @property
    def variance(self) -> float:
        """The variance of `standard_y`."""
        return self.loss.variance_at(self.mean)

    @property
    def classes(self) -> tuple[float, float]:
        """The weighted bads and goods."""
        return self.total, self.count - self.total

    @property
    def null_intercept(self) -> float:
        return self.loss.margin_of(self.mean)

    @classmethod
    def _labelled(cls, source: Source, roles: Roles, weight: str | None, loss: Loss) -> Self:
        name, w = source.find(str(roles.target)).name, weight_sql(source, weight)
        bad, good = named_labels(roles.bad), named_labels(roles.good)
        unnamed = roles.bad is None and roles.good is None
        numeric = Target(name=name, kind="fractional" if loss.has_classes else "continuous", weight=weight)
        if not loss.has_classes:
            if not unnamed:
                raise ScorecardError('bad= and good= name labels, and loss = "linear" takes a number. Leave them out.')
            sample = cls._of_numbers(source, numeric, w)
            sample.totals.require_range(source, numeric)
            return replace(sample, centre=sample.target_mean, known_totals=None)
        if unnamed and is_numeric(source, name) and (shares := cls._of_shares(source, numeric, w)):
            return shares
        stored = stored_labels(source, name)
        labels = count_labels(stored, [*bad, *good])
        has_fractions = any(0 < (as_number(label) or 0) < 1 for label in labels)
        if unnamed and has_fractions and (shares := cls._of_shares(source, numeric, w)):
            return shares
        try:
            bads, goods = bad_and_good(name, labels, bad, good, source.description)
        except ScorecardError as error:
            if not source.in_file or len(labels) < 3 or min(labels.values()) > 1:
                raise
            raise ScorecardError(f"{error} {_STRAY_LINES}") from None
        target = Target(name=name, kind="binary", bad=bads, good=goods, weight=weight)
        sides = bads, goods, labels.keys() - {*bads, *goods}
        bad, good, others = ([each for each in stored if fold(each) in side] for side in sides)
        is_text = source.find(name).kind == "text"
        y = exact_target_sql(source, name, bad, good) if is_text else target_sql(source, target)
        return cls(source, target, y, w, indeterminate=exact_target_sql(source, name, others, ()))

    @classmethod
    def _of_numbers(cls, source: Source, target: Target, w: str) -> Self:
        totals = cls(source, target, y := target_sql(source, target), w).totals
        totals.require_rows(source, target)
        if totals.labelled_rows == totals.all_rows:
            y = number_sql(source, target.name, "target")  # No label is NaN, so later passes need not look for one.
        return cls(source, target, y, w, known_totals=totals)

    @classmethod
    def _of_shares(cls, source: Source, target: Target, w: str) -> Self | None:
        """The sample for a target of 0 and 1, or of fractions between them. None for any other target."""
        sample = cls._of_numbers(source, target, w)
        if sample.totals.lowest < 0 or sample.totals.highest > 1:
            return None
        if sample.totals.fractional_rows:
            return sample
        return replace(sample, target=target.model_copy(update={"kind": "binary", "bad": ("1",), "good": ("0",)}))

    def _weight_kind(self, model: ModelOptions) -> str:
        """A table of rates has a fractional target and whole weights, which are its counts."""
        has_rates = self.target.kind == "fractional" and self.target.weight and not self.totals.fractional_weights
        return "frequency" if has_rates and "weights" not in model.model_fields_set else model.weights

    def require_trainable(self) -> None:
        """Refuse a sample with no rows that count, or whose target does not vary."""
        self.totals.require_rows(self.given, self.target)
        if self.has_labels:
            self.totals.require_variation(self.target)

    def _sql(self, name: str, *arguments: object) -> str:
        return macro("train/outcome.sql", name, self.given.engine.dialect)(*arguments)


def _present(source: Source, weight: str | None, whose: str) -> str | None:
    """A weight that was recorded elsewhere, if these rows have its column."""
    if weight is None or source.has(weight):
        return weight
    message = f"{source.description} has no column {weight!r}, {whose} weight. Every row counts once."
    warnings.warn(message, ScorecardWarning, stacklevel=5)
    return None

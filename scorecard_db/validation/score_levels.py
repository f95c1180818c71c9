"""A sample's rows gathered by score in the database, from where they come back as `ScoreCounts`.

One pass over the rows makes the levels: a few hundred for whole points, and up to one a row for other scores. What
comes back is bounded either way.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from scorecard_db.bins import Bins
from scorecard_db.data.groups import Groups
from scorecard_db.data.sample import Sample
from scorecard_db.data.sums import floats, sums_by
from scorecard_db.engines import Engine
from scorecard_db.model.base import Model
from scorecard_db.model.card import Performance
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.score_counts import LEAST_PROBABILITY, MAX_LEVELS, ScoreCounts
from scorecard_db.scoring.query import grade_sql, scored_rows
from scorecard_db.sql import Dialect, bin_case, render
from scorecard_db.validation.scored_rows import expression, with_challenger


def count_scores(model: Model, sample: Sample, cuts: Sequence[float] = ()) -> ScoreCounts | None:
    """The sample's counts by the model's score, or None if no row counts. The rows need no labels.

    Its source must conform to the model, as one from `opened` does. No level straddles one of `cuts`, or two grades.
    """
    return ScoreLevels.gather(model, sample).counts(cuts).get(0)


@dataclass(frozen=True)
class ScoreLevels:
    """The scratch table of levels. Each result is by the position of a group, and unless `by_group` all rows form 0."""

    engine: Engine
    relation: str
    model: Model | None
    """None where the score is a column, and not the model's."""
    higher_is_safer: bool
    has_classes: bool = True
    score: str = "t.score"
    by_group: bool = False

    @classmethod
    def gather(
        cls,
        model: Model,
        sample: Sample,
        groups: Groups | None = None,
        challenger: Model | str | None = None,
        money: Mapping[str, str] | None = None,
    ) -> Self:
        """Score the rows. `challenger` is another model or SQL for its score, and `money` SQL for gain and loss."""
        source, has_classes = sample.given, model.loss.has_classes
        carry = {"part": (groups or Groups()).sql, "y": sample.used_y, "w": sample.w, **(money or {})}
        if isinstance(challenger, Model):
            scored = with_challenger(model, challenger, source, carry)
        else:
            carry |= {"challenger": challenger} if challenger else {}
            scored = scored_rows(model, source.engine.dialect, source.relation, carry)
        apart = ["y"] * (not has_classes) + ["challenger"] * bool(challenger)
        levels = _materialized(sample, scored, apart, money=bool(money))
        return cls(source.engine, levels, model, model.higher_is_safer, has_classes)

    @classmethod
    def of_column(cls, sample: Sample, number: str) -> Self:
        """The levels of a numeric column, given as SQL, in the rows that have a value."""
        engine = sample.given.engine
        value = expression("finite", engine.dialect)(number)
        columns = {"part": "0", "score": value, "probability": sample.y, "y": sample.used_y, "w": sample.w}
        context = {"columns": columns.items(), "condition": expression("is_known", engine.dialect)(value)}
        rows = render("source/select.sql", engine.dialect, relation=sample.given.relation, **context)
        return cls(engine, _materialized(sample, f"({rows})", []), None, higher_is_safer=True, has_classes=False)

    def with_challenger(self) -> tuple[Self, Self]:
        """The rows that have a challenger's score: by the model's own score, and by the challenger's."""
        dialect = self.engine.dialect
        known = expression("is_known", dialect)("t.challenger")
        both = render("source/select.sql", dialect, relation=self.relation, condition=known)
        own = replace(self, relation=f"({both})")
        return own, replace(own, score="t.challenger", model=None)

    def counts(self, cuts: Sequence[float] = ()) -> dict[int, ScoreCounts]:
        """For each group with rows that count. No level straddles one of `cuts`, closed on the left, or two grades."""
        dialect, grades = self.engine.dialect, len(self.model.grade_bounds) if self.model else 0
        strata = [band_sql(cuts, "t.score", dialect)] if len(cuts) else []
        strata += [grade_sql(self.model, "t.score", dialect, by_position=True)] if self.model and grades else []
        context = {"classes": self.has_classes, "least": LEAST_PROBABILITY, "strata": strata}
        table = self._fetch("score_counts", most=MAX_LEVELS - 1 - len(cuts) - grades, **context)
        groups, *columns = map(floats, table.columns)
        return {
            int(group): ScoreCounts(self.higher_is_safer, *(column[groups == group] for column in columns))
            for group in np.unique(groups)
        }

    def sums(self, measures: Sequence[str], key: str = "0", size: int = 1) -> dict[int, Floats]:
        """For each group, [measure, key]. Both are SQL over the levels, and a key is an integer below `size`."""
        keyed = expression("in_part", self.engine.dialect)(key, size) if self.by_group else key
        (found,) = sums_by(self.engine, self.relation, [keyed], measures)
        groups = np.unique(found.keys // size).tolist()
        dense = found.dense((max(groups, default=0) + 1) * size).reshape(len(measures), -1, size)
        return {group: dense[:, group] for group in groups}

    def figures(self, counts: Mapping[int, ScoreCounts]) -> dict[int, dict[str, float]]:
        """Each group's headline figures, with the ends of their intervals, from its `counts`."""
        if self.has_classes:
            return {group: each.discrimination().figures() | each.losses() for group, each in counts.items()}
        found = {}
        for row in self._fetch("linear_fit").to_pylist():
            count, error = (
                float(each.sum()) for each in (counts[row["part"]].count, counts[row["part"]].squared_error)
            )
            # The ranks of a constant are zero but for rounding.
            score_varies, varies = (row[f"{side}_rank_squares"] > 1e-20 * count for side in ("score", "target"))
            spread = math.sqrt(row["score_rank_squares"] * row["target_rank_squares"])
            found[row["part"]] = {
                "r2": 1 - error / row["target_squares"] if varies else math.nan,
                "rmse": math.sqrt(error / count),
                "rank_correlation": row["rank_products"] / spread if varies and score_varies else math.nan,
            }
        return found

    def performance(self, name: str, counts: ScoreCounts) -> Performance:
        """The figures that a model's file records of these rows, from their `counts`."""
        figures = counts.figures() if self.has_classes else self.figures({0: counts})[0]
        finite = {figure: value for figure, value in figures.items() if math.isfinite(value)}
        return Performance(sample=name, rows=int(counts.rows.sum()), figures=finite)

    def _fetch(self, template: str, **context: object) -> pa.Table:
        context |= {"levels": self.relation, "part": "t.part" if self.by_group else "0", "score": self.score}
        return self.engine.fetch(render(f"validate/{template}.sql", self.engine.dialect, **context))


def band_sql(cuts: Sequence[float], score: str, dialect: Dialect) -> str:
    """SQL for the position of a score's band. Bands are closed on the left."""
    bands = Bins(value_type="number", cuts=tuple(cuts))
    positions = {band: dialect.integer(max(band, 0)) for band in bands.ids}
    return bin_case(bands, dialect.to_number(score), positions, dialect, typed=True)


def _materialized(sample: Sample, scored: str, apart: Sequence[str], *, money: bool = False) -> str:
    engine, sampling = sample.given.engine, sample.target.weight_kind == "sampling"
    context = {"scored": scored, "apart": apart, "money": money, "sampling": sampling}
    return engine.materialize(render("validate/score_levels.sql", engine.dialect, **context))


def performance(model: Model, name: str, sample: Sample) -> Performance:
    """The figures that a model's file records of a sample, whose source conforms to the model."""
    levels = ScoreLevels.gather(model, sample)
    if not (counts := levels.counts()):
        return Performance(sample=name, rows=0, figures={})
    return levels.performance(name, counts[0])

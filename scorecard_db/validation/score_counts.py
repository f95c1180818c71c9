"""Labelled rows gathered by score, and each figure of performance as a query on that.

One pass over the rows makes the levels: a few hundred for whole points, up to one a row for other scores. They stay
in the database, and what comes back is bounded either way.
"""

import math
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import pyarrow as pa

from scorecard_db.bins import Bins
from scorecard_db.data.sums import floats
from scorecard_db.engines import Engine
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.metrics import Discrimination, RankSums
from scorecard_db.spec import Scale
from scorecard_db.sql import bin_case, render

MAX_CELLS = 1_000


@dataclass(frozen=True)
class PartSums:
    """Each array has an entry a part. All but `n`, `unlabelled` and `ww` are weighted sums over labelled rows."""

    n: Floats
    unlabelled: Floats
    w: Floats
    ww: Floats
    wy: Floats
    score: Floats
    predicted: Floats
    squared_error: Floats
    loss: Floats


@dataclass(frozen=True)
class Cells:
    """Each distinct score, safest first, or past MAX_CELLS of them, runs of neighbours from `low` to `high`."""

    low: Floats
    high: Floats
    n: Floats
    w: Floats
    wy: Floats


@dataclass(frozen=True)
class ScoreLevels:
    """Every result is by segment. Unless `segmented`, all rows form segment 0."""

    engine: Engine
    relation: str
    scale: Scale | None
    """None under the linear loss."""
    higher_is_safer: bool
    sampling_weights: bool = False
    segmented: bool = False
    score: str = "t.score"

    @classmethod
    def gather(
        cls, engine: Engine, scored: str, scale: Scale | None, *, sampling_weights: bool = False, rival: bool = False
    ) -> Self:
        """`scored` is a relation with segment, score, probability, y and w, and `rival` if that is set."""
        apart = ["y"] * (scale is None) + ["rival"] * rival
        levels = engine.materialize(render("validate/score_levels.sql", engine.dialect, scored=scored, apart=apart))
        return cls(engine, levels, scale, scale is not None and scale.higher == "safer", sampling_weights)

    def with_rival(self) -> tuple[Self, Self]:
        """The rows that have a rival score: ranked by their own score, and by the rival."""
        both = render("source/select.sql", self.engine.dialect, relation=self.relation, condition="t.rival IS NOT NULL")
        own = replace(self, relation=f"({both})")
        return own, replace(own, score="t.rival")

    def sums(self, part: str = "0", parts: int = 1) -> dict[int, PartSums]:
        """`part` is SQL over t for an integer below `parts`."""
        found: dict[int, PartSums] = {}
        for row in self._fetch("level_sums", part=part, scale=self.scale).to_pylist():
            sums = found.setdefault(row["segment"], PartSums(*np.zeros((len(fields(PartSums)), parts))))
            for name, values in vars(sums).items():
                values[row["part"]] = row[name]
        return found

    def band_sums(self, bands: Bins) -> dict[int, PartSums]:
        outcomes = {band: str(max(band, 0)) for band in bands.ids}
        return self.sums(bin_case(bands, self.score, outcomes, self.engine.dialect), bands.ordinary_count)

    def cells(self) -> dict[int, Cells]:
        table = self._fetch("score_cells", cells=MAX_CELLS)
        segments, *columns = map(floats, table.columns)
        return {int(each): Cells(*(column[segments == each] for column in columns)) for each in np.unique(segments)}

    def evidence(self, sums: PartSums) -> Floats:
        """The rows' worth of evidence in a unit of weight. For sampling weights it gives Kish's effective size."""
        return sums.w / np.where(sums.ww > 0, sums.ww, 1) if self.sampling_weights else np.ones_like(sums.w)

    def discrimination(self, totals: dict[int, PartSums]) -> dict[int, Discrimination]:
        ranked = {row.pop("segment"): RankSums(**row) for row in self._fetch("rank_sums").to_pylist()}
        return {
            segment: Discrimination.from_sums(ranked.get(segment), float(self.evidence(sums)[0]))
            for segment, sums in totals.items()
        }

    def figures(self, totals: dict[int, PartSums]) -> dict[int, dict[str, float]]:
        """The headline figures of each segment that has labelled rows, from its `sums()`."""
        totals = {segment: sums for segment, sums in totals.items() if sums.w[0] > 0}
        ranking = self._logistic_figures(totals) if self.scale else self._linear_figures(totals)
        return {segment: {name: float(value) for name, value in ranking[segment].items()} for segment in totals}

    def _logistic_figures(self, totals: dict[int, PartSums]) -> dict[int, dict[str, float]]:
        return {
            segment: found.figures()
            | {"log_loss": sums.loss[0] / sums.w[0], "brier": sums.squared_error[0] / sums.w[0]}
            for (segment, sums), found in zip(totals.items(), self.discrimination(totals).values(), strict=True)
        }

    def _linear_figures(self, totals: dict[int, PartSums]) -> dict[int, dict[str, float]]:
        found = {}
        for row in self._fetch("linear_fit").to_pylist():
            sums = totals[row["segment"]]
            # The ranks of a constant are zero but for rounding.
            score_varies, varies = (row[f"{side}_rank_squares"] > 1e-20 * sums.w[0] for side in ("score", "target"))
            spread = math.sqrt(row["score_rank_squares"] * row["target_rank_squares"])
            found[row["segment"]] = {
                "r2": 1 - sums.squared_error[0] / row["target_squares"] if varies else math.nan,
                "rmse": math.sqrt(sums.squared_error[0] / sums.w[0]),
                "rank_correlation": row["rank_products"] / spread if varies and score_varies else math.nan,
            }
        return found

    def _fetch(self, template: str, **context: object) -> pa.Table:
        segment = "t.segment" if self.segmented else "0"
        context |= {"levels": self.relation, "segment": segment, "score": self.score}
        query = render(f"validate/{template}.sql", self.engine.dialect, descending=self.higher_is_safer, **context)
        return self.engine.fetch(query)

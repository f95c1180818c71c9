"""Bin codes that Python keeps between fits, so that a refit asks the database only for the variables that changed."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from scorecard_db.binning.codes_table import Coded, CodesTable
from scorecard_db.binning.working_set import MOST_PATTERNS, SAMPLE_PATTERNS, boosts
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources.relation import HIDDEN
from scorecard_db.data.sums import floats
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Design, Effects, Gradient
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.numerics.quadratic import Quadratic
from scorecard_db.sql import Dialect, bin_case, macro

ROW = f"{HIDDEN}row"
"""The column that numbers the rows, by which codes that are fetched at different times are lined up."""
_CODE_RANGE = 512
"""Above any code, and a power of two."""
_COLUMNS_A_STATEMENT = 200


def code_sql(column: Coded, dialect: Dialect) -> str:
    """Over t: the position of a row's bin. It is the CASE that scoring uses."""
    positions = {bin_id: str(at) for at, bin_id in enumerate(column.bins.ids)}
    return bin_case(column.bins, column.value, positions, dialect, typed=True, nested=True)


class HeldRows:
    """A sample's targets and weights, and the codes that were last asked for. Its source has the column `ROW`."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        row, y, w = self._fetch([f"t.{ROW}", sample.standard_y, sample.w])
        order = np.argsort(row.to_numpy(), kind="stable")
        self.y, self.w = floats(y)[order], floats(w)[order]
        self.share = self.w / self.w.sum()
        self._held: dict[Coded, NDArray[np.uint16]] = {}
        self._counts: dict[Coded, Floats] = {}

    def codes(self, columns: Sequence[Coded]) -> list[NDArray[np.uint16]]:
        """Each column's code in every row."""
        dialect, new = self.sample.source.engine.dialect, [each for each in columns if each not in self._held]
        for start in range(0, len(new), _COLUMNS_A_STATEMENT):
            some, tagged = new[start : start + _COLUMNS_A_STATEMENT], macro("edit/rows.sql", "tagged", dialect)
            cases = [tagged(ROW, code_sql(each, dialect), _CODE_RANGE) for each in some]
            for column, found in zip(some, self._fetch(cases), strict=True):
                # The rows come nearly in order, and a stable sort then takes one pass.
                self._held[column] = np.sort(found.to_numpy(), kind="stable").astype(np.uint16) % _CODE_RANGE
        self._held = {each: self._held[each] for each in columns}
        return [self._held[each] for each in columns]

    def counts(self, columns: Sequence[Coded]) -> list[Floats]:
        """Count each column's codes in Python. Each array is [rows, weighted count or target total; code]."""
        for column, codes in zip(columns, self.codes(columns), strict=True):
            if column not in self._counts:
                sums = [np.bincount(codes, each, len(column.bins.ids)) for each in (None, self.w, self.w * self.y)]
                self._counts[column] = np.array(sums, dtype=float)
        self._counts = {each: self._counts[each] for each in columns}
        return [self._counts[each] for each in columns]

    @cached_property
    def draws(self) -> Floats:
        """A fixed random number a row. It decides only the path of a fit, and not where that ends."""
        return np.random.default_rng(0).random(len(self.y))

    def _fetch(self, values: Sequence[str]) -> list[pa.ChunkedArray]:
        source = self.sample.source
        query = macro("edit/rows.sql", "values", source.engine.dialect)(source.relation, values)
        return list(source.engine.fetch(query).columns)


class HeldCodes:
    """What a fit asks of a `CodesTable`, answered from memory."""

    def __init__(self, rows: HeldRows, columns: Sequence[Coded]) -> None:
        self._rows, self._columns, self._codes = rows, columns, rows.codes(columns)
        self._sizes = [len(each.bins.ids) for each in columns]
        self.value_sums: dict[int, Floats] = {}

    @cached_property
    def patterns(self) -> Patterns:
        """Every row."""
        rows = self._rows
        return Patterns(self._codes, self._sizes, {}, rows.share, rows.y, loss=rows.sample.loss, complete=True)

    def counts(self) -> list[Floats]:
        return self._rows.counts(self._columns)

    def working_set(self) -> Patterns:
        """Every row, or of many a sample that favours the rarer class and thin bins."""
        rows = self._rows
        if len(rows.y) <= MOST_PATTERNS:
            return self.patterns
        by_code, of_bad, mass = boosts(self.counts(), SAMPLE_PATTERNS, rows.sample.target.kind == "binary")
        chance = rows.share * (self.patterns.margins(by_code) + of_bad * rows.y) * (SAMPLE_PATTERNS / mass)
        drawn = np.flatnonzero(rows.draws < chance)
        raised = rows.share[drawn] / np.minimum(chance[drawn], 1)
        codes, share = [each[drawn] for each in self._codes], raised / raised.sum()
        return Patterns(codes, self._sizes, {}, share, rows.y[drawn], loss=rows.sample.loss, complete=False)

    def gradient(self, effects: Effects, columns: Iterable[int]) -> Gradient:
        return self.patterns.gradient(effects, columns)

    def quadratic(self, design: Design, effects: Effects) -> Quadratic:
        return self.patterns.quadratic(design, effects)

    def sums_by_score(self, points: Effects, steps_a_point: float) -> tuple[Floats, Floats, Floats]:
        steps = self._steps(points, steps_a_point)
        lowest, span = steps.min(), np.ptp(steps)
        if span < len(steps):
            keys, level = lowest + np.arange(span + 1), (steps - lowest).astype(np.intp)
        else:
            keys, level = np.unique(steps, return_inverse=True)
        count, total = (np.bincount(level, each).astype(float) for each in (self._rows.w, self._rows.w * self._rows.y))
        return keys[count > 0], count[count > 0], total[count > 0]

    def sums_between(self, points: Effects, steps_a_point: float, low: float, high: float) -> Effects:
        steps = self._steps(points, steps_a_point)
        return self.patterns.sums(self._rows.w * ((low <= steps) & (steps <= high)), points.columns)

    def _steps(self, points: Effects, steps_a_point: float) -> Floats:
        return np.floor(self.patterns.margins(points) * steps_a_point + 1e-6)


Codes = CodesTable | HeldCodes

"""`stable_by`: bins whose order of risk holds in every period, and no variable whose risk reverses.

Each test is one-sided, and allows for the number of periods. Besides each period alone it tries runs of periods, since
a reversal that lasts can be too slight to show in any one of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.codes_table import Coded, CodesTable
from scorecard_db.binning.counts import BinCounts
from scorecard_db.binning.drafting import Findings
from scorecard_db.binning.shapes import names_bin_ids
from scorecard_db.binning.two_way import Side, two_way_sums
from scorecard_db.binning.value_counts import NUDGE, NumberColumn, count_cells
from scorecard_db.bins import MISSING, OTHER, Bins, special_id
from scorecard_db.data.groups import Groups, segments_of
from scorecard_db.data.sample import Sample
from scorecard_db.errors import ScorecardError
from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.numerics.cuts import quantile_cuts
from scorecard_db.numerics.metrics import ratio
from scorecard_db.spec import Spec
from scorecard_db.sql import bin_case

MERGING_LEVEL = 0.05
"""The chance that two bins of equal risk are found out of order in some period."""
REVERSAL_LEVEL = 0.005
SHRINKING_ROWS = 50
RUNS = (1, 3, 6, 12)
MOST_PERIODS = 60
RANGES_OF_A_NUMBER = 24


class Stability:
    """The variables' counts in each period, taken in one pass."""

    def __init__(self, variables: Sequence[BinnedVariable], spec: Spec, findings: Findings) -> None:
        self.spec, self.findings, self.rows = spec, findings, variables[0].rows
        self.by = self.rows.source.find(str(spec.selection.stable_by)).name
        periods = _periods(self.rows, self.by)
        size = len(periods.labels)
        if size < 2:
            raise ScorecardError(
                f"stable_by names {self.by!r}, which has one period in the training rows. Name another."
            )
        spans = {(start, start + run) for run in RUNS for start in range(size - run + 1)}
        spans |= {span for edge in range(1, size) for span in ((0, edge), (edge, size))}
        ordered = sorted(spans - {(0, size)}, key=lambda span: (span[1] - span[0], span))
        self.names = [
            " to ".join(dict.fromkeys((periods.labels[start], periods.labels[end - 1]))) for start, end in ordered
        ]
        self.windows = np.array([[start <= at < end for at in range(size)] for start, end in ordered], dtype=float)
        """[window, period]"""
        self.merging_limit, self.reversal_limit = -ndtri(np.array([MERGING_LEVEL, REVERSAL_LEVEL]) / size)
        self._counted = {
            each.name: (each, sums) for each, sums in zip(variables, _by_period(variables, periods), strict=True)
        }

    def without_reversals(self, variables: Sequence[BinnedVariable]) -> list[BinnedVariable]:
        """Deal with risk that reverses from one period to another.

        A missing, special or other bin that reverses gets 0 points, and a variable that reverses is left off.
        """
        kept = []
        for variable in variables:
            positions = np.arange(len(variable.count))
            is_tested = positions < variable.bins.ordinary_count if variable.bins.ordinary_count > 1 else positions >= 0
            if (window := self._reversal(variable, np.where(is_tested, positions, -1))) is None:
                kept.append(self._with_steady_codes(variable))
            elif variable.name in self.spec.selection.force or variable.candidate.constraints:
                self.findings.notice(
                    variable.name, f"its risk reverses in {self._when(window)}, but the spec keeps it."
                )
                kept.append(variable)
            else:
                self.findings.dropped[variable.name] = f"it is not stable: its risk reverses in {self._when(window)}"
        return kept

    def merged(self, variables: Sequence[BinnedVariable]) -> list[BinnedVariable]:
        """Each with its bins merged until no two are out of order. One that is left with nothing is left off."""
        kept = []
        for given in self.without_reversals(variables):
            variable = given
            while found := self._out_of_order(variable):
                first, second, window = found
                if variable.candidate.has_own_bins or names_bin_ids(variable):
                    labels = " and ".join(map(variable.bins.label, (first, second)))
                    message = (
                        f"its bins {labels} swap their order of risk in {self._when(window)}. The spec fixes them."
                    )
                    self.findings.notice(variable.name, message)
                    break
                joined = list(range(first, second + 1)) if variable.bins.has_order else [first, second]
                others = [[at] for at in range(variable.bins.ordinary_count) if at not in joined]
                variable = variable.merged(sorted([joined, *others]))
            if variable is given or variable.filled_bins > 1:
                kept.append(variable)
            elif variable.name in self.spec.selection.force:
                self.findings.notice(
                    given.name, f"its bins do not keep their order of risk by {self.by!r}, but it is forced."
                )
                kept.append(given)
            else:
                self.findings.dropped[given.name] = (
                    f"it is not stable: no two bins keep their order of risk by {self.by!r}"
                )
        return kept

    def _when(self, window: int) -> str:
        return f"{self.by} {self.names[window]}"

    def _counts(self, variable: BinnedVariable) -> BinCounts:
        """[window, bin], for the variable's present bins."""
        first, sums = self._counted[variable.name]
        moved = np.zeros(len(first.count), dtype=np.intp)
        moved[first.position_of_code] = variable.position_of_code
        return BinCounts(*(self.windows @ sums)).merged(moved, len(variable.count))

    def _reversal(self, variable: BinnedVariable, group_of_bin: Indices) -> int | None:
        """The window where groups of bins most clearly rank risk against the other periods. Group -1 is left out."""
        inside, whole = (each.merged(group_of_bin + 1) for each in (self._counts(variable), variable.counts))
        count, bad = inside.count[:, 1:], inside.bad[:, 1:]
        other_count, other_bad = whole.count[1:] - count, whole.bad[1:] - bad
        # Each group's excess risk in the other periods, shrunk where it has few rows.
        other_mean = ratio(other_bad.sum(axis=1), other_count.sum(axis=1))[:, None]
        score = (other_bad - other_count * other_mean) / (other_count + SHRINKING_ROWS / self.rows.rows_per_weight)
        score -= ratio((score * count).sum(axis=1), count.sum(axis=1))[:, None]
        variance = self._variance(ratio(bad.sum(axis=1), count.sum(axis=1))) * (count * score**2).sum(axis=1)
        z = np.nan_to_num(ratio(-(score * bad).sum(axis=1), np.sqrt(variance)))
        z[count.sum(axis=1) > other_count.sum(axis=1) * (1 + 1e-9)] = 0  # The larger part sets the direction.
        return int(np.round(z, 9).argmax()) if z.max() > self.reversal_limit else None

    def _with_steady_codes(self, variable: BinnedVariable) -> BinnedVariable:
        asked, bins = dict(zip(variable.bins.ids, variable.asked, strict=True)), variable.bins
        positions = np.arange(len(variable.count))
        for position, bin_id in list(enumerate(bins.ids))[bins.ordinary_count :]:
            sides = np.select([positions == position, positions < bins.ordinary_count], [1, 0], -1)
            is_fitted = asked[bin_id] == "fit" and variable.is_own_pool[position]
            if is_fitted and (window := self._reversal(variable, sides)) is not None:
                asked[bin_id] = "neutral"
                message = (
                    f"the risk of its bin {bins.label(bin_id)} reverses in {self._when(window)}, so it gets 0 points."
                )
                self.findings.notice(variable.name, message)
        if list(asked.values()) == variable.asked:
            return variable
        special = tuple(asked[special_id(at)] for at in range(len(bins.special)))
        keys: dict[str, object] = {"missing": asked[MISSING], "other": asked.get(OTHER, variable.options.other)}
        options = variable.options.model_copy(update=keys | ({"special_points": special} if special else {}))
        return replace(variable, candidate=replace(variable.candidate, options=options))

    def _out_of_order(self, variable: BinnedVariable) -> tuple[int, int, int] | None:
        """Two ordinary bins, and the window where they swap. Of ranges, the nearest two go first."""
        counts, rate = self._counts(variable), np.nan_to_num(variable.counts.rate[variable.ordinary])
        found = []
        for first, second in _compared(variable.bins, rate):
            count, bad = counts.count[:, [first, second]], counts.bad[:, [first, second]]
            variance = self._variance(ratio(bad.sum(axis=1), count.sum(axis=1))) * ratio(1, count).sum(axis=1)
            rise = np.diff(ratio(bad, count))[:, 0] * np.sign(rate[second] - rate[first])
            z = np.round(np.nan_to_num(ratio(-rise, np.sqrt(variance))), 9)
            if z.max() > self.merging_limit:
                found.append(((second - first) * variable.bins.has_order, -z.max(), (first, second, int(z.argmax()))))
        return min(found)[2] if found else None

    def _variance(self, rate: Floats) -> Floats:
        """The variance of the target in one unit of weight."""
        variance = np.clip(rate * (1 - rate), 0, None) if self.rows.loss.has_classes else np.ones_like(rate)
        return np.asarray(variance / self.rows.rows_per_weight)


def _compared(bins: Bins, rate: Floats) -> Iterator[tuple[int, int]]:
    """Every two groups, and every two ranges with no turn between them."""
    for first, second in combinations(range(len(rate)), 2):
        steps = np.diff(rate[first : second + 1])
        if not bins.has_order or np.all(steps >= 0) or np.all(steps <= 0):
            yield first, second


def _periods(rows: Sample, by: str) -> Groups:
    """A column's own values. Dates go by the shortest period that gives few enough, and many numbers by ranges."""
    column, dialect = rows.source.infer([by])[by], rows.source.engine.dialect
    if isinstance(column, str) or column.value_type not in ("number", "date"):
        return segments_of(rows.source, by)
    cells = count_cells(rows, [NumberColumn(column.sql, (), NUDGE)])[0].finite
    if column.value_type == "date":
        months = (cells.highest[-1] - cells.lowest[0]) / 30 if len(cells.count) else 0
        return segments_of(
            rows.source, by, "month" if months < MOST_PERIODS else "quarter" if months < 3 * MOST_PERIODS else "year"
        )
    if len(cells.count) <= MOST_PERIODS and not cells.span.any():
        return segments_of(rows.source, by)
    bins = Bins(value_type="number", cuts=tuple(quantile_cuts(cells, RANGES_OF_A_NUMBER, "left").tolist()))
    outcomes = {bin_id: str(position) for position, bin_id in enumerate(bins.ids)}
    return Groups(
        tuple(map(bins.label, bins.ids)), bin_case(bins, column.sql, outcomes, dialect, typed=True, nested=True)
    )


def _by_period(variables: Sequence[BinnedVariable], periods: Groups) -> list[Floats]:
    """For each variable, [rows, count or total; period; bin]."""
    rows, places = variables[0].rows, Bins(value_type="number", cuts=tuple(range(1, len(periods.labels))))
    dialect = rows.source.engine.dialect
    columns = [Coded(periods.sql, places)]
    columns += [Coded(each.candidate.column.sql_for(each.bins, dialect), each.bins) for each in variables]
    table = CodesTable(rows.source, columns, rows.standard_y, rows.w, rows.rows, rows.loss)
    period = Side(0, np.maximum(places.ids, 0))
    pairs = [(period, Side(column, np.arange(len(each.count)))) for column, each in enumerate(variables, 1)]
    found = two_way_sums(table, table.name, pairs, ["1", "w", table.product("w", "y")])
    table.engine.drop(table.name)
    return found

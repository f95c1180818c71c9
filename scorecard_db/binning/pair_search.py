"""The search for crossed characteristics, in what a fitted card leaves unexplained.

The working set ranks all the pairs. The tables of the most promising are then chosen from two-way sums in SQL.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.special import chdtri

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.codes_table import CodesTable
from scorecard_db.binning.crosses import axis_of
from scorecard_db.binning.two_way import Side, cell_sql, two_way_sums
from scorecard_db.model.card import Pair
from scorecard_db.model.variable import NO_BAND, Axis
from scorecard_db.numerics.arrays import Flags, Floats, Indices
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.pairs import Levels, Table, best_table, interaction_basis, quadrant_gains
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.spec import VariableOptions

LEVEL = 0.05
"""A bound on the chance that a search of pure noise finds any table."""
MOST_LEVELS = 12
MOST_APART = 4
"""Levels for missing values and codes."""
NEAR = 0.04
"""A cut that is within this share of the rows from one on the card gives way to it."""
LEAST_KEPT, MOST_KEPT = 0.3, 0.99
"""The part of a table's raw weights that its prior leaves."""
LEAST_RANGE = 0.1
"""In log-odds, about 3 points. A smaller interaction is not worth a table, however sure it is."""
SHORT_LIST = 8
"""The pairs that get sums in SQL, besides two for each that is wanted."""


class Effort(NamedTuple):
    shares: tuple[float, ...]
    """Where the screen tries to split a variable."""
    work: float
    """The most rows x splits squared that it takes on."""


THOROUGH = Effort((0.07, 0.2, 0.35, 0.5, 0.65, 0.8, 0.93), 5e10)
QUICK = Effort((0.25, 0.5, 0.75), 2e8)


class Found(NamedTuple):
    axes: tuple[Axis, Axis]
    smoothing: float
    """The prior under which the fit takes back the part of the table that the search owes to luck."""


@dataclass(frozen=True, eq=False)
class Crossable:
    """A variable in a few levels, each made of bins that were written as codes."""

    variable: BinnedVariable
    level_of_bin: Indices
    """NO_BAND for a bin without rows."""
    levels: Levels

    @classmethod
    def of(cls, variable: BinnedVariable, on_card: BinnedVariable | None) -> "Crossable":
        ordinary, share = variable.bins.ordinary_count, variable.share
        levels = np.full(len(share), NO_BAND)
        if ordinary <= MOST_LEVELS and share[:ordinary].all():
            levels[:ordinary] = np.arange(ordinary)
        else:
            levels[:ordinary] = _runs(variable, on_card) if variable.bins.has_order else _groups(variable)
        first = int(levels.max()) + 1
        apart = [at for at in range(ordinary, len(share)) if share[at] > 0 and variable.pool[at] == at]
        for place, at in enumerate(sorted(apart, key=lambda at: -round(float(share[at]), 10))):
            levels[at] = first + min(place, MOST_APART - 1)
        return cls(variable, np.where(share > 0, levels[variable.pool], levels), Levels(first, variable.bins.has_order))

    @property
    def side(self) -> Side:
        return Side(self.variable.column, self.level_of_bin[self.variable.position_of_code].clip(min=0))

    def splits(self, shares: Sequence[float]) -> Flags:
        """[split, code]: at some shares of the rows, with categories by their risk; and each large level apart."""
        side, ordinary = self.side, self.levels.ordinary
        counts = self.variable.counts.merged(self.level_of_bin.clip(min=0))
        ranked = (
            np.arange(ordinary) if self.levels.ordered else np.argsort(counts.rate[:ordinary].round(10), kind="stable")
        )
        below = np.cumsum(counts.count[ranked])[:-1] / (counts.count[ranked].sum() or 1)
        cuts = {int(np.abs(below - share).round(10).argmin()) + 1 for share in shares if len(below)}
        apart = np.flatnonzero(counts.share >= (0.02 if self.levels.ordered else 0.15))
        sides = [ranked[cut:] for cut in sorted(cuts)]
        sides += [np.array([at]) for at in apart if at >= ordinary or not self.levels.ordered][: len(shares) // 2]
        return np.array([np.isin(side.level_of_code, levels) for levels in sides]).reshape(-1, len(side.level_of_code))

    def axis(self, band_of_level: Indices, carried: bool) -> tuple[Axis, Indices]:
        """Also each level's band, as the axis numbers them."""
        variable, ordinary = self.variable, self.variable.ordinary
        bands = np.where(self.level_of_bin == NO_BAND, NO_BAND, band_of_level[self.level_of_bin])
        members = [np.flatnonzero(bands[ordinary] == band).tolist() for band in dict.fromkeys(bands[ordinary].tolist())]
        merged = variable.shaped("none").merged(members)
        number = {NO_BAND: NO_BAND}
        for position, band in zip(merged.position_of_code, bands[variable.position_of_code].tolist(), strict=True):
            if position < len(members):
                number[band] = int(position)
        apart = [number.setdefault(band, len(number) - 1) for band in bands[ordinary.stop :].tolist()]
        axis = axis_of(variable.candidate, merged.bins, [*range(len(members)), *apart], carried)
        return axis, np.array([number[band] for band in band_of_level.tolist()])


def _runs(variable: BinnedVariable, on_card: BinnedVariable | None) -> Indices:
    """About the deciles, and where the variable is on the card, the cuts that it has there."""
    share = variable.share[variable.ordinary]
    below, starts = (np.cumsum(share) - share) / share.sum(), set[int]()
    if on_card and on_card.column == variable.column:
        card_bins = np.zeros(len(variable.count), dtype=np.intp)
        card_bins[variable.position_of_code] = on_card.position_of_code
        starts = set((np.flatnonzero(np.diff(card_bins[variable.ordinary]))[:MOST_LEVELS] + 1).tolist())
    for target in (0.5, 0.2, 0.8, 0.1, 0.9, 0.3, 0.7, 0.4, 0.6):
        at = int(np.abs(below - target).round(10).argmin())
        if len(starts) < MOST_LEVELS and all(abs(below[at] - below[other]) > NEAR for other in (0, *starts)):
            starts.add(at)
    return np.searchsorted(sorted(starts), np.arange(len(share)), "right")


def _groups(variable: BinnedVariable) -> Indices:
    """The largest categories alone, and the others in a few groups by their risk."""
    counts = variable.counts[variable.ordinary]
    by_size = np.argsort(-counts.share.round(10), kind="stable")
    alone, rest = np.split(by_size, [MOST_LEVELS - 4])
    rest = rest[np.argsort(np.nan_to_num(counts.rate[rest]).round(10), kind="stable")]
    levels = np.zeros(len(by_size), dtype=np.intp)
    for level, members in enumerate([*alone[:, None], *filter(len, np.array_split(rest, 4))]):
        levels[members] = level
    return levels


def ranked_pairs(
    variables: Sequence[Crossable], patterns: Patterns, effects: Effects, effort: Effort
) -> list[tuple[float, Crossable, Crossable]]:
    """Every pair with its chi-square in the working set, the strongest first."""
    splits = [(each, found) for each in variables if len(found := each.splits(effort.shares))]
    if len(splits) < 2:
        return []
    owners = np.repeat(np.arange(len(splits)), [len(found) for _, found in splits])
    some = slice(None, None, math.ceil(len(patterns) * len(owners) ** 2 / effort.work))
    sides = np.vstack([found.take(patterns.codes_of(each.variable.column, some), axis=1) for each, found in splits])
    margins, share = patterns.margins(effects), patterns.share[some]
    rows = variables[0].variable.rows.effective_rows
    if not patterns.complete or len(share) < len(patterns):
        rows = min(rows, share.sum() ** 2 / (share @ share))
    scale = rows / share.sum() / dispersion_of(patterns, effects)
    gains = quadrant_gains(
        sides, owners, patterns.residuals(margins)[some] * scale, patterns.irls_weights(margins)[some] * scale
    )
    pairs = [(float(gains[a, b]), splits[a][0], splits[b][0]) for a, b in combinations(range(len(splits)), 2)]
    return sorted(pairs, key=lambda pair: -round(pair[0], 2))


def strongest_pair(variables: Sequence[Crossable], patterns: Patterns, effects: Effects) -> Pair | None:
    """The pair that interacts most, from a quick look at the working set with no pass over the rows."""
    ranked = ranked_pairs(variables, patterns, effects, QUICK)
    if not ranked or not ranked[0][0]:
        return None
    (gain, first, second), by_chance = ranked[0], chdtri(1, LEVEL / len(ranked) / len(QUICK.shares) ** 2)
    names = {"first": first.variable.name, "second": second.variable.name}
    return Pair(**names, chi_square=round(gain, 1), beyond_chance=bool(gain > by_chance))


def dispersion_of(patterns: Patterns, effects: Effects) -> float:
    """The variance of a continuous target about the fit, and otherwise 1."""
    return 1.0 if patterns.loss.has_classes else max(2 * patterns.mean_loss(patterns.margins(effects)), 1e-12)


class PairSearch:
    """Chooses tables one after another. Each is taken into the residuals before the next is judged."""

    def __init__(self, codes: CodesTable, effects: Effects, dispersion: float = 1.0) -> None:
        self.codes, self.effects, self.dispersion = codes, effects, dispersion
        self._taken: list[str] = []

    def table_of(
        self, first: Crossable, second: Crossable, options: VariableOptions, carried: Mapping[str, bool]
    ) -> Found | None:
        """The best table of a pair that the user named, whether or not it pays. None if the rows are too few."""
        (sums,) = self._sums([(first, second)])
        table = self._best(first, second, sums, options, alone=any(carried.values()))
        return table and self._take(first, second, sums, table, carried)

    def best_of(
        self, ranked: Sequence[tuple[float, Crossable, Crossable]], most: int, options: VariableOptions
    ) -> Iterator[Found]:
        """Up to `most` tables, each beyond what the search of so many pairs would find in noise."""
        threshold = math.log(max(len(ranked), 1) / LEVEL)
        pairs = [(first, second) for _, first, second in ranked[: 2 * most + SHORT_LIST]]
        waiting = [
            (pair, sums, self._best(*pair, sums, options), len(self._taken))
            for pair, sums in zip(pairs, self._sums(pairs), strict=True)
        ]
        while most and (waiting := [each for each in waiting if each[2] and each[2].surprise > threshold]):
            waiting.sort(key=lambda each: round(each[2].surprise, 6) if each[2] else 0)
            pair, sums, table, taken = waiting.pop()
            if taken < len(self._taken):
                # A table that was taken since may explain the same rows.
                (sums,) = self._sums([pair])
                waiting.append((pair, sums, self._best(*pair, sums, options), len(self._taken)))
            elif table and (found := self._take(*pair, sums, table, {}, LEAST_RANGE)):
                most -= 1
                yield found

    def _sums(self, pairs: Sequence[tuple[Crossable, Crossable]]) -> list[Floats]:
        """For each pair, [residual, information or count; level; level], in effective rows."""
        if not pairs:
            return []
        columns = sorted({each.variable.column for pair in pairs for each in pair})
        fitted, rows = self.codes.fitted(self.effects, columns, self._taken), pairs[0][0].variable.rows
        measures = ["residual", self.codes.product("root_hessian", "root_hessian"), "w"]
        found = two_way_sums(self.codes, fitted, [(first.side, second.side) for first, second in pairs], measures)
        scale = rows.rows_per_weight / np.array([self.dispersion, self.dispersion, 1])
        return [sums * scale[:, None, None] for sums in found]

    @staticmethod
    def _best(
        first: Crossable, second: Crossable, sums: Floats, options: VariableOptions, alone: bool = False
    ) -> Table | None:
        least = max(options.min_share * first.variable.rows.effective_rows, options.min_rows) * (1 - 1e-9)
        return best_table(sums, (first.levels, second.levels), least, alone)

    def _take(
        self,
        first: Crossable,
        second: Crossable,
        sums: Floats,
        table: Table,
        carried: Mapping[str, bool],
        least_range: float = 0,
    ) -> Found | None:
        """None if its weights would span less than `least_range`."""
        (first_axis, rows), (second_axis, columns) = (
            each.axis(bands, carried.get(each.variable.name, False))
            for each, bands in zip((first, second), table.bands, strict=True)
        )
        residual, information, count = np.einsum(
            "mab,ar,bc->mrc", sums, np.eye(first_axis.size)[rows], np.eye(second_axis.size)[columns]
        )
        basis = interaction_basis(count, (first_axis.carried, second_axis.carried))
        free = -residual.ravel() / information.ravel()
        # In the refit the single variables adjust too, so the table's own part is the cells' step less theirs.
        singles = null_space(basis.T * count.ravel())
        own = np.linalg.lstsq(np.hstack([basis, singles]), free, rcond=None)[0][: basis.shape[1]]
        kept = min(max(1 - (table.degrees + table.tried) / max(table.gain, 1e-9), LEAST_KEPT), MOST_KEPT)
        if np.ptp(basis @ own) * kept < least_range:
            return None
        sides = (
            Side(each.variable.column, bands[each.side.level_of_code])
            for each, bands in ((first, rows), (second, columns))
        )
        self._taken.append(self.codes.dialect.lookup((kept * free).tolist(), cell_sql(self.codes, *sides)))
        precision = max(table.gain, 1.0) / max(float(own @ own), 1e-4) * self.dispersion * (1 - kept) / kept
        return Found((first_axis, second_axis), float(f"{precision:.3g}"))

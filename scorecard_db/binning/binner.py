"""Each candidate's bins, from its own counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from scorecard_db.binning.candidates import Candidate
from scorecard_db.binning.value_counts import Categories
from scorecard_db.bins import Bins, Value
from scorecard_db.data.sample import Sample
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_BINS
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.cuts import Cells, Closed, fine_cuts, quantile_cuts, width_cuts
from scorecard_db.numerics.merging import Merged, merge_bins
from scorecard_db.spec.options import Shape

Style = Literal["final", "fine", "raw", "unsupervised"]
"""`final` merges now. `fine` leaves merging until after a joint fit. `raw` does not bin numbers at all."""

FINE_BINS = 64
MOST_SMOOTHED_BINS = 32
FEWEST_SMOOTHED_BINS = 16
EVENTS_A_SMOOTHED_BIN = 15


class Draft(NamedTuple):
    """Bins that are ready to be written as codes."""

    candidate: Candidate
    bins: Bins
    shape: Shape = "none"
    """The shape that merging took, if there was merging."""
    standardise: tuple[float, float] | None = None
    smoothing: float | None = None
    """Where categories were gathered by their rates, which hides from the fit how much of those is noise."""


@dataclass(frozen=True)
class Binner:
    rows: Sample
    style: Style

    def ranges(self, candidate: Candidate, cells: Cells) -> Draft:
        options = candidate.options
        if self.style == "raw":
            return Draft(candidate, candidate.bins(finite_only=True), standardise=_centre_and_spread(cells.finite))
        if (
            len(cells.count) > 1
            and options.max_bins > 1
            and (options.method != "optimal" or self.style == "unsupervised")
        ):
            cut = width_cuts if options.method == "width" else quantile_cuts
            return Draft(candidate, candidate.bins(cut(cells, options.max_bins, options.closed)))
        cuts, shape = self._optimal_cuts(candidate, cells, options.closed)
        return Draft(candidate, candidate.bins(cuts), shape)

    def ordered_groups(self, candidate: Candidate, order: Sequence[Value], found: Categories) -> Draft:
        """Runs of neighbouring categories. A rare or unseen one joins a neighbour, and an unlisted one is other."""
        place = {value: at for at, value in enumerate(order)}
        seen = sorted((place[value], at) for at, value in enumerate(found.values) if value in place)
        if not seen:
            raise ScorecardError(
                f"{candidate.name!r} has none of the categories in its order. It has "
                f"{', '.join(map(repr, found.values[:5])) or 'only missing values'}. Correct the order."
            )
        places, at = np.array(seen).T
        cells = Cells(places.astype(float), places.astype(float), found.count[at], found.count[at], found.total[at])
        shape: Shape = "none"
        if self.style == "unsupervised":
            cuts = quantile_cuts(cells, candidate.options.max_bins, "left")
        elif self.style == "raw":
            cuts = cells.lowest[cells.count * self.rows.rows_per_weight >= candidate.options.min_rows][1:]
        else:
            cuts, shape = self._optimal_cuts(candidate, cells, "left")
        edges = [0, *np.ceil(cuts).astype(int).tolist(), len(order)]
        return Draft(candidate, candidate.bins(groups=[order[start:end] for start, end in pairwise(edges)]), shape)

    def _optimal_cuts(self, candidate: Candidate, cells: Cells, closed: Closed) -> tuple[Floats, Shape]:
        options = candidate.options
        if len(cells.count) < 2 or options.max_bins == 1:
            return np.zeros(0), "none"
        cuts = fine_cuts(cells, self._fine_bins(candidate), closed, options.min_share * self.rows.count)
        if self.style == "fine":
            return cuts, "none"
        starts, shape = self.merge(candidate, *cells.sums(cuts, closed), options.shape)
        return cuts[starts[1:] - 1], shape

    def groups(self, candidate: Candidate, found: Categories) -> Draft:
        """Rare categories are in no group, and so share the other bin."""
        if candidate.order is not None:
            return self.ordered_groups(candidate, candidate.order, found)
        options, special = candidate.options, candidate.codes
        frequent = min(options.min_rows / self.rows.rows_per_weight, options.min_share * self.rows.count) * (1 - 1e-9)
        kept = [at for at, value in enumerate(found.values) if value not in special and found.count[at] >= frequent]
        most = MAX_BINS if self.style in ("raw", "unsupervised") else max(FINE_BINS, options.max_bins)
        members, smoothing = ([[at] for at in kept], None) if len(kept) <= most else self._gathered(found, kept, most)
        count, total = (np.array([sums[group].sum() for group in members]) for sums in (found.count, found.total))
        order = np.argsort(np.round(total / count, 10), kind="stable")
        members = [members[at] for at in order]
        if self.style == "final" and members:
            starts = self.merge(candidate, count[order], total[order], "none").starts
            ends = [*starts[1:], len(members)]
            members = [[at for each in members[a:b] for at in each] for a, b in zip(starts, ends, strict=True)]
        groups = [[found.values[at] for at in sorted(each)] for each in members]
        return Draft(candidate, candidate.bins(groups=groups), smoothing=smoothing)

    def merge(self, candidate: Candidate, count: Floats, total: Floats, shape: Shape) -> Merged:
        rows, options = self.rows, candidate.options
        return merge_bins(
            count,
            total,
            loss=rows.loss,
            shape=shape,
            max_bins=options.max_bins,
            min_count=options.min_share * rows.count,
            rows_per_weight=rows.rows_per_weight,
            totals=rows.classes if rows.loss == "logistic" else None,
        )

    def _fine_bins(self, candidate: Candidate) -> int:
        if self.style == "final":
            bins = FINE_BINS
        else:
            events = self.rows.effective_rows * min(self.rows.variance, 0.25)
            bins = min(max(int(events / EVENTS_A_SMOOTHED_BIN), FEWEST_SMOOTHED_BINS), MOST_SMOOTHED_BINS)
        return min(max(bins, 2 * candidate.options.max_bins), MAX_BINS // 2)

    def _gathered(self, found: Categories, kept: list[int], most: int) -> tuple[list[list[int]], float | None]:
        """At most `most` groups: the largest categories alone, and the rest by their rates, shrunk for noise.

        The rest stay in the other bin if the rates differ by no more than chance. Only the default card's prior can
        shrink a group's weight, so elsewhere a category is gathered only if its rate is more signal than noise.
        """
        rows, count, rate = self.rows, found.count[kept], found.total[kept] / found.count[kept]
        mean = float(count @ rate / count.sum())
        noise = rows.variance / (count * rows.rows_per_weight)
        by_chance = float(count @ noise / count.sum())
        signal = float(count @ (rate - mean) ** 2 / count.sum()) - by_chance
        signal *= signal > 3 * math.sqrt(2 / len(kept)) * by_chance
        reliability = signal / (signal + noise)
        by_size = np.argsort(-np.round(count / count.sum(), 12), kind="stable")
        alone = most if self.style in ("raw", "unsupervised") or not signal else most // 2
        rest = [at for at in by_size[alone:] if alone < most and (self.style == "fine" or reliability[at] >= 0.5)]
        rest.sort(key=lambda at: round(float(reliability[at] * (rate[at] - mean)), 10))
        gathered = np.array_split(np.array(rest, dtype=int), max(most - alone, 1))
        members = [[kept[at] for at in group] for group in [*by_size[:alone, None], *gathered] if len(group)]
        if self.style != "fine" or not rest:
            return members, None
        # A rate's variance about the mean, as that of a weight.
        return members, 1 / (math.log1p(signal / rows.variance**2) if rows.loss == "logistic" else signal)


def _centre_and_spread(cells: Cells) -> tuple[float, float]:
    """Near the mean and the standard deviation, which is all that conditioning needs."""
    if not len(cells.count):
        return 0.0, 1.0
    middle, share = cells.lowest / 2 + cells.highest / 2, cells.count / cells.count.sum()
    centre = float(share @ middle)
    largest = float(np.abs(middle - centre).max())
    spread = largest * math.sqrt(float(share @ ((middle - centre) / largest) ** 2)) if largest > 1e-290 else 0
    if len(share) < 2 or not spread:
        return float(cells.lowest[0]), 1.0
    unit = 2.0 ** round(math.log2(spread))
    return round(centre / unit * 16) / 16 * unit, unit

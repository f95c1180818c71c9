"""A variable in training: its bins, their counts, and how they map onto the codes that were written for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from scorecard_db.binning.candidates import Candidate
from scorecard_db.binning.counts import BinCounts
from scorecard_db.bins import MISSING, OTHER, Bins, special_id
from scorecard_db.data.sample import Sample
from scorecard_db.errors import ScorecardError
from scorecard_db.numerics.arrays import Flags, Floats, Indices
from scorecard_db.spec.constraints import Constraint
from scorecard_db.spec.options import Shape, Treatment, VariableOptions

PURE = 1e-10


class Moments(NamedTuple):
    """The mean and variance of a number under `raw`, and its covariance with the target.

    The codes hold (value - centre) / spread. The other fields are measured on that, in the ordinary bin.
    """

    centre: float
    spread: float
    mean: float
    variance: float
    covariance: float
    """With the target."""


def treatments_of(options: VariableOptions, bins: Bins) -> dict[int, Treatment]:
    """The treatment that the spec gives each missing, other and special bin, by its id."""
    points = options.special_points
    special = {special_id(at): points[at] if isinstance(points, tuple) else points for at in range(len(bins.special))}
    return {MISSING: options.missing} | ({} if bins.groups is None else {OTHER: options.other}) | special


@dataclass(frozen=True, eq=False)
class BinnedVariable:
    """Arrays have an entry a bin, in the order of `bins.ids`, where an ordinary bin's position is its id."""

    candidate: Candidate
    rows: Sample
    bins: Bins
    column: int
    position_of_code: Indices
    counts: BinCounts
    shape: Shape = "none"
    turn: int | None = None
    """The bin where a peak or valley turns."""
    smoothing: float | None = None
    moments: Moments | None = None
    provisional: bool = False
    """Its bins are still being chosen, so bin ids in the spec do not yet mean anything."""

    @property
    def name(self) -> str:
        return self.candidate.name

    @property
    def options(self) -> VariableOptions:
        return self.candidate.options

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        return () if self.provisional else self.candidate.constraints

    @property
    def ordinary(self) -> slice:
        return slice(self.bins.ordinary_count)

    @property
    def count(self) -> Floats:
        return self.counts.count

    @property
    def total(self) -> Floats:
        return self.counts.bad

    @property
    def share(self) -> Floats:
        return self.count / self.rows.count

    @cached_property
    def asked(self) -> list[Treatment]:
        """The treatment that the spec gives each bin."""
        by_id = treatments_of(self.options, self.bins)
        return [by_id.get(bin_id, "fit") for bin_id in self.bins.ids]

    @cached_property
    def pool(self) -> Indices:
        """The bin whose weight each bin takes: its own, unless it is thin or the spec joins it to another."""
        pool = np.arange(len(self.count))
        for position, joined in enumerate(self.asked):
            if isinstance(joined, int) and not self.provisional:
                if joined >= self.bins.ordinary_count:
                    raise ScorecardError(
                        f"the {self.bins.label(self.bins.ids[position])} bin of {self.name!r} is to join bin {joined}, "
                        f"but its last bin is {self.bins.ordinary_count - 1}. Name another, or give it cuts or groups."
                    )
                pool[position] = joined
            elif self._is_thin[position] and self.count[position] > 0:
                pool[position] = self._most_alike(position)
        return pool

    @cached_property
    def is_unseen(self) -> Flags:
        """Bins with no training rows, which score worst. A continuous target or a slope has no worst."""
        return np.asarray(self._is_thin & (self.count <= 0) & (self.rows.loss.has_classes and not self.moments))

    @cached_property
    def _has_enough_rows(self) -> Flags:
        return (self.count > 0) & (self.count * self.rows.rows_per_weight >= self.options.min_rows * (1 - 1e-9))

    @cached_property
    def _is_thin(self) -> Flags:
        """Missing, special and other bins that are too small to fit, and whose points the spec leaves open."""
        named = {bin_id for each in self.constraints for bin_id in each.bin_ids}
        is_open = [
            bin_id < 0 and asked in ("fit", "cap") and bin_id not in named
            for bin_id, asked in zip(self.bins.ids, self.asked, strict=True)
        ]
        follows = self.options.thin == "nearest" and self.rows.has_labels
        return np.asarray(np.array(is_open) & ~self._has_enough_rows & follows)

    def _most_alike(self, position: int) -> int:
        """The ordinary bin under whose bad rate a thin bin's rows are likeliest.

        A few rows cannot earn good points, so it is the riskiest bin within one standard error of that.
        """
        sample, filled = self.rows, np.flatnonzero(self.count[self.ordinary] > 0)
        if not len(filled):
            return position
        rate, own = self.counts.rate[filled], float(self.counts.rate[position])
        if not sample.loss.has_classes:
            return int(filled[np.round(np.abs(rate - own), 9).argmin()])
        rate = np.clip(np.round(rate, 10), 1e-6, 1 - 1e-6)
        rows = self.count[position] * sample.rows_per_weight
        deviance = -2 * rows * (own * np.log(rate) + (1 - own) * np.log1p(-rate))
        return int(filled[np.where(deviance <= deviance.min() + 1, rate, 0).argmax()])

    @cached_property
    def pooled(self) -> tuple[Floats, Floats]:
        """The count and total of each bin's pool."""
        pooled = self.counts.pooled(self.pool)
        return pooled.count, pooled.bad

    @cached_property
    def is_fitted(self) -> Flags:
        """The other bins are held at 0, the population's average."""
        enough = self._has_enough_rows
        constrained = {bin_id for each in self.constraints for bin_id in each.bin_ids}
        return np.array(
            [
                bin_id >= 0 or self.pool[position] != position or (asked != "neutral" and enough[position])
                or (asked in ("fit", "cap") and bin_id in constrained)
                for position, (bin_id, asked) in enumerate(zip(self.bins.ids, self.asked, strict=True))
            ]
        )  # fmt: skip

    @property
    def is_own_pool(self) -> Flags:
        return np.asarray(self.is_fitted & (self.pool == np.arange(len(self.pool))))

    @property
    def filled_bins(self) -> int:
        """The number of bins that have rows and a weight of their own."""
        return int(np.count_nonzero(self.is_own_pool & (self.pooled[0] > 0)))

    @cached_property
    def is_pure(self) -> Flags:
        count, total = self.pooled
        one_class = (total <= PURE * count) | (total >= (1 - PURE) * count)
        return np.asarray((count > 0) & one_class & self.rows.loss.has_classes)

    @cached_property
    def woe(self) -> Floats:
        is_linear = not self.rows.loss.has_classes
        return self.counts.woe(pool=self.pool, rows_per_weight=self.rows.rows_per_weight, continuous=is_linear)

    @property
    def iv(self) -> Floats:
        """Each bin's part of the IV or, for a continuous target, of the share of variance between the bins."""
        is_linear = not self.rows.loss.has_classes
        return self.counts.iv(pool=self.pool, rows_per_weight=self.rows.rows_per_weight, continuous=is_linear)

    def treatment(self, position: int) -> Literal["fit", "neutral", "worst", "cap", "joined"]:
        if self.pool[position] != position:
            return "joined"
        if self.asked[position] == "worst":
            return "worst"
        return "neutral" if not self.is_fitted[position] else "cap" if self.asked[position] == "cap" else "fit"

    def merged(self, members: Sequence[Sequence[int]]) -> Self:
        """A copy with the ordinary bins joined as listed. Groups without an order go by rising bad rate."""
        if self.bins.groups is None:
            bins = self.candidate.bins(self.bins.cuts[run[0] - 1] for run in members[1:])
        elif self.bins.ordered:
            bins = self.candidate.bins(
                groups=[[each for at in run for each in self.bins.groups[at]] for run in members]
            )
        else:
            groups = [sorted(value for member in group for value in self.bins.groups[member]) for group in members]
            rates = [round(self.total[list(group)].sum() / self.count[list(group)].sum(), 10) for group in members]
            _, groups, members = zip(*sorted(zip(rates, groups, members, strict=True)), strict=True)
            bins = self.candidate.bins(groups=groups)
        moved = np.arange(len(self.count)) - (self.bins.ordinary_count - len(members))
        for position, group in enumerate(members):
            moved[list(group)] = position
        counts = self.counts.merged(moved)
        turn = None if self.turn is None else int(moved[self.turn])
        return replace(self, bins=bins, position_of_code=moved[self.position_of_code], counts=counts).shaped(
            self.shape, turn
        )

    def shaped(self, shape: Shape, turn: int | None = None) -> Self:
        """A turn at either end is no turn."""
        if shape in ("peak", "valley") and turn in (0, self.bins.ordinary_count - 1):
            shape = "decreasing" if (shape == "peak") == (turn == 0) else "increasing"
        return replace(self, shape=shape, turn=turn if shape in ("peak", "valley") else None)

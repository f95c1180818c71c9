"""What the editor shows besides the card: a variable's fine bins and periods, and what other columns would add."""

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scorecard_db.binning.binner import Binner, Draft
from scorecard_db.binning.candidates import Candidate
from scorecard_db.binning.codes_table import Coded
from scorecard_db.binning.counts import BinCounts
from scorecard_db.binning.drafting import Findings, coded_columns, draft_bins
from scorecard_db.binning.held_codes import code_sql
from scorecard_db.bins import OTHER, Bins, Value
from scorecard_db.data.groups import Groups, check_period
from scorecard_db.data.sample import Sample
from scorecard_db.data.split import TRAINING
from scorecard_db.data.sums import sums_by
from scorecard_db.editor.gains import estimated_gains
from scorecard_db.editor.refit import Refit
from scorecard_db.editor.workbench import Workbench, categories_of
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.limits import MAX_BINS
from scorecard_db.model.card import CardRecord
from scorecard_db.numerics.arrays import Floats, Indices
from scorecard_db.numerics.metrics import Z_95, jeffreys, ratio
from scorecard_db.spec.options import Period
from scorecard_db.sql import macro

MOST_CATEGORIES_SHOWN = 60
_USEFUL_PERIODS = range(4, 25)
RANGES_FOR_GAINS = 10
FEWEST_ROWS_A_PERIOD = 20
"""In a bin. The bad rate of fewer is mostly noise, and is not drawn."""


class Rates(NamedTuple):
    """Each bin's rows, share and bad rate. [sample, bin]. `low` and `high` bound the rate's 95% interval."""

    rows: Floats
    share: Floats
    rate: Floats
    low: Floats
    high: Floats


class Periods(NamedTuple):
    by: str
    groups: Groups


@dataclass(frozen=True)
class FineBins:
    """A variable's fine bins, each inside one of its `coarse` ones, with their sums."""

    bins: Bins
    coarse: Bins
    positions: Indices
    """Of each fine bin's coarse one."""
    sums: Floats
    """[rows, weight, weighted target, weighted squared target or squared weight; sample; period; fine bin]"""
    sample: Sample

    def rates(self) -> Rates:
        return self._rates(self.sums.sum(axis=2))

    def coarse_rates(self) -> Rates:
        return self._rates(self._merged().sum(axis=2))

    def rates_by_period(self) -> Floats:
        """[period, coarse bin], over all the samples."""
        counts = BinCounts(*self._merged().sum(axis=1)[:3])
        return np.where(counts.rows >= FEWEST_ROWS_A_PERIOD, counts.rate, np.nan)

    def _merged(self) -> Floats:
        return self.sums @ np.eye(len(self.coarse.ids))[self.positions]

    def _rates(self, sums: Floats) -> Rates:
        counts, is_sampled = BinCounts(*sums[:3]), self.sample.target.weight_kind == "sampling"
        rate, effective = counts.rate, ratio(counts.count**2, sums[4]) if is_sampled else counts.count
        if self.sample.loss.has_classes:
            low, high, _ = jeffreys(rate * effective, effective, rate)
        else:
            error = np.sqrt(ratio(np.maximum(ratio(sums[3], counts.count) - rate**2, 0), np.maximum(effective - 1, 0)))
            low, high = rate - Z_95 * np.nan_to_num(error), rate + Z_95 * np.nan_to_num(error)
        return Rates(counts.rows, counts.share, rate, low, high)


class Exploration:
    """Nothing here is computed until the screen, or `editor.variables()`, asks for it."""

    def __init__(self, workbench: Workbench, by: str | None, period: Period | None) -> None:
        check_period(by or (period and workbench.date_column), period)
        self._workbench, self._by, self._period = workbench, by, period
        self._drafts: dict[str, Draft | None] = {}
        self._unusable: dict[str, str] = {}
        self._counted: dict[tuple[bool, Coded], FineBins] = {}
        self._gains: tuple[object, dict[str, float]] = None, {}
        self.has_profiled = False
        if by is not None:
            self.periods  # noqa: B018  (a column that cannot serve is refused at once)

    @cached_property
    def periods(self) -> Periods | None:
        """Those that the user named, or else the quarters of the table's first column of dates."""
        workbench = self._workbench
        if self._by is not None:
            return Periods(self._by, workbench.whole.groups(self._by, self._period))
        if workbench.date_column is None:
            return None
        by = workbench.date_column
        if self._period:
            return Periods(by, workbench.whole.groups(by, self._period))
        # Dates that span centuries have too many periods for any chart.
        with suppress(ScorecardError):
            groups = workbench.whole.groups(by, "quarter")
            if len(groups.labels) not in _USEFUL_PERIODS:
                groups = workbench.whole.groups(by, "month" if len(groups.labels) < _USEFUL_PERIODS.start else "year")
            return Periods(by, groups) if len(groups.labels) > 1 else None
        return None

    def off_card(self, card: CardRecord) -> dict[str, str]:
        """Each column that is not on the card, with the reason."""
        on_card = {each.name for each in card.variables}
        reasons = self._unusable | card.dropped
        names = dict.fromkeys([*self._workbench.columns, *card.dropped])
        return {name: reasons.get(name, "it was no candidate of the fit") for name in names if name not in on_card}

    def gains(self, refit: Refit) -> dict[str, float]:
        """About how far each of those would lower the mean training loss."""
        card = refit.record
        if self._gains[0] is not card.variables:
            names = list(self.off_card(card))
            self._draft(card, names)
            drafts = {name: draft for name in names if (draft := self._drafts[name])}
            coded = coded_columns(list(map(_coarser, drafts.values())), self._workbench.whole)
            others = dict(zip(drafts, coded, strict=False))
            self._gains, self.has_profiled = (card.variables, estimated_gains(self._workbench, refit, others)), True
        return self._gains[1]

    def fine_bins(self, refit: Refit, name: str, estimated: bool) -> FineBins | None:
        """A variable's fine bins, with their counts.

        None for a column that cannot be a variable. An `estimated` one is counted on part of the rows.
        """
        card, draft = refit.record, None
        if name in (on_card := [each.name for each in card.variables]):
            coded = refit.columns[on_card.index(name)]
        else:
            self._draft(card, [name])
            if (draft := self._drafts[name]) is None:
                return None
            ungrouped = draft if draft.bins.groups is None else draft._replace(bins=draft.candidate.bins(groups=[]))
            (coded,) = coded_columns([ungrouped], self._workbench.whole)
        if not estimated and (known := self._counted.get((name in on_card, coded))):
            return known
        fine, coarse, inside = coded, coded.bins, list(range(coded.bins.ordinary_count))
        if not coarse.cells:
            candidate = draft.candidate if draft else self._workbench.candidate(card.spec, name)
            bins, inside = (self._fine_ranges if coarse.groups is None else self._fine_groups)(candidate, coarse)
            (fine,) = coded_columns([Draft(candidate, bins)], self._workbench.whole)
        if name not in on_card:
            coarse, inside = fine.bins, list(range(fine.bins.ordinary_count))
        apart = fine.bins.ids[fine.bins.ordinary_count :]
        positions = np.array([coarse.ids.index(each) for each in [*inside, *apart]])
        samples = self._workbench.excerpts if estimated else self._workbench.samples
        sums = np.stack([self._sums(each, fine) for each in samples.values()], axis=1)
        counted = FineBins(fine.bins, coarse, positions, sums, samples[TRAINING])
        if not estimated:
            self._counted[name in on_card, coded] = counted
        return counted

    def _draft(self, card: CardRecord, names: list[str]) -> None:
        """A column that cannot be read only stays off the card, so a refusal is narrowed down to it by halves."""
        if not (new := [name for name in names if name not in self._drafts]):
            return
        findings = Findings()
        try:
            with warnings.catch_warnings(action="ignore", category=ScorecardWarning):
                candidates, unusable = self._workbench.candidates(card.spec, new)
                drafts = draft_bins(list(map(_unpinned, candidates)), self._binner, findings)
        except ScorecardError as error:
            if len(new) > 1:
                self._draft(card, new[: len(new) // 2])
                self._draft(card, new[len(new) // 2 :])
                return
            drafts, unusable = [], {new[0]: str(error).rstrip(".")}
        self._drafts |= dict.fromkeys(new) | {each.candidate.name: each for each in drafts}
        self._unusable |= unusable | findings.dropped

    @property
    def _binner(self) -> Binner:
        return Binner(self._workbench.excerpts[TRAINING], "fine")

    def _fine_ranges(self, candidate: Candidate, coarse: Bins) -> tuple[Bins, list[int]]:
        """The fit's fine cuts, and the card's own."""
        own_codes = candidate.options.model_copy(update={"special": candidate.options.special or ()})
        asked = replace(candidate, options=own_codes, named=True, is_asked_for=True)
        (draft,) = draft_bins([_unpinned(asked)], self._binner, Findings())
        cuts = sorted({*coarse.cuts, *draft.bins.cuts})
        cuts = cuts if len(cuts) < MAX_BINS else list(coarse.cuts)
        return draft.candidate.bins(cuts), [0, *np.searchsorted(coarse.cuts, cuts, side="right").tolist()]

    def _fine_groups(self, candidate: Candidate, coarse: Bins) -> tuple[Bins, list[int]]:
        """The largest categories alone, and the rest of each group together.

        A rare category that the card does not list could be one person's, and stays unnamed in the other bin.
        """
        sample = self._workbench.excerpts[TRAINING]
        found = categories_of(sample, candidate, coarse.listed)
        group_of = {value: at for at, group in enumerate(coarse.groups or ()) for value in group}
        counts = dict.fromkeys(group_of, 0.0) | dict(zip(found.values, found.count.tolist(), strict=True))
        rates = dict(zip(found.values, ratio(found.total, found.count).tolist(), strict=True))
        least = max(candidate.options.min_rows, 1) / sample.rows_per_weight
        named = [value for value, count in counts.items() if value in group_of or count >= least]
        named = sorted((value for value in named if value not in coarse.codes), key=counts.__getitem__, reverse=True)
        alone = named[: min(MOST_CATEGORIES_SHOWN, MAX_BINS - coarse.ordinary_count)]
        order = {value: at for at, value in enumerate(candidate.order or ())}
        alone.sort(key=lambda value: (order.get(value, 0), rates.get(value, 0)))
        groups: list[list[Value]] = []
        inside: list[int] = []
        for bin_id, group in [*enumerate(coarse.groups or ()), (OTHER, ())]:
            own = [[value] for value in alone if group_of.get(value, OTHER) == bin_id]
            rest = sorted(set(group) - set(alone))
            groups += own + [rest] * bool(rest)
            inside += [bin_id] * (len(groups) - len(inside))
        return candidate.bins(groups=groups), inside

    def _sums(self, sample: Sample, coded: Coded) -> Floats:
        """[sum, period, bin]"""
        engine, size = sample.source.engine, len(coded.bins.ids)
        groups, code = self.periods.groups if self.periods else Groups(), code_sql(coded, engine.dialect)
        binned = macro("edit/rows.sql", "binned", engine.dialect)
        relation = binned(sample.source.relation, code, size, groups.sql, sample.w, sample.y)
        (found,) = sums_by(engine, relation, ["cell"], ["1", "w", "w * y", "w * y * y", "w * w"])
        return found.dense(size * len(groups.labels)).reshape(-1, len(groups.labels), size)


def _coarser(draft: Draft) -> Draft:
    """A few ranges show what a number would add with less noise than all its fine bins."""
    cuts, every = draft.bins.cuts, math.ceil(draft.bins.ordinary_count / RANGES_FOR_GAINS)
    return draft._replace(bins=draft.candidate.bins(cuts[every - 1 :: every])) if cuts else draft


def _unpinned(candidate: Candidate) -> Candidate:
    keys = {"cuts": None, "groups": None, "method": "optimal", "max_bins": 8}
    is_categorical = {"type": "categorical"} if candidate.is_categorical else {}
    return replace(candidate, options=candidate.options.model_copy(update=keys | is_categorical))

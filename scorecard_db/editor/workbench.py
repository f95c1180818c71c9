"""The editor's own copy of the rows, and the live trainer that refits a card on them."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from threadpoolctl import ThreadpoolController

from scorecard_db.binning.candidates import Candidate
from scorecard_db.binning.derived import all_candidates
from scorecard_db.binning.held_codes import ROW, HeldRows
from scorecard_db.binning.value_counts import Categories, count_categories
from scorecard_db.bins import Value
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.data.split import TRAINING
from scorecard_db.editor.refit import Refit, Refitter, carried_over, shifted
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.progress import announce
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec, VariableOptions
from scorecard_db.sql import macro
from scorecard_db.training.checks import check_options

EXCERPT_ROWS = 100_000
FEWEST_FOR_GAINS = 4_000
CODES_A_CELL = 2
"""Python holds this many codes for each cell of the spec's working set, since a code is small."""


class Estimate(NamedTuple):
    refit: Refit
    rows: int
    """The training rows that it rests on."""


class Workbench:
    """Holds the editor's rows, and refits the card on them.

    It copies the rows inside their database, so that edits stay comparable while the user's table changes.
    """

    def __init__(self, card: CardRecord, source: Source) -> None:
        announce("copying the rows", 0.05)
        self._blas = ThreadpoolController()
        self._roles = roles_of(card)
        self.whole = Sample.for_training(_copy(source, numbered=True), self._roles, card.spec)
        self.samples = self.whole.split(card.spec.holdout)
        taken = card.target.name, card.target.weight
        self.columns = [column.name for column in source.columns if column.name not in taken]
        self._cells = card.spec.model.working_set
        self._exact = Refitter(self.samples, self._roles, self._cells * CODES_A_CELL * source.engine.stores_rows)
        announce("fitting the card's spec", 0.3)
        with self._working():
            refit = self._exact.fit(card.spec)
        _check_same_card(card, refit.record, source)
        self.first = refit._replace(record=card)
        self._lasting_notices = [each for each in card.notices if each not in refit.record.notices]
        self._options = _own_options(card)

    def refit(self, current: Refit, spec: Spec) -> Refit:
        """The exact fit of an edited spec, with what the card knew of its own development."""
        check_options(spec)
        with self._working():
            refit = self._exact.fit(spec)
        self._options |= _own_options(refit.record)
        return refit._replace(record=carried_over(current.record, refit.record, self._lasting_notices))

    def estimate(self, current: Refit, spec: Spec) -> Estimate | None:
        """For a refit that needs passes over the rows: the same edit on an excerpt, to show meanwhile."""
        if self._exact.holds(spec) or self.excerpts is self.samples or not self.whole.source.engine.stores_rows:
            return None
        try:
            check_options(spec)
            with self._working():
                before, after = map(self._estimator.fit, (current.record.spec, spec))
        except ScorecardError:
            return None  # The exact fit may yet succeed, and otherwise says why.
        record = carried_over(current.record, after.record, self._lasting_notices)
        return Estimate(shifted(current, before, after._replace(record=record)), self.excerpts[TRAINING].rows)

    def with_variable(self, spec: Spec, name: str) -> Spec:
        """The spec with one more variable. One that was dropped gets back its options, such as its reason."""
        earlier = {name: self._options[name]} if name in self._options else {}
        included = (*(spec.include or ()), name)
        return spec.model_copy(update={"include": included, "variables": spec.variables | earlier})

    def with_fresh_bins(self, spec: Spec, name: str) -> Spec:
        """The spec with the bins that a fit chooses for this variable, while the others keep theirs."""
        free = {other: options.model_copy(update={"frozen": None}) for other, options in spec.variables.items()}
        trial = spec.model_copy(update={"variables": free})
        check_options(trial)
        with self._working():
            fitted = self._exact.card(trial)
        if name in fitted.dropped:
            raise ScorecardError(f"a fit finds no bins for {name!r}: {fitted.dropped[name]}.")
        return spec.model_copy(update={"variables": spec.variables | {name: fitted.spec.variables[name]}})

    def candidates(self, spec: Spec, names: Sequence[str]) -> tuple[list[Candidate], dict[str, str]]:
        """Those of these columns that could join the card, and the reason for each of the rest."""
        spec = spec.model_copy(update={"include": None, "constraints": (), "variables": self._options | spec.variables})
        others = tuple({*self.columns, *spec.expressions} - set(names))
        return all_candidates(self.samples[TRAINING], replace(self._roles, exclude=others), spec)

    def candidate(self, spec: Spec, name: str) -> Candidate:
        """A column that the user names, as a variable with its options in this spec."""
        spec = spec if name in (spec.include or ()) else self.with_variable(spec, name)
        if name in spec.crosses:
            raise ScorecardError(f"{name!r} is a table on two variables, which only a fit can add. Undo its drop.")
        alone = spec.model_copy(update={"include": (name,), "constraints": ()})
        found, unusable = all_candidates(self.samples[TRAINING], self._roles, alone)
        if not found:
            raise ScorecardError(f"{name!r} cannot be a variable: {next(iter(unusable.values()))}.")
        return found[0]

    @cached_property
    def excerpts(self) -> dict[str, Sample]:
        """A random part of each sample, or the samples themselves if they are small."""
        most = min(EXCERPT_ROWS, self._cells * CODES_A_CELL // max(len(self.first.record.variables), 1))
        if all(sample.rows <= most for sample in self.samples.values()):
            return self.samples
        return {name: _excerpt(sample, most) for name, sample in self.samples.items()}

    @cached_property
    def rows_for_gains(self) -> HeldRows:
        """As many training rows as the working set holds of every column."""
        most = min(max(self._cells // len(self.columns), FEWEST_FOR_GAINS), EXCERPT_ROWS)
        return HeldRows(_excerpt(self.samples[TRAINING], most))

    @cached_property
    def date_column(self) -> str | None:
        """The hold-out's, if it goes by dates, or else the table's first."""
        holdout, source = self.first.record.spec.holdout, self.whole.given
        names = [holdout.column, *self.columns] if holdout and holdout.column else self.columns
        for name in names:
            # What is wrong with a column matters only if it is to be a variable.
            with suppress(ScorecardError), warnings.catch_warnings(action="ignore", category=ScorecardWarning):
                if getattr(source.infer([name])[name], "value_type", None) == "date":
                    return name
        return None

    @cached_property
    def _estimator(self) -> Refitter:
        # The excerpt stands for all the rows, so the prior and the thin bins' limits weigh as they do there.
        training = replace(self.excerpts[TRAINING], stated_rows=self.samples[TRAINING].effective_rows)
        return Refitter(self.excerpts | {TRAINING: training}, self._roles, math.inf)

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Scratch tables that a fit makes go with it."""
        with self._blas.limit(limits=1, user_api="blas"), self.whole.source.engine:
            yield


def categories_of(sample: Sample, candidate: Candidate, listed: Sequence[Value]) -> Categories:
    """The commonest, with their counts. Text that matches a `listed` category has that spelling."""
    column = candidate.column
    (found,) = count_categories(sample, [column.sql], column.value_type in ("number", "date"))
    return found.with_spellings_joined(listed, candidate.ignores_case) if column.value_type == "text" else found


def roles_of(card: CardRecord) -> Roles:
    target = card.target
    is_plain = target.kind != "binary" or (target.bad, target.good) == (("1",), ("0",))
    bad, good = (None, None) if is_plain else (target.bad, target.good)
    return Roles(target.name, bad, good, target.weight)


def check_editable(card: CardRecord) -> None:
    if card.encoding == "raw":
        raise ScorecardError('this card has encoding = "raw", and so no bins to edit. Fit it with "dummy" or "woe".')
    if card.spec.offset:
        raise ScorecardError(
            f"this card is fitted around the offset {card.spec.offset!r}, which the editor does not handle. "
            "Change its bins in its spec, and fit again."
        )
    if card.spec.rejects or card.spec.distillation:
        raise ScorecardError(
            "this card was fitted to inferred outcomes too, and an edit would lose them. Edit the card that fit gives "
            "first, and pass its spec to infer_rejects or distill."
        )
    if card.calibration is not None:
        raise ScorecardError(
            "this card is calibrated, and an edit would undo that. Edit the card from before its calibration, which "
            "fit(source, spec=card.spec) gives again, and calibrate the result."
        )


def why_locked(variable: Characteristic) -> str | None:
    """Why a variable's bins cannot be edited, if they cannot."""
    if variable.cross is None:
        return None
    return (
        f"{variable.name!r} is a table on two variables. Here it can be frozen or dropped. To change its cells, "
        "change its bands in the card's spec."
    )


def _own_options(card: CardRecord) -> dict[str, VariableOptions]:
    return {each.name: card.spec.variables[each.name] for each in card.variables}


def _check_same_card(card: CardRecord, again: CardRecord, source: Source) -> None:
    """Otherwise the first edit would also make changes that nobody asked for."""
    found, expected = again.population.rows, card.population.rows
    if found != expected:
        difference = f"they have {found:,} training rows, and the card had {expected:,}"
    else:
        weights = {each.name: [bin.weight for bin in each.bins] for each in again.variables}
        scale = max((abs(bin.weight) for each in card.variables for bin in each.bins), default=1)
        moved = [
            each.name
            for each in card.variables
            if len(own := weights.get(each.name, [])) != len(each.bins)
            or any(abs(bin.weight - weight) > 1e-4 * scale for bin, weight in zip(each.bins, own, strict=True))
        ]
        if not moved:
            return
        difference = f"the points of {moved[0]!r} differ"
    raise ScorecardError(
        f"the card's spec does not give this card on the rows of {source.description}: {difference}. Give the rows "
        "that it was fitted on. To edit on other rows, or a card that came from trees, first refit it: "
        "fit(source, spec=card.spec)."
    )


def _copy(source: Source, *, numbered: bool = False) -> Source:
    engine = source.engine
    select = macro("edit/rows.sql", "copied", engine.dialect)(source.relation, ROW if numbered else None)
    return source.derive(macro("edit/rows.sql", "copied", engine.dialect)(engine.materialize(select), None))


def _excerpt(sample: Sample, most: int) -> Sample:
    if sample.rows <= most:
        return sample
    drawn = sample.where(macro("edit/rows.sql", "is_drawn", sample.source.engine.dialect)(ROW, most / sample.rows))
    return replace(drawn, given=_copy(drawn.given))

"""Everything that a report shows, measured once on each sample."""

import hashlib
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from scorecard_db.binning.counts import BinCounts
from scorecard_db.data.groups import Groups, check_period
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source, open_source
from scorecard_db.data.split import TRAINING, split
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.limits import MAX_SAMPLES
from scorecard_db.model.base import Model
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.model.file import dumps
from scorecard_db.numerics.arrays import Floats
from scorecard_db.progress import announce
from scorecard_db.spec.options import Period
from scorecard_db.spec.reading import Reading, ReadOptions, read_options
from scorecard_db.validation.bin_counts import ModelCounts, count_bins, marginal_contributions
from scorecard_db.validation.evaluation import Evaluation, measure
from scorecard_db.validation.scored_rows import labelled, opened
from scorecard_db.validation.stability import psi_table

SUPPLIED = "supplied rows"
PSI_WATCH, PSI_SHIFTED = 0.10, 0.25


@dataclass(frozen=True)
class ReviewedSample:
    """Where its rows were not given, a sample has only what the card file records."""

    name: str
    rows: int
    figures: dict[str, float]
    origin: str = "the card file"
    counts: list[BinCounts] | None = None
    labelled: bool = True
    in_sample: bool = False
    """These are the rows that the card was fitted on."""
    evaluation: Evaluation | None = None
    contributions: Floats | None = None
    stability: pd.DataFrame | None = None
    stability_by_period: pd.DataFrame | None = None


@dataclass(frozen=True)
class Review:
    model: Model
    samples: list[ReviewedSample]
    by: str | None = None
    """What divides the samples, such as "quarter of applied"."""
    inputs: list[Path] = field(default_factory=list)

    @property
    def card(self) -> CardRecord:
        return self.model.cards[""]

    @property
    def fingerprint(self) -> str:
        """The start of the card file's SHA-256, which ties a printed page to one card."""
        return hashlib.sha256(dumps(self.card).encode()).hexdigest()[:12]

    @property
    def evaluations(self) -> dict[str, Evaluation]:
        return {sample.name: sample.evaluation for sample in self.samples if sample.evaluation}

    @cached_property
    def bins(self) -> dict[str, dict[str, pd.DataFrame]]:
        """By variable and sample: a row a bin, with its count, share, rate, WOE and IV."""
        counted = [(sample, sample.counts) for sample in self.samples if sample.counts]
        return {
            variable.name: {
                sample.name: self._bin_figures(variable, sample, counts[index]) for sample, counts in counted
            }
            for index, variable in enumerate(self.model.binned)
        }

    def _bin_figures(self, variable: Characteristic, sample: ReviewedSample, counts: BinCounts) -> pd.DataFrame:
        rate, woe, iv = np.full((3, len(counts.count)), np.nan)
        pool = [place if bin.joined_to is None else bin.joined_to for place, bin in enumerate(variable.bins)]
        if sample.labelled:
            rate, woe = counts.rate, counts.woe(pool=pool, continuous=not self.model.loss.has_classes)
        if sample.in_sample:
            woe, iv = np.array([(bin.woe, bin.iv) for bin in variable.bins]).T
        elif sample.labelled and self.model.loss.has_classes:
            iv = counts.iv(pool=pool)
        columns = {"rows": counts.rows, "count": counts.count, "share": counts.share, "rate": rate}
        return pd.DataFrame(columns | {"woe": np.where(counts.count > 0, woe, np.nan), "iv": iv})


def review(
    model: Model,
    data: object = None,
    *,
    samples: Mapping[str, object] | None = None,
    con: object = None,
    read: Reading = None,
    by: str | None = None,
    period: Period | None = None,
) -> Review:
    """`data` is the table that the card was fitted on. It is read and split again as in the fit."""
    check_period(by, period)
    if not isinstance(samples, Mapping | None):
        raise ScorecardError(f'samples= is a {type(samples).__name__}. Name each sample: samples={{"test": source}}.')
    with ExitStack() as stack:

        def open_rows(source: object, over: ReadOptions | None = None) -> Source:
            return stack.enter_context(open_source(source, con=con, read=read_options(read, over)))

        given = {str(name): open_rows(source) for name, source in (samples or {}).items()}
        whole = None if data is None else open_rows(data, model.record.spec.read)
        sources = [*given.values(), *filter(None, [whole])]
        if by and not sources:
            raise ScorecardError(f"by={by!r} needs rows to divide. Give the fit's table, or samples.")
        if by and not any(source.has(by) for source in sources):
            sources[0].find(by)
        if whole:
            stack.enter_context(whole.engine.snapshot())
            parts = _development(model, whole)
            if clash := parts.keys() & given.keys():
                raise ScorecardError(f"the fit's table has a sample {min(clash)!r} already. Give yours another name.")
            given = parts | given
        if len(given.keys() | {TRAINING}) > MAX_SAMPLES:
            raise ScorecardError(f"a report shows at most {MAX_SAMPLES} samples, training included. Use by= for more.")
        measured: list[ReviewedSample] = []
        for name, source in given.items():
            announce(f"measuring the sample {name}", len(measured) / (len(given) + 1))
            measured.append(_measure(model, name, source, by, period))
    inputs = [path for source in sources for path in source.paths]
    return Review(model, _with_recorded(model, measured), f"{period} of {by}" if period else by, inputs)


def _with_recorded(model: Model, measured: list[ReviewedSample]) -> list[ReviewedSample]:
    """The training rows first. The card file stands in for the samples of the fit that were not measured again."""
    recorded = {each.sample: ReviewedSample(each.sample, each.rows, each.figures) for each in model.record.performance}
    training = recorded.pop(TRAINING, ReviewedSample(TRAINING, model.cards[""].population.rows, {}))
    first = next(
        (each for each in measured if each.in_sample),
        replace(training, counts=list(map(BinCounts.of, model.binned)), in_sample=True),
    )
    others = [
        replace(each, name=f"{each.name} (supplied)") if each.name == first.name else each
        for each in measured
        if each is not first
    ]
    return [first, *(recorded | {each.name: each for each in others}).values()]


def _development(model: Model, source: Source) -> dict[str, Source]:
    """Any other table would split elsewhere, and its "test" sample could hold training rows."""
    parts, card = {TRAINING: source}, model.cards[""]
    if card.spec.holdout:
        with suppress(ScorecardError):
            parts = split(source, card.spec.holdout, card.target)
    with opened(parts[TRAINING], None, model) as rows:
        if (sample := labelled(rows, card.target)) and _are_training_rows(model, count_bins(model, sample, Groups())):
            return parts
    message = f"{source.description} is not the table that the card was fitted on, so it is reported as one sample."
    warnings.warn(message, ScorecardWarning, stacklevel=5)
    return {SUPPLIED: source}


def _measure(model: Model, name: str, source: Source, by: str | None, period: Period | None) -> ReviewedSample:
    with opened(source, None, model) as rows:
        sample = labelled(rows, model.record.target) or Sample.unlabelled(rows, model.record.target)
        groups = sample.groups(by, period) if by and rows.has(by) else Groups()
        by_period = count_bins(model, sample, groups)
        if not by_period.count.sum():
            raise ScorecardError(f"the sample {name!r}, {rows.description}, has no rows. Leave it out.")
        counts, evaluation, contributions = by_period.summed(), None, None
        if sample.has_labels:
            evaluation = measure(model, sample, groups)
            contributions = marginal_contributions(model, sample, counts.mean_points[0])
    return ReviewedSample(
        name,
        int(counts.bins[0].rows.sum()),
        evaluation.figures if evaluation else {},
        source.description,
        [each[0] for each in counts.bins[1:]],
        labelled=evaluation is not None,
        in_sample=_are_training_rows(model, counts),
        evaluation=evaluation,
        contributions=contributions,
        stability=psi_table(model, counts, Groups(), counts.count > 0),
        stability_by_period=None if groups == Groups() else psi_table(model, by_period, groups, by_period.count > 0),
    )


def _are_training_rows(model: Model, counts: ModelCounts) -> bool:
    return int(counts.bins[0].rows.sum()) == model.cards[""].population.rows and all(
        np.array_equal(found.rows[0], fitted.rows) and np.allclose(found.bad[0], fitted.bad)
        for found, fitted in zip(counts.bins[1:], map(BinCounts.of, model.binned), strict=False)
    )

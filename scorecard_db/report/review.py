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

from scorecard_db.data.groups import Groups, check_period, segments_of
from scorecard_db.data.sources import Source, open_source
from scorecard_db.data.split import TRAINING, split
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.limits import MAX_SAMPLES
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.model.file import dumps
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.merging import weight_of_evidence
from scorecard_db.numerics.metrics import ratio
from scorecard_db.progress import announce
from scorecard_db.spec.options import Period
from scorecard_db.spec.reading import Reading, ReadOptions, read_options
from scorecard_db.validation.card_counts import BinCounts, CardCounts, count_bins, marginal_contributions
from scorecard_db.validation.evaluation import Evaluation, measure
from scorecard_db.validation.scored_rows import labelled_rows, opened, outcome_of, usable_weight
from scorecard_db.validation.stability import psi_table

SUPPLIED = "supplied rows"


@dataclass(frozen=True)
class ReviewedSample:
    """Where its rows were not given, a sample has only what the card file records."""

    name: str
    rows: int
    figures: dict[str, float]
    origin: str = "the card file"
    counts: CardCounts | None = None
    """With one segment."""
    labelled: bool = True
    in_sample: bool = False
    """These are the rows that the card was fitted on."""
    evaluation: Evaluation | None = None
    contributions: Floats | None = None
    stability: pd.DataFrame | None = None
    stability_by_period: pd.DataFrame | None = None


@dataclass(frozen=True)
class Review:
    model: CardRecord
    samples: list[ReviewedSample]
    by: str | None = None
    """What divides the samples, such as "quarter of applied"."""
    inputs: list[Path] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        """The start of the card file's SHA-256, which ties a printed page to one card."""
        return hashlib.sha256(dumps(self.model).encode()).hexdigest()[:12]

    @property
    def evaluations(self) -> dict[str, Evaluation]:
        return {sample.name: sample.evaluation for sample in self.samples if sample.evaluation}

    @cached_property
    def bins(self) -> dict[str, dict[str, pd.DataFrame]]:
        """By variable and sample: a row a bin, with its count, share, rate, WOE and IV."""
        counted = [(sample, sample.counts) for sample in self.samples if sample.counts]
        return {
            variable.name: {
                sample.name: self._bin_figures(variable, sample, counts.variables[index]) for sample, counts in counted
            }
            for index, variable in enumerate(self.model.variables)
        }

    def _bin_figures(self, variable: Characteristic, sample: ReviewedSample, counts: BinCounts) -> pd.DataFrame:
        count, bad = counts.count[0], counts.bad[0]
        rate, woe, iv = np.full((3, len(count)), np.nan)
        if sample.labelled:
            rate = ratio(bad, count)
        if sample.in_sample:
            woe, iv = np.array([(bin.woe, bin.iv) for bin in variable.bins]).T
        elif sample.labelled:
            # A joined bin has the WOE of the pool that it joins.
            pools = [place if bin.joined_to is None else bin.joined_to for place, bin in enumerate(variable.bins)]
            pooled_count, pooled_bad = (
                np.bincount(pools, each, len(pools)).astype(float)[pools] for each in (count, bad)
            )
            good, totals = np.maximum(pooled_count - pooled_bad, 0), (bad.sum(), count.sum() - bad.sum())
            if self.model.loss == "linear":
                woe = ratio(pooled_bad, pooled_count) - bad.sum() / count.sum()
            elif min(totals) > 0:
                woe = weight_of_evidence(pooled_bad, good, totals)
                iv = (bad / totals[0] - (count - bad) / totals[1]) * woe
        columns = {"rows": counts.rows[0], "count": count, "share": count / count.sum(), "rate": rate}
        return pd.DataFrame(columns | {"woe": np.where(count > 0, woe, np.nan), "iv": iv})


def review(
    model: CardRecord,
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
        whole = None if data is None else open_rows(data, model.spec.read)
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


def _with_recorded(model: CardRecord, measured: list[ReviewedSample]) -> list[ReviewedSample]:
    """The training rows first. The card file stands in for the samples of the fit that were not measured again."""
    recorded = {each.sample: ReviewedSample(each.sample, each.rows, each.figures) for each in model.performance}
    training = recorded.pop(TRAINING, ReviewedSample(TRAINING, model.population.rows, {}))
    first = next(
        (each for each in measured if each.in_sample), replace(training, counts=_recorded(model), in_sample=True)
    )
    others = [
        replace(each, name=f"{each.name} (supplied)") if each.name == first.name else each
        for each in measured
        if each is not first
    ]
    return [first, *(recorded | {each.name: each for each in others}).values()]


def _development(model: CardRecord, source: Source) -> dict[str, Source]:
    """Any other table would split elsewhere, and its "test" sample could hold training rows."""
    parts = {TRAINING: source}
    if model.spec.holdout:
        with suppress(ScorecardError):
            parts = split(source, model.spec.holdout, model.target)
    with opened(parts[TRAINING], None, model) as rows:
        if labelled := labelled_rows(rows, model.target):
            outcome = outcome_of(rows, model.target)
            if _are_training_rows(model, count_bins(labelled, model, Groups(), outcome.w, outcome.y)):
                return parts
    message = f"{source.description} is not the table that the card was fitted on, so it is reported as one sample."
    warnings.warn(message, ScorecardWarning, stacklevel=5)
    return {SUPPLIED: source}


def _measure(model: CardRecord, name: str, source: Source, by: str | None, period: Period | None) -> ReviewedSample:
    with opened(source, None, model) as rows:
        segments = segments_of(rows, by, period) if by and rows.has(by) else Groups()
        evaluation = contributions = None
        if labelled := labelled_rows(rows, model.target):
            outcome = outcome_of(rows, model.target)
            evaluation = measure(model, rows, model.target, segments)
            by_period = count_bins(labelled, model, segments, outcome.w, outcome.y)
            counts = by_period.pooled()
            contributions = marginal_contributions(labelled, model, outcome.w, outcome.y, counts.mean_points[0])
        else:
            by_period = count_bins(rows, model, segments, usable_weight(rows, model.target))
            if not by_period.score.count.sum():
                raise ScorecardError(f"the sample {name!r}, {rows.description}, has no rows. Leave it out.")
            counts = by_period.pooled()
    return ReviewedSample(
        name,
        int(counts.score.rows.sum()),
        evaluation.figures if evaluation else {},
        source.description,
        counts,
        labelled=evaluation is not None,
        in_sample=_are_training_rows(model, counts),
        evaluation=evaluation,
        contributions=contributions,
        stability=psi_table(model, counts, Groups()),
        stability_by_period=None if segments == Groups() else psi_table(model, by_period, segments),
    )


def _recorded(model: CardRecord) -> CardCounts:
    def as_counts(variable: Characteristic) -> BinCounts:
        return BinCounts(*np.array([(bin.rows, bin.count, bin.bad) for bin in variable.bins]).T[:, None])

    bands = np.array([model.population.score_counts])
    means = np.array([[variable.mean_points for variable in model.variables]])
    return CardCounts(BinCounts(bands, bands, bands * np.nan), list(map(as_counts, model.variables)), means)


def _are_training_rows(model: CardRecord, counts: CardCounts) -> bool:
    return int(counts.score.rows.sum()) == model.population.rows and all(
        np.array_equal(found.rows, fitted.rows) and np.allclose(found.bad, fitted.bad)
        for found, fitted in zip(counts.variables, _recorded(model).variables, strict=True)
    )

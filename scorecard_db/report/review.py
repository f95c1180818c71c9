"""Everything that a report shows, measured once on each sample."""

import hashlib
import math
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from scorecard_db.binning.counts import BinCounts
from scorecard_db.data.groups import NO_VALUE, Groups, check_period
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source, open_source
from scorecard_db.data.split import TRAINING, split
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.limits import MAX_SAMPLES
from scorecard_db.model.base import Model
from scorecard_db.model.card import Characteristic, Target
from scorecard_db.model.file import dumps
from scorecard_db.numerics.arrays import Floats
from scorecard_db.progress import announce
from scorecard_db.roles import Roles
from scorecard_db.spec.checks import Checks
from scorecard_db.spec.options import Period
from scorecard_db.spec.reading import Reading, ReadOptions, read_options
from scorecard_db.validation.bands import cutoff_table, nearest_cutoffs
from scorecard_db.validation.bin_counts import ModelCounts, count_bins, marginal_contributions
from scorecard_db.validation.evaluation import Evaluation, measure
from scorecard_db.validation.fairness import Fairness, compare_groups
from scorecard_db.validation.profit import Amount
from scorecard_db.validation.risk_order import RiskOrder
from scorecard_db.validation.score_levels import count_scores
from scorecard_db.validation.scored_rows import labelled, opened, require_score, target_of
from scorecard_db.validation.stability import psi_table

SUPPLIED = "supplied rows"
USUAL_APPROVAL_RATE = 0.7
"""Fairness is shown at about this rate where nothing gives a cut-off."""


@dataclass(frozen=True)
class ReviewOptions:
    """The options that `report` and `charts` share."""

    con: object = None
    read: Reading = None
    by: str | None = None
    period: Period | None = None
    cutoff: float | None = None
    gain: Amount | None = None
    loss: Amount | None = None
    roles: Roles = field(default_factory=lambda: Roles(None))


@dataclass(frozen=True)
class ReviewedSample:
    """One sample's figures. Where its rows were not given, it has only what the model's file records."""

    name: str
    rows: int
    figures: dict[str, float]
    origin: str | None = None
    """Where its rows came from, if they were given."""
    labelled: bool = True
    in_sample: bool = False
    """These are the rows that the model was fitted on."""
    of_the_fit: bool = False
    """They are part of the fit's table, held out or not."""
    bins: list[BinCounts] | None = None
    """For each characteristic."""
    evaluation: Evaluation | None = None
    contributions: Floats | None = None
    stability: pd.DataFrame | None = None
    groups: Groups | None = None
    """What `by` divides it into."""
    by_group: ModelCounts | None = None
    stability_by_period: pd.DataFrame | None = None
    """Only where the groups are periods of time. Other groups differ from the training rows by their nature."""

    @property
    def periods(self) -> dict[str, int]:
        """The position among its groups of each period that has rows."""
        if not (self.groups and self.groups.in_time and self.by_group):
            return {}
        labels, counts = self.groups.labels, self.by_group.count
        return {label: at for at, label in enumerate(labels) if counts[at] > 0 and label != NO_VALUE}


@dataclass(frozen=True)
class ProtectedColumn:
    """The groups of a protected column, in the last sample that has it."""

    name: str
    sample: str
    cutoff: float
    fairness: Fairness


@dataclass(frozen=True)
class Review:
    model: Model
    samples: list[ReviewedSample]
    """The training rows come first, if the model records them."""
    target: Target | None = None
    by: str | None = None
    """What divides the samples, such as "quarter of applied"."""
    protected: list[ProtectedColumn] = field(default_factory=list)
    inputs: list[Path] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        """The start of the SHA-256 of the model's file, which ties a printed page to one model."""
        return hashlib.sha256(dumps(self.model.record).encode()).hexdigest()[:12]

    @property
    def limits(self) -> Checks:
        return self.model.record.spec.checks

    @property
    def noun(self) -> str:
        return "card" if self.model.cards else "model"

    @property
    def training(self) -> ReviewedSample | None:
        return next((sample for sample in self.samples if sample.in_sample), None)

    @property
    def evaluations(self) -> dict[str, Evaluation]:
        return {sample.name: sample.evaluation for sample in self.samples if sample.evaluation}

    @property
    def counts_more_than_its_table(self) -> bool:
        """Whether the training population has rows besides the fit's table, as it has after reject inference."""
        population = self.model.record.population
        return bool(population and self.training and population.rows > self.training.rows)

    @cached_property
    def bins(self) -> dict[str, dict[str, pd.DataFrame]]:
        """By variable and sample: a row a bin, with its count, share, rate, WOE and IV."""
        return {
            variable.name: {
                sample.name: self._bin_figures(variable, sample, sample.bins[index])
                for sample in self.samples
                if sample.bins
            }
            for index, variable in enumerate(self.model.binned)
        }

    def psi_by_period(self, sample: ReviewedSample) -> pd.DataFrame | None:
        """The sample's stability by period, without the large PSIs that chance explains, which would only mislead."""
        if (table := sample.stability_by_period) is None:
            return None
        return table.assign(psi=table["psi"].where(table["significant"] | (table["psi"] < self.limits.psi[0])))

    def risk_order(self, sample: ReviewedSample, period: str | None = None) -> dict[str, RiskOrder]:
        """For each variable that can be tested in a labelled sample, or in one of its periods."""
        if not (sample.evaluation and sample.by_group and self.training):
            return {}
        rows = sample.evaluation if period is None else sample.evaluation.segments[period]
        found = {}
        for (name, tables), counts in zip(self.bins.items(), sample.by_group.bins[1:], strict=False):
            its = counts.summed() if period is None else counts[sample.periods[period]]
            if order := RiskOrder.of(tables[self.training.name]["woe"].to_numpy(), its, rows, self.model.loss):
                found[name] = order
        return found

    def _bin_figures(self, variable: Characteristic, sample: ReviewedSample, counts: BinCounts) -> pd.DataFrame:
        rate, woe, iv = np.full((3, len(counts.count)), np.nan)
        pool = [place if bin.joined_to is None else bin.joined_to for place, bin in enumerate(variable.bins)]
        if sample.in_sample and _are_recorded(variable, counts):
            woe, iv = np.array([(bin.woe, bin.iv) for bin in variable.bins]).T
            # Rows without labels are recorded with the model's own probabilities, which are no observed rate.
            rate = counts.rate if self.model.record.target and self.model.record.target.name else rate
        elif sample.labelled:
            rate, woe = counts.rate, counts.woe(pool=pool, continuous=not self.model.loss.has_classes)
            iv = counts.iv(pool=pool) if self.model.loss.has_classes else iv
        columns = {"rows": counts.rows, "count": counts.count, "share": counts.share, "rate": rate}
        return pd.DataFrame(columns | {"woe": np.where(counts.count > 0, woe, np.nan), "iv": iv})


def review(
    model: Model, data: object = None, samples: Mapping[str, object] | None = None, options: ReviewOptions | None = None
) -> Review:
    """Measure the model on each sample. `data` is the fit's table, which is read and split again as in the fit."""
    options = options or ReviewOptions()
    by, period = options.by, options.period
    check_period(by, period)
    if options.cutoff is not None:
        require_score(options.cutoff)
    if not isinstance(samples, Mapping | None):
        raise ScorecardError(f'samples= is a {type(samples).__name__}. Name each sample: samples={{"test": source}}.')
    with ExitStack() as stack:

        def open_rows(source: object, over: ReadOptions | None = None) -> Source:
            return stack.enter_context(open_source(source, con=options.con, read=read_options(options.read, over)))

        given = {str(name): open_rows(source) for name, source in (samples or {}).items()}
        whole = None if data is None else open_rows(data, model.record.spec.read)
        sources = [*given.values(), *filter(None, [whole])]
        target = _checked_target(model, sources, options)
        parts = {}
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
            found = _measure(model, name, source, target, options)
            measured.append(replace(found, of_the_fit=found.in_sample or (name in parts and TRAINING in parts)))
        cutoff = _cutoff(model, measured, options)
        protected = [_protected(model, name, given, target, cutoff) for name in model.record.spec.protected]
    inputs = [path for source in sources for path in source.paths]
    divided = f"{period} of {by}" if period else by
    return Review(model, _with_recorded(model, measured), target, divided, list(filter(None, protected)), inputs)


def _checked_target(model: Model, sources: list[Source], options: ReviewOptions) -> Target | None:
    """The target, once it is known that some sample has each column that the options name."""
    roles = options.roles
    for option, name in [("by", options.by), ("target", roles.target), ("weight", roles.weight)]:
        if name and not sources:
            raise ScorecardError(f"{option}={name!r} needs rows. Give the fit's table, or samples.")
        if name and not any(source.has(name) for source in sources):
            sources[0].find(name)
    if not sources:
        if model.record.population is None:
            raise ScorecardError("this model does not record its training rows. Give samples=, and name target=.")
        return model.record.target
    named = [name for name in (roles.target, roles.weight) if name]
    target = target_of(model, max(sources, key=lambda source: sum(map(source.has, named))), roles)
    if target is None and model.record.population is None:
        raise ScorecardError("this model does not record its target. Name the column with target= (--target).")
    return target


def _with_recorded(model: Model, measured: list[ReviewedSample]) -> list[ReviewedSample]:
    """The training rows first. The model's file stands in for the samples of the fit that were not measured again."""
    if (population := model.record.population) is None and not model.record.performance:
        return measured
    recorded = {
        each.sample: ReviewedSample(each.sample, each.rows, each.figures, of_the_fit=True)
        for each in model.record.performance
        if not each.other_model
    }
    training = recorded.pop(TRAINING, ReviewedSample(TRAINING, population.rows if population else 0, {}))
    from_file = replace(training, bins=list(map(BinCounts.of, model.binned)), in_sample=True)
    first = next((each for each in measured if each.in_sample), from_file)
    others = [
        replace(each, name=f"{each.name} (supplied)") if each.name == first.name else each
        for each in measured
        if each is not first
    ]
    return [first, *(recorded | {each.name: each for each in others}).values()]


def _development(model: Model, source: Source) -> dict[str, Source]:
    """The samples of the fit's table. Any other table would split elsewhere, with training rows in its test sample."""
    parts, record = {TRAINING: source}, model.record
    if not (record.target and record.target.name):
        return {SUPPLIED: source}
    if record.spec.holdout and record.spec.holdout.sets_rows_aside:
        with suppress(ScorecardError):
            parts = split(source, record.spec.holdout, record.target)
    with opened(parts[TRAINING], None, model) as rows:
        if (sample := labelled(rows, record.target)) and _are_training_rows(model, sample):
            return parts
    message = f"{source.description} is not the table that the card was fitted on, so it is reported as one sample."
    warnings.warn(message, ScorecardWarning, stacklevel=5)
    return {SUPPLIED: source}


def _measure(model: Model, name: str, source: Source, target: Target | None, options: ReviewOptions) -> ReviewedSample:
    with opened(source, None, model) as rows:
        sample = labelled(rows, target) or Sample.unlabelled(rows, target)
        if not sample.rows:
            raise ScorecardError(f"the sample {name!r}, {rows.description}, has no rows. Leave it out.")
        groups = sample.groups(options.by, options.period) if options.by and rows.has(options.by) else None
        found = ReviewedSample(name, sample.rows, {}, source.description, sample.has_labels, groups=groups)
        if sample.has_labels:
            evaluation = measure(model, sample, groups, gain=options.gain, loss=options.loss)
            found = replace(found, evaluation=evaluation, figures=evaluation.figures)
        if model.record.population is None:
            return replace(found, in_sample=_are_training_rows(model, sample))
        by_group = count_bins(model, sample, groups or Groups())
        counts, in_time = by_group.summed(), groups and groups.in_time
        return replace(
            found,
            in_sample=_are_training_rows(model, sample, counts),
            bins=[each[0] for each in counts.bins[1 : 1 + len(model.binned)]],
            by_group=by_group,
            contributions=marginal_contributions(model, sample, counts) if sample.has_labels else None,
            stability=psi_table(model, counts, Groups(), counts.count > 0),
            stability_by_period=psi_table(model, by_group, groups, by_group.count > 0) if groups and in_time else None,
        )


def _are_training_rows(model: Model, sample: Sample, counts: ModelCounts | None = None) -> bool:
    """They are known by their bin counts. Where the bins also count inferred labels, they are known by their AUC."""
    population = model.record.population
    if population and sample.rows == population.rows:
        counts = counts or count_bins(model, sample, Groups())
        if all(_are_recorded(each, found[0]) for each, found in zip(model.binned, counts.bins[1:], strict=False)):
            return True
    for each in model.record.performance:
        if (each.sample, each.rows) == (TRAINING, sample.rows) and "auc" in each.figures and sample.has_labels:
            scores = count_scores(model, sample)
            return bool(scores and math.isclose(scores.discrimination().auc, each.figures["auc"], abs_tol=1e-7))
    return False


def _are_recorded(variable: Characteristic, counts: BinCounts) -> bool:
    recorded = BinCounts.of(variable)
    return np.array_equal(counts.rows, recorded.rows) and np.allclose(counts.bad, recorded.bad)


def _cutoff(model: Model, measured: list[ReviewedSample], options: ReviewOptions) -> float | None:
    """The one that was given, or else the last sample's best by profit, or else that of the spec's reasons."""
    best = [each.evaluation.best_cutoff for each in measured[::-1] if each.evaluation]
    choices = [options.cutoff, *best, model.record.spec.reasons.cutoff]
    return next((each for each in choices if each is not None and math.isfinite(each)), None)


def _protected(
    model: Model, column: str, sources: Mapping[str, Source], target: Target | None, cutoff: float | None
) -> ProtectedColumn | None:
    if (name := next((name for name in reversed(list(sources)) if sources[name].has(column)), None)) is None:
        return None
    with opened(sources[name], None, model) as rows:
        if cutoff is None and (scores := count_scores(model, Sample.unlabelled(rows, target))):
            cutoff = float(nearest_cutoffs(cutoff_table(scores, model.loss), [USUAL_APPROVAL_RATE])["cutoff"][0])
        if cutoff is None:
            return None
        return ProtectedColumn(column, name, cutoff, compare_groups(model, rows, target, column, cutoff))

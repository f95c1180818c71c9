"""One refit: the card that an edited spec gives, and its figures on each sample."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scorecard_db.binning.codes_table import Coded
from scorecard_db.binning.held_codes import HeldCodes, HeldRows
from scorecard_db.data.sample import Sample
from scorecard_db.data.split import TRAINING
from scorecard_db.model.calibration import ProbabilityCurve
from scorecard_db.model.card import CardRecord, Characteristic, LeftOff, Notice, Performance
from scorecard_db.model.card_model import CardModel
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.score_counts import ScoreCounts
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.training.builder import with_bin_fields
from scorecard_db.training.trainer import Trainer
from scorecard_db.validation.score_levels import ScoreLevels

DROPPED_BY_HAND = "it was dropped in the editor"
_STEPS_A_DOUBLING = 1e9
"""Scores that are not whole are counted in steps this fine, which tells apart all that differ."""


class Measure(NamedTuple):
    """A card on one sample."""

    rows: int
    rank: float | None
    """The Gini, or R squared under the linear loss. A sample of one class has none."""
    observed: float
    predicted: float

    @property
    def calibration(self) -> float | None:
        return self.observed / self.predicted if self.predicted else None


class Refit(NamedTuple):
    record: CardRecord
    measures: dict[str, Measure]
    """By sample, training first."""
    columns: list[Coded]
    """How each of the card's variables is read from the rows."""

    @property
    def judged_on(self) -> str:
        """The sample that the history quotes: the last, which is out of time if any is."""
        return list(self.measures)[-1]

    @property
    def rank(self) -> float | None:
        return self.measures[self.judged_on].rank


class Refitter:
    """One live trainer, and the held-out samples beside it. Python keeps their codes, up to `most_codes` a sample."""

    def __init__(self, samples: Mapping[str, Sample], roles: Roles, most_codes: float) -> None:
        self._samples, self._most_codes = samples, most_codes
        self._trainer = Trainer(samples[TRAINING], roles)

    def holds(self, spec: Spec) -> bool:
        """Whether a fit of this spec is done in memory, with no pass over the rows but for the bins that are new."""
        rows = max(sample.rows for sample in self._samples.values())
        return rows * max(len(spec.include or ()), 1) <= self._most_codes

    def card(self, spec: Spec) -> CardRecord:
        return self._trainer.fit(spec, self._held[TRAINING] if self.holds(spec) else None)

    def fit(self, spec: Spec) -> Refit:
        card = self.card(spec)
        (training,), sample = card.performance, self._samples[TRAINING]
        scores, count, _ = np.array(card.population.score_levels).T
        predicted = (
            count @ ProbabilityCurve.of(card.scale).at(scores) / count.sum()
            if card.loss.has_classes
            else sample.target_mean
        )
        measured = {TRAINING: (training, float(predicted))}
        columns = self._trainer.fitted_columns()
        measured |= {name: self._measure(card, columns, name) for name in self._samples if name != TRAINING}
        measures = {
            name: Measure(each.rows, each.figures.get(card.loss.fit_figure), self._samples[name].target_mean, predicted)
            for name, (each, predicted) in measured.items()
        }
        performance = tuple(each for each, _ in measured.values())
        return Refit(card.model_copy(update={"performance": performance}), measures, columns)

    @cached_property
    def _held(self) -> dict[str, HeldRows]:
        return {name: HeldRows(sample) for name, sample in self._samples.items()}

    def _measure(self, card: CardRecord, columns: list[Coded], name: str) -> tuple[Performance, float]:
        """What a fit records of a held-out sample, and the mean prediction."""
        model, sample = CardModel(card), self._samples[name]
        if card.loss.has_classes and self.holds(card.spec) and card.variables:
            codes = HeldCodes(self._held[name], columns)
            points = {at: np.array([*(bin.points for bin in each.bins), 0]) for at, each in enumerate(card.variables)}
            steps = 1 if model.whole_points else _STEPS_A_DOUBLING / card.scale.pdo
            keys, count, bad = codes.sums_by_score(Effects(card.base_points, points), steps)
            chance, binary = ProbabilityCurve.of(card.scale).at(keys / steps), sample.target.kind == "binary"
            counts = ScoreCounts.of(
                keys / steps, count, bad, chance, higher_is_safer=card.higher_is_safer, binary=binary
            )
            performance = Performance(sample=name, rows=sample.rows, figures=counts.figures())
        else:
            conformed = sample.on(sample.given.conform({each.name: each.binning for each in model.inputs}))
            levels = ScoreLevels.gather(model, conformed)
            counts = levels.counts()[0]
            performance = levels.performance(name, counts)
        return performance, float(counts.predicted.sum() / counts.count.sum())


def carried_over(before: CardRecord, refitted: CardRecord, lasting_notices: Sequence[Notice]) -> CardRecord:
    """The refitted card, with what only the first fit knew: how the variables were chosen, and what it noticed."""
    bins = {each.name: each.binning for each in refitted.variables}
    dropped = before.dropped | {each.name: DROPPED_BY_HAND for each in before.variables} | refitted.dropped
    # A notice on a column's values stands until the variable goes, or its special codes change.
    settled = {
        each.name
        for each in before.variables
        if each.name not in bins or bins[each.name].special != each.binning.special
    }
    kept = [each for each in lasting_notices if each in before.notices and each.variable not in settled]
    return refitted.model_copy(
        update={
            "dropped": {name: why for name, why in dropped.items() if name not in bins},
            "left_off": {name: each for name, each in before.left_off.items() if _still_holds(name, each, bins)},
            "steps": before.steps,
            "notices": tuple(dict.fromkeys([*kept, *refitted.notices])),
            "provenance": refitted.provenance | {"selection": before.provenance.get("selection", "none")},
            "master_scale": before.master_scale,
        }
    )


def _still_holds(name: str, figures: LeftOff, on_card: Collection[str]) -> bool:
    return name not in on_card and (figures.challenger is None or figures.challenger in on_card)


def points_by_label(variable: Characteristic | None) -> dict[str, float]:
    """Labels identify the bins that an edit left as they were, though their ids may have changed."""
    return {variable.binning.label(bin.id): bin.points for bin in variable.bins} if variable else {}


def shifted(exact: Refit, before: Refit, after: Refit) -> Refit:
    """An estimate of an edit's result: the exact card, moved as the edit moved the card of an excerpt.

    The excerpt's own noise is in both `before` and `after`, and so drops out.
    """
    standing, earlier = ({each.name: each for each in refit.record.variables} for refit in (exact, before))
    variables = []
    for new in after.record.variables:
        known, old = (points_by_label(each.get(new.name)) for each in (standing, earlier))
        labels = map(new.binning.label, new.binning.ids)
        points = [
            each.points + (known[label] - old[label] if label in known and label in old else 0)
            for each, label in zip(new.bins, labels, strict=True)
        ]
        variables.append(with_bin_fields(new, points=points))
    measures = {
        name: _moved(each, before.measures[name], after.measures[name]) for name, each in exact.measures.items()
    }
    base = exact.record.base_points + after.record.base_points - before.record.base_points
    record = after.record.model_copy(update={"variables": tuple(variables), "base_points": base})
    return after._replace(record=record, measures=measures)


def _moved(exact: Measure, before: Measure, after: Measure) -> Measure:
    predicted = exact.predicted + after.predicted - before.predicted
    if exact.rank is None or before.rank is None or after.rank is None:
        return exact._replace(rank=None, predicted=predicted)
    return exact._replace(rank=exact.rank + after.rank - before.rank, predicted=predicted)

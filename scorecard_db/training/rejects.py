"""Reject inference: each rejected applicant joins the fit with an inferred chance of bad. All of it runs in SQL."""

import math
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from scorecard_db.bins import Bins
from scorecard_db.data.sources import Source
from scorecard_db.data.split import TRAINING
from scorecard_db.data.sums import sums_by
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_TEACHER_ROWS
from scorecard_db.model.calibration import MAX_LOG_ODDS
from scorecard_db.model.card import CardRecord
from scorecard_db.model.card_model import CardModel
from scorecard_db.numerics.merging import weight_of_evidence
from scorecard_db.progress import announce
from scorecard_db.records import Record
from scorecard_db.sql import bin_case, macro
from scorecard_db.training.boosting.measuring import card_margins, performance
from scorecard_db.training.boosting.training_data import Task
from scorecard_db.training.boosting.typed_rows import GUIDE, GUIDE_WEIGHT, LABEL, WEIGHT
from scorecard_db.training.student import as_card_of, fit_student

_SCORE = "scorecard_db_score"


class RejectInference(Record):
    method: Literal["fuzzy", "parcelling"]
    worsening: float = Field(gt=0, le=1e6)
    """A reject's odds of bad, as a multiple of those of an accepted applicant with the same score."""
    reject_share: float | None = Field(gt=0, lt=1)
    """The rejects' share of all applicants, where the two tables were sampled at different rates."""


def infer(task: Task, rejects: Source, options: RejectInference) -> CardRecord:
    if task.spec.scale.population_bad_rate is not None:
        raise ScorecardError(
            "population_bad_rate cannot correct a card whose rejects' bad rate is inferred. "
            "Take it out, and weight the oversampled rows instead."
        )
    rejected, evidence = task.without_labels(rejects, None), task.evidence_in(task.rows)
    announce("fitting the accepted rows", 0.1)
    known = task.fit(task.rows, evidence)
    announce("inferring the rejects", 0.5)
    zero, scored = rejects.engine.dialect.double(0), rejected.with_score(CardModel(known), _SCORE)
    guide = (_fuzzy if options.method == "fuzzy" else _parcelled)(task, known, options.worsening)
    guided = scored.with_own({GUIDE: guide, GUIDE_WEIGHT: f"t.{WEIGHT}", WEIGHT: zero}).stored()

    accepted_count, rejected_count = task.labelled.count, rejected.total(f"t.{WEIGHT}")
    share = options.reject_share or rejected_count / (accepted_count + rejected_count)
    parts = [task.rows.with_own({GUIDE: zero, GUIDE_WEIGHT: zero}), guided]
    announce("fitting all the applicants", 0.6)
    card = fit_student(task, parts, 1, share / (1 - share) * accepted_count / rejected_count, evidence)

    figures = []
    for name, rows in {TRAINING: task.rows, **task.held_out}.items():
        sample, _ = rows.sample(MAX_TEACHER_ROWS, 0, binary=task.binary)
        figures.append(performance(name, sample, card_margins(card, sample)))
        figures.append(performance(f"{name}: plain card", sample, card_margins(known, sample)))
    inferred = guided.total(f"t.{GUIDE_WEIGHT} * t.{GUIDE}") / rejected_count
    notice = (
        f"Rejects are {share:.1%} of the applicants, and are inferred ({options.method}) to be {inferred:.1%} bad, "
        f"against {task.labelled.mean:.1%} of the accepted. That assumes odds of bad {options.worsening:g} times those "
        "of the accepted at the same score. The table counts both, and Gini is measured on the accepted alone."
    )
    provenance = {"rejects": rejects.description, "inference": options.method, "worsening": f"{options.worsening:g}"}
    return as_card_of(task, card, figures, [notice], provenance)


def _fuzzy(task: Task, known: CardRecord, worsening: float) -> str:
    """The card's own probability, at the worse odds."""
    scale = known.scale
    worse = scale.model_copy(update={"points": scale.points - scale.factor * math.log(worsening)})
    return macro("score/expressions.sql", "probability", task.rows.engine.dialect)(f"t.{_SCORE}", worse, MAX_LOG_ODDS)


def _parcelled(task: Task, known: CardRecord, worsening: float) -> str:
    """The observed bad rate of the accepted in the same decile of the score, at the worse odds.

    Classic parcelling draws each reject's label at that rate. The rate itself is the mean of all such draws.
    """
    engine, bands = task.rows.engine, Bins(value_type="number", cuts=known.population.score_cuts)

    def by_band(outcomes: list[str]) -> str:
        return bin_case(bands, f"t.{_SCORE}", {band: outcomes[max(band, 0)] for band in bands.ids}, engine.dialect)

    scored, size = task.rows.with_score(CardModel(known), _SCORE), bands.ordinary_count
    measures = [f"t.{WEIGHT} * t.{LABEL}", f"t.{WEIGHT} * (1 - t.{LABEL})"]
    bad, good = sums_by(engine, scored.relation, [by_band(list(map(str, range(size))))], measures)[0].dense(size)
    woe = weight_of_evidence(bad, good, (bad.sum(), good.sum()), task.evidence_in(task.rows) / task.labelled.count)
    return by_band(list(map(engine.dialect.double, expit(woe + np.log(worsening * bad.sum() / good.sum())).tolist())))

"""Reject inference: each rejected applicant joins the fit with an inferred chance of bad. All of it runs in SQL."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
from scipy.special import expit, logit

from scorecard_db.binning.counts import BinCounts
from scorecard_db.bins import Bins
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.data.split import TRAINING
from scorecard_db.errors import ScorecardError
from scorecard_db.model.calibration import MAX_LOG_ODDS, ProbabilityCurve
from scorecard_db.model.card import CardRecord
from scorecard_db.model.card_model import CardModel
from scorecard_db.progress import announce
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.spec.teaching import RejectInference
from scorecard_db.sql import bin_case, macro
from scorecard_db.training.holdout import with_holdout
from scorecard_db.training.measuring import measure_card
from scorecard_db.training.student import Part, Student
from scorecard_db.training.typed_rows import SCORE, materialized, typed_rows
from scorecard_db.validation.score_levels import count_scores


def infer(accepted: Source, rejects: Source, roles: Roles, spec: Spec, options: RejectInference) -> CardRecord:
    """The card of all the applicants. The spec's hold-out is drawn from the accepted."""
    if spec.scale.population_bad_rate is not None:
        raise ScorecardError(
            "population_bad_rate cannot correct a card whose rejects' bad rate is inferred. "
            "Take it out, and weight the oversampled rows instead."
        )
    return with_holdout(accepted, roles, spec, partial(_fit, rejects, spec, options), measure_card)


def _fit(
    rejects: Source,
    spec: Spec,
    options: RejectInference,
    accepted: Sample,
    roles: Roles,
    held_out: Mapping[str, Sample],
) -> CardRecord:
    if (weight := accepted.target.weight) and not rejects.has(weight):
        raise ScorecardError(f"{rejects.description} has no column {weight!r}, the weight. Add it, in the same units.")
    announce("fitting the accepted rows", 0.1)
    student = Student(accepted, roles, spec, options)
    rejected, first = student.unlabelled(rejects), student.plain_card

    announce("inferring the rejects", 0.5)
    scored = materialized(typed_rows(rejected, student.variables, scored_by=CardModel(first)))
    infer_from = _fuzzy if options.method == "fuzzy" else _parcelled
    probability = infer_from(scored.ref(SCORE), first, accepted, options.worsening)
    share = options.reject_share or rejected.count / (accepted.count + rejected.count)
    rejects_weight = share / (1 - share) * accepted.count

    announce("fitting all the applicants", 0.6)
    known = Part(materialized(typed_rows(accepted, student.variables)).relation, for_label=1)
    card = student.fit([known, Part(scored.relation, 0, rejects_weight / rejected.count, probability)])

    inferred = (card.population.bad - accepted.total) / rejects_weight
    notice = (
        f"Rejects are {share:.1%} of the applicants, and are inferred ({options.method}) to be {inferred:.1%} bad, "
        f"against {accepted.mean:.1%} of the accepted. That assumes odds of bad {options.worsening:g} times those "
        "of the accepted at the same score. The table counts both, and Gini is measured on the accepted alone."
    )
    compared = [
        measure_card(first, f"{name}: plain card", sample).model_copy(update={"other_model": True})
        for name, sample in {TRAINING: accepted, **held_out}.items()
    ]
    provenance = {"rejects": rejects.description, "inference": options.method, "worsening": f"{options.worsening:g}"}
    return student.explained(card, [notice], compared, provenance)


def _fuzzy(score: str, first: CardRecord, accepted: Sample, worsening: float) -> str:
    """SQL for the first card's own probability, at the worse odds."""
    worse = first.scale.model_copy(update={"points": first.scale.points - first.scale.factor * math.log(worsening)})
    probability = macro("score/expressions.sql", "probability", accepted.given.engine.dialect)
    return probability(score, ProbabilityCurve.of(worse), MAX_LOG_ODDS)


def _parcelled(score: str, first: CardRecord, accepted: Sample, worsening: float) -> str:
    """SQL for the bad rate of the accepted in the same decile of the score, at the worse odds.

    Classic parcelling draws each reject's label at that rate. The rate itself is the mean of all such draws.
    """
    model, cuts, dialect = CardModel(first), first.population.score_cuts, accepted.given.engine.dialect
    conformed = accepted.on(accepted.given.conform({each.name: each.binning for each in model.inputs}))
    scores = count_scores(model, conformed, cuts)
    assert scores
    deciles, bands = scores.banded(cuts), Bins(value_type="number", cuts=cuts)
    woe = BinCounts(deciles.rows, deciles.count, deciles.bad).woe(rows_per_weight=accepted.rows_per_weight)
    rates = expit(woe + logit(accepted.mean) + np.log(worsening)).tolist()
    return bin_case(bands, score, {band: dialect.double(rates[max(band, 0)]) for band in bands.ids}, dialect)

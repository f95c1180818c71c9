"""Fitting a card for each segment, joining them into one model, and measuring what that gains over one card."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from scorecard_db.binning.counts import BinCounts
from scorecard_db.binning.derived import derived_columns
from scorecard_db.bins import Bins
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources.relation import folded
from scorecard_db.data.split import TRAINING
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.expressions import Expression
from scorecard_db.model.card import CardRecord, Characteristic, Notice, Performance, SegmentCard
from scorecard_db.progress import announce, listening
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec, VariableOptions
from scorecard_db.spec.holdout import Holdout
from scorecard_db.spec.segments import SHARED, Segment
from scorecard_db.sql import bin_case, macro
from scorecard_db.training import train
from scorecard_db.training.builder import characteristic, with_points
from scorecard_db.training.checks import check_options
from scorecard_db.training.measuring import measure_card, ready_to_score
from scorecard_db.validation.score_levels import count_scores

ROUTER = "segment"
TRIAL_SHARE = 0.3
"""Of the rows, held out to compare with one card where the spec holds out none."""


def train_segments(sample: Sample, roles: Roles, spec: Spec) -> CardRecord:
    """One model of a card for each of the spec's segments."""
    if spec.scale.range:
        raise ScorecardError("scale.range would give each segment its own scale. State points, odds and pdo instead.")
    dialect, names = sample.source.engine.dialect, [each.name for each in spec.segments]
    specs = list(map(spec.of_segment, spec.segments))
    for each in specs:
        check_options(each)
    expression, value = _routing(sample, spec)
    bins = Bins(value_type="text", groups=tuple((name,) for name in names))
    segment_id = bin_case(bins, value, {id: dialect.integer(id) for id in bins.ids}, dialect)
    cards = []
    for at, (name, own) in enumerate(zip(names, specs, strict=True)):
        announce(f"fitting the segment {name}", 0.8 * at / len(names))
        part = sample.where(macro("score/expressions.sql", "is_segment", dialect)(segment_id, at))
        try:
            part.require_trainable()
            with listening(None):
                cards.append(
                    train(
                        part,
                        replace(roles, include=None) if "include" in spec.segments[at].overrides else roles,
                        _with_own_correction(own, part, sample),
                    )
                )
        except ScorecardError as error:
            raise ScorecardError(f"in the segment {name!r}, {error}") from error
        if any(each.name.casefold() == ROUTER for each in cards[-1].variables):
            raise ScorecardError(f"the column {ROUTER!r} has the name of a segmented card's result. Exclude it.")

    changes = {
        "intercept": 0.0,
        "base_points": 0.0,
        "scale": spec.scale,
        "variables": (_router(expression, bins, cards, sample),),
        "segments": tuple(SegmentCard(name=name, card=card) for name, card in zip(names, cards, strict=True)),
        "spec": _pinned(spec, cards),
        "population": cards[0].population.model_copy(update=_sizes(sample)),
        "provenance": cards[0].provenance | {"source": sample.source.description},
    }
    shared = {field: getattr(cards[0], field) for field in ("target", "loss", "encoding")}
    return _with_training_scores(CardRecord.model_validate(shared | changes), sample)


def _routing(sample: Sample, spec: Spec) -> tuple[Expression, str]:
    """The expression that gives each row its segment's name, and its SQL over the sample."""
    *earlier, last = spec.segments
    conditions = {f"the segment {each.name}": each.where or "" for each in earlier}
    for segment, condition in zip(earlier, derived_columns(sample, spec, conditions), strict=True):
        if condition.value_type != "boolean":
            raise ScorecardError(f"the where of the segment {segment.name!r} must be a condition, such as trades < 3.")

    def quoted(segment: Segment) -> str:
        return "'" + segment.name.replace("'", "''") + "'"

    # This is the language of expressions, which is parsed and never run. A line break ends any comment in a condition.
    branches = [
        f"WHEN {each.where}{chr(10) if '--' in (each.where or '') else ' '}THEN {quoted(each)}" for each in earlier
    ]
    (column,) = derived_columns(sample, spec, {ROUTER: f"CASE {' '.join(branches)} ELSE {quoted(last)} END"})
    assert column.expression is not None
    read = [each.name for each in column.expression.operands]
    if protected := [name for name in read if folded(name) in map(folded, spec.protected)]:
        raise ScorecardError(f"the segments depend on {protected[0]!r}, which is protected. Segment by other columns.")
    return column.expression, column.sql


def _with_own_correction(spec: Spec, part: Sample, whole: Sample) -> Spec:
    """The bads are oversampled alike in every segment, so each one's log-odds move by the whole sample's correction."""
    if not (rate := spec.scale.population_bad_rate):
        return spec
    own_rate = float(expit(part.null_intercept + logit(rate) - whole.null_intercept))
    return spec.model_copy(update={"scale": spec.scale.model_copy(update={"population_bad_rate": own_rate})})


def _router(expression: Expression, bins: Bins, cards: Sequence[CardRecord], sample: Sample) -> Characteristic:
    """The segment as a characteristic, whose points are each card's base points."""
    sums = [
        (each.population.rows, each.population.count, each.population.bad, each.intercept, each.base_points)
        for each in cards
    ]
    rows, count, bad, intercepts, bases = np.pad(sums, ((0, len(bins.ids) - len(cards)), (0, 0))).T
    options, continuous = VariableOptions(reason=False), not sample.loss.has_classes
    counted = characteristic(
        ROUTER,
        bins,
        BinCounts(rows, count, bad),
        options,
        rows_per_weight=sample.rows_per_weight,
        continuous=continuous,
    )
    # No row is in its missing or other bin.
    bases[len(cards) :] = bases[0]
    return with_points(counted, intercepts, bases).model_copy(update={"expression": expression})


def _sizes(sample: Sample) -> dict[str, object]:
    sizes = {"rows": sample.rows, "count": sample.count, "bad": sample.total, "effective_rows": sample.effective_rows}
    return sizes | {"left_out": sample.left_out}


def _with_training_scores(card: CardRecord, sample: Sample) -> CardRecord:
    with ready_to_score(card, sample) as (model, rows):
        counts = count_scores(model, rows)
    assert counts is not None
    cuts, bands = counts.bands()
    scores = {"score_cuts": tuple(cuts), "score_counts": tuple(bands), "score_levels": counts.levels()}
    measured = measure_card(card, TRAINING, sample)
    return card.model_copy(update={"population": card.population.model_copy(update=scores), "performance": (measured,)})


def _pinned(spec: Spec, cards: Sequence[CardRecord]) -> Spec:
    """What is shared stays at the top, and each segment holds the rest of its card's pinned spec."""
    documents = [
        card.spec.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True) for card in cards
    ]
    segments = [
        segment.model_dump(include={"name", "where"}, exclude_none=True)
        | {key: value for key, value in document.items() if key not in SHARED}
        for segment, document in zip(spec.segments, documents, strict=True)
    ]
    shared = {key: value for key, value in documents[0].items() if key in SHARED and key != "scale"}
    # The conditions may name derived characteristics, and their columns have the special codes that are declared here.
    given = spec.model_dump(
        mode="json", by_alias=True, exclude_unset=True, include={"scale", "model", "binning", "variables"}
    )
    return Spec.model_validate(shared | given | {"segments": segments})


def with_gain(card: CardRecord, sample: Sample, roles: Roles, spec: Spec, held_out: Mapping[str, Sample]) -> CardRecord:
    """The segmented card, with a notice of what it gains on held-out rows over one card for all the rows."""
    if spec.format:  # A pinned spec no longer says what one card would be.
        return card
    announce("comparing with one card", 0.8)
    with listening(None), warnings.catch_warnings(action="ignore", category=ScorecardWarning):
        compared, message = _against_one_card(card, sample, roles, spec, held_out)
    notices = (*card.notices, Notice(message=message))
    return card.model_copy(update={"performance": (*card.performance, *compared), "notices": notices})


def _against_one_card(
    card: CardRecord, sample: Sample, roles: Roles, spec: Spec, held_out: Mapping[str, Sample]
) -> tuple[list[Performance], str]:
    """One card's figures on the held-out rows, and a sentence on the gain. Without any, a trial sets some aside."""
    is_trial = not held_out
    with suppress(ScorecardError):
        if is_trial:
            parts = sample.split(Holdout(share=TRIAL_SHARE))
            sample, held_out = parts.pop(TRAINING), parts
            card = train_segments(sample, roles, spec)
        single = train(sample, roles, spec.of_segment(None))
        figure, found, gains = sample.loss.fit_figure, [], []
        for name, rows in held_out.items():
            own, other = measure_card(card, name, rows), measure_card(single, f"{name}, one card", rows)
            found.append(other.model_copy(update={"other_model": True}))
            if figure in own.figures and figure in other.figures:
                after, before = own.figures[figure], other.figures[figure]
                where = f"{TRIAL_SHARE:.0%} of the rows, held out in a trial fit" if is_trial else f"the {name} rows"
                gains.append(f"{after - before:+.3f} on {where} ({after:.3f} against {before:.3f})")
        if gains:
            called = "Gini" if sample.loss.has_classes else "R2"
            return [] if is_trial else found, f"Over one card, the segments gain a {called} of {'; '.join(gains)}."
    return [], "The rows are too few to measure what the segments gain over one card."

"""A card taught by a stronger model. It minimises the mean log loss on the labels, plus alpha x that on the teacher."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import expit

from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.data.target import target_sql
from scorecard_db.data.totals import Totals
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import CardRecord, Performance, Target
from scorecard_db.numerics.arrays import Floats
from scorecard_db.progress import announce
from scorecard_db.roles import Roles, names_in
from scorecard_db.spec import Spec
from scorecard_db.spec.teaching import Distillation
from scorecard_db.training.boosting.xgboost_training import TrainingMatrix
from scorecard_db.training.holdout import with_holdout
from scorecard_db.training.measuring import measure_card
from scorecard_db.training.student import Part, Student, training_log_odds
from scorecard_db.training.teachers import TAUGHT, column_log_odds, cross_fitted, ensemble
from scorecard_db.training.typed_rows import FetchedRows, materialized, set_aside, typed_rows, within_max_rows

ALPHAS = (8.0, 2.0, 0.5)
"""The first stands unless another is clearly better: a few hundred held-out labels cannot tell near ones apart."""
VALIDATION = "validation"
TEACHER, STUDENT, PLAIN_CARD = "teacher", "student", "plain card"


def distil(
    source: Source, unlabelled: Source | None, roles: Roles, spec: Spec, options: Distillation, classifier: Any
) -> CardRecord:
    """The taught card. `classifier` is a scikit-learn teacher, or None for the options' column or our ensemble."""
    if options.alpha == "auto" and not options.validation:
        raise ScorecardError(
            "alpha is chosen on held-out labels, and validation is 0. Give alpha, or a share to hold out."
        )
    roles = replace(roles, exclude=(*roles.exclude, *names_in(options.teacher)))
    return with_holdout(source, roles, spec, partial(_fit, unlabelled, spec, options, classifier), measure_card)


class _Teaching:
    """One labelled sample and the unlabelled rows, each with the teacher's probability."""

    predict: Callable[[FetchedRows], Floats]
    """The teacher's log-odds for other rows."""

    def __init__(self, student: Student, unlabelled: Source | None, options: Distillation, classifier: Any) -> None:
        self.student, self.options, labelled = student, options, student.labelled
        self.others = None if unlabelled is None else student.unlabelled(unlabelled)
        # Each part's multiplier of the probability is, for now, the weight that one unit of its own stands for.
        stands_for = 1.0 if not self.others or self.others.target.weight else labelled.count / labelled.rows
        self._taught_count = labelled.count + (stands_for * self.others.count if self.others else 0)
        if options.teacher is not None:
            self.predict = column_log_odds
            self._parts = [self._part(materialized(self._typed(labelled)), 1, 1)]
            self._parts += [self._part(materialized(self._typed(self.others)), 0, stands_for)] if self.others else []
            return
        read, unread = within_max_rows(labelled, student.variables, options)
        rows = FetchedRows.of(self._typed(read))
        training = TrainingMatrix.of(rows, student.candidates, labelled.rows_per_weight, options.seed)
        teacher = ensemble(training, student.plain_card) if classifier is None else cross_fitted(classifier, training)
        self.predict = teacher.predict
        self._parts = [self._part(self._uploaded(rows, teacher.out_of_fold), 1, labelled.count / rows.w.sum())]
        self._parts += [Part(materialized(self._typed(unread)).relation, for_label=1)] if unread else []
        if self.others:
            rows = self.fetched(self.others)
            uploaded = self._uploaded(rows, teacher.predict(rows))
            self._parts.append(self._part(uploaded, 0, stands_for * self.others.count / rows.w.sum()))

    def taught_card(self, alpha: float) -> CardRecord:
        """The weights add up to those of the labelled rows, so that the card's counts claim no more than they do."""
        for_label = 1 / (1 + alpha)
        for_teacher = alpha * for_label * self.student.labelled.count / self._taught_count
        return self.student.fit(
            [
                part._replace(for_label=part.for_label * for_label, for_probability=part.for_probability * for_teacher)
                for part in self._parts
            ]
        )

    def fetched(self, sample: Sample) -> FetchedRows:
        return FetchedRows.of(self._typed(within_max_rows(sample, self.student.variables, self.options)[0]))

    def side_by_side(self, name: str, rows: FetchedRows, card: CardRecord) -> dict[str, Performance]:
        """The teacher, the taught card and the plain card, on rows that none of them saw."""
        cards = {STUDENT: card, PLAIN_CARD: self.student.plain_card}
        log_odds = {TEACHER: self.predict(rows)} | {key: training_log_odds(each, rows) for key, each in cards.items()}
        return {key: rows.performance(f"{name}: {key}", each, other_model=True) for key, each in log_odds.items()}

    def _typed(self, sample: Sample) -> Source:
        if (column := self.options.teacher) is None:
            return typed_rows(sample, self.student.variables)
        source, target = sample.source, Target(name=column, kind="fractional")
        probability = target_sql(source, target)
        found = Totals.of(source, target, probability, sample.w, "NULL", 0)
        if found.labelled_rows < found.all_rows or found.lowest < 0 or found.highest > 1:
            raise ScorecardError(
                f"in some rows of {source.description}, teacher {column!r} is missing or not between 0 and 1. "
                "Give every row its probability of bad."
            )
        return typed_rows(sample, self.student.variables, extra={TAUGHT: probability})

    def _uploaded(self, rows: FetchedRows, log_odds: Floats) -> Source:
        source = self.student.labelled.given
        return replace(
            source, relation=source.engine.upload(rows.table.append_column(TAUGHT, pa.array(expit(log_odds))))
        )

    @staticmethod
    def _part(rows: Source, for_label: float, for_probability: float) -> Part:
        return Part(rows.relation, for_label, for_probability, rows.ref(TAUGHT))


def _fit(
    unlabelled: Source | None,
    spec: Spec,
    options: Distillation,
    classifier: Any,
    labelled: Sample,
    roles: Roles,
    held_out: Mapping[str, Sample],
) -> CardRecord:
    def teaching(sample: Sample) -> _Teaching:
        return _Teaching(Student(sample, roles, spec, options), unlabelled, options, classifier)

    announce("training the teacher", 0.1)
    final = teaching(labelled)
    alpha, compared = ALPHAS[0] if options.alpha == "auto" else options.alpha, {}
    if options.validation:
        announce("training a trial teacher", 0.35)
        validation, rest = set_aside(labelled, options.validation, options.seed, final.student.variables)
        alpha, compared[VALIDATION] = _trial(teaching(rest), validation, options)
    announce("fitting the student", 0.85)
    # The saved spec states the alpha that was chosen.
    chosen = options.model_copy(update={"alpha": alpha})
    final.student.spec = final.student.spec.model_copy(update={"distillation": chosen})
    card = final.taught_card(alpha)
    compared |= {name: final.side_by_side(name, final.fetched(sample), card) for name, sample in held_out.items()}

    teacher, unlabelled_rows = _described(options), final.others.rows if final.others else 0
    notices = [
        f"Taught by {teacher}, with alpha {alpha:g}, on {labelled.rows:,} labelled and {unlabelled_rows:,} unlabelled "
        "rows. The table's counts and bad rates blend the labels with the teacher's probabilities; evaluate and "
        "report show the labels alone."
    ]
    if options.alpha == "auto" and not alpha:
        notices[0] = (
            f"Teaching did not help: on the validation rows, the plain card's log loss was clearly lower than that of "
            f"any student of {teacher}. So alpha is 0, and this card is fitted to the labels alone."
        )
    elif options.teacher is None and max(labelled.rows, unlabelled_rows) > options.max_rows:
        notices.append(f"The teacher read a sample of at most {options.max_rows:,} (max_rows) of each kind of row.")
    # The spec's samples took no part in choosing alpha, so where there are any, they give the verdict.
    for name in held_out or compared:
        notices += _verdict(name, compared[name][STUDENT], compared[name][PLAIN_CARD]) if alpha else []
    provenance = {"teacher": teacher, "alpha": f"{alpha:g}", "seed": str(options.seed)}
    provenance |= {"unlabelled": unlabelled.description} if unlabelled else {}
    # The card's own figures on a held-out sample go by that sample's plain name.
    others = [
        each for name, row in compared.items() for key, each in row.items() if name == VALIDATION or key != STUDENT
    ]
    return final.student.explained(card, notices, others, provenance)


def _trial(trial: _Teaching, validation: Sample, options: Distillation) -> tuple[float, dict[str, Performance]]:
    """The alpha that the validation labels choose, and each model's figures on them."""
    rows = trial.fetched(validation)
    announce("fitting trial students", 0.6)
    cards = {alpha: trial.taught_card(alpha) for alpha in (ALPHAS if options.alpha == "auto" else [options.alpha])}
    log_odds = {alpha: training_log_odds(card, rows) for alpha, card in cards.items()}
    chosen, *challengers = cards
    for alpha in challengers:
        if _is_clearly_better(rows, log_odds[alpha], than=log_odds[chosen]):
            chosen = alpha
    plain = training_log_odds(trial.student.plain_card, rows)
    misled = options.alpha == "auto" and _is_clearly_better(rows, plain, than=log_odds[chosen])
    return 0.0 if misled else chosen, trial.side_by_side(VALIDATION, rows, cards[chosen])


def _is_clearly_better(rows: FetchedRows, log_odds: Floats, than: Floats) -> bool:
    """Whether the log loss is lower by more than twice the standard error of the difference, row by row."""
    gains, shares = rows.log_losses(than) - rows.log_losses(log_odds), rows.w / rows.w.sum()
    gain = float(shares @ gains)
    return gain > 2 * float(np.linalg.norm(shares * (gains - gain)))


def _described(options: Distillation) -> str:
    if options.teacher is not None:
        return f"the column {options.teacher!r}"
    return options.classifier or "the mean of boosted trees, a random forest and the plain card"


def _verdict(name: str, student: Performance, plain: Performance) -> list[str]:
    if "gini" not in student.figures or student.figures["gini"] > plain.figures["gini"]:
        return []
    return [
        f"Teaching did not help on the {student.rows:,} {name} rows: the student's Gini is "
        f"{student.figures['gini']:.1%}, and that of the plain card, which fit gives, is {plain.figures['gini']:.1%}."
    ]

"""A card taught by a stronger model. It minimises L1 + alpha x L2, the mean log losses against labels and guides."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from scorecard_db.data.sources import Source
from scorecard_db.data.split import TRAINING
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import CardRecord, Performance
from scorecard_db.progress import announce
from scorecard_db.training.boosting.measuring import card_margins, clearly_better, performance
from scorecard_db.training.boosting.training_data import Task
from scorecard_db.training.boosting.typed_rows import GUIDE_WEIGHT, WEIGHT, FetchedRows, TypedRows
from scorecard_db.training.student import as_card_of, fit_student
from scorecard_db.training.teachers import Lesson, Teaching

ALPHAS = (2.0, 8.0, 0.5)
"""The first stands unless another is clearly better: a few hundred held-out labels cannot tell near ones apart."""
VALIDATION = "validation"
STUDENT, PLAIN_CARD = "student", "plain card"


class Distillation(Teaching):
    alpha: Literal["auto"] | Annotated[float, Field(ge=0, le=1e6)]
    validation: float = Field(ge=0, le=0.5)
    """The share of the labelled rows that a trial run holds out."""


@dataclass(frozen=True)
class _Taught:
    task: Task
    labelled: TypedRows
    lesson: Lesson

    def student(self, alpha: float) -> CardRecord:
        """The weights add up to those of the labelled rows, so that the card's counts claim no more than they do."""
        count = self.labelled.total(f"t.{WEIGHT}")
        guided = sum(part.total(f"t.{GUIDE_WEIGHT}") for part in self.lesson.parts)
        shares = 1 / (1 + alpha), alpha / (1 + alpha) * count / guided
        return fit_student(self.task, self.lesson.parts, *shares, self.task.evidence_in(self.labelled))

    def plain_card(self) -> CardRecord:
        return self.task.fit(self.labelled, self.task.evidence_in(self.labelled))

    def side_by_side(
        self, name: str, rows: FetchedRows, student: CardRecord, plain: CardRecord
    ) -> dict[str, Performance]:
        margins = self.lesson.margins(rows) | {
            STUDENT: card_margins(student, rows),
            PLAIN_CARD: card_margins(plain, rows),
        }
        return {model: performance(f"{name}: {model}", rows, each) for model, each in margins.items()}


def distil(task: Task, unlabelled: Source | None, options: Distillation) -> CardRecord:
    if options.alpha == "auto" and not options.validation:
        raise ScorecardError(
            "alpha is chosen on held-out labels, and validation is 0. Give alpha, or a share to hold out."
        )
    others = None if unlabelled is None else task.without_labels(unlabelled, task.labelled.count / task.labelled.rows)
    alpha = ALPHAS[0] if options.alpha == "auto" else options.alpha
    compared = {}
    if options.validation:
        alpha, compared[VALIDATION] = _trial(task, others, options)

    announce("training the teacher on all the labels", 0.55)
    taught = _Taught(task, task.rows, options.teach(task, task.rows, others))
    announce("fitting the student", 0.85)
    card = taught.student(alpha)
    if task.held_out:
        plain = taught.plain_card()
        for name, rows in task.held_out.items():
            compared[name] = taught.side_by_side(name, options.sample_of(rows, task), card, plain)
    training = options.sample_of(task.rows, task)
    figures = [performance(TRAINING, training, card_margins(card, training))]
    figures += [each for models in compared.values() for each in models.values()]

    unlabelled_rows = others.total("1") if others else 0
    notices = [
        f"Taught by {options.describe(task)}, with alpha {alpha:g}, on {task.labelled.rows:,} labelled and "
        f"{unlabelled_rows:,.0f} unlabelled rows. The table's counts and bad rates blend the labels with the teacher's "
        "probabilities; evaluate and report show the labels alone."
    ]
    if options.alpha == "auto" and not alpha:
        notices[0] = (
            f"Teaching did not help: on the validation rows, the plain card's log loss was clearly lower than that of "
            f"any student of {options.describe(task)}. So alpha is 0, and this card is fitted to the labels alone."
        )
    elif task.teacher is None and max(task.labelled.rows, unlabelled_rows) > options.max_rows:
        notices.append(f"The teacher read a sample of at most {options.max_rows:,} (max_rows) of each kind of row.")
    # The spec's samples took no part in choosing alpha, so where there are any, they give the verdict.
    for name in list(task.held_out or compared):
        notices += _verdict(name, compared[name][STUDENT], compared[name][PLAIN_CARD]) if alpha else []
    provenance = {"teacher": options.describe(task), "alpha": f"{alpha:g}", "seed": str(options.seed)}
    provenance |= {"unlabelled": unlabelled.description} if unlabelled else {}
    return as_card_of(task, card, figures, notices, provenance)


def _trial(task: Task, unlabelled: TypedRows | None, options: Distillation) -> tuple[float, dict[str, Performance]]:
    """All three stages without some labels, which then choose alpha and measure each model."""
    announce("training a trial teacher", 0.1)
    held_out, labelled = task.rows.divide(options.validation, options.seed, binary=task.binary)
    taught, rows = _Taught(task, labelled, options.teach(task, labelled, unlabelled)), options.sample_of(held_out, task)
    announce("fitting trial students", 0.35)
    students = {alpha: taught.student(alpha) for alpha in (ALPHAS if options.alpha == "auto" else [options.alpha])}
    margins = {alpha: card_margins(student, rows) for alpha, student in students.items()}
    chosen, *rivals = students
    for alpha in rivals:
        if clearly_better(rows, margins[alpha], than=margins[chosen]):
            chosen = alpha
    plain = taught.plain_card()
    misled = options.alpha == "auto" and clearly_better(rows, card_margins(plain, rows), than=margins[chosen])
    return 0.0 if misled else chosen, taught.side_by_side(VALIDATION, rows, students[chosen], plain)


def _verdict(name: str, student: Performance, plain: Performance) -> list[str]:
    if "gini" not in student.figures or student.figures["gini"] > plain.figures["gini"]:
        return []
    return [
        f"Teaching did not help on the {student.rows:,} {name} rows: the student's Gini is "
        f"{student.figures['gini']:.1%}, and that of the plain card, which fit gives, is {plain.figures['gini']:.1%}."
    ]

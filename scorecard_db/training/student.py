"""A card fitted to labels and guiding probabilities together, by the ordinary trainer."""

from collections.abc import Sequence

from scorecard_db.model.card import CardRecord, Notice, Performance
from scorecard_db.sql import render
from scorecard_db.training.boosting.training_data import Task
from scorecard_db.training.boosting.typed_rows import GUIDE, GUIDE_WEIGHT, LABEL, WEIGHT, TypedRows
from scorecard_db.training.checks import is_default_card

_MOST_EVIDENCE = 1e15


def fit_student(
    task: Task, parts: Sequence[TypedRows], for_label: float, for_guide: float, evidence: float
) -> CardRecord:
    """`for_label` and `for_guide` multiply each row's two weights. `evidence` is that of the labels."""
    first = parts[0]
    blend = render(
        "boost/blend.sql",
        first.engine.dialect,
        parts=[part.relation for part in parts],
        variables=[each.name for each in first.variables],
        label=LABEL,
        label_weight=WEIGHT,
        guide=GUIDE,
        guide_weight=GUIDE_WEIGHT,
        for_label=for_label,
        for_guide=for_guide,
    )
    rows = first.at(f"(\n{blend}\n)")
    if is_default_card(task.spec):
        # The default card has no tests or intervals, and its evidence only sets how much it is smoothed. Guides are
        # smooth already, so they come on top of the labels: to share the labels' evidence would shrink the card twice.
        from_labels = for_label * sum(part.total(f"t.{WEIGHT}") for part in parts)
        evidence = min(evidence * rows.total(f"t.{WEIGHT}") / from_labels, _MOST_EVIDENCE)
    return task.fit(rows, evidence)


def as_card_of(
    task: Task, card: CardRecord, performance: Sequence[Performance], notices: Sequence[str], provenance: dict[str, str]
) -> CardRecord:
    """The card in the user's terms: their target, their spec, and only their labels as evidence."""
    population = {"effective_rows": task.evidence_in(task.rows), "left_out": task.labelled.left_out}
    changes = {
        "target": task.target,
        "population": card.population.model_copy(update=population),
        "dropped": task.dropped | card.dropped,
        "notices": (*(Notice(message=message) for message in notices), *card.notices),
        "performance": tuple(performance),
        "spec": card.spec.model_copy(update={"model": task.spec.model, "weight": task.target.weight}),
        "provenance": card.provenance | provenance,
    }
    return card.model_copy(update=changes)

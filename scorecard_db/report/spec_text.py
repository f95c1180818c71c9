"""A card's spec as a file to edit by hand."""

import shlex

from scorecard_db.model.card import CardRecord
from scorecard_db.report.display import bin_lines
from scorecard_db.spec.toml import to_toml
from scorecard_db.text import printable

_HEADING = """\
{claim}
Edit it, then: scorecard-db {command} {labels} --spec THIS_FILE
The comments show each variable's bins as they were fitted.

Move a cut       change its number in `cuts`
Merge two bins   delete the cut between them, or join their lists in `groups`
Bin afresh       delete the variable's whole table
Drop a variable  take it out of `include`
Pin points       above the first [table], write: constraints = [{{ name = "age", "=" = ["2:10"], unit = "points" }}]"""


def spec_text(model: CardRecord) -> str:
    target, is_plain = model.target, (model.target.bad, model.target.good) == (("1",), ("0",))
    named = [word for side in ("bad", "good") for label in getattr(target, side) for word in (f"--{side}", label)]
    labels = printable(shlex.join(["--target", target.name, *([] if is_plain else named)]))
    command = "rejects ACCEPTED REJECTED" if model.spec.rejects else "fit DATA"
    if model.spec.distillation:
        command = "distill DATA" + " --unlabelled MORE_DATA" * ("unlabelled" in model.provenance)
    heading = _HEADING.format(claim=spec_claim(model), command=command, labels=labels)
    comments = {each.name: bin_lines(each.card) for each in model.segments} or {"": bin_lines(model)}
    return to_toml(model.spec, heading.splitlines(), comments)


def spec_claim(model: CardRecord) -> str:
    """What a fit with the card's spec gives."""
    spec, made_by = model.spec, model.provenance.keys()
    if spec.distillation and spec.distillation.classifier:
        return "This spec fits the card again in Python, if distill is also given the same classifier as its teacher."
    # A card from trees, or one from a file that did not yet record how its outcomes were inferred.
    if not (spec.rejects or spec.distillation) and made_by & {"xgboost", "lightgbm", "teacher", "inference"}:
        return "This spec has the card's bins, but not its points: a fit gives them new points from the labels alone."
    return "This spec fits the card again."

"""A card's spec as a file to edit by hand."""

import shlex

from scorecard_db.model.card import CardRecord
from scorecard_db.report.display import bin_lines
from scorecard_db.spec.toml import to_toml
from scorecard_db.text import printable

_HEADING = """\
This spec fits the card again. Edit it, then: scorecard-db fit DATA {labels} --spec THIS_FILE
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
    return to_toml(model.spec, _HEADING.format(labels=labels).splitlines(), bin_lines(model))

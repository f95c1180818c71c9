"""A boosted model as a person reads it."""

from collections import Counter

from scorecard_db.model.tables import performance_rows
from scorecard_db.model.trees import TreesRecord
from scorecard_db.text import printable, rows_text
from scorecard_db.trees.tree_model import TreeModel


def boosted_text(model: TreesRecord, scoring: TreeModel) -> str:
    scale, target = model.scale, f" for {printable(model.target.name)}" if model.target else ""
    depth = max((len(path) for tree in model.trees for path in tree.paths()), default=0)
    splits = Counter(split.feature for tree in model.trees for split in tree.splits if split)
    variables = [
        [term.name, term.binning.value_type, splits[index], term.binning.ordinary_count]
        for index, term in enumerate(scoring.inputs)
    ]
    parts = [
        f"Boosted model{target}: {len(model.trees):,} trees of depth {depth}, {len(variables):,} variables\n"
        f"{scale.points:g} points at odds of {scale.odds:g}:1, doubling every {scale.pdo:g}; higher is {scale.higher}\n"
        f"Base points: {scoring.base_points:.7g}",
        rows_text(["variable", "type", "splits", "intervals"], variables),
    ]
    if measured := performance_rows(model):
        headings = list(dict.fromkeys(heading for row in measured for heading in row))
        parts.append(rows_text(headings, [[row.get(heading) for heading in headings] for row in measured]))
    if model.dropped:
        parts.append(rows_text(["left off", "reason"], [[name, why] for name, why in model.dropped.items()]))
    return "\n\n".join([*parts, *(printable(notice.message) for notice in model.notices)])

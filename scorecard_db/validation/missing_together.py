"""Columns that are missing in the same rows, as the fields of one bureau record are."""

from collections.abc import Sequence

import numpy as np

from scorecard_db.batches import batched
from scorecard_db.data.sources import Source, TypedColumn
from scorecard_db.data.sums import floats
from scorecard_db.sql import render

TOGETHER = 0.9
"""Of the rows in which either of two columns is missing, the share in which both must be."""
LEAST_CORRELATION = 0.5
"""Two columns that are nearly always missing overlap by chance."""
MOST_PATTERNS = 20_000
"""Where the rows have more different patterns of missing values, the commonest stand for them all."""
_FLAGS_A_NUMBER = 30


def missing_together(source: Source, columns: Sequence[TypedColumn]) -> dict[str, list[str]]:
    """For each of these partly missing columns, the others that go missing with it. It costs one pass."""
    if len(columns) < 2:
        return {}
    packs = batched([(each.sql, each.value_type in ("number", "date")) for each in columns], _FLAGS_A_NUMBER)
    context = {"relation": source.relation, "packs": packs, "limit": MOST_PATTERNS}
    found = source.engine.fetch(render("validate/missing_patterns.sql", source.engine.dialect, **context))
    *numbers, rows = map(floats, found.columns)
    bits = (
        each.astype(np.int32)[:, None] >> np.arange(len(pack), dtype=np.int32)
        for each, pack in zip(numbers, packs, strict=True)
    )
    flags = np.hstack([(each & 1).astype(np.float32) for each in bits])
    both = (flags.T * (rows / rows.sum()).astype(np.float32)) @ flags
    own = both.diagonal()
    spread = np.sqrt(np.clip(own * (1 - own), 0, None))
    overlaps = both >= (TOGETHER - 1e-6) * (own[:, None] + own - both)
    together = overlaps & (both - np.outer(own, own) > LEAST_CORRELATION * np.outer(spread, spread))
    np.fill_diagonal(together, False)
    return {
        each.name: [columns[at].name for at in np.flatnonzero(row).tolist()]
        for each, row in zip(columns, together, strict=True)
    }

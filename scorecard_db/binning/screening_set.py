"""What the screening of a wide table needs, without writing the codes of every candidate for every row.

Each candidate's counts by bin follow from its profile, and are those of all the rows. How the candidates correlate is
measured on a bounded sample. As the working set is, that is drawn by a hash of bin codes, so it is the same in any row
order and on any engine.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scorecard_db.batches import batched
from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.binner import Draft
from scorecard_db.binning.drafting import binned_variables, coded_columns
from scorecard_db.binning.held_codes import code_sql
from scorecard_db.binning.working_set import PRIME, hash_sql
from scorecard_db.bins import MISSING
from scorecard_db.data.sample import Sample
from scorecard_db.data.sums import floats
from scorecard_db.model.matching import Matcher
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.cuts import Cells
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.sql import render

SAMPLE_ROWS = 30_000
HASHED_COLUMNS = 12
COLUMNS_A_STATEMENT = 250
LEAST_DISTINCT = 0.7
"""The share of the sample that must have a hash of its own. Rows with one hash are taken or left together."""


class ScreeningSet(NamedTuple):
    variables: list[BinnedVariable]
    """The candidates whose profile gives their counts."""
    patterns: Patterns
    """It has a column for each draft, counted or not."""
    columns: dict[str, int]


def take_screening_set(drafts: Sequence[Draft], sample: Sample, cells: int) -> ScreeningSet | None:
    """None where too many rows are alike to be sampled. `cells` bounds rows x variables."""
    counts = {column: _counts(draft, sample) for column, draft in enumerate(drafts) if draft.candidate.counted}
    most_even = sorted(counts, key=lambda column: round(float(counts[column][1].max()) / sample.count, 9))
    size = min(SAMPLE_ROWS, cells // len(drafts))
    patterns = _sampled(drafts, [drafts[column] for column in most_even[:HASHED_COLUMNS]], sample, size)
    if patterns is None:
        return None
    variables = binned_variables([drafts[column] for column in counts], sample, counts, {})
    return ScreeningSet(variables, patterns, {draft.candidate.name: at for at, draft in enumerate(drafts)})


def _counts(draft: Draft, sample: Sample) -> Floats:
    """[rows, count or total, code]. What the profile did not count is missing."""
    counted, bins = draft.candidate.counted, draft.bins
    assert counted
    if isinstance(counted, Cells):
        codes = Matcher(bins).positions_of_numbers(counted.highest if bins.closed == "left" else counted.lowest)
        rows = counted.rows
    else:
        codes = np.array(list(map(Matcher(bins).position, counted.values)))
        rows = counted.count * counted.filled_rows / counted.count.sum()
    counts = np.array([np.bincount(codes, each, len(bins.ids)) for each in (rows, counted.count, counted.total)], float)
    left = np.array([sample.rows, sample.count, sample.count * sample.mean]) - counts.sum(axis=1)
    counts[:, bins.ids.index(MISSING)] += left * (left[0] > 0.5)
    return counts


def _fetched_sql(draft: Draft, sample: Sample) -> str:
    """Only bin codes leave a server. Within this process, it is quicker to fetch the values and bin them in Python."""
    (coded,), engine = coded_columns([draft], sample)[:1], sample.source.engine
    if not engine.in_this_process:
        return code_sql(coded, engine.dialect)
    return draft.candidate.column.sql if draft.bins.value_type == "text" else coded.value


def _sampled(drafts: Sequence[Draft], hashed: Sequence[Draft], sample: Sample, size: int) -> Patterns | None:
    engine, is_complete = sample.source.engine, sample.rows <= size
    threshold = 0.0 if is_complete else sample.count / size
    context = {
        "relation": sample.source.relation,
        "hash": hash_sql([code_sql(each, engine.dialect) for each in coded_columns(hashed, sample)], engine.dialect),
        "y": sample.standard_y,
        "w": sample.w,
        "prime": PRIME,
    }
    codes: list[NDArray[np.uint16]] = []
    for some in batched(drafts, COLUMNS_A_STATEMENT):
        values = [_fetched_sql(each, sample) for each in some]
        found = engine.fetch(
            render(
                "train/screening_set.sql", engine.dialect, values=values, threshold=threshold, limit=2 * size, **context
            )
        )
        draw, y, w = (floats(found[name]) for name in ("draw", "y", "w"))
        expected = min(sample.rows, size if sample.target.weight is None else max(len(found), size / 4))
        if len(found) == 2 * size or len(np.unique(draw)) < LEAST_DISTINCT * expected:
            return None
        own = [
            Matcher(each.bins).positions(cells.combine_chunks()).astype(np.uint16)
            if engine.in_this_process
            else floats(cells).astype(np.uint16)
            for each, cells in zip(some, found.columns, strict=False)
        ]
        # The order lines this statement's rows up with those of the others.
        keys: list[NDArray[np.number]] = [*own, w, y, draw]
        order = np.lexsort(keys)
        codes += [each[order] for each in own]
    weight, sizes = np.maximum(w[order], threshold), [len(each.bins.ids) for each in drafts]
    return Patterns(codes, sizes, {}, weight / weight.sum(), y[order], loss=sample.loss, complete=False)

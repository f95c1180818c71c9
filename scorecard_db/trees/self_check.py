"""Comparing our reading of a booster with the booster's own predictions, so that a new format cannot misscore."""

import math

import numpy as np

from scorecard_db.errors import ScorecardError
from scorecard_db.model.trees import Feature, Split, TreesRecord
from scorecard_db.numerics.arrays import Floats
from scorecard_db.trees.saved_booster import SavedBooster

_PROBE_ROWS = 1_000
_TOLERANCE = 1e-3
"""In log-odds. XGBoost adds in 32 bits, and a thousand trees can be off by a tenth of this."""
_LARGEST_MARGIN = 20
"""Past it, a probability no longer gives the log-odds to that tolerance."""
_LARGEST_VALUE = 3e38


def check_against_booster(record: TreesRecord, saved: SavedBooster, rounds: int) -> None:
    """Refuse unless both give the same log-odds on seeded rows of thresholds, their neighbours and categories."""
    random = np.random.default_rng(0)
    by_feature = zip(record.features, record.splits_by_feature(), strict=True)
    columns = [random.choice(_probe_values(feature, splits), _PROBE_ROWS) for feature, splits in by_feature]
    theirs = saved.own_margins(np.column_stack(list(map(_as_booster_reads, record.features, columns))), rounds)
    ours = _margins(record, columns)
    gaps = np.abs(theirs.clip(-_LARGEST_MARGIN, _LARGEST_MARGIN) - ours.clip(-_LARGEST_MARGIN, _LARGEST_MARGIN))
    if wrong := np.count_nonzero(~(gaps <= _TOLERANCE)):
        raise ScorecardError(
            f"our reading of {saved.what} differs from its own predictions on {wrong:,} of {_PROBE_ROWS:,} probe rows, "
            f"by up to {gaps.max():.3g} in log-odds. It uses something in {saved.library} that we do not reproduce. "
            "Upgrade scorecard_db, or train plain boosted trees."
        )


def _probe_values(feature: Feature, splits: list[Split]) -> list[float]:
    """Numbers, or positions among the categories. About one in ten is missing."""
    if feature.categories is not None:
        values = list(map(float, range(len(feature.categories))))
    else:
        edges = sorted({split.boundary for split in splits if split.boundary is not None})
        beside = [value for edge in edges for value in (edge, math.nextafter(edge, -math.inf))]
        values = [value for value in (0.0, *beside, *(feature.missing_range or ())) if abs(value) < _LARGEST_VALUE]
    return [*values, *[math.nan] * (1 + len(values) // 10)]


def _as_booster_reads(feature: Feature, column: Floats) -> Floats:
    """A category's code is its position, unless the categories are the booster's codes themselves."""
    if feature.unseen == "missing":
        return column
    codes = np.array([*(feature.categories or ()), math.nan], dtype=float)
    return np.asarray(codes[np.nan_to_num(column, nan=-1).astype(int)])


def _margins(record: TreesRecord, columns: list[Floats]) -> Floats:
    """Each row's log-odds, by walking the trees. The tables of points would take far longer to build."""
    goes_right = {}
    for split in record.splits():
        column, (low, high) = columns[split.feature], record.features[split.feature].missing_range or (0, 0)
        present = np.isin(column, split.codes) if split.boundary is None else column >= split.boundary
        goes_right[split] = np.where(np.isnan(column) | (low <= column) & (column < high), split.missing_right, present)
    margins = np.full(_PROBE_ROWS, record.base_margin)
    for tree in record.trees:
        waiting = [np.arange(_PROBE_ROWS)]
        for node, value in zip(tree.splits, tree.values, strict=True):
            rows = waiting.pop()
            if node is None:
                margins[rows] += value
            else:
                right = goes_right[node][rows]
                waiting += [rows[right], rows[~right]]
    return margins

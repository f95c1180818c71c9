"""A booster splits on category codes. These functions restate its splits in terms of the values in a user's column."""

from collections.abc import Iterable, Mapping, Set

import numpy as np

from scorecard_db.errors import ScorecardError
from scorecard_db.model.trees import Split
from scorecard_db.trees.saved_booster import FeatureReading


def listed_categories(name: str, listed: object) -> list[object]:
    """A feature's categories as plain Python values, in the order of their codes."""
    if isinstance(listed, str | Mapping | Set) or not isinstance(listed, Iterable):
        raise ScorecardError(f"the categories of {name!r} must be a list, in the order of their codes.")
    return [value.item() if isinstance(value, np.generic) else value for value in listed]


def named_categories(name: str, values: list[object], splits: list[Split]) -> FeatureReading:
    """A column that holds the categories themselves. An unseen one goes where a missing value goes."""
    if any(code >= len(values) for split in splits for code in split.codes):
        raise ScorecardError(f"the booster splits {name!r} on more categories than the {len(values)} listed. List all.")
    if "" in values and any((values.index("") in split.codes) != split.missing_right for split in splits):
        raise ScorecardError(
            f"the booster tells the category '' of {name!r} from a missing value, which files and several engines "
            "cannot. Train it again with '' as missing, or under another name."
        )
    if values and all(isinstance(value, bool) for value in values):
        return {"value_type": "boolean", "categories": [str(value).lower() for value in values]}, splits
    if all(isinstance(value, str) for value in values):
        return {"value_type": "text", "categories": values}, splits
    return {"categories": [float(value) if isinstance(value, int) else value for value in values]}, splits


def bare_codes(splits: list[Split]) -> FeatureReading:
    """A column that holds the booster's codes. Those that no split lists go left, and may be any share of the rows."""
    codes = sorted({code for split in splits for code in split.codes})
    position = {code: index for index, code in enumerate(codes)}
    recoded = [split._replace(codes=tuple(position[code] for code in split.codes)) for split in splits]
    return {"categories": [float(code) for code in codes], "unseen": "left", "unseen_share": 1}, recoded


def on_codes(splits: list[Split], count: int) -> list[Split]:
    """Splits at boundaries as splits on categories, for a booster that treated the codes 0 to count - 1 as numbers."""
    return [
        split
        if split.boundary is None
        else split._replace(boundary=None, codes=tuple(code for code in range(count) if code >= split.boundary))
        for split in splits
    ]


def with_missing_code(splits: list[Split], code: int) -> list[Split]:
    """The same splits, with this category going wherever a missing value goes."""
    return [
        split._replace(codes=tuple(sorted({*split.codes, code} if split.missing_right else {*split.codes} - {code})))
        for split in splits
    ]

"""A booster's features: their names, their types, and the categories behind XGBoost's codes."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from scorecard_db.documents import validated
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.model.trees import Feature, Split
from scorecard_db.trees.thresholds import as_float32, rounding_to
from scorecard_db.trees.xgboost_file import SavedBooster, SavedCategories

Described = tuple[dict[str, Any], list[Split]]
"""Some fields of a feature, and its splits in terms of them."""


def features_of(
    saved: SavedBooster,
    splits: Sequence[Split],
    names: Sequence[str] | None,
    categories: Mapping[str, Sequence[Any]],
    reasons: Mapping[str, str],
    missing: float | None,
) -> tuple[list[Feature], dict[Split, Split]]:
    """The features, and each of XGBoost's splits in terms of them."""
    names = _names(saved, names)
    for option, given in {"categories": categories, "reasons": reasons}.items():
        if not isinstance(given, Mapping):
            raise ScorecardError(f"{option}= is a {type(given).__name__}. Give a dict by the features' names.")
        if unknown := [str(name) for name in given if name not in names]:
            raise ScorecardError(f"{option}= names {unknown[0]!r}, which is no feature. {suggest(unknown[0], names)}")
    by_feature: list[list[Split]] = [[] for _ in names]
    for split in splits:
        if split.feature >= len(names):
            raise ScorecardError(f"{saved.what} splits on a feature past its {len(names)}. It is damaged.")
        by_feature[split.feature].append(split)
    marker = _marker(saved.missing if missing is None else missing)
    kinds = dict(enumerate(saved.learner.feature_types))
    features = []
    recoded: dict[Split, Split] = {}
    for index, (name, own) in enumerate(zip(names, by_feature, strict=True)):
        if kinds.get(index) == "c" or any(split.boundary is None for split in own):
            listed = categories[name] if name in categories else _stored_categories(saved, index, name)
            fields, changed = _coded(own, marker) if listed is None else _categorical(name, listed, own, marker)
        elif name in categories:
            raise ScorecardError(f"categories= names {name!r}, which the booster splits as a number. Leave it out.")
        elif kinds.get(index) == "i" and marker not in (0, 1) and all(map(_suits_a_flag, own)):
            fields, changed = _boolean(own)
        else:
            fields, changed = {"missing_range": None if marker is None else rounding_to(marker)}, own
        fields |= {"name": name, "reason": reasons.get(name, name)}
        features.append(validated(Feature, fields, f"the feature {name[:80]!r} of {saved.what}"))
        recoded |= dict(zip(own, changed, strict=True))
    return features, recoded


def _names(saved: SavedBooster, given: Sequence[str] | None) -> list[str]:
    count = saved.learner.learner_model_param.num_feature
    stored = saved.learner.feature_names
    names = [str(name) for name in given] if given is not None else stored or [f"f{index}" for index in range(count)]
    if len(names) != count:
        raise ScorecardError(f"{saved.what} has {count} features, and {len(names)} names. Give features= one for each.")
    if names != stored and sorted(names) == sorted(stored):
        raise ScorecardError(
            f"features= lists the booster's own names in another order, which would swap them. Leave it out, "
            f"or keep the order: {', '.join(stored)[:300]}."
        )
    return names


def _marker(missing: Any) -> float | None:
    if missing is None or (isinstance(missing, Real) and math.isnan(missing)):
        return None
    if not isinstance(missing, Real) or not math.isfinite(as_float32(float(missing))):
        raise ScorecardError(f"missing= is {missing!r:.40}. Give the finite number that marked a gap in training.")
    return float(missing)


def _stored_categories(saved: SavedBooster, index: int, name: str) -> Sequence[Any] | None:
    """None if the booster was trained on the codes themselves."""
    booster = saved.learner.gradient_booster
    model = (booster.gbtree or booster).model
    stored = model.cats if model else None
    remedy = f"Pass categories={{{name!r}: [...]}} (--categories), in the order of their codes in training."
    if stored is None:
        raise ScorecardError(f"{saved.what} does not name the categories of {name!r}: XGBoost does from 3.1. {remedy}")
    if index >= len(stored.enc) or not (stored.enc[index].values or stored.enc[index].offsets):
        return None
    return _decoded(stored.enc[index], name, remedy)


def _decoded(stored: SavedCategories, name: str, remedy: str) -> Sequence[Any]:
    if stored.offsets is None:
        return stored.values
    # XGBoost counts pandas' characters and stores that many bytes, which shifts and cuts the names.
    if not all(0 <= byte < 128 for byte in stored.values):
        raise ScorecardError(f"XGBoost garbles categories that are not ASCII, as some of {name!r} are. {remedy}")
    if stored.offsets[-1] != len(stored.values) or stored.offsets != sorted(stored.offsets):
        raise ScorecardError(f"the booster's list of the categories of {name!r} is damaged. {remedy}")
    text = bytes(stored.values).decode()
    return [text[start:end] for start, end in pairwise(stored.offsets)]


def _categorical(name: str, listed: object, splits: list[Split], marker: float | None) -> Described:
    if isinstance(listed, str | Mapping | Set) or not isinstance(listed, Iterable):
        raise ScorecardError(f"the categories of {name!r} must be a list, in the order of their codes.")
    values = [value.item() if isinstance(value, np.generic) else value for value in listed]
    if any(code >= len(values) for split in splits for code in split.codes):
        raise ScorecardError(f"the booster splits {name!r} on more categories than the {len(values)} listed. List all.")
    if "" in values and any((values.index("") in split.codes) != split.missing_right for split in splits):
        raise ScorecardError(
            f"the booster tells the category '' of {name!r} from a missing value, which files and several engines "
            "cannot. Train it again with '' as missing, or under another name."
        )
    if marker is not None and marker in range(len(values)):
        splits = _with_missing_code(splits, int(marker))
    if values and all(isinstance(value, bool) for value in values):
        return {"value_type": "boolean", "categories": [str(value).lower() for value in values]}, splits
    if all(isinstance(value, str) for value in values):
        return {"value_type": "text", "categories": values}, splits
    return {"categories": [float(value) if isinstance(value, int) else value for value in values]}, splits


def _coded(splits: list[Split], marker: float | None) -> Described:
    """The column holds XGBoost's codes. Those that no split lists go left, and may be any share of the rows."""
    if marker is not None:
        splits = _with_missing_code(splits, marker)
    codes = sorted({code for split in splits for code in split.codes})
    position = {code: index for index, code in enumerate(codes)}
    recoded = [split._replace(codes=tuple(position[code] for code in split.codes)) for split in splits]
    return {"categories": [float(code) for code in codes], "unseen": "left", "unseen_share": 1}, recoded


def _with_missing_code(splits: list[Split], code: Any) -> list[Split]:
    return [
        split._replace(codes=tuple(sorted({*split.codes, code} if split.missing_right else {*split.codes} - {code})))
        for split in splits
    ]


def _suits_a_flag(split: Split) -> bool:
    """The type "i" means an indicator, and some give it to integers. Just past 2 is how a flag is split from gaps."""
    return split.boundary is not None and (-1 < split.boundary <= 1 or 2 < split.boundary < 2.001)


def _boolean(splits: list[Split]) -> Described:
    recoded = [
        split._replace(boundary=None, codes=tuple(code for code in (0, 1) if code >= (split.boundary or 0)))
        for split in splits
    ]
    return {"value_type": "boolean", "categories": ["false", "true"]}, recoded

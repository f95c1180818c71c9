"""The parts of XGBoost's JSON that we read, and how to get it from a model or a file."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from scorecard_db.documents import parse_json, validated, within_nesting
from scorecard_db.errors import ScorecardError, import_extra
from scorecard_db.files import read_text
from scorecard_db.limits import MAX_CARD_BYTES, MAX_CATEGORIES, MAX_TREES, MAX_VARIABLES

Index = Annotated[int, Field(ge=0, lt=2**32)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class SavedTree(_Part):
    """Arrays by node. A leaf has the left child -1, and its value among the split conditions."""

    left_children: list[int]
    right_children: list[int]
    split_indices: list[Index]
    split_conditions: list[float]
    default_left: list[bool]
    sum_hessian: list[float]
    categories: list[Index] = []
    categories_nodes: list[Index] = []
    categories_segments: list[Index] = []
    categories_sizes: list[Index] = []


class SavedCategories(_Part):
    """Whole numbers, or with offsets the signed bytes of text, laid out as in Arrow."""

    offsets: list[Index] | None = Field(None, max_length=MAX_CATEGORIES + 1)
    values: list[Annotated[int, Field(ge=-(2**63), lt=2**64)]]


class _Encodings(_Part):
    enc: list[SavedCategories] = []


class _Trees(_Part):
    trees: list[SavedTree] = Field([], max_length=MAX_TREES)
    cats: _Encodings | None = None
    gbtree_model_param: dict[str, Index] = {}


class GradientBooster(_Part):
    name: str
    model: _Trees | None = None
    gbtree: "GradientBooster | None" = None
    """DART keeps its trees here, and a weight for each."""
    weight_drop: list[float] | None = None


class _Parameters(_Part):
    base_score: str
    num_feature: int = Field(ge=1, le=MAX_VARIABLES)
    num_target: int = 1


class _Objective(_Part):
    name: str


class _Attributes(_Part):
    best_iteration: Index | None = None
    scikit_learn: str | None = None


class Learner(_Part):
    attributes: _Attributes = Field(default_factory=_Attributes)
    feature_names: list[str] = []
    feature_types: list[str] = []
    gradient_booster: GradientBooster
    learner_model_param: _Parameters
    objective: _Objective


class _Document(_Part):
    learner: Learner
    version: list[Index] = Field([], max_length=3)


class SavedBooster(NamedTuple):
    learner: Learner
    version: str
    what: str
    """Its name in a refusal."""
    stops_at_best: bool
    """The scikit-learn wrapper predicts with the rounds up to the best, and a Booster with all."""
    missing: float | None
    """The wrapper's marker of a missing value, which its file does not keep."""


def saved_booster(model: Any) -> SavedBooster:
    is_file, is_wrapper = isinstance(model, str | os.PathLike), hasattr(model, "get_booster")
    what = f"the booster file {os.fspath(model)!r}" if is_file else "the booster"
    if is_file and Path(model).suffix.lower() != ".ubj":
        content = parse_json(read_text(model, "booster file", MAX_CARD_BYTES), what)
    elif isinstance(model, Mapping):
        content = within_nesting(dict(model), what)
    elif is_file or is_wrapper or hasattr(model, "save_raw"):
        content = _through_xgboost(model, what)
    else:
        raise ScorecardError(
            f"a {type(model).__name__} is not an XGBoost model. Pass a Booster, an XGBClassifier, or its JSON file."
        )
    if not isinstance(content, dict) or "learner" not in content:
        raise ScorecardError(
            f"{what} is not a saved XGBoost model. Write it with save_model('model.json'): a dump lacks the base score."
        )
    document = validated(_Document, content, what)
    from_wrapper = document.learner.attributes.scikit_learn is not None and not hasattr(model, "save_raw")
    version = ".".join(map(str, document.version))
    missing = model.missing if is_wrapper else None
    return SavedBooster(document.learner, version, what, is_wrapper or from_wrapper, missing)


def _through_xgboost(model: Any, what: str) -> Any:
    try:
        if isinstance(model, str | os.PathLike):
            model = import_extra("xgboost", "boost").Booster(model_file=model)
        booster = model.get_booster() if hasattr(model, "get_booster") else model
        return json.loads(booster.save_raw("json"))
    except ValueError as error:
        reason = str(error).partition("\n")[0][:300]
        raise ScorecardError(f"XGBoost cannot give {what} as JSON: {reason}. Pass a trained model.") from error

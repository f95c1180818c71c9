"""The layout of LightGBM's text model: a header, a block of `key=value` lines for each tree, and the parameters."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from scorecard_db.documents import parse_json, validated
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_CATEGORIES, MAX_TREES, MAX_VARIABLES

_SPACED = BeforeValidator(lambda line: line.split(" ") if line else [])
Words = Annotated[list[str], _SPACED]
Numbers = Annotated[list[float], _SPACED]
Integers = Annotated[list[int], _SPACED]
Counts = Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], _SPACED]

_HARMLESS = {
    *("tree", "label_index", "max_feature_idx", "monotone_constraints", "tree_sizes"),
    *("Tree", "num_cat", "split_gain", "internal_value", "internal_weight", "shrinkage"),
}
"""Keys that we do not read, and that are known to change no prediction. The leaves hold the shrinkage already."""


class _Block(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, extra="allow")


class LightgbmTree(_Block):
    """Arrays by split and by leaf. A child that is negative is a leaf: -1 is the first."""

    num_leaves: int = Field(ge=1)
    split_feature: Counts = []
    threshold: Numbers = []
    """For a split on categories, the position of its set among `cat_boundaries`."""
    decision_type: Annotated[list[Annotated[int, Field(ge=0, lt=12)]], _SPACED] = []
    """Bit 0: on categories. Bit 1: missing values go left. The two above: which values are missing."""
    left_child: Integers = []
    right_child: Integers = []
    internal_count: Counts = []
    leaf_value: Numbers
    leaf_weight: Numbers = []
    leaf_count: Counts = []
    cat_boundaries: Counts = []
    cat_threshold: Counts = []
    """The sets of categories that go left, as bits of 32-bit words."""
    is_linear: bool = False


class LightgbmParameters(BaseModel):
    """LightGBM's training parameters. They change no prediction, and tell how the classes were weighted."""

    boosting: str = "gbdt"
    learning_rate: float = Field(0.1, gt=0)
    boost_from_average: bool = True
    is_unbalance: bool = False
    scale_pos_weight: float = Field(1, gt=0)
    pos_bagging_fraction: float = 1
    neg_bagging_fraction: float = 1
    bagging_freq: int = 0
    categorical_feature: str = ""


class LightgbmDocument(_Block):
    version: str
    objective: str = "custom"
    num_class: int
    num_tree_per_iteration: int = 1
    average_output: str | None = None
    """Present in a random forest, whose trees are averaged."""
    feature_names: Words = Field(min_length=1, max_length=MAX_VARIABLES)
    feature_infos: Words
    """For each feature, its range as [low:high], its category codes as 0:2:1, or none if it was constant."""
    trees: list[LightgbmTree] = Field(max_length=MAX_TREES)
    parameters: LightgbmParameters
    pandas_categorical: list[Annotated[list[Any], Field(max_length=MAX_CATEGORIES)]] | None = None
    """The categories of each pandas column that had some, in order, but without the columns' names."""

    def unknown_keys(self) -> list[str]:
        return [key for block in (self, *self.trees) for key in block.model_extra or () if key not in _HARMLESS]


def parse_lightgbm(text: str, what: str) -> LightgbmDocument:
    """Parse LightGBM's text format. `what` names the model in a refusal."""
    body, ending, tail = text.replace("\r\n", "\n").partition("\nend of trees\n")
    if not ending or ("\nparameters:\n" in tail and "\nend of parameters" not in tail):
        raise ScorecardError(f"{what} is cut short. Save it again from LightGBM.")
    header, *trees = (
        dict(line.partition("=")[::2] for line in block.split("\n") if line) for block in re.split("\n(?=Tree=)", body)
    )
    if "tree_sizes" in header and len(header["tree_sizes"].split()) != len(trees):
        raise ScorecardError(f"{what} lacks some of its trees, or repeats them. Save it again from LightGBM.")
    categories = re.search(r"(?m)^pandas_categorical:(.*)", tail)
    parts = {
        "trees": trees,
        "parameters": dict(re.findall(r"(?m)^\[(\w+): (.*)\]$", tail)),
        "pandas_categorical": categories and parse_json(categories[1], f"the list of categories in {what}"),
    }
    return validated(LightgbmDocument, header | parts, what)

"""A fitted card: everything that scoring, monitoring and a report need, and no rows."""

from typing import Annotated, Literal, Self

from pydantic import Field, PlainSerializer, model_validator

from scorecard_db.limits import MAX_SEGMENT_CARDS, MAX_VARIABLES
from scorecard_db.losses import Loss
from scorecard_db.model.calibration import FittedRecord
from scorecard_db.model.variable import Variable
from scorecard_db.records import Record
from scorecard_db.spec import Scale, Spec
from scorecard_db.spec.options import Encoding, Shape

SavedSpec = Annotated[
    Spec, PlainSerializer(lambda spec: spec.model_dump(mode="json", by_alias=True, exclude_unset=True))
]
"""A spec that saves only its given keys. A variable inherits the others, so writing defaults would change it."""


class Target(Record):
    name: str
    kind: Literal["binary", "fractional", "continuous"]
    bad: tuple[str, ...] = ()
    """The labels of a binary target, trimmed and in lower case. `data.target` matches them."""
    good: tuple[str, ...] = ()
    weight: str | None = None
    weight_kind: Literal["frequency", "sampling"] = "frequency"
    """Frequency weights are counts of rows. With sampling weights, the rows count as their effective sample size."""


class Bin(Record):
    id: int
    rows: int
    count: float
    """The sum of its rows' weights."""
    bad: float
    """The weighted sum of the target."""
    woe: float
    iv: float
    weight: float
    points: float
    points_interval: tuple[float, float] | None = None
    """Under `dummy`, the 95% interval of fitted points."""
    treatment: Literal["fit", "neutral", "worst", "cap", "joined"] = "fit"
    joined_to: int | None = None
    """A joined bin keeps its own counts here. Its WOE, weight and points are those of the pooled bin."""
    constraint: str = ""
    binds: bool = False
    reason: str | None = None
    """Its own wording of the reason, in place of the characteristic's."""


class Characteristic(Variable):
    """A variable on a card, with each bin's counts and points."""

    description: str | None = None
    bins: tuple[Bin, ...]
    """In the order of `binning.ids`."""
    slope: float | None = None
    """Under `raw`, a value in bin 0 scores that bin's points plus slope x value."""
    baseline: float = 0
    """The points that reason codes measure a shortfall from."""
    mean_points: float = 0
    reason: str
    """The wording of its reason. It is empty for a characteristic that is never given as one."""
    shape: Shape = "none"
    contribution: float | None = None
    """The rise in mean loss if the variable is left out and the others are fitted again."""
    vif: float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [bin.id for bin in self.bins] != self.binning.ids:
            raise ValueError(f"the bins of {self.name!r} do not match its cuts, groups and special codes")
        return self

    @property
    def shared_reasons(self) -> tuple[str, ...]:
        """The wordings that share a crossed characteristic's shortfall equally, unless it has wordings of its own."""
        is_shared = self.reason == self.name and not any(bin.reason for bin in self.bins)
        return tuple(axis.reason for axis in self.cross) if self.cross and is_shared else ()

    @property
    def meaning(self) -> str:
        """Its description and how it is derived, as far as it has either."""
        derivation = f"Derived as {self.expression.described()}" if self.expression else ""
        return ". ".join(filter(None, [(self.description or "").removesuffix("." if derivation else ""), derivation]))

    @property
    def iv(self) -> float:
        return sum(bin.iv for bin in self.bins)


class Coefficient(Record):
    term: str
    estimate: float
    std_error: float | None = None
    statistic: float | None = None
    """z under the logistic loss, t under the linear."""
    p_value: float | None = None
    p_value_bins: float | None = None
    """Under `woe`, the same chi-square on bins - 1 degrees of freedom."""


class Step(Record):
    step: int
    action: Literal["enter", "remove", "keep"]
    variable: str
    statistic: float | None
    p_value: float | None = None
    p_value_bins: float | None = None
    reason: str | None = None


class LeftOff(Record):
    """The figures of a candidate that was binned, and is not on the card."""

    iv: float
    """On its own, less what chance would give its bins."""
    challenger: str | None = None
    """The variable on the card that is most like it."""
    correlation: float | None = None


class Notice(Record):
    variable: str | None = None
    message: str


class Edit(Record):
    """One change that a person made in the editor."""

    action: str
    """The editor's method, such as "merge"."""
    variable: str | None = None
    change: str
    """What it did, in words."""
    note: str = ""
    sample: str
    """The sample that `before` and `after` are measured on: a held-out one, if the fit has any."""
    before: float | None = None
    after: float | None = None
    """The card's Gini, or its R squared under the linear loss."""


class Performance(Record):
    """Headline figures on one sample, such as `gini` and `ks`, or `r2` and `rmse`."""

    sample: str
    rows: int
    figures: dict[str, float]
    other_model: bool = False
    """The figures are those of a model to compare with, such as the plain card or the teacher."""

    def ranking_only(self) -> Self:
        """A copy without log loss and Brier score, which depend on the level of the probabilities."""
        figures = {name: value for name, value in self.figures.items() if name not in ("log_loss", "brier")}
        return self if self.other_model else self.model_copy(update={"figures": figures})


class Population(Record):
    """The training rows, in summary."""

    rows: int
    count: float
    bad: float
    effective_rows: float
    left_out: dict[str, int] = Field(default_factory=dict)
    """Rows by the reason that they were left out."""
    score_cuts: tuple[float, ...]
    """About the deciles of the score, closed on the left."""
    score_counts: tuple[float, ...]
    """The weighted count of each band."""
    score_levels: tuple[tuple[float, float, float], ...] = ()
    """Each score with its weighted count and bads, from `ScoreCounts.levels`. Format 1 did not record them."""


class Pair(Record):
    """Two variables that interact."""

    first: str
    second: str
    chi_square: float
    """Of their best table of four cells, on the card's residuals in the working set."""
    beyond_chance: bool
    """Whether that is more than the best of so many pairs of noise would reach."""


class SegmentCard(Record):
    """One segment of a segmented card."""

    name: str
    card: "CardRecord"


class CardRecord(FittedRecord):
    kind: Literal["card"] = "card"
    target: Target
    loss: Loss
    encoding: Encoding
    scale: Scale
    """Under the linear loss, points are in the target's units and the scale is not used."""
    intercept: float
    """After centring, in the units of the bins' weights."""
    base_points: float
    variables: tuple[Characteristic, ...] = Field(max_length=MAX_VARIABLES)
    segments: tuple[SegmentCard, ...] = Field((), max_length=MAX_SEGMENT_CARDS)
    """With segments, the one entry of `variables` is the segment itself, whose points are these cards' base points."""
    population: Population
    coefficients: tuple[Coefficient, ...] = ()
    steps: tuple[Step, ...] = ()
    dropped: dict[str, str] = Field(default_factory=dict)
    """Each candidate that is not on the card, with the reason."""
    left_off: dict[str, LeftOff] = Field(default_factory=dict)
    correlations: tuple[tuple[float, ...], ...] = ()
    """Between the variables' points. Row i has those with the variables before the i-th."""
    strongest_pair: Pair | None = None
    """For a card that was fitted without `max_pairs`."""
    notices: tuple[Notice, ...] = ()
    performance: tuple[Performance, ...] = ()
    edits: tuple[Edit, ...] = ()
    """The changes made in the editor since the fit, oldest first."""
    spec: SavedSpec
    """Pinned: it fits this card again."""
    provenance: dict[str, str] = Field(default_factory=dict)
    """What a validator needs to reproduce the fit: source, engine, solver, versions."""

    @property
    def higher_is_safer(self) -> bool:
        return self.loss.has_classes and self.scale.higher == "safer"

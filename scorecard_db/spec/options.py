"""The tables of a spec. docs/spec.md says what each key does."""

from collections.abc import Collection
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictInt, field_validator, model_validator

from scorecard_db.documents import validated
from scorecard_db.limits import (
    MAX_BINS,
    MAX_CONSTRAINTS,
    MAX_PAIRS,
    MAX_SEGMENT_CARDS,
    MAX_SPECIAL_CODES,
    MAX_VARIABLES,
)
from scorecard_db.losses import LOGISTIC, Loss
from scorecard_db.records import Record
from scorecard_db.spec.checks import Checks, Documentation
from scorecard_db.spec.constraints import Constraint
from scorecard_db.spec.crossing import Bands, Cell, PooledCodes
from scorecard_db.spec.holdout import Holdout
from scorecard_db.spec.reading import ReadOptions
from scorecard_db.spec.scale import Scale
from scorecard_db.spec.segments import Segment, check_segments, overridden
from scorecard_db.spec.teaching import Distillation, RejectInference

Encoding = Literal["dummy", "woe", "raw"]
Period = Literal["month", "quarter", "year"]
Solver = Literal["auto", "newton", "lbfgs", "barrier", "sqp"]
Shape = Literal["auto", "monotone", "increasing", "decreasing", "peak", "valley", "none"]
Treatment = Literal["fit", "neutral", "worst", "cap"] | Annotated[StrictInt, Field(ge=0)]
"""For a missing, special or other bin. A number is the ordinary bin that it joins."""
Strength = Annotated[float, Field(ge=0, le=1e15)]
Wording = Annotated[str, Field(min_length=1)]


class ModelOptions(Record):
    encoding: Encoding = "dummy"
    loss: Loss = LOGISTIC
    solver: Solver = "auto"
    penalty: Literal["auto"] | Strength = "auto"
    signs: Literal["own", "free"] = "own"
    """Whether points must follow each variable's own risk. Other models than the default card do so only if asked."""
    worst: Literal["in_fit", "after_fit"] = "in_fit"
    """Whether the fit allows for the bins that are to score worst."""
    weights: Literal["frequency", "sampling"] = "sampling"
    """Left out, a table of rates and whole counts has frequency weights."""
    effective_rows: float | None = Field(None, ge=1, le=1e15)
    """The table's effective sample size, where its weights do not say."""
    working_set: int = Field(20_000_000, ge=1_000, le=1_000_000_000)
    """The most cells (patterns x variables) that Python holds. Past it, passes in SQL finish the fit."""


class Binning(Record):
    method: Literal["optimal", "quantile", "width"] = "optimal"
    max_bins: int = Field(8, ge=1, le=MAX_BINS)
    min_share: float = Field(0.01, ge=0, le=0.5)
    min_rows: float = Field(20, ge=0)
    """A missing, special or other bin with fewer rows is thin: it has no weight of its own."""
    thin: Literal["nearest", "neutral"] = "nearest"
    """A thin bin follows the bin that its rows resemble, and an empty one scores worst; or both get 0 points."""
    min_step: float = Field(3, ge=0, le=1_000)
    """The least difference between neighbouring bins of the default card, in points at a pdo of 20."""
    shape: Shape = "auto"
    closed: Literal["left", "right"] = "left"
    ignore_case: bool = True
    """Spellings that differ only in letter case are one category, unless `groups` tells them apart."""
    missing: Treatment = "fit"
    other: Treatment = "fit"
    special: tuple[Cell | PooledCodes, ...] | None = Field(None, max_length=MAX_SPECIAL_CODES)
    """Codes with bins of their own, besides those that are detected. An empty list turns detection off."""
    special_points: Treatment | tuple[Treatment, ...] = "fit"
    """One treatment for every special bin, or one for each entry of `special`."""
    special_labels: dict[str, str] = Field(default_factory=dict, max_length=MAX_SPECIAL_CODES)
    """What each code means, for its bin's label."""

    @model_validator(mode="after")
    def _check_special(self) -> Self:
        if isinstance(self.special_points, tuple) and len(self.special_points) != len(self.special or ()):
            raise ValueError("special_points needs one entry for each special code")
        return self


class VariableOptions(Binning):
    expression: str | None = Field(None, min_length=1)
    """Derives the variable from columns, in a small subset of SQL."""
    cross: tuple[str, str] | None = None
    """Makes it a small table on these two variables."""
    bands: tuple[Bands, Bands] | None = None
    """The table's rows and columns. Without them, the fit chooses."""
    type: Literal["numeric", "categorical"] | None = None
    cuts: tuple[float | date, ...] | None = Field(None, max_length=MAX_BINS - 1)
    groups: tuple[tuple[Cell, ...], ...] | None = Field(None, max_length=MAX_BINS)
    order: tuple[Cell, ...] | None = Field(None, min_length=1, max_length=MAX_BINS)
    """Its categories from first to last. Only neighbours merge, and shapes apply."""
    turn: float | date | str | None = None
    """A value or an ordered category in the bin where a peak or valley turns. Without it, the rows decide."""
    protect_from: float | None = None
    """Each bin that holds this value or more has at least the points of every bin below it."""
    center: bool = True
    smoothing: Strength | None = None
    """The variable's own penalty, which `penalty = "auto"` otherwise chooses."""
    frozen: tuple[Annotated[float, Field(ge=-1e12, le=1e12)], ...] | None = None
    """Its bins' weights, in the order of the card's table. The fit takes them as given."""
    description: str | None = None
    """What the variable means, for the card and the report."""
    reason: str | Literal[False] | None = None
    """The wording of its reason. Variables with the same wording form one reason. False is never to give it as one."""
    bin_reasons: dict[Annotated[str, Field(pattern=r"^-?[0-9]{1,4}$")], Wording] = Field(default_factory=dict)
    """By bin id, a wording in place of `reason`."""

    @field_validator("cuts", mode="before")
    @classmethod
    def _without_infinite_ends(cls, cuts: Any) -> Any:
        """Other tools list the outer edges too, which every variable has."""
        if isinstance(cuts, str | bytes | dict) or not isinstance(cuts, Collection):
            return cuts
        edges = list(cuts)
        ends = [str(edge).lower().replace("infinity", "inf").lstrip("+") for edge in edges[:1] + edges[-1:]]
        return edges[ends[:1] == ["-inf"] : len(edges) - (ends[1:] == ["inf"])]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.cuts is not None and (self.groups is not None or self.type == "categorical"):
            raise ValueError("cuts are for a numeric variable, groups for a categorical one: give one of them")
        if self.groups is not None and self.type == "numeric":
            raise ValueError("groups are for a categorical variable: give cuts instead")
        for_one = ("expression", "type", "cuts", "groups", "order", "special", "shape", "turn", "protect_from")
        if self.cross and (
            misplaced := [
                key
                for key in for_one
                if key in self.model_fields_set and getattr(self, key) not in (None, "auto", "none")
            ]
        ):
            raise ValueError(f"a cross takes no {misplaced[0]}: give that to one of its variables, or give it bands")
        if self.bands and not self.cross:
            raise ValueError("bands are for a cross: name its two variables in cross")
        if self.order is not None and (self.cuts is not None or self.type == "numeric"):
            raise ValueError("order is for categories, and numbers have their own: leave it out")
        if self.reason is False and self.bin_reasons:
            raise ValueError("reason = false never gives the variable as a reason, so it takes no bin_reasons")
        return self

    def wording(self, name: str) -> str:
        """The reason's wording for the variable of this name. It is empty if it is never to be given."""
        return "" if self.reason is False else self.reason or name


class Selection(Record):
    criterion: Literal["auto", "none", "marginal", "score", "f"] = "auto"
    direction: Literal["both", "forward", "backward"] = "both"
    entry: float | None = Field(None, ge=0)
    stay: float | None = Field(None, ge=0)
    max_steps: int | None = Field(None, ge=0)
    force: tuple[str, ...] = ()
    max_variables: int | None = Field(None, ge=1)
    min_iv: float | None = Field(None, ge=0)
    max_missing: float | None = Field(None, ge=0, le=1)
    max_correlation: float | None = Field(None, gt=0, le=1)
    max_pairs: int = Field(0, ge=0, le=MAX_PAIRS)
    """The most crossed characteristics to search for, besides those that the spec names."""
    stable_by: str | None = None
    """A column of dates or periods. The bins' order of risk must hold in each period."""

    @model_validator(mode="before")
    @classmethod
    def _stepwise_keys_ask_for_stepwise(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.keys() & {"direction", "entry", "stay", "max_steps"}:
            return {"criterion": "marginal"} | given
        return given


class Reasons(Record):
    cutoff: float | None = None
    """The baseline is the mean points of applicants at this score. Without it, of the whole population."""
    codes: dict[Wording, Wording] = Field(default_factory=dict)
    """The lender's code for each wording, which scoring gives beside it."""


class Spec(Record):
    """The options of a fit: everything about it but its rows and its target. docs/spec.md lists the keys.

    Wherever a `spec` is taken, a dict or a TOML or JSON path with the same keys will do. A fitted card's `spec` has
    every choice pinned, so it fits the same card again.

    Example:
        >>> spec = sdb.Spec.model_validate({"binning": {"max_bins": 5}})
        >>> card = sdb.fit(loans, target="bad", spec=spec)
    """

    format: Literal[2] | None = None
    """A pinned spec states its format, so that it fits the same card after defaults change."""
    include: tuple[str, ...] | None = Field(None, max_length=MAX_VARIABLES)
    weight: str | None = None
    offset: str | None = None
    """A column of log-odds that the fit takes as given."""
    protected: tuple[str, ...] = Field((), max_length=MAX_VARIABLES)
    """Columns that are no candidates, and whose groups the fairness table compares."""
    constraints: tuple[Constraint, ...] = Field((), max_length=MAX_CONSTRAINTS)
    model: ModelOptions = Field(default_factory=ModelOptions)
    binning: Binning = Field(default_factory=Binning)
    variables: dict[str, VariableOptions] = Field(default_factory=dict, max_length=MAX_VARIABLES)
    selection: Selection = Field(default_factory=Selection)
    scale: Scale = Field(default_factory=Scale)
    reasons: Reasons = Field(default_factory=Reasons)
    holdout: Holdout | None = None
    distillation: Distillation | None = None
    rejects: RejectInference | None = None
    segments: tuple[Segment, ...] = Field((), max_length=MAX_SEGMENT_CARDS)
    read: ReadOptions = Field(default_factory=ReadOptions)
    checks: Checks = Field(default_factory=Checks)
    documentation: Documentation = Field(default_factory=Documentation)

    @field_validator("constraints")
    @classmethod
    def _within_limit(cls, constraints: tuple[Constraint, ...]) -> tuple[Constraint, ...]:
        if (size := sum(each.size for each in constraints)) > MAX_CONSTRAINTS:
            raise ValueError(f"{size:,} in all is past the limit of {MAX_CONSTRAINTS:,}; remove repeated ones")
        return constraints

    @model_validator(mode="after")
    def _check_segments(self) -> Self:
        if self.segments:
            check_segments(self.segments)
            specs, codes = list(map(self.of_segment, self.segments)), dict[str, str]()
            if any(each.model.loss != self.model.loss for each in specs):
                raise ValueError("the loss is one for all the segments: state it at the top of the spec")
            for wording, code in (pair for each in specs for pair in each.reasons.codes.items()):
                if codes.setdefault(wording, code) != code:
                    raise ValueError(
                        f"the reason {wording!r} has the codes {codes[wording]!r} and {code!r} in different segments: "
                        "give it one code, or give each segment's reason its own wording"
                    )
        return self

    def of_segment(self, segment: Segment | None) -> "Spec":
        """The spec of one segment's card: its keys over this spec's. For None, that of one card for all the rows."""
        keys = self.model_dump(by_alias=True, exclude_unset=True, exclude={"segments"})
        what = f"the segment {segment.name!r} of the spec" if segment else "the spec"
        return validated(Spec, overridden(keys, segment.overrides if segment else {}), what)

    @property
    def expressions(self) -> dict[str, str]:
        """The expression of each derived characteristic, by its name."""
        return {name: options.expression for name, options in self.variables.items() if options.expression}

    @property
    def crosses(self) -> dict[str, tuple[str, str]]:
        """The two variables of each crossed characteristic, by its name."""
        return {name: options.cross for name, options in self.variables.items() if options.cross}

    def options_for(self, variable: str) -> VariableOptions:
        """The variable's own keys over the `[binning]` defaults."""
        own = self.variables.get(variable, VariableOptions())
        inherited = self.binning.model_fields_set - own.model_fields_set
        if own.special is not None and isinstance(self.binning.special_points, tuple):
            inherited.discard("special_points")
        keys = {key: getattr(self.binning, key) for key in inherited}
        if self.binning.special_labels:
            keys["special_labels"] = self.binning.special_labels | own.special_labels
        return own.model_copy(update=keys)

"""`Model`: what a card and boosted trees have in common, so that the same code deploys and validates both."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeVar

from scorecard_db.batches import batched
from scorecard_db.bins import Bins, Value
from scorecard_db.losses import LINEAR, LOGISTIC, Loss
from scorecard_db.model.calibration import ProbabilityCurve
from scorecard_db.spec import Scale
from scorecard_db.sql import Dialect
from scorecard_db.sql.values import read_for_bins

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

    from scorecard_db.model.card import CardRecord, Characteristic
    from scorecard_db.model.trees import TreesRecord

_FLAT_SUM_TERMS = 40

_Addend = TypeVar("_Addend")


@dataclass(frozen=True)
class Input:
    """A column that scoring reads."""

    name: str
    binning: Bins
    """How the column is read, and which of its values are missing or unseen. It need not list the cuts."""
    edges: tuple[float, ...] = ()
    """The numbers at which the score can change."""
    missing_share: float | None = None
    """In training, if that is known."""
    unseen_share: float = 0
    is_shared: bool = False
    """An expression or several characteristics read it, and each matches its text in its own way."""

    def read(self, column_sql: str, dialect: Dialect) -> str:
        """SQL for this input's value, given SQL for its column."""
        if self.is_shared and self.binning.value_type == "text":
            return dialect.to_text(column_sql)
        return read_for_bins(column_sql, self.binning, dialect)

    def tested(self, value_sql: str, bins: Bins, dialect: Dialect) -> str:
        """SQL for the value in the form that these bins' rules test. `value_sql` is what `read` gives."""
        return read_for_bins(value_sql, bins, dialect) if self.is_shared and bins.value_type == "text" else value_sql


class Output(NamedTuple):
    """A column that scoring gives."""

    name: str
    type: Literal["integer", "double", "text"]
    variable: str | None = None
    """The variable whose points it holds, if it does."""


class Contributor(Protocol):
    """What earns points and can be given as a reason: a card's characteristic, or a feature of the trees."""

    @property
    def name(self) -> str: ...

    @property
    def reason(self) -> str:
        """The wording of its reason. It is empty for one that is never given as a reason."""

    @property
    def baseline(self) -> float:
        """The points that reason codes measure a shortfall from."""


@dataclass(frozen=True)
class Shortfall:
    """One part of a reason: how far a characteristic's points fall short of its baseline."""

    wording: str
    characteristic: int
    """Its position in the model."""
    bins: tuple[int, ...] | None = None
    """The ids of the only bins in which it counts. None is every row."""
    share: float = 1
    """Under 1 where several reasons share the characteristic's shortfall."""


@dataclass(frozen=True)
class Stage:
    """One SELECT over the stage before it, whose columns it names as `s.alias`."""

    name: str
    columns: dict[str, str]
    """SQL by alias."""
    notes: dict[str, str] = field(default_factory=dict)
    """Comments by alias."""
    fenced: bool = False
    """Later stages use its columns many times over, so the engine must compute them once and not copy their SQL."""
    passes_on: bool = False
    """It also has every column of the stage before."""


def carrying(stages: Sequence[Stage], columns: Mapping[str, str]) -> list[Stage]:
    """The stages, of which the first also computes these columns and the others pass them on."""
    first, *later = stages
    passed = {alias: f"s.{alias}" for alias in columns}
    return [
        replace(first, columns={**first.columns, **columns}),
        *(stage if stage.passes_on else replace(stage, columns=stage.columns | passed) for stage in later),
    ]


class Model(ABC):
    """A fitted model, ready to score. The query, reasons, `verify` and validation need nothing else.

    A row's score is `base_points` plus the points of each of `characteristics`, which are computed from `inputs`.
    """

    record: "CardRecord | TreesRecord"
    """What is saved: the model's parameters and the record of its training."""
    inputs: Sequence[Input]
    characteristics: Sequence[Contributor]
    base_points: float
    scale: Scale | None
    """None where the score is itself the prediction, as under the linear loss."""
    whole_points: bool
    """Whether the base points and every characteristic's points are integers, in SQL too."""
    typical_points: float
    """The order of size of a difference in points that matters, such as the points that double the odds."""
    binned: Sequence["Characteristic"] = ()
    """For monitoring and reports: each of `characteristics` in bins, with its training counts and its mean points over
    all the training rows. The names are distinct. It is empty where the training rows are unknown."""
    points_by_bin: bool = False
    """Whether each characteristic's points are simply those of its bin in `binned`."""
    cards: Mapping[str, "CardRecord"] = MappingProxyType({})
    """The printed cards that it consists of, by segment. A plain card has the one key "", and trees have none."""
    segments: Sequence[str] = ()
    """Their names, if it has any. The first characteristic is then the segment, and its bin ids are positions here."""

    @cached_property
    def variables(self) -> dict[str, tuple[int, ...]]:
        """The positions of the characteristics behind each variable: one, or one for each segment that has it."""
        return {each.name: (at,) for at, each in enumerate(self.characteristics)}

    @abstractmethod
    def stages(self, values: Sequence[str], dialect: Dialect, *, itemised: bool, readable: bool = True) -> list[Stage]:
        """The SELECTs that lead from SQL for each input's value to columns that add up to the score.

        Only the first stage can use `values`, and the base points are added later. If `itemised`, the last stage has
        exactly p0, p1, ...: each characteristic's points. Aliases are lower-case, and none starts with f, k or r.
        SQL that need not be `readable` may be quicker.
        """

    @abstractmethod
    def points(self, values: Sequence["pa.Array"]) -> "NDArray[np.float64]":
        """The same points in Python, as [characteristic, row], from each input's doubles or strings."""

    def row_points(self, values: Sequence[Value | None]) -> list[float]:
        """Each characteristic's points for one row of Python values. A model can override it with a quicker way."""
        return self.points(self.row_arrays(values)).ravel().tolist()

    def row_arrays(self, values: Sequence[Value | None]) -> list["pa.Array"]:
        """One row's values, as the methods that take arrays need them."""
        from scorecard_db.model.matching import array_of_one

        return [array_of_one(value, each.binning) for value, each in zip(values, self.inputs, strict=True)]

    def bin_id_sql(self, values: Sequence[str], dialect: Dialect) -> list[str]:
        """SQL for the id of each characteristic's bin in `binned`, from SQL for each input's value.

        It is NULL in a row outside the characteristic's segment.
        """
        raise NotImplementedError

    def bin_id_arrays(self, values: Sequence["pa.Array"]) -> list["NDArray[np.int64]"]:
        """Each row's bin ids, found in Python. Only a model whose `shortfalls` name bins needs them."""
        raise NotImplementedError

    def row_bin_ids(self, values: Sequence[Value | None]) -> list[int]:
        """The bin ids of one row. A model can override it with a quicker way."""
        return [ids.item() for ids in self.bin_id_arrays(self.row_arrays(values))]

    @property
    def shortfalls(self) -> list[Shortfall]:
        """What the reasons are made of. Shortfalls with one wording add up to one reason."""
        return [Shortfall(each.reason, position) for position, each in enumerate(self.characteristics) if each.reason]

    @property
    def reason_codes(self) -> Mapping[str, str]:
        """The lender's code for each wording that has one."""
        return {}

    def slow_to_plan(self, itemised: bool) -> bool:
        """Whether the SQL is so long that rows which come to Python anyway are better scored there."""
        return False

    @property
    def loss(self) -> Loss:
        return LOGISTIC if self.scale else LINEAR

    @property
    def higher_is_safer(self) -> bool:
        return self.scale is not None and self.scale.higher == "safer"

    @cached_property
    def curve(self) -> ProbabilityCurve | None:
        """The probability of bad at each score, after any calibration. None where the score is the prediction."""
        return ProbabilityCurve.after(self.scale, self.record.calibration) if self.scale else None

    @cached_property
    def grade_bounds(self) -> dict[str, float]:
        """Each grade's riskiest score, inclusive, from the safest grade on. It is empty for a model without grades.

        A row has the first grade whose bound its score meets. Grades go by the score and not by the probability, so
        that the last bit of an engine's EXP moves no row. The last bound is infinite.
        """
        if self.curve is None or self.record.master_scale is None:
            return {}
        grades = self.record.master_scale.grades
        return {grade.name: self.curve.worst_score(grade.upper, whole=self.whole_points) for grade in grades}

    def grade_positions(self, scores: "NDArray[np.float64]") -> "NDArray[np.intp]":
        """Each score's grade, as a position in `grade_bounds`."""
        import numpy as np

        riskier = -1 if self.higher_is_safer else 1
        return np.searchsorted(riskier * np.array(list(self.grade_bounds.values())), riskier * scores)

    def outputs(self, *, points: bool = False, reasons: int = 0) -> list[Output]:
        """The columns of the scores, in order."""
        points_type: Literal["integer", "double"] = "integer" if self.whole_points else "double"
        return [
            Output("score", points_type),
            Output("probability" if self.scale else "prediction", "double"),
            *([Output("grade", "text")] if self.grade_bounds else []),
            *([Output("segment", "text")] if self.segments else []),
            *(Output(f"points_{name}", points_type, name) for name in self.variables if points),
            *(Output(f"reason_{place + 1}", "text") for place in range(reasons)),
            *(Output(f"reason_code_{place + 1}", "text") for place in range(reasons) if self.reason_codes),
        ]


def add_up(addends: Sequence[_Addend], flat_sum: Callable[[Sequence[_Addend]], _Addend]) -> _Addend:
    """A sum of sums, each short enough for any engine's parser. SQL and Python add in this one order."""
    while len(addends) > _FLAT_SUM_TERMS:
        addends = [flat_sum(some) for some in batched(addends, _FLAT_SUM_TERMS)]
    return flat_sum(addends)


def sum_sql(addends: Sequence[str]) -> str:
    """SQL for the sum of the addends. It is in brackets, unless there is only one."""
    return add_up(addends, lambda some: f"({' + '.join(some)})" if len(some) > 1 else some[0])


def points_sql(model: Model, points: float, dialect: Dialect) -> str:
    return dialect.integer(points) if model.whole_points else dialect.double(points)

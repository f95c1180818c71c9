"""The `[distillation]` and `[rejects]` tables: the options of the two fits that go beyond the labels."""

from typing import Annotated, Any, Literal

from pydantic import Field

from scorecard_db.limits import MAX_TEACHER_ROWS
from scorecard_db.records import Record


class Sampling(Record):
    """The options of all training that reads rows into Python."""

    max_rows: int = Field(MAX_TEACHER_ROWS, ge=100)
    seed: int = Field(0, ge=0, lt=2**31)


class TwoStages(Record):
    """A first fit to the labels alone helps to infer outcomes. A pinned spec records it, so that it can be repeated."""

    first_spec: dict[str, Any] | None = None
    """The spec of that fit, as it was before the card's bins were pinned."""
    first_exclude: tuple[str, ...] = ()


class Distillation(Sampling, TwoStages):
    alpha: Literal["auto"] | Annotated[float, Field(ge=0, le=1e6)] = "auto"
    """The weight of the teacher's probabilities, where the labels have 1."""
    validation: float = Field(0.25, ge=0, le=0.5)
    """The share of the labelled rows that a trial run holds out."""
    teacher: str | None = None
    """A column of probabilities to learn from."""
    classifier: str | None = None
    """The class of the scikit-learn teacher. A spec cannot hold the classifier itself, so it must be passed again."""


class RejectInference(TwoStages):
    method: Literal["fuzzy", "parcelling"] = "fuzzy"
    worsening: float = Field(2, gt=0, le=1e6)
    """A reject's odds of bad, as a multiple of those of an accepted applicant with the same score."""
    reject_share: float | None = Field(None, gt=0, lt=1)
    """The rejects' share of all applicants, where the two tables were sampled at different rates."""

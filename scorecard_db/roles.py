"""What the user says of a table's columns: which is the target, which the weight, and which may be variables."""

from collections.abc import Iterable, Sized
from dataclasses import dataclass

from scorecard_db.errors import ScorecardError

Names = str | Iterable[str] | None


def names_in(given: Names) -> tuple[str, ...]:
    return tuple(dict.fromkeys([given] if isinstance(given, str) else () if given is None else map(str, given)))


@dataclass(frozen=True)
class Roles:
    """The options of `fit` that are not in the spec."""

    target: str | None
    bad: object = None
    good: object = None
    weight: str | None = None
    include: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, target: str | None, bad: object, good: object, weight: str | None, include: Names, exclude: Names
    ) -> "Roles":
        for option, name in (("target", target), ("weight", weight)):
            if isinstance(name, Sized) and not isinstance(name, str):
                raise ScorecardError(
                    f"{option}= is a {type(name).__name__}, and should be the name of a column of the source. Add it "
                    "to the rows as a column, or use sdb.ScorecardClassifier().fit(X, y, sample_weight)."
                )
        return cls(target, bad, good, weight, None if include is None else names_in(include), names_in(exclude))

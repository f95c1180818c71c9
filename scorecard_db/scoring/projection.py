"""A query that gives each row of a table new columns, such as its score, from its variables."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from scorecard_db.model.base import Input
from scorecard_db.sql import Dialect

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Projection(ABC):
    inputs: Sequence[Input]
    keep: tuple[str, ...]
    columns: tuple[str, ...]
    """The source's column for each input."""
    results: tuple[str, ...]

    def with_kept(self, available: Sequence[str]) -> Self:
        """A copy in which `*` among the kept columns is replaced by the `available` names."""
        names = [name for kept in self.keep for name in (available if kept == "*" else [kept])]
        return replace(self, keep=tuple(dict.fromkeys(names)))

    def kept_names(self) -> list[str]:
        """The output names of the kept columns.

        A kept column that is called `score`, say, comes out as `input_score`.
        """
        taken = set(map(str.casefold, self.results))
        names = []
        for name in self.keep:
            while name.casefold() in taken:
                name = f"input_{name}"
            taken.add(name.casefold())
            names.append(name)
        return names

    def select(self, dialect: Dialect, relation: str, kept: Sequence[str] | None = None) -> str:
        """The SELECT over `relation`. `kept` is SQL over `t` for the kept columns, if their names will not do."""
        if kept is None:
            kept = [f"t.{dialect.column(name)}" for name in self.keep]
        columns = [f"t.{dialect.column(name)}" for name in self.columns]
        named = dict(zip(map(dialect.column, self.kept_names()), kept, strict=True))
        return self._select(dialect, relation, columns, named, [dialect.column(name) for name in self.results])

    @property
    def slow_to_plan(self) -> bool:
        """Whether the SQL is so long that rows which come to Python anyway are better scored there."""
        return False

    @property
    def quick_in_python(self) -> bool:
        """Whether Python outruns the SQL however many rows are in memory."""
        return True

    @property
    def text_results(self) -> list[str]:
        """The results that are text."""
        return []

    @abstractmethod
    def arrays(self, values: Sequence["pa.Array"], rows: int) -> list["pa.Array"]:
        """The results in Python, from each variable's values as `read_value` gives them."""

    @abstractmethod
    def _select(
        self, dialect: Dialect, relation: str, columns: Sequence[str], kept: Mapping[str, str], names: Sequence[str]
    ) -> str:
        """Write the SELECT.

        All in SQL: the variables' columns, the kept columns by their new names, and the results' names.
        """

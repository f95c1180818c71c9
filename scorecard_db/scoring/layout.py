"""Which columns a scoring query reads and which it gives, under what names."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.model.base import Model, Output
from scorecard_db.roles import Names, names_in
from scorecard_db.scoring.projection import Projection
from scorecard_db.scoring.query import scoring_select
from scorecard_db.scoring.reasons import check_count
from scorecard_db.sql import Dialect

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Layout(Projection):
    model: Model
    points: bool
    reasons: int
    outer: str = ""
    """A SELECT over the results, as `scoring_select` takes it."""

    @classmethod
    def of(
        cls,
        model: Model,
        keep: Names = None,
        points: bool = False,
        reasons: int = 0,
        columns: Mapping[str, str] | None = None,
    ) -> "Layout":
        """A key of `columns` is a variable, to be read from another column, or else a result, to be renamed.

        Where a variable has a result's name, such as `score`, the key `card_score` means the result.
        """
        check_count(reasons)
        variables = [variable.name for variable in model.inputs]
        results = [output.name for output in model.outputs(points=points, reasons=reasons)]
        renamed = dict(columns or {})
        known = {*variables, *results, *(f"card_{name}" for name in results)}
        if unknown := [name for name in renamed if name not in known]:
            raise ScorecardError(
                f"columns= (--column) names {unknown[0]!r}, which is neither a variable nor a column of the result. "
                + suggest(unknown[0], variables + results)
            )
        read_from = tuple(renamed.pop(name, name) for name in variables)
        results = [renamed.get(f"card_{name}", renamed.get(name, name)) for name in results]
        if twice := [name for name, count in Counter(map(str.casefold, results)).items() if count > 1]:
            raise ScorecardError(f"two results would be named {twice[0]!r}. Rename one with columns= (--column).")
        return cls(model.inputs, names_in(keep), read_from, tuple(results), model, points, reasons)

    def numbered(self) -> "Layout":
        """A copy whose results are named result_0, result_1, ..., which every engine allows."""
        return replace(self, results=tuple(f"result_{position}" for position in range(len(self.outputs))))

    @property
    def slow_to_plan(self) -> bool:
        return self.model.slow_to_plan(self.points or self.reasons > 0)

    @property
    def quick_in_python(self) -> bool:
        # For trees, Python always works out each feature's points, which the SQL for a plain score does not.
        return bool(self.model.cards) or self.slow_to_plan

    @property
    def outputs(self) -> list[Output]:
        """What each of `results` holds, under the model's own names."""
        return self.model.outputs(points=self.points, reasons=self.reasons)

    @property
    def text_results(self) -> list[str]:
        return [name for name, output in zip(self.results, self.outputs, strict=True) if output.type == "text"]

    def arrays(self, values: Sequence["pa.Array"], rows: int) -> list["pa.Array"]:
        from scorecard_db.scoring.in_python import score_arrays

        return score_arrays(self.model, values, rows, points=self.points, reasons=self.reasons)

    def _select(
        self, dialect: Dialect, relation: str, columns: Sequence[str], kept: Mapping[str, str], names: Sequence[str]
    ) -> str:
        return scoring_select(
            self.model,
            dialect,
            relation,
            columns,
            kept=kept,
            names=names,
            points=self.points,
            reasons=self.reasons,
            outer=self.outer,
        )

"""One pass over the target and the weights: their sums, and what is wrong with them."""

from dataclasses import dataclass
from typing import Self

from scorecard_db.data.labels import no_rows
from scorecard_db.data.sources import Source
from scorecard_db.data.sums import first_row
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import Target
from scorecard_db.sql import render

NO_LABEL = "no label"
OTHER_LABEL = "neither bad nor good"
NO_WEIGHT = "zero weight"
LARGEST_TARGET = 1e100


@dataclass(frozen=True)
class Totals:
    """A sample's counts and sums. From `rows` on, the figures are over the rows that have a label and some weight."""

    all_rows: float
    labelled_rows: float
    indeterminate_rows: float
    """They have a label that is neither bad nor good."""
    negative_weights: float
    usable_weights: float
    rows: float
    fractional_rows: float
    fractional_weights: float
    lowest: float
    highest: float
    count: float
    weight_squares: float
    total: float
    squares: float
    """Of the target's distances from the centre that was given."""

    @classmethod
    def of(cls, source: Source, target: Target, y: str, w: str, indeterminate: str, centre: float) -> Self:
        """Weights that are negative, missing or infinite in a labelled row are refused."""
        context = {"relation": source.relation, "y": y, "w": w, "indeterminate": indeterminate, "centre": centre}
        found = source.engine.fetch(render("train/totals.sql", source.engine.dialect, **context))
        totals = cls(*first_row(found).tolist())
        if unusable := totals.labelled_rows - totals.usable_weights:
            rows, fault = totals.negative_weights or unusable, "missing or infinite"
            fault, remedy = ("negative", "Make it 0 or more") if totals.negative_weights else (fault, "Fill it in")
            raise ScorecardError(
                f"weight {target.weight!r} is {fault} in {rows:,.0f} rows of {source.description}. "
                f"{remedy}; 0 leaves a row out."
            )
        return totals

    @property
    def left_out(self) -> dict[str, int]:
        """Rows by the reason that they do not count."""
        found = {
            NO_LABEL: self.all_rows - self.labelled_rows - self.indeterminate_rows,
            OTHER_LABEL: self.indeterminate_rows,
            NO_WEIGHT: self.labelled_rows - self.rows,
        }
        return {why: int(rows) for why, rows in found.items() if rows}

    def require_rows(self, source: Source, target: Target) -> None:
        if not self.rows:
            raise no_rows(source.description, target.name, int(self.all_rows), int(self.labelled_rows))

    def require_range(self, source: Source, target: Target) -> None:
        low, high = (0, 1) if target.kind == "fractional" else (-LARGEST_TARGET, LARGEST_TARGET)
        if self.lowest < low or self.highest > high:
            raise ScorecardError(
                f"target {target.name!r} holds {self.highest if self.highest > high else self.lowest} in "
                f"{source.description}, which is not between {low:g} and {high:g}. "
                "Make such values NULL, or correct them."
            )

    def require_variation(self, target: Target) -> None:
        if self.lowest == self.highest or (target.kind == "continuous" and not self.squares):
            weighted = " that has weight" if self.rows < self.labelled_rows else ""
            found = "bad" if self.lowest else "good"
            raise ScorecardError(
                f"target {target.name!r} has one value: every row{weighted} is "
                f"{found if target.kind == 'binary' else f'{self.lowest:g}'} ({self.rows:,.0f}). "
                f"A card needs {'both goods and bads' if target.kind == 'binary' else 'a target that varies'}."
            )
        if target.kind != "continuous" and not 1e-9 < self.total / self.count < 1 - 1e-9:
            raise ScorecardError(
                f"one class of target {target.name!r} has under a billionth of the weight. Check the weights."
            )

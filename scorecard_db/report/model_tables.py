"""The report's tables that come from the model's file alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version

import pandas as pd

from scorecard_db.model import tables as card_tables
from scorecard_db.model.base import Model
from scorecard_db.model.card import CardRecord
from scorecard_db.report.review import Review
from scorecard_db.report.table import LOGISTIC_FORMS, Table


@dataclass(frozen=True)
class ModelTables:
    """A table has no rows where the model has no such thing, as trees have no table of points."""

    review: Review

    @property
    def model(self) -> Model:
        return self.review.model

    def card(self) -> Table:
        def of_card(card: CardRecord) -> pd.DataFrame:
            table = card_tables.card_table(card)
            table["woe"] = table["woe"].where(table["rows"] > 0)
            table["treatment"] = table["treatment"].replace({"fit": None})
            shown = ["variable", "bin_id", "bin", "count", "share", card.loss.outcome, "woe", "points"]
            return table.filter([*shown, "points_low", "points_high", "slope", "treatment"])

        note = f"A score is {self.base_points()} plus the points of one bin of each variable."
        if not self.model.points_by_bin:
            note += " Where there is a slope, slope x value is added."
        return self._table("Scorecard", self._of_cards(of_card), note)

    def variables(self) -> Table:
        def of_card(card: CardRecord) -> pd.DataFrame:
            table = card_tables.summary_table(card).drop(columns="description", errors="ignore")
            table["shape"] = table["shape"].replace({"none": None, "auto": None})
            table["reason"] = table["reason"].where(table["reason"] != table["variable"])
            return table.rename(columns={"contribution": "refit_contribution"})

        note = (
            "Shape describes risk. Loss if dropped is the rise in mean training loss after a fit without the variable."
        )
        if not self.model.loss.has_classes:
            note += " It is a share of the target's variance."
        return self._table("Variables", self._of_cards(of_card), note)

    def descriptions(self) -> Table:
        rows = [(each.name, each.meaning) for each in self.model.binned if each.meaning]
        return self._table("What the variables mean", pd.DataFrame(rows, columns=["variable", "description"]))

    def correlations(self, most: int) -> Table:
        """A row a pair of variables, the most correlated first."""

        def of_card(card: CardRecord) -> pd.DataFrame:
            names = [each.name for each in card.variables]
            pairs = [
                (names[at], name, each)
                for name, row in zip(names, card.correlations, strict=False)
                for at, each in enumerate(row)
            ]
            return pd.DataFrame(
                sorted(pairs, key=lambda pair: -abs(pair[2]))[:most], columns=["variable", "with", "correlation"]
            )

        return self._table(
            "The most correlated variables", self._of_cards(of_card), "Of their points, in the training rows."
        )

    def master_scale(self) -> Table:
        scale, frame = self.model.record.master_scale, card_tables.master_scale_table(self.model)
        note = "A row has the first grade whose score it reaches."
        note += f" The bounds were found from {scale.source}." if scale and scale.source else ""
        return self._table("Master scale", frame, note)

    def constraints(self) -> Table:
        def of_card(card: CardRecord) -> pd.DataFrame:
            table = card_tables.card_table(card)
            return table[table["constraint"] != ""][["variable", "bin_id", "bin", "points", "constraint", "binds"]]

        note = "A constraint binds where the fitted weights lie on its limit."
        return self._table("Constraints", self._of_cards(of_card), note)

    def overrides(self) -> Table:
        given = self.model.record.spec.documentation.overrides
        return self._table("Overrides", pd.DataFrame(given.items(), columns=["subject", "reason"]))

    def edits(self) -> Table:
        return self._table("Edits since the fit", self._of_cards(card_tables.edit_table))

    def coefficients(self) -> Table:
        return self._table("Coefficients", self._of_cards(card_tables.coefficient_table), "Before centring.")

    def steps(self) -> Table:
        rule = self.model.record.provenance.get("selection")
        return self._table("Selection log", self._of_cards(card_tables.step_table), f"Selection: {rule}." * bool(rule))

    def dropped(self) -> Table:
        is_segmented = len(self.model.cards) > 1
        frame = (
            self._of_cards(card_tables.dropped_table) if is_segmented else card_tables.dropped_table(self.model.record)
        )
        has_challengers = "challenger" in frame and frame["challenger"].notna().any()
        note = "The challenger is the variable on the card that is most like it." * bool(has_challengers)
        return self._table(f"Variables left off the {self.review.noun}", frame, note)

    def other_models(self) -> Table:
        others = [each for each in self.model.record.performance if each.other_model]
        frame = pd.DataFrame({"sample": each.sample, "rows": each.rows} | each.figures for each in others)
        return self._table("Other models, for comparison", frame, "As recorded at the fit.")

    def reproduction(self) -> Table:
        record, target, facts = self.model.record, self.review.target, {}
        if target:
            facts = {"target": target.name, "bad": ", ".join(target.bad), "good": ", ".join(target.good)}
            facts["weight"] = f"{target.weight} ({target.weight_kind})" if target.weight else ""
        facts |= {"loss": self.model.loss, "encoding": ", ".join({each.encoding for each in self.model.cards.values()})}
        facts["scale"] = self.scale_sentence()
        if population := record.population:
            facts["training rows"] = f"{population.rows:,}"
            facts |= {f"rows left out: {why}": f"{rows:,}" for why, rows in population.left_out.items()}
        facts |= record.provenance
        for sample in self.review.samples:
            facts[f"sample {sample.name}"] = f"{sample.rows:,} rows, from {sample.origin or 'the card file'}"
        facts["this report"] = f"scorecard_db {version('scorecard_db')}"
        rows = [(item, str(value)) for item, value in facts.items() if value]
        return self._table("The fit and its samples", pd.DataFrame(rows, columns=["item", "value"]))

    def scope(self) -> Table:
        """What the spec says of the target and the rows, and what calibration did."""
        given = self.model.record.spec.documentation
        rows = [("Definition of bad", given.bad_definition), *(("Excluded", each) for each in given.exclusions)]
        rows.append(("Calibration", self.calibration_sentence()))
        return self._table("Scope", pd.DataFrame([row for row in rows if row[1]], columns=["item", "value"]))

    def base_points(self) -> str:
        bases = {name: card.base_points for name, card in self.model.cards.items()} or {"": self.model.base_points}
        return " or ".join(f"{base:,.6g} base points" + f" in {name}" * bool(name) for name, base in bases.items())

    def scale_sentence(self) -> str:
        if (scale := self.model.scale) is None:
            return f"Points are in the units of {self.review.target.name if self.review.target else 'the target'}"
        anchor = f"{scale.points:.6g} points at odds of {scale.odds:g}:1"
        return f"{anchor}, doubling every {scale.pdo:.6g}; higher is {scale.higher}"

    def calibration_sentence(self) -> str:
        if (done := self.model.record.calibration) is None:
            return ""
        slope = f"multiplied by {done.slope:.4g} and " * (done.slope != 1)
        return (
            f"By {done.method}, on {done.rows:,} rows of {done.source}. The scale's log-odds are {slope}shifted by "
            f"{done.shift:+.4g}, and the mean probability goes from {done.mean_before:.2%} to {done.mean_after:.2%}. "
            + f"No probability is below {done.floor:.4%}. " * bool(done.floor)
            + "Every probability in this report is the calibrated one."
        )

    def _of_cards(self, table_of: Callable[[CardRecord], pd.DataFrame]) -> pd.DataFrame:
        """One table of all the model's cards. A segment's name follows each of its variables."""
        frames = []
        for segment, card in self.model.cards.items():
            frame = table_of(card)
            if segment and len(frame):
                column = "variable" if "variable" in frame else "term"
                frame[column] = frame[column].fillna("") + f" [{segment}]"
            frames.append(frame)
        return pd.concat(filled, ignore_index=True) if (filled := list(filter(len, frames))) else pd.DataFrame()

    def _table(self, title: str, frame: pd.DataFrame, note: str = "") -> Table:
        return Table.of(title, frame, note, LOGISTIC_FORMS if self.model.loss.has_classes else None)


def stacked(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The samples' tables, one under the other."""
    return pd.concat(frames, names=["sample"]).reset_index(level=0) if frames else pd.DataFrame()

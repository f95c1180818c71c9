"""The report's tables. The page and the workbook show the same ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from scorecard_db.model import tables as card_tables
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.model.card_model import CardModel
from scorecard_db.report.review import PSI_SHIFTED, PSI_WATCH, Review
from scorecard_db.report.table import LOGISTIC_FORMS, Table
from scorecard_db.validation.bands import nearest_cutoffs

APPROVAL_RATES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_FIGURES = ("gini", "gini_low", "gini_high", "auc", "ks", "log_loss", "brier", "r2", "rmse", "rank_correlation")


@dataclass(frozen=True)
class Tables:
    review: Review

    @property
    def model(self) -> CardRecord:
        return self.review.card

    @property
    def rate(self) -> str:
        return "bad_rate" if self.model.loss == "logistic" else "mean"

    def performance(self) -> Table:
        rows = []
        for sample in self.review.samples:
            row: dict[str, Any] = {"sample": sample.name, "rows": sample.rows, "observed": None, "predicted": None}
            if found := sample.evaluation:
                row |= {"observed": found.observed, "predicted": found.predicted}
            elif sample.in_sample:
                row["observed"] = self.model.population.bad / self.model.population.count
            row |= {key: sample.figures.get(key) for key in _FIGURES}
            rows.append(row | {"psi": None if sample.stability is None else sample.stability["psi"][0]})
        note = "The PSI is that of the score, against the training rows."
        if recorded := [sample.name for sample in self.review.samples if sample.stability is None]:
            note += f" Figures for {', '.join(recorded)} are those recorded at the fit."
        return self._table("Performance", pd.DataFrame(rows), note)

    def card(self) -> Table:
        table = card_tables.card_table(self.model)
        table["woe"] = table["woe"].where(table["rows"] > 0)
        table["treatment"] = table["treatment"].replace({"fit": None})
        kept = ["variable", "bin_id", "bin", "count", "share", self.rate, "woe", "points", "slope", "treatment"]
        note = f"A score is {base_points(self.model)} base points plus the points of one bin of each variable."
        if self.model.encoding == "raw":
            note += " Where there is a slope, slope x value is added."
        return self._table("Scorecard", table.filter(kept), note)

    def variables(self) -> Table:
        table = card_tables.summary_table(self.model)
        table["shape"] = table["shape"].replace({"none": None, "auto": None})
        table["reason"] = table["reason"].where(table["reason"] != table["variable"])
        note = (
            "Shape describes risk. Loss if dropped is the rise in mean training loss after a fit without the variable."
        )
        if self.model.loss == "linear":
            note += " It is a share of the target's variance."
        return self._table("Variables", table.rename(columns={"contribution": "refit_contribution"}), note)

    def variables_by_sample(self) -> Table:
        columns: dict[Any, Any] = {"variable": [variable.name for variable in self.model.variables]}
        for sample in (each for each in self.review.samples if each.counts):
            columns[sample.name, "iv"] = [
                bins[sample.name]["iv"].sum(min_count=1) for bins in self.review.bins.values()
            ]
            columns[sample.name, "contribution"] = np.nan if sample.contributions is None else sample.contributions
            if sample.stability is not None and not sample.in_sample:
                columns[sample.name, "psi"] = sample.stability["psi"].to_numpy()[1:]
        note = (
            "The marginal contribution is the rise in the sample's mean loss when every row gets the variable's mean "
            "points, with nothing fitted again. Below zero, the variable does harm in that sample."
        )
        return self._table("Variables by sample", _frame(columns), note)

    def bins(self, variables: Sequence[Characteristic]) -> Table:
        """Samples side by side. A bin that is empty in all of them is left out."""
        frames, by_variable = [], card_tables.card_rows(self.model)
        for variable in variables:
            rows, samples = by_variable[variable.name], self.review.bins[variable.name]
            columns: dict[Any, Any] = {"variable": variable.name} if len(variables) > 1 else {}
            columns |= {key: [row[key] for row in rows] for key in ("bin", "points")}
            for name, figures in samples.items():
                columns |= {(name, "count"): figures["count"], (name, self.rate): figures["rate"]}
                columns[name, "woe"] = figures["woe"]
            frames.append(_frame(columns)[np.any([figures["rows"] > 0 for figures in samples.values()], axis=0)])
        return self._table("Bins by sample", pd.concat(frames) if frames else pd.DataFrame())

    def gains(self) -> Table:
        note = "The bands are about the deciles of the training scores, riskiest first."
        frames = {name: each.gains.drop(columns="rows") for name, each in self.review.evaluations.items()}
        return self._table("Gains by score band", _stacked(frames).drop(columns="good", errors="ignore"), note)

    def calibration(self) -> Table:
        test = "Jeffreys" if self.model.loss == "logistic" else "normal"
        note = f"The interval and the one-sided test are {test}. A small p-value says that the prediction is too low."
        frames = {name: each.calibration.drop(columns="rows") for name, each in self.review.evaluations.items()}
        return self._table("Calibration by score band", _stacked(frames), note)

    def cutoffs(self, *, every: bool = False) -> Table:
        """Unless `every` is set, the same few cut-offs in each sample."""
        frames = {name: each.cutoffs for name, each in self.review.evaluations.items()}
        side = "above" if self.model.higher_is_safer else "below"
        note = f"Scores at or {side} the cut-off are approved."
        if every or not frames:
            return self._table("Cut-offs", _stacked(frames), note)
        if not CardModel(self.model).whole_points:
            nearest = {name: nearest_cutoffs(frame, APPROVAL_RATES) for name, frame in frames.items()}
            return self._table("Cut-offs", _stacked(nearest), note)
        chosen = nearest_cutoffs(next(iter(frames.values())), APPROVAL_RATES)["cutoff"].to_numpy()
        columns: dict[Any, Any] = {"cutoff": chosen}
        sign = -1 if self.model.higher_is_safer else 1
        for name, frame in frames.items():
            reached = frame.reindex(np.searchsorted(sign * frame["cutoff"], sign * chosen, side="right") - 1)
            columns[name, "approval_rate"] = reached["approval_rate"].fillna(0).to_numpy()
            columns[name, self.rate] = reached[self.rate].to_numpy()
        return self._table("Cut-offs", _frame(columns), f"{note} The bad rate is that of the approved.")

    def segments(self) -> Table:
        frames = {}
        for sample in self.review.samples:
            if (table := sample.stability_by_period) is not None:
                frame = table[table["variable"] == "score"][["period", "rows", "mean_points", "psi"]]
                frame = frame.rename(columns={"period": "segment", "mean_points": "mean_score"})
                if len(others := table[table["variable"] != "score"]):
                    worst = others.loc[others.groupby("period", sort=False)["psi"].idxmax()]
                    frame = frame.assign(variable_psi=worst["psi"].to_numpy(), variable=worst["variable"].to_numpy())
                if sample.evaluation:
                    shown = ["segment", "observed", "predicted", "gini", "ks", *_FIGURES[-3:]]
                    frame = frame.merge(sample.evaluation.summary.iloc[1:].filter(shown), how="left")
                frames[sample.name] = frame
        return self._table(f"Performance by {self.review.by}", _stacked(frames))

    def stability(self, *, by_period: bool = False) -> Table:
        frames = {
            sample.name: table.drop(columns=["rows", "p_value", "significant", *["period"] * (not by_period)])
            for sample in self.review.samples
            if (table := sample.stability_by_period if by_period else sample.stability) is not None
            and (by_period or not sample.in_sample)
        }
        note = (
            f"A PSI from {PSI_WATCH:.2f} is marked watch, and from {PSI_SHIFTED:.2f} shifted. The shift is that of the "
            "mean points, and the variables' shifts add up to the score's. Missing and unseen count rows."
        )
        return self._table("Stability" + f" by {self.review.by}" * by_period, _stacked(frames), note)

    def constraints(self) -> Table:
        table = card_tables.card_table(self.model)
        table = table[table["constraint"] != ""][["variable", "bin_id", "bin", "points", "constraint", "binds"]]
        return self._table("Constraints", table, "A constraint binds where the fitted weights lie on its limit.")

    def coefficients(self) -> Table:
        return self._table("Coefficients", card_tables.coefficient_table(self.model), "Before centring.")

    def steps(self) -> Table:
        rule = self.model.provenance.get("selection")
        note = f"Selection: {rule}." if rule else ""
        return self._table("Selection log", card_tables.step_table(self.model), note)

    def dropped(self) -> Table:
        return self._table("Variables left off the card", card_tables.dropped_table(self.model))

    def reproduction(self) -> Table:
        model, target = self.model, self.model.target
        facts = {"target": target.name, "bad": ", ".join(target.bad), "good": ", ".join(target.good)}
        facts |= {"weight": target.weight or "", "loss": model.loss, "encoding": model.encoding}
        facts |= {"scale": scale_sentence(model), "training rows": f"{model.population.rows:,}"}
        facts |= {f"rows left out: {why}": f"{rows:,}" for why, rows in model.population.left_out.items()}
        facts |= model.provenance
        facts |= {
            f"sample {sample.name}": f"{sample.rows:,} rows, from {sample.origin}" for sample in self.review.samples
        }
        facts["this report"] = f"scorecard_db {version('scorecard_db')}"
        rows = [(item, value) for item, value in facts.items() if value]
        return self._table("The fit and its samples", pd.DataFrame(rows, columns=["item", "value"]))

    def _table(self, title: str, frame: pd.DataFrame, note: str = "") -> Table:
        return Table.of(title, frame, note, LOGISTIC_FORMS if self.model.loss == "logistic" else None)


def base_points(model: CardRecord) -> str:
    return f"{model.base_points:,.6g}"


def scale_sentence(model: CardRecord) -> str:
    if model.loss == "linear":
        return f"Points are in the units of {model.target.name}"
    scale = model.scale
    return (
        f"{scale.points:g} points at odds of {scale.odds:g}:1, doubling every {scale.pdo:g}; higher is {scale.higher}"
    )


def _frame(columns: Mapping[Any, Any]) -> pd.DataFrame:
    """Pairs stay plain names of columns, where pandas would make a level of each half."""
    frame = pd.DataFrame(dict(enumerate(columns.values())))
    frame.columns = pd.Index(list(columns), tupleize_cols=False)
    return frame


def _stacked(frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, names=["sample"]).reset_index(level=0) if frames else pd.DataFrame()

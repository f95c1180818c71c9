"""The report's tables of figures measured on samples. The page and the workbook show the same ones."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from scorecard_db.model.card import Characteristic
from scorecard_db.report.checks import is_comparable, variables_of
from scorecard_db.report.model_tables import ModelTables, stacked
from scorecard_db.report.review import ProtectedColumn
from scorecard_db.report.table import Headed, Table
from scorecard_db.validation.bands import nearest_cutoffs
from scorecard_db.validation.fairness import Fairness
from scorecard_db.validation.training_bins import SCORE

APPROVAL_RATES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_FIGURES = ("gini", "gini_low", "gini_high", "auc", "ks", "log_loss", "brier", "r2", "rmse", "rank_correlation")
_MOST_PROXIES = _MOST_MOVED = 5


class Tables(ModelTables):
    """All the report's tables."""

    def performance(self) -> Table:
        rows, population = [], self.model.record.population
        for sample in self.review.samples:
            row: dict[str, Any] = {"sample": sample.name, "rows": sample.rows, "observed": None, "predicted": None}
            if found := sample.evaluation:
                row |= {"observed": found.observed, "predicted": found.predicted}
            elif sample.in_sample and sample.figures and population and population.rows == sample.rows:
                row["observed"] = population.bad / population.count
            row |= {key: sample.figures.get(key) for key in _FIGURES}
            compared = sample.stability is not None and is_comparable(self.review, sample)
            rows.append(row | {"psi": sample.stability["psi"][0] if compared else None})  # type: ignore[index]
        notes = ["The PSI is that of the score, against the training rows."] * any(
            row["psi"] is not None for row in rows
        )
        if recorded := [sample.name for sample in self.review.samples if sample.origin is None]:
            notes.append(f"Figures for {', '.join(recorded)} are those recorded at the fit.")
        return self._table("Performance", pd.DataFrame(rows), " ".join(notes))

    def variables_by_sample(self) -> Table:
        names = list(self.review.bins)
        columns: dict[Any, Any] = {"variable": names}
        for sample in (each for each in self.review.samples if each.bins):
            columns[sample.name, "iv"] = [
                bins[sample.name]["iv"].sum(min_count=1) for bins in self.review.bins.values()
            ]
            columns[sample.name, "contribution"] = np.nan if sample.contributions is None else sample.contributions
            if not sample.in_sample:
                orders = self.review.risk_order(sample)
                columns[sample.name, "kept"] = [orders[name].kept if name in orders else np.nan for name in names]
            if (table := sample.stability) is not None and is_comparable(self.review, sample):
                # A variable that the sample has no rows for, in a segment that it lacks, is not in the table.
                psi = iter(table["psi"][1:])
                columns[sample.name, "psi"] = [next(psi) if each.count.sum() else np.nan for each in sample.bins or ()]
        note = (
            "The marginal contribution is the rise in the sample's mean loss when every row gets the variable's mean "
            "points, with nothing fitted again. Below zero, the variable does harm in that sample. Risk order kept is "
            "100% where its bins differ in risk as they did in training, and negative where their order has reversed."
        )
        return self._table("Variables by sample", _frame(columns), note)

    def bins(self, variables: Sequence[Characteristic]) -> Table:
        """Samples side by side. A bin that is empty in all of them is left out."""
        frames = []
        for variable in variables:
            samples = self.review.bins[variable.name]
            columns: dict[Any, Any] = {"variable": variable.name} if len(variables) > 1 else {}
            columns["bin"] = [variable.binning.label(bin.id) for bin in variable.bins]
            columns["points" if self.model.cards else "mean_points"] = [bin.points for bin in variable.bins]
            for name, figures in samples.items():
                columns |= {(name, "count"): figures["count"], (name, self.model.loss.outcome): figures["rate"]}
                columns[name, "woe"] = figures["woe"]
            frames.append(_frame(columns)[np.any([figures["rows"] > 0 for figures in samples.values()], axis=0)])
        return self._table("Bins by sample", pd.concat(frames) if frames else pd.DataFrame())

    def gains(self) -> Table:
        whose = "the training scores" if self.model.record.population else "each sample"
        note = f"The bands are about the deciles of {whose}, riskiest first."
        return self._table("Gains by score band", self._of_samples("gains", ["rows", "good"]), note)

    def calibration(self) -> Table:
        test = "Jeffreys" if self.model.loss.has_classes else "Student's"
        note = f"The interval and the one-sided test are {test}. A small p-value says that the prediction is too low."
        return self._table("Calibration by score band", self._of_samples("calibration", ["rows"]), note)

    def grades(self, *, last: bool = False) -> Table:
        note = "The interval and the one-sided test are Jeffreys. A small p-value says that the probability is too low."
        frame = self._of_samples("grades", ["rows"])
        if last and len(frame):
            frame = frame[frame["sample"] == frame["sample"].iloc[-1]]
        first = ["sample", "grade", "count", "share", "training_share"]
        return self._table("Grades", frame.filter([*first, *frame.columns.difference(first, sort=False)]), note)

    def grade_tests(self) -> Table:
        note = (
            "As the ECB's instructions for validation reports define them. The ranking test takes the training AUC as "
            "exact and so rejects too often, and the concentration test has little power. The verdict uses neither."
        )
        frame = self._of_samples("grade_tests", ["test"])
        training = self.review.training
        shown = frame[frame["sample"] != training.name] if training and len(frame) else frame
        return self._table("Tests of the grades", shown if len(shown) else frame, note)

    def grade_shares(self) -> Table:
        """A row a period. Monitoring gives the same shares."""
        frames = {}
        for sample in self.review.samples:
            if sample.periods and sample.by_group and len(sample.by_group.bins) > 1 + len(self.model.binned):
                shares = sample.by_group.bins[-1].share[list(sample.periods.values())]
                columns = {
                    Headed(grade, "share"): each for grade, each in zip(self.model.grade_bounds, shares.T, strict=True)
                }
                frames[sample.name] = _frame({"period": list(sample.periods), **columns})
        return self._table(f"Grade shares by {self.review.by}", stacked(frames))

    def cutoffs(self, *, every: bool = False) -> Table:
        """Unless `every` is set, the same few cut-offs in each sample, and each sample's best."""
        frames = {name: each.cutoffs for name, each in self.review.evaluations.items()}
        note = f"Scores at or {'above' if self.model.higher_is_safer else 'below'} the cut-off are approved."
        if every or not frames:
            return self._table("Cut-offs", stacked(frames), note)
        if not self.model.whole_points:
            nearest = {name: nearest_cutoffs(frame, APPROVAL_RATES) for name, frame in frames.items()}
            return self._table("Cut-offs", stacked(nearest).drop(columns="profit", errors="ignore"), note)
        chosen = nearest_cutoffs(next(iter(frames.values())), APPROVAL_RATES)["cutoff"].to_numpy()
        columns: dict[Any, Any] = {"cutoff": chosen}
        sign = -1 if self.model.higher_is_safer else 1
        for name, frame in frames.items():
            reached = frame.reindex(np.searchsorted(sign * frame["cutoff"], sign * chosen, side="right") - 1)
            columns[name, "approval_rate"] = reached["approval_rate"].fillna(0).to_numpy()
            for key in reached.columns.intersection([self.model.loss.outcome, "profit_per_applicant"]):
                columns[name, key] = reached[key].to_numpy()
        return self._table("Cut-offs", _frame(columns), f"{note} The bad rate is that of the approved.")

    def best_cutoffs(self) -> Table:
        frames = {
            name: each.cutoffs[each.cutoffs["cutoff"] == each.best_cutoff]
            for name, each in self.review.evaluations.items()
            if not math.isnan(each.best_cutoff)
        }
        note = "Each is the best in hindsight for its own sample, which flatters its profit."
        if losing := [name for name, frame in frames.items() if not len(frame)]:
            note += f" No cut-off makes a profit in {', '.join(losing)}."
        shown = ["sample", "cutoff", "approval_rate", "bad_rate", "profit", "profit_per_applicant"]
        return self._table("The cut-off of most profit", stacked(frames).filter(shown), note)

    def fairness(self, column: ProtectedColumn) -> Table:
        groups = column.fairness.groups
        shown = ["group", "rows", "approval_rate", "impact_ratio", "impact_ratio_low", "impact_ratio_high"]
        shown += ["standardised_difference", "standardised_difference_low", "standardised_difference_high"]
        note = (
            f"On the sample \u201c{column.sample}\u201d, at a cut-off of {column.cutoff:.6g}. Each group is compared "
            f"with \u201c{groups['group'][groups['reference']].item()}\u201d, the most approved."
        )
        return self._table(f"Approval by {column.name}", groups[shown], note)

    def fairness_of_predictions(self, column: ProtectedColumn) -> Table:
        groups, ranking = column.fairness.groups, self.model.loss.ranking
        shown = ["group", ranking, f"{ranking}_low", f"{ranking}_high", "predicted", "observed"]
        frame = groups.filter([*shown, "observed_low", "observed_high"]) if "observed" in groups else pd.DataFrame()
        return self._table(f"Performance by {column.name}", frame)

    def proxies(self, column: ProtectedColumn) -> Table:
        """The variables that differ most. One row has the rest, so that each column adds up to the score's."""
        groups, parts = column.fairness.groups, column.fairness.variables
        others = groups["group"][~groups["reference"]]
        wide = parts.pivot_table("difference", "variable", "group", sort=False).reindex(columns=others)
        wide = wide.loc[wide.abs().max(axis=1).sort_values(ascending=False).index] if len(others) else wide[:0]
        rows = [(name, row) for name, row in wide[:_MOST_PROXIES].iterrows()]
        rows += [("(the other variables)", wide[_MOST_PROXIES:].sum())] * (len(wide) > _MOST_PROXIES)
        rows += [("(the score)", wide.sum())] * bool(len(wide))
        columns = {Headed(group, "difference"): [row[group] for _, row in rows] for group in others}
        note = "A group's mean points less those of the most approved group. The largest parts are the proxies."
        frame = _frame({"variable": [name for name, _ in rows], **columns})
        return self._table(f"Where the scores differ by {column.name}", frame, note)

    def of_protected(self, part: Callable[[Fairness], pd.DataFrame], title: str) -> Table:
        """One of the fairness tables in full, for all the protected columns."""
        frames = [
            pd.DataFrame({"column": each.name, "sample": each.sample, "cutoff": each.cutoff, **part(each.fairness)})
            for each in self.review.protected
        ]
        return self._table(title, pd.concat(frames) if frames else pd.DataFrame())

    def by_group(self, *, in_time: bool) -> Table:
        """The samples' periods, or their other groups. Only periods are compared with the training rows."""
        frames = {}
        for sample in (each for each in self.review.samples if each.groups and each.groups.in_time == in_time):
            frame = pd.DataFrame()
            if sample.evaluation:
                shown = ["segment", "rows", "mean_score", "observed", "predicted", "gini", "gini_low", "gini_high"]
                frame = sample.evaluation.summary.iloc[1:].filter([*shown, *_FIGURES[-3:]])
            elif (counts := sample.by_group) and sample.groups:
                columns = {"segment": sample.groups.labels, "rows": counts.bins[0].rows.sum(axis=1).astype(int)}
                mean_score = self.model.base_points + counts.mean_points.sum(axis=1)
                frame = pd.DataFrame(columns).assign(mean_score=mean_score)[counts.count > 0]
            if (table := self.review.psi_by_period(sample)) is not None:
                frame = frame.assign(psi=table[table["variable"] == SCORE]["psi"].to_numpy())
                others = variables_of(table).dropna(subset="psi")
                worst = others.sort_values("psi").drop_duplicates("period", keep="last").set_index("period")
                frame = frame.join(worst[["psi", "variable"]].rename(columns={"psi": "variable_psi"}), on="segment")
            frames[sample.name] = frame.rename(columns={"segment": "period" if in_time else "group"})
        note = "A large PSI is left blank where the rows are so few that chance explains it." * in_time
        return self._table(f"Performance by {self.review.by}", stacked(frames), note)

    def stability_by_sample(self) -> Table:
        """The score, the grades and the variables that have moved most, with the samples side by side."""
        compared = {
            sample.name: sample.stability.set_index("variable")
            for sample in self.review.samples
            if sample.stability is not None and is_comparable(self.review, sample)
        }
        if not compared:
            return self._table("Stability", pd.DataFrame())
        everything = pd.concat(compared.values())
        variables = variables_of(everything.reset_index()).sort_values("psi", ascending=False)["variable"].unique()
        names = [*everything.index.difference(list(variables), sort=False), *variables[:_MOST_MOVED]]
        columns: dict[Any, Any] = {"variable": names}
        for sample, table in compared.items():
            columns |= {(sample, key): table[key].reindex(names).to_numpy() for key in ("psi", "status", "shift")}
        note = "The shift is that of the mean points."
        note += f" These are the {_MOST_MOVED} variables of largest PSI. Appendix A has all." * (
            len(variables) > _MOST_MOVED
        )
        return self._table("Stability", _frame(columns), note)

    def stability(self, *, by_period: bool = False) -> Table:
        frames = {
            sample.name: table.drop(columns=["rows", "p_value", "significant", *["period"] * (not by_period)])
            for sample in self.review.samples
            if (table := sample.stability_by_period if by_period else sample.stability) is not None
            and (by_period or is_comparable(self.review, sample))
        }
        watch, shifted = self.review.limits.psi
        note = (
            f"A PSI from {watch:g} is marked watch, and from {shifted:g} shifted, unless chance explains it. The shift "
            "is that of the mean points, and the variables' shifts add up to the score's. Missing and unseen are rows."
        )
        return self._table(
            f"Stability by {self.review.by}" if by_period else "Stability of every variable", stacked(frames), note
        )

    def _of_samples(self, name: str, without: list[str]) -> pd.DataFrame:
        """One of the evaluations' tables, for every labelled sample that has it."""
        frames = {sample: getattr(each, name) for sample, each in self.review.evaluations.items()}
        present = {sample: frame for sample, frame in frames.items() if frame is not None}
        return stacked(present).drop(columns=without, errors="ignore")


def _frame(columns: Mapping[Any, Any]) -> pd.DataFrame:
    """Pairs stay plain names of columns, where pandas would make a level of each half."""
    frame = pd.DataFrame(dict(enumerate(columns.values())))
    frame.columns = pd.Index(list(columns), tupleize_cols=False)
    return frame

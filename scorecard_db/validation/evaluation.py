"""How well a model ranks and predicts on labelled rows."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from scorecard_db.data.groups import WHOLE, Groups
from scorecard_db.data.sample import Sample
from scorecard_db.data.split import SAMPLE_NAMES
from scorecard_db.errors import ScorecardError, ScorecardWarning, suggest
from scorecard_db.model.base import Model
from scorecard_db.model.card import Target
from scorecard_db.numerics.metrics import Interval
from scorecard_db.numerics.score_counts import DECILES, ScoreCounts
from scorecard_db.progress import announce
from scorecard_db.roles import Roles
from scorecard_db.spec.options import Period
from scorecard_db.spec.reading import Reading
from scorecard_db.text import frame_text, number_text, rows_text
from scorecard_db.validation.bands import calibration, calibration_table, checked_bands, cutoff_table, gains_table
from scorecard_db.validation.challenger import Challenge, score_column
from scorecard_db.validation.grades import grade_table, grade_tests
from scorecard_db.validation.profit import Amount, money_sql, require_amounts
from scorecard_db.validation.score_levels import ScoreLevels
from scorecard_db.validation.scored_rows import opened, require_score, target_of

TABLES = ("summary", "gains", "calibration", "cutoffs", "swaps", "against", "grades", "grade_tests")


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A model's figures and tables on one sample, as `evaluate` gives them.

    A figure is NaN where it has no meaning: the AUC of one class or of the linear loss, or the R² of the logistic.

    Example:
        >>> found = card.evaluate(loans)
        >>> found.gini, found.gini_interval
    """

    rows: int
    left_out: int
    """Rows with no label, a label that the model does not know, or no weight."""
    count: float
    """The sum of the weights."""
    effective_rows: float
    """The unweighted rows that would measure `observed` as precisely."""
    mean_score: float
    predicted: float
    observed: float
    """The bad rate, or the target's mean."""
    observed_interval: Interval
    p_value: float
    """Small where `predicted` is too low."""
    figures: dict[str, float]
    gains: pd.DataFrame
    calibration: pd.DataFrame
    cutoffs: pd.DataFrame
    auc: float = math.nan
    gini: float = math.nan
    ks: float = math.nan
    log_loss: float = math.nan
    brier: float = math.nan
    r2: float = math.nan
    rmse: float = math.nan
    rank_correlation: float = math.nan
    best_cutoff: float = math.nan
    """With `gain` and `loss`: the cut-off of most profit. It is infinite where approving nobody is best."""
    best_profit: float = math.nan
    grades: pd.DataFrame | None = None
    """For a model with grades: a row a grade, with the Jeffreys test of its probability."""
    grade_tests: pd.DataFrame | None = None
    """For a model with grades: calibration, ranking and concentration, against training."""
    swaps: pd.DataFrame | None = None
    """With `against`: four groups a cut-off. "Swapped in" are those that only this model approves."""
    against: pd.DataFrame | None = None
    """With `against`: how well each of the two scores ranks the rows that have both."""
    segments: dict[str, "Evaluation"] = field(default_factory=dict)
    """With `by`: the evaluation of each group or period."""

    @property
    def auc_interval(self) -> Interval:
        """The 95% interval of the AUC, as (low, high)."""
        return self.interval("auc")

    @property
    def gini_interval(self) -> Interval:
        """The 95% interval of the Gini, as (low, high)."""
        return self.interval("gini")

    @property
    def ks_interval(self) -> Interval:
        """The 95% interval of the KS, as (low, high)."""
        return self.interval("ks")

    def interval(self, figure: str) -> Interval:
        """The 95% interval of a figure.

        Args:
            figure: "auc", "gini" or "ks".

        Returns:
            (low, high). Both are NaN where the figure has no interval.

        Example:
            >>> low, high = card.evaluate(loans).interval("gini")
        """
        return self.figures.get(f"{figure}_low", math.nan), self.figures.get(f"{figure}_high", math.nan)

    @property
    def summary(self) -> pd.DataFrame:
        """The headline figures: a row for all the rows, then a row a segment."""
        parts = [(WHOLE, self), *self.segments.items()]
        return pd.DataFrame([{"segment": label} | part._headline() for label, part in parts])

    def table(self, name: str) -> pd.DataFrame:
        """One of the evaluation's tables, by name.

        Args:
            name: Such as "summary", "gains" or "cutoffs".

        Returns:
            The table. Where there are segments, the rows of each come after those of the whole sample.

        Example:
            >>> card.evaluate(loans).table("gains")
        """
        if name not in TABLES:
            raise ScorecardError(f"an evaluation has no table {name!r}. {suggest(name, TABLES)}")
        if (whole := getattr(self, name)) is None:
            needs = "against=: another card, or a column of scores" if name in ("swaps", "against") else "with_grades"
            raise ScorecardError(f"the table {name!r} needs {needs}.")
        if name == "summary" or not self.segments:
            return pd.DataFrame(whole)
        labels, frames = [WHOLE, *self.segments], [whole, *(getattr(part, name) for part in self.segments.values())]
        stacked: pd.DataFrame = pd.concat(frames, keys=labels, names=["segment"])
        return stacked.reset_index(level=0).reset_index(drop=True)

    def _headline(self) -> dict[str, float]:
        found = {"rows": self.rows, "count": self.count, "mean_score": self.mean_score}
        found |= {"predicted": self.predicted, "observed": self.observed, "p_value": self.p_value} | self.figures
        return found | (
            {"best_cutoff": self.best_cutoff, "best_profit": self.best_profit} if "profit" in self.cutoffs else {}
        )

    def __repr__(self) -> str:
        estimates = _estimates(self.figures)
        lines: list[list[Any]] = [[name, value, *self.interval(name)] for name, value in estimates.items()]
        lines += [["predicted", self.predicted, None, None], ["observed", self.observed, *self.observed_interval]]
        parts = [f"{self.rows:,} rows" + (f", and {self.left_out:,} left out" if self.left_out else "")]
        parts.append(rows_text(["", "estimate", "95% from", "to"], lines))
        if math.isinf(self.best_cutoff):
            parts.append("No cut-off makes a profit.")
        elif "profit" in self.cutoffs:
            best = self.cutoffs.iloc[self.cutoffs["profit"].argmax()]
            parts.append(
                f"The best cut-off is {self.best_cutoff:.10g}. It approves {best['approval_rate']:.1%}, "
                f"of whom {best['bad_rate']:.2%} are bad, for a profit of {number_text(self.best_profit)}."
            )
        if self.segments:
            parts.append(frame_text(self.summary[["segment", "rows", "predicted", "observed", *estimates]]))
        return "\n\n".join(parts)


def evaluate(
    model: Model,
    source: object,
    roles: Roles,
    *,
    con: object = None,
    read: Reading = None,
    by: str | None = None,
    period: Period | None = None,
    bands: int | Sequence[float] | None = None,
    against: Model | str | None = None,
    cutoff: float | None = None,
    gain: Amount | None = None,
    loss: Amount | None = None,
) -> Evaluation:
    """The result of `Scorer.evaluate`. `roles` has the target and weight, where they differ from the model's own."""
    chosen = checked_bands(bands)
    _check_challenger(model, against, cutoff)
    challengers = [against] if isinstance(against, Model) else []
    with opened(
        source, con, model, *challengers, read=read, also=[roles.target, roles.weight, by, against, gain, loss]
    ) as rows:
        announce("scoring", 0.1)
        if (target := target_of(model, rows, roles)) is None:
            raise ScorecardError("this model does not record its target. Name the column with target= (--target).")
        sample = Sample.for_validation(rows, target)
        options: dict[str, Any] = {"bands": chosen, "against": against, "cutoff": cutoff, "gain": gain, "loss": loss}
        evaluation = measure(model, sample, sample.groups(by, period), **options)
    if evaluation.left_out:
        message = (
            f"{evaluation.left_out:,} of {evaluation.left_out + evaluation.rows:,} rows are left out: "
            f"they have no {_usable(target)}."
        )
        warnings.warn(message, ScorecardWarning, stacklevel=3)
    sizes = [each.rows for each in model.record.performance if each.sample in SAMPLE_NAMES and not each.other_model]
    if len(sizes) > 1 and evaluation.rows == sum(sizes):
        message = (
            "these are as many rows as the fit had, training and held-out together. If they are the same, the "
            "figures flatter the card: performance() and the report show each sample apart."
        )
        warnings.warn(message, ScorecardWarning, stacklevel=3)
    return evaluation


def measure(
    model: Model,
    sample: Sample,
    groups: Groups | None = None,
    *,
    bands: int | list[float] | None = None,
    against: Model | str | None = None,
    cutoff: float | None = None,
    gain: Amount | None = None,
    loss: Amount | None = None,
) -> Evaluation:
    """Evaluate a sample whose source conforms to the model. The default bands are the training deciles."""
    source, population = sample.given, model.record.population
    if (money := money_sql(source, gain, loss)) and not model.loss.has_classes:
        raise ScorecardError('profit needs goods and bads, and this card has loss = "linear". Leave out gain and loss.')
    challenger = score_column(source, against) if isinstance(against, str) else against
    levels = ScoreLevels.gather(model, sample, groups, challenger, money)
    if bands is None:
        bands = list(population.score_cuts) if population else DECILES
    if not (counts := levels.counts([] if isinstance(bands, int) else bands)):
        raise ScorecardError(
            f"no row of {source.description} has a {_usable(sample.target)}. "
            "Check the rows, or name the labels with bad=."
        )
    if money:
        require_amounts(levels, gain, loss)
    cuts = counts[0].bands(bands)[0] if isinstance(bands, int) else bands
    direction = against.higher_is_safer if isinstance(against, Model) else None
    challenge = Challenge.of(levels, direction, cutoff) if against else None

    def evaluations(view: ScoreLevels, counted: dict[int, ScoreCounts]) -> dict[int, Evaluation]:
        left_out, compared = view.sums(["t.left_out"]), challenge.tables(by_group=view.by_group) if challenge else {}
        found = {}
        for group, figures in sorted(view.figures(counted).items()):
            evaluation = _evaluation(model, counted[group], cuts, figures, int(left_out[group].item()), bool(money))
            rankings, swaps = compared.get(group, (None, None))
            found[group] = replace(evaluation, against=rankings, swaps=swaps)
        return found

    whole = evaluations(levels, counts)[0]
    if groups is None or groups == Groups():
        return whole
    parts = evaluations(by_group := replace(levels, by_group=True), by_group.counts(cuts))
    return replace(whole, segments={groups.labels[group]: part for group, part in parts.items()})


def _evaluation(
    model: Model, counts: ScoreCounts, cuts: list[float], figures: dict[str, float], left_out: int, profit: bool
) -> Evaluation:
    total, loss = counts.total(), model.loss
    level = {name: float(values[0]) for name, values in calibration(total, loss).items()}
    cutoffs = cutoff_table(counts, loss, profit=profit)
    extras: dict[str, Any] = _estimates(figures)
    if profit:
        best, nobody = cutoffs.iloc[cutoffs["profit"].argmax()], math.inf if model.higher_is_safer else -math.inf
        extras["best_cutoff"] = float(best["cutoff"]) if best["profit"] >= 0 else nobody
        extras["best_profit"] = max(float(best["profit"]), 0.0)
    if model.grade_bounds:
        extras |= {"grades": grade_table(model, counts), "grade_tests": grade_tests(model, counts)}
    return Evaluation(
        rows=int(total.rows[0]),
        left_out=left_out,
        count=float(total.count[0]),
        effective_rows=float((total.effective_rows if loss.has_classes else total.count**2 / total.squares)[0]),
        mean_score=float(total.score[0] / total.count[0]),
        predicted=level["predicted"],
        observed=level["observed"],
        observed_interval=(level["observed_low"], level["observed_high"]),
        p_value=level["p_value"],
        figures=figures,
        gains=gains_table(counts, cuts, loss),
        calibration=calibration_table(counts, cuts, loss),
        cutoffs=cutoffs,
        **extras,
    )


def _estimates(figures: dict[str, float]) -> dict[str, float]:
    """The figures without the ends of their intervals."""
    ends = {f"{name}_{end}" for name in figures for end in ("low", "high")}
    return {name: value for name, value in figures.items() if name not in ends}


def _usable(target: Target) -> str:
    known = [*target.bad, *target.good]
    listed = f" that the model knows ({', '.join(known[:8])}{', ...' if known[8:] else ''})" if known else ""
    return f"value of {target.name!r}{listed}" + (f" with some weight in {target.weight!r}" if target.weight else "")


def _check_challenger(model: Model, against: object, cutoff: object) -> None:
    if against is None:
        if cutoff is not None:
            raise ScorecardError("cutoff= is for swap sets, and needs against=. The table `cutoffs` has every cut-off.")
        return
    if not against or not isinstance(against, Model | str):
        raise ScorecardError(f"against= is {against!r:.60}. Give another card, or the name of a column of scores.")
    if not model.loss.has_classes:
        raise ScorecardError('swap sets need goods and bads, and this card has loss = "linear". Leave out against=.')
    if cutoff is not None:
        require_score(cutoff)

"""How well a model ranks and predicts on labelled rows."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from scorecard_db.bins import Bins
from scorecard_db.data.groups import WHOLE, Groups, segments_of
from scorecard_db.data.sources import Source
from scorecard_db.data.target import resolve_target
from scorecard_db.errors import ScorecardError, ScorecardWarning, suggest
from scorecard_db.model.card import CardRecord, Target
from scorecard_db.numerics.metrics import Interval
from scorecard_db.progress import announce
from scorecard_db.roles import Roles
from scorecard_db.spec.options import Period
from scorecard_db.spec.reading import Reading
from scorecard_db.text import frame_text, rows_text
from scorecard_db.validation import bands as banding
from scorecard_db.validation.score_counts import ScoreLevels
from scorecard_db.validation.scored_rows import SavedModel, levels_of, opened, outcome_of, scoring_of
from scorecard_db.validation.swaps import Rivalry, rivalries

DEFAULT_BANDS = 10
TABLES = ("summary", "gains", "calibration", "cutoffs", "swaps", "against")


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A figure is NaN where it has no meaning: the AUC of one class or of the linear loss, the R² of the logistic."""

    rows: int
    left_out: int
    """Rows with no label, a label that the model does not know, or no weight."""
    count: float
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
    swaps: pd.DataFrame | None = None
    """With `against`: four groups a cut-off. "Swapped in" are those that only this model approves."""
    against: pd.DataFrame | None = None
    """With `against`: how well each of the two scores ranks the rows that have both."""
    segments: dict[str, "Evaluation"] = field(default_factory=dict)

    @property
    def auc_interval(self) -> Interval:
        return self.interval("auc")

    @property
    def gini_interval(self) -> Interval:
        return self.interval("gini")

    @property
    def ks_interval(self) -> Interval:
        return self.interval("ks")

    def interval(self, figure: str) -> Interval:
        """At 95%."""
        return self.figures.get(f"{figure}_low", math.nan), self.figures.get(f"{figure}_high", math.nan)

    @property
    def summary(self) -> pd.DataFrame:
        """The headline figures: a row for all the rows, then a row a segment."""
        parts = [(WHOLE, self), *self.segments.items()]
        return pd.DataFrame([{"segment": label} | part._headline() for label, part in parts])

    def table(self, name: str) -> pd.DataFrame:
        """One of the tables, such as "gains". Where there are segments, it has the rows of each after those of all."""
        if name not in TABLES:
            raise ScorecardError(f"an evaluation has no table {name!r}. {suggest(name, TABLES)}")
        if (whole := getattr(self, name)) is None:
            raise ScorecardError(f"the table {name!r} needs against=: another card, or a column of scores.")
        if name == "summary" or not self.segments:
            return pd.DataFrame(whole)
        labels, frames = [WHOLE, *self.segments], [whole, *(getattr(part, name) for part in self.segments.values())]
        stacked: pd.DataFrame = pd.concat(frames, keys=labels, names=["segment"])
        return stacked.reset_index(level=0).reset_index(drop=True)

    def _headline(self) -> dict[str, float]:
        sizes = {"rows": self.rows, "count": self.count, "mean_score": self.mean_score}
        return sizes | {"predicted": self.predicted, "observed": self.observed, "p_value": self.p_value} | self.figures

    def __repr__(self) -> str:
        estimates = {name: value for name, value in self.figures.items() if not name.endswith(("_low", "_high"))}
        lines: list[list[Any]] = [[name, value, *self.interval(name)] for name, value in estimates.items()]
        lines += [["predicted", self.predicted, None, None], ["observed", self.observed, *self.observed_interval]]
        parts = [f"{self.rows:,} rows" + (f", and {self.left_out:,} left out" if self.left_out else "")]
        parts.append(rows_text(["", "estimate", "95% from", "to"], lines))
        if self.segments:
            parts.append(frame_text(self.summary[["segment", "rows", "predicted", "observed", *estimates]]))
        return "\n\n".join(parts)


def evaluate(
    model: SavedModel,
    source: object,
    *,
    con: object = None,
    read: Reading = None,
    by: str | None = None,
    period: Period | None = None,
    bands: int | Sequence[float] | None = None,
    against: SavedModel | str | None = None,
    cutoff: float | None = None,
    target: str | None = None,
    bad: object = None,
    good: object = None,
    weight: str | None = None,
) -> Evaluation:
    """By default the bands are the deciles of a card's training scores, so that samples compare band by band."""
    banding.check_bands(bands)
    _check_rivalry(model, against, cutoff)
    rivals = [] if against is None or isinstance(against, str) else [against]
    with opened(source, con, model, *rivals, read=read) as rows:
        announce("scoring", 0.1)
        labels = _target(model, rows, target, bad, good, weight)
        evaluation = measure(model, rows, labels, segments_of(rows, by, period), bands, against, cutoff)
    if evaluation.left_out:
        message = (
            f"{evaluation.left_out:,} of {evaluation.left_out + evaluation.rows:,} rows are left out: "
            f"they have no {_usable(labels)}."
        )
        warnings.warn(message, ScorecardWarning, stacklevel=3)
    fitted_on = sum(each.rows for each in model.performance)
    if isinstance(model, CardRecord) and model.spec.holdout and evaluation.rows == fitted_on:
        message = (
            "these are as many rows as the fit had, training and held-out together. If they are the same, the "
            "figures flatter the card: performance() and the report show each sample apart."
        )
        warnings.warn(message, ScorecardWarning, stacklevel=3)
    return evaluation


def measure(
    model: SavedModel,
    rows: Source,
    target: Target,
    segments: Groups,
    bands: int | Sequence[float] | None = None,
    against: SavedModel | str | None = None,
    cutoff: float | None = None,
) -> Evaluation:
    """`evaluate`, on rows that are open already."""
    levels = levels_of(model, rows, outcome_of(rows, target), segments, against)
    cells = levels.cells()
    if not cells:
        raise ScorecardError(
            f"no row of {rows.description} has a {_usable(target)}. Check the rows, or name the labels with bad=."
        )
    if bands is None:
        bands = model.population.score_cuts if isinstance(model, CardRecord) else DEFAULT_BANDS
    score_bands = banding.bands_of(bands, cells[0])
    views = [levels] if segments == Groups() else [levels, replace(levels, segmented=True)]
    rivalry: list[dict[int, Rivalry]] = [{} for _ in views]
    if against:
        rivalry = rivalries(
            views[-1], None if isinstance(against, str) else scoring_of(against).higher_is_safer, cutoff
        )
    whole, *parts = (_evaluations(view, score_bands, rivals) for view, rivals in zip(views, rivalry, strict=True))
    labelled = {segments.labels[index]: part[index] for part in parts for index in sorted(part)}
    return replace(whole[0], segments=labelled)


def _evaluations(levels: ScoreLevels, bands: Bins, rivalry: dict[int, Rivalry]) -> dict[int, Evaluation]:
    totals, banded, cells = levels.sums(), levels.band_sums(bands), levels.cells()
    found = {}
    for segment, figures in levels.figures(totals).items():
        sums = totals[segment]
        level = {name: float(values[0]) for name, values in banding.calibration(levels, sums).items()}
        estimates: dict[str, Any] = {name: figures[name] for name in figures if not name.endswith(("_low", "_high"))}
        if rival := rivalry.get(segment):
            both = [("this", rival.own), ("against", rival.rival)]
            ranks = pd.DataFrame([{"score": name, "rows": rival.rows} | each.figures() for name, each in both])
            estimates |= {"swaps": rival.swaps, "against": ranks}
        found[segment] = Evaluation(
            rows=int(sums.n[0]),
            left_out=int(sums.unlabelled[0]),
            count=float(sums.w[0]),
            mean_score=float(sums.score[0] / sums.w[0]),
            predicted=level["predicted"],
            observed=level["observed"],
            observed_interval=(level["observed_low"], level["observed_high"]),
            p_value=level["p_value"],
            figures=figures,
            gains=banding.gains_table(levels, bands, banded[segment]),
            calibration=banding.calibration_table(levels, bands, banded[segment]),
            cutoffs=banding.cutoff_table(levels, cells[segment]),
            **estimates,
        )
    return found


def _target(model: SavedModel, rows: Source, name: str | None, bad: object, good: object, weight: str | None) -> Target:
    fitted = model.target
    if fitted is not None and bad is None and good is None:
        return fitted.model_copy(
            update={"name": name or fitted.name, "weight": rows.find(weight).name if weight else fitted.weight}
        )
    if (name := name or (fitted.name if fitted else None)) is None:
        raise ScorecardError("this model does not record its target. Name the column with target= (--target).")
    if weight is None and fitted and fitted.weight and rows.has(fitted.weight):
        weight = fitted.weight
    loss = model.loss if isinstance(model, CardRecord) else "logistic"
    return resolve_target(rows, Roles(name, bad, good, weight), loss).target


def _usable(target: Target) -> str:
    known = [*target.bad, *target.good]
    listed = f" that the model knows ({', '.join(known[:8])}{', ...' if known[8:] else ''})" if known else ""
    return f"value of {target.name!r}{listed}" + (f" with some weight in {target.weight!r}" if target.weight else "")


def _check_rivalry(model: SavedModel, against: object, cutoff: object) -> None:
    if against is None:
        if cutoff is not None:
            raise ScorecardError("cutoff= is for swap sets, and needs against=. The table `cutoffs` has every cut-off.")
        return
    if not against or not isinstance(against, SavedModel | str):
        raise ScorecardError(f"against= is {against!r:.60}. Give another card, or the name of a column of scores.")
    if scoring_of(model).scale is None:
        raise ScorecardError('swap sets need goods and bads, and this card has loss = "linear". Leave out against=.')
    if cutoff is not None and not (pd.api.types.is_number(cutoff) and math.isfinite(float(str(cutoff)))):
        raise ScorecardError(f"cutoff= is {cutoff!r:.60}. Give a score of this model.")

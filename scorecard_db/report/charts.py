"""The report's charts, one at a time."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from scorecard_db.data.groups import NO_VALUE
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.model.tables import find_variable
from scorecard_db.report import figures
from scorecard_db.report.figures import (
    MUTED,
    RISKY,
    SAFE,
    WIDE,
    Chart,
    clipped,
    diagonal,
    percent,
    rows_chart,
    square,
    styled,
)
from scorecard_db.report.review import PSI_SHIFTED, PSI_WATCH, Review
from scorecard_db.validation.evaluation import Evaluation

_HISTOGRAM_BARS = 30
_MOST_PERIOD_LABELS = 12


@dataclass(frozen=True, repr=False)
class Charts:
    """Each method gives a matplotlib figure. Those that draw one sample take its name, and default to the last."""

    review: Review

    def __repr__(self) -> str:
        methods = "roc, ks, distribution, calibration, gains, cutoffs, trend, points, variable"
        return f"<Charts of {', '.join(sample.name for sample in self.review.samples)}: {methods}>"

    @styled
    def roc(self) -> Chart:
        chart, axes = square("ROC curve", "Goods declined", "Bads declined", "xy")
        for name, found in self._evaluations("roc", logistic=True).items():
            goods, bads = (np.append(1, 1 - found.cutoffs[key]) for key in ("good_approved", "bad_approved"))
            axes.plot(goods, bads, **self._line(name))
        diagonal(axes, 0, 1)
        self._legend(axes, {name: f", Gini {_figure(each.gini)}" for name, each in self.review.evaluations.items()})
        return chart

    @styled
    def ks(self, sample: str | None = None) -> Chart:
        name, found = self._one("ks", sample, logistic=True)
        chart, axes = square(f"KS, {clipped(name)}", "Cut-off", "Approved", "y")
        scores, goods, bads = (found.cutoffs[key].to_numpy() for key in ("cutoff", "good_approved", "bad_approved"))
        axes.plot(scores, goods, color=SAFE, label="goods")
        axes.plot(scores, bads, color=RISKY, label="bads", linestyle=figures.SAMPLE_DASHES[1])
        at = int(np.nan_to_num(np.abs(goods - bads)).argmax())
        widest = f"KS {_figure(found.ks)} at {scores[at]:.4g}"
        axes.plot([scores[at]] * 2, [bads[at], goods[at]], color=figures.INK, linewidth=1, label=widest)
        axes.set_ylim(0, 1.01)
        axes.legend(loc="lower left" if self.review.card.higher_is_safer else "lower right")
        return chart

    @styled
    def distribution(self, sample: str | None = None) -> Chart:
        """Of the goods and the bads, or under the linear loss of all rows."""
        name, found = self._one("distribution", sample)
        chart, axes = square(f"Score distribution, {clipped(name)}", "Score", "Share of the class", "y")
        scores = found.cutoffs["cutoff"].to_numpy()
        locator = MaxNLocator(_HISTOGRAM_BARS, integer=bool(np.all(scores % 1 == 0)), steps=[1, 2, 4, 5, 10])
        edges = np.asarray(locator.tick_values(scores.min(), scores.max() + 1e-9 * (1 + abs(scores.max()))))
        classes = [("good_approved", "goods", SAFE), ("bad_approved", "bads", RISKY)]
        if self.review.card.loss == "linear":
            classes = [("approval_rate", "all rows", figures.SAMPLE_COLOURS[0])]
            axes.set_ylabel("Share of rows")
        for key, label, colour in classes:
            shares = np.histogram(scores, edges, weights=np.diff(found.cutoffs[key].fillna(0), prepend=0))[0]
            axes.stairs(shares, edges, fill=True, facecolor=f"{colour}38", edgecolor=colour, linewidth=1, label=label)
        axes.set_ylim(0, 1.15 * axes.get_ylim()[1])
        axes.legend(loc="upper left", ncols=2)
        return chart

    @styled
    def calibration(self) -> Chart:
        logistic = self.review.card.loss == "logistic"
        chart, axes = square("Calibration by score band", "Predicted", "Observed, with 95% interval", "xy" * logistic)
        for name, found in self._evaluations("calibration").items():
            bands = found.calibration.dropna(subset="observed")
            reach = np.abs(bands[["observed_low", "observed_high"]].to_numpy().T - bands["observed"].to_numpy())
            style = self._line(name, marked=True, linestyle="none", elinewidth=0.7)
            axes.errorbar(bands["predicted"], bands["observed"], reach, **style)
        diagonal(
            axes,
            0 if logistic else min(axes.get_xlim()[0], axes.get_ylim()[0]),
            max(*axes.get_xlim(), *axes.get_ylim()),
        )
        self._legend(axes, dict.fromkeys(self.review.evaluations, ""))
        return chart

    @styled
    def gains(self) -> Chart:
        logistic = self.review.card.loss == "logistic"
        captured = "Bads captured" if logistic else "Share of the target's total"
        chart, axes = square("Cumulative gains", "Rows, riskiest first", captured, "xy")
        for name, found in self._evaluations("gains").items():
            reached = found.gains["cumulative_bad" if logistic else "cumulative_total"]
            axes.plot([0, *found.gains["cumulative_share"]], [0, *reached], **self._line(name, marked=True))
        axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.6, linestyle=":")
        self._legend(axes, dict.fromkeys(self.review.evaluations, ""))
        return chart

    @styled
    def cutoffs(self) -> Chart:
        logistic = self.review.card.loss == "logistic"
        outcome = "Bad rate" if logistic else "Mean"
        chart, axes = square("Cut-off trade-off", "Approval rate", f"{outcome} of the approved", "x" + "y" * logistic)
        for name, found in self._evaluations("cutoffs").items():
            # The first few approvals are too few for a rate.
            shown = found.cutoffs[found.cutoffs["approval_rate"] >= 0.05]
            axes.plot(shown["approval_rate"], shown["bad_rate" if logistic else "mean"], **self._line(name))
        axes.set(xlim=(0, 1), ylim=(0 if logistic else None, None))
        self._legend(axes, dict.fromkeys(self.review.evaluations, ""), "upper left")
        return chart

    @styled
    def trend(self) -> Chart:
        """Ranking and the score's PSI, by period or segment."""
        tables = {s.name: s.stability_by_period for s in self.review.samples if s.stability_by_period is not None}
        if not tables:
            raise ScorecardError("the trend chart needs periods or segments. Name their column with by=.")
        scores = {name: table[table["variable"] == "score"] for name, table in tables.items()}
        labels = list(dict.fromkeys(label for table in scores.values() for label in table["period"]))
        # Only periods have an order for a line to follow.
        dated = all(re.fullmatch(r"\d{4}[-Q\d]*", label) or label == NO_VALUE for label in labels)
        if dated:
            labels.sort(key=lambda label: (label == NO_VALUE, label))
        joined: dict[str, Any] = {} if dated else {"linestyle": "none"}
        key, title = (
            ("gini", "Gini") if self.review.card.loss == "logistic" else ("rank_correlation", "Rank correlation")
        )
        chart = Chart(figsize=(WIDE, 4.0))
        upper, lower = chart.subplots(2, sharex=True, gridspec_kw={"hspace": 0.3})
        chart.frame(0.55, 0.35, 0.3, 0.45)
        for name, table in scores.items():
            lower.plot(list(map(labels.index, table["period"])), table["psi"], **self._line(name, marked=True) | joined)
            parts = found.segments if (found := self.review.evaluations.get(name)) else {}
            ranking = [part.figures[key] for part in parts.values()]
            upper.plot(list(map(labels.index, parts)), ranking, **self._line(name, marked=True) | joined)
        for limit in (PSI_WATCH, PSI_SHIFTED):
            lower.axhline(limit, color=RISKY, linewidth=0.6, linestyle=":")
        shown = range(0, len(labels), -(-len(labels) // _MOST_PERIOD_LABELS))
        lower.set_xticks(shown, [clipped(labels[place], 110 // len(shown)) for place in shown])
        lower.set(title="PSI of the score", ylim=(0, None))
        upper.set(title=title, ylim=(min(0, upper.get_ylim()[0]), 1))
        chart.legend(lower.lines[: len(scores)], _side_by_side(scores), loc="upper right", ncols=len(scores))
        return chart

    @styled
    def points(self, most: int = 25) -> Chart:
        """The range of points of each variable, widest first."""
        binned = [variable for variable in self.review.card.variables if variable.slope is None]
        spans = {each.name: [bin.points for bin in each.bins if bin.rows] for each in binned}
        names = sorted(spans, key=lambda name: min(spans[name]) - max(spans[name]))[:most]
        chart, (axes,) = rows_chart(names, [1], 0.2)
        for end in (min, max):
            self._point_bars(axes, [end(spans[name]) for name in names])
        axes.set_title("Least and most points" + f", for the {most} widest ranges" * (len(spans) > most))
        return chart

    @styled
    def variable(self, name: str) -> Chart:
        """Each bin's share of the rows and bad rate in every sample, and its points."""
        variable, logistic = find_variable(self.review.card, name), self.review.card.loss == "logistic"
        samples = self.review.bins[name]
        used = np.flatnonzero(np.any([table["rows"] > 0 for table in samples.values()], axis=0))
        bins = [variable.bins[place] for place in used]
        chart, (share, rate, points) = rows_chart([variable.binning.label(bin.id) for bin in bins], [1, 1, 1], 0.19)
        # A line joins only the ranges, since nothing else has an order.
        ranges = sum(bin.id >= 0 for bin in bins) if variable.binning.groups is None else 0
        rows, thickness = np.arange(len(bins)), 0.72 / len(samples)
        for place, (sample, table) in enumerate(samples.items()):
            dots, shown = self._line(sample, marked=True, linestyle="none", clip_on=False), table.iloc[used]
            offset = thickness * (place - (len(samples) - 1) / 2)
            share.barh(rows + offset, shown["share"], thickness, color=dots["color"])
            rate.plot(shown["rate"][:ranges], rows[:ranges], **self._line(sample, linewidth=0.9))
            rate.plot(shown["rate"], rows, **dots)
        self._point_bars(points, [bin.points for bin in bins])
        share.set_title("Share of rows")
        rate.set(title="Bad rate" if logistic else "Mean", xlim=(0 if logistic else None, None))
        points.set_title("Points" if variable.slope is None else f"Points, plus {variable.slope:.4g} x value")
        for axes in (share, rate)[: 1 + logistic]:
            axes.xaxis.set_major_formatter(percent())
        chart.legend(rate.lines[1::2], _side_by_side(samples), loc="lower right", ncols=len(samples), borderpad=0)
        return chart

    def _point_bars(self, axes: Axes, points: Sequence[float]) -> None:
        colours = [SAFE if (each > 0) == self.review.card.higher_is_safer else RISKY for each in points]
        labels = [
            format(each, "z,.0f" if abs(each) >= 1000 else "z.4g").replace("-", "\N{MINUS SIGN}") for each in points
        ]
        axes.bar_label(axes.barh(range(len(points)), points, 0.6, color=colours), labels, padding=3, fontsize=8)
        axes.axvline(0, color=MUTED, linewidth=0.6)
        axes.use_sticky_edges = False
        axes.margins(x=0.08 + 0.035 * max(map(len, labels), default=0))
        axes.spines["left"].set_visible(False)

    def _line(self, sample: str, *, marked: bool = False, **changes: Any) -> dict[str, Any]:
        place = [each.name for each in self.review.samples].index(sample) % len(figures.SAMPLE_COLOURS)
        style = {"color": figures.SAMPLE_COLOURS[place], "linestyle": figures.SAMPLE_DASHES[place]}
        return style | {"marker": figures.SAMPLE_MARKERS[place] if marked else ""} | changes

    def _legend(self, axes: Axes, endings: dict[str, str], where: Any = "lower right") -> None:
        # Labels go in by hand, since matplotlib hides one that starts with an underscore.
        drawn: Any = axes.containers or axes.lines[: len(endings)]
        axes.legend(drawn, [clipped(name, 22) + ending for name, ending in endings.items()], loc=where)

    def _evaluations(self, chart: str, *, logistic: bool = False) -> dict[str, Evaluation]:
        if logistic and self.review.card.loss == "linear":
            raise ScorecardError(f'the {chart} chart needs goods and bads, and this card has loss = "linear".')
        if not self.review.evaluations:
            raise ScorecardError(f"the {chart} chart needs labelled rows. Give charts() the fit's table, or samples=.")
        return self.review.evaluations

    def _one(self, chart: str, sample: str | None, *, logistic: bool = False) -> tuple[str, Evaluation]:
        found = self._evaluations(chart, logistic=logistic)
        varied = [name for name, each in found.items() if not (math.isnan(each.gini) and math.isnan(each.r2))]
        name = (varied or list(found))[-1] if sample is None else sample
        if name not in found:
            raise ScorecardError(f"there is no labelled sample {name!r}. {suggest(name, found)}")
        return name, found[name]


def _side_by_side(names: Collection[str]) -> list[str]:
    return [clipped(name, min(30, 90 // len(names))) for name in names]


def _figure(value: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:.3f}"

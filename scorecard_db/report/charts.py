"""The report's charts, one at a time."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import cycle, zip_longest
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from scorecard_db.data.periods import in_time_order
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.model.base import Model
from scorecard_db.model.card import Characteristic
from scorecard_db.numerics.metrics import ratio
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
from scorecard_db.report.review import Review, ReviewedSample
from scorecard_db.validation.evaluation import Evaluation
from scorecard_db.validation.training_bins import SCORE

_HISTOGRAM_BARS = 30
_FEWEST_ROWS = 20
"""For a point on a chart by period."""


@dataclass(frozen=True, repr=False)
class Charts:
    """A model's charts, as `card.charts` gives them.

    Each method returns a matplotlib figure. Those that draw one sample take its name as `sample`, and default to the
    last. Those that draw one variable take its `name`.

    Example:
        >>> card.charts(loans).roc().savefig("roc.png")
    """

    review: Review

    @property
    def model(self) -> Model:
        """The model that is drawn."""
        return self.review.model

    def __repr__(self) -> str:
        methods = (
            "roc, ks, distribution, calibration, gains, cutoffs, profit, grades, trend, points, variable, over_time"
        )
        return f"<Charts of {', '.join(sample.name for sample in self.review.samples)}: {methods}>"

    @styled
    def roc(self) -> Chart:
        """Draw each sample's ROC curve: the share of bads declined against the share of goods declined."""
        chart, axes = square("ROC curve", "Goods declined", "Bads declined", "xy")
        for name, found in self._evaluations("roc", logistic=True).items():
            goods, bads = (np.append(1, 1 - found.cutoffs[key]) for key in ("good_approved", "bad_approved"))
            axes.plot(goods, bads, **self._line(name))
        diagonal(axes, 0, 1)
        self._legend(axes, {name: f", Gini {_figure(each.gini)}" for name, each in self.review.evaluations.items()})
        return chart

    @styled
    def ks(self, sample: str | None = None) -> Chart:
        """Draw the shares of goods and of bads approved at each cut-off. KS is the widest distance between them."""
        name, found = self._one("ks", sample, logistic=True)
        chart, axes = square(f"KS, {clipped(name)}", "Cut-off", "Approved", "y")
        scores, goods, bads = (found.cutoffs[key].to_numpy() for key in ("cutoff", "good_approved", "bad_approved"))
        axes.plot(scores, goods, color=SAFE, label="goods")
        axes.plot(scores, bads, color=RISKY, label="bads", linestyle=figures.SAMPLE_DASHES[1])
        at = int(np.nan_to_num(np.abs(goods - bads)).argmax())
        widest = f"KS {_figure(found.ks)} at {scores[at]:.4g}"
        axes.plot([scores[at]] * 2, [bads[at], goods[at]], color=figures.INK, linewidth=1, label=widest)
        axes.set_ylim(0, 1.01)
        axes.legend(loc="lower left" if self.model.higher_is_safer else "lower right")
        return chart

    @styled
    def distribution(self, sample: str | None = None) -> Chart:
        """Draw a histogram of the scores of the goods and the bads, or under the linear loss of all rows."""
        name, found = self._one("distribution", sample)
        chart, axes = square(f"Score distribution, {clipped(name)}", "Score", "Share of the class", "y")
        scores = found.cutoffs["cutoff"].to_numpy()
        locator = MaxNLocator(_HISTOGRAM_BARS, integer=bool(np.all(scores % 1 == 0)), steps=[1, 2, 4, 5, 10])
        edges = np.asarray(locator.tick_values(scores.min(), scores.max() + 1e-9 * (1 + abs(scores.max()))))
        classes = [("good_approved", "goods", SAFE), ("bad_approved", "bads", RISKY)]
        if not self.model.loss.has_classes:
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
        """Draw each score band's observed outcome, with its 95% interval, against the predicted one."""
        logistic = self.model.loss.has_classes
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
        """Draw the share of the bads, or of the target's total, that the riskiest rows capture."""
        logistic = self.model.loss.has_classes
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
        """Draw the bad rate, or the mean target, of the approved rows against the approval rate."""
        logistic = self.model.loss.has_classes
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
    def profit(self) -> Chart:
        """Profit per applicant at each cut-off, with each sample's best marked."""
        found = self._evaluations("profit", logistic=True)
        if not all("profit" in each.cutoffs for each in found.values()):
            raise ScorecardError("the profit chart needs gain= and loss=: what a good earns, and what a bad costs.")
        chart, axes = square("Profit by cut-off", "Cut-off", "Profit per applicant", "")
        for name, each in found.items():
            best = [int(each.cutoffs["profit"].argmax())] * math.isfinite(each.best_cutoff)
            style = self._line(name, marked=True, markevery=best, markersize=6)
            axes.plot(each.cutoffs["cutoff"], each.cutoffs["profit_per_applicant"], **style)
        axes.axhline(0, color=MUTED, linewidth=0.6)
        self._legend(axes, {name: _best(each.best_cutoff) for name, each in found.items()}, "best")
        return chart

    @styled
    def grades(self, sample: str | None = None) -> Chart:
        """Each grade's observed bad rate, with its interval, against its mean probability."""
        name, found = self._one("grades", sample, logistic=True)
        if (table := found.grades) is None:
            raise ScorecardError("the grades chart needs a model with grades. Add them with with_grades.")
        chart, axes = square(f"Grades, {clipped(name)}", "Grade", "Bad rate, with 95% interval", "y")
        reach = np.abs(table[["observed_low", "observed_high"]].to_numpy().T - table["observed"].to_numpy())
        axes.bar(table.index, table["predicted"], 0.7, color="#c9d3e0", label="predicted")
        style = self._line(name, marked=True, linestyle="none", elinewidth=0.7)
        axes.errorbar(table.index, table["observed"], reach, label="observed", **style)
        _label_some(axes, list(table["grade"]), 48)
        axes.grid(axis="x", visible=False)
        axes.legend(loc="upper left")
        return chart

    @styled
    def trend(self) -> Chart:
        """The ranking and the score's PSI by period. For groups that are not periods, the ranking alone."""
        divided = [each for each in self.review.samples if each.groups and (each.periods or each.evaluation)]
        if not divided:
            raise ScorecardError("the trend chart needs periods, or groups with labels. Name their column with by=.")
        labels, key = self._group_labels(divided), self.model.loss.ranking
        titles = ["Gini" if self.model.loss.has_classes else "Rank correlation"] * any(s.evaluation for s in divided)
        titles += ["PSI of the score"] * any(each.periods for each in divided)
        chart = Chart(figsize=(WIDE, 0.6 + 1.7 * len(titles)))
        panels = chart.subplots(len(titles), sharex=True, squeeze=False, gridspec_kw={"hspace": 0.3})[:, 0]
        chart.frame(0.55, 0.35, 0.3, 0.45)
        drawn = {}
        for sample in divided:
            # Only periods have an order for a line to follow.
            style = self._line(sample.name, marked=True) | ({} if sample.periods else {"linestyle": "none"})
            if sample.evaluation:
                parts = {label: part for label, part in sample.evaluation.segments.items() if label in labels}
                ranking = [part.figures[key] if part.rows >= _FEWEST_ROWS else math.nan for part in parts.values()]
                (drawn[sample.name],) = panels[0].plot(list(map(labels.index, parts)), ranking, **style)
                panels[0].set_ylim(min(0, panels[0].get_ylim()[0], *np.nan_to_num(ranking)), 1)
            if (table := self.review.psi_by_period(sample)) is not None:
                table = table[(table["variable"] == SCORE) & table["period"].isin(labels)]
                (drawn[sample.name],) = panels[-1].plot(list(map(labels.index, table["period"])), table["psi"], **style)
        if any(each.periods for each in divided):
            for limit in self.review.limits.psi:
                panels[-1].axhline(limit, color=RISKY, linewidth=0.6, linestyle=":")
            panels[-1].set_ylim(0, None)
        for axes, title in zip(panels, titles, strict=True):
            axes.set_title(title)
        _label_some(panels[-1], labels, 110)
        chart.legend(drawn.values(), _side_by_side(drawn), loc="upper right", ncols=len(drawn))
        return chart

    @styled
    def over_time(self, name: str) -> Chart:
        """The bad rate of each of a variable's bins, period by period. Lines that cross show a change of risk order.

        The labelled samples are pooled. A point needs 20 rows, and only the largest bins are drawn.
        """
        index, variable = self._variable(name)
        if not (dated := [each for each in self.review.samples if each.periods and each.evaluation]):
            raise ScorecardError("this chart needs labelled rows and their periods. Name a column of dates with by=.")
        labels = self._group_labels(dated)
        sums = np.zeros((3, len(labels), len(variable.bins)))
        for sample in dated:
            assert sample.by_group
            for label, at in sample.periods.items():
                counts = sample.by_group.bins[1 + index][at]
                sums[:, labels.index(label)] += [counts.rows, counts.count, counts.bad]
        rows, count, bad = sums
        rates = np.where(rows >= _FEWEST_ROWS, ratio(bad, count), np.nan)
        largest = np.argsort(-count.sum(axis=0), kind="stable")[: len(figures.BIN_COLOURS)]
        shown = sorted(place for place in largest.tolist() if np.isfinite(rates[:, place]).any())
        chart = Chart(figsize=(WIDE, max(1.7, 0.5 + 0.165 * len(shown))))
        axes = chart.subplots()
        chart.frame(0.66, 0.28, 2.1, 0.28)
        for place, colour, marker in zip(shown, figures.BIN_COLOURS, cycle(figures.SAMPLE_MARKERS), strict=False):
            axes.plot(rates[:, place], color=colour, marker=marker, linewidth=1, markersize=3)
        axes.set_title(
            f"{'Bad rate' if self.model.loss.has_classes else 'Mean'} of each bin, by {clipped(str(self.review.by))}"
        )
        if self.model.loss.has_classes:
            axes.set_ylim(0, None)
            axes.yaxis.set_major_formatter(percent())
        _label_some(axes, labels, 72, most=8)
        names = [clipped(variable.binning.label(variable.bins[place].id), 24) for place in shown]
        chart.legend(axes.lines, names, loc="center left", bbox_to_anchor=(1 - 1.85 / WIDE, 0.5), labelspacing=0.3)
        return chart

    @styled
    def points(self, most: int = 25) -> Chart:
        """The range of points of each variable, widest first."""
        # A segmented model's first characteristic is the segment, whose points are base points.
        binned = [each for each in self.model.binned[len(self.model.cards) > 1 :] if each.slope is None]
        spans = {each.name: [bin.points for bin in each.bins if bin.rows] for each in binned}
        names = sorted(spans, key=lambda name: min(spans[name]) - max(spans[name]))[:most]
        chart, (axes,) = rows_chart(names, [1], 0.2)
        ends = [sorted((min(spans[name]), max(spans[name])), key=abs) for name in names]
        self._point_bars(axes, [far for _, far in ends])
        self._point_bars(axes, [near for near, _ in ends], hollow=[near * far > 0 for near, far in ends])
        axes.set_title(
            f"Least and most {'points' if self.model.cards else 'mean points of a bin'}"
            + f", for the {most} widest ranges" * (len(spans) > most)
        )
        return chart

    @styled
    def variable(self, name: str) -> Chart:
        """Each bin's share of the rows and bad rate in every sample, and its points."""
        (_, variable), logistic = self._variable(name), self.model.loss.has_classes
        samples = self.review.bins[name]
        used = np.flatnonzero(np.any([table["rows"] > 0 for table in samples.values()], axis=0))
        bins = [variable.bins[place] for place in used]
        chart, (share, rate, points) = rows_chart([variable.binning.label(bin.id) for bin in bins], [1, 1, 1], 0.19)
        # A line joins only the ranges, since nothing else has an order.
        ranges = sum(bin.id >= 0 for bin in bins) if variable.binning.has_order else 0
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
        title = "Points" if self.model.cards else "Mean points"
        points.set_title(title if variable.slope is None else f"Points, plus {variable.slope:.4g} x value")
        for axes in (share, rate)[: 1 + logistic]:
            axes.xaxis.set_major_formatter(percent())
        chart.legend(rate.lines[1::2], _side_by_side(samples), loc="lower right", ncols=len(samples), borderpad=0)
        return chart

    def _variable(self, name: str) -> tuple[int, Characteristic]:
        names = [each.name for each in self.model.binned]
        if name in names:
            return names.index(name), self.model.binned[names.index(name)]
        reasons = [card.dropped[name] for card in self.model.cards.values() if name in card.dropped]
        if reasons:
            raise ScorecardError(f"{name!r} is not on the card: {reasons[0]}")
        raise ScorecardError(f"the {self.review.noun} has no binned variable {name!r}. {suggest(name, names)}")

    def _group_labels(self, samples: Sequence[ReviewedSample]) -> list[str]:
        """The periods of all the samples in time order, or else their other groups."""
        if periods := list(dict.fromkeys(label for each in samples for label in each.periods)):
            return [periods[at] for at in in_time_order(periods) or range(len(periods))]
        return list(dict.fromkeys(label for each in samples if each.evaluation for label in each.evaluation.segments))

    def _point_bars(self, axes: Axes, points: Sequence[float], hollow: Sequence[bool] = ()) -> None:
        """A `hollow` bar greys the start of a longer one, for a range that lies on one side of 0."""
        colours = [SAFE if (each > 0) == self.model.higher_is_safer else RISKY for each in points]
        colours = ["#dde2e9" if blank else colour for colour, blank in zip_longest(colours, hollow)]
        labels = [
            format(each, "z,.0f" if abs(each) >= 1000 else "z.4g").replace("-", "\N{MINUS SIGN}") for each in points
        ]
        bars = axes.barh(range(len(points)), points, 0.6, color=colours)
        for text, blank in zip(axes.bar_label(bars, labels, padding=3, fontsize=8), hollow, strict=False):
            if blank:  # Its label goes on the grey side.
                text.set(x=-text.xyann[0], ha="right" if text.xyann[0] > 0 else "left")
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
        if logistic and not self.model.loss.has_classes:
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


def _label_some(axes: Axes, labels: Sequence[str], characters: int, most: int = 12) -> None:
    """Label the x axis at even steps, with about so many characters in all."""
    shown = range(0, len(labels), -(-len(labels) // most))
    axes.set_xticks(shown, [clipped(labels[place], max(characters // len(shown), 2)) for place in shown])


def _best(cutoff: float) -> str:
    return f", best at {cutoff:.5g}" if math.isfinite(cutoff) else ", no profit"


def _side_by_side(names: Collection[str]) -> list[str]:
    return [clipped(name, min(30, 90 // len(names))) for name in names]


def _figure(value: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:.3f}"

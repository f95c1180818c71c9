"""The look of every chart, and a figure that shows itself in a notebook."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any, ParamSpec

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import FuncFormatter, MaxNLocator
from rich.cells import cell_len, set_cell_size

from scorecard_db.text import printable

WIDE, HALF = 8.0, 3.95
"""Inches."""
INK, MUTED = "#1b2433", "#5d6878"
SAFE, RISKY = "#2f6f62", "#b0413e"
SAMPLE_COLOURS = ("#1f3f6e", "#3f9bb8", "#d38b2c", "#8a5fa8", "#6f8f3a", "#8a8f98")
BIN_COLOURS = (*SAMPLE_COLOURS, "#b0413e", "#2f6f62", "#c97fa8", "#7a5230")
SAMPLE_MARKERS = "osD^vP"
"""With the dashes, they tell the samples apart on a page printed in grey."""
SAMPLE_DASHES: tuple[Any, ...] = ("-", (0, (5, 1.5)), (0, (2, 1)), "-.", (0, (1, 1)), (0, (7, 3)))

_CHARACTER_INCHES = 0.075
_LATIN_FONTS = ("Arial", "Liberation Sans", "Helvetica")
_OTHER_FONTS = ("DejaVu Sans", "Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")
_STYLE = {
    "font.size": 8.5,
    "text.color": INK,
    "text.parse_math": False,  # A category such as $5-$10 is no formula.
    "text.usetex": False,
    "svg.fonttype": "none",  # The viewer draws the text, in any script.
    "svg.hashsalt": "scorecard_db",
    "axes.edgecolor": "#aab2bf",
    "axes.linewidth": 0.6,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "grid.color": "#e9ecf1",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.4,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.6,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in [("color", MUTED), ("major.size", 0)]},
}

_Arguments = ParamSpec("_Arguments")


class Chart(Figure):
    """A matplotlib figure. It needs no pyplot, so it opens no window and is freed like any object."""

    def frame(self, left: float, bottom: float, right: float, top: float) -> None:
        """Margins in inches. Fixed margins draw several times faster than a layout engine."""
        width, height = self.get_size_inches()
        self.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height)

    def svg(self) -> str:
        """An <svg> element that can stand beside others in a page."""
        text = io.StringIO()
        with _style(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            self.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
        element = text.getvalue()[text.getvalue().index("<svg") :]
        return re.sub(r"\n *<", "<", re.sub(r'<g id="[^"]*"', "<g", element))

    def _repr_svg_(self) -> str:
        return self.svg()


def styled(draw: Callable[_Arguments, Chart]) -> Callable[_Arguments, Chart]:
    @wraps(draw)
    def draw_in_style(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Chart:
        with _style():
            return draw(*args, **kwargs)

    return draw_in_style


def clipped(label: str, width: int = 30) -> str:
    """At most `width` narrow characters wide. The tables have every label whole."""
    label = printable(label[: 4 * width])
    return label if cell_len(label) <= width else f"{set_cell_size(label, width - 1).rstrip()}…"


def square(title: str, across: str, up: str, in_percent: str) -> tuple[Chart, Axes]:
    chart = Chart(figsize=(HALF, 3.1))
    axes = chart.subplots()
    chart.frame(0.66, 0.48, 0.2, 0.32)
    axes.set(title=title, xlabel=across, ylabel=up)
    for axis in in_percent:
        getattr(axes, f"{axis}axis").set_major_formatter(percent())
    return chart, axes


def rows_chart(labels: Sequence[str], widths: list[int], row_inches: float) -> tuple[Chart, list[Axes]]:
    """Panels side by side, with a row a label from the top down."""
    shown, footer = list(map(clipped, labels)), 0.25 + 0.2 * (len(widths) > 1)
    chart = Chart(figsize=(WIDE, 0.3 + footer + row_inches * max(len(labels), 1)))
    panels = list(chart.subplots(1, len(widths), squeeze=False, width_ratios=widths, gridspec_kw={"wspace": 0.14})[0])
    chart.frame(max(0.2 + _CHARACTER_INCHES * max(map(cell_len, shown), default=0), 1.2), footer, 0.15, 0.3)
    for axes in panels:
        axes.set(ylim=(max(len(labels), 1) - 0.5, -0.5), yticks=[])
        axes.xaxis.set_major_locator(MaxNLocator(12 // len(widths), steps=[1, 2, 5, 10]))
        axes.grid(axis="y", visible=False)
    panels[0].set_yticks(range(len(shown)), shown, color=INK)
    return chart, panels


def diagonal(axes: Axes, low: float, high: float) -> None:
    axes.plot([low, high], [low, high], color=MUTED, linewidth=0.6, linestyle=":")
    axes.set(xlim=(low, high), ylim=(low, high))


def percent() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{round(100 * share, 6):g}%")


@contextmanager
def _style() -> Iterator[None]:
    settings: Any = _STYLE | {"font.family": _fonts()}
    with mpl.rc_context(settings):
        yield


@cache
def _fonts() -> list[str]:
    installed = set(get_font_names())
    latin = [name for name in _LATIN_FONTS if name in installed]
    return [*latin[:1], *(name for name in _OTHER_FONTS if name in installed), "sans-serif"]

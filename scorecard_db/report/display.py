"""A card as a person reads it, in a terminal or a notebook. Both show the same cells."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

from jinja2 import Environment, PackageLoader, StrictUndefined

from scorecard_db.model.base import Model
from scorecard_db.model.bin_table import BinsRecord
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.model.segments import card_model
from scorecard_db.model.tables import Row, card_rows, master_scale_rows, performance_rows
from scorecard_db.model.trees import TreesRecord
from scorecard_db.text import aligned, number_text, printable

_LABEL_WIDTH = 40
_BAR_WIDTH = 8
_LINE_WIDTH = 110
_FIGURE_NAMES = {"auc": "AUC", "brier": "Brier", "gini": "Gini", "ks": "KS", "r2": "R2", "rmse": "RMSE"}


@dataclass(frozen=True)
class _Line:
    bin_id: int
    label: str
    figures: list[str]
    size: float
    """Its points as a share of the largest on the card, with their sign."""
    note: str


@dataclass(frozen=True)
class _Display:
    title: str
    subtitle: str
    base_points: str
    header: list[str]
    sections: list[tuple[str, str, list[_Line]]]
    """A variable's name, its summary and its bins."""
    performance: list[list[str]]
    lists: dict[str, list[str]]


def card_text(model: CardRecord, *, colour: bool = False) -> str:
    return "\n\n".join(_text(display, model.higher_is_safer, colour) for display in _displays(model))


def _text(display: _Display, higher_is_safer: bool, colour: bool) -> str:
    lines = [line for _, _, section in display.sections for line in section]
    cells = [["", "", *display.header], *([str(line.bin_id), _wrapped(line.label)[0], *line.figures] for line in lines)]
    header, *rows = aligned(cells, [True, False, *(True for _ in display.header)])
    indent = " " * (4 + max(len(row[0]) for row in cells))
    remaining = iter(rows)

    def styled(text: str, code: int) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if colour and text.strip() else text

    text = [styled(printable(display.title), 1), printable(display.subtitle), f"Base points: {display.base_points}"]
    text += ["", styled(f"  {header}", 2)] if lines else []
    for name, summary, section in display.sections:
        text.append(f"{styled(printable(name), 1)}  {styled(summary, 2)}")
        for line in section:
            bar = ("-" if line.size < 0 else "+") * round(_BAR_WIDTH * abs(line.size))
            picture = styled(bar, 31 if (line.size < 0) == higher_is_safer else 32)
            gap = " " * (_BAR_WIDTH - len(bar))
            text.append(f"  {next(remaining)}  {picture}{gap}  {styled(printable(line.note), 2)}".rstrip())
            text += [indent + rest for rest in _wrapped(line.label)[1:]]
    if display.performance:
        first, *others = aligned(display.performance, [place > 0 for place in range(len(display.performance[0]))])
        text += ["", styled(first, 1), *others]
    for heading, entries in display.lists.items():
        text += ["", styled(heading, 1)]
        text += [
            textwrap.fill(printable(e), _LINE_WIDTH, initial_indent="  ", subsequent_indent="    ") for e in entries
        ]
    return "\n".join(text)


def card_html(model: CardRecord) -> str:
    environment = Environment(
        loader=PackageLoader("scorecard_db.report", "."), autoescape=True, undefined=StrictUndefined
    )
    template = environment.get_template("card.html")
    return "".join(template.render(card=display, safer=model.higher_is_safer) for display in _displays(model))


def bin_lines(model: CardRecord) -> dict[str, list[str]]:
    """For each variable, a small table of its bins, to stand as comments in a spec."""
    display = _display(model)
    right = [True, False, *(True for _ in display.header)]
    return {
        name: aligned(
            [["id", "bin", *display.header], *([str(x.bin_id), _wrapped(x.label, 1)[0], *x.figures] for x in section)],
            right,
        )
        for name, _, section in display.sections
    }


def notice_lines(model: CardRecord | TreesRecord | BinsRecord) -> list[str]:
    """The notices of a card, followed by those of its segments."""
    segments = model.segments if isinstance(model, CardRecord) else ()
    return [*_own_notices(model), *(f"[{each.name}] {line}" for each in segments for line in _own_notices(each.card))]


def _own_notices(model: CardRecord | TreesRecord | BinsRecord) -> list[str]:
    return [
        f"{notice.variable}: {notice.message}"
        if notice.variable and repr(notice.variable) not in notice.message
        else notice.message
        for notice in model.notices
    ]


def decision_lines(model: Model) -> list[str]:
    """How the model was calibrated, and a line for each of its grades."""
    lines = [str(model.record.calibration)] if model.record.calibration else []
    for row in master_scale_rows(model):
        side = "or more" if model.higher_is_safer else "or less"
        scores = "" if row["worst_score"] is None else f", a score of {row['worst_score']:.6g} {side}"
        lines.append(f"Grade {row['grade']}: probability up to {100 * row['max_probability']:.6g}%{scores}")
    return lines


def _displays(model: CardRecord) -> list[_Display]:
    """The card. With segments: the whole, whose one variable is the segment, and then each segment's card."""
    whole, own = _display(model), [(each.name, _display(each.card)) for each in model.segments]
    sections = [(name, summary, lines[: len(own) or None]) for name, summary, lines in whole.sections]
    return [
        replace(whole, sections=sections),
        *(replace(display, title=f"Segment {name}. {display.title}") for name, display in own),
    ]


def _display(model: CardRecord) -> _Display:
    by_variable = card_rows(model)
    rows = [row for variable_rows in by_variable.values() for row in variable_rows]
    whole = all(isinstance(row["points"], int) for row in rows) and model.base_points.is_integer()
    largest = max((abs(row["points"]) for row in rows if not row["slope"]), default=0) or 1
    weighted = any(row["count"] != row["rows"] for row in rows)
    linear = model.loss == "linear"
    lists = {
        "Probability and grades": decision_lines(card_model(model)),
        "Left off the card": [f"{name}: {reason}" for name, reason in model.dropped.items()],
        "Rows left out": [f"{reason}: {count:,}" for reason, count in model.population.left_out.items() if count],
        "Notices": _own_notices(model),
    }
    return _Display(
        *_headings(model),
        base_points=f"{model.base_points:.0f}" if whole else number_text(model.base_points),
        header=["rows", *["weighted"] * weighted, "share", "mean" if linear else "bad rate", "WOE", "points"],
        sections=[
            (one.name, _summary(one), [_line(row, largest, weighted=weighted) for row in by_variable[one.name]])
            for one in model.variables
        ],
        performance=_performance(performance_rows(model)),
        lists={heading: entries for heading, entries in lists.items() if entries},
    )


def _headings(model: CardRecord) -> tuple[str, str]:
    population, scale, target = model.population, model.scale, model.target
    mean = population.bad / population.count if population.count else 0
    event = f"{target.name} = {' or '.join(target.bad)}" if target.bad else target.name
    variables = f"{len(model.variables):,} variable{'s' * (len(model.variables) != 1)}"
    variables = f"{len(model.segments)} segments" if model.segments else variables
    outcome = f"mean {number_text(mean)}" if model.loss == "linear" else f"{mean:.1%} bad"
    title = f"Scorecard for {event}: {variables}, {population.rows:,} rows, {outcome}"
    if model.loss == "linear":
        return title, f"Points are in the units of {target.name} ({model.encoding} encoding)"
    odds = f"{scale.points:g} points at odds of {scale.odds:g}:1, doubling every {scale.pdo:g}"
    return title, f"{odds}; higher is {scale.higher} ({model.encoding} encoding)"


def _summary(variable: Characteristic) -> str:
    shape = "" if variable.shape in ("none", "auto") else f", risk {variable.shape}"
    return f"IV {variable.iv:.3f}{shape}" + (f". {printable(variable.meaning)}" if variable.meaning else "")


def _line(row: Row, largest: float, *, weighted: bool) -> _Line:
    points = row["points"]
    rate = "" if row.get("bad_rate") is None else f"{row['bad_rate']:.1%}"
    outcome = number_text(row["mean"]) if "mean" in row else rate
    figures = [f"{row['rows']:,}", *[f"{row['count']:,.1f}"] * weighted, f"{row['share'] or 0:.1%}", outcome]
    figures += [f"{row['woe']:z.2f}", f"{points:d}" if isinstance(points, int) else number_text(points)]
    notes = [
        f"plus {row['slope']:.6g} x the value" if row["slope"] else "",
        row["treatment"] if row["treatment"] != "fit" and (row["rows"] or points) else "",
        f"binds: {row['constraint']}" if row["binds"] else row["constraint"],
    ]
    size = 0 if row["slope"] else points / largest
    return _Line(row["bin_id"], row["bin"], figures, size, "; ".join(filter(None, notes)))


def _performance(rows: Sequence[Row]) -> list[list[str]]:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    header = [_FIGURE_NAMES.get(key, printable(key.replace("_", " "))) for key in keys]
    return [header, *([number_text(row.get(key)) for key in keys] for row in rows)] if rows else []


def _wrapped(label: str, lines: int = 4) -> list[str]:
    """A long list of categories goes on below its figures. `table()` has it whole."""
    shown = printable(label[: 2 * lines * _LABEL_WIDTH])
    return textwrap.wrap(shown, _LABEL_WIDTH, max_lines=lines, placeholder=" ...", break_on_hyphens=False) or [shown]

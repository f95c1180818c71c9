"""`scorecard-db evaluate`, `report`, `monitor` and `compare`."""

from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scorecard_db.cli.common import (
    Bad,
    CardFile,
    Data,
    DataOptions,
    Good,
    Weight,
    mapping,
    option,
    print_frame,
    say,
    with_option_groups,
)
from scorecard_db.errors import ScorecardError
from scorecard_db.files import check_output

if TYPE_CHECKING:
    import pandas as pd

    from scorecard_db.model.card import CardRecord
    from scorecard_db.spec.reading import ReadOptions

SHIFT_FOUND = 3
"""The exit status of `monitor`. A refusal is 1, and a wrong option 2."""


class EvaluationTable(StrEnum):
    summary = "summary"
    gains = "gains"
    calibration = "calibration"
    cutoffs = "cutoffs"
    swaps = "swaps"


By = Annotated[str | None, option("A column of dates, periods or segments.", "COLUMN")]
Period = Annotated[str | None, option("How to group the dates of --by.", "month|quarter|year")]
Json = Annotated[bool, typer.Option("--json", help="Print the table as JSON, a record a row.")]


def _optional_data(explanation: str) -> Any:
    return typer.Argument(help=explanation, metavar="[DATA]", show_default=False)


@with_option_groups
def evaluate(
    card: CardFile,
    data: Data,
    options: DataOptions,
    by: By = None,
    period: Period = None,
    table: Annotated[EvaluationTable | None, typer.Option(help="Print this table alone.")] = None,
    bands: Annotated[int | None, option("Score bands. By default, the training deciles.", "N")] = None,
    against: Annotated[str | None, option("Another card's .json file, or a column of scores.", "CARD|COLUMN")] = None,
    cutoff: Annotated[float | None, option("This card's cut-off, for the swap sets.", "SCORE")] = None,
    target: Annotated[str | None, option("The labels, if not in the fit's column.", "COLUMN")] = None,
    bad: Bad = None,
    good: Good = None,
    weight: Weight = None,
    json: Json = False,
) -> None:
    """Measure a card on labelled rows: Gini, KS, calibration, gains, cut-offs and swap sets."""
    from scorecard_db.model.file import load
    from scorecard_db.validation import evaluation

    if table is EvaluationTable.swaps and against is None:
        raise ScorecardError("--table swaps needs --against: another card, or a column of scores.")
    model = load(card)
    choices: dict[str, Any] = {"by": by, "period": period, "bands": bands, "cutoff": cutoff}
    choices |= {"target": target, "bad": bad, "good": good, "weight": weight}
    rival = load(against) if against and against.lower().endswith(".json") else against
    with options.open(data) as source:
        found = evaluation.evaluate(model, source, against=rival, **choices)
    if table or json:
        _print(found.table((table or EvaluationTable.summary).value), json)
        return
    print(found)
    for frame in (found.gains,) if against is None else (found.table("against"), found.table("swaps")):
        print()
        print_frame(frame)


@with_option_groups
def report(
    card: CardFile,
    options: DataOptions,
    data: Annotated[str | None, _optional_data("The fit's table. It is split again as the fit split it.")] = None,
    out: Annotated[
        Path, typer.Option(help="A .html or .xlsx file. A .csv holds the card alone.", metavar="FILE")
    ] = Path("report.html"),
    sample: Annotated[
        list[str] | None, option("More rows, with labels or not. Repeat for several.", "NAME=DATA")
    ] = None,
    by: By = None,
    period: Period = None,
    title: Annotated[str | None, option("The report's heading.", "TEXT")] = None,
) -> None:
    """Write the validation report, as one HTML file or a workbook."""
    from scorecard_db.data.sources import Source, open_source
    from scorecard_db.report.report import write_report

    model = _load_card(card)
    pairs = [entry.partition("=")[::2] for entry in sample or ()]
    if not all(name and where for name, where in pairs) or len(dict(pairs)) < len(pairs):
        raise ScorecardError(
            f"--sample is {' and '.join(sample or ())}. Give each its own name: --sample test=test.csv."
        )
    with options.connect() as engine, ExitStack() as stack:

        def open_rows(where: str, read: "ReadOptions") -> Source:
            source = stack.enter_context(open_source(where, con=engine, read=read))
            check_output(out, source.paths)
            return source

        check_output(out, [card])
        choices: dict[str, Any] = {"by": by, "period": period, "title": title}
        samples = {name: open_rows(where, options.read()) for name, where in pairs}
        fitted_on = open_rows(data, options.read(model.spec.read)) if data else None
        write_report(model, out, fitted_on, samples=samples, **choices)
    say(f"Saved the report in {out}")


@with_option_groups
def monitor(
    card: CardFile,
    data: Data,
    options: DataOptions,
    by: By = None,
    period: Period = None,
    weight: Weight = None,
    fail_at: Annotated[float, typer.Option(help="Exit with status 3 if any PSI reaches this.", metavar="PSI")] = 0.25,
    latest: Annotated[bool, typer.Option("--latest", help="Show and judge only the last period of --by.")] = False,
    bins: Annotated[bool, typer.Option("--bins", help="A row a bin, to see where a variable has moved.")] = False,
    json: Json = False,
    sql: Annotated[str | None, option("Run nothing: print the query over the table DATA.", "DIALECT")] = None,
    column: Annotated[
        list[str] | None, option("With --sql, read a variable from another column.", "NAME=OTHER")
    ] = None,
) -> None:
    """Compare new rows with the training rows: the PSI of the score and of each variable. It needs no labels."""
    model = _load_card(card)
    choices: dict[str, Any] = {"by": by, "period": period, "weight": weight}
    if sql:
        from scorecard_db.validation.stability_sql import stability_sql

        if latest or bins or json:
            raise ScorecardError("--sql prints a query of every period. Leave out --latest, --bins and --json.")
        print(stability_sql(model, sql, source=data, columns=mapping(column), **choices))
        return
    if column:
        raise ScorecardError("--column is for the query that --sql prints. Give --sql, or rename the column.")
    from scorecard_db.data.groups import NO_VALUE
    from scorecard_db.text import printable
    from scorecard_db.validation.stability import stability

    if not fail_at > 0:
        raise ScorecardError(f"--fail-at is {fail_at}. Give a PSI above 0, such as 0.1.")
    if latest and not by:
        raise ScorecardError("--latest needs periods. Name their column with --by.")
    with options.open(data) as source:
        table = stability(model, source, bins=bins, **choices)
    if latest:
        periods = list(table["period"].unique())
        table = table[table["period"] == ([each for each in periods if each != NO_VALUE] or periods)[-1]]
    _print(table, json)

    psi = table.groupby(["period", "variable"] if by else ["variable"], sort=False, as_index=False)[["psi"]].sum()
    worst = psi.nlargest(1, "psi").iloc[0]
    largest = printable(f"{worst['psi']:.3f}, for {worst['variable']}" + (f" in {worst['period']}" if by else ""))
    if reached := int((psi["psi"] >= fail_at).sum()):
        say(f"Shift found: {reached:,} of {len(psi):,} PSIs reach {fail_at:g}. The largest is {largest}.")
        raise typer.Exit(SHIFT_FOUND)
    say(f"No PSI reaches {fail_at:g}. The largest is {largest}.")


@with_option_groups
def compare(
    before: Annotated[Path, typer.Argument(help="A card file.")],
    after: Annotated[Path, typer.Argument(help="The card file to compare with it.")],
    options: DataOptions,
    data: Annotated[str | None, _optional_data("Rows on which to see what the change does.")] = None,
) -> None:
    """Show what changed between two cards: variables, cuts, points and performance."""
    from scorecard_db.validation import comparison

    cards = _load_card(before), _load_card(after)
    if data is None:
        print(comparison.compare(*cards))
        return
    with options.open(data) as source:
        found = comparison.compare(*cards, source)
    print(found)


def _load_card(path: Path) -> "CardRecord":
    from scorecard_db.model.card import CardRecord
    from scorecard_db.model.file import load

    if not isinstance(model := load(path), CardRecord):
        raise ScorecardError(f"{str(path)!r} is a boosted model, which has no bins. Make its card with intervals.")
    return model


def _print(table: "pd.DataFrame", as_json: bool) -> None:
    if as_json:
        print(table.to_json(orient="records", double_precision=15, force_ascii=False))
    else:
        print_frame(table)

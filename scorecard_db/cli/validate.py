"""`scorecard-db evaluate`, `report`, `fairness`, `monitor` and `compare`."""

from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

import scorecard_db as sdb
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

    from scorecard_db.api.scorecard import Scorecard
    from scorecard_db.spec.reading import ReadOptions

SHIFT_FOUND = 3
"""The exit status of `monitor`. A refusal is 1, and a wrong option 2."""
_FAIRNESS_PARTS = (
    ("rows", "approval_rate", "impact_ratio", "impact_ratio_low", "impact_ratio_high"),
    ("mean_score", "standardised_difference", "proxy", "proxy_share"),
    ("gini", "gini_low", "gini_high", "rank_correlation", "predicted", "observed", "observed_low", "observed_high"),
)


class EvaluationTable(StrEnum):
    summary = "summary"
    gains = "gains"
    calibration = "calibration"
    cutoffs = "cutoffs"
    swaps = "swaps"
    against = "against"
    grades = "grades"
    grade_tests = "grade_tests"


By = Annotated[str | None, option("A column of dates, periods or segments.", "COLUMN")]
Period = Annotated[str | None, option("How to group the dates of --by.", "month|quarter|year")]
Json = Annotated[bool, typer.Option("--json", help="Print the table as JSON, a record a row.")]
Target = Annotated[str | None, option("The labels, if not in the fit's column.", "COLUMN")]
Gain = Annotated[str | None, option("What an approved good earns.", "AMOUNT|COLUMN")]
Loss = Annotated[str | None, option("What an approved bad costs.", "AMOUNT|COLUMN")]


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
    gain: Gain = None,
    loss: Loss = None,
    target: Target = None,
    bad: Bad = None,
    good: Good = None,
    weight: Weight = None,
    json: Json = False,
) -> None:
    """Measure a card on labelled rows: Gini, KS, calibration, gains, cut-offs, profit, grades and swap sets."""
    if table is EvaluationTable.swaps and against is None:
        raise ScorecardError("--table swaps needs --against: another card, or a column of scores.")
    model = sdb.load(card)
    choices: dict[str, Any] = {"by": by, "period": period, "bands": bands, "cutoff": cutoff}
    choices |= {
        "target": target,
        "bad": bad,
        "good": good,
        "weight": weight,
        "gain": _amount(gain),
        "loss": _amount(loss),
    }
    challenger = sdb.load(against) if against and against.lower().endswith(".json") else against
    with options.open(data) as source:
        found = model.evaluate(source, against=challenger, **choices)
    if table or json:
        _print(found.table((table or EvaluationTable.summary).value), json)
        return
    print(found)
    tables = [found.gains] if against is None else [found.table("against"), found.table("swaps")]
    for frame in tables + [each for each in (found.grades, found.grade_tests) if each is not None]:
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
    cutoff: Annotated[float | None, option("The cut-off at which protected groups are compared.", "SCORE")] = None,
    gain: Gain = None,
    loss: Loss = None,
    target: Target = None,
    bad: Bad = None,
    good: Good = None,
    weight: Weight = None,
) -> None:
    """Write the validation report, as one HTML file or a workbook."""
    from scorecard_db.data.sources import Source, open_source

    model = sdb.load(card)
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
        choices: dict[str, Any] = {"by": by, "period": period, "title": title, "cutoff": cutoff}
        choices |= {"gain": _amount(gain), "loss": _amount(loss)}
        choices |= {"target": target, "bad": bad, "good": good, "weight": weight}
        samples = {name: open_rows(where, options.read()) for name, where in pairs}
        fitted_on = open_rows(data, options.read(model.record.spec.read)) if data else None
        model.report(out, fitted_on, samples=samples, **choices)
    say(f"Saved the report in {out}")


@with_option_groups
def fairness(
    card: CardFile,
    data: Data,
    options: DataOptions,
    by: Annotated[str, option("The column of groups, such as sex.", "COLUMN")],
    cutoff: Annotated[float, option("The riskiest score that is approved.", "SCORE")],
    cut: Annotated[list[float] | None, option("Where a group of a number starts. Repeat for several.", "N")] = None,
    variables: Annotated[bool, typer.Option("--variables", help="Split each group's difference by variable.")] = False,
    target: Target = None,
    bad: Bad = None,
    good: Good = None,
    weight: Weight = None,
    json: Json = False,
) -> None:
    """Compare groups of applicants: approval rates, impact ratios, proxies, and with labels Gini and calibration."""
    model = sdb.load(card)
    roles: dict[str, Any] = {"target": target, "bad": bad, "good": good, "weight": weight}
    with options.open(data) as source:
        table = model.fairness(source, by=by, cutoff=cutoff, cuts=cut or None, variables=variables, **roles)
    if json or variables:
        _print(table, json)
        return
    # The whole table is too wide for a terminal.
    for place, columns in enumerate(_FAIRNESS_PARTS):
        if len((part := table.filter(["group", *columns])).columns) > 1:
            print(end="\n" * (place > 0))
            print_frame(part)


@with_option_groups
def monitor(
    card: CardFile,
    data: Data,
    options: DataOptions,
    by: By = None,
    period: Period = None,
    weight: Weight = None,
    fail_at: Annotated[
        float | None, option("Exit with status 3 at this PSI. By default, the spec's, or 0.25.", "PSI")
    ] = None,
    latest: Annotated[bool, typer.Option("--latest", help="Show and judge only the last period of --by.")] = False,
    bins: Annotated[bool, typer.Option("--bins", help="A row a bin, to see where a variable has moved.")] = False,
    json: Json = False,
    sql: Annotated[str | None, option("Run nothing: print the query over the table DATA.", "DIALECT")] = None,
    column: Annotated[
        list[str] | None, option("With --sql, read a variable from another column.", "NAME=OTHER")
    ] = None,
    fold_names: Annotated[bool, typer.Option("--fold-names", help="With --sql, write names as if unquoted.")] = False,
) -> None:
    """Compare new rows with the training rows: the PSI of the score and of each variable. It needs no labels."""
    model = sdb.load(card)
    choices: dict[str, Any] = {"by": by, "period": period, "weight": weight}
    if sql:
        if latest or bins or json:
            raise ScorecardError("--sql prints a query of every period. Leave out --latest, --bins and --json.")
        print(model.stability_sql(sql, source=data, columns=mapping(column), fold_names=fold_names, **choices))
        return
    if column or fold_names:
        raise ScorecardError("--column and --fold-names are for the query that --sql prints. Give --sql as well.")
    limit = model.record.spec.checks.psi[1] if fail_at is None else fail_at
    if not limit > 0:
        raise ScorecardError(f"--fail-at is {fail_at}. Give a PSI above 0, such as 0.1.")
    with options.open(data) as source:
        table = model.stability(source, bins=bins, latest=latest, **choices)
    _print(table, json)

    keys = ["period", "variable"] if by else ["variable"]
    psi = table.groupby([*keys, "significant"], sort=False, as_index=False)[["psi"]].sum()
    reached = psi[psi["psi"] >= limit]
    if len(alarms := reached[reached["significant"]]):
        say(f"Shift found: {len(alarms):,} of {len(psi):,} PSIs reach {limit:g} beyond chance. {_largest(alarms)}")
        raise typer.Exit(SHIFT_FOUND)
    if len(reached):
        say(f"No shift found: {len(reached):,} of {len(psi):,} PSIs reach {limit:g}, but chance explains that.")
    else:
        say(f"No PSI reaches {limit:g}. {_largest(psi)}")


@with_option_groups
def compare(
    before: Annotated[Path, typer.Argument(help="A card file.")],
    after: Annotated[Path, typer.Argument(help="The card file to compare with it.")],
    options: DataOptions,
    data: Annotated[str | None, _optional_data("Rows on which to see what the change does.")] = None,
) -> None:
    """Show what changed between two cards: variables, cuts, points and performance."""
    first, second = _load_card(before), _load_card(after)
    if data is None:
        print(first.compare(second))
        return
    with options.open(data) as source:
        found = first.compare(second, source)
    print(found)


def _load_card(path: Path) -> "Scorecard":
    if not hasattr(model := sdb.load(path), "compare"):
        raise ScorecardError(f"{str(path)!r} has no single table of bins. Compare its scores with evaluate --against.")
    return cast("Scorecard", model)


def _amount(given: str | None) -> float | str | None:
    """A number, or else the name of a column."""
    try:
        return None if given is None else float(given)
    except ValueError:
        return given


def _largest(psi: "pd.DataFrame") -> str:
    from scorecard_db.text import printable

    worst = psi.nlargest(1, "psi").iloc[0]
    when = f" in {worst['period']}" if "period" in worst else ""
    return printable(f"The largest is {worst['psi']:.3f}, for {worst['variable']}{when}.")


def _print(table: "pd.DataFrame", as_json: bool) -> None:
    if as_json:
        print(table.to_json(orient="records", double_precision=15, force_ascii=False))
    else:
        print_frame(table)

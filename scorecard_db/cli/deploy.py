"""The commands that put a card to work: score, sql, verify and export."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from scorecard_db.cli import common
from scorecard_db.cli.destination import Destination, Keep, Replace, RowsOut, View
from scorecard_db.errors import ScorecardError

Points = Annotated[bool, typer.Option("--points", help="Add each variable's points.")]
Reasons = Annotated[int, typer.Option(help="Add this many reason codes.", metavar="N")]
Column = Annotated[
    list[str] | None,
    typer.Option(help="Read a variable from another column, or rename a result. Repeatable.", metavar="NAME=OTHER"),
]
Out = Annotated[Path | None, typer.Option(help="A file to write, in place of standard output.", metavar="FILE")]
FoldNames = Annotated[
    bool,
    typer.Option(
        "--fold-names", help="The columns were made without quotes: read MonthlyIncome as the engine folds it."
    ),
]
_DIALECT_HELP = (
    "duckdb, postgres, sqlite, mysql, clickhouse, spark, trino, snowflake, bigquery, redshift, sqlserver, oracle, "
    "hive or maxcompute."
)


@common.with_option_groups
def score(
    card: common.CardFile,
    data: common.Data,
    options: common.DataOptions,
    out: RowsOut = None,
    view: View = None,
    replace: Replace = False,
    keep: Keep = None,
    points: Points = False,
    reasons: Reasons = 0,
    column: Column = None,
) -> None:
    """Score a file or a table. From table to table or view, no rows leave the database."""
    from scorecard_db import load

    into = partial(
        load(card).score_into, keep=common.names(keep), points=points, reasons=reasons, columns=common.mapping(column)
    )
    Destination(out, view, replace).write(into, data, options, card, "Scored")


def sql(
    card: common.CardFile,
    source: Annotated[str, typer.Option(help="The table or view to score.", metavar="TABLE")],
    dialect: Annotated[str, typer.Option(help=_DIALECT_HELP, metavar="NAME")] = "duckdb",
    view: View = None,
    replace: Replace = False,
    dbt: Annotated[bool, typer.Option("--dbt", help="A dbt model. --source is a model, or source.table.")] = False,
    keep: Keep = None,
    points: Points = False,
    reasons: Reasons = 0,
    column: Column = None,
    fold_names: FoldNames = False,
    out: Out = None,
) -> None:
    """Print the card as a SELECT, a view or a dbt model. It needs no connection."""
    from scorecard_db import load

    text = load(card).to_sql(
        dialect,
        source=source,
        view=view,
        keep=common.names(keep),
        points=points,
        reasons=reasons,
        columns=common.mapping(column),
        replace=replace,
        dbt=dbt,
        fold_names=fold_names,
    )
    _deliver(text if dbt else f"{text};", out, card)


@common.with_option_groups
def verify(
    card: common.CardFile,
    options: common.DataOptions,
    deployed: Annotated[str | None, common.option("Compare this view, table or file with the card.", "NAME")] = None,
    key: Annotated[list[str] | None, common.option("The columns that pair its rows with --source's.", "A,B")] = None,
    dialect: Annotated[
        str | None, typer.Option(help=f"Print a self-checking query for {_DIALECT_HELP}", metavar="NAME")
    ] = None,
    sql: Annotated[Path | None, typer.Option(help="Check the SELECT or view in this file.", metavar="FILE")] = None,
    source: Annotated[
        str | None, common.option("The rows that --deployed scores, or the table that --sql reads.", "DATA")
    ] = None,
    keep: Annotated[list[str] | None, typer.Option(help="Other columns that --sql reads.", metavar="A,B")] = None,
    column: Column = None,
    fold_names: FoldNames = False,
    out: Out = None,
) -> None:
    """Check an engine on rows that try every cut and category, or a deployed view or table on its real rows."""
    from scorecard_db import load
    from scorecard_db.files import read_text
    from scorecard_db.limits import MAX_CARD_BYTES

    scorer = load(card)
    if dialect and (options.db or sql or deployed):
        raise ScorecardError("--dialect prints a query to run elsewhere. With --db, --sql or --deployed, leave it out.")
    if dialect:
        _deliver(f"{scorer.verification_sql(dialect, columns=common.mapping(column))};", out, card)
        return
    if out:
        raise ScorecardError("--out is for the query that --dialect prints. Give --dialect, or leave out --out.")
    text = read_text(sql, "SQL file", MAX_CARD_BYTES) if sql else None
    with options.connect() as engine:
        found = scorer.verify(
            engine,
            deployed=deployed,
            source=source,
            key=common.names(key),
            sql=text,
            keep=common.names(keep),
            columns=common.mapping(column),
            fold_names=fold_names,
            read=options.read(),
        )
    print(found)
    if not found.passed:
        raise typer.Exit(1)


def export(
    card: common.CardFile,
    out: Out = None,
    format: Annotated[str, typer.Option(help="What to write.", metavar="pmml")] = "pmml",
    reasons: Reasons = 4,
) -> None:
    """Write the card as a PMML 4.4 Scorecard."""
    from scorecard_db import Scorecard, load

    if format.lower() != "pmml":
        raise ScorecardError(f"--format is {format!r}, and export writes pmml. For SQL or dbt, use the command sql.")
    model = load(card)
    if not isinstance(model, Scorecard):
        raise ScorecardError("a PMML Scorecard cannot hold trees. Export the boosted model's interval card.")
    _deliver(model.to_pmml(reasons=reasons).rstrip(), out, card)


def _deliver(text: str, out: Path | None, card: Path) -> None:
    from scorecard_db.files import write_text

    if out is None:
        print(text)
    else:
        write_text(out, f"{text}\n", [card])

"""`scorecard-db bin` and `scorecard-db convert`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from scorecard_db.cli import common
from scorecard_db.cli.common import names, option, say
from scorecard_db.cli.destination import Destination, Keep, Replace, RowsOut, View
from scorecard_db.errors import ScorecardError


@common.with_option_groups
def bin(
    data: common.Data,
    columns: common.ColumnOptions,
    held_out: common.HoldoutOptions,
    options: common.DataOptions,
    target: Annotated[str | None, option("The column to predict. Without it, bins have no WOE.", "COLUMN")] = None,
    out: Annotated[Path | None, option("Where to save the bins, for convert.", "FILE")] = None,
    spec: common.SpecFile = None,
    spec_out: Annotated[Path | None, option("Also write a spec with these bins, for fit.", "FILE")] = None,
    summary: Annotated[bool, typer.Option("--summary", help="A row a variable, by falling IV.")] = False,
) -> None:
    """Bin each column on its own, and show its counts, WOE and IV."""
    from scorecard_db.api import bin_table
    from scorecard_db.text import printable

    with options.for_fitting(data, spec, out, spec_out) as (source, settings):
        bins = bin_table.bin(source, target=target, **columns.keywords(), spec=held_out.over(settings))
    if out:
        bins.save(out)
    if spec_out:
        bins.save_spec(spec_out)
    common.print_frame(bins.summary() if summary else bins.table())
    for name, reason in bins.record.dropped.items():
        say(printable(f"{name} has no bins: {reason}"))
    for notice in bins.notices:
        say(printable(f"notice: {notice}"))


@common.with_option_groups
def convert(
    bins: Annotated[Path, typer.Argument(help="A file of bins, as bin writes, or a card file.", metavar="BINS")],
    data: common.Data,
    options: common.DataOptions,
    to: Annotated[str, typer.Option(help="What each value becomes.", metavar="woe|dummy|bin")] = "woe",
    out: RowsOut = None,
    view: View = None,
    replace: Replace = False,
    keep: Keep = None,
    dialect: Annotated[str | None, option("Only print the SQL, in this dialect. DATA is a table.", "NAME")] = None,
) -> None:
    """Convert a file or a table to WOE, to an indicator a bin, or to bin ids."""
    from scorecard_db.api.bin_table import BinTable

    loaded = BinTable.load(bins)
    if dialect and (out or options.db):
        raise ScorecardError("--dialect prints SQL to run elsewhere. With --out or --db, leave it out.")
    if dialect:
        print(f"{loaded.to_sql(dialect, source=data, to=to, view=view, keep=names(keep), replace=replace)};")
        return
    into = partial(loaded.convert_into, to=to, keep=names(keep))
    Destination(out, view, replace).write(into, data, options, bins, "Converted")

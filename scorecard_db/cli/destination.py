"""Where a command's rows go: standard output, a file, or a table or view of --db."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from scorecard_db.cli.common import DataOptions, option, say
from scorecard_db.errors import ScorecardError
from scorecard_db.files import check_output

Keep = Annotated[list[str] | None, option("Columns to pass through, such as the key.", "A,B")]
RowsOut = Annotated[
    str | None, option("A .parquet or .csv file, or a new table of --db. By default, CSV on standard output.", "NAME")
]
View = Annotated[str | None, option("Make a view of this name.", "NAME")]
Replace = Annotated[bool, typer.Option("--replace", help="Replace a table or view of that name.")]


@dataclass(frozen=True)
class Destination:
    out: str | None
    view: str | None
    replace: bool

    def write(self, into: Callable[..., int | None], data: str, options: DataOptions, model: Path, verb: str) -> None:
        """`into` is `score_into` or `convert_into`. `model` is its file, and `verb` starts the closing message."""
        from scorecard_db.data.sources.opening import is_file_name

        if self.out and self.view:
            raise ScorecardError("--out and --view both say where the rows go. Give one of them.")
        name = self.view or self.out
        in_database = name is not None and not is_file_name(name)
        if name and not in_database:
            check_output(name, [model])
        with options.connect(read_only=not in_database) as engine:
            out = name or sys.stdout.buffer
            rows = into(data, out, con=engine, view=bool(self.view), replace=self.replace, read=options.read())
        if name:
            say(f"Made the view {name}." if rows is None else f"{verb} {rows:,} rows into {name}.")

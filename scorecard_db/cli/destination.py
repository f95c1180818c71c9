"""Where a command's rows go: standard output, a file, or a table or view of --db."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scorecard_db.cli.common import DataOptions, option, say
from scorecard_db.errors import ScorecardError

if TYPE_CHECKING:
    from scorecard_db.scoring.projection import Projection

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

    def write(self, projection: "Projection", data: str, options: DataOptions, model_file: Path, verb: str) -> None:
        """`verb` starts the closing message."""
        from scorecard_db.data.sources.opening import is_file_name
        from scorecard_db.files import check_output
        from scorecard_db.scoring.outputs import score_to_file, score_to_stream, score_to_table

        if self.out and self.view:
            raise ScorecardError("--out and --view both say where the rows go. Give one of them.")
        name = self.view or self.out
        in_database = name is not None and not is_file_name(name)
        if self.view and not (in_database and options.db):
            raise ScorecardError(f"a view needs --db and a name there, which {self.view!r} is not.")
        if in_database and not options.db:
            raise ScorecardError(f"{name!r} is no .parquet or .csv file, and a table needs --db.")
        if name and not in_database:
            check_output(name, [model_file])
        with options.connect(read_only=not in_database) as engine:
            job = (projection, data, engine, options.read())
            if name is None:
                score_to_stream(*job, sys.stdout.buffer)
                return
            if in_database:
                rows = score_to_table(*job, name, view=self.view is not None, replace=self.replace)
            else:
                rows = score_to_file(*job, Path(name))
        say(f"Made the view {name}." if rows is None else f"{verb} {rows:,} rows into {name}.")

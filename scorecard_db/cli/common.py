"""What the commands share: options, the connection, progress, and tables on standard output."""

import csv
import inspect
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import update_wrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scorecard_db.errors import ScorecardError
from scorecard_db.files import as_path, check_output
from scorecard_db.progress import listening, time_left

if TYPE_CHECKING:
    import pandas as pd

    from scorecard_db.data.sources import Source
    from scorecard_db.engines import Engine
    from scorecard_db.spec import Spec
    from scorecard_db.spec.reading import ReadOptions

SECONDS_BEFORE_PROGRESS_LINES = 2


def option(explanation: str, metavar: str, panel: str | None = None) -> Any:
    return typer.Option(help=explanation, metavar=metavar, rich_help_panel=panel, show_default=False)


Data = Annotated[str, typer.Argument(help="A CSV, Parquet or xlsx file, a glob, or a table of --db.", metavar="DATA")]
CardFile = Annotated[Path, typer.Argument(help="A card file, as fit writes.", metavar="CARD")]

TargetName = Annotated[str, typer.Option("--target", help="The column to predict.", metavar="COLUMN")]
Bad = Annotated[list[str] | None, option("The target's bad label. Repeat for several.", "VALUE")]
Good = Annotated[list[str] | None, option("Its good label, where others are to be left out.", "VALUE")]
Weight = Annotated[str | None, option("A column of row weights.", "COLUMN")]
SpecFile = Annotated[Path | None, option("A TOML or JSON spec.", "FILE")]

_DATABASE, _FILE, _HELD_OUT = "Database", "Reading a file", "Rows held out, to measure the result"


@dataclass(frozen=True)
class ColumnOptions:
    """What `fit` is told of the columns, besides the target."""

    bad: Bad = None
    good: Good = None
    weight: Weight = None
    include: Annotated[list[str] | None, option("The only columns to consider.", "A,B")] = None
    exclude: Annotated[list[str] | None, option("Columns to leave out.", "A,B")] = None

    def keywords(self) -> dict[str, Any]:
        return vars(self) | {"include": names(self.include), "exclude": names(self.exclude)}


@dataclass(frozen=True)
class HoldoutOptions:
    holdout: Annotated[float | None, option("A share of the rows, such as 0.3.", "SHARE", _HELD_OUT)] = None
    holdout_key: Annotated[str | None, option("Rows with one value of it stay together.", "COLUMN", _HELD_OUT)] = None
    folds: Annotated[int | None, option("Cross-validate a card in this many folds.", "N", _HELD_OUT)] = None
    out_of_time: Annotated[str | None, option("Rows from this date on.", "COLUMN=DATE", _HELD_OUT)] = None

    def over(self, spec: "Spec") -> "Spec":
        from scorecard_db.documents import validated
        from scorecard_db.spec.holdout import Holdout

        column, _, start = (self.out_of_time or "").rpartition("=")
        if self.out_of_time is not None and not (column and start):
            raise ScorecardError(
                f"--out-of-time is {self.out_of_time!r}. Write a column and a date: applied=2024-07-01."
            )
        keys = {"share": self.holdout, "key": self.holdout_key, "column": column or None, "start": start or None}
        keys["folds"] = self.folds
        if not (given := {key: value for key, value in keys.items() if value is not None}):
            return spec
        earlier = spec.holdout.model_dump(exclude_unset=True) if spec.holdout else {}
        return spec.model_copy(update={"holdout": validated(Holdout, earlier | given, "the hold-out options")})


@dataclass(frozen=True)
class DataOptions:
    """Where DATA is and how to read it."""

    db: Annotated[str | None, option("A DuckDB file, or a URL: postgresql://...", "FILE_OR_URL", _DATABASE)] = None
    memory_limit: Annotated[str | None, option("Past this, such as 1GB, DuckDB spills.", "SIZE", _DATABASE)] = None
    threads: Annotated[int | None, option("DuckDB's threads. By default, one a core.", "N", _DATABASE)] = None
    spill: Annotated[Path | None, option("Where DuckDB spills to disk.", "FOLDER", _DATABASE)] = None
    decimal: Annotated[str | None, option("The decimal mark, where the numbers leave it open.", ".|,", _FILE)] = None
    percent: Annotated[str | None, option("Whether 13.5% is 13.5 or 0.135.", "number|fraction", _FILE)] = None
    date_order: Annotated[str | None, option("How to read 01/02/2024.", "dmy|mdy", _FILE)] = None
    encoding: Annotated[str | None, option("Such as cp1252 or utf-16. By default, UTF-8.", "NAME", _FILE)] = None
    delimiter: Annotated[str | None, option("The separator, if not , ; | or a tab.", "CHARACTER", _FILE)] = None
    header_row: Annotated[int | None, option("The row of the column names, or 0 for none.", "N", _FILE)] = None
    names: Annotated[list[str] | None, option("The columns of a file with no header.", "A,B", _FILE)] = None
    first_row: Annotated[int | None, option("The row where the data start.", "N", _FILE)] = None
    footer: Annotated[int | None, option("Lines to pass over at the end.", "N", _FILE)] = None
    sheet: Annotated[str | None, option("A workbook's sheet. By default, the first.", "NAME", _FILE)] = None

    def read(self, over: "ReadOptions | None" = None) -> "ReadOptions":
        """The options that were given, over those of a spec."""
        from scorecard_db.spec.reading import ReadOptions, read_options

        given = {key: getattr(self, key) for key in ReadOptions.model_fields if getattr(self, key) is not None}
        if self.delimiter == "\\t":
            given["delimiter"] = "\t"
        if self.names:
            given["names"] = names(self.names)
        return read_options(given, over)

    @contextmanager
    def connect(self, *, read_only: bool = True, shows_progress: bool = True) -> Iterator["Engine"]:
        """An engine to pass as `con`, with progress on standard error for as long as it is open."""
        from scorecard_db.engines import connect

        settings: dict[str, Any] = {"memory_limit": self.memory_limit, "threads": self.threads, "spill": self.spill}
        with (
            progress() if shows_progress else nullcontext(),
            connect(self.db, read_only=read_only, **settings) as engine,
        ):
            yield engine

    @contextmanager
    def open(
        self, data: str, over: "ReadOptions | None" = None, *, read_only: bool = True, shows_progress: bool = True
    ) -> Iterator["Source"]:
        """DATA, on a connection of its own. Other sources can share it, as `con=source.engine`."""
        from scorecard_db.data.sources import open_source

        read = self.read(over)
        with (
            self.connect(read_only=read_only, shows_progress=shows_progress) as engine,
            open_source(data, con=engine, read=read) as source,
        ):
            if self.db and os.path.isfile(self.db):  # noqa: PTH113  (a URL may be too long for pathlib)
                source = replace(source, paths=(*source.paths, Path(self.db)))
            yield source

    @contextmanager
    def for_fitting(self, data: str, spec: Path | None, *outputs: Path | None) -> Iterator[tuple["Source", "Spec"]]:
        """DATA and the spec, once it is known that no output would replace one of them, or another output."""
        from scorecard_db.spec.file import read_spec, spec_files

        settings, written = read_spec(spec), [output for output in outputs if output]
        if len({as_path(output).resolve() for output in written}) < len(written):
            raise ScorecardError("--out and --spec-out name the same file. Give each its own.")
        if (read := self.read(settings.read)) != settings.read:
            settings = settings.model_copy(update={"read": read})
        with self.open(data, read) as source:
            for output in written:
                check_output(output, [*source.paths, *spec_files(spec)])
            yield source, settings


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Where the command takes a dataclass, such as `DataOptions`, its user sees each field as an option."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}
    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (inspect.signature(groups[name]).parameters.values() if name in groups else [own[name]])
    ]

    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    update_wrapper(run, command)
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def names(given: Iterable[str] | None) -> list[str] | None:
    """Split lists of names, as in `--exclude a,b --exclude c`. A name with a comma goes in double quotes."""
    rows = csv.reader((" ".join(text.splitlines()) for text in given or ()), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()] if given else None


def mapping(pairs: list[str] | None) -> dict[str, str]:
    """Turn pairs such as `--column age=years` into a dict."""
    if malformed := [pair for pair in pairs or () if "=" not in pair]:
        raise ScorecardError(f"--column is {malformed[0]!r}. Write it as age=age_in_years.")
    return {name: other for name, _, other in (pair.rpartition("=") for pair in pairs or ())}


@contextmanager
def progress() -> Iterator[None]:
    """A bar in a terminal. In a log, a line a step once the work has proved long."""
    started = time.monotonic()

    def described(step: str, done: float) -> str:
        estimate = time_left(time.monotonic() - started, done)
        return f"{step} ({estimate})" if estimate else step

    if not sys.stderr.isatty():
        shown = set()

        def log(step: str, done: float) -> None:
            if time.monotonic() - started > SECONDS_BEFORE_PROGRESS_LINES and step not in shown:
                shown.add(step)
                say(f"{done:4.0%} {described(step, done)}")

        with listening(log):
            yield
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=1)
        with listening(lambda step, done: bar.update(task, description=described(step, done), completed=done)):
            yield


def say(message: str) -> None:
    """A message, which is not part of the result."""
    sys.stdout.flush()
    print(message, file=sys.stderr)


def print_frame(frame: "pd.DataFrame") -> None:
    from scorecard_db.text import frame_text

    print(frame_text(frame))

"""The `scorecard-db` command. Each command imports what it needs when it runs, so that `--help` starts at once."""

import io
import os
import signal
import sys
import warnings
from typing import Annotated, Any

import typer

from scorecard_db.cli import bin as binning
from scorecard_db.cli import boost, deploy, pai, validate
from scorecard_db.cli.calibrate import calibrate, grade
from scorecard_db.cli.common import say
from scorecard_db.cli.demo import demo
from scorecard_db.cli.edit import edit
from scorecard_db.cli.fit import fit
from scorecard_db.cli.profile import profile
from scorecard_db.cli.show import show
from scorecard_db.cli.split import split
from scorecard_db.cli.streams import Verbose, checked_output, showing_statements, with_streams
from scorecard_db.errors import ScorecardError, ScorecardWarning

_INTERRUPTED = 130

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        with checked_output():
            print(version("scorecard_db"))
        raise typer.Exit


@app.callback()
def _scorecard_db(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
    verbose: Verbose = False,
) -> None:
    """Credit scorecards trained in the database and scored by a SQL view."""
    if verbose:
        context.with_resource(showing_statements())


app.command()(demo)
app.command()(profile)
app.command()(fit)
app.command()(show)
app.command()(split)
app.command()(edit)
app.command()(validate.evaluate)
app.command()(validate.report)
app.command()(validate.fairness)
app.command()(validate.compare)
app.command()(calibrate)
app.command()(grade)
app.command()(deploy.score)
app.command()(deploy.sql)
app.command()(deploy.verify)
app.command()(validate.monitor)
app.command()(deploy.export)
app.command()(boost.boost)
app.command()(boost.intervals)
app.command()(boost.distill)
app.command()(boost.rejects)
app.command()(binning.bin)
app.command()(binning.convert)
app.command(context_settings=pai.CONTEXT)(pai.pai)
for command in app.registered_commands:
    command.callback = command.callback and with_streams(command.callback)


def main(arguments: list[str] | None = None) -> None:
    """Always ends in SystemExit. A refusal is one message on standard error, and exit status 1."""
    if sys.stdout is None:
        # The shell closed it. A stream that refuses writes gets the usual message, where `print` would lose the text.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # SQL and specs are UTF-8 files, whatever the locale of the shell that redirects them.
        sys.stdout.reconfigure(encoding="utf-8")
    # Unwinding drops scratch tables and partial files.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with checked_output(), warnings.catch_warnings():
            warnings.simplefilter("default", ScorecardWarning)
            warnings.showwarning = _show_warning
            app(arguments, prog_name="scorecard-db")
    except ScorecardError as error:
        say(f"error: {error}")
        sys.exit(1)
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            say("interrupted; none of your data was changed")
        raise
    finally:
        signal.signal(signal.SIGTERM, earlier)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"warning: {message}")

"""What every command does with its standard streams: `--verbose`, and one message when output cannot be written."""

import inspect
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import update_wrapper
from typing import Annotated, Any

import typer

from scorecard_db.errors import ScorecardError

Verbose = Annotated[bool, typer.Option("--verbose", help="Show every SQL statement and its time, on standard error.")]


def with_streams(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with the option `--verbose` and with `checked_output` around it."""

    def run(*, verbose: bool, **given: Any) -> None:
        # The check is here and not only in `main`, because typer ends in silence on a closed pipe.
        with checked_output(), showing_statements() if verbose else nullcontext():
            command(**given)

    verbose = inspect.Parameter("verbose", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Verbose)
    parameters = [*inspect.signature(command).parameters.values(), verbose]
    update_wrapper(run, command)
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


@contextmanager
def showing_statements() -> Iterator[None]:
    """Log each statement to standard error. A driver's own log is not shown, since it can hold a password."""
    log, handler = logging.getLogger("scorecard_db"), _ToStandardError()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        log.setLevel(level)
        log.removeHandler(handler)


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # The stream is looked up each time, since the progress bar swaps it to keep text above itself.
        print(self.format(record), file=sys.stderr)


@contextmanager
def checked_output() -> Iterator[None]:
    """Turn a full disk, a closed pipe or any other failure of the system into a refusal."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except OSError as error:
        _discard_unwritten_output()
        what = repr(str(error.filename)) if error.filename else "the output"
        if isinstance(error, BrokenPipeError):
            raise ScorecardError("cannot write the output: its pipe was closed. What it got is incomplete.") from error
        raise ScorecardError(f"cannot write {what}: {error.strerror or error}. The result is incomplete.") from error


def _discard_unwritten_output() -> None:
    """Otherwise Python tries it again at exit, and prints a message of its own."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

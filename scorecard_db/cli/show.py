"""`scorecard-db show`."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from scorecard_db.cli.common import CardFile, print_frame, say
from scorecard_db.errors import ScorecardError

if TYPE_CHECKING:
    from scorecard_db import Scorecard


def show(
    card: CardFile,
    summary: Annotated[bool, typer.Option("--summary", help="A row a variable.")] = False,
    coefficients: Annotated[bool, typer.Option("--coefficients", help="Estimates, errors and p-values.")] = False,
    steps: Annotated[bool, typer.Option("--steps", help="The log of the selection.")] = False,
    dropped: Annotated[bool, typer.Option("--dropped", help="Each candidate that is left off, and why.")] = False,
    correlations: Annotated[bool, typer.Option("--correlations", help="Between the variables' points.")] = False,
    spec: Annotated[bool, typer.Option("--spec", help="The TOML spec that fits this card again.")] = False,
) -> None:
    """Print a card, or one of its other tables."""
    from scorecard_db.api.loading import load
    from scorecard_db.api.scorecard import Scorecard

    if (asked := summary + coefficients + steps + dropped + correlations + spec) > 1:
        raise ScorecardError("give only one of the options: each prints another table.")
    loaded = load(card)
    if not asked:
        print_card(loaded) if isinstance(loaded, Scorecard) else print(loaded)
    elif not isinstance(loaded, Scorecard):
        raise ScorecardError(f"{str(card)!r} is a boosted model, which has no such table. Leave the option out.")
    elif spec:
        print(loaded.spec_text(), end="")
    elif dropped or correlations:
        print_frame(loaded.dropped() if dropped else loaded.correlations().reset_index(allow_duplicates=True))
    else:
        frame = loaded.summary() if summary else loaded.coefficients() if coefficients else loaded.steps()
        print_frame(frame)
        if frame.empty and not summary:
            needed = 'model.encoding = "woe" or "raw"' if coefficients else "a selection.criterion"
            say(f"This table is filled by a fit whose spec has {needed}.")


def print_card(card: "Scorecard") -> None:
    """Print a card, in colour if the output is a terminal."""
    print(card.text(colour=sys.stdout.isatty() and not os.environ.get("NO_COLOR")))

"""`scorecard-db fit`."""

from pathlib import Path
from typing import Annotated

import typer

from scorecard_db.cli.common import (
    ColumnOptions,
    Data,
    DataOptions,
    HoldoutOptions,
    SpecFile,
    TargetName,
    option,
    say,
    with_option_groups,
)
from scorecard_db.cli.show import print_card


@with_option_groups
def fit(
    data: Data,
    target: TargetName,
    columns: ColumnOptions,
    held_out: HoldoutOptions,
    options: DataOptions,
    out: Annotated[Path | None, option("Where to save the card. Without it, the card is only shown.", "FILE")] = None,
    spec: SpecFile = None,
    spec_out: Annotated[Path | None, option("Also write the card's spec, to edit and fit again.", "FILE")] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Do not print the card, but only its notices.")] = False,
) -> None:
    """Fit a scorecard to a table, show it and save it."""
    from scorecard_db.api import scorecard

    with options.for_fitting(data, spec, out, spec_out) as (source, settings):
        card = scorecard.fit(source, target=target, **columns.keywords(), spec=held_out.over(settings))
    if out:
        card.save(out)
    if spec_out:
        card.save_spec(spec_out)
    if quiet:
        for notice in card.notices:
            say(f"notice: {notice}")
    else:
        print_card(card)
        say(f"Saved the card in {out}" if out else "The card was not saved. Add --out card.json to keep it.")

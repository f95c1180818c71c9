"""`scorecard-db edit`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from scorecard_db.cli.common import CardFile, Data, DataOptions, option, progress, say, with_option_groups
from scorecard_db.errors import ScorecardError, import_extra
from scorecard_db.files import check_output

if TYPE_CHECKING:
    from scorecard_db.spec.options import Period


@with_option_groups
def edit(
    card: CardFile,
    data: Data,
    out: Annotated[Path, typer.Option(help="Where to save the card, after every edit.", metavar="FILE")],
    options: DataOptions,
    by: Annotated[
        str | None, option("A column for the bad rates by period. By default, the first date.", "COLUMN")
    ] = None,
    period: Annotated[str | None, option("How to group its dates.", "month|quarter|year")] = None,
    port: Annotated[int, option("On 127.0.0.1. By default, any that is free.", "N")] = 0,
) -> None:
    """Edit a card's bins on a local page, and see the refitted card after each edit."""
    import_extra("aiohttp", "editor")
    from scorecard_db.api.loading import load
    from scorecard_db.api.scorecard import Scorecard

    loaded = load(card)
    if not isinstance(loaded, Scorecard):
        raise ScorecardError(f"{str(card)!r} is not a card, and has no bins to edit. Name a file that fit wrote.")
    check_output(out, [card])

    def announce(address: str) -> None:
        print(address, flush=True)
        say(f"Open that address in a browser. Each edit is saved in {out}. Ctrl-C stops the editor.")

    with ExitStack() as opened:
        with progress():
            source = opened.enter_context(options.open(data, loaded.spec.read, shows_progress=False))
            editor = opened.enter_context(loaded.edit(source, by=by, period=cast("Period | None", period), out=out))
        editor.serve(port, on_ready=announce)
    say(f"Saved the card in {out}" if editor.is_saved else f"{out} was not written.")

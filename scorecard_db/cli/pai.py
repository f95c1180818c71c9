"""`scorecard-db pai`."""

from typing import Annotated

import typer

from scorecard_db.cli.common import DataOptions, say
from scorecard_db.cli.destination import Replace

# -h is left out: it would be read from the letters of a flag such as -Dselected='{"max_step": 2}'.
CONTEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def pai(
    flags: Annotated[list[str], typer.Argument(help="-name=COMMAND, then its -D flags.", metavar="PAI_FLAGS...")],
    db: Annotated[str, typer.Option(help="The DuckDB file, or a URL, that has the tables.", metavar="FILE_OR_URL")],
    replace: Replace = False,
) -> None:
    """Run an Alibaba PAI command on the tables of a database: -name=binning, linear_model or lm_predict.

    The flags are PAI's, such as -DinputTableName=loans. docs/migrating.md lists them.
    """
    from scorecard_db.pai import parse, run
    from scorecard_db.text import printable

    parsed = parse(flags)
    for notice in parsed.notices:
        say(f"notice: {notice}")
    with DataOptions(db).connect(read_only=False) as engine:
        messages = run(parsed.flags, engine, replace=replace)
    for message in messages:
        say(printable(message))

"""`scorecard-db split`."""

import sys
from pathlib import Path
from typing import Annotated

from scorecard_db.cli import common
from scorecard_db.cli.destination import Keep
from scorecard_db.files import write_text


@common.with_option_groups
def split(
    card: common.CardFile,
    data: common.Data,
    options: common.DataOptions,
    keep: Keep = None,
    out: Annotated[Path | None, common.option("A CSV file. By default, standard output.", "FILE")] = None,
) -> None:
    """Say which sample of the fit each row was in: training, test or out of time."""
    from scorecard_db.api.loading import load

    model = load(card)
    with options.open(data, model.record.spec.read) as source:
        rows = model.split(source, keep=common.names(keep))
    if out:
        write_text(out, rows.to_csv(index=False), [card, *source.paths])
    else:
        rows.to_csv(sys.stdout, index=False)

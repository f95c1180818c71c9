"""From a card and its rows to an editor."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from scorecard_db.data.sources import Usage, open_source
from scorecard_db.editor.editor import Card, Editor
from scorecard_db.editor.exploration import Exploration
from scorecard_db.editor.workbench import Workbench, check_editable, roles_of
from scorecard_db.errors import ScorecardError
from scorecard_db.files import PathLike, check_output
from scorecard_db.model.card import CardRecord
from scorecard_db.model.file import load
from scorecard_db.spec.options import Period
from scorecard_db.spec.reading import Reading, read_options


def open_editor(
    card: CardRecord,
    as_card: Callable[[CardRecord, Sequence[Path]], Card],
    source: object,
    *,
    con: object,
    read: Reading,
    by: str | None,
    period: Period | None,
    out: PathLike | None,
) -> Editor[Card]:
    """Open an editor on a card's rows.

    `as_card` makes the public object of a record, given the files that it came from.
    """
    if card.segments:
        raise ScorecardError(
            "the editor takes one card, and this has segments. Save its spec with save_spec (show --spec), edit a "
            "segment's table there, and fit again."
        )
    check_editable(card)
    usage = Usage.for_fitting(roles_of(card), card.spec.model_copy(update={"include": None}))
    with ExitStack() as opened:
        rows = opened.enter_context(open_source(source, con=con, read=read_options(read, card.spec.read), usage=usage))
        # The block of a borrowed engine is entered too, so that closing the editor drops its copy of the rows.
        opened.enter_context(rows.engine)
        destination = None if out is None else _unclaimed(check_output(out, rows.paths), card)
        workbench = Workbench(card, rows)
        exploration = Exploration(workbench, by, period)
        paths = rows.paths
        return Editor(
            workbench, exploration, lambda record: as_card(record, paths), destination, opened.pop_all().close
        )


def _unclaimed(out: Path, card: CardRecord) -> Path:
    """Running yesterday's command again must not replace yesterday's edits."""
    saved = None
    with suppress(ScorecardError):
        saved = load(out) if out.exists() else None
    if isinstance(saved, CardRecord) and saved.edits != card.edits[: len(saved.edits)]:
        raise ScorecardError(
            f"{str(out)!r} holds a card with edits that this one lacks, and they would be lost. "
            "To go on from them, edit that card. Otherwise name another output file, or delete it."
        )
    return out

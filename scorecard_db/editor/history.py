"""The cards that an editor has passed through, with undo, redo and notes."""

from typing import NamedTuple

from scorecard_db.editor.changes import Change
from scorecard_db.editor.refit import Refit
from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_NOTE_LENGTH
from scorecard_db.model.card import CardRecord, Edit


class Transition(NamedTuple):
    """The last thing that changed the card."""

    text: str
    before: Refit


class History:
    """Undo and redo move between stored cards, so they cost no refit and lose nothing to rounding."""

    def __init__(self, first: Refit) -> None:
        self._refits = [first]
        self.edits = list(first.record.edits)
        """Those that the card came with, those made here, and last any that are undone."""
        self._inherited = self.made = len(self.edits)
        """`made` counts the edits that stand."""
        self.record: CardRecord = first.record
        """The card as it stands."""
        self.version = 0
        """Rises whenever the card's bins or points may have changed."""
        self.last: Transition | None = None

    @property
    def current(self) -> Refit:
        return self._refits[self.made - self._inherited]

    @property
    def can_undo(self) -> bool:
        return self.made > self._inherited

    @property
    def can_redo(self) -> bool:
        return self.made < len(self.edits)

    def described(self, action: str, change: Change, note: str) -> Edit:
        """The record of an edit that is about to be made."""
        sample, before = self.current.judged_on, self.current.rank
        words = {"change": change.text, "note": _checked(note)}
        return Edit(action=action, variable=change.variable, sample=sample, before=before, **words)

    def append(self, edit: Edit, refit: Refit) -> None:
        """Edits that were undone can no longer be redone."""
        self.edits[self.made :] = [edit.model_copy(update={"after": refit.rank})]
        self._refits[self.made - self._inherited + 1 :] = [refit]
        self._move(1, wording(edit))

    def undo(self) -> None:
        if not self.can_undo:
            earlier = " The edits that the card came with are part of it." * bool(self.made)
            raise ScorecardError(f"there is no edit to undo.{earlier}")
        self._move(-1, f"Undone: {wording(self.edits[self.made - 1])}")

    def redo(self) -> None:
        if not self.can_redo:
            raise ScorecardError("there is no edit to redo.")
        self._move(1, wording(self.edits[self.made]))

    def note(self, text: str, step: int | None) -> None:
        step = self.made if step is None else step
        if not isinstance(step, int) or not 1 <= step <= self.made:
            raise ScorecardError(f"there is no edit {step!r:.20} to put a note on: the history has {self.made}.")
        self.edits[step - 1] = self.edits[step - 1].model_copy(update={"note": _checked(text)})
        self._list_edits()

    def _move(self, steps: int, text: str) -> None:
        self.last = Transition(text, self.current)
        self.made += steps
        self.version += 1
        self._list_edits()

    def _list_edits(self) -> None:
        self.record = self.current.record.model_copy(update={"edits": tuple(self.edits[: self.made])})


def wording(edit: Edit) -> str:
    return f"{edit.variable}: {edit.change}" if edit.variable else edit.change


def _checked(note: str) -> str:
    if not isinstance(note, str) or len(note) > MAX_NOTE_LENGTH:
        raise ScorecardError(f"a note is text of at most {MAX_NOTE_LENGTH:,} characters.")
    # Half of a surrogate pair, which a browser can send, could not be saved.
    return note.strip().encode(errors="replace").decode()

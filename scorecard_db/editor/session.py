"""What the screen can ask of an editor, and the messages that answer. The page and the widget only carry them."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from scorecard_db.documents import validated
from scorecard_db.editor.view import View
from scorecard_db.errors import ScorecardError
from scorecard_db.model.file import dumps
from scorecard_db.records import Record
from scorecard_db.sql.dialects import DIALECTS

if TYPE_CHECKING:
    from scorecard_db.editor.editor import Editor

Message = dict[str, Any]
Send = Callable[[Message], object]

_EDITS = (
    *("merge", "split", "move_cut", "regroup", "set_shape", "set_special", "set_treatment", "fix_points"),
    *("add", "drop", "rebin", "freeze", "unfreeze"),
)


class Request(Record):
    action: str
    keywords: dict[str, Any] = Field(default_factory=dict)
    version: int | None = None
    """Of the state that the user was looking at."""


class Session:
    """All the views of one editor show the same state, which lives here, so a reload loses nothing."""

    def __init__(self, editor: "Editor[Any]", view: View, out: Path | None) -> None:
        self.editor, self.view, self.out = editor, view, out
        self.views: list[Send] = []

    def handle(self, asked: object, reply: Send) -> None:
        """Do what one view asks. Every view gets the new state, and only that one a refusal."""
        try:
            request = validated(Request, asked, "the request")
            action = self._action(request, reply)
            reply({"type": "working", "text": "Refitting" if request.action in _EDITS else "Working"})
            action(**request.keywords)
        except ScorecardError as error:
            reply({"type": "refused", "text": str(error)})
        except Exception as error:
            reply({"type": "refused", "text": f"The editor failed, with {error!r}."})
            raise
        finally:
            reply({"type": "done"})

    def publish(self) -> None:
        """Send the state to every view. What variables would add can take a while at first, and then follows."""
        if not self.views:
            return
        if not self.view.has_gains:
            self._broadcast(self._state(with_gains=False))
            self._broadcast({"type": "working", "text": "Measuring the variables that are off the card"})
        self._broadcast(self._state(with_gains=True))
        if self.view.estimate is None:
            self._broadcast({"type": "done"})

    def _state(self, with_gains: bool) -> Message:
        out = None if self.out is None else self.out.name
        return {"type": "state", "out": out, "saved": self.editor.is_saved} | self.view.state(with_gains)

    def _broadcast(self, message: Message) -> None:
        for send in list(self.views):
            send(message)

    def _action(self, request: Request, reply: Send) -> Callable[..., object]:
        def choose(variable: str) -> None:
            self.view.choose(variable)
            self.publish()

        def sql(dialect: str, source: str) -> None:
            text = self.editor.card.to_sql(str(dialect), source=str(source))
            asked = {"dialect": dialect, "source": source, "version": self.view.version}
            reply({"type": "sql", "text": text, "dialects": list(DIALECTS), **asked})

        def save() -> None:
            if self.out is None:
                reply({"type": "file", "name": "edited.json", "text": dumps(self.editor.card.record)})
            else:
                self.editor.save()

        def set_special(variable: str, codes: str) -> None:
            self.editor.set_special(variable, _typed_codes(codes))

        actions: dict[str, Callable[..., object]] = {
            **{name: getattr(self.editor, name) for name in (*_EDITS, "undo", "redo", "note")},
            **{"show": self.publish, "choose": choose, "sql": sql, "save": save, "set_special": set_special},
        }
        if request.action in _EDITS and request.version != self.view.version:
            raise ScorecardError("the card changed before this edit arrived, so it was not made. Look, and try again.")
        with suppress(KeyError, TypeError):
            inspect.signature(actions[request.action]).bind(**request.keywords)
            return actions[request.action]
        raise ScorecardError(f"the editor has no action {request.action!r:.40} with those keywords. Reload the page.")


def _typed_codes(typed: str) -> list[list[str]]:
    """Reads "-1, [-7, -8]", in which the codes in brackets share a bin."""
    return [re.findall(r"[^][,\s]+", entry) for entry in re.findall(r"\[[^]]*]|[^][,\s]+", str(typed))]

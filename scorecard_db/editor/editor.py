"""`Editor`: edits by hand, each followed by a refit of the whole card."""

import weakref
from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar

from scorecard_db.editor import changes
from scorecard_db.editor.changes import Change
from scorecard_db.editor.exploration import Exploration
from scorecard_db.editor.history import History
from scorecard_db.editor.session import Session
from scorecard_db.editor.variable_changes import VariableChanges
from scorecard_db.editor.view import View
from scorecard_db.editor.workbench import Workbench
from scorecard_db.errors import ScorecardError, import_extra
from scorecard_db.model.card import CardRecord
from scorecard_db.roles import Names
from scorecard_db.spec.options import Shape, Treatment

if TYPE_CHECKING:
    import pandas as pd

    from scorecard_db.editor.widget import EditorWidget

Cut = float | date | str
Category = str | float | bool | date


class EditedCard(Protocol):
    """What the editor needs of a `Scorecard`, which is in a higher layer."""

    @property
    def record(self) -> CardRecord: ...

    def to_sql(self, dialect: str, *, source: str) -> str: ...

    def save(self, path: Path) -> None: ...


Card = TypeVar("Card", bound=EditedCard)


class Editor(Generic[Card]):
    """Edits a card by hand, and refits the whole card after each edit. `card.edit(source)` makes one.

    Each edit names a variable, takes a `note` that says why, and returns the editor, which shows itself in a notebook.
    Bins are named by the ids in `editor.card.table()`. A refused edit raises `ScorecardError` and changes nothing.

    Example:
        >>> editor = card.edit(loans)
        >>> editor.split("age", at=45, note="Policy changes at 45")
        >>> editor.card.save("edited.json")
    """

    def __init__(
        self,
        workbench: Workbench,
        exploration: Exploration,
        as_card: Callable[[CardRecord], Card],
        out: Path | None,
        close: Callable[[], object],
    ) -> None:
        self._workbench, self._as_card, self._out = workbench, as_card, out
        self._history = History(workbench.first)
        self._view = View(self._history, exploration)
        self._session: Session | None = None
        self._saved: CardRecord | None = None
        self._close = weakref.finalize(self, close)

    @property
    def card(self) -> Card:
        """The card as it stands: an ordinary `Scorecard`, whose spec fits it again and whose report lists the edits."""
        return self._as_card(self._history.record)

    @property
    def is_saved(self) -> bool:
        """Whether the card as it stands is in the file `out`."""
        return self._saved is self._history.record

    def history(self) -> "pd.DataFrame":
        """List the edits so far.

        Returns:
            A row an edit, oldest first, with its note and the card's Gini before and after it.

        Example:
            >>> editor.history().tail(1)
        """
        from scorecard_db.model.tables import edit_table

        return edit_table(self._history.record)

    def variables(self) -> "pd.DataFrame":
        """List the variables, on the card or off it.

        Returns:
            A row a variable, with the fall in mean loss that it `adds`, or would add if it were on the card.

        Example:
            >>> editor.variables().query("not on_card")
        """
        import pandas as pd

        self._require_open()
        listed = pd.DataFrame(
            self._view.variables(with_gains=True), columns=["name", "on_card", "adds", "frozen", "why"]
        )
        return listed.rename(columns={"name": "variable", "why": "reason"})

    def merge(self, variable: str, bins: Sequence[int], *, note: str = "") -> Self:
        """Make one bin of several.

        Args:
            variable: The variable to edit.
            bins: The bins' ids. Ranges must be neighbours. A missing, special or other bin among them joins the rest.

        Example:
            >>> editor.merge("age", [2, 3])
        """
        return self._edit("merge", self._changes(variable).merge(bins), note)

    def split(self, variable: str, at: Cut, *, note: str = "") -> Self:
        """Split a bin in two by adding a cut.

        Args:
            variable: A number or a date on the card.
            at: The new cut.

        Example:
            >>> editor.split("age", at=45)
        """
        return self._edit("split", self._changes(variable).split(at), note)

    def move_cut(self, variable: str, cut: Cut, to: Cut, *, note: str = "") -> Self:
        """Move the cut between two bins.

        Args:
            variable: A number or a date on the card.
            cut: The cut as it is now.
            to: Its new value, which must lie between the neighbouring cuts.

        Example:
            >>> editor.move_cut("age", 45, to=50)
        """
        return self._edit("move_cut", self._changes(variable).move_cut(cut, to), note)

    def regroup(
        self, variable: str, categories: Category | Sequence[Category], to: int | None = None, *, note: str = ""
    ) -> Self:
        """Move categories to another bin.

        Args:
            variable: The variable to edit.
            categories: One category, or several.
            to: The id of the bin that they join. By default, they make a new one.

        Example:
            >>> editor.regroup("home", ["own"], to=0)
        """
        return self._edit("regroup", self._changes(variable).regroup(categories, to), note)

    def set_shape(self, variable: str, shape: Shape, *, turn: Cut | None = None, note: str = "") -> Self:
        """Constrain how risk rises and falls along a variable's bins.

        Args:
            variable: The variable to edit.
            shape: One of a spec's shapes, such as "peak" or "valley".
            turn: A value in the bin where a peak or a valley turns. Without it, the rows decide.

        Example:
            >>> editor.set_shape("age", "valley", turn=50)
        """
        return self._edit("set_shape", self._changes(variable).set_shape(shape, turn), note)

    def set_special(self, variable: str, codes: Sequence[Category | Sequence[Category]], *, note: str = "") -> Self:
        """Set a variable's special codes: the values that get bins of their own.

        Args:
            variable: The variable to edit.
            codes: All of its codes, including those that it already has.

        Example:
            >>> editor.set_special("bureau_score", [-1, 999])
        """
        return self._edit("set_special", self._changes(variable).set_special(codes), note)

    def set_treatment(self, variable: str, bin: int | str, treatment: Treatment, *, note: str = "") -> Self:
        """Say how a missing, special or other bin scores.

        Args:
            variable: The variable to edit.
            bin: The bin's id or its label.
            treatment: One of a spec's treatments, or the id of the bin that it is to join.

        Example:
            >>> editor.set_treatment("income", "missing", "worst")
        """
        return self._edit("set_treatment", self._changes(variable).set_treatment(bin, treatment), note)

    def fix_points(self, variable: str, bin: int | str, points: float | None, *, note: str = "") -> Self:
        """Fix a bin's points, and fit the rest of the card around them.

        Args:
            variable: The variable to edit.
            bin: The bin's id or its label.
            points: Its points, or None to have them fitted again.

        Example:
            >>> editor.fix_points("age", 0, -10)
        """
        return self._edit("fix_points", self._changes(variable).fix_points(bin, points), note)

    def add(self, variable: str, *, note: str = "") -> Self:
        """Put a variable on the card, with the bins that a fit would give it beside the others.

        Args:
            variable: A candidate that is not on the card. `variables()` lists them.

        Example:
            >>> editor.add("term")
        """
        self._require_open()
        return self._edit("add", changes.added(self._history.record, variable, self._workbench), note)

    def drop(self, variable: str, *, note: str = "") -> Self:
        """Take a variable off the card.

        Args:
            variable: Its name.

        Example:
            >>> editor.drop("term")
        """
        return self._edit("drop", changes.dropped(self._history.record, variable), note)

    def rebin(self, variable: str, *, max_bins: int | None = None, note: str = "") -> Self:
        """Bin one variable afresh, beside the others as they stand.

        Args:
            variable: The variable to edit.
            max_bins: The most bins that it may get.

        Example:
            >>> editor.rebin("age", max_bins=4)
        """
        return self._edit("rebin", self._changes(variable).rebin(max_bins), note)

    def freeze(self, variable: Names = None, *, but: Names = None, note: str = "") -> Self:
        """Keep variables' points as they are through later edits.

        Args:
            variable: The variable or variables to freeze. By default, all.
            but: Those to leave free. They are unfrozen if need be.

        Example:
            >>> editor.freeze(but="age")
        """
        return self._edit("freeze", changes.frozen(self._history.record, variable, but), note)

    def unfreeze(self, variable: Names = None, *, note: str = "") -> Self:
        """Let frozen variables be fitted again.

        Args:
            variable: The variable or variables to free. By default, all that are frozen.

        Example:
            >>> editor.unfreeze("income")
        """
        return self._edit("unfreeze", changes.unfrozen(self._history.record, variable), note)

    def undo(self) -> Self:
        """Go back to the card before the last edit.

        Example:
            >>> editor.drop("term").undo()
        """
        self._history.undo()
        return self._changed()

    def redo(self) -> Self:
        """Make again the edit that was last undone.

        Example:
            >>> editor.undo().redo()
        """
        self._history.redo()
        return self._changed()

    def note(self, text: str, step: int | None = None) -> Self:
        """Replace the note on an edit.

        Args:
            text: The new note.
            step: The edit's `step` in `history()`. By default, the last edit.

        Example:
            >>> editor.note("Agreed with credit policy")
        """
        self._history.note(text, step)
        return self._changed()

    def save(self) -> None:
        """Write the card to the `out` that the editor was opened with. Each edit does so too.

        Example:
            >>> card.edit(loans, out="edited.json").save()
        """
        if self._out is None:
            raise ScorecardError('the editor was opened without out=. Use editor.card.save("edited.json").')
        self._changed()

    def serve(self, port: int = 0, *, on_ready: Callable[[str], object] = print) -> None:
        """Show the editor as a page on this machine, until Ctrl-C. It needs the extra `editor`.

        Args:
            port: The port to listen on. By default, any free one.
            on_ready: Called with the page's address.

        Example:
            >>> editor.serve(port=8080)
        """
        import_extra("aiohttp", "editor")
        from scorecard_db.editor.server import serve

        self._require_open()
        serve(self._screen(), port, on_ready)

    def close(self) -> None:
        """Drop the editor's copy of the rows. `card` and `history()` stay. Leaving a `with` block does the same.

        Example:
            >>> editor.close()
        """
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return self._view.summary()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        try:
            self._require_open()
            bundle, metadata = self._widget._repr_mimebundle_(**options) or ({}, {})
        except ScorecardError as error:
            return {"text/plain": f"{self!r}\nIt cannot be shown on screen: {error}"}
        return bundle | {"text/plain": repr(self)}, metadata

    @cached_property
    def _widget(self) -> "EditorWidget":
        import_extra("anywidget", "editor")
        from scorecard_db.editor.widget import EditorWidget

        return EditorWidget(self._screen())

    def _changes(self, variable: str) -> VariableChanges:
        self._require_open()
        return VariableChanges(self._history.record, variable, self._workbench)

    def _edit(self, action: str, change: Change, note: str) -> Self:
        self._require_open()
        current, edit = self._history.current, self._history.described(action, change, note)
        # Only a screen can show an estimate while the exact fit is under way.
        estimate = self._workbench.estimate(current, change.spec) if self._session else None
        try:
            if estimate:
                self._view.estimate = estimate, edit
                self._publish()
            refit = self._workbench.refit(current, change.spec)
            changes.check_outcome(change, refit.record)
        except BaseException:
            self._view.estimate = None
            if estimate:
                self._publish()
            raise
        self._view.estimate = None
        self._history.append(edit, refit)
        return self._changed()

    def _changed(self) -> Self:
        try:
            if self._out is not None:
                self.card.save(self._out)
                self._saved = self._history.record
        except ScorecardError as error:
            raise ScorecardError(f"the card stands as edited, but is not saved: {error}") from error
        finally:
            self._publish()
        return self

    def _screen(self) -> Session:
        """Made on first use. Until then nothing refers back to the editor, so forgetting it closes it at once."""
        self._session = self._session or Session(self, self._view, self._out)
        return self._session

    def _publish(self) -> None:
        if self._session and self._close.alive:
            self._session.publish()

    def _require_open(self) -> None:
        if not self._close.alive:
            raise ScorecardError("this editor is closed. Open another with editor.card.edit(source).")

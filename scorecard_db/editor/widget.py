"""The editor in a notebook."""

from typing import Any

from anywidget import AnyWidget

from scorecard_db.editor.assets import script, static_text
from scorecard_db.editor.session import Session


class EditorWidget(AnyWidget):
    """Carries messages between a session and its views. It keeps no state, so a notebook file holds no figures."""

    _esm = script("widget")
    _css = static_text("editor.css")

    def __init__(self, session: Session) -> None:
        super().__init__()
        session.views.append(self.send)

        def on_message(_widget: object, request: Any, _buffers: object) -> None:
            session.handle(request, self.send)

        self.on_msg(on_message)

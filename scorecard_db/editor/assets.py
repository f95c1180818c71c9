"""The front end's files, as the one script and the one style sheet that a page or a notebook loads."""

import re
from importlib.resources import files
from typing import Literal

_MODULES = ("dom", "charts", "variable", "panels", "editor")
"""Each comes after those that it imports."""


def static_text(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def script(entry: Literal["page", "widget"]) -> str:
    """The JavaScript modules joined into one, since a notebook has no address to import the others from."""
    joined = "\n".join(static_text(f"{name}.js") for name in (*_MODULES, entry))
    return re.sub(r"(?m)^import .*\n", "", joined)

"""The one exception and the one warning that users see."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class ScorecardError(Exception):
    """A refusal. Its message names the column or option, what was found, and the remedy."""


class ScorecardWarning(UserWarning):
    """Something in the rows that a person should look at, though the result stands."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists the first few."""
    names = list(known)
    by_folded_name = {known_name.casefold(): known_name for known_name in names}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded_name, n=1):
        return f"Did you mean {by_folded_name[nearest[0]]!r}?"
    return f"Choose from: {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or refuse with the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        # pip reads the extra from the copy that is installed, whether that came from a clone, a wheel or a git URL.
        raise ScorecardError(f'this needs {module}. Run: pip install "scorecard_db[{extra}]"') from error

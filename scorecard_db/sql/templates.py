"""The one Jinja environment."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from scorecard_db.sql.dialect import Dialect

_COMMENT_LENGTH = 100


def render(template: str, dialect: Dialect, **context: Any) -> str:
    """Render a template as SQL. `template` is a path inside sql_templates/, such as "score/select.sql"."""
    return _environment().get_template(template).render(dialect=dialect, **context).strip()


@cache
def macro(template: str, name: str, dialect: Dialect) -> Callable[..., str]:
    """One macro of a template, as a function."""
    found: Callable[..., str] = getattr(_environment().get_template(template).make_module({"dialect": dialect}), name)
    return found


def _comment(text: str) -> str:
    """Text that is safe after `--`: nothing in it ends the line, or means something to a client or a templater."""
    safe = re.sub(r"[^\w ,.()\[\]<>=+/*-]|(?<! )[/*]|[/*](?! )", "_", text)
    return safe if len(safe) <= _COMMENT_LENGTH else safe[: _COMMENT_LENGTH - 3] + "..."


def _spelled_by_dialect(method: str) -> Callable[[Context, Any], str]:
    @pass_context
    def spell(context: Context, value: Any) -> str:
        spelled: str = getattr(context["dialect"], method)(value)
        return spelled

    return spell


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("scorecard_db.sql_templates", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # Folding constants takes longer than it saves: most templates render once.
    )
    environment.filters |= {name: _spelled_by_dialect(name) for name in ("identifier", "text", "double", "integer")}
    environment.filters["comment"] = _comment
    return environment

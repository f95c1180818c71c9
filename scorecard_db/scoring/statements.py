"""The scoring query as text to take away: a SELECT, a view or a dbt model."""

import json
import re

from scorecard_db.errors import ScorecardError
from scorecard_db.scoring.projection import Projection
from scorecard_db.sql import Dialect, render

_RELATION_MARK = "\0"  # No name, literal or comment holds it.


def select_sql(projection: Projection, dialect: Dialect, source: str) -> str:
    return _named_columns_only(projection).select(dialect, dialect.table(source))


def view_sql(projection: Projection, dialect: Dialect, source: str, view: str, *, replace: bool) -> str:
    if dialect.table(view).casefold() == dialect.table(source).casefold():
        raise ScorecardError(f"the view and its source are both called {view!r}. Give the view another name.")
    select = select_sql(projection, dialect, source)
    return render("deploy/create.sql", dialect, name=dialect.table(view), select=select, replace=replace)


def dbt_model(projection: Projection, dialect: Dialect, source: str) -> str:
    """Write the query as a dbt model that reads `source`.

    A source such as `applications` is another model, and `raw.applications` a table of the dbt source `raw`.
    """
    parts = source.split(".")
    if len(parts) > 2 or not all(re.fullmatch(r"[\w -]+", part) for part in parts):
        raise ScorecardError(f"{source!r} is not a name in dbt. Give a model's name, or source_name.table_name.")
    arguments = ", ".join(json.dumps(part, ensure_ascii=False) for part in parts)
    reference = f"{{{{ {'ref' if len(parts) == 1 else 'source'}({arguments}) }}}}"
    select = _named_columns_only(projection).select(dialect, _RELATION_MARK)
    # dbt renders the model with Jinja, which must not act on a brace in a name or a category.
    escaped = re.sub(r"\{(?=[{%#])", "{{ '{' }}", select)
    # Jinja, like any reading of a text file, would turn a carriage return into a line feed.
    return re.sub(r"(\{?)\r", r"{{ '\1\\r' }}", escaped).replace(_RELATION_MARK, reference)


def _named_columns_only(projection: Projection) -> Projection:
    if "*" in projection.keep:
        raise ScorecardError("keep='*' needs the table, to list its columns. Name the columns, or use score --view.")
    return projection

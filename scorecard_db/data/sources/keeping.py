"""Columns that pass through scoring unchanged, such as an application's key."""

from collections.abc import Collection, Sequence

from scorecard_db.bins import LETTER_CODES
from scorecard_db.data.sources.relation import folded
from scorecard_db.data.sources.source import Source
from scorecard_db.data.sources.types import cell_sql
from scorecard_db.sql import render


def kept_columns(source: Source, keep: Sequence[str], variables: Collection[str], *, typed: bool) -> list[str]:
    """SQL for each kept column of a source that was conformed with the same `keep`.

    A file's cells are text. With `typed`, a column of them is given as numbers if they are plainly numbers.
    """
    cells = [source.ref(source.originals.get(folded(name), name)) for name in keep]
    if not source.in_file:
        return [_with_declared_missing(source, name, sql) for name, sql in zip(keep, cells, strict=True)]
    is_number = [folded(name) in source.plain_numbers and source.find(name).kind != "text" for name in keep]
    read = set(map(folded, variables))
    # A variable that the card reads as text stays text. Without `typed`, only integers are written back alike.
    doubtful = [
        place
        for place, name in enumerate(keep)
        if (is_number[place] or folded(name) not in read) and (typed or source.find(name).kind != "float")
    ]
    if not doubtful:
        return cells
    dialect, columns = source.engine.dialect, [(cells[place], is_number[place]) for place in doubtful]
    sql = render("source/kept_types.sql", dialect, relation=source.relation, columns=columns, typed=typed)
    for place, found in zip(doubtful, source.engine.fetch(sql).columns, strict=True):
        if native := found[0].as_py():
            is_read = is_number[place] and native == "DOUBLE"
            cells[place] = source.ref(keep[place]) if is_read else cell_sql("cast", dialect, cells[place], native)
    return cells


def _with_declared_missing(source: Source, name: str, sql: str) -> str:
    """A number that an SPSS file declares missing is still that number. A letter of SAS or Stata is no number."""
    found = source.missing_codes.get(source.find(name).name)
    if not found or not (codes := [code for code in found.codes if code not in LETTER_CODES.values()]):
        return sql
    return cell_sql("with_missing_codes", source.engine.dialect, sql, source.ref(found.hidden_column), codes)

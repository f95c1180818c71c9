"""The target and the weights as SQL over a source's row t: which rows are bad, which good, and what each weighs."""

from collections.abc import Iterable
from unicodedata import normalize

from scorecard_db.data.labels import AS_DIGIT, MAX_LABELS, as_number, canonical, no_rows
from scorecard_db.data.sources import Source
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import Target
from scorecard_db.sql import macro, render


def weight_sql(source: Source, name: str | None) -> str:
    return source.engine.dialect.double(1) if name is None else number_sql(source, name, "weight")


def target_sql(source: Source, target: Target) -> str:
    """1 for a bad row, 0 for a good one, or the target's number. NULL for a row without a label.

    It suits any table with the target's column, though that may store true as yes, or 1 as 1.0.
    """
    dialect = source.engine.dialect
    if target.kind != "binary":
        return _sql(source, "continuous", number_sql(source, target.name, "target"))
    sides = [{*side, *map(canonical, side)} for side in (target.bad, target.good)]
    if is_numeric(source, target.name):
        label = _label_sql(source, target.name)
        numbers = [{as_number(each) for each in side} for side in sides]
        literals = [sorted(dialect.double(each) for each in side if each is not None) for side in numbers]
    else:
        label = _sql(source, "folded", _label_sql(source, target.name))
        if len(target.bad) == len(target.good) == 1 and not sides[0] & sides[1]:
            sides = [side | {word for word, digit in AS_DIGIT.items() if digit in side} for side in sides]
        else:
            sides = [set(target.bad), set(target.good)]
        decimals = [{f"{each}{tail}" for each in side if each.isdigit() for tail in (".0", ",0")} for side in sides]
        sides = [
            side | more | {normalize("NFD", each) for each in side} for side, more in zip(sides, decimals, strict=True)
        ]
        literals = [sorted(map(dialect.text, side)) for side in sides]
    if not any(literals):
        known = ", ".join((*target.bad, *target.good))
        raise ScorecardError(f"target {target.name!r} holds numbers here, and the card knows the labels {known}.")
    return _sql(source, "binary", label, *literals)


def exact_target_sql(source: Source, name: str, bad: Iterable[str], good: Iterable[str]) -> str:
    """`target_sql` for labels spelled exactly as this source stores them, which spares each pass the folding."""
    dialect = source.engine.dialect
    if is_numeric(source, name):
        numbers = ([as_number(each) for each in side] for side in (bad, good))
        literals = [[dialect.double(each) for each in side if each is not None] for side in numbers]
    else:
        literals = [list(map(dialect.text, side)) for side in (bad, good)]
    return _sql(source, "binary", _label_sql(source, name), *literals) if any(literals) else "NULL"


def stored_labels(source: Source, name: str) -> dict[str, int]:
    """The rows of each label as it is stored, most frequent first."""
    label = _label_sql(source, name)
    sql = render("train/labels.sql", source.engine.dialect, relation=source.relation, label=label, limit=MAX_LABELS + 2)
    found = dict(zip(*source.engine.fetch(sql).to_pydict().values(), strict=True))
    if not found:
        raise no_rows(source.description, name, 0, 0)
    return {str(label): rows for label, rows in found.items() if label is not None}


def is_numeric(source: Source, name: str) -> bool:
    return source.find(name).kind in ("integer", "float", "decimal")


def _label_sql(source: Source, name: str) -> str:
    dialect = source.engine.dialect
    return (dialect.to_number if is_numeric(source, name) else dialect.to_text)(source.ref(name))


def number_sql(source: Source, name: str, role: str) -> str:
    typed = source.infer([name], {name: "numeric"})[name]
    if isinstance(typed, str) or typed.value_type not in ("number", "boolean"):
        raise ScorecardError(f"{role} {name!r} must hold numbers, and its type is {source.find(name).native}.")
    if typed.value_type == "boolean":
        text = source.engine.dialect.text
        return _sql(source, "binary", typed.sql, [text("true")], [text("false")])
    return typed.sql


def _sql(source: Source, name: str, *arguments: object) -> str:
    return macro("train/outcome.sql", name, source.engine.dialect)(*arguments)

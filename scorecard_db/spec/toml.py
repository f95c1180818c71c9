"""A spec as TOML that a person edits."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Array, Table

from scorecard_db.files import PathLike, as_path, write_text
from scorecard_db.spec.options import Spec

LINE_WIDTH = 100

Comments = Mapping[str, Sequence[str]]
"""Lines for each variable's table."""


def to_toml(spec: Spec, heading: Sequence[str] = (), comments: Mapping[str, Comments] | None = None) -> str:
    """The keys that the spec sets, under the lines of `heading`. `comments` are by segment, or under "" without any."""
    given, comments = spec.model_dump(by_alias=True, exclude_unset=True, exclude_none=True), comments or {}
    segments, document = given.pop("segments", ()), tomlkit.document()
    for line in heading:
        document.add(tomlkit.comment(_one_line(line)))
    if heading:
        document.add(tomlkit.nl())
    _add_keys(document, given, comments.get("", {}))
    if segments:
        tables = tomlkit.aot()
        for keys in segments:
            _add_keys(table := tomlkit.table(), keys, comments.get(keys["name"], {}))
            tables.append(table)
        document.add("segments", tables)
    return tomlkit.dumps(document)


def _add_keys(parent: tomlkit.TOMLDocument | Table, keys: dict[str, Any], comments: Comments) -> None:
    variables = keys.pop("variables", {})
    # A key that follows a table would belong to it, so the tables go last.
    for key, value in sorted(keys.items(), key=lambda entry: isinstance(entry[1], dict)):
        if value not in ((), []) or key == "include":
            parent.add(key, _table(value) if isinstance(value, dict) else _value(value))
    if variables:
        tables = tomlkit.table(is_super_table=True)
        for name, options in variables.items():
            if "cuts" in options:
                options["cuts"] = [_shortest(cut) for cut in options["cuts"]]
            tables.add(name, _table(options, comments.get(name, ())))
        parent.add("variables", tables)


def save_spec(spec: Spec, as_toml: str, path: PathLike, inputs: Sequence[Path]) -> None:
    """Write a spec as TOML, or as JSON if the path ends in .json, which is what `read_spec` then expects."""
    as_json = spec.model_dump_json(by_alias=True, exclude_unset=True, indent=2) + "\n"
    write_text(path, as_json if as_path(path).suffix.lower() == ".json" else as_toml, inputs)


def _table(keys: Mapping[str, Any], comments: Sequence[str] = ()) -> Table:
    table = tomlkit.table(is_super_table=False)
    for line in comments:
        table.add(tomlkit.comment(_one_line(line)))
    for key, value in keys.items():
        table.add(key, _value(value))
    return table


def _value(value: Any, *, inline: bool = False) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _value(entry, inline=True) for key, entry in value.items()})
        return table
    if isinstance(value, list | tuple):
        array: Array = tomlkit.array()
        array.extend(_value(entry, inline=True) for entry in value)
        return array.multiline(not inline and len(array.as_string()) > LINE_WIDTH)
    return value


def _shortest(cut: Any) -> Any:
    return int(cut) if isinstance(cut, float) and cut.is_integer() and abs(cut) < 1e15 else cut


def _one_line(text: str) -> str:
    """A line break in a category would end the comment and start a key."""
    return "".join(character if character.isprintable() else " " for character in text).rstrip()

"""JSON and TOML that people edit, as records, or one message that says where they are wrong."""

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.limits import MAX_NESTING

_PROBLEMS_SHOWN = 5
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = rf"(?m)(?:^|[\[{{,])(?:{_KEY_PART}\.){{{MAX_NESTING}}}"

Model = TypeVar("Model", bound=BaseModel)


def parse_json(text: str, what: str) -> Any:
    """Parse JSON text. `what` names the document in a refusal, such as "the spec file 'card.json'"."""
    try:
        document = within_nesting(json.loads(text, object_pairs_hook=_without_repeats), what)
        if re.search(r"\\u[dD]", text):
            # Half of a surrogate pair is valid to Python's parser, and cannot be printed or saved.
            json.dumps(document, ensure_ascii=False).encode()
        return document
    except RecursionError as error:
        raise _too_deep(what) from error
    except ValueError as error:
        raise ScorecardError(f"{what} is not valid JSON: {error}.") from error


def parse_toml(text: str, what: str) -> Any:
    # tomllib's time grows with the square of the parts in a key such as a.b.c.
    if re.search(_DEEP_KEY, text):
        raise _too_deep(what)
    try:
        return within_nesting(tomllib.loads(text), what)
    except RecursionError as error:
        raise _too_deep(what) from error
    except ValueError as error:
        raise ScorecardError(f"{what} is not valid TOML: {error}.") from error


def within_nesting(document: Any, what: str) -> Any:
    level = [document]
    for _ in range(MAX_NESTING):
        # By identity, since a Python dict can hold itself.
        containers = {id(entry): entry for entry in level if isinstance(entry, dict | list | tuple)}.values()
        level = [inner for entry in containers for inner in (entry.values() if isinstance(entry, dict) else entry)]
        if not level:
            return document
    raise _too_deep(what)


def validated(model: type[Model], document: Any, what: str) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise ScorecardError(f"in {what}, {_explain(error, model, document)}") from None
    except (OverflowError, UnicodeError) as error:
        raise ScorecardError(f"in {what}, a value cannot be used: {error}.") from error


def _explain(error: ValidationError, model: type[BaseModel], document: Any) -> str:
    """A value that fits no member of a union fails once for each, and is reported once."""
    by_place: dict[str, list[str]] = {}
    found: dict[str, str] = {}
    problems = error.errors(include_url=False)
    for problem in problems[:200]:
        place = _place(problem, document)
        by_place.setdefault(place, []).append(_complaint(problem, model))
        if problem["type"] not in ("extra_forbidden", "missing", "value_error", "too_long"):
            found[place] = f" is {_shown(problem['input'])}"
    # A list whose entry is wrong also fails as a whole, which adds nothing.
    places = [place for place in by_place if not any(other.startswith(f"{place}[") for other in by_place)]
    lines = [
        f"{place or 'the top level'}{found.get(place, '')}: {', or '.join(dict.fromkeys(by_place[place]))}"
        for place in places[:_PROBLEMS_SHOWN]
    ]
    more = ["and more"] if len(places) > _PROBLEMS_SHOWN else []
    text = ";\n  ".join(re.sub(r"(?<!\.)\.$", "", line) for line in lines + more)
    return text if text.endswith(("?", "...")) else f"{text}."


def _place(problem: ErrorDetails, document: Any) -> str:
    """Where a problem is, such as variables.age.cuts[2], without the type names that pydantic puts in its paths."""
    place = ""
    for part in problem["loc"]:
        if isinstance(document, Mapping) and (part in document or problem["type"] == "missing"):
            place, document = f"{place}.{part!s:.80}", document.get(part)
        elif isinstance(document, list | tuple) and isinstance(part, int) and part < len(document):
            place, document = f"{place}[{part}]", document[part]
    return place.removeprefix(".")


def _complaint(problem: ErrorDetails, model: type[BaseModel]) -> str:
    kind, context = problem["type"], problem.get("ctx", {})
    if kind == "extra_forbidden":
        return f"no such key. {_nearest_key(model, problem['loc'])}"
    if kind == "missing":
        return "this is needed"
    if kind == "too_long":
        return f"more entries than the limit of {context['max_length']:,}"
    if kind in ("model_type", "dict_type"):
        return "it should be a table of keys"
    message = problem["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list").replace("a valid ", "a ")
    return message.replace("Input should", "it should").split(", unable to")[0].replace("a integer", "a whole number")


def _nearest_key(model: type[BaseModel], location: Sequence[int | str]) -> str:
    *path, key = location
    table = model
    for part in path:
        table = _tables(table).get(str(part)) or table
    if path and str(key) in _tables(model):
        return "It belongs at the top level: in TOML, above the first [table]"
    if str(key) not in _tables(table):
        for name, inner in _tables(model).items():
            if inner and inner is not table and key in _tables(inner):
                return f"It belongs under [{name}{'.NAME' * (name == 'variables')}]"
    return suggest(str(key)[:80], _tables(table))


def _tables(model: type[BaseModel]) -> dict[str, type[BaseModel] | None]:
    """Each key, with the record that it holds, if any."""
    return {field.alias or name: _record_in(field.annotation) for name, field in model.model_fields.items()}


def _record_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_record_in, get_args(annotation))), None)


def _shown(value: Any) -> str:
    if isinstance(value, int) and value.bit_length() > 200:
        return "a huge number"
    if isinstance(value, dict | list | tuple):
        return "a table" if isinstance(value, dict) else "a list"
    return f"{value!r:.60}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key[:80]!r} is given twice in one object, and the first would be lost")
        table[key] = value
    return table


def _too_deep(what: str) -> ScorecardError:
    return ScorecardError(f"{what} is nested deeper than the limit of {MAX_NESTING} levels.")

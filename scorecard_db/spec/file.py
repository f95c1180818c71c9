"""A spec from a dict, a TOML file or a JSON file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scorecard_db.documents import parse_json, parse_toml, validated, within_nesting
from scorecard_db.errors import ScorecardError
from scorecard_db.files import PathLike, as_path, read_text
from scorecard_db.limits import MAX_SPEC_BYTES
from scorecard_db.spec.migration import migrated
from scorecard_db.spec.options import Spec

SpecLike = Spec | Mapping[str, Any] | PathLike | None


def read_spec(given: SpecLike) -> Spec:
    if isinstance(given, Spec):
        return given
    if given is None or isinstance(given, Mapping):
        return _from_document(within_nesting(dict(given or {}), "the spec"), "the spec", Path())
    if not isinstance(given, str | os.PathLike):
        raise ScorecardError(f"spec= is a {type(given).__name__}. Pass a dict, a TOML or JSON path, or a Spec.")
    return _from_document(*_parsed(given), as_path(given).parent)


def spec_files(path: PathLike | None) -> list[Path]:
    """A valid spec's file, and the constraints file that it names. No output may replace them."""
    if path is None:
        return []
    constraints = _parsed(path)[0].get("constraints")
    return [Path(path), *([Path(path).parent / constraints] if isinstance(constraints, str) else [])]


def _parsed(path: PathLike) -> tuple[Any, str]:
    what = f"the spec file {os.fspath(path)!r}"
    parse = parse_json if Path(path).suffix.lower() == ".json" else parse_toml
    return parse(read_text(path, "spec file", MAX_SPEC_BYTES), what), what


def _from_document(document: Any, what: str, folder: Path) -> Spec:
    """Build a spec from a parsed file or a dict.

    `constraints` may be one object, or the path of a JSON file, which starts from the spec's folder.
    """
    if isinstance(document, dict) and "constraints" in document:
        constraints = document["constraints"]
        if isinstance(constraints, str | os.PathLike):
            path = folder / Path(constraints)
            what = f"{what} and its constraints file {str(path)!r}"
            text = read_text(path, "constraints file", MAX_SPEC_BYTES)
            constraints = parse_json(text, f"the constraints file {str(path)!r}")
        document = document | {"constraints": [constraints] if isinstance(constraints, dict) else constraints}
    return validated(Spec, migrated(document), what)

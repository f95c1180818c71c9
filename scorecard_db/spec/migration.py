"""Pinned specs of format 1, which must fit the same points although defaults have changed since."""

from typing import Any

FORMAT_1_DEFAULTS: dict[str, dict[str, Any]] = {
    "binning": {"ignore_case": False, "thin": "neutral"},
    "model": {"weights": "frequency", "signs": "free", "worst": "after_fit"},
}
"""By table, the keys that give a fit the behaviour of format 1. The changelog lists them as steps back."""


def migrated(document: Any) -> Any:
    """A spec's document in the present format. Only a pinned spec of format 1 changes."""
    return _upgraded(document) if _is_pinned_in_format_1(document) else document


def _upgraded(document: dict[str, Any]) -> dict[str, Any]:
    tables = {
        name: defaults | own
        for name, defaults in FORMAT_1_DEFAULTS.items()
        if isinstance(own := document.get(name, {}), dict)
    }
    return document | tables | {"format": 2}


def _is_pinned_in_format_1(document: Any) -> bool:
    """Whether this is a pinned spec of format 1.

    Format 1 wrote no number in its specs, so they are known by the choices that pinning wrote down.
    """
    match document:
        case {"format": _}:
            return False
        case {"include": [*names], "selection": {"criterion": "none"}, "variables": dict(variables)}:
            tables = [*variables.values(), *(document.get(name, {}) for name in ("model", *FORMAT_1_DEFAULTS))]
            if not all(isinstance(table, dict) for table in tables):
                return False
            model = document.get("model", {})
            if model.get("encoding", "dummy") == "dummy" and model.get("penalty", "auto") == "auto":
                return any("smoothing" in keys and _has_bins(keys) for keys in variables.values())
            return list(variables) == names and (
                model.get("encoding") == "raw" or all(map(_has_bins, variables.values()))
            )
    return False


def _has_bins(keys: dict[str, Any]) -> bool:
    return "groups" in keys or {"cuts", "shape"} <= keys.keys()


def with_migrated_spec(saved: dict[str, Any]) -> dict[str, Any]:
    """The document of a card or a bin table of format 1, whose spec is always a pinned one."""
    if not isinstance(saved.get("spec"), dict):
        return saved
    match saved:
        case {"spec": {"model": {"weights": "sampling"}}, "target": dict(target)}:
            saved = saved | {"target": target | {"weight_kind": "sampling"}}
    return saved | {"spec": _upgraded(saved["spec"])}

"""Noticing that a model's file was edited by hand, so that it does not report figures that it no longer earns."""

import hashlib
import json
import math
from typing import Any, TypeVar

from scorecard_db.model.calibration import FittedRecord
from scorecard_db.model.card import CardRecord, Characteristic, Notice

EDITED = (
    "The model's file was edited by hand after the fit, so its recorded performance no longer holds and was removed. "
    "Measure it again with evaluate. To change a card and keep its figures, use edit or its spec."
)
_WORDS = {"name", "reason", "reason_code", "bin_reasons", "description", "notices", "dropped", "provenance", "spec"}
"""Keys that change no score and no figure, and may be edited freely."""

_Record = TypeVar("_Record", bound=FittedRecord)


def checksum(document: dict[str, Any]) -> str:
    """A digest of everything in a model's document but its wording. It shows edits; it is not a signature."""
    return hashlib.sha256(json.dumps(_figures(document), sort_keys=True).encode()).hexdigest()


def _figures(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _figures(entry) for key, entry in value.items() if key not in _WORDS}
    if isinstance(value, list):
        return [_figures(entry) for entry in value]
    # A tool that rewrites the file may spell 10.0 as 10.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def contradicts_itself(card: CardRecord) -> bool:
    """Whether a card's points or cuts disagree with the rest of its file, which is all that format 1 can show."""
    if card.spec.include is not None and len(card.spec.include) != len(card.variables):
        return True
    for each in card.variables:
        if not math.isclose(_mean_points(each), each.mean_points, rel_tol=1e-6, abs_tol=1e-6):
            return True
        pinned = card.spec.options_for(each.name).cuts
        if pinned and each.binning.value_type == "number" and pinned != each.binning.cuts:
            return True
    if card.loss == "linear":
        return card.base_points != card.intercept
    exact = card.scale.offset + card.scale.factor * card.intercept
    return abs(card.base_points - exact) > len(card.variables) + 1


def without_figures(record: _Record) -> _Record:
    """The same scores, with nothing that was measured on other scores."""
    update: dict[str, Any] = {"performance": ()}
    if isinstance(record, CardRecord):
        notices = tuple(dict.fromkeys([*record.notices, Notice(message=EDITED)]))
        update |= {"coefficients": (), "notices": notices, "variables": tuple(map(_recentred, record.variables))}
        update["segments"] = tuple(
            each.model_copy(update={"card": without_figures(each.card)}) for each in record.segments
        )
    return record.model_copy(update=update)


def _mean_points(characteristic: Characteristic) -> float:
    count = sum(bin.count for bin in characteristic.bins)
    if characteristic.slope is not None or not count:
        return characteristic.mean_points
    return sum(bin.count * bin.points for bin in characteristic.bins) / count


def _recentred(characteristic: Characteristic) -> Characteristic:
    mean = _mean_points(characteristic)
    baseline = mean if characteristic.baseline == characteristic.mean_points else characteristic.baseline
    return characteristic.model_copy(update={"mean_points": mean, "baseline": baseline})

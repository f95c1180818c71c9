"""A fitted model as versioned JSON. It holds only data: nothing in it is run as SQL or as code."""

import json
import os
import warnings
from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from typing import Any

from scorecard_db.bins import EPOCH
from scorecard_db.documents import parse_json, validated
from scorecard_db.errors import ScorecardError, ScorecardWarning
from scorecard_db.files import PathLike, read_text, write_text
from scorecard_db.limits import MAX_CARD_BYTES
from scorecard_db.model import hand_edits
from scorecard_db.model.card import CardRecord
from scorecard_db.model.trees import TreesRecord
from scorecard_db.spec.migration import with_migrated_spec

FORMAT = "scorecard_db"
VERSION = 2
"""Raised when an older release would misread a new file. tests/cards/ keeps a file of each version."""

SavedModel = CardRecord | TreesRecord

_KINDS: dict[str, type[SavedModel]] = {"card": CardRecord, "boosted": TreesRecord}
_LARGEST_POINTS = 1e12
_REMEDY = "Restore it from a copy, or fit the card again."


def dumps(model: SavedModel) -> str:
    document = {"kind": model.kind} | model.model_dump(mode="json", by_alias=True)
    header = {"format": FORMAT, "version": VERSION, "checksum": hand_edits.checksum(document)}
    return _laid_out(header | document, "") + "\n"


def loads(text: str, what: str = "the card") -> SavedModel:
    """`what` names the text in a refusal."""
    try:
        document = parse_json(text, what)
    except ScorecardError as error:
        raise ScorecardError(f"{error} It is damaged, or not a card. {_REMEDY}") from error
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise ScorecardError(
            f'{what} is not a card: it lacks "format": "{FORMAT}". Name a file that fit or save wrote.'
        )
    version, kind = document.pop("version", None), document.get("kind")
    if version not in range(1, VERSION + 1):
        newer = isinstance(version, int) and version > VERSION
        raise ScorecardError(
            f"{what} has format version {version!r:.20}, and this release reads up to version {VERSION}. "
            + ("Upgrade scorecard_db." if newer else _REMEDY)
        )
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ScorecardError(f"{what} is of the unknown kind {kind!r:.40}. {_REMEDY}")
    checksum = document.pop("checksum", None)
    try:
        model = validated(_KINDS[kind], with_migrated_spec(document) if version == 1 else document, what)
        if isinstance(model, CardRecord) and (fault := next(_faults(model), None)):
            raise ScorecardError(f"in {what}, {fault}.")
    except ScorecardError as error:
        raise ScorecardError(f"{error} The file is damaged. {_REMEDY}") from error
    if version == 1:
        edited = isinstance(model, CardRecord) and hand_edits.contradicts_itself(model)
    else:
        edited = checksum != hand_edits.checksum(document)
    if not edited:
        return model
    warnings.warn(f"{what}: {hand_edits.EDITED}", ScorecardWarning, stacklevel=2)
    return hand_edits.without_figures(model)


def save(model: SavedModel, path: PathLike) -> None:
    write_text(path, dumps(model))


def load(path: PathLike) -> SavedModel:
    return loads(read_text(path, "card file", MAX_CARD_BYTES), f"the card file {os.fspath(path)!r}")


def _faults(card: CardRecord) -> Iterator[str]:
    """What no fit writes, and would fail or mislead later."""
    population = card.population
    if len({variable.name.lower() for variable in card.variables}) < len(card.variables):
        yield "two variables have the same name"
    if len(population.score_counts) != len(population.score_cuts) + 1 or min(population.score_counts) < 0:
        yield "population.score_counts does not match population.score_cuts"
    if any(low >= high for low, high in pairwise(population.score_cuts)):
        yield "population.score_cuts do not rise"
    if min(population.rows, population.count, population.effective_rows) <= 0:
        yield "the population has no rows"
    for segment in card.segments:
        if segment.card.segments or segment.card.loss != card.loss:
            yield f"the segment {segment.name!r} has segments of its own, or another loss"
        yield from _faults(segment.card)
    names = tuple((segment.name,) for segment in card.segments)
    if names and [(each.binning.groups, each.binning.special) for each in card.variables] != [(names, ())]:
        yield "the segments do not match the variable that chooses among them"
    # Both are written twice. The whole card scores by one copy, and PMML or a segment's own card by the other.
    for segment, routed in zip(card.segments, card.variables[0].bins if names else (), strict=False):
        if segment.card.base_points != card.base_points + routed.points:
            yield f"the base points of the segment {segment.name!r} are not its points in {card.variables[0].name!r}"
        if (segment.card.scale.offset, segment.card.scale.factor) != (card.scale.offset, card.scale.factor):
            yield f"the segment {segment.name!r} is on another scale than the whole card"
    for variable in card.variables:
        binning, name = variable.binning, repr(variable.name)
        sizes = [card.base_points, variable.slope or 0, variable.baseline, *(bin.points for bin in variable.bins)]
        if card.loss == "logistic" and card.encoding != "raw" and max(map(abs, sizes)) > _LARGEST_POINTS:
            yield f"{name} or the base has points beyond {_LARGEST_POINTS:g}"
        may_slope = card.encoding == "raw" or (card.spec.offset is not None and variable is card.variables[-1])
        if variable.slope is not None and (not may_slope or binning.groups is not None):
            yield f"{name} has a slope, which only an offset or a number under the raw encoding can have"
        if any(bin.rows < 0 or bin.count < 0 for bin in variable.bins):
            yield f"{name} has a negative count"
        days = (*binning.cuts, *binning.listed) if binning.value_type == "date" else ()
        if not all((date.min - EPOCH).days <= float(day) <= (date.max - EPOCH).days for day in days):
            yield f"{name} has a date outside the years 1 to 9999"


def _laid_out(value: Any, indent: str) -> str:
    """A line a bin, so that two cards can be compared with diff."""
    entries = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    nests = any(isinstance(entry, dict) or (isinstance(entry, list) and isinstance(value, dict)) for entry in entries)
    if not nests:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _laid_out(entry, inner) for entry in value) + f"\n{indent}]"
    lines = (f"{inner}{json.dumps(key, ensure_ascii=False)}: {_laid_out(entry, inner)}" for key, entry in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"

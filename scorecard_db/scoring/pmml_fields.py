"""A card's inputs as PMML fields, and the derived fields that read them as the SQL does."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from xml.etree.ElementTree import Element, tostring

from scorecard_db.bins import EPOCH, Bins
from scorecard_db.model.base import Input
from scorecard_db.scoring.pmml_elements import NUMBER, TEXT, Argument, FieldNames, add, apply, expression, text
from scorecard_db.sql.categories import CategoryKeys, keys_of
from scorecard_db.sql.values import MISSING_MARKERS


def add_data_field(dictionary: Element, column: Input) -> None:
    """Declare an input field. Dates and booleans come in as text, since not every evaluator has those types right."""
    kind = column.binning.value_type
    field = add(dictionary, "DataField", name=column.name, **(NUMBER if kind == "number" else TEXT))
    missing = ["NaN" if kind == "number" else ""]
    if kind == "boolean" or (kind != "text" and column.binning.stored_as_text):
        missing += [spelling for marker in MISSING_MARKERS for spelling in (marker, marker.upper(), marker.title())]
    for spelling in dict.fromkeys(missing):
        add(field, "Value", value=spelling, property="missing")


class Fields:
    """The derived fields of a document."""

    def __init__(self, transformations: Element, names: FieldNames) -> None:
        self._transformations, self._names = transformations, names
        self._by_value: dict[bytes, str] = {}

    def add(self, name: str, kind: Mapping[str, str], value: Argument) -> str:
        """Gives the name of a field that holds this value. It is `name`, or `name` with a number."""
        written = tostring(element := expression(value))
        if written not in self._by_value:
            self._by_value[written] = self._names.numbered(name)
            add(self._transformations, "DerivedField", name=self._by_value[written], **kind).append(element)
        return self._by_value[written]

    def reading(self, field: str, bins: Bins) -> str:
        """Gives the field to test: text's key, a boolean's word in lower case, or the date 2024-01-31 as 20240131."""
        if bins.value_type == "number":
            return field
        if bins.value_type == "text":
            kind, reading = TEXT, _key(field, keys_of(bins))
        elif bins.value_type == "boolean":
            kind, reading = TEXT, apply("lowercase", apply("trimBlanks", field))
        else:
            kind, reading = NUMBER, replaced(field, "^(....)-(..)-(..).*$", "$1$2$3")
        return self.add(f"{field}_as_read", kind, apply("if", apply("isNotMissing", field), reading))


def field_value(value: float, kind: str) -> float:
    """A number, or a date's days, as a field holds it."""
    if kind != "date":
        return value
    day = EPOCH + timedelta(days=value)
    return float(day.year * 10_000 + day.month * 100 + day.day)


def _key(field: str, keys: CategoryKeys) -> Element:
    """PMML for a text's key, as in `CategoryKeys.key`. An `if` with no third argument gives a missing value."""
    trimmed = lowered = replaced(field, r"(?s)\A(.*?)\x20*\z", "$1")
    if keys.lowers:
        capitals = dict(keys.capitals)
        lowered = apply("lowercase", replaced(trimmed, "İ", "i") if "İ" in capitals else trimmed)
        lowered = replaced(lowered, "ς", capitals["ς"]) if "ς" in capitals else lowered
    key = apply("if", is_among(lowered, keys.with_case), trimmed, lowered) if keys.with_case else lowered
    if keys.drops_zeros:
        has_zeros = apply("matches", trimmed, text(r"(?s)\A.*\..*0\z"))
        if keys.with_zeros:
            has_zeros = apply("and", has_zeros, apply("not", is_among(lowered, keys.with_zeros)))
        key = apply("if", has_zeros, replaced(trimmed, r"(?s)\A(.*?)\.*0+\z", "$1"), key)
    key = apply("if", apply("matches", field, text(r"(?s)\A.*[^\x20].*\z")), key)
    return apply("if", is_among(field, keys.with_blanks), field, key) if keys.with_blanks else key


def replaced(value: Argument, pattern: str, replacement: str) -> Element:
    return apply("replace", value, text(pattern), text(replacement))


def is_among(value: Argument, spellings: Iterable[str]) -> Element:
    """PMML that tests whether a value is one of these. It uses a pattern, since an evaluator may trim a constant."""
    escaped = ("".join(each if each.isalnum() else rf"\x{{{ord(each):x}}}" for each in one) for one in spellings)
    return apply("matches", expression(value), text(rf"\A(?:{'|'.join(escaped)})\z"))

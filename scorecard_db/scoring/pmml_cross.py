"""A crossed characteristic in PMML, where a characteristic's predicates can test only one field."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from scorecard_db.bins import Bins
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.model.variable import NO_BAND, Axis
from scorecard_db.scoring.pmml_elements import NUMBER, Argument, apply
from scorecard_db.scoring.pmml_fields import Fields, field_value, is_among
from scorecard_db.sql.rules import Rule, is_numeric, rules_of
from scorecard_db.sql.values import BOOLEAN_SPELLINGS


def add_cell(fields: Fields, axes: tuple[Axis, Axis], read: Sequence[str], name: str) -> str:
    """Add a field for the number of a row's cell, and return its name. `read` has the field that each axis tests."""
    first, second = (
        fields.add(f"{name}_band", NUMBER, _band(axis, field)) for axis, field in zip(axes, read, strict=True)
    )
    has_cell = apply("and", *(apply("notEqual", band, float(NO_BAND)) for band in (first, second)))
    cell = apply("+", apply("*", first, float(axes[1].size)), second)
    return fields.add(f"{name}_cell", NUMBER, apply("if", has_cell, cell))


def with_halves(card: CardRecord) -> CardRecord:
    """A PMML characteristic has one reason, so one that shares its shortfall is written as two halves."""
    variables = [part for each in card.variables for part in _halves(each) or [each]]
    return card.model_copy(update={"variables": tuple(variables)})


def _halves(variable: Characteristic) -> list[Characteristic]:
    half = {"bins": tuple(bin.model_copy(update={"points": bin.points / 2}) for bin in variable.bins)}
    return [
        variable.model_copy(
            update={
                "name": f"{variable.name} ({axis.name})",
                "reason": reason,
                "baseline": variable.baseline / 2,
                **half,
            }
        )
        for axis, reason in zip(variable.cross or (), variable.shared_reasons, strict=False)
    ]


def _band(axis: Axis, field: str) -> Argument:
    bands = dict(zip(axis.binning.ids, map(float, axis.bands), strict=True))
    *tested, last = rules_of(axis.binning)
    band: Argument = bands[last.bin_id]
    for rule in reversed(tested):
        band = apply("if", _holds(rule, axis.binning, field), bands[rule.bin_id], band)
    return band


def _holds(rule: Rule, bins: Bins, field: str) -> Element:
    if rule.test == "missing":
        return apply("isMissing", field)
    if not is_numeric(bins):
        spellings = BOOLEAN_SPELLINGS if bins.value_type == "boolean" else {}
        return is_among(field, (each for value in map(str, rule.values) for each in spellings.get(value, [value])))
    function = {"in": "isIn", "<": "lessThan", "<=": "lessOrEqual"}[rule.test]
    return apply(function, field, *(field_value(float(value), bins.value_type) for value in rule.values))

"""A card as a PMML 4.4 Scorecard. The first Attribute that holds gives the points, as in the SQL's CASE."""

import math
import re
from xml.etree.ElementTree import Element, indent, tostring

from scorecard_db.bins import Bins, Value
from scorecard_db.errors import ScorecardError
from scorecard_db.model.base import Model
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.model.card_model import CardModel
from scorecard_db.scoring.reasons import check_count, ranking_of
from scorecard_db.sql.rules import Rule, rules_of
from scorecard_db.sql.values import BOOLEAN_SPELLINGS, MISSING_MARKERS

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NUMBER = {"optype": "continuous", "dataType": "double"}
_TEXT = {"optype": "categorical", "dataType": "string"}
_HAIR = 5e-12
_OUT_OF_REACH = 1e9
_COMPARISONS = {"<": "lessThan", "<=": "lessOrEqual"}


def to_pmml(card: CardRecord, reasons: int = 4) -> str:
    """Its outputs are `score`, `probability` (or `prediction`) and `reason_1`, `reason_2`, ..."""
    check_count(reasons)
    if not card.variables:
        raise ScorecardError("a PMML Scorecard needs a variable, and this card has none: every row scores its base.")
    if sloped := [each.name for each in card.variables if each.binning.value_type == "date" and each.slope is not None]:
        raise ScorecardError(f"PMML cannot give points by the day, as for {sloped[0]!r}. Bin it, or make it a number.")
    names = _FieldNames(card)
    root = Element("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    _add(_add(root, "Header", description=f"A scorecard for {card.target.name}"), "Application", name="scorecard_db")
    dictionary = _add(root, "DataDictionary")
    model = _add(
        root,
        "Scorecard",
        functionName="regression",
        initialScore=_number(card.base_points),
        useReasonCodes="true" if reasons else "false",
        reasonCodeAlgorithm="pointsBelow" if card.higher_is_safer else "pointsAbove",
        baselineMethod="mean" if card.spec.reasons.cutoff is None else "other",
    )
    schema = _add(model, "MiningSchema")
    for variable in card.variables:
        _add_data_field(dictionary, variable)
        _add(schema, "MiningField", name=variable.name, invalidValueTreatment="asIs")
    target = names.new("total_points")
    _add(dictionary, "DataField", name=target, **_NUMBER)
    _add(schema, "MiningField", name=target, usageType="target")
    _add_outputs(_add(model, "Output"), CardModel(card), names, reasons)

    transformations = _add(model, "LocalTransformations")
    characteristics = _add(model, "Characteristics")
    for variable, baseline in zip(card.variables, _baselines(card), strict=True):
        _add_characteristic(characteristics, variable, _add_reading(transformations, variable, names), baseline)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


class _FieldNames:
    """Inputs and outputs share one set of names, so beside a variable called `score` the output is `card_score`."""

    def __init__(self, card: CardRecord) -> None:
        self._taken = {variable.name for variable in card.variables}

    def new(self, name: str) -> str:
        while name in self._taken:
            name = f"card_{name}"
        self._taken.add(name)
        return name


def _add_data_field(dictionary: Element, variable: Characteristic) -> None:
    """Dates and booleans come in as text, since not every evaluator has those types right."""
    kind = variable.binning.value_type
    field = _add(dictionary, "DataField", name=variable.name, **(_NUMBER if kind == "number" else _TEXT))
    gaps = ["NaN" if kind == "number" else ""]
    if kind == "boolean" or (kind != "text" and variable.binning.stored_as_text):
        gaps += [spelling for marker in MISSING_MARKERS for spelling in (marker, marker.upper(), marker.title())]
    for gap in dict.fromkeys(gaps):
        _add(field, "Value", value=gap, property="missing")


def _add_reading(transformations: Element, variable: Characteristic, names: _FieldNames) -> str:
    """Gives the field to test: a boolean's word in lower case, the date 2024-01-31 as 20240131, or the input."""
    if variable.binning.value_type == "boolean":
        kind, reading = _TEXT, _apply("lowercase", _apply("trimBlanks", variable.name))
    elif variable.binning.value_type == "date":
        kind, reading = _NUMBER, _apply("replace", variable.name, _text("^(....)-(..)-(..).*$"), _text("$1$2$3"))
    else:
        return variable.name
    name = names.new(f"{variable.name}_as_read")
    _add(transformations, "DerivedField", name=name, **kind).append(
        _apply("if", _apply("isNotMissing", variable.name), reading)
    )
    return name


def _add_outputs(output: Element, model: Model, names: _FieldNames, reasons: int) -> None:
    score = names.new("score")
    _add(output, "OutputField", name=score, feature="predictedValue", **_NUMBER)
    if (curve := model.curve) is None:
        _add(output, "OutputField", name=names.new("prediction"), feature="predictedValue", **_NUMBER)
    else:
        odds_of_good = _apply("exp", _apply("/", _apply("-", curve.offset, score), curve.factor))
        probability = _apply("/", 1.0, _apply("+", 1.0, odds_of_good))
        field = _add(output, "OutputField", name=names.new("probability"), feature="transformedValue", **_NUMBER)
        field.append(_apply("max", probability, curve.floor) if curve.floor else probability)
    if model.grade_bounds:
        field = _add(output, "OutputField", name=names.new("grade"), feature="transformedValue", **_TEXT)
        field.append(_grade(model, score))
    wordings = [names.new(f"reason_{rank + 1}") for rank in range(reasons)]
    for rank, name in enumerate(wordings, start=1):
        _add(output, "OutputField", name=name, feature="reasonCode", rank=str(rank), **_TEXT)
    for rank, name in enumerate(wordings if model.reason_codes else (), start=1):
        field = _add(output, "OutputField", name=names.new(f"reason_code_{rank}"), feature="transformedValue", **_TEXT)
        lookup = _add(field, "MapValues", outputColumn="code", dataType="string")
        _add(lookup, "FieldColumnPair", field=name, column="wording")
        table = _add(lookup, "InlineTable")
        for wording, code in model.reason_codes.items():
            row = _add(table, "row")
            _add(row, "wording").text, _add(row, "code").text = _checked(wording), _checked(code)


def _grade(model: Model, score: str) -> Element:
    *safer, (last, _) = model.grade_bounds.items()
    grade, within = _text(last), "greaterOrEqual" if model.higher_is_safer else "lessOrEqual"
    for name, bound in reversed(safer):
        if math.isfinite(bound):
            grade = _apply("if", _apply(within, score, bound), _text(name), grade)
    return grade


def _baselines(card: CardRecord) -> list[float]:
    """Evaluators differ on ties, and on a shortfall of 0. Moving each reason's baseline by a hair leaves neither."""
    scoring = CardModel(card)
    ranking, baselines = ranking_of(scoring), [variable.baseline for variable in card.variables]
    hairs = dict.fromkeys(ranking.by_bin, len(ranking.reasons))
    hairs |= {reason.parts[0].characteristic: position for position, reason in enumerate(ranking.reasons, start=1)}
    for position, variable in enumerate(card.variables):
        # PMML cannot exempt a characteristic from the reasons, so that one gets a baseline that every row beats.
        lowered = hairs.get(position, 0) * _HAIR if variable.reason else _OUT_OF_REACH
        baselines[position] -= ranking.sign * lowered * scoring.typical_points
    return baselines


def _add_characteristic(characteristics: Element, variable: Characteristic, field: str, baseline: float) -> None:
    characteristic = _add(
        characteristics,
        "Characteristic",
        name=variable.name,
        reasonCode=variable.reason or variable.name,
        baselineScore=_number(baseline),
    )
    points = {bin.id: bin.points for bin in variable.bins}
    for rule in rules_of(variable.binning):
        attribute = _add(characteristic, "Attribute")
        attribute.append(_predicate(rule, variable.binning, field))
        if rule.bin_id == 0 and variable.slope is not None:
            _add(attribute, "ComplexPartialScore").append(_apply("+", points[0], _apply("*", variable.slope, field)))
        else:
            attribute.set("partialScore", _number(points[rule.bin_id]))


def _predicate(rule: Rule, bins: Bins, field: str) -> Element:
    def compared(operator: str, value: Value) -> Element:
        spelled = bins.spell(value).replace("-", "") if bins.value_type == "date" else bins.spell(value)
        return _element("SimplePredicate", field=field, operator=operator, value=spelled)

    if rule.test == "else":
        return Element("True")
    if rule.test == "in":
        # Not a SimpleSetPredicate: its array has no way to write a backslash before a quote.
        spellings = BOOLEAN_SPELLINGS if bins.value_type == "boolean" else {}
        tests = [compared("equal", each) for value in rule.values for each in spellings.get(str(value), [value])]
    elif rule.test == "missing":
        tests = [_element("SimplePredicate", field=field, operator="isMissing")]
        for largest in map(float, rule.values):
            tests += [compared("greaterThan", largest), compared("lessThan", -largest)]
    else:
        tests = [compared(_COMPARISONS[rule.test], rule.values[0])]
    if len(tests) == 1:
        return tests[0]
    either = Element("CompoundPredicate", booleanOperator="or")
    either.extend(tests)
    return either


def _apply(function: str, *arguments: Element | str | float) -> Element:
    """A str names a field."""
    applied = Element("Apply", function=function)
    for argument in arguments:
        if isinstance(argument, Element):
            applied.append(argument)
        elif isinstance(argument, str):
            _add(applied, "FieldRef", field=argument)
        else:
            _add(applied, "Constant", dataType="double").text = _number(argument)
    return applied


def _text(value: str) -> Element:
    constant = Element("Constant", dataType="string")
    constant.text = _checked(value)
    return constant


def _add(parent: Element, tag: str, /, **attributes: str) -> Element:
    parent.append(child := _element(tag, **attributes))
    return child


def _element(tag: str, /, **attributes: str) -> Element:
    return Element(tag, {name: _checked(text) for name, text in attributes.items()})


def _checked(text: str) -> str:
    if _NOT_IN_XML.search(text):
        raise ScorecardError(
            f"XML cannot hold the control character in {text!r}. Clean that name or category, and fit again."
        )
    return text


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")

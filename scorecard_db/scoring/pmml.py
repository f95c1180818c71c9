"""A card as a PMML 4.4 Scorecard. The first Attribute that holds gives the points, as in the SQL's CASE."""

import math
from copy import deepcopy
from xml.etree.ElementTree import Element, indent, tostring

from scorecard_db.bins import Bins, Value
from scorecard_db.errors import ScorecardError
from scorecard_db.model.base import Model
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.model.card_model import CardModel
from scorecard_db.model.segments import card_model
from scorecard_db.model.variable import Variable
from scorecard_db.scoring.pmml_cross import add_cell, with_halves
from scorecard_db.scoring.pmml_elements import NUMBER, TEXT, FieldNames, add, apply, checked, element, number, text
from scorecard_db.scoring.pmml_expression import add_expression
from scorecard_db.scoring.pmml_fields import Fields, add_data_field, field_value
from scorecard_db.scoring.reasons import check_count, ranking_of
from scorecard_db.sql.rules import Rule, rules_of
from scorecard_db.sql.values import BOOLEAN_SPELLINGS

_HAIR = 5e-12
_OUT_OF_REACH = 1e9
_COMPARISONS = {"<": "lessThan", "<=": "lessOrEqual"}


def to_pmml(card: CardRecord, reasons: int = 4) -> str:
    """Write a card as a PMML document.

    Its outputs are `score`, `probability` (or `prediction`) and `reason_1`, `reason_2`, ...
    """
    check_count(reasons)
    if not card.variables:
        raise ScorecardError("a PMML Scorecard needs a variable, and this card has none: every row scores its base.")
    scoring = card_model(card)
    if sloped := [each.name for each in scoring.binned if each.binning.value_type == "date" and each.slope is not None]:
        raise ScorecardError(f"PMML cannot give points by the day, as for {sloped[0]!r}. Bin it, or make it a number.")
    names = FieldNames(column.name for column in scoring.inputs)
    root = Element("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    add(add(root, "Header", description=f"A scorecard for {card.target.name}"), "Application", name="scorecard_db")
    dictionary = add(root, "DataDictionary")
    for column in scoring.inputs:
        add_data_field(dictionary, column)
    target = names.new("total_points")
    add(dictionary, "DataField", name=target, **NUMBER)
    model = add(root, "MiningModel" if card.segments else "Scorecard", functionName="regression")
    _add_schema(model, scoring, target)
    segment = _add_outputs(output := Element("Output"), scoring, names, reasons)
    if segment is None:
        model.append(output)
        _add_card(model, card, Fields(add(model, "LocalTransformations"), names), reasons)
    else:
        fields = Fields(add(model, "LocalTransformations"), names)
        (router,), segmentation = card.variables, add(model, "Segmentation", multipleModelMethod="selectFirst")
        assert router.expression is not None
        routed = add_expression(fields, router.expression, "segment_name")
        for name, own in scoring.cards.items():
            branch = add(segmentation, "Segment", id=name)
            add(branch, "SimplePredicate", field=routed, operator="equal", value=name)
            inner = add(branch, "Scorecard", functionName="regression")
            _add_schema(inner, scoring, target)
            # The results are those of the selected model, so each has its own copy of the outputs.
            segment[:] = [text(name)]
            inner.append(deepcopy(output))
            _add_card(inner, own, Fields(add(inner, "LocalTransformations"), names), reasons)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_schema(model: Element, scoring: Model, target: str) -> None:
    schema = add(model, "MiningSchema")
    for column in scoring.inputs:
        add(schema, "MiningField", name=column.name, invalidValueTreatment="asIs")
    add(schema, "MiningField", name=target, usageType="target")


def _add_card(model: Element, card: CardRecord, fields: Fields, reasons: int) -> None:
    model.attrib |= {
        "initialScore": number(card.base_points),
        "useReasonCodes": "true" if reasons else "false",
        "reasonCodeAlgorithm": "pointsBelow" if card.higher_is_safer else "pointsAbove",
        "baselineMethod": "mean" if card.spec.reasons.cutoff is None else "other",
    }
    characteristics, written = add(model, "Characteristics"), with_halves(card)
    for variable, baseline in zip(written.variables, _baselines(written), strict=True):
        _add_characteristic(characteristics, variable, _field_of(variable, fields), baseline)
    if not card.variables:  # A segment's card may have only base points, and a Scorecard needs a characteristic.
        beaten = number(-1 if card.higher_is_safer else 1)
        nothing = add(characteristics, "Characteristic", name="none", reasonCode="none", baselineScore=beaten)
        add(add(nothing, "Attribute", partialScore="0"), "True")


def _field_of(variable: Variable, fields: Fields) -> str:
    """The field that the variable's predicates test."""
    if variable.cross:
        return add_cell(fields, variable.cross, [_field_of(axis, fields) for axis in variable.cross], variable.name)
    if variable.expression is None:
        return fields.reading(variable.column or variable.name, variable.binning)
    result = add_expression(fields, variable.expression, variable.name)
    return fields.reading(result, variable.binning) if variable.binning.value_type == "text" else result


def _add_outputs(output: Element, model: Model, names: FieldNames, reasons: int) -> Element | None:
    """Add the output fields. Returns the one for the segment's name, still empty, if the model has segments."""
    score = names.new("score")
    add(output, "OutputField", name=score, feature="predictedValue", **NUMBER)
    if (curve := model.curve) is None:
        add(output, "OutputField", name=names.new("prediction"), feature="predictedValue", **NUMBER)
    else:
        odds_of_good = apply("exp", apply("/", apply("-", curve.offset, score), curve.factor))
        probability = apply("/", 1.0, apply("+", 1.0, odds_of_good))
        field = add(output, "OutputField", name=names.new("probability"), feature="transformedValue", **NUMBER)
        field.append(apply("max", probability, curve.floor) if curve.floor else probability)
    if model.grade_bounds:
        field = add(output, "OutputField", name=names.new("grade"), feature="transformedValue", **TEXT)
        field.append(_grade(model, score))
    segment = None
    if model.segments:
        segment = add(output, "OutputField", name=names.new("segment"), feature="transformedValue", **TEXT)
    wordings = [names.new(f"reason_{rank + 1}") for rank in range(reasons)]
    for rank, name in enumerate(wordings, start=1):
        add(output, "OutputField", name=name, feature="reasonCode", rank=str(rank), **TEXT)
    for rank, name in enumerate(wordings if model.reason_codes else (), start=1):
        field = add(output, "OutputField", name=names.new(f"reason_code_{rank}"), feature="transformedValue", **TEXT)
        lookup = add(field, "MapValues", outputColumn="code", dataType="string")
        add(lookup, "FieldColumnPair", field=name, column="wording")
        table = add(lookup, "InlineTable")
        for wording, code in model.reason_codes.items():
            row = add(table, "row")
            add(row, "wording").text, add(row, "code").text = checked(wording), checked(code)
    return segment


def _grade(model: Model, score: str) -> Element:
    *safer, (last, _) = model.grade_bounds.items()
    grade, within = text(last), "greaterOrEqual" if model.higher_is_safer else "lessOrEqual"
    for name, bound in reversed(safer):
        if math.isfinite(bound):
            grade = apply("if", apply(within, score, bound), text(name), grade)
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
    characteristic = add(
        characteristics,
        "Characteristic",
        name=variable.name,
        reasonCode=variable.reason or variable.name,
        baselineScore=number(baseline),
    )
    points = {bin.id: bin.points for bin in variable.bins}
    own_reasons = {bin.id: {"reasonCode": bin.reason} for bin in variable.bins if bin.reason}
    for rule in rules_of(variable.binning):
        attribute = add(characteristic, "Attribute", **own_reasons.get(rule.bin_id, {}))
        attribute.append(_predicate(rule, variable.binning, field))
        if rule.bin_id == 0 and variable.slope is not None:
            add(attribute, "ComplexPartialScore").append(apply("+", points[0], apply("*", variable.slope, field)))
        else:
            attribute.set("partialScore", number(points[rule.bin_id]))


def _predicate(rule: Rule, bins: Bins, field: str) -> Element:
    def compared(operator: str, value: Value) -> Element:
        spelled = value if isinstance(value, str) else number(field_value(value, bins.value_type))
        return element("SimplePredicate", field=field, operator=operator, value=spelled)

    if rule.test == "else":
        return Element("True")
    if rule.test == "in":
        # Not a SimpleSetPredicate: its array has no way to write a backslash before a quote.
        spellings = BOOLEAN_SPELLINGS if bins.value_type == "boolean" else {}
        tests = [compared("equal", each) for value in rule.values for each in spellings.get(str(value), [value])]
    elif rule.test == "missing":
        tests = [element("SimplePredicate", field=field, operator="isMissing")]
        for largest in map(float, rule.values):
            tests += [compared("greaterThan", largest), compared("lessThan", -largest)]
    else:
        tests = [compared(_COMPARISONS[rule.test], rule.values[0])]
    if len(tests) == 1:
        return tests[0]
    either = Element("CompoundPredicate", booleanOperator="or")
    either.extend(tests)
    return either

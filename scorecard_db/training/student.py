"""A card fitted to labels and inferred probabilities together. Distillation and reject inference both end in it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from scorecard_db.binning.candidates import no_variables, stored_name, with_stored_names
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source, TypedColumn, Usage
from scorecard_db.data.sources.types import Declared
from scorecard_db.data.split import TRAINING
from scorecard_db.documents import validated
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import CardRecord, Notice, Performance
from scorecard_db.model.card_model import CardModel
from scorecard_db.numerics.arrays import Floats
from scorecard_db.progress import listening
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.spec.teaching import TwoStages
from scorecard_db.sql import render
from scorecard_db.training.checks import is_default_card
from scorecard_db.training.measuring import measure_card
from scorecard_db.training.pairs import train
from scorecard_db.training.typed_rows import LABEL, WEIGHT, FetchedRows, usable_columns

_LARGEST_SAMPLE_SIZE = 1e15
_NOT_IN_THE_FIRST_SPEC = {"holdout", "read", "checks", "documentation", "distillation", "rejects"}


class Part(NamedTuple):
    """Typed rows that join the fit. A row counts its WEIGHT times each of the two multipliers."""

    relation: str
    for_label: float
    for_probability: float = 0
    probability: str = "0"
    """SQL over t for the probability of bad that was inferred for the row."""


class Student:
    """Fits cards to one labelled sample and whatever rows are added to it, by the ordinary trainer."""

    def __init__(self, labelled: Sample, roles: Roles, spec: Spec, stages: TwoStages) -> None:
        self.labelled, self.roles, self.spec = labelled, roles, with_stored_names(spec, labelled.given)
        excluded = (*roles.exclude, *filter(labelled.given.has, stages.first_exclude))
        self._first_roles = replace(roles, include=None, exclude=excluded)
        self.first_spec = with_stored_names(_first_spec(stages), labelled.given)
        self.candidates, dropped = usable_columns(labelled, self._first_roles, self.first_spec)
        """What the first fit, and any teacher, can learn from."""
        if not (drafts := dict(self.candidates)):
            raise no_variables(dropped)
        # An edited spec can name more variables, and a cross can have one that is no candidate itself.
        named = [
            *(roles.include or spec.include or ()),
            *chain(*spec.crosses.values(), *self.first_spec.crosses.values()),
        ]
        names = dict.fromkeys(stored_name(name, self.spec, labelled.given) for name in named)
        if more := tuple(name for name in names if name not in drafts and name not in self.spec.crosses):
            alone = Spec(binning=spec.binning, variables=self.spec.variables)
            added, unusable = usable_columns(labelled, Roles(None, include=more), alone)
            drafts, dropped = drafts | added, dropped | unusable
        derived = [each for draft in drafts.values() if (each := draft.candidate.column.expression)]
        operands = {operand.name: operand.binning for expression in derived for operand in expression.operands}
        plain = {name: draft for name, draft in drafts.items() if not draft.candidate.column.expression}
        self.variables = operands | {name: draft.bins for name, draft in plain.items()}
        """How to read every column that either fit can use, in any source."""
        self._columns: dict[str, TypedColumn | str] = dict(dropped)
        self._columns |= labelled.source.infer(operands, missing_codes=True)
        self._columns |= {name: draft.candidate.column for name, draft in plain.items()}

    @cached_property
    def plain_card(self) -> CardRecord:
        """The card that `fit` gives from the labels alone."""
        with listening(None):
            return train(self.labelled, self._first_roles, self.first_spec)

    def unlabelled(self, source: Source) -> Sample:
        """Other rows, with the labelled rows' weight if they have its column."""
        sample = Sample.unlabelled(source.conform(self.variables), self.labelled.target)
        if not sample.rows:
            raise ScorecardError(f"{source.description} has no rows, or none with any weight. Name other rows.")
        return sample

    def fit(self, parts: Sequence[Part]) -> CardRecord:
        """The parts' labels must together count as the labelled sample does, times one factor."""
        labelled, source = self.labelled, self.labelled.given
        dialect = source.engine.dialect
        others = [column.name for column in source.columns if column.name not in self.variables]
        context = {"parts": parts, "variables": self.variables, "others": others, "label": LABEL, "weight": WEIGHT}
        stacked = source.derive(render("train/stacked.sql", dialect, **context))
        rows = _StackedRows(**{each.name: getattr(stacked, each.name) for each in fields(Source)}, typed=self._columns)
        target = labelled.target.model_copy(update={"kind": "fractional", "weight": labelled.target.weight or WEIGHT})
        sample = Sample(rows, target, rows.ref(LABEL), rows.ref(WEIGHT), notices=labelled.notices, observed=labelled)
        size = labelled.effective_rows
        if is_default_card(self.spec):
            # The default card has no tests or intervals, and the size only sets how much it is smoothed. Inferred
            # probabilities are smooth already, so they add to the size. Otherwise the card would be shrunk twice.
            size = min(size * sample.count / (parts[0].for_label * labelled.count), _LARGEST_SAMPLE_SIZE)
        with listening(None):
            return train(replace(sample, stated_rows=size, known_totals=sample.totals), self.roles, self.spec)

    def explained(
        self, card: CardRecord, notices: Sequence[str], compared: Iterable[Performance], provenance: Mapping[str, str]
    ) -> CardRecord:
        """The card, measured on the labels alone, with the account of how its other outcomes were inferred."""
        changes = {
            "notices": (*(Notice(message=message) for message in notices), *card.notices),
            "performance": (measure_card(card, TRAINING, self.labelled), *compared),
            "provenance": card.provenance | dict(provenance),
        }
        return card.model_copy(update=changes)


@dataclass(frozen=True)
class _StackedRows(Source):
    """Typed rows under the labelled source's column names. Their types were inferred there, and stay as they are."""

    typed: Mapping[str, TypedColumn | str] = field(default_factory=dict)

    def infer(
        self, names: Iterable[str], declared: Mapping[str, Declared] | None = None, *, missing_codes: bool = False
    ) -> dict[str, TypedColumn | str]:
        found: dict[str, TypedColumn | str] = {}
        for name in names:
            known = self.typed.get(name, "the first fit left it out")
            found[name] = known if isinstance(known, str) else replace(known, sql=self.ref(name), cells=self.ref(name))
        return found


def with_stages(spec: Spec, table: str, given: Mapping[str, Any], roles: Roles) -> Spec:
    """The spec with its table `distillation` or `rejects` in full: the options that were given, over its own."""
    what = "distillation" if table == "distillation" else "reject inference"
    if not spec.model.loss.has_classes:
        raise ScorecardError(f'{what} needs goods and bads, and the spec has loss = "linear". Take that out.')
    unsuited = {"offset": spec.offset, "selection.stable_by": spec.selection.stable_by}
    unsuited |= {f"[{name}]": getattr(spec, name) for name in ("distillation", "rejects") if name != table}
    if keys := [key for key, value in unsuited.items() if value]:
        raise ScorecardError(f"{what} cannot follow the spec's {keys[0]}. Take it out.")
    first = spec if roles.include is None else spec.model_copy(update={"include": roles.include})
    dump: dict[str, Any] = {"mode": "json", "by_alias": True, "exclude_unset": True, "exclude_none": True}
    options = {"first_spec": first.model_dump(**dump, exclude=_NOT_IN_THE_FIRST_SPEC), "first_exclude": roles.exclude}
    options |= own.model_dump(**dump) if (own := getattr(spec, table)) else {}
    options |= given
    settled = getattr(validated(Spec, {table: options}, "the options"), table)
    # The defaults are written out, so that the saved spec states them.
    return spec.model_copy(update={table: type(settled)(**settled.model_dump(exclude_none=True))})


def usage_of(roles: Roles, spec: Spec, stages: TwoStages) -> Usage:
    """The columns that the two fits read."""
    first = _first_spec(stages).include
    include = None if first is None else (*first, *(roles.include or spec.include or ()))
    return Usage.for_fitting(replace(roles, include=None), spec.model_copy(update={"include": include}))


def training_log_odds(card: CardRecord, rows: FetchedRows) -> Floats:
    """The card's log-odds of bad among rows like those of training, so without its correction for oversampling."""
    log_odds = rows.log_odds(CardModel(card))
    if rate := card.scale.population_bad_rate:
        log_odds -= math.log(rate / (1 - rate) * (card.population.count / card.population.bad - 1))
    return log_odds


def _first_spec(stages: TwoStages) -> Spec:
    return validated(Spec, stages.first_spec or {}, "the spec's first_spec")

"""Each edit as a change to the card's pinned spec. The edited card is then simply the fit of that spec."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from scorecard_db.bins import MISSING, OTHER
from scorecard_db.documents import validated
from scorecard_db.editor.workbench import Workbench
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import CardRecord
from scorecard_db.model.tables import find_variable
from scorecard_db.roles import Names, names_in
from scorecard_db.spec import Constraint, Spec, VariableOptions
from scorecard_db.spec.constraints import bin_and_value

TREATED = {"missing": MISSING, "other": OTHER}
_MOST_NAMED = 4


class Change(NamedTuple):
    spec: Spec
    variable: str | None
    text: str
    """What it does, for the history."""
    needs_rows: tuple[int, ...] = ()
    """The variable's new bins, which are refused if they turn out to have no training rows."""


def added(card: CardRecord, variable: str, workbench: Workbench) -> Change:
    candidate = workbench.candidate(card.spec, str(variable))
    if any(each.name == candidate.name for each in card.variables):
        raise ScorecardError(f"{candidate.name!r} is already on the card. To bin it afresh, use rebin.")
    if candidate.is_protected:
        raise ScorecardError(f"{candidate.name!r} is listed as protected in the card's spec, and stays off the card.")
    name, options = candidate.name, candidate.options
    joins = {key: "fit" for key in TREATED if isinstance(getattr(options, key), int)}
    if any(isinstance(each, int) for each in several(options.special_points)):
        joins["special_points"] = "fit"
    spec = with_options(workbench.with_variable(card.spec, name), name, unpinned(options) | joins)
    return Change(workbench.with_fresh_bins(spec, name), name, "added to the card")


def dropped(card: CardRecord, variable: str) -> Change:
    name, spec = find_variable(card, str(variable)).name, card.spec
    if len(card.variables) == 1:
        raise ScorecardError(f"{name!r} is the card's only variable. Add another first.")
    spec = spec.model_copy(update={"include": tuple(each for each in spec.include or () if each != name)})
    spec = with_constraints(spec, (each for each in spec.constraints if each.name != name))
    return Change(spec, name, "dropped from the card")


def frozen(card: CardRecord, variables: Names, but: Names) -> Change:
    require_own_scale(card)
    free = [find_variable(card, name).name for name in names_in(but)]
    named = card.variables if variables is None else [find_variable(card, name) for name in names_in(variables)]
    spec = card.spec
    for each in named:
        spec = with_options(spec, each.name, {"frozen": [bin.weight for bin in each.bins]})
    for name in free:
        spec = with_options(spec, name, {"frozen": None})
    if frozen_names(spec) == frozen_names(card.spec):
        raise ScorecardError("there is nothing to freeze: those variables are frozen already, or are to stay free.")
    which = "all the variables" if variables is None else in_words(each.name for each in named)
    return Change(spec, None, f"froze {which}" + (f" but {in_words(free)}" if free else ""))


def unfrozen(card: CardRecord, variables: Names) -> Change:
    named = {find_variable(card, name).name for name in names_in(variables)}
    names = [name for name in frozen_names(card.spec) if variables is None or name in named]
    if not names:
        raise ScorecardError("there is nothing to unfreeze.")
    spec = card.spec
    for name in names:
        spec = with_options(spec, name, {"frozen": None})
    return Change(spec, None, f"unfroze {'all the variables' if variables is None else in_words(names)}")


def check_outcome(change: Change, edited: CardRecord) -> None:
    """Refuse an edit whose fit lost a variable, or has a new bin with no rows to fit it on."""
    on_card = {each.name: each for each in edited.variables}
    if lost := [name for name in change.spec.include or () if name not in on_card]:
        raise ScorecardError(
            f"this edit would take {lost[0]!r} off the card: {edited.dropped[lost[0]]}. To do without it, use drop."
        )
    for bin_id in change.needs_rows:
        if not (variable := on_card[str(change.variable)]).bins[bin_id].rows:
            label = variable.binning.label(bin_id)
            raise ScorecardError(f"no training row has {variable.name!r} in {label}. Choose a cut among its values.")


def with_options(spec: Spec, name: str, keys: Mapping[str, Any]) -> Spec:
    """The spec with some keys of a variable's table replaced. None takes a key out."""
    table = spec.variables.get(name, VariableOptions()).model_dump(exclude_unset=True) | dict(keys)
    options = validated(VariableOptions, {key: value for key, value in table.items() if value is not None}, "the edit")
    return spec.model_copy(update={"variables": spec.variables | {name: options}})


def has_own_scale(card: CardRecord) -> bool:
    """Whether a bin's points depend on its weight alone."""
    return card.spec.scale.range is None and card.spec.scale.base == "separate"


def require_own_scale(card: CardRecord) -> None:
    if not has_own_scale(card):
        raise ScorecardError(
            'under scale.range or base = "spread", any edit can move every point, so none can be held. Edit the card '
            "without that option, and then put it back in the edited card's spec."
        )


def frozen_names(spec: Spec) -> list[str]:
    return [name for name, options in spec.variables.items() if options.frozen is not None]


def fixed_bins(spec: Spec, name: str) -> set[int]:
    return {bin_and_value(entry)[0] for each in spec.constraints if each.name == name for entry in each.fixed}


def unpinned(options: VariableOptions) -> dict[str, Any]:
    """The keys that take out what a fit chose. Groups also said that the values are categories."""
    kind = {"type": "categorical"} if options.groups is not None else {}
    return dict.fromkeys(("cuts", "groups", "shape", "turn", "smoothing", "frozen")) | kind


def with_constraints(spec: Spec, constraints: Iterable[Constraint]) -> Spec:
    return spec.model_copy(
        update={"constraints": tuple(each for each in constraints if each.on_bins or each.coefficient)}
    )


def several(given: object) -> list[object]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def in_words(items: Iterable[str], last: str = " and") -> str:
    listed = list(items)
    if len(listed) > _MOST_NAMED:
        return f"{', '.join(listed[: _MOST_NAMED - 1])} and {len(listed) - _MOST_NAMED + 1} more"
    return f"{', '.join(listed[:-1])}{last} {listed[-1]}" if len(listed) > 1 else "".join(listed)

"""The edits to one variable's bins, each as a change to the card's pinned spec."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any

from scorecard_db.binning.binned_variable import treatments_of
from scorecard_db.bins import OTHER, Bins, Value, special_id
from scorecard_db.data.split import TRAINING
from scorecard_db.documents import validated
from scorecard_db.editor.changes import (
    TREATED,
    Change,
    fixed_bins,
    in_words,
    require_own_scale,
    several,
    unpinned,
    with_constraints,
    with_options,
)
from scorecard_db.editor.renumbering import Successors, renumbered
from scorecard_db.editor.workbench import Workbench, categories_of, why_locked
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.model.card import CardRecord
from scorecard_db.model.tables import find_variable
from scorecard_db.spec import Constraint, Spec
from scorecard_db.spec.constraints import bin_and_value
from scorecard_db.sql.categories import category_of
from scorecard_db.training.pinning import pinned_cell, pinned_cut


class VariableChanges:
    """The changes to one variable of a card."""

    def __init__(self, card: CardRecord, name: str, workbench: Workbench) -> None:
        self.card, self.workbench = card, workbench
        self.variable = find_variable(card, str(name))
        self.name, self.bins = self.variable.name, self.variable.binning
        self.options = card.spec.options_for(self.name)
        if locked := why_locked(self.variable):
            raise ScorecardError(locked)

    def merge(self, bins: Sequence[int]) -> Change:
        listed = sorted({self._bin_id(each) for each in several(bins)})
        merged, apart = [each for each in listed if each >= 0], [each for each in listed if each < 0]
        if len(listed) < 2 or not merged:
            raise ScorecardError(f"a merge takes two or more bins of {self.name!r}, one at least with an id from 0.")
        first, gone = merged[0], merged[1:]
        if self.bins.has_order and merged[-1] - first != len(gone):
            raise ScorecardError(f"bins {merged} of {self.name!r} are not neighbours. List those between them too.")
        if self.bins.groups is None:
            keys = self._cuts([*self.bins.cuts[:first], *self.bins.cuts[merged[-1] :]])
        else:
            groups = [list(group) for group in self.bins.groups]
            groups[first] = [value for each in merged for value in groups[each]]
            keys = self._groups(group for at, group in enumerate(groups) if at not in gone)
        successors = {
            at: [first if at in gone else at - bisect_left(gone, at)] for at in range(self.bins.ordinary_count)
        }
        spec = self._with_bins(keys, successors, dict.fromkeys(apart, first))
        return Change(spec, self.name, f"merged {in_words(map(self._label, [*merged, *apart]))}")

    def split(self, at: object) -> Change:
        cut = self._cut(at)
        if cut in self.bins.cuts:
            raise ScorecardError(f"{self.name!r} already has a cut at {self.bins.spell(cut)}.")
        split = bisect_left(self.bins.cuts, cut)
        successors = {each: [each + 1] for each in range(split + 1, self.bins.ordinary_count)}
        # The rows decide again where a peak or a valley turns, since it may be in either half.
        keys = self._cuts(sorted([*self.bins.cuts, cut])) | {"turn": None}
        spec = self._with_bins(keys, successors | {split: [split, split + 1]})
        return Change(spec, self.name, f"split {self._label(split)} at {self.bins.spell(cut)}", (split, split + 1))

    def move_cut(self, cut: object, to: object) -> Change:
        old, new, cuts, spell = self._cut(cut), self._cut(to), list(self.bins.cuts), self.bins.spell
        if old not in cuts:
            listed = ", ".join(map(spell, cuts)) or "none"
            raise ScorecardError(f"{self.name!r} has no cut at {spell(old)}. Its cuts are: {listed}.")
        at = cuts.index(old)
        cuts[at] = new
        if new == old:
            raise ScorecardError(f"that cut of {self.name!r} is already at {spell(new)}.")
        if passed := [each for each in self.bins.cuts if each != old and min(old, new) <= each <= max(old, new)]:
            raise ScorecardError(
                f"the cut at {spell(old)} cannot move to {spell(new)}: {self.name!r} has another at "
                f"{spell(passed[0])}. Move that first, or merge the bins."
            )
        turns_here = self.options.turn is not None and self._value(self.options.turn) == old
        spec = self._with_bins(self._cuts(cuts) | ({"turn": spell(new)} if turns_here else {}), {})
        return Change(spec, self.name, f"moved the cut at {spell(old)} to {spell(new)}", (at, at + 1))

    def regroup(self, categories: object, to: int | None) -> Change:
        if self.bins.groups is None:
            raise ScorecardError(f"{self.name!r} has ranges, not categories. Use split, merge or move_cut.")
        moved = self._categories(categories)
        groups = [[value for value in group if value not in moved] for group in (*self.bins.groups, ())]
        into = len(groups) - 1 if to is None else self._bin_id(to)
        if into < 0 and into != OTHER:
            raise ScorecardError(f"categories cannot move to the {self._label(into)} bin. Name a group, or {OTHER}.")
        if into >= 0:
            groups[into] += moved
        if {*map(frozenset, filter(None, groups))} == {*map(frozenset, self.bins.groups)}:
            raise ScorecardError(f"the groups of {self.name!r} are already so.")
        if not any(groups):
            raise ScorecardError(f"that would leave {self.name!r} no group. Drop the variable instead.")
        new = self._in_order([group for group in groups if group])
        holder = {value: [at] for at, group in enumerate(new) for value in group}
        # A group's id goes with the categories that stay in it, or if none does, with those that leave.
        heirs = {at: holder.get((groups[at] or old)[0], []) for at, old in enumerate(self.bins.groups)}
        spec = self._with_bins(self._groups(new), heirs)
        where = "a new group" if to is None else "the other bin" if into < 0 else f"the group {self._label(into)}"
        return Change(spec, self.name, f"moved {in_words(map(self.bins.spell, moved))} to {where}")

    def set_shape(self, shape: str, turn: object) -> Change:
        if turn is not None and shape not in ("peak", "valley"):
            raise ScorecardError(f"turn is for a peak or a valley, and the shape is {shape!r}. Leave it out.")
        if self.card.encoding != "dummy":
            raise ScorecardError(
                f'under encoding = "woe", points follow the bad rates, so a shape cannot hold them. '
                f"Merge the bins of {self.name!r} that break it."
            )
        keys = {"shape": shape, "turn": None if turn is None else self.bins.spell(self._value(turn))}
        where = f", turning at {keys['turn']}" * (turn is not None)
        return Change(self._with_bins(keys, {}), self.name, f"set the shape of risk to {shape}{where}")

    def set_special(self, codes: object) -> Change:
        new = [tuple(map(self._value, several(code))) for code in several(codes)]
        old = self.bins.code_pools
        if new == old:
            raise ScorecardError(f"those are already the special codes of {self.name!r}.")
        kept = {special_id(at): [special_id(new.index(code))] if code in new else [] for at, code in enumerate(old)}
        cells = [[pinned_cell(value, self.bins) for value in code] for code in new]
        keys: dict[str, Any] = {"special": [code[0] if len(code) == 1 else code for code in cells]}
        if self.bins.groups is not None:
            taken = {value for code in new for value in code}
            if whole := [at for at, group in enumerate(self.bins.groups) if taken.issuperset(group)]:
                raise ScorecardError(f"{self._label(whole[0])} is already a bin of its own in {self.name!r}.")
            keys |= self._groups([value for value in group if value not in taken] for group in self.bins.groups)
        words = in_words(self.bins.spell(value) for code in new for value in code) if new else "none"
        return Change(self._with_bins(keys, kept), self.name, f"set the special codes to {words}")

    def set_treatment(self, bin: object, treatment: object) -> Change:
        if (bin_id := self._bin_id(bin)) >= 0:
            raise ScorecardError(
                f"a treatment is for a missing, special or other bin, and {self._label(bin_id)} is none. "
                "Fix its points, or merge it."
            )
        if isinstance(treatment, str):
            text = f"set the treatment of {self._label(bin_id)} to {treatment}"
        elif (treatment := self._bin_id(treatment)) >= 0:
            text = f"joined {self._label(bin_id)} to {self._label(treatment)}"
        return Change(self._with_bins({}, {}, {bin_id: treatment}), self.name, text)

    def fix_points(self, bin: object, points: object) -> Change:
        require_own_scale(self.card)
        bin_id, spec = self._bin_id(bin), self.card.spec
        number = None if points is None else self._points(points)
        text = f"freed the points of {self._label(bin_id)}"
        if number is not None:
            text = f"fixed the points of {self._label(bin_id)} at {number:g}"
        if self.options.frozen is not None:
            spec = self._with_frozen_points(bin_id, number)
            if bin_id not in fixed_bins(spec, self.name):
                return Change(spec, self.name, text)
        elif self.card.encoding != "dummy":
            raise ScorecardError(
                f'under encoding = "woe", points follow the bad rates. Freeze {self.name!r} first, to set them by hand.'
            )
        elif number is None and bin_id not in fixed_bins(spec, self.name):
            raise ScorecardError(f"the points of {self._label(bin_id)} in {self.name!r} are not fixed.")
        constraints = [_unfixed(each, bin_id) if each.name == self.name else each for each in spec.constraints]
        if number is not None:
            fixed = {"name": self.name, "=": [f"{bin_id}:{number!r}"], "unit": "points"}
            constraints.append(validated(Constraint, fixed, "the edit"))
        return Change(with_constraints(spec, constraints), self.name, text)

    def rebin(self, max_bins: int | None) -> Change:
        """Constraints and joins name the old bins, and go with them."""
        keys = unpinned(self.options) | ({} if max_bins is None else {"max_bins": max_bins})
        spec = self._with_bins(keys, {each: [] for each in range(self.bins.ordinary_count)})
        most = f", into at most {max_bins} bins" * (max_bins is not None)
        return Change(self.workbench.with_fresh_bins(spec, self.name), self.name, f"binned afresh{most}")

    def _with_bins(
        self, keys: Mapping[str, Any], moved: Successors, treatments: Mapping[int, object] | None = None
    ) -> Spec:
        """The spec with these keys, and with all that names a bin following it. `moved` has the ids that change."""
        if self.options.frozen is not None:
            raise ScorecardError(f"{self.name!r} is frozen. Unfreeze it first.")
        successors = {each: [each] for each in self.bins.ids} | dict(moved)
        before = treatments_of(self.options, self.bins)
        after: dict[int, object] = {}
        for bin_id, treatment in before.items():
            followed = next(iter(successors.get(treatment, [])), "fit") if isinstance(treatment, int) else treatment
            after |= dict.fromkeys(successors[bin_id], followed)
        after |= treatments or {}
        keys = dict(keys)
        keys |= {key: after[at] for key, at in TREATED.items() if at in after and after[at] != before[at]}
        codes = [special_id(at) for at in range(len(keys.get("special", self.bins.special)))]
        if "special" in keys or any(after[at] != before[at] for at in codes):
            keys["special_points"] = [after.get(at, "fit") for at in codes] or None
        spec = with_options(self.card.spec, self.name, keys)
        constraints = (renumbered(each, successors) if each.name == self.name else each for each in spec.constraints)
        return with_constraints(spec, constraints)

    def _with_frozen_points(self, bin_id: int, points: float | None) -> Spec:
        if points is None:
            raise ScorecardError(f"{self.name!r} is frozen, so all its points are fixed. Unfreeze it to free them.")
        if joined := [each for each in self.variable.bins if each.id == bin_id and each.joined_to is not None]:
            raise ScorecardError(f"that bin takes the points of bin {joined[0].joined_to}. Fix those instead.")
        weight = points / (self.card.scale.factor if self.card.loss.has_classes else 1)
        given = zip(self.variable.bins, self.options.frozen or (), strict=True)
        weights = [weight if bin_id in (each.id, each.joined_to) else kept for each, kept in given]
        return with_options(self.card.spec, self.name, {"frozen": weights})

    def _in_order(self, groups: list[list[Value]]) -> list[list[Value]]:
        """Ordered categories keep their order, so each group must be a run of them."""
        if not self.bins.ordered:
            return groups
        place = {value: at for at, value in enumerate(self.bins.listed)}
        if all(value in place for group in groups for value in group):
            runs = sorted((sorted(group, key=place.__getitem__) for group in groups), key=lambda run: place[run[0]])
            if all(place[run[-1]] < place[later[0]] for run, later in pairwise(runs)):
                return runs
        raise ScorecardError(f"the categories of {self.name!r} are in order, so a group can hold only neighbours.")

    def _cuts(self, cuts: Iterable[float]) -> dict[str, Any]:
        return {"cuts": [pinned_cut(cut, self.bins) for cut in cuts]}

    def _groups(self, groups: Iterable[Sequence[Value]]) -> dict[str, Any]:
        listed = (group if self.bins.ordered else sorted(group) for group in groups)
        return {"groups": [[pinned_cell(value, self.bins) for value in group] for group in listed]}

    def _label(self, bin_id: int) -> str:
        if bin_id >= 0 and self.bins.groups is not None:
            return f"{{{in_words(map(self.bins.spell, self.bins.groups[bin_id]), ',')}}}"
        # A count's label, such as 2, would read as a bin's id.
        return f'"{self.bins.label(bin_id)}"' if bin_id >= 0 and self.bins.whole else self.bins.label(bin_id)

    def _bin_id(self, given: object) -> int:
        by_label = {self.bins.label(each): each for each in self.bins.ids}
        if isinstance(given, str) and given in by_label:
            return by_label[given]
        if isinstance(given, Integral) and not isinstance(given, bool) and int(given) in self.bins.ids:
            return int(given)
        ids = ", ".join(map(str, self.bins.ids))
        raise ScorecardError(f"{self.name!r} has no bin {given!r:.40}. The ids of its bins are {ids}.")

    def _value(self, given: object) -> Value:
        try:
            value = self.workbench.candidate(self.card.spec, self.name).value(_typed(given, self.bins))
        except ScorecardError:
            value = math.nan
        if isinstance(value, float) and not math.isfinite(value):
            wanted = {"date": "a date, such as 2024-07-01", "boolean": "true or false"}.get(self.bins.value_type)
            raise ScorecardError(
                f"{given!r:.40} is no value of {self.name!r}. Give {wanted or 'a number, such as 2.5'}."
            )
        return value

    def _cut(self, given: object) -> float:
        if self.bins.groups is not None:
            raise ScorecardError(f"{self.name!r} has categories, not cuts. Use regroup or merge.")
        return float(self._value(given))

    def _categories(self, given: object) -> list[Value]:
        """As the card spells them, or if it does not list them, as the training rows do."""
        values, known = list(map(self._value, several(given))), self.bins.listed
        if not set(known).issuperset(values):
            candidate = self.workbench.candidate(self.card.spec, self.name)
            known = [*categories_of(self.workbench.samples[TRAINING], candidate, known).values, *known]
        spellings = {category_of(self.bins.spell(each), self.bins.ignore_case): each for each in known}
        for at, value in enumerate(values):
            spelled = self.bins.spell(value)
            if (key := category_of(spelled, self.bins.ignore_case)) not in spellings:
                nearest = suggest(spelled, map(self.bins.spell, self.bins.listed))
                raise ScorecardError(f"no training row has {spelled!r:.60} in {self.name!r}. {nearest}")
            values[at] = value if value in known else spellings[key]
            if values[at] in self.bins.codes:
                raise ScorecardError(f"{spelled} is a special code of {self.name!r}, and in no group.")
        return list(dict.fromkeys(values))

    def _points(self, given: object) -> float:
        try:
            points = float(str(given).replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            points = math.nan
        if not math.isfinite(points):
            raise ScorecardError(f"{given!r:.40} is no number of points. Give one, such as -10.")
        if self.card.loss.has_classes and self.card.scale.round and not points.is_integer():
            raise ScorecardError(f"the card has whole points, and {points:g} is not whole. Round it.")
        return points


def _unfixed(constraint: Constraint, bin_id: int) -> Constraint:
    kept = tuple(entry for entry in constraint.fixed if bin_and_value(entry)[0] != bin_id)
    return constraint if kept == constraint.fixed else constraint.model_copy(update={"fixed": kept})


def _typed(given: object, bins: Bins) -> object:
    """A number as the screen writes it, with a true minus sign, is read like any other."""
    is_typed_number = isinstance(given, str) and bins.value_type == "number"
    return str(given).replace("\N{MINUS SIGN}", "-") if is_typed_number else given

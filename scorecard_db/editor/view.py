"""The state that the screen draws. Every figure on it is computed here or below, and each is an aggregate."""

import math
from operator import attrgetter
from typing import Any

from scorecard_db.binning.binned_variable import treatments_of
from scorecard_db.bins import Bins
from scorecard_db.editor.changes import fixed_bins, frozen_names, has_own_scale
from scorecard_db.editor.exploration import Exploration, FineBins, Rates
from scorecard_db.editor.history import History, Transition, wording
from scorecard_db.editor.refit import Refit, points_by_label
from scorecard_db.editor.workbench import Estimate, why_locked
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.model.card import Bin, CardRecord, Characteristic, Edit
from scorecard_db.spec.options import Treatment, VariableOptions
from scorecard_db.text import printable

Json = dict[str, Any]

_SHAPES = ("none", "increasing", "decreasing", "peak", "valley")
_TREATMENTS = ("fit", "neutral", "worst", "cap")
_LONGEST_LABEL = 200


class View:
    def __init__(self, history: History, exploration: Exploration) -> None:
        self._history, self._exploration = history, exploration
        strongest = max(history.record.variables, key=lambda each: each.contribution or 0, default=None)
        self.chosen = strongest.name if strongest else next(iter(exploration.off_card(history.record)), None)
        self.estimate: tuple[Estimate, Edit] | None = None
        """What to show while the exact fit of this edit is under way."""

    @property
    def version(self) -> int:
        return self._history.version

    @property
    def has_gains(self) -> bool:
        """Whether what the other variables would add can be had without a wait."""
        return self._exploration.has_profiled

    def choose(self, variable: str) -> None:
        names = [each["name"] for each in self.variables(with_gains=False)]
        if variable not in names:
            raise ScorecardError(f"there is no variable {variable!r:.80}. {suggest(str(variable), names)}")
        self.chosen = variable

    def summary(self) -> str:
        history, refit = self._history, self._history.current
        figure = "Gini" if refit.record.loss.has_classes else "R2"
        measured = [f"{name} {each.rank:.4f}" for name, each in refit.measures.items() if each.rank is not None]
        lines = [f"Editor of {len(refit.record.variables)} variables. {figure}: {', '.join(measured)}"]
        for step, edit in enumerate(history.record.edits, 1):
            change = _difference(edit.after, edit.before)
            effect = "" if change is None else f" ({edit.sample} {change:+.4f})"
            lines.append(printable(f"{step:>3}. {wording(edit)}{effect}{f'. {edit.note}' * bool(edit.note)}"))
        return "\n".join(lines)

    def state(self, with_gains: bool) -> Json:
        history, (refit, last) = self._history, self._shown()
        card = refit.record
        return {
            "version": self.version,
            "title": f"Scorecard for {card.target.name}",
            "logistic": card.loss.has_classes,
            "higher_is_safer": card.higher_is_safer,
            "estimate": self.estimate and self.estimate[0].rows,
            "base_points": card.base_points,
            "judged_on": refit.judged_on,
            "samples": [_sample(name, refit, last) for name in refit.measures],
            "variables": self.variables(with_gains),
            "chosen": self.chosen,
            "variable": None if self.chosen is None else self._variable(self.chosen),
            "change": last and _change(card, last),
            "history": [
                {"step": step, "text": wording(edit), "note": edit.note, "undone": step > history.made}
                | {"rank_change": _difference(edit.after, edit.before)}
                for step, edit in enumerate(history.edits, 1)
            ],
            "can_undo": history.can_undo,
            "can_redo": history.can_redo,
        }

    def variables(self, with_gains: bool) -> list[Json]:
        """Those on the card in its order, and then the others, the most promising first."""
        card = self._shown()[0].record
        frozen, gains = frozen_names(card.spec), self._exploration.gains(self._history.current) if with_gains else {}
        on_card = [
            {"name": each.name, "on_card": True, "adds": each.contribution, "frozen": each.name in frozen}
            for each in card.variables
        ]
        others = [
            {"name": name, "on_card": False, "adds": gains.get(name), "frozen": False, "why": why}
            for name, why in self._exploration.off_card(card).items()
        ]
        return on_card + sorted(others, key=lambda each: -gains.get(str(each["name"]), -1))

    def _shown(self) -> tuple[Refit, Transition | None]:
        if self.estimate is None:
            return self._history.current, self._history.last
        estimate, edit = self.estimate
        return estimate.refit, Transition(wording(edit), self._history.current)

    def _variable(self, name: str) -> Json:
        refit, last = self._shown()
        card, options = refit.record, refit.record.spec.options_for(name)
        variable = _named(card, name)
        why = why_locked(variable) if variable else self._exploration.off_card(card)[name]
        shown: Json = {
            "name": name,
            "on_card": variable is not None,
            "why": why,
            "description": _description(variable, options),
            "frozen": options.frozen is not None,
            "editable": not why and options.frozen is None,
            "notices": [each.message for each in card.notices if each.variable == name],
            "bins": [],
            "fine": [],
        }
        if fine := self._exploration.fine_bins(refit, name, estimated=self.estimate is not None):
            shown |= _drawn(fine)
            if variable:
                scored = _scored_bins(card, variable, last and _named(last.before.record, name))
                shown["bins"] = [counted | own for counted, own in zip(shown["bins"], scored, strict=True)]
                shown |= _controls(card, variable) | {"iv": variable.iv, "periods": self._periods(fine)}
        return shown

    def _periods(self, fine: FineBins) -> Json | None:
        if not (periods := self._exploration.periods):
            return None
        rates = [[_finite(rate) for rate in each] for each in fine.rates_by_period().T.tolist()]
        return {"by": periods.by, "labels": periods.groups.labels, "rates": rates}


def _sample(name: str, refit: Refit, last: Transition | None) -> Json:
    now, before = refit.measures[name], last and last.before.measures[name]
    shown = {"name": name, "calibration": now.calibration} | now._asdict()
    if before:
        shown["rank_change"] = _difference(now.rank, before.rank)
        shown["calibration_change"] = _difference(now.calibration, before.calibration)
        shown["is_better_calibrated"] = abs(now.observed - now.predicted) < abs(before.observed - before.predicted)
    return shown


def _change(card: CardRecord, last: Transition) -> Json:
    """How far the points have moved, in the variables whose bins are as they were."""
    moves = {each.name: _moves(each, _named(last.before.record, each.name)) for each in card.variables}
    largest = {name: max(steps, key=abs) for name, steps in moves.items() if steps}
    moved = [
        {"variable": name, "bins": len(moves[name]), "most": largest[name]}
        for name in sorted(largest, key=lambda name: -abs(largest[name]))
    ]
    return {"text": last.text, "base": card.base_points - last.before.record.base_points, "moved": moved}


def _moves(variable: Characteristic, earlier: Characteristic | None) -> list[float]:
    """The changes in its bins' points that are large enough to show."""
    edges = attrgetter("binning.cuts", "binning.groups", "binning.special")
    if earlier is None or edges(earlier) != edges(variable):
        return []
    least = 1e-4 * max(abs(each.points) for each in earlier.bins)
    steps = (new.points - old.points for new, old in zip(variable.bins, earlier.bins, strict=True))
    return [step for step in steps if abs(step) > least]


def _named(card: CardRecord, name: str) -> Characteristic | None:
    return next((each for each in card.variables if each.name == name), None)


def _drawn(fine: FineBins) -> Json:
    bins = fine.coarse
    return {
        "kind": bins.kind,
        "ranges": bins.groups is None and not bins.cells,
        "groups": bins.groups is not None,
        "closed": bins.closed,
        "fine": _fine(fine),
        "bins": _coarse(fine),
    }


def _scored_bins(card: CardRecord, variable: Characteristic, earlier: Characteristic | None) -> list[Json]:
    """Each bin's points, now and before the last change, and what holds them."""
    before, fixed = points_by_label(earlier), fixed_bins(card.spec, variable.name)
    asked = treatments_of(card.spec.options_for(variable.name), variable.binning)
    return [
        {
            "points": bin.points,
            "before": before.get(variable.binning.label(bin.id)),
            "fixed": bin.id in fixed,
            "binds": bin.binds,
            "constraint": bin.constraint,
            "treatment": asked.get(bin.id),
            "follows": _follows(bin, asked.get(bin.id)),
        }
        for bin in variable.bins
    ]


def _controls(card: CardRecord, variable: Characteristic) -> Json:
    """The choices that suit this variable, and those that stand."""
    bins, is_dummy = variable.binning, card.encoding == "dummy"
    takes_shapes = is_dummy and (bins.has_order or variable.shape != "none")
    pools = [", ".join(map(bins.spell, pool)) for pool in bins.code_pools]
    can_be_fixed = is_dummy or variable.name in frozen_names(card.spec)
    return {
        "shape": variable.shape,
        "shapes": _SHAPES if takes_shapes else (),
        "special": ", ".join(f"[{each}]" if "," in each else each for each in pools) if bins.kind == "number" else None,
        "treatments": _TREATMENTS,
        "fixable": can_be_fixed and has_own_scale(card) and not why_locked(variable),
    }


def _description(variable: Characteristic | None, options: VariableOptions) -> str:
    derived = f"Derived as {variable.expression.text}" if variable and variable.expression else None
    return ". ".join(filter(None, [options.description and options.description.rstrip("."), derived]))


def _follows(bin: Bin, asked: Treatment | None) -> str | None:
    """How a bin that was to be fitted scores instead, where it has too few rows."""
    if asked not in ("fit", "cap") or bin.treatment in ("fit", "cap"):
        return None
    return f"as bin {bin.joined_to}" if bin.treatment == "joined" else bin.treatment


def _coarse(fine: FineBins) -> list[Json]:
    bins, rates = fine.coarse, fine.coarse_rates()
    return [
        {"id": each, "label": _label(bins, each), "samples": _figures(rates, at)} for at, each in enumerate(bins.ids)
    ]


def _fine(fine: FineBins) -> list[Json]:
    """The ordinary ones. A range names its lower cut, and a single category its value."""
    bins, rates, rows = fine.bins, fine.rates(), []
    for at in range(bins.ordinary_count):
        row = {"bin": fine.coarse.ids[fine.positions[at]], "label": _label(bins, at), "samples": _figures(rates, at)}
        if bins.groups is None:
            row["cut"] = bins.spell(bins.cuts[at - 1]) if at else None
        elif len(bins.groups[at]) == 1:
            row["value"] = bins.spell(bins.groups[at][0])
        else:
            row["label"] = f"{len(bins.groups[at]):,} more"
        rows.append(row)
    return rows


def _figures(rates: Rates, position: int) -> list[Json]:
    """One bin's, in each sample."""
    by_name = {name: values[:, position].tolist() for name, values in rates._asdict().items()}
    return [dict(zip(by_name, map(_finite, each), strict=True)) for each in zip(*by_name.values(), strict=True)]


def _label(bins: Bins, bin_id: int) -> str:
    label = bins.label(bin_id)
    return label if len(label) <= _LONGEST_LABEL else f"{label[:_LONGEST_LABEL]}..."


def _difference(now: float | None, before: float | None) -> float | None:
    return None if now is None or before is None else now - before


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None

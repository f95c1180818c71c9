"""What changed between two cards."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from scorecard_db.bins import MISSING, OTHER, Bins, special_id
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.data.sums import grand_sums
from scorecard_db.errors import ScorecardError
from scorecard_db.model.base import Model
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.model.card_model import CardModel
from scorecard_db.model.segments import card_model
from scorecard_db.model.tables import performance_rows
from scorecard_db.spec.reading import Reading
from scorecard_db.text import frame_text, printable
from scorecard_db.validation.evaluation import measure
from scorecard_db.validation.scored_rows import expression, labelled, opened, with_challenger

_VARIABLE_COLUMNS = ["variable", "change", "detail", "iv_before", "iv_after"]
_BIN_COLUMNS = ["variable", "bin", "count_before", "count_after", "points_before", "points_after"]
_HEADLINES = ("gini", "ks", "log_loss", "r2", "rmse", "rank_correlation")


@dataclass(frozen=True, repr=False)
class Comparison:
    """What changed from one card to another, as `compare` gives it. Print it to read the changes.

    Each table lists only what differs, except `performance`.

    Example:
        >>> card.compare(edited).variables
    """

    base_points: tuple[float, float]
    settings: dict[str, tuple[str, str]]
    """The target, loss, encoding and scale."""
    variables: pd.DataFrame
    """`change` is added, removed, rebinned or points."""
    bins: pd.DataFrame
    """A bin that only one card has is blank for the other."""
    performance: pd.DataFrame
    """As recorded at each fit, and on the rows that were given."""
    same_rows: bool
    """Whether the counts say that both were fitted on the same rows. If not, their recorded figures do not compare."""
    scores: dict[str, float] | None = None
    """On the given rows: the share whose score changes, and the mean and mean absolute change."""
    swaps: pd.DataFrame | None = None
    """On the given rows, if they have labels. "Swapped in" are those that only the later card approves."""

    @property
    def same(self) -> bool:
        """Whether the two cards have the same bins, points and scale."""
        return self.base_points[0] == self.base_points[1] and self.variables.empty and not self.settings

    def __repr__(self) -> str:
        if self.same:
            return "The two cards have the same bins and points."
        changes = self.settings | {"base points": (f"{self.base_points[0]:.10g}", f"{self.base_points[1]:.10g}")}
        parts = ["\n".join(printable(f"{key}: {old} -> {new}") for key, (old, new) in changes.items() if old != new)]
        parts += [frame_text(table) for table in (self.variables, self.bins, self.performance) if len(table)]
        if not self.same_rows:
            parts.append(
                "The cards were fitted on different rows, so their training and test figures are not like for like."
            )
        if scores := self.scores:
            parts.append(
                f"{scores['changed']:.1%} of the scores change. The mean change is {scores['mean']:+.3g} points, "
                f"and the mean size {scores['mean_size']:.3g}."
            )
        return "\n\n".join(filter(None, parts))


def compare(
    first: CardModel, second: CardModel, source: object = None, *, con: object = None, read: Reading = None
) -> Comparison:
    before, after = first.record, second.record
    old, new = ({variable.name: variable for variable in model.binned} for model in (first, second))
    variables, bins = [], []
    for name in old | new:
        if (change := _change(old.get(name), new.get(name), after.dropped.get(name, ""))) is not None:
            variables.append([name, *change, *(side[name].iv if name in side else None for side in (old, new))])
            bins += _changed_bins(name, old.get(name), new.get(name))
    figures = [{row["sample"]: row for row in performance_rows(card)} for card in (before, after)]

    scores = swaps = None
    if source is not None:
        with opened(source, con, second, first, read=read, also=()) as rows:
            scores = _score_changes(first, second, rows)
            if before.loss == after.loss and (sample := labelled(rows, after.target)):
                earlier = measure(first, sample)
                later = measure(second, sample, against=first if after.loss.has_classes else None)
                figures[0]["given rows"], figures[1]["given rows"], swaps = earlier.figures, later.figures, later.swaps

    performance = [
        [sample, figure, row[figure], other[figure], other[figure] - row[figure]]
        for sample, row in figures[0].items()
        for figure in _HEADLINES
        if figure in row and figure in (other := figures[1].get(sample, {}))
    ]
    earlier_settings, later_settings = _settings(before), _settings(after)
    return Comparison(
        base_points=(before.base_points, after.base_points),
        settings={
            key: (value, later_settings[key]) for key, value in earlier_settings.items() if value != later_settings[key]
        },
        variables=pd.DataFrame(variables, columns=_VARIABLE_COLUMNS),
        bins=pd.DataFrame(bins, columns=_BIN_COLUMNS),
        performance=pd.DataFrame(performance, columns=["sample", "figure", "before", "after", "change"]),
        same_rows=_on_the_same_rows(before, after),
        scores=scores,
        swaps=swaps,
    )


def _on_the_same_rows(before: CardRecord, after: CardRecord) -> bool:
    old, new = (
        {
            (variable.name, variable.binning.special, members): bin.rows
            for variable in card_model(card).binned
            for members, bin in zip(_members(variable.binning), variable.bins, strict=True)
            if bin.id >= MISSING
        }
        for card in (before, after)
    )
    return before.population.rows == after.population.rows and all(old[key] == new[key] for key in old.keys() & new)


def _score_changes(before: Model, after: Model, rows: Source) -> dict[str, float]:
    names, dialect = ("changed", "mean", "mean_size"), rows.engine.dialect
    scored = with_challenger(after, before, rows, {"w": Sample.unlabelled(rows, after.record.target).w})
    measures = [expression(name, dialect)("t.w", "t.score", "t.challenger") for name in names]
    total, *sums = grand_sums(rows.engine, scored, ["t.w", *measures]).tolist()
    if not total > 0:
        raise ScorecardError(f"{rows.description} has no rows to score. Give other rows, or none.")
    return {name: each / total for name, each in zip(names, sums, strict=True)}


def _settings(card: CardRecord) -> dict[str, str]:
    scale = {f"scale.{key}": str(value).removesuffix(".0") for key, value in card.scale}
    return {
        "target": card.target.name,
        "bad": ", ".join(card.target.bad),
        "loss": card.loss,
        "encoding": card.encoding,
    } | scale


def _change(old: Characteristic | None, new: Characteristic | None, why_dropped: str) -> tuple[str, str] | None:
    if old is None or new is None:
        return ("added", "") if old is None else ("removed", why_dropped)
    if _members(old.binning).keys() != _members(new.binning).keys():
        cuts = {
            word: [one.spell(cut) for cut in one.cuts if cut not in other.cuts]
            for word, one, other in [("removed", old.binning, new.binning), ("added", new.binning, old.binning)]
        }
        details = [f"cut{'s' * (len(some) > 1)} {', '.join(some)} {word}" for word, some in cuts.items() if some]
        return "rebinned", "; ".join(details) or f"{len(old.bins)} bins, now {len(new.bins)}"
    if old.slope != new.slope:
        return "points", f"slope {old.slope or 0:.6g}, now {new.slope or 0:.6g}"
    moves = [abs(row[-1] - row[-2]) for row in _changed_bins(old.name, old, new)]
    return ("points", f"by up to {max(moves):.4g}") if moves else None


def _changed_bins(name: str, old: Characteristic | None, new: Characteristic | None) -> list[list[Any]]:
    sides = [dict(zip(_members(each.binning), each.bins, strict=True)) if each else {} for each in (old, new)]
    labels = {key: label for each in (old, new) if each for key, label in _members(each.binning).items()}
    rows = []
    for key, label in labels.items():
        found = [side.get(key) for side in sides]
        points = [bin.points if bin else None for bin in found]
        if points[0] != points[1]:
            rows.append([name, label, *(bin.count if bin else None for bin in found), *points])
    return rows


def _members(bins: Bins) -> dict[object, str]:
    """Each bin's label, by what the bin holds. Labels themselves differ between formats, and with a group's order."""

    def held(bin_id: int) -> object:
        if bin_id < OTHER:
            return "special", frozenset(bins.code_pools[special_id(bin_id)])
        if bin_id < 0 or bins.cells:
            return bins.label(bin_id)
        if bins.groups is not None:
            return frozenset(bins.groups[bin_id])
        return (None, *bins.cuts, None)[bin_id : bin_id + 2], bins.closed

    return {held(each): bins.label(each) for each in bins.ids}

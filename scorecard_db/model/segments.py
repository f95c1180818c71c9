"""A segmented card as a `Model`: each row is routed to one of several cards, all on one scale."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from scorecard_db.bins import Value
from scorecard_db.model.base import Input, Shortfall, Stage, carrying, points_sql
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.model.card_model import CardModel
from scorecard_db.sql import Dialect, macro

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

_NO_BIN = -(2**15)
"""In Python, a row's bin id for a characteristic of another segment."""


def card_model(card: CardRecord) -> CardModel:
    """The model that scores with a card's record, whether or not it has segments."""
    return SegmentedModel(card) if card.segments else CardModel(card)


def as_one_card(card: CardRecord) -> CardRecord:
    """A record with the characteristics of every segment in one list. It is for listing, and must not score itself."""
    if not card.segments:
        return card
    (router,) = card.variables
    named = (
        _in_segment(each, segment.name, bin.count / card.population.count)
        for segment, bin in zip(card.segments, router.bins, strict=False)
        for each in segment.card.variables
    )
    return card.model_copy(update={"variables": (router, *named), "segments": ()})


class SegmentedModel(CardModel):
    """The model of a card that has segments.

    It scores as one long card, on which a characteristic gives no points outside its own segment.

    The first characteristic is the segment itself. Its bins are the segments, and its points their base points. Then
    come the characteristics of each segment's card, with names such as "age [thin file]".
    """

    def __init__(self, card: CardRecord) -> None:
        (router,) = card.variables
        own = [(at, each) for at, segment in enumerate(card.segments) for each in segment.card.variables]
        super().__init__(as_one_card(card))
        self.record = card
        self.segments = [segment.name for segment in card.segments]
        self.cards = {segment.name: segment.card for segment in card.segments}
        self._segment_of = [at for at, _ in own]
        self._names = [router.name, *(each.name for _, each in own)]
        inputs = [{each.name: each for each in CardModel(one).inputs} for one in self.cards.values()]
        rows = [bin.rows / card.population.rows for bin in router.bins[: len(inputs)]]
        self.inputs = [_over_all_rows(each, inputs, rows) for each in self.inputs]

    @cached_property
    def variables(self) -> dict[str, tuple[int, ...]]:
        return {name: tuple(at for at, each in enumerate(self._names) if each == name) for name in self._names}

    def stages(self, values: Sequence[str], dialect: Dialect, *, itemised: bool, readable: bool = True) -> list[Stage]:
        segment, *_ = super().bin_id_sql(values, dialect)
        stages = super().stages(values, dialect, itemised=itemised, readable=readable)
        base, *others = stages[-1].columns
        within, zero = macro("score/expressions.sql", "in_segment", dialect), points_sql(self, 0, dialect)
        routed = {
            alias: within("s.segment_id", at, f"s.{alias}", zero)
            for alias, at in zip(others, self._segment_of, strict=True)
        }
        notes = dict.fromkeys(others[:1], f"Only the points of a row's own segment count: {self._numbering}")
        return [*carrying(stages, {"segment_id": segment}), Stage("routed", {base: f"s.{base}", **routed}, notes)]

    def points(self, values: Sequence["pa.Array"]) -> "NDArray[np.float64]":
        points = super().points(values)
        points[1:][self._outside(self._router.bin_id_arrays(self._router_values(values))[0])] = 0
        return points

    def row_points(self, values: Sequence[Value | None]) -> list[float]:
        pairs = zip(super().row_points(values), self.row_bin_ids(values), strict=True)
        return [0.0 if bin_id == _NO_BIN else points for points, bin_id in pairs]

    def row_bin_ids(self, values: Sequence[Value | None]) -> list[int]:
        segment, *others = super().row_bin_ids(values)
        return [
            segment,
            *(each if at == segment else _NO_BIN for each, at in zip(others, self._segment_of, strict=True)),
        ]

    def bin_id_sql(self, values: Sequence[str], dialect: Dialect) -> list[str]:
        segment, *others = super().bin_id_sql(values, dialect)
        within = macro("score/expressions.sql", "in_segment", dialect)
        return [segment, *(within(segment, at, each) for each, at in zip(others, self._segment_of, strict=True))]

    def bin_id_arrays(self, values: Sequence["pa.Array"]) -> list["NDArray[np.int64]"]:
        import numpy as np

        segment, *others = super().bin_id_arrays(values)
        return [
            segment,
            *(np.where(out, _NO_BIN, ids) for ids, out in zip(others, self._outside(segment), strict=True)),
        ]

    @property
    def shortfalls(self) -> list[Shortfall]:
        """The parts of the reasons. Each counts only in its characteristic's bins, and so only in its own segment."""
        every_bin = [tuple(each.binning.ids) for each in self.characteristics]
        return [replace(each, bins=each.bins or every_bin[each.characteristic]) for each in super().shortfalls]

    @property
    def reason_codes(self) -> Mapping[str, str]:
        return {wording: code for card in self.cards.values() for wording, code in card.spec.reasons.codes.items()}

    def _outside(self, segment: "NDArray[np.int64]") -> "NDArray[np.bool_]":
        """[characteristic after the first, row]: whether the row is in another segment."""
        import numpy as np

        return np.not_equal.outer(np.array(self._segment_of, dtype=np.int64), segment)

    @cached_property
    def _router(self) -> CardModel:
        return CardModel(self.record.model_copy(update={"segments": ()}))

    def _router_values(self, values: Sequence["pa.Array"]) -> Sequence["pa.Array"]:
        # Inputs are in the order of first use, and the segment is the first characteristic.
        return values[: len(self._router.inputs)]

    @property
    def _numbering(self) -> str:
        return ", ".join(f"{at} is {name}" for at, name in enumerate(self.segments))


def _in_segment(characteristic: Characteristic, segment: str, share: float) -> Characteristic:
    is_plain = not (characteristic.expression or characteristic.cross)
    changes = {
        "name": f"{characteristic.name} [{segment}]",
        "column": characteristic.column or characteristic.name if is_plain else None,
        "mean_points": share * characteristic.mean_points,
    }
    return characteristic.model_copy(update=changes)


def _over_all_rows(column: Input, by_segment: Sequence[Mapping[str, Input]], shares: Sequence[float]) -> Input:
    """Combine an input's shares of missing and unseen training values over all the segments.

    They are upper bounds: in a segment that does not read the column, any row may have been missing or unseen.
    """
    uses = [inputs.get(column.name) for inputs in by_segment]
    missing = [1 if use is None or use.missing_share is None else use.missing_share for use in uses]
    unseen = [1 if use is None else use.unseen_share for use in uses]
    return replace(
        column,
        binning=column.binning if all(uses) else column.binning.model_copy(update={"training_range": None}),
        missing_share=sum(share * each for share, each in zip(shares, missing, strict=True)),
        unseen_share=sum(share * each for share, each in zip(shares, unseen, strict=True)),
    )

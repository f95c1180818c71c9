"""A card's points, in SQL and in Python, both from the rules of its bins."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from scorecard_db.bins import Value
from scorecard_db.model.base import Model, Shortfall, Stage, points_sql
from scorecard_db.model.card import CardRecord, Characteristic
from scorecard_db.model.values import CharacteristicValues
from scorecard_db.sql import Dialect, bin_case

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray


class CardModel(Model):
    """A card, whose characteristics each look up the points of a bin."""

    record: CardRecord
    characteristics: Sequence[Characteristic]

    def __init__(self, card: CardRecord) -> None:
        self.record = card
        self.characteristics = self.binned = card.variables
        self.cards = {"": card}
        self.points_by_bin = all(variable.slope is None for variable in card.variables)
        self.values = CharacteristicValues(card.variables)
        self.inputs = list(self.values.inputs.values())
        self.base_points = card.base_points
        self.scale = card.scale if card.loss == "logistic" else None
        printed = [card.base_points, *(bin.points for variable in card.variables for bin in variable.bins)]
        self.whole_points = (
            self.scale is not None
            and self.points_by_bin
            and all(float(points).is_integer() and abs(points) < 2**31 / len(printed) for points in printed)
        )
        sizes = map(abs, [*printed, *card.population.score_cuts])
        self.typical_points = self.scale.pdo if self.scale else max(sizes) or 1.0

    def stages(self, values: Sequence[str], dialect: Dialect, *, itemised: bool, readable: bool = True) -> list[Stage]:
        derived, tested = self.values.stage(values, dialect) if readable else ([], self.values.sql(values, dialect))
        columns, notes = {}, {}
        for index, (variable, value) in enumerate(zip(self.characteristics, tested, strict=True)):
            outcomes = {bin.id: points_sql(self, bin.points, dialect) for bin in variable.bins}
            if variable.slope is not None:
                outcomes[0] += f" + {dialect.double(variable.slope)} * {value}"
            columns[f"p{index}"] = bin_case(
                variable.binning, value, outcomes, dialect, typed=True, nested=not readable, commented=readable
            )
            notes[f"p{index}"] = variable.name
        return [*derived, Stage("points", columns, notes)]

    def points(self, values: Sequence["pa.Array"]) -> "NDArray[np.float64]":
        import numpy as np
        import pyarrow as pa

        arrays = self.values.arrays(values)
        positions, shape = self.values.positions(arrays), (len(arrays), len(values[0]) if values else 0)
        # Arrow's allocator keeps its pages between calls, and fresh pages would cost more than the lookups.
        found = np.ndarray(shape, np.float64, pa.allocate_buffer(8 * shape[0] * shape[1]))
        for row, points, its_positions in zip(found, self._point_arrays, positions, strict=True):
            points.take(its_positions, out=row, mode="clip")  # The default mode writes to a copy first.
        for at, slope in self._slopes:
            found[at] += slope * np.where(positions[at] == 0, arrays[at].to_numpy(zero_copy_only=False), 0)
        return found

    def row_points(self, values: Sequence[Value | None]) -> list[float]:
        row = self.values.row(values)
        positions = self.values.row_positions(row)
        found = [points[position] for points, position in zip(self._points, positions, strict=True)]
        for at, slope in self._slopes:
            found[at] += slope * float(row[at] or 0) if positions[at] == 0 else 0
        return found

    def row_bin_ids(self, values: Sequence[Value | None]) -> list[int]:
        positions = self.values.row_positions(self.values.row(values))
        return [each.bins[at].id for each, at in zip(self.characteristics, positions, strict=True)]

    def bin_id_sql(self, values: Sequence[str], dialect: Dialect) -> list[str]:
        return self.values.bin_id_sql(values, dialect)

    def bin_id_arrays(self, values: Sequence["pa.Array"]) -> list["NDArray[np.int64]"]:
        import numpy as np

        positions = self.values.positions(self.values.arrays(values))
        return [np.take(each.binning.ids, at) for each, at in zip(self.characteristics, positions, strict=True)]

    @property
    def shortfalls(self) -> list[Shortfall]:
        found = []
        for position, each in enumerate(self.characteristics):
            if each.shared_reasons:
                found += [Shortfall(wording, position, share=0.5) for wording in each.shared_reasons if wording]
                continue
            by_wording: dict[str, list[int]] = {}
            for bin in each.bins:
                by_wording.setdefault(bin.reason or each.reason, []).append(bin.id)
            for wording in filter(None, by_wording):
                found.append(Shortfall(wording, position, tuple(by_wording[wording]) if len(by_wording) > 1 else None))
        return found

    @property
    def reason_codes(self) -> Mapping[str, str]:
        return self.record.spec.reasons.codes

    @cached_property
    def _points(self) -> list[list[float]]:
        return [[bin.points for bin in each.bins] for each in self.characteristics]

    @cached_property
    def _point_arrays(self) -> list["NDArray[np.float64]"]:
        import numpy as np

        return [np.array(points, dtype=float) for points in self._points]

    @cached_property
    def _slopes(self) -> list[tuple[int, float]]:
        return [(at, each.slope) for at, each in enumerate(self.characteristics) if each.slope is not None]

"""Bins with their counts and no points: the record, its file and its tables."""

import json
import os
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from scorecard_db.bins import MISSING
from scorecard_db.documents import parse_json, validated
from scorecard_db.errors import ScorecardError
from scorecard_db.files import PathLike, read_text
from scorecard_db.limits import MAX_CARD_BYTES, MAX_VARIABLES
from scorecard_db.model import file
from scorecard_db.model.card import CardRecord, Characteristic, Notice, Target
from scorecard_db.model.tables import bin_rows
from scorecard_db.records import Record
from scorecard_db.spec import Spec
from scorecard_db.spec.migration import with_migrated_spec

if TYPE_CHECKING:
    import pandas as pd

FORMAT = "scorecard_db bins"
IS_THE_OFFSET = "it is the offset, which has no bins"


class BinsRecord(Record):
    format: Literal["scorecard_db bins"] = "scorecard_db bins"
    version: Literal[2] = 2
    target: Target | None
    variables: tuple[Characteristic, ...] = Field(max_length=MAX_VARIABLES)
    held_out: dict[str, tuple[Characteristic, ...]] = Field(default_factory=dict)
    """By sample, the same bins with the counts of the rows that were held out."""
    dropped: dict[str, str]
    notices: tuple[Notice, ...] = ()
    spec: Spec
    """With the cuts and groups pinned."""

    def table(self, sample: str = "training") -> "pd.DataFrame":
        import pandas as pd

        samples = {"training": self.variables} | self.held_out
        if sample not in samples:
            raise ScorecardError(f"these bins have no sample {sample!r}. They have: {', '.join(samples)}.")
        continuous = self.target is not None and self.target.kind == "continuous"
        outcome = [*(["mean"] if continuous else ["bad", "good", "bad_rate"]), "woe", "iv"] if self.target else []
        rows = [row for variable in samples[sample] for row in bin_rows(variable, continuous=continuous)]
        return pd.DataFrame(rows, columns=["variable", "bin_id", "bin", "count", *outcome, "rows", "share"])

    def summary(self) -> "pd.DataFrame":
        import pandas as pd

        from scorecard_db.numerics.metrics import psi_terms

        rows = []
        for at, each in enumerate(self.variables):
            row = {"variable": each.name, "type": each.binning.kind, "bins": each.binning.ordinary_count}
            row["missing"] = next(bin["share"] for bin in bin_rows(each) if bin["bin_id"] == MISSING)
            row |= {"shape": each.shape, "iv": each.iv} if self.target else {}
            for sample, others in self.held_out.items():
                counts, suffix = (
                    ([bin.count for bin in one.bins] for one in (each, others[at])),
                    sample.replace(" ", "_"),
                )
                row |= {f"iv_{suffix}": others[at].iv} if self.target else {}
                row[f"psi_{suffix}"] = float(psi_terms(*counts).sum())
            rows.append(row)
        table = pd.DataFrame(rows, columns=None if rows else ["variable", "type", "bins", "missing", "shape", "iv"])
        return table.sort_values("iv", ascending=False, kind="stable", ignore_index=True) if self.target else table

    def dropped_table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.dropped.items(), columns=["variable", "reason"])

    def dumps(self) -> str:
        # A variable inherits the keys that it leaves out, so the spec's defaults stay unwritten.
        spec = self.spec.model_dump(mode="json", by_alias=True, exclude_unset=True)
        return json.dumps(self.model_dump(mode="json") | {"spec": spec}, indent=1, ensure_ascii=False) + "\n"


def of_card(card: CardRecord) -> BinsRecord:
    if card.segments:
        raise ScorecardError("a segmented card has bins for each segment. Save one of card.segments, and use that.")
    if card.encoding == "raw":
        raise ScorecardError('a card with encoding = "raw" has no bins. Make some with bin.')
    binned = tuple(each for each in card.variables if each.slope is None)
    offset = {each.name: IS_THE_OFFSET for each in card.variables if each.slope is not None}
    return BinsRecord(target=card.target, variables=binned, dropped=card.dropped | offset, spec=card.spec)


def load_bins(path: PathLike) -> BinsRecord:
    """From a file of bins, or from a card's."""
    text, what = read_text(path, "bins file", MAX_CARD_BYTES), f"the file {os.fspath(path)!r}"
    document = parse_json(text, what)
    if isinstance(document, dict) and document.get("format") == FORMAT:
        if document.get("version") == 1:
            document = with_migrated_spec(document) | {"version": 2}
        return validated(BinsRecord, document, what)
    model = file.loads(text, what)
    if not isinstance(model, CardRecord):
        raise ScorecardError(
            f"{what} is a boosted model, which has no bins. Make its card with to_scorecard (intervals)."
        )
    return of_card(model)

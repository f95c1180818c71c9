"""Swap sets: who changes sides when one score replaces another at the same approval rate."""

from dataclasses import dataclass, replace

import pandas as pd

from scorecard_db.errors import ScorecardError
from scorecard_db.numerics.metrics import Discrimination, ratio
from scorecard_db.validation.bands import cutoff_table, nearest_cutoffs
from scorecard_db.validation.score_counts import ScoreLevels

APPROVAL_RATES = (0.5, 0.6, 0.7, 0.8, 0.9)
GROUPS = ("approved by both", "swapped in", "swapped out", "declined by both")


@dataclass(frozen=True)
class Rivalry:
    """Two scores on the rows that have both."""

    rows: int
    own: Discrimination
    rival: Discrimination
    swaps: pd.DataFrame


def rivalries(levels: ScoreLevels, higher_is_safer: bool | None, cutoff: float | None) -> list[dict[int, Rivalry]]:
    """For all the rows, then by segment at the same cut-offs. With no direction given, the labels tell the rival's."""
    own, rival = replace(levels, segmented=False).with_rival()
    totals = own.sums()
    if not totals or not totals[0].w[0]:
        raise ScorecardError("no labelled row has a score in the column that against= names. Name another column.")
    if higher_is_safer is None:
        higher_is_safer = not replace(rival, higher_is_safer=True).discrimination(totals)[0].auc < 0.5
    rival = replace(rival, higher_is_safer=higher_is_safer)

    own_cutoffs, rival_cutoffs = (cutoff_table(each, each.cells()[0]) for each in (own, rival))
    pairs = []
    for at in nearest_cutoffs(own_cutoffs, APPROVAL_RATES)["cutoff"] if cutoff is None else [cutoff]:
        declined, approved = own.sums(_approves(own, at), 2)[0].w
        pairs.append((at, nearest_cutoffs(rival_cutoffs, [approved / (approved + declined)])["cutoff"][0]))
    views = [False, True] if levels.segmented else [False]
    return [_by_segment(replace(own, segmented=view), replace(rival, segmented=view), pairs) for view in views]


def _by_segment(own: ScoreLevels, rival: ScoreLevels, pairs: list[tuple[float, float]]) -> dict[int, Rivalry]:
    totals = own.sums()
    tables: dict[int, list[pd.DataFrame]] = {segment: [] for segment in totals}
    for at, rival_at in pairs:
        for segment, sums in own.sums(f"3 - 2 * {_approves(own, at)} - {_approves(rival, rival_at)}", 4).items():
            columns = {"cutoff": at, "against_cutoff": rival_at, "group": GROUPS, "rows": sums.n.astype(int)}
            columns |= {"count": sums.w, "share": ratio(sums.w, sums.w.sum())}
            tables[segment].append(pd.DataFrame(columns | {"bad": sums.wy, "bad_rate": ratio(sums.wy, sums.w)}))
    ours, theirs = own.discrimination(totals), rival.discrimination(totals)
    return {
        segment: Rivalry(int(sums.n[0]), ours[segment], theirs[segment], pd.concat(tables[segment], ignore_index=True))
        for segment, sums in totals.items()
    }


def _approves(levels: ScoreLevels, cutoff: float) -> str:
    safe_side = ">=" if levels.higher_is_safer else "<="
    return f"CASE WHEN {levels.score} {safe_side} {levels.engine.dialect.double(float(cutoff))} THEN 1 ELSE 0 END"

"""A model against a challenger: how each ranks, and who changes sides at the same approval rate (the swap sets)."""

from dataclasses import dataclass, replace

import pandas as pd

from scorecard_db.data.sources import Source
from scorecard_db.errors import ScorecardError
from scorecard_db.losses import LOGISTIC
from scorecard_db.numerics.metrics import ratio
from scorecard_db.numerics.score_counts import ScoreCounts
from scorecard_db.validation.bands import cutoff_table, nearest_cutoffs
from scorecard_db.validation.score_levels import ScoreLevels
from scorecard_db.validation.scored_rows import expression

APPROVAL_RATES = (0.5, 0.6, 0.7, 0.8, 0.9)
SWAP_SETS = ("approved by both", "swapped in", "swapped out", "declined by both")


def score_column(source: Source, name: str) -> str:
    """SQL for a challenger's score in a column."""
    column = source.infer([name], {name: "numeric"})[name]
    if isinstance(column, str) or column.value_type != "number":
        raise ScorecardError(f"against={name!r} must hold scores, and its type is {source.find(name).native}.")
    return expression("finite", source.engine.dialect)(column.sql)


@dataclass(frozen=True)
class Challenge:
    """Two scores on the rows that have both, with pairs of cut-offs at which they approve as many."""

    own: ScoreLevels
    challenger: ScoreLevels
    cutoffs: list[tuple[float, float]]

    @classmethod
    def of(cls, levels: ScoreLevels, higher_is_safer: bool | None, cutoff: float | None) -> "Challenge":
        """`higher_is_safer` is the challenger's direction. Without it, the labels tell."""
        own, challenger = levels.with_challenger()
        if (theirs := replace(challenger, higher_is_safer=True).counts().get(0)) is None:
            raise ScorecardError("no labelled row has a score in the column that against= names. Name another column.")
        safer = not theirs.discrimination().auc < 0.5 if higher_is_safer is None else higher_is_safer
        their_cutoffs = cutoff_table(replace(theirs, higher_is_safer=safer), LOGISTIC)
        if cutoff is None:
            chosen = nearest_cutoffs(cutoff_table(own.counts()[0], LOGISTIC), APPROVAL_RATES)
            rates = dict(zip(chosen["cutoff"], chosen["approval_rate"], strict=True))
        else:
            ((declined, approved),) = own.sums(["t.w"], _approves(own, cutoff), 2)[0]
            rates = {cutoff: approved / (approved + declined)}
        pairs = [(at, nearest_cutoffs(their_cutoffs, [rate])["cutoff"][0]) for at, rate in rates.items()]
        return cls(own, replace(challenger, higher_is_safer=safer), pairs)

    def tables(self, *, by_group: bool) -> dict[int, tuple[pd.DataFrame, pd.DataFrame]]:
        """For each group, both scores' figures, and the swap sets."""
        own, challenger = (replace(each, by_group=by_group) for each in (self.own, self.challenger))
        ours, theirs = own.counts(), challenger.counts()
        swaps: dict[int, list[pd.DataFrame]] = {}
        for at, their_at in self.cutoffs:
            key = expression("swap_set", own.engine.dialect)(_approves(own, at), _approves(challenger, their_at))
            for group, (rows, count, bad) in own.sums(["t.n", "t.w", "t.bad"], key, len(SWAP_SETS)).items():
                columns = {"cutoff": at, "against_cutoff": their_at, "group": SWAP_SETS, "rows": rows.astype(int)}
                columns |= {"count": count, "share": ratio(count, count.sum())}
                swaps.setdefault(group, []).append(pd.DataFrame(columns | {"bad": bad, "bad_rate": ratio(bad, count)}))
        return {
            group: (_rankings(this=ours[group], against=theirs[group]), pd.concat(swaps[group], ignore_index=True))
            for group in ours
        }


def _rankings(**scores: ScoreCounts) -> pd.DataFrame:
    return pd.DataFrame(
        {"score": name, "rows": int(counts.rows.sum())} | counts.discrimination().figures()
        for name, counts in scores.items()
    )


def _approves(levels: ScoreLevels, cutoff: float) -> str:
    return expression("approves", levels.engine.dialect)(levels.score, float(cutoff), levels.higher_is_safer)

"""What a good earns and what a bad costs, from which each cut-off gets its profit."""

import math
from numbers import Real

from scorecard_db.data.sources import Source
from scorecard_db.data.target import number_sql
from scorecard_db.errors import ScorecardError
from scorecard_db.validation.score_levels import ScoreLevels
from scorecard_db.validation.scored_rows import expression

Amount = float | str
"""A sum of money for every row, or the name of a column that holds each row's."""


def money_sql(source: Source, gain: Amount | None, loss: Amount | None) -> dict[str, str]:
    """SQL for a row's gain and loss, or nothing if neither is given."""
    if gain is None and loss is None:
        return {}
    if gain is None or loss is None:
        raise ScorecardError(
            "profit needs both gain= (--gain), what a good earns, and loss= (--loss), what a bad costs."
        )
    return {"gain": _amount_sql(source, gain, "gain"), "loss": _amount_sql(source, loss, "loss")}


def require_amounts(levels: ScoreLevels, gain: Amount | None, loss: Amount | None) -> None:
    """Refuse a column that lacks an amount where one is needed, or that has the wrong sign as a whole."""
    gains, losses, without_gain, without_loss = levels.sums(["t.gain", "t.loss", "t.without_gain", "t.without_loss"])[0]
    for role, name, total, lacking, side in [
        ("gain", gain, gains[0], without_gain[0], "goods"),
        ("loss", loss, losses[0], without_loss[0], "bads"),
    ]:
        if lacking:
            raise ScorecardError(f"{role} {name!r} is missing or infinite for {lacking:,.0f} {side}. Fill it in.")
        if total < 0:
            raise ScorecardError(
                f"{role} {name!r} adds up to less than 0 over the {side}. Give it as a positive amount."
            )


def _amount_sql(source: Source, amount: Amount, role: str) -> str:
    if isinstance(amount, str):
        return expression("finite", source.engine.dialect)(number_sql(source, amount, role))
    if not (isinstance(amount, Real) and math.isfinite(amount) and 0 <= amount <= 1e100):
        raise ScorecardError(f"{role}= is {amount!r:.60}. Give a positive amount, or the name of a column.")
    return source.engine.dialect.double(float(amount))

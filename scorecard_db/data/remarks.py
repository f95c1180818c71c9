"""Notices about a training sample as a whole: labels, weights and a split that may not be what the user meant."""

import re
from collections.abc import Iterator

from scorecard_db.data.sources import Source
from scorecard_db.data.sums import count_distinct
from scorecard_db.data.totals import Totals
from scorecard_db.model.card import Target
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.text import words_of

MOSTLY_BAD = 0.55
FEWEST_CUSTOMERS = 30
REPEATED = 0.95
"""Customers repeat if there are fewer than this many of them a row."""
_CUSTOMER = re.compile(
    r"(customer|cust|client|borrower|obligor|debtor|member|person|party|applicant|user|household|company|firm|account"
    r"|acct|cif|ssn)(id|key|no|nr|num|number|ref|code|name)?"
)


def remarks_on(source: Source, target: Target, totals: Totals, roles: Roles, spec: Spec) -> Iterator[str]:
    rate, is_stated = totals.total / totals.count, "weights" in spec.model.model_fields_set
    if target.kind == "binary" and rate > MOSTLY_BAD and roles.bad is None and roles.good is None:
        yield (
            f"{rate:.0%} of the rows count as bad, since {target.name!r} is {target.bad[0]} in them. If that means "
            f"good, the card is upside down: fit with bad={target.good[0]} (--bad {target.good[0]})."
        )
    if spec.model.effective_rows is None:
        is_rates = target.weight is not None and target.weight_kind == "frequency"
        if target.kind == "fractional" and is_rates and not is_stated:
            yield (
                f"The table is read as one of bad rates, each of {target.weight!r} rows. "
                'If the weights are amounts and not counts, set weights = "sampling".'
            )
        elif target.kind == "fractional" and not is_rates and "loss" not in spec.model.model_fields_set:
            yield (
                f"Target {target.name!r} lies between 0 and 1, and is read as each row's probability of bad. "
                'If it is a quantity to predict, such as a loss given default, set loss = "linear".'
            )
        effective = totals.count**2 / totals.weight_squares
        if not (is_stated or is_rates or totals.fractional_weights) and effective < 0.9 * totals.count:
            yield (
                f"With the weights in {target.weight!r}, the {totals.rows:,.0f} rows have an effective sample size of "
                f'{effective:,.0f}. If a weight of 3 stands for three rows, set weights = "frequency".'
            )
    if spec.holdout and spec.holdout.shuffles and (repeated := _repeated_customers(source, target, roles)):
        yield repeated


def _repeated_customers(source: Source, target: Target, roles: Roles) -> str | None:
    """A column is taken for the customer by its name, or because it is excluded and has very many values."""
    excluded, most_rows_each = {source.find(name).name for name in roles.exclude}, {}
    for column in source.columns:
        words = words_of(column.name)
        if column.name in (target.name, target.weight) or not words:
            continue
        if any(_CUSTOMER.fullmatch("".join(words[start:])) for start in range(len(words))):
            most_rows_each[column.name] = 200
        elif column.kind in ("text", "integer") and (column.name in excluded or words[-1] in ("id", "key")):
            most_rows_each[column.name] = 25
    counted = count_distinct(source.engine, source.relation, list(map(source.ref, most_rows_each)))
    for (name, most), (customers, rows) in zip(most_rows_each.items(), counted.tolist(), strict=True):
        if max(FEWEST_CUSTOMERS, rows / most) <= customers < REPEATED * rows:
            return (
                f"{name!r} has {customers:,.0f} values in {rows:,.0f} rows. If it names the customer, the same ones "
                f'are on both sides of the split, which flatters the held-out figures. Set key = "{name}" in [holdout].'
            )
    return None

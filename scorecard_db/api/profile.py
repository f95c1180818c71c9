"""`profile`: a look at every column before any fit."""

from typing import TYPE_CHECKING

from scorecard_db.errors import ScorecardError
from scorecard_db.roles import Names, Roles
from scorecard_db.spec.file import SpecLike, read_spec
from scorecard_db.spec.options import Period
from scorecard_db.spec.reading import Reading, read_options

if TYPE_CHECKING:
    import pandas as pd


def profile(
    source: object,
    target: str | None = None,
    *,
    by: str | None = None,
    period: Period | None = None,
    bad: object = None,
    good: object = None,
    weight: str | None = None,
    include: Names = None,
    exclude: Names = None,
    con: object = None,
    spec: SpecLike = None,
    read: Reading = None,
) -> "pd.DataFrame":
    """Describe each column as a fit would read it. The counting is done in the database.

    Args:
        source: A file, a frame, or a table's name with `con`.
        target: The column to predict. With it, each column gets its information value.
        by: A date or a period. With it, each column gets its drift.
        period: How dates are grouped: by "month", which is the default, "quarter" or "year".
        bad, good, weight, include, exclude, con, spec: As for `fit`.
        read: How to read a file, as in the spec's `[read]` table.

    Returns:
        A row a column, in the source's order: `column`, `type`, the `missing` share, the number of `distinct` values,
        quantiles from `min` to `max`, the `commonest` values, suspected `codes`, the number of `outliers`, `iv`,
        `drift` with its `drift_period`, the columns that it is `missing_with`, and a `note`.

    Example:
        >>> found = sdb.profile(sdb.loan_book(2_000), target="bad").set_index("column")
        >>> found.loc["home", "type"]
        'text'
    """
    from scorecard_db.data.sources import Usage, open_source
    from scorecard_db.validation.profile import profile_of

    if target is None and (bad is not None or good is not None):
        raise ScorecardError("bad= and good= name labels of the target. Name the target too, or leave them out.")
    options, roles = read_spec(spec), Roles.of(target, bad, good, weight, include, exclude)
    usage = Usage.for_fitting(roles, options, also=[by])
    with (
        open_source(source, con=con, read=read_options(read, options.read), usage=usage) as rows,
        rows.engine.snapshot(),
    ):
        return profile_of(rows, roles, options, by, period)

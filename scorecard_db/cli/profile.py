"""`scorecard-db profile`."""

from pathlib import Path
from typing import Annotated, Any

from scorecard_db.cli import common
from scorecard_db.cli.common import option
from scorecard_db.errors import ScorecardError
from scorecard_db.files import write_text

_IN_THE_TABLE = ("column", "type", "missing", "distinct", "min", "median", "max", "outliers", "iv", "drift")
_BELOW_IT = {"commonest": "commonest:", "codes": "codes:", "missing_with": "missing with:", "note": "note:"}
_NOTABLE_DRIFT = 0.1


@common.with_option_groups
def profile(
    data: common.Data,
    columns: common.ColumnOptions,
    options: common.DataOptions,
    target: Annotated[str | None, option("The column to predict. With it, each column has an IV.", "COLUMN")] = None,
    by: Annotated[str | None, option("A date or a period. With it, each column has its drift.", "COLUMN")] = None,
    period: Annotated[str | None, option("How dates are grouped. By default, by month.", "month|quarter|year")] = None,
    spec: common.SpecFile = None,
    out: Annotated[Path | None, option("Also write every figure to a .csv file.", "FILE")] = None,
) -> None:
    """Describe each column before any fit: its type, missing values, quantiles, codes, IV and drift."""
    from scorecard_db.api.profile import profile
    from scorecard_db.text import printable, rows_text

    if out and out.suffix.lower() != ".csv":
        raise ScorecardError(f"--out is {str(out)!r}, and a profile is written as CSV. End the name in .csv.")
    keywords: dict[str, Any] = {"by": by, "period": period, **columns.keywords()}
    with options.for_fitting(data, spec, out) as (source, settings):
        found = profile(source, target, spec=settings, **keywords)
    if out:
        write_text(out, found.map(_as_text).to_csv(index=False))
    header, rows = [name for name in _IN_THE_TABLE if name in found], found.to_dict("records")
    print(rows_text(header, [[_whole_if_it_is(row[name]) for name in header] for row in rows]))
    for row in rows:
        lines = [f"{title} {row[name]}" for name, title in _BELOW_IT.items() if row[name]]
        if row.get("drift", 0) > _NOTABLE_DRIFT:
            lines.append(f"differs most in: {row['drift_period']}")
        if lines:
            print(f"\n{printable(row['column'])}", *map(printable, lines), sep="\n  ")


def _whole_if_it_is(cell: object) -> object:
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _as_text(cell: object) -> object:
    """A spreadsheet would run a user's text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell[:1] in tuple("=+-@\t\r") else cell

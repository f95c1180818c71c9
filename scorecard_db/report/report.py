"""The validation report, and its charts one at a time."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard_db.errors import ScorecardError, import_extra
from scorecard_db.files import PathLike, atomic_path, check_output, write_text
from scorecard_db.model.base import Model
from scorecard_db.progress import announce
from scorecard_db.report.review import review
from scorecard_db.report.workbook import write_card_csv, write_workbook
from scorecard_db.spec.options import Period
from scorecard_db.spec.reading import Reading

if TYPE_CHECKING:
    from scorecard_db.report.charts import Charts

_LIBRARIES = {".html": "matplotlib", ".htm": "matplotlib", ".xlsx": "xlsxwriter"}


def write_report(
    model: Model,
    path: PathLike,
    data: object = None,
    *,
    samples: Mapping[str, object] | None = None,
    con: object = None,
    read: Reading = None,
    by: str | None = None,
    period: Period | None = None,
    title: str | None = None,
) -> Path:
    """A page or a workbook, by the path's ending. A .csv holds the card's table alone."""
    ending, destination = Path(path).suffix.lower(), check_output(path)
    if ending == ".csv":
        if data is not None or samples:
            raise ScorecardError(f"{str(path)!r} would hold only the card. For samples, write .html or .xlsx.")
        with atomic_path(destination) as partial:
            write_card_csv(model.cards[""], partial)
        return destination
    if ending not in _LIBRARIES:
        raise ScorecardError(f"cannot write a report to {str(path)!r}. End the name in .html or .xlsx.")
    import_extra(_LIBRARIES[ending], "report")

    measured = review(model, data, samples=samples, con=con, read=read, by=by, period=period)
    title = title or f"Scorecard for {measured.card.target.name}"
    announce("writing the report", 0.8)
    if ending == ".xlsx":
        with atomic_path(destination, measured.inputs) as partial:
            write_workbook(measured, title, partial)
    else:
        from scorecard_db.report.page import page_of

        write_text(destination, page_of(measured, title), measured.inputs)
    return destination


def charts(
    model: Model,
    data: object = None,
    *,
    samples: Mapping[str, object] | None = None,
    con: object = None,
    read: Reading = None,
    by: str | None = None,
    period: Period | None = None,
) -> "Charts":
    import_extra("matplotlib", "report")
    from scorecard_db.report.charts import Charts

    return Charts(review(model, data, samples=samples, con=con, read=read, by=by, period=period))

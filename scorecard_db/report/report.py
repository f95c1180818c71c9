"""The validation report, and its charts one at a time."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard_db.errors import ScorecardError, import_extra
from scorecard_db.files import atomic_path, write_text
from scorecard_db.model.base import Model
from scorecard_db.progress import announce
from scorecard_db.report.review import ReviewOptions, review
from scorecard_db.report.workbook import write_card_csv, write_workbook

if TYPE_CHECKING:
    from scorecard_db.report.charts import Charts

_LIBRARIES = {".html": "matplotlib", ".htm": "matplotlib", ".xlsx": "xlsxwriter"}


def write_report(
    model: Model,
    path: Path,
    data: object,
    samples: Mapping[str, object] | None,
    options: ReviewOptions,
    title: str | None,
) -> Path:
    """Write a page or a workbook, by the path's ending. A .csv holds the card's table alone."""
    ending = path.suffix.lower()
    if ending == ".csv":
        if not model.cards:
            raise ScorecardError("boosted trees have no table of points. Write .html or .xlsx, or use to_scorecard.")
        if data is not None or samples:
            raise ScorecardError(f"{str(path)!r} would hold only the card. For samples, write .html or .xlsx.")
        with atomic_path(path) as partial:
            write_card_csv(model.cards, partial)
        return path
    if ending not in _LIBRARIES:
        raise ScorecardError(f"cannot write a report to {str(path)!r}. End the name in .html or .xlsx.")
    import_extra(_LIBRARIES[ending], "report")

    measured = review(model, data, samples, options)
    subject = f" for {measured.target.name}" if measured.target and measured.target.name else ""
    title = title or ("Scorecard" if model.cards else "Boosted model") + subject
    announce("writing the report", 0.8)
    if ending == ".xlsx":
        with atomic_path(path, measured.inputs) as partial:
            write_workbook(measured, title, partial)
    else:
        from scorecard_db.report.page import page_of

        write_text(path, page_of(measured, title), measured.inputs)
    return path


def charts(model: Model, data: object, samples: Mapping[str, object] | None, options: ReviewOptions) -> "Charts":
    import_extra("matplotlib", "report")
    from scorecard_db.report.charts import Charts

    return Charts(review(model, data, samples, options))

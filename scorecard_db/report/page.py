"""The report as one HTML file, with no script and nothing to fetch."""

from datetime import date
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from scorecard_db.numerics.metrics import EMPTY_SHARE
from scorecard_db.report.charts import Charts
from scorecard_db.report.review import Review
from scorecard_db.report.sections import Tables
from scorecard_db.report.spec_text import spec_claim
from scorecard_db.report.table import Table, spelled
from scorecard_db.report.verdict import verdict_of
from scorecard_db.spec.toml import to_toml
from scorecard_db.text import printable


def page_of(review: Review, title: str) -> str:
    environment = Environment(
        loader=PackageLoader("scorecard_db.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"spelled": spelled, "printable": printable, "spans": _spans, "paired": zip}
    return environment.get_template("report.html").render(
        title=title,
        today=date.today(),
        model=review.model,
        record=review.model.record,
        review=review,
        verdict=verdict_of(review),
        tables=Tables(review),
        charts=Charts(review),
        spec=to_toml(review.model.record.spec),
        spec_claim=next(map(spec_claim, review.model.cards.values()), ""),
        empty_share=EMPTY_SHARE,
        fingerprint=review.fingerprint,
    )


def _spans(table: Table) -> list[tuple[str, int]]:
    """Each heading over several columns, and how many."""
    return [(group, len(list(columns))) for group, columns in groupby(table.columns, lambda column: column.group)]

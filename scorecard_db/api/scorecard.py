"""The user's card, and `fit`, which makes one. Each method is a thin call to a lower layer."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scorecard_db.api.scorer import Scorer
from scorecard_db.files import PathLike, check_output
from scorecard_db.model import tables
from scorecard_db.model.card import CardRecord
from scorecard_db.model.card_model import CardModel
from scorecard_db.report import display
from scorecard_db.roles import Names, Roles
from scorecard_db.spec import Spec
from scorecard_db.spec.file import SpecLike, read_spec
from scorecard_db.spec.options import Period
from scorecard_db.spec.reading import Reading

if TYPE_CHECKING:
    import pandas as pd

    from scorecard_db.report.charts import Charts
    from scorecard_db.validation.comparison import Comparison
    from scorecard_db.validation.evaluation import Evaluation


def fit(
    source: object,
    *,
    target: str,
    bad: Any = None,
    good: Any = None,
    weight: str | None = None,
    include: Names = None,
    exclude: Names = None,
    con: object = None,
    spec: SpecLike = None,
) -> "Scorecard":
    """Bin the columns of `source`, fit them to `target`, and scale the result to points.

    `source` is a path or glob (CSV, Parquet, xlsx), a pandas, Polars or Arrow table, a DuckDB relation, or the name of
    a table or view on `con`, which is a DuckDB connection, a psycopg connection or a SparkSession.

    `bad` is the target's bad label, or a list of them. A target of 0 and 1, or of booleans, needs none. `good` names
    the good labels where rows with any other are to be left out. `weight` is a column of row weights. Every other
    column is a candidate, unless `include` lists the candidates or `exclude` leaves some out.

    `spec` has all other options, as a dict, a TOML or JSON path, or a `Spec`. A refusal is a `ScorecardError`.
    """
    from scorecard_db.data.sources import Usage, open_source
    from scorecard_db.training.holdout import train_with_holdout

    options, roles = read_spec(spec), Roles.of(target, bad, good, weight, include, exclude)
    with open_source(source, con=con, read=options.read, usage=Usage.for_fitting(roles, options)) as rows:
        model = train_with_holdout(rows, roles, options)
    return Scorecard(model, inputs=rows.paths)


class Scorecard(Scorer):
    """A fitted card. A row's score is `base_points` plus the points of its bin in each of `variables`."""

    record: CardRecord

    @cached_property
    def model(self) -> CardModel:
        return CardModel(self.record)

    @property
    def spec(self) -> Spec:
        """The spec that fits this card again, with every cut, group, shape and penalty pinned."""
        return self.record.spec

    @property
    def notices(self) -> list[str]:
        """What the fit found that a person should look at."""
        return display.notice_lines(self.record)

    def table(self, variable: str | None = None) -> "pd.DataFrame":
        """A row a bin, of all the variables or of one."""
        return tables.card_table(self.record, variable)

    def summary(self) -> "pd.DataFrame":
        """A row a variable: its IV, shape and range of points."""
        return tables.summary_table(self.record)

    def dropped(self) -> "pd.DataFrame":
        """Each candidate that is not on the card, with the reason."""
        return tables.dropped_table(self.record)

    def coefficients(self) -> "pd.DataFrame":
        """Under `woe` and `raw`: estimates before centring, with standard errors and p-values."""
        return tables.coefficient_table(self.record)

    def steps(self) -> "pd.DataFrame":
        """The log of the stepwise selection."""
        return tables.step_table(self.record)

    def performance(self) -> "pd.DataFrame":
        """Headline figures on the training rows and on each sample that the fit held out."""
        return tables.performance_table(self.record)

    def evaluate(
        self,
        source: object,
        *,
        con: object = None,
        read: Reading = None,
        by: str | None = None,
        period: Period | None = None,
        bands: int | Sequence[float] | None = None,
        against: Scorer | str | None = None,
        cutoff: float | None = None,
        target: str | None = None,
        bad: Any = None,
        good: Any = None,
        weight: str | None = None,
    ) -> "Evaluation":
        """`auc`, `gini`, `ks` and the tables behind the report, on labelled rows.

        `by` splits them by a column, and `period` groups its dates. `against` is another model, or a column of another
        model's scores. The target and weight are those of the fit, unless they are named here.
        """
        from scorecard_db.validation.evaluation import evaluate

        rival = against.record if isinstance(against, Scorer) else against
        roles: dict[str, Any] = {"target": target, "bad": bad, "good": good, "weight": weight}
        return evaluate(
            self.record,
            source,
            con=con,
            read=read,
            by=by,
            period=period,
            bands=bands,
            against=rival,
            cutoff=cutoff,
            **roles,
        )

    def stability(
        self,
        source: object,
        *,
        con: object = None,
        read: Reading = None,
        by: str | None = None,
        period: Period | None = None,
        weight: str | None = None,
        bins: bool = False,
    ) -> "pd.DataFrame":
        """PSI against the training rows: a row a variable and one for `score`, or a row a bin. It needs no labels."""
        from scorecard_db.validation.stability import stability

        return stability(self.record, source, con=con, read=read, by=by, period=period, weight=weight, bins=bins)

    def stability_sql(
        self,
        dialect: str = "duckdb",
        *,
        source: str,
        by: str | None = None,
        period: Period | None = None,
        weight: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> str:
        """`stability` as one query, for a scheduler to run. `columns` maps a variable to the column that holds it."""
        from scorecard_db.validation.stability_sql import stability_sql

        return stability_sql(self.record, dialect, source=source, by=by, period=period, weight=weight, columns=columns)

    def report(
        self,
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
        """Write HTML or xlsx, by the path's ending. `data` is the fit's table, which is split as the fit split it."""
        from scorecard_db.report.report import write_report

        destination = check_output(path, self._made_from)
        return write_report(
            self.record, destination, data, samples=samples, con=con, read=read, by=by, period=period, title=title
        )

    def charts(
        self,
        data: object = None,
        *,
        samples: Mapping[str, object] | None = None,
        con: object = None,
        read: Reading = None,
        by: str | None = None,
        period: Period | None = None,
    ) -> "Charts":
        """The report's charts, as matplotlib figures."""
        from scorecard_db.report.report import charts

        return charts(self.record, data, samples=samples, con=con, read=read, by=by, period=period)

    def compare(
        self, edited: "Scorecard", source: object = None, *, con: object = None, read: Reading = None
    ) -> "Comparison":
        """What changed from this card to `edited`, and with a source, what that does to the scores."""
        from scorecard_db.validation.comparison import compare

        return compare(self.record, edited.record, source, con=con, read=read)

    def to_pmml(self, *, reasons: int = 4) -> str:
        """A PMML 4.4 Scorecard."""
        from scorecard_db.scoring.pmml import to_pmml

        return to_pmml(self.record, reasons=reasons)

    def save_spec(self, path: PathLike) -> None:
        """Write `spec` as TOML to edit, with each variable's bins as comments, or as JSON if the path ends so."""
        from scorecard_db.report.spec_text import spec_text
        from scorecard_db.spec.toml import save_spec

        save_spec(self.spec, spec_text(self.record), path, self._made_from)

    def __repr__(self) -> str:
        return display.card_text(self.record)

    def _repr_html_(self) -> str:
        return display.card_html(self.record)

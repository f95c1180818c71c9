"""What every kind of model offers a validator: performance, stability, fairness, the report and its charts."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard_db.files import PathLike, check_output
from scorecard_db.model.base import Model
from scorecard_db.roles import Names, Roles, names_in
from scorecard_db.spec.options import Period
from scorecard_db.spec.reading import Reading

if TYPE_CHECKING:
    import pandas as pd

    from scorecard_db.report.charts import Charts
    from scorecard_db.validation.evaluation import Evaluation


class Measurable(ABC):
    """The part of `Scorer` that measures the model on rows. Every figure is weighted, and computed in SQL.

    A source is a path, a frame, or the name of a table on `con`. `read` has the keys of a spec's `[read]` table.
    """

    _made_from: list[Path]

    @property
    @abstractmethod
    def model(self) -> Model:
        """The model, as scoring and validation see it."""

    def evaluate(
        self,
        source: object,
        *,
        con: object = None,
        read: Reading = None,
        by: str | None = None,
        period: Period | None = None,
        bands: int | Sequence[float] | None = None,
        against: "Measurable | str | None" = None,
        cutoff: float | None = None,
        gain: float | str | None = None,
        loss: float | str | None = None,
        target: str | None = None,
        bad: object = None,
        good: object = None,
        weight: str | None = None,
    ) -> "Evaluation":
        """Measure how well the model ranks and predicts on labelled rows.

        Args:
            source: The rows. Those without a label are left out, with a warning.
            con: The connection that holds `source`, if it is a table's name.
            read: How to read a file, as in a spec's `[read]` table.
            by: A column of groups or periods, each of which is also evaluated alone.
            period: How to group the dates of `by`: "month" (the default), "quarter" or "year".
            bands: A number of score bands, or the scores at which they start. By default, the training deciles.
            against: A challenger: another model, or a column of scores.
            cutoff: This model's cut-off for the swap sets against the challenger.
            gain: What an approved good earns: a number, or a column. With `loss`, it gives each cut-off a profit.
            loss: What an approved bad costs: a positive number, or a column.
            target: The column of labels, where it is not the fit's. An imported booster needs it.
            bad: The bad label or labels, where they are not the fit's.
            good: The good label or labels, where rows with any other are to be left out.
            weight: A column of row weights, where it is not the fit's.

        Returns:
            An `Evaluation`, with figures such as `gini` and `ks`, and tables such as `gains`, `cutoffs` and `grades`.

        Example:
            >>> found = card.evaluate("2025.parquet", gain=300, loss="balance")
            >>> found.gini, found.best_cutoff
        """
        from scorecard_db.validation.evaluation import evaluate

        return evaluate(
            self.model,
            source,
            Roles(target, bad, good, weight),
            con=con,
            read=read,
            by=by,
            period=period,
            bands=bands,
            against=against.model if isinstance(against, Measurable) else against,
            cutoff=cutoff,
            gain=gain,
            loss=loss,
        )

    def split(self, source: object, *, keep: Names = None, con: object = None, read: Reading = None) -> "pd.DataFrame":
        """Say which sample of the fit each row was in, so that a validator can check the figures on the same rows.

        Args:
            source: The table that the model was fitted on. A split by key or by date also suits a table that has grown.
            keep: Columns to pass through, such as the key.
            con: The connection that holds `source`, if it is a table's name.
            read: How to read a file, over what the fit's spec says.

        Returns:
            A row for each of the source's, in its order: the columns in `keep`, then `sample`, which is "training",
            "test" or "out of time".

        Example:
            >>> card.split(loans, keep=["id"]).query("sample == 'test'")
        """
        from scorecard_db.validation.own_split import own_split

        return own_split(self.model, source, names_in(keep), con, read)

    def stability(
        self,
        source: object,
        *,
        con: object = None,
        dialect: str | None = None,
        read: Reading = None,
        by: str | None = None,
        period: Period | None = None,
        weight: str | None = None,
        bins: bool = False,
        latest: bool = False,
    ) -> "pd.DataFrame":
        """Compare new rows with the training rows, by the population stability index (PSI). It needs no labels.

        Args:
            source: The new rows.
            con: The connection that holds `source`, if it is a table's name.
            dialect: The SQL that `con` speaks, such as "trino". With it, any DB-API connection will do.
            read: How to read a file, as in a spec's `[read]` table.
            by: A column of dates, of periods such as "Q1 2025", or of groups. Each is compared apart.
            period: How to group the dates of `by`: "month" (the default), "quarter" or "year".
            weight: A column of row weights. By default the fit's, if the rows have it.
            bins: Give a row a bin, to see where a variable has moved.
            latest: Keep only the last period.

        Returns:
            A row for the score, for each variable, and for the grades if the model has them. `status` is "watch" or
            "shifted" only where the PSI reaches that limit and chance does not explain it.

        Example:
            >>> card.stability("new.parquet", by="applied", period="quarter").query("status != 'stable'")
        """
        from scorecard_db.engines import speaking
        from scorecard_db.validation.stability import stability

        con = speaking(con, dialect)
        return stability(
            self.model, source, con=con, read=read, by=by, period=period, weight=weight, bins=bins, latest=latest
        )

    def stability_sql(
        self,
        dialect: str = "duckdb",
        *,
        source: str,
        by: str | None = None,
        period: Period | None = None,
        weight: str | None = None,
        columns: Mapping[str, str] | None = None,
        fold_names: bool = False,
    ) -> str:
        """Write `stability` as one query, for a warehouse to run on its own schedule. Nothing is connected to.

        Args:
            dialect: The warehouse's SQL, such as "snowflake".
            source: The name of the table that the query reads.
            by: A column whose values are compared apart.
            period: "month", "quarter" or "year", if `by` holds dates.
            weight: A column of row weights. Without it, every row counts once.
            columns: For each input that the table holds under another name, that name.
            fold_names: Write column names in the letter case that the warehouse gives to unquoted names.

        Returns:
            A SELECT that reads the table once.

        Example:
            >>> card.stability_sql("snowflake", source="risk.applications", by="applied", period="month")
        """
        from scorecard_db.sql import get_dialect
        from scorecard_db.validation.stability_sql import stability_sql

        spelling = get_dialect(dialect, fold_names=fold_names)
        return stability_sql(self.model, spelling, source=source, by=by, period=period, weight=weight, columns=columns)

    def fairness(
        self,
        source: object,
        *,
        by: str,
        cutoff: float,
        cuts: Sequence[float] | None = None,
        variables: bool = False,
        con: object = None,
        read: Reading = None,
        target: str | None = None,
        bad: object = None,
        good: object = None,
        weight: str | None = None,
    ) -> "pd.DataFrame":
        """Compare groups of applicants with the most approved group. Labels are optional.

        Args:
            source: The applicants, approved or not.
            by: The column of groups. A number with many values is divided at its quartiles.
            cutoff: The riskiest score that is approved.
            cuts: Where `by` is a number, the values at which groups start, such as `[62]`.
            variables: Give a row for each group and variable, which splits the difference of mean scores exactly.
            con: The connection that holds `source`, if it is a table's name.
            read: How to read a file, as in a spec's `[read]` table.
            target: The column of labels, where it is not the fit's. `bad`, `good` and `weight` are as in `evaluate`.

        Returns:
            A row a group: `group`, `rows`, `approval_rate`, `impact_ratio`, `standardised_difference` and the leading
            `proxy`, and with labels `gini`, `predicted` and `observed`. `_low` and `_high` are 95% intervals.

        Example:
            >>> card.fairness("applicants.parquet", by="sex", cutoff=560)
        """
        from scorecard_db.validation.fairness import fairness

        roles = Roles(target, bad, good, weight)
        found = fairness(self.model, source, roles, by=by, cutoff=cutoff, cuts=cuts, con=con, read=read)
        return found.variables if variables else found.groups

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
        cutoff: float | None = None,
        gain: float | str | None = None,
        loss: float | str | None = None,
        target: str | None = None,
        bad: object = None,
        good: object = None,
        weight: str | None = None,
    ) -> Path:
        """Write the validation report: a verdict, and the figures behind it. It needs the extra `report`.

        Args:
            path: A .html page, a .xlsx workbook, or a .csv file of the card's table alone.
            data: The fit's table, which is split again as the fit split it.
            samples: Further sources by name, with labels or without.
            con: The connection that holds the sources, if they are tables' names.
            read: How to read files, as in a spec's `[read]` table.
            by: A column of dates, periods or groups that divides each sample.
            period: How to group the dates of `by`: "month" (the default), "quarter" or "year".
            title: The report's heading.
            cutoff: The cut-off at which the groups of the spec's `protected` columns are compared.
            gain: What an approved good earns. It and `loss`, `target`, `bad`, `good` and `weight` are as in `evaluate`.

        Returns:
            The path that was written.

        Example:
            >>> card.report("report.html", "loans.csv", samples={"2025": "2025.csv"}, by="applied", period="quarter")
        """
        from scorecard_db.report.report import write_report
        from scorecard_db.report.review import ReviewOptions

        options = ReviewOptions(con, read, by, period, cutoff, gain, loss, Roles(target, bad, good, weight))
        return write_report(self.model, check_output(path, self._made_from), data, samples, options, title)

    def charts(
        self,
        data: object = None,
        *,
        samples: Mapping[str, object] | None = None,
        con: object = None,
        read: Reading = None,
        by: str | None = None,
        period: Period | None = None,
        gain: float | str | None = None,
        loss: float | str | None = None,
        target: str | None = None,
        bad: object = None,
        good: object = None,
        weight: str | None = None,
    ) -> "Charts":
        """Measure the model as `report` does, and give the report's charts one at a time.

        Args:
            data: The fit's table. It and every other argument are as in `report`.

        Returns:
            An object whose methods each draw a matplotlib figure, such as `roc()`, `profit()` and `variable("age")`.

        Example:
            >>> card.charts("loans.csv", by="applied").over_time("age").savefig("age.png")
        """
        from scorecard_db.report.report import charts
        from scorecard_db.report.review import ReviewOptions

        options = ReviewOptions(con, read, by, period, None, gain, loss, Roles(target, bad, good, weight))
        return charts(self.model, data, samples, options)

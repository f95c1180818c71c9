"""The user's card, and `fit`, which makes one. Each method is a thin call to a lower layer."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from scorecard_db.api.scorer import Scorer
from scorecard_db.files import PathLike
from scorecard_db.model import tables
from scorecard_db.model.card import CardRecord
from scorecard_db.model.card_model import CardModel
from scorecard_db.model.segments import card_model
from scorecard_db.report import display
from scorecard_db.roles import Names, Roles
from scorecard_db.spec import Spec
from scorecard_db.spec.file import SpecLike, read_spec
from scorecard_db.spec.reading import Reading

if TYPE_CHECKING:
    from collections.abc import Sequence
    from pathlib import Path

    import pandas as pd

    from scorecard_db.editor.editor import Editor
    from scorecard_db.spec.options import Period
    from scorecard_db.validation.comparison import Comparison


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
    """Fit a scorecard: bin the columns, select among them, fit them to the target, and scale the result to points.

    Args:
        source: A path or glob (CSV, Parquet, xlsx, SAS, SPSS, Stata), a pandas, Polars or Arrow table, a DuckDB
            relation, or the name of a table or view on `con`.
        target: The column to predict.
        bad: The target's bad label, or a list of them. A target of 0 and 1, or of booleans, needs none.
        good: The good labels, where rows with any other label are to be left out.
        weight: A column of row weights.
        include: The only candidates. By default, every other column is one.
        exclude: Columns that are no candidates.
        con: A DuckDB connection, a psycopg connection or a SparkSession.
        spec: All other options, as a dict, a TOML or JSON path, or a `Spec`.

    Returns:
        The fitted card. Input that cannot be used raises a `ScorecardError` that says why.

    Example:
        >>> card = sdb.fit("loans.csv", target="bad", exclude=["id"], spec={"holdout": {"share": 0.3}})
    """
    from scorecard_db.data.sources import Usage, open_source
    from scorecard_db.training.holdout import train_with_holdout

    options, roles = read_spec(spec), Roles.of(target, bad, good, weight, include, exclude)
    with open_source(source, con=con, read=options.read, usage=Usage.for_fitting(roles, options)) as rows:
        model = train_with_holdout(rows, roles, options)
    return Scorecard(model, inputs=rows.paths)


class Scorecard(Scorer):
    """A fitted card. A row's score is `base_points` plus the points of its bin in each of `variables`.

    `fit` makes one, and `load` reads a saved one.

    Example:
        >>> card = sdb.fit(sdb.loan_book(), target="bad")
        >>> card.table()
    """

    record: CardRecord

    @cached_property
    def model(self) -> CardModel:
        """The `Model` that scores with this card's record."""
        return card_model(self.record)

    @property
    def spec(self) -> Spec:
        """The spec that fits this card again, with every cut, group, shape and penalty pinned."""
        return self.record.spec

    @property
    def segments(self) -> dict[str, "Scorecard"]:
        """Each segment's own card by its name, with this card's calibration and grades. Empty without segments."""
        shared = {"calibration": self.record.calibration, "master_scale": self.record.master_scale}
        return {
            each.name: Scorecard(each.card.model_copy(update=shared), inputs=self._made_from)
            for each in self.record.segments
        }

    @property
    def notices(self) -> list[str]:
        """What the fit found that a person should look at."""
        return display.notice_lines(self.record)

    def table(self, variable: str | None = None) -> "pd.DataFrame":
        """The card itself, as a table.

        Args:
            variable: The only variable to list. By default, all of them.

        Returns:
            A row a bin, with its counts, bad rate, WOE and points. `count`, `bad` and `good` are weighted.

        Example:
            >>> card.table("age")[["bin", "bad_rate", "points"]]
        """
        return tables.card_table(self.record, variable)

    def summary(self) -> "pd.DataFrame":
        """The variables on the card.

        Returns:
            A row a variable, with its IV, its shape, its range of points and what it adds to the fit.

        Example:
            >>> card.summary().sort_values("iv")
        """
        return tables.by_segment(self.record, tables.summary_table)

    def dropped(self) -> "pd.DataFrame":
        """The candidates that are not on the card.

        Returns:
            A row a candidate: the `reason`, its own `iv`, and its closest `challenger`. That is the variable on the
            card whose WOE has the largest `correlation` with the candidate's.

        Example:
            >>> card.dropped().set_index("variable").loc["region"]
        """
        return tables.by_segment(self.record, tables.dropped_table)

    def coefficients(self) -> "pd.DataFrame":
        """The regression's coefficients, under the `woe` and `raw` encodings.

        Returns:
            A row a term, with its estimate before centring, its standard error and its p-value.

        Example:
            >>> card.coefficients().query("p_value > 0.05")
        """
        return tables.by_segment(self.record, tables.coefficient_table)

    def steps(self) -> "pd.DataFrame":
        """The log of the selection.

        Returns:
            A row for each variable that was removed, entered or kept, in order, with its figure.

        Example:
            >>> card.steps().query("action == 'remove'")
        """
        return tables.by_segment(self.record, tables.step_table)

    def correlations(self) -> "pd.DataFrame":
        """The correlations between the variables' points on the training rows.

        Returns:
            A square table, with a row and a column for each variable.

        Example:
            >>> card.correlations().loc["age", "income"]
        """
        return tables.by_segment(self.record, tables.correlation_table)

    def performance(self) -> "pd.DataFrame":
        """The headline figures that the fit recorded. To measure other rows, use `evaluate`.

        Returns:
            A row for the training rows and one for each held-out sample, with Gini, KS and more.

        Example:
            >>> card.performance().set_index("sample")["gini"]
        """
        return tables.performance_table(self.record)

    def edit(
        self,
        source: object,
        *,
        con: object = None,
        read: Reading = None,
        by: str | None = None,
        period: "Period | None" = None,
        out: PathLike | None = None,
    ) -> "Editor[Scorecard]":
        """Open an editor for this card's bins. It refits after each edit, and shows itself in a notebook.

        Args:
            source: The table that the card was fitted on.
            con: The connection that holds `source`, if it is a table's name.
            read: How to read a file, as in a spec's `[read]` table.
            by: The column of periods for its charts. By default, the table's first column of dates.
            period: How to group those dates: "month", "quarter" or "year".
            out: A file in which each edit is saved.

        Returns:
            The editor. Its `card` is the card as it stands.

        Example:
            >>> edited = card.edit(loans).merge("age", [2, 3]).card
        """
        from scorecard_db.editor.opening import open_editor

        def as_card(record: CardRecord, files: "Sequence[Path]") -> Scorecard:
            return Scorecard(record, inputs=[*self._made_from, *files])

        return open_editor(self.record, as_card, source, con=con, read=read, by=by, period=period, out=out)

    def compare(
        self, edited: "Scorecard", source: object = None, *, con: object = None, read: Reading = None
    ) -> "Comparison":
        """Find what changed from this card to another.

        Args:
            edited: The other card.
            source: Rows on which to compare their scores too.
            con: The connection that holds `source`, if it is a table's name.
            read: How to read a file, as in a spec's `[read]` table.

        Returns:
            The variables, bins, settings and figures that differ. Print it to read them.

        Example:
            >>> print(card.compare(edited, loans))
        """
        from scorecard_db.validation.comparison import compare

        return compare(self.model, edited.model, source, con=con, read=read)

    def to_pmml(self, *, reasons: int = 4) -> str:
        """Write the card in PMML 4.4, for a decision engine.

        Args:
            reasons: How many reasons it gives.

        Returns:
            The XML of a Scorecard, or of a MiningModel if the card has segments.

        Example:
            >>> Path("card.pmml").write_text(card.to_pmml(), encoding="utf-8")
        """
        from scorecard_db.scoring.pmml import to_pmml

        return to_pmml(self.record, reasons=reasons)

    def save_spec(self, path: PathLike) -> None:
        """Write the spec that fits this card again, to keep or to edit.

        Args:
            path: A TOML file, which gets each variable's bins as comments, or a `.json` file.

        Example:
            >>> card.save_spec("card.toml")
        """
        from scorecard_db.spec.toml import save_spec

        save_spec(self.spec, self.spec_text(), path, self._made_from)

    def spec_text(self) -> str:
        """The TOML that `save_spec` writes.

        Example:
            >>> print(card.spec_text())
        """
        from scorecard_db.report.spec_text import spec_text

        return spec_text(self.record)

    def text(self, *, colour: bool = False) -> str:
        """The card as `print` shows it. With `colour`, it has a terminal's colour codes.

        Example:
            >>> print(card.text(colour=True))
        """
        return display.card_text(self.record, colour=colour)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return display.card_html(self.record)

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
        """A row a bin, of all the variables or of one."""
        return tables.card_table(self.record, variable)

    def summary(self) -> "pd.DataFrame":
        """A row a variable: its IV, shape and range of points."""
        return tables.by_segment(self.record, tables.summary_table)

    def dropped(self) -> "pd.DataFrame":
        """Each candidate that is not on the card: the `reason`, its own `iv`, and its closest `challenger`.

        The challenger is the variable on the card whose WOE has the largest `correlation` with the candidate's.
        """
        return tables.by_segment(self.record, tables.dropped_table)

    def coefficients(self) -> "pd.DataFrame":
        """Under `woe` and `raw`: estimates before centring, with standard errors and p-values."""
        return tables.by_segment(self.record, tables.coefficient_table)

    def steps(self) -> "pd.DataFrame":
        """The log of the selection: each variable that was removed, entered or kept, in order, with its figure."""
        return tables.by_segment(self.record, tables.step_table)

    def correlations(self) -> "pd.DataFrame":
        """The correlations between the variables' points on the training rows, as a square table.

        >>> card.correlations().loc["age", "income"]
        """
        return tables.by_segment(self.record, tables.correlation_table)

    def performance(self) -> "pd.DataFrame":
        """Headline figures on the training rows and on each sample that the fit held out."""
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
        """An editor for this card's bins, which refits after each edit and shows itself in a notebook.

        `source` is the table that the card was fitted on. `by` and `period` choose the periods of its charts, which
        otherwise come from the table's first column of dates. With `out`, each edit is saved in that file.

        >>> editor = card.edit(loans)
        >>> edited = editor.merge("age", [2, 3]).card
        """
        from scorecard_db.editor.opening import open_editor

        def as_card(record: CardRecord, files: "Sequence[Path]") -> Scorecard:
            return Scorecard(record, inputs=[*self._made_from, *files])

        return open_editor(self.record, as_card, source, con=con, read=read, by=by, period=period, out=out)

    def compare(
        self, edited: "Scorecard", source: object = None, *, con: object = None, read: Reading = None
    ) -> "Comparison":
        """What changed from this card to `edited`, and with a source, what that does to the scores."""
        from scorecard_db.validation.comparison import compare

        return compare(self.model, edited.model, source, con=con, read=read)

    def to_pmml(self, *, reasons: int = 4) -> str:
        """A PMML 4.4 Scorecard."""
        from scorecard_db.scoring.pmml import to_pmml

        return to_pmml(self.record, reasons=reasons)

    def save_spec(self, path: PathLike) -> None:
        """Write `spec` as TOML to edit, with each variable's bins as comments, or as JSON if the path ends so."""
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

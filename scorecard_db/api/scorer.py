"""What a card and a boosted model both do for their user."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard_db.api.measurable import Measurable
from scorecard_db.errors import ScorecardError
from scorecard_db.files import check_output
from scorecard_db.limits import MAX_REASONS
from scorecard_db.roles import Names
from scorecard_db.scoring import statements
from scorecard_db.scoring.layout import Layout
from scorecard_db.spec.reading import Reading, read_options
from scorecard_db.sql import get_dialect

if TYPE_CHECKING:
    import duckdb
    import pandas as pd

    from scorecard_db.model.card import CardRecord
    from scorecard_db.model.trees import TreesRecord
    from scorecard_db.scoring.verification import Verification


_USUAL_REASONS = 4


class Scorer(Measurable):
    """The methods that score take the same options.

    `keep` names columns of the source to pass through, `points` adds `points_<variable>`, and `reasons` adds that many
    of `reason_1`, `reason_2`, ... `columns` maps a variable to the column that holds it, or a result to a new name.
    `read` has the keys of a spec's `[read]` table, for a file that leaves something open.
    """

    def __init__(self, model: "CardRecord | TreesRecord", *, inputs: Sequence[Path] = ()) -> None:
        """`inputs` are the files that it was made from, which no output may replace."""
        self.record = model
        self._made_from = [path.absolute() for path in inputs]

    @property
    def variables(self) -> list[str]:
        """The names of the characteristics, in the card's order."""
        return [characteristic.name for characteristic in self.model.characteristics]

    @property
    def inputs(self) -> list[str]:
        """The columns that scoring reads."""
        return [column.name for column in self.model.inputs]

    @property
    def base_points(self) -> float:
        return int(self.model.base_points) if self.model.whole_points else self.model.base_points

    def to_sql(
        self,
        dialect: str = "duckdb",
        *,
        source: str,
        view: str | None = None,
        keep: Names = None,
        points: bool = False,
        reasons: int = 0,
        columns: Mapping[str, str] | None = None,
        replace: bool = False,
        dbt: bool = False,
        fold_names: bool = False,
    ) -> str:
        """The columns of `score` as one SELECT over the table `source`, as a CREATE VIEW, or as a dbt model.

        `fold_names` is for a table whose columns were created without quotes: MonthlyIncome is then monthlyincome in
        PostgreSQL, and MONTHLYINCOME in Snowflake and Oracle.
        """
        layout = Layout.of(self.model, keep, points, reasons, columns)
        spelling = get_dialect(dialect, fold_names=fold_names)
        if view is None:
            return (statements.dbt_model if dbt else statements.select_sql)(layout, spelling, source)
        if dbt:
            raise ScorecardError("dbt names a model after its file. Leave out view= (--view).")
        return statements.view_sql(layout, spelling, source, view, replace=replace)

    def score(
        self,
        source: object,
        *,
        con: object = None,
        keep: Names = None,
        points: bool = False,
        reasons: int = 0,
        columns: Mapping[str, str] | None = None,
        read: Reading = None,
    ) -> "pd.DataFrame":
        """`score` and `probability` of bad (or `prediction`), in the source's row order and with its pandas index.

        A dict is one applicant.
        """
        from scorecard_db.scoring.frames import score_frame

        return score_frame(Layout.of(self.model, keep, points, reasons, columns), source, con, read_options(read))

    def score_into(
        self,
        source: object,
        out: str | Path,
        *,
        con: object = None,
        view: bool = False,
        replace: bool = False,
        keep: Names = None,
        points: bool = False,
        reasons: int = 0,
        columns: Mapping[str, str] | None = None,
        read: Reading = None,
    ) -> int | None:
        """Stream the scores to a CSV or Parquet file, or make a table or view of them on `con`, which moves no rows.

        An existing table or view stays unless `replace` is given. Gives the number of rows, or None for a view.
        """
        from scorecard_db.data.sources.opening import is_file_name
        from scorecard_db.scoring.outputs import score_to_file, score_to_table

        job = (Layout.of(self.model, keep, points, reasons, columns), source, con, read_options(read))
        if con is not None and not is_file_name(out):
            return score_to_table(*job, str(out), view=view, replace=replace)
        if view:
            raise ScorecardError(f"a view needs con= (--db) and a name there, which {str(out)!r} is not.")
        return score_to_file(*job, Path(out))

    def verify(
        self,
        con: object = None,
        *,
        sql: str | None = None,
        source: str | None = None,
        keep: Names = None,
        columns: Mapping[str, str] | None = None,
    ) -> "Verification":
        """Score probe rows on `con`, and compare. It reads and writes no table.

        `sql` checks that query in place of the card's own. The probes stand in for the table `source`, which it reads,
        and `keep` names any other columns that it needs from there.
        """
        from scorecard_db.engines import open_engine
        from scorecard_db.scoring.verification import verify_engine, verify_sql

        if (sql is None) != (source is None):
            raise ScorecardError("sql= (--sql) and source= (--source), the table that it reads, go together.")
        with open_engine(con) as engine:
            if sql is None or source is None:
                return verify_engine(Layout.of(self.model, None, True, _USUAL_REASONS, columns), engine)
            return verify_sql(Layout.of(self.model, keep, True, MAX_REASONS, columns), engine, sql, source)

    def verification_sql(self, dialect: str, *, columns: Mapping[str, str] | None = None) -> str:
        """`verify` as one query to paste into any warehouse. It needs no table, and its one row says PASS or FAIL."""
        from scorecard_db.scoring.verification import self_check_sql

        return self_check_sql(Layout.of(self.model, None, False, _USUAL_REASONS, columns), get_dialect(dialect))

    def register(self, con: "duckdb.DuckDBPyConnection", name: str, *, points: bool = False, reasons: int = 0) -> None:
        """Store DuckDB macros: `SELECT name(t) FROM applications t`, and `FROM name_table('applications')`."""
        from scorecard_db.scoring.functions import register_macros

        register_macros(Layout.of(self.model, None, points, reasons), con, name)

    def register_udf(self, con: "duckdb.DuckDBPyConnection", name: str) -> None:
        """A vectorised Python function on this connection. It takes `inputs` in order and gives the score."""
        from scorecard_db.scoring.functions import register_udf

        register_udf(self.model, con, name)

    def save(self, path: str | Path) -> None:
        """Write the model as versioned JSON, which `scorecard_db.load` reads."""
        from scorecard_db.model.file import save

        save(self.record, check_output(path, self._made_from))

"""What a card and a boosted model both do for their user."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from scorecard_db.api.calibratable import Calibratable
from scorecard_db.errors import ScorecardError
from scorecard_db.files import check_output
from scorecard_db.limits import MAX_REASONS
from scorecard_db.roles import Names, names_in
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


class Scorer(Calibratable):
    """Scoring and deployment, for cards and boosted models alike.

    The methods that score take the same options.

    `keep` names columns of the source to pass through, `points` adds `points_<variable>`, and `reasons` adds that many
    of `reason_1`, `reason_2`, ... `columns` maps a variable to the column that holds it, or a result to a new name.
    `read` has the keys of a spec's `[read]` table, for a file that leaves something open. `con` is the connection that
    has the tables. With `dialect`, such as "snowflake", it can be any DB-API connection.
    """

    def __init__(self, model: "CardRecord | TreesRecord", *, inputs: Sequence[Path] = ()) -> None:
        """`inputs` are the files that it was made from, which no output may replace."""
        self.record = model
        self._made_from = [path.absolute() for path in inputs]

    @property
    def variables(self) -> list[str]:
        """The names of the characteristics, in the card's order."""
        return list(self.model.variables)

    @property
    def inputs(self) -> list[str]:
        """The columns that scoring reads."""
        return [column.name for column in self.model.inputs]

    @property
    def base_points(self) -> float:
        """The points that every row gets, before those of its variables are added."""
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
        """Write the model as SQL that gives the columns of `score`. It needs no connection.

        Args:
            dialect: The engine to write for, such as "postgres" or "snowflake".
            source: The table or view to score, perhaps with its schema.
            view: A name, to get a CREATE VIEW in place of a SELECT.
            keep, points, reasons, columns: As in `score`.
            replace: Let the view take the place of an earlier one.
            dbt: Write a dbt model. `source` is then a model, or `source_name.table_name`.
            fold_names: The table's columns were created without quotes, so MonthlyIncome is monthlyincome in
                PostgreSQL, and MONTHLYINCOME in Snowflake and Oracle.

        Returns:
            The SQL, without a closing semicolon.

        Example:
            >>> print(card.to_sql("snowflake", source="risk.applications", view="scored", keep=["id"]))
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
        dialect: str | None = None,
        keep: Names = None,
        points: bool = False,
        reasons: int = 0,
        columns: Mapping[str, str] | None = None,
        read: Reading = None,
    ) -> "pd.DataFrame":
        """Score rows, and give the results as a DataFrame.

        Args:
            source: A path, a frame, a DuckDB relation, the name of a table on `con`, or a dict for one applicant.
            con: The connection that has the table.
            dialect: The SQL that `con` speaks, for a DB-API driver that is not recognised.
            keep: Columns of the source to put first, such as the key. "*" keeps all.
            points: Add `points_<variable>` for each characteristic.
            reasons: How many of `reason_1`, `reason_2`, ... to add.
            columns: Maps an input to the column that holds it, or a result to a new name.
            read: The keys of a spec's `[read]` table, for a file.

        Returns:
            `score` and the `probability` of bad (`prediction` under the linear loss), in the source's row order and
            with its pandas index.

        Example:
            >>> card.score("applications.csv", keep=["id"], reasons=4)
        """
        from scorecard_db.engines import speaking
        from scorecard_db.scoring.frames import score_frame

        layout = Layout.of(self.model, keep, points, reasons, columns)
        return score_frame(layout, source, speaking(con, dialect), read_options(read))

    def score_one(
        self,
        applicant: Mapping[str, object],
        *,
        points: bool = False,
        reasons: int = 0,
        columns: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        """Score one applicant, for a service that decides as applications come. It is safe to call from many threads.

        Args:
            applicant: A value for each of `inputs`, with None for a missing one. Other keys are ignored.
            points, reasons, columns: As in `score`.

        Returns:
            The columns of `score`, as plain Python values. A reason that the applicant does not have is None.

        Example:
            >>> card.score_one({"age": 31, "home": "rent"}, reasons=2)
            {'score': 491, 'probability': 0.466, 'reason_1': 'Housing', 'reason_2': None}
        """
        from scorecard_db.scoring.one_row import row_scorer

        return row_scorer(self.model, points, reasons, tuple(columns.items()) if columns else ()).score(applicant)

    def score_into(
        self,
        source: object,
        out: str | Path | BinaryIO,
        *,
        con: object = None,
        dialect: str | None = None,
        view: bool = False,
        replace: bool = False,
        keep: Names = None,
        points: bool = False,
        reasons: int = 0,
        columns: Mapping[str, str] | None = None,
        read: Reading = None,
    ) -> int | None:
        """Score rows into a file, a table or a view. From table to table or view, no row leaves the database.

        Args:
            source: As in `score`. Nothing that it reads is ever replaced.
            out: A .parquet, .csv, .tsv or .csv.gz file, a binary stream for CSV, or a name on `con`.
            view: Make a view in place of a table.
            replace: Replace a table or view of that name. A table keeps its grants, indexes and views.
            con, dialect, keep, points, reasons, columns, read: As in `score`.

        Returns:
            The number of rows, or None for a view.

        Example:
            >>> card.score_into("risk.applications", "risk.scored", con=con, keep=["id"], replace=True)
        """
        from scorecard_db.engines import speaking
        from scorecard_db.scoring.outputs import write_results

        layout, con = Layout.of(self.model, keep, points, reasons, columns), speaking(con, dialect)
        return write_results(layout, source, out, con=con, read=read_options(read), view=view, replace=replace)

    def verify(
        self,
        con: object = None,
        *,
        dialect: str | None = None,
        deployed: object = None,
        source: object = None,
        key: Names = None,
        sql: str | None = None,
        keep: Names = None,
        columns: Mapping[str, str] | None = None,
        fold_names: bool = False,
        read: Reading = None,
    ) -> "Verification":
        """Check that a database gives the card's results.

        It scores probe rows on and beside every cut and in every category, through a view where one can be made, and
        compares the results with Python's. With `deployed` it also compares every real row. It changes no table.

        Args:
            con, dialect, columns, read: As in `score`.
            deployed: A view, table or file of scores. Each of the card's results that it has is compared.
            source: The rows that `deployed` scores, or the name of the table that `sql` reads.
            key: The column or columns that pair a row of `deployed` with one of `source`.
            sql: A SELECT or CREATE VIEW to check in place of the card's own. The probes stand in for `source`.
            keep: Other columns of `source` that `sql` reads.
            fold_names: `sql` names its columns as `to_sql(fold_names=True)` does.

        Returns:
            A result that is false if anything differs. Its `differences` name the rows and the variables at fault.

        Example:
            >>> card.verify(con, deployed="scored", source="applications", key="id")
            PASS: all 3,000 deployed rows and 41 probe rows get the card's results.
        """
        from scorecard_db.engines import open_engine, speaking
        from scorecard_db.scoring.deployed import verify_deployed
        from scorecard_db.scoring.verification import verify_engine, verify_sql

        if deployed is not None and (source is None or not key or sql is not None):
            raise ScorecardError(
                "deployed= (--deployed) needs source= (--source), the rows that it scores, and key= (--key), the "
                "column that pairs them. It takes no sql= (--sql)."
            )
        if deployed is None and (key or (source is not None if sql is None else not isinstance(source, str))):
            raise ScorecardError(
                "sql= (--sql) and source= (--source), the table that it reads, go together. "
                "So do deployed= (--deployed), source= and key= (--key)."
            )
        with open_engine(speaking(con, dialect)) as engine:
            if deployed is not None:
                return verify_deployed(self.model, engine, deployed, source, names_in(key), columns, read_options(read))
            if sql is None:
                return verify_engine(self.model, columns, engine)
            layout = Layout.of(self.model, keep, True, MAX_REASONS, columns)
            return verify_sql(layout, engine, sql, str(source), fold_names=fold_names)

    def verification_sql(self, dialect: str, *, columns: Mapping[str, str] | None = None) -> str:
        """Write the probes of `verify` as one query, to paste into a warehouse that Python cannot reach.

        Args:
            dialect: The engine to write for.
            columns: As in `score`.

        Returns:
            A query that reads no table, and whose one row says PASS or FAIL.

        Example:
            >>> print(card.verification_sql("bigquery"))
        """
        from scorecard_db.scoring.verification import self_check_sql

        return self_check_sql(self.model, columns, get_dialect(dialect))

    def register(self, con: "duckdb.DuckDBPyConnection", name: str, *, points: bool = False, reasons: int = 0) -> None:
        """Store the model in a DuckDB database as two macros, which work from any client and without Python.

        Args:
            con: The DuckDB connection.
            name: The macro that gives one row's score. `<name>_table` gives all the results for a table.
            points, reasons: As in `score`, for the table macro.

        Example:
            >>> card.register(con, "credit", reasons=2)
            >>> con.sql("SELECT id, credit(t) FROM applications t")
            >>> con.sql("FROM credit_table('applications')")
        """
        from scorecard_db.scoring.functions import register_macros

        register_macros(Layout.of(self.model, None, points, reasons), con, name)

    def register_udf(self, con: "duckdb.DuckDBPyConnection", name: str) -> None:
        """Give a DuckDB connection a vectorised Python function that scores. It lasts as long as the connection.

        Args:
            con: The DuckDB connection.
            name: The function's name. It takes `inputs` in order, and gives the score.

        Example:
            >>> card.register_udf(con, "credit")
            >>> con.sql(f"SELECT credit({', '.join(card.inputs)}) FROM applications")
        """
        from scorecard_db.scoring.functions import register_udf

        register_udf(self.model, con, name)

    def save(self, path: str | Path) -> None:
        """Write the model as versioned JSON, which `scorecard_db.load` reads.

        Args:
            path: The file to write. It cannot be one that the model was made from.

        Example:
            >>> card.save("card.json")
        """
        from scorecard_db.model.file import save

        save(self.record, check_output(path, self._made_from))

"""Binning on its own: `bin`, and the bins that it gives, which convert a table to WOE, indicators or bin ids."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from scorecard_db.errors import ScorecardError
from scorecard_db.files import PathLike, write_text
from scorecard_db.model.bin_table import BinsRecord, load_bins
from scorecard_db.report.display import notice_lines
from scorecard_db.roles import Names, Roles
from scorecard_db.scoring import statements
from scorecard_db.scoring.conversion import Conversion
from scorecard_db.spec import Spec
from scorecard_db.spec.file import SpecLike, read_spec
from scorecard_db.spec.reading import Reading, read_options
from scorecard_db.sql import get_dialect
from scorecard_db.text import frame_text

if TYPE_CHECKING:
    import pandas as pd


def bin(
    source: object,
    *,
    target: str | None = None,
    bad: object = None,
    good: object = None,
    weight: str | None = None,
    include: Names = None,
    exclude: Names = None,
    con: object = None,
    spec: SpecLike = None,
) -> "BinTable":
    """Bin each column on its own, and fit nothing. Use it to screen variables by IV, or to choose bins before a fit.

    Args:
        source: A file's path, a data frame, or the name of a table on `con`.
        target: The column to predict. Without it the bins are quantiles, and have counts but no WOE.
        bad: The target's bad label, or a list of them. A target of 0 and 1 needs none.
        good: The good labels, where rows with any other are to be left out.
        weight: A column of row weights.
        include: The only columns to bin. By default, all the others.
        exclude: Columns to leave out.
        con: A DuckDB connection, a psycopg connection or a SparkSession.
        spec: A dict, a TOML or JSON path, or a `Spec`. With a `[holdout]`, only the training rows choose the bins.

    Returns:
        The bins, with their counts, WOE and IV.

    Example:
        >>> bins = sdb.bin(loans, target="bad", exclude=["id"], spec={"holdout": {"share": 0.3}})
        >>> bins.summary()
    """
    from scorecard_db.data.sources import Usage, open_source
    from scorecard_db.training.bin_table import bin_with_holdout

    if target is None and (bad is not None or good is not None):
        raise ScorecardError("bad= and good= name labels of the target. Name the target too, or leave them out.")
    options, roles = read_spec(spec), Roles.of(target, bad, good, weight, include, exclude)
    with open_source(source, con=con, read=options.read, usage=Usage.for_fitting(roles, options)) as rows:
        return BinTable(bin_with_holdout(rows, roles, options), inputs=rows.paths)


class BinTable:
    """Bins with their counts, WOE and IV, as `bin` makes them. They convert any table to WOE, indicators or bin ids.

    Example:
        >>> bins = sdb.bin(loans, target="bad", exclude=["id"])
        >>> woe = bins.convert(loans, keep=["id", "bad"])
    """

    def __init__(self, record: BinsRecord, *, inputs: Sequence[Path] = ()) -> None:
        self.record = record
        self._made_from = [path.absolute() for path in inputs]

    @classmethod
    def load(cls, path: PathLike) -> "BinTable":
        """Read saved bins.

        Args:
            path: A file that `save` wrote, or a saved card.

        Returns:
            The bins in the file.

        Example:
            >>> bins = sdb.BinTable.load("bins.json")
        """
        return cls(load_bins(path))

    @property
    def variables(self) -> list[str]:
        """The names of the variables that have bins."""
        return [variable.name for variable in self.record.variables]

    @property
    def spec(self) -> Spec:
        """The spec with every cut, group and special code pinned, for `fit` to use these bins."""
        return self.record.spec

    @property
    def notices(self) -> list[str]:
        """What binning found that a person should look at, such as the special codes that it detected."""
        return notice_lines(self.record)

    def table(self, sample: str = "training") -> "pd.DataFrame":
        """List the bins.

        Args:
            sample: Whose counts to show: "training", or with a hold-out "test" or "out of time".

        Returns:
            A row a bin, with its bad rate, WOE and IV. `count`, `bad` and `good` are weighted, and `rows` is not.

        Example:
            >>> bins.table().query("variable == 'age'")
        """
        return self.record.table(sample)

    def summary(self) -> "pd.DataFrame":
        """List the variables, by falling IV.

        Returns:
            A row a variable: its type, number of bins, share of missing values, shape and IV. Each held-out sample
            adds its own IV and its PSI against the training rows, such as `iv_test` and `psi_test`.

        Example:
            >>> bins.summary().query("iv > 0.02")
        """
        return self.record.summary()

    def dropped(self) -> "pd.DataFrame":
        """List the columns that have no bins.

        Returns:
            A row a column, with `variable` and `reason`.

        Example:
            >>> bins.dropped()
        """
        return self.record.dropped_table()

    def convert(
        self, source: object, *, to: str = "woe", con: object = None, keep: Names = None, read: Reading = None
    ) -> "pd.DataFrame":
        """Replace each value by its bin's WOE, its bin's id, or an indicator for each bin.

        Args:
            source: A file's path, a data frame, or the name of a table on `con`.
            to: "woe", "bin" or "dummy".
            con: The connection that holds `source`, if it is a table's name.
            keep: Columns to pass through, such as the key.
            read: How to read a file, as in a spec's `[read]` table.

        Returns:
            The columns in `keep`, then `woe_<variable>`, `bin_<variable>`, or for "dummy" a column of 0 and 1 a bin.

        Example:
            >>> bins.convert(loans, to="woe", keep=["id", "bad"])
        """
        from scorecard_db.scoring.frames import score_frame

        return score_frame(Conversion.of(self.record, to, keep), source, con, read_options(read))

    def convert_into(
        self,
        source: object,
        out: str | Path | BinaryIO,
        *,
        to: str = "woe",
        con: object = None,
        view: bool = False,
        replace: bool = False,
        keep: Names = None,
        read: Reading = None,
    ) -> int | None:
        """Write the columns of `convert` to a file, or make a table or view of them, as a card's `score_into` does.

        Args:
            source: A file's path, a data frame, or the name of a table on `con`.
            out: A .parquet or .csv file, a binary stream for CSV, or the name of a new table on `con`.
            to: "woe", "bin" or "dummy".
            con: The connection that holds `source`, if it is a table's name.
            view: Make a view, and not a table.
            replace: Replace a table or view of that name.
            keep: Columns to pass through, such as the key.
            read: How to read a file, as in a spec's `[read]` table.

        Returns:
            The number of rows, or None for a view.

        Example:
            >>> bins.convert_into("loans.csv", "woe.parquet", keep=["id"])
        """
        from scorecard_db.scoring.outputs import write_results

        conversion = Conversion.of(self.record, to, keep)
        return write_results(conversion, source, out, con=con, read=read_options(read), view=view, replace=replace)

    def to_sql(
        self,
        dialect: str = "duckdb",
        *,
        source: str,
        to: str = "woe",
        view: str | None = None,
        keep: Names = None,
        replace: bool = False,
    ) -> str:
        """Write the conversion as SQL, to run in a warehouse.

        Args:
            dialect: Any in which a card can be written, such as "postgres" or "snowflake".
            source: The name of the table to read.
            to: "woe", "bin" or "dummy".
            view: The name of a view to create. Without it, the SQL is one SELECT.
            keep: Columns to pass through, such as the key.
            replace: Replace a view of that name.

        Returns:
            One statement, with the columns of `convert`.

        Example:
            >>> bins.to_sql("postgres", source="risk.applications", view="risk.woe", keep=["id"])
        """
        conversion = Conversion.of(self.record, to, keep)
        if view is None:
            return statements.select_sql(conversion, get_dialect(dialect), source)
        return statements.view_sql(conversion, get_dialect(dialect), source, view, replace=replace)

    def save(self, path: PathLike) -> None:
        """Write the bins as JSON, which `BinTable.load` reads.

        Args:
            path: The file to write. It may not be one that the bins were made from.

        Example:
            >>> bins.save("bins.json")
        """
        write_text(path, self.record.dumps(), self._made_from)

    def save_spec(self, path: PathLike) -> None:
        """Write `spec`, to edit by hand and give to `fit`.

        Args:
            path: The file to write: TOML, or JSON if its name ends so.

        Example:
            >>> bins.save_spec("bins.toml")
        """
        from scorecard_db.spec.toml import save_spec, to_toml

        save_spec(self.spec, to_toml(self.spec), path, self._made_from)

    def __repr__(self) -> str:
        return frame_text(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False)

"""Binning on its own: `bin`, and the bins that it gives, which convert a table to WOE, indicators or bin ids."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from scorecard_db.errors import ScorecardError
from scorecard_db.files import PathLike, write_text
from scorecard_db.model.bin_table import BinsRecord, load_bins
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
    bad: Any = None,
    good: Any = None,
    weight: str | None = None,
    include: Names = None,
    exclude: Names = None,
    con: object = None,
    spec: SpecLike = None,
) -> "BinTable":
    """Bin each column on its own, and fit nothing. The arguments are those of `fit`.

    Without a target the bins are quantiles, unless the spec says otherwise, and have counts but no WOE.
    """
    from scorecard_db.data.sample import Sample
    from scorecard_db.data.sources import Usage, open_source
    from scorecard_db.training import bin_columns

    if target is None and (bad is not None or good is not None):
        raise ScorecardError("bad= and good= name labels of the target. Name the target too, or leave them out.")
    options = read_spec(spec)
    if options.holdout:
        raise ScorecardError(
            "bin uses every row, and the spec has a [holdout]. Take it out, and bin the training rows."
        )
    roles = Roles.of(target, bad, good, weight, include, exclude)
    usage = Usage.for_fitting(roles, options)
    with open_source(source, con=con, read=options.read, usage=usage) as rows, rows.engine.snapshot():
        found = bin_columns(Sample.for_training(rows, roles, options), roles, options)
    keys = {"include", "variables", "weight"} & found.spec.model_fields_set
    pinned = options.model_copy(update={key: getattr(found.spec, key) for key in keys})
    model = BinsRecord(target=found.target, variables=found.variables, dropped=found.dropped, spec=pinned)
    return BinTable(model, inputs=rows.paths)


class BinTable:
    """Bins with their counts, WOE and IV."""

    def __init__(self, model: BinsRecord, *, inputs: Sequence[Path] = ()) -> None:
        self.record = model
        self._made_from = [path.absolute() for path in inputs]

    @classmethod
    def load(cls, path: PathLike) -> "BinTable":
        """What `save` wrote, or the bins of a saved card."""
        return cls(load_bins(path))

    @property
    def variables(self) -> list[str]:
        return [variable.name for variable in self.record.variables]

    @property
    def spec(self) -> Spec:
        """The spec with every cut and group pinned, for `fit` to use these bins."""
        return self.record.spec

    def table(self) -> "pd.DataFrame":
        """A row a bin. `count`, `bad` and `good` are weighted, and `rows` is not."""
        return self.record.table()

    def summary(self) -> "pd.DataFrame":
        """A row a variable, by falling IV."""
        return self.record.summary()

    def dropped(self) -> "pd.DataFrame":
        """Each column that has no bins, with the reason."""
        return self.record.dropped_table()

    def convert(
        self, source: object, *, to: str = "woe", con: object = None, keep: Names = None, read: Reading = None
    ) -> "pd.DataFrame":
        """The columns in `keep`, then `woe_<variable>`, `bin_<variable>`, or for `dummy` a 0/1 column a bin."""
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
        """The columns of `convert` as one SELECT over the table `source`, or as a CREATE VIEW."""
        conversion = Conversion.of(self.record, to, keep)
        if view is None:
            return statements.select_sql(conversion, get_dialect(dialect), source)
        return statements.view_sql(conversion, get_dialect(dialect), source, view, replace=replace)

    def save(self, path: PathLike) -> None:
        """Write the bins as JSON, which `BinTable.load` reads."""
        write_text(path, self.record.dumps(), self._made_from)

    def save_spec(self, path: PathLike) -> None:
        """Write `spec` as TOML, or as JSON if the path ends so."""
        from scorecard_db.spec.toml import save_spec, to_toml

        save_spec(self.spec, to_toml(self.spec), path, self._made_from)

    def __repr__(self) -> str:
        return frame_text(self.table())

    def _repr_html_(self) -> str:
        return self.table().to_html(index=False)

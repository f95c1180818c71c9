"""The split that a fit made, given back row by row."""

import math
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source, Usage, open_source
from scorecard_db.data.sources.keeping import kept_columns
from scorecard_db.data.split import SIDE, TEST, sided_rows, split
from scorecard_db.errors import ScorecardError
from scorecard_db.model.base import Model
from scorecard_db.model.card import Target
from scorecard_db.roles import Roles
from scorecard_db.spec.holdout import Holdout
from scorecard_db.spec.reading import Reading, read_options
from scorecard_db.sql import render
from scorecard_db.validation.score_levels import performance
from scorecard_db.validation.scored_rows import opened


def own_split(model: Model, source: object, keep: Sequence[str], con: object, read: Reading) -> pd.DataFrame:
    """A row for each of the source's, in its order: the kept columns, then `sample`."""
    spec, target = model.record.spec, model.record.target
    if not (spec and target and spec.holdout and spec.holdout.sets_rows_aside):
        raise ScorecardError(
            "this model held no rows out, so it has no split. Fit it with a [holdout] (--holdout 0.3)."
        )
    as_fitted = Usage.for_fitting(Roles(target.name), spec.model_copy(update={"include": None}))
    usage = replace(as_fitted, keeps=Usage.for_scoring((), keep).keeps)
    with open_source(source, con=con, read=read_options(read, spec.read), usage=usage) as rows, rows.engine.snapshot():
        if spec.holdout.share and not spec.holdout.key:
            _require_the_fits_table(model, rows, spec.holdout, target)
        listed = ([column.name for column in rows.columns] if name == "*" else [name] for name in keep)
        names, dialect = list(dict.fromkeys(name for some in listed for name in some)), rows.engine.dialect
        kept = kept_columns(rows, names, (), typed=True)
        carried = {"place": dialect.row_id_form} | {f"k{at}": sql for at, sql in enumerate(kept)}
        relation, sides = sided_rows(rows, spec.holdout, target, carried)
        sql = render("validate/split_rows.sql", dialect, relation=relation, kept=len(kept), side=SIDE, sides=sides)
        frame: pd.DataFrame = rows.engine.fetch(sql).to_pandas()
    frame.columns = pd.Index([*("input_sample" if name == "sample" else name for name in names), "sample"])
    return frame.set_axis(source.index) if isinstance(source, pd.DataFrame) else frame


def _require_the_fits_table(model: Model, rows: Source, holdout: Holdout, target: Target) -> None:
    """A shuffle of any other table would put training rows in the test sample."""
    recorded = next((each for each in model.record.performance if each.sample == TEST and not each.other_model), None)
    if recorded is None:
        return
    with opened(split(rows, holdout, target)[TEST], None, model) as test:
        found = performance(model, TEST, Sample.for_validation(test, target))
    figure = model.loss.fit_figure
    if found.rows != recorded.rows or not math.isclose(
        *(each.figures.get(figure, 0) for each in (found, recorded)), abs_tol=1e-6
    ):
        raise ScorecardError(
            f"{rows.description} is not the table that the model was fitted on, and without a key the split depends on "
            "every row and column. Give that table, unchanged."
        )

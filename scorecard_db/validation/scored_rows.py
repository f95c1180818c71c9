"""A user's rows, opened and scored so that a fitted model can be measured on them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Real

from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source, Usage, open_source
from scorecard_db.errors import ScorecardError
from scorecard_db.model.base import Model
from scorecard_db.model.card import Target
from scorecard_db.roles import Roles
from scorecard_db.scoring.query import scored_rows, scoring_select
from scorecard_db.spec import Spec
from scorecard_db.spec.reading import Reading, read_options
from scorecard_db.sql import Dialect, macro


@contextmanager
def opened(
    source: object,
    con: object,
    *models: Model,
    read: Reading = None,
    also: Iterable[object] | None = None,
    only_counts: bool = False,
) -> Iterator[Source]:
    """The rows, with the inputs of every model under their own names.

    If `also` is given, only the columns that it names are read besides the inputs, the target and the weight. Work that
    `only_counts` rows in bins runs on every engine.
    """
    inputs = {column.name: column.binning for model in reversed(models) for column in model.inputs}
    target = models[0].record.target
    names = [*inputs, *(also or ()), *((target.name, target.weight) if target else ())]
    usage = None if also is None else Usage.for_scoring([name for name in names if isinstance(name, str)], ())
    with open_source(source, con=con, read=read_options(read), usage=usage) as rows:
        if not (only_counts or rows.engine.computes_statistics):
            raise ScorecardError(
                f"{rows.engine.describe()} scores and monitors, but other statistics run on DuckDB, PostgreSQL and "
                "Spark. Export the rows to a file."
            )
        conformed = rows.conform(inputs)
        with rows.engine.snapshot():
            yield conformed


def target_of(model: Model, rows: Source, roles: Roles) -> Target | None:
    """The model's own target and weight, except where `roles` names others. None if neither has a target."""
    fitted = model.record.target if model.record.target and model.record.target.name else None
    if (name := roles.target or (fitted.name if fitted else None)) is None:
        return None
    weight = rows.find(roles.weight).name if roles.weight else fitted.weight if fitted else None
    if fitted is not None and roles.bad is None and roles.good is None:
        return fitted.model_copy(update={"name": name, "weight": weight})
    spec = Spec.model_validate({"model": {"loss": model.loss}})
    target = Sample.for_training(rows, Roles(name, roles.bad, roles.good), spec).target
    return target.model_copy(update={"weight": weight, "weight_kind": (fitted or target).weight_kind})


def labelled(rows: Source, target: Target | None) -> Sample | None:
    """The rows as a labelled sample, if they have the target's column and some of them count."""
    sample = Sample.for_validation(rows, target) if target and rows.has(target.name) else None
    return sample if sample and sample.rows else None


def with_challenger(model: Model, challenger: Model, source: Source, carry: Mapping[str, str]) -> str:
    """What `scored_rows` gives for the model, and the challenger's score as the column `challenger`."""
    dialect = source.engine.dialect
    inputs = {f"c{index}": source.ref(column.name) for index, column in enumerate(model.inputs)}
    first = scored_rows(challenger, dialect, source.relation, {**carry, **inputs})
    kept = {alias: f"t.{alias}" for alias in carry} | {"challenger": "t.score"}
    columns = [f"t.{alias}" for alias in inputs]
    names = ["score", "probability", *(output.name for output in model.outputs()[2:])]
    return f"(\n{scoring_select(model, dialect, first, columns, kept=kept, names=names, points=False, reasons=0)}\n)"


def expression(name: str, dialect: Dialect) -> Callable[..., str]:
    """One of the SQL expressions of validation, as a function of its arguments."""
    return macro("validate/expressions.sql", name, dialect)


def require_score(cutoff: object) -> None:
    if not (isinstance(cutoff, Real) and math.isfinite(cutoff)):
        raise ScorecardError(f"cutoff= is {cutoff!r:.60}. Give a score of this model.")

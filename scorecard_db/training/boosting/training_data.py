"""What training trees, distilling and inferring rejects all start from: labelled rows and their usable columns."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace

from scorecard_db.binning.candidates import find_candidates, with_stored_names
from scorecard_db.bins import Bins
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source, TypedColumn, open_source
from scorecard_db.data.split import TRAINING, dividing_columns, pinned_split
from scorecard_db.data.target import Outcome, outcome_sql
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import CardRecord, Target
from scorecard_db.progress import announce, listening
from scorecard_db.roles import Roles, names_in
from scorecard_db.spec import Spec
from scorecard_db.spec.file import SpecLike, read_spec
from scorecard_db.training import bin_columns, train
from scorecard_db.training.boosting.typed_rows import GUIDE, LABEL, WEIGHT, TypedRows, as_expected
from scorecard_db.training.checks import check_options


@dataclass(frozen=True)
class Task:
    rows: TypedRows
    """The training rows, with LABEL and WEIGHT, and GUIDE if a column teaches."""
    held_out: dict[str, TypedRows]
    """The samples of the spec's hold-out."""
    labelled: Sample
    target: Target
    bins: dict[str, Bins]
    """Each variable on its own, which tells how to read it in another table."""
    dropped: dict[str, str]
    spec: Spec
    teacher: str | None

    @property
    def binary(self) -> bool:
        return self.target.kind == "binary"

    def evidence_in(self, rows: TypedRows) -> float:
        """How many rows' worth of evidence the labels of some training rows hold."""
        model, count = self.spec.model, rows.total(f"t.{WEIGHT}")
        if model.effective_rows:
            return max(model.effective_rows * count / self.labelled.count, 1)
        return max(count**2 / rows.total(f"t.{WEIGHT} * t.{WEIGHT}") if model.weights == "sampling" else count, 1)

    def fit(self, rows: TypedRows, evidence: float) -> CardRecord:
        """The ordinary trainer, on LABEL and WEIGHT."""
        spec = self.spec.model_copy(update={"model": self.spec.model.model_copy(update={"effective_rows": evidence})})
        roles = Roles(LABEL, weight=WEIGHT, exclude=(GUIDE,) if rows.has(GUIDE) else ())
        with listening(None):
            return train(Sample.for_training(rows, roles, spec), roles, spec)

    def beside(self, source: object) -> AbstractContextManager[Source | None]:
        """A second source, on the same engine."""
        return nullcontext() if source is None else open_source(source, con=self.rows.engine, read=self.spec.read)

    def without_labels(self, source: Source, weight_if_absent: float | None) -> TypedRows:
        """Other rows, read by the training rows' types. Their LABEL is 0 and means nothing."""
        source, dialect = source.conform(self.bins), source.engine.dialect
        others = Sample.unlabelled(source, self.target)
        w = others.w if others.target.weight else None
        if self.target.weight and w is None and weight_if_absent is None:
            raise ScorecardError(
                f"{source.description} has no column {self.target.weight!r}, the weight. Add it, in the same units."
            )
        outcome = Outcome(dialect.double(0), w or dialect.double(weight_if_absent or 1))
        rows = _typed(source, as_expected(source, self.bins), outcome, self.teacher)
        if not rows.total("1"):
            raise ScorecardError(f"{source.description} has no rows, or none with any weight. Name other rows.")
        return rows


@contextmanager
def prepared(
    source: object, con: object, roles: Roles, given: SpecLike, what: str, teacher: str | None = None
) -> Iterator[Task]:
    """`what` names the work in a refusal, and `teacher` a column of probabilities."""
    spec = read_spec(given)
    if spec.model.loss != "logistic":
        raise ScorecardError(f'{what} needs goods and bads, and the spec has loss = "linear". Take that out.')
    check_options(spec)
    with open_source(source, con=con, read=spec.read) as rows, rows.engine.snapshot():
        yield _task(rows, roles, with_stored_names(spec, rows), teacher)


def _task(source: Source, roles: Roles, spec: Spec, teacher: str | None) -> Task:
    announce("reading the target", 0.0)
    samples = Sample.for_training(source, roles, spec).split(spec.holdout)
    labelled, target = samples[TRAINING], samples[TRAINING].target
    roles = replace(roles, exclude=(*roles.exclude, *names_in(teacher), *dividing_columns(source, roles, spec)))

    # Binning each column alone finds the identifiers and free text, which no teacher may see.
    with listening(None):
        binned = bin_columns(labelled, roles, spec)
    bins = {variable.name: variable.binning for variable in binned.variables}
    variables = [each.column for each in find_candidates(source, target, roles, spec)[0] if each.name in bins]

    outcome = outcome_sql(source, target)
    typed = {name: _typed(rows.given, variables, outcome, teacher) for name, rows in samples.items()}
    changes: dict[str, object] = {"variables": {name: spec.variables[name] for name in spec.variables if name in bins}}
    if spec.holdout:
        changes["holdout"] = pinned_split(source, spec.holdout)
    if roles.include is not None or spec.include is not None:
        changes["include"] = tuple(bins)
    rows = typed.pop(TRAINING)
    return Task(rows, typed, labelled, target, bins, binned.dropped, spec.model_copy(update=changes), teacher)


def _typed(source: Source, variables: Sequence[TypedColumn], outcome: Outcome, teacher: str | None) -> TypedRows:
    """Stored, since what follows reads the rows many times."""
    own = {} if teacher is None else {GUIDE: outcome_sql(source, Target(name=teacher, kind="fractional")).y}
    rows = TypedRows.of(source, variables, own, outcome).stored()
    if teacher is not None and (strays := rows.total(f"CASE WHEN t.{GUIDE} BETWEEN 0 AND 1 THEN 0 ELSE 1 END")):
        raise ScorecardError(
            f"in {strays:,.0f} rows of {source.description}, teacher {teacher!r} is missing or not between 0 and 1. "
            "Give every row its probability of bad."
        )
    return rows

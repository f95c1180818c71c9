"""Cards that learn from more than their labels: from a teacher, or from rejected applicants."""

import warnings
from contextlib import nullcontext
from typing import Any, Literal, Protocol

from scorecard_db.api.scorecard import Scorecard
from scorecard_db.errors import ScorecardError, ScorecardWarning, import_extra
from scorecard_db.roles import Names, Roles
from scorecard_db.spec.file import SpecLike, read_spec


class Classifier(Protocol):
    """A scikit-learn classifier, or a pipeline that ends in one."""

    def fit(self, X: Any, y: Any) -> Any: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


def distill(
    source: object,
    *,
    target: str,
    unlabelled: object = None,
    alpha: float | Literal["auto"] | None = None,
    teacher: str | Classifier | None = None,
    network: bool = False,
    validation: float | None = None,
    bad: object = None,
    good: object = None,
    weight: str | None = None,
    include: Names = None,
    exclude: Names = None,
    con: object = None,
    spec: SpecLike = None,
    max_rows: int | None = None,
    seed: int | None = None,
) -> Scorecard:
    """Fit an ordinary card to the labels and to a stronger model's probabilities. It helps most with few labels.

    An option that is left out comes from the spec's `[distillation]` table, or else has the default given here.

    Args:
        source: The labelled rows: a path, a frame, or the name of a table on `con`.
        target: The column of labels.
        unlabelled: A second source, whose rows only the teacher labels.
        alpha: The weight of the teacher, where the labels have 1. By default, "auto": a trial run chooses it.
        teacher: A scikit-learn classifier, which is cross-fitted, or a column of probabilities in both sources.
            By default, the mean of boosted trees, a random forest and the plain card.
        network: It has no effect, since the teacher has no neural network. Pass one as `teacher`.
        validation: The share of the labels that the trial run holds out: 0.25, or 0 for no trial.
        bad: The bad label or labels. A target of 0 and 1, or of booleans, needs none.
        good: The good label or labels, where rows with any other are to be left out.
        weight: A column of row weights.
        include: The only columns to use.
        exclude: Columns to leave out.
        con: A DuckDB or psycopg connection, or a SparkSession.
        spec: As for `fit`. With a taught card's own `spec` and the same rows, it gives that card again.
        max_rows: The most labelled rows, and unlabelled ones, that the teacher reads: 200,000.
        seed: The same seed and rows give the same card. It is 0.

    Returns:
        The card. Its `performance()` also shows the teacher and the plain card.

    Example:
        >>> card = sdb.distill(loans, target="bad", unlabelled=applications, teacher=RandomForestClassifier())
    """
    from scorecard_db.data.sources import open_source
    from scorecard_db.training.distillation import distil
    from scorecard_db.training.student import usage_of, with_stages

    if network:
        message = "network=True has no effect. To learn from a network, pass teacher=MLPClassifier()."
        warnings.warn(message, ScorecardWarning, stacklevel=2)
    classifier = None if teacher is None or isinstance(teacher, str) else _checked(teacher)
    given: dict[str, object] = {"alpha": alpha, "validation": validation, "max_rows": max_rows, "seed": seed}
    given = {key: value for key, value in given.items() if value is not None}
    if teacher is not None:
        is_column = classifier is None
        given |= {
            "teacher": teacher if is_column else None,
            "classifier": None if is_column else type(teacher).__name__,
        }
    roles = Roles.of(target, bad, good, weight, include, exclude)
    settings = with_stages(read_spec(spec), "distillation", given, roles)
    options = settings.distillation
    assert options
    if options.classifier and classifier is None:
        raise ScorecardError(
            f"the spec's teacher was a {options.classifier}, which it cannot hold. Pass it as teacher=."
        )
    if options.teacher is None and classifier is None:
        import_extra("xgboost", "boost")
    usage = usage_of(roles, settings, options)
    with (
        open_source(source, con=con, read=settings.read, usage=usage) as rows,
        nullcontext()
        if unlabelled is None
        else open_source(unlabelled, con=rows.engine, read=settings.read, usage=usage) as others,
    ):
        card = distil(rows, others, roles, settings, options, classifier)
        return Scorecard(card, inputs=[*rows.paths, *(others.paths if others else ())])


def infer_rejects(
    source: object,
    *,
    target: str,
    rejects: object,
    method: Literal["fuzzy", "parcelling"] | None = None,
    worsening: float | None = None,
    reject_share: float | None = None,
    bad: object = None,
    good: object = None,
    weight: str | None = None,
    include: Names = None,
    exclude: Names = None,
    con: object = None,
    spec: SpecLike = None,
) -> Scorecard:
    """Fit an ordinary card to accepted and rejected applicants, by inferring the rejects' outcomes.

    An option that is left out comes from the spec's `[rejects]` table, or else has the default given here.

    Args:
        source: The accepted applicants, with their outcomes: a path, a frame, or the name of a table on `con`.
        target: The column of labels.
        rejects: A second source, with the rejected applicants.
        method: Where a reject's odds of bad start: from the accepted rows' card ("fuzzy", the default), or from the
            accepted in the same decile of its score ("parcelling").
        worsening: A reject's odds of bad, as a multiple of those. It is 2, and no data can confirm it.
        reject_share: The rejects' true share of all applicants, where the two sources were sampled at different rates.
        bad: The bad label or labels. A target of 0 and 1, or of booleans, needs none.
        good: The good label or labels, where rows with any other are to be left out.
        weight: A column of row weights, in both sources.
        include: The only columns to use.
        exclude: Columns to leave out.
        con: A DuckDB or psycopg connection, or a SparkSession.
        spec: As for `fit`. With such a card's own `spec` and the same rows, it gives that card again.

    Returns:
        The card. Its table counts all the applicants, and its `performance()` is measured on the accepted.

    Example:
        >>> card = sdb.infer_rejects("accepted.csv", target="bad", rejects="rejected.csv", worsening=3)
    """
    from scorecard_db.data.sources import open_source
    from scorecard_db.training.rejects import infer
    from scorecard_db.training.student import usage_of, with_stages

    if rejects is None:
        raise ScorecardError("rejects= is None. Give the rejected applicants' rows, or use fit.")
    given = {"method": method, "worsening": worsening, "reject_share": reject_share}
    roles = Roles.of(target, bad, good, weight, include, exclude)
    settings = with_stages(read_spec(spec), "rejects", {k: v for k, v in given.items() if v is not None}, roles)
    options = settings.rejects
    assert options
    usage = usage_of(roles, settings, options)
    with (
        open_source(source, con=con, read=settings.read, usage=usage) as rows,
        open_source(rejects, con=rows.engine, read=settings.read, usage=usage) as rejected,
    ):
        return Scorecard(infer(rows, rejected, roles, settings, options), inputs=[*rows.paths, *rejected.paths])


def _checked(teacher: object) -> object:
    is_estimator = not isinstance(teacher, type) and hasattr(teacher, "fit") and hasattr(teacher, "get_params")
    if not is_estimator or not (hasattr(teacher, "predict_proba") or hasattr(teacher, "decision_function")):
        raise ScorecardError(
            f"teacher= is {teacher!r:.60}. Give the name of a column of probabilities, or a scikit-learn classifier "
            "with predict_proba or decision_function, such as RandomForestClassifier()."
        )
    return teacher

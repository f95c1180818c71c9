"""The user's boosted model, and the functions that build on boosting. Each is a thin call to a lower layer."""

import os
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from scorecard_db.api.scorecard import Scorecard
from scorecard_db.api.scorer import Scorer
from scorecard_db.documents import validated
from scorecard_db.errors import ScorecardError, ScorecardWarning, import_extra
from scorecard_db.limits import MAX_BINS, MAX_TEACHER_ROWS
from scorecard_db.model import tables
from scorecard_db.model.card import CardRecord
from scorecard_db.model.trees import TreesRecord, unrounded_by_default
from scorecard_db.report.trees_text import boosted_text
from scorecard_db.roles import Names, Roles
from scorecard_db.spec import Scale
from scorecard_db.spec.file import SpecLike
from scorecard_db.spec.reading import Reading
from scorecard_db.trees.tree_model import TreeModel

if TYPE_CHECKING:
    import pandas as pd

    from scorecard_db.training.boosting.additive import Additive


class IntervalCard(Scorecard):
    """A card made from trees. Its file is an ordinary card's, which tells these figures in its notices."""

    def __init__(self, model: CardRecord, additive: "Additive", inputs: Sequence[Path]) -> None:
        super().__init__(model, inputs=inputs)
        self.exact = additive.exact
        self.variance_kept = additive.variance_kept
        """The share of the variance of the trees' log-odds that the unrounded card keeps, on its rows."""
        self._pairs = additive.pairs

    def interactions(self) -> "pd.DataFrame":
        """`first`, `second`, `share`: the part of that variance which is lost with each pair, largest first."""
        import pandas as pd

        return pd.DataFrame(
            [(*pair, share) for pair, share in self._pairs.items()], columns=["first", "second", "share"]
        )


class BoostedScorecard(Scorer):
    """Boosted trees that score as a card does. A variable's points are its exact TreeSHAP value, scaled."""

    record: TreesRecord

    @cached_property
    def model(self) -> TreeModel:
        return TreeModel(self.record)

    def performance(self) -> "pd.DataFrame":
        """Headline figures, if the trees were trained by `boost`."""
        return tables.performance_table(self.record)

    def to_scorecard(
        self,
        source: object,
        *,
        con: object = None,
        read: Reading = None,
        target: str | None = None,
        bad: Any = None,
        good: Any = None,
        weight: str | None = None,
        max_bins: int = MAX_BINS,
        round: bool | None = None,
    ) -> IntervalCard:
        """The table of points per interval: exact if each tree uses one variable, and otherwise the nearest card.

        `source` is the population that it is nearest on, centred on and counts. Labels serve only the table's bad
        rates. `max_bins` merges a variable's intervals, and `round` gives whole points.
        """
        from scorecard_db.training.boosting.interval_card import interval_card, population
        from scorecard_db.validation.scored_rows import opened

        if not isinstance(max_bins, int) or not 2 <= max_bins <= MAX_BINS:
            raise ScorecardError(f"max_bins is {max_bins!r:.40}. Give a whole number from 2 to {MAX_BINS}.")
        scale = self.record.scale if round is None else self.record.scale.model_copy(update={"round": bool(round)})
        with opened(source, con, self.model, read=read) as rows:
            labelled = population(self.record, rows, target, bad, good, weight)
            return IntervalCard(*interval_card(self.record, rows, labelled, scale, max_bins), rows.paths)

    def __repr__(self) -> str:
        return boosted_text(self.record, self.model)


def from_booster(
    model: Any,
    *,
    scale: Scale | Mapping[str, Any] | None = None,
    bad: int = 1,
    rounds: Literal["best", "all"] | int | None = None,
    features: Sequence[str] | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
    reasons: Mapping[str, str] | None = None,
    missing: float | None = None,
    population_bad_rate: float | None = None,
) -> BoostedScorecard:
    """A trained XGBoost or LightGBM model (a Booster, its scikit-learn wrapper, or its saved file) as points.

    `bad` is the label, 1 or 0, that meant bad in training. `rounds` defaults to those that the model's own `predict`
    uses. `features` names the columns in the booster's order, `categories` lists a feature's categories in the order of
    their codes, `reasons` words its reason code, and `missing` is a number that marked gaps in training.
    """
    from scorecard_db.trees.importing import as_log_odds_of_bad, open_booster, read_booster

    chosen = unrounded_by_default(validated(Scale, {} if scale is None else scale, "scale="))
    if population_bad_rate is not None:
        chosen = validated(Scale, chosen.model_dump() | {"population_bad_rate": population_bad_rate}, "the options")
    saved = open_booster(model, missing)
    record = read_booster(saved, chosen, rounds=rounds, names=features, categories=categories, reasons=reasons)
    record = as_log_odds_of_bad(record, saved, bad)
    if saved.class_weight and chosen.population_bad_rate is None:
        warnings.warn(record.notices[0].message, ScorecardWarning, stacklevel=2)
    return BoostedScorecard(record, inputs=[Path(model)] if isinstance(model, str | os.PathLike) else [])


def boost(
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
    depth: int = 3,
    rounds: int | None = None,
    parameters: Mapping[str, Any] | None = None,
    max_rows: int = MAX_TEACHER_ROWS,
    seed: int = 0,
) -> BoostedScorecard:
    """Train XGBoost on a table, which is named as for `fit`.

    Without `rounds`, cross-validation chooses them. `parameters` are XGBoost's own. It reads at most `max_rows` rows.
    """
    from scorecard_db.training.boosting.fit import Growing, grow
    from scorecard_db.training.boosting.training_data import prepared

    given = {"depth": depth, "rounds": rounds, "parameters": parameters or {}, "max_rows": max_rows, "seed": seed}
    options = validated(Growing, given, "the options")
    import_extra("xgboost", "boost")
    with prepared(source, con, Roles.of(target, bad, good, weight, include, exclude), spec, "boosting") as task:
        return BoostedScorecard(grow(task, options), inputs=task.rows.paths)


def distill(
    source: object,
    *,
    target: str,
    unlabelled: object = None,
    alpha: float | Literal["auto"] = "auto",
    teacher: str | None = None,
    network: bool = True,
    validation: float = 0.25,
    bad: Any = None,
    good: Any = None,
    weight: str | None = None,
    include: Names = None,
    exclude: Names = None,
    con: object = None,
    spec: SpecLike = None,
    max_rows: int = MAX_TEACHER_ROWS,
    seed: int = 0,
) -> Scorecard:
    """An ordinary card, fitted to the labels and, `alpha` times as much, to a stronger model's probabilities.

    The teacher is XGBoost with a Wide & Deep `network` on top, or the column of probabilities that `teacher` names. It
    also guides the `unlabelled` rows, a second source. A trial run without the `validation` share of the labels chooses
    `alpha`, and `performance()` shows its teacher, student and plain card. The other options are those of `fit`.
    """
    from scorecard_db.training.boosting.training_data import prepared
    from scorecard_db.training.distillation import Distillation, distil

    given = {"alpha": alpha, "validation": validation, "network": network, "max_rows": max_rows, "seed": seed}
    options = validated(Distillation, given, "the options")
    if teacher is None:
        for module in ("xgboost", "jax", "optax") if network else ("xgboost",):
            import_extra(module, "distill" if network else "boost")
    roles = Roles.of(target, bad, good, weight, include, exclude)
    with prepared(source, con, roles, spec, "distillation", teacher) as task, task.beside(unlabelled) as others:
        return Scorecard(distil(task, others, options), inputs=[*task.rows.paths, *(others.paths if others else ())])


def infer_rejects(
    source: object,
    *,
    target: str,
    rejects: object,
    method: Literal["fuzzy", "parcelling"] = "fuzzy",
    worsening: float = 2.0,
    reject_share: float | None = None,
    bad: Any = None,
    good: Any = None,
    weight: str | None = None,
    include: Names = None,
    exclude: Names = None,
    con: object = None,
    spec: SpecLike = None,
) -> Scorecard:
    """An ordinary card, fitted to the accepted applicants in `source` and to `rejects`, whose outcomes it infers.

    A reject's odds of bad are taken to be `worsening` times those that the accepted rows' card gives it (`fuzzy`), or
    those of the accepted in its score band (`parcelling`). `reject_share` is the rejects' true share of the applicants.
    """
    from scorecard_db.training.boosting.training_data import prepared
    from scorecard_db.training.rejects import RejectInference, infer

    given = {"method": method, "worsening": worsening, "reject_share": reject_share}
    options = validated(RejectInference, given, "the options")
    roles = Roles.of(target, bad, good, weight, include, exclude)
    with prepared(source, con, roles, spec, "reject inference") as task, task.beside(rejects) as rejected:
        if rejected is None:
            raise ScorecardError("rejects= is None. Give the rejected applicants' rows, or use fit.")
        return Scorecard(infer(task, rejected, options), inputs=[*task.rows.paths, *rejected.paths])

"""The user's boosted model, and the two ways to make one. Each is a thin call to a lower layer."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from scorecard_db.api.scorecard import Scorecard
from scorecard_db.api.scorer import Scorer
from scorecard_db.documents import validated
from scorecard_db.errors import ScorecardError, ScorecardWarning, import_extra
from scorecard_db.limits import MAX_BINS, MAX_TEACHER_ROWS
from scorecard_db.model import tables
from scorecard_db.model.card import CardRecord
from scorecard_db.model.trees import TreesRecord, scale_for_trees
from scorecard_db.report.trees_text import boosted_text
from scorecard_db.roles import Names, Roles
from scorecard_db.spec import Scale
from scorecard_db.spec.file import SpecLike, read_spec
from scorecard_db.spec.reading import Reading
from scorecard_db.trees.tree_model import TreeModel

if TYPE_CHECKING:
    import pandas as pd

    from scorecard_db.training.boosting.additive import Additive


class IntervalCard(Scorecard):
    """A card made from trees, by `to_scorecard`. It is saved as an ordinary card, with these figures in its notices.

    Attributes:
        exact: Whether it gives the trees' own scores, before any rounding.
        variance_kept: The share of the variance of the trees' log-odds that the unrounded card keeps, on its rows.
    """

    def __init__(self, record: CardRecord, additive: "Additive", inputs: Sequence[Path]) -> None:
        super().__init__(record, inputs=inputs)
        self.exact, self.variance_kept, self._pairs = additive.exact, additive.variance_kept, additive.pairs

    def interactions(self) -> "pd.DataFrame":
        """List the pairs of variables whose interaction the card leaves out.

        Returns:
            A row a pair, largest first: `first`, `second`, and the `share` of the trees' variance that is lost with it.

        Example:
            >>> trees.to_scorecard(loans).interactions().head(3)
        """
        import pandas as pd

        rows = [(*pair, share) for pair, share in self._pairs.items()]
        return pd.DataFrame(rows, columns=["first", "second", "share"])


class BoostedScorecard(Scorer):
    """Boosted trees that score as a card does. A variable's points are its exact TreeSHAP value, scaled.

    `from_booster`, `boost` and `load` give one. Scoring needs neither XGBoost nor LightGBM.

    Example:
        >>> trees = sdb.boost(loans, target="bad")
        >>> trees.score(applications, points=True, reasons=2)
    """

    record: TreesRecord

    @cached_property
    def model(self) -> TreeModel:
        """The trees, as scoring and validation see them."""
        return TreeModel(self.record)

    @property
    def notices(self) -> list[str]:
        """What training or importing found that a person should look at."""
        return [notice.message for notice in self.record.notices]

    def performance(self) -> "pd.DataFrame":
        """Give the headline figures that `boost` measured.

        Returns:
            A row for the training rows and for each held-out sample. It is empty for an imported booster.

        Example:
            >>> sdb.boost(loans, target="bad", spec={"holdout": {"share": 0.3}}).performance()
        """
        return tables.performance_table(self.record)

    def dropped(self) -> "pd.DataFrame":
        """List the columns that `boost` kept from the trees, such as identifiers, dates and protected attributes.

        Returns:
            A row a column: `variable` and `reason`.

        Example:
            >>> trees.dropped()
        """
        return tables.dropped_table(self.record)

    def to_scorecard(
        self,
        source: object,
        *,
        con: object = None,
        read: Reading = None,
        target: str | None = None,
        bad: object = None,
        good: object = None,
        weight: str | None = None,
        max_bins: int = MAX_BINS,
        round: bool | None = None,
    ) -> IntervalCard:
        """Make the table of points per interval: exact if each tree uses one variable, and otherwise the nearest card.

        Args:
            source: The rows that the card is nearest on, is centred on and counts. If they are the table that `boost`
                split, the card keeps that hold-out.
            con: The connection that holds `source`, if it is a table's name.
            read: How to read a file, as in a spec's `[read]` table.
            target: A column of labels, which serve only the table's bad rates. By default, that of `boost`.
            bad: The bad label or labels, where they are not those of `boost`.
            good: The good label or labels, where rows with any other are to be left out.
            weight: A column of row weights. By default, that of `boost`.
            max_bins: Each variable's intervals are merged down to this many.
            round: Whether points are whole. By default, as the trees' are.

        Returns:
            A card, which also has `exact`, `variance_kept` and `interactions()`.

        Example:
            >>> card = trees.to_scorecard(loans, max_bins=8, round=True)
        """
        from scorecard_db.training.boosting.interval_card import interval_card
        from scorecard_db.validation.scored_rows import opened

        if not isinstance(max_bins, int) or not 2 <= max_bins <= MAX_BINS:
            raise ScorecardError(f"max_bins is {max_bins!r:.40}. Give a whole number from 2 to {MAX_BINS}.")
        scale = self.record.scale if round is None else self.record.scale.model_copy(update={"round": bool(round)})
        roles = Roles.of(target, bad, good, weight, None, None)
        with opened(source, con, self.model, read=read) as rows:
            return IntervalCard(*interval_card(self.record, rows, roles, scale, max_bins), rows.paths)

    def __repr__(self) -> str:
        return boosted_text(self.record, self.model)


def from_booster(
    model: object,
    *,
    scale: Scale | Mapping[str, object] | None = None,
    bad: int = 1,
    rounds: Literal["best", "all"] | int | None = None,
    features: Sequence[str] | None = None,
    categories: Mapping[str, Sequence[object]] | None = None,
    reasons: Mapping[str, str] | None = None,
    missing: float | None = None,
    population_bad_rate: float | None = None,
    baseline: object = None,
    weight: str | None = None,
    con: object = None,
    spec: SpecLike = None,
) -> BoostedScorecard:
    """Turn a trained XGBoost or LightGBM model into points, which SQL can score.

    Args:
        model: A Booster, its scikit-learn wrapper, or the path of the file that `save_model` wrote.
        scale: The keys of a spec's `[scale]` table. By default, 600 points at odds of 50:1, doubling every 20.
        bad: The label, 1 or 0, that meant bad in training.
        rounds: How many to use. By default, those that the model's own `predict` uses.
        features: The columns' names, in the model's order, where the model lacks them or has others.
        categories: For a feature, its categories in the order of their codes, where the model does not store them.
        reasons: For a feature, the wording of its reason code.
        missing: The number that marked a missing value for XGBoost. After training on a sparse matrix, it is 0.
        population_bad_rate: The true bad rate. It corrects a model that was trained with class weights or oversampling.
        baseline: Typical applicants. Reasons are measured from their mean points, and `stability` compares with them.
        weight: A column of row weights in `baseline`.
        con: The connection that holds `baseline`, if it is a table's name.
        spec: A spec, for its `[scale]`, `[reasons]` and `[read]` tables and its variables' reasons.

    Returns:
        A model that gives the booster's own probabilities, unless `population_bad_rate` moves them.

    Example:
        >>> trees = sdb.from_booster("lightgbm_model.txt", baseline="applications.parquet")
        >>> trees.to_sql("snowflake", source="applications", reasons=4)
    """
    from scorecard_db.trees.importing import as_log_odds_of_bad, open_booster, read_booster

    settings = read_spec(spec)
    chosen = scale_for_trees(settings.scale if scale is None else validated(Scale, scale, "scale="))
    if population_bad_rate is not None:
        chosen = validated(Scale, dict(chosen) | {"population_bad_rate": population_bad_rate}, "the options")
    if reasons is None:
        reasons = {name: each.wording(name) for name, each in settings.variables.items() if each.reason is not None}
    saved = open_booster(model, missing)
    record = read_booster(saved, chosen, rounds=rounds, names=features, categories=categories, reasons=reasons)
    record = as_log_odds_of_bad(record, saved, bad, rounds).model_copy(update={"spec": settings})
    if saved.class_weight and chosen.population_bad_rate is None:
        warnings.warn(record.notices[0].message, ScorecardWarning, stacklevel=2)
    paths = [Path(model)] if isinstance(model, str | os.PathLike) else []
    if baseline is None:
        if weight is not None or settings.reasons.cutoff is not None:
            raise ScorecardError("weight= and reasons.cutoff need rows. Give them as baseline= (--baseline).")
        return BoostedScorecard(record, inputs=paths)

    from scorecard_db.training.boosting.population import with_baseline
    from scorecard_db.validation.scored_rows import opened

    with opened(baseline, con, TreeModel(record), read=settings.read) as rows:
        return BoostedScorecard(with_baseline(record, rows, weight), inputs=[*paths, *rows.paths])


def boost(
    source: object,
    *,
    target: str,
    bad: object = None,
    good: object = None,
    weight: str | None = None,
    include: Names = None,
    exclude: Names = None,
    con: object = None,
    spec: SpecLike = None,
    depth: int = 3,
    rounds: int | None = None,
    parameters: Mapping[str, bool | int | float | str] | None = None,
    max_rows: int = MAX_TEACHER_ROWS,
    seed: int = 0,
) -> BoostedScorecard:
    """Train XGBoost on a table. It leaves off the columns that `fit` does, such as dates and protected attributes.

    Args:
        source: A path, a frame, or the name of a table on `con`.
        target: The column of labels.
        bad: The bad label or labels. A target of 0 and 1, or of booleans, needs none.
        good: The good label or labels, where rows with any other are to be left out.
        weight: A column of row weights.
        include: The only columns to use.
        exclude: Columns to leave out.
        con: A DuckDB or psycopg connection, or a SparkSession.
        spec: As for `fit`. The trees follow its hold-out, scale, reasons, protected columns and monotone shapes.
        depth: Of each tree. At 1, `to_scorecard` is exact.
        rounds: The number of trees. By default, cross-validation chooses it.
        parameters: XGBoost's own, such as `{"eta": 0.05}`.
        max_rows: The most rows to read into Python. A larger table is sampled.
        seed: The same seed and rows give the same trees.

    Returns:
        The trees, with a record of their training rows for `stability` and `report`.

    Example:
        >>> trees = sdb.boost("loans.csv", target="bad", spec={"holdout": {"share": 0.3}})
    """
    from scorecard_db.data.sources import Usage, open_source
    from scorecard_db.training.boosting.fit import BoostingOptions, train_trees

    given = {"depth": depth, "rounds": rounds, "parameters": parameters or {}, "max_rows": max_rows, "seed": seed}
    options = validated(BoostingOptions, given, "the options")
    import_extra("xgboost", "boost")
    settings, roles = read_spec(spec), Roles.of(target, bad, good, weight, include, exclude)
    with open_source(source, con=con, read=settings.read, usage=Usage.for_fitting(roles, settings)) as rows:
        # Trees list no special codes, so the special missing values of a SAS, SPSS or Stata file are plainly missing.
        plain = replace(rows, missing_codes={})
        return BoostedScorecard(train_trees(plain, roles, settings, options), inputs=rows.paths)

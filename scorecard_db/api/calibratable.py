"""From score to decision: what gives any model a calibrated probability and rating grades."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

from scorecard_db.api.measurable import Measurable
from scorecard_db.errors import ScorecardError
from scorecard_db.model import tables
from scorecard_db.roles import Roles
from scorecard_db.spec.reading import Reading

if TYPE_CHECKING:
    import pandas as pd

    from scorecard_db.data.sample import Sample
    from scorecard_db.model.card import CardRecord
    from scorecard_db.model.trees import TreesRecord


class Calibratable(Measurable):
    """These methods give a new model with the same scores, and leave this one as it is."""

    record: "CardRecord | TreesRecord"

    def calibrate(
        self,
        source: object,
        *,
        bad_rate: float | None = None,
        floor: float = 0,
        con: object = None,
        read: Reading = None,
        target: str | None = None,
        bad: Any = None,
        good: Any = None,
        weight: str | None = None,
    ) -> Self:
        """Tie the probability of bad to a long-run bad rate, or to recent labels.

        It replaces any earlier calibration. Grades keep their bounds on the probability, and so move with it.

        Args:
            source: Rows, named as for `fit`.
            bad_rate: The central tendency, which becomes the mean probability of these rows. They then need no labels.
                Without it, the level and the slope of the log-odds are fitted to their labels.
            floor: The lowest probability that any row gets, such as 0.0005.
            con: The connection that holds `source`, if it is a table's name.
            read: The keys of a spec's `[read]` table, for a file that leaves something open.
            target: The column of labels. It, `bad`, `good` and `weight` are those of the fit unless given here.
            bad: The bad label or labels.
            good: The good label or labels.
            weight: A column of row weights.

        Returns:
            The calibrated model. Its file records the method, the rows, and the mean probability before and after.

        Example:
            >>> calibrated = card.calibrate("applications.parquet", bad_rate=0.07, floor=0.0005)
        """
        from scorecard_db.validation.calibration import calibration, check_rates, scale_of

        scale_of(self.model)
        check_rates(bad_rate, floor)
        roles = Roles(target, bad, good, weight)
        with self._sample(source, con, read, roles, labelled=bad_rate is None) as sample:
            found = calibration(self.model, sample, bad_rate and float(bad_rate), float(floor))
        # The fit's log loss and Brier score were those of other probabilities.
        performance = tuple(each.ranking_only() for each in self.record.performance)
        return self._with({"calibration": found, "performance": performance}, sample)

    def with_grades(
        self,
        grades: Mapping[str, float] | int,
        source: object = None,
        *,
        con: object = None,
        read: Reading = None,
        target: str | None = None,
        bad: Any = None,
        good: Any = None,
        weight: str | None = None,
    ) -> Self:
        """Add a `grade` to the results, in Python, SQL and PMML alike.

        Args:
            grades: A master scale, as each grade's upper bound on the probability of bad. Bounds are inclusive, and
                the last is 1. Or a number of grades to find from `source`, which are named A, B, ... from the safest.
            source: Labelled rows, to find grades from. The other options say how to read them, as for `calibrate`.

        Returns:
            The graded model. `master_scale()` shows its grades.

        Example:
            >>> card.with_grades({"A": 0.01, "B": 0.05, "C": 1})
            >>> card.with_grades(7, "loans.parquet")
        """
        from scorecard_db.validation.calibration import found_master_scale, given_master_scale, scale_of

        scale_of(self.model)
        if isinstance(grades, Mapping):
            return self._with({"master_scale": given_master_scale(self.model, grades)})
        if not isinstance(grades, Integral) or source is None:
            raise ScorecardError(
                'give the bounds, as in with_grades({"A": 0.01, "B": 1}), or a number of grades and labelled rows to '
                "find them from, as in with_grades(7, loans)."
            )
        with self._sample(source, con, read, Roles(target, bad, good, weight), labelled=True) as sample:
            return self._with({"master_scale": found_master_scale(self.model, sample, int(grades))}, sample)

    def master_scale(self) -> "pd.DataFrame":
        """The rating grades, safest first.

        Returns:
            A row a grade: `grade`, `max_probability`, and `worst_score`, the riskiest score that is still in it.
            It has no rows before `with_grades`.

        Example:
            >>> card.with_grades(7, loans).master_scale()
        """
        return tables.master_scale_table(self.model)

    def _with(self, changes: Mapping[str, Any], sample: "Sample | None" = None) -> Self:
        """A copy whose record has these changes, which were found from `sample`."""
        changed = copy.copy(self)
        changed.record = self.record.model_copy(update=changes)
        changed._made_from = [*self._made_from, *(path.absolute() for path in (sample.given.paths if sample else ()))]
        vars(changed).pop("model", None)
        return changed

    @contextmanager
    def _sample(
        self, source: object, con: object, read: Reading, roles: Roles, *, labelled: bool
    ) -> Iterator["Sample"]:
        from scorecard_db.data.sample import Sample
        from scorecard_db.validation.scored_rows import opened, target_of

        with opened(source, con, self.model, read=read, also=[roles.target, roles.weight]) as rows:
            if not labelled:
                yield Sample.unlabelled(rows, self.model.record.target, roles.weight)
            elif (target := target_of(self.model, rows, roles)) and rows.has(target.name):
                yield Sample.for_validation(rows, target)
            else:
                raise ScorecardError(
                    f"this needs labels, and {rows.description} has none{f' in {target.name!r}' if target else ''}. "
                    "Name their column with target= (--target). Without labels, give bad_rate= to calibrate, and the "
                    "bounds for grades."
                )

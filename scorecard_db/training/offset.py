"""An offset: a column of log-odds that the fit takes as given, so that the card corrects an earlier score."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.binner import Draft
from scorecard_db.binning.derived import all_candidates
from scorecard_db.data.sample import Sample
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import Characteristic
from scorecard_db.numerics.design import AllRows, Design, Effects, Gradient
from scorecard_db.numerics.fitting import Fitter
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.numerics.quadratic import Quadratic
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.spec.options import Binning, Selection
from scorecard_db.training.builder import characteristic, with_bin_fields, with_points

LARGEST_LOG_ODDS = 30


def offset_draft(sample: Sample, roles: Roles, spec: Spec) -> Draft:
    """The offset is coded as a number that keeps its value, as every number is under `raw`."""
    alone = spec.model_copy(update={"constraints": (), "selection": Selection(), "binning": Binning()})
    candidates, unusable = all_candidates(sample, replace(roles, include=(str(spec.offset),), exclude=()), alone)
    if not candidates or candidates[0].is_categorical or candidates[0].column.value_type != "number":
        why = next(iter(unusable.values()), "it does not hold numbers")
        raise ScorecardError(f"{spec.offset!r} cannot be the offset: {why}. Name a column of log-odds of bad.")
    return Draft(candidates[0], candidates[0].bins(finite_only=True), standardise=(0.0, 1.0))


def with_offset(fitter: Fitter, all_rows: AllRows, offset: BinnedVariable) -> Fitter:
    """A fitter whose every margin includes the offset."""
    if lacking := round(offset.counts.rows[1:].sum()):
        raise ScorecardError(
            f"the offset {offset.name!r} is missing or a special code in {lacking:,} rows. Give each a value."
        )
    values = fitter.patterns.values[offset.column]
    if (largest := float(np.abs(values).max())) > LARGEST_LOG_ODDS:
        raise ScorecardError(
            f"the offset {offset.name!r} reaches {largest:g}, so it is not in log-odds. For a score, give "
            "-(score - points) x ln(2) / pdo - ln(odds)."
        )
    if offset.moments and offset.moments.covariance < 0:
        raise ScorecardError(f"the offset {offset.name!r} falls as risk rises. It must be log-odds of bad: negate it.")
    patterns, rows = fitter.patterns.with_offset(values), _OffsetRows(all_rows, offset)
    start = fitter.null_intercept - float(patterns.share @ values)
    null = Fitter(patterns, rows, "sqp", start).estimate(Design([]))
    return Fitter(patterns, rows, fitter.method, float(null.x[0]))


def offset_characteristic(offset: BinnedVariable, patterns: Patterns, points_per_weight: float) -> Characteristic:
    """Its points are proportional to its value and average zero. A missing value scores as the riskiest one seen."""
    plain = characteristic(
        offset.name, offset.bins, offset.counts, offset.options, rows_per_weight=offset.rows.rows_per_weight
    )
    weights = np.full(len(offset.count), float(patterns.values[offset.column].max()))
    weights[0] = 0
    weights -= mean_offset(offset)
    scored = with_points(plain, weights, points_per_weight * weights)
    line = {"slope": points_per_weight, "mean_points": 0.0, "baseline": 0.0}
    treated = with_bin_fields(scored, treatment=["fit", *["worst"] * (len(weights) - 1)])
    return treated.model_copy(update=line | {"expression": offset.candidate.column.expression})


def mean_offset(offset: BinnedVariable) -> float:
    return round(float(offset.moments.mean), 9) if offset.moments else 0.0


def plus_offset(effects: Effects, offset: BinnedVariable | None) -> Effects:
    if offset is None:
        return effects
    return effects._replace(columns=effects.columns | {offset.column: np.append(np.zeros(len(offset.count)), 1.0)})


@dataclass(frozen=True)
class _OffsetRows:
    rows: AllRows
    offset: BinnedVariable

    def gradient(self, effects: Effects, columns: Iterable[int]) -> Gradient:
        return self.rows.gradient(plus_offset(effects, self.offset), columns)

    def quadratic(self, design: Design, effects: Effects) -> Quadratic:
        return self.rows.quadratic(design, plus_offset(effects, self.offset))

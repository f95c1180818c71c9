"""Calibrating a frozen model to a bad rate or to recent labels, and finding its rating grades."""

from collections.abc import Mapping
from numbers import Real
from string import ascii_uppercase

import numpy as np

from scorecard_db.data.sample import Sample
from scorecard_db.documents import validated
from scorecard_db.errors import ScorecardError
from scorecard_db.model.base import Model
from scorecard_db.model.calibration import Calibration, MasterScale, ProbabilityCurve
from scorecard_db.numerics.calibrating import level_and_slope, shift_to_mean
from scorecard_db.numerics.grading import best_grades, largest_share, round_number_between
from scorecard_db.numerics.score_counts import ScoreCounts
from scorecard_db.scoring.query import curve_sql
from scorecard_db.spec import Scale
from scorecard_db.validation.score_levels import ScoreLevels
from scorecard_db.validation.scored_rows import expression

_LEAST_SLOPE = 1e-3


def scale_of(model: Model) -> Scale:
    if model.scale is None:
        raise ScorecardError('calibration and grades are of a probability, and a card of loss = "linear" has none.')
    return model.scale


def check_rates(bad_rate: object, floor: object) -> None:
    if not (isinstance(floor, Real) and 0 <= float(floor) < 1):
        raise ScorecardError(f"floor= (--floor) is {floor!r:.40}. Give a probability, such as 0.0005 for 0.05%.")
    if bad_rate is not None and not (isinstance(bad_rate, Real) and float(floor) < float(bad_rate) < 1):
        raise ScorecardError(
            f"bad_rate= (--bad-rate) is {bad_rate!r:.40}. Give a share between {floor:g} and 1, such as 0.07 for 7%."
        )


def calibration(model: Model, sample: Sample, bad_rate: float | None, floor: float) -> Calibration:
    """To the central tendency `bad_rate`, or without one to the sample's labels. It starts from the model's scale."""
    scale, dialect = scale_of(model), sample.given.engine.dialect
    levels, counts = _counted(model, sample)
    log_odds = (counts.score / counts.count - scale.offset) / scale.factor

    def sum_of(*factors: str) -> float:
        return float(levels.sums([expression("product", dialect)(factors)])[0].sum())

    def mean_probability(curve: ProbabilityCurve) -> float:
        return sum_of("t.w", curve_sql(curve, levels.score, dialect)) / float(counts.count.sum())

    def calibrated(shift: float, slope: float = 1) -> ProbabilityCurve:
        return ProbabilityCurve.of(scale, shift, slope, floor)

    if bad_rate is None:
        of_bads = (sum_of("t.bad", levels.score) - scale.offset * float(counts.bad.sum())) / scale.factor
        shift, slope = _fitted_line(level_and_slope(log_odds, counts.count, counts.bad, of_bads), sample)
    else:
        shift, slope = shift_to_mean(log_odds, counts.count, bad_rate, floor), 1.0
        if (counts.low < counts.high).any():
            # Neighbouring scores came back pooled, which misses the mean by a little. Aim off by as much.
            aim = bad_rate**2 / mean_probability(calibrated(shift))
            shift = shift_to_mean(log_odds, counts.count, aim, floor) if floor < aim < 1 else shift
    return Calibration(
        method="level and slope" if bad_rate is None else "central tendency",
        shift=shift,
        slope=slope,
        floor=floor,
        source=sample.given.description,
        rows=int(counts.rows.sum()),
        mean_before=mean_probability(ProbabilityCurve.of(scale)),
        mean_after=mean_probability(calibrated(shift, slope)),
    )


def given_master_scale(model: Model, bounds: Mapping[str, float]) -> MasterScale:
    """The lender's own grades, in any order, each with its upper bound on the probability."""
    scale_of(model)
    for name, upper in bounds.items():
        if not (isinstance(upper, Real) and 0 < float(upper) <= 1):
            raise ScorecardError(
                f"the bound of grade {name!r} is {upper!r:.40}. Give a probability above 0 and up to 1: 0.05 for 5%."
            )
    grades = [{"name": str(name), "upper": bounds[name]} for name in sorted(bounds, key=bounds.__getitem__)]
    return validated(MasterScale, {"grades": grades}, "the master scale")


def found_master_scale(model: Model, sample: Sample, number: int) -> MasterScale:
    """Find `number` grades, named A, B, ... from the safest, whose bad rates in the sample rise distinctly."""
    if not 2 <= number <= len(ascii_uppercase):
        raise ScorecardError(f"{number} grades were asked for. Ask for 2 to {len(ascii_uppercase)}, or give bounds.")
    curve, (_, counts) = ProbabilityCurve.after(scale_of(model), model.record.calibration), _counted(model, sample)
    order = counts.safest_first
    lowest, highest = np.sort([curve.at(counts.low[order]), curve.at(counts.high[order])], axis=0)
    # Scores on the floor have one probability, so no bound can part them.
    parted = np.flatnonzero(np.append(True, lowest[1:] > highest[:-1]))
    rows_per_weight = float(counts.total().effective_rows[0] / counts.count.sum())
    count, bad = (np.add.reduceat(sums[order], parted) * rows_per_weight for sums in (counts.count, counts.bad))
    if (starts := best_grades(count, bad, number)) is None:
        fewer = next((each for each in range(number - 1, 1, -1) if best_grades(count, bad, each) is not None), None)
        raise ScorecardError(
            f"{sample.given.description} does not support {number} grades whose bad rates rise distinctly, with at "
            f"most {largest_share(number):.0%} of the rows in each. "
            + (f"Ask for {fewer}, or give the bounds." if fewer else "Give more rows, or the bounds.")
        )
    bounds = [round_number_between(float(highest[at - 1]), float(lowest[at])) for at in parted[starts[1:]]]
    found = given_master_scale(model, dict(zip(ascii_uppercase, [*bounds, 1.0], strict=False)))
    return found.model_copy(update={"source": sample.given.description})


def _counted(model: Model, sample: Sample) -> tuple[ScoreLevels, ScoreCounts]:
    levels = ScoreLevels.gather(model, sample)
    if (counts := levels.counts().get(0)) is None:
        raise ScorecardError(f"{sample.given.description} has no rows{' with a label' * sample.has_labels}.")
    return levels, counts


def _fitted_line(line: tuple[float, float] | None, sample: Sample) -> tuple[float, float]:
    remedy = "Give more rows, or calibrate the level alone with bad_rate= (--bad-rate)."
    if line is None:
        raise ScorecardError(
            f"the scores of the goods and the bads in {sample.given.description} do not overlap, so they give no "
            f"slope. {remedy}"
        )
    if line[1] < _LEAST_SLOPE:
        raise ScorecardError(
            f"in {sample.given.description}, risk does not follow the score: the slope is {line[1]:.2g}. "
            f"Check the labels. {remedy}"
        )
    return line

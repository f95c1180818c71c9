"""The tests of a rating system's grades, as in section 2.5 of the ECB's instructions for validation reports (2019)."""

import math

import numpy as np
import pandas as pd

from scorecard_db.model.base import Model
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.metrics import Discrimination, discrimination, ratio
from scorecard_db.numerics.score_counts import ScoreCounts
from scorecard_db.validation.bands import calibration
from scorecard_db.validation.training_bins import training_grades


def grade_table(model: Model, counts: ScoreCounts) -> pd.DataFrame:
    """A row a grade, safest first, with the Jeffreys test of its mean probability."""
    grades, then = _by_grade(model, counts), training_grades(model)
    columns = {"grade": list(model.grade_bounds), "count": grades.count, "bad": grades.bad}
    columns |= calibration(grades, model.loss)
    columns |= {"rows": grades.rows.astype(int), "share": grades.count / grades.count.sum()}
    return pd.DataFrame(columns | {"training_share": np.nan if then is None else then.share})


def grade_tests(model: Model, counts: ScoreCounts) -> pd.DataFrame:
    """A row a test of all the grades: its figure now and in training, and a p-value that is small if it is worse."""
    from scipy.special import ndtr

    grades, then, size = _by_grade(model, counts), training_grades(model), len(model.grade_bounds)
    level = {name: float(values[0]) for name, values in calibration(counts.total(), model.loss).items()}
    now = discrimination(grades.bad, grades.good, (grades.bad_squares, grades.squares - grades.bad_squares))
    labelled = model.record.target and model.record.target.name
    before = discrimination(then.bad, then.good) if then and labelled else Discrimination()
    cv, cv_then = _variation(grades.count), _variation(then.count) if then else math.nan
    ranking = float(ratio(before.auc - now.auc, now.auc_error))
    crowding = float(ratio(math.sqrt(size - 1) * (cv - cv_then), math.sqrt(cv**2 * (0.5 + cv**2))))
    rate_then = then.bad.sum() / then.count.sum() if then and labelled else math.nan
    rows = [
        ("calibration", "bad rate", level["observed"], rate_then, math.nan, level["p_value"]),
        ("ranking", "AUC of the grades", now.auc, before.auc, ranking, ndtr(-ranking)),
        ("concentration", "coefficient of variation", cv, cv_then, crowding, ndtr(-crowding)),
        ("concentration", "Herfindahl index", _herfindahl(cv, size), _herfindahl(cv_then, size), math.nan, math.nan),
    ]
    return pd.DataFrame(rows, columns=["test", "figure", "value", "training", "statistic", "p_value"])


def _by_grade(model: Model, counts: ScoreCounts) -> ScoreCounts:
    return counts.grouped(model.grade_positions(counts.low), len(model.grade_bounds))


def _variation(counts: Floats) -> float:
    """The coefficient of variation of the grades' shares."""
    return math.sqrt(len(counts) * ((counts / counts.sum() - 1 / len(counts)) ** 2).sum())


def _herfindahl(variation: float, grades: int) -> float:
    """0 where the grades are equally full, and 1 where one grade has every row."""
    return 1 + float(ratio(math.log((variation**2 + 1) / grades), math.log(grades)))

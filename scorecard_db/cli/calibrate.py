"""`scorecard-db calibrate` and `grade`."""

from pathlib import Path
from typing import Annotated

import typer

from scorecard_db.cli import common
from scorecard_db.cli.common import Bad, CardFile, Data, DataOptions, Good, Weight, option
from scorecard_db.errors import ScorecardError

Out = Annotated[Path, typer.Option(help="The new card file.", metavar="FILE")]
Target = Annotated[str | None, option("The labels, if not in the fit's column.", "COLUMN")]


@common.with_option_groups
def calibrate(
    card: CardFile,
    data: Data,
    out: Out,
    options: DataOptions,
    bad_rate: Annotated[float | None, option("The mean probability to reach. It needs no labels.", "SHARE")] = None,
    floor: Annotated[float, option("The lowest probability, such as 0.0005.", "SHARE")] = 0,
    target: Target = None,
    bad: Bad = None,
    good: Good = None,
    weight: Weight = None,
) -> None:
    """Tie the probability to a long-run bad rate, or fit its level and slope to labels. Scores stay as they are."""
    from scorecard_db import load

    model = load(card)
    with options.open(data) as rows:
        model = model.calibrate(rows, bad_rate=bad_rate, floor=floor, target=target, bad=bad, good=good, weight=weight)
    model.save(out)
    print(model.record.calibration)
    common.say(f"Saved the calibrated model to {out}")


@common.with_option_groups
def grade(
    card: CardFile,
    out: Out,
    options: DataOptions,
    data: Annotated[str | None, typer.Argument(help="Labelled rows, to find grades from.", metavar="[DATA]")] = None,
    grades: Annotated[int | None, option("How many grades to find from DATA.", "N")] = None,
    bounds: Annotated[list[str] | None, option("Each grade's highest probability.", "A=0.01,B=0.05,C=1")] = None,
    target: Target = None,
    bad: Bad = None,
    good: Good = None,
    weight: Weight = None,
) -> None:
    """Give the results a rating grade, from your master scale or from one found in the rows."""
    from scorecard_db import load

    model = load(card)
    if bounds and data is None and grades is None:
        model = model.with_grades(_master_scale(common.names(bounds) or []))
    elif data is not None and grades is not None and not bounds:
        with options.open(data) as rows:
            model = model.with_grades(grades, rows, target=target, bad=bad, good=good, weight=weight)
    else:
        raise ScorecardError("give either --bounds A=0.01,B=0.05,C=1, or DATA and a number of --grades to find.")
    model.save(out)
    common.print_frame(model.master_scale())
    common.say(f"Saved the graded model to {out}")


def _master_scale(pairs: list[str]) -> dict[str, float]:
    try:
        bounds = {name.strip(): float(upper) for name, upper in (pair.rsplit("=", 1) for pair in pairs)}
    except ValueError as error:
        raise ScorecardError(f"--bounds is {','.join(pairs)!r}. Write it as A=0.01,B=0.05,C=1.") from error
    if len(bounds) < len(pairs):
        raise ScorecardError("--bounds names a grade twice.")
    return bounds

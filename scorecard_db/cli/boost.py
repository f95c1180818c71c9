"""`scorecard-db boost`, `intervals`, `distill` and `rejects`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scorecard_db.cli.common import (
    Bad,
    ColumnOptions,
    Data,
    DataOptions,
    Good,
    HoldoutOptions,
    SpecFile,
    TargetName,
    Weight,
    names,
    option,
    say,
    with_option_groups,
)
from scorecard_db.cli.show import print_card
from scorecard_db.errors import ScorecardError
from scorecard_db.files import check_output, read_text
from scorecard_db.limits import MAX_BINS, MAX_SPEC_BYTES, MAX_TEACHER_ROWS

if TYPE_CHECKING:
    from scorecard_db.api.boosted import BoostedScorecard
    from scorecard_db.api.scorecard import Scorecard
    from scorecard_db.data.sources import Source
    from scorecard_db.spec import Spec

_TRAINING, _READING = "Training from a table", "Reading a trained model"

Out = Annotated[Path | None, option("Where to save the result. Without it, the result is only shown.", "FILE")]


@with_option_groups
def boost(
    data: Annotated[
        str, typer.Argument(help="XGBoost's or LightGBM's file; or with --target, the rows.", metavar="MODEL_OR_DATA")
    ],
    columns: ColumnOptions,
    held_out: HoldoutOptions,
    options: DataOptions,
    out: Out = None,
    spec: SpecFile = None,
    rounds: Annotated[str | None, option("How many. For a trained model, also best or all.", "N")] = None,
    target: Annotated[str | None, option("The column to predict.", "COLUMN", _TRAINING)] = None,
    depth: Annotated[int | None, option("Of each tree; 3 by default. 1 gives an exact card.", "N", _TRAINING)] = None,
    set: Annotated[list[str] | None, option("A parameter of XGBoost.", "KEY=VALUE", _TRAINING)] = None,
    max_rows: Annotated[int, option("The most rows that XGBoost reads.", "N", _TRAINING)] = MAX_TEACHER_ROWS,
    seed: Annotated[int, option("The same seed and rows give the same trees.", "N", _TRAINING)] = 0,
    features: Annotated[list[str] | None, option("The columns, in the model's order.", "A,B", _READING)] = None,
    categories: Annotated[Path | None, option("JSON: each feature's categories, by code.", "FILE", _READING)] = None,
    missing: Annotated[float | None, option("The number that marked missing values.", "X", _READING)] = None,
    population_bad_rate: Annotated[
        float | None, option("The true bad rate, after class weights or oversampling.", "RATE", _READING)
    ] = None,
    baseline: Annotated[str | None, option("Typical applicants, for reasons and monitoring.", "DATA", _READING)] = None,
) -> None:
    """Turn an XGBoost or LightGBM model into points per variable, or train one from a table."""
    from scorecard_db.api import boosted

    for_a_table = vars(columns) | vars(held_out) | {"bad": None, "weight": None, "depth": depth, "set": set}
    for_a_model: dict[str, Any] = {"features": features, "categories": categories, "missing": missing}
    for_a_model |= {"population_bad_rate": population_bad_rate, "baseline": baseline}
    if stray := [name for name, given in (for_a_model if target else for_a_table).items() if given is not None]:
        remedy = "Leave it out, or --target." if target else "To train, name the column to predict with --target."
        raise ScorecardError(
            f"--{stray[0].replace('_', '-')} is for {'a trained model' if target else 'a table'}. {remedy}"
        )
    count: Any = int(rounds) if rounds and rounds.isdecimal() else rounds
    if target:
        given = {"rounds": count, "parameters": _parameters(set or []), "max_rows": max_rows, "seed": seed}
        given |= {"target": target, "depth": 3 if depth is None else depth} | columns.keywords()
        with options.for_fitting(data, spec, out) as (rows, settings):
            model = boosted.boost(rows, **given, spec=held_out.over(settings))
    else:
        given = for_a_model | {"rounds": count, "features": names(features), "weight": columns.weight}
        model = _read_model(data, options, spec, out, columns.bad, given)
    if out:
        model.save(out)
    print(model)
    say(f"Saved the model in {out}" if out else "Not saved: name a file with --out.")


@with_option_groups
def intervals(
    model: Annotated[Path, typer.Argument(help="A model file, as boost writes.", metavar="MODEL")],
    data: Data,
    options: DataOptions,
    out: Out = None,
    target: Annotated[str | None, option("Labels, for the table's bad rates.", "COLUMN")] = None,
    bad: Bad = None,
    good: Good = None,
    weight: Weight = None,
    max_bins: Annotated[int, typer.Option(help="Merge a variable's intervals down to this.", metavar="N")] = MAX_BINS,
    round: Annotated[bool, typer.Option("--round", help="Whole points.")] = False,
) -> None:
    """Make a boosted model's table of points per interval: exact for stumps, and otherwise the nearest card."""
    from scorecard_db.api.boosted import BoostedScorecard
    from scorecard_db.api.loading import load

    trees = load(model)
    if not isinstance(trees, BoostedScorecard):
        raise ScorecardError(f"{str(model)!r} is a card already. Print its table with show.")
    if out:
        check_output(out, [model])
    with options.for_fitting(data, None, out) as (rows, _):
        card = trees.to_scorecard(
            rows, target=target, bad=bad, good=good, weight=weight, max_bins=max_bins, round=round or None
        )
    _deliver(card, out)


@with_option_groups
def distill(
    data: Data,
    target: TargetName,
    columns: ColumnOptions,
    held_out: HoldoutOptions,
    options: DataOptions,
    out: Out = None,
    unlabelled: Annotated[str | None, option("More rows, which the teacher alone guides.", "DATA")] = None,
    alpha: Annotated[float | None, option("The teacher's weight against the labels. Chosen by default.", "X")] = None,
    teacher: Annotated[str | None, option("A column of probabilities to learn from instead.", "COLUMN")] = None,
    network: Annotated[bool, typer.Option(hidden=True)] = False,
    validation: Annotated[float | None, option("The labels that a trial run holds out; 0.25.", "SHARE")] = None,
    spec: SpecFile = None,
    max_rows: Annotated[int | None, option("The most rows that the teacher reads; 200,000.", "N")] = None,
    seed: Annotated[int | None, option("The same seed and rows give the same result.", "N")] = None,
) -> None:
    """Fit a scorecard that a stronger model teaches."""
    from scorecard_db.api import taught

    with options.for_fitting(data, spec, out) as (rows, settings), _beside(rows, settings, unlabelled, out) as others:
        card = taught.distill(
            rows,
            target=target,
            **columns.keywords(),
            unlabelled=others,
            alpha=alpha,
            teacher=teacher,
            network=network,
            validation=validation,
            spec=held_out.over(settings),
            max_rows=max_rows,
            seed=seed,
        )
    _deliver(card, out)


@with_option_groups
def rejects(
    data: Annotated[str, typer.Argument(help="The accepted applicants, with their outcomes.", metavar="ACCEPTED")],
    rejected: Annotated[str, typer.Argument(help="The rejected applicants.", metavar="REJECTED")],
    target: TargetName,
    columns: ColumnOptions,
    held_out: HoldoutOptions,
    options: DataOptions,
    out: Out = None,
    method: Annotated[str | None, option("How their outcomes are inferred; fuzzy.", "fuzzy|parcelling")] = None,
    worsening: Annotated[float | None, option("Their odds of bad, over those of the accepted; 2.", "X")] = None,
    reject_share: Annotated[float | None, option("Their share of all applicants, if sampled.", "SHARE")] = None,
    spec: SpecFile = None,
) -> None:
    """Fit a scorecard to accepted and rejected applicants, by reject inference."""
    from scorecard_db.api import taught

    given: dict[str, Any] = {"method": method, "worsening": worsening, "reject_share": reject_share}
    with options.for_fitting(data, spec, out) as (rows, settings), _beside(rows, settings, rejected, out) as others:
        card = taught.infer_rejects(
            rows, target=target, **columns.keywords(), **given, rejects=others, spec=held_out.over(settings)
        )
    _deliver(card, out)


def _read_model(
    path: str, options: DataOptions, spec: Path | None, out: Path | None, bad: list[str] | None, given: dict[str, Any]
) -> "BoostedScorecard":
    """`given` has the options of `from_booster`, with the names of files for `categories` and `baseline`."""
    from scorecard_db.api.boosted import from_booster
    from scorecard_db.documents import parse_json
    from scorecard_db.spec.file import read_spec, spec_files

    if bad not in (None, ["0"], ["1"]):
        raise ScorecardError("for a trained model, --bad is 1 or 0: the label that meant bad in training.")
    settings, categories = read_spec(spec), given["categories"]
    if out:
        check_output(out, [path, *spec_files(spec), *filter(None, [categories])])
    if categories:
        text = read_text(categories, "categories file", MAX_SPEC_BYTES)
        given["categories"] = parse_json(text, f"the file {str(categories)!r}")
    with options.open(given["baseline"], settings.read) if given["baseline"] else nullcontext() as rows:
        given["baseline"] = rows
        return from_booster(path, **given, bad=int(bad[0]) if bad else 1, spec=settings)


@contextmanager
def _beside(rows: "Source", settings: "Spec", data: str | None, out: Path | None) -> Iterator["Source | None"]:
    """A second source on the same engine, which the output may not replace."""
    from scorecard_db.data.sources import open_source

    with nullcontext() if data is None else open_source(data, con=rows.engine, read=settings.read) as others:
        if out and others:
            check_output(out, others.paths)
        yield others


def _parameters(settings: list[str]) -> dict[str, str]:
    """XGBoost reads its parameters from text."""
    if wrong := [each for each in settings if "=" not in each]:
        raise ScorecardError(f"--set is {wrong[0]!r}. Write KEY=VALUE, such as eta=0.05.")
    return {key.strip(): value.strip() for key, _, value in (each.partition("=") for each in settings)}


def _deliver(card: "Scorecard", out: Path | None) -> None:
    if out:
        card.save(out)
    print_card(card)
    say(f"Saved the card in {out}" if out else "Not saved: name a file with --out.")

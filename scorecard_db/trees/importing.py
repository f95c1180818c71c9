"""A model that XGBoost or LightGBM trained, as our own record of trees."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from scorecard_db.documents import parse_json, validated, within_nesting
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.files import read_bytes
from scorecard_db.limits import MAX_CARD_BYTES, MAX_TREE_NODES
from scorecard_db.model.card import Notice
from scorecard_db.model.trees import Feature, Split, TreesRecord
from scorecard_db.spec import Scale
from scorecard_db.trees.lightgbm_import import LightgbmBooster
from scorecard_db.trees.saved_booster import SavedBooster
from scorecard_db.trees.self_check import check_against_booster
from scorecard_db.trees.ubjson import parse_ubjson
from scorecard_db.trees.xgboost_import import XgboostBooster

Rounds = Literal["best", "all"] | int | None


def open_booster(model: Any, missing: float | None = None) -> SavedBooster:
    """A Booster, a scikit-learn wrapper, a saved file of either library, or XGBoost's JSON as a dict."""
    saved: SavedBooster
    if isinstance(model, str | os.PathLike):
        saved = _open_file(model, missing)
    elif isinstance(model, Mapping):
        saved = XgboostBooster(within_nesting(dict(model), "the booster"), "the booster", missing)
    elif hasattr(model, "get_booster") or hasattr(model, "save_raw"):
        saved = XgboostBooster.of(model, missing)
    elif hasattr(type(model), "booster_") or hasattr(type(model), "model_to_string"):
        saved = LightgbmBooster.of(model)
    else:
        raise ScorecardError(
            f"a {type(model).__name__} is not an XGBoost or LightGBM model. "
            "Pass a Booster, a classifier, or the file that save_model wrote."
        )
    if missing is not None and isinstance(saved, LightgbmBooster):
        raise ScorecardError("a LightGBM model records which values are missing. Leave out missing= (--missing).")
    if saved.node_count > MAX_TREE_NODES:
        raise ScorecardError(
            f"{saved.what} has {saved.node_count:,} nodes, and the limit is {MAX_TREE_NODES:,}. "
            "Train fewer or shallower trees."
        )
    return saved


def read_booster(
    saved: SavedBooster,
    scale: Scale,
    *,
    rounds: Rounds = None,
    names: Sequence[str] | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
    reasons: Mapping[str, str] | None = None,
) -> TreesRecord:
    """Trees that add up to the booster's own log-odds of the label 1. The options are those of `from_booster`."""
    used = _rounds_used(saved, rounds)
    trees = saved.trees(used)
    splits = list(dict.fromkeys(split for tree in trees for split in tree.splits if split))
    features, recoded = _features(saved, splits, _names(saved, names), categories or {}, reasons or {})
    document = {
        "features": features,
        "trees": [vars(tree) | {"splits": [split and recoded[split] for split in tree.splits]} for tree in trees],
        "base_margin": saved.base_margin,
        "scale": scale,
        "provenance": saved.provenance,
    }
    record = validated(TreesRecord, document, saved.what)
    if saved.live is not None:
        check_against_booster(record, saved, used)
    return record


def as_log_odds_of_bad(record: TreesRecord, saved: SavedBooster, bad: int, rounds: Rounds) -> TreesRecord:
    """The imported trees, turned round if the label 0 meant bad, and moved to the scale's population bad rate."""
    if bad not in (0, 1):
        raise ScorecardError(
            f"bad= is {bad!r:.40}. Give 1 or 0: the label that meant bad when the booster was trained."
        )
    sign, shift, notices = 1 if bad else -1, 0.0, []
    if population := record.scale.population_bad_rate:
        trained = saved.training_rate(_rounds_used(saved, rounds))
        if trained is None or not 0 < trained < 1:
            raise ScorecardError(
                f"{saved.what} does not show the bad rate that it was trained on, so population_bad_rate cannot "
                "correct it. Leave that out, and calibrate the model on rows."
            )
        trained = trained if bad else 1 - trained
        shift = math.log(population / (1 - population) * (1 - trained) / trained)
        notices.append(
            f"The booster was fitted to a weighted bad rate of about {trained:.1%}, as its trees show. "
            f"The base points are corrected to the population's {population:.2%}."
        )
    elif saved.class_weight:
        notices.append(
            f"The booster was trained with {saved.class_weight}, so its probabilities, and the odds of the scale, are "
            "not those of the applicants. Give population_bad_rate (--population-bad-rate) to correct them."
        )
    trees = tuple(
        tree.model_copy(update={"values": tuple(sign * each for each in tree.values)}) for tree in record.trees
    )
    changes = {"trees": trees, "base_margin": sign * record.base_margin + shift}
    return record.model_copy(update=changes | {"notices": tuple(Notice(message=message) for message in notices)})


def _open_file(path: str | os.PathLike[str], missing: float | None) -> SavedBooster:
    """Its first bytes tell the format, since both libraries save under any ending."""
    what = f"the booster file {os.fspath(path)!r}"
    content = read_bytes(path, "booster file", MAX_CARD_BYTES)
    refusal = ScorecardError(
        f"{what} is not a trained model as save_model writes it: XGBoost's JSON or UBJSON, or LightGBM's text. "
        "If it is a pickle or an older format, load it and pass the model. To train on a table, name its --target."
    )
    try:
        if content.startswith(b"{L"):
            return XgboostBooster(parse_ubjson(content), what, missing)
        text = content.decode("utf-8-sig").lstrip()
    except ValueError as error:
        raise refusal from error
    if text.startswith(("tree\n", "tree\r\n")):
        return LightgbmBooster(text, what)
    if text.startswith(("{", "[")):
        return XgboostBooster(parse_json(text, what), what, missing)
    raise refusal


def _rounds_used(saved: SavedBooster, rounds: Rounds) -> int:
    if rounds == "best" and saved.best_round is None:
        raise ScorecardError(
            f"{saved.what} records no best round: it was trained without early stopping, or saved with only the "
            "rounds up to the best. Leave out rounds=."
        )
    if saved.best_round is not None and (rounds == "best" or (rounds is None and saved.stops_at_best)):
        return min(saved.best_round, saved.rounds)
    if rounds in (None, "all"):
        return saved.rounds
    if not isinstance(rounds, int) or not 1 <= rounds <= saved.rounds:
        raise ScorecardError(f'rounds= is {rounds!r:.40}. Give "best", "all", or a number from 1 to {saved.rounds}.')
    return rounds


def _names(saved: SavedBooster, given: Sequence[str] | None) -> list[str]:
    stored = saved.names
    names = stored if given is None else [str(name) for name in given]
    if len(names) != len(stored):
        raise ScorecardError(
            f"{saved.what} has {len(stored)} features, and {len(names)} names. Give features= one for each."
        )
    if len(set(names)) < len(names):
        raise ScorecardError(f"two features of {saved.what} have the same name. Give features= one for each.")
    if names != stored and sorted(names) == sorted(stored):
        raise ScorecardError(
            f"features= lists the booster's own names in another order, which would swap them. Leave it out, "
            f"or keep the order: {', '.join(stored)[:300]}."
        )
    return names


def _features(
    saved: SavedBooster,
    splits: Sequence[Split],
    names: list[str],
    categories: Mapping[str, Sequence[Any]],
    reasons: Mapping[str, str],
) -> tuple[list[Feature], dict[Split, Split]]:
    """The features, and each of the library's splits in terms of them."""
    for option, given in {"categories": categories, "reasons": reasons}.items():
        if not isinstance(given, Mapping):
            raise ScorecardError(f"{option}= is a {type(given).__name__}. Give a dict by the features' names.")
        if unknown := [str(name) for name in given if name not in names]:
            raise ScorecardError(f"{option}= names {unknown[0]!r}, which is no feature. {suggest(unknown[0], names)}")
    by_name: dict[str, list[Split]] = {name: [] for name in names}
    for split in splits:
        if split.feature >= len(names):
            raise saved.damaged(f"a tree splits on a feature past its {len(names)}")
        by_name[names[split.feature]].append(split)
    features = []
    recoded: dict[Split, Split] = {}
    for (name, own), (fields, restated) in zip(by_name.items(), saved.read_features(by_name, categories), strict=True):
        fields |= {"name": name, "reason": reasons.get(name, name)}
        features.append(validated(Feature, fields, f"the feature {name[:80]!r} of {saved.what}"))
        recoded |= dict(zip(own, restated, strict=True))
    return features, recoded

"""A card with crossed characteristics: fit the single variables, find tables in the residuals, and fit all together."""

from collections.abc import Mapping
from dataclasses import replace

from threadpoolctl import threadpool_limits

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.candidates import with_stored_names
from scorecard_db.binning.codes_table import CodesTable
from scorecard_db.binning.crosses import cell_bins, wanted_crosses, without_crosses
from scorecard_db.binning.drafting import Findings
from scorecard_db.binning.pair_search import (
    THOROUGH,
    Crossable,
    Found,
    PairSearch,
    dispersion_of,
    ranked_pairs,
    strongest_pair,
)
from scorecard_db.data.sample import Sample
from scorecard_db.errors import ScorecardError
from scorecard_db.model.card import CardRecord, Notice
from scorecard_db.progress import announce, listening
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.training.fitted_card import Solved
from scorecard_db.training.offset import plus_offset
from scorecard_db.training.pinning import GivenBins, pinned
from scorecard_db.training.trainer import Trainer

MOST_FOR_A_QUICK_LOOK = 40
"""With more candidates than this, the strongest pair is looked for among the card's own variables."""


def train(sample: Sample, roles: Roles, spec: Spec) -> CardRecord:
    """The card that the spec asks for, with any crossed characteristics."""
    # The matrices are small: BLAS threads gain nothing on them, and spin against the engine's.
    with threadpool_limits(1, "blas"):
        return _with_pairs(sample, roles, spec)


def _with_pairs(sample: Sample, roles: Roles, spec: Spec) -> CardRecord:
    """Fit the single variables, search for crosses, and refit with those that are found.

    Where there is no cross to look for, this is one fit, and the card records the strongest pair.
    """
    source, spec, left_off = sample.given, with_stored_names(spec, sample.given), Findings()
    wanted = wanted_crosses(source, roles, spec, left_off)
    named = {name: crossed for name, crossed in wanted.items() if spec.variables[name].bands is None}
    single_roles, single_spec = without_crosses(source, roles, spec, named)
    trainer = Trainer(sample, single_roles)
    solved = trainer.solve(single_spec, axes=[name for crossed in named.values() for name in crossed])
    findings, most = solved.strategy.findings, spec.selection.max_pairs
    tables = _tables(trainer, solved, named, spec) if named or most else {}
    if most and tables.keys() <= named.keys():
        findings.notice(None, "No pair of variables interacts by more than the search for one could find by chance.")
    notices, card = findings.notices_of_card(), trainer.card(solved)
    if not most and spec.model.encoding != "raw":
        crossable = _crossable(solved, only_on_card=len(solved.strategy.considered) > MOST_FOR_A_QUICK_LOOK)
        pair = strongest_pair(crossable, trainer.fitter.patterns, solved.final.fit.effects) if not wanted else None
        card = card.model_copy(update={"strongest_pair": pair})
    if not tables:
        return card

    announce("fitting with the crossed characteristics", 0.95)
    given = [
        GivenBins(name, cell_bins(each.axes), smoothing=each.smoothing, cross=each.axes)
        for name, each in tables.items()
    ]
    together = pinned(spec, [*(each.variable for each in solved.final.encoded), *given], sample.labelled.target.weight)
    trainer.roles = replace(roles, include=None, exclude=())
    with listening(None):
        crossed = trainer.fit(together)
    # What the card says of the choice of its variables comes from the first fit.
    kept: dict[str, object] = {key: getattr(card, key) for key in ("steps", "left_off", "provenance")}
    all_notices: tuple[Notice, ...] = tuple(dict.fromkeys((*notices, *crossed.notices)))
    return crossed.model_copy(update=kept | {"dropped": card.dropped | crossed.dropped, "notices": all_notices})


def _tables(trainer: Trainer, solved: Solved, named: Mapping[str, tuple[str, str]], spec: Spec) -> dict[str, Found]:
    """Choose the crosses: those that the spec names, and then the best of the others."""
    announce("searching pairs of variables", 0.9)
    assert isinstance(trainer.codes, CodesTable)
    patterns, effects = trainer.fitter.patterns, solved.final.fit.effects
    search = PairSearch(trainer.codes, plus_offset(effects, solved.offset), dispersion_of(patterns, effects))
    on_card = {each.variable.name: each.variable for each in solved.final.encoded}
    singles = {each.name for each in solved.candidates}
    tables = named_tables(search, named, solved.written, on_card, singles, spec, solved.strategy.findings)
    if not spec.selection.max_pairs:
        return tables
    crossed = {frozenset(each) for each in (*named.values(), *spec.crosses.values())}
    ranked = ranked_pairs(_crossable(solved), patterns, effects, THOROUGH)
    ranked = [each for each in ranked if frozenset((each[1].variable.name, each[2].variable.name)) not in crossed]
    for found in search.best_of(ranked, spec.selection.max_pairs, spec.options_for("")):
        name = f"{found.axes[0].name}_by_{found.axes[1].name}"
        while trainer.sample.given.has(name) or name in tables or name in spec.variables:
            name += "_"
        tables[name] = found
    return tables


def named_tables(
    search: PairSearch,
    named: Mapping[str, tuple[str, str]],
    written: Mapping[str, BinnedVariable],
    on_card: Mapping[str, BinnedVariable],
    singles: set[str],
    spec: Spec,
    findings: Findings,
) -> dict[str, Found]:
    """Bands for each cross that the spec names. A table carries the effect of a variable that is not in `singles`."""
    tables = {}
    for name, crossed in named.items():
        first, second = (Crossable.of(written[each], on_card.get(each)) for each in crossed)
        carried = {each: each not in singles for each in crossed}
        if found := search.table_of(first, second, spec.options_for(name), carried):
            tables[name] = found
            continue
        why = "no table of its two variables has enough goods and bads in every cell"
        if name in spec.selection.force or any(each.name == name for each in spec.constraints):
            raise ScorecardError(f"{name!r} is forced or constrained, but {why}. Give it bands, or a lower min_share.")
        findings.dropped[name] = why
        findings.notice(None, f"The cross {name!r} was left out: {why}.")
    return tables


def _crossable(solved: Solved, only_on_card: bool = False) -> list[Crossable]:
    """The candidates that passed the filters. A table could undo what the user fixed, so those variables stay out."""
    on_card = {each.variable.name: each.variable for each in solved.final.encoded}
    found = []
    for variable in solved.strategy.considered:
        candidate, options = variable.candidate, variable.options
        is_shaped = options.shape not in ("auto", "none") and candidate.shapes_itself and not candidate.has_own_bins
        is_fixed = is_shaped or candidate.constraints or options.frozen or options.protect_from is not None
        if not (is_fixed or candidate.cross or (only_on_card and variable.name not in on_card)):
            found.append(Crossable.of(solved.written[variable.name], on_card.get(variable.name)))
    return found

"""Each column binned on its own, with no fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from scorecard_db.binning.binned_variable import BinnedVariable
from scorecard_db.binning.binner import Binner
from scorecard_db.binning.candidates import no_variables, with_stored_names
from scorecard_db.binning.codes_table import Coded, CodesTable
from scorecard_db.binning.counts import BinCounts
from scorecard_db.binning.crosses import cell_bins, draft_variables, finer_axes, wanted_crosses
from scorecard_db.binning.drafting import Findings, write_codes
from scorecard_db.binning.pair_search import PairSearch
from scorecard_db.binning.shapes import shaped_without_a_fit
from scorecard_db.binning.stable_bins import Stability
from scorecard_db.data.sample import Sample
from scorecard_db.data.sources import Source
from scorecard_db.data.split import DIVIDES, TRAINING, dividing_columns, pinned_split
from scorecard_db.errors import ScorecardError
from scorecard_db.model.bin_table import IS_THE_OFFSET, BinsRecord
from scorecard_db.model.card import Characteristic
from scorecard_db.numerics.design import Effects
from scorecard_db.roles import Roles
from scorecard_db.spec import Spec
from scorecard_db.spec.crossing import Bands
from scorecard_db.training.builder import with_bin_fields
from scorecard_db.training.fitted_card import counted
from scorecard_db.training.pairs import named_tables
from scorecard_db.training.pinning import GivenBins, pinned


def bin_with_holdout(source: Source, roles: Roles, spec: Spec) -> BinsRecord:
    """The bins of the training rows. The rows that the spec holds out are only counted in them."""
    with source.engine.snapshot():
        samples = Sample.for_training(source, roles, spec).split(spec.holdout)
        dividing = dividing_columns(source, roles, spec)
        roles = replace(roles, exclude=(*roles.exclude, *dividing))
        found = bin_columns(samples.pop(TRAINING), roles, spec, samples)
    holdout = {"holdout": pinned_split(source, spec.holdout)} if spec.holdout else {}
    changes = {
        "dropped": found.dropped | dict.fromkeys(dividing, DIVIDES),
        "spec": found.spec.model_copy(update=holdout),
    }
    return found.model_copy(update=changes)


def bin_columns(sample: Sample, roles: Roles, spec: Spec, held_out: Mapping[str, Sample] | None = None) -> BinsRecord:
    """Without a target, optimal binning becomes quantile binning."""
    if spec.segments:
        raise ScorecardError("segments are for fit. To bin one segment, give bin its rows alone.")
    spec, findings = with_stored_names(spec, sample.given), Findings()
    if spec.offset:
        roles, findings.dropped[spec.offset] = replace(roles, exclude=(*roles.exclude, spec.offset)), IS_THE_OFFSET
    as_woe = spec.model_copy(update={"model": spec.model.model_copy(update={"encoding": "woe"})})
    binner = Binner(sample, "final" if sample.has_labels else "unsupervised")
    as_woe = _with_bands(sample, roles, as_woe, findings)
    variables = write_codes(draft_variables(binner, roles, as_woe, findings), binner)[2]
    if sample.has_labels:
        variables = [shaped_without_a_fit(each, "woe") for each in variables]
        if variables and spec.selection.stable_by:
            variables = Stability(variables, spec, findings).merged(variables)
    if not variables:
        raise no_variables(findings.dropped)
    with_bins = pinned(as_woe, variables, sample.target.weight)
    keys = {"format", "include", "variables", "weight"} & with_bins.model_fields_set
    return BinsRecord(
        target=sample.target if sample.has_labels else None,
        variables=tuple(map(counted, variables)),
        held_out={name: _counted_in(rows, variables) for name, rows in (held_out or {}).items()},
        dropped=findings.dropped,
        notices=findings.notices_of_card(),
        spec=spec.model_copy(update={key: getattr(with_bins, key) for key in keys}),
    )


def _with_bands(sample: Sample, roles: Roles, spec: Spec, findings: Findings) -> Spec:
    """The spec with bands for each cross that has none, chosen from the bad rates of its cells."""
    wanted = wanted_crosses(sample.given, roles, spec, findings)
    if not (named := {name: each for name, each in wanted.items() if spec.variables[name].bands is None}):
        return spec
    if not sample.has_labels:
        raise ScorecardError(f"the cross {next(iter(named))!r} needs a target to choose its cells. Give one, or bands.")
    binner = Binner(sample, "fine")
    codes, _, written = write_codes(finer_axes([*chain(*named.values())], [], binner, spec), binner)
    search, variables = PairSearch(codes, Effects(sample.null_intercept, {})), dict(spec.variables)
    tables = named_tables(search, named, {each.name: each for each in written}, {}, set(), spec, findings)
    if lacking := [name for name in named if name not in tables]:
        raise ScorecardError(f"{lacking[0]!r} has no bins: {findings.dropped[lacking[0]]}. Give it bands.")
    for name, found in tables.items():
        given = GivenBins(name, cell_bins(found.axes), cross=found.axes)
        bands = pinned(spec, [given], None).variables[name].bands or ()
        undecided = tuple(Bands(**each.model_dump(exclude_unset=True, exclude={"carried"})) for each in bands)
        variables[name] = variables[name].model_copy(update={"bands": undecided})
    return spec.model_copy(update={"variables": variables})


def _counted_in(rows: Sample, variables: Sequence[BinnedVariable]) -> tuple[Characteristic, ...]:
    """Other rows in the same bins. Where they have one class, their WOE and IV are 0."""
    columns = [
        Coded(each.candidate.column.sql_for(each.bins, rows.source.engine.dialect), each.bins) for each in variables
    ]
    table = CodesTable(rows.source, columns, rows.y, rows.w, rows.rows, rows.loss)
    found, continuous = [], not rows.loss.has_classes
    for variable, sums in zip(variables, table.counts(), strict=True):
        counts, pool, per_weight = BinCounts(*sums), variable.pool, rows.rows_per_weight
        woe, iv = (
            figure(pool=pool, rows_per_weight=per_weight, continuous=continuous) for figure in (counts.woe, counts.iv)
        )
        fields = {"rows": counts.rows.astype(int), "count": counts.count, "bad": counts.bad, "woe": woe}
        fields["iv"] = iv / (rows.spread or 1) ** 2
        found.append(
            with_bin_fields(counted(variable), **{key: np.nan_to_num(each).tolist() for key, each in fields.items()})
        )
    return tuple(found)

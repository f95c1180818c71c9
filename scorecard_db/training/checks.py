"""Options that do not go together, refused before any row is read."""

from scorecard_db.errors import ScorecardError
from scorecard_db.limits import MAX_COEFFICIENTS
from scorecard_db.losses import LINEAR, LOGISTIC
from scorecard_db.spec import Spec


def is_default_card(spec: Spec) -> bool:
    """Whether the spec asks for the default card: the `dummy` encoding with an automatic penalty."""
    return spec.model.encoding == "dummy" and spec.model.penalty == "auto"


def check_options(spec: Spec) -> None:
    model, selection = spec.model, spec.selection
    everywhere = {"[binning]": spec.binning, **{repr(name): options for name, options in spec.variables.items()}}
    if model.solver in ("newton", "lbfgs"):
        shaped = [name for name, options in everywhere.items() if options.shape not in ("auto", "none")]
        remedy = 'Use solver = "sqp".'
        frozen = [name for name, options in spec.variables.items() if options.frozen is not None]
        if held := [*(each.name for each in spec.constraints), *frozen]:
            name = held[0]
            raise ScorecardError(f'solver "{model.solver}" takes no constraints, and {name!r} has some. {remedy}')
        if shaped and model.encoding == "dummy":
            raise ScorecardError(
                f'solver "{model.solver}" takes no constraints, and the shape of {shaped[0]} is one. {remedy}'
            )
    for constraint in spec.constraints:
        if constraint.on_bins and model.encoding != "dummy":
            raise ScorecardError(
                f'the constraint on {constraint.name!r} speaks of bins, which needs encoding = "dummy". '
                f'Under "{model.encoding}", bound its coefficient instead.'
            )
        if constraint.coefficient and model.encoding == "dummy":
            raise ScorecardError(
                f'the constraint on {constraint.name!r} bounds a coefficient, which needs encoding = "woe" or "raw". '
                'Under "dummy", bound its bins instead.'
            )
    if spec.offset and (not model.loss.has_classes or spec.scale.range or spec.scale.base == "spread"):
        raise ScorecardError(
            'an offset does not go with loss = "linear", scale.range or base = "spread". Leave one out.'
        )
    protected = [name for name, options in spec.variables.items() if options.protect_from is not None]
    if protected and model.encoding != "dummy":
        raise ScorecardError(f'protect_from on {protected[0]!r} constrains its bins, which needs encoding = "dummy".')
    needed_loss = {"score": LOGISTIC, "f": LINEAR}.get(selection.criterion)
    if needed_loss and (model.loss != needed_loss or model.encoding == "dummy"):
        raise ScorecardError(
            f'criterion "{selection.criterion}" is for the {needed_loss} loss under "woe" or "raw", and this is the '
            f'{model.loss} loss under "{model.encoding}". Use criterion = "marginal", which suits every model.'
        )
    if needed_loss and max(selection.entry or 0, selection.stay or 0) > 1:
        raise ScorecardError(f'under criterion "{selection.criterion}", entry and stay are p-values: at most 1.')
    if selection.max_variables and len(set(selection.force)) > selection.max_variables:
        raise ScorecardError(
            f"selection.force names {len(set(selection.force))} variables, and max_variables is "
            f"{selection.max_variables}. Raise it, or force fewer."
        )
    if not model.loss.has_classes and spec.scale.population_bad_rate:
        raise ScorecardError('population_bad_rate corrects a bad rate, and loss = "linear" has none. Leave it out.')
    if (spec.scale.range or spec.scale.base == "spread") and (model.encoding == "raw" or not model.loss.has_classes):
        raise ScorecardError('scale.range and base = "spread" need bins and the logistic loss. Leave them out.')
    if spec.scale.range and (in_points := [each.name for each in spec.constraints if each.unit == "points"]):
        raise ScorecardError(
            f"the constraint on {in_points[0]!r} is in points, whose size scale.range settles only after the fit. "
            'State it with unit = "weight", or give the scale by points, odds and pdo.'
        )
    if model.encoding == "raw" and (selection.stable_by or selection.max_pairs):
        key = "stable_by" if selection.stable_by else "max_pairs"
        raise ScorecardError(f'{key} works on bins, and encoding = "raw" has none. Use "dummy" or "woe".')
    if model.encoding == "raw" and (cut := [name for name, options in spec.variables.items() if options.cuts]):
        raise ScorecardError(
            f'{cut[0]!r} has cuts, and encoding = "raw" uses values as they are. Use "dummy" or "woe".'
        )


def check_size(coefficients: int) -> None:
    if coefficients > MAX_COEFFICIENTS:
        raise ScorecardError(
            f"this fit has {coefficients:,} coefficients, past the limit of {MAX_COEFFICIENTS:,}. "
            'Use fewer variables or bins, selection.min_iv, or encoding = "woe".'
        )

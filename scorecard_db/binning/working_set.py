"""The bounded set of patterns that Python holds: all of them where they fit, and otherwise a sample.

A sample only gives the fit its starting point and an approximate Hessian. It is drawn by a hash of the codes, so it
is the same in any row order and on any engine. It favours the rarer class, thin bins and outlying values, with weights
that undo that.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from scorecard_db.binning.codes_table import CodesTable
from scorecard_db.data.sums import floats
from scorecard_db.model.base import sum_sql
from scorecard_db.numerics.arrays import Floats
from scorecard_db.numerics.design import Effects
from scorecard_db.numerics.patterns import Patterns
from scorecard_db.sql import Dialect, render

MOST_PATTERNS = 131_072
FEWEST_PATTERNS = 100
SAMPLE_PATTERNS = 50_000
ROWS_A_THIN_BIN = 250
PRIME = 2_147_483_647


def take_working_set(table: CodesTable, counts: Sequence[Floats], cells: int, binary: bool) -> Patterns:
    """Fetch the patterns that Python fits on.

    `counts` is what `table.counts` gave, and `cells` bounds patterns x variables.
    """
    capacity = max(min(cells // max(len(counts), 1), MOST_PATTERNS), FEWEST_PATTERNS)
    if table.rows <= capacity:
        return _patterns(table, _fetch(table, "rows"), complete=True)
    size = min(SAMPLE_PATTERNS, capacity * 3 // 4)
    boost, mass = _boost(table, counts, size, binary)
    integers = [f"p{pack}" for pack in range(len(table.packing.members))] + ["y"] * binary
    hashed = hash_sql(integers, table.dialect, [f"v{column}" for column in table.valued])
    context = {"boost": boost, "hash": hashed, "by_label": binary}
    sample = _fetch(table, "chance", threshold=mass / size, limit=capacity, **context)
    # Rows of one pattern are taken or left together, so frequent patterns unbalance a sample drawn by chance.
    if 0.7 * size < len(sample) < capacity:
        patterns = _patterns(table, sample, complete=False)
        if _is_balanced(patterns, counts, table.count):
            return patterns
    ranked = _fetch(table, "priority", limit=capacity + 1, **context)
    if len(ranked) <= capacity:
        return _patterns(table, ranked, complete=True)
    least_weight = ranked["priority"][size].as_py() / floats(ranked["boost"])[:size]
    return _patterns(table, ranked.slice(0, size), complete=False, least_weight=least_weight)


def _fetch(table: CodesTable, choice: str, **context: object) -> pa.Table:
    columns = table.stored(range(len(table.packing.sizes)))
    context = {"by_label": False, "codes": table.name, "columns": columns, "w": table.w, "prime": PRIME} | context
    return table.engine.fetch(render("train/working_set.sql", table.dialect, choice=choice, **context))


def boosts(counts: Sequence[Floats], size: int, binary: bool) -> tuple[Effects, float, float]:
    """How much a sample of `size` favours a row: by its codes, more if it is bad, and on average."""
    everything = float(counts[0][1].sum())
    rate = round(float(counts[0][2].sum()) / everything, 9) if binary else 0.5
    of_good, of_bad = 0.5 / max(1 - rate, 1e-9), 0.5 / max(rate, 1e-9)
    extra, mass = {}, 1.0
    for column, (_, count, _) in enumerate(counts):
        share = np.round(count / everything, 12)
        thin = (share > 0) & (share * size < ROWS_A_THIN_BIN)
        if thin.any():
            wanted = min(ROWS_A_THIN_BIN / size, 1 / len(counts) / np.count_nonzero(thin))
            extra[column] = np.append(np.where(thin, wanted / np.where(thin, share, 1), 0), 0)
            mass += wanted * np.count_nonzero(thin)
    return Effects(of_good, extra), of_bad - of_good, float(mass)


def _boost(table: CodesTable, counts: Sequence[Floats], size: int, binary: bool) -> tuple[str, float]:
    """SQL for how much a row is favoured, and the weighted sum of that."""
    (of_good, extra), of_bad, mass = boosts(counts, size, binary)
    addends = [table.linear_sql(extra, of_good)] + [table.product(table.dialect.double(of_bad), "y")] * binary
    for column, (_, squares, _) in table.value_sums.items():
        if squares:
            each = 1 / len(table.valued)
            factor = table.dialect.double(float(f"{each * table.count / squares:.6g}"))
            addends.append(table.product(factor, f"v{column}", f"v{column}"))
            mass += each
    return table.sql("bracketed", sum_sql(addends)), mass * table.count


def hash_sql(integers: Sequence[str], dialect: Dialect, values: Sequence[str] = ()) -> str:
    """A sum of fixed multiples of small integers and of standardised values. `macros/draw.sql` scatters it."""
    whole = [f"CAST({each} AS {dialect.integer_type})" for each in integers]
    # This keeps about five digits of a value.
    clamped = [f"LEAST(ABS({each} + 7) * 100003, 1e15)" for each in values]
    whole += [f"CAST(FLOOR({each}) AS {dialect.integer_type}) % 1000003" for each in clamped]
    multiples = [pow(48_271, 17 * position + 5, PRIME) for position in range(len(whole) + 1)]
    return (
        f"({sum_sql([*(f'{each} * {by}' for each, by in zip(whole, multiples[1:], strict=True)), str(multiples[0])])})"
    )


def _patterns(table: CodesTable, found: pa.Table, complete: bool, least_weight: Floats | None = None) -> Patterns:
    packing = table.packing
    packs = [floats(found[f"p{pack}"]).astype(np.intp) for pack in range(len(packing.members))]
    codes = [
        codes.astype(np.uint16).take(packs[pack]) for codes, pack in zip(packing.codes, packing.pack_of, strict=True)
    ]
    values = {column: floats(found[f"v{column}"]) for column in table.valued}
    weight, total, squares = (floats(found[name]) for name in ("weight", "total", "squares"))
    target = total / weight
    raised = weight if least_weight is None else np.maximum(weight, least_weight)
    share = raised / raised.sum()
    variance = squares / weight - target**2
    within = float(share @ np.where(variance > 1e-14 * target**2, variance, 0)) / 2
    return Patterns(codes, packing.sizes, values, share, target, loss=table.loss, complete=complete, loss_within=within)


def _is_balanced(sample: Patterns, counts: Sequence[Floats], count: float) -> bool:
    """Whether its bins' shares are about as near the truth as those of independent rows would be."""
    seen: Effects = sample.sums(sample.share, range(len(counts)))
    true = np.concatenate([sums[1] for sums in counts]) / count
    found = np.concatenate([shares[:-1] for shares in seen.columns.values()])[true > 0]
    true = true[true > 0]
    expected = float(sample.share @ sample.share)
    return bool(np.mean((found - true) ** 2 / true) < 4 * expected and expected * len(sample) < 10)

"""`score`: the results as a DataFrame."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from scorecard_db.bins import Bins
from scorecard_db.data.sources import Usage, open_source
from scorecard_db.errors import ScorecardError
from scorecard_db.model.matching import as_doubles
from scorecard_db.scoring.input_checks import count_in_arrays, warn_of
from scorecard_db.scoring.job import Job
from scorecard_db.scoring.projection import Projection
from scorecard_db.spec.reading import ReadOptions

FEW_ROWS = 2_000
"""Up to here, planning any model's query would take longer than scoring the rows in Python."""


def score_frame(projection: Projection, source: Any, con: object, read: ReadOptions | None) -> pd.DataFrame:
    """The results in the source's row order, with its index if it is a pandas frame."""
    if isinstance(source, Mapping):
        source = applicant_frame(source)
    if not isinstance(source, pd.DataFrame):
        return scored_table(projection, source, con, read).to_pandas()  # type: ignore[no-any-return]
    projection = projection.with_kept(list(map(str, source.columns)))
    # Kept columns that need no search come straight from the frame, with their pandas types.
    kept_as_they_are = source.columns.is_unique and all(name in source.columns for name in projection.keep)
    computed = replace(projection, keep=()) if kept_as_they_are else projection
    frame = scored_table(computed, source, con, read).to_pandas()
    frame.index = source.index
    if kept_as_they_are:
        for position, (name, renamed) in enumerate(zip(projection.keep, projection.kept_names(), strict=True)):
            frame.insert(position, renamed, source[name].array.copy())
    return frame  # type: ignore[no-any-return]


def applicant_frame(cells: Mapping[str, Any]) -> pd.DataFrame:
    """One applicant as a frame of one row."""
    if lists := [name for name, cell in cells.items() if not pd.api.types.is_scalar(cell)]:
        raise ScorecardError(f"a dict is one applicant, but {lists[0]!r} is not one value. Pass rows as a DataFrame.")
    return pd.DataFrame([cells])


def scored_table(projection: Projection, source: Any, con: object, read: ReadOptions | None) -> pa.Table:
    """The results as Arrow. Rows in memory that need no reading are scored in Python, which is quicker than SQL."""
    if con is None and not projection.keep and (values := _plain_values(projection, source)) is not None:
        warn_of(count_in_arrays(projection.inputs, values), f"the {type(source).__name__}")
        results = projection.arrays(values, len(source))
        return pa.table(results, names=projection.results)
    usage = Usage.for_scoring(projection.columns, projection.keep)
    with open_source(source, con=con, read=read, usage=usage) as opened:
        job = Job(projection, opened)
        job.check_inputs()
        return pa.concat_tables(job.batches())


def _plain_values(projection: Projection, source: Any) -> list[pa.Array] | None:
    """The values of rows in memory, if every column has the card's name and type and so needs no reading."""
    if not isinstance(source, pd.DataFrame | pa.Table) or not (projection.quick_in_python or len(source) <= FEW_ROWS):
        return None
    names = source.column_names if isinstance(source, pa.Table) else source.columns.tolist()
    if len(set(names)) < len(names) or not set(projection.columns) <= set(names):
        return None
    values = []
    for variable, name in zip(projection.inputs, projection.columns, strict=True):
        try:
            column = source[name]
            # NaN is missing as it is, so doubles need no search for it.
            cells = column if isinstance(source, pa.Table) else pa.array(column, from_pandas=column.dtype != np.float64)
            cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            return None
        plain = _plain(cells, variable.binning)
        if plain is None or variable.binning.unit == "%":
            return None
        values.append(plain)
    return values


def _plain(cells: pa.Array, bins: Bins) -> pa.Array | None:
    value_type = bins.value_type
    kind = cells.type.value_type if pa.types.is_dictionary(cells.type) and value_type == "text" else cells.type
    # pandas calls a column of missing values float, whatever it should hold.
    if cells.is_null(nan_is_null=value_type != "number").true_count == len(cells):
        return pa.nulls(len(cells), pa.float64() if value_type in ("number", "date") else pa.string())
    if value_type == "number" and (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return as_doubles(cells, bins)
    if value_type == "boolean" and pa.types.is_boolean(kind):
        return cells.cast(pa.string())
    if value_type == "date" and (pa.types.is_date32(kind) or (pa.types.is_timestamp(kind) and not kind.tz)):
        return cells.cast(pa.date32()).cast(pa.int32()).cast(pa.float64())
    if value_type == "text" and (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        # Encoded once here, each different text is matched only once.
        return cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode("encode")
    return None

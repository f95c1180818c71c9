"""SAS, SPSS and Stata files. pyreadstat reads them in batches, each of which becomes a temporary Parquet file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from scorecard_db.bins import LETTER_CODES
from scorecard_db.data.sources.headers import check_names
from scorecard_db.data.sources.parquet import over_parquet
from scorecard_db.data.sources.relation import HIDDEN, folded
from scorecard_db.data.sources.source import MissingCodes, Source
from scorecard_db.errors import ScorecardError, import_extra

if TYPE_CHECKING:
    import pandas as pd

READERS = {".sas7bdat": "sas7bdat", ".xpt": "xport", ".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta"}
_CELLS_A_BATCH = 5_000_000
_BY_LETTER = {letter: code for name, code in LETTER_CODES.items() for letter in (name[1], name[1].lower())}
_MOST_CODES = len(LETTER_CODES)
"""A range of missing values in SPSS that holds more distinct values than this is plainly missing."""


def open_statistical(files: Source, folder: Path) -> Source:
    """Open SAS, SPSS or Stata files.

    `files` has the engine, the paths and the options, and as yet no relation. The batches go in `folder`.
    """
    import pyarrow.parquet

    parts: list[Path] = []
    codes: dict[str, set[float]] = defaultdict(set)
    names: list[str] = []
    labels: dict[str, str] = {}
    for path in files.paths:
        for frame, about in _batches(path, files):
            names = names or about.column_names
            if differing := set(map(folded, names)) ^ set(map(folded, about.column_names)):
                raise ScorecardError(
                    f"only one of {str(files.paths[0])!r} and {str(path)!r} has the column {min(differing)!r}. "
                    "Match files with the same columns."
                )
            labels |= {name: label for name, label in about.column_names_to_labels.items() if label}
            columns = {}
            for name in about.column_names:
                if about.readstat_variable_types[name] == "string":
                    columns[name] = pa.array(frame[name], pa.string(), from_pandas=True)
                    continue
                columns[name], special = _without_special(frame[name], about.missing_ranges.get(name, ()))
                if special is not None:
                    columns[_hidden(name)] = special
                    codes[name].update(special.drop_null().unique()[: _MOST_CODES + 1].to_pylist())
            parts.append(folder / f"{len(parts)}.parquet")
            try:
                pyarrow.parquet.write_table(pa.table(columns), parts[-1])
            except OSError as error:
                raise ScorecardError(f"cannot copy {str(path)!r} to {str(folder)!r}: {error}. Make room.") from error
    source = over_parquet(files, parts)
    missing_codes = {
        name: MissingCodes(_hidden(name), tuple(sorted(found, key=abs)))
        for name, found in codes.items()
        if len(found) <= _MOST_CODES and source.find(name).kind in ("integer", "float")
    }
    return replace(source, labels=labels, missing_codes=missing_codes)


def _batches(path: Path, files: Source) -> Iterator[tuple["pd.DataFrame", Any]]:
    """Yield the file's rows in one or more batches, each with pyreadstat's description of the file."""
    pyreadstat, kind = import_extra("pyreadstat", "sas"), READERS[path.suffix.lower()]
    read = getattr(pyreadstat, f"read_{kind}")
    # pyreadstat has no special missing values for the two transport formats, and no encodings for that of SPSS.
    options: dict[str, Any] = {} if kind in ("xport", "por") else {"user_missing": True}
    options |= {"encoding": files.read.encoding} if files.read.encoding and kind != "por" else {}
    try:
        frame, about = read(str(path), metadataonly=True, **options)
        check_names(about.column_names, repr(str(path)))
        rows, batch_rows = 0, max(_CELLS_A_BATCH // len(about.column_names), 1)
        while True:
            frame, of_batch = read(str(path), row_offset=rows, row_limit=batch_rows, **options)
            if len(frame) or not rows:
                yield frame, of_batch
            rows += len(frame)
            if len(frame) < batch_rows or rows == about.number_rows:
                break
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError) as error:
        raise ScorecardError(
            f"cannot read {str(path)!r}: {error}. Save it again, or if its text is at fault, name its encoding with "
            "read.encoding (--encoding)."
        ) from error
    if rows < (about.number_rows or 0):
        raise ScorecardError(f"{str(path)!r} ends after {rows:,} of its {about.number_rows:,} rows. Copy it again.")


def _without_special(
    cells: "pd.Series[Any]", ranges: Sequence[Mapping[str, float]]
) -> tuple[pa.Array, pa.Array | None]:
    """A column of numbers or dates with its special missing values as NULL, and their codes if it has any.

    SAS and Stata give them as letters. SPSS declares `ranges` of ordinary numbers to be missing.
    """
    codes = None
    if cells.dtype.kind not in "fiuM":
        codes = cells.map(_BY_LETTER).astype(float)
    elif ranges and cells.dtype.kind != "M":
        codes = cells.where(reduce(or_, (cells.between(each["lo"], each["hi"]) for each in ranges)))
    if codes is None or not codes.notna().any():
        return pa.array(cells, from_pandas=True), None
    values = pa.array(cells.astype(object).where(codes.isna(), None), from_pandas=True)
    return values.cast(pa.float64()) if pa.types.is_null(values.type) else values, pa.array(codes, from_pandas=True)


def _hidden(name: str) -> str:
    return f"{HIDDEN}missing_{name}"

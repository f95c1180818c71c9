"""CSV files, whatever their separator. DuckDB reads every cell as text, since its guesses at types lose data."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from glob import escape
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa

from scorecard_db.data.sources.grids import HEAD_ROWS, header_position, named_positions, store
from scorecard_db.data.sources.source import Source, folded
from scorecard_db.engines import QueryError
from scorecard_db.errors import ScorecardError
from scorecard_db.sql import render

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class _Layout:
    pattern: str
    compression: str
    delimiter: str
    skip: int
    """The rows down to the header, and the header."""
    width: int
    positions: dict[str, int]
    """By folded name."""
    names: list[str]
    head: list[list[str]]


def open_delimited(files: Source, folder: Path) -> Source:
    """`files` has the engine, the paths and the options, and as yet no relation. Copies go in `folder`."""
    # DuckDB reads only UTF-8 without a download, and rejects mixed line ends and a line of spaces.
    # Python's text layer evens all three out, at the cost of a copy.
    if not files.read.encoding:
        with suppress(QueryError):
            return _read(files, files.paths)
    copies = [folder / f"{position}.csv" for position in range(len(files.paths))]
    for path, copy in zip(files.paths, copies, strict=True):
        with _text_of(path, files.read.encoding or "utf-8") as lines, copy.open("w", encoding="utf-8") as plain:
            plain.writelines("\n" if line.isspace() and "\t" not in line else line for line in lines)
    try:
        return _read(files, copies)
    except QueryError as error:
        raise _damaged(files, error) from error


def _read(files: Source, readable: Sequence[Path]) -> Source:
    layouts = [_layout(files, copy, repr(str(path))) for path, copy in zip(files.paths, readable, strict=True)]
    _refuse_other_columns(files.paths, layouts)
    names = layouts[0].names
    select = render("source/read_csv.sql", files.engine.dialect, files=layouts, columns={n: folded(n) for n in names})
    read = files.read.model_copy(update={"delimiter": layouts[0].delimiter})
    return store(replace(files.derive(select), read=read), names, layouts[0].head)


def _layout(files: Source, readable: Path, description: str) -> _Layout:
    read = files.read
    pattern, compression = escape(str(readable.absolute())), COMPRESSIONS.get(readable.suffix.lower(), "none")
    with _text_of(readable, "utf-8-sig") as text:
        lines = list(islice(text, HEAD_ROWS))
        delimiter = read.delimiter or _delimiter("".join(lines))
        head = list(islice(csv.reader(chain(lines, text), delimiter=delimiter), HEAD_ROWS + (read.header_row or 0)))
    position = header_position(head, read.header_row, description)
    header, rows = head[position], head[position + 1 :]
    named = named_positions(header, description)
    cells = [[row[place] for place in named.values()] for row in rows if len(row) >= len(header)]
    positions = {folded(name): place for name, place in named.items()}
    if len(positions) < len(named):
        raise ScorecardError(f"{description} has two column names that differ only in their spaces. Rename one.")
    return _Layout(pattern, compression, delimiter, position + 1, len(header), positions, list(named), cells)


def _delimiter(sample: str) -> str:
    # What is inside quotes misleads the sniffer, and its search for the quote character can take minutes.
    unquoted = re.sub(r"""\"[^"]*"|["']""", "x", sample)
    try:
        return csv.Sniffer().sniff(unquoted, _DELIMITERS).delimiter
    except csv.Error:
        return max(_DELIMITERS, key=unquoted.count)


@contextmanager
def _text_of(path: Path, encoding: str) -> Iterator[io.TextIOWrapper]:
    try:
        with pa.input_stream(str(path), compression=COMPRESSIONS.get(path.suffix.lower())) as stream:
            yield io.TextIOWrapper(stream, encoding=encoding)
    except UnicodeError as error:
        raise ScorecardError(
            f"{str(path)!r} is not {encoding.removesuffix('-sig')} text. Name its encoding with read.encoding "
            "(--encoding): cp1252 for a CSV from Excel in western Europe or the Americas, utf-16 for Unicode text."
        ) from error
    except LookupError as error:
        raise ScorecardError(f"read.encoding (--encoding) is {encoding!r}, which is unknown. Try cp1252.") from error
    except (OSError, csv.Error) as error:
        raise ScorecardError(f"cannot read {str(path)!r} as CSV: {error}. Export it again.") from error


def _refuse_other_columns(paths: Sequence[Path], layouts: Sequence[_Layout]) -> None:
    for path, layout in zip(paths, layouts, strict=True):
        if differing := layout.positions.keys() ^ layouts[0].positions.keys():
            raise ScorecardError(
                f"only one of {str(paths[0])!r} and {str(path)!r} has the column {min(differing)!r}. "
                "Match files with the same columns."
            )


def _damaged(files: Source, error: QueryError) -> ScorecardError:
    if "Out of Memory" in str(error) or "CSV" not in str(error):
        return error
    # DuckDB goes on to suggest options of its own, which the user cannot set.
    finding = re.split("The statement:|Possible |The search space", str(error).split("Error: ", 1)[-1])[0]
    lines = [line.strip()[:200].rstrip(".") for line in finding.splitlines() if line.strip()]
    return ScorecardError(
        f"cannot read {files.description}. {'. '.join(lines)}. "
        'Each row needs one cell for each column name, and a quote inside quotes is written "". '
        "Correct the file, or set read.delimiter (--delimiter) or read.header_row (--header-row)."
    )

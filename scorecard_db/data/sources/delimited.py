"""CSV files, whatever their separator. DuckDB reads every cell as text, since its guesses at types lose data."""

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from glob import escape
from itertools import chain, islice
from pathlib import Path

import duckdb
import pyarrow as pa

from scorecard_db.data.sources.headers import HEAD_ROWS, Header, find_header, head_length
from scorecard_db.data.sources.relation import folded
from scorecard_db.data.sources.source import Source
from scorecard_db.engines import QueryError
from scorecard_db.errors import ScorecardError
from scorecard_db.spec.reading import ReadOptions
from scorecard_db.sql import render

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
FORMATS_READ = "A data file is CSV (perhaps .gz or .zst), Parquet, a workbook, or a SAS, SPSS or Stata file."
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class _Layout:
    """One file, as source/read_csv.sql needs it."""

    pattern: str
    compression: str
    delimiter: str
    header: Header
    positions: dict[str, int]
    """By folded name."""
    head: list[list[str]]


def open_delimited(files: Source, folder: Path) -> Source:
    """Open CSV or other delimited text files.

    `files` has the engine, the paths and the options, and as yet no relation. Copies go in `folder`.
    """
    # DuckDB reads only UTF-8 without a download, and rejects mixed line ends, a line of spaces, a footer and columns
    # that are lined up with spaces. Python's text layer evens those out, at the cost of a copy.
    read = files.read
    if not (read.encoding or read.footer or read.delimiter == " "):
        with suppress(QueryError):
            return _read(files, files.paths)
    copies = [folder / f"{position}.csv" for position in range(len(files.paths))]
    for path, copy in zip(files.paths, copies, strict=True):
        with _text_of(path, read.encoding or "utf-8") as text, copy.open("w", encoding="utf-8") as plain:
            lines = _without_footer(("\n" if not line.strip(" \n\x1a") else line for line in text), read.footer or 0)
            if read.delimiter == " ":
                csv.writer(plain, delimiter=" ", lineterminator="\n").writerows(_split_at_spaces(lines, read))
            else:
                plain.writelines(lines)
    try:
        return _read(files, copies)
    except QueryError as error:
        raise _damaged(files, error) from error


def _without_footer(lines: Iterable[str], count: int) -> Iterator[str]:
    """Empty lines count, so that no row is lost. But a footer is never only the empty lines at the very end."""
    last: deque[str] = deque()
    for line in lines:
        last.append(line)
        while len(last) > count and line != "\n":
            yield last.popleft()
    if not count:
        yield from last
    while len(last) > count and any(line != "\n" for line in islice(last, 1, None)):
        yield last.popleft()


def _split_at_spaces(lines: Iterable[str], read: ReadOptions) -> Iterator[list[str]]:
    """Two spaces have an empty cell between them only if that gives the row its cells. Otherwise they line it up."""
    rows = csv.reader(lines, delimiter=" ")
    head = list(islice(rows, head_length(read)))
    width = len(read.names) if read.names else max((sum(map(bool, row)) for row in head), default=0)
    return (row if len(row) == width else list(filter(None, row)) for row in chain(head, rows))


def _read(files: Source, readable: Sequence[Path]) -> Source:
    layouts = [_layout(files.read, copy, repr(str(path))) for path, copy in zip(files.paths, readable, strict=True)]
    _refuse_other_columns(files.paths, layouts)
    names = list(layouts[0].header.positions)
    select = render("source/read_csv.sql", files.engine.dialect, files=layouts, columns={n: folded(n) for n in names})
    read = files.read.model_copy(update={"delimiter": layouts[0].delimiter})
    return replace(files.derive(select), read=read).stored(names, layouts[0].head)


def _layout(read: ReadOptions, readable: Path, description: str) -> _Layout:
    pattern, compression = escape(str(readable.absolute())), COMPRESSIONS.get(readable.suffix.lower(), "none")
    with _text_of(readable, "utf-8-sig") as text:
        lines = list(islice(text, HEAD_ROWS))
        delimiter = read.delimiter or _delimiter("".join(lines))
        head = list(islice(csv.reader(chain(lines, text), delimiter=delimiter), head_length(read)))
    header = find_header(head, read, description)
    positions = {folded(name): place for name, place in header.positions.items()}
    return _Layout(pattern, compression, delimiter, header, positions, header.cells(head))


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
        with _bytes_of(path) as stream:
            yield io.TextIOWrapper(stream, encoding=encoding)
    except UnicodeError as error:
        if _is_binary(path):
            raise ScorecardError(f"{str(path)!r} is in a format that is not read here. {FORMATS_READ}") from error
        raise ScorecardError(
            f"{str(path)!r} is not {encoding.removesuffix('-sig')} text. Name its encoding with read.encoding "
            "(--encoding): cp1252 for a CSV from Excel in western Europe or the Americas, utf-16 for Unicode text."
        ) from error
    except LookupError as error:
        raise ScorecardError(f"read.encoding (--encoding) is {encoding!r}, which is unknown. Try cp1252.") from error
    except (OSError, csv.Error) as error:
        raise ScorecardError(f"cannot read {str(path)!r} as CSV: {error}. Export it again.") from error


def _bytes_of(path: Path) -> pa.NativeFile:
    return pa.input_stream(str(path), compression=COMPRESSIONS.get(path.suffix.lower()))


def _is_binary(path: Path) -> bool:
    """Whether the file starts with bytes that text never has, outside UTF-16 and UTF-32 with a byte order mark."""
    with _bytes_of(path) as stream:
        start = stream.read(4096)
    has_mark = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    return not has_mark and re.search(rb"[\x02-\x08\x0e-\x19]|\0{8}", start) is not None


def _refuse_other_columns(paths: Sequence[Path], layouts: Sequence[_Layout]) -> None:
    for path, layout in zip(paths, layouts, strict=True):
        if differing := layout.positions.keys() ^ layouts[0].positions.keys():
            raise ScorecardError(
                f"only one of {str(paths[0])!r} and {str(path)!r} has the column {min(differing)!r}. "
                "Match files with the same columns."
            )


def _damaged(files: Source, error: QueryError) -> ScorecardError:
    if not isinstance(error.__cause__, duckdb.InvalidInputException | duckdb.ConversionException):
        return error
    # DuckDB goes on to suggest options of its own, which the user cannot set.
    finding = re.split("The statement:|Possible |The search space", str(error).split("Error: ", 1)[-1])[0]
    lines = [line.strip()[:200].rstrip(".") for line in finding.splitlines() if line.strip()]
    return ScorecardError(
        f"cannot read {files.description}. {'. '.join(lines)}. "
        'Each row needs one cell for each column name, and a quote inside quotes is written "". Correct the file, or '
        "set read.delimiter (--delimiter), read.header_row (--header-row) or, for lines at the end that are no rows, "
        "read.footer (--footer)."
    )

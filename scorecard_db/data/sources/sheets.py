"""A sheet of a workbook."""

from dataclasses import replace

import pyarrow as pa

from scorecard_db.data.sources.headers import HEAD_ROWS, find_header, head_length
from scorecard_db.data.sources.source import Source
from scorecard_db.errors import ScorecardError, suggest
from scorecard_db.sql import render


def open_sheet(files: Source) -> Source:
    """Open a workbook's sheet. `files` has the engine, the path and the options, and as yet no relation."""
    import fastexcel

    if len(files.paths) > 1:
        raise ScorecardError(f"{files.description} matches {len(files.paths)} workbooks. Name one of them.")
    try:
        book = fastexcel.read_excel(files.paths[0])
        name = files.read.sheet or book.sheet_names[0]
        if name not in book.sheet_names:
            raise ScorecardError(f"{files.description} has no sheet {name!r}. {suggest(name, book.sheet_names)}")
        description = files.description
        if len(book.sheet_names) > 1:
            description = f"the sheet {name!r} of {description} (read.sheet or --sheet picks another)"
        as_text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_arrow()
        header = find_header(_rows(as_text.slice(0, head_length(files.read))), files.read, description)
        rows = max(as_text.num_rows - header.skip - (files.read.footer or 0), 0)
        # As text, a number keeps only nine decimals.
        typed = book.load_sheet(
            name, header_row=None, skip_rows=header.skip, n_rows=rows, schema_sample_rows=None
        ).to_arrow()
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise ScorecardError(f"cannot read {files.description} as a workbook: {reason}. Save it again.") from error
    columns, exact = {}, []
    for column_name, place in header.positions.items():
        cells = as_text.column(place).slice(header.skip, rows)
        if place < typed.num_columns and pa.types.is_floating(typed.column(place).type):
            cells = _with_exact_numbers(cells, typed.column(place))
            exact.append(column_name)
        columns[column_name] = cells
    table = pa.table(columns)
    select = render("source/sheet.sql", files.engine.dialect, table=files.engine.upload(table), names=list(columns))
    text = replace(files.derive(select), description=description)
    return text.stored(list(columns), _rows(table.slice(0, HEAD_ROWS)), exact)


def _with_exact_numbers(cells: pa.Array, numbers: pa.Array) -> pa.Array:
    import pyarrow.compute

    return pyarrow.compute.coalesce(numbers.cast(cells.type), cells)


def _rows(table: pa.Table | pa.RecordBatch) -> list[list[str]]:
    return [[cell or "" for cell in row] for row in zip(*(column.to_pylist() for column in table.columns), strict=True)]

"""The report's tables as a workbook, and the card as CSV. In both, a user's text is never a formula."""

import io
import re
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from rich.cells import cell_len

from scorecard_db.errors import import_extra
from scorecard_db.model.card import CardRecord
from scorecard_db.model.tables import card_table
from scorecard_db.report.review import Review
from scorecard_db.report.sections import Tables
from scorecard_db.report.table import Table, spelled
from scorecard_db.report.verdict import verdict_of
from scorecard_db.spec.toml import to_toml

_NAVY, _MUTED = "#1f3f6e", "#5d6878"
_WIDEST_COLUMN = 70
_FORMULA_START = r"^(?=\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r])"


def write_card_csv(cards: Mapping[str, CardRecord], path: Path) -> None:
    """Each card's table, under a row for its base points. Text that a spreadsheet would run gets an apostrophe."""
    tables = []
    for segment, card in cards.items():
        base, table = pd.DataFrame({"variable": ["(base points)"], "points": [card.base_points]}), card_table(card)
        table = pd.concat([base, table.astype(object)])[table.columns]
        tables.append(table.assign(segment=segment)[["segment", *table.columns]] if segment else table)
    table = pd.concat(tables)
    for column in table.columns:
        table[column] = [re.sub(_FORMULA_START, "'", cell) if isinstance(cell, str) else cell for cell in table[column]]
    # Without the mark, Excel reads UTF-8 in the local code page.
    table.convert_dtypes().to_csv(path, index=False, encoding="utf-8-sig")


def write_workbook(review: Review, title: str, path: Path) -> None:
    tables, verdict = Tables(review), verdict_of(review)
    findings = pd.DataFrame(map(vars, verdict.findings), columns=["status", "topic", "message"])
    checks = pd.DataFrame(
        {"check": check.name, "sample": sample, "value": result.value, "status": result.status, "rule": check.rule}
        for check in verdict.checks
        for sample, result in check.results.items()
    )
    sheets = {
        "Verdict": Table.of(f"{title}: {verdict.headline}", findings, f"Card {review.fingerprint}. {verdict.summary}"),
        "Checks": Table.of("Checks", checks),
        "Performance": tables.performance(),
        "Scope": tables.scope(),
        "Card": tables.card(),
        "Variables": tables.variables(),
        "Descriptions": tables.descriptions(),
        "Correlations": tables.correlations(5_000),
        "Coefficients": tables.coefficients(),
        "Gains": tables.gains(),
        "Calibration": tables.calibration(),
        "Cut-offs": tables.cutoffs(every=True),
        "Best cut-offs": tables.best_cutoffs(),
        "Master scale": tables.master_scale(),
        "Grades": tables.grades(),
        "Grade tests": tables.grade_tests(),
        "Grade shares": tables.grade_shares(),
        "Fairness": tables.of_protected(lambda fairness: fairness.groups, "Fairness"),
        "Proxies": tables.of_protected(lambda fairness: fairness.variables, "Mean points by protected group"),
        "Segments": tables.by_group(in_time=any(sample.groups and sample.groups.in_time for sample in review.samples)),
        "Stability": tables.stability(),
        "Stability by period": tables.stability(by_period=True),
        "Variables by sample": tables.variables_by_sample(),
        "Bins by sample": tables.bins(review.model.binned),
        "Constraints": tables.constraints(),
        "Overrides": tables.overrides(),
        "Edits": tables.edits(),
        "Other models": tables.other_models(),
        "Selection": tables.steps(),
        "Dropped": tables.dropped(),
        "Reproduction": tables.reproduction(),
        "Spec": Table.of("Spec", pd.DataFrame({"line": to_toml(review.model.record.spec).splitlines()})),
    }
    # It is built in memory, so that a full disk is an ordinary failure to write a file.
    content, options = io.BytesIO(), {"nan_inf_to_errors": True, "in_memory": True}
    with import_extra("xlsxwriter", "report").Workbook(content, options) as book:
        book.set_properties({"title": title})
        for name, table in sheets.items():
            if table.rows or name == "Verdict":
                _write_sheet(book, name, table)
    path.write_bytes(content.getvalue())


def _write_sheet(book: Any, name: str, table: Table) -> None:
    sheet = book.add_worksheet(name)
    sheet.hide_gridlines(2)
    _write_text(sheet, 0, 0, table.title, book.add_format({"bold": True, "font_size": 14, "font_color": _NAVY}))
    _write_text(sheet, 1, 0, table.note, book.add_format({"italic": True, "font_color": _MUTED}))
    top, heading_lines = 3, 1
    for place, column in enumerate(table.columns):
        look = {"align": "right" if column.form else "left", "valign": "top", "indent": 0 if column.form else 1}
        heading = f"{column.group}: {column.heading}" if column.group else column.heading
        banner = {"bold": True, "font_color": "white", "bg_color": _NAVY, "text_wrap": True}
        _write_text(sheet, top, place, heading, book.add_format(look | banner))
        width = max(
            [*map(cell_len, heading.split()), *(cell_len(spelled(row[place], column)) for row in table.rows), 8]
        )
        look |= {"num_format": _number_format(column.form)} if column.form else {}
        cell_format = book.add_format(look | {"text_wrap": width > _WIDEST_COLUMN})
        heading_lines = max(heading_lines, len(textwrap.wrap(heading, min(width, _WIDEST_COLUMN))))
        sheet.set_column(place, place, min(width, _WIDEST_COLUMN) + 3)
        for line, row in enumerate(table.rows, start=top + 1):
            if (value := row[place]) is None:
                continue
            if column.form:
                sheet.write_number(line, place, value, cell_format)
            else:
                _write_text(
                    sheet, line, place, value if isinstance(value, str) else spelled(value, column), cell_format
                )
    # Not every program fits a row to its wrapped text.
    sheet.set_row(top, 15 * heading_lines + 3)
    sheet.freeze_panes(top + 1, 0)
    if table.rows:
        sheet.autofilter(top, 0, top + len(table.rows), len(table.columns) - 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(top)


def _write_text(sheet: Any, row: int, column: int, text: str, look: Any) -> None:
    """Write a cell as plain text.

    `write` would make a formula or a link of some text, and `write_string` takes <r>...</r> for XML.
    """
    if text.startswith("<r>"):
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], look)
    else:
        sheet.write_string(row, column, text, look)


def _number_format(form: str) -> str:
    """Excel's spelling of a format specification such as ",.2f"."""
    if form.endswith("g"):
        return "General"
    decimals = "0" * int(form[form.index(".") + 1 : -1])
    return f"#,##0{'.' * bool(decimals)}{decimals}" + {"%": "%", "e": "E+00", "f": ""}[form[-1]]

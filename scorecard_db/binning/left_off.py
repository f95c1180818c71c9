"""Columns that do not belong on a card unless the user names them: identifiers, dates and protected attributes."""

import re
from collections.abc import Callable
from datetime import date

import numpy as np

from scorecard_db.binning.value_counts import Categories
from scorecard_db.data.periods import is_period
from scorecard_db.numerics.cuts import Cells
from scorecard_db.sql.values import MISSING_MARKERS
from scorecard_db.text import words_of

TO_USE_IT = "name it in include to use it"
A_DATE = f"it is a date or a period, and every future row would fall in one bin; {TO_USE_IT}"

MOSTLY_DISTINCT = 0.9
FEWEST_IDENTIFIERS = 20
EXPECTED_REPEATS = 10
"""Whole numbers drawn by chance would repeat this often. If none does, they number the rows."""
_IDENTIFIER_NAME = re.compile(r"(?i:(?:^|[^a-z])(?:id|key|no|nr|number|index))$|[a-z](?:Id|ID)$|^(?i:id)[^a-z]")

# Each pattern matches one whole word of a column's name, in English or in a few other languages.
_PROTECTED = {
    "sex": r"(?!(es|sus|middle|wes|uni)sex)\w*sex|\w*gender\w*|(is)?(fe)?male|sexe|sexo|sexual|sesso|geschlecht|genero",
    "race": r"(applicant|borrower|customer|cust|client)?race|racial|raza|caste",
    "ethnicity": r"\w*ethnic\w*|hispanic|latino|etnia|ethnie",
    "religion": r"\w*religi\w*|konfession",
}
_SENSITIVE = {
    "marital status": r"\w*marital\w*|marriage|(is)?married|divorced|widowed|familienstand|(civil|family)status",
    "nationality": r"\w*nationalit\w*|\w*citizen\w*|foreign(er|worker)|nationalorigin|birthcountry|countryofbirth",
}

_TIME_WORDS = re.compile(
    r"\w*(date|datum|fecha|timestamp)|dt|ts|period|vintage|cohort|asof|snapshot|opened|applied|created|booked|issued"
    r"|originated|dob|y+m+d*|yearmonth|yrmo"
)
_UNIT_WORDS = re.compile(r"day|week|wk|month|mth|quarter|qtr|year|yr|fy|time")
_YEAR, _MONTH, _DAY = r"(19|20)\d\d", r"(0?[1-9]|1[0-2])", r"(0?[1-9]|[12]\d|3[01])"
_MONTH_NAME = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_APART, _ANY_YEAR = r"[-/._, ']*", rf"({_YEAR}|\d\d)"
_NAMED_DAY = rf"{_DAY}(st|nd|rd|th)?"
_WRITTEN_DAY = re.compile(
    "|".join(
        [
            rf"{_YEAR}[-/._ ]{_MONTH}[-/._ ]{_DAY}([t _].*)?",
            rf"{_DAY}[-/.]{_DAY}[-/.]{_ANY_YEAR}([t ,].*)?",
            rf"\d\d[-/.]{_MONTH}[-/.]{_DAY}",
            rf"{_YEAR}(0[1-9]|1[0-2])({_DAY}(t?\d{{4,6}}z?)?)?",
            rf"([a-z]{{3,9}},? )?({_NAMED_DAY}{_APART}{_MONTH_NAME}|{_MONTH_NAME}{_APART}{_NAMED_DAY})"
            rf"{_APART}{_ANY_YEAR}([t :,].*)?",
            rf"{_ANY_YEAR}{_APART}{_MONTH_NAME}{_APART}{_DAY}",
            rf"(fy ?{_ANY_YEAR}|{_YEAR})[-/]\d\d",
        ]
    )
)
MOSTLY_DATES = 0.9


def protected_attribute(name: str) -> str | None:
    """The attribute that a column's name says it holds, if lending laws commonly forbid scoring it."""
    return _attribute(name, _PROTECTED)


def sensitive_attribute(name: str) -> str | None:
    """The same, for attributes that only some lenders may score."""
    return _attribute(name, _SENSITIVE)


def _attribute(name: str, patterns: dict[str, str]) -> str | None:
    words = words_of(name)
    joined = ["".join(words[start : start + size]) for start in range(len(words)) for size in (2, 3)]
    for attribute, pattern in patterns.items():
        # Across two words, only a name that is spelled in full counts.
        whole_names = pattern.replace(r"\w*", "")
        if any(re.fullmatch(pattern, word) for word in words) or any(
            re.fullmatch(whole_names, each) for each in joined
        ):
            return attribute
    return None


def may_number_rows(name: str, cells: Cells) -> bool:
    """Whether a numeric column is an identifier if its values prove to be all different."""
    rows = float(cells.rows.sum())
    if rows < FEWEST_IDENTIFIERS or len(cells.finite.rows) < len(cells.rows):
        return False
    if not cells.whole or np.any(cells.rows > cells.span + 1):
        return False
    span = float(cells.highest[-1]) - float(cells.lowest[0]) + 1
    return bool(_IDENTIFIER_NAME.search(name)) or (rows >= 100 and rows**2 / 2 / span >= EXPECTED_REPEATS)


def is_free_text(found: Categories) -> bool:
    return FEWEST_IDENTIFIERS <= found.filled_rows < found.distinct / MOSTLY_DISTINCT


def are_written_dates(found: Categories) -> bool:
    """Whether categories are dates or periods, such as 2024-03, Q1 2024 or Mar-24. A month's name alone recurs."""
    cells = [str(value).strip().lower().removesuffix(".0") for value in found.values]
    is_filled = np.array([cell not in MISSING_MARKERS for cell in cells], dtype=bool)
    dates, doubtful = 0, (1 - MOSTLY_DATES) * found.count[is_filled].sum()
    # The largest categories go first, so that most columns are ruled out by one or two.
    for at in np.argsort(-found.count * is_filled, kind="stable")[: is_filled.sum()].tolist():
        if len(cells[at]) < 50 and (_WRITTEN_DAY.fullmatch(cells[at]) or is_period(cells[at])):
            dates += 1
        elif (doubtful := doubtful - found.count[at]) < 0:
            return False
    return dates > 1


def are_numbered_dates(name: str, cells: Cells) -> bool:
    """Whether numbers are dates or periods, such as 20240315, 202403, 2024 or seconds since 1970.

    Where amounts could pass for dates by chance, it takes a column's name to say so too.
    """
    cells = cells.finite
    cells = cells.take((cells.highest > 0) | (cells.span > 0))  # A date that is unknown is often 0.
    if len(cells.count) < 2:
        return False
    lowest, highest, words = cells.lowest[0], cells.highest[-1], words_of(name)
    names_a_date = any(_TIME_WORDS.fullmatch(word) for word in words)
    names_time = names_a_date or any(_UNIT_WORDS.fullmatch(word) for word in words)
    if lowest >= 1900 and highest <= 2100:
        has_steps_of_time = np.median(np.diff(cells.lowest)) <= 1 and (cells.whole or lowest >= 1990)
        return names_time or bool(has_steps_of_time and highest <= 2050)
    if any(_EPOCH_SECONDS[0] * unit <= lowest and highest <= _EPOCH_SECONDS[1] * unit for unit in (1, 1e3, 1e6, 1e9)):
        return True
    if names_a_date and lowest >= 7_000 and highest <= 60_000:  # Days, as Unix, SAS and Excel count them.
        return True
    if not cells.whole:
        return False
    values = [str(int(value)) for value in np.unique([cells.lowest, cells.highest])]
    return any(
        (len(values) >= enough or names_time)
        and all(len(each) <= digits and reads(each.zfill(digits)) for each in values)
        for digits, enough, reads in _LAYOUTS
    )


def _is_day(year: str, month: str, day: str) -> bool:
    try:
        return 1900 <= date(int(year), int(month), int(day)).year <= 2100
    except ValueError:
        return False


def _is_part(digits: str, parts: int) -> bool:
    return _is_day(digits[:4], "1", "1") and 1 <= int(digits[4:]) <= parts


_EPOCH_SECONDS = 9e8, 2.2e9
"""From 1998 to 2039."""
_LAYOUTS: list[tuple[int, int, Callable[[str], bool]]] = [
    # The digits, the different values that rule out chance, and whether a value reads that way.
    (8, 2, lambda digits: _is_day(digits[:4], digits[4:6], digits[6:])),
    (8, 4, lambda digits: _is_day(digits[4:], digits[2:4], digits[:2])),
    (8, 4, lambda digits: _is_day(digits[4:], digits[:2], digits[2:4])),
    (12, 2, lambda digits: _is_day(digits[:4], digits[4:6], digits[6:8])),
    (14, 2, lambda digits: _is_day(digits[:4], digits[4:6], digits[6:8])),
    (6, 2, lambda digits: _is_part(digits, 53)),
    (6, 6, lambda digits: digits[2] in "12" and _is_day(digits[2:], digits[:2], "1")),
    (5, 4, lambda digits: _is_part(digits, 4)),
    (7, 20, lambda digits: _is_part(digits, 366)),
    (6, 20, lambda digits: digits[:2] != "00" and _is_day("20" + digits[:2], digits[2:4], digits[4:])),
    (4, 12, lambda digits: "15" <= digits[:2] <= "40" and "01" <= digits[2:] <= "12"),
]

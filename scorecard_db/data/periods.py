"""Periods written as text or numbers, such as Q4 2024, Jan-25 or 202501, and their order in time."""

import re
from collections.abc import Sequence

_MONTH_NAMES = (
    *("jan|ene|gen", "feb|f[eé]v", "m[aä]r|mrz|mrt", "a[pvb]r", "ma[yig]|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|ao[uû]|ago", "se[pt]", "o[cku]t|ott", "nov", "d[eé][cz]|dic"),
)
_MONTH_NAME = "(?:" + "|".join(f"(?P<m{at}>{names})" for at, names in enumerate(_MONTH_NAMES, 1)) + ")[a-zé]*"
_NAMED_PARTS = (
    _MONTH_NAME,
    "(?:q|qtr|quarter|t) (?P<quarter>[1-4])",
    "(?P<quarter>[1-4]) (?:(?:st|nd|rd|th) )?(?:q|qtr|quarter|t)",
    "[hs] (?P<half>[12])",
    "(?P<half>[12]) [hs]",
    r"(?:m|p|month|period) (?P<month>0?[1-9]|1[0-3])",
    r"(?:w|wk|week|cw|kw) (?P<week>[0-5]?\d)",
)
_PARTS_A_YEAR = {"half": 2, "quarter": 4, "month": 13, "week": 54}
_YEAR, _SHORT_YEAR, _MONTH = r"(?P<year>(?:19|20)\d\d)", r"(?P<year>\d\d)", "(?P<month>0?[1-9]|1[0-2])"
_CLEAR = (
    *(f"{year} {part}" for year in (_YEAR, _SHORT_YEAR) for part in _NAMED_PARTS),
    *(f"{part} {year}" for year in (_YEAR, _SHORT_YEAR) for part in _NAMED_PARTS),
    *(f"{_YEAR} {_MONTH}", f"{_MONTH} {_YEAR}", rf"{_YEAR}(?: \d\d\d\d)?"),
)
_DIGITS_ONLY = (
    (rf"{_YEAR} ?(?P<week>\d\d?)",),
    (f"{_YEAR}(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\\d)",),
    (f"{_MONTH}{_YEAR}",),
    (f"{_SHORT_YEAR} {_MONTH}",),
    (f"{_MONTH} {_SHORT_YEAR}",),
)
"""Each of these is a reading of all the labels, since one label alone may be read in several ways."""


def in_time_order(labels: Sequence[str]) -> list[int] | None:
    """The labels' positions from the earliest period on, or None unless they are periods with one possible order."""
    words = [_words(label) for label in labels]
    orders = set()
    for patterns in (_CLEAR, *_DIGITS_ONLY):
        starts = [start for each in words if (start := _start(each, patterns)) is not None]
        if len(starts) == len(labels):
            orders.add(tuple(sorted(range(len(labels)), key=starts.__getitem__)))
    return list(orders.pop()) if len(orders) == 1 else None


def is_period(label: str) -> bool:
    """Whether a label names a year, or a part of one, in a way that leaves no doubt."""
    return _start(_words(label), _CLEAR) is not None


def in_numbered_order(labels: Sequence[str]) -> list[int] | None:
    """The same for labels that differ only in one number, such as "wave 9" and "wave 10"."""
    parts = [re.fullmatch(r"(\D*)(\d{1,15})(\D*)", label) for label in labels]
    numbers = [int(each[2]) for each in parts if each]
    if len(numbers) < len(labels) or len({each.group(1, 3) for each in parts if each}) > 1:
        return None
    return sorted(range(len(labels)), key=numbers.__getitem__)


def _words(label: str) -> str:
    """Runs of letters and of digits, a space apart. A fiscal year of two digits gets its century."""
    text = re.sub(r"(?<![a-z])[fc]y\W?(\d\d)(?!\d)", r" 20\1", label.casefold())
    text = re.sub(r"(?<![a-z])[fc]y|[年月년월]", " ", text)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", text))


def _start(words: str, patterns: Sequence[str]) -> tuple[int, float, int] | None:
    """The year, how far into it the period starts, and any day."""
    if (match := next(filter(None, (re.fullmatch(pattern, words) for pattern in patterns)), None)) is None:
        return None
    found = {name: text for name, text in match.groupdict().items() if text}
    year, day = int(found.pop("year")), int(found.pop("day", 0))
    year += 0 if year > 99 else 1900 if year > 68 else 2000
    for name, text in found.items():
        unit, number = (name, int(text)) if name in _PARTS_A_YEAR else ("month", int(name[1:]))
        return year, (number - 1) / _PARTS_A_YEAR[unit], day
    return year, 0, day

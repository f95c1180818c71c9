"""The ways that a text cell can spell a value, as patterns that Python, RE2, PostgreSQL and Java read alike."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Literal
from unicodedata import normalize

from scorecard_db.data.sources.amounts import AMOUNT, Affixes
from scorecard_db.sql.values import MISSING_MARKERS

Mark = Literal[".", ","]

GROUP_SPACES = " \u00a0\u202f'\u2019"
NULL_WORD = "null"
"""In any letter case, it is a missing value even in a text column of a file."""

_LEAD = "[-+]?[1-9][0-9]{0,2}"
_SPACED = f"(?:[{GROUP_SPACES}][0-9]{{3}})+"
_EXPONENT = "(?:e[-+]?[0-9]{1,3})?"
_TIME = "(?:[ t][0-9]{1,2}:[0-9:.]+ ?(?:[ap]m|z|utc|[-+][0-9:]+)?)?"
_MONTH, _DAY, _YEAR = "(?:0?[1-9]|1[0-2])", "(?:0?[1-9]|[12][0-9]|3[01])", "[12][0-9]{3}"
_MONTH_NAME = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)

# A cell is trimmed and put in lower case. The first pattern that matches all of it names its spelling.
PATTERNS = {
    "marker": "|".join(re.sub("[?.]", r"[\g<0>]", marker) for marker in MISSING_MARKERS if marker),
    "yes_no": "yes|no|y|n",
    "true_false": "true|false|t|f",
    # As a number, a postcode would lose its zero and an account number its last digits.
    "code": "0[0-9]+|[0-9]{16,}",
    "whole": "[-+]?[0-9]+",
    "point_or_grouped": f"{_LEAD}[.][0-9]{{3}}",
    "point": f"[-+]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+){_EXPONENT}",
    "infinite": "[-+]?inf(?:inity)?",
    "comma_or_grouped": f"{_LEAD},[0-9]{{3}}",
    "comma": f"[-+]?[0-9]*,[0-9]+{_EXPONENT}",
    "spaced": f"{_LEAD}{_SPACED}",
    "grouped_point": f"{_LEAD}(?:(?:,[0-9]{{2,3}})*,[0-9]{{3}}|{_SPACED})(?:[.][0-9]*)?",
    "grouped_comma": f"{_LEAD}(?:(?:[.][0-9]{{3}})+|{_SPACED})(?:,[0-9]*)?",
    "iso_date": f"[0-9]{{4}}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12][0-9]|3[01]){_TIME}",
    "ymd": f"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}{_TIME}",
    "dmy_or_mdy": f"{_MONTH}[-/]{_MONTH}[-/]{_YEAR}{_TIME}",
    "dmy": f"{_DAY}[-/.]{_MONTH}[-/.]{_YEAR}{_TIME}",
    "mdy": f"{_MONTH}[-/.]{_DAY}[-/.]{_YEAR}{_TIME}",
    "named_month": f"(?:(?:{_DAY}[- ])?{_MONTH_NAME}[- ]|{_MONTH_NAME} {_DAY},? |{_DAY}{_MONTH_NAME}){_YEAR}{_TIME}",
    "short_year": f"(?:{_DAY}/{_DAY}/|[0-3][0-9][-.][0-3][0-9][-.]|(?:{_DAY}-)?{_MONTH_NAME}-)[0-9]{{2}}{_TIME}",
}

DATES = frozenset({"iso_date", "ymd", "dmy_or_mdy", "dmy", "mdy", "named_month", "short_year"})
PLAIN_NUMBERS = frozenset({"code", "whole", "point_or_grouped", "point", "infinite"})
"""The spellings that a cast reads, and so a card's view too."""


def _and_with_unit(*spellings: str) -> set[str]:
    return {*spellings, *(f"{name} with unit" for name in spellings)}


_PROVES: dict[Mark, set[str]] = {
    ".": _and_with_unit("point", "grouped_point"),
    ",": _and_with_unit("comma", "grouped_comma"),
}
OPEN_COMMA = _and_with_unit("comma_or_grouped")
OPEN_POINT = _and_with_unit("point_or_grouped")
_EITHER_MARK = {"code", "infinite", *_and_with_unit("whole", "spaced"), *OPEN_POINT, *OPEN_COMMA}
NUMBERS = frozenset(_EITHER_MARK | _PROVES["."] | _PROVES[","])
WITH_UNIT = NUMBERS - PATTERNS.keys()
"""Such as 13.5%, (1,200) and 36 months: each is the spelling of the digits, in a cell that matches `AMOUNT`."""


def numbers_under(mark: Mark) -> set[str]:
    return _EITHER_MARK | _PROVES[mark]


def proven_marks(spellings: Iterable[str]) -> list[Mark]:
    """12,5 proves a decimal comma. 1,234 proves nothing."""
    found = set(spellings)
    return [mark for mark, proofs in _PROVES.items() if proofs & found]


def pattern_of(spellings: Iterable[str]) -> str:
    """The pattern for any of these spellings. For an amount, it is that of the digits."""
    return "|".join(PATTERNS[name] for name in sorted({name.removesuffix(" with unit") for name in spellings}))


def spelling_of(cell: str) -> str:
    return read_cell(cell)[0]


def read_cell(cell: str) -> tuple[str, Affixes | None]:
    """A cell's spelling, and its affixes if it is an amount. source/spellings.sql does the same for a whole column."""
    if not (trimmed := cell.strip(" \u00a0").lower()):
        return "blank", None
    if spelling := _plain_spelling(trimmed):
        return spelling, None
    amount = re.fullmatch(AMOUNT, trimmed) if re.search("[0-9]", trimmed) else None
    if amount and (with_unit := f"{_plain_spelling(amount[2])} with unit") in WITH_UNIT:
        return with_unit, Affixes(amount[1], amount[3])
    return "text", None


def is_null_word(cell: str) -> bool:
    return tidied(cell).lower() == NULL_WORD


def _plain_spelling(cell: str) -> str | None:
    found = _a_group_a_pattern().fullmatch(cell)
    return list(PATTERNS)[found.lastindex - 1] if found and found.lastindex else None


def tidied(cell: str) -> str:
    """Without outer spaces, and with accents and no-break spaces stored one way, as `tidy` in source/cells.sql."""
    return normalize("NFC", cell.replace("\u00a0", " ").strip(" \t"))


@cache
def _a_group_a_pattern() -> re.Pattern[str]:
    return re.compile("|".join(f"({pattern})" for pattern in PATTERNS.values()))

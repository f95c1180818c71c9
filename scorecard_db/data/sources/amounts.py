"""Numbers written with a sign, a currency or a unit, such as (1,200.00), EUR 12.50, 13.5% and 36 months."""

import re
from typing import NamedTuple

_SYMBOLS = "$\u00a2\u00a3\u00a5\u0e3f\u20a6\u20a9\u20aa\u20ab\u20ac\u20b1\u20b4\u20b8\u20b9\u20ba\u20bd\uffe5"
_ISO_CODES = (
    "aed|ars|aud|bdt|bgn|bhd|brl|cad|chf|clp|cny|cop|czk|dem|dkk|dzd|egp|etb|eur|gbp|ghs|hkd|huf|idr|ils|inr|isk|jod|"
    "jpy|kes|krw|kwd|kzt|lkr|mad|mxn|myr|ngn|nok|ntd|nzd|omr|pen|php|pkr|pln|qar|rmb|ron|rsd|rub|sar|sek|sgd|thb|tnd|"
    "try|twd|tzs|uah|ugx|usd|uyu|vnd|xaf|xof|zar|zmw"
)
_CURRENCY = f"[a-z]{{0,3}}[{_SYMBOLS}]|{_ISO_CODES}"
_LOCAL_CURRENCY = "(?:kr|rs|rp|fr|ksh)[.]?|rm|dm|z\u0142|k\u010d"
_MULTIPLES = "k|m|mm|mn|b|bn|thousand|million|mio|billion|lakh|lac|crore|cr|dr|\u4e07|\u5343|\u4ebf|\u2030"
_MINUS = "-\u2212\u2013"
_SPACES = " \u00a0\u202f"
_OTHER_LETTERS = "\u00b2-\u1fff\u3040-\ud7a3"
_WORD = f"[a-z{_OTHER_LETTERS}]{{1,12}}[.]?"

# Without a space, only well-known units count: 12kg is an amount, but the postcode 123xx and the branch B12 are not.
_JOINED = f"{_MULTIPLES}|kg|km|cm|h|d|x|y|yrs?|years?|mos?|mths?|months?|days?|bps?|[{_OTHER_LETTERS}]{{1,3}}"
_SIGNS = f"[{_MINUS}+({_SPACES}]{{0,3}}"
_BEFORE = f"{_SIGNS}(?:{_CURRENCY}|{_LOCAL_CURRENCY}|%|r )?{_SIGNS}"
_AFTER = (
    f"[)]?(?:-?[{_SPACES}]?(?:{_CURRENCY}|{_LOCAL_CURRENCY}|%)|{_JOINED}|[{_SPACES}]{_WORD})?"
    f"(?:[ /]{_WORD}){{0,2}}[{_SPACES}]?[{_MINUS})]?"
)
AMOUNT = f"^({_BEFORE})([0-9](?:[0-9.,{_SPACES}'\u2019]*[0-9])?)({_AFTER})$"
"""For a cell that is trimmed and in lower case: what stands before the number, the number, and what follows it."""


class Affixes(NamedTuple):
    """What stands before and after the digits of an amount."""

    before: str
    after: str

    @property
    def in_brackets(self) -> bool:
        return "(" in self.before and ")" in self.after

    @property
    def is_negative(self) -> bool:
        return self.in_brackets or any(sign in self.before + self.after for sign in _MINUS)

    @property
    def unit(self) -> str:
        """The currency or unit, alike in the singular and the plural. It is empty for a sign alone."""
        signs = f"[{_MINUS}+{_SPACES}.{'()' if self.in_brackets else ''}]"
        unit = " ".join(re.sub(signs, " ", f"{self.before} {self.after}").split())
        return unit.removesuffix("s") if len(unit) > 2 and not is_currency(unit) else unit

    def pattern(self, number: str) -> str:
        """The regular expression for an amount with these affixes, given that for its digits."""
        before, after = (re.sub("[$()+.]", r"[\g<0>]", affix) for affix in self)
        return f"^{before}(?:{number}){after}$"


def is_currency(unit: str) -> bool:
    return re.fullmatch(_CURRENCY, unit) is not None


def is_multiple(unit: str) -> bool:
    """Whether a number means something else without this unit, as with 1.2k, 13.5% and 40 DR."""
    return re.search(f"%|(?:^| )(?:{_MULTIPLES})$", unit) is not None

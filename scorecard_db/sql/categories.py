"""Which spellings of text are one category, so that a cell finds its bin however it is stored.

A cell is brought to its *key*: without trailing blanks, in lower case if the variable ignores case, and without the
zeros that a DOUBLE or NUMERIC column adds to a code. A variable's rules list keys. Spellings that its bins tell apart
keep different keys.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from scorecard_db.bins import MISSING, Bins

_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_NOT_A_NUMBER = ("NaN", "nan")


def lower_case(text: str) -> str:
    """Lower case a letter at a time, whatever stands around it. Engines differ on just these two letters."""
    return text.replace("İ", "i").lower().replace("ς", "σ")  # noqa: RUF001


def category_of(text: str, ignore_case: bool) -> str:
    """What the spellings of one category have in common, where nobody has told them apart."""
    return lower_case(text.rstrip(" ")) if ignore_case else text.rstrip(" ")


@dataclass(frozen=True)
class CategoryKeys:
    """How one variable's cells become keys. `macros/values.sql` does the same in SQL."""

    lowers: bool = False
    drops_zeros: bool = False
    """Some categories are numbers, so 7.00 is read as 7."""
    with_blanks: tuple[str, ...] = ()
    """The spellings whose trailing blanks count."""
    with_case: tuple[str, ...] = ()
    """In lower case, the categories whose letter case counts."""
    with_zeros: tuple[str, ...] = ()
    """The categories, such as 47.10, whose zeros count."""
    capitals: tuple[tuple[str, str], ...] = ()
    """The categories' letters beyond ASCII, each with its lower case."""
    beyond_ascii: tuple[str, ...] = ()
    """The keys that have such a letter."""

    def key(self, cell: str) -> str | None:
        """The key that a cell is matched by, or None if the cell counts as missing."""
        if cell in self.with_blanks:
            return cell
        text = cell.rstrip(" ")
        lowered = lower_case(text) if self.lowers else text
        if self.drops_zeros and _ends_in_zeros(text) and lowered not in self.with_zeros:
            return text.rstrip("0").rstrip(".")
        return (text if lowered in self.with_case else lowered) or None

    def pattern(self, key: str) -> str:
        """A GLOB pattern that matches the key in any letter case."""
        cases = (
            {letter, *(capital for capital, lower in self.capitals if lower == letter)}
            | ({letter.upper()} if letter.isascii() else set())
            for letter in key
        )
        return "".join("^" if letters == {"^"} else f"[{''.join(sorted(letters))}]" for letters in cases)


@lru_cache(maxsize=4_096)
def keys_of(bins: Bins) -> CategoryKeys:
    """How the cells of a text variable become keys."""
    bin_of = _bins_by_spelling(bins)
    by_blanks = _told_apart(bin_of | {"": MISSING}, lambda text: text.rstrip(" "))
    with_blanks = [text for text in bin_of if text.endswith(" ") and text.rstrip(" ") in by_blanks]
    trimmed = {text.rstrip(" "): bin_id for text, bin_id in bin_of.items() if text not in with_blanks}
    lowers = bins.ignore_case and any(text.lower() != text.upper() for text in trimmed)
    lowered = [*dict.fromkeys(map(lower_case, trimmed))] if lowers else [*trimmed]
    drops_zeros = any(map(_PLAIN_NUMBER.fullmatch, trimmed))
    capitals = _capitals("".join(trimmed)) if lowers else {}
    return CategoryKeys(
        lowers=lowers,
        drops_zeros=drops_zeros,
        with_blanks=tuple(with_blanks),
        with_case=tuple(_told_apart(trimmed, lower_case) if lowers else ()),
        with_zeros=tuple(filter(_ends_in_zeros, lowered) if drops_zeros else ()),
        capitals=tuple(capitals.items()),
        beyond_ascii=tuple(key for key in lowered if set(key) & set(capitals.values())),
    )


def bins_by_key(bins: Bins) -> dict[str, int]:
    """The bin id of each key that a text variable lists. A code is also listed as a numeric column would hold it."""
    keys, spelled = keys_of(bins), _bins_by_spelling(bins)
    bin_of = {key: bin_id for text, bin_id in spelled.items() if (key := keys.key(text))}
    codes = {key: bin_id for key, bin_id in bin_of.items() if _PLAIN_NUMBER.fullmatch(key)}
    ambiguous = _told_apart(codes, _as_number)
    for code, bin_id in codes.items():
        if (number := _as_number(code)) not in ambiguous:
            bin_of.setdefault(number, bin_id)
    if codes and all(map(_PLAIN_NUMBER.fullmatch, bin_of)):
        bin_of |= dict.fromkeys(_NOT_A_NUMBER, MISSING)
    return bin_of


def _bins_by_spelling(bins: Bins) -> dict[str, int]:
    bin_of = {str(code): bin_id for code, bin_id in bins.bin_of_code.items()}
    bin_of |= {str(value): bin_id for bin_id, group in enumerate(bins.groups or ()) for value in group}
    tidy = bin_of | {"": MISSING}
    return bin_of | {cell: tidy[category] for cell, category in bins.untidy if category in tidy}


def _told_apart(bin_of: Mapping[str, int], simplified: Callable[[str], str]) -> dict[str, set[int]]:
    """The simplified forms that stand for spellings of more than one bin."""
    found = defaultdict(set)
    for text, bin_id in bin_of.items():
        found[simplified(text)].add(bin_id)
    return {form: bin_ids for form, bin_ids in found.items() if len(bin_ids) > 1}


def _capitals(letters: str) -> dict[str, str]:
    if letters.isascii():
        return {}
    lowered = set(lower_case(letters))
    candidates = sorted({*letters, *(letter.upper() for letter in lowered), "İ", "ς"})
    return {each: lower for each in candidates if not each.isascii() and each != (lower := lower_case(each)) in lowered}


def _ends_in_zeros(text: str) -> bool:
    return text.endswith("0") and "." in text


def _as_number(code: str) -> str:
    """Spell a code as a numeric column would hold it: 0100.50 becomes 100.5."""
    unpadded = re.sub(r"^(-?)0+(?=[0-9])", r"\1", code)
    return unpadded.rstrip("0").rstrip(".") if "." in code else unpadded

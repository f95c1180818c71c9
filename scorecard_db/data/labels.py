"""Which of a target's labels are bad, and which good."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from scorecard_db.errors import ScorecardError
from scorecard_db.sql.values import FALSE_WORDS, MISSING_MARKERS, TRUE_WORDS
from scorecard_db.text import shortened

MAX_LABELS = 200
AS_DIGIT = dict.fromkeys(TRUE_WORDS, "1") | dict.fromkeys(FALSE_WORDS, "0")


def count_labels(spellings: dict[str, int], named: Sequence[str]) -> Counter[str]:
    """Rows by label. NA and the like are missing, though beside words "none" is a label too."""
    labels: Counter[str] = Counter()
    for spelling, rows in spellings.items():
        labels[fold(spelling)] += rows
    worded = any(as_number(canonical(label)) is None for label in labels if label not in MISSING_MARKERS)
    missing = set(MISSING_MARKERS) - {*named, "none" if worded else None}
    return Counter({label: rows for label, rows in labels.items() if label not in missing})


def bad_and_good(
    name: str, labels: Counter[str], bad: Sequence[str], good: Sequence[str], where: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if not labels:
        raise no_rows(where, name, 1, 0)
    commonest, counts = zip(*labels.most_common(8), strict=True)
    shown = ", ".join(f"{label} ({rows:,})" for label, rows in zip(shortened(commonest, 40), counts, strict=True))
    count = f"over {MAX_LABELS}" if len(labels) > MAX_LABELS else str(len(labels))
    found = f"target {name!r} has {count} value{'s' * (len(labels) > 1)}: {shown}{', ...' * (len(labels) > 8)}."
    if len(labels) == 1:
        raise ScorecardError(f"{found} A card needs both goods and bads.")
    if len(labels) > MAX_LABELS:
        raise ScorecardError(f'{found} Give a column of labels, or for a continuous target use loss = "linear".')

    def matching(named: Iterable[str], option: str) -> list[str]:
        matched = []
        for each in named:
            same = [each] if each in labels else [label for label in labels if canonical(label) == canonical(each)]
            if not same:
                raise ScorecardError(f"{found} None is {each!r}: correct {option}= (--{option}).")
            matched += same
        return sorted(set(matched))

    if not bad and not good and set(map(canonical, labels)) == {"0", "1"}:
        bad = [label for label in labels if canonical(label) == "1"]
    bads, goods = matching(bad, "bad"), matching(good, "good")
    if both := set(bads) & set(goods):
        raise ScorecardError(f"{min(both)!r} is named in both bad= and good=. Take it out of one.")
    if bads and goods:
        return tuple(bads), tuple(goods)
    rest = sorted(labels.keys() - {*bads, *goods})
    if (bads or goods) and len(set(map(canonical, rest))) == 1:
        return tuple(bads or rest), tuple(goods or rest)
    if not rest:
        raise ScorecardError(f"{found} All are on one side, and a card needs both goods and bads.")
    needed = [] if bads else ["the bad ones with bad= (--bad)"]
    needed += [] if goods or len(labels) == 2 else ["the good ones with good= (--good)"]
    continuous = ' For a continuous target use loss = "linear".' if len(labels) > 8 else ""
    raise ScorecardError(f"{found} Name {' and '.join(needed)}.{continuous}")


def no_rows(where: str, name: str, rows: int, labelled: int) -> ScorecardError:
    cause = "it is empty" if not rows else "every weight is 0" if labelled else f"target {name!r} is always missing"
    return ScorecardError(f"{where} has no rows to train on: {cause}. Check the source and any filter on it.")


def named_labels(labels: object) -> list[str]:
    if labels is None:
        return []
    return [fold(str(label)) for label in (labels if isinstance(labels, list | tuple | set) else [labels])]


def fold(spelling: str) -> str:
    """Trimmed and in lower case, with 1.0 as 1."""
    label = normalize("NFC", spelling).strip(" ").lower()
    return label[:-2] if label.endswith((".0", ",0")) and label[:-2].lstrip("-").isdigit() else label


def canonical(label: str) -> str:
    return AS_DIGIT.get(label, label)


def as_number(label: str) -> float | None:
    try:
        number = float(label.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None

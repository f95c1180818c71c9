"""Tables as aligned text."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from unicodedata import normalize

from rich.cells import cell_len

if TYPE_CHECKING:
    import pandas as pd


def printable(text: str) -> str:
    """A line break or a terminal's escape code in a user's text is shown, not obeyed."""
    return text if text.isprintable() else "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)


def shortened(labels: Sequence[str], width: int = 60) -> list[str]:
    """Labels cut to about `width` for a message. One that would then read like another stays whole."""
    cut = {label: label if len(label) <= width else f"{label[: width - 3]}..." for label in labels}
    uses = Counter(cut.values())
    return [cut[label] if uses[cut[label]] == 1 else label for label in labels]


def words_of(name: str) -> list[str]:
    """The words of a column's name, in lower case and without accents or digits: CustID_2 gives cust and id."""
    plain = normalize("NFKD", name).encode("ascii", "ignore").decode()
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", plain)]


def number_text(value: Any) -> str:
    """Whole numbers with separators, others to four decimals, and nothing for a missing value."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return printable(str(value))
    if isinstance(value, int) or 1e4 <= abs(value) < 1e15:
        return f"{value:,.0f}" if isinstance(value, float) else f"{value:,}"
    return f"{value:.4f}" if value == 0 or 1e-4 <= abs(value) < 1e4 else f"{value:.2e}"


def aligned(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> list[str]:
    """A line a row. `right` says which columns are numbers."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, to_right: bool) -> str:
        padding = " " * (width - cell_len(cell))
        return padding + cell if to_right else cell + padding

    return ["  ".join(map(padded, row, widths, right)).rstrip() for row in rows]


def rows_text(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    right = [any(isinstance(row[place], int | float) for row in rows) for place in range(len(header))]
    return "\n".join(aligned([list(map(printable, header)), *(list(map(number_text, row)) for row in rows)], right))


def frame_text(frame: "pd.DataFrame") -> str:
    # A float column of counts is shown without its decimals.
    cells = frame.convert_dtypes().astype(object)
    return rows_text(list(map(str, frame.columns)), cells.where(cells.notna(), None).to_numpy().tolist())

"""Universal Binary JSON, as XGBoost writes it.

XGBoost could load such a file for us, but an older XGBoost silently drops the keys of a newer one.
"""

from io import BytesIO
from typing import Any

import numpy as np

from scorecard_db.limits import MAX_NESTING

_NUMBERS = {b"i": ">i1", b"U": ">u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def parse_ubjson(content: bytes) -> Any:
    """The document as dicts and lists. It raises ValueError if the bytes are damaged."""
    stream = BytesIO(content)

    def take(size: int) -> bytes:
        if len(taken := stream.read(min(size, len(content)))) < size:
            raise ValueError("it ends too soon")
        return taken

    def numbers(marker: bytes, count: int) -> Any:
        if marker not in _NUMBERS:
            raise ValueError(f"it has the unknown marker {marker!r}")
        kind = np.dtype(_NUMBERS[marker])
        return np.frombuffer(take(count * kind.itemsize), kind).tolist()

    def length(marker: bytes) -> int:
        if not isinstance(found := numbers(marker, 1)[0], int) or found < 0:
            raise ValueError("it has a length that is no count")
        return found

    def value(marker: bytes, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise ValueError("it is nested too deeply")
        if marker == b"{":
            keys = (take(length(each)).decode() for each in iter(lambda: take(1), b"}"))
            return {key: value(take(1), depth + 1) for key in keys}
        if marker == b"[":
            # XGBoost gives every array a count, after the type of its entries if they are all numbers of one type.
            if take(1) == b"#":
                return [value(take(1), depth + 1) for _ in range(length(take(1)))]
            kind, _ = take(1), take(1)
            return numbers(kind, length(take(1)))
        if marker == b"S":
            return take(length(take(1))).decode()
        return _CONSTANTS[marker] if marker in _CONSTANTS else numbers(marker, 1)[0]

    return value(take(1), 0)

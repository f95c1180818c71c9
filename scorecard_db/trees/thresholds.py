"""XGBoost compares in 32 bits. These doubles make the same decisions, so that no engine needs a 32-bit cast."""

import math
import sys
from functools import lru_cache

import numpy as np


def as_float32(number: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(number))


@lru_cache(maxsize=1 << 16)
def boundary(threshold: float) -> float:
    """The least double whose nearest 32-bit float is at least the threshold's."""
    rounded = as_float32(threshold)
    if rounded == -math.inf:
        return -sys.float_info.max
    # Rounding treats infinity as the next power of two.
    middle = (max(_neighbour(rounded, -math.inf), -(2.0**128)) + min(rounded, 2.0**128)) / 2
    return middle if as_float32(middle) >= rounded else math.nextafter(middle, math.inf)


def rounding_to(number: float) -> tuple[float, float]:
    """The range [low, high) of the doubles that are this number in 32 bits."""
    return boundary(number), boundary(_neighbour(as_float32(number), math.inf))


def _neighbour(number: float, towards: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.nextafter(np.float32(number), np.float32(towards)))

"""Optimal merging against brute force, and how often `auto` turns."""

import math
from itertools import combinations, groupby

import numpy as np
import pytest

from scorecard_db.losses import LINEAR, LOGISTIC
from scorecard_db.numerics.merging import merge_bins, weight_of_evidence

PATTERNS = {
    "increasing": [[], [1]],
    "decreasing": [[], [-1]],
    "peak": [[], [1], [-1], [1, -1]],
    "valley": [[], [1], [-1], [-1, 1]],
}


def worth(count, total, starts, loss, shape, min_count):
    counts, sums = np.add.reduceat(count, starts), np.add.reduceat(total, starts)
    if len(starts) > 1 and counts.min() < max(min_count, 1):
        return -math.inf
    steps = [sign for sign, _ in groupby(np.sign(np.diff(sums / counts)))]
    if shape != "none" and steps not in PATTERNS[shape]:
        return -math.inf
    if loss == LINEAR:
        return float(counts @ (sums / counts - total.sum() / count.sum()) ** 2)
    bads, goods = total.sum(), (count - total).sum()
    value = 0.0
    for bad, good in zip(sums, counts - sums, strict=True):
        odds = (bad or min(0.5, good * bads / goods)) / (good or min(0.5, bad * goods / bads))
        value += (bad / bads - good / goods) * math.log(odds * goods / bads)
    return value


def small_case(rng, loss):
    count = rng.choice([0, 2, 4, 4, 10, 30], size=rng.integers(2, 9)).astype(float)
    count[0] += 4
    total = rng.binomial(count.astype(int), rng.uniform(0, 0.8, len(count))).astype(float)
    total[0] = 1
    return count, total if loss == LOGISTIC else 7 * total - 100 * count


@pytest.mark.parametrize("loss", [LOGISTIC, LINEAR])
@pytest.mark.parametrize("shape", ["none", *PATTERNS])
def test_equals_brute_force(loss, shape):
    rng = np.random.default_rng(1)
    for _ in range(60):
        count, total = small_case(rng, loss)
        max_bins, min_count = int(rng.integers(1, 7)), int(rng.choice([0, 4, 12]))
        every = [[0, *cuts] for size in range(max_bins) for cuts in combinations(range(1, len(count)), size)]
        best = max(worth(count, total, starts, loss, shape, min_count) for starts in every)
        merged = merge_bins(count, total, loss=loss, shape=shape, max_bins=max_bins, min_count=min_count)
        assert list(merged.starts) in every
        assert worth(count, total, merged.starts, loss, shape, min_count) == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("loss", [LOGISTIC, LINEAR])
@pytest.mark.parametrize("shape", ["auto", "none", "increasing", "peak"])
def test_last_bit_noise_does_not_break_ties(loss, shape):
    rng = np.random.default_rng(2)
    options = {"loss": loss, "shape": shape, "max_bins": 4, "min_count": 4}
    for _ in range(60):
        count, total = (np.concatenate([half, half[::-1]]) for half in small_case(rng, loss))
        exact = merge_bins(count, total, **options)
        noisy = merge_bins(*(sums * (1 + rng.normal(0, 1e-15, len(sums))) for sums in (count, total)), **options)
        assert (list(noisy.starts), noisy.shape) == (list(exact.starts), exact.shape)


@pytest.mark.parametrize(("loss", "size"), [(LOGISTIC, 5), (LOGISTIC, 40), (LINEAR, 20)])
def test_auto_rarely_turns_on_noise_and_is_as_good_as_monotone(loss, size):
    rng = np.random.default_rng(3)
    count, turns = np.full(size, 100.0), 0
    for _ in range(300):
        total = rng.binomial(100, 0.2, size).astype(float)
        merged = {
            shape: merge_bins(count, total, loss=loss, shape=shape, max_bins=8, min_count=50, variance=0.16)
            for shape in ("auto", "increasing", "decreasing")
        }
        values = {shape: worth(count, total, merged[shape].starts, loss, "none", 0) for shape in merged}
        assert values["auto"] >= max(values.values()) - 1e-9
        turns += merged["auto"].shape in ("peak", "valley")
    assert turns <= 10


def test_auto_takes_a_turn_only_on_enough_evidence():
    count = np.full(21, 1000.0)
    total = count * (0.1 + 0.1 * np.linspace(-1, 1, 21) ** 2)
    options = {"loss": LOGISTIC, "shape": "auto", "max_bins": 8, "min_count": 0}
    assert merge_bins(count, total, **options).shape == "valley"
    assert merge_bins(count, count - total, **options).shape == "peak"
    assert merge_bins(count, total, rows_per_weight=0.01, **options).shape in ("increasing", "decreasing")


def test_a_pure_bin_has_a_finite_woe_of_the_right_sign():
    woe = weight_of_evidence(np.array([0.0, 0, 0, 5]), np.array([500.0, 2, 0, 45]), (100, 900))
    assert woe == pytest.approx([math.log(0.5 / 500 * 9), 0, 0, 0])


def test_the_least_share_can_be_measured_on_another_size():
    count, total = np.array([1.0, 1, 1]), np.array([0.0, 1, 5])
    options = {"loss": LINEAR, "shape": "increasing", "max_bins": 3, "min_count": 50}
    assert list(merge_bins(count, total, size=np.array([60.0, 60, 60]), **options).starts) == [0, 1, 2]
    assert list(merge_bins(count, total, size=np.array([60.0, 60, 10]), **options).starts) == [0, 1]

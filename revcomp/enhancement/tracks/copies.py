"""Channels that are multiples of another, judged by their first difference so that rumble does not decide."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...algorithms.arrays import Real
from ...algorithms.constants import COPY

CHUNK = 4096  # samples at a time, which stay in the processor's cache


def change_products(signal: Real, mics: Sequence[int]) -> Real:
    """(mic, mic) inner products of the first differences of those channels of (channel, sample)."""
    products = np.zeros((len(mics), len(mics)))
    for start in range(0, signal.shape[1], CHUNK):
        change = np.diff(signal[list(mics), start : start + CHUNK + 1])
        products += change @ change.T
    return products


def originals(products: Real, order: Iterable[int]) -> dict[int, int]:
    """For each row of `change_products` in `order`, the first of them that it is a multiple of, which may be itself."""
    found: dict[int, int] = {}
    for i in order:
        same = (j for j in found.values() if products[i, j] ** 2 > (1 - COPY) * products[i, i] * products[j, j])
        found[i] = next(same, i)
    return found

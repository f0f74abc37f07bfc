"""Recursive averages of powers and quadratic forms of the microphone signals: all that is needed of Φ̂y.

The kernels walk through a spectrum one frequency and WIDTH frames at a time. An argument `before` is the value of
the average in the frame before the first.
"""

import numpy as np

from ..arrays import Complex, Real
from .jit import kernel
from .lanes import (
    WIDTH,
    Vector,
    Vectors,
    add_product,
    conj,
    decay_of,
    inlined,
    load,
    maximum,
    power,
    real,
    smooth,
    splat,
    store,
    zeros,
)
from .state import State


@inlined
def read(spectrum: Complex, k: int, n: int, y: Vectors) -> None:
    """Fill y (mic,) with the frames of bin k from n on."""
    for m in range(len(y)):
        y[m] = load(spectrum, (m, k, n))


@inlined
def project(transform: Complex, k: int, j: int, y: Vectors) -> Vector:
    """Channel j of T y in bin k, for T (freq, channel, mic)."""
    by_real = by_imaginary = splat(0j)  # two sums, neither of which waits for the other
    for m in range(len(y)):
        by_real += transform[k, j, m].real * y[m]
        by_imaginary += transform[k, j, m].imag * y[m]
    return add_product(by_real, 1j, by_imaginary)


def total_power(spectrum: Complex, beta: float, state: State | None = None, scale: Real | None = None) -> Real:
    """(freq, frame) tr Φ̂y, times `scale` (freq,)."""
    before = (state or State()).powers(spectrum).sum(axis=1)
    return _total_power(spectrum, beta, before, np.ones(len(before)) if scale is None else scale)


@kernel(error_model="numpy")
def _total_power(spectrum: Complex, beta: float, before: Real, scale: Real) -> Real:
    mics, bins, frames = spectrum.shape
    result = np.empty((bins, frames))
    decay = decay_of(beta)
    for k in range(bins):
        average = splat(before[k])
        for n in range(0, frames, WIDTH):
            total = splat(0.0)
            for m in range(mics):
                total += power(load(spectrum, (m, k, n)))
            average = smooth(total, average, decay)
            store(result, (k, n), scale[k] * average)
    return result


@kernel(error_model="numpy")
def excess_form(spectrum: Complex, form: Complex, offset: Real, beta: float, before: Real) -> Real:
    """(freq, frame) max(tr(A Φ̂y) - offset, 0), for Hermitian A (freq, mic, mic) and offsets (freq,)."""
    mics, bins, frames = spectrum.shape
    result = np.empty((bins, frames))
    decay = decay_of(beta)
    y = zeros((mics,), 0j)
    for k in range(bins):
        average = splat(before[k])
        for n in range(0, frames, WIDTH):
            read(spectrum, k, n, y)
            half = splat(0.0)
            for i in range(mics):
                row = 0.5 * form[k, i, i].real * y[i]
                for j in range(i):
                    row = add_product(row, form[k, i, j], y[j])
                half += real(conj(y[i]) * row)
            average = smooth(2.0 * half, average, decay)
            store(result, (k, n), maximum(average - offset[k], 0.0))
    return result

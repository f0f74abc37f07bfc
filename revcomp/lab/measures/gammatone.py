"""Hilbert envelopes of SRMR's gammatone channels (Slaney, 1993), from one Hilbert transform instead of 23.

SRMR filters a signal of n samples from rest, and takes each channel's analytic signal by an FFT of length n. That
circular transform commutes with any circular filter. A second-order section started from rest is a circular one,
except that the two states it ends with are taken away at samples 0 and 1. So the transform of its output is the
same section, run in its periodic steady state on the transform of its input, less those two states times the
transform of an impulse. This is exact, and needs no (channel, sample) array of the whole signal.
"""

from collections.abc import Iterator

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from ...algorithms._fast.jit import kernel
from ...algorithms._fast.lanes import WIDTH
from ...algorithms.arrays import Real

CHANNELS = 23
LANES = -(-CHANNELS // WIDTH) * WIDTH  # the channels and mute ones, to fill whole SIMD registers
LOWEST_HZ = 125.0

_EAR_Q, _MIN_BANDWIDTH_HZ = 9.26449, 24.7
_SECTIONS = 4
_MEMORY_S = 0.2  # by then the narrowest channel's response has fallen below 1e-16 of its peak
# For signals over twice this many samples, the transform of an impulse is faded out within this many to each side.
# What is lost lies at 0 Hz and at half the rate, where the channels are deaf.
_REACH = 2**19
_BIAS = 1e-30  # keeps digital silence from decaying into subnormal numbers, which are slow


def centre_frequencies(rate: int) -> Real:
    """The channels' centres in hertz, rising from 125 Hz in equal steps of the ERB scale."""
    offset = _EAR_Q * _MIN_BANDWIDTH_HZ
    return np.geomspace(LOWEST_HZ + offset, rate / 2 + offset, CHANNELS + 1)[:-1] - offset


def bandwidths(rate: int) -> Real:
    """The channels' equivalent rectangular bandwidths in hertz."""
    return centre_frequencies(rate) / _EAR_Q + _MIN_BANDWIDTH_HZ


def envelopes(signal: Real, rate: int, block: int) -> Iterator[Real]:
    """The envelopes of a (sample,) signal with a peak near one, in successive (sample, lane) blocks."""
    n, memory = len(signal), round(_MEMORY_S * rate)
    design = _design(rate)
    impulse = _hilbert_impulse(n)
    transformed = _circular_convolution(signal, impulse)

    def run(start: int, stop: int, state: Real, ends: Real) -> Real:
        times = np.arange(start, stop) % n
        return _filter(signal[times], transformed[times], impulse[times], impulse[times - 1], design, state, ends)

    state = np.zeros((2, _SECTIONS, 2, LANES))  # (real or imaginary, section, delay, lane)
    run(max(n - memory, 0), n, state, np.zeros_like(state[0]))
    ends = state[0].copy()
    state[1] = 0
    run(-memory, 0, state, ends)
    state[0] = 0
    for start in range(0, n, block):
        yield run(start, min(start + block, n), state, ends)


def _design(rate: int) -> Real:
    """Rows over lanes: the gain, the two feedback coefficients of every section, and each section's zero."""
    angle = 2 * np.pi * centre_frequencies(rate) / rate
    radius = np.exp(-2 * np.pi * 1.019 * bandwidths(rate) / rate)
    slopes = np.array([1 + np.sqrt(2), -1 - np.sqrt(2), np.sqrt(2) - 1, 1 - np.sqrt(2)])
    zeros = radius * (np.cos(angle) + slopes[:, None] * np.sin(angle))
    first, second = 2 * radius * np.cos(angle), -(radius**2)
    delay = np.exp(-1j * angle)
    gain = np.abs(np.prod((1 - first * delay - second * delay**2) / (1 - zeros * delay), axis=0))
    return np.pad(np.vstack([gain, first, second, zeros]), ((0, 0), (0, LANES - CHANNELS)))


def _hilbert_impulse(n: int) -> Real:
    """The Hilbert transform of a unit impulse on a circle of n samples."""
    impulse = np.zeros(n)
    half = np.arange(1, min((n + 1) // 2, _REACH))
    odd = half % 2 == 1
    if n % 2:
        tangent = np.tan(np.pi / (2 * n) * half)
        impulse[half] = np.where(odd, 1 / tangent, -tangent) / n
    else:
        impulse[half] = odd * (2 / n) / np.tan(np.pi / n * half)
    if n > 2 * _REACH:
        impulse[half] *= np.cos(np.pi / 2 * half / _REACH) ** 2
    impulse[n - half] = -impulse[half]
    return impulse


def _circular_convolution(signal: Real, impulse: Real) -> Real:
    """By overlap-save, since an FFT of the signal's own length is slow and large if that length is prime."""
    n = len(signal)
    block = min(n, 2 * _REACH)
    ahead, size = block // 2, next_fast_len(2 * block, real=True)
    response = rfft(impulse[np.arange(-ahead, block - ahead)], size)
    result = np.empty(n)
    for start in range(0, n, block):
        stop = min(start + block, n)
        piece = signal.take(np.arange(start - block, stop) + ahead, mode="wrap")
        result[start:stop] = irfft(rfft(piece, size) * response, size)[block : block + stop - start]
    return result


@kernel(fastmath=True)
def _filter(
    signal: Real, transformed: Real, impulse: Real, delayed_impulse: Real, design: Real, state: Real, ends: Real
) -> Real:
    """Advance `state` over a block in transposed direct form II, and return the (sample, lane) envelopes."""
    result = np.empty((len(signal), LANES))
    # Flat local copies have known strides and cannot overlap, which lets the compiler vectorise over lanes.
    coefficient, end = design.flatten(), ends.flatten()
    real, imag = state[0].flatten(), state[1].flatten()
    for t in range(len(signal)):
        x, y, now, before = signal[t] + _BIAS, transformed[t] + _BIAS, impulse[t], delayed_impulse[t]
        row = result[t]
        for lane in range(LANES):
            first, second = coefficient[LANES + lane], coefficient[2 * LANES + lane]
            u, v = coefficient[lane] * x, coefficient[lane] * y
            for section in range(_SECTIONS):
                zero = coefficient[(3 + section) * LANES + lane]
                i = 2 * section * LANES + lane
                j = i + LANES
                p, q = u + real[i], v + imag[i] - end[i] * now - end[j] * before
                real[i], imag[i] = real[j] - zero * u + first * p, imag[j] - zero * v + first * q
                real[j], imag[j] = second * p, second * q
                u, v = p, q
            row[lane] = np.sqrt(u * u + v * v)
    flat = state.reshape(-1)
    for i in range(len(real)):
        flat[i], flat[len(real) + i] = real[i], imag[i]
    return result

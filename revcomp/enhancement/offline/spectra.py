"""The blind chain's spectra: single precision, and laid out (freq, mic, frame) because it works bin by bin.

The chain's kernels are bare loops over arrays that their callers allocate. Each NumPy call inside one would add some
tenths of a second of compiling to the first run.
"""

from typing import Any

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...algorithms._fast.jit import kernel
from ...algorithms.arrays import Complex
from ...algorithms.transform import Stft

Spectra = NDArray[np.complex64]
Power = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

HOP_S = 0.016
TINY = 1e-12  # a power that counts as nothing, for signals scaled to a peak of one


def transform_for(rate: int, hop_s: float = HOP_S) -> Stft:
    """The paper's 32 ms window and 50 % overlap without its zero padding, rounded up to a fast FFT size."""
    hop = scipy.fft.next_fast_len(round(hop_s * rate), real=True)
    return Stft(rate, 2 * hop, hop, 2 * hop)


def analyse(signal: NDArray[np.float32], config: Stft, frames: Mask, delay: int = 0) -> Spectra:
    """`stft` of a signal (mic, sample) delayed by `delay` samples, as (freq, mic, frame), in the chosen `frames`.

    Going through `stft` itself, in double precision and another layout, takes two and a half times as long.
    """
    starts = (np.flatnonzero(frames) + 1) * config.hop
    lead, window = config.window + delay, config.analysis_window.astype(np.float32)
    padded = np.zeros(lead + signal.shape[1] + config.window, np.float32)
    segments = sliding_window_view(padded, config.window)
    spectra = np.empty((len(config.freqs), len(signal), len(starts)), np.complex64)
    step = 64  # frames at a time, so that the transposition stays in the processor's cache
    for mic, samples in enumerate(signal):
        padded[lead : lead + len(samples)] = samples
        for n in range(0, len(starts), step):
            spectra[:, mic, n : n + step] = scipy.fft.rfft(segments[starts[n : n + step]] * window).T
    return spectra


def mean_power(spectra: Spectra) -> Power:
    """(freq, frame) power, averaged over the microphones; never zero."""
    power = np.zeros((len(spectra), spectra.shape[2]), np.float32)
    _mean_power(spectra, power)
    return power


@kernel(fastmath=True)
def _mean_power(spectra: Spectra, power: Power) -> None:
    bins, mics, frames = spectra.shape
    for k in range(bins):
        for m in range(mics):
            for n in range(frames):
                value = spectra[k, m, n]
                power[k, n] += value.real * value.real + value.imag * value.imag
        for n in range(frames):
            power[k, n] = power[k, n] / np.float32(mics) + np.float32(TINY)


def weighted_covariance(spectra: Spectra, weights: Power) -> Complex:
    """(freq, mic, mic) mean of y yᴴ under `weights` (freq, frame); zero in a bin whose weights are all zero."""
    bins, mics, frames = spectra.shape
    totals = weights.sum(axis=1, keepdims=True)
    matrices = np.empty((bins, mics, mics), complex)
    scale = np.sqrt(weights / np.where(totals, totals, 1))
    _outer_sums(spectra, scale, np.empty((2, mics, frames), np.float32), matrices)
    return matrices


@kernel(fastmath=True)
def _outer_sums(spectra: Spectra, scale: Power, parts: Power, matrices: Complex) -> None:
    """The frames that count are gathered in `parts`, real and imaginary apart, so that the sums vectorise."""
    bins, mics, frames = spectra.shape
    for k in range(bins):
        used = 0
        for n in range(frames):
            if scale[k, n]:
                for m in range(mics):
                    parts[0, m, used] = spectra[k, m, n].real * scale[k, n]
                    parts[1, m, used] = spectra[k, m, n].imag * scale[k, n]
                used += 1
        for i in range(mics):
            for j in range(i + 1):
                real = imag = np.float32(0)
                for n in range(used):
                    real += parts[0, i, n] * parts[0, j, n] + parts[1, i, n] * parts[1, j, n]
                    imag += parts[1, i, n] * parts[0, j, n] - parts[0, i, n] * parts[1, j, n]
                matrices[k, i, j] = complex(real, imag if i != j else 0)
                matrices[k, j, i] = matrices[k, i, j].conjugate()


def across_bins(values: NDArray[Any], reach: int) -> NDArray[Any]:
    """Mean of (freq, ...) over each bin and up to `reach` neighbours on either side.

    Each mean is summed afresh: a running sum would carry the rounding errors of loud bins into quiet ones.
    """
    sums = values.copy()
    for shift in range(1, reach + 1):
        sums[shift:] += values[:-shift]
        sums[:-shift] += values[shift:]
    below = np.minimum(np.arange(len(values), dtype=np.float32), reach)
    sums.T[...] *= 1 / (below + 1 + below[::-1])
    return sums


@kernel()
def around(power: Power, k: int, reach: int) -> float:
    """Mean of (freq,) over bin k and its neighbours: one value of `across_bins`, for kernels."""
    low, high, total = max(k - reach, 0), min(k + reach + 1, len(power)), 0.0
    for neighbour in range(low, high):
        total += power[neighbour]
    return total / (high - low)


def decaying_mean(power: Power, decay: float, delay: int) -> Power:
    """Recursive average along the frames of (band, frame) that starts from zero and lags by `delay` frames."""
    mean = np.zeros_like(power)
    _decaying_mean(power, decay, delay, mean)
    return mean


@kernel(fastmath=True)
def _decaying_mean(power: Power, decay: float, delay: int, mean: Power) -> None:
    for k in range(len(power)):
        state = 0.0
        for n in range(delay, power.shape[1]):
            state = decay * state + (1 - decay) * power[k, n - delay]
            mean[k, n] = state

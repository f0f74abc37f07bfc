"""The blind chain's spectra: single precision, and laid out (freq, mic, frame) because it works bin by bin."""

from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from .._fast.jit import kernel
from ..arrays import Complex
from ..transform import Stft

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
    starts = (np.flatnonzero(frames) + 1) * config.hop - config.window - delay
    window = config.analysis_window.astype(np.float32)
    spectra = np.empty((len(config.freqs), len(signal), len(starts)), np.complex64)
    step = 64  # frames at a time, so that the transposition stays in the processor's cache
    for mic, samples in enumerate(signal):
        for n in range(0, len(starts), step):
            spectra[:, mic, n : n + step] = scipy.fft.rfft(_segments(samples, starts[n : n + step], window)).T
    return spectra


@kernel(fastmath=True)
def _segments(samples: NDArray[np.float32], starts: NDArray[np.int_], window: Power) -> Power:
    """(frame, sample) windowed pieces of a signal, which is zero outside itself."""
    segments = np.zeros((len(starts), len(window)), np.float32)
    for n, start in enumerate(starts):
        skipped = max(-start, 0)
        row, weights, values = segments[n, skipped:], window[skipped:], samples[start + skipped :]
        for i in range(min(len(row), len(values))):
            row[i] = weights[i] * values[i]
    return segments


@kernel(fastmath=True)
def mean_power(spectra: Spectra) -> Power:
    """(freq, frame) power, averaged over the microphones; never zero."""
    bins, mics, frames = spectra.shape
    power = np.zeros((bins, frames), np.float32)
    for k in range(bins):
        for m in range(mics):
            for n in range(frames):
                value = spectra[k, m, n]
                power[k, n] += value.real * value.real + value.imag * value.imag
        for n in range(frames):
            power[k, n] = power[k, n] / np.float32(mics) + np.float32(TINY)
    return power


@kernel(fastmath=True)
def weighted_covariance(spectra: Spectra, weights: Power) -> Complex:
    """(freq, mic, mic) mean of y yᴴ under `weights` (freq, frame); zero in a bin whose weights are all zero."""
    bins, mics, frames = spectra.shape
    matrices = np.zeros((bins, mics, mics), np.complex128)
    parts = np.empty((2, mics, frames), np.float32)  # real and imaginary parts apart, so that the sums vectorise
    for k in range(bins):
        used = np.flatnonzero(weights[k])
        scale = np.sqrt(weights[k][used] / weights[k].sum())
        for m in range(mics):
            for n in range(len(used)):
                parts[0, m, n] = spectra[k, m, used[n]].real * scale[n]
                parts[1, m, n] = spectra[k, m, used[n]].imag * scale[n]
        for i in range(mics):
            for j in range(i + 1):
                real = imag = np.float32(0)
                for n in range(len(used)):
                    real += parts[0, i, n] * parts[0, j, n] + parts[1, i, n] * parts[1, j, n]
                    imag += parts[1, i, n] * parts[0, j, n] - parts[0, i, n] * parts[1, j, n]
                matrices[k, i, j] = complex(real, imag if i != j else 0)
                matrices[k, j, i] = matrices[k, i, j].conjugate()
    return matrices


@kernel(fastmath=True)
def across_bins(values: NDArray[Any], reach: int) -> NDArray[Any]:
    """Mean of (freq, ...) over each bin and up to `reach` neighbours on either side.

    Each mean is summed afresh: a running sum would carry the rounding errors of loud bins into quiet ones.
    """
    rows = np.ascontiguousarray(values).reshape(len(values), -1)
    means = np.zeros_like(rows)
    for k in range(len(rows)):
        low, high = max(k - reach, 0), min(k + reach + 1, len(rows))
        share = np.float32(1 / (high - low))
        for neighbour in range(low, high):
            for n in range(rows.shape[1]):
                means[k, n] += share * rows[neighbour, n]
    return means.reshape(values.shape)


@kernel(fastmath=True)
def decaying_mean(power: Power, decay: float, delay: int) -> Power:
    """Recursive average along the frames of (band, frame) that starts from zero and lags by `delay` frames."""
    mean = np.zeros_like(power)
    for k in range(len(power)):
        state = 0.0
        for n in range(delay, power.shape[1]):
            state = decay * state + (1 - decay) * power[k, n - delay]
            mean[k, n] = state
    return mean

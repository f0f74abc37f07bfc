"""The delay of a processed or reverberant signal against its clean original."""

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, next_fast_len, rfft

from ...algorithms.arrays import Real

EXCERPT_S = 60.0
MIN_PEAK_TO_RMS = 15.0  # unrelated speech reaches about 12
REFLECTIONS_S = 0.1
TOLERANCE = 2  # samples by which a filter's phase can move the peak of an aligned pair

_WEAK_BIN = 1e-3


def find_delay(reference: Real, degraded: Real, rate: int) -> int | None:
    """By how many samples the direct sound in `degraded` lags `reference`, or None if they have nothing in common.

    The method is cross-correlation with the phase transform (GCC-PHAT). Its highest peak can be a reflection, so
    the first strong peak shortly before it is taken, and a clear peak at zero is trusted over both.
    """
    length = round(EXCERPT_S * rate)
    start = _excerpt_start(reference[: len(degraded)], length, rate)
    clean, test = reference[start : start + length], degraded[start : start + length]
    correlation = np.abs(_gcc_phat(clean, test, rate))
    best = int(np.argmax(correlation))
    if not correlation[best] > MIN_PEAK_TO_RMS * np.sqrt(np.mean(correlation**2)):
        return None
    first = max(best - round(REFLECTIONS_S * rate), 0)
    peaks = first + _peaks(correlation[first : best + 2], correlation[best] / 4, rate / 1000)
    zero = len(clean) - 1
    if np.any(np.abs(peaks - zero) <= TOLERANCE):
        return 0
    return int(min(peaks[correlation[peaks] >= correlation[best] / 2], default=best)) - zero


def residual_delay(reference: Real, degraded: Real, reach: int) -> int:
    """The delay, to the sample and within ±`reach`, between two equally long signals that are nearly aligned.

    Waveform metrics need this, since `find_delay` tolerates a few samples. The first difference of speech has a nearly
    flat spectrum, which keeps the peak of the correlation sharp.
    """
    clean, test = np.diff(reference), np.pad(np.diff(degraded), reach)
    correlation = np.abs(np.correlate(test, clean, "valid"))
    return int(np.argmax(correlation)) - reach if correlation.max() > correlation[reach] else 0


def _peaks(values: Real, height: float, distance: float) -> NDArray[np.intp]:
    """As `scipy.signal.find_peaks`, whose import would take longer than all the measures but PESQ."""
    inner = values[1:-1]
    found = 1 + np.flatnonzero((inner > values[:-2]) & (inner >= values[2:]) & (inner >= height))
    kept: list[int] = []
    for peak in found[np.argsort(-values[found])]:
        if all(abs(peak - higher) >= distance for higher in kept):
            kept.append(peak)
    return np.array(kept, np.intp)


def _excerpt_start(reference: Real, length: int, rate: int) -> int:
    """Where the loudest stretch of `length` samples starts, in whole seconds."""
    if len(reference) <= length:
        return 0
    seconds = reference[: len(reference) // rate * rate].reshape(-1, rate)
    loudness = np.sqrt(np.einsum("st,st->s", seconds, seconds))
    return rate * int(np.argmax(np.convolve(loudness, np.ones(length // rate), "valid")))


def _gcc_phat(clean: Real, test: Real, rate: int) -> Real:
    """The whitened cross-correlation at the lags from 1 - len(clean) to len(test) - 1."""
    count = len(clean) + len(test) - 1
    size = next_fast_len(count, real=True)
    cross = rfft(_faded(test, rate), size) * rfft(_faded(clean, rate), size).conj()
    magnitude = np.abs(cross)
    cross *= 1 / (magnitude + _WEAK_BIN * np.median(magnitude) + 1e-30)
    return np.roll(irfft(cross, size), len(clean) - 1)[:count]


def _faded(signal: Real, rate: int) -> NDArray[np.float32]:
    """Without its offset, at a peak of one, and in single precision, which is enough to place a peak.

    Without a fade of 10 ms, two abrupt ends would correlate with each other.
    """
    signal = signal - signal.mean()
    fade = np.sin(np.linspace(0, np.pi / 2, min(rate // 100, len(signal) // 2), endpoint=False)) ** 2
    signal[: len(fade)] *= fade
    signal[::-1][: len(fade)] *= fade
    return (signal / (np.abs(signal).max() or 1)).astype(np.float32)

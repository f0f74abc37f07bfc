"""Short-time objective intelligibility (Taal et al., 2011), with the resampling and framing of `pystoi`."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import rfft

from ...algorithms.arrays import Real
from .signals import frames, hann, once_per_reference

RATE = 10000
FRAME, HOP, FFT_SIZE = 256, 128, 512
BAND_EDGES_HZ = 150 * 2 ** ((np.arange(16) - 0.5) / 3)  # 15 third octaves
SEGMENT_FRAMES = 30  # 384 ms
SPEECH_RANGE_DB = 40.0
LEAST_SDR_DB = -15.0

_REJECTION_DB = 60.0
_EPS = np.finfo(float).eps


def speech_envelopes(clean: Real, test: Real, rate: int) -> tuple[Real, Real]:
    """(band, frame) third-octave magnitudes of both signals, Eq. (1), once the pauses of `clean` are cut out."""
    wanted, speech = _wanted_envelopes(clean, rate)
    return wanted, _band_magnitudes(_overlap_add(_windowed(_resampled(test, rate))[speech]))


@once_per_reference
def _wanted_envelopes(clean: Real, rate: int) -> tuple[Real, NDArray[np.bool_]]:
    """Those of `clean`, and (frame,) which of its frames hold speech."""
    windowed = _windowed(_resampled(clean, rate))
    level = np.sqrt(np.vecdot(windowed, windowed)) + _EPS
    speech = level > level.max() * 10 ** (-SPEECH_RANGE_DB / 20)
    return _band_magnitudes(_overlap_add(windowed[speech])), speech


def mean_correlation(clean: Real, test: Real) -> float:
    """Eqs. (2) to (6): the correlation of (band, frame) envelopes in every segment, averaged."""
    correlations = []
    for band in zip(clean, test, strict=True):
        x, y = (sliding_window_view(envelope, SEGMENT_FRAMES).T for envelope in band)  # (frame, segment)
        y = np.minimum(y * (_norm(x) / (_norm(y) + _EPS)), x * (1 + 10 ** (-LEAST_SDR_DB / 20)))
        x, y = x - x.mean(axis=0), y - y.mean(axis=0)
        correlations.append(np.einsum("fs,fs->s", x, y) / ((_norm(x) + _EPS) * (_norm(y) + _EPS)))
    return float(np.mean(correlations))


def _norm(segments: Real) -> Real:
    return np.sqrt(np.einsum("fs,fs->s", segments, segments))


def _resampled(signal: Real, rate: int) -> Real:
    """At RATE, through the Kaiser low-pass of Octave's `resample`. Each output is one dot product."""
    if rate == RATE:
        return signal
    up, down = RATE // math.gcd(RATE, rate), rate // math.gcd(RATE, rate)
    cutoff = 1 / (2 * max(up, down))
    half = math.ceil((_REJECTION_DB - 8) / (28.714 * cutoff / 10))
    taps = np.sinc(2 * cutoff * np.arange(-half, half + 1)) * np.kaiser(2 * half + 1, 0.1102 * (_REJECTION_DB - 8.7))
    taps *= up / taps.sum()
    margin = half // up + 1
    padded, result = np.pad(signal, margin), np.empty(-(-len(signal) * up // down))
    for phase in range(min(up, len(result))):  # outputs that lie `up` apart meet the same taps
        first, offset = divmod(phase * down - half + up - 1, up)
        own, outputs = taps[up - 1 - offset :: up].copy(), result[phase::up]
        outputs[:] = np.vecdot(frames(padded[margin + first :], len(own), down)[: len(outputs)], own)
    return result


def _windowed(signal: Real) -> Real:
    """(frame, sample). As in the original program, no frame reaches the last sample."""
    return frames(signal[:-1], FRAME, HOP) * hann(FRAME)


def _overlap_add(windowed: Real) -> Real:
    halves = np.zeros((len(windowed) + 2, HOP))
    halves[:-2] = windowed[:, :HOP]
    halves[1:-1] += windowed[:, HOP:]
    return halves.ravel()


def _band_magnitudes(signal: Real) -> Real:
    edges = np.round(BAND_EDGES_HZ * FFT_SIZE / RATE).astype(int)
    spectrum = rfft(_windowed(signal)[:-1], FFT_SIZE)[:, : edges[-1]]
    return np.sqrt(np.add.reduceat(spectrum.real**2 + spectrum.imag**2, edges[:-1], axis=1).T.copy())

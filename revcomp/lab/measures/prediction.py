"""Measures that compare linear-prediction models: the LPC cepstral distance and the log-likelihood ratio."""

import numpy as np
from numpy.typing import ArrayLike

from ...algorithms._fast.jit import kernel
from ...algorithms.arrays import Real
from .signals import Unmeasurable, as_pair, check_rate, hann, reverb_framing

LLR_ORDER = 12
MAX_LLR = 2.0
MAX_DISTANCE_DB = 10.0
KEPT_PERCENT = 95  # both measures drop their worst frames


def cd_lpc(reference: ArrayLike, degraded: ArrayLike, rate: int) -> float:
    """LPC cepstral distance in dB, from 0 to 10 (Kitawaki et al., 1988, with Loizou's settings). Lower is better."""
    size = (3 * check_rate(rate) + 50) // 100  # 30 ms
    hop, order = size // 4, 16 if rate >= 10000 else 10
    clean, test = (
        # Loizou's program adds this offset against frames of zeros, and stops one frame early.
        _cepstra(_predictors(_autocorrelation(signal[:-hop] + 2.0**-52, hann(size), hop, order)))
        for signal in as_pair(reference, degraded, rate, size + hop)
    )
    distance = np.minimum(10 * np.sqrt(2) / np.log(10) * np.linalg.norm(clean - test, axis=1), MAX_DISTANCE_DB)
    return float(np.sort(distance)[: (KEPT_PERCENT * len(distance) + 50) // 100].mean())


def llr(reference: ArrayLike, degraded: ArrayLike, rate: int) -> float:
    """The REVERB challenge's log-likelihood ratio, from 0 to 2. Lower is better.

    The original is undefined for digital silence. We leave out frames where the reference is silent, and take a
    silent degraded frame to have a flat spectrum.
    """
    size, hop = reverb_framing(rate)
    clean, test = (_autocorrelation(s, hann(size), hop, LLR_ORDER) for s in as_pair(reference, degraded, rate, size))
    sounding = clean[:, 0] > 0
    if not sounding.any():
        raise Unmeasurable("the reference signal is silent in every frame")
    clean, test = clean[sounding], test[sounding]
    least = _residual_energy(_predictors(clean), clean)
    least = np.maximum(least, np.finfo(float).eps * clean[:, 0])  # a pure tone is predicted to within rounding
    ratio = np.log(np.maximum(_residual_energy(_predictors(test), clean) / least, 1))
    return float(np.minimum(np.sort(ratio)[: -(-KEPT_PERCENT * len(ratio) // 100)], MAX_LLR).mean())


@kernel(fastmath={"reassoc", "contract"})
def _autocorrelation(signal: Real, window: Real, hop: int, order: int) -> Real:
    """The autocorrelation of every whole windowed frame, (frame, lag)."""
    size = len(window)
    result = np.empty(((len(signal) - size) // hop + 1, order + 1))
    frame = np.zeros(size + order)
    for n in range(len(result)):
        samples = signal[n * hop :]
        for t in range(size):
            frame[t] = samples[t] * window[t]
        for lag in range(order + 1):
            shifted, total = frame[lag:], 0.0
            for t in range(size):
                total += frame[t] * shifted[t]
            result[n, lag] = total
    return result


@kernel()
def _predictors(autocorrelation: Real) -> Real:
    """Error filters [1, A_1 .. A_p] as (frame, lag), by Levinson and Durbin, who stop once nothing is left."""
    filters = np.zeros_like(autocorrelation)
    for n in range(len(filters)):
        a, r = filters[n], autocorrelation[n]
        a[0], error = 1.0, r[0]
        for order in range(1, len(r)):
            leftover = 0.0
            for i in range(order):
                leftover += a[i] * r[order - i]
            if abs(leftover) >= error:
                break
            reflection = -leftover / error
            for i in range(order // 2 + 1):
                low, high = a[i], a[order - i]
                a[i], a[order - i] = low + reflection * high, high + reflection * low
            error *= 1 - reflection**2
    return filters


@kernel()
def _cepstra(filters: Real) -> Real:
    """The cepstra of the all-pole models 1 / A(z), (frame, quefrency), with the gain term left at zero."""
    cepstra = np.zeros_like(filters)
    for n in range(len(filters)):
        a, c = filters[n], cepstra[n]
        for k in range(1, len(a)):
            total = 0.0
            for i in range(1, k):
                total += i * c[i] * a[k - i]
            c[k] = -a[k] - total / k
    return cepstra


@kernel()
def _residual_energy(filters: Real, autocorrelation: Real) -> Real:
    """Aᵀ R A for each frame, R being the Toeplitz matrix of its autocorrelation."""
    energy = np.zeros(len(filters))
    for n in range(len(filters)):
        a, r = filters[n], autocorrelation[n]
        for i in range(len(a)):
            for j in range(len(a)):
                energy[n] += a[i] * r[abs(i - j)] * a[j]
    return energy

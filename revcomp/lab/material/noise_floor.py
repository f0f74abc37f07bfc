"""Taking the noise floor out of a measured response. The method is ours.

Convolved with speech, a floor acts as reverberation that never ends. Cutting it off would cut off the end of the decay
too. So an exponential decay plus a constant is fitted to each octave band, and the band is faded to follow the decay.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft
import scipy.optimize

from ...algorithms.arrays import Real
from ...algorithms.decay import LATE_ONSET_S

BLOCK_S = 0.01
MIN_BLOCKS = 10
HARMLESS = 0.02  # a floor with less than this share of the late energy is left as it is
LEAST_DECAY = 0.25  # the power at the start of the decay over that of the floor, for a fit to mean anything
FLOOR_SHARE = 0.1  # of the tail's length, at least; else the response may just have been cut short
T60_RANGE_S = (0.05, 20.0)
LOWEST_CROSSOVER_HZ = 250.0
KEPT_DB = 70.0  # of the decay


class Decay(NamedTuple):
    """The power `start` · 10^(−6 t / `t60`) + `floor`, with t in seconds from the late onset."""

    start: float
    t60: float
    floor: float

    def shape(self, seconds: Real) -> Real:
        return 10 ** (-6 * seconds / self.t60)


def block_energy(signal: Real, rate: int) -> Real:
    """(mic, block) mean power of (mic, sample) in blocks of `BLOCK_S`."""
    step = round(BLOCK_S * rate)
    blocks = signal.shape[1] // step
    return np.mean(signal[:, : blocks * step].reshape(len(signal), blocks, step) ** 2, axis=2)


def without_floor(response: Real, arrivals: Real, rate: int) -> Real | None:
    """The response (mic, sample) with its decay continued through the floor; None if it has no floor that matters.

    `arrivals` (mic,) are the times of the direct sound in samples. Up to the late onset, nothing is changed.
    """
    response = response[:, : np.flatnonzero(response.any(axis=0))[-1] + 1]
    onset = int(arrivals.max() + LATE_ONSET_S * rate)
    energy = block_energy(response[:, onset:], rate)
    if energy.shape[1] < MIN_BLOCKS:
        return None
    times = (np.arange(energy.shape[1]) + 0.5) * BLOCK_S
    whole = _fit(times, energy.mean(axis=0), T60_RANGE_S)
    in_floor = whole.start * whole.shape(times) < whole.floor / 10
    if whole.floor < HARMLESS * energy.mean() or whole.start < LEAST_DECAY * whole.floor:
        return None
    if in_floor.mean() < FLOOR_SHARE or in_floor.all():
        return None

    excess = np.sum(energy[:, ~in_floor] - energy[:, in_floor].mean(axis=1, keepdims=True), axis=1, keepdims=True)
    sensitivity = np.maximum(excess / excess.mean(), 0.01)  # (mic, 1)
    seconds = np.arange(response.shape[1] - onset) / rate
    tail = np.zeros((len(response), len(seconds)))
    for band in _octave_bands(response[:, onset:], rate):
        energy = block_energy(band, rate)
        decay = _fit(times, energy.mean(axis=0), (whole.t60 / 2, whole.t60 * 1.5))
        floor = decay.floor * energy[:, in_floor].mean(axis=1, keepdims=True) / energy[:, in_floor].mean()
        power = sensitivity * decay.start * decay.shape(seconds)
        tail += band * np.sqrt(power / (power + floor))
    remaining = np.cumsum(np.sum(tail**2, axis=0)[::-1])[::-1]
    return np.hstack([response[:, :onset], tail[:, remaining > remaining[0] * 10 ** (-KEPT_DB / 10)]])


def _fit(times: Real, power: Real, t60_range: tuple[float, float]) -> Decay:
    """Least squares in decibels, with little weight on outliers such as an echo or a fade-out."""
    scale = power.mean()
    level_db = 10 * np.log10(power / scale + 1e-20)

    def residuals(logs: Real) -> Real:
        decay = Decay(*np.exp(logs))
        return 10 * np.log10(decay.start * decay.shape(times) + decay.floor) - level_db

    floor = np.median(power[len(power) // 2 :]) / scale + 1e-20
    start = max(power[:3].mean() / scale - floor, floor / 10)
    crossing_s = times[np.argmax(power / scale < 2 * floor)]
    t60 = np.clip(60 * crossing_s / max(10 * np.log10(start / floor), 3), 1.01 * t60_range[0], t60_range[1] / 1.01)
    bounds = np.log([[1e-22, t60_range[0], 1e-22], [1e9, t60_range[1], 1e9]])
    fit = scipy.optimize.least_squares(residuals, np.log([start, t60, floor]), bounds=bounds, loss="cauchy", f_scale=3)
    start, t60, floor = np.exp(fit.x)
    return Decay(start * scale, t60, floor * scale)


def _octave_bands(signal: Real, rate: int) -> list[Real]:
    """Bands (mic, sample) without delay, whose sum is the signal."""
    size = scipy.fft.next_fast_len(signal.shape[1] + rate // 10, real=True)
    spectrum, freqs = scipy.fft.rfft(signal, size), scipy.fft.rfftfreq(size, 1 / rate)
    crossovers = LOWEST_CROSSOVER_HZ * 2 ** np.arange(int(np.log2(rate / 2 / LOWEST_CROSSOVER_HZ)))
    low_passes = [np.zeros_like(freqs), *(1 / (1 + (freqs / hertz) ** 16) for hertz in crossovers), np.ones_like(freqs)]
    return [scipy.fft.irfft(spectrum * gain, size)[:, : signal.shape[1]] for gain in np.diff(low_passes, axis=0)]

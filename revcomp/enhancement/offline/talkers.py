"""Where the speech comes from, and when: a few steering vectors, and which of them holds in each frame.

Everything rests on onsets, where the direct sound has arrived and its reflections have not. The steering vectors
therefore describe the direct path, and the output keeps its timing at the reference microphone.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from ...algorithms._fast.jit import kernel
from ...algorithms.arrays import Complex, Real
from ...algorithms.field import delay_steering
from ...algorithms.transform import Stft
from .settings import Settings
from .spectra import TINY, Power, Spectra, across_bins, decaying_mean, weighted_covariance

DELAY_STEP_S = 1e-5


@dataclass(frozen=True)
class Talkers:
    """Steering vectors (position, freq, mic) relative to microphone 0, and the position (frame,) that is speaking."""

    steering: Complex
    active: NDArray[np.int_]


def onset_weights(power: Power, noise: Power) -> Power:
    """(freq, frame) near one where the power leaps above both its recent past and the noise, else zero."""
    return np.maximum(1 - (decaying_mean(power, 0.5, 1) + 2 * noise) / power, 0) ** 2


def find_talkers(spectra: Spectra, power: Power, onsets: Power, config: Stft, settings: Settings) -> Talkers:
    """Locate and follow the talkers in `spectra` (freq, mic, frame), given its mean power and `onset_weights`."""
    bins, mics, frames = spectra.shape
    if mics == 1:
        return Talkers(np.ones((1, bins, 1), complex), np.zeros(frames, int))
    freqs = config.freqs[config.freqs <= settings.locating_hz]
    phases = np.zeros_like(spectra[: len(freqs)])
    _phase_transform(spectra, onsets, phases)
    starts = np.arange(0, frames, round(settings.segment_s / config.hop_s))
    cross = np.stack([np.vecdot(part[:, :1], part) for part in np.split(phases, starts[1:], axis=2)], axis=2)
    proposals = _peak_delays(np.concatenate([cross, cross.sum(axis=2, keepdims=True)], axis=2), config, settings).T
    fit = _fit(phases, np.stack([delay_steering(delays, freqs) for delays in proposals], axis=1).astype(np.complex64))
    positions = _distinct_positions(fit, round(settings.turn_s / config.hop_s), settings)
    used, active = np.unique(_best_path(fit[positions], settings.switch_cost), return_inverse=True)
    steering = []
    for index, position in enumerate(positions[used]):
        own = (active == index).astype(np.float32)
        delays = _refine(
            weighted_covariance(phases, own * (onsets[: len(freqs)] > 0)), proposals[position], config, settings
        )
        weights = own * onsets / power
        level = np.einsum("kmm->km", weighted_covariance(spectra, weights)).real * weights.sum(axis=1, keepdims=True)
        steering.append(delay_steering(delays, config.freqs) * microphone_gains(level, config, settings))
    return Talkers(np.array(steering), active)


@kernel(fastmath=True)
def _phase_transform(spectra: Spectra, weights: Power, phases: Spectra) -> None:
    """Put each bin's phase into `phases`, with the square root of its weight as the magnitude."""
    bins, mics, frames = phases.shape
    for k in range(bins):
        for n in range(frames):
            if weights[k, n]:
                for m in range(mics):
                    real, imag = spectra[k, m, n].real, spectra[k, m, n].imag
                    scale = math.sqrt(weights[k, n] / (real * real + imag * imag + np.float32(TINY)))
                    phases[k, m, n] = complex(real * scale, imag * scale)


def _peak_delays(cross: Complex | Spectra, config: Stft, settings: Settings) -> Real:
    """Lags in seconds at which the cross-spectra (freq, ...) correlate best: GCC-PHAT (Knapp and Carter, 1976)."""
    lags_s, correlation = cross_correlation(cross, config, settings)
    return lags_s[correlation.argmax(axis=-1)]


def cross_correlation(cross: Complex | Spectra, config: Stft, settings: Settings) -> tuple[Real, Real]:
    """The lags (lag,) in seconds that an array can have, and the correlation (..., lag) at each."""
    size = scipy.fft.next_fast_len(round(1 / (config.freqs[1] * DELAY_STEP_S)), real=True)
    step = 1 / (config.freqs[1] * size)
    lags = scipy.fft.ifftshift(np.arange(-round(settings.max_delay_s / step), round(settings.max_delay_s / step) + 1))
    return lags * step, scipy.fft.irfft(np.moveaxis(cross, 0, -1), size)[..., lags]


def _fit(phases: Spectra, steering: Spectra) -> Real:
    """(position, frame) fit of the phases to `steering` (freq, position, mic); each bin adds up to its weight."""
    _, mics, frames = phases.shape
    fit = np.zeros((frames, steering.shape[1]))
    _add_fit(phases, steering, fit)
    return fit.T / (mics * (mics - 1))


@kernel(fastmath=True)
def _add_fit(phases: Spectra, steering: Spectra, fit: Real) -> None:
    bins, mics, frames = phases.shape
    for k in range(bins):
        for n in range(frames):
            first = phases[k, 0, n]
            if first.real or first.imag:
                own = mics * (first.real * first.real + first.imag * first.imag)
                for position in range(steering.shape[1]):
                    beam = np.complex64(0)
                    for m in range(mics):
                        beam += steering[k, position, m].conjugate() * phases[k, m, n]
                    fit[n, position] += beam.real * beam.real + beam.imag * beam.imag - own


def _distinct_positions(fit: Real, turn: int, settings: Settings) -> NDArray[np.int_]:
    """The best row of `fit`, and then each one that explains some stretch of `turn` frames clearly better."""
    smooth = uniform_filter1d(fit, turn, mode="constant")
    positions = [fit.sum(axis=1).argmax()]
    while len(positions) < settings.max_positions:
        gains = np.maximum(smooth - (1 + settings.better_fit) * np.maximum(smooth[positions].max(axis=0), 0), 0).sum(
            axis=1
        )
        if gains.max() < settings.min_evidence:
            break
        positions.append(gains.argmax())
    return np.array(positions)


def _best_path(fit: Real, switch_cost: float) -> NDArray[np.int_]:
    """(frame,) Viterbi path through `fit` (position, frame). Where nothing speaks against it, a change comes late."""
    positions, frames = fit.shape
    if positions == 1:
        return np.zeros(frames, int)
    totals = np.zeros((frames + 1, positions))  # of the best path that ends in each position
    for n in range(frames):
        totals[n + 1] = np.maximum(totals[n], max(totals[n].tolist()) - switch_cost) + fit[:, n]
    leaders, stays = totals.argmax(axis=1), totals > totals.max(axis=1, keepdims=True) - switch_cost
    path = np.full(frames, leaders[-1])
    for n in range(frames - 1, 0, -1):
        path[n - 1] = path[n] if stays[n, path[n]] else leaders[n]
    return path


def _refine(matrix: Complex, delays: Real, config: Stft, settings: Settings) -> Real:
    """Align each microphone with the sum of the others, which is far less reverberant than microphone 0."""
    others = matrix * (1 - np.eye(len(delays)))
    delays = delays.copy()
    for mic in 2 * [*range(len(delays))]:
        beam = np.sum(others[:, mic] * delay_steering(delays, config.freqs[: len(matrix)]), axis=1)
        delays[mic] = _peak_delays(beam, config, settings)
    return delays - delays[0]


def microphone_gains(level: Real, config: Stft, settings: Settings) -> Real:
    """(freq, mic) gains relative to the first microphone, smooth over frequency, from the summed `level` of onsets.

    Where there were few, they tend to the broadband gains, and those in turn to one.
    """
    level = across_bins(level, round(settings.gain_reach_hz / config.freqs[1])) + 0.1 * level.mean(axis=0) + 1e-6
    return np.sqrt(level / level[:, :1])

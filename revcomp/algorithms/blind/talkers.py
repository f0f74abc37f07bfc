"""Where the speech comes from, and when: a few steering vectors, and which of them holds in each frame.

Everything rests on onsets, where the direct sound has arrived and its reflections have not. The steering vectors
therefore describe the direct path, and the output keeps its timing at the reference microphone.
"""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from .._fast.jit import kernel
from ..arrays import Complex, Real
from ..field import delay_steering
from ..transform import Stft
from .settings import Settings
from .spectra import TINY, Power, Spectra, across_bins, decaying_mean, weighted_covariance

DELAY_STEP_S = 1e-5


@dataclass(frozen=True)
class Talkers:
    """Steering vectors (place, freq, mic) relative to microphone 0, and the place (frame,) that is speaking."""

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
    phases = _phase_transform(spectra[: len(freqs)], onsets)
    starts = np.arange(0, frames, round(settings.segment_s / config.hop_s))
    cross = np.stack([np.vecdot(part[:, :1], part) for part in np.split(phases, starts[1:], axis=2)], axis=2)
    proposals = peak_delays(np.concatenate([cross, cross.sum(axis=2, keepdims=True)], axis=2), config, settings).T
    fit = _fit(phases, np.stack([delay_steering(delays, freqs) for delays in proposals], axis=1).astype(np.complex64))
    places = _distinct_places(fit, round(settings.turn_s / config.hop_s), settings)
    used, active = np.unique(_best_path(fit[places], settings.switch_cost), return_inverse=True)
    steering = []
    for index, place in enumerate(places[used]):
        own = (active == index).astype(np.float32)
        delays = _refine(
            weighted_covariance(phases, own * (onsets[: len(freqs)] > 0)), proposals[place], config, settings
        )
        weights = own * onsets / power
        level = np.einsum("kmm->km", weighted_covariance(spectra, weights)).real * weights.sum(axis=1, keepdims=True)
        steering.append(delay_steering(delays, config.freqs) * microphone_gains(level, config, settings))
    return Talkers(np.array(steering), active)


@kernel(fastmath=True)
def _phase_transform(spectra: Spectra, weights: Power) -> Spectra:
    """Each bin's phase, with the square root of its weight as the magnitude."""
    phases = np.zeros_like(spectra)
    for k in range(len(spectra)):
        for n in np.flatnonzero(weights[k]):
            for m in range(spectra.shape[1]):
                value = spectra[k, m, n]
                scale = np.sqrt(weights[k, n] / (value.real**2 + value.imag**2 + np.float32(TINY)))
                phases[k, m, n] = complex(value.real * scale, value.imag * scale)
    return phases


def peak_delays(cross: Complex | Spectra, config: Stft, settings: Settings) -> Real:
    """Lags in seconds at which the cross-spectra (freq, ...) correlate best: GCC-PHAT (Knapp and Carter, 1976)."""
    size = scipy.fft.next_fast_len(round(1 / (config.freqs[1] * DELAY_STEP_S)), real=True)
    step = 1 / (config.freqs[1] * size)
    lags = scipy.fft.ifftshift(np.arange(-round(settings.max_delay_s / step), round(settings.max_delay_s / step) + 1))
    return lags[scipy.fft.irfft(np.moveaxis(cross, 0, -1), size)[..., lags].argmax(axis=-1)] * step


@kernel(fastmath=True)
def _fit(phases: Spectra, steering: Spectra) -> Real:
    """(place, frame) agreement of the phases with `steering` (freq, place, mic); a perfect bin adds its weight."""
    bins, mics, frames = phases.shape
    fit = np.zeros((frames, steering.shape[1]))
    for k in range(bins):
        for n in np.flatnonzero(phases[k, 0]):
            own = mics * (phases[k, 0, n].real ** 2 + phases[k, 0, n].imag ** 2)
            for place in range(steering.shape[1]):
                beam = np.complex64(0)
                for m in range(mics):
                    beam += steering[k, place, m].conjugate() * phases[k, m, n]
                fit[n, place] += beam.real**2 + beam.imag**2 - own
    return fit.T / (mics * (mics - 1))


def _distinct_places(fit: Real, turn: int, settings: Settings) -> NDArray[np.int_]:
    """The best row of `fit`, and then each one that explains some stretch of `turn` frames clearly better."""
    smooth = uniform_filter1d(fit, turn, mode="constant")
    places = [fit.sum(axis=1).argmax()]
    while len(places) < settings.max_places:
        gains = np.maximum(smooth - (1 + settings.better_fit) * np.maximum(smooth[places].max(axis=0), 0), 0).sum(
            axis=1
        )
        if gains.max() < settings.min_evidence:
            break
        places.append(gains.argmax())
    return np.array(places)


@kernel()
def _best_path(fit: Real, switch_cost: float) -> NDArray[np.int_]:
    """(frame,) Viterbi path through `fit` (place, frame). Where nothing speaks against it, a change comes late."""
    places, frames = fit.shape
    total = np.zeros(places)
    origin = np.empty((frames, places), np.int64)
    for n in range(frames):
        leader = total.argmax()
        entry = total[leader] - switch_cost
        for place in range(places):
            origin[n, place] = place if total[place] > entry else leader
            total[place] = max(total[place], entry) + fit[place, n]
    path = np.full(frames, total.argmax())
    for n in range(frames - 1, 0, -1):
        path[n - 1] = origin[n, path[n]]
    return path


def _refine(matrix: Complex, delays: Real, config: Stft, settings: Settings) -> Real:
    """Align each microphone with the sum of the others, which is far less reverberant than microphone 0."""
    others = matrix * (1 - np.eye(len(delays)))
    delays = delays.copy()
    for mic in 2 * [*range(len(delays))]:
        beam = np.sum(others[:, mic] * delay_steering(delays, config.freqs[: len(matrix)]), axis=1)
        delays[mic] = peak_delays(beam, config, settings)
    return delays - delays[0]


def microphone_gains(level: Real, config: Stft, settings: Settings) -> Real:
    """(freq, mic) gains relative to the first microphone, smooth over frequency, from the summed `level` of onsets.

    Where there were few, they tend to the broadband gains, and those in turn to one.
    """
    level = across_bins(level, round(settings.gain_reach_hz / config.freqs[1])) + 0.1 * level.mean(axis=0) + 1e-6
    return np.sqrt(level / level[:, :1])

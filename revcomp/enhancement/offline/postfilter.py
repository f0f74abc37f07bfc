"""The Wiener gain after the beamformer, Braun et al. (2018), Eq. (8), with a steadier estimate of its ratio ξ."""

import numpy as np
import scipy.fft

from ...algorithms._fast.jit import kernel
from ...algorithms._fast.wiener import decided_speech
from ...algorithms.transform import Stft
from .beamformer import Beam
from .settings import Settings
from .spectra import TINY, Power, across_bins, mean_power

CEPSTRAL_BIAS = float(np.exp(np.euler_gamma))  # mean over geometric mean of an exponentially distributed power


def wiener_gain(beam: Beam, config: Stft, settings: Settings) -> Power:
    """(freq, frame) gain ξ / (ξ + 1) for the beam's output.

    ξ is the geometric mean of two estimates that err differently: the decision-directed one (Ephraim and Malah, 1984)
    lags at onsets, and the one smoothed in the cepstrum (after Breithaupt et al., 2008) blurs moving harmonics.
    """
    interference = beam.reverberation + settings.noise_weight * beam.noise + TINY
    posterior = mean_power(beam.output[:, None]) / interference
    cepstrum = scipy.fft.dct(np.log(np.maximum(posterior - 1, settings.min_ratio) * interference), 1, axis=0)
    _smooth_both_ways(cepstrum[round(settings.envelope_s * config.rate) :], settings.fine_memory)
    smoothed = CEPSTRAL_BIAS * np.exp(scipy.fft.idct(cepstrum, 1, axis=0)) / interference
    forward = _decision_directed(posterior, settings.prior_weight)
    backward = _decision_directed(posterior[:, ::-1].copy(), settings.prior_weight)[:, ::-1]
    ratio = np.sqrt(smoothed) * np.sqrt(forward + settings.backward_share * (backward - forward))
    gain = ratio / (ratio + 1)
    return np.maximum((gain + across_bins(gain, 1)) / 2, settings.gain_floor)


def _decision_directed(posterior: Power, weight: float) -> Power:
    ratio = np.empty_like(posterior)
    _decide(posterior, weight, np.zeros(len(posterior)), ratio)
    return ratio


@kernel(fastmath=True)
def _decide(posterior: Power, weight: float, previous: Power, ratio: Power) -> None:
    for n in range(posterior.shape[1]):
        for k in range(len(posterior)):
            ratio[k, n] = value = decided_speech(previous[k], posterior[k, n], 1.0, weight)
            gain = value / (value + 1)
            previous[k] = gain * gain * posterior[k, n]


@kernel(fastmath=True)
def _smooth_both_ways(rows: Power, memory: float) -> None:
    bins, frames = rows.shape
    for n in range(1, frames):
        for k in range(bins):
            rows[k, n] += memory * (rows[k, n - 1] - rows[k, n])
    for n in range(frames - 2, -1, -1):
        for k in range(bins):
            rows[k, n] += memory * (rows[k, n + 1] - rows[k, n])

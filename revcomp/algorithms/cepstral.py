"""The speech PSD φx of Eq. (8) by temporal smoothing of the cepstrum, after Breithaupt, Gerkmann and Martin (2008).

Speech changes its spectral envelope and its pitch quickly, and they occupy few quefrencies. The random fine structure
of the interference occupies all. So the former are hardly smoothed, and the rest strongly.

Ours: the SNR is smoothed in place of the PSD, so that the state does not depend on the level and survives silence; the
pitch peak is emphasised; and the result is compressed, and weighted by the SNR of the whole frame.
"""

import numpy as np
from numpy.fft import irfft, rfft

from .cepstral_constants import LEAST_FRAME_SNR, MAX_FRAME_SNR, MAX_SNR, Constants, Tables, tables
from .constants import TINY
from .notation import Array, Past
from .transform import Stft


def cepstral(beam: Array, residual: Array, past: Past, stft: Stft, gain_floor: float, c: Constants) -> Array:
    """The post-filter's gain (freq, frame), from the beamformer's output and the interference PSD that it leaves."""
    t, gain = tables(stft, c), np.empty(residual.shape)
    for n in range(beam.shape[1]):
        power = abs(beam[:, n]) ** 2
        gamma = power / np.maximum(residual[:, n], power / MAX_SNR + TINY)  # the a posteriori SNR
        log_snr = np.log(np.maximum(gamma - c.oversubtraction, 10 ** (c.floor_db / 10)))

        peak = pitch_peak(to_cepstrum(t.pitch_taper * log_snr, stft), t, c)
        past["pitch"] = pitch = np.maximum(t.release_weight * past.get("pitch", 0), peak)
        alpha = pitch * t.pitch_weight + (1 - pitch) * t.weights
        cepstrum = (1 + c.pitch_emphasis * peak) * to_cepstrum(log_snr, stft)
        past["cepstrum"] = smoothed = alpha * past.get("cepstrum", 0) + (1 - alpha) * cepstrum

        frame_snr = t.speech_band @ np.minimum(gamma, MAX_FRAME_SNR) + LEAST_FRAME_SNR
        xi = t.bias * np.exp(c.exponent * from_cepstrum(smoothed, stft)) * frame_snr**c.frame_exponent
        gain[:, n] = np.maximum(xi / (xi + 1), gain_floor)  # (8)
    return gain


def pitch_peak(cepstrum: Array, t: Tables, c: Constants) -> Array:
    """(quefrency,) a trapezium around the pitch period, whose height goes from 0 if unvoiced to 1 if clearly voiced."""
    if not t.periods:
        return np.zeros(len(cepstrum))
    period = t.periods[cepstrum[t.periods].argmax()]
    voicing = np.clip(cepstrum[period] / c.voiced_peak - 0.5, 0, 1)
    return voicing * np.clip(1.5 - abs(np.arange(len(cepstrum)) - period) / t.pitch_width, 0, 1)


def to_cepstrum(log_spectrum: Array, stft: Stft) -> Array:
    """(quefrency,) the first half of the cepstrum of (freq,)."""
    return irfft(log_spectrum, stft.fft_size)[: len(log_spectrum)]


def from_cepstrum(cepstrum: Array, stft: Stft) -> Array:
    """(freq,) the inverse of `to_cepstrum`."""
    index = np.arange(stft.fft_size)
    return rfft(cepstrum[np.minimum(index, stft.fft_size - index)]).real

"""The cepstral speech PSD of `cepstral.py`, with many frames in each transform and the recursion compiled."""

import numpy as np
from scipy.fft import irfft

from ..arrays import Complex, Real
from ..cepstral_constants import LEAST_FRAME_SNR, MAX_FRAME_SNR, MAX_SNR, Constants, tables
from ..constants import TINY
from ..notation import Past
from ..transform import Stft
from .jit import kernel

BLOCK_FRAMES = 32  # at a time, so that they stay in the processor's cache


def cepstral(beam: Complex, residual: Real, past: Past, stft: Stft, gain_floor: float, c: Constants) -> Real:
    """(freq, frame) the gain of Eq. (8). It takes the place of `residual`."""
    t, bins = tables(stft, c), len(beam)
    state = past.setdefault("pitch", np.zeros(bins)), past.setdefault("cepstrum", np.zeros(bins))
    search = t.periods.start, t.periods.stop, t.pitch_width, float(c.voiced_peak), float(c.pitch_emphasis)
    for first in range(0, beam.shape[1], BLOCK_FRAMES):
        gamma = _posterior_snr(beam, residual, first, min(BLOCK_FRAMES, beam.shape[1] - first))
        log_snr = np.log(np.maximum(gamma - c.oversubtraction, 10 ** (c.floor_db / 10)))
        cepstra, low_band = irfft(log_snr, stft.fft_size), irfft(t.pitch_taper * log_snr, stft.fft_size)
        _smooth(cepstra, low_band, *state, t.weights, t.pitch_weight, t.release_weight, *search)
        log_xi = irfft(cepstra[:, :bins], stft.fft_size, norm="forward")[:, :bins]  # an even signal's own inverse
        frame_snr = np.minimum(gamma, MAX_FRAME_SNR) @ t.speech_band + LEAST_FRAME_SNR
        xi = t.bias * np.exp(c.exponent * log_xi) * frame_snr[:, None] ** c.frame_exponent
        residual[:, first : first + BLOCK_FRAMES] = np.maximum(xi / (xi + 1), gain_floor).T
    return residual


@kernel(error_model="numpy")
def _posterior_snr(beam: Complex, residual: Real, first: int, frames: int) -> Real:
    """(frame, freq) for so many frames from `first` on."""
    gamma = np.empty((frames, len(beam)))
    for k in range(len(beam)):
        for n in range(frames):
            power = beam[k, first + n].real ** 2 + beam[k, first + n].imag ** 2
            gamma[n, k] = power / max(residual[k, first + n], power / MAX_SNR + TINY)
    return gamma


@kernel(error_model="numpy")
def _smooth(
    cepstra: Real,
    low_band: Real,
    pitch: Real,
    smoothed: Real,
    weights: Real,
    pitch_weight: float,
    release_weight: float,
    shortest: int,
    stop: int,
    pitch_width: float,
    voiced_peak: float,
    pitch_emphasis: float,
) -> None:
    """Smooth the first half of `cepstra` (frame, quefrency) in place, and update `pitch` and `smoothed`."""
    for n in range(len(cepstra)):
        period, height = 0, 0.0
        for q in range(shortest, stop):
            if low_band[n, q] > height:
                period, height = q, low_band[n, q]
        voicing = min(max(height / voiced_peak - 0.5, 0.0), 1.0)
        for q in range(len(smoothed)):
            peak = voicing * min(max(1.5 - abs(q - period) / pitch_width, 0.0), 1.0)
            pitch[q] = max(release_weight * pitch[q], peak)
            alpha = pitch[q] * pitch_weight + (1 - pitch[q]) * weights[q]
            smoothed[q] = alpha * smoothed[q] + (1 - alpha) * (1 + pitch_emphasis * peak) * cepstra[n, q]
            cepstra[n, q] = smoothed[q]

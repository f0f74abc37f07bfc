"""The constants of the cepstral speech PSD, in seconds and hertz, and what follows from them for one transform."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .arrays import Real
from .checks import at_hop
from .transform import Stft

PITCH_HZ = (62.5, 500.0)
SPEECH_BAND_HZ = (90.0, 4000.0)  # over which the SNR of a frame is averaged
QUEFRENCIES_S = (0.5e-3, 1.3e-3, 2.5e-3)  # of the envelope, its detail and the fine structure; interpolated between
BIAS_HZ = (200.0, 1000.0, 5000.0)  # of the low, middle and high bias; interpolated between
MAX_SNR = 1e6  # where the model has no interference, the gain is 1 all the same
MAX_FRAME_SNR = 100.0  # the most that one bin adds to the SNR of its frame
LEAST_FRAME_SNR = 0.3


class Constants(NamedTuple):
    """Ours, set by `scripts/tune_cepstral.py`. A weight is that of the past in a recursive average, for each 16 ms."""

    oversubtraction: float = 1.44  # the multiple of the interference PSD that is taken from the beamformer's power
    floor_db: float = -9.57  # of what is left, over the interference PSD
    envelope_weight: float = 0.351
    detail_weight: float = 0.684
    fine_weight: float = 0.954
    pitch_weight: float = 0.192
    release_weight: float = 0.912  # with which the quefrencies of an earlier pitch return to `fine_weight`
    pitch_band_hz: float = 2970.0  # the pitch is sought below this frequency
    voiced_peak: float = 0.558  # the height of the cepstral peak at which a frame counts as half voiced
    pitch_width_ms: float = 0.541  # half the width of the peak, at half its height
    pitch_emphasis: float = 1.23  # the share by which the peak is raised
    exponent: float = 0.825  # of the smoothed SNR
    frame_exponent: float = 0.45  # of the SNR of the whole frame
    low_bias_db: float = -5.17
    middle_bias_db: float = -5.74
    high_bias_db: float = -8.18
    gain_floor_db: float = -29.6  # the default of the filter's `gain_floor`


class Tables(NamedTuple):
    """The constants on the grid of one transform. The cepstrum is even, and only its first half is listed."""

    weights: Real  # (quefrency,) at this hop, away from the pitch
    pitch_weight: float  # at this hop
    release_weight: float  # at this hop
    periods: range  # the pitch periods in samples that the window can resolve; empty if it is too short for any
    pitch_width: float  # in samples
    pitch_taper: Real  # (freq,) with a mean of 1
    speech_band: Real  # (freq,) with a sum of 1
    bias: Real  # (freq,) factor


@lru_cache(maxsize=8)
def tables(stft: Stft, constants: Constants) -> Tables:
    """The constants for this rate, window and hop."""
    c, freqs = constants, stft.freqs
    quefrencies_s = np.arange(len(freqs)) / stft.rate
    weights = _interpolated(quefrencies_s, QUEFRENCIES_S, (c.envelope_weight, c.detail_weight, c.fine_weight))
    shortest, longest = max(round(stft.rate / PITCH_HZ[1]), 1), min(round(stft.rate / PITCH_HZ[0]), stft.window // 2)
    taper = np.cos(np.pi / 2 * np.minimum(freqs / c.pitch_band_hz, 1)) ** 2
    band = np.clip(freqs, *SPEECH_BAND_HZ) == freqs
    return Tables(
        weights=np.array([at_hop(weight, stft.hop_s) for weight in weights]),
        pitch_weight=at_hop(c.pitch_weight, stft.hop_s),
        release_weight=at_hop(c.release_weight, stft.hop_s),
        periods=range(shortest, longest + 1),
        pitch_width=c.pitch_width_ms / 1000 * stft.rate,
        pitch_taper=taper / taper.mean(),
        speech_band=band / max(band.sum(), 1),
        bias=10 ** (_interpolated(freqs, BIAS_HZ, (c.low_bias_db, c.middle_bias_db, c.high_bias_db)) / 10),
    )


def _interpolated(axis: Real, knots: tuple[float, ...], values: tuple[float, ...]) -> Real:
    """Straight lines over the logarithm of `axis`, and constant beyond the outer knots."""
    return np.interp(np.log(np.maximum(axis, knots[0])), np.log(knots), values)

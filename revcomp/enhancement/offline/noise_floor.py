"""Stationary noise, measured where each band is quietest."""

import numpy as np
from scipy.ndimage import binary_dilation, maximum_filter1d, minimum_filter1d, uniform_filter1d

from ...algorithms.arrays import Complex, Real
from ...algorithms.transform import Stft
from .settings import Settings
from .spectra import TINY, Mask, Power, Spectra, across_bins, weighted_covariance

PHRASE = 63  # frames of 16 ms: about a second


def base_level(level: Real) -> Real:
    """(..., frame) what is left of a level without its peaks that last under a second: a morphological opening."""
    return maximum_filter1d(minimum_filter1d(level, PHRASE), PHRASE)


def muted_frames(power: Power, config: Stft, settings: Settings) -> Mask:
    """(frame,) where a power (freq, frame) lies under the steady noise of its speech: lead-ins, fades and edited gaps.

    If the speech stands on no steady noise, such frames may be its only true pauses, and none counts as muted.
    """
    bands = np.array_split(10 * np.log10(power[(config.freqs > 100) & (config.freqs < 8000)]), 6)
    bands = uniform_filter1d([band.mean(axis=0) for band in bands], 3)
    level = bands.mean(axis=0)
    base = base_level(level)
    speech = level > base + settings.muted_db
    if speech.any():
        muted = binary_dilation(level < np.quantile(base[speech], 0.05) - settings.muted_db, iterations=3)
        if muted.any() and (~muted).sum() > PHRASE:
            lowest, low = np.quantile(bands[:, ~muted], [0.02, 0.12], axis=1)
            if (
                (low - lowest < settings.steady_db) & (lowest > np.median(bands[:, muted], axis=1) + settings.muted_db)
            ).any():
                return muted
    return np.zeros(len(level), bool)


def quiet_bins(power: Power, usable: Mask, config: Stft, settings: Settings) -> Power:
    """(freq, frame) weights whose sum with a power over the frames is its noise PSD.

    The level is taken over neighbouring bins and frames. Choosing single bins would pick the noise's own dips.
    Only `usable` frames (frame,) are considered.
    """
    level = across_bins(power / power.mean(axis=1, keepdims=True), round(settings.quiet_reach_hz / config.freqs[1]))
    padded = np.pad(level, ((0, 0), (1, 1)), mode="edge")
    level = padded[:, :-2] + level + padded[:, 2:]
    rank = int(settings.quiet_share * usable.sum())
    floor = np.partition(level[:, usable], rank, axis=1)[:, rank, None]
    quiet = (usable & (level <= settings.quiet_margin * floor)).astype(np.float32)
    trust = min(1.0, power.shape[1] * config.hop_s / settings.pause_within_s) ** 2
    return quiet * (trust / quiet.sum(axis=1, keepdims=True))


def noise_psd(power: Power, quiet: Power) -> Power:
    """(freq, 1) noise PSD in a power (freq, frame), given the weights of `quiet_bins`."""
    return np.einsum("kn,kn->k", power, quiet)[:, None] + TINY


def noise_matrix(spectra: Spectra, quiet: Power, settings: Settings) -> Complex:
    """(freq, mic, mic) positive definite Φv, given the weights of `quiet_bins`."""
    matrix = across_bins(weighted_covariance(spectra, quiet), 1) * quiet.sum(axis=1)[:, None, None]
    identity = np.eye(spectra.shape[1])
    return matrix * (1 - settings.noise_shrinkage + settings.noise_shrinkage * identity) + TINY * identity

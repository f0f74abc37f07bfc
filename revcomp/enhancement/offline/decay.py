"""The room's decay, estimated from the speech: no sound can die away faster than its reverberation."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from ...algorithms.arrays import Real
from ...algorithms.field import decay_per_hop
from ...algorithms.transform import Stft
from .settings import Settings
from .spectra import Power, decaying_mean

TAIL_ONSET_FRAMES = 2  # the first frame that shares no sample with the present one
NO_TAIL = 1e-4


def reverberation_time(power: Power, noise: Power, config: Stft, settings: Settings) -> float:
    """T60 in seconds from the free decays in a power (freq, frame) with that noise (freq, 1); NaN if there are too few.

    A free decay is a stretch in which a band's level falls steadily. Each gives a slope, weighted by its duration.
    """
    bands, _ = _bands(power.mean(axis=1), settings.fall_bands_hz, config)
    times, durations = [], []
    for band, floor in zip(bands @ power, bands @ noise, strict=True):
        level = 10 * np.log10(np.maximum(band - floor, floor / 100))
        smooth = uniform_filter1d(level, 3)
        falling = (smooth[2:] < smooth[:-2]) & (band[1:-1] > settings.fall_above_noise * floor)
        spans = np.flatnonzero(np.diff(falling, prepend=False, append=False)).reshape(-1, 2) + 1
        for start, stop in spans[spans[:, 1] - spans[:, 0] > settings.fall_min_frames]:
            fall = level[start:stop]
            fall = fall[np.logical_or.accumulate(fall < fall[:3].max() - settings.fall_skipped_db)]
            if len(fall) >= settings.fall_min_frames and fall[0] - fall[-1] > settings.fall_min_db:
                frame = np.arange(len(fall)) - (len(fall) - 1) / 2
                if (slope := frame @ fall / (frame @ frame)) < 0:
                    times.append(-60 * config.hop_s / slope)
                    durations.append(len(fall))
    if len(times) < settings.min_falls:
        return np.nan
    return float(np.quantile(times, settings.fall_quantile, weights=durations, method="inverted_cdf"))


def tail_shape(source: Power, t60: float, config: Stft) -> Power:
    """(freq, frame) decaying mean of the past power: the late PSD of Braun et al., Eq. (55), up to a level."""
    return decaying_mean(source, float(decay_per_hop(t60, config.hop_s)), TAIL_ONSET_FRAMES)


def tail_level(
    shape: Power, source_noise: Power, observed: Power, observed_noise: Power, config: Stft, settings: Settings
) -> Power:
    """(freq, 1) largest factor that keeps `shape` under the `observed` power, less its noise, nearly all the time.

    Powers are (freq, frame) and noises (freq, 1). Dry speech has sudden ends, which leave room for next to no tail.
    """
    bands, centres = _bands(shape.mean(axis=1) + source_noise[:, 0], settings.tail_bands_hz, config)
    tails, excesses = (uniform_filter1d(bands @ power, 2) for power in (shape, observed - observed_noise))
    known, levels = [], []
    for centre, tail, excess, floor in zip(centres, tails, excesses, bands @ source_noise, strict=True):
        if (clear := tail > settings.tail_above_noise * floor).sum() >= settings.tail_min_frames:
            known.append(centre)
            levels.append(max(np.quantile(excess[clear] / tail[clear], settings.tail_exceeds), NO_TAIL))
    if not known:
        return np.full_like(source_noise, NO_TAIL)
    return np.exp(np.interp(config.freqs, known, np.log(levels))).astype(np.float32)[:, None]


def _bands(typical: Power, edges_hz: tuple[float, ...], config: Stft) -> tuple[Power, Real]:
    """(band, freq) matrix that sums the bins, each relative to its `typical` power (freq,), and the bands' centres."""
    members = np.digitize(config.freqs, edges_hz) == np.arange(1, len(edges_hz))[:, None]
    members = members[members.any(axis=1)]
    return members / typical, members @ config.freqs / members.sum(axis=1)

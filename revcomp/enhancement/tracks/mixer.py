"""An automatic mixer for separate tracks: each is open only while it holds more than noise and the others' bleed."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from ...algorithms.arrays import Real
from ...algorithms.transform import istft, stft
from ..offline.spectra import HOP_S, transform_for
from .channels import Track
from .levels import SYLLABLE, WORD


def gates(tracks: list[Track], length: int, rate: int) -> Iterator[Real | float]:
    """Each track's gain (sample,), from 0 to 1. While no track has sound of its own, the last one stays open."""
    if len(tracks) < 2:
        yield from [1.0] * len(tracks)
        return
    excess = np.array([_own_sound_db(track, tracks) for track in tracks])
    frames = np.arange(excess.shape[1])
    speaking = excess.max(axis=0) > 0
    last = np.maximum.accumulate(np.where(speaking, frames, speaking.argmax()))
    held = excess.argmax(axis=0)[last] == np.arange(len(tracks))[:, None]
    opened = maximum_filter1d(excess > 0, WORD - SYLLABLE, origin=SYLLABLE) | held  # a little early, and late to close
    for gain in uniform_filter1d(opened.astype(float), 3):
        yield np.interp(np.arange(length), frames * transform_for(rate).hop, gain)


def _own_sound_db(track: Track, tracks: list[Track]) -> Real:
    """(frame,) how far the track lies above its noise and above what the others can bleed into it."""
    level, settings = track.level, track.level.settings
    ceiling = np.full(len(level.slow), level.floor + settings.gate_above_floor_db)
    fall = 60 * HOP_S / settings.gate_t60_s * np.arange(len(ceiling))
    for other in tracks:
        if other is not track and other.channels[0] in track.hears:
            bleed = other.level.bleed_into(level)
            margin = min(settings.gate_margin_db, -(bleed + level.bleed_into(other.level)) / 2)
            tail = np.maximum.accumulate(other.level.slow + fall) - fall
            ceiling = np.maximum(ceiling, tail + bleed + margin)
    return level.slow - ceiling


def preserve_image(before: Real, after: Real, rate: int) -> Real:
    """Channels (mic, sample) that were cleaned apart, with the ratios of their levels put back in every bin.

    Tracks that hear each other may be one stereo image, in which a talker must not wander.
    """
    config = transform_for(rate)
    levels, spectra = np.abs(stft(before, config)), stft(after, config)
    gain = np.linalg.norm(spectra, axis=0) / np.maximum(np.linalg.norm(levels, axis=0), np.finfo(float).tiny ** 0.5)
    return istft(gain * levels * np.sign(spectra), config, length=before.shape[1])

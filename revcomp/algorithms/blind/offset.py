"""Removing a DC offset, which would pass for loud noise."""

import numpy as np
from scipy.ndimage import median_filter

from ..arrays import Real
from .settings import Settings

CHUNK_S = 0.032


def remove_offset(signal: Real, rate: int, settings: Settings) -> Real:
    """(mic, sample) less the running median of its short-time means. Digital silence stays silent."""
    size = round(CHUNK_S * rate)
    centred = np.zeros(signal.shape)
    time = np.arange(signal.shape[1], dtype=float)
    for samples, result in zip(signal, centred, strict=True):
        sounding = _sounding(samples)
        values = samples[sounding]
        if chunks := len(values) // size:
            means = values[: chunks * size].reshape(chunks, size).mean(axis=1)
            offsets = median_filter(means, min(round(settings.offset_s / CHUNK_S), chunks), mode="reflect")
            values = values - np.interp(time[: len(values)], (np.arange(chunks) + 0.5) * size, offsets)
        result[sounding] = values if np.ptp(samples) else 0
    return centred


def _sounding(samples: Real) -> np.ndarray:
    """(sample,) false where three or more zeros follow each other, and at their ends."""
    zero = samples == 0
    inner = np.pad(zero[:-2] & zero[1:-1] & zero[2:], 2)
    return ~(inner[:-2] | inner[1:-1] | inner[2:])

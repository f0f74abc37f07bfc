"""Removing a DC offset, which would pass for loud noise."""

import numpy as np
from scipy.ndimage import binary_opening, median_filter

from ..algorithms.arrays import Real
from .offline.settings import Settings

CHUNK_S = 0.032


def remove_offset(signal: Real, rate: int, settings: Settings) -> Real:
    """(mic, sample) less the running median of its short-time means. Digital silence stays silent."""
    centred = np.zeros(signal.shape)
    for samples, result in zip(signal, centred, strict=True):
        zero = samples == 0
        if (samples != samples[0]).any():
            sounding = ~binary_opening(zero, np.ones(3)) if (zero[:-2] & zero[1:-1] & zero[2:]).any() else slice(None)
            result[sounding] = _centred(samples[sounding], round(CHUNK_S * rate), round(settings.offset_s / CHUNK_S))
    return centred


def _centred(samples: Real, size: int, reach: int) -> Real:
    """Less the median of the means of `reach` chunks of that `size`, joined by straight lines."""
    chunks = len(samples) // size
    if not chunks:
        return samples
    means = samples[: chunks * size].reshape(chunks, size).mean(axis=1)
    offsets = np.pad(median_filter(means, min(reach, chunks)), 1, "edge")
    lines = np.diff(offsets)[:, None] * (np.arange(size) / size)
    lines += offsets[:-1, None]
    return samples - lines.ravel()[: len(samples)]

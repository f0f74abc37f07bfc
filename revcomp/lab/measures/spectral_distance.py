"""The spectral distance (SD) in which Schmid et al. (2012) report their Table 1.

The paper takes its definition from a reference that we could not consult. Ours is the root-mean-square difference
of log spectra, with three details chosen so that the table's two baseline rows come out close to the paper's.
"""

import numpy as np
from scipy.fft import rfft
from scipy.signal import get_window

from ...algorithms.arrays import Real
from .signals import frames

FRAME_S = 0.032
FLOOR_DB = 80.0  # below the largest cell of the reference
ACTIVE_DB = 30.0  # below the loudest frame of the reference


def spectral_distance(reference: Real, degraded: Real, rate: int, *, plain: bool = False) -> float:
    """Mean over frames of the RMS difference of the log spectra of two aligned (sample,) signals, in dB.

    Both are first brought to the same power. The spectra are floored, only frames of speech count, and the one
    overall mean of the differences is removed; `plain` leaves out these three details. Lower is better.
    """
    size = round(FRAME_S * rate)
    if reference.ndim != 1 or reference.shape != degraded.shape:
        raise ValueError(f"the signals must have one shape (sample,), got {reference.shape} and {degraded.shape}")
    if len(reference) < size:
        raise ValueError(f"the signals are too short: {len(reference)} samples, and one frame has {size}")
    clean, test = _relative_power(reference, size, "reference"), _relative_power(degraded, size, "degraded")
    floor = clean.max() * (np.finfo(float).eps if plain else 10 ** (-FLOOR_DB / 10))
    difference = 10 * np.log10(np.maximum(test, floor) / np.maximum(clean, floor))
    if not plain:
        energy = clean.sum(axis=1)
        difference = difference[energy >= energy.max() * 10 ** (-ACTIVE_DB / 10)]
        difference -= difference.mean()
    return float(np.sqrt(np.mean(difference**2, axis=1)).mean())


def _relative_power(signal: Real, size: int, name: str) -> Real:
    """(frame, freq) power spectra of `signal` at unit power, from half-overlapping Hann windows."""
    if not signal.any():
        raise ValueError(f"the {name} signal is silent")
    windowed = frames(signal, size, size // 2) * get_window("hann", size)
    return np.abs(rfft(windowed)) ** 2 / np.mean(signal**2)

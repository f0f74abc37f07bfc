"""The part of a recording that is analysed. Its length is bounded, and so are the time and memory of the analysis."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...algorithms.arrays import MAX_MICS, Real, as_signal

PIECE_S = 5.0  # holds a sentence and a pause
PIECES = 6
CHUNK_S = 0.032
MAX_SAMPLE = 1e50  # keeps the spectrum's norm within what the estimators take


def as_channels(signal: ArrayLike) -> NDArray:
    """(mic, sample) a signal in its own number type. Its layout is checked on the first samples, to spare a copy."""
    values = np.asarray(signal)
    as_signal(values[..., :MAX_MICS] if values.ndim in (1, 2) else values)
    return np.atleast_2d(values)


def excerpt(signal: NDArray, rate: int) -> Real:
    """(mic, sample) all of a short signal (mic, sample); of a long one, pieces spread evenly over those with speech.

    Every sample is checked, but only one piece at a time is converted to double precision.
    """
    count = int(np.ceil(signal.shape[1] / (PIECE_S * rate)))
    edges = np.arange(count + 1) * signal.shape[1] // count
    pieces = [signal[:, start:stop] for start, stop in pairwise(edges)]
    if not all(np.abs(piece, dtype=np.float64).max() < MAX_SAMPLE for piece in pieces):
        peak = np.abs(as_signal(signal)).max()  # this names the first sample that is not finite
        raise ValueError(f"signal must stay below {MAX_SAMPLE:g}, and reaches {peak:g}")
    if count <= PIECES:
        return as_signal(signal)
    ranges_db = np.array([_level_range_db(piece.astype(np.float64), rate) for piece in pieces])
    ranked = np.sort(ranges_db)[::-1]
    lively = np.flatnonzero(ranges_db >= min(ranked[0] / 2, ranked[1]))  # one loud event must not decide alone
    chosen = np.unique(lively[((np.arange(PIECES) + 0.5) * len(lively) / PIECES).astype(int)])
    return np.hstack([pieces[index] for index in chosen], dtype=np.float64)


def chunk_energies(signal: Real, rate: int) -> Real:
    """(mic, chunk) energy of the first difference, in which an offset and rumble count little."""
    size = round(CHUNK_S * rate)
    changes = np.diff(signal[:, : signal.shape[1] // size * size].reshape(len(signal), -1, size))
    return np.vecdot(changes, changes)


def _level_range_db(piece: Real, rate: int) -> float:
    """By how much the level varies, as a mean over the channels: near 0 for steady noise, and 0 for silence."""
    sounding = [energy[energy > 0] for energy in chunk_energies(piece, rate)]
    ranges = [np.ptp(np.quantile(10 * np.log10(energy), [0.1, 0.9])) for energy in sounding if len(energy)]
    return float(np.mean(ranges or 0))

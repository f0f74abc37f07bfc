"""The symbols of Braun et al. (2018) at one frequency. What changes with time has the frame as its first axis."""

from typing import NamedTuple

import numpy as np

Array = np.ndarray
BETA = 0.73  # Sec. VIII-A: 50 ms at a hop of 16 ms


class Bin(NamedTuple):
    """What an estimator is told about one frequency."""

    a: Array  # (mic,) steering vector
    gamma: Array  # (mic, mic) Γd, after any loading
    phi_v: Array  # (mic, mic) Φv
    trace: float  # of Γd before loading: M for Eq. (4)
    t60: float
    drr_db: float
    hop_s: float


def herm(matrix: Array) -> Array:
    """Aᴴ"""
    return matrix.conj().swapaxes(-1, -2)


def tr(matrix: Array) -> Array:
    """Re tr{A}"""
    return np.trace(matrix, axis1=-2, axis2=-1).real


def diag(matrix: Array) -> Array:
    """The real part of A's diagonal."""
    return np.diagonal(matrix, axis1=-2, axis2=-1).real


def outer(vector: Array) -> Array:
    """y yᴴ"""
    return vector[..., :, None] * vector[..., None, :].conj()


def times(scalars: Array, matrix: Array) -> Array:
    """φ(n) A for each frame n."""
    return scalars[:, None, None] * matrix


def recursive_average(values: Array, beta: float) -> Array:
    """Of y yᴴ, this is the estimate of Φy that follows Eq. (29)."""
    result, state = np.empty_like(values), 0
    for n, value in enumerate(values):
        result[n] = state = beta * state + (1 - beta) * value
    return result

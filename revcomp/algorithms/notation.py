"""The symbols of Braun et al. (2018). What changes with time has the frame as its first axis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .constants import TINY
from .transform import Stft

Array = np.ndarray
Past = dict[str, Any]  # what recursions leave for the next frames, by name; empty at the start of a signal


class Bin(NamedTuple):
    """The prior knowledge at one frequency. With a first axis more on each array, it is that at all frequencies."""

    a: Array  # (mic,) steering vector
    gamma: Array  # (mic, mic) Γd, after any loading
    phi_v: Array  # (mic, mic) Φv, positive definite
    trace: Array  # of Γd before loading. For Eq. (4) it is M, and it stands where the paper divides a power by M
    t60: Array
    drr_db: Array
    stft: Stft

    def at(self, k: int) -> "Bin":
        """Bin k of all frequencies."""
        return Bin(self.a[k], self.gamma[k], self.phi_v[k], self.trace[k], self.t60[k], self.drr_db[k], self.stft)


@dataclass
class Observed:
    """The microphone signals `y` (frame, mic) at one frequency, with the forgetting factor β of their averages."""

    y: Array
    beta: float
    past: Past

    @cached_property
    def phi_y(self) -> Array:
        """(frame, mic, mic) the estimate of Φy that follows Eq. (29)."""
        return self.average("phi_y", outer(self.y))

    def average(self, name: str, values: Array) -> Array:
        """The recursive average of `values` (frame, ...). It continues the one of that name in earlier frames."""
        result = recursive_average(values, self.beta, self.past.get(name, 0))
        self.past[name] = result[-1].copy()
        return result


def herm(matrix: Array) -> Array:
    """Aᴴ"""
    return matrix.conj().swapaxes(-1, -2)


def tr(matrix: Array) -> Array:
    """Re tr{A}"""
    return np.trace(matrix, axis1=-2, axis2=-1).real


def diag(matrix: Array) -> Array:
    """The real part of A's diagonal."""
    return np.diagonal(matrix, axis1=-2, axis2=-1).real.copy()


def outer(vector: Array) -> Array:
    """y yᴴ"""
    return vector[..., :, None] * vector[..., None, :].conj()


def times(scalars: Array, matrix: Array) -> Array:
    """φ(n) A for each frame n."""
    return scalars[..., None, None] * matrix


def recursive_average(values: Array, beta: float, average: Any = 0) -> Array:
    """s(n) = β s(n - 1) + (1 - β) x(n), from s(-1) = `average`."""
    result = np.empty_like(values)
    for n, value in enumerate(values):
        result[n] = average = beta * average + (1 - beta) * value
    return result


def delayed(values: Array, frames: int, past: Past) -> Array:
    """x(n - `frames`), with zeros before the start of the signal."""
    line = np.concatenate([past.get("delayed", np.zeros((frames, *values.shape[1:]))), values])
    past["delayed"] = line[len(values) :].copy()
    return line[: len(values)]


def reciprocal(values: Array) -> Array:
    """1 / values, and 0 where a value is not positive."""
    return np.divide(1.0, values, out=np.zeros(np.shape(values)), where=values > TINY)


def unit(vectors: Array) -> Array:
    """Vectors (..., mic) scaled to a length of 1; the first microphone alone stands in for a zero vector."""
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.where(length > 0, vectors * reciprocal(length), np.eye(vectors.shape[-1])[0])


def omitted_column(steering: Array) -> Array:
    """The column that the blocking matrix of Eq. (11) leaves out: the last.

    If the last microphone hears no direct sound, that matrix loses rank, and the strongest one's goes instead (ours).
    """
    size = np.abs(unit(steering))
    return np.where(size[..., -1] > 1e-3, size.shape[-1] - 1, size.argmax(axis=-1))

"""Per frequency, the coordinates in which reverberation and noise are both uncorrelated between channels.

There the interference matrix φd Γ + Φv is diag(φd + σ), so inverses, determinants and traces cost O(M) a bin.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ._fast.eigen import eigenrows
from .arrays import Complex, Real
from .checks import number
from .model import Model

LOADING = 0.01  # the most that Γ is loaded by default; ours, against the model errors of measured rooms
LOADING_SHARE = 0.25  # of the incoherence; it lowers the estimate of a pair by at most 1 dB
LOADING_FROM_HZ = 200.0  # under this, the default loading falls no further
LEAST_LOADING = 1e-10  # keeps Γ invertible at 0 Hz when `loading` is 0
LEAST_VARIANCE = 1e-150  # stands for "no noise" where a variance is divided by


@dataclass(frozen=True)
class Basis:
    """Channels z = T y with T Γ Tᴴ = I and T Φv Tᴴ = diag(σ).

    Attributes
    ----------
    transform : (freq, channel, mic), T
    noise : (freq, channel), σ, positive and ascending
    steering : (freq, channel), T a, real and not negative; zero in a blocked basis
    """

    transform: Complex
    noise: Real
    steering: Real

    def apply(self, spectrum: Complex) -> Complex:
        """(channel, freq, frame) z for a spectrum (mic, freq, frame)."""
        return (self.transform @ spectrum.swapaxes(0, 1)).swapaxes(0, 1)


def hermitian(matrices: NDArray) -> NDArray:
    """The conjugate transpose of each matrix in a stack."""
    return matrices.conj().swapaxes(-1, -2)


def diagonal(matrices: Complex | Real) -> Real:
    """(freq, mic) real diagonals of Hermitian matrices (freq, mic, mic)."""
    return np.einsum("kmm->km", matrices).real.copy()


def trace_of_product(first: Complex | Real, second: Complex | Real) -> Real:
    """(freq,) tr(A B) of Hermitian matrices (freq, mic, mic)."""
    return np.einsum("kij,kji->k", first, second).real.copy()


def reciprocal(values: Real) -> Real:
    """1 / values, and 0 where a value is not positive."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values > 1e-300)


def loaded(matrices: Complex | Real, loading: float) -> Complex:
    """Raise the diagonal of each matrix by the share `loading` of itself."""
    return np.multiply(matrices, 1 + number("loading", loading, 0) * np.eye(matrices.shape[-1]), dtype=np.complex128)


def default_loading(model: Model) -> Real:
    """(freq,) LOADING, or less where the microphones are so close that it would swamp what tells Γ from a plane wave.

    That is the incoherence: 1 less the root mean square of the pairs' coherence.
    """
    levels = diagonal(model.coherence)
    own = (levels**2).sum(axis=1)
    squared = (trace_of_product(model.coherence, model.coherence) - own) * reciprocal(levels.sum(axis=1) ** 2 - own)
    incoherence = 1 - np.sqrt(squared.clip(0, 1))
    lowest = np.searchsorted(model.stft.freqs[:-1], LOADING_FROM_HZ)
    incoherence[:lowest] = incoherence[lowest]
    return np.minimum(LOADING_SHARE * incoherence, LOADING)


def loaded_coherence(model: Model, loading: float | None) -> Complex:
    """(freq, mic, mic) Γ with its diagonal raised by the share `loading`, or else by `default_loading`."""
    if loading is not None:
        return loaded(model.coherence, loading)
    return np.asarray(model.coherence * (1 + default_loading(model)[:, None, None] * np.eye(model.n_mics)), complex)


def invertible(matrices: Complex) -> Complex:
    """Semidefinite matrices with just enough added to the diagonal; the identity in place of a zero matrix."""
    levels = diagonal(matrices)
    strongest = levels.max(axis=1, keepdims=True)
    levels = np.where(levels > LEAST_LOADING**2 * strongest, levels, strongest)
    return matrices + np.where(strongest > 0, LEAST_LOADING * levels, 1.0)[..., None] * np.eye(levels.shape[1])


def directions(steering: NDArray) -> NDArray:
    """(freq, mic) steering vectors of unit length; the first microphone alone stands in for a zero vector."""
    length = np.linalg.norm(steering, axis=1, keepdims=True)
    return np.where(length > 0, steering * reciprocal(length), np.eye(1, steering.shape[1]))


def complement(steering: Complex) -> Complex:
    """(freq, mic, mic - 1) orthonormal blocking matrices, Eq. (10), from one Householder reflection each."""
    normal = directions(steering)
    first = normal[:, 0].copy()
    normal[:, 0] += np.exp(1j * np.angle(first))
    reflection = np.eye(normal.shape[1]) - outer(normal) / (1 + np.abs(first))[:, None, None]
    return reflection[:, :, 1:]


def outer(vectors: Complex) -> Complex:
    """(freq, mic, mic) v vᴴ for vectors (freq, mic)."""
    return vectors[:, :, None] * vectors[:, None, :].conj()


def separable(model: Model) -> Real:
    """(freq,) 1 where reverberation differs in space from the direct sound, and 0 where Γ ∝ a aᴴ, as at 0 Hz."""
    direction = directions(model.steering)
    total = diagonal(model.coherence).sum(axis=1)
    along = np.einsum("ki,kij,kj->k", direction.conj(), model.coherence, direction).real
    return (total - along > 1e-12 * total).astype(np.float64)


def diagonalise(coherence: Complex, noise: Complex | Real, steering: Complex | Real) -> Basis:
    """Solve the generalised eigenproblem of a positive definite Γ and any Φv, both (freq, mic, mic)."""
    try:
        whitening = np.linalg.inv(np.linalg.cholesky(coherence))
    except np.linalg.LinAlgError:  # a singular Γ that was rounded to single precision is slightly indefinite
        values, vectors = np.linalg.eigh(coherence)
        whitening = hermitian(vectors) / np.sqrt(np.maximum(np.abs(values), LEAST_LOADING * values[:, -1:]))[..., None]
    variances, rotation = eigenrows(whitening @ noise @ hermitian(whitening))
    transform = rotation @ whitening
    response = np.einsum("kjm,km->kj", transform, steering)
    transform *= np.exp(-1j * np.angle(response))[..., None]  # each channel's phase is free: make T a real
    least = np.maximum(1e-15 * variances[:, -1:], LEAST_VARIANCE)
    return Basis(np.ascontiguousarray(transform), np.maximum(variances, least), np.abs(response))


def once_per_model(find: Callable[[Model, Any], Basis]) -> Callable[[Model, Any], Basis]:
    """Keep a model's last basis for as long as the model lives: it cannot change, and it meets many estimates."""
    found: WeakKeyDictionary[Model, tuple[str, Basis]] = WeakKeyDictionary()

    @wraps(find)
    def remembered(model: Model, loading: Any) -> Basis:
        last = found.get(model)
        if last is None or last[0] != repr(loading):
            found[model] = last = repr(loading), find(model, loading)
        return last[1]

    return remembered


@once_per_model
def full_basis(model: Model, loading: float | None) -> Basis:
    """M channels that keep the direct sound, for Γ loaded by `loading`."""
    return diagonalise(invertible(loaded_coherence(model, loading)), model.noise, model.steering)


@once_per_model
def blocked_basis(model: Model, loading: float | None) -> Basis:
    """M - 1 channels free of direct sound, Eqs. (9) and (17) to (19): channel j has the variance φd + σ_j."""
    blocking = complement(model.steering)
    coherence = hermitian(blocking) @ invertible(loaded_coherence(model, loading)) @ blocking
    inner = diagonalise(coherence, hermitian(blocking) @ model.noise @ blocking, np.zeros(coherence.shape[:2]))
    return Basis(inner.transform @ hermitian(blocking), inner.noise, inner.steering)

"""Per frequency, the coordinates in which reverberation and noise are both uncorrelated between channels.

There the interference matrix φd Γ + Φv is diag(φd + σ), so inverses, determinants and traces cost O(M) a bin.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Complex, Real
from ..constants import LEAST_VARIANCE
from ..loading import LEAST_LOADING, invertible, loaded, loaded_coherence
from ..model import Model
from ..notation import herm, outer, unit
from .eigen import eigenrows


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

    @classmethod
    def steered(cls, transform: Complex, noise: Real, steering: Complex | Real) -> Self:
        """Each channel's phase is free: choose it so that T a is real, for a (freq, mic)."""
        response = np.einsum("kjm,km->kj", transform, steering)
        size = np.abs(response)
        turn = np.divide(response.conj(), size, out=np.ones_like(response), where=size > LEAST_VARIANCE)
        return cls(np.multiply(transform, turn[..., None], order="C"), noise, size)


def complement(steering: Complex) -> Complex:
    """(freq, mic, mic - 1) orthonormal blocking matrices, Eq. (10), from one Householder reflection each."""
    normal = unit(steering)
    first = normal[:, 0].copy()
    normal[:, 0] += np.exp(1j * np.angle(first))
    reflection = np.eye(normal.shape[1]) - outer(normal) / (1 + np.abs(first))[:, None, None]
    return reflection[:, :, 1:]


def diagonalise(coherence: Complex, noise: Complex | Real, steering: Complex | Real) -> Basis:
    """Solve the generalised eigenproblem of a positive definite Γ and any Φv, both (freq, mic, mic)."""
    try:
        whitening = np.linalg.inv(np.linalg.cholesky(coherence))
    except np.linalg.LinAlgError:  # a singular Γ that was rounded to single precision is slightly indefinite
        values, vectors = np.linalg.eigh(coherence)
        whitening = herm(vectors) / np.sqrt(np.maximum(np.abs(values), LEAST_LOADING * values[:, -1:]))[..., None]
    variances, rotation = eigenrows(whitening @ noise @ herm(whitening))
    least = np.maximum(1e-15 * variances[:, -1:], LEAST_VARIANCE)
    return Basis.steered(rotation @ whitening, np.maximum(variances, least), steering)


class _Remembered:
    """Keeps a model's last basis for as long as the model lives: it cannot change, and it serves many calls."""

    def __init__(self, find: Callable[[Model, float | None], Basis]) -> None:
        self.find = find
        self.found: WeakKeyDictionary[Model, tuple[float | None, Basis]] = WeakKeyDictionary()

    def __call__(self, model: Model, loading: float | None) -> Basis:
        last = self.found.get(model)
        if last is None or last[0] != loading:
            self.found[model] = last = loading, self.find(model, loading)
        return last[1]


@_Remembered
def full_basis(model: Model, loading: float | None) -> Basis:
    """M channels that keep the direct sound, for Γ loaded by `loading`."""
    return diagonalise(invertible(loaded_coherence(model, loading)), model.noise, model.steering)


@_Remembered
def filter_basis(model: Model, loading: float | None) -> Basis:
    """Like `full_basis`, with Φv loaded too, as the Wiener filter has it."""
    return diagonalise(invertible(loaded_coherence(model, loading)), loaded(model.noise, loading or 0), model.steering)


@_Remembered
def blocked_basis(model: Model, loading: float | None) -> Basis:
    """M - 1 channels free of direct sound, Eqs. (9) and (17) to (19): channel j has the variance φd + σ_j."""
    blocking = complement(model.steering)
    coherence = herm(blocking) @ invertible(loaded_coherence(model, loading)) @ blocking
    inner = diagonalise(coherence, herm(blocking) @ model.noise @ blocking, np.zeros(coherence.shape[:2]))
    return Basis(inner.transform @ herm(blocking), inner.noise, inner.steering)


def hand_on(old: Model, new: Model) -> None:
    """If two models differ in the steering vector only, spare the new one the eigenproblems that the old has solved."""
    pairs = (old.coherence, new.coherence), (old.noise, new.noise)
    if old is not new and all(first is second or np.array_equal(first, second) for first, second in pairs):
        for found in (full_basis.found, filter_basis.found):
            if old in found and new not in found:
                loading, basis = found[old]
                found[new] = loading, Basis.steered(basis.transform, basis.noise, new.steering)

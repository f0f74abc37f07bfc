"""Diagonal loading. Γ is nearly singular at low frequencies, and Braun et al. do not say how they invert it."""

import numpy as np

from .arrays import Complex, Real
from .model import Model
from .notation import diag, reciprocal

LOADING = 0.01  # the most that Γ is loaded by default, against the model errors of measured rooms
LOADING_SHARE = 0.25  # of the incoherence; it lowers the estimate of a pair by at most 1 dB
LOADING_FROM_HZ = 200.0  # under this, the default loading falls no further
LEAST_LOADING = 1e-10  # keeps Γ invertible at 0 Hz when `loading` is 0


def loaded(matrices: Complex | Real, loading: float | Real) -> Complex:
    """Matrices (freq, mic, mic) with the diagonal raised by a share of itself: one `loading`, or (freq,)."""
    result = np.array(matrices, np.complex128)
    np.einsum("kmm->km", result)[:] *= 1 + np.reshape(loading, (-1, 1))
    return result


def default_loading(model: Model) -> Real:
    """(freq,) LOADING, or less where the microphones are so close that it would hide how Γ differs from a plane wave.

    That difference is the incoherence: 1 minus the root mean square of the pairs' coherence.
    """
    levels = diag(model.coherence)
    own = (levels**2).sum(axis=1)
    total = np.einsum("kij,kji->k", model.coherence, model.coherence).real
    incoherence = 1 - np.sqrt(((total - own) * reciprocal(levels.sum(axis=1) ** 2 - own)).clip(0, 1))
    lowest = np.searchsorted(model.stft.freqs[:-1], LOADING_FROM_HZ)
    incoherence[:lowest] = incoherence[lowest]
    return np.minimum(LOADING_SHARE * incoherence, LOADING)


def loaded_coherence(model: Model, loading: float | None) -> Complex:
    """(freq, mic, mic) Γ with its diagonal raised by the share `loading`, or else by `default_loading`."""
    return loaded(model.coherence, default_loading(model) if loading is None else loading)


def invertible(matrices: Complex | Real) -> Complex:
    """Semidefinite matrices (..., mic, mic) with just enough added to the diagonal; the identity for a zero matrix."""
    levels = diag(matrices)
    strongest = levels.max(axis=-1, keepdims=True)
    levels = np.where(levels > LEAST_LOADING**2 * strongest, levels, strongest)
    added = np.where(strongest > 0, LEAST_LOADING * levels, 1.0)
    return np.add(matrices, added[..., None] * np.eye(levels.shape[-1]), dtype=np.complex128)

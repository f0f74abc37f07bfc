"""The spatial coherence Γ of the reverberation, from a sample of it and with or without the array's geometry."""

import numpy as np

from ..arrays import Complex, Real
from ..field import SPEED_OF_SOUND
from .spectra import TINY

SPACINGS_M = np.geomspace(0.005, 2.0, 120)
FITTED_HZ = (100.0, 7000.0)
DIFFUSE_SHARE = 0.8  # of Γ; the rest is the sample itself, which knows the room and the microphones
LOADING = 0.005
SPACING_BIAS = 0.85  # noise in the sample lowers its coherence, which the fit reads as distance


def reverberation_coherence(sample: Complex, freqs: Real, positions: Real | None = None) -> Complex:
    """(freq, mic, mic) Γ with a mean diagonal of about one, from a PSD matrix `sample` of the same shape.

    The sample is noisy and holds some direct sound, so it is blended with a diffuse field, Braun et al., Eq. (4).
    That takes the spacing of each pair of microphones: from `positions` (mic, 3), or else fitted to the sample.
    """
    identity = np.eye(sample.shape[1])
    sample = _unit_trace(sample + TINY * identity)
    if positions is None:
        spacings = SPACING_BIAS * fit_spacings(sample, freqs)
    else:
        spacings = np.linalg.norm(positions[:, None] - positions, axis=-1)
    values, vectors = np.linalg.eigh(_diffuse(freqs, spacings))  # fitted spacings need not describe any real array
    diffuse = vectors * np.maximum(values, 0)[:, None] @ vectors.swapaxes(1, 2)
    gains = np.sqrt(np.einsum("kmm->m", sample[(freqs > FITTED_HZ[0]) & (freqs < FITTED_HZ[1])]).real)
    diffuse = _unit_trace((diffuse + LOADING * identity) * np.outer(gains, gains))
    return DIFFUSE_SHARE * diffuse + (1 - DIFFUSE_SHARE) * sample


def fit_spacings(matrix: Complex, freqs: Real) -> Real:
    """(mic, mic) metres at which Eq. (4) is nearest to the coherence of `matrix`, low frequencies counting most."""
    band = (freqs > FITTED_HZ[0]) & (freqs < FITTED_HZ[1])
    level = np.sqrt(np.einsum("kmm->km", matrix[band]).real)
    coherence = matrix[band].real / (level[:, :, None] * level[:, None, :])
    curves = _diffuse(freqs[band], SPACINGS_M)
    weighted = curves / (freqs[band, None] + 500)
    misfit = np.sum(weighted * curves, axis=0) - 2 * np.tensordot(coherence, weighted, (0, 0))
    return SPACINGS_M[misfit.argmin(axis=-1)] * (1 - np.eye(matrix.shape[1]))


def _diffuse(freqs: Real, spacings: Real) -> Real:
    return np.sinc(2 * np.multiply.outer(freqs, spacings) / SPEED_OF_SOUND)


def _unit_trace(matrix: Complex) -> Complex:
    """Scaled so that the diagonal's mean is one."""
    return matrix * (matrix.shape[1] / np.einsum("kmm->k", matrix).real)[:, None, None]

"""The spatial coherence Γ of the reverberation, from a sample of it and with or without the array's geometry."""

import numpy as np

from ...algorithms.arrays import Complex, Real
from ...algorithms.field import pair_coherence
from .settings import Settings
from .spectra import TINY

SPACINGS_M = np.geomspace(0.005, 2.0, 120)


def reverberation_coherence(sample: Complex, freqs: Real, positions: Real | None, settings: Settings) -> Complex:
    """(freq, mic, mic) Γ with a mean diagonal of about one, from a PSD matrix `sample` of the same shape.

    The sample is noisy and holds some direct sound, so it is blended with a diffuse field, Braun et al., Eq. (4).
    That takes the spacing of each pair of microphones: from `positions` (mic, 3), or else fitted to the sample.
    """
    identity = np.eye(sample.shape[1])
    sample = _unit_trace(sample + TINY * identity)
    if positions is None:
        spacings = settings.spacing_bias * fit_spacings(sample, freqs, settings)
    else:
        spacings = np.linalg.norm(positions[:, None] - positions, axis=-1)
    values, vectors = np.linalg.eigh(pair_coherence(spacings, freqs))  # fitted spacings may suit no real array
    diffuse = vectors * np.maximum(values, 0)[:, None] @ vectors.swapaxes(1, 2)
    gains = np.sqrt(np.einsum("kmm->m", sample[(freqs > settings.fitted_hz[0]) & (freqs < settings.fitted_hz[1])]).real)
    diffuse = _unit_trace((diffuse + settings.coherence_loading * identity) * np.outer(gains, gains))
    return settings.diffuse_share * diffuse + (1 - settings.diffuse_share) * sample


def fit_spacings(matrix: Complex, freqs: Real, settings: Settings) -> Real:
    """(mic, mic) metres at which Eq. (4) is nearest to the coherence of `matrix`, low frequencies counting most."""
    band = (freqs > settings.fitted_hz[0]) & (freqs < settings.fitted_hz[1])
    level = np.sqrt(np.einsum("kmm->km", matrix[band]).real)
    coherence = matrix[band].real / (level[:, :, None] * level[:, None, :])
    curves = pair_coherence(SPACINGS_M, freqs[band])
    weighted = curves / (freqs[band, None] + 500)
    misfit = np.sum(weighted * curves, axis=0) - 2 * np.tensordot(coherence, weighted, (0, 0))
    return SPACINGS_M[misfit.argmin(axis=-1)] * (1 - np.eye(matrix.shape[1]))


def _unit_trace(matrix: Complex) -> Complex:
    """Scaled so that the diagonal's mean is one."""
    return matrix * (matrix.shape[1] / np.einsum("kmm->k", matrix).real)[:, None, None]

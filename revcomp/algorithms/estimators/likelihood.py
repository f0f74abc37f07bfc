"""The Gaussian likelihood and its derivatives, for the ML estimators of Braun et al. (2018), Sec. III.

`sample` is the observed PSD matrix (frame, mic, mic). `inverse` is Φ⁻¹ of the model, and `d_i` is ∂Φ/∂φi.
"""

from collections.abc import Callable

import numpy as np
from numpy.linalg import inv, matrix_power, slogdet

from ..constants import MAX_STEPS, PATIENCE, TOLERANCE, UNTRIED
from ..notation import Array, Bin, outer, times, tr


def log_likelihood(covariance: Array, sample: Array) -> Array:
    """Of a complex Gaussian, without its constant."""
    return -slogdet(covariance)[1] - tr(inv(covariance) @ sample)  # (16)


def gradient(inverse: Array, sample: Array, d_i: Array) -> Array:
    """∂/∂φi, without the paper's factor J or M, which cancels in a Newton step."""
    return tr((inverse @ sample - np.eye(len(d_i))) @ inverse @ d_i)  # (26), (33)


def hessian(inverse: Array, sample: Array, d_i: Array, d_j: Array) -> Array:
    """∂²/∂φi∂φj, without that factor too."""
    first = inverse @ d_j @ inverse @ sample @ inverse @ d_i
    return -tr(first + (inverse @ sample - np.eye(len(d_i))) @ inverse @ d_j @ inverse @ d_i)  # (27), (35)


def speech_psd(phi_y: Array, phi_d: Array, model: Bin) -> Array:
    """The likeliest φx for a given φd: the power at the output of the MVDR beamformer, less the interference's."""
    interference = times(phi_d, model.gamma) + model.phi_v
    w = inv(interference) @ model.a
    w /= (w @ model.a.conj())[:, None]  # (8)
    return np.maximum(tr(outer(w) @ (phi_y - interference)), 0)


# The rest of this file is ours: the library's default, where the paper takes ten unmodified steps.


def straightened(slope: Array, curvature: Array, inverse: Array, gamma: Array) -> Array:
    """The curvature for a Newton step on the slope over the Fisher information, which is nearly a straight line."""
    return curvature - 2 * slope * tr(matrix_power(inverse @ gamma, 3)) / tr(matrix_power(inverse @ gamma, 2))


def safeguarded_newton(
    derivatives: Callable[[Array], tuple[Array, Array]], phi: Array, high: Array, least: float
) -> Array:
    """A local maximum from 0 to `high`, by Newton steps from `phi` that bisect its bracket if they would leave it.

    `derivatives` gives the slope and the negated curvature. `least` is the weakest noise, in the units of φd.
    """
    low, moving = np.full(len(phi), UNTRIED), high > 0
    for step in range(MAX_STEPS):
        if not moving.any():
            break
        slope, curvature = derivatives(phi)
        low, high = np.where(slope > 0, phi, low), np.where(slope > 0, high, phi)
        target = phi + slope / curvature
        trusted = (curvature > 0) & (target >= low) & (target <= high * (1 + TOLERANCE))
        if step >= PATIENCE:
            trusted &= abs(target - phi) <= (high - np.maximum(low, 0)) / 2
        middle = np.where(low < 0, 0, np.sqrt(abs(low + least) * (high + least)) - least)
        target = np.clip(np.where(trusted, target, middle), 0, high)
        phi, moving = np.where(moving, target, phi), moving & (abs(target - phi) > TOLERANCE * target)
    return phi

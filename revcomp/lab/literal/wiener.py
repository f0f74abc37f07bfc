"""The filter and the bias compensation of Braun et al. (2018) at one frequency: `y` (frame, mic), `phi_d` (frame,)."""

import numpy as np
from numpy.linalg import inv

from .notation import BETA, Array, diag, recursive_average


def mwf_weights(
    y: Array,
    phi_d: Array,
    a: Array,
    gamma: Array,
    phi_v: Array,
    loading: float = 0.01,
    prior_weight: float = 0.9,
    gain_floor: float = 0.1,
) -> Array:
    """w (frame, mic). The three constants are ours."""
    w, x = np.empty_like(y), 0.0
    for n in range(len(y)):
        interference = phi_d[n] * gamma + phi_v
        inverse = inv(interference + loading * np.diag(diag(interference)))
        residual = 1 / (a.conj() @ inverse @ a).real  # the interference that the beamformer leaves
        mvdr = inverse @ a * residual
        posterior = abs(np.vdot(mvdr, y[n])) ** 2 / residual
        xi = prior_weight * abs(x) ** 2 / residual + (1 - prior_weight) * max(posterior - 1, 0)
        w[n] = mvdr * max(xi / (xi + 1), gain_floor)  # (8)
        x = np.vdot(w[n], y[n])  # (5)
    return w


def compensate_bias(
    y: Array, phi_d: Array, gamma: Array, phi_v: Array, a: float = 2.735, b: float = 0.0928, beta: float = BETA
) -> Array:
    phi_y = recursive_average(abs(y) ** 2, beta).mean(axis=1)
    diffuse, noise = phi_d * diag(gamma).mean(), diag(phi_v).mean()
    ddr = np.divide(phi_y - diffuse - noise, diffuse, out=np.ones(len(y)), where=diffuse > 0)
    ddr_db = 10 * np.log10(np.clip(ddr, 0.01, 100))  # ours: held within the ±20 dB of the fit
    bias_db = a * np.exp(b * ddr_db)  # (59)
    return 10 ** (-bias_db / 10) * phi_d  # (60)

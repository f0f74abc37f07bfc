"""Eqs. (8), (59) and (60) of Braun et al. (2018) for one frequency: `y` is (frame, mic) and `phi_d` (frame,)."""

import numpy as np


def mwf_weights(
    y: np.ndarray,
    phi_d: np.ndarray,
    a: np.ndarray,
    gamma: np.ndarray,
    phi_v: np.ndarray,
    loading: float = 0.01,
    prior_weight: float = 0.9,
    gain_floor: float = 0.1,
) -> np.ndarray:
    """(frame, mic) w of Eq. (8), with a decision-directed ξ."""
    weights, last = np.empty_like(y), 0.0
    for n in range(len(y)):
        interference = phi_d[n] * gamma + phi_v
        inverse = np.linalg.inv(interference + loading * np.diag(np.diag(interference)))
        residual = 1 / (a.conj() @ inverse @ a).real
        mvdr = inverse @ a * residual
        posterior = abs(np.vdot(mvdr, y[n])) ** 2 / residual
        xi = prior_weight * abs(last) ** 2 / residual + (1 - prior_weight) * max(posterior - 1, 0)
        weights[n] = mvdr * max(xi / (xi + 1), gain_floor)
        last = np.vdot(weights[n], y[n])
    return weights


def compensate_bias(
    y: np.ndarray,
    phi_d: np.ndarray,
    gamma: np.ndarray,
    phi_v: np.ndarray,
    a: float = 2.735,
    b: float = 0.0928,
    beta: float = 0.73,
) -> np.ndarray:
    """Eq. (60), with the estimated DDR limited to the ±20 dB of the fit."""
    result, phi_y = np.zeros(len(y)), 0.0
    for n in range(len(y)):
        phi_y = beta * phi_y + (1 - beta) * np.mean(np.abs(y[n]) ** 2)
        if phi_d[n] > 0:
            diffuse = phi_d[n] * np.diag(gamma).real.mean()
            ddr = np.clip((phi_y - diffuse - np.diag(phi_v).real.mean()) / diffuse, 0.01, 100)
            result[n] = 10 ** (-a * np.exp(b * 10 * np.log10(ddr)) / 10) * phi_d[n]
    return result

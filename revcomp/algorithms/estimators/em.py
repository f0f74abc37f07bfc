"""Maximum likelihood by expectation-maximisation, Braun et al. (2018), Sec. III-B2.

Like all estimators they treat one frequency, and return φd (frame,), here with φx.
"""

import numpy as np
from numpy.linalg import inv

from ..loading import invertible
from ..notation import Array, Bin, Observed, herm, outer, times, tr


def em_start(observed: Observed, model: Bin, epsilon_x: float, epsilon_d: float) -> tuple[Array, Array]:
    """φd and φx as fixed shares of the observed power. Only here do the EM methods average over frames."""
    power = tr(observed.phi_y)
    return epsilon_d * power / model.trace, epsilon_x * power / tr(outer(model.a))


def e_step(y: Array, model: Bin, phi_d: Array, phi_x: Array, gamma: Array) -> tuple[Array, Array]:
    """The expected |X|² and d dᴴ, given y."""
    frames, mics = y.shape
    h = np.column_stack([model.a, np.eye(mics)])  # (37)
    phi_q = np.zeros((frames, mics + 1, mics + 1), complex)
    phi_q[:, 0, 0], phi_q[:, 1:, 1:] = phi_x, times(phi_d, gamma)  # (41)
    gain = phi_q @ herm(h) @ inv(h @ phi_q @ herm(h) + model.phi_v)
    q = np.einsum("nij,nj->ni", gain, y)  # (40)
    psi = outer(q) + phi_q - gain @ h @ phi_q  # (43)
    return psi[:, 0, 0].real, psi[:, 1:, 1:]  # (42)


def em_diffuse(
    observed: Observed, model: Bin, *, iterations: int = 10, epsilon_x: float = 0.5, epsilon_d: float = 0.1
) -> tuple[Array, Array]:
    """ML-EM with diffuse coherence: EM with the model's Γd. Sec. III-B2b, Eqs. (40) to (44) and (46).

        φx ← E{|X|² | y},   φd ← tr{E{d dᴴ | y} Γd⁻¹} / M

    After Schwartz et al. (2016b).
    """
    phi_d, phi_x = em_start(observed, model, epsilon_x, epsilon_d)
    for _ in range(iterations):
        phi_x, dd = e_step(observed.y, model, phi_d, phi_x, model.gamma)  # (44)
        phi_d = tr(dd @ inv(model.gamma)) / len(model.a)  # (46)
    return phi_d, phi_x


def em_estimated(
    observed: Observed,
    model: Bin,
    *,
    iterations: int = 10,
    epsilon_x: float = 0.5,
    epsilon_d: float = 0.1,
    rescale: bool = True,
) -> tuple[Array, Array, Array]:
    """ML-EM with estimated coherence: EM that also learns Γd, from all frames. Sec. III-B2a, Eqs. (40) to (46).

        φx ← E{|X|² | y},   Γd ← mean over frames of E{d dᴴ | y} / φd,   φd ← tr{E{d dᴴ | y} Γd⁻¹} / M

    After Schwartz et al. (2016b).
    """
    phi_d, phi_x = em_start(observed, model, epsilon_x, epsilon_d)
    gamma, heard = model.gamma, observed.y.any(axis=1)  # ours: digital silence says nothing about Γd
    for _ in range(iterations):
        phi_x, dd = e_step(observed.y, model, phi_d, phi_x, gamma)  # (44)
        if heard.any():
            gamma = invertible(times(1 / phi_d[heard], dd[heard]).mean(axis=0))  # (45)
        phi_d = tr(dd @ inv(gamma)) / len(model.a)  # (46)
    scale = tr(gamma) / model.trace if rescale else 1  # ours: only the product φd Γd is determined
    return phi_d * scale, phi_x, gamma / scale

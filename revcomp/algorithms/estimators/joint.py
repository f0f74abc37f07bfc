"""Online estimators of the reverberation and speech PSDs together, Braun et al. (2018), Secs. III-B1 and III-B3.

Like all estimators they treat one frequency, and return φd (frame,), here with φx. A negative result becomes 0.
"""

import numpy as np
from numpy.linalg import eigvals, inv, solve

from ..notation import Array, Bin, Observed, herm, outer, times, tr
from .likelihood import gradient, hessian, safeguarded_newton, speech_psd, straightened


def psd_ls(observed: Observed, model: Bin) -> tuple[Array, Array]:
    """PSD LS: a least-squares fit of φx a aᴴ + φd Γd to Φy - Φv. Sec. III-B3, Eqs. (47) to (51).

        [φx, φd]ᵀ = A⁻¹ b
        A = [[(aᴴ a)², aᴴ Γd a], [aᴴ Γd a, tr{Γdᴴ Γd}]]
        b = Re [aᴴ (Φy - Φv) a, tr{(Φy - Φv) Γdᴴ}]ᵀ

    After Schwartz et al. (2016c).
    """
    a, gamma = model.a, model.gamma
    excess = observed.phi_y - model.phi_v
    cross = a.conj() @ gamma @ a
    matrix = np.real([[np.vdot(a, a) ** 2, cross], [cross, tr(herm(gamma) @ gamma)]])  # (49)
    b = np.real([a.conj() @ excess @ a, tr(excess @ herm(gamma))])  # (50)
    phi_x, phi_d = inv(matrix) @ b  # (51)
    return phi_d, phi_x


def derivatives(phi_y: Array, phi_d: Array, phi_x: Array, model: Bin) -> tuple[Array, Array]:
    """The gradient δ (frame, 2) and the Hessian (frame, 2, 2) of the log-likelihood, by φd and φx."""
    parts = model.gamma, outer(model.a)  # ∂Φy/∂φd and ∂Φy/∂φx
    inverse = inv(times(phi_d, parts[0]) + times(phi_x, parts[1]) + model.phi_v)  # (2)
    delta = np.array([gradient(inverse, phi_y, d_i) for d_i in parts]).T  # (33)
    return delta, np.array([[hessian(inverse, phi_y, d_i, d_j) for d_i in parts] for d_j in parts]).T  # (34)


def ml_newton(
    observed: Observed, model: Bin, *, iterations: int | None = None, epsilon: float = 0.01
) -> tuple[Array, Array]:
    """ML Newton: Newton's method on the likelihood of all microphone signals. Sec. III-B1, Eqs. (30) to (35).

        p ← p - H⁻¹(p) δ(p),   for p = [φx, φd]ᵀ, from φx = φd = ε tr{Φy} / M

    δ and H are the gradient and the Hessian of the log-likelihood. After Schwartz et al. (2016a).
    """
    phi_y = observed.phi_y
    upper = tr(phi_y)[:, None] / [model.trace, tr(outer(model.a))]  # ours: at most the observed power
    p, moving = epsilon * upper, tr(phi_y) > 0  # p is (frame, 2): φd and φx
    if iterations is None:
        return converged(phi_y, p[:, 0], model)
    for _ in range(iterations):
        delta, h = derivatives(phi_y[moving], p[moving, 0], p[moving, 1], model)
        p[moving] = np.clip(p[moving] - solve(h, delta[..., None])[..., 0], 0, upper[moving])  # (30)
        moving = (p[:, 0] > 0) & (p[:, 0] < upper[:, 0])
    return p[:, 0], p[:, 1]


def converged(phi_y: Array, start: Array, model: Bin) -> tuple[Array, Array]:
    """Ours: φx is held at its optimum, which has a closed form, while safeguarded steps take φd to a maximum."""

    def along_phi_d(phi_d: Array) -> tuple[Array, Array]:
        phi_x = speech_psd(phi_y, phi_d, model)
        delta, h = derivatives(phi_y, phi_d, phi_x, model)
        curvature = np.where(phi_x > 0, h[:, 0, 1] ** 2 / h[:, 1, 1], 0) - h[:, 0, 0]
        inverse = inv(times(phi_d, model.gamma) + model.phi_v)
        w = inverse @ model.a
        blocked = inverse - times((phi_x > 0) / (w @ model.a.conj()).real, outer(w))
        return delta[:, 0], straightened(delta[:, 0], curvature, blocked, model.gamma)

    least = abs(eigvals(solve(model.gamma, model.phi_v))).min()
    phi_d = safeguarded_newton(along_phi_d, start, tr(inv(model.gamma) @ phi_y), least)
    return phi_d, speech_psd(phi_y, phi_d, model)

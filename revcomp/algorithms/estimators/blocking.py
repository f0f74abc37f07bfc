"""Estimators that first cancel the direct sound, Braun et al. (2018), Sec. III-A.

Like all estimators they treat one frequency, and return φd (frame,), or φd and φx. A negative result becomes 0.
"""

import numpy as np
from numpy.linalg import cholesky, eigh, inv
from numpy.polynomial.polynomial import polyfromroots, polyroots

from ..notation import Array, Bin, Observed, diag, herm, omitted_column, outer, times, tr
from .likelihood import gradient, hessian, log_likelihood, safeguarded_newton, speech_psd, straightened


def blocked(observed: Observed, model: Bin) -> tuple[Array, Array, Array]:
    """Φu, Γd and Φv behind the blocking matrix."""
    a = model.a
    b = np.delete(np.eye(len(a)) - outer(a) / np.vdot(a, a), omitted_column(a), axis=1)  # (11)
    return herm(b) @ observed.phi_y @ b, herm(b) @ model.gamma @ b, herm(b) @ model.phi_v @ b  # (12)


def blocking_ls(observed: Observed, model: Bin) -> Array:
    """Blocking PSD LS: a least-squares fit to the PSD matrix of the blocked signals. Sec. III-A1, Eqs. (11) to (15).

        φd = tr{Γ̃ᴴ (Φu - Φ̃v)} / tr{Γ̃ᴴ Γ̃},   with Φu = Bᴴ Φy B, Γ̃ = Bᴴ Γd B and Φ̃v = Bᴴ Φv B

    After Braun and Habets (2015).
    """
    phi_u, gamma, phi_v = blocked(observed, model)
    return tr(herm(gamma) @ (phi_u - phi_v)) / tr(herm(gamma) @ gamma)  # (15)


def whitened(phi_u: Array, gamma: Array, phi_v: Array) -> tuple[Array, Array]:
    """Eigenvalues λ (channel,) and powers g (frame, channel) where the noise is white and Γd diagonal."""
    d = herm(inv(cholesky(phi_v)))  # (17): D Dᴴ = Φv⁻¹
    lambdas, c = eigh(herm(d) @ gamma @ d)  # (19)
    return abs(lambdas), diag(herm(d @ c) @ phi_u @ d @ c)


def blocking_ml_root(observed: Observed, model: Bin) -> tuple[Array, Array]:
    """Blocking ML root: the global maximum of the blocked signals' likelihood. Sec. III-A2a, Eqs. (17) to (21).

    It is the likeliest of 0 and the roots of

        p(φd) = Σ_j (φd - (g_j - 1) / λ_j) Π_{l ≠ j} (φd + 1 / λ_l)²

    where channel j of the whitened signals has the power g_j, and Γd the eigenvalue λ_j.
    After Kuklasiński et al. (2016).
    """
    phi_u, gamma, phi_v = blocked(observed, model)
    lambdas, g = whitened(phi_u, gamma, phi_v)
    phi_d = np.empty(len(g))
    for n in range(len(g)):
        scale = np.mean((g[n] + 1) / lambdas)  # of φd, so that the coefficients stay in range
        p = np.zeros(2 * len(lambdas))
        for j in range(len(lambdas)):
            poles = -1 / np.delete(lambdas, j)
            p += polyfromroots(np.array([(g[n, j] - 1) / lambdas[j], *poles, *poles]) / scale)  # (21)
        candidates = np.append(0, scale * polyroots(p).real.clip(min=0))
        phi_d[n] = candidates[log_likelihood(times(candidates, gamma) + phi_v, phi_u[n]).argmax()]  # (20)
    return phi_d, speech_psd(observed.phi_y, phi_d, model)


def blocking_ml_newton(
    observed: Observed, model: Bin, *, iterations: int | None = None, epsilon: float = 0.01
) -> Array:
    """Blocking ML Newton: Newton's method on the blocked signals' likelihood. Sec. III-A2b, Eqs. (22) to (27).

        φd ← φd - D(φd) / H(φd),   from φd = ε tr{Φu} / J

    D and H are the gradient and the Hessian of the log-likelihood. That is what `iterations=10` runs. By default
    (ours), the steps are taken on D over the Fisher information, which has the same roots, and are safeguarded by
    bisection. After Schwartz et al. (2015).
    """
    phi_u, gamma, phi_v = blocked(observed, model)
    lambdas, g = whitened(phi_u, gamma, phi_v)
    start = epsilon * tr(phi_u) / len(gamma) * len(model.a) / model.trace  # M / tr{Γd} is 1 for Eq. (4)
    upper = np.maximum((g - 1) / lambdas, 0).max(axis=1)  # ours: above this, the likelihood only falls

    def derivatives(phi_d: Array) -> tuple[Array, Array]:
        inverse = inv(times(phi_d, gamma) + phi_v)
        slope, curvature = gradient(inverse, phi_u, gamma), -hessian(inverse, phi_u, gamma, gamma)
        return slope, curvature if iterations else straightened(slope, curvature, inverse, gamma)

    if iterations is None:
        return safeguarded_newton(derivatives, np.minimum(start, upper), upper, 1 / lambdas.max())
    upper = np.minimum(upper, tr(observed.phi_y) / model.trace)  # ours: at most the observed power
    phi_d, moving = np.minimum(start, upper), upper > 0
    for _ in range(iterations):
        slope, curvature = derivatives(phi_d)
        phi_d = np.where(moving, np.clip(phi_d + slope / curvature, 0, upper), phi_d)  # (23)
        moving = (phi_d > 0) & (phi_d < upper)
    return phi_d


def lcmv(observed: Observed, model: Bin) -> Array:
    """BF LCMV: the output power of a beamformer for the diffuse sound. Sec. III-A3, Eqs. (28) and (29).

        φd = wᴴ (Φy - Φv) w / (wᴴ Γd w),   where w minimises wᴴ Φv w subject to wᴴ a = 0 and wᴴ γ₁ = 1

    γ₁ is the first column of Γd. After Thiergart and Habets (2014).
    """
    c = np.column_stack([model.a, model.gamma[:, 0]])
    w = inv(model.phi_v) @ c @ inv(herm(c) @ inv(model.phi_v) @ c) @ [0, 1]  # (28)
    return (w.conj() @ (observed.phi_y - model.phi_v) @ w / (w.conj() @ model.gamma @ w)).real  # (29)

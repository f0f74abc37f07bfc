"""The estimators of Braun et al. (2018) as printed: explicit PSD matrices, inverses and polynomial roots.

Each takes one frequency, `y` (frame, mic) and a `Bin` of the model, and returns φd (frame,), or φd and φx.
`run` applies one to chosen bins of a spectrum. Numbers in parentheses are the paper's equations.
"""

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Any

import numpy as np
from numpy.linalg import cholesky, eigh, eigvalsh, inv, slogdet
from numpy.polynomial.polynomial import polyfromroots, polyroots

from ...algorithms.model import Model
from .notation import BETA, Array, Bin, diag, herm, outer, recursive_average, times, tr

# Sec. III-A: block the direct sound


def blocked(y: Array, model: Bin, beta: float) -> tuple[Array, Array, Array]:
    """Φu, Γd and Φv behind the blocking matrix."""
    a = model.a
    b = (np.eye(len(a)) - outer(a) / np.vdot(a, a))[:, :-1]  # (11)
    u = y @ b.conj()  # (9)
    return recursive_average(outer(u), beta), herm(b) @ model.gamma @ b, herm(b) @ model.phi_v @ b  # (12)


def blocking_ls(y: Array, model: Bin, beta: float = BETA) -> Array:
    phi_u, gamma, phi_v = blocked(y, model, beta)
    return tr(herm(gamma) @ (phi_u - phi_v)) / tr(herm(gamma) @ gamma)  # (15)


def log_likelihood(covariance: Array, observed: Array) -> Array:
    """Of a complex Gaussian (16), less a constant."""
    return -slogdet(covariance)[1] - tr(inv(covariance) @ observed)


def whitened(phi_u: Array, gamma: Array, phi_v: Array) -> tuple[Array, Array]:
    """Eigenvalues λ (channel,) and powers g (frame, channel) where the noise is white and Γd diagonal."""
    d = cholesky(inv(phi_v))  # (17)
    lambdas, c = eigh(herm(d) @ gamma @ d)  # (19)
    return lambdas, diag(herm(d @ c) @ phi_u @ d @ c)


def blocking_ml_root(y: Array, model: Bin, beta: float = BETA) -> tuple[Array, Array]:
    phi_u, gamma, phi_v = blocked(y, model, beta)
    lambdas, g = whitened(phi_u, gamma, phi_v)
    phi_d = np.empty(len(y))
    for n in range(len(y)):
        p = np.zeros(2 * len(lambdas))
        for j in range(len(lambdas)):
            poles = -1 / np.delete(lambdas, j)
            p += polyfromroots([(g[n, j] - 1) / lambdas[j], *poles, *poles])  # (21)
        roots = polyroots(p)
        candidates = np.append(roots.real[(roots.imag == 0) & (roots.real > 0)], 0)
        phi_d[n] = candidates[log_likelihood(times(candidates, gamma) + phi_v, phi_u[n]).argmax()]  # (20)
    return phi_d, speech_psd(y, model, phi_d, beta)


def speech_psd(y: Array, model: Bin, phi_d: Array, beta: float) -> Array:
    """φx: the power at the output of the MVDR beamformer, less that of the interference."""
    interference = times(phi_d, model.gamma) + model.phi_v
    w = inv(interference) @ model.a
    w /= (w @ model.a.conj())[:, None]  # (8)
    return tr(outer(w) @ (recursive_average(outer(y), beta) - interference))


def gradient(inverse: Array, observed: Array, d_i: Array) -> Array:
    """(26) and (33). `inverse` is the model's Φ⁻¹, and `d_i` is ∂Φ/∂φi."""
    return tr((inverse @ observed - np.eye(len(d_i))) @ inverse @ d_i)


def hessian(inverse: Array, observed: Array, d_i: Array, d_j: Array) -> Array:
    """(27) and (35)."""
    first = inverse @ d_j @ inverse @ observed @ inverse @ d_i
    return -tr(first + (inverse @ observed - np.eye(len(d_i))) @ inverse @ d_j @ inverse @ d_i)


def blocking_ml_newton(y: Array, model: Bin, beta: float = BETA, iterations: int = 10, epsilon: float = 0.01) -> Array:
    phi_u, gamma, phi_v = blocked(y, model, beta)
    lambdas, g = whitened(phi_u, gamma, phi_v)
    # Our upper bound: the observed power, or the φd from which the likelihood only falls.
    power = tr(recursive_average(outer(y), beta)) / model.trace
    upper = np.clip(((g - 1) / lambdas).max(axis=1), 0, power)
    phi_d = np.minimum(epsilon * tr(phi_u) / len(gamma) * len(model.a) / model.trace, upper)
    moving = upper > 0
    for _ in range(iterations):
        inverse = inv(times(phi_d, gamma) + phi_v)
        step = gradient(inverse, phi_u, gamma) / hessian(inverse, phi_u, gamma, gamma)
        phi_d = np.where(moving, np.clip(phi_d - step, 0, upper), phi_d)  # (23)
        moving = (phi_d > 0) & (phi_d < upper)
    return phi_d


def lcmv(y: Array, model: Bin, beta: float = BETA) -> Array:
    c = np.column_stack([model.a, model.gamma[:, 0]])
    w = inv(model.phi_v) @ c @ inv(herm(c) @ inv(model.phi_v) @ c) @ [0, 1]  # (28)
    phi_y = recursive_average(outer(y), beta)
    return (w.conj() @ (phi_y - model.phi_v) @ w / (w.conj() @ model.gamma @ w)).real  # (29)


# Sec. III-B: estimate φd and φx together


def ml_newton(y: Array, model: Bin, beta: float = BETA, iterations: int = 10, epsilon: float = 0.01) -> Array:
    phi_y = recursive_average(outer(y), beta)
    parts = model.gamma, outer(model.a)  # ∂Φy/∂φd and ∂Φy/∂φx
    upper = tr(phi_y)[:, None] / [model.trace, tr(parts[1])]  # our bound: the observed power
    p, moving = epsilon * upper, tr(phi_y) > 0  # p is (frame, 2): φd and φx
    for _ in range(iterations):
        inverse = inv(times(p[:, 0], parts[0]) + times(p[:, 1], parts[1]) + model.phi_v)  # (2)
        delta = np.array([gradient(inverse, phi_y, d_i) for d_i in parts]).T  # (33)
        h = np.array([[hessian(inverse, phi_y, d_i, d_j) for d_i in parts] for d_j in parts]).T  # (34)
        step = np.einsum("nij,nj->ni", inv(h), delta)
        p[moving] = np.clip(p - step, 0, upper)[moving]  # (30)
        moving = (p[:, 0] > 0) & (p[:, 0] < upper[:, 0])
    return p.T


def em_start(y: Array, model: Bin, beta: float = BETA, epsilon_x: float = 0.5, epsilon_d: float = 0.1) -> Array:
    """φd and φx as fixed shares of the observed power."""
    power = tr(recursive_average(outer(y), beta))
    return np.array([epsilon_d * power / model.trace, epsilon_x * power / tr(outer(model.a))])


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


def em_diffuse(y: Array, model: Bin, iterations: int = 10, **start: float) -> tuple[Array, Array]:
    phi_d, phi_x = em_start(y, model, **start)
    for _ in range(iterations):
        phi_x, dd = e_step(y, model, phi_d, phi_x, model.gamma)  # (44)
        phi_d = tr(dd @ inv(model.gamma)) / len(model.a)  # (46)
    return phi_d, phi_x


def em_estimated(
    y: Array, model: Bin, iterations: int = 10, rescale: bool = True, **start: float
) -> tuple[Array, Array]:
    phi_d, phi_x = em_start(y, model, **start)
    gamma = model.gamma
    for _ in range(iterations):
        phi_x, dd = e_step(y, model, phi_d, phi_x, gamma)  # (44)
        gamma = times(1 / phi_d, dd).mean(axis=0)  # (45)
        phi_d = tr(dd @ inv(gamma)) / len(model.a)  # (46)
    if rescale:  # ours: only the product φd Γd is determined
        phi_d = phi_d * tr(gamma) / model.trace
    return phi_d, phi_x


def psd_ls(y: Array, model: Bin, beta: float = BETA) -> tuple[Array, Array]:
    a, gamma = model.a, model.gamma
    excess = recursive_average(outer(y), beta) - model.phi_v
    cross = a.conj() @ gamma @ a
    matrix = np.real([[np.vdot(a, a) ** 2, cross], [cross, tr(herm(gamma) @ gamma)]])  # (49)
    b = np.real([a.conj() @ excess @ a, tr(excess @ herm(gamma))])  # (50)
    phi_x, phi_d = inv(matrix) @ b  # (51)
    return phi_d, phi_x


# Sec. IV: by way of the coherent-to-diffuse ratio


def pair_cdr(observed: Array, diffuse: complex, theta: float) -> Array:
    """The robust unbiased estimator of Schwarz and Kellermann (2015), written so that `diffuse` may be complex."""
    observed = observed / np.maximum(np.abs(observed) / (1 - 1e-10), 1)  # back into the unit circle
    direct = np.exp(1j * theta)
    if diffuse == direct:
        return np.zeros(np.shape(observed))
    factor = (1 - (direct.conj() * diffuse).real) / abs(diffuse - direct)
    return factor * np.abs(diffuse - observed) / (1 - (direct.conj() * observed).real)


def equalised(y: Array, model: Bin) -> tuple[Array, Array, Array, Array]:
    """y, a, Γd and Φv with the channels scaled so that Γd has a unit diagonal, as Eq. (52) assumes."""
    gains = diag(model.gamma) ** -0.5
    return gains * y, gains * model.a, outer(gains) * model.gamma, outer(gains) * model.phi_v


def cdr(y: Array, model: Bin, beta: float = BETA, average: str = "diffuseness", subtract_noise: bool = True) -> Array:
    y, a, gamma, phi_v = equalised(y, model)
    phi_y = recursive_average(outer(y), beta)
    p = phi_y - phi_v if subtract_noise else phi_y
    powers = np.maximum(diag(p), 1e-12 * diag(phi_y + phi_v))
    ratios = []
    for i, j in combinations(range(len(a)), 2):
        weighted = np.average(powers[:, [i, j]], axis=1, weights=abs(a[[j, i]]))  # ours; matters if |Ai| ≠ |Aj|
        observed = p[:, i, j] / np.minimum(np.sqrt(powers[:, i] * powers[:, j]), weighted)
        ratios.append(pair_cdr(observed, gamma[i, j], np.angle(a[i] * a[j].conj())) / abs(a[i] * a[j]))
    power, direct = tr(phi_y - phi_v) / len(a), np.mean(abs(a) ** 2)
    if average == "cdr":
        return power / (direct * np.mean(ratios, axis=0) + 1)  # (53), (54)
    return np.mean(power / (direct * np.array(ratios) + 1), axis=0)  # ours: (54) for each pair, then the mean


# Sec. V: temporal models


def lrsv(y: Array, model: Bin, beta: float = BETA, late_onset_s: float = 0.016, kappa: str | float = "habets") -> Array:
    onset = max(1, round(late_onset_s / model.hop_s))  # N_D
    r = 10 ** (-6 * model.hop_s / model.t60)  # exp(-2αR), the decay in one hop
    drr = 10 ** (model.drr_db / 10)
    readings = {"habets": (1 - r) / (r * drr), "inverse_drr": 1 / drr}
    kappa = min(readings[kappa] if isinstance(kappa, str) else kappa, 1.0)
    excess = np.maximum(recursive_average(abs(y) ** 2, beta) - diag(model.phi_v), 0)
    tail, phi_d = np.zeros(y.shape), np.zeros(y.shape)
    for n in range(1, len(y)):
        tail[n] = (1 - kappa) * r * tail[n - 1] + kappa * r * excess[n - 1]  # (55) for N_D = 1
        if n >= onset:
            phi_d[n] = r ** (onset - 1) * tail[n - onset + 1]  # a later onset, as in Habets et al. (2009)
    return (phi_d / diag(model.gamma)).mean(axis=1)  # (56)


def predicted_tail(y: Array, phi_v: float, taps: int, onset: int) -> Array:
    """The sum in (58) for one microphone, `y` (frame,). The Wiener stage and all constants are ours."""
    taper = np.diag(10 ** (-4 * np.arange(taps) / taps))
    h, x, p = np.zeros(taps, complex), np.zeros(taps, complex), 0.1 * taper  # H(1..L), past X, covariance of h
    tail = np.zeros_like(y)
    for n in range(len(y)):
        tail[n] = h[onset - 1 :] @ x[onset - 1 :]
        error = y[n] - h @ x  # new speech and noise, by (57)
        phi_x = 0.5 * abs(x[0]) ** 2 + 0.5 * max(abs(error) ** 2 - phi_v, 0)
        p = p + 1e-4 * taper  # the taps drift
        u = p @ x.conj()
        sigma = (x @ u).real + max(phi_x + phi_v, abs(error) ** 2)
        h, p = h + u * error / sigma, p - outer(u) / sigma  # Kalman update
        x = np.append(error * phi_x / (phi_x + phi_v), x[:-1])  # Wiener estimate of X(n)
    return tail


def ctf(y: Array, model: Bin, beta: float = BETA, late_onset_s: float = 0.016, taps: int | None = None) -> Array:
    onset = max(1, round(late_onset_s / model.hop_s))  # N_D
    taps = taps or int(np.ceil(model.t60 / model.hop_s - 1e-9))  # L
    tails = [predicted_tail(y[:, m], phi_v, taps, onset) for m, phi_v in enumerate(diag(model.phi_v))]
    phi_d = recursive_average(np.abs(tails).T ** 2, beta)  # (58)
    return (phi_d / diag(model.gamma)).mean(axis=1)  # (56)


# Later than the paper


def evd(y: Array, model: Bin, beta: float = BETA) -> Array:
    """Kodrasi and Doclo (2018): the mean of all generalised eigenvalues but the largest."""
    whitening = inv(cholesky(model.gamma))
    excess = recursive_average(outer(y), beta) - model.phi_v
    return eigvalsh(whitening @ excess @ herm(whitening))[:, :-1].mean(axis=1)


LITERAL: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (blocking_ls, blocking_ml_root, blocking_ml_newton, lcmv, ml_newton, em_estimated, em_diffuse)
    + (psd_ls, cdr, lrsv, ctf, evd)
}


def default_loading(model: Model, k: int) -> float:
    """A quarter of 1 less the RMS coherence of the pairs, at 200 Hz or above; at most 0.01."""
    gamma = model.coherence[max(k, int(np.argmax(model.stft.freqs >= 200)))]
    pairs = list(combinations(range(len(gamma)), 2))
    cross, full = sum(abs(gamma[i, j]) ** 2 for i, j in pairs), sum(abs(gamma[i, i] * gamma[j, j]) for i, j in pairs)
    return min(0.01, (1 - np.sqrt(cross / full)) / 4) if pairs else 0.01


def model_bin(model: Model, k: int, loading: float | None = 0.0) -> Bin:
    loading = default_loading(model, k) if loading is None else loading
    gamma = model.coherence[k] + loading * np.diag(np.diag(model.coherence[k]))
    t60, drr_db = (np.full(len(model.steering), value, float)[k] for value in (model.t60, model.drr_db))
    return Bin(model.steering[k], gamma, model.noise[k], float(tr(model.coherence[k])), t60, drr_db, model.stft.hop_s)


def run(
    name: str, spectrum: Array, model: Model, bins: Iterable[int], *, loading: float | None = 0.0, **options: Any
) -> Array:
    """(bin, frame) φd, or (2, bin, frame) φd and φx, floored at 0."""
    results = [LITERAL[name](spectrum[:, k].T, model_bin(model, k, loading), **options) for k in bins]
    return np.maximum(np.stack(results, axis=-2), 0)

"""The estimators of Braun et al. (2018) as printed: explicit PSD matrices, inverses and polynomial roots.

Each function takes one frequency: `y` (frame, mic) and a `Bin` of the model, and returns φd (frame,), or φd and φx.
`run` applies one to chosen bins of a spectrum.
"""

from collections.abc import Callable, Iterable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
from numpy.linalg import inv
from numpy.polynomial import polynomial

from revcomp.algorithms.model import Model

BETA = 0.73


class Bin(NamedTuple):
    a: np.ndarray
    gamma: np.ndarray
    level: float  # the trace of Γ before loading
    phi_v: np.ndarray
    t60: float
    drr_db: float
    hop_s: float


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
    return Bin(model.steering[k], gamma, float(tr(model.coherence[k])), model.noise[k], t60, drr_db, model.stft.hop_s)


def run(
    name: str, spectrum: np.ndarray, model: Model, bins: Iterable[int], *, loading: float | None = 0.0, **options: Any
) -> np.ndarray:
    """(bin, frame) φd, or (2, bin, frame) φd and φx, floored at 0."""
    results = [LITERAL[name](spectrum[:, k].T, model_bin(model, k, loading), **options) for k in bins]
    return np.maximum(np.stack(results, axis=-2), 0)


def herm(matrix: np.ndarray) -> np.ndarray:
    return matrix.conj().swapaxes(-1, -2)


def tr(matrix: np.ndarray) -> np.ndarray:
    return np.trace(matrix, axis1=-2, axis2=-1).real


def outer(vector: np.ndarray) -> np.ndarray:
    return vector[..., :, None] * vector[..., None, :].conj()


def times(scalars: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return scalars[:, None, None] * matrix


def recursive_average(values: np.ndarray, beta: float) -> np.ndarray:
    result, state = np.empty_like(values), 0
    for n, value in enumerate(values):
        result[n] = state = beta * state + (1 - beta) * value
    return result


def blocked(y: np.ndarray, model: Bin, beta: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Eqs. (9), (11) and (12): Φu, and Γ and Φv after blocking."""
    a = model.a
    b = (np.eye(len(a)) - outer(a) / np.vdot(a, a))[:, :-1]
    return recursive_average(outer(y @ b.conj()), beta), herm(b) @ model.gamma @ b, herm(b) @ model.phi_v @ b


def log_likelihood(covariance: np.ndarray, observed: np.ndarray) -> np.ndarray:
    return -np.linalg.slogdet(covariance)[1] - tr(inv(covariance) @ observed)


def gradient(inverse: np.ndarray, observed: np.ndarray, d_i: np.ndarray) -> np.ndarray:
    """Eqs. (26) and (33)."""
    return tr((inverse @ observed - np.eye(len(d_i))) @ inverse @ d_i)


def hessian(inverse: np.ndarray, observed: np.ndarray, d_i: np.ndarray, d_j: np.ndarray) -> np.ndarray:
    """Eqs. (27) and (35)."""
    first = inverse @ d_j @ inverse @ observed @ inverse @ d_i
    return -tr(first + (inverse @ observed - np.eye(len(d_i))) @ inverse @ d_j @ inverse @ d_i)


def blocking_ls(y: np.ndarray, model: Bin, beta: float = BETA) -> np.ndarray:
    """Eq. (15)."""
    phi_u, gamma, phi_v = blocked(y, model, beta)
    return tr(herm(gamma) @ (phi_u - phi_v)) / tr(herm(gamma) @ gamma)


def whitened(phi_u: np.ndarray, gamma: np.ndarray, phi_v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eqs. (17) to (19): the eigenvalues λ (channel,) and the powers g (frame, channel)."""
    d = np.linalg.cholesky(inv(phi_v))
    lambdas, c = np.linalg.eigh(herm(d) @ gamma @ d)
    return lambdas, np.diagonal(herm(d @ c) @ phi_u @ d @ c, axis1=1, axis2=2).real


def blocking_ml_root(y: np.ndarray, model: Bin, beta: float = BETA) -> tuple[np.ndarray, np.ndarray]:
    """Eqs. (20) and (21), then φx from the MVDR beamformer."""
    phi_u, gamma, phi_v = blocked(y, model, beta)
    lambdas, powers = whitened(phi_u, gamma, phi_v)
    products = [polynomial.polyfromroots(np.repeat(-1 / np.delete(lambdas, j), 2)) for j in range(len(lambdas))]
    phi_d = np.empty(len(y))
    for n, g in enumerate(powers):
        p = np.sum([np.convolve([-(g[j] - 1) / lambdas[j], 1], product) for j, product in enumerate(products)], axis=0)
        roots = polynomial.polyroots(p)
        candidates = np.append(roots.real[(roots.imag == 0) & (roots.real > 0)], 0)
        phi_d[n] = candidates[log_likelihood(times(candidates, gamma) + phi_v, phi_u[n]).argmax()]
    interference = times(phi_d, model.gamma) + model.phi_v
    w = inv(interference) @ model.a
    w /= (w @ model.a.conj())[:, None]
    return phi_d, tr(outer(w) @ (recursive_average(outer(y), beta) - interference))


def blocking_ml_newton(
    y: np.ndarray, model: Bin, beta: float = BETA, iterations: int = 10, epsilon: float = 0.01
) -> np.ndarray:
    """Eq. (23). The bounds are ours: 0, and the observed power or the φd from which the likelihood only falls."""
    phi_u, gamma, phi_v = blocked(y, model, beta)
    lambdas, g = whitened(phi_u, gamma, phi_v)
    upper = np.clip(((g - 1) / lambdas).max(axis=1), 0, tr(recursive_average(outer(y), beta)) / model.level)
    phi = np.minimum(epsilon * tr(phi_u) / len(gamma) * len(model.a) / model.level, upper)
    moving = upper > 0
    for _ in range(iterations):
        inverse = inv(times(phi, gamma) + phi_v)
        step = gradient(inverse, phi_u, gamma) / hessian(inverse, phi_u, gamma, gamma)
        phi = np.where(moving, np.clip(phi - step, 0, upper), phi)
        moving = (phi > 0) & (phi < upper)
    return phi


def lcmv(y: np.ndarray, model: Bin, beta: float = BETA) -> np.ndarray:
    """Eqs. (28) and (29)."""
    constraints = np.stack([model.a, model.gamma[:, 0]], axis=1)
    whitened_constraints = inv(model.phi_v) @ constraints
    w = whitened_constraints @ inv(herm(constraints) @ whitened_constraints) @ [0, 1]
    return ((recursive_average(outer(y), beta) - model.phi_v) @ w @ w.conj() / (w.conj() @ model.gamma @ w)).real


def ml_newton(y: np.ndarray, model: Bin, beta: float = BETA, iterations: int = 10, epsilon: float = 0.01) -> np.ndarray:
    """Eq. (30). The bounds are ours: 0 and the observed power."""
    phi_y = recursive_average(outer(y), beta)
    parts = model.gamma, outer(model.a)
    upper = tr(phi_y)[:, None] / [model.level, tr(parts[1])]
    p, moving = epsilon * upper, tr(phi_y) > 0
    for _ in range(iterations):
        inverse = inv(times(p[:, 0], parts[0]) + times(p[:, 1], parts[1]) + model.phi_v)
        delta = np.array([gradient(inverse, phi_y, d_i) for d_i in parts]).T
        h = np.array([[hessian(inverse, phi_y, d_i, d_j) for d_i in parts] for d_j in parts]).T
        p = np.where(moving[:, None], np.clip(p - (inv(h) @ delta[..., None])[..., 0], 0, upper), p)
        moving = (p[:, 0] > 0) & (p[:, 0] < upper[:, 0])
    return p.T


def em(
    y: np.ndarray,
    model: Bin,
    learn: bool,
    beta: float = BETA,
    iterations: int = 10,
    epsilon_x: float = 0.5,
    epsilon_d: float = 0.1,
    rescale: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Eqs. (40) to (46). At the end, `rescale` brings a learnt Γ to the trace of the model's."""
    frames, mics = y.shape
    gamma, level = model.gamma, model.level
    power = tr(recursive_average(outer(y), beta))
    phi_x, phi_d = epsilon_x * power / tr(outer(model.a)), epsilon_d * power / level
    h = np.column_stack([model.a, np.eye(mics)])
    for _ in range(iterations):
        phi_q = np.zeros((frames, mics + 1, mics + 1), complex)
        phi_q[:, 0, 0], phi_q[:, 1:, 1:] = phi_x, times(phi_d, gamma)
        gain = phi_q @ herm(h) @ inv(h @ phi_q @ herm(h) + model.phi_v)
        psi = outer((gain @ y[..., None])[..., 0]) + phi_q - gain @ h @ phi_q
        phi_x = psi[:, 0, 0].real
        if learn:
            gamma = times(1 / phi_d, psi[:, 1:, 1:]).mean(axis=0)
        phi_d = tr(psi[:, 1:, 1:] @ inv(gamma)) / mics
    return phi_d * (tr(gamma) / level if learn and rescale else 1), phi_x


def em_estimated(y: np.ndarray, model: Bin, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    return em(y, model, True, **options)


def em_diffuse(y: np.ndarray, model: Bin, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    return em(y, model, False, **options)


def psd_ls(y: np.ndarray, model: Bin, beta: float = BETA) -> tuple[np.ndarray, np.ndarray]:
    """Eqs. (49) to (51)."""
    a, gamma = model.a, model.gamma
    excess = recursive_average(outer(y), beta) - model.phi_v
    cross = (a.conj() @ gamma @ a).real
    matrix = [[np.vdot(a, a).real ** 2, cross], [cross, tr(herm(gamma) @ gamma)]]
    phi_x, phi_d = inv(matrix) @ [(excess @ a @ a.conj()).real, tr(excess @ herm(gamma))]
    return phi_d, phi_x


def pair_cdr(observed: np.ndarray, diffuse: complex, theta: float) -> np.ndarray:
    """The robust unbiased estimator of Schwarz and Kellermann (2015), written so that `diffuse` may be complex."""
    observed = observed / np.maximum(np.abs(observed) / (1 - 1e-10), 1)
    s = np.exp(1j * theta)
    if diffuse == s:
        return np.zeros(np.shape(observed))
    factor = (1 - (diffuse * s.conj()).real) / abs(diffuse - s)
    return factor * np.abs(diffuse - observed) / (1 - (s.conj() * observed).real)


def cdr(
    y: np.ndarray, model: Bin, beta: float = BETA, average: str = "diffuseness", subtract_noise: bool = True
) -> np.ndarray:
    """Eqs. (52) to (54), on channels scaled so that Γ has a unit diagonal."""
    gains = np.diag(model.gamma).real ** -0.5
    a, gamma, phi_v = gains * model.a, outer(gains) * model.gamma, outer(gains) * model.phi_v
    phi_y = recursive_average(outer(gains * y), beta)
    p = phi_y - phi_v if subtract_noise else phi_y
    powers = np.maximum(np.einsum("nmm->nm", p).real, 1e-12 * np.einsum("nmm->nm", phi_y + phi_v).real)
    ratios = []
    for i, j in combinations(range(len(a)), 2):
        weighted = np.average(powers[:, [i, j]], axis=1, weights=np.abs(a[[j, i]]))  # ours, for unequal magnitudes
        observed = p[:, i, j] / np.minimum(np.sqrt(powers[:, i] * powers[:, j]), weighted)
        ratios.append(pair_cdr(observed, gamma[i, j], np.angle(a[i] * a[j].conj())) / abs(a[i] * a[j]))
    ratios = np.mean(np.abs(a) ** 2) * np.array(ratios)
    diffuseness = 1 / (ratios.mean(axis=0) + 1) if average == "cdr" else np.mean(1 / (ratios + 1), axis=0)
    return tr(phi_y - phi_v) / len(a) * diffuseness


def lrsv(
    y: np.ndarray, model: Bin, beta: float = BETA, late_onset_s: float = 0.016, kappa: str | float = "habets"
) -> np.ndarray:
    """Eqs. (55) and (56), with the later onsets of Habets, Gannot and Cohen (2009)."""
    onset = max(1, round(late_onset_s / model.hop_s))
    r = np.exp(-2 * 3 * np.log(10) / model.t60 * model.hop_s)
    drr = 10 ** (model.drr_db / 10)
    readings = {"habets": (1 - r) / (r * drr), "inverse_drr": 1 / drr}
    kappa = min(readings[kappa] if isinstance(kappa, str) else kappa, 1.0)
    excess = np.maximum(recursive_average(np.abs(y) ** 2, beta) - np.diag(model.phi_v).real, 0)
    phi_r, phi_d = np.zeros(y.shape), np.zeros(y.shape)
    for n in range(1, len(y)):
        phi_r[n] = (1 - kappa) * r * phi_r[n - 1] + kappa * r * excess[n - 1]
        if n >= onset:
            phi_d[n] = r ** (onset - 1) * phi_r[n - onset + 1]
    return (phi_d / np.diag(model.gamma).real).mean(axis=1)


def ctf(
    y: np.ndarray, model: Bin, beta: float = BETA, late_onset_s: float = 0.016, taps: int | None = None
) -> np.ndarray:
    """Our reconstruction of Sec. V-B: a textbook Kalman filter for each microphone, then Eqs. (58) and (56)."""
    onset = max(1, round(late_onset_s / model.hop_s))
    taps = taps or int(np.ceil(model.t60 / model.hop_s - 1e-9))
    taper = np.diag(10 ** (-4 * np.arange(taps) / taps))
    late = np.zeros(y.shape)
    for m, phi_v in enumerate(np.diag(model.phi_v).real):
        h, s, p = np.zeros(taps, complex), np.zeros(taps, complex), 0.1 * taper
        for n, observed in enumerate(y[:, m]):
            p = p + 1e-4 * taper
            late[n, m] = abs(h[onset - 1 :] @ s[onset - 1 :]) ** 2
            error = observed - s @ h
            phi_x = 0.5 * abs(s[0]) ** 2 + 0.5 * max(abs(error) ** 2 - phi_v, 0)
            u = p @ s.conj()
            sigma = (s @ u).real + max(phi_x + phi_v, abs(error) ** 2)
            h, p = h + u * error / sigma, p - outer(u) / sigma
            s = np.append(error * phi_x / (phi_x + phi_v), s[:-1])
    return (recursive_average(late, beta) / np.diag(model.gamma).real).mean(axis=1)


def evd(y: np.ndarray, model: Bin, beta: float = BETA) -> np.ndarray:
    """Kodrasi and Doclo (2018): the mean of all generalised eigenvalues but the largest."""
    whitening = inv(scipy.linalg.cholesky(model.gamma, lower=True))
    excess = recursive_average(outer(y), beta) - model.phi_v
    return np.linalg.eigvalsh(whitening @ excess @ herm(whitening))[:, :-1].mean(axis=1)


LITERAL: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (blocking_ls, blocking_ml_root, blocking_ml_newton, lcmv, ml_newton, em_estimated, em_diffuse)
    + (psd_ls, cdr, lrsv, ctf, evd)
}

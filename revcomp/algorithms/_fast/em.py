"""The estimators of `estimators/em.py`, compiled.

In the coordinates of `basis.Basis`, with w = φd / (φd + σ), the hidden signals given y are Gaussian:
X has the mean x and the variance v, and d has the mean w (z - b x) and the covariance diag(w σ) + v (w b)(w b)ᵀ.
"""

import numpy as np

from ..arrays import Complex, Real
from ..loading import invertible
from ..model import Model
from ..notation import herm, reciprocal, tr
from .averages import project, read, total_power
from .basis import diagonalise, full_basis
from .jit import kernel
from .lanes import (
    NEGLIGIBLE,
    WIDTH,
    Vector,
    Vectors,
    add_product,
    conj,
    inlined,
    lane_sum,
    load,
    power,
    real,
    splat,
    store,
    where,
    zeros,
)
from .state import State, Step


def em_diffuse(
    model: Model,
    *,
    speech: bool,
    beta: float,
    loading: float | None,
    iterations: int,
    epsilon_x: float,
    epsilon_d: float,
) -> Step:
    """Eqs. (40) to (44) and (46). They give φx whether `speech` asks for it or not."""
    basis, start = full_basis(model, loading), _start(model, beta, epsilon_x, epsilon_d)

    def step(spectrum: Complex, state: State) -> tuple[Real, Real]:
        phi_d, phi_x = start(spectrum, state)
        _iterate(spectrum, basis.transform, basis.steering, basis.noise, phi_d, phi_x, iterations)
        return phi_d, phi_x

    return step


def em_estimated(
    model: Model,
    *,
    speech: bool,
    beta: float,
    loading: float | None,
    iterations: int,
    epsilon_x: float,
    epsilon_d: float,
    rescale: bool,
) -> Step:
    """Eqs. (40) to (46), which give φd, φx and Γ (freq, mic, mic). Each new Γ is diagonalised in the last basis."""

    def step(spectrum: Complex, state: State) -> tuple[Real, Real, Complex]:
        phi_d, phi_x = _start(model, beta, epsilon_x, epsilon_d)(spectrum, state)
        basis = full_basis(model, loading)
        transform = basis.transform
        coherence = invertible(_learn(spectrum, transform, basis.steering, basis.noise, phi_d, phi_x))
        for _ in range(iterations - 1):
            basis = diagonalise(coherence, basis.noise[..., None] * np.eye(model.n_mics), basis.steering)
            transform = basis.transform @ transform
            coherence = invertible(_learn(spectrum, transform, basis.steering, basis.noise, phi_d, phi_x))
        back = np.linalg.inv(transform)
        learnt = back @ coherence @ herm(back)
        scale = tr(learnt) * reciprocal(tr(model.coherence)) if rescale else np.ones(len(learnt))
        phi_d *= scale[:, None]
        return phi_d, phi_x, learnt * reciprocal(scale)[:, None, None]

    return step


def _start(model: Model, beta: float, epsilon_x: float, epsilon_d: float) -> Step:
    """φd and φx as shares of the observed power."""
    share_d = epsilon_d * reciprocal(tr(model.coherence))
    share_x = epsilon_x * reciprocal((np.abs(model.steering) ** 2).sum(axis=1))

    def step(spectrum: Complex, state: State) -> tuple[Real, Real]:
        observed = total_power(spectrum, beta, state)
        return share_d[:, None] * observed, share_x[:, None] * observed

    return step


@inlined
def _expect(d: Vector, x: Vector, z: Vectors, b: Real, noise: Real, k: int, w: Vectors) -> tuple[Vector, Vector]:
    """The E-step, Eqs. (40) and (43), for φd = d and φx = x: fill w, and return the mean and the variance of X."""
    precision, matched = splat(0.0), splat(0j)
    for j in range(len(z)):
        r = 1.0 / (d + noise[k, j])
        w[j] = d * r
        precision += b[k, j] * (b[k, j] * r)
        matched += b[k, j] * r * z[j]
    variance = x / (1.0 + x * precision)
    return variance * matched, variance


@kernel(error_model="numpy")
def _iterate(
    spectrum: Complex, transform: Complex, b: Real, noise: Real, phi_d: Real, phi_x: Real, iterations: int
) -> None:
    """Update both PSDs in place, with Γ fixed."""
    mics, bins, frames = spectrum.shape
    y, z, w = zeros((mics,), 0j), zeros((mics,), 0j), zeros((mics,), 0.0)
    for k in range(bins):
        for n in range(0, frames, WIDTH):
            read(spectrum, k, n, y)
            for j in range(mics):
                z[j] = project(transform, k, j, y)
            d, x = load(phi_d, (k, n)), load(phi_x, (k, n))
            for _ in range(iterations):
                mean, variance = _expect(d, x, z, b, noise, k, w)
                total = splat(0.0)
                for j in range(mics):
                    total += w[j] * (w[j] * (power(z[j] - b[k, j] * mean) + b[k, j] ** 2 * variance) + noise[k, j])
                d, x = total * (1 / mics), power(mean) + variance
            store(phi_d, (k, n), where(d > NEGLIGIBLE, d, 0.0))
            store(phi_x, (k, n), where(x > NEGLIGIBLE, x, 0.0))


@inlined
def _invert(matrix: Complex) -> None:
    """Gauss-Jordan inversion in place; a positive definite matrix needs no pivoting."""
    size = len(matrix)
    for p in range(size):
        scale = 1 / matrix[p, p].real
        matrix[p, p] = 1
        for j in range(size):
            matrix[p, j] *= scale
        for i in range(size):
            if i != p:
                factor = matrix[i, p]
                matrix[i, p] = 0
                for j in range(size):
                    matrix[i, j] -= factor * matrix[p, j]


@kernel(error_model="numpy")
def _learn(spectrum: Complex, transform: Complex, b: Real, noise: Real, phi_d: Real, phi_x: Real) -> Complex:
    """One iteration: update both PSDs in place, and return the new Γ (freq, channel, channel) of Eq. (45)."""
    mics, bins, frames = spectrum.shape
    blocks = -(-frames // WIDTH)
    coherence, inverse = np.empty((bins, mics, mics), np.complex128), np.empty((mics, mics), np.complex128)
    y, z, w = zeros((mics,), 0j), zeros((mics,), 0j), zeros((mics,), 0.0)
    # The three terms of E{d dᴴ}, kept for Eq. (46): mean, w b, and diag(w σ), with the variance of X.
    means, leaks, spreads = zeros((blocks, mics), 0j), zeros((blocks, mics), 0.0), zeros((blocks, mics), 0.0)
    variances = zeros((blocks,), 0.0)
    for k in range(bins):
        scatter, heard = zeros((mics, mics), 0j), splat(0.0)
        for t in range(blocks):
            read(spectrum, k, t * WIDTH, y)
            sound = splat(0.0)
            for j in range(mics):
                z[j] = project(transform, k, j, y)
                sound += power(y[j])
            d = load(phi_d, (k, t * WIDTH))
            mean, variances[t] = _expect(d, load(phi_x, (k, t * WIDTH)), z, b, noise, k, w)
            store(phi_x, (k, t * WIDTH), power(mean) + variances[t])
            weight = where((d > NEGLIGIBLE) & (sound > 0.0), 1.0 / d, 0.0)  # digital silence says nothing about Γ
            heard += weight * d
            for i in range(mics):
                means[t, i], leaks[t, i] = w[i] * (z[i] - b[k, i] * mean), w[i] * b[k, i]
                spreads[t, i] = w[i] * noise[k, i]
            for i in range(mics):
                scaled, leak = weight * means[t, i], weight * variances[t] * leaks[t, i]
                for j in range(i + 1):
                    scatter[i, j] = add_product(scatter[i, j], scaled, conj(means[t, j])) + leak * leaks[t, j]
                scatter[i, i] += weight * spreads[t, i]

        total, trace = lane_sum(heard), 0.0
        for i in range(mics):
            for j in range(i + 1):
                entry = lane_sum(scatter[i, j]) * (1 / total) if total > 0 else (1.0 + 0j) * (i == j)
                coherence[k, i, j] = inverse[i, j] = entry
                coherence[k, j, i] = inverse[j, i] = entry.conjugate()
            trace += inverse[i, i].real
        for i in range(mics):  # without noise, fewer frames than microphones leave Γ singular
            coherence[k, i, i] = inverse[i, i] = inverse[i, i].real + 1e-13 * trace
        _invert(inverse)

        for t in range(blocks):
            half = splat(0.0)
            for i in range(mics):
                own = 0.5 * inverse[i, i].real
                row, leak = own * means[t, i], own * leaks[t, i]
                for j in range(i):
                    row = add_product(row, inverse[i, j], means[t, j])
                    leak += inverse[i, j].real * leaks[t, j]
                half += real(conj(means[t, i]) * row) + variances[t] * leaks[t, i] * leak + own * spreads[t, i]
            store(phi_d, (k, t * WIDTH), where(half > NEGLIGIBLE, half * (2 / mics), 0.0))
    return coherence

"""The estimator of `estimators/evd.py`, compiled."""

import numpy as np

from ..arrays import Complex, Real
from ..model import Model
from .averages import project, read
from .basis import full_basis
from .jit import kernel
from .lanes import (
    WIDTH,
    Vector,
    Vectors,
    add_product,
    any_lane,
    conj,
    decay_of,
    inlined,
    maximum,
    minimum,
    power,
    real,
    smooth,
    splat,
    sqrt,
    store,
    where,
    zeros,
)
from .state import Step


def evd(model: Model, *, beta: float, loading: float | None) -> Step:
    """The mean of all but the largest eigenvalue of Γ⁻¹(Φ̂y - Φv)."""
    basis = full_basis(model, loading)
    transform = basis.transform
    return lambda spectrum, state: _minor_mean(spectrum, transform, basis.noise, beta, state.rotated(transform))


@inlined
def _tridiagonalise(a: Vectors, v: Vectors, p: Vectors, couplings: Vectors) -> None:
    """Householder's reduction of the lower triangle `a`. It leaves the diagonal there, and |subdiagonal|² apart."""
    for c in range(len(a) - 1, 1, -1):  # clear row c, and turn the rows above it
        norm = splat(0.0)
        for i in range(c):
            v[i] = conj(a[c, i])
            norm += power(v[i])
        couplings[c] = norm
        head = power(v[c - 1])
        cross = sqrt(head * norm)
        v[c - 1] = where(head > 1e-100, v[c - 1] * (1.0 + cross / head), sqrt(norm))
        scale = where(norm > 1e-60, 1.0 / (norm + cross), 0.0)
        overlap = splat(0.0)  # half of vᴴ A v
        for i in range(c):
            own = v[i]
            middle = row = 0.5 * real(a[i, i]) * own
            for j in range(i):
                row = add_product(row, a[i, j], v[j])
                p[j] = add_product(p[j], conj(a[i, j]), own)
            p[i] = row + middle
            overlap += real(conj(own) * row)
        for i in range(c):
            own = v[i]
            p[i] = other = scale * (scale * overlap * own - p[i])
            for j in range(i):
                a[i, j] = add_product(add_product(a[i, j], own, conj(p[j])), other, conj(v[j]))
            a[i, i] += 2.0 * real(own * conj(other))
    couplings[1] = power(a[1, 0])


@inlined
def _largest_eigenvalue(a: Vectors, couplings: Vectors, x: Vector, moving: Vector) -> Vector:
    """The largest eigenvalue, or x if that is less. From above, Laguerre's iteration falls to the largest root."""
    size = len(a)
    for _ in range(60):
        value = least = splat(1.0)
        slope = bend = last = last_slope = last_bend = splat(0.0)
        for i in range(size):  # the characteristic polynomials of the leading blocks, with two derivatives
            gap = x - real(a[i, i])
            bend, last_bend = gap * bend + 2.0 * slope - couplings[i] * last_bend, bend
            slope, last_slope = gap * slope + value - couplings[i] * last_slope, slope
            value, last = gap * value - couplings[i] * last, value
            least = minimum(value, least)
        moving = moving & (least > 0.0) & (slope > 0.0)  # all are positive only above all eigenvalues
        scale = 1.0 / slope
        newton = value * scale
        step = size * newton / (1.0 + sqrt(maximum((size - 1) * (size - 1 - size * newton * bend * scale), 0.0)))
        x = where(moving, x - step, x)
        moving = moving & (step > 1e-9)
        if not any_lane(moving):
            break
    return x


@kernel(error_model="numpy")
def _minor_mean(spectrum: Complex, transform: Complex, noise: Real, beta: float, before: Complex) -> Real:
    """The trace less the largest eigenvalue, over M - 1: no other eigenvalue is ever computed."""
    mics, bins, frames = spectrum.shape
    result = np.zeros((bins, frames))
    decay = decay_of(beta)
    y, z, a, couplings = zeros((mics,), 0j), zeros((mics,), 0j), zeros((mics, mics), 0j), zeros((mics,), 0.0)
    s = zeros((mics, mics), 0j)
    for k in range(bins):
        for i in range(mics):
            for j in range(i + 1):
                s[i, j] = splat(before[k, i, j])
        for n in range(0, frames, WIDTH):
            read(spectrum, k, n, y)
            for i in range(mics):
                z[i] = project(transform, k, i, y)
            trace = spread = along = norm = splat(0.0)
            for i in range(mics):
                for j in range(i):
                    product = z[i] * conj(z[j])
                    s[i, j] = entry = smooth(product, s[i, j], decay)
                    spread += power(entry)
                    along += real(entry * conj(product))
                s[i, i] = smooth(power(z[i]), real(s[i, i]), decay) + 0j
                excess = real(s[i, i]) - noise[k, i]
                trace, along, norm = trace + excess, along + 0.5 * excess * power(z[i]), norm + power(z[i])
            # The largest eigenvalue is at least zᴴ A z / zᴴz. Where there is only noise, that mostly exceeds the trace.
            positive = (trace > 0.0) & (trace * norm >= 2.0 * along)
            if not any_lane(positive):
                continue
            mean, spread = trace * (1 / mics), 2.0 * spread
            for i in range(mics):
                a[i, i] = s[i, i] - (noise[k, i] + mean)
                spread += power(a[i, i])
            # With the mean taken out, no eigenvalue exceeds this bound.
            bound = sqrt(spread * ((mics - 1) / mics))
            scale = where(bound > 0.0, 1.0 / bound, 0.0)
            for i in range(mics):
                a[i, i] *= scale
                for j in range(i):
                    a[i, j] = scale * s[i, j]
            _tridiagonalise(a, y, z, couplings)
            limit = (trace - mean) * scale  # an eigenvalue from here on leaves nothing for the others
            largest = _largest_eigenvalue(a, couplings, minimum(limit, 1.0), positive & (bound > 0.0))
            minor = where(bound > 0.0, (limit - largest) * bound * (1 / (mics - 1)), mean)
            store(result, (k, n), where(positive, minor, 0.0))
    return result

"""Compiled searches for the maximum of the Gaussian likelihood, in the coordinates of `basis.Basis`.

Blocked channels with smoothed powers g have the log-likelihood -Σ_j [ln(φd + σ_j) + g_j / (φd + σ_j)]. Unblocked
channels add the rank-one term φx b bᵀ to the covariance, which the matrix inversion lemma takes care of.
Variances are taken relative to the smallest one, so nothing here depends on the signal's level. An argument `before` is
T Φ̂y Tᴴ (freq, channel, channel) in the frame before the first.
"""

import numpy as np
from numpy.typing import NDArray

from ..arrays import Complex, Real
from ..constants import MAX_STEPS, PATIENCE, TOLERANCE, UNTRIED
from .averages import project, read
from .jit import kernel
from .lanes import (
    WIDTH,
    Vector,
    Vectors,
    any_lane,
    conj,
    decay_of,
    inlined,
    load,
    log,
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

CONVERGE = 0  # in place of a number of unmodified Newton steps
GRID_RATIO = 1.25  # between the variances at which `blocked_roots` looks for a change of sign


@inlined
def _safeguarded_step(
    phi: Vector, slope: Vector, curvature: Vector, low: Vector, high: Vector, least: float, step: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """A Newton step that stays in the bracket of a maximum, else bisects it. Returns φd, low, high and "moving"."""
    rising = slope > 0.0
    low, high = where(rising, phi, low), where(rising, high, phi)
    target = phi + slope / curvature
    trusted = (curvature > 0.0) & (target >= low) & (target <= high * (1 + TOLERANCE))
    if step >= PATIENCE:
        trusted = trusted & (maximum(target - phi, phi - target) <= 0.5 * (high - maximum(low, 0.0)))
    if any_lane(~trusted):
        target = where(trusted, target, where(low < 0.0, 0.0, sqrt(low + least) * sqrt(high + least) - least))
    target = maximum(minimum(target, high), 0.0)
    return target, low, high, maximum(target - phi, phi - target) > TOLERANCE * target


@inlined
def _blocked_derivatives(phi: Vector, g: Vectors, noise: Real, k: int) -> tuple[Vector, Vector, Vector]:
    """Eq. (26), minus Eq. (27), and the curvature to use with the slope divided by the Fisher information.

    All three share one positive factor. The divided slope has the same roots but is nearly a straight line.
    """
    unit = phi + noise[k, 0]
    slope = bend = squares = cubes = splat(0.0)
    for j in range(len(g)):
        variance = phi + noise[k, j]
        r = unit / variance
        weighted = (g[j] - variance) * (r * r)
        slope += weighted
        bend += weighted * r
        squares += r * r
        cubes += r * r * r
    scale = 2.0 / unit
    return slope, squares + scale * bend, squares + scale * (bend - slope * cubes / squares)


@inlined
def _blocked_maximum(phi: Vector, low: Vector, high: Vector, moving: Vector, g: Vectors, noise: Real, k: int) -> Vector:
    for step in range(MAX_STEPS):
        if not any_lane(moving):
            break
        slope, _plain, curvature = _blocked_derivatives(phi, g, noise, k)
        target, low, high, unsettled = _safeguarded_step(phi, slope, curvature, low, high, noise[k, 0], step)
        phi = where(moving, target, phi)
        moving = moving & unsettled
    return phi


@inlined
def _resume_powers(before: Complex, k: int, g: Vectors) -> None:
    for j in range(len(g)):
        g[j] = splat(before[k, j, j].real)


@inlined
def _resume_covariance(before: Complex, k: int, s: Vectors) -> None:
    for i in range(len(s)):
        for j in range(i + 1):
            s[i, j] = splat(before[k, i, j].real)


@inlined
def _blocked_powers(y: Vectors, transform: Complex, noise: Real, k: int, decay: Vector, g: Vectors) -> Vector:
    """Advance g, and return the φd above which the likelihood only falls."""
    ceiling = splat(0.0)
    for j in range(len(g)):
        g[j] = smooth(power(project(transform, k, j, y)), g[j], decay)
        ceiling = maximum(g[j] - noise[k, j], ceiling)
    return ceiling


@kernel(error_model="numpy")
def blocked_newton(
    spectrum: Complex,
    transform: Complex,
    noise: Real,
    beta: float,
    before: Complex,
    start: Real,
    bound: Real,
    steps: int,
) -> Real:
    """(freq, frame) φd by Eq. (23) from `start`: `steps` steps below `bound`, or safeguarded ones to CONVERGE."""
    mics, bins, frames = spectrum.shape
    result = np.empty((bins, frames))
    decay = decay_of(beta)
    y, g = zeros((mics,), 0j), zeros((mics - 1,), 0.0)
    for k in range(bins):
        _resume_powers(before, k, g)
        for n in range(0, frames, WIDTH):
            read(spectrum, k, n, y)
            high = _blocked_powers(y, transform, noise, k, decay, g)
            if steps != CONVERGE:
                high = minimum(high, load(bound, (k, n)))
            phi, moving = minimum(load(start, (k, n)), high), high > 0.0
            if steps == CONVERGE:
                phi = _blocked_maximum(phi, splat(UNTRIED), high, moving, g, noise, k)
            for _ in range(steps):
                slope, curvature, _scaled = _blocked_derivatives(phi, g, noise, k)
                phi = where(moving, minimum(maximum(phi + slope / curvature, 0.0), high), phi)
                moving = (phi > 0.0) & (phi < high)
            store(result, (k, n), phi)
    return result


@inlined
def _is_likelier(phi: Vector, other: Vector, g: Vectors, noise: Real, k: int) -> Vector:
    gain, product = splat(0.0), splat(1.0)
    for j in range(len(g)):
        r = 1.0 / (phi + noise[k, j])
        gain += g[j] * (1.0 / (other + noise[k, j]) - r)
        product *= (other + noise[k, j]) * r
        if j % 8 == 7 or j == len(g) - 1:  # few logarithms, yet no overflow
            gain += log(product)
            product = splat(1.0)
    return gain > 0.0


def root_brackets(noise: Real) -> tuple[NDArray[np.intp], Real, Real, Real]:
    """Tables that bracket the roots of Eq. (21) in all frames, for σ (freq, channel).

    The polynomial has the sign of φd - Σ_j w_j (g_j - σ_j), with weights w ∝ (φd + σ)⁻² that sum to 1 and do not
    depend on the data. Above the table the weights are nearly equal, which leaves room for one root only.

    Returns
    -------
    sizes : (freq,) the points in use
    grid : (freq, point) φd
    levels : (freq, point) φd + Σ_j w_j σ_j
    weights : (freq, point, channel) w
    """
    least = noise[:, :1]
    sizes = 2 + (np.log(1 + 4 * (noise[:, -1] / noise[:, 0] - 1)) / np.log(GRID_RATIO)).astype(np.intp)
    grid = least * (GRID_RATIO ** np.arange(sizes.max()) - 1)
    weights = np.square((grid + least)[:, :, None] / (grid[:, :, None] + noise[:, None]), order="C")
    weights /= np.einsum("kij->ki", weights)[:, :, None]
    return sizes, grid, grid + np.einsum("kij,kj->ki", weights, noise), weights


@kernel(error_model="numpy")
def blocked_roots(
    spectrum: Complex,
    transform: Complex,
    noise: Real,
    beta: float,
    before: Complex,
    sizes: NDArray[np.intp],
    grids: Real,
    levels: Real,
    tables: Real,
) -> Real:
    """(freq, frame) the likeliest of φd = 0 and the positive roots of Eq. (21), with the `root_brackets`."""
    mics, bins, frames = spectrum.shape
    channels = mics - 1
    result = np.empty((bins, frames))
    decay = decay_of(beta)
    y, g, slopes = zeros((mics,), 0j), zeros((channels,), 0.0), zeros((grids.shape[1],), 0.0)
    for k in range(bins):
        points, level, weights = sizes[k], levels[k], tables[k]
        grid = grids[k, :points]
        _resume_powers(before, k, g)
        for n in range(0, frames, WIDTH):
            read(spectrum, k, n, y)
            ceiling = _blocked_powers(y, transform, noise, k, decay, g)
            for i in range(points):
                slope = splat(-level[i])
                for j in range(channels):
                    slope += weights[i, j] * g[j]
                slopes[i] = slope
            best, searched, contested = splat(0.0), splat(UNTRIED), slopes[0] <= 0.0
            while True:  # each pass takes the lowest bracket above those already searched
                low = where((slopes[points - 1] > 0.0) & (searched < grid[-1]), grid[-1], UNTRIED)
                high, rise = ceiling, slopes[points - 1]
                for i in range(points - 2, -1, -1):
                    crossing = (slopes[i] > 0.0) & (slopes[i + 1] <= 0.0) & (searched < grid[i])
                    low, high = where(crossing, grid[i], low), where(crossing, grid[i + 1], high)
                    rise = where(crossing, slopes[i], rise)
                found = low >= 0.0
                if not any_lane(found):
                    break
                root = _blocked_maximum(minimum(maximum(low + rise, 0.0), high), low, high, found, g, noise, k)
                better = found
                if any_lane(found & contested):
                    better = found & (~contested | _is_likelier(root, best, g, noise, k))
                best, searched = where(better, root, best), where(found, low, np.inf)
                contested = contested | found
            store(result, (k, n), best)
    return result


@inlined
def _covariance(y: Vectors, transform: Complex, k: int, decay: Vector, z: Vectors, s: Vectors) -> Vector:
    """Advance s, the lower triangle of Re Φ̂z, which is all that matters since b is real. Returns its trace."""
    trace = splat(0.0)
    for i in range(len(z)):
        z[i] = project(transform, k, i, y)
        for j in range(i + 1):
            s[i, j] = smooth(real(z[i] * conj(z[j])), s[i, j], decay)
        trace += s[i, i]
    return trace


@inlined
def _joint_sums(phi: Vector, s: Vectors, b: Real, noise: Real, k: int, u: Vectors) -> tuple[Vector, ...]:
    """With r = unit / (φd + σ) and u_p = b r^(p+1): the sums over channels that the derivatives are made of."""
    unit = phi + noise[k, 0]
    r1 = r2 = r3 = c0 = c1 = c2 = c3 = s2 = s3 = q0 = q1 = q2 = splat(0.0)
    for i in range(len(s)):
        r = unit / (phi + noise[k, i])
        u0 = b[k, i] * r
        u1 = u0 * r
        u2 = u1 * r
        u[i, 0], u[i, 1], u[i, 2] = u0, u1, u2
        r1, r2, r3 = r1 + r, r2 + r * r, r3 + r * r * r
        s2, s3 = s2 + s[i, i] * (r * r), s3 + s[i, i] * (r * r * r)
    for i in range(len(s)):  # in one loop, the sums would not fit the registers
        u0, u1 = u[i, 0], u[i, 1]
        c0, c1, c2, c3 = c0 + b[k, i] * u0, c1 + u0 * u0, c2 + u0 * u1, c3 + u1 * u1
    for i in range(len(s)):
        u0, u1, u2, half = u[i, 0], u[i, 1], u[i, 2], 0.5 * s[i, i]
        t0, t1, t2 = half * u0, half * u1, half * u2  # row i of the lower triangle times u_p
        for j in range(i):
            t0, t1, t2 = t0 + s[i, j] * u[j, 0], t1 + s[i, j] * u[j, 1], t2 + s[i, j] * u[j, 2]
        q0 += 2.0 * u0 * t0  # u_0ᵀ S u_0
        q1 += u1 * t0 + u0 * t1  # u_1ᵀ S u_0
        q2 += 2.0 * (u1 * t1 + u2 * t0 + u0 * t2)  # u_1ᵀ S u_1 + 2 u_2ᵀ S u_0
    scale = 1.0 / unit
    return unit, r1, r2, r3, c0, c1, c2, c3, s2 * scale, s3 * scale, q0 * scale, q1 * scale, q2 * scale


@kernel(error_model="numpy")
def joint_newton(
    spectrum: Complex,
    transform: Complex,
    b: Real,
    noise: Real,
    beta: float,
    before: Complex,
    power_before: Real,
    bounds: Real,
    epsilon: float,
    steps: int,
    phi_d: Real,
    phi_x: Real,
) -> None:
    """Fill φd and φx (freq, frame) by Eq. (30), for steering vectors b (freq, channel) of unit length.

    `bounds` (freq, 2) turns tr Φ̂y into the φd and the φx that would explain it alone; the search starts at `epsilon`
    times these. It takes `steps` unmodified steps below them. To CONVERGE it instead keeps φx at its optimum, which
    is known in closed form, and takes safeguarded steps in φd.
    """
    mics, bins, frames = spectrum.shape
    decay = decay_of(beta)
    y, z, u, s = zeros((mics,), 0j), zeros((mics,), 0j), zeros((mics, 3), 0.0), zeros((mics, mics), 0.0)
    for k in range(bins):
        _resume_covariance(before, k, s)
        observed = splat(power_before[k])
        for n in range(0, frames, WIDTH):
            read(spectrum, k, n, y)
            low, high = splat(UNTRIED), _covariance(y, transform, k, decay, z, s)
            total = splat(0.0)
            for m in range(mics):
                total += power(y[m])
            observed = smooth(total, observed, decay)
            most_d, most_x = bounds[k, 0] * observed, bounds[k, 1] * observed
            d, speech, moving = epsilon * most_d, epsilon * most_x, observed > 0.0
            margin = 1e-16 * high  # keeps φd = 0 computable without noise
            for step in range(MAX_STEPS if steps == CONVERGE else steps):
                if not any_lane(moving):
                    break
                unit, r1, r2, r3, c0, c1, c2, c3, s2, s3, q0, q1, q2 = _joint_sums(d + margin, s, b, noise, k, u)
                if steps == CONVERGE:
                    x, shrink = maximum((q0 - c0) / (c0 * c0), 0.0), c0 / maximum(q0, c0)
                else:
                    x, shrink = speech / unit, unit / (unit + speech * c0)  # 1 / (1 + x c0)
                h = x * shrink  # the inverse of the covariance is diag(r) - h u_0 u_0ᵀ
                # The gradient (33) and the Hessian (35) with its sign turned.
                slope_x = shrink * (shrink * q0 - c0)
                slope_d = s2 - r1 + h * (c1 + h * c1 * q0 - 2.0 * q1)
                xx = shrink * shrink * c0 * (2.0 * shrink * q0 - c0)
                xd = shrink * shrink * (2.0 * q1 - c1 - 2.0 * h * c1 * q0)
                dd = 2.0 * (s3 + h * (c2 - q2)) - r2
                dd += h * h * (2.0 * c2 * q0 + 4.0 * c1 * q1 - c1 * c1 * (1.0 + 2.0 * h * q0))
                if steps == CONVERGE:
                    h = where(x > 0.0, 1.0 / c0, 0.0)
                    squares = r2 - h * (2.0 * c2 - h * c1 * c1)
                    cubes = r3 - h * (3.0 * c3 - h * c1 * (3.0 * c2 - h * c1 * c1))
                    curvature = dd - where(x > 0.0, xd * xd / xx, 0.0) - 2.0 * slope_d * cubes / squares
                    slope = unit * slope_d
                    target, low, high, unsettled = _safeguarded_step(d, slope, curvature, low, high, noise[k, 0], step)
                    d, speech = where(moving, target, d), where(moving, unit * x, speech)
                    moving = moving & unsettled
                else:
                    scale = unit / (xx * dd - xd * xd)
                    target = minimum(maximum(d + scale * (xx * slope_d - xd * slope_x), 0.0), most_d)
                    target_x = minimum(maximum(speech + scale * (dd * slope_x - xd * slope_d), 0.0), most_x)
                    d, speech = where(moving, target, d), where(moving, target_x, speech)
                    moving = (d > 0.0) & (d < most_d)
            store(phi_d, (k, n), d)
            store(phi_x, (k, n), speech)


@kernel(error_model="numpy")
def likeliest_speech(
    spectrum: Complex, transform: Complex, b: Real, noise: Real, beta: float, before: Complex, phi_d: Real
) -> Real:
    """(freq, frame) the likeliest φx for a given φd: the MVDR's output power less the interference left in it."""
    mics, bins, frames = spectrum.shape
    result = np.empty((bins, frames))
    decay = decay_of(beta)
    y, z, u, s = zeros((mics,), 0j), zeros((mics,), 0j), zeros((mics, 3), 0.0), zeros((mics, mics), 0.0)
    for k in range(bins):
        _resume_covariance(before, k, s)
        for n in range(0, frames, WIDTH):
            read(spectrum, k, n, y)
            margin = 1e-16 * _covariance(y, transform, k, decay, z, s)
            sums = _joint_sums(load(phi_d, (k, n)) + margin, s, b, noise, k, u)
            unit, c0, q0 = sums[0], sums[4], sums[10]
            store(result, (k, n), maximum(unit * (q0 - c0) / (c0 * c0), 0.0))
    return result

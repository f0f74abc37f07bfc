"""The estimator of `estimators/indirect.py`, compiled."""

import numpy as np

from ..arrays import Complex, Real
from ..constants import LEAST_POWER, LEAST_VARIANCE, MAX_COHERENCE
from ..loading import loaded_coherence
from ..model import Model
from ..notation import diag, outer, reciprocal
from .jit import kernel
from .lanes import (
    WIDTH,
    Vector,
    any_lane,
    conj,
    decay_of,
    inlined,
    load,
    maximum,
    power,
    real,
    smooth,
    splat,
    sqrt,
    store,
    where,
    zeros,
)
from .state import State, Step


def cdr(model: Model, *, beta: float, loading: float | None, average: str, subtract_noise: bool) -> Step:
    """Eqs. (52) to (54), with all that depends on the model alone in tables."""
    coherence = loaded_coherence(model, loading)
    gains = np.sqrt(reciprocal(diag(coherence)))  # equalise the reverberation, as Eq. (52) assumes
    steering, both = model.steering * gains, gains[:, :, None] * gains[:, None, :]
    direct = outer(steering)
    pairs = np.tril(np.abs(direct) > 0, -1)
    # Eq. (53)'s divisor, times the factor of the CDR in Eq. (54).
    heard = (gains > 0).sum(axis=1).astype(float)
    direct_level = (np.abs(steering) ** 2).sum(axis=1) * reciprocal(heard)
    phase = np.exp(1j * np.angle(direct))
    weights = pair_factor(coherence * both, phase) * reciprocal(np.abs(direct)) * direct_level[:, None, None]
    shares = pairs * reciprocal(pairs.sum(axis=(1, 2)).astype(float))[:, None, None]
    rows, columns = np.abs(steering)[:, :, None], np.abs(steering)[:, None, :]
    tilt = (columns - rows) * reciprocal(rows + columns)
    parts = (gains, model.noise * both, coherence * both, phase, tilt, weights, shares, reciprocal(heard))
    tables = [np.ascontiguousarray(part) for part in parts]

    def step(spectrum: Complex, state: State) -> Real:
        before = np.zeros(both.shape, np.complex128) if state.phi_y is None else state.phi_y
        return _estimate(spectrum, *tables, beta, before, average == "cdr", float(subtract_noise))

    return step


def pair_factor(diffuse: Complex, phase: Complex) -> Real:
    """The part of a pair's CDR that depends on the model alone; 0 where both sounds have the same coherence."""
    return np.maximum(1 - (diffuse * phase.conj()).real, 0) * reciprocal(np.abs(diffuse - phase))


@inlined
def pair_ratio(observed: Vector, diffuse: complex, phase: complex) -> tuple[Vector, Vector]:
    """Numerator and denominator of the rest of a pair's CDR, from its observed coherence."""
    size = power(observed)
    too_large = size > MAX_COHERENCE**2
    if any_lane(too_large):
        observed *= where(too_large, MAX_COHERENCE / sqrt(size), 1.0)
    return sqrt(power(diffuse - observed)), 1.0 - real(conj(phase) * observed)


@kernel(error_model="numpy")
def _estimate(
    spectrum: Complex,
    gains: Real,
    noise: Complex,
    diffuse: Complex,
    phase: Complex,
    tilt: Real,
    weights: Real,
    shares: Real,
    scale: Real,
    beta: float,
    before: Complex,
    average_cdr: bool,
    noise_share: float,
) -> Real:
    mics, bins, frames = spectrum.shape
    result = np.empty((bins, frames))
    decay = decay_of(beta)
    y, levels, inverse_roots = zeros((mics,), 0j), zeros((mics,), 0.0), zeros((mics,), 0.0)
    powers, cross = zeros((mics,), 0.0), zeros((mics, mics), 0j)
    for k in range(bins):
        for i in range(mics):
            powers[i] = splat(gains[k, i] ** 2 * before[k, i, i].real)
            for j in range(i):
                cross[i, j] = splat(gains[k, i] * gains[k, j] * before[k, i, j])
        unpaired = 0.0 if average_cdr or shares[k].any() else 1.0  # no pair hears the direct sound: all is diffuse
        for n in range(0, frames, WIDTH):
            total, mean = splat(0.0), splat(unpaired)
            for i in range(mics):
                y[i] = gains[k, i] * load(spectrum, (i, k, n))
                powers[i] = smooth(power(y[i]), powers[i], decay)
                total += powers[i] - noise[k, i, i].real
                floor = LEAST_POWER * (powers[i] + noise[k, i, i].real) + LEAST_VARIANCE
                levels[i] = maximum(powers[i] - noise_share * noise[k, i, i].real, floor)
                inverse_roots[i] = 1.0 / sqrt(levels[i])
                for j in range(i):
                    cross[i, j] = smooth(y[i] * conj(y[j]), cross[i, j], decay)
                    inverse = inverse_roots[i] * inverse_roots[j]
                    if abs(tilt[k, i, j]) > 1e-12:
                        doubled = (1 + tilt[k, i, j]) * levels[i] + (1 - tilt[k, i, j]) * levels[j]
                        inverse = maximum(inverse, 2.0 / doubled)
                    observed = (cross[i, j] - noise_share * noise[k, i, j]) * inverse
                    above, below = pair_ratio(observed, diffuse[k, i, j], phase[k, i, j])
                    above *= weights[k, i, j]
                    mean += shares[k, i, j] * (above / below if average_cdr else below / (above + below))
            diffuseness = 1.0 / (1.0 + mean) if average_cdr else mean
            store(result, (k, n), maximum(scale[k] * total * diffuseness, 0.0))
    return result

"""The reverberation PSD by way of the coherent-to-diffuse ratio (CDR), Braun et al. (2018), Sec. IV."""

from typing import Literal

import numpy as np

from .._fast.jit import kernel
from .._fast.lanes import (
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
from ..arrays import Complex, Real
from ..basis import diagonal, loaded, outer, reciprocal, separable
from ..checks import flag, forgetting_factor
from ..model import Model

MAX_COHERENCE = 1 - 1e-10


def cdr(
    spectrum: Complex,
    model: Model,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
    loading: float = 0.0,
    average: Literal["cdr", "diffuseness"] = "diffuseness",
    subtract_noise: bool = True,
) -> Real:
    """Eqs. (52) to (54), with the robust unbiased estimator of Schwarz and Kellermann (2015) for each pair.

    By default the pairs' bounded diffuseness 1 / (1 + CDR) is averaged (ours). `average="cdr"` is Eq. (53), in which
    one pair with a huge ratio outweighs all others. `subtract_noise=False` takes the coherence from Φ̂y as it is.

    Eq. (52) assumes |a_i| = |a_j|. Otherwise (ours), a pair's cross-PSD is divided by (|a_j| φ_i + |a_i| φ_j) /
    (|a_i| + |a_j|) where that is under √(φ_i φ_j). By Eq. (2) it is φx |a_i a_j| + φd, so the ratio stays unbiased.
    """
    if average not in ("cdr", "diffuseness"):
        raise ValueError(f"average must be 'cdr' or 'diffuseness', got {average!r}")
    noise_share = float(flag("subtract_noise", subtract_noise))
    beta = forgetting_factor(model, beta, time_constant_s)
    coherence = loaded(model.coherence, loading)
    gains = np.sqrt(reciprocal(diagonal(coherence)))  # equalise the reverberation, as Eq. (52) assumes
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
    scale = separable(model) * reciprocal(heard)
    tables = (gains, model.noise * both, coherence * both, phase, tilt, weights, shares, scale)
    return _estimate(spectrum, *map(np.ascontiguousarray, tables), beta, average == "cdr", noise_share)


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
    average_cdr: bool,
    noise_share: float,
) -> Real:
    mics, bins, frames = spectrum.shape
    result = np.empty((bins, frames))
    decay = decay_of(beta)
    y, levels, inverse_roots = zeros((mics,), 0j), zeros((mics,), 0.0), zeros((mics,), 0.0)
    for k in range(bins):
        powers, cross = zeros((mics,), 0.0), zeros((mics, mics), 0j)
        unpaired = 0.0 if average_cdr or shares[k].any() else 1.0  # no pair hears the direct sound: all is diffuse
        for n in range(0, frames, WIDTH):
            total, mean = splat(0.0), splat(unpaired)
            for i in range(mics):
                y[i] = gains[k, i] * load(spectrum, (i, k, n))
                powers[i] = smooth(power(y[i]), powers[i], decay)
                total += powers[i] - noise[k, i, i].real
                # Taking the noise away can leave a negative power: the floor is ours.
                floor = 1e-12 * (powers[i] + noise[k, i, i].real) + 1e-150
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

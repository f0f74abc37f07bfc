"""Estimators that model how reverberation follows the speech in time, Braun et al. (2018), Sec. V.

They work on each microphone alone and need no steering vector. Of Γ they use the diagonal, to divide it out.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .._fast.jit import kernel
from .._fast.lanes import (
    WIDTH,
    Vector,
    Vectors,
    add_product,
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
from ..basis import diagonal, reciprocal
from ..checks import count, forgetting_factor, number
from ..field import decay_per_hop
from ..model import Model
from ..transform import Stft

LATE_ONSET_S = 0.016  # Sec. VIII-B
MAX_TAPS = 512
# Constants of our reconstruction of the CTF estimator.
TAPER_DB = 40.0  # by which the last tap's prior variance lies under the first one's
INITIAL_VARIANCE = 0.1
PROCESS_VARIANCE = 1e-4

Indices = NDArray[np.intp]


def reverberation_time(model: Model) -> Real:
    """(freq,) T60 in seconds."""
    if model.t60 is None:
        raise ValueError("t60 is missing from the model, and the temporal estimators need it")
    return np.full(len(model.steering), model.t60, np.float64)


def onset_frames(config: Stft, late_onset_s: float | None = None) -> int:
    """N_D, the whole hops from the direct sound to the late reverberation: at least one. The oracle shares it."""
    seconds = LATE_ONSET_S if late_onset_s is None else number("late_onset_s", late_onset_s, 0, 60)
    return max(1, round(seconds / config.hop_s))


def decay_model(model: Model, kappa: str | float = "habets") -> tuple[Real, Real]:
    """(freq,) the energy decay per hop, exp(-2αR), and κ of Eq. (55)."""
    decay = decay_per_hop(reverberation_time(model), model.stft.hop_s)
    if not isinstance(kappa, str):
        return decay, np.full(len(decay), number("kappa", kappa, 1e-12, 1))
    if kappa not in ("habets", "inverse_drr"):
        raise ValueError(f"kappa must be 'habets', 'inverse_drr' or a number up to 1, got {kappa!r}")
    if model.drr_db is None:
        raise ValueError("drr_db is missing from the model: give it, or pass kappa=1 for the model that needs none")
    inverse_drr = 10 ** (-np.clip(np.full(len(decay), model.drr_db, np.float64), -300, 300) / 10)
    return decay, np.minimum(inverse_drr * ((1 - decay) / decay if kappa == "habets" else 1), 1)


def mic_weights(model: Model) -> Real:
    """(freq, mic) weights of the mean over microphones, Eq. (56), with the diagonal of Γ divided out."""
    weights = reciprocal(diagonal(model.coherence))
    return weights / np.maximum((weights > 0).sum(axis=1, keepdims=True), 1)


def lrsv(
    spectrum: Complex,
    model: Model,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
    late_onset_s: float | None = None,
    kappa: Literal["habets", "inverse_drr"] | float = "habets",
) -> Real:
    """Late reverberant spectral variance from an exponential decay, Eqs. (55) and (56).

    `kappa="habets"` is (1 - r) / (r DRR) for the decay r per hop, after Habets, Gannot and Cohen (2009);
    `"inverse_drr"` is 1 / DRR, as Braun et al. word it. Both are limited to 1.
    """
    beta, onset = forgetting_factor(model, beta, time_constant_s), onset_frames(model.stft, late_onset_s)
    decay, share = decay_model(model, kappa)
    pole = (1 - share) * decay
    gain = share * decay**onset * reciprocal(1 - pole)
    return _decay(spectrum, mic_weights(model), diagonal(model.noise), beta, pole, gain, onset)


@kernel(error_model="numpy")
def _decay(spectrum: Complex, weights: Real, noise: Real, beta: float, pole: Real, gain: Real, onset: int) -> Real:
    """Eq. (55) is linear after the floor at 0, so it runs once, on the mean over microphones."""
    mics, bins, frames = spectrum.shape
    result = np.zeros((bins, frames))
    decay, blocks = decay_of(beta), -(-max(frames - onset, 0) // WIDTH)
    for k in range(bins):
        excess = zeros((blocks,), 0.0)
        for m in range(mics):  # one at a time: the processor reads ahead in only a few rows at once
            average = splat(0.0)
            for t in range(blocks):
                average = smooth(power(load(spectrum, (m, k, t * WIDTH))), average, decay)
                excess[t] += weights[k, m] * maximum(average - noise[k, m], 0.0)
        tail, room = splat(0.0), decay_of(pole[k])
        for t in range(blocks):
            tail = smooth(excess[t], tail, room)
            store(result, (k, t * WIDTH + onset), gain[k] * tail)
    return result


def ctf(
    spectrum: Complex,
    model: Model,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
    late_onset_s: float | None = None,
    taps: int | None = None,
) -> Real:
    """A Kalman filter for the convolutive transfer function, Eqs. (57), (58) and (56). This is a reconstruction.

    Sec. V-B gives the structure only: the Wiener stage, the step limit and the constants are ours, so results need
    not equal the paper's. `taps` is L, by default the frames in T60. The filter runs in single precision.
    """
    beta, onset = forgetting_factor(model, beta, time_constant_s), onset_frames(model.stft, late_onset_s)
    mics, bins, frames = spectrum.shape
    if taps is None:
        lengths = np.maximum(np.ceil(reverberation_time(model) / model.stft.hop_s - 1e-9), 1)
        if lengths.max() > MAX_TAPS:
            raise ValueError(f"t60 spans {lengths.max():g} frames, and ctf has at most {MAX_TAPS} taps: set taps")
    else:
        lengths = np.full(bins, count("taps", taps, 1, MAX_TAPS))
    lag = np.arange(lengths.max())[:, None]
    tapers = np.where(lag < lengths, 10 ** (-TAPER_DB / 10 * lag / lengths), 0).astype(np.float32)  # (tap, freq)
    weights, noise = mic_weights(model), diagonal(model.noise)
    result = np.zeros((bins, frames))
    for first in range(0, mics * bins, WIDTH):  # the lanes hold pairs of bin and microphone
        k, m = np.divmod(np.minimum(np.arange(first, first + WIDTH), mics * bins - 1), mics)
        series, level = _scaled(spectrum, k, m, noise)
        taper = tapers[: int(lengths[k].max())].take(k, axis=1)
        late = _kalman(series, (noise[k, m] / level**2).astype(np.float32), taper, onset)
        _add_average(late, (weights[k, m] * level**2)[: mics * bins - first], k, beta, result)
    return result


@kernel(error_model="numpy")
def _scaled(spectrum: Complex, k: Indices, m: Indices, noise: Real) -> tuple[NDArray[np.complex64], Real]:
    """(frame, lane) bins k of microphones m in single precision, and the (lane,) divisors that bring them under 1.

    Each is the first magnitude times a power of two. So rounding depends neither on the level nor on later frames.
    """
    scaled, level = np.empty((spectrum.shape[2], WIDTH), np.complex64), np.ones(WIDTH)
    for lane in range(WIDTH):
        series, first, peak = spectrum[m[lane], k[lane]], 0.0, noise[k[lane], m[lane]]
        for value in series:
            energy = value.real**2 + value.imag**2
            first, peak = first if first > 1e-150 else energy, max(peak, energy)
        first = first if first > 1e-150 else 1.0
        if peak > 0:
            level[lane] = math.sqrt(first) * 2.0 ** np.ceil(0.5 * np.log2(peak / first))
        factor = 1 / level[lane]
        for n in range(len(series)):
            scaled[n, lane] = factor * series[n]
    return scaled, level


@inlined
def _add_to_four(sums: tuple[Vector, ...], entry: Vector, past: Vectors, at: int) -> tuple[Vector, ...]:
    return (
        add_product(sums[0], entry, past[np.uint64(at)]),
        add_product(sums[1], entry, past[np.uint64(at - 1)]),
        add_product(sums[2], entry, past[np.uint64(at - 2)]),
        add_product(sums[3], entry, past[np.uint64(at - 3)]),
    )


@inlined
def _sweep(lower: Vectors, g: Vectors, past: Vectors, at: int, u: Vectors) -> None:
    """Off the diagonal of P: subtract the last four frames' g gᴴ, and set u = P s* for the next four.

    The entries of s that are not known yet are still zero in `past`, and are left to the caller.
    """
    zero = splat(np.complex64(0))
    for i in range(len(g)):
        g0, g1, g2, g3 = -g[i, 0], -g[i, 1], -g[i, 2], -g[i, 3]
        for j in range(i):
            entry = add_product(add_product(lower[i, j], g0, conj(g[j, 0])), g1, conj(g[j, 1]))
            lower[i, j] = add_product(add_product(entry, g2, conj(g[j, 2])), g3, conj(g[j, 3]))
        sums: tuple[Vector, ...] = (zero, zero, zero, zero)
        for j in range(i):  # in one loop, the sums would not fit the registers
            sums = _add_to_four(sums, lower[i, j], past, at + j)
        u[i, 0], u[i, 1], u[i, 2], u[i, 3] = sums
    for i in range(len(g)):
        sums = (u[i, 0], u[i, 1], u[i, 2], u[i, 3])
        for j in range(i + 1, len(g)):
            sums = _add_to_four(sums, conj(lower[np.uint64(j), i]), past, at + j)
        u[i, 0], u[i, 1], u[i, 2], u[i, 3] = sums


@kernel(error_model="numpy")
def _kalman(
    series: NDArray[np.complex64], noise: NDArray[np.float32], taper: NDArray[np.float32], onset: int
) -> NDArray[np.float32]:
    """(frame, lane) power of the predicted late reverberation of series (frame, lane), for a taper (tap, lane).

    Walking the covariance P is what costs time, so it is done once in four frames. In between, u = P s* is
    corrected for the newest entries of s and for the updates P - g gᴴ that are still pending. This is exact.
    """
    frames, taps = len(series), len(taper)
    zero, complex_zero = np.float32(0), np.complex64(0)
    result = np.empty((frames, WIDTH), np.float32)
    h, u, g = zeros((taps,), complex_zero), zeros((taps, 4), complex_zero), zeros((taps, 4), complex_zero)
    variances, lower = zeros((taps,), zero), zeros((taps, taps | 1), complex_zero)  # odd rows spread over the cache
    past = zeros((frames + taps + 4,), complex_zero)  # X̂* with time running backwards, so that s* is a slice of it
    for i in range(taps):
        variances[i] = INITIAL_VARIANCE * load(taper, (i, 0))
    phi_v = maximum(load(noise, (0,)), 1e-24)
    for n in range(frames):
        at, b = frames + 4 - n, n % 4
        if b == 0:
            for i in range(taps):
                variances[i] -= power(g[i, 0]) + power(g[i, 1]) + power(g[i, 2]) + power(g[i, 3])
            _sweep(lower, g, past, at, u)
        for c in range(b):
            overlap = splat(complex_zero)
            for i in range(taps):
                overlap += conj(g[i, c]) * past[at + i]
            for i in range(taps):
                total = add_product(u[i, b], g[i, c], -overlap)
                if c < taps:
                    total = add_product(total, lower[i, c] if i >= c else conj(lower[c, i]), past[at + c])
                u[i, b] = total
        early = late = splat(complex_zero)
        prior_variance = splat(zero)
        for i in range(taps):
            variances[i] += PROCESS_VARIANCE * load(taper, (i, 0))
            u[i, b] += variances[i] * past[at + i]
            s = conj(past[at + i])
            prior_variance += real(s * u[i, b])
            if i + 1 < onset:
                early += h[i] * s
            else:
                late += h[i] * s
        store(result, (n, 0), power(late))

        error = load(series, (n, 0)) - early - late
        phi_x = 0.5 * (power(past[at]) + maximum(power(error) - phi_v, 0.0))
        speech = error * (phi_x / (phi_x + phi_v))
        past[at - 1] = where(power(speech) > 1e-12 * phi_v, conj(speech), 0.0)  # here and below: avoid subnormals
        scale = 1.0 / sqrt(maximum(prior_variance, 0.0) + maximum(phi_x + phi_v, power(error)))
        for i in range(taps):
            gain = u[i, b] * scale
            g[i, b] = gain = where(power(gain) > 1e-24, gain, 0.0)
            h[i] = add_product(h[i], gain, error * scale)
    return result


@kernel(error_model="numpy")
def _add_average(late: NDArray[np.float32], weights: Real, bins: Indices, beta: float, result: Real) -> None:
    """Add the weighted recursive average of each lane of `late` (frame, lane) to its bin's row of `result`."""
    for lane in range(len(weights)):
        average, row, weight = 0.0, result[bins[lane]], (1 - beta) * weights[lane]
        for n in range(len(late)):
            average = beta * average + late[n, lane]
            row[n] += weight * average

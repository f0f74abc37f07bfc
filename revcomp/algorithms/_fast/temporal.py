"""The estimators of `estimators/temporal.py`, compiled."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Complex, Real, require_fit
from ..constants import INITIAL_VARIANCE, PROCESS_VARIANCE, TAPER_DB
from ..decay import decay_model, filter_length, mic_weights, onset_frames
from ..model import Model, room_by_bin
from ..notation import diag, reciprocal
from .jit import kernel
from .lanes import (
    WIDTH,
    Vector,
    Vectors,
    add_product,
    any_lane,
    as_vectors,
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
from .prefetch import prefetch
from .state import State, Step

Singles = NDArray[np.float32]


def lrsv(model: Model, *, beta: float, late_onset_s: float | None, kappa: str | float, clip_excess: bool) -> Step:
    """Eqs. (55) and (56). Eq. (55) is linear, so it runs once, on the mean over microphones."""
    onset = onset_frames(model.stft, late_onset_s)
    decay, share = decay_model(*room_by_bin(model), model.stft, kappa)
    pole = (1 - share) * decay
    weights = mic_weights(diag(model.coherence))
    scales = weights.sum(axis=1), decay ** (onset - 1)  # what the state holds of this model
    weights *= (share * decay**onset * reciprocal(1 - pole))[:, None]
    noise, least = diag(model.noise), 0.0 if clip_excess else -np.inf

    def step(spectrum: Complex, state: State) -> Real:
        coming = state.past.setdefault("coming", np.zeros((len(pole), onset)))
        old, state.past["scales"] = state.past.get("scales", scales), scales
        if old is not scales:
            coming *= (scales[0] * reciprocal(old[0]))[:, None]
        start = coming[:, -1] * (1.0 if old is scales else scales[1] * reciprocal(old[1]))
        return _decay(spectrum, weights, noise, beta, state.powers(spectrum), least, pole, start, coming)

    return step


@kernel(error_model="numpy")
def _decay(
    spectrum: Complex,
    weights: Real,
    noise: Real,
    beta: float,
    before: Real,
    least: float,
    pole: Real,
    start: Real,
    coming: Real,
) -> Real:
    """(freq, frame) φd. `coming` (freq, onset) is that of the next frames, which is known already, and is updated."""
    mics, bins, frames = spectrum.shape
    onset, decay, blocks = coming.shape[1], decay_of(beta), -(-frames // WIDTH)
    result, line, excess = np.empty((bins, frames)), np.empty(onset + blocks * WIDTH), zeros((blocks,), 0.0)
    for k in range(bins):
        for m in range(mics):  # one at a time: the processor reads ahead in only a few rows at once
            average = splat(before[k, m])
            for t in range(blocks):
                average = smooth(power(load(spectrum, (m, k, t * WIDTH))), average, decay)
                excess[t] += weights[k, m] * maximum(average - noise[k, m], least)
        for n in range(onset):
            line[n] = coming[k, n]
        tail, room = splat(start[k]), decay_of(pole[k])
        for t in range(blocks):
            tail = smooth(excess[t], tail, room)
            store(line, (t * WIDTH + onset,), tail)
            excess[t] = splat(0.0)
        for n in range(frames):
            result[k, n] = max(line[n], 0.0)
        for n in range(onset):
            coming[k, n] = line[frames + n]
    return result


class _Filters(NamedTuple):
    """The Kalman filters of all pairs of bin and microphone, in groups of WIDTH. Signals are divided by `level`."""

    taper: Singles  # (group, tap, lane) prior variance of the taps; zero beyond a bin's length
    taps: NDArray[np.intp]  # (group,) the longest filter
    memory: Singles  # (group, ·) what `_kalman` keeps; a single row if no frames follow
    first: Real  # (group, lane) the first power that was not zero
    peak: Real  # (group, lane) the largest power so far
    level: Real  # (group, lane) the first magnitude times a power of two, above all magnitudes so far
    average: Real  # (group, lane) Eq. (58)


def ctf(model: Model, *, beta: float, late_onset_s: float | None, taps: int | None) -> Step:
    """Eqs. (57), (58) and (56), in single precision."""
    onset, lengths = onset_frames(model.stft, late_onset_s), filter_length(room_by_bin(model)[0], model.stft, taps)
    weights, noise = mic_weights(diag(model.coherence)), diag(model.noise)

    def step(spectrum: Complex, state: State) -> Real:
        if "filters" not in state.past:
            state.past |= {"filters": _new_filters(lengths, model.n_mics, state.continued), "frames": 0}
        result = _filter_all(spectrum, weights, noise, beta, onset, state.past["filters"], state.past["frames"])
        state.past["frames"] += spectrum.shape[2]
        return result

    return step


def _new_filters(lengths: NDArray[np.intp], mics: int, continued: bool) -> _Filters:
    """Filters of the lengths (freq,) that have heard nothing."""
    groups, longest = -(-len(lengths) * mics // WIDTH), int(lengths.max())
    lag = np.arange(longest)
    tapers = np.where(lag < lengths[:, None], 10 ** (-TAPER_DB / 10 * lag / lengths[:, None]), 0).astype(np.float32)
    k = np.minimum(np.arange(groups * WIDTH) // mics, len(lengths) - 1).reshape(groups, WIDTH)
    rows, size = groups if continued else 1, 2 * WIDTH * longest * (14 + (longest | 1))
    require_fit(f"the state of ctf with {longest} taps and {mics} microphones", 4 * rows * size)
    spare = np.zeros(rows * size + 16, np.float32)
    memory = spare[-spare.ctypes.data % 64 // 4 :][: rows * size].reshape(rows, size)  # aligned to cache lines
    first, peak, average = (np.zeros(k.shape) for _ in range(3))
    taper = np.ascontiguousarray(tapers[k].swapaxes(1, 2))
    return _Filters(taper, lengths[k].max(axis=1), memory, first, peak, np.ones(k.shape), average)


@kernel(error_model="numpy")
def _filter_all(
    spectrum: Complex, weights: Real, noise: Real, beta: float, onset: int, filters: _Filters, done: int
) -> Real:
    """(freq, frame) φd, after `done` earlier frames."""
    mics, bins, frames = spectrum.shape
    result = np.zeros((bins, frames))
    series, late = np.empty((frames, WIDTH), np.complex64), np.empty((frames, WIDTH), np.float32)
    phi_v, change = np.empty(WIDTH, np.float32), np.empty(WIDTH, np.float32)
    for group in range(len(filters.taps)):
        for lane in range(WIDTH):
            k, m = divmod(min(group * WIDTH + lane, mics * bins - 1), mics)
            level = _level(spectrum[m, k], noise[k, m], filters, group, lane)
            change[lane], phi_v[lane] = min(filters.level[group, lane] / level, 1.0), noise[k, m] / level**2
            filters.level[group, lane], factor = level, 1 / level
            for n in range(frames):
                series[n, lane] = factor * spectrum[m, k, n]
        memory = filters.memory[min(group, len(filters.memory) - 1)]
        if done == 0:
            memory[:] = 0
        taper = filters.taper[group, : filters.taps[group]]
        turn = (done + group) % 4  # the groups take turns with their sweeps, so that no single frame takes long
        _kalman(series, phi_v, change, taper, onset, memory, done == 0, turn, late)
        for lane in range(min(WIDTH, mics * bins - group * WIDTH)):
            k, m = divmod(group * WIDTH + lane, mics)
            average, gain = filters.average[group, lane], (1 - beta) * filters.level[group, lane] ** 2
            for n in range(frames):
                average = beta * average + gain * late[n, lane]
                result[k, n] += weights[k, m] * average
            filters.average[group, lane] = average if average > 1e-280 else 0.0
    return result


@inlined
def _level(series: Complex, noise: float, filters: _Filters, group: int, lane: int) -> float:
    """The divisor that brings a series under 1. So chosen, rounding depends neither on level nor on later frames."""
    first, peak = filters.first[group, lane], max(filters.peak[group, lane], noise)
    for value in series:
        energy = value.real**2 + value.imag**2
        first, peak = first if first > 1e-150 else energy, max(peak, energy)
    unchanged = first == filters.first[group, lane] and peak == filters.peak[group, lane]
    filters.first[group, lane], filters.peak[group, lane] = first, peak
    if unchanged or peak == 0:
        return filters.level[group, lane]
    first = first if first > 1e-150 else 1.0
    return math.sqrt(first) * 2.0 ** np.ceil(0.5 * np.log2(peak / first))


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
    for i in range(len(lower)):
        g0, g1, g2, g3 = -g[0, i], -g[1, i], -g[2, i], -g[3, i]
        for j in range(i):
            prefetch(lower, (i + 2) * lower.shape[1] + j)  # frame by frame, P has left the cache since its last sweep
            entry = add_product(add_product(lower[i, j], g0, conj(g[0, j])), g1, conj(g[1, j]))
            lower[i, j] = add_product(add_product(entry, g2, conj(g[2, j])), g3, conj(g[3, j]))
        sums: tuple[Vector, ...] = (zero, zero, zero, zero)
        for j in range(i):  # in one loop, the sums would not fit the registers
            sums = _add_to_four(sums, lower[i, j], past, at + j)
        u[0, i], u[1, i], u[2, i], u[3, i] = sums
    for i in range(len(lower)):
        sums = (u[0, i], u[1, i], u[2, i], u[3, i])
        for j in range(i + 1, len(lower)):
            sums = _add_to_four(sums, conj(lower[np.uint64(j), i]), past, at + j)
        u[0, i], u[1, i], u[2, i], u[3, i] = sums


@kernel(error_model="numpy")
def _kalman(
    series: NDArray[np.complex64],
    noise: Singles,
    change: Singles,
    taper: Singles,
    onset: int,
    memory: Singles,
    new: bool,
    turn: int,
    result: Singles,
) -> None:
    """Fill (frame, lane) with the power of the predicted late reverberation of series (frame, lane).

    Walking the covariance P is what costs time, so it is done once in four frames. In between, u = P s* is
    corrected for the newest entries of s and for the updates P - g gᴴ that are still pending. This is exact.
    `memory` holds the state, `turn` frames after a sweep. Its signals must be scaled by `change` (lane,).
    """
    frames, taps = len(series), len(taper)
    zero, complex_zero, row = np.float32(0), np.complex64(0), 2 * WIDTH * taps
    h, recent = as_vectors(memory, (taps,), complex_zero), as_vectors(memory[row:], (taps,), complex_zero)
    u, g = (
        as_vectors(memory[2 * row :], (4, taps), complex_zero),
        as_vectors(memory[6 * row :], (4, taps), complex_zero),
    )
    variances = as_vectors(memory[10 * row :], (taps,), zero)
    columns = as_vectors(memory[11 * row :], (3, taps), complex_zero)  # of P, so that only a sweep has to fetch it
    lower = as_vectors(memory[14 * row :], (taps, taps | 1), complex_zero)  # odd rows spread over the cache
    # X̂* with time running backwards, so that s* is a slice of it. The three `columns` read it with fewer taps too.
    past = zeros((frames + max(taps, 3) + 4,), complex_zero)
    factor = load(change, (0,))
    for i in range(taps):
        past[frames + 4 + i] = factor * recent[i]
        if new:
            variances[i] = INITIAL_VARIANCE * load(taper, (i, 0))
    if any_lane(factor < 1.0):
        for i in range(taps):
            for c in range(4):
                u[c, i] *= factor
    phi_v = maximum(load(noise, (0,)), 1e-24)
    for n in range(frames):
        at, b = frames + 4 - n, (turn + n) % 4
        if b == 0:
            for i in range(taps):
                variances[i] -= power(g[0, i]) + power(g[1, i]) + power(g[2, i]) + power(g[3, i])
            _sweep(lower, g, past, at, u)
            for c in range(min(3, taps)):
                for i in range(taps):
                    columns[c, i] = lower[i, c] if i >= c else conj(lower[c, i])
        for c in range(b):
            overlap = splat(complex_zero)
            for i in range(taps):
                overlap += conj(g[c, i]) * past[at + i]
            for i in range(taps):
                u[b, i] = add_product(add_product(u[b, i], g[c, i], -overlap), columns[c, i], past[at + c])
        early = late = splat(complex_zero)
        prior_variance = splat(zero)
        for i in range(taps):
            variances[i] += PROCESS_VARIANCE * load(taper, (i, 0))
            u[b, i] += variances[i] * past[at + i]
            s = conj(past[at + i])
            prior_variance += real(s * u[b, i])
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
            gain = u[b, i] * scale
            g[b, i] = gain = where(power(gain) > 1e-24, gain, 0.0)
            h[i] = add_product(h[i], gain, error * scale)
    for i in range(taps):
        recent[i] = past[4 + i]

"""The estimator of `estimators/combined.py`, compiled. In its channels every matrix is diagonal plus rank one."""

from typing import NamedTuple

import numpy as np

from ..arrays import Complex, Real
from ..checks import at_hop, beta_from_time_constant
from ..constants import GAIN_LIMIT, GAIN_REACH, GAIN_STEP, LEAST_NOISE, LEAST_VARIANCE, TIE_BREAK
from ..decay import decay_model, onset_frames
from ..loading import loaded_coherence
from ..model import Model, room_by_bin
from ..notation import delayed, diag, herm, reciprocal, unit
from .averages import project, read
from .jit import kernel
from .lanes import (
    NEGLIGIBLE,
    WIDTH,
    Vector,
    Vectors,
    add_product,
    conj,
    inlined,
    load,
    maximum,
    minimum,
    power,
    splat,
    store,
    where,
    zeros,
)
from .state import State, Step


class _Field(NamedTuple):
    """The model in the channels z = T y, with frequency as the last axis of all but `transform`."""

    transform: Complex  # (freq, channel, mic), unitary
    late: Real  # (channel, freq) λ, the diagonal of T Γ Tᴴ, with a mean of 1
    noise: Real  # (channel, freq) σ, the diagonal of T Φv Tᴴ
    steering: Complex  # (channel, freq) T a, with a mean power of 1
    decay: Real  # (freq,) share of the late power that is left one hop later
    feed: Real  # (freq,) share of the early power that is late one hop later
    scatter: Real  # (freq,) ε, early power that no steering vector describes, over the direct power


class _Constants(NamedTuple):
    """The options of `combined` that its kernel needs, per frame."""

    inertia: float
    unseen: float
    steering_doubt: float
    gain_doubt: float
    noise_doubt: float
    retention: float
    predict_only: bool


class _Learnt(NamedTuple):
    """What passes from one frame to the next."""

    tail: Real  # (freq,) late power
    early: Real  # (freq,) early power
    steering: Complex  # (channel, freq) b
    steering_variance: Real  # (channel, freq) u, the variance of b_j over λ_j
    gain: Real  # (freq,) g
    evidence: Real  # (freq,) Fisher information on ln g


def combined(
    model: Model,
    *,
    leak: float,
    reflections: float,
    unseen: float,
    inertia: float,
    stretch: float,
    steering_doubt: float,
    gain_doubt: float,
    noise_doubt: float,
    memory_s: float,
    loading: float | None,
    predict_only: bool,
    late_onset_s: float | None,
    kappa: str | float,
) -> Step:
    """Eqs. (C1) to (C7)."""
    hop_s, delay = model.stft.hop_s, onset_frames(model.stft, late_onset_s) - 1
    decay, share = decay_model(*room_by_bin(model), model.stft, kappa)
    field = _Field(*_channels(model, loading), decay ** (1 / stretch), share * decay, leak + reflections * share)
    retention = beta_from_time_constant(memory_s, hop_s)
    constants = _Constants(
        at_hop(inertia, hop_s), unseen, steering_doubt, gain_doubt, noise_doubt, retention, predict_only
    )
    scale = decay**delay * reciprocal(diag(model.coherence).mean(axis=1))

    def step(spectrum: Complex, state: State) -> Real:
        past, bins = state.past, len(scale)
        if not past:
            variance = steering_doubt * field.scatter * np.ones((model.n_mics, 1))
            steering = field.steering.copy()
            past["learnt"] = _Learnt(np.zeros(bins), np.zeros(bins), steering, variance, np.ones(bins), np.zeros(bins))
        elif (last := past["field"]) is not field:  # what was learnt of the steering vector goes to the new channels
            offset = np.einsum("kjm,jk->km", last.transform.conj(), past["learnt"].steering - last.steering)
            past["learnt"].steering[:] = field.steering + np.einsum("kjm,km->jk", field.transform, offset)
        past["field"] = field
        psd = _track(spectrum, field, constants, scale, past["learnt"])
        return np.ascontiguousarray(delayed(psd.T, delay, past).T) if delay else psd

    return step


def _channels(model: Model, loading: float | None) -> tuple[Complex, Real, Real, Complex]:
    """The first four entries of `_Field`."""

    def unit_mean(matrices: Complex | Real) -> Complex:
        return matrices * reciprocal(diag(matrices).mean(axis=1)).astype(complex)[:, None, None]

    coherence = unit_mean(loaded_coherence(model, loading))
    vectors = np.linalg.eigh(coherence + TIE_BREAK * unit_mean(model.noise))[1]
    transform = np.ascontiguousarray(herm(vectors))
    late, noise = (np.maximum(diag(transform @ matrix @ vectors), 0) for matrix in (coherence, model.noise))
    steering = np.einsum("kjm,km->kj", transform, unit(model.steering)) * np.sqrt(model.n_mics)
    return transform, late.T.copy(), noise.T.copy(), steering.T.copy()


@kernel(error_model="numpy")
def _track(spectrum: Complex, field: _Field, constants: _Constants, scale: Real, state: _Learnt) -> Real:
    """(freq, frame) the recursion's output, times `scale` (freq,). `state` is updated.

    The rotation has frames in its lanes, and the recursion bins, so blocks of frames are transposed between.
    """
    mics, bins, frames = spectrum.shape
    result = np.empty((bins, frames))
    block, row = np.empty((WIDTH, mics, bins), np.complex128), np.empty(WIDTH, np.complex128)
    output, spare = np.empty((WIDTH, bins)), np.empty(bins)
    z, b, weights = zeros((mics,), 0j), zeros((mics,), 0j), zeros((mics,), 0.0)
    for first in range(0, frames, WIDTH):
        count = min(WIDTH, frames - first)
        for k in range(bins):
            read(spectrum, k, first, z)
            for j in range(mics):
                store(row, (0,), project(field.transform, k, j, z))
                for n in range(count):
                    block[n, j, k] = row[n]
        for n in range(count):
            _share(state.gain, spare)
            for k in range(0, bins, WIDTH):
                for j in range(mics):
                    z[j], b[j] = load(block, (n, j, k)), load(state.steering, (j, k))
                store(output, (n, k), _step(z, b, weights, k, field, constants, state))
        for k in range(bins):
            for n in range(count):
                result[k, first + n] = scale[k] * output[n, k]
    return result


@inlined
def _step(z: Vectors, b: Vectors, w: Vectors, k: int, field: _Field, constants: _Constants, state: _Learnt) -> Vector:
    """Advance the bins from k on by the frame z (channel,), and return their late power. `w` is working space."""
    mics = len(z)
    fresh = load(state.gain, (k,)) * load(field.feed, (k,)) * load(state.early, (k,))
    predicted = load(field.decay, (k,)) * load(state.tail, (k,)) + fresh  # (C1)
    predicted = where(predicted > NEGLIGIBLE, predicted, 0.0)

    total = splat(0.0)
    for j in range(mics):
        total += power(z[j])
    least = LEAST_VARIANCE + LEAST_NOISE / mics * total
    for j in range(mics):
        w[j] = 1.0 / (predicted * load(field.late, (j, k)) + load(field.noise, (j, k)) + least)
    beam, residual = _mvdr(z, b, w)
    direct = maximum(power(beam) - residual, 0.0)  # (C2)

    scatter = load(field.scatter, (k,))
    for j in range(mics):
        diffuse = predicted + direct * (scatter + load(state.steering_variance, (j, k)))
        w[j] = 1.0 / (diffuse * load(field.late, (j, k)) + load(field.noise, (j, k)) + least)  # (C3)
    beam, residual = _mvdr(z, b, w)
    wiener = direct / (direct + residual)
    source, source_variance = wiener * beam, wiener * residual

    late = late_variance = early = splat(0.0)
    for j in range(mics):  # (C4)
        late_prior = predicted * load(field.late, (j, k))
        stray_prior = direct * (scatter + load(state.steering_variance, (j, k))) * load(field.late, (j, k))
        late_share, stray_share = late_prior * w[j], stray_prior * w[j]
        rest, rest_variance = z[j] - b[j] * source, power(b[j]) * source_variance
        late += late_share * late_share * power(rest)
        late_variance += late_prior * (1.0 - late_share) + late_share * late_share * rest_variance
        early += power(z[j] - (1.0 - stray_share) * rest)
        early += (1.0 - stray_share) * (stray_prior + (1.0 - stray_share) * rest_variance)
    # Under a wrong model, two huge parts that cancel can explain a frame, and would feed on each other.
    late, late_variance = minimum(late / mics, total), maximum(late_variance, 0.0) / mics
    store(state.tail, (k,), constants.inertia * predicted + (1 - constants.inertia) * (late + late_variance))  # (C5)
    store(state.early, (k,), minimum(maximum(early, 0.0) / mics, total))

    _learn_gain(z, b, w, k, beam, residual, fresh, field, constants, state)
    _learn_steering(z, b, w, k, source, field, constants, state)
    return predicted if constants.predict_only else late + constants.unseen * late_variance


@inlined
def _mvdr(z: Vectors, b: Vectors, w: Vectors) -> tuple[Vector, Vector]:
    """Output and interference power of the MVDR beamformer of Eq. (8), for interference variances 1 / w."""
    total, precision = splat(0j), splat(0.0)
    for j in range(len(z)):
        total = add_product(total, conj(b[j]), w[j] * z[j])
        precision += w[j] * power(b[j])
    residual = 1.0 / precision
    return total * residual, residual


@inlined
def _learn_gain(
    z: Vectors,
    b: Vectors,
    w: Vectors,
    k: int,
    beam: Vector,
    residual: Vector,
    fresh: Vector,
    field: _Field,
    constants: _Constants,
    state: _Learnt,
) -> None:
    """(C6): a scoring step for ln g on the likelihood of the blocked signals, Eqs. (26) and (27) in these channels.

    A channel counts less the more of it is noise, since an error in Φv would there be taken for one in the DRR.
    """
    score = information = overlap = trusted_overlap = splat(0.0)
    for j in range(len(z)):
        slope = fresh * load(field.late, (j, k)) * w[j]  # of the channel's log variance against ln g
        blocked = w[j] * power(b[j]) * residual  # the share of the channel that blocking removes
        noise_share = load(field.noise, (j, k)) * w[j]
        trusted = slope / (1.0 + constants.noise_doubt * noise_share * noise_share)
        score += trusted * (w[j] * power(z[j] - b[j] * beam) - 1.0 + blocked)
        information += trusted * slope * (1.0 - 2.0 * blocked)
        overlap += slope * blocked
        trusted_overlap += trusted * blocked
    evidence = constants.retention * load(state.evidence, (k,)) + maximum(information + trusted_overlap * overlap, 0.0)
    store(state.evidence, (k,), where(evidence > NEGLIGIBLE, evidence, 0.0))
    step = GAIN_STEP * score * constants.gain_doubt / (1.0 + constants.gain_doubt * evidence)
    factor = where(step > 0.0, 1.0 + step / (1.0 + step), 1.0 / (1.0 - step))  # exp(step) near 0, and at most 2
    store(state.gain, (k,), minimum(maximum(load(state.gain, (k,)) * factor, 1 / GAIN_LIMIT), GAIN_LIMIT))


@inlined
def _learn_steering(
    z: Vectors, b: Vectors, w: Vectors, k: int, source: Vector, field: _Field, constants: _Constants, state: _Learnt
) -> None:
    """(C7): a Kalman step for each b_j in z_j = b_j X + rest, then a drift back to the model's value."""
    keep = constants.retention
    prior = constants.steering_doubt * load(field.scatter, (k,))
    for j in range(len(z)):
        variance, given = load(state.steering_variance, (j, k)), load(field.steering, (j, k))
        gain = variance * load(field.late, (j, k)) * w[j]
        learnt = add_product(b[j], gain * conj(source), z[j] - b[j] * source)
        store(state.steering, (j, k), given + keep * (learnt - given))
        store(state.steering_variance, (j, k), prior + keep * keep * (variance * (1.0 - gain * power(source)) - prior))


@inlined
def _share(gain: Real, spare: Real) -> None:
    """Replace each of `gain` (freq,) by the mean over its neighbours; past an end, the last bin repeats."""
    last = len(gain) - 1
    for k in range(last + 1):
        total = 0.0
        for offset in range(-GAIN_REACH, GAIN_REACH + 1):
            total += gain[min(max(k + offset, 0), last)]
        spare[k] = total * (1 / (2 * GAIN_REACH + 1))
    for k in range(last + 1):
        gain[k] = spare[k]

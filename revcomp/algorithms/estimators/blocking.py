"""Estimators that first cancel the direct sound, Braun et al. (2018), Sec. III-A.

Like all estimators, they take a checked spectrum (mic, freq, frame) and return φd (freq, frame).
"""

import numpy as np

from .._fast.averages import excess_form, mean_power
from .._fast.likelihood import CONVERGE, blocked_newton, blocked_roots, likeliest_speech
from ..arrays import Complex, Real
from ..basis import (
    blocked_basis,
    complement,
    diagonal,
    directions,
    full_basis,
    hermitian,
    invertible,
    loaded,
    outer,
    reciprocal,
    separable,
    trace_of_product,
)
from ..checks import count, forgetting_factor, number
from ..model import Model

EPSILON = 0.01  # Sec. VIII-A
MAX_ITERATIONS = 10_000


def eigenspace_blocking(steering: Complex) -> Complex:
    """(freq, mic, mic - 1) blocking matrices of Eq. (11): a projection with its last column left out.

    They lose rank where the last microphone hears no direct sound. There the strongest one's column goes instead.
    """
    direction = directions(steering)
    mics = direction.shape[1]
    omitted = np.where(np.abs(direction[:, -1]) > 1e-3, mics - 1, np.abs(direction).argmax(axis=1))
    columns = np.arange(mics - 1) + (np.arange(mics - 1) >= omitted[:, None])
    return np.take_along_axis(np.eye(mics) - outer(direction), columns[:, None, :], axis=2)


def matched_form(spectrum: Complex, model: Model, form: Complex, coherence: Complex, beta: float) -> Real:
    """max(tr{A (Φ̂y - Φv)} / tr{A Γ}, 0): the unbiased φd from any A (freq, mic, mic) with aᴴ A a = 0."""
    scale = separable(model) * reciprocal(trace_of_product(form, coherence))
    form = np.ascontiguousarray(form * scale[:, None, None])
    return excess_form(spectrum, form, trace_of_product(form, model.noise), beta)


def newton_steps(iterations: int | None) -> int:
    """The option `iterations` as the kernels take it."""
    return CONVERGE if iterations is None else count("iterations", iterations, 1, MAX_ITERATIONS)


def blocking_ls(
    spectrum: Complex,
    model: Model,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
    loading: float = 0.0,
) -> Real:
    """Least-squares fit to the PSD matrix of the blocked signals, Eq. (15)."""
    blocking = eigenspace_blocking(model.steering)
    coherence = loaded(model.coherence, loading)
    gram = blocking @ hermitian(blocking)
    beta = forgetting_factor(model, beta, time_constant_s)
    return matched_form(spectrum, model, gram @ coherence @ gram, coherence, beta)


def blocking_ml_root(
    spectrum: Complex,
    model: Model,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
    loading: float | None = None,
) -> Real:
    """Global maximum of the blocked signals' likelihood, among 0 and the roots of Eq. (21)."""
    basis = blocked_basis(model, loading)
    psd = blocked_roots(spectrum, basis.transform, basis.noise, forgetting_factor(model, beta, time_constant_s))
    psd[separable(model) == 0] = 0
    return psd


def speech_given_reverberation(
    spectrum: Complex,
    model: Model,
    phi_d: Real,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
    loading: float | None = None,
) -> Real:
    """φx = max(wᴴ(Φ̂y - φd Γ - Φv) w, 0) with the MVDR w of Eq. (8), which completes `blocking_ml_root`."""
    basis = full_basis(model, loading)
    beta = forgetting_factor(model, beta, time_constant_s)
    speech = likeliest_speech(spectrum, basis.transform, directions(basis.steering), basis.noise, beta, phi_d)
    return speech * reciprocal((basis.steering**2).sum(axis=1, keepdims=True))


def blocking_ml_newton(
    spectrum: Complex,
    model: Model,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
    loading: float | None = None,
    iterations: int | None = None,
    epsilon: float = EPSILON,
) -> Real:
    """Newton's method on the blocked signals' likelihood, Eqs. (22) to (27), from the paper's starting point.

    By default the steps are guarded and run until they reach a local maximum. With `iterations` they are the
    paper's plain steps, which stop at a bound. The lower bound comes back as exactly 0.
    """
    beta, steps = forgetting_factor(model, beta, time_constant_s), newton_steps(iterations)
    basis = blocked_basis(model, loading)
    mics, per_trace = model.n_mics, reciprocal(diagonal(model.coherence).sum(axis=1))
    blocking = eigenspace_blocking(model.steering)
    scale = number("epsilon", epsilon, 1e-12, 1) * per_trace * mics / (mics - 1)
    start = excess_form(spectrum, blocking @ hermitian(blocking) * scale[:, None, None], np.zeros(len(scale)), beta)
    bound = start if steps == CONVERGE else mean_power(spectrum, np.outer(per_trace, np.ones(mics)), beta)
    psd = blocked_newton(spectrum, basis.transform, basis.noise, beta, start, bound, steps)
    psd[separable(model) == 0] = 0
    return psd


def lcmv(
    spectrum: Complex,
    model: Model,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
    loading: float = 0.0,
) -> Real:
    """Output power of the beamformer that nulls the direct sound and passes the diffuse sound, Eqs. (28), (29)."""
    blocking = complement(model.steering)
    coherence = loaded(model.coherence, loading)
    noise = hermitian(blocking) @ invertible(model.noise.astype(complex)) @ blocking
    # The scale that Eq. (28c) sets cancels in Eq. (29).
    weights = blocking @ np.linalg.solve(noise, hermitian(blocking) @ coherence[:, :, :1])
    beta = forgetting_factor(model, beta, time_constant_s)
    return matched_form(spectrum, model, outer(directions(weights[:, :, 0])), coherence, beta)

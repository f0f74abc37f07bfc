"""Online estimators of the reverberation and speech PSDs together, Braun et al. (2018), Secs. III-B1 and III-B3."""

import numpy as np

from .._fast.averages import excess_form
from .._fast.likelihood import joint_newton
from ..arrays import Complex, Real
from ..basis import diagonal, directions, full_basis, loaded, outer, reciprocal, separable, trace_of_product
from ..checks import forgetting_factor, number
from ..model import Model
from .blocking import EPSILON, matched_form, newton_steps


def ml_newton(
    spectrum: Complex,
    model: Model,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
    loading: float | None = None,
    iterations: int | None = None,
    epsilon: float = EPSILON,
) -> tuple[Real, Real]:
    """φd and φx by Newton's method on the likelihood of all microphone signals, Eqs. (30) to (35).

    By default the steps are guarded and run until they reach a local maximum. With `iterations` they are the
    paper's plain steps, which stop when φd reaches a bound. The lower bound comes back as exactly 0.
    """
    beta, steps = forgetting_factor(model, beta, time_constant_s), newton_steps(iterations)
    epsilon = number("epsilon", epsilon, 1e-12, 1)
    basis = full_basis(model, loading)
    gain = (basis.steering**2).sum(axis=1)  # the kernel's φx is in units of this
    per_trace = reciprocal(diagonal(model.coherence).sum(axis=1))
    bounds = np.stack([per_trace, gain * reciprocal((np.abs(model.steering) ** 2).sum(axis=1))], axis=1)
    b = directions(basis.steering)
    phi_d, phi_x = np.empty(spectrum.shape[1:]), np.empty(spectrum.shape[1:])
    joint_newton(spectrum, basis.transform, b, basis.noise, beta, bounds, epsilon, steps, phi_d, phi_x)
    phi_d[separable(model) == 0] = 0
    phi_x *= reciprocal(gain)[:, None]
    return phi_d, phi_x


def _residual(matrices: Complex, other: Complex) -> Complex:
    """What is left of each matrix after its projection on `other`, in the Frobenius inner product."""
    share = trace_of_product(matrices, other) * reciprocal(trace_of_product(other, other))
    return matrices - share[:, None, None] * other


def psd_ls(
    spectrum: Complex,
    model: Model,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
    loading: float = 0.0,
) -> Real:
    """Least-squares fit of φx a aᴴ + φd Γ to Φ̂y - Φv: the second row of Eq. (51), which is linear in Φ̂y."""
    coherence = loaded(model.coherence, loading)
    form = _residual(coherence, outer(model.steering))
    return matched_form(spectrum, model, form, form, forgetting_factor(model, beta, time_constant_s))


def psd_ls_speech(
    spectrum: Complex,
    model: Model,
    phi_d: Real,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
    loading: float = 0.0,
) -> Real:
    """φx, the first row of Eq. (51). It does not depend on `phi_d`, which has been floored at 0."""
    form = _residual(outer(model.steering), loaded(model.coherence, loading) * separable(model)[:, None, None])
    form *= reciprocal(trace_of_product(form, form))[:, None, None]
    beta = forgetting_factor(model, beta, time_constant_s)
    return excess_form(spectrum, form, trace_of_product(form, model.noise), beta)

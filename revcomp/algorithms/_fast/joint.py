"""The estimators of `estimators/joint.py`, compiled."""

import numpy as np

from ..arrays import Complex, Real
from ..loading import loaded_coherence
from ..model import Model
from ..notation import outer, reciprocal, tr, unit
from .basis import full_basis
from .blocking import matched_form
from .likelihood import CONVERGE, joint_newton
from .state import State, Step, trace_of_product


def ml_newton(
    model: Model, *, speech: bool, beta: float, loading: float | None, iterations: int | None, epsilon: float
) -> Step:
    """Eqs. (30) to (35)."""
    basis = full_basis(model, loading)
    b, gain = unit(basis.steering), (basis.steering**2).sum(axis=1)  # the kernel's φx is in units of the gain
    per_direct = gain * reciprocal((np.abs(model.steering) ** 2).sum(axis=1))
    bounds = np.stack([reciprocal(tr(model.coherence)), per_direct], axis=1)

    def step(spectrum: Complex, state: State) -> Real | tuple[Real, Real]:
        phi_d, phi_x = np.empty(spectrum.shape[1:]), np.empty(spectrum.shape[1:])
        before, steps = (state.rotated(basis.transform), state.powers(spectrum).sum(axis=1)), iterations or CONVERGE
        joint_newton(spectrum, basis.transform, b, basis.noise, beta, *before, bounds, epsilon, steps, phi_d, phi_x)
        return (phi_d, phi_x * reciprocal(gain)[:, None]) if speech else phi_d

    return step


def _least_squares(model: Model, own: Complex, other: Complex, beta: float) -> Step:
    """The factor of `own` in a fit of both matrices: that of its part which is orthogonal to `other`."""
    share = trace_of_product(own, other) * reciprocal(trace_of_product(other, other))
    form = own - share[:, None, None] * other
    return matched_form(model, form, form, beta)


def psd_ls(model: Model, *, speech: bool, beta: float, loading: float | None) -> Step:
    """Each row of Eq. (51) is linear in Φ̂y, and so one quadratic form."""
    coherence, direct = loaded_coherence(model, loading), outer(model.steering)
    phi_d = _least_squares(model, coherence, direct, beta)
    if not speech:
        return phi_d
    phi_x = _least_squares(model, direct, coherence, beta)
    return lambda spectrum, state: (phi_d(spectrum, state), phi_x(spectrum, state))

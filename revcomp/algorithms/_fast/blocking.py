"""The estimators of `estimators/blocking.py`, compiled."""

import numpy as np

from ..arrays import Complex, Real
from ..loading import invertible, loaded_coherence
from ..model import Model
from ..notation import herm, omitted_column, outer, reciprocal, tr, unit
from .averages import excess_form, total_power
from .basis import blocked_basis, complement, full_basis
from .likelihood import CONVERGE, blocked_newton, blocked_roots, likeliest_speech, root_brackets
from .state import State, Step, trace_of_product


def matched_form(model: Model, form: Complex, coherence: Complex, beta: float) -> Step:
    """max(tr{A (Φ̂y - Φv)} / tr{A Γ}, 0): the unbiased φd from any A (freq, mic, mic) with aᴴ A a = 0."""
    form = np.multiply(form, reciprocal(trace_of_product(form, coherence))[:, None, None], order="C")
    offset = trace_of_product(form, model.noise)
    return lambda spectrum, state: excess_form(spectrum, form, offset, beta, state.traced(form))


def _blocking_gram(steering: Complex) -> Complex:
    """(freq, mic, mic) B Bᴴ for the blocking matrices of Eq. (11)."""
    mics = steering.shape[1]
    columns = np.arange(mics - 1) + (np.arange(mics - 1) >= omitted_column(steering)[:, None])
    blocking = np.take_along_axis(np.eye(mics) - outer(unit(steering)), columns[:, None, :], axis=2)
    return blocking @ herm(blocking)


def blocking_ls(model: Model, *, beta: float, loading: float | None) -> Step:
    """Eq. (15), as one quadratic form."""
    gram, coherence = _blocking_gram(model.steering), loaded_coherence(model, loading)
    return matched_form(model, gram @ coherence @ gram, coherence, beta)


def blocking_ml_root(model: Model, *, speech: bool, beta: float, loading: float | None) -> Step:
    """The roots of Eq. (21), bracketed and polished. With `speech` also φx."""
    blocked = blocked_basis(model, loading)
    brackets = root_brackets(blocked.noise)

    def step(spectrum: Complex, state: State) -> Real | tuple[Real, Real]:
        before = state.rotated(blocked.transform)
        phi_d = blocked_roots(spectrum, blocked.transform, blocked.noise, beta, before, *brackets)
        if not speech:
            return phi_d
        basis = full_basis(model, loading)
        before = state.rotated(basis.transform)
        phi_x = likeliest_speech(spectrum, basis.transform, unit(basis.steering), basis.noise, beta, before, phi_d)
        return phi_d, phi_x * reciprocal((basis.steering**2).sum(axis=1, keepdims=True))

    return step


def blocking_ml_newton(
    model: Model, *, beta: float, loading: float | None, iterations: int | None, epsilon: float
) -> Step:
    """Eqs. (22) to (27)."""
    basis, per_trace = blocked_basis(model, loading), reciprocal(tr(model.coherence))
    form = _blocking_gram(model.steering) * (epsilon * per_trace * model.n_mics / (model.n_mics - 1))[:, None, None]

    def step(spectrum: Complex, state: State) -> Real:
        start = excess_form(spectrum, form, np.zeros(len(form)), beta, state.traced(form))
        bound = total_power(spectrum, beta, state, per_trace) if iterations else start
        before = state.rotated(basis.transform)
        steps = iterations or CONVERGE
        return blocked_newton(spectrum, basis.transform, basis.noise, beta, before, start, bound, steps)

    return step


def lcmv(model: Model, *, beta: float, loading: float | None) -> Step:
    """Eqs. (28) and (29), as one quadratic form. The scale that Eq. (28c) sets cancels in Eq. (29)."""
    blocking, coherence = complement(model.steering), loaded_coherence(model, loading)
    noise = herm(blocking) @ invertible(model.noise) @ blocking
    weights = blocking @ np.linalg.solve(noise, herm(blocking) @ coherence[:, :, :1])
    return matched_form(model, outer(unit(weights[:, :, 0])), coherence, beta)

"""What a compiled estimator carries from one call to the next.

The spatial estimators need only Φ̂y, of which each of their averages is a linear function. So a kernel starts its
averages from the Φ̂y of the frames before, under whatever model holds now. Before the first frame that is zero.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..arrays import Complex, Real
from ..notation import Past, diag
from .jit import kernel
from .lanes import NEGLIGIBLE, WIDTH, add_product, load, splat, store


@dataclass
class State:
    """The state of one estimator on one set of microphones.

    Attributes
    ----------
    continued : whether more frames may follow; if not, nothing needs to be kept
    phi_y : (freq, mic, mic), Φ̂y of the last frame, or None before the first
    past : the states of other recursions
    """

    continued: bool = False
    phi_y: Complex | None = None
    past: Past = field(default_factory=dict)

    def advance(self, spectrum: Complex, beta: float) -> None:
        """Take the frames of a spectrum (mic, freq, frame) into Φ̂y."""
        if self.phi_y is None:
            self.phi_y = np.zeros((spectrum.shape[1], len(spectrum), len(spectrum)), np.complex128)
        _advance(self.phi_y, spectrum, beta)

    def powers(self, spectrum: Complex) -> Real:
        """(freq, mic) the diagonal of Φ̂y."""
        return np.zeros(spectrum.shape[1::-1]) if self.phi_y is None else diag(self.phi_y)

    def traced(self, form: Complex) -> Real:
        """(freq,) tr(A Φ̂y) for A (freq, mic, mic)."""
        return np.zeros(len(form)) if self.phi_y is None else trace_of_product(form, self.phi_y)

    def rotated(self, transform: Complex) -> Complex:
        """(freq, channel, channel) T Φ̂y Tᴴ for T (freq, channel, mic)."""
        bins, channels, _ = transform.shape
        if self.phi_y is None:
            return np.zeros((bins, channels, channels), np.complex128)
        return _congruent(transform, self.phi_y)


# From a checked spectrum (mic, freq, frame) to φd (freq, frame), or to a tuple (φd, φx, ...).
Step = Callable[[Complex, State], Any]


def trace_of_product(first: Complex | Real, second: Complex | Real) -> Real:
    """(freq,) tr(A B) of Hermitian matrices (freq, mic, mic): the inner product of their real and imaginary parts."""
    a, b = (np.ascontiguousarray(each, np.complex128).reshape(len(each), -1).view(float) for each in (first, second))
    return np.vecdot(a, b)


@kernel(error_model="numpy")
def _advance(phi_y: Complex, spectrum: Complex, beta: float) -> None:
    mics, bins, frames = spectrum.shape
    for k in range(bins):
        for n in range(frames):
            for i in range(mics):
                scaled = (1 - beta) * spectrum[i, k, n]
                for j in range(i + 1):
                    past, new = phi_y[k, i, j], scaled * spectrum[j, k, n].conjugate()
                    value = complex(beta * past.real + new.real, beta * past.imag + new.imag)
                    phi_y[k, i, j] = value if abs(value.real) + abs(value.imag) > NEGLIGIBLE else 0
        for i in range(mics):
            for j in range(i):
                phi_y[k, j, i] = phi_y[k, i, j].conjugate()


@kernel(error_model="numpy")
def _congruent(transform: Complex, matrices: Complex) -> Complex:
    """T A Tᴴ as T (T A)ᴴ, for Hermitian A. The lanes hold a row."""
    bins, channels, mics = transform.shape
    result = np.empty((bins, channels, channels), np.complex128)
    row, half = np.empty(mics + WIDTH, np.complex128), np.zeros((mics, channels + WIDTH), np.complex128)
    for k in range(bins):
        for i in range(channels):
            for j in range(0, mics, WIDTH):
                total = splat(0j)
                for m in range(mics):
                    total = add_product(total, transform[k, i, m], load(matrices, (k, m, j)))
                store(row, (j,), total)
            for m in range(mics):
                half[m, i] = row[m].conjugate()
        for i in range(channels):
            for j in range(0, channels, WIDTH):
                total = splat(0j)
                for m in range(mics):
                    total = add_product(total, transform[k, i, m], load(half, (m, j)))
                store(result, (k, i, j), total)
            result[k, i, i] = max(result[k, i, i].real, 0.0)  # rounding may leave a power under zero
    return result

"""Weighted prediction error (WPE): Nakatani et al. (2010), in the many-output form of Yoshioka and Nakatani (2012)."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from ...algorithms._fast.jit import kernel
from .spectra import TINY, Power, Spectra

LOADING = 1e-4  # relative to the diagonal; what single precision needs


def predict_reverberation(spectra: Spectra, past: Spectra, variance: Power, taps: NDArray[np.int_]) -> Spectra:
    """One WPE step: the part of `spectra` that a linear filter predicts from `past`, both (freq, mic, frame).

    In each bin, G minimises Σn ‖y(n) − Gᴴ p(n)‖² / variance(n), where p(n) stacks frames n, n − 1, ... of `past`,
    `taps` (freq,) of them. The result is Gᴴ p. `past` is the transform of the delayed signal, so the delay need not be
    a whole number of hops.
    """
    _, mics, frames = spectra.shape
    predicted = np.zeros_like(spectra)
    buffer = np.empty(((taps.max() + 1) * mics, frames), np.complex64)
    scale = (variance**-0.5).astype(np.float32)
    unscale = 1 / scale
    for k in np.flatnonzero(taps):
        order = taps[k] * mics
        stack = buffer[: order + mics]
        _stack(spectra[k], past[k], scale[k], stack)
        moments = blas.cherk(1.0, stack.T, trans=2)  # one product holds both sides of the normal equations
        np.matmul(prediction_filter(moments, mics).T, stack[:order], out=predicted[k])
        predicted[k] *= unscale[k]
    return predicted


def prediction_filter(moments: Spectra, mics: int, ridge: Power | float = TINY) -> Spectra:
    """(order, mic) conjugate of G, from the upper triangle of the weighted moments of p and then y in one bin.

    `ridge` (order,) is the inverse of the variance that the weights are expected to have.
    """
    covariance = moments[:-mics, :-mics].copy(order="F")
    diagonal = covariance.ravel("F")[:: len(covariance) + 1]
    diagonal += LOADING * diagonal + ridge
    _, weights, failed = lapack.cposv(covariance, moments[:-mics, -mics:], overwrite_a=True)
    return np.zeros_like(weights) if failed else weights


@kernel(fastmath=True)
def _stack(present: Spectra, past: Spectra, scale: Power, stack: Spectra) -> None:
    """Fill `stack` with the rows of p and then those of y, each frame times its `scale`."""
    mics, frames = present.shape
    taps = len(stack) // mics - 1
    for tap in range(taps + 1):
        source, lag = (past, tap) if tap < taps else (present, 0)
        for m in range(mics):
            row, values, factors = stack[tap * mics + m, lag:], source[m], scale[lag:]
            for n in range(frames - len(row)):
                stack[tap * mics + m, n] = 0
            for n in range(len(row)):
                row[n] = complex(values[n].real * factors[n], values[n].imag * factors[n])

"""Compensation of the overestimation at high direct-to-diffuse ratios, Braun et al. (2018), Sec. VII."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ._fast.averages import mean_power
from .arrays import Real
from .basis import diagonal
from .checks import as_psd, forgetting_factor, number, usable
from .model import Model

PAPER_A, PAPER_B = 2.735, 0.0928
DDR_LIMIT_DB = 20.0  # the paper fits Eq. (59) within this range; holding the curve level outside it is ours


def estimated_ddr_db(
    spectrum: ArrayLike,
    psd: ArrayLike,
    model: Model,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
) -> Real:
    """(freq, frame) estimated direct-to-diffuse ratio (φy - φd - φv) / φd in dB, with powers summed over microphones.

    It is -inf where no power is left for the direct sound, +inf where some is and `psd` is 0, and never NaN.
    """
    spectrum, model, _ = usable(spectrum, model)
    diffuse = as_psd(psd, spectrum) * diagonal(model.coherence).sum(axis=1, keepdims=True)
    direct = mean_power(spectrum, np.ones(model.steering.shape), forgetting_factor(model, beta, time_constant_s))
    direct -= diffuse + diagonal(model.noise).sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore", over="ignore"):
        return 10 * np.log10(np.divide(direct, diffuse, out=np.zeros_like(direct), where=direct > 0))


def bias_db(ddr_db: ArrayLike, a: float = PAPER_A, b: float = PAPER_B) -> Real:
    """The expected error in dB at an estimated DDR, Eq. (59)."""
    return a * np.exp(b * np.clip(np.asarray(ddr_db, np.float64), -DDR_LIMIT_DB, DDR_LIMIT_DB))


def compensate_bias(
    spectrum: ArrayLike,
    psd: ArrayLike,
    model: Model,
    a: float = PAPER_A,
    b: float = PAPER_B,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
) -> Real:
    """Lower an estimate `psd` (freq, frame) of `spectrum` (mic, freq, frame) by its expected error, Eq. (60)."""
    a, b = number("a", a, 0), number("b", b, -10, 10)
    ddr_db = estimated_ddr_db(spectrum, psd, model, beta=beta, time_constant_s=time_constant_s)
    return np.asarray(psd) * np.exp(-np.log(10) / 10 * bias_db(ddr_db, a, b))


def fit_bias(ddr_db: ArrayLike, error_db: ArrayLike) -> tuple[float, float]:
    """Fit (a, b) of Eq. (59) by least squares to the pairs whose error is finite and whose DDR is within ±20 dB."""
    ddr, error = np.asarray(ddr_db, np.float64), np.asarray(error_db, np.float64)
    if ddr.shape != error.shape:
        raise ValueError(f"ddr_db and error_db must have the same shape, got {ddr.shape} and {error.shape}")
    kept = (np.abs(ddr) <= DDR_LIMIT_DB) & np.isfinite(error)
    ddr, error = ddr[kept], error[kept]
    if ddr.size == 0 or ddr.min() == ddr.max():
        raise ValueError(f"ddr_db needs two different values within ±{DDR_LIMIT_DB:g} dB that have a finite error_db")
    a, b = scipy.optimize.least_squares(lambda p: bias_db(ddr, *p) - error, [1.0, 0.05]).x
    return float(a), float(b)

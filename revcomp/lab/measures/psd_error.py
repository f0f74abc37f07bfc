"""The logarithmic error of a PSD estimate and its statistics, Braun et al. (2018), Eqs. (65) and (66)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...algorithms.arrays import Real


class ErrorStatistics(NamedTuple):
    """The mean of a log error and its lower and upper semi-deviations, the square roots of Eq. (66), in dB."""

    mean: float
    lower: float
    upper: float


def log_error_db(estimate: ArrayLike, oracle: ArrayLike, *, floor: ArrayLike = 0.0) -> Real:
    """The error of each bin in dB, Eq. (65): positive where the PSD is overestimated, NaN where it is undefined.

    The paper does not say what becomes of a bin whose estimate is zero. Here the estimate is first raised to `floor`,
    and only bins whose oracle exceeds `floor` count. With the default of zero, such a bin is therefore left out.
    All three arguments are PSDs that broadcast to (freq, frame).
    """
    estimate, oracle, floor = map(np.asarray, (estimate, oracle, floor))
    for name, psd in (("estimate", estimate), ("oracle", oracle), ("floor", floor)):
        if np.iscomplexobj(psd) or not np.isfinite(psd).all():
            raise ValueError(f"{name} must be a real and finite PSD")
    raised = np.maximum(estimate, floor)
    defined = (oracle > np.maximum(floor, 0)) & (raised > 0)
    return 10 / np.log(10) * np.log(np.where(defined, raised, np.nan) / oracle)


def error_statistics(errors: ArrayLike) -> ErrorStatistics:
    """Mean and semi-deviations of log errors of any shape, Eq. (66), over the bins that are not NaN.

    With no such bin, all three are NaN.
    """
    values = np.asarray(errors, dtype=np.float64).ravel()
    values = values.compress(~np.isnan(values))
    if np.isinf(values).any():
        raise ValueError("errors must be finite or NaN; log_error_db can floor the estimate")
    if values.size == 0:
        return ErrorStatistics(np.nan, np.nan, np.nan)
    mean = float(values.mean())
    values -= mean
    above = int(np.count_nonzero(values > 0))
    return ErrorStatistics(mean, _rms(np.minimum(values, 0), values.size - above), _rms(np.maximum(values, 0), above))


def _rms(values: Real, count: int) -> float:
    """Of `count` values among zeros."""
    return float(np.sqrt(values @ values / max(count, 1)))

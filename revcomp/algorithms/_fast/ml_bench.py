"""The two inner functions of `ml_bench.py`, compiled."""

import numpy as np

from ..arrays import Complex, Real
from ..constants import TINY
from .jit import kernel


@kernel(error_model="numpy")
def denominator(channels: Complex, variance: Real) -> Real:
    """(freq,) common term of the equaliser (34)."""
    total = np.zeros(channels.shape[1])
    for mic in range(len(channels)):
        for k in range(len(total)):
            total[k] += channels[mic, k].real ** 2 + channels[mic, k].imag ** 2 + variance[mic, k]
    return total


@kernel(error_model="numpy")
def kalman_correction(
    predicted: Complex,
    variance: Real,
    noise: Real,
    speech: Complex,
    error: Complex,
    a: float,
    share: float,
    smoothing: float,
    shared: bool,
    posterior: bool,
) -> Complex:
    """Eqs. (22), (23), (25) and (26), one bin at a time."""
    correction = np.empty_like(predicted)
    variance *= a**2
    mean_power = denominator(predicted, variance) / len(predicted)
    for mic in range(len(predicted)):
        for k in range(len(speech)):
            w, s, e = predicted[mic, k], speech[k], error[mic, k]
            speech_power, error_power = s.real**2 + s.imag**2, e.real**2 + e.imag**2
            power = mean_power[k] if shared else w.real**2 + w.imag**2 + variance[mic, k]
            prior = variance[mic, k] + (1 / a**2 - 1) * power  # (22); `power` is A² times that before the prediction
            psi = noise[mic, k] if noise[mic, k] > 0 else error_power + share * speech_power * prior
            step = prior / (speech_power * prior + psi / share + TINY)  # (23)
            correction[mic, k] = step * s.conjugate() * e
            shrink = 1 - share * step * speech_power
            variance[mic, k] = shrink * prior  # (26)
            if posterior:
                error_power *= shrink**2
            noise[mic, k] = smoothing * psi + (1 - smoothing) * (error_power + share * speech_power * variance[mic, k])
    return correction

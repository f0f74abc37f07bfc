"""Interference reduction and speech distortion index, Braun et al. (2018), Eqs. (67) and (68)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...algorithms.arrays import Real
from .signals import Unmeasurable, as_mono, check_rate, equally_long

SEGMENT_S = 0.020
# The paper names an ideal voice activity detector but not its rule. Ours counts the segments within this range
# of the loudest. The background noise of the VCTK recordings would pass a wider one, such as STOI's 40 dB.
ACTIVE_RANGE_DB = 30.0


def segment_size(rate: int) -> int:
    """The number of samples in a segment of 20 ms."""
    return round(SEGMENT_S * check_rate(rate))


def segment_energy(signal: Real, rate: int) -> Real:
    """The energy of each whole segment of a (sample,) signal."""
    size = segment_size(rate)
    segments = signal[: len(signal) // size * size].reshape(-1, size)
    return np.einsum("st,st->s", segments, segments)


def voice_activity(direct: ArrayLike, rate: int, *, range_db: float = ACTIVE_RANGE_DB) -> NDArray[np.bool_]:
    """For each whole 20 ms segment, whether the direct sound is within `range_db` of its loudest segment."""
    energy = segment_energy(as_mono(direct, "direct"), rate)
    return energy > energy.max(initial=0.0) * 10 ** (-range_db / 10)


def interference_reduction(
    before: ArrayLike, after: ArrayLike, direct: ArrayLike, rate: int, *, range_db: float = ACTIVE_RANGE_DB
) -> float:
    """IR in dB, Eq. (67): by how much a filter lowers the interference while speech is active. Higher is better.

    Parameters
    ----------
    before, after : (sample,), late reverberation plus noise at the reference microphone and at the filter's output
    direct : (sample,), the direct sound at the reference microphone, which decides where speech is active
    """
    direct, before, after = equally_long(direct=direct, before=before, after=after)
    energy_in, energy_out = segment_energy(before, rate), segment_energy(after, rate)
    counted = _active(direct, rate, range_db) & (energy_in > 0)
    if not counted.any():
        raise Unmeasurable("there is no interference while speech is active")
    if not energy_out[counted].all():
        raise Unmeasurable("the filter's output is exactly zero in a segment of speech")
    return float(np.mean(10 * np.log10(energy_in[counted] / energy_out[counted])))


def speech_distortion(direct: ArrayLike, filtered: ArrayLike, rate: int, *, range_db: float = ACTIVE_RANGE_DB) -> float:
    """SDI as a power ratio, Eq. (68): 0 if a filter leaves the direct sound alone, 1 if it removes it.

    Parameters
    ----------
    direct, filtered : (sample,), the direct sound at the reference microphone and at the filter's output
    """
    direct, filtered = equally_long(direct=direct, filtered=filtered)
    active = _active(direct, rate, range_db)
    return float(np.mean(segment_energy(filtered - direct, rate)[active] / segment_energy(direct, rate)[active]))


def _active(direct: Real, rate: int, range_db: float) -> NDArray[np.bool_]:
    active = voice_activity(direct, rate, range_db=range_db)
    if not active.any():
        raise Unmeasurable("the direct signal is silent, or shorter than one segment")
    return active

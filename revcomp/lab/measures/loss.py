"""Speech distortion of a method that is known by its output alone."""

import numpy as np
from numpy.typing import ArrayLike

from ...algorithms.transform import Stft, stft
from .segmental import ACTIVE_RANGE_DB
from .signals import Unmeasurable, check_rate, equally_long


def speech_loss(direct: ArrayLike, output: ArrayLike, rate: int) -> float:
    """The share of the direct sound that is missing from an output, both (sample,): 0 if none is, 1 if all is.

    The SDI of Braun et al. (2018), Eq. (68), passes the direct sound alone through a filter. That says little about
    linear prediction, which would add the opposite of a reverberation that is not there. This measure is ours: with
    the output's STFT magnitudes scaled to fit the direct sound's, it is the energy by which they fall short, relative
    to the direct sound's, averaged over the frames of active speech. What the output has in excess is not counted.
    """
    config = Stft.from_seconds(check_rate(rate))
    direct, output = equally_long(direct=direct, output=output)
    wanted, got = np.abs(stft(direct, config)), np.abs(stft(output, config))
    energy = np.sum(wanted**2, axis=0)
    if not energy.any():
        raise Unmeasurable("the direct signal is silent")
    scale = np.sum(wanted * got) / energy.sum()
    missing = np.sum(np.maximum(wanted - (got / scale if scale else 0), 0) ** 2, axis=0)
    active = energy > energy.max() * 10 ** (-ACTIVE_RANGE_DB / 10)
    return float(np.mean(missing[active] / energy[active]))

"""Keeping the output within the range of the input, so that it fits the input's sample format.

The filters round off the flat tops of clipped speech, which lifts its peaks above full scale. Full scale is unknown
here, because no result may depend on the level. The input's largest sample takes its place.
"""

import numpy as np

from ..algorithms._fast.jit import kernel
from ..algorithms.arrays import Real

ATTACK_S, RELEASE_S = 0.008, 0.1  # in which the gain would go from 1 to 0, and from 0 to 1
POSITIVE_SHARE = 127 / 128  # integers reach further down than up, and those of 8 bits most of all


class Limiter:
    """A peak limiter that adds no delay. A signal that stays in range passes unchanged."""

    def __init__(self, rate: float) -> None:
        self._attack, self._release = 1 / (ATTACK_S * rate), 1 / (RELEASE_S * rate)
        self._range = np.zeros(2)
        self._gain = 1.0

    def allow(self, samples: Real) -> None:
        """Widen the range to hold these samples (channel, sample) of the input, in either polarity."""
        _widen(self._range, samples)

    def apply(self, output: Real) -> None:
        """Limit the next piece (channel, sample) in place, with one gain for all channels."""
        self._gain = _limit(output, self._range, self._gain, self._attack, self._release)


@kernel()
def _widen(bounds: Real, samples: Real) -> None:
    lowest = highest = 0.0
    for channel in samples:
        for sample in channel:
            lowest, highest = min(lowest, sample), max(highest, sample)
    bounds[0] = min(bounds[0], lowest, -highest)
    bounds[1] = max(bounds[1], highest, -POSITIVE_SHARE * lowest)


@kernel()
def _limit(output: Real, bounds: Real, gain: float, attack: float, release: float) -> float:
    """Return the last gain. It falls ahead of a peak as far as the piece allows, and rises slowly after it."""
    (channels, length), lowest, highest = output.shape, bounds[0], bounds[1]
    allowed = np.ones(length + 1)
    for n in range(length - 1, -1, -1):
        allowed[n] = min(allowed[n + 1] + attack, 1.0)
        for m in range(channels):
            if not lowest <= output[m, n] <= highest:
                allowed[n] = min(allowed[n], (highest if output[m, n] > 0 else lowest) / output[m, n])
    for n in range(length):
        gain = min(gain + release, allowed[n])
        for m in range(channels):
            output[m, n] = min(max(gain * output[m, n], lowest), highest)  # against rounding errors
    return gain

"""A talker who moves, as a sequence of room responses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.signal import oaconvolve

from ..algorithms.arrays import Real
from .noise import pink_noise
from .responses import Room

CROSS_FADE_S = 0.05  # an abrupt change of the response would click


@dataclass(frozen=True, eq=False)
class Walk:
    """What an array records of a moving talker.

    Attributes
    ----------
    signal : (mic, sample)
    desired : (sample,), the direct sound at microphone 0
    position : (sample,), the index of the talker's position in the path
    """

    signal: Real
    desired: Real
    position: NDArray[np.int_]


def walk(path: Sequence[Room], speech: Real, *, rsnr_db: float, rng: np.random.Generator) -> Walk:
    """An equal share of dry `speech` (sample,) is spoken at each position of `path`, in pink noise.

    The reverberation from each position decays after the talker has left it. The RSNR is that of Eq. (61).
    """
    length, rate = len(speech), path[0].rate
    position = np.arange(length) * len(path) // length
    reverberant, desired = np.zeros((len(path[0].response), length)), np.zeros(length)
    for index, room in enumerate(path):
        spoken = speech * uniform_filter1d(1.0 * (position == index), round(CROSS_FADE_S * rate), mode="nearest")
        reverberant += oaconvolve(spoken[None], room.response, axes=1)[:, :length]
        desired += oaconvolve(spoken, room.direct[0])[:length]
    noise = pink_noise(reverberant.shape, rate, rng)
    noise *= np.sqrt(np.sum(reverberant**2) / np.sum(noise**2) / 10 ** (rsnr_db / 10))
    return Walk(reverberant + noise, desired, position)

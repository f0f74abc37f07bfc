"""Which channels of a recording are analysed, and what the model says about the others.

The model has an entry for every channel, so that it fits the user's spectrum. The estimators and the filter leave out
a dead or duplicated channel by themselves (`algorithms.faults`), provided that the model expects sound on it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...algorithms.arrays import Real
from ...algorithms.constants import FAINT
from ..offline.settings import DEFAULTS
from ..tracks.copies import change_products, originals
from ..tracks.levels import Level, least_speech_rise
from ..tracks.links import Links
from .excerpts import CHUNK_S, chunk_energies

MOST_MISSED = 0.8  # a microphone that is down for more than this share of the sound is dead


@dataclass(frozen=True)
class Microphones:
    """The roles of the channels.

    Attributes
    ----------
    used : the channels to analyse, the reference first
    wiring : (mic, used), each channel as a multiple of a used one: 1 for itself, -1 if its polarity is inverted, the
        gain of a copy, and all zero for the others
    dead : (mic,), silent or far fainter than the others
    noise_only : (mic,), not faint, but without the speech that the others have
    """

    used: list[int]
    wiring: Real
    dead: NDArray[np.bool_]
    noise_only: NDArray[np.bool_]

    @classmethod
    def of(cls, signal: Real, rate: int) -> Self:
        """From a signal (mic, sample) without an offset that is not all zero."""
        rises = np.array(
            [Level(samples, rate, DEFAULTS).speech_rise if samples.any() else -np.inf for samples in signal]
        )
        least = least_speech_rise(rises, DEFAULTS)
        speech = rises > (-np.inf if least is None else least)
        energies = chunk_energies(signal, rate)
        typical = _typical(energies[speech])
        missed = (energies < FAINT * typical) @ typical > MOST_MISSED * typical.sum()
        dead = missed | (energies.sum(axis=1) < FAINT * typical.sum()) | ~signal.any(axis=1)
        used, wiring = _without_copies(signal, np.flatnonzero(speech & ~dead).tolist())
        links = Links(signal[used], rate, DEFAULTS)
        signs = [-1 if index and links.between(0, index).inverted else 1 for index in range(len(used))]
        return cls(used, wiring * signs, dead, ~speech & ~dead)

    def signal(self, signal: Real, rate: int) -> Real:
        """(used, sample) the used channels with one polarity, and with digital silence while any of them is down."""
        channels = self.wiring[self.used] @ signal[self.used]
        energies = chunk_energies(channels, rate)
        typical = _typical(energies)
        down = (energies < FAINT * typical).any(axis=0)
        if typical[down].sum() <= MOST_MISSED * typical.sum():
            channels[:, np.flatnonzero(np.repeat(down, round(CHUNK_S * rate)))] = 0
        return channels


def _typical(energies: Real) -> Real:
    """(chunk,) the median of (mic, chunk), or the larger of the middle two."""
    return np.sort(energies, axis=0)[len(energies) // 2]


def _without_copies(signal: Real, mics: list[int]) -> tuple[list[int], Real]:
    """Those of `mics` that are no multiple of an earlier one, and each channel's multiple (mic, used) of them."""
    products, wiring = change_products(signal, range(len(signal))), np.zeros((len(signal), len(signal)))
    found = originals(products, mics)
    for mic, original in found.items():
        wiring[mic, original] = products[mic, original] / products[original, original]
    used = [mic for mic in mics if found[mic] == mic]
    return used, wiring[:, used]

"""Which microphones work, decided frame by frame."""

import numpy as np

from ...algorithms._fast.jit import kernel
from ...algorithms.arrays import Real
from ..offline.spectra import Mask
from .settings import StreamSettings


class LiveChannels:
    """A channel is left out the moment it is muted, or when its peaks are faint. It returns once it is loud."""

    def __init__(self, mics: int, hop_s: float, settings: StreamSettings) -> None:
        self._memory = 1 - hop_s / settings.level_memory_s
        self._muted, self._dead, self._alive = (
            10 ** (-db / 10) for db in (settings.muted_db, settings.dead_db, settings.alive_db)
        )
        self._rise = 10 ** (settings.lone_rise_db_per_s / 10 * hop_s)
        self._level = np.zeros(mics)
        self._live = np.ones(mics, bool)

    def update(self, energy: Real) -> list[int]:
        """The channels to use, given the `energy` (mic,) of a frame that is not silent."""
        _follow(energy, self._level, self._live, self._memory, self._rise, self._muted, self._dead, self._alive)
        return self._live.nonzero()[0].tolist()


@kernel()
def _follow(
    energy: Real, level: Real, live: Mask, memory: float, rise: float, muted: float, dead: float, alive: float
) -> None:
    """Update each channel's peak `level` and whether it is `live`, all (mic,)."""
    loudest = second = 0.0
    for value in energy:
        loudest, second = max(loudest, value), max(second, min(loudest, value))
    second = second or loudest
    for m in range(len(energy)):
        heard = energy[m] > muted * (second if len(energy) > 2 else loudest)
        credible = max(second, rise * level[m])  # what one channel alone hears may be a knock
        level[m] = heard * max(memory * level[m], min(energy[m], credible))
    highest = level.max()
    for m in range(len(energy)):
        live[m] = level[m] > (dead if live[m] else alive) * highest
